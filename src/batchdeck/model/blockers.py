"""Why an instance waits. The engine starts it when `blockers` yields nothing; `why` prints the same list."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Protocol

from batchdeck.model.definitions import Job, NodeGraph
from batchdeck.model.holds import Hold
from batchdeck.model.instances import SLOT_KINDS, BlockerKind, Instance, Kind, Status
from batchdeck.model.needs import NeededSlot
from batchdeck.model.policies import Overlap
from batchdeck.model.records import record
from batchdeck.model.waits import ITS_FILE

NEXT_IN_LINE = (BlockerKind.OVERLAP, BlockerKind.LOCK, BlockerKind.RESOURCES)


class OverlapRule(Enum):
    """The ways in which other instances of its job can hold one back."""

    SAME_SLOT = auto()
    MAX_ACTIVE = auto()
    LANE_ALONE = auto()
    OLDER_RERUN_FIRST = auto()
    FIRST_RUN_ALONE = auto()
    FIRST_RUN_FIRST = auto()
    TAKING_TURNS = auto()


@record
class Blocker:
    kind: BlockerKind
    slots: Sequence[NeededSlot] = ()  # for `upstream` and `past`
    others: Sequence[Instance] = ()  # for `overlap` and `lock`, and for the `turn` of a triggered instance
    rule: OverlapRule | None = None  # which part of `overlap` holds
    holds: Sequence[Hold] = ()  # for `hold`


class Facts(Protocol):
    """What the rules ask about. Each answer may be fetched only when it is asked for."""

    instance: Instance
    definition: Job
    graph: NodeGraph
    now: int

    def engine_paused(self) -> bool: ...
    def job_paused(self) -> bool: ...
    def holds(self) -> Sequence[Hold]: ...
    def unmet_upstream(self) -> Sequence[NeededSlot]: ...
    def unmet_past(self) -> Sequence[NeededSlot]: ...
    def has_turn(self) -> bool: ...
    def under_way(self) -> Sequence[Instance]: ...
    def next_first_run(self) -> Instance | None: ...
    def first_event(self) -> Instance | None: ...
    def event_to_give_way_to(self) -> Instance | None: ...
    def next_besides_events(self) -> Instance | None: ...
    def is_in_a_lane(self, instance: Instance) -> bool: ...
    def older_rerun_in_line(self) -> Instance | None: ...
    def lock_names(self) -> Sequence[str]: ...
    def lock_holders(self) -> Sequence[Instance]: ...
    def ahead_for_locks(self) -> Sequence[Instance]: ...
    def group_is_full(self) -> bool: ...


def blockers(facts: Facts) -> Iterator[Blocker]:
    """Yield what holds the instance back, in order. Facts are fetched only as far as the caller reads."""
    instance = facts.instance
    job = facts.definition
    if facts.engine_paused():
        yield Blocker(BlockerKind.ENGINE_PAUSED)
    if is_held_by_job_pause(facts):
        yield Blocker(BlockerKind.JOB_PAUSED)
    if not instance.is_due(facts.now):
        yield Blocker(BlockerKind.TIME)
    elif facts.holds():
        yield Blocker(BlockerKind.HOLD, holds=facts.holds())
    if instance.kind in SLOT_KINDS or instance.kind == Kind.TRIGGERED:
        yield from unmet_needs(facts)
    if not facts.has_turn():
        yield Blocker(BlockerKind.TURN)
    older = _older_event(facts)
    if older:
        yield Blocker(BlockerKind.TURN, others=[older])
    if instance.dry_run:
        return
    if job.confirm and not instance.run.confirmed:
        yield Blocker(BlockerKind.CONFIRM)
    if job.wait_for and not (instance.run.wait_arrived or instance.run.ignore_wait):
        yield Blocker(BlockerKind.WAIT_FOR)
    if ITS_FILE in (instance.run.wait_findings or {}):
        yield Blocker(BlockerKind.SETTLE)
    overlap = _overlap(facts)
    if overlap:
        yield overlap
    if facts.lock_names():
        rivals = facts.lock_holders() or facts.ahead_for_locks()
        if rivals:
            yield Blocker(BlockerKind.LOCK, others=rivals)
    if facts.graph.needs_resources and facts.group_is_full():
        yield Blocker(BlockerKind.RESOURCES)


def is_held_by_job_pause(facts: Facts) -> bool:
    """Say whether `job pause` holds it. That leaves reruns, backfills and manual runs alone."""
    return facts.instance.is_automatic and facts.job_paused()


def _older_event(facts: Facts) -> Instance | None:
    """Return the first of its job's triggered instances to wait, if it has to go after that one.

    Ids give the order, as the clock may stand still or step back.
    """
    if not facts.instance.is_first_triggered_run or facts.definition.overlap == Overlap.ALLOW:
        return None
    first = facts.first_event()
    if first and first.id < facts.instance.id:
        return first
    return None


def unmet_needs(facts: Facts) -> Iterator[Blocker]:
    """Yield the blockers that are other slots: those of its upstream, and of its own past."""
    upstream = facts.unmet_upstream()
    if upstream:
        yield Blocker(BlockerKind.UPSTREAM, upstream)
    if facts.definition.depends_on_past and not facts.instance.dry_run:
        past = facts.unmet_past()
        if past:
            yield Blocker(BlockerKind.PAST, past)


def _other_reruns(facts: Facts, running: Sequence[Instance]) -> Blocker | None:
    """Keep a member of a rerun with relatives apart from every other rerun of its job, such as a repair."""
    reruns = [other for other in running if other.is_rerun_of_a_slot]
    is_in_a_lane = facts.is_in_a_lane(facts.instance)
    beside = [other for other in reruns if is_in_a_lane or facts.is_in_a_lane(other)]
    if beside:
        return Blocker(BlockerKind.OVERLAP, others=beside, rule=OverlapRule.LANE_ALONE)
    older = facts.older_rerun_in_line() if is_in_a_lane else None
    if older:
        return Blocker(BlockerKind.OVERLAP, others=[older], rule=OverlapRule.OLDER_RERUN_FIRST)
    return None


def _overlap(facts: Facts) -> Blocker | None:
    """Return the first rule by which other instances of its job hold it back."""
    instance = facts.instance
    job = facts.definition
    under_way = facts.under_way()
    same_slot = [other for other in under_way if other.shares_slot_with(instance)]
    if same_slot:
        return Blocker(BlockerKind.OVERLAP, others=same_slot, rule=OverlapRule.SAME_SLOT)
    running = [other for other in under_way if other.status == Status.RUNNING]
    if len(running) >= job.max_active:
        return Blocker(BlockerKind.OVERLAP, others=running, rule=OverlapRule.MAX_ACTIVE)
    in_its_lane = _other_reruns(facts, running) if instance.is_rerun_of_a_slot else None
    if in_its_lane:
        return in_its_lane
    if job.overlap == Overlap.ALLOW:
        return None
    beside = [other for other in running if instance.runs_alone or other.runs_alone]
    if beside:
        return Blocker(BlockerKind.OVERLAP, others=beside, rule=OverlapRule.FIRST_RUN_ALONE)
    return _next_to_start(facts)


def _next_to_start(facts: Facts) -> Blocker | None:
    """Let another go first. Triggered instances take turns with all others, so that neither starve.

    Among those others, a scheduled first run goes before the rest.
    """
    instance = facts.instance
    if instance.is_first_triggered_run:
        other = None if instance.watch.gave_way else facts.next_besides_events()
    else:
        other = facts.event_to_give_way_to()
    if other:
        return Blocker(BlockerKind.OVERLAP, others=[other], rule=OverlapRule.TAKING_TURNS)
    if instance.is_first_triggered_run:
        return None
    first = facts.next_first_run()
    if first and (not instance.is_first_scheduled_run or first.slot < instance.slot):
        return Blocker(BlockerKind.OVERLAP, others=[first], rule=OverlapRule.FIRST_RUN_FIRST)
    return None
