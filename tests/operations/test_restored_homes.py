"""A restored or copied home repeats no work of its original before a person has been shown it."""

import re
import shutil
from contextlib import ExitStack, closing

import pytest

from batchdeck.model.backfills import BackfillSpec, PlannedStatus
from batchdeck.model.times import Period
from batchdeck.operations.backups import back_up
from batchdeck.operations.changes.backups import Restore
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.instances import Pause, Stop, Succeed
from batchdeck.operations.changes.planned import PausePlanned, PlanBackfill
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.tasks import AddTask
from batchdeck.scheduling.copies import is_paused_as_copy
from batchdeck.store import alerts, backfills
from support.world import World, refs

pytestmark = pytest.mark.sqlite_only
LATER = "2026-03-06T12:30"


@pytest.fixture(params=["restored", "copied"])
def bring_back(request, world, tmp_path):
    """Gives a home that is made from the world as it stands, and first opened four days later."""
    with ExitStack() as stack:

        def make():
            if request.param == "copied":
                shutil.copytree(world.home.root, tmp_path / "new")
            new = stack.enter_context(closing(World(tmp_path / "new", LATER)))
            if request.param == "restored":
                back_up(world.context, tmp_path / "backup.zip")
                new.do(Restore.of(tmp_path / "backup.zip"))
            return new

        yield make


def notes_on_resuming(world):
    return "\n".join(world.plan(ResumeEngine()).notes)


def test_the_slots_since_the_backup_are_listed_and_counted_and_still_follow_catchup(world, bring_back):
    world.daily("pay", "rerun: never")
    world.job("latest", 'schedule: {cron: "0 2 * * *", catchup: latest}')
    world.deploy()
    world.run_for("3h")
    new = bring_back()
    assert new.statuses("status:waiting job:pay") == ["waiting"] * 4
    assert new.plan(ResumeEngine()).changes[0].detail == "8 due instances waiting"
    assert "No list has" not in notes_on_resuming(new)
    new.act(ResumeEngine())
    assert sorted(new.ran()) == ["latest", *["pay"] * 4]


def test_running_nodes_fail_with_no_retry_until_a_person_reruns_them(world, bring_back):
    world.daily("long", "run: sleep 2h", "retries: 1", "retry_delay: 1s")
    world.daily("items", "nodes: [{name: each, for_each: [a, b], run: sleep 2h, retries: 1}]")
    world.daily("parent", "nodes: [{name: call, job: child, retries: 1}]")
    world.job("child", "run: sleep 2h", "retries: 1")
    world.deploy()
    world.run_for("3h")
    new = bring_back()
    assert len(new.rows("status:failed")) == 4
    new.act(ResumeEngine())
    new.run_for("9h")
    assert "2026-03-02T02:00" not in new.ran("{0.slot}")

    new.executor.failing |= {"long@2026-03-02", "items@2026-03-02"}
    new.act(Rerun(refs("long@2026-03-02", "items@2026-03-02")))
    new.run_for("1d")
    rerun = [process.node for process in new.executor.started if process.slot == "2026-03-02T02:00"]
    assert rerun.count("main") == rerun.count("each[a]") == 2  # each has its retry again


def test_the_plan_names_a_run_that_goes_on_and_a_file_trigger(world, bring_back):
    world.daily("flaky", "run: exit 1", "retries: 1", "retry_delay: 2h")
    world.job("inbox", 'trigger: {file: "in/*.csv"}')
    world.deploy()
    world.run_for("3h")
    new = bring_back()
    notes = notes_on_resuming(new)
    assert f"`batchdeck pause {new.row('flaky@2026-03-02').instance.id}`" in notes
    assert "`batchdeck job pause inbox`" in notes
    new.do(ResumeEngine())
    new.do(PauseEngine())
    assert "original" not in notes_on_resuming(new)


def with_teardown(work):
    return (
        f"nodes: [{{name: up, run: 'true'}}, {{name: work, after: up, {work}}}, "
        "{name: down, teardown_of: up, run: 'true'}]"
    )


def advised(world, verb):
    """Return the runs that the plan's command names, or None if it has no such command."""
    found = re.search(rf"`batchdeck {verb.format('([0-9 ]+)')}`", notes_on_resuming(world))
    return found and refs(*found[1].split())


@pytest.mark.parametrize("is_paused_first", [False, True])
@pytest.mark.parametrize("work", ["run: sleep 2h", "job: child"])
def test_the_advice_ends_a_run_without_its_teardown(world, bring_back, work, is_paused_first):
    world.job("p", "schedule: '0 2 2 * *'", "rerun: never", with_teardown(work))
    world.job("child", with_teardown("run: sleep 2h"))
    world.deploy()
    world.run_for("3h")
    new = bring_back()
    to_stop = advised(new, "stop {} --force")
    if is_paused_first:
        assert not new.do(Pause(advised(new, "pause {}"))).refused
    assert not new.do(Stop(to_stop, force=True)).refused
    assert not new.do(Succeed(refs("p@2026-03-02"))).refused
    assert "original" not in notes_on_resuming(new)
    new.act(ResumeEngine())
    new.run_for("1h")
    assert (new.ran(), new.statuses("job:p time:2026-03-02")) == ([], ["forced_success"])


@pytest.mark.parametrize("ending", [Stop, Succeed])
def test_a_run_that_is_ending_gets_no_advice_to_pause(world, bring_back, ending):
    world.job("p", "schedule: '0 2 2 * *'", with_teardown("run: exit 1, on_failure: suspend"))
    world.deploy()
    world.run_for("3h")
    world.do(PauseEngine())
    world.do(ending(refs("p@2026-03-02")))
    new = bring_back()
    assert advised(new, "pause {}") is None
    assert not new.do(Stop(advised(new, "stop {} --force"), force=True)).refused
    new.act(ResumeEngine())
    new.run_for("1h")
    assert new.ran() == []


def test_the_command_in_the_plan_holds_back_every_late_backfill(world, bring_back):
    world.daily("x")
    world.deploy()
    world.do(AddTask("daily", BackfillSpec("x", last=1), "0 12 * * *"))
    for name in ("begun", "once"):
        world.do(PlanBackfill(BackfillSpec("x", Period(biz="-5d"), name=name), "2026-03-03T01:00"))
    with world.transactions.write() as tx:
        backfills.update_planned(tx.db, 1, status=PlannedStatus.SUBMITTING)
    new = bring_back()
    notes = notes_on_resuming(new)
    assert "7 planned backfills will fire at once: daily-20260302, begun, once, daily-20260303" in notes
    ids = re.search(r"`batchdeck backfill planned pause ([\d ]+)`", notes)[1]
    new.do(PausePlanned(tuple(map(int, ids.split()))))
    assert "at once" not in notes_on_resuming(new)
    new.act(ResumeEngine())
    assert new.rows("kind:backfill") == []


def test_alerts_are_left_to_the_original_until_the_home_is_resumed(world, bring_back):
    world.settings("channels: {c: 'json://127.0.0.1:1'}\nalerts: {name: r, on: failed, to: c}")
    world.daily("fails", "run: exit 1")
    world.daily("long", "run: sleep 2h")
    world.deploy()
    world.run_for("3h")
    new = bring_back()
    with new.transactions.read() as tx:
        assert is_paused_as_copy(tx) and not alerts.unsent(tx.db)
    new.do(ResumeEngine())
    with new.transactions.read() as tx:
        assert not is_paused_as_copy(tx)


def test_after_a_long_pause_with_no_engine_the_plan_counts_what_has_no_instance_yet(world):
    world.daily("x")
    world.deploy()
    world.do(AddTask("weekly", BackfillSpec("x", last=1), "0 12 * * THU"))
    world.act(PauseEngine())
    world.sleep_until(LATER)
    assert world.plan(ResumeEngine()).changes[0].detail == "5 due instances waiting"
    assert "No list has 4 of the due instances yet" in notes_on_resuming(world)
    assert "`batchdeck backfill task remove weekly`" in notes_on_resuming(world)
    world.settle()
    assert world.statuses("kind:scheduled") == ["waiting"] * 5
