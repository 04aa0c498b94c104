"""What can be found wrong with the SQL of a node before it runs.

The modules that read SQL are imported late, since sqlglot would slow down every deploy.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from batchdeck.model.definitions import Node
from batchdeck.model.errors import InvalidInput
from batchdeck.model.placeholders import PLACEHOLDER
from batchdeck.model.records import record
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.database.dialects import MYSQL_FAMILY
from batchdeck.parsing.problems import Problem

if TYPE_CHECKING:
    from batchdeck.nodes.database.scripts.quoted_parameters import QuotedParameter
    from batchdeck.nodes.database.scripts.statements import Statement

# Tried in turn where a connection's URL is a secret, which the deploying host need not have.
LIKELY_BACKENDS = ("postgresql", "sqlite", "mysql")


def backend_of(subject: Subject, connection: str) -> str | None:
    """Return the connection's kind of database, unless its URL is a secret."""
    address = subject.surroundings.settings.connections.get(connection)
    if address is None or address.url is None:
        return None
    return re.split("[+:]", address.url)[0]


@record
class SqlText:
    """SQL in a job, and where it is written."""

    subject: Subject
    node: Node
    keys: list[str]
    text: str
    connection: str
    file: str | None = None

    def errors(self) -> Iterator[Problem]:
        for quoted in self._quoted_parameters():
            if quoted.is_certain:
                yield self._problem(quoted.token.line, quoted.problem)

    def warnings(self) -> Iterator[Problem]:
        for quoted in self._quoted_parameters():
            yield self._problem(quoted.token.line, f"warning: {quoted.problem}")

    def implicit_commits(self, check: Callable[[list["Statement"], str], None]) -> Iterator[Problem]:
        """Warn of a statement that the node will refuse, because it commits by itself.

        `check` is what the node calls before it runs, with its statements and its kind of database.
        """
        backend = self._backend
        if backend not in MYSQL_FAMILY:
            return
        from batchdeck.nodes.database.scripts.tokens import SqlMistake

        try:
            check(self._statements(backend), backend)
        except SqlMistake as mistake:
            yield self._problem(mistake.line, f"warning: this node will fail: {mistake.problem}")

    def mistakes(self, check: Callable[[list["Statement"]], None]) -> Iterator[Problem]:
        """Report the SqlMistake that `check` finds in the statements."""
        from batchdeck.nodes.database.scripts.tokens import SqlMistake

        try:
            check(self._statements(self._backend or LIKELY_BACKENDS[0]))
        except SqlMistake as mistake:
            yield self._problem(mistake.line, mistake.problem)

    def _statements(self, backend: str) -> list["Statement"]:
        from batchdeck.nodes.database.scripts.statements import split

        text = self._without_placeholders
        stand_ins = dict.fromkeys(re.findall(r":(\w+)", text), "")
        try:
            return split(text, stand_ins, backend=backend, source="")
        except InvalidInput:  # such mistakes are reported elsewhere
            return []

    def _quoted_parameters(self) -> list["QuotedParameter"]:
        if ":" not in self.text:
            return []
        from batchdeck.nodes.database.scripts.quoted_parameters import quoted_parameters
        from batchdeck.nodes.database.scripts.tokens import SqlMistake, tokenize

        backends = [self._backend] if self._backend else LIKELY_BACKENDS
        for backend in backends:
            with suppress(SqlMistake):
                tokens = tokenize(self._without_placeholders, backend, "")
                return list(quoted_parameters(tokens, self.subject.params_of(self.node)))
        return []

    @property
    def _backend(self) -> str | None:
        return backend_of(self.subject, self.connection)

    @property
    def _without_placeholders(self) -> str:
        return PLACEHOLDER.sub("x", self.text)

    def _problem(self, line: int, message: str) -> Problem:
        """Return a problem at a line of the SQL, counted in the file that holds it."""
        if self.file:
            return Problem(self.file, line, message)
        return self.subject.problem(self.node, self.keys, message, line)
