"""Actions that only look."""

from batchdeck.model.definitions import Node
from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import quoted
from batchdeck.model.jobs import JobRecord
from batchdeck.model.people import Role
from batchdeck.operations.exports import Export
from batchdeck.operations.queries.alerts import AlertRow
from batchdeck.operations.queries.audit import AuditRow
from batchdeck.operations.queries.backfills import BackfillRow
from batchdeck.operations.queries.deploy_history import DeployRow
from batchdeck.operations.queries.grep.search import FoundLine
from batchdeck.operations.queries.planned import PlannedRow
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.workflows import WorkflowRow
from batchdeck.tui.actions.action import Action, ActionServices
from batchdeck.tui.dialogs.deploys import edit_job
from batchdeck.tui.dialogs.shells import open_shell, open_shell_of_try
from batchdeck.tui.pages.comparisons import open_diff
from batchdeck.tui.pages.details import open_details, open_node_history
from batchdeck.tui.pages.grep import ask_for_search
from batchdeck.tui.pages.logs import LogPane, open_logs
from batchdeck.tui.pages.nodes import NodesPane
from batchdeck.tui.pages.trees import open_tree
from batchdeck.tui.pages.why import open_why
from batchdeck.tui.services import DialogServices
from batchdeck.tui.subjects import Bundle, NodeOf, Unseen, instance_of, job_names, job_of

VIEWER = Role.VIEWER


def instance_behind(subject: object) -> InstanceRow | Unseen | None:
    """Return the subject's instance, or the one that an alert is about."""
    if isinstance(subject, AlertRow) and subject.alert.instance_id:
        return Unseen(subject.alert.instance_id)
    return instance_of(subject)


def _logged(subject: object) -> object:
    if isinstance(subject, (NodeOf, JobRecord, FoundLine)):
        return subject
    return instance_behind(subject)


def _explained(subject: object) -> object:
    if isinstance(subject, JobRecord):
        return subject
    return instance_behind(subject)


def _instance_or_job(subject: object) -> object:
    return instance_behind(subject) or job_of(subject)


def _centre(subject: object) -> object:
    if isinstance(subject, WorkflowRow):
        return subject
    return _instance_or_job(subject)


def _filter_for(subject: object) -> str | None:
    """Return the filter that lists the subject's instances."""
    if isinstance(subject, WorkflowRow):
        return subject.filter
    if isinstance(subject, DeployRow):
        return f"deploy:{subject.id}"
    if isinstance(subject, BackfillRow):
        return f"backfill:{quoted(subject.name)}"
    if isinstance(subject, PlannedRow) and subject.backfill:
        return f"backfill:{quoted(subject.backfill)}"
    job = job_of(subject)
    return f"job:{quoted(job.name)}" if job else None


def _name_for_pasting(subject: object) -> str | None:
    match subject:
        case InstanceRow():
            return subject.ref
        case NodeOf():
            return f"{subject.row.ref} {subject.name}"
        case FoundLine():
            return subject.row.ref
        case Unseen():
            return str(subject.id)
        case AuditRow():
            return subject.entry.command
        case Export():
            return subject.path
        case JobRecord() | BackfillRow() | WorkflowRow():
            return subject.name
    return None


def _copy(services: DialogServices, names: list[str]) -> None:
    services.copy(" ".join(names))


def _jobs_of_group(services: ActionServices) -> tuple[str, ...]:
    """Return the names of the jobs in the row under the cursor, if that is a group."""
    current = services.page.pane.selection().current
    if not isinstance(current, Bundle):
        return ()
    return job_names(job for job in map(job_of, current.members) if job)


def _list_instances(services: ActionServices, text: str) -> None:
    names = _jobs_of_group(services)
    if names:
        text = "job:" + ",".join(map(quoted, names))
    services.show_instances(text)


def _node(subject: object) -> object:
    return subject if isinstance(subject, (NodeOf, Node)) else None


def _open_history(services: ActionServices, node: NodeOf | Node) -> None:
    pane = services.page.pane
    if isinstance(node, NodeOf):
        open_node_history(services, node.row.job.name, node.name)
    elif isinstance(pane, NodesPane):  # of a job, which its rows do not name
        open_node_history(services, str(pane.ref), node.name)


def _with_a_shell(subject: object) -> object:
    return subject if isinstance(subject, (NodeOf, InstanceRow, FoundLine)) else None


def _open_shell(services: ActionServices, subject: NodeOf | InstanceRow | FoundLine) -> None:
    pane = services.page.pane
    if isinstance(subject, FoundLine):
        open_shell_of_try(services, subject.row, subject.attempt)
    elif isinstance(subject, InstanceRow) and isinstance(pane, LogPane) and pane.shown_try:
        open_shell_of_try(services, *pane.shown_try)
    else:
        open_shell(services, subject)


def _edit(services: ActionServices, job: JobRecord) -> None:
    names = _jobs_of_group(services)
    if len(names) > 1:
        raise InvalidInput(f"This row has {len(names)} jobs. Enter opens it; then choose the one to edit.")
    edit_job(services, job)


LOOK = (
    Action("logs", "Logs", ("l",), VIEWER, run=open_logs, target_of=_logged, rank=10),
    Action("why", "Why it waits or failed", ("w",), VIEWER, run=open_why, target_of=_explained, rank=11),
    Action("tree", "Dependency tree", ("v",), VIEWER, run=open_tree, target_of=_centre, rank=12),
    Action("details", "Details", ("d",), VIEWER, run=open_details, target_of=_instance_or_job, rank=14),
    Action(
        "instances",
        "List its instances",
        ("i",),
        VIEWER,
        run=_list_instances,
        target_of=_filter_for,
        rank=15,
    ),
    Action("history", "History of the node", ("h",), VIEWER, run=_open_history, target_of=_node, rank=11),
    Action("grep", "Search all logs", ("ctrl+f",), VIEWER, run=ask_for_search),
    Action(
        "diff", "What changed since it worked", ("=",), VIEWER, run=open_diff, target_of=_explained, rank=13
    ),
    Action("next_cause", "In why: the next root cause", ("n",), VIEWER, rank=20, short="next cause"),
    Action("copy_text", "Copy the command or the log", ("y",), VIEWER, rank=25, short="copy"),
    Action(
        "copy", "Copy its name", ("y",), VIEWER, run=_copy, target_of=_name_for_pasting, many=True, rank=35
    ),
    Action("edit", "Edit the job in $EDITOR", ("e",), Role.OWNER, run=_edit, target_of=job_of, rank=34),
    Action("shell", "Open a node's shell", ("$",), Role.OWNER, run=_open_shell, target_of=_with_a_shell),
)

IN_LOGS = (
    Action("search", "Search", ("/",), VIEWER, rank=0),
    Action("next_match", "Next match", ("n",), VIEWER, rank=9, short="next"),
    Action("last_match", "Previous match", ("N",), VIEWER),
    Action("follow", "Follow the end, or stay", ("f",), VIEWER, rank=7),
    Action("wrap", "Wrap long lines, or cut them", ("u",), VIEWER, rank=8),
    Action("choose_try", "Choose a node, try or run", ("o",), VIEWER, rank=6, short="tries"),
)

IN_TREES = (
    Action("blockers", "Only what blocks it", ("<",), VIEWER, rank=6),
    Action("affected", "Only what it affects", (">",), VIEWER, rank=7),
    Action("open_all", "Open every level", ("+",), VIEWER, rank=8, short="all"),
    Action("group", "Group the rows", ("o",), VIEWER, rank=9),
    Action("centre", "Centre on the row", ("v",), VIEWER, rank=9),
    Action("reset", "Reset", ("0",), VIEWER, rank=14),
)
