"""What leaving format 0001 does to work that is waiting."""

import json
import shutil
from importlib import import_module

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.definitions import Job
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.deploy_history import list_deploys
from batchdeck.operations.queries.jobs import slots_of
from batchdeck.scheduling.upgrades import finish_upgrade
from batchdeck.store import instances, jobs, needs, tables
from batchdeck.store.progress import Progress
from support.stored_homes import RELEASED
from support.world import at, refs

THREE_DAYS = Period(slots="2026-03-02..2026-03-04")


def upgrade(world):
    """Takes off first what format 0001 did not store, and the needs, as the older rules knew fewer."""
    with world.transactions.write() as tx:
        tx.db.exec_driver_sql("UPDATE instances SET forced = false, ignore_wait = false")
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


def test_single_freezes_and_pauses_under_freezes_are_marked(world):
    for name in ("active", "frozen", "paused"):
        world.daily(name)
    world.deploy()
    world.act(Freeze(refs("active@2026-03-02")))
    world.do(Freeze(refs("frozen@2026-03-08")), "holiday")
    world.act(PauseJobs(JobTargets(("paused",))))
    world.act(FreezeJobs(JobTargets(("frozen", "paused"))))
    migration = import_module("batchdeck.store.migrations.versions.0002_second_format")
    with world.transactions.write() as tx:
        tx.db.exec_driver_sql("UPDATE audit SET action = 'lost' WHERE action = 'freeze' AND note IS NULL")
        tx.db.exec_driver_sql("ALTER TABLE instances DROP COLUMN own_freeze")
        tx.db.exec_driver_sql("ALTER TABLE jobs DROP COLUMN paused_before_freeze")
        with Operations.context(MigrationContext.configure(tx.db)):
            migration._mark_single_freezes()
            migration._mark_pauses_before_freezes()
        marked = [found for found in instances.fetch(tx.db, instances.ALL) if found.is_frozen_singly]
        notes = sorted((tx.job(found.job_id).name, found.own_freeze["note"]) for found in marked)
        assert notes == [("active", None), ("frozen", "holiday")]
        assert [job.name for job in jobs.matching(tx.db) if job.paused_before_freeze] == ["paused"]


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


@pytest.mark.sqlite_only
def test_a_stored_definition_equals_its_file_as_read_today(world):
    """0.1.0 stored these from files with every key and type of node that it had. Never change them."""
    shutil.copytree(RELEASED / "0001-definitions", world.home.root, dirs_exist_ok=True)
    world.deploy()
    stored = json.loads((world.home.root / "definitions.json").read_text())
    migration = import_module("batchdeck.store.migrations.versions.0002_second_format")
    with world.transactions.write() as tx:
        today = {name: tx.definition(tx.job(name)) for name in stored}
        for name, definition in stored.items():
            its_version = tables.versions.update().where(tables.versions.c.job_id == tx.job(name).id)
            tx.db.execute(its_version.values(definition=definition))
        with Operations.context(MigrationContext.configure(tx.db)):
            migration._spell_out_definitions()
        upgraded = tx.db.scalars(tables.versions.select().with_only_columns(tables.versions.c.definition))
        assert {job.name: job for job in map(Job.from_json, upgraded)} == today


def test_a_slot_that_had_ended_does_not_start_to_block(world):
    world.daily("up", cron="0 1 * * MON")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.executor.failing = {"up"}
    world.run_for("3h")
    upgrade(world)
    [tuesday] = slots_of(world.context, "down", Period(slots="2026-03-03"), None)
    assert at("2026-03-02T01:00") not in [slot for _, slot in tuesday.upstream]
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


def run_three_days(world, *parts):
    world.daily("down", *parts)
    world.deploy()
    world.run_for("3d")
    world.executor.started.clear()


@pytest.mark.parametrize("guard", ["never", "if_failed"])
def test_a_backfill_keeps_its_force(world, guard):
    run_three_days(world, f"rerun: {guard}", "run: sleep 1m")
    world.act(StartBackfill(BackfillSpec("down", THREE_DAYS, force=True)))
    upgrade(world)
    world.run_for("1h")
    assert world.statuses("kind:backfill") == ["success"] * 3


@pytest.mark.sqlite_only
def test_a_backfill_goes_on_ignoring_files(world):
    run_three_days(world, "wait_for: {path: never, timeout: 1m}")
    world.do(StartBackfill(BackfillSpec("down", THREE_DAYS, ignore_files=True)))
    upgrade(world)
    world.run_for("1h")
    assert world.statuses("kind:backfill") == ["success"] * 3


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "repair", [Rerun(refs("down"), THREE_DAYS), StartBackfill(BackfillSpec("down", THREE_DAYS))]
)
def test_a_repair_that_was_accepted_still_runs_its_guarded_subjob(world, repair):
    world.job("pay")
    run_three_days(world, "nodes: [{name: call, job: pay}]")
    world.do(repair)
    world.job("pay", "rerun: never")  # 0.1.0 accepted the repair even with this
    world.deploy()
    upgrade(world)
    world.run_for("1h")
    assert world.ran() == ["pay"] * 3
    assert not world.rows("status:canceled", everything=True)


@pytest.mark.sqlite_only
def test_a_backfill_without_force_gets_none(world):
    run_three_days(world)
    world.do(StartBackfill(BackfillSpec("down", THREE_DAYS)))
    world.daily("down", "rerun: never")
    world.deploy()
    upgrade(world)
    world.run_for("1h")
    assert world.ran() == []
