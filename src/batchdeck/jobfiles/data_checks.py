"""What can be found wrong with `sql` and `sync` nodes before they run."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from batchdeck.jobfiles.documents import Document
from batchdeck.jobfiles.problems import Problem
from batchdeck.model.definitions import Job, Node, NodeType
from batchdeck.model.errors import InvalidInput
from batchdeck.model.settings import Settings

# Tried in turn where a connection's URL is a secret, which the deploying host need not have.
LIKELY_BACKENDS = ("postgresql", "sqlite", "mysql")
UNSET_FORMULAS = (
    "warning: text such as @ann or =A1 will fail this node, as a spreadsheet would run it; "
    "write `formulas: keep` for a file that programs read, or `formulas: escape` for one that people open."
)


@dataclass
class Findings:
    refusals: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Script:
    """SQL in a job, and where it is written."""

    text: str
    connection: str
    document: Document
    location: tuple[str | int, ...]
    file: str | None = None
    commit: str | None = None  # of a `sql` node

    def problem(self, line: int, message: str) -> Problem:
        """Return a problem at a line of the script, counted in the file that holds it."""
        if self.file:
            return Problem(self.file, line, message)
        key_line = self.document.problem(self.location, message).line
        opens_block = re.search(r":\s*\|[-+\d]*\s*(#.*)?$", self.document.text.split("\n")[key_line - 1])
        if opens_block:  # only a block keeps the script's own lines
            return Problem(self.document.path, key_line + line, message)
        return Problem(self.document.path, key_line, message)


def check_data_nodes(
    jobs: Mapping[str, Job], documents: Mapping[str, Document], settings: Settings
) -> Findings:
    """Return what a deploy refuses in the `sql` and `sync` nodes of these jobs, and what it warns of."""
    findings = Findings()
    for name, job in jobs.items():
        document = documents[name]
        for place, node in enumerate(job.nodes):
            if _leaves_formulas_open(node):
                findings.warnings.append(document.problem(["nodes", place, "sync", "to"], UNSET_FORMULAS))
            for script in _scripts(node, document, place):
                backend = _backend_of(script.connection, settings)
                _check_quoted_parameters(script, job, backend, findings)
                if backend in ("mysql", "mariadb"):
                    _check_transaction(script, backend, findings)
    return findings


def _leaves_formulas_open(node: Node) -> bool:
    return node.type == NodeType.SYNC and node.config["to"]["csv"] and not node.config["to"]["formulas"]


def _scripts(node: Node, document: Document, place: int) -> Iterator[Script]:
    config = node.config
    if node.type == NodeType.SQL:
        location = ("nodes", place, "sql", "query")
        yield Script(
            config["query"], config["connection"], document, location, config["file"], config["commit"]
        )
    elif node.type == NodeType.SYNC:
        for end, key in (("from", "query"), ("to", "before")):
            if config[end][key]:
                yield Script(
                    config[end][key], config[end]["connection"], document, ("nodes", place, "sync", end, key)
                )


def _backend_of(connection: str, settings: Settings) -> str | None:
    address = settings.connections.get(connection)
    if address is None or address.url is None:
        return None
    return re.split("[+:]", address.url)[0]


def _without_placeholders(script: Script) -> str:
    return re.sub(r"(?<!\$)\$\{[^}\n]*\}", "x", script.text)


def _check_quoted_parameters(script: Script, job: Job, backend: str | None, findings: Findings) -> None:
    if ":" not in script.text:
        return
    # Imported late, since sqlglot would slow down the start of every command.
    from batchdeck.nodes.quoted_parameters import quoted_parameters
    from batchdeck.nodes.tokens import SqlMistake, tokenize

    for candidate in [backend] if backend else LIKELY_BACKENDS:
        try:
            tokens = tokenize(_without_placeholders(script), candidate, "")
        except SqlMistake:
            continue
        for quoted in quoted_parameters(tokens, job.params):
            if quoted.is_certain:
                findings.refusals.append(script.problem(quoted.token.line, quoted.problem))
            else:
                findings.warnings.append(script.problem(quoted.token.line, f"warning: {quoted.problem}"))
        return


def _check_transaction(script: Script, backend: str, findings: Findings) -> None:
    """Warn of the statements that the node will refuse, because they commit by themselves."""
    from batchdeck.nodes.statements import split
    from batchdeck.nodes.tokens import SqlMistake
    from batchdeck.nodes.transactions import Commit, check_preparation, check_script

    text = _without_placeholders(script)
    stand_ins = dict.fromkeys(re.findall(r":(\w+)", text), "")
    statements = []
    with suppress(InvalidInput):  # such mistakes are reported elsewhere
        statements = split(text, stand_ins, backend=backend, source="")
    try:
        if script.commit:
            check_script(statements, Commit(script.commit), backend)
        elif script.location[-1] == "before":
            check_preparation(statements, backend)
    except SqlMistake as mistake:
        findings.warnings.append(
            script.problem(mistake.line, f"warning: this node will fail: {mistake.problem}")
        )
