"""A shell with a node's directory and environment, for the owner of the account."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from batchdeck.diagnosis.names import name_of
from batchdeck.executors.local.by_hand import COMMAND_VARIABLE, InteractiveShell, prepare_shell
from batchdeck.model.errors import InvalidInput, NotFound, suggestion
from batchdeck.model.instances import Instance
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Launch, Try
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.refs import ref_of
from batchdeck.model.text import printable
from batchdeck.nodes.registry import handler_of
from batchdeck.operations.context import Context, add_to_audit
from batchdeck.operations.finding import instance_named
from batchdeck.scheduling.past_launches import PastLaunch, last_launch, past_launch
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx

_ACTION = "shell"
_MOST_LINES_OF_COMMAND = 12


@record
class NodeShell:
    shell: InteractiveShell
    greeting: str  # safe to print
    folder: TemporaryDirectory[str]  # to clean up when the shell has ended


def node_shell(context: Context, ref: str | int, node: str, try_id: int | None = None) -> NodeShell:
    """Prepare the shell of a node's last try, or of the given one, and record that in the audit.

    It holds secrets, so no one at the gate gets one.
    """
    context.require(Role.OWNER, _ACTION, _audited(ref, node))
    with context.reading() as tx:
        instance = instance_named(tx, ref)
        ref = ref_of(tx.job(instance.job_id), instance)
        name = name_of(tx, instance)
        if try_id is None:
            node = _node_with_tries(tx, instance, node)
            past = last_launch(tx, instance, node)
        else:
            past = past_launch(tx, instance, _try_of(tx, instance, node, try_id))
    folder = TemporaryDirectory(prefix="batchdeck-shell-", ignore_cleanup_errors=True)
    try:
        shell = prepare_shell(context.home, past.launch, Path(folder.name))
        with context.writing() as tx:
            summary = f"opened a shell for {node} of {ref}"
            add_to_audit(tx, _ACTION, _audited(ref, node), summary, None, [(instance.job_id, instance.id)])
    except BaseException:
        folder.cleanup()
        raise
    lines = _greeting(f"{node} of {name}", past, shell.workdir)
    return NodeShell(shell, "\n".join(map(printable, lines)), folder)


def _audited(ref: str | int, node: str) -> str:
    """Return a comment in place of a command line, as only the dashboard does this."""
    return f"# a shell for {node} of {ref}"


def _node_with_tries(tx: Tx, instance: Instance, name: str) -> str:
    """Return the node itself or, for a part that a try reports, the node of that try."""
    by_name = tx.graph_of(instance).by_name
    if name not in by_name:
        raise NotFound(f'Instance {instance.id} has no node "{name}"{suggestion(name, by_name)}')
    whole = by_name[written_name(name)]
    if whole.for_each is not None and not is_part(name):
        raise InvalidInput(f"{name} runs only as its items. Choose one of them, once it has listed them.")
    return whole.name if whole.reports_parts else name


def _try_of(tx: Tx, instance: Instance, node: str, try_id: int) -> Try:
    for attempt in nodes.tries_of(tx.db, instance.id):
        if attempt.id == try_id and attempt.node == node:
            return attempt
    raise NotFound(f"Instance {instance.id} no longer has that try of {node}.")


def _greeting(subject: str, past: PastLaunch, workdir: Path) -> Iterator[str]:
    launch, attempt = past.launch, past.attempt
    yield f"A shell for {subject}."
    if attempt:
        yield f"It has the environment of try {attempt.number} of run {attempt.run}."
    else:
        yield "The node has had no try in this run. This is what it would get now."
    yield f"Directory: {workdir}"
    if attempt and attempt.executor != "local":
        yield "The try ran on a worker; this shell is on the dashboard's machine."
    if launch.secrets or launch.connections:
        yield "Secrets have their present values, and are not masked here."
    for variable in past.lost:
        yield f"{variable} is not set: it has changed since, and was not kept."
    yield ""
    lines = _command_of(launch).splitlines()
    yield from (f"    {line}" for line in lines[:_MOST_LINES_OF_COMMAND])
    if len(lines) > _MOST_LINES_OF_COMMAND:
        yield f"    ... and {len(lines) - _MOST_LINES_OF_COMMAND:,} more lines"
    yield ""
    yield f"${COMMAND_VARIABLE} runs that, for real. Its result and outputs are not recorded."
    yield "`exit` goes back to the dashboard."


def _command_of(launch: Launch) -> str:
    scripts = handler_of(NodeType(launch.type)).shell_scripts(launch.config)
    if scripts:
        return "\n".join(scripts.values())
    lines = [f"{launch.type}:"]
    for key, value in launch.config.items():
        if value:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"  {key}: " + text.strip().replace("\n", "\n    "))
    return "\n".join(lines)
