"""Which errors of a database are outages, and what a very long filter does."""

import sqlite3

import pytest
from sqlalchemy.exc import DBAPIError

from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.operations.queries.jobs import matching_jobs
from batchdeck.store.database import Store
from support.postgres import postgres_server

pytestmark = pytest.mark.postgres_too

NUMBERS = range(1100)


@pytest.fixture
def two_jobs(world):
    world.daily("load")
    world.daily("report")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    return world


def test_a_filter_of_1100_words_works(two_jobs):
    of_jobs = [
        " ".join(f"!word{number}" for number in NUMBERS) + " !report",
        ",".join(f"word{number}" for number in NUMBERS) + ",load",
        "!" + ",".join(f"word{number}" for number in NUMBERS) + ",report",
    ]
    of_instances = [
        "load " + " ".join(f"!by:user{number}" for number in NUMBERS),
        "load version:" + ",".join(map(str, NUMBERS)),
    ]
    for text in of_jobs:
        assert [job.name for job in matching_jobs(two_jobs.context, text)] == ["load"]
    for text in of_jobs + of_instances:
        assert [row.job.name for row in two_jobs.rows(text)] == ["load"]


def test_a_filter_beyond_the_limits_is_refused_with_the_cause(two_jobs, database):
    if database:
        text, cause = "id:" + ",".join(map(str, range(66_000))), "number of parameters"
    else:
        text, cause = "x" * 60_000, "pattern too complex"
    with pytest.raises(InvalidInput, match=f"too large for the database: .*{cause}.*filter"):
        two_jobs.rows(text)
    assert len(two_jobs.rows()) == 2


def test_a_statement_beyond_the_limits_is_no_outage(world, database):
    store = world.transactions.store
    statement = "SELECT " + (", " if database else " + ").join(["1"] * 1700)
    with pytest.raises(InvalidInput, match="too large") as raised, store.read() as (db, _):
        db.exec_driver_sql(statement)
    assert not store.is_outage(raised.value.__cause__)


def test_a_wrong_statement_is_no_outage(world):
    store = world.transactions.store
    with pytest.raises(DBAPIError) as raised, store.read() as (db, _):
        db.exec_driver_sql("SELECT no_such_column FROM jobs")
    assert not store.is_outage(raised.value)


def test_a_read_only_database_is_an_outage(world, database):
    store = world.transactions.store
    with pytest.raises(StoreUnavailable, match=r"read-?only") as raised, store.write() as (db, _):
        db.exec_driver_sql("SET TRANSACTION READ ONLY" if database else "PRAGMA query_only = ON")
        db.exec_driver_sql("DELETE FROM jobs")
    assert store.is_outage(raised.value.__cause__)


def test_a_file_that_is_no_database_is_an_outage(tmp_path):
    file = tmp_path / "store.db"
    file.write_text("not a database " * 100)
    with pytest.raises(StoreUnavailable, match="Restore a backup"), Store(file).read():
        pass


def test_a_locked_file_is_an_outage(tmp_path):
    store = Store(tmp_path / "store.db")
    with pytest.raises(StoreUnavailable, match="another program"), store.glance() as db:
        db.exec_driver_sql("PRAGMA busy_timeout = 0")
        other = sqlite3.connect(tmp_path / "store.db")
        other.execute("BEGIN IMMEDIATE")
        db.exec_driver_sql("BEGIN IMMEDIATE")
    other.close()
    store.close()


def test_a_stopped_postgres_is_an_outage():
    with postgres_server() as server:
        store = Store(server.url)
        with pytest.raises(StoreUnavailable), store.glance() as db:
            server.stop()
            db.exec_driver_sql("SELECT 1")
        with pytest.raises(StoreUnavailable), store.glance():
            pass
        store.close()
