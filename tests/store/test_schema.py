import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from batchdeck.store import instances, schema, state, tables
from batchdeck.store.database import Store


@pytest.fixture
def store(tmp_path, bare_database):
    opened = Store(bare_database or tmp_path / "store.db")
    yield opened
    opened.close()


def index_definitions(db):
    sqlite, postgres = (
        "select sql from sqlite_master where type = 'index'",
        "select indexdef from pg_indexes where schemaname = 'public'",
    )
    return {
        re.sub(r"\s", "", sql or "")
        for sql in db.scalars(text(sqlite if db.dialect.name == "sqlite" else postgres))
    }


@pytest.mark.filterwarnings("ignore:.*expression-based index", "ignore:.*approximate signature")
def test_the_migrations_reach_the_schema_of_a_fresh_store(store):
    with store.transaction(writing=True) as db:
        schema.upgrade(db)
        fresh = index_definitions(db), state.read(db)
        tables.metadata.drop_all(db)
        schema.stamp.drop(db)
        schema.migrate(db)
        differences = compare_metadata(MigrationContext.configure(db), tables.with_indexes())
        assert [one for one in differences if "index" not in one[0]] == []
        assert (index_definitions(db), state.read(db), schema.revision_of(db)) == (*fresh, tables.REVISION)


def test_writers_never_lose_each_others_changes(store):
    with store.transaction(writing=True) as db:
        schema.upgrade(db)

    def increment(_):
        with store.write() as (db, current):
            state.update(db, current, epoch=current.epoch + 1)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(increment, range(400)))
    with store.read() as (_, current):
        assert (current.epoch, current.revision) == (400, 400)


def test_the_database_itself_allows_one_scheduled_instance_a_slot(world):
    world.daily("a")
    world.deploy()
    with pytest.raises(IntegrityError), world.transactions.write() as tx:
        instances.add(tx.db, [instances.get(tx.db, 1)])


def test_sqlite_commits_are_durable(tmp_path):
    with Store(tmp_path / "store.db").transaction(writing=False) as db:
        assert [db.scalar(text(f"pragma {name}")) for name in ("journal_mode", "synchronous")] == ["wal", 2]
