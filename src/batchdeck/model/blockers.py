"""Why an instance waits. The engine starts it when `blockers` yields nothing; `why` prints the same list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from batchdeck.model.definitions import Job, NodeGraph
from batchdeck.model.instances import SLOT_KINDS, BlockerKind, Instance, Status
from batchdeck.model.needs import NeededSlot
from batchdeck.model.policies import Overlap

NEXT_IN_LINE = (BlockerKind.OVERLAP, BlockerKind.RESOURCES)


@dataclass(frozen=True)
class Blocker:
    kind: BlockerKind
    slots: Sequence[NeededSlot] = ()  # for `upstream` and `past`
    others: Sequence[Instance] = ()  # for `overlap`
    rule: str = ""  # which part of `overlap` holds


class Facts(Protocol):
    """What the rules ask about. Each answer may be fetched only when it is asked for."""

    instance: Instance
    definition: Job
    graph: NodeGraph
    now: int

    def engine_paused(self) -> bool: ...
    def job_paused(self) -> bool: ...
    def unmet_upstream(self) -> Sequence[NeededSlot]: ...
    def unmet_past(self) -> Sequence[NeededSlot]: ...
    def has_turn(self) -> bool: ...
    def under_way(self) -> Sequence[Instance]: ...
    def next_first_run(self) -> Instance | None: ...
    def group_is_full(self) -> bool: ...


def blockers(facts: Facts) -> Iterator[Blocker]:
    instance, job = facts.instance, facts.definition
    answers = instance.kind in SLOT_KINDS
    if facts.engine_paused():
        yield Blocker(BlockerKind.ENGINE_PAUSED)
    if instance.is_first_scheduled_run and facts.job_paused():
        yield Blocker(BlockerKind.JOB_PAUSED)
    if not instance.is_due(facts.now):
        yield Blocker(BlockerKind.TIME)
    if answers and (slots := facts.unmet_upstream()):
        yield Blocker(BlockerKind.UPSTREAM, slots)
    if answers and job.depends_on_past and not instance.dry_run and (slots := facts.unmet_past()):
        yield Blocker(BlockerKind.PAST, slots)
    if not facts.has_turn():
        yield Blocker(BlockerKind.TURN)
    if instance.dry_run:
        return
    if job.confirm and not instance.run.confirmed:
        yield Blocker(BlockerKind.CONFIRM)
    if job.wait_for and not (instance.run.file_seen or instance.run.ignore_file):
        yield Blocker(BlockerKind.FILE)
    if overlap := _overlap(facts):
        yield overlap
    if facts.graph.needs_resources and facts.group_is_full():
        yield Blocker(BlockerKind.RESOURCES)


def _overlap(facts: Facts) -> Blocker | None:
    instance, job, under_way = facts.instance, facts.definition, facts.under_way()
    running = [other for other in under_way if other.status == Status.RUNNING]
    if same_slot := [other for other in under_way if other.slot == instance.slot]:
        return Blocker(BlockerKind.OVERLAP, others=same_slot, rule="its slot is held by")
    if len(running) >= job.max_active:
        return Blocker(BlockerKind.OVERLAP, others=running, rule=f"max_active is {job.max_active}, taken by")
    if job.overlap == Overlap.ALLOW:
        return None
    if beside := [o for o in running if instance.is_first_scheduled_run or o.is_first_scheduled_run]:
        return Blocker(BlockerKind.OVERLAP, others=beside, rule="it may not run beside")
    first = facts.next_first_run()
    if first and (not instance.is_first_scheduled_run or first.slot < instance.slot):
        return Blocker(BlockerKind.OVERLAP, others=[first], rule="it goes after")
    return None
