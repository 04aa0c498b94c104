"""A deploy that is stored in slices: all or nothing, and the same whatever happens between them."""

from contextlib import closing
from itertools import count
from unittest import mock

import pytest
from sqlalchemy import func, select

from batchdeck.home.paths import Home
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.instances import AFTER_OTHERS
from batchdeck.operations.changes import job_states, likeness, rename_search
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.context import Context
from batchdeck.operations.finding import JobTargets
from batchdeck.store import instances, jobs, needs, tables
from support import slicing
from support.shell import wait_for
from support.sliced_deploys import (
    deploy_in_slices,
    deploys_so_far,
    dying_after,
    dying_at_the_switch,
    is_rolling_out,
)
from support.world import World, refs


def files(world, since=None):
    return Deploy.of_files(world.context, since)


def remove(world, name):
    (world.home.root / "jobs" / f"{name}.yaml").unlink()


def contents(world):
    """Return all that a deploy decides, without the ids that depend on the order of the work."""
    with world.transactions.read() as tx:
        found = [
            (job.name, job.version, job.state, job.state_before_removal, job.timetable, job.stops)
            for job in tx.all_jobs()
        ]
        found += [len(jobs.versions_of(tx.db, job.id)) for job in tx.all_jobs()]
        found += [tuple(row) for row in jobs.current_facets(tx.db, ["tag", "upstream", "group"])]
        rows = []
        for row in instances.fetch(tx.db, instances.ALL):
            settings = (row.version, row.resource_group, row.priority, sorted(needs.of(tx.db, row.id)))
            rows.append((tx.job(row.job_id).name, row.slot, row.status, settings))
    return found, sorted(rows)


def rows_in(world, table):
    with world.transactions.read() as tx:
        return tx.db.scalar(select(func.count()).select_from(table))


def edit_in_every_way(world):
    world.settings("resource_groups: {default: 2, side: 1}")
    for name in ("edited", "moved", "removed", "restored", "old_name"):
        world.daily(name, f"run: {name}", cron="0 2,14 * * *")
    world.daily("follower", "depends_on: [moved]", cron="0 20 * * *")
    world.daily("grouped", "resource_group: side")
    world.deploy()
    world.do(Freeze(refs("moved@2026-03-02T14:00", "restored@2026-03-02T14:00")))
    remove(world, "restored")
    world.deploy()

    world.settings("")
    world.daily("edited", "tags: [new]", "priority: 7", cron="0 2,14 * * *")
    world.daily("moved", "run: moved", cron="0 3,15 * * *")
    world.daily("restored", "run: restored", cron="0 2,14 * * *")
    world.daily("new_name", "run: old_name", "renamed_from: old_name", cron="0 2,14 * * *")
    world.daily("grouped")
    world.daily("added", "depends_on: [edited]")
    remove(world, "old_name")
    remove(world, "removed")


def test_a_command_that_dies_after_any_transaction_leaves_all_or_nothing(tmp_path):
    with closing(World(tmp_path / "at once")) as reference:
        edit_in_every_way(reference)
        before = contents(reference)
        reference.deploy()
        after = contents(reference)
        versions = rows_in(reference, tables.versions)
    outcomes = set()
    for transactions in count(1):
        with closing(World(tmp_path / str(transactions))) as world:
            edit_in_every_way(world)
            done = deploy_in_slices(world, files(world), dying_after(transactions), size=8)
            world.settle()
            outcomes.add(deploys_so_far(world))
            if deploys_so_far(world) == 2:
                assert contents(world) == before
                assert world.deploy().applied
            assert contents(world) == after
            assert rows_in(world, tables.versions) == versions
            assert rows_in(world, tables.staged_jobs) == rows_in(world, tables.rollouts) == 0
        if done:
            break
    assert outcomes == {2, 3}


@pytest.mark.sqlite_only
def test_a_rollout_goes_on_past_the_slots_that_keep_their_instances(world):
    world.daily("j", cron="0 1,2,3 * * *")
    world.deploy()
    world.daily("j", cron="0 1,2,3,4 * * *")
    assert deploy_in_slices(world, files(world), size=1).applied
    assert len(world.rows("is:future", everything=True)) == 4


def test_a_rollback_in_slices_restores_every_job(world):
    edit_in_every_way(world)
    assert deploy_in_slices(world, files(world)).applied
    deploy_in_slices(world, Deploy.rollback(world.context), dying_at_the_switch(world))
    world.run_until("2026-03-02T02:30")
    assert sorted(world.ran()) == ["edited", "grouped", "old_name", "removed"]
    assert world.state("moved@2026-03-02T02:00") == "frozen"
    with world.transactions.read() as tx:
        assert list(tx.rolled_back(tx.job("edited").id)) == [2]


def test_an_interrupted_command_discards_what_it_staged(world):
    edit_in_every_way(world)
    before = [rows_in(world, table) for table in (tables.versions, tables.facets, tables.staged_jobs)]
    interrupts = iter([False, False, True])

    def between():
        if next(interrupts, False):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        deploy_in_slices(world, files(world), between)
    assert [rows_in(world, table) for table in (tables.versions, tables.facets, tables.staged_jobs)] == before


@pytest.fixture
def crowded(world):
    """The jobs that a test adds come last in a rollout."""
    world.settings("resource_groups: {default: 1, side: 1}")
    for number in range(6):
        world.daily(f"crowd{number}", cron="0 23 * * *")
    world.deploy()
    return world


def switch_and_die(world):
    for number in range(6):
        world.daily(f"crowd{number}", "tags: [edited]", cron="0 23 * * *")
    deploy_in_slices(world, files(world), dying_at_the_switch(world))


def step_at(world, when):
    """Make one pass, which the rollout outlasts."""
    world.sleep_until(when)
    world.step()
    assert is_rolling_out(world)


def test_what_is_due_starts_on_the_new_version_before_the_rollout_reaches_it(crowded):
    crowded.daily("late", cron="0 22 * * *")
    crowded.daily("report", "depends_on: [late]", "run: old")
    crowded.daily("gone")
    crowded.deploy()
    crowded.daily("report", "run: new")
    remove(crowded, "gone")
    switch_and_die(crowded)
    step_at(crowded, "2026-03-02T02:00")
    assert crowded.ran("{0.job} {0.launch.config[run]}") == ["report new"]


def test_a_slot_of_the_new_schedule_starts_on_time_and_one_of_the_old_does_not(crowded):
    crowded.daily("report", cron="0 1 * * *")
    crowded.deploy()
    crowded.daily("report", cron="0 2 * * *")
    switch_and_die(crowded)
    step_at(crowded, "2026-03-02T02:00")
    assert crowded.ran("{0.job} {0.slot}") == ["report 2026-03-02T02:00"]


def test_an_instance_does_not_run_before_the_new_slot_of_its_upstream(crowded):
    crowded.daily("load", cron="0 1 * * *")
    crowded.daily("report", "depends_on: [load]")
    crowded.deploy()
    crowded.daily("load", cron="0 5 * * *")
    switch_and_die(crowded)
    step_at(crowded, "2026-03-02T02:00")
    assert crowded.state("report@2026-03-02") == "waiting:upstream"
    crowded.run_until("2026-03-02T06:00")
    assert crowded.ran() == ["load", "report"]


def test_a_queued_instance_takes_no_place_in_the_group_that_it_has_left(crowded):
    crowded.daily("first", "run: sleep 1h", cron="0 1 * * *")
    crowded.daily("blocker", "run: sleep 9h", "resource_group: side", cron="0 1 * * *")
    crowded.daily("report", cron="30 1 * * *")
    crowded.deploy()
    crowded.run_until("2026-03-02T01:45")
    crowded.daily("report", "resource_group: side", cron="30 1 * * *")
    switch_and_die(crowded)
    step_at(crowded, "2026-03-02T02:00")
    crowded.settle()
    assert crowded.state("report@2026-03-02") == "waiting:resources"


def once_jobs_are_staged(world, action):
    pending = [action]

    def between():
        if pending and rows_in(world, tables.staged_jobs):
            pending.pop()()

    return between


def test_a_slot_that_runs_during_the_staging_is_not_done_again_by_the_new_schedule(world):
    for name in ("a", "b", "c"):
        world.daily(name)
    world.deploy()
    for name in ("a", "b", "c"):
        world.daily(name, cron="0 3 * * *")
    deploy_in_slices(world, files(world), once_jobs_are_staged(world, lambda: world.run_for("150m")))
    world.run_until("2026-03-03T04:00")
    assert [row.instance.status for row in world.rows("job:a")] == ["success", "success"]
    assert world.ran("{0.job} {0.slot}").count("a 2026-03-03T03:00") == 1


def test_a_pause_during_the_staging_holds(world):
    for name in ("a", "b", "c"):
        world.daily(name)
    world.deploy()
    for name in ("a", "b", "c"):
        world.daily(name, "tags: [edited]")
    pause = job_states.PauseJobs(JobTargets(where="a"))
    assert deploy_in_slices(world, files(world), once_jobs_are_staged(world, lambda: world.do(pause))).applied
    world.run_until("2026-03-02T03:00")
    assert sorted(world.ran()) == ["b", "c"]


def test_a_second_deploy_during_the_staging_wins_whole(world):
    for name in ("a", "b", "c"):
        world.daily(name, "tags: [first]")
    first = files(world)
    for name in ("a", "b", "c"):
        world.daily(name, "tags: [second]")
    with pytest.raises(BatchdeckError, match="Nothing was changed: another deploy"):
        deploy_in_slices(world, first, once_jobs_are_staged(world, world.deploy))
    assert len(world.rows("tag:second", everything=True)) == 3
    assert not world.rows("tag:first", everything=True)
    assert rows_in(world, tables.versions) == 3


def test_a_request_for_a_job_that_is_not_in_line_comes_after_the_deploy(crowded):
    crowded.daily("report")
    crowded.deploy()
    crowded.daily("report", cron="0 3 * * *")
    switch_and_die(crowded)
    assert crowded.do(Freeze(refs("report@2026-03-02"))).applied
    crowded.run_until("2026-03-02T04:00")
    assert crowded.state("report@2026-03-02T03:00") == "frozen"


def test_a_second_deploy_first_finishes_the_one_before(crowded):
    crowded.daily("report")
    crowded.deploy()
    remove(crowded, "report")
    switch_and_die(crowded)
    crowded.daily("report")
    crowded.deploy()
    crowded.run_until("2026-03-02T04:00")
    assert crowded.ran() == ["report"]


def test_the_engine_finishes_the_deploy_of_a_killed_command(shell):
    shell.job("live", "run: echo live >> trace")
    shell("deploy", "-y")
    engine = shell.serve()
    for number in range(60):
        shell.job(f"j{number}", 'schedule: "0 * * * *"', "confirm: true", "run: 'true'")
    deploy = shell.start("deploy", "-y")
    with closing(Context.open(Home(shell.path))) as context:
        wait_for(lambda: is_rolling_out(context) or deploy.poll() is not None)
        deploy.kill()
        shell("run", "live")
        wait_for(lambda: shell.read() == ["live"] and not is_rolling_out(context))
        assert rows_in(context, tables.instances) >= 60 * 24 + 1
    assert engine.poll() is None
    assert len(shell.json("jobs")) == 61


def test_editing_many_like_jobs_does_not_compare_each_with_each(world):
    for number in range(30):
        world.daily(f"j{number}")
    world.deploy()
    for number in range(30):
        world.daily(f"j{number}", "owner: grace")
    essence = mock.Mock(wraps=likeness.essence_of)
    with (
        mock.patch.object(likeness, "essence_of", essence),
        mock.patch.object(rename_search, "essence_of", essence),
    ):
        assert len(world.plan(files(world)).changes) == 30
    assert essence.call_count <= 10 * 30


def test_the_past_slots_of_since_are_judged_after_live_work(world):
    world.daily("past")
    slicing.decide(world, files(world, since="2026-01-01"), size=10)
    with world.transactions.read() as tx:
        made = instances.not_started(tx.db, tx.job("past").id)
    assert {instance.watch.look_at for instance in made} == {AFTER_OTHERS}
    world.settle()
    assert len(world.rows("job:past")) == 60
    assert "waiting" not in world.statuses("job:past")
