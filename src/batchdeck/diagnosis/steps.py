"""Gathering from the store the unfinished work that a forecast times."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

from batchdeck.diagnosis.causes import ordinarily_blocked
from batchdeck.diagnosis.lines import Lines
from batchdeck.diagnosis.waits import awaited_noun
from batchdeck.model.definitions import Job, NodeGraph
from batchdeck.model.holds import Hold
from batchdeck.model.instances import UNDER_WAY, BlockerKind, Instance, Kind, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.legs import Pool, Step, StepKey
from batchdeck.model.needs import SlotState, beyond_hope
from batchdeck.model.nodes import NODE_IDLE, NodeStatus
from batchdeck.model.policies import Overlap
from batchdeck.model.slots import Slot
from batchdeck.model.times import DAY
from batchdeck.scheduling import holds
from batchdeck.scheduling.dependencies import needs_of
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import draft
from batchdeck.scheduling.places import queues_of
from batchdeck.scheduling.runs import usual_duration
from batchdeck.store import chains, history, instances, nodes
from batchdeck.store.transactions import Tx


class Work(NamedTuple):
    """A slot that is waited for, with its instance if it has one yet."""

    job: JobRecord
    slot: Slot
    instance: Instance | None

    @property
    def key(self) -> StepKey:
        return self.job.id, self.slot.at, self.instance.id if self.instance else 0


class TooMuchWork(Exception):
    """More is unfinished on the way than the caller was willing to read."""


def work_of(tx: Tx, instance: Instance) -> Work:
    slot = Slot(instance.slot, instance.slot_date, 0, instance.off_day)
    return Work(tx.job(instance.job_id), slot, instance)


def steps_towards(
    tx: Tx, wanted: list[Work], most: int | None = None, maker: "StepMaker | None" = None
) -> dict[StepKey, Step]:
    """Return a step for each wanted slot, and for all that those still need, but not more than `most`."""
    steps: dict[StepKey, Step] = {}
    maker = maker or StepMaker(tx)
    needed_by_id = _ordinarily_needed(tx, wanted, most)
    lines = Lines(tx)
    queue = list(wanted)
    for work in queue:  # grows
        if work.key in steps:
            continue
        instance = work.instance
        if instance and instance.id in needed_by_id:
            needed = needed_by_id[instance.id]
        else:
            needed = list(_still_needed(tx, work))
        queue += needed
        behind = None
        ahead = lines.ahead_of(instance) if instance else None
        if ahead:
            work_ahead = work_of(tx, ahead)
            queue.append(work_ahead)
            behind = work_ahead.key
        steps[work.key] = maker.step(work, [other.key for other in needed], behind)
        if most is not None and len(steps) > most:
            raise TooMuchWork
    return steps


class StepMaker:
    """Makes steps, and asks about each job once."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._usual_by_job: dict[int, int | None] = {}
        self._calls_by_parent: dict[int, dict[StepKey, Step]] = {}

    def step(self, work: Work, needs: Sequence[StepKey] = (), behind: StepKey | None = None) -> Step:
        tx = self._tx
        job, slot, instance = work
        definition = tx.definition(instance or job)
        called = []  # the subjobs of a run under way are steps of their own
        if definition.subjobs and not (instance and instance.status in UNDER_WAY):
            called = _called_by(tx, definition)
        pool, width = self._places_of(definition, instance, called)
        return Step(
            job=job.name,
            slot=slot.at,
            usual=0 if slot.off_day else self._usual(job),
            needs=needs,
            instance=instance,
            is_problem=is_problem(instance, tx.now) if instance else job.was_stopped_at(slot.at),
            forced_at=_forced_at(tx, instance),
            holds=_holds_ahead(tx, work),
            behind=behind,
            pool=pool,
            awaits=awaited_noun(tx, instance),
            next_try_at=_next_try_at(tx, instance) if instance else None,
            limits=_limits_of(definition, instance, called),
            width=width,
            widest=_widest(definition.graph, called),
            priority=_priority_of(definition, instance, called),
            is_repair=instance is not None and _is_repair(instance, tx.now),
            parent_id=instance.parent_id if instance and not instance.finished else None,
        )

    def calls_ahead(self, parent: Step) -> dict[StepKey, Step]:
        """Return a step for each job that a running instance has yet to call as a subjob."""
        instance = parent.instance
        if not instance or instance.status != Status.RUNNING or not self._tx.definition(instance).subjobs:
            return {}
        if instance.id not in self._calls_by_parent:
            self._calls_by_parent[instance.id] = self._calls_of(parent, instance)
        return self._calls_by_parent[instance.id]

    def _calls_of(self, parent: Step, instance: Instance) -> dict[StepKey, Step]:
        """Return a step for each subjob node that has not begun.

        No history says when a node starts, so they are timed back from the parent's usual end.
        """
        tx = self._tx
        begun = {state.name for state in nodes.states(tx.db, instance.id) if state.status not in NODE_IDLE}
        slot = work_of(tx, instance).slot
        called_at = (instance.run.started_at or tx.now) + (parent.usual or 0)
        calls: dict[StepKey, Step] = {}
        for node in reversed(tx.definition(instance).graph.subjob_nodes):
            if node.name in begun:
                continue
            job = tx.job(node.config["job"])
            step = self.step(Work(job, slot, None))
            called_at -= step.usual or 0
            key = (job.id, slot.at + len(calls), -instance.id)  # apart from any instance, and any other call
            calls[key] = replace(
                step,
                slot=called_at,
                is_problem=False,
                limits=[limit for limit in step.limits if limit not in parent.limits],
                is_repair=parent.is_repair,
                parent_id=instance.id,
            )
        return calls

    def _usual(self, job: JobRecord) -> int | None:
        if job.id not in self._usual_by_job:
            is_dry = self._tx.definition(job).dry_run
            self._usual_by_job[job.id] = 0 if is_dry else usual_duration(self._tx, job.id)
        return self._usual_by_job[job.id]

    @cached_property
    def _places_held(self) -> dict[int, Counter[str]]:
        """Return by instance id how many places its running nodes have in each group."""
        held: dict[int, Counter[str]] = defaultdict(Counter)
        for attempt in nodes.open_tries(self._tx.db):
            if not attempt.gave_up_place:
                held[attempt.instance_id][attempt.resource_group] += 1
        return held

    def _places_of(
        self, definition: Job, instance: Instance | None, called: Sequence[Job]
    ) -> tuple[Pool | None, int]:
        """Return a group and its places there. If its nodes and subjobs have many, the narrowest counts."""
        if instance and instance.status in UNDER_WAY and instance.id in self._places_held:
            [(group, held)] = self._places_held[instance.id].most_common(1)
            return self._pool(group), held
        groups = _groups_of(definition, (instance or definition).resource_group)
        for subjob in called:
            groups |= _groups_of(subjob, subjob.resource_group)
        return min(map(self._pool, sorted(groups)), key=lambda pool: pool.places, default=None), 1

    def _pool(self, group: str) -> Pool:
        return Pool(group, self._tx.group(group).places)


def _called_by(tx: Tx, definition: Job) -> list[Job]:
    """Return the jobs that it calls as subjobs, at any depth."""
    called = {name: tx.definition(tx.job(name)) for name in definition.subjobs}
    for subjob in list(called.values()):
        called |= {deeper.name: deeper for deeper in _called_by(tx, subjob)}
    return list(called.values())


def _groups_of(definition: Job, own_group: str) -> set[str]:
    return {node.resource_group or own_group for node in definition.graph.nodes if node.needs_process}


def _priority_of(definition: Job, instance: Instance | None, called: Sequence[Job]) -> int:
    """Return the highest priority with which it or a subjob stands in line."""
    own = (instance or definition).priority
    if not called:
        return own
    in_line = [subjob.priority for subjob in called if _groups_of(subjob, subjob.resource_group)]
    if _groups_of(definition, definition.resource_group):
        in_line.append(own)
    return max(in_line, default=own)


def _limits_of(definition: Job, instance: Instance | None, called: Sequence[Job]) -> list[Pool]:
    limits = [Pool(f"job {definition.name}", definition.max_active)]
    if definition.overlap != Overlap.ALLOW and (instance is None or instance.runs_alone):
        limits = [Pool(f"job {definition.name}", 1)]
    if instance and instance.parent_id:  # it may share the locks of the runs above it
        return limits
    locks = dict.fromkeys(lock for job in (definition, *called) for lock in job.lock)
    return limits + [Pool(f"lock {lock}", 1) for lock in locks]


def _widest(graph: NodeGraph, called: Sequence[Job] = ()) -> int:
    """Return the most nodes that are equally far from the start, and so may well run side by side."""
    if len(graph.nodes) == 1 and not called:
        return 1
    widths = {node.name: int(node.needs_process) for node in graph.nodes}
    if called:
        widest_subjob = max(_widest(subjob.graph) for subjob in called)
        widths |= {node.name: widest_subjob for node in graph.subjob_nodes}
    order = TopologicalSorter({node.name: node.after for node in graph.nodes})
    order.prepare()
    widest = 1
    while layer := order.get_ready():
        widest = max(widest, sum(widths[name] for name in layer))
        order.done(*layer)
    return widest


def _is_repair(instance: Instance, now: int) -> bool:
    """Say whether its run is a repair, or would be if it were rerun now."""
    return instance.run.repair or (instance.finished and instance.slot < now - DAY)


def _next_try_at(tx: Tx, instance: Instance) -> int | None:
    """Return when the last of its nodes that sit out a retry delay goes on, in its subjobs too."""
    if instance.status != Status.RUNNING:
        return None
    if instance.watch.look_at is None and not tx.written_graph_of(instance).subjob_nodes:
        return None  # a retry would have set a timer
    moments = []
    for state in nodes.states(tx.db, instance.id):
        if state.status == NodeStatus.RETRYING:
            moments.append(state.due_at)
        elif state.status == NodeStatus.RUNNING and state.child_id:
            moments.append(_next_try_at(tx, instances.get(tx.db, state.child_id)))
    return max((moment for moment in moments if moment and moment > tx.now), default=None)


def _holds_ahead(tx: Tx, work: Work) -> list[Hold]:
    """Return the holds on the work itself, and on the subjobs that it will call."""
    if not holds.unended(tx):
        return []
    callers = [work.instance or draft(tx, work.job, work.slot, Kind.SCHEDULED)]
    for caller in callers:  # grows
        if caller.dry_run:
            continue
        for node in tx.written_graph_of(caller).subjob_nodes:
            callers.append(draft(tx, tx.job(node.config["job"]), work.slot, Kind.SUBJOB))
    return [hold for caller in callers for hold in holds.holds_ahead_of(tx, caller)]


def _forced_at(tx: Tx, instance: Instance | None) -> int | None:
    if instance and instance.status == Status.FORCED_SUCCESS:
        return max((event.at for event in history.events_of(tx.db, instance.id)), default=None)
    return None


def _ordinarily_needed(tx: Tx, wanted: list[Work], most: int | None) -> dict[int, list[Work]]:
    """Return by instance id what `_still_needed` would yield, for the many that can be read at once."""
    starts = [work.instance for work in wanted if work.instance]
    if most is not None and chains.reaches_over(tx.db, [start.id for start in starts], most):
        raise TooMuchWork
    blocked = ordinarily_blocked(tx, starts)
    needed_ids = {key for found in blocked.values() for key in found.upstream_ids}
    works = {instance.id: work_of(tx, instance) for instance in instances.by_ids(tx.db, needed_ids)}
    return {key: [works[needed] for needed in found.upstream_ids] for key, found in blocked.items()}


def _still_needed(tx: Tx, work: Work) -> Iterator[Work]:
    job, slot, instance = work
    if instance is None:
        facts = StoredFacts(tx, draft(tx, job, slot, Kind.SCHEDULED))
        facts.needs = needs_of(tx, job, slot)
    elif instance.run.started_at is None and not instance.successful:
        facts = StoredFacts(tx, instance)
    else:
        return
    unmet = facts.unmet()
    hopeless = {(needed.need.upstream_id, needed.at) for needed in beyond_hope(unmet)}
    for needed in unmet:
        if needed.state == SlotState.GIVEN_UP and (needed.need.upstream_id, needed.at) not in hopeless:
            continue  # a later slot is going to make it good
        upstream = tx.job(needed.need.upstream_id)
        day = date.fromordinal(needed.need.day)
        yield Work(upstream, _slot_at(upstream, day, needed.at), needed.answer)


def _slot_at(job: JobRecord, day: date, at: int) -> Slot:
    for slot in job.timetable.on(day):
        if slot.at == at:
            return slot
    return Slot(at, day, 0, off_day=False)


def is_problem(instance: Instance, now: int) -> bool:
    if instance.status == Status.RUNNING:
        return instance.is_slow(now)
    if instance.status == Status.WAITING:
        return instance.waiting_for in (BlockerKind.CONFIRM, BlockerKind.WAIT_FOR)
    return not instance.successful


def pause_in_the_way(tx: Tx, step: Step) -> str:
    """Say which pause keeps a step from going on, in words that follow its name."""
    job, instance = tx.job(step.job), step.instance
    if instance is None:
        groups, is_yet_to_start = [tx.definition(job).resource_group], True
    elif instance.finished or (instance.status == Status.RUNNING and not instance.watch.queued):
        return ""
    else:
        groups = queues_of(instance)
        is_yet_to_start = instance.status == Status.WAITING and instance.is_automatic
    if all(map(tx.state.is_paused, groups)):
        return "waits for the engine to be resumed"
    if is_yet_to_start and job.state == JobState.PAUSED:
        return "is paused"
    return ""


def trouble_of(problem: Step) -> str:
    """Return the words that follow "is" for a step that is a problem."""
    if problem.next_try_at:
        return "waiting for its next try"
    if not problem.is_problem:
        return "on hold until that is lifted"
    if problem.instance is None:
        return "stopped"
    match problem.instance.waiting_for or problem.instance.status:
        case Status.RUNNING:
            return "slow"
        case BlockerKind.CONFIRM:
            return "unconfirmed"
        case BlockerKind.WAIT_FOR:
            return f"waiting for a {problem.awaits}"
        case other:
            return other.value
