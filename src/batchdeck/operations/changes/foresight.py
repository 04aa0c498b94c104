"""What several requests say about their consequences, in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from batchdeck.diagnosis.names import names_of
from batchdeck.model import closing
from batchdeck.model.definitions import Job
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, SLOT_KINDS, UNDER_WAY, Instance, Reason, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeState
from batchdeck.model.text import first_few
from batchdeck.operations.request import Plan
from batchdeck.scheduling import runs
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.foreseen import status_after_stop, subjobs_stopped_with
from batchdeck.scheduling.giving_up import given_up
from batchdeck.scheduling.locks import holders_of, locks_of
from batchdeck.scheduling.part_needs import those_lacking_a_part
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import instances, locks
from batchdeck.store.transactions import Tx

_WAYS_TO_GIVE_UP = {
    "misses": (Reason.MISSED,),
    "skips": (Reason.SKIPPED,),
    "cancels as guarded": (Reason.GUARDED,),
    "cancels for their upstream": CANCELED_BY_UPSTREAM,
}


def with_status(instance: Instance, status: Status) -> Instance:
    """Return the instance as it will be once an operator has given it this status."""
    return replace(instance, status=status, reason=None)


def foresee_statuses(
    tx: Tx,
    plan: Plan,
    moves: Sequence[tuple[Instance, Status]],
    nodes: Mapping[int, Sequence[NodeState]] | None = None,
    made_stale: Sequence[Instance] = (),
    stopped_subjobs: Sequence[Instance] = (),
) -> None:
    """Add the effects of these instances' next statuses. Those that wait or run then are going ahead."""
    changed = [with_status(instance, status) for instance, status in moves if status != instance.status]
    going_ahead = [
        with_status(instance, status)
        for instance, status in moves
        if status in (Status.WAITING, Status.RUNNING)
    ]
    supposition = Supposition(
        changed=changed,
        going_ahead=going_ahead,
        nodes=nodes or {},
        made_stale=made_stale,
        stopped_subjobs=stopped_subjobs,
    )
    foresee_letting_go(tx, plan, supposition)


def foresee_letting_go(tx: Tx, plan: Plan, supposition: Supposition) -> None:
    """Add all effects of a supposition, some of whose instances the engine may cancel instead of starting."""
    supposed = SupposedTx(tx, supposition)
    canceled = given_up(supposed, supposition.going_ahead)
    name_given_up(tx, plan, canceled)
    waiting = [instance for instance in supposition.going_ahead if instance.status == Status.WAITING]
    facts = (StoredFacts(supposed, instance) for instance in waiting)
    plan.add_lacking(tx, those_lacking_a_part(supposed, facts))
    plan.add_effects(tx, supposition.with_canceled(canceled))


def name_given_up(tx: Tx, plan: Plan, canceled: Sequence[Instance]) -> None:
    for verb, reasons in _WAYS_TO_GIVE_UP.items():
        plan.effect(tx, verb, [instance for instance in canceled if instance.reason in reasons])


def take_slots(tx: Tx, plan: Plan, taking: Sequence[Instance], status: Status) -> list[Instance]:
    """Name the instances that these will stand in place of, and return these as they will then be."""
    own_ids = {instance.id for instance in taking}
    replaced: dict[int, Instance] = {}
    for instance in taking:
        if instance.kind in SLOT_KINDS and not instance.standing:
            standing = instances.answers(tx.db, instance.job_id, instance.slot, instance.slot, None)
            replaced |= {other.id: other for other in standing.values() if other.id not in own_ids}
    plan.effect(tx, "supersedes", list(replaced.values()))
    return [
        replace(with_status(instance, status), standing=instance.kind in SLOT_KINDS) for instance in taking
    ]


def foresee_stopping(
    tx: Tx, plan: Plan, stopping: Sequence[Instance], backfill_ids: Sequence[int] = (), *, force: bool = False
) -> None:
    """Add the effects of stopping these instances, on their subjobs and their parents too."""
    own_ids = {instance.id for instance in stopping}
    subjobs = [child for child in subjobs_stopped_with(tx, stopping, force=force) if child.id not in own_ids]
    without_own_line = [*stopping, *subjobs] if backfill_ids else subjobs
    plan.notes += _notes_on_teardowns(tx, without_own_line, force=force)
    parent_ids = {instance.parent_id for instance in stopping if instance.parent_id}
    parents = instances.by_ids(tx.db, sorted(parent_ids - own_ids - {child.id for child in subjobs}))
    plan.effect(tx, "fails a node of", [parent for parent in parents if not parent.finished])
    # One that is stopping cannot succeed anyway, so a further stop is no news to its dependants.
    cut_short = [instance for instance in stopping if not instance.run.is_stopping]
    canceled = [with_status(instance, status_after_stop(tx, instance)) for instance in cut_short]
    stopped = [child for child in subjobs if _has_more_to_stop(tx, child)]
    plan.add_effects(
        tx, Supposition(changed=canceled, stopped_subjobs=stopped, stopped_backfills=backfill_ids)
    )
    plan.notes += _notes_on_freed_locks(tx, [*stopping, *subjobs])


def _has_more_to_stop(tx: Tx, child: Instance) -> bool:
    """Say whether a stop that reaches it changes it. One that is stopping has only its teardowns left."""
    return not child.run.is_stopping or bool(closing.owed_teardowns(runs.flow_of(tx, child)))


def _notes_on_freed_locks(tx: Tx, ending: Sequence[Instance]) -> list[str]:
    ending_ids = {instance.id for instance in ending}
    holders = [instance for instance in ending if instance.status in UNDER_WAY]
    notes = []
    for lock in sorted({lock for holder in holders for lock in locks_of(tx, holder)}):
        is_freed = all(holder.id in ending_ids for holder in holders_of(tx, [lock]))
        first = locks.first_in_line(tx.db, lock)
        if is_freed and first and first.id not in ending_ids:
            notes.append(f"This frees the lock {lock}. Next in line: {names_of(tx, [first])}.")
    return notes


def _notes_on_teardowns(tx: Tx, stopping: Sequence[Instance], *, force: bool) -> list[str]:
    owed = []
    for instance in stopping:
        if instance.status not in UNDER_WAY or not tx.written_graph_of(instance).teardowns:
            continue
        job = tx.job(instance.job_id)
        for name in closing.owed_teardowns(runs.flow_of(tx, instance)):
            if tx.actor.sees(job.project):
                owed.append(f"{name} of {job.name}")
            else:
                owed.append("of another project's job")
    if not owed:
        return []
    return [f"This {closing.fate_of_teardowns(sorted(set(owed)), given_up=force)}."]


def most_at_once(tx: Tx, jobs: Sequence[JobRecord], parallel: int) -> int:
    """Return how far `--parallel` can be met, as each job also has its own limit."""
    return min(parallel, sum(_own_limit(tx.definition(job)) for job in jobs))


def _own_limit(definition: Job) -> int:
    if definition.depends_on_past or definition.lock:
        return 1
    return definition.max_active


def notes_on_limits(tx: Tx, jobs: Sequence[JobRecord], parallel: int | None) -> list[str]:
    """Name the jobs whose `max_active`, `depends_on_past` or `lock` allows less than `--parallel`."""
    lower, chained, locked = [], [], []
    for job in jobs:
        definition = tx.definition(job)
        if not parallel or _own_limit(definition) >= parallel:
            continue
        if definition.depends_on_past:
            chained.append(job.name)
        elif definition.lock:
            locked.append(job.name)
        else:
            lower.append(f"{definition.max_active} of {job.name}")
    notes = []
    if lower:
        notes.append(f"--parallel does not lift max_active, which allows {first_few(lower)} at once.")
    if chained:
        notes.append(f"--parallel does not lift depends_on_past: {first_few(chained)} will go slot by slot.")
    if locked:
        notes.append(f"--parallel does not lift a lock: {first_few(locked)} will run one at a time.")
    return notes
