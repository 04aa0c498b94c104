"""The child that a subjob node runs: setting it going, and giving the node its result."""

from dataclasses import replace

from batchdeck.model import closing
from batchdeck.model.definitions import Node
from batchdeck.model.errors import InvalidInput
from batchdeck.model.flow import Flow
from batchdeck.model.instances import BlockerKind, Instance, Kind, Reason, Run, Status
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, Result, failed_in_order
from batchdeck.model.reruns import WaitChoice
from batchdeck.model.slots import Slot
from batchdeck.model.teardowns import overtaken
from batchdeck.scheduling import guards
from batchdeck.scheduling.dry_subjobs import nodes_with_dry_subjob
from batchdeck.scheduling.generation import draft, make
from batchdeck.scheduling.node_errors import refuse_node, with_signature
from batchdeck.scheduling.reruns import Rerunning, Terms, rerun
from batchdeck.scheduling.resumed_children import child_to_go_on_with, kept_by_child
from batchdeck.scheduling.source_subjobs import child_to_repeat, take_over_readers
from batchdeck.scheduling.sources import has_forced_success
from batchdeck.scheduling.subjob_values import outputs_of_child, values_for_child
from batchdeck.scheduling.teardowns import has_failed_teardown, removed_teardowns
from batchdeck.scheduling.turns import is_part_of_the_share
from batchdeck.store import agenda, instances, nodes
from batchdeck.store.transactions import Tx


def start_child(tx: Tx, parent: Instance, flow: Flow, node: Node) -> None:
    """Set the child of a running node going. If it cannot be given its values, fail the node."""
    child = child_to_go_on_with(tx, node, flow.states[node.name])
    if child is None or _has_failed(child):
        try:
            values = values_for_child(tx, parent, flow, node)
        except InvalidInput as mistake:
            _refuse(tx, parent, flow, node, mistake)
            return
        if child is None:
            child = _make_child(tx, parent, flow, node, values)
        else:
            _go_on_with(tx, parent, child, values)
    elif child.waiting_for == BlockerKind.HOLD:
        agenda.wake(tx.db, [child.id])  # now that a node runs it, a hold on a run above lets it go
    due_at = tx.now + node.timeout if node.timeout else None
    flow.put(node.name, NodeStatus.RUNNING, child_id=child.id, due_at=due_at)


def foresee_child(tx: Tx, parent: Instance, flow: Flow, node: Node) -> None:
    """Leave the node as its start would, but change only the flow. A mended child has nothing to run."""
    child = child_to_go_on_with(tx, node, flow.states[node.name])
    flow.put(node.name, NodeStatus.RUNNING)
    if child and child.successful:
        _succeed_with_child(tx, parent, flow, node, child)
    elif child is None or _has_failed(child):
        try:
            values_for_child(tx, parent, flow, node)
        except InvalidInput as mistake:
            _refuse(tx, parent, flow, node, mistake)


def foresee_abort(tx: Tx, flow: Flow) -> None:
    """End the subjob nodes that an abort ends at once, but change only the flow."""
    for node in flow.graph.subjob_nodes:
        state = flow.states[node.name]
        if node.name not in flow.graph.outlasting_failure and _stops_at_once(tx, state):
            flow.finish(node.name, Result(reason=NodeReason.ABORTED), tx.now, may_retry=False)


def _stops_at_once(tx: Tx, state: NodeState) -> bool:
    """Say whether the node waits for a child that has no process to end and no teardown to run."""
    if state.status != NodeStatus.RUNNING or not state.child_id:
        return False
    child = instances.get(tx.db, state.child_id)
    flow = Flow(tx.written_graph_of(child), nodes.states(tx.db, child.id))
    if closing.owed_teardowns(flow):
        return False
    lists = {name for name in flow.graph.parts if not flow.graph.by_name[name].reports_parts}  # have no try
    running = [flow.states[name] for name in flow.named(NodeStatus.RUNNING) if name not in lists]
    return all(_stops_at_once(tx, node_state) for node_state in running)


def follow_children(tx: Tx, parent: Instance, flow: Flow) -> None:
    for node in flow.graph.subjob_nodes:
        follow_child(tx, parent, flow, node)


def follow_child(tx: Tx, parent: Instance, flow: Flow, node: Node) -> None:
    """Finish a running node if its child has ended. This changes only the flow, so a plan may ask too."""
    state = flow.states[node.name]
    if state.status != NodeStatus.RUNNING or not state.child_id:
        return
    child = tx.supposed(instances.get(tx.db, state.child_id))
    if child.successful:
        _succeed_with_child(tx, parent, flow, node, child)
    elif child.finished:
        _fail_with_child(tx, parent, flow, node, child)


def _fail_with_child(tx: Tx, parent: Instance, flow: Flow, node: Node, child: Instance) -> None:
    state = flow.states[node.name]
    reason = state.reason or NodeReason.SUBJOB  # it has one if this run stopped it
    if child.status == Status.FAILED and has_failed_teardown(tx, child):
        reason = NodeReason.SUBJOB_TEARDOWN
    may_retry = (
        flow.goes_on_with(node)
        and state.reason != NodeReason.STOPPED
        and _may_retry_by_itself(tx, parent, state, child)
    )
    result = Result(reason=reason)
    if reason == NodeReason.SUBJOB:
        result = replace(result, exit_code=_exit_code_of(tx, child))
    if child.reason == Reason.GUARDED:
        result = replace(result, error=_guard_in_words(tx, parent, child))
        result = with_signature(result, tx.job(parent.job_id).name)
    elif tx.job(child.job_id).project == tx.job(parent.job_id).project:
        # Whoever sees the parent reads its error, so none comes from another project's log.
        result = replace(result, error=child.error, signature=child.signature)
    flow.finish(node.name, result, tx.now, may_retry=may_retry)


def _guard_in_words(tx: Tx, parent: Instance, child: Instance) -> str:
    job = tx.job(child.job_id)
    if job.project != tx.job(parent.job_id).project:
        return "a `rerun:` guard canceled the subjob"
    for veto in guards.against_start(tx, child):
        if veto.is_done_elsewhere:
            return f"{job.name} had already run for this date, and says `rerun: {veto.guard}`"
    return f"a `rerun:` guard canceled {job.name}"


def nodes_with_guarded_child(tx: Tx, parent: Instance) -> list[str]:
    """Return the failed nodes whose child a guard canceled."""
    if not tx.written_graph_of(parent).subjob_nodes:
        return []
    guarded = {child.id for child in instances.children(tx.db, parent.id) if child.reason == Reason.GUARDED}
    failed = failed_in_order(nodes.states(tx.db, parent.id))
    return [state.name for state in failed if state.child_id in guarded]


def _succeed_with_child(tx: Tx, parent: Instance, flow: Flow, node: Node, child: Instance) -> None:
    outputs = outputs_of_child(tx, parent, flow.graph, node, child)
    flow.finish(node.name, Result(reason=_doubt_about(tx, child), outputs=outputs), tx.now, may_retry=False)


def _doubt_about(tx: Tx, child: Instance) -> NodeReason | None:
    """Say what keeps a successful child from being a real success. Its parent is then none either."""
    if child.status == Status.FAILURE_IGNORED:
        return NodeReason.SUBJOB_IGNORED
    if child.status == Status.SUCCESS and (child.dry_run or nodes_with_dry_subjob(tx, child)):
        return NodeReason.SUBJOB_DRY
    if child.status == Status.FORCED_SUCCESS or has_forced_success(tx, child):
        return NodeReason.SUBJOB_FORCED
    return None


def _exit_code_of(tx: Tx, child: Instance) -> int | None:
    """Return the exit code of the child's first failed node, unless that was cut off, as by a timeout."""
    failed = failed_in_order(nodes.states(tx.db, child.id))
    if failed and failed[0].reason in (None, NodeReason.SUBJOB):
        return failed[0].exit_code
    return None


def _has_failed(child: Instance) -> bool:
    return child.finished and not child.successful


def _refuse(tx: Tx, parent: Instance, flow: Flow, node: Node, mistake: InvalidInput) -> None:
    error = f"params: {mistake}".removesuffix(".")
    refuse_node(tx, parent, flow, node, NodeReason.NOT_STARTED, error)


def _may_retry_by_itself(tx: Tx, parent: Instance, state: NodeState, child: Instance) -> bool:
    """Say whether a subjob node may use its `retries`. Not even a forced run repeats a guarded child."""
    if has_failed_teardown(tx, child) and teardowns_to_run_first(tx, child):
        return False
    if removed_teardowns(tx, child):
        return False
    vetoes = guards.against_retry(tx, parent, [state])
    return not any(veto.guard for veto in vetoes)


def teardowns_to_run_first(tx: Tx, ended: Instance) -> list[str]:
    """Return the teardowns that it still owes, and over which a plain rerun would set up again."""
    graph = tx.latest_definition(ended).graph
    if not graph.teardowns:
        return []
    return overtaken(graph, kept_by_child(tx, ended))


def _make_child(tx: Tx, parent: Instance, flow: Flow, node: Node, values: dict[str, str] | None) -> Instance:
    job = tx.job(node.config["job"])
    earlier = None
    if parent.run.number > 1 or parent.repeats or parent.kind == Kind.BACKFILL:
        earlier = child_to_repeat(tx, parent, job, flow.states.values(), values)
    slot = Slot(parent.slot, parent.slot_date, 0, off_day=False)
    run = Run(
        overrides=values,
        ignore_time=True,
        forced=parent.run.forced,
        repair=parent.run.repair,
        in_share=is_part_of_the_share(tx, parent),
        expedited=parent.run.expedited,
    )
    child = draft(
        tx,
        job,
        slot,
        Kind.SUBJOB,
        parent_id=parent.id,
        repeats=earlier.original_id if earlier else None,
        requested_by=parent.requested_by,
        private_to=parent.private_to,
        run=run,
    )
    make(tx, [(slot, child)])
    if earlier:
        take_over_readers(tx, child)
    return child


def _go_on_with(tx: Tx, parent: Instance, child: Instance, values: dict[str, str] | None) -> None:
    """Rerun a child from the nodes that did not succeed."""
    member = Rerunning(child, kept_by_child(tx, child), overrides=values)
    rerun(tx, [member], Terms(parallel=None, force=False, files=WaitChoice.AWAIT_IF_UNSEEN), command="")
    take_over_readers(tx, child)
    run = parent.run
    instances.update(
        tx.db,
        [child],
        forced=run.forced,
        repair=run.repair,
        expedited=run.expedited,
        in_share=is_part_of_the_share(tx, parent),
    )
