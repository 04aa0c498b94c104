"""How many instances of one job run at once, and which goes next."""

import pytest

from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.instances import Pause, Stop
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.nodes import PauseNode
from batchdeck.operations.queries.why import why
from support.plan_law import apply_and_check
from support.world import refs


def run_now(world):
    """Each gets a slot of its own."""
    world.run_for("1m")
    return world.act(RunJob("j")).changes[0].id


@pytest.mark.parametrize(("keys", "limit"), [("max_active: 1", 1), ("max_active: 2", 2), ("", 5)])
def test_exactly_max_active_instances_run_at_once(world, keys, limit):
    world.job("j", "run: sleep 1h", keys)
    world.deploy()
    ids = [run_now(world) for _ in range(limit + 2)]
    assert [world.state(key) for key in ids] == ["running"] * limit + ["waiting:overlap"] * 2
    assert f"max_active is {limit}" in dict(why(world.context, ids[-1]).blockers)["overlap"]
    world.act(Stop(refs(ids[0])))
    assert world.statuses() == ["canceled"] + ["running"] * limit + ["waiting"]


def test_a_paused_instance_leaves_its_room_to_another(world):
    world.job("j", "max_active: 1", "nodes: [{name: a, run: sleep 1h}, {name: b, run: x, after: a}]")
    world.deploy()
    first, second = run_now(world), run_now(world)
    world.act(Pause(refs(first)))
    assert (world.state(first), world.state(second)) == ("paused", "running")


def test_two_runs_of_one_slot_never_overlap_even_if_the_job_allows_it(world):
    world.daily("j", "overlap: allow", "run: sleep 1h")
    world.deploy()
    world.run_for("2h")
    key = world.act(RunTest("j", biz="yesterday")).changes[0].id
    assert "its slot is held by j@2026-03-02T02:00" in dict(why(world.context, key).blockers)["overlap"]
    world.run_for("1h")
    assert world.state(key) == "running"


@pytest.mark.parametrize(("overlap", "state"), [("queue", "waiting:overlap"), ("allow", "running")])
def test_a_scheduled_run_is_kept_apart_from_a_manual_one_unless_overlap_is_allowed(world, overlap, state):
    world.daily("j", f"overlap: {overlap}", "run: sleep 3h")
    world.deploy()
    run_now(world)
    world.run_for("2h")
    assert world.state("j@today") == state
    assert world.state(run_now(world)) == state
    world.run_for("1h")
    assert world.state("j@today") == "running"
    assert world.state(run_now(world)) == state


def test_skip_gives_up_no_manual_run(world):
    world.daily("j", "overlap: skip", "run: sleep 5h", cron="0 * * * *")
    world.deploy()
    world.run_for("1h")
    manual = run_now(world)
    world.run_for("2h")
    states = [world.state(ref) for ref in (manual, "j@2026-03-02T02:00", "j@2026-03-02T03:00")]
    assert states == ["waiting:overlap", "canceled:skipped", "waiting:overlap"]


@pytest.mark.sqlite_only
def test_a_plan_names_the_slots_skipped_behind_a_paused_noop(world):
    world.daily("x", "overlap: skip", "nodes: [{name: gate, noop: true}]")
    world.deploy()
    world.act(PauseEngine())
    world.run_until("2026-03-05T03:00")
    _, paused, skipped, _ = (row.id for row in world.rows("job:x")[:4])
    world.act(PauseNode(refs(paused), ("gate",)))
    done = apply_and_check(world, ResumeEngine())
    assert {effect.verb: effect.ids for effect in done.effects} == {"skips": [skipped]}
    world.settle()
    assert world.statuses("job:x")[:4] == ["success", "running", "canceled", "waiting"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "nodes",
    [
        "{name: each, run: sleep 1h, for_each: []}",
        "{name: gate, noop: true}, {name: tell, run: sleep 1h, after: gate, run_if: failure}",
    ],
)
def test_a_plan_names_the_slots_skipped_while_a_run_with_nothing_to_do_gets_its_place(world, nodes):
    world.daily("x", "overlap: skip", f"nodes: [{nodes}]")
    world.deploy()
    world.act(PauseEngine())
    world.run_until("2026-03-05T03:00")
    done = apply_and_check(world, ResumeEngine())
    world.settle()
    assert world.statuses("job:x")[:4] == ["success", "canceled", "canceled", "success"]
    skipped = [row.id for row in world.rows("job:x")[1:3]]
    assert {effect.verb: effect.ids for effect in done.effects} == {"skips": skipped}
