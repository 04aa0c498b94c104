"""What `dry_run: true` left undone does not pass for done."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from support.world import refs

pytestmark = pytest.mark.sqlite_only

CALLS = ["job: child", "job: middle", "job: child, for_each: [eu, us]"]
DAILY = 'schedule: "0 1 * * *"'


def deploy(world, call, *lines, dry=True):
    world.job("child", f"dry_run: {str(dry).lower()}", "run: echo")
    world.job("middle", "nodes: [{name: inner, job: child}]")
    world.job("parent", *lines, f"nodes: [{{name: sub, {call}}}]")
    world.job("pub", "trigger: {after: parent}", "run: echo")
    world.deploy()


def missing(world, job):
    spec = BackfillSpec(job, Period(biz="2026-03-01..2026-03-02"), missing=True)
    return [change.detail for change in world.plan(StartBackfill(spec)).changes]


@pytest.mark.parametrize("call", CALLS)
def test_a_dry_subjob_holds_the_trigger_of_its_parent(world, call):
    deploy(world, call)
    done = world.act(RunJob("parent"))
    assert "a subjob of it is a dry run" in done.changes[0].detail
    assert done.notes == ["This holds the trigger of pub until there is a real success."]
    world.run_for("1m")
    [parent] = world.rows("job:parent")
    assert parent.instance.status == "success"
    assert "its subjob was a dry run" in parent.why
    assert not world.rows("job:pub")

    deploy(world, call, dry=False)
    assert "On success, this fires the trigger of pub." in world.act(Rerun(refs(str(parent.id)))).notes
    world.run_for("1m")
    assert world.rows("job:pub")


def test_the_real_repeat_of_a_dry_subjob_fires_the_trigger_that_follows_it(world):
    world.job("reader", "trigger: {after: child}")
    deploy(world, "job: child")
    key = world.act(RunJob("parent")).changes[0].id
    deploy(world, "job: child", dry=False)
    for _ in range(2):
        world.act(Rerun(refs(key)))
        assert world.statuses("job:reader") == ["success"]


def test_a_dry_subjob_that_is_not_called_holds_nothing(world):
    deploy(world, "job: child, run_if: failure, after: work}, {name: work, run: echo")
    assert world.act(RunJob("parent")).notes == ["On success, this fires the trigger of pub."]
    world.run_for("1m")
    assert world.rows("job:pub")


def test_a_dry_slot_is_missing_unless_it_is_on_an_off_day(world):
    mondays = 'schedule: "0 1 * * mon"'
    world.job("a", mondays, "dry_run: true", "run: echo")
    world.deploy()
    world.run_for("2d")
    assert missing(world, "a") == ["business date 2026-03-01, dry run"]
    world.job("a", mondays, "run: echo")
    world.deploy()
    assert missing(world, "a") == ["business date 2026-03-01"]


@pytest.mark.parametrize("call", CALLS)
def test_so_is_one_whose_subjob_was_dry(world, call):
    deploy(world, call, DAILY)
    world.run_for("1d")
    deploy(world, call, DAILY, dry=False)
    world.run_for("1d")
    assert missing(world, "parent") == ["business date 2026-03-01"]
