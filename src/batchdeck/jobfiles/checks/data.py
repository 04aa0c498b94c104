"""What can be found wrong with `sql` and `sync` nodes before they run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from batchdeck.jobfiles.checks.subject import Subject
from batchdeck.jobfiles.problems import Problem
from batchdeck.model.definitions import Node, NodeType
from batchdeck.model.errors import InvalidInput

if TYPE_CHECKING:
    from batchdeck.nodes.quoted_parameters import QuotedParameter

# Tried in turn where a connection's URL is a secret, which the deploying host need not have.
LIKELY_BACKENDS = ("postgresql", "sqlite", "mysql")
UNSET_FORMULAS = (
    "warning: text such as @ann or =A1 will fail this node, as a spreadsheet would run it; "
    "write `formulas: keep` for a file that programs read, or `formulas: escape` for one that people open."
)


@dataclass(frozen=True)
class _Script:
    """SQL in a job, and where it is written."""

    subject: Subject
    node: Node
    keys: list[str]
    text: str
    connection: str

    @property
    def backend(self) -> str | None:
        address = self.subject.surroundings.settings.connections.get(self.connection)
        if address is None or address.url is None:
            return None
        return re.split("[+:]", address.url)[0]

    @property
    def without_placeholders(self) -> str:
        return re.sub(r"(?<!\$)\$\{[^}\n]*\}", "x", self.text)

    def problem(self, line: int, message: str) -> Problem:
        """Return a problem at a line of the script, counted in the file that holds it."""
        if file := self.node.config.get("file"):
            return Problem(file, line, message)
        return self.subject.problem(self.node, self.keys, message, line)


def data_errors(subject: Subject) -> Iterator[Problem]:
    for script in _scripts(subject):
        for quoted in _quoted_parameters(script):
            if quoted.is_certain:
                yield script.problem(quoted.token.line, quoted.problem)


def data_warnings(subject: Subject) -> Iterator[Problem]:
    for node in subject.job.nodes:
        if node.type == NodeType.SYNC and node.config["to"]["csv"] and not node.config["to"]["formulas"]:
            yield subject.problem(node, ["sync", "to"], UNSET_FORMULAS, 0)
    for script in _scripts(subject):
        for quoted in _quoted_parameters(script):
            yield script.problem(quoted.token.line, f"warning: {quoted.problem}")
        if script.backend in ("mysql", "mariadb"):
            yield from _implicit_commits(script, script.backend)


def _scripts(subject: Subject) -> Iterator[_Script]:
    for node in subject.job.nodes:
        config = node.config
        if node.type == NodeType.SQL:
            yield _Script(subject, node, ["sql", "query"], config["query"], config["connection"])
        elif node.type == NodeType.SYNC:
            for end, key in (("from", "query"), ("to", "before")):
                if text := config[end][key]:
                    yield _Script(subject, node, ["sync", end, key], text, config[end]["connection"])


def _quoted_parameters(script: _Script) -> list["QuotedParameter"]:
    if ":" not in script.text:
        return []
    # Imported late, since sqlglot would slow down the start of every command.
    from batchdeck.nodes.quoted_parameters import quoted_parameters
    from batchdeck.nodes.tokens import SqlMistake, tokenize

    for backend in [script.backend] if script.backend else LIKELY_BACKENDS:
        with suppress(SqlMistake):
            tokens = tokenize(script.without_placeholders, backend, "")
            return list(quoted_parameters(tokens, script.subject.params))
    return []


def _implicit_commits(script: _Script, backend: str) -> Iterator[Problem]:
    """Warn of the statements that the node will refuse, because they commit by themselves."""
    from batchdeck.nodes.statements import split
    from batchdeck.nodes.tokens import SqlMistake
    from batchdeck.nodes.transactions import Commit, check_preparation, check_script

    text = script.without_placeholders
    stand_ins = dict.fromkeys(re.findall(r":(\w+)", text), "")
    statements = []
    with suppress(InvalidInput):  # such mistakes are reported elsewhere
        statements = split(text, stand_ins, backend=backend, source="")
    try:
        if script.node.type == NodeType.SQL:
            check_script(statements, Commit(script.node.config["commit"]), backend)
        elif script.keys[-1] == "before":
            check_preparation(statements, backend)
    except SqlMistake as mistake:
        yield script.problem(mistake.line, f"warning: this node will fail: {mistake.problem}")
