"""An instance, its statuses, and the moves between them."""

from collections.abc import Iterable
from dataclasses import field
from datetime import date
from typing import TypedDict

from batchdeck.model.records import mutable_record, record
from batchdeck.model.times import MINUTE, ONE_DAY
from batchdeck.model.triggers import TriggeredBy
from batchdeck.model.waits import Findings
from batchdeck.model.words import Word

# `Instance.is_slow` goes by these, and so does the filter `is:slow`, in SQL.
SLOW_FACTOR = 2
SLOW_MARGIN = MINUTE

MOST_MADE_AT_ONCE = 100_000
AT_ONCE = 0  # a `look_at` that is due whatever the clock does
AFTER_OTHERS = 1  # one that is due as well, but lets those go first: it is for the many of a large request
PARKED = 1 << 60  # one that never comes; it lasts until the open decision is stored


class Kind(Word):
    SCHEDULED = "scheduled"
    BACKFILL = "backfill"
    TEST = "test"
    MANUAL = "manual"
    SUBJOB = "subjob"
    TRIGGERED = "triggered"


class Status(Word):
    WAITING = "waiting"  # for a blocker to clear, or for an engine
    RUNNING = "running"
    PAUSED = "paused"  # an operator lets no further node start
    ABNORMAL = "abnormal"  # a node with `on_failure: suspend` has failed, and a person must decide
    FROZEN = "frozen"  # an operator keeps it from starting
    SUCCESS = "success"
    FORCED_SUCCESS = "forced_success"
    FAILURE_IGNORED = "failure_ignored"  # it went on past a failed node
    FAILED = "failed"
    CANCELED = "canceled"


class Reason(Word):
    """Why an instance failed or was canceled, where no node is the cause."""

    STOPPED = "stopped"
    MISSED = "missed"  # given up by `catchup`
    SKIPPED = "skipped"  # given up by `overlap: skip`
    JOB_STOPPED = "job_stopped"
    UPSTREAM_FAILED = "upstream_failed"
    UPSTREAM_STOPPED = "upstream_stopped"
    WAIT_TIMEOUT = "file_timeout"
    MAX_RUNTIME = "max_runtime"
    UNFROZEN = "unfrozen"  # after its slot had passed, and without --run
    GUARDED = "guarded"  # a `rerun:` guard came to hold against it while it waited
    FILE_GONE = "file_gone"  # the file that made it was not there when it was to start
    FILE_CHANGED = "file_changed"  # its rerun would have loaded new contents in part, or a second time
    PART_NOT_PASSED = "part_not_passed"  # its upstream ended well without the reported part that it needs


class BlockerKind(Word):
    """What a waiting instance can wait for, in the order in which `blockers` asks."""

    ENGINE_PAUSED = "engine_paused"
    JOB_PAUSED = "job_paused"
    TIME = "time"
    HOLD = "hold"  # a running instance has this one too, while it is held between two nodes
    UPSTREAM = "upstream"
    PAST = "past"
    TURN = "turn"
    CONFIRM = "confirm"
    WAIT_FOR = "file"  # stored and printed so, whatever the kind of wait
    SETTLE = "settle"  # the file that made it has changed since, or cannot be checked
    OVERLAP = "overlap"
    LOCK = "lock"
    RESOURCES = "resources"


# These stand for their slot: `depends_on` applies to them, and they meet it.
SLOT_KINDS = (Kind.SCHEDULED, Kind.BACKFILL)
SUCCESSFUL = (Status.SUCCESS, Status.FORCED_SUCCESS, Status.FAILURE_IGNORED)
FINISHED = (*SUCCESSFUL, Status.FAILED, Status.CANCELED)
UNDER_WAY = (Status.RUNNING, Status.PAUSED, Status.ABNORMAL)
WITH_FAILED_NODES = (Status.FAILED, Status.ABNORMAL, Status.FAILURE_IGNORED)
UNSTARTED = (Status.WAITING, Status.FROZEN)
UNFINISHED = (*UNSTARTED, *UNDER_WAY)
GIVEN_UP = (Reason.MISSED, Reason.SKIPPED)
STOPPED_ON_PURPOSE = (Reason.STOPPED, Reason.JOB_STOPPED, Reason.UPSTREAM_STOPPED)
PASSED_OVER = (*GIVEN_UP, Reason.JOB_STOPPED)  # by `depends_on_past`
CANCELED_BY_UPSTREAM = (Reason.UPSTREAM_FAILED, Reason.UPSTREAM_STOPPED)

MOVES: dict[Status, tuple[Status, ...]] = {
    Status.WAITING: (Status.WAITING, Status.RUNNING, Status.FROZEN, *FINISHED),
    Status.RUNNING: (Status.PAUSED, Status.ABNORMAL, *FINISHED),
    Status.PAUSED: (Status.RUNNING, Status.ABNORMAL, *FINISHED),
    Status.ABNORMAL: (Status.RUNNING, *FINISHED),
    Status.FROZEN: (Status.WAITING, Status.FAILED, Status.FORCED_SUCCESS, Status.CANCELED),
    Status.FAILED: (Status.WAITING, Status.FORCED_SUCCESS),
    Status.CANCELED: (Status.WAITING, Status.FORCED_SUCCESS),
    **dict.fromkeys(SUCCESSFUL, (Status.WAITING,)),
}


@record(slots=True)
class Released:
    """The needed slots that an operator has let a run go on without."""

    from_all: bool = False
    slots: tuple[tuple[int, int], ...] = ()  # pairs of job id and slot

    def covers(self, job_id: int, slot: int) -> bool:
        return self.from_all or (job_id, slot) in self.slots

    def including(self, slots: Iterable[tuple[int, int]]) -> "Released":
        if self.from_all:
            return self
        return Released(slots=(*self.slots, *slots))

    def to_json(self) -> list[list[int]] | None:
        """Return the stored form, in which null means none and an empty list means all."""
        if self.from_all:
            return []
        return [list(pair) for pair in self.slots] or None

    @staticmethod
    def from_json(pairs: list[list[int]] | None) -> "Released":
        if pairs is None:
            return RELEASED_FROM_NONE
        if not pairs:
            return RELEASED_FROM_ALL
        return Released(slots=tuple((job_id, slot) for job_id, slot in pairs))


RELEASED_FROM_NONE = Released()
RELEASED_FROM_ALL = Released(from_all=True)


@mutable_record(slots=True)
class Run:
    """All that belongs to one run of an instance. A rerun puts a new one in its place."""

    number: int = 1
    started_at: int | None = None
    ended_at: int | None = None
    usual: int | None = None  # the job's median duration when it started
    params: dict[str, str] | None = None  # fixed when it starts
    overrides: dict[str, str] | None = None  # given in place of the job's own parameters
    stale: bool = False
    may_restart: bool = False  # if its upstream is made again while it waits, it drops the results it kept
    ending: Status | None = None  # the status that it is to take once its nodes and teardowns have ended
    flow_revision: int = 0  # of the last change to its nodes; 0 while they have no rows
    # What has cleared its blockers, or lets it ignore them.
    confirmed: bool = False
    wait_arrived: bool = False  # all of its `wait_for` has
    waits_seen: list[str] | None = None  # the keys of the targets that have arrived
    wait_since: int | None = None
    wait_findings: Findings = None
    ignore_wait: bool = False
    ignore_time: bool = False
    ignore_upstream: bool = False  # except within its batch
    released: Released = RELEASED_FROM_NONE
    forced: bool = False  # it passes the `rerun:` guard and the freeze of its job, and of its subjobs
    # How soon it gets its turn.
    expedited: bool = False
    repair: bool = False
    in_share: bool = False  # a subjob whose places count towards the share of reruns with relatives
    batch_id: int | None = None
    rank: int = 0
    has_turn: bool = True

    @property
    def is_stopping(self) -> bool:
        """Say whether a stop or `max_runtime` has cut it short, so that it cannot succeed."""
        return self.ending in (Status.CANCELED, Status.FAILED)


@mutable_record(slots=True)
class Watch:
    """The engine's notes on when an instance next needs its attention."""

    look_at: int | None = None
    awaited_job: int | None = None  # while it waits for upstream, the slot whose success wakes it
    awaited_slot: int | None = None
    queued: bool = False  # it lacks only a place in its resource group
    seen_due: bool = False  # an engine saw it fall due, or `catchup` has already let it run
    spared: bool = False  # a hold has delayed it, so `overlap: skip` lets it be
    gave_way: bool = False  # another run of its job has started while it was the first triggered one to wait
    queued_in: str | None = None  # the groups in whose queues it is, if its nodes name their own
    # While it waits only for its locks, or for a place.
    lock_line: str | None = None  # those locks
    lock_since: int | None = None
    overtaken: int | None = None  # how often one that came later has taken a lock before it
    goes_first: bool = False  # it was overtaken too often, or a run that holds a lock waits for it


class OwnFreeze(TypedDict):
    """A freeze of one instance, which outlasts that of its job."""

    note: str | None
    by: str
    at: int


class InstanceChanges(TypedDict, total=False):
    """The fields of an instance, its run and its watch that can be written. Only `move` writes the status."""

    version: int
    dry_run: bool
    priority: int
    own_priority: bool
    resource_group: str
    own_group: bool
    waiting_for: BlockerKind | None
    reason: Reason | None
    own_freeze: OwnFreeze | None
    standing: bool
    acked: bool
    acked_until: int | None
    error: str | None
    signature: str | None
    started_at: int | None
    ended_at: int | None
    usual: int | None
    params: dict[str, str] | None
    overrides: dict[str, str] | None
    stale: bool
    ending: Status | None
    flow_revision: int
    confirmed: bool
    wait_arrived: bool
    wait_since: int | None
    waits_seen: list[str] | None
    wait_findings: Findings
    ignore_wait: bool
    released: Released
    forced: bool
    expedited: bool
    repair: bool
    in_share: bool
    look_at: int | None
    awaited_job: int | None
    awaited_slot: int | None
    queued: bool
    seen_due: bool
    spared: bool
    gave_way: bool
    queued_in: str | None
    lock_line: str | None
    lock_since: int | None
    overtaken: int | None
    goes_first: bool


@mutable_record(slots=True)
class Instance:
    id: int
    job_id: int
    kind: Kind
    slot: int
    day: int  # the ordinal of the slot's nominal date
    created_at: int
    # What it takes from its job's latest version, until it starts.
    version: int
    priority: int
    resource_group: str
    own_priority: bool = False  # an operator has chosen it, so no version changes it
    own_group: bool = False
    off_day: bool = False  # its slot is on a date that the cron or calendar leaves out
    dry_run: bool = False  # it succeeds without running its nodes; see `Job.is_dry_run`
    # How it stands.
    status: Status = Status.WAITING
    waiting_for: BlockerKind | None = None
    reason: Reason | None = None
    own_freeze: OwnFreeze | None = None  # kept until it next waits
    standing: bool = False  # of its slot's instances, this is the one that counts
    acked: bool = False
    acked_until: int | None = None  # for `ack --for`
    error: str | None = None  # of the node that explains its status, if that is in `WITH_FAILED_NODES`
    signature: str | None = None
    # Where it came from.
    name: str | None = None
    requested_by: str | None = None
    private_to: str | None = None  # who may read the logs of a test and its subjobs
    backfill_id: int | None = None
    parent_id: int | None = None
    repeats: int | None = None  # if a rerun of its parent made it: the first subjob that did this work
    triggered_by: TriggeredBy | None = None
    run: Run = field(default_factory=Run)
    watch: Watch = field(default_factory=Watch)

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
    def is_frozen_singly(self) -> bool:
        return self.status == Status.FROZEN and self.own_freeze is not None

    @property
    def is_first_scheduled_run(self) -> bool:
        return self.kind == Kind.SCHEDULED and self.run.number == 1

    @property
    def is_first_triggered_run(self) -> bool:
        return self.kind == Kind.TRIGGERED and self.run.number == 1

    @property
    def is_automatic(self) -> bool:
        """Say whether its job's schedule or trigger asked for this run, and no person or parent."""
        return self.is_first_scheduled_run or self.is_first_triggered_run

    @property
    def runs_alone(self) -> bool:
        """Say whether no other run of its job may be beside it, unless the job has `overlap: allow`."""
        return self.is_first_scheduled_run or self.kind == Kind.TRIGGERED

    def shares_slot_with(self, other: "Instance") -> bool:
        """Say whether both do their job's work for one time. A triggered instance does that of its event."""
        return self.slot == other.slot and Kind.TRIGGERED not in (self.kind, other.kind)

    @property
    def needed_as(self) -> int:
        """Return the `answer_id` of the needs that it can meet. A slot's instances meet those of the slot."""
        return 0 if self.kind in SLOT_KINDS else self.id

    @property
    def has_own_result(self) -> bool:
        """Say whether its result counts, which it does unless another instance has taken its slot."""
        return self.standing or self.kind not in SLOT_KINDS

    @property
    def has_sources(self) -> bool:
        """Say whether an `after` trigger made it. Its job may have lost that trigger since."""
        return "after" in (self.triggered_by or {})

    @property
    def original_id(self) -> int:
        return self.repeats or self.id

    @property
    def is_rerun_of_a_slot(self) -> bool:
        return self.kind in SLOT_KINDS and self.run.number > 1

    @property
    def has_run(self) -> bool:
        """Say whether it has run, or may have: a rerun clears `started_at`."""
        return self.run.started_at is not None or self.run.number > 1 or self.successful

    @property
    def may_yet_start(self) -> bool:
        """Say whether it waits, or was canceled by an upstream whose success would bring it back."""
        return self.status == Status.WAITING or self.reason in CANCELED_BY_UPSTREAM

    @property
    def batch_ids(self) -> set[int]:
        """Return its backfill and the batch of its present run, which differ once a rerun takes it over."""
        return {key for key in (self.backfill_id, self.run.batch_id) if key}

    def is_acked(self, now: int) -> bool:
        return self.acked and (self.acked_until is None or self.acked_until > now)

    def is_due(self, now: int) -> bool:
        return self.slot <= now or self.run.ignore_time

    def is_overdue(self, now: int) -> bool:
        """Say whether its slot passed while nothing could start it, so that `catchup` decides about it."""
        return self.is_first_scheduled_run and self.is_due(now) and not self.watch.seen_due

    def took(self, now: int) -> int | None:
        if self.run.started_at is None:
            return None
        return (self.run.ended_at or now) - self.run.started_at

    def is_slow(self, now: int) -> bool:
        """Say whether it has taken over twice its usual time, and over a minute more than usual.

        Time spent paused or abnormal is an operator's, so those are not judged until they go on.
        """
        if self.run.usual is None or self.status in (Status.PAUSED, Status.ABNORMAL):
            return False
        return (self.took(now) or 0) > slow_beyond(self.run.usual)


def slow_beyond(usual: int) -> int:
    """Return how long a run that usually takes so long may take before it counts as slow."""
    return max(SLOW_FACTOR * usual, usual + SLOW_MARGIN)
