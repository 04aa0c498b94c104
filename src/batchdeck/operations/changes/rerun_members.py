"""Which instances a rerun takes.

The *seeds* are the instances that were named. `--upstream` and `--downstream` add *related* ones.
Those of both that may run again are the *members*.
"""

from collections.abc import Mapping

from batchdeck.diagnosis.causes import walk
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.instances import (
    SLOT_KINDS,
    UNDER_WAY,
    UNSTARTED,
    Instance,
    Status,
)
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link
from batchdeck.model.periods import range_of
from batchdeck.model.records import record
from batchdeck.model.text import count
from batchdeck.model.times import Period
from batchdeck.operations.finding import Targets, instance_named, job_named, visible
from batchdeck.operations.narrowing import note_left_out
from batchdeck.operations.request import Plan
from batchdeck.scheduling.reruns import Rerunning
from batchdeck.store import instances
from batchdeck.store.need_edges import Edge
from batchdeck.store.transactions import Tx


def _stands(edge: Edge, _origin: Instance, to: Instance) -> bool:
    return to.standing or edge.link == Link.TRIGGER


def _stands_in_same_cycle(edge: Edge, _origin: Instance, to: Instance) -> bool:
    return edge.link == Link.TRIGGER or (to.standing and edge.link == Link.SAME_CYCLE)


def _is_to_come(instance: Instance, now: int) -> bool:
    return instance.status in UNSTARTED and not instance.is_due(now)


def _nothing_in_period(tx: Tx, job: JobRecord) -> str:
    definition = tx.definition(job)
    if not definition.trigger:
        return f"Job {job.name} has no instances to rerun in that period; `backfill start` makes them."
    text = f"Job {job.name} has no slots to rerun in that period"
    if definition.schedule:
        text += "; `backfill start` makes them"
    return f"{text}. For its triggered instances, use --where 'job:{job.name} kind:triggered biz:DATE'."


@record
class Selection:
    """The flags of a rerun that choose instances."""

    targets: Targets
    period: Period | None
    downstream: bool
    upstream: bool
    depth: int | None
    jobs: tuple[str, ...]
    leave_out: tuple[str, ...]
    force: bool

    def seeds(self, tx: Tx, plan: Plan[Rerunning]) -> list[Instance]:
        if not self.period:
            return self._named_or_matching(tx, plan)
        if not self.targets.refs or any("@" in name for name in self.targets.refs):
            raise InvalidInput("A period goes with a job's name: rerun JOB --biz FROM..TO.")
        seeds = []
        for name in dict.fromkeys(self.targets.refs):
            job = job_named(tx, name)
            wanted = range_of(job, self.period, tx.now)
            answers = instances.answers(tx.db, job.id, wanted.first, wanted.last, None).values()
            standing = [instance for instance in answers if wanted.includes_date(instance.slot_date)]
            due = [
                instance
                for instance in standing
                if instance.slot <= tx.now or instance.finished or self.force
            ]
            if not due:
                raise NotFound(_nothing_in_period(tx, job))
            seeds += sorted(due, key=lambda instance: instance.slot)
        return seeds

    def _named_or_matching(self, tx: Tx, plan: Plan[Rerunning]) -> list[Instance]:
        found = self.targets.resolve(tx, plan, slots_once=True)
        if self.force or not self.targets.is_workflow:
            return found
        note_left_out(tx, plan, [other for other in found if _is_to_come(other, tx.now)], lambda _: "future")
        return [instance for instance in found if not _is_to_come(instance, tx.now)]

    def related(self, tx: Tx, seeds: list[Instance]) -> list[Instance]:
        found: list[Instance] = []
        if self.upstream:
            found += walk(tx, seeds, _stands_in_same_cycle, downstream=False, depth=self.depth)
        if self.downstream:
            found += walk(tx, seeds, _stands, downstream=True, depth=self.depth, by_slot=True)
        # A superseded seed takes its slot back, so the instance that stands there now is not rerun too.
        seed_slots = {(seed.job_id, seed.slot) for seed in seeds if seed.kind in SLOT_KINDS}
        return [instance for instance in found if (instance.job_id, instance.slot) not in seed_slots]

    def candidates(
        self, tx: Tx, plan: Plan[Rerunning], seeds: list[Instance], related: list[Instance]
    ) -> list[Instance]:
        """Return the instances that become members unless the request objects to them."""
        found = [*seeds, *self._narrow_related(tx, plan, related)]
        left_out = self._left_out_ids(tx)
        return [instance for instance in found if instance.id not in left_out]

    def every_seed_is_refused(self, tx: Tx, seeds: list[Instance], members: Mapping[int, Instance]) -> bool:
        left_out = self._left_out_ids(tx)
        return not any(seed.id in members or seed.id in left_out for seed in seeds)

    def _left_out_ids(self, tx: Tx) -> set[int]:
        return {instance_named(tx, ref).id for ref in self.leave_out}

    def _narrow_related(self, tx: Tx, plan: Plan[Rerunning], related: list[Instance]) -> list[Instance]:
        """Return the related instances that are asked for, can start and are within the actor's reach."""
        if self.jobs:
            job_ids = {job_named(tx, name).id for name in self.jobs}
            related = [instance for instance in related if instance.job_id in job_ids]
        under_way = [instance for instance in related if instance.status in UNDER_WAY]
        plan.effect(tx, "passes over unfinished", under_way)
        startable = [instance for instance in related if self._may_start_related(instance, tx.now)]
        in_reach = visible(tx, startable)
        hidden = len(startable) - len(in_reach)
        if hidden:
            plan.notes.append(f"{count(hidden, 'instance')} in other projects will not be rerun.")
        return in_reach

    def _may_start_related(self, instance: Instance, now: int) -> bool:
        if instance.finished:
            return True
        return self.force and instance.status == Status.WAITING and instance.slot <= now
