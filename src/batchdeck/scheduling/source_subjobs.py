"""Subjobs that are sources of triggers.

A rerun of a parent may make a new subjob. To a trigger, that is a rerun of the one which it repeats.
A backfill's subjob is a repeat too. It takes over the readers, but neither fires nor holds a trigger.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from batchdeck.model.definitions import Job
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Instance, Kind, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeState
from batchdeck.model.policies import RunIf
from batchdeck.model.slots import Slot
from batchdeck.scheduling.best_endings import at_its_best
from batchdeck.scheduling.families import topmost
from batchdeck.scheduling.generation import draft
from batchdeck.scheduling.resumed_children import child_to_go_on_with, states_to_go_on_from
from batchdeck.store import instances, needs, sources
from batchdeck.store.transactions import Tx


def sources_called_by(tx: Tx, definition: Job) -> set[str]:
    """Return the names of its subjobs, at any depth, that a trigger follows."""
    below = reachable(definition.subjobs, lambda name: tx.definition(tx.job(name)).subjobs)
    called = map(tx.job, {*definition.subjobs, *below})
    return {job.name for job in called if job.id in tx.followers()}


def _leads_to_a_source(tx: Tx, job: JobRecord) -> bool:
    return job.id in tx.followers() or bool(sources_called_by(tx, tx.definition(job)))


def serves_a_backfill(tx: Tx, instance: Instance) -> bool:
    """Say whether it is a backfill, or a subjob of one at any depth."""
    return topmost(tx, instance).kind == Kind.BACKFILL


def last_live_repeat(tx: Tx, original: Instance) -> Instance:
    """Return the instance that triggers heed in its place, which may be itself."""
    last_first = reversed(sources.repeats_of(tx.db, original))
    return next((repeat for repeat in last_first if not serves_a_backfill(tx, repeat)), original)


def standing_repeat(tx: Tx, source: Instance) -> Instance:
    """Return the instance that a firing reads for this one. A backfill may have made it again."""
    later = [repeat for repeat in sources.repeats_of(tx.db, source) if repeat.id > source.id]
    return next((repeat for repeat in reversed(later) if topmost(tx, repeat).standing), source)


def _twins_of(tx: Tx, child: Instance) -> list[Instance]:
    """Return the other subjobs that have the same original, or are that original."""
    found = sources.repeats_of(tx.db, child)
    if child.repeats:
        found += instances.by_ids(tx.db, [child.repeats])
    return [twin for twin in found if twin.id != child.id]


def take_over_readers(tx: Tx, child: Instance) -> None:
    """Let all that needs one of its twins need this subjob, which is about to run."""
    twins = _twins_of(tx, child)
    for twin in twins:
        needs.pass_on(tx.db, twin, child)
    if twins:
        needs.wake_dependants(tx.db, [child])


def with_twins(tx: Tx, successes: Sequence[Instance]) -> list[Instance]:
    """Add the twins of these supposed successes, since a plan finds the readers where they are now."""
    twins = [twin for child in successes if child.id for twin in _twins_of(tx, child)]
    return list(map(_as_success, [*successes, *twins]))


def _as_success(child: Instance) -> Instance:
    return replace(child, status=Status.SUCCESS, reason=None)


def child_to_repeat(
    tx: Tx,
    parent: Instance,
    job: JobRecord,
    states: Iterable[NodeState],
    values: Mapping[str, str] | None = None,
) -> Instance | None:
    """Return the instance of this job that an earlier run of the parent used, and the present one does not.

    Of several, one that was given the same values is preferred.
    """
    if not _leads_to_a_source(tx, job):
        return None
    parent_ids = {parent.id} | {other.id for other in _forerunners_of(tx, parent)}
    of_slot = sources.subjobs_at(tx.db, job.id, parent.slot)
    children = [child for child in of_slot if child.parent_id in parent_ids]
    last_of_each = {child.original_id: child for child in children if not serves_a_backfill(tx, child)}
    used_ids = {state.latest_child_id for state in states}
    in_use = {child.original_id for child in of_slot if child.id in used_ids}
    free = [
        child
        for child in last_of_each.values()
        if child.original_id not in in_use and (child.has_run or child.repeats)
    ]
    return min(free, key=lambda child: child.run.overrides != values, default=None)


def _forerunners_of(tx: Tx, parent: Instance) -> list[Instance]:
    """Return the other instances whose work it does again."""
    if parent.kind == Kind.BACKFILL:
        return sources.scheduled_at(tx.db, parent.job_id, parent.slot)
    return _twins_of(tx, parent)


def successes_below(tx: Tx, parents: Iterable[Instance]) -> list[Instance]:
    """Return the subjobs that succeed with these instances, as far as they may lead to a source.

    Each is at its best. One that is to be repeated stands for its repeat, and a draft for any other that
    is yet to be made.
    """
    if not tx.followers():
        return []
    found: list[Instance] = []
    for parent in parents:
        is_real = parent.kind != Kind.TEST and not parent.private_to and not parent.dry_run
        if is_real and sources_called_by(tx, tx.latest_definition(parent)):
            found += _children_to_run(tx, parent, list(tx.node_states(parent)))
    return found


def _children_to_run(tx: Tx, parent: Instance, states: list[NodeState]) -> Iterator[Instance]:
    by_name = {state.name: state for state in states}
    for node in tx.latest_definition(parent).graph.subjob_nodes:
        job = tx.job(node.config["job"])
        state = by_name.get(node.name, NodeState(node.name))
        if state.lets_children_run or node.run_if == RunIf.FAILURE or not _leads_to_a_source(tx, job):
            continue
        child = child_to_go_on_with(tx, node, state)
        if child and child.successful:
            continue
        if child:
            kept = list(states_to_go_on_from(tx, child))
        else:
            slot = Slot(parent.slot, parent.slot_date, 0, off_day=False)
            child = child_to_repeat(tx, parent, job, states) or draft(tx, job, slot, Kind.SUBJOB)
            states = [*states, replace(state, child_id=child.id)]
            kept = []
        yield at_its_best(tx, child, kept)
        yield from _children_to_run(tx, child, kept)
