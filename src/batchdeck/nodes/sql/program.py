"""One try of a `sql` node: runs its statements, and keeps track of those that are committed."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.records import record
from batchdeck.nodes.base.outputs import hidden_values
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.database.client import Database
from batchdeck.nodes.database.scripts.commit import Commit
from batchdeck.nodes.database.scripts.statements import Statement
from batchdeck.nodes.database.scripts.transactions import (
    check_script,
    may_hide_commit,
    needs_undoing_as_a_check,
    wraps_itself,
)
from batchdeck.nodes.sql.expect import Expect
from batchdeck.nodes.sql.results import Results


@record
class SqlConfig:
    connection: str
    script: str
    source: str  # names the script in messages
    commit: Commit
    expect: Expect | None
    show_rows: bool

    @classmethod
    def read(cls, config: Mapping[str, Any]) -> Self:
        expect = config.get("expect")
        return cls(
            connection=config["connection"],
            script=config["query"],
            source=config.get("file") or "query",
            commit=Commit(config.get("commit") or Commit.ALL),
            expect=Expect(expect) if expect else None,
            show_rows=config.get("show_rows", False),
        )


def run(spec: Spec) -> None:
    # First of all, so that a try which fails early does not forget what earlier ones committed.
    _record(spec.progress, spec.committed, mode="w")
    config = SqlConfig.read(spec.config)
    database = Database(config.connection, spec.home, spec.param_types)
    statements = database.split(config.script, spec.params, config.source)
    if not statements:
        raise InvalidInput(f"{config.source} has no SQL statement.")
    check_script(statements, config.commit, database.kind)
    _check_unchanged(statements, spec.committed)
    results = Results(statements, config.expect, hidden_values(spec), show_rows=config.show_rows)
    if config.commit is Commit.EACH:
        _commit_each(database, statements, results, len(spec.committed), spec.progress)
    else:
        _commit_all(database, statements, results)


def _commit_all(database: Database, statements: list[Statement], results: Results) -> None:
    if not wraps_itself(statements):
        session = database.transaction(statements)
    elif may_hide_commit(statements, database.kind) and statements[-1].words[0] == "COMMIT":
        # The script's own transaction could not keep a procedure from committing.
        statements = statements[1:-1]
        session = database.transaction(statements)
    else:
        session = database.connect(autocommit=True)
    with session as connection:
        for statement in statements:
            results.take(statement, database.execute(connection, statement))
    results.pass_on()


def _commit_each(
    database: Database, statements: list[Statement], results: Results, done: int, progress: Path | None
) -> None:
    """Run the statements after the first `done`, and record each once a later try need not run it."""
    if done:
        print(f"Resuming: {done} of {len(statements)} statements are already committed.")
    with database.connect(autocommit=True) as connection:
        for statement in statements[:done]:
            if statement.sets_up_session:  # or the rest might run in another schema
                database.execute(connection, statement)
        uncommitted: list[Statement] = []  # within the script's own BEGIN
        unrecorded: list[Statement] = []  # committed, but a check among them would have to be asked again
        for statement in statements[done:]:
            if results.is_check(statement) and not uncommitted:
                _run_check(database, connection, statement, results)
            else:
                results.take(statement, database.execute(connection, statement))
            uncommitted.append(statement)
            if _in_transaction(database, connection, uncommitted):
                continue
            unrecorded += uncommitted
            uncommitted = []
            if statement is not statements[-1] and _is_unused_check(unrecorded, results):
                continue
            if any(committed is results.deciding for committed in unrecorded):
                results.pass_on()  # at once, as a later try would not run the query again
            _record(progress, [committed.digest for committed in unrecorded], mode="a")
            unrecorded = []
        if uncommitted:
            raise uncommitted[0].mistake("this transaction has no COMMIT, so it was rolled back.")


def _run_check(database: Database, connection: Connection, check: Statement, results: Results) -> None:
    """Commit what the check writes only if it passes. Otherwise a retry would judge other rows."""
    if not needs_undoing_as_a_check(check, database.kind):
        results.take(check, database.execute(connection, check))
        return
    cursor = connection.connection.cursor()
    cursor.execute("BEGIN")
    results.take(check, database.execute(connection, check))  # a failure drops the connection
    with database.explaining(f"{check.place} failed"):
        cursor.execute("COMMIT")


def _is_unused_check(statements: list[Statement], results: Results) -> bool:
    """Say whether they are a check on which nothing has acted yet, so that a later try must ask it again."""
    first, *rest = statements
    if not results.is_check(first) or not first.is_plain_query:
        return False
    return all(statement.sets_up_session for statement in rest)


def _in_transaction(database: Database, connection: Connection, uncommitted: list[Statement]) -> bool:
    """Say whether a transaction is open. The driver knows best: SAVEPOINT or a procedure may open one."""
    answer = database.backend.in_transaction(connection)
    if answer is None:
        return uncommitted[0].opens_transaction and not uncommitted[-1].ends_transaction
    return answer


def _check_unchanged(statements: list[Statement], committed: list[str]) -> None:
    for index, digest in enumerate(committed):
        if index >= len(statements):
            which = f"statement {index + 1}"
        elif statements[index].digest != digest:
            which = f"statement {index + 1} ({statements[index].place})"
        else:
            continue
        raise BatchdeckError(
            f"Cannot resume: {which} or its parameters have changed since it was committed. "
            "Nothing was run. Undo the change, or run the node again without --resume."
        )


def _record(progress: Path | None, digests: list[str], *, mode: str) -> None:
    if progress and digests:
        with progress.open(mode) as file:
            file.writelines(f"{digest}\n" for digest in digests)
            file.flush()
            os.fsync(file.fileno())
