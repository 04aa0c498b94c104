"""An instance, its statuses, and the moves between them."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from batchdeck.model.times import MINUTE, ONE_DAY

MOST_MADE_AT_ONCE = 100_000
AT_ONCE = 0  # a `look_at` that is due whatever the clock does


class Kind(StrEnum):
    SCHEDULED = "scheduled"
    BACKFILL = "backfill"
    TEST = "test"
    MANUAL = "manual"
    SUBJOB = "subjob"


class Status(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    PAUSED = "paused"
    ABNORMAL = "abnormal"
    FROZEN = "frozen"
    SUCCESS = "success"
    FORCED_SUCCESS = "forced_success"
    FAILURE_IGNORED = "failure_ignored"
    FAILED = "failed"
    CANCELED = "canceled"


class Reason(StrEnum):
    STOPPED = "stopped"
    MISSED = "missed"
    SKIPPED = "skipped"
    JOB_STOPPED = "job_stopped"
    UPSTREAM_FAILED = "upstream_failed"
    UPSTREAM_STOPPED = "upstream_stopped"
    FILE_TIMEOUT = "file_timeout"
    UNFROZEN = "unfrozen"


SLOT_KINDS = (Kind.SCHEDULED, Kind.BACKFILL)
SUCCESSFUL = (Status.SUCCESS, Status.FORCED_SUCCESS, Status.FAILURE_IGNORED)
FINISHED = (*SUCCESSFUL, Status.FAILED, Status.CANCELED)
UNDER_WAY = (Status.RUNNING, Status.PAUSED, Status.ABNORMAL)
UNFINISHED = (Status.WAITING, Status.FROZEN, *UNDER_WAY)
GIVEN_UP = (Reason.MISSED, Reason.SKIPPED)
PASSED_OVER = (*GIVEN_UP, Reason.JOB_STOPPED)  # by `depends_on_past`
CANCELED_BY_UPSTREAM = (Reason.UPSTREAM_FAILED, Reason.UPSTREAM_STOPPED)

MOVES: dict[str, tuple[Status, ...]] = {
    Status.WAITING: (Status.WAITING, Status.RUNNING, Status.FROZEN, *FINISHED),
    Status.RUNNING: (Status.PAUSED, Status.ABNORMAL, *FINISHED),
    Status.PAUSED: (Status.RUNNING, Status.ABNORMAL, *FINISHED),
    Status.ABNORMAL: (Status.RUNNING, *FINISHED),
    Status.FROZEN: (Status.WAITING, Status.FAILED, Status.FORCED_SUCCESS, Status.CANCELED),
    Status.FAILED: (Status.WAITING, Status.FORCED_SUCCESS),
    Status.CANCELED: (Status.WAITING, Status.FORCED_SUCCESS),
    **dict.fromkeys(SUCCESSFUL, (Status.WAITING,)),
}


@dataclass(slots=True)
class Instance:
    id: int
    job_id: int
    kind: str
    slot: int
    day: int  # the ordinal of the slot's nominal date
    version: int
    priority: int
    resource_group: str
    created_at: int
    status: str = Status.WAITING
    waiting_for: str | None = None
    reason: str | None = None
    run: int = 1
    off_day: bool = False  # its slot is a dry one
    dry_run: bool = False  # that, or its job says `dry_run`
    standing: bool = False
    stale: bool = False
    acked: bool = False
    name: str | None = None
    requested_by: str | None = None
    private_to: str | None = None  # who may read the logs of a test and its subjobs
    started_at: int | None = None
    ended_at: int | None = None
    usual: int | None = None  # the job's median duration when this run started
    params: dict[str, str] | None = None  # fixed when a run starts
    overrides: dict[str, str] | None = None
    # What the engine goes by.
    look_at: int | None = None
    awaited_job: int | None = None  # while it waits for upstream, the slot whose success wakes it
    awaited_slot: int | None = None
    queued: bool = False
    repair: bool = False
    seen_due: bool = False  # catch-up has had its say
    ending: str | None = None  # the status that it takes once no node runs
    flow_revision: int = 0
    # What operators and gates have decided for this run.
    expedited: bool = False
    own_priority: bool = False
    own_group: bool = False
    confirmed: bool = False
    file_seen: bool = False
    file_since: int | None = None
    file_finding: str | None = None  # what the last look found, other than nothing: "is still changing"
    ignore_file: bool = False
    ignore_time: bool = False
    ignore_upstream: bool = False  # except within its batch
    released: list[list[int]] | None = None  # pairs of job id and slot; empty means all
    # What it belongs to.
    backfill_id: int | None = None
    batch_id: int | None = None
    rank: int = 0
    has_turn: bool = True
    parent_id: int | None = None

    @property
    def slot_date(self) -> date:
        return date.fromordinal(self.day)

    @property
    def biz_date(self) -> date:
        return self.slot_date - ONE_DAY

    @property
    def finished(self) -> bool:
        return self.status in FINISHED

    @property
    def successful(self) -> bool:
        return self.status in SUCCESSFUL

    @property
    def is_first_scheduled_run(self) -> bool:
        return self.kind == Kind.SCHEDULED and self.run == 1

    @property
    def has_run(self) -> bool:
        """Or may have: a rerun clears `started_at`."""
        return self.started_at is not None or self.run > 1 or self.successful

    def is_due(self, now: int) -> bool:
        return self.slot <= now or self.ignore_time

    def took(self, now: int) -> int | None:
        return None if self.started_at is None else (self.ended_at or now) - self.started_at

    def is_slow(self, now: int) -> bool:
        """Time spent paused or abnormal is an operator's, so those are not judged until they go on."""
        if self.usual is None or self.status in (Status.PAUSED, Status.ABNORMAL):
            return False
        return (self.took(now) or 0) > max(2 * self.usual, self.usual + MINUTE)

    def is_released_from(self, job_id: int, slot: int) -> bool:
        return self.released is not None and (not self.released or [job_id, slot] in self.released)
