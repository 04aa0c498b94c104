"""The vetoes against each way of running a job, through any depth of subjobs.

Requests ask here before they change anything, and the engine asks again as an instance starts.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.guards import Veto, guard_forbids
from batchdeck.model.instances import SLOT_KINDS, UNDER_WAY, Instance, Kind, Run
from batchdeck.model.item_inputs import may_be_outdated
from batchdeck.model.jobs import JobRecord
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NODE_IDLE, NodeState, parts_in
from batchdeck.model.parts import is_part
from batchdeck.model.policies import RerunPolicy
from batchdeck.model.records import record
from batchdeck.model.slots import Slot
from batchdeck.scheduling.callers import Top, is_extra, runs_elsewhere
from batchdeck.scheduling.earlier_children import repeated_by_child, repeated_by_node
from batchdeck.scheduling.families import ancestors_of, runs_above_own_rerun
from batchdeck.scheduling.file_heirs import heir_of, may_load_file, nodes_left
from batchdeck.scheduling.resumed_children import child_to_go_on_with, kept_by_child
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import deleted_runs, history, instances, nodes
from batchdeck.store.transactions import Tx


@record
class _Work:
    """A job that is about to run for one slot, with the instances that may have done the same before."""

    job: JobRecord
    top: Top
    is_extra: bool  # a test, or a manual run of what also runs on a schedule
    own: Sequence[Instance] = ()  # the instance that starts, is rerun or is gone on with
    twins: Sequence[Instance] = ()  # the slot's other instances or the children that did the same
    counts_as_done: bool = False  # clean-up has deleted the slot, or a person had forced its success
    is_subjob: bool = False
    off_day: bool = False


def against_new(tx: Tx, job: JobRecord, slot: Slot, kind: Kind) -> list[Veto]:
    """Return the vetoes against a new test, manual or backfill instance."""
    if not _is_protected(tx, job):
        return []
    top = Top(job.id, kind, slot.at, slot.day.toordinal())
    work = _Work(job, top, is_extra(tx, job, kind), off_day=slot.off_day)
    if kind in SLOT_KINDS:
        twins = instances.in_range(tx.db, job.id, slot.at, slot.at)
        work = replace(work, twins=twins, counts_as_done=not twins and _has_had_an_instance(tx, job, slot))
    return list(_vetoes(tx, work, kept=()))


def _has_had_an_instance(tx: Tx, job: JobRecord, slot: Slot) -> bool:
    """Say whether the schedule has made the slot, or a deleted backfill may have."""
    if slot.at >= job.first_slot and not job.was_stopped_at(slot.at):
        return True
    return Kind.BACKFILL in deleted_runs.kinds_on(tx.db, job.id, slot.day.toordinal())


def against_any_slot(tx: Tx, job: JobRecord) -> list[Veto]:
    """Return the possible vetoes against a backfill whose slots are not known yet."""
    top = Top(job.id, Kind.BACKFILL, slot=0, day=0)
    return list(_vetoes(tx, _Work(job, top, is_extra=False, counts_as_done=True), kept=()))


def against_rerun(tx: Tx, instance: Instance, kept: Sequence[NodeState]) -> list[Veto]:
    """Return the vetoes against a new run that starts with these node states."""
    return _of_its_own_rerun(tx, instance, kept) + _of_parents(tx, instance)


def _of_parents(tx: Tx, instance: Instance) -> list[Veto]:
    """Return the vetoes of the runs above a subjob, as its own rerun does part of their work again."""
    vetoes = []
    for parent in ancestors_of(tx, instance):
        job = tx.job(parent.job_id)
        if job.is_frozen:
            vetoes.append(Veto(job.name, guard=None, is_parent=True))
        policy = tx.definition(job).rerun
        if policy != RerunPolicy.ALWAYS and parent.finished:  # until then, this is as a retry of its node
            work = _work_of(tx, parent)
            if _is_guarded(work, policy):
                vetoes.append(Veto(job.name, policy, is_extra=work.is_extra, is_parent=True))
    return vetoes


def _of_its_own_rerun(tx: Tx, instance: Instance, kept: Sequence[NodeState]) -> list[Veto]:
    if not _is_protected(tx, tx.job(instance.job_id)):
        return []
    return list(_vetoes(tx, _work_of(tx, instance), kept))


def against_outdated_items(
    tx: Tx, instance: Instance, graph: NodeGraph, states: Iterable[NodeState]
) -> dict[str, list[Veto]]:
    """Return, by item, the guards that keep it from being repeated when its inputs change.

    They hold in a forced run too, as a failed item may need --force while the others are done.
    """
    done = {state.name: state for state in states if is_part(state.name) and may_be_outdated(state)}
    if not done or not has_guard(tx, tx.job(instance.job_id)):
        return {}
    work = _work_of(tx, instance)
    found = {}
    for node in graph.subjob_nodes:
        if node.name in done and (child := child_to_go_on_with(tx, node, done[node.name])):
            again = _work_below(tx, work, tx.job(child.job_id), own=[], twins=[child])
            found[node.name] = [veto for veto in _vetoes(tx, again, kept=()) if veto.guard]
    return {name: vetoes for name, vetoes in found.items() if vetoes}


def guarded_nodes(tx: Tx, instance: Instance, kept: Sequence[NodeState] | None = None) -> list[str]:
    """Return the subjob nodes for which a guard refuses a rerun with these states, or else the plain one."""
    if not tx.latest_definition(instance).subjobs or not has_guard(tx, tx.job(instance.job_id)):
        return []
    if kept is None:
        kept = kept_by_child(tx, instance)
    graph = tx.latest_definition(instance).graph.with_parts(parts_in(kept))
    work = _work_of(tx, instance)
    return [
        node.name
        for node, state in _subjobs_left(graph, kept)
        if any(veto.guard for veto in _vetoes_of_subjob(tx, work, graph, node, state, kept))
    ]


def against_loading_again(
    tx: Tx, instance: Instance, heir_id: int | None, names: Iterable[str]
) -> list[Veto]:
    """Return the veto against running these nodes on a file that has made another instance since."""
    if heir_id is None or not may_load_file(tx, instance, names):
        return []
    return [Veto(tx.job(instance.job_id).name, guard=None, heir_id=heir_id)]


def against_doing_after_all(tx: Tx, instance: Instance, kept: Sequence[NodeState]) -> list[Veto]:
    """Return the vetoes against running work that a person had declared done, and may have done by hand."""
    if not _is_protected(tx, tx.job(instance.job_id)):
        return []
    return list(_vetoes(tx, replace(_work_of(tx, instance), counts_as_done=True), kept))


def against_retry(tx: Tx, instance: Instance, failed: Sequence[NodeState]) -> list[Veto]:
    """Return the vetoes against another try of these nodes. That is no rerun, except of a subjob."""
    vetoes = against_loading_again(tx, instance, heir_of(tx, instance), [state.name for state in failed])
    if not _is_protected(tx, tx.job(instance.job_id)):
        return vetoes
    vetoes += _freezes_ahead(tx, instance)
    graph = tx.graph_of(instance)
    for state in failed:
        node = graph.by_name[state.name]
        if node.type == NodeType.SUBJOB:
            siblings = nodes.states(tx.db, instance.id)
            vetoes += _vetoes_of_subjob(tx, _work_of(tx, instance), graph, node, state, siblings)
    return vetoes


def against_thaw(tx: Tx, instance: Instance) -> list[Veto]:
    """Return the vetoes against letting a frozen instance go on."""
    return _freezes_ahead(tx, instance) + _freezes_above(tx, instance) + against_start(tx, instance)


def against_going_on(tx: Tx, instance: Instance, *, skipping: str | None = None) -> list[Veto]:
    """Return the vetoes against letting a halted run start the nodes that it has left."""
    job = tx.job(instance.job_id)
    heir_id = heir_of(tx, instance)
    if instance.status not in UNDER_WAY or not (job.is_frozen or heir_id):
        return []
    states = nodes.states(tx.db, instance.id)
    left = [name for name in nodes_left(tx.graph_of(instance), states) if name != skipping]
    vetoes = against_loading_again(tx, instance, heir_id, left)
    if job.is_frozen and left:
        vetoes.append(Veto(job.name, guard=None))
    return vetoes


def against_start(tx: Tx, instance: Instance, under_way: Sequence[Instance] = ()) -> list[Veto]:
    """Return the guards that came to apply while it waited: by a deploy, or by another instance's work.

    A plan gives the instances that will be `under_way` by then, as the store does not know of their start.
    """
    vetoes = _of_its_own_start(tx, instance, under_way)
    if instance.run.number > 1:
        vetoes += _of_parents(tx, instance)
    return [veto for veto in vetoes if veto.guard]


def _of_its_own_start(tx: Tx, instance: Instance, under_way: Sequence[Instance]) -> list[Veto]:
    if not _is_protected(tx, tx.job(instance.job_id)):
        return []
    work = _work_of(tx, instance)
    started = {other.id: other for other in under_way}
    work = replace(work, twins=[started.get(twin.id, twin) for twin in work.twins])
    states = nodes.states(tx.db, instance.id)
    twins = work.twins if _may_repeat_a_twin(tx, instance) else ()
    vetoes = list(_vetoes(tx, replace(work, own=(), twins=twins), states))
    before = _before_its_rerun(tx, instance)
    if before:
        later = [twin for twin in work.twins if (twin.run.ended_at or 0) > (before.run.ended_at or 0)]
        vetoes += _vetoes(tx, replace(work, own=[before], twins=later), states)
    # A child that has run elsewhere is canceled when its own turn comes, so its parent does the rest.
    return [veto for veto in vetoes if not (veto.is_subjob and veto.is_done_elsewhere)]


def is_canceled_at_start(tx: Tx, instance: Instance, under_way: Sequence[Instance] = ()) -> bool:
    """Say whether the engine cancels it for a guard, once nothing else holds it back."""
    return not instance.run.forced and bool(against_start(tx, instance, under_way))


def _may_repeat_a_twin(tx: Tx, instance: Instance) -> bool:
    """Say whether no request has yet been judged by what its twins did."""
    if instance.kind == Kind.SUBJOB:
        return not instance.has_run and not is_part_of_a_teardown(tx, instance)  # each set-up needs its own
    return instance.kind in SLOT_KINDS and not instance.standing


def _before_its_rerun(tx: Tx, instance: Instance) -> Instance | None:
    """Return the instance as its previous run left it, if it has had one."""
    for past in history.runs_of(tx.db, instance):
        if past.run == instance.run.number - 1:
            run = Run(number=past.run, started_at=past.started_at, ended_at=past.ended_at)
            return replace(instance, status=past.status, standing=False, run=run)
    return None


def is_held_by_freeze(tx: Tx, instance: Instance) -> bool:
    if instance.run.forced:
        return False
    return tx.job(instance.job_id).is_frozen or bool(_freezes_above(tx, instance))


def _freezes_above(tx: Tx, instance: Instance) -> list[Veto]:
    """Return the freezes of the runs above a subjob that is rerun by itself."""
    jobs = [tx.job(parent.job_id) for parent in runs_above_own_rerun(tx, instance)]
    return [Veto(job.name, guard=None, is_parent=True) for job in jobs if job.is_frozen]


def _freezes_ahead(tx: Tx, instance: Instance) -> list[Veto]:
    """Return the freezes of its job, and of the subjobs that it has yet to run."""
    vetoes = _of_its_own_rerun(tx, instance, kept=nodes.states(tx.db, instance.id))
    return [veto for veto in vetoes if veto.is_freeze]


def has_guard(tx: Tx, job: JobRecord) -> bool:
    """Say whether the job or a subjob has a guard."""
    definition = tx.definition(job)
    if definition.rerun != RerunPolicy.ALWAYS:
        return True
    return any(has_guard(tx, tx.job(name)) for name in set(definition.subjobs))


def _is_protected(tx: Tx, job: JobRecord) -> bool:
    """Say whether the job or a subjob has a guard or a freeze. Most have not, and cost no query."""
    definition = tx.definition(job)
    if job.is_frozen or definition.rerun != RerunPolicy.ALWAYS:
        return True
    return any(_is_protected(tx, tx.job(name)) for name in set(definition.subjobs))


def _work_of(tx: Tx, instance: Instance) -> _Work:
    job = tx.job(instance.job_id)
    parent = instances.parent_of(tx.db, instance)
    if parent:
        above = _work_of(tx, parent)
        repeated = repeated_by_child(tx, [parent, *above.twins], parent, instance)
        return replace(_work_below(tx, above, job, [instance], repeated), is_subjob=False)
    twins = []
    if instance.kind in SLOT_KINDS:
        of_slot = instances.in_range(tx.db, job.id, instance.slot, instance.slot)
        twins = [other for other in of_slot if other.id != instance.id]
    extra = is_extra(tx, job, instance.kind)
    return _Work(job, Top.of(instance), extra, [instance], twins, off_day=instance.off_day)


def _work_below(
    tx: Tx, parent: _Work, job: JobRecord, own: Sequence[Instance], twins: Sequence[Instance]
) -> _Work:
    return replace(
        parent,
        job=job,
        is_extra=parent.is_extra or is_extra(tx, job, parent.top.kind),
        own=own,
        twins=twins,
        is_subjob=True,
    )


def _vetoes(tx: Tx, work: _Work, kept: Sequence[NodeState]) -> Iterator[Veto]:
    definition = tx.definition(work.job)
    if work.job.is_frozen:
        yield Veto(work.job.name, guard=None, is_subjob=work.is_subjob)
    if definition.is_dry_run(off_day=work.off_day):
        return
    if _is_guarded(work, definition.rerun):
        by_another = not work.is_subjob and _is_new_child(work)
        yield Veto(work.job.name, definition.rerun, work.is_subjob, work.is_extra, by_another)
    elif _is_done_elsewhere(tx, work, definition.rerun):
        yield Veto(work.job.name, definition.rerun, work.is_subjob, is_done_elsewhere=True)
    graph = definition.graph.with_parts(parts_in(kept))
    for node, state in _subjobs_left(graph, kept):
        yield from _vetoes_of_subjob(tx, work, graph, node, state, kept)


def _subjobs_left(graph: NodeGraph, kept: Sequence[NodeState]) -> Iterator[tuple[Node, NodeState]]:
    states = {state.name: state for state in kept}
    for node in graph.subjob_nodes:
        state = states.get(node.name, NodeState(node.name))
        if state.status in NODE_IDLE:
            yield node, state


def _vetoes_of_subjob(
    tx: Tx, parent: _Work, graph: NodeGraph, node: Node, state: NodeState, siblings: Sequence[NodeState]
) -> Iterator[Veto]:
    job = tx.job(node.config["job"])
    if not _is_protected(tx, job):
        return
    child = child_to_go_on_with(tx, node, state)
    if child and (child.successful or not child.finished):
        return  # it is only waited for
    repeated = repeated_by_node(tx, [*parent.own, *parent.twins], graph, node, siblings)
    if child:
        yield from _vetoes(tx, _work_below(tx, parent, job, [child], repeated), kept_by_child(tx, child))
    else:
        yield from _vetoes(tx, _work_below(tx, parent, job, [], repeated), kept=())


def _is_new_child(work: _Work) -> bool:
    """Say whether it is a subjob that has yet to run, in the place of earlier ones."""
    has_earlier = any(twin.kind == Kind.SUBJOB for twin in work.twins)
    return has_earlier and not any(instance.has_run for instance in work.own)


def _is_guarded(work: _Work, policy: RerunPolicy) -> bool:
    if work.is_extra or work.counts_as_done:
        return guard_forbids(policy, has_run=True, succeeded=True)
    ran = [instance for instance in (*work.own, *work.twins) if instance.has_run and not instance.dry_run]
    if not ran:
        return False
    if _is_new_child(work):  # they may be of several nodes, so one's failure says nothing of the others
        return guard_forbids(policy, has_run=True, succeeded=any(child.successful for child in ran))
    latest = max(ran, key=lambda instance: (instance.standing, instance.run.ended_at or 0, instance.id))
    return guard_forbids(policy, has_run=True, succeeded=latest.successful)


def _is_done_elsewhere(tx: Tx, work: _Work, policy: RerunPolicy) -> bool:
    if policy == RerunPolicy.ALWAYS:
        return False
    elsewhere = runs_elsewhere(tx, work.job, work.top)
    if elsewhere.has_deleted_runs:
        return guard_forbids(policy, has_run=True, succeeded=True)
    ran = elsewhere.runs
    may_have_succeeded = any(instance.successful or instance.status in UNDER_WAY for instance in ran)
    return guard_forbids(policy, has_run=bool(ran), succeeded=may_have_succeeded)
