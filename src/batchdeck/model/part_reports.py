"""What the one try of a node says about its parts while it runs. Such parts have no tries of their own."""

import json
from collections.abc import Mapping
from typing import Any, TypedDict

from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.records import record

REPORTED_STATUSES = (
    NodeStatus.WAITING,
    NodeStatus.RUNNING,
    NodeStatus.SUCCESS,
    NodeStatus.FAILED,
    NodeStatus.SKIPPED,  # there was nothing to do, which is no failure
    NodeStatus.UPSTREAM_FAILED,
)


@record
class PartReport:
    """How one part stands.

    The fields from `after` on describe it. A report with any of them replaces the whole description.
    """

    key: str  # `orders` in `build[orders]`; the same in every try
    status: NodeStatus = NodeStatus.WAITING
    started_at: int | None = None  # in milliseconds since 1970, as all moments are
    ended_at: int | None = None
    error: str | None = None  # one line; beside a success, a warning
    is_afresh: bool = False  # it waits to run again, so what it came to before no longer counts
    is_gone: bool = False  # the node has no such part any more
    is_kept: bool = False  # it is a former follower that need not run, so what it came to before stands
    after: tuple[str, ...] = ()  # the keys of the parts that it directly follows
    checks: tuple[str, ...] = ()  # the keys of the parts that must pass too before a dependant may use it
    reads: tuple[str, ...] = ()  # data sets
    writes: tuple[str, ...] = ()
    selector: str = ""  # means something only to the node's type, which gets it back in later tries
    needs_others: bool = False  # it runs only along with some other part, as a hook does
    is_harmless: bool = False  # it may run again for the sake of such a part
    is_in_every_try: bool = False  # no choice of other parts leaves it out, as with a hook

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PartReport":
        return cls(**{**lists_as_tuples(data), "status": NodeStatus(data["status"])})


class Message(TypedDict):
    """One line of a try's progress file."""

    parts: list[dict[str, Any]]
    is_whole_list: bool  # the try has no parts but these and those that it has reported before


@record
class Reports:
    """What a stretch of a progress file says."""

    start: int  # offsets in the file
    end: int
    parts: list[PartReport]
    is_whole_list: bool


def reports_in(lines: bytes, start: int) -> Reports:
    """Read whole lines. One that a crash of the machine has garbled is passed over, as its try is lost."""
    parts = []
    is_whole_list = False
    for line in lines.splitlines():
        try:
            message: Message = json.loads(line)
        except ValueError:
            continue
        parts += [PartReport.from_json(fields) for fields in message["parts"]]
        is_whole_list |= message["is_whole_list"]
    return Reports(start, start + len(lines), parts, is_whole_list)


def is_message(line: str) -> bool:
    return line.startswith("{")


def as_line(message: Message) -> str:
    return json.dumps(message, separators=(",", ":")) + "\n"
