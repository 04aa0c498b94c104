"""A backfill or a rerun that cannot go on is in triage, and its advice gets it going."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.why import why
from support.world import refs

THREE_DAYS = Period(slots="2026-03-02..2026-03-04")


@pytest.fixture(autouse=True)
def history(world):
    world.daily("up", "run: sleep 1m")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.run_for("3d")


def members(world, job):
    return [row.id for row in world.rows(f"kind:backfill job:{job}", everything=True)]


def problems(world):
    return [(incident.cause.id, incident.blocked) for incident in triage(world.context, text="job:up")]


def advice_for(world, instance_id):
    [cause] = why(world.context, instance_id).causes
    return [remedy.request for remedy in cause.remedies]


def add_a_guard(world):
    world.daily("up", "run: sleep 1m", "rerun: never")
    world.deploy()
    world.run_for("1h")


@pytest.mark.parametrize("halt", [Stop, Freeze])
def test_a_member_that_never_started_holds_up_the_later_dates(world, halt):
    world.act(StartBackfill(BackfillSpec("up", THREE_DAYS)))
    _, second, third = members(world, "up")
    world.act(halt(refs(second)))
    assert problems(world) == []
    world.run_for("10m")
    assert problems(world) == [(second, 1)]
    world.act(advice_for(world, third)[0])
    world.run_for("10m")
    assert world.statuses("kind:backfill") == ["success"] * 3


def test_it_holds_up_its_dependants_in_a_parallel_backfill(world):
    world.act(StartBackfill(BackfillSpec("up", THREE_DAYS, downstream=True, parallel=1)))
    last = members(world, "up")[-1]
    world.act(Stop(refs(last)))
    world.run_for("10m")
    assert problems(world) == [(last, 1)]
    world.act(advice_for(world, members(world, "down")[-1])[0])
    world.run_for("10m")
    assert world.statuses("kind:backfill") == ["success"] * 6


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("choice", "outcome"), [(0, "canceled"), (1, "success")])
def test_one_command_settles_a_backfill_whose_dates_are_all_guarded(world, choice, outcome):
    world.do(StartBackfill(BackfillSpec("up", THREE_DAYS)))
    add_a_guard(world)
    first, _, last = members(world, "up")
    assert problems(world) == [(first, 2)]
    world.act(advice_for(world, last)[choice])
    world.run_for("10m")
    assert world.statuses("kind:backfill", everything=True) == [outcome] * 3
    assert not world.rows("is:problem job:up")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("choice", "outcome"), [(0, "forced_success"), (1, "success")])
def test_a_rerun_that_a_guard_canceled_has_left_its_slot_without_a_result(world, choice, outcome):
    world.do(Rerun(refs("up@2026-03-03")))
    add_a_guard(world)
    slot = world.row("up@2026-03-03")
    assert problems(world) == [(slot.id, 0)]
    world.act(advice_for(world, slot.id)[choice])
    world.run_for("10m")
    assert world.state(slot.id) == outcome
