"""One of the user's databases, named by a connection of the settings."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.params import ParamType
from batchdeck.model.text import count
from batchdeck.nodes.database.answers import Answer, read_answer
from batchdeck.nodes.database.backends import BACKENDS
from batchdeck.nodes.database.backends.base import Backend
from batchdeck.nodes.database.connections import engine_for, url_of
from batchdeck.nodes.database.scripts.statements import Statement, split
from batchdeck.nodes.database.scripts.transactions import may_hide_commit

LONGEST_ECHO = 4000


class Database:
    def __init__(self, name: str, home: Path, param_types: Mapping[str, str] | None = None) -> None:
        """With `param_types`, as in `Spec`, its statements bind those parameters with their types."""
        self.name = name
        self._param_types = {key: ParamType(word) for key, word in (param_types or {}).items()}
        url = url_of(name, home)
        self.kind = url.get_backend_name()
        backend_class = BACKENDS.get(self.kind, Backend)
        self.backend = backend_class(engine_for(name, url, backend_class.connect_defaults))

    def shares_locks_with(self, other: "Database") -> bool:
        """Say whether both are one database. The servers are asked, as one host has many spellings."""
        if type(self.backend) is not type(other.backend):
            return False
        with self.connect() as mine, other.connect() as theirs:
            return self.backend.identity(mine) == other.backend.identity(theirs)

    def split(self, script: str, params: Mapping[str, str], source: str) -> list[Statement]:
        statements = split(script, params, backend=self.kind, source=source)
        return [statement.with_types(self._param_types) for statement in statements]

    @contextmanager
    def explaining(self, what: str) -> Iterator[None]:
        """Turn the driver's errors into "what: the database's own words"."""
        try:
            yield
        except self.backend.errors as error:
            raise BatchdeckError(f"{what}: {self.backend.explain(error)}") from None

    @contextmanager
    def connect(self, *, autocommit: bool = False) -> Iterator[Connection]:
        """Yield a new connection. After a failure or a stop it is dropped, and the server rolls back."""
        connection = self._open()
        with self.explaining(f'Connection "{self.name}"'), connection:
            self.backend.set_up(connection)
            if autocommit:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            try:
                yield connection
            except BaseException as error:
                self.backend.abandon(connection, error)
                connection.invalidate()
                raise

    def _open(self) -> Connection:
        try:
            return self.backend.engine.connect()
        except self.backend.errors as error:
            advice = self.backend.connect_advice.format(database=self.backend.engine.url.database)
            cause = self.backend.explain(error)
            raise BatchdeckError(f'Cannot connect to "{self.name}": {cause}\n{advice}') from None

    @contextmanager
    def transaction(self, statements: Sequence[Statement]) -> Iterator[Connection]:
        """Yield a connection in a transaction that these statements cannot commit half way."""
        forbid_commits = may_hide_commit(statements, self.kind)
        with (
            self.connect() as connection,
            self.backend.transaction(connection, forbid_commits=forbid_commits),
        ):
            yield connection

    def execute(self, connection: Connection, statement: Statement) -> Answer:
        """Run a statement to its end and log it. Of a procedure's several queries, the last one answers."""
        print(f"-- {statement.place}\n{_shortened(statement.text)}")
        started = time.monotonic()
        with self.explaining(f"{statement.place} failed"), self.backend.checking(connection, statement):
            cursor = self.backend.cursor_for(connection, statement)
            self.backend.send(connection, cursor, statement)
            answer = read_answer(cursor)
            while self.backend.next_result(cursor):
                later = read_answer(cursor)
                if later.is_of_a_query:
                    answer = later
            self.backend.log_warnings(connection, cursor)
            cursor.close()
        outcome = "done" if answer.count is None else count(answer.count, "row")
        print(f"-- {outcome} in {time.monotonic() - started:.3f} s")
        return answer


def _shortened(text: str) -> str:
    if len(text) > LONGEST_ECHO:
        return text[:LONGEST_ECHO] + " ..."
    return text
