"""Changes to nodes, instances and whole workflows."""

from collections.abc import Callable, Sequence
from functools import partial

from batchdeck.model.people import Role
from batchdeck.operations.changes import adjustments, freezes, instances, nodes, stranded
from batchdeck.operations.changes.instance_request import InstanceRequest
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.workflows import WorkflowRow
from batchdeck.tui.actions.action import Action, Run, only
from batchdeck.tui.actions.looking import instance_behind
from batchdeck.tui.dialogs import instances as dialogs
from batchdeck.tui.dialogs.plans import verb_of
from batchdeck.tui.dialogs.reruns import open_rerun
from batchdeck.tui.subjects import NodeOf, has_lone_node, instance_of

_NONE = Targets()


def _on_instances(
    request: InstanceRequest | Rerun,
    title: str,
    key: str = "",
    rank: int | None = None,
    *,
    run: Run | None = None,
    target_of: Callable[[object], object] = instance_of,
    widens: Callable[[Sequence[object]], bool] = has_lone_node,
) -> Action:
    """Declare an operation on instances. One that has options needs a `run` that opens their dialog.

    `request` is the most permissive form that the dialog can make, so that the action is dimmed only
    where no choice of options would help.
    """

    def objection(row: InstanceRow) -> str | None:
        return request.objection(row.instance, row.definition)

    return Action(
        request.action,
        title,
        tuple(key),
        request.role,
        run=run or partial(dialogs.open_without_options, type(request)),
        target_of=target_of,
        many=True,
        objection=objection,
        widens=widens,
        rank=rank,
    )


def _rerun_widens(subjects: Sequence[object]) -> bool:
    """A rerun can start from a node, but only from one."""
    return len(subjects) > 1 and has_lone_node(subjects)


def _on_nodes(kind: type[nodes.NodeRequest], key: str, rank: int | None = None) -> Action:
    def objection(subject: NodeOf) -> str | None:
        return kind(_NONE, ()).objection(subject.row.instance, subject.row.graph, subject.node.state)

    verb = verb_of(kind)
    return Action(
        kind.action,
        f"{verb.capitalize()} the node",
        tuple(key),
        kind.role,
        run=partial(dialogs.change_nodes, kind),
        target_of=only(NodeOf),
        many=True,
        objection=objection,
        keyed_on=NodeOf,
        rank=rank,
        short=f"{verb} node",
    )


def _on_workflows(kind: type[InstanceRequest | Rerun], key: str, rank: int, run: Run | None = None) -> Action:
    def objection(row: WorkflowRow) -> str | None:
        if kind is freezes.Unfreeze and not row.frozen:
            return "nothing in it is frozen"
        return None

    return Action(
        f"workflow {kind.action}",
        f"{kind.action.capitalize()} the workflow",
        tuple(key),
        Role.OPERATOR,
        run=run or partial(dialogs.open_without_options, kind),
        target_of=only(WorkflowRow),
        many=True,
        objection=objection,
        rank=rank,
        short=kind.action,
    )


ON_NODES = (
    _on_nodes(nodes.RetryNode, "r", 1),
    _on_nodes(nodes.SucceedNode, "s", 2),
    _on_nodes(nodes.SkipNode, "K", 3),
    _on_nodes(nodes.PauseNode, "p", 4),
    _on_nodes(nodes.ResumeNode, "p", 4),
)

ON_INSTANCES = (
    _on_instances(Rerun(_NONE, force=True), "Rerun", "r", 2, run=open_rerun, widens=_rerun_widens),
    _on_instances(instances.Retry(_NONE), "Retry suspended nodes", "r", 1, run=dialogs.open_retry),
    _on_instances(instances.Stop(_NONE, force=True), "Stop", "x", 4, run=dialogs.open_stop),
    _on_instances(instances.Succeed(_NONE, force=True), "Force success", "s", 5, run=dialogs.open_succeed),
    _on_instances(adjustments.Confirm(_NONE), "Confirm", "c", 1, run=dialogs.open_confirm),
    _on_instances(
        instances.Continue(_NONE), "Continue past suspended nodes", "c", 3, run=dialogs.open_continue
    ),
    _on_instances(instances.Pause(_NONE), "Pause", "p", 15),
    _on_instances(instances.Resume(_NONE), "Resume", "p", 1, run=dialogs.open_resume),
    _on_instances(freezes.Unfreeze(_NONE), "Unfreeze", "z", 1, run=dialogs.open_unfreeze),
    _on_instances(freezes.Freeze(_NONE), "Freeze", "z", 16),
    _on_instances(adjustments.Release(_NONE), "Remove dependencies", "U", run=dialogs.open_release),
    _on_instances(
        adjustments.Ack(_NONE), "Mark as seen", "A", run=dialogs.open_ack, target_of=instance_behind
    ),
    _on_instances(stranded.Abandon(_NONE), "Abandon stranded tries"),
    _on_instances(adjustments.Expedite(_NONE), "Put first in the queue"),
    _on_instances(adjustments.SetPriority(_NONE), "Set the priority", run=dialogs.open_priority),
    _on_instances(adjustments.Move(_NONE), "Move to a resource group", run=dialogs.open_move),
)

ON_WORKFLOWS = (
    _on_workflows(Rerun, "r", 1, run=open_rerun),
    _on_workflows(instances.Stop, "x", 2),
    _on_workflows(instances.Succeed, "s", 3, run=dialogs.open_succeed),
    _on_workflows(freezes.Unfreeze, "z", 4, run=dialogs.open_unfreeze),
    _on_workflows(freezes.Freeze, "z", 4),
)
