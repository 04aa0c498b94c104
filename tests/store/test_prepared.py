"""Prepared statements do what SQLAlchemy would, and a hop runs few statements."""

from collections import Counter

import pytest
from sqlalchemy import JSON, event, select
from sqlalchemy.exc import IntegrityError

from batchdeck.store import prepared, tables
from batchdeck.store.rows import insert_into


@pytest.fixture
def database():
    return None  # SQLite, as nothing is prepared for PostgreSQL


def test_every_table_reads_as_sqlalchemy_reads_it(world):
    world.daily("load", "params: {day: x}", "nodes: [{name: a, run: work}, {name: b, after: a, run: fail}]")
    world.daily("report", "depends_on: load")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    with world.transactions.read() as tx:
        for table in tables.metadata.tables.values():
            usual = [list(row) for row in tx.db.execute(select(table))]
            assert repr(prepared.read(tx.db, select(table), {})) == repr(usual)


def test_no_column_needs_what_prepared_statements_leave_out():
    for table in tables.metadata.tables.values():
        for column in table.columns:
            assert column.default is None and column.onupdate is None
            assert not isinstance(column.type, JSON) or column.type.none_as_null


def test_a_refusal_is_sqlalchemys_error_and_undoes_the_transaction(world):
    event_row = {"instance_id": 1, "run": 1, "at": 0, "status": "waiting"}
    with pytest.raises(IntegrityError, match="NOT NULL"), world.transactions.write() as tx:
        prepared.write(tx.db, insert_into(tables.events), [event_row, event_row | {"at": None}])
    with world.transactions.read() as tx:
        assert not tx.db.execute(select(tables.events)).all()


def count_statements(world):
    """Count the statements that reach SQLite, and those of them that are not prepared."""
    counts = Counter()
    engine = world.transactions.store._engine

    def trace(connection, *_):
        connection.set_trace_callback(lambda _: counts.update(["all"]))

    event.listen(engine, "checkout", trace)
    event.listen(engine, "before_cursor_execute", lambda *_: counts.update(["unprepared"]))
    return counts


def chain_of_nodes(world, length):
    later = [f"{{name: n{n}, after: n{n - 1}, run: sleep 1m}}" for n in range(1, length)]
    world.daily("chain", f"nodes: [{{name: n0, run: sleep 1m}}, {', '.join(later)}]")


def chain_of_jobs(world, length):
    for n in range(length):
        world.daily(f"j{n}", "run: sleep 1m", f"depends_on: j{n - 1}" if n else "")


@pytest.mark.parametrize(
    ("chain", "most", "most_unprepared"), [(chain_of_nodes, 15, 1), (chain_of_jobs, 42, 1)]
)
def test_a_hop_takes_few_statements(world, chain, most, most_unprepared):
    chain(world, 4)
    world.deploy()
    world.run_until("2026-03-02T02:01:30")
    world.now = world.next_event()
    counts = count_statements(world)
    world.step()
    assert len(world.ran()) == 3
    assert counts["all"] <= most and counts["unprepared"] <= most_unprepared, counts
