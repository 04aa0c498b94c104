"""What a job waits for, and when that has arrived: it is there, and has stopped changing."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from batchdeck.model.records import record
from batchdeck.model.text import count
from batchdeck.model.times import MINUTE, SECOND

STILL_CHANGING = "is still changing"
NO_ANSWER = "does not answer"
QUEUED = "is queued behind other waits"

Findings = dict[str, str] | None  # by the key of a target, what its last look found other than nothing

ITS_FILE = "trigger"  # the key of the finding about the file that made the instance
_KEYLESS = ""  # of the finding that 0.1.0 stored for its one file
_TIMING_KEYS = ("every", "settle", "timeout")
_LONGEST_CAUSE = 200
_LEAST_TIME_FOR_A_LOOK = 30 * SECOND
_MOST_TIME_FOR_A_LOOK = 10 * MINUTE


@record
class Wait:
    """One item of a job's `wait_for`."""

    config: Mapping[str, Any]  # the keys of its kind, such as `path` or `sql`, with nothing filled in
    every: int
    settle: int = 0  # how long its target must have gone unchanged
    timeout: int | None = None

    @property
    def time_for_a_look(self) -> int:
        """Return how long a query, a request or a command may take before it is ended."""
        return min(max(self.every, _LEAST_TIME_FOR_A_LOOK), _MOST_TIME_FOR_A_LOOK)

    def to_json(self) -> dict[str, Any]:
        return {**self.config, "every": self.every, "settle": self.settle, "timeout": self.timeout}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Wait":
        config = {key: value for key, value in data.items() if key not in _TIMING_KEYS}
        return cls(config, data["every"], data.get("settle", 0), data["timeout"])


def waits_to_json(waits: Sequence[Wait]) -> Any:
    """Return a job's `wait_for` as it is written: nothing, one wait by itself, or a list of several."""
    if not waits:
        return None
    if len(waits) == 1:
        return waits[0].to_json()
    return [wait.to_json() for wait in waits]


def waits_from_json(data: Any) -> tuple[Wait, ...]:
    if isinstance(data, Mapping):
        return (Wait.from_json(data),)
    return tuple(Wait.from_json(wait) for wait in data or ())


def finding_in(findings: Findings, key: str) -> str | None:
    if not findings:
        return None
    return findings.get(key) or findings.get(_KEYLESS)


def with_finding(findings: Findings, key: str, finding: str | None) -> Findings:
    others = {other: text for other, text in (findings or {}).items() if other not in (key, _KEYLESS)}
    if finding:
        return others | {key: finding}
    return others or None


def cause_of(error: str) -> str:
    """Return as much of an error's text as a finding holds."""
    return error.partition("\n")[0][:_LONGEST_CAUSE]


def cannot_be_checked(cause: str) -> str:
    """Return the finding of a look that ended in an error, and so tells nothing about its target."""
    return f"cannot be checked: {cause}"


class Size(NamedTuple):
    """How much a wait's target holds."""

    bytes: int
    files: int

    @property
    def words(self) -> str:
        if self.files == 1:
            return count(self.bytes, "byte")
        return f"{count(self.bytes, 'byte')} in {count(self.files, 'file')}"


@record
class Look:
    """What one look at a wait's target found."""

    contents: Hashable | None = None  # equal in two looks only if nothing changed; None if nothing is there
    changed_at: int | None = None  # known only on this machine, as another host's clock may be wrong
    finding: str | None = None  # why nothing counts, unless the target is simply missing
    size: Size | None = None  # if it is there, and its kind can tell


@record
class Sighting:
    """Contents that were there, and since when they are known to have been the same."""

    contents: Hashable
    unchanged_since: int

    def has_settled(self, settle: int, asked_at: int) -> bool:
        """Say whether a look that began at `asked_at`, and found these contents, ends their settling."""
        return not settle or asked_at >= self.unchanged_since + settle


def sighting_after(earlier: Sighting | None, look: Look, now: int) -> Sighting | None:
    """Combine a look that has just ended with what was seen before it."""
    if look.contents is None:
        return None
    if earlier and earlier.contents == look.contents:
        return Sighting(look.contents, min(earlier.unchanged_since, now))  # the clock may have stepped back
    if earlier is None and look.changed_at is not None:
        return Sighting(look.contents, min(look.changed_at, now))
    # It was seen to change, whatever its timestamp says: a copy may keep the original's.
    return Sighting(look.contents, now)
