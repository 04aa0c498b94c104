"""Rows whose work is done already, or only looks done."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.triage import triage
from support.world import refs

pytestmark = pytest.mark.parametrize("database", [None])

PAIR = "nodes: [{name: up, run: echo}, {name: w, after: up, run: ls}, {name: down, teardown_of: up, run: ls}]"


@pytest.mark.parametrize("debtor", ["top", "child"])
async def test_r_only_tears_down_once_a_backfill_has_done_the_slot(world, sit_down, debtor):
    world.job("child", PAIR)
    world.daily("top", PAIR if debtor == "top" else "nodes: [{name: call, job: child}]")
    world.deploy()
    world.executor.failing = {f"{debtor}.w", f"{debtor}.down"}
    world.run_until("2026-03-02T03:00")
    world.executor.failing = set()
    world.act(StartBackfill(BackfillSpec("top", Period(biz="2026-03-01"))))
    async with sit_down(world.context) as user:
        await user.press("2", "r")
        await user.sees("only down; w will")
        await user.press("y")
        await user.until(lambda: "tab next field" not in user.screen)
    world.settle()
    assert not triage(world.context)
    assert world.rows("kind:backfill")[0].instance.standing


async def test_a_rerun_that_a_guard_canceled_is_not_advised_to_run_again(world, sit_down):
    world.daily("pay")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.do(Rerun(refs("pay@last")))
    world.daily("pay", "rerun: never")
    world.deploy()
    world.settle()
    async with sit_down(world.context) as user:
        await user.press("2")
        await user.sees("succeed pay@2026-03-02T02:00  # run 1 succeeded")
        await user.press("w")
        await user.sees("--force  # passes the guard")
        assert user.screen.count("batchdeck succeed") == 1
        await user.press("r")
        await user.sees("its job says `rerun: never`")
        assert "No instance selected" not in user.screen


async def test_a_critical_path_tells_a_dry_run_and_a_stale_result_from_a_success(world, sit_down):
    world.settings("baselines: [{name: a, jobs: [idle], by: '07:00'}, {name: b, jobs: [sums], by: '07:00'}]")
    world.daily("idle", "dry_run: true")
    world.daily("load")
    world.daily("sums", "depends_on: load")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(Rerun(refs("load@last")))
    async with sit_down(world.context) as user:
        await user.press("6")
        await user.sees("○ idle")
        await user.sees("≠ sums")
