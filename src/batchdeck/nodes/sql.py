"""The `sql` node: runs a script in one transaction, or commits statement by statement."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.nodes.database import Database
from batchdeck.nodes.spec import Spec
from batchdeck.nodes.statements import Statement

LONGEST_ECHO = 4000


def run(spec: Spec) -> None:
    # First of all, so that a try which fails early does not forget what earlier ones committed.
    _record(spec.progress, spec.committed, mode="w")
    database = Database(spec.config["connection"], spec.home)
    source = spec.config.get("file") or "query"
    statements = database.split(spec.config["query"], spec.params, source)
    if not statements:
        raise InvalidInput(f"{source} has no SQL statement.")
    _check_unchanged(statements, spec.committed)
    if spec.config.get("commit") == "each":
        _commit_each(database, statements, len(spec.committed), spec.progress)
    else:
        _commit_all(database, statements)


def execute(database: Database, connection: Connection, statement: Statement) -> None:
    """Runs one statement, and logs it with its row count and its time."""
    cut = " ..." if len(statement.text) > LONGEST_ECHO else ""
    print(f"-- {statement.place}\n{statement.text[:LONGEST_ECHO]}{cut}")
    started = time.monotonic()
    with database.explaining(f"{statement.place} failed"):
        result = database.execute(connection, statement)
        count = sum(1 for _ in result) if result.returns_rows else result.rowcount
    outcome = "done" if count < 0 else f"{count:,} row{'' if count == 1 else 's'}"
    print(f"-- {outcome} in {time.monotonic() - started:.3f} s")


def refuse_transaction_control(statements: Sequence[Statement], advice: str) -> None:
    for statement in statements:
        if statement.opens_transaction or statement.ends_transaction:
            raise InvalidInput(
                f"{statement.place}: {statement.words[0]} would break up the node's one transaction. {advice}"
            )


def _commit_all(database: Database, statements: list[Statement]) -> None:
    wraps_itself = statements[0].opens_transaction and statements[-1].ends_transaction
    inner = statements[1:-1] if wraps_itself else statements
    refuse_transaction_control(inner, "Remove it, or set `commit: each`.")
    with database.connect(autocommit=True) if wraps_itself else database.transaction() as connection:
        for statement in statements:
            execute(database, connection, statement)


def _commit_each(database: Database, statements: list[Statement], done: int, progress: Path | None) -> None:
    if done:
        print(f"Resuming: {done} of {len(statements)} statements are already committed.")
    with database.connect(autocommit=True) as connection:
        for statement in statements[:done]:
            if statement.sets_up_session:  # or the rest might run in another schema
                execute(database, connection, statement)
        uncommitted: list[str] = []
        opener = None  # the script's own BEGIN, while its transaction lasts
        for statement in statements[done:]:
            execute(database, connection, statement)
            uncommitted.append(statement.digest)
            if statement.opens_transaction:
                opener = statement
            elif opener is None or statement.ends_transaction:
                _record(progress, uncommitted, mode="a")
                uncommitted, opener = [], None
        if opener:
            raise InvalidInput(f"{opener.place}: this transaction has no COMMIT, so it was rolled back.")


def _check_unchanged(statements: list[Statement], committed: list[str]) -> None:
    for index, digest in enumerate(committed):
        if index >= len(statements) or statements[index].digest != digest:
            where = f" ({statements[index].place})" if index < len(statements) else ""
            raise BatchdeckError(
                f"Cannot resume: statement {index + 1}{where} or its parameters have changed since it was "
                "committed. Nothing was run. Undo the change, or run the node again without --resume."
            )


def _record(progress: Path | None, digests: list[str], *, mode: str) -> None:
    if progress and digests:
        with progress.open(mode) as file:
            file.writelines(f"{digest}\n" for digest in digests)
            file.flush()
            os.fsync(file.fileno())
