"""What leaving format 0001 does to work that is waiting."""

from importlib import import_module

from alembic.migration import MigrationContext
from alembic.operations import Operations

from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.queries.deploy_history import list_deploys
from batchdeck.scheduling.upgrades import finish_upgrade
from batchdeck.store import instances, jobs, needs
from batchdeck.store.progress import Progress


def upgrade(world):
    """Takes the needs off waiting work first, as the older rules knew fewer."""
    with world.transactions.write() as tx:
        needs.remove(tx.db, [waiting.id for waiting in instances.not_started(tx.db, tx.job("down").id)])
        finish_upgrade(tx, "0001", Progress("Upgrading"))


def test_rolled_back_versions_are_found_from_the_order_of_the_deploys(world):
    world.daily("other")
    for word in ("one", "two", "three"):
        world.daily("j", f"run: {word}")
        world.deploy()
    for _ in range(2):
        world.do(Deploy.rollback(world.context))
    world.daily("j", "run: four")
    world.deploy()
    migration = import_module("batchdeck.store.migrations.versions.0002_second_format")
    with world.transactions.write() as tx:
        tx.db.exec_driver_sql("ALTER TABLE versions DROP COLUMN rolled_back_by")
        with Operations.context(MigrationContext.configure(tx.db)):
            migration._mark_rolled_back_versions()
        assert jobs.rolled_back(tx.db) == {tx.job("j").id: {3: 4, 2: 5, 4: 5}}


def test_past_deploys_get_their_notes_and_jobs(world):
    for name, note in (("one", "first"), ("two", None), ("one", "third")):
        world.daily(name, f"run: {name} {note}")
        world.do(Deploy.of_files(world.context), note)
    world.do(Deploy.rollback(world.context), "oops")
    expected = list_deploys(world.context, None)
    migration = import_module("batchdeck.store.migrations.versions.0002_second_format")
    with world.transactions.write() as tx:
        tx.db.exec_driver_sql("DROP TABLE deploy_jobs")
        for column in ("note", "reverts", "is_rollback", "changed_settings"):
            tx.db.exec_driver_sql(f"ALTER TABLE deploys DROP COLUMN {column}")
        with Operations.context(MigrationContext.configure(tx.db)):
            migration._describe_deploys()
            migration._list_jobs_of_deploys()
    assert list_deploys(world.context, None) == expected
    assert [row.deploy.note for row in expected] == ["oops", "third", None, "first"]


def test_a_slot_that_had_ended_does_not_start_to_block(world):
    world.daily("up", cron="0 1 * * MON")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.executor.failing = {"up"}
    world.run_for("3h")
    upgrade(world)
    world.run_for("8d")
    assert world.statuses("job:down") == ["waiting", *["success"] * 6, "waiting", "waiting"]


def test_waiting_work_needs_a_slot_that_had_not_ended(world):
    world.daily("up", "run: sleep 5h; exit 1", cron="0 1 * * MON")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.run_for("3h")
    upgrade(world)
    world.run_for("1d")
    assert world.statuses("job:down") == ["waiting", "waiting"]
