"""Batches, which hand out turns, and the requests that backfills are made from."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict, field, replace
from typing import Any

from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.records import record
from batchdeck.model.times import Period
from batchdeck.model.words import Word

ONCE = "once"  # the cycle of a planned backfill that no task repeats
ALL_REFUSED = "Every slot was refused"


@record(slots=True)
class Batch:
    """A backfill or a rerun of many. Its members take turns by rank: a date, or one instance."""

    id: int
    requested_by: str
    created_at: int
    command: str
    parallel: int | None  # without it, a backfill goes date by date and a rerun all at once
    name: str | None = None  # only a backfill has a name and a job
    job_id: int | None = None
    reverse: bool = False
    open_day: int | None = None  # the date that a serial backfill has reached
    stopped: bool = False
    storing: bool = False  # some members may be missing yet, so none gets a turn
    with_relatives: bool = False  # a rerun that runs in lanes, and leaves places to live work

    def has_flag(self, flag: str) -> bool:
        """Say whether a backfill's command has this flag. That of a rerun may be stored cut short."""
        return flag in shlex.split(self.command)

    @property
    def ignores_upstream(self) -> bool:
        return self.has_flag("--ignore-upstream")


def rank_of(day: int, *, reverse: bool) -> int:
    """Return the rank of a backfill's members on the date with this ordinal."""
    return -day if reverse else day


@record
class BackfillSpec:
    job: str
    period: Period | None = None
    last: int | None = None  # a task's dates: so many before the day on which it fires
    name: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    downstream: bool = False
    depth: int | None = None
    jobs: tuple[str, ...] = ()
    ignore_upstream: bool = False
    ignore_files: bool = False
    missing: bool = False
    parallel: int | None = None
    reverse: bool = False
    force: bool = False
    projects: tuple[str, ...] = ()  # those of whoever asked; downstream jobs elsewhere are left out

    def options(self) -> list[str]:
        """Return its flags on the command line, apart from the name."""
        words = self.period.words() if self.period else ["--last", str(self.last)]
        for name, value in self.params.items():
            words += ["--param", f"{name}={value}"]
        switches = {
            "--downstream": self.downstream,
            "--ignore-upstream": self.ignore_upstream,
            "--ignore-files": self.ignore_files,
            "--missing": self.missing,
            "--reverse": self.reverse,
            "--force": self.force,
        }
        words += [flag for flag, is_on in switches.items() if is_on]
        for flag, amount in (("--depth", self.depth), ("--parallel", self.parallel)):
            if amount:
                words += [flag, str(amount)]
        if self.jobs:
            words += ["--jobs", ",".join(self.jobs)]
        return words

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "BackfillSpec":
        period = Period(**data["period"]) if data["period"] else None
        return replace(cls(**lists_as_tuples(data)), period=period)


@record
class Task:
    """A saved backfill request."""

    id: int
    name: str
    job_id: int
    spec: BackfillSpec
    cron: str | None
    next_at: int | None  # its next firing that has no planned backfill yet
    plan_at: int | None  # when that planned backfill is made
    requested_by: str


class PlannedStatus(Word):
    PENDING = "pending"
    PAUSED = "paused"
    SUBMITTING = "submitting"
    SUBMITTED = "submitted"
    PARTIAL = "partial"  # submitted, but without the slots that a guard or a freeze refused
    FAILED = "failed"
    DISMISSED = "dismissed"  # it was partial or failed, and a person has dealt with that


GONE_WRONG = (PlannedStatus.FAILED, PlannedStatus.PARTIAL)


@record
class Planned:
    """One future firing, with its dates fixed."""

    id: int
    name: str
    job_id: int
    spec: BackfillSpec
    cycle: str  # of its task, or "once"
    at: int
    status: PlannedStatus
    requested_by: str
    task: str | None = None
    backfill_id: int | None = None
    error: str | None = None  # why it could not start or, if it made a backfill, what that lacks

    @property
    def was_wholly_refused(self) -> bool:
        return (self.error or "").startswith(ALL_REFUSED)

    @property
    def cause(self) -> str:
        """Return its error, and say so if no rerun can get past that."""
        if self.status == PlannedStatus.FAILED and not self.was_wholly_refused:
            return f"{self.error} Mend that before a rerun."
        return self.error or ""

    @property
    def mishap(self) -> str:
        """Return the headline of one that has gone wrong."""
        if self.backfill_id:
            return f"Planned backfill {self.name} was refused in part"
        return f"Planned backfill {self.name} could not start"


def dates_in_words(spec: BackfillSpec) -> str:
    return spec.period.text if spec.period else f"last {spec.last}"
