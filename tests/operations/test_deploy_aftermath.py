"""What becomes of waiting and failed work after a removal, an edit or a rollback."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.nodes import SkipNode
from batchdeck.operations.changes.reruns import Rerun
from support.world import refs

pytestmark = pytest.mark.sqlite_only

TWO_NODES = "nodes: [{name: load, run: load}, {name: mail, after: load, run: mail}]"


def effects(plan):
    return {effect.verb: list(effect.ids) for effect in plan.effects}


def roll_back(world):
    return world.do(Deploy.rollback(world.context))


def test_a_removal_cancels_what_was_asked_for(world):
    world.daily("pay")
    world.job("other")
    world.deploy()
    world.do(StartBackfill(BackfillSpec("pay", Period(biz="2026-02-20..2026-02-22"))))
    world.do(RunJob("pay"))
    (world.home.root / "jobs" / "pay.yaml").unlink()
    assert len(effects(world.deploy())["calls off"]) == 4
    world.settle()
    assert world.ran() == []
    world.daily("pay")
    world.deploy()
    world.run_for("10m")
    assert world.ran() == []


@pytest.mark.parametrize("is_there", [True, False])
def test_the_plan_looks_for_the_new_target_of_a_wait(world, is_there):
    world.daily("j", "wait_for: nope")
    world.deploy()
    world.run_until("2026-03-02T02:01")
    if is_there:
        (world.home.root / "flag").touch()
    world.daily("j", "wait_for: flag")
    assert ("lets start" in effects(world.deploy())) == is_there


@pytest.mark.sqlite_only
@pytest.mark.parametrize("is_there", [True, False])
def test_the_plan_looks_again_for_a_wait_whose_parameter_changes(world, is_there):
    waits = 'wait_for: "${name}"'
    world.daily("j", waits, "params: {name: old}", "run: sleep 9d", "max_active: 2", "overlap: queue")
    world.deploy()
    world.files = {"old"}
    world.run_until("2026-03-03T03:00")
    assert world.state("j@today") == "waiting:overlap"
    if is_there:
        (world.home.root / "new").touch()
    world.daily("j", waits, "params: {name: new}", "run: sleep 9d", "max_active: 2", "overlap: allow")
    assert ("lets start" in effects(world.deploy())) == is_there


@pytest.mark.sqlite_only
def test_a_waiting_rerun_runs_a_node_whole_that_has_lost_its_items(world):
    nodes = "nodes: [{name: first, run: work}, {name: load, after: first, run: work, for_each: [a, b, c]}]"
    world.daily("j", nodes)
    world.deploy()
    world.executor.failing = {"j.load[b]", "j.load[c]"}
    world.run_until("2026-03-02T03:00")
    world.executor.started.clear()
    world.do(Rerun(refs("j@today"), skip=("load[c]",)))
    world.daily("j", nodes.replace(", for_each: [a, b, c]", ""))
    [dropped] = [effect for effect in world.deploy().effects if effect.verb == "drops choices"]
    assert "node load[c] skipped" in dropped.text
    world.settle()
    assert world.ran("{0.node}") == ["load"]
    assert world.state("j@today") == "success"


def test_a_dropped_skip_does_not_return_with_a_rollback(world):
    world.daily("j", TWO_NODES)
    world.deploy()
    world.act(SkipNode(refs("j@today"), ("mail",)))
    world.daily("j", TWO_NODES.replace("mail", "post"))
    assert "drops choices" in effects(world.deploy())
    roll_back(world)
    world.run_for("3h")
    assert world.ran("{0.node}") == ["load", "mail"]


@pytest.mark.parametrize(
    ("rate", "first", "again"),
    [("bad", "load", ["load", "mail"]), ("good", "other", ["load", "mail"]), ("good", "load", ["mail"])],
)
def test_a_rerun_keeps_no_result_of_rolled_back_code_or_values(world, rate, first, again):
    world.daily("j", "params: {rate: good}", TWO_NODES)
    world.deploy()
    nodes = TWO_NODES.replace("run: load", f"run: {first}").replace("run: mail", "run: exit 1")
    world.daily("j", f"params: {{rate: {rate}}}", nodes)
    world.deploy()
    world.run_for("3h")
    roll_back(world)
    world.act(Rerun(refs("j@today")))
    world.run_for("10m")
    assert world.ran("{0.node}")[2:] == again


def test_the_plan_names_the_overdue_slots_that_a_new_catchup_misses(world):
    world.daily("j", "confirm: true")
    world.deploy("2026-02-27")
    world.job("j", "schedule: {cron: 0 2 * * *, catchup: none}")
    said = effects(world.deploy())
    world.settle()
    assert said == {"misses": sorted(row.id for row in world.rows("status:canceled"))}
    assert len(said["misses"]) == 3
