"""A canceled or frozen instance is a problem if it is needed, whatever else holds its dependant back."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.engine import PauseEngine
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.triage import triage
from support.world import refs

HOLD = AddHold("upgrade", "job:report", "lifted")
IN_FRONT = {"hold": HOLD, "job_paused": PauseJobs(JobTargets(("report",))), "engine_paused": PauseEngine()}


def problems(world):
    return sorted(row.ref for row in world.rows("is:problem"))


@pytest.mark.parametrize("label", IN_FRONT)
@pytest.mark.parametrize(("halt", "halted"), [(Stop, "load@2026-03-03"), (Freeze, "report@2026-03-02")])
def test_a_pause_or_a_hold_hides_no_blocker(world, label, halt, halted):
    world.daily("load")
    world.daily("report", "depends_on: load", "depends_on_past: true")
    world.deploy()
    world.run_until("2026-03-02T01:00")
    if halt is Stop:
        world.run_until("2026-03-03T01:00")
    world.act(halt(refs(halted)))
    world.run_until("2026-03-03T03:00")
    world.act(IN_FRONT[label])
    world.run_for("1m")
    assert world.rows(f"job:report waiting:{label} time:2026-03-03")
    assert problems(world) == [f"{halted}T02:00"]
    [incident] = triage(world.context)
    assert incident.cause.ref == f"{halted}T02:00" and incident.blocked


def test_a_held_backfill_that_ignores_its_upstream_is_not_blocked_by_it(world):
    world.daily("load")
    world.daily("report", "depends_on: load")
    world.deploy()
    world.run_until("2026-03-02T01:00")
    world.act(Stop(refs("load@2026-03-02", "report@2026-03-02")))
    world.run_until("2026-03-02T03:00")
    world.act(HOLD)
    world.act(StartBackfill(BackfillSpec("report", Period(slots="2026-03-02"), ignore_upstream=True)))
    world.run_for("1m")
    assert world.rows("kind:backfill waiting:hold")
    assert problems(world) == []


@pytest.mark.parametrize("is_held", [False, True])
def test_a_past_beyond_a_missed_slot_blocks_until_that_slot_counts_again(world, is_held):
    schedule = 'schedule: {cron: "0 2 * * *", catchup: latest}'
    world.job("report", schedule, "depends_on_past: true", "confirm: true", "run: work")
    world.deploy()
    world.run_until("2026-03-02T01:00")
    world.act(Stop(refs("report@2026-03-02")))
    if is_held:
        world.act(AddHold("upgrade", "job:report", "lifted", start="2026-03-04T00:00"))
    world.sleep_until("2026-03-04T03:00")
    world.run_for("1m")
    assert [row.instance.reason for row in world.rows("time:2026-03-03")] == ["missed"]
    assert "report@2026-03-02T02:00" in problems(world)
    world.act(Succeed(refs("report@2026-03-03")))
    world.run_for("1m")
    assert "report@2026-03-02T02:00" not in problems(world)
