"""A success is no real one if an operator has left a node undone, by whichever command."""

import pytest

from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.nodes import PauseNode, SkipNode
from batchdeck.operations.changes.reruns import Rerun
from support.world import refs

pytestmark = pytest.mark.sqlite_only

FIRES_ON_SUCCESS = "On success, this fires the trigger of pub."
HOLDS = "This holds the trigger of pub until there is a real success."
A = "{name: a, run: sleep 1m}"
BESIDE = "{name: w, run: sleep 20m}"
BEHIND = "{name: w, after: a, run: sleep 1m}"


def start(world, *lines, failing=("p.a",), source="p", until="10m"):
    world.job("p", *lines)
    world.job("parent", "nodes: [{name: sub, job: p}]")
    world.job("pub", f"trigger: {{after: {source}}}", "run: echo")
    world.deploy()
    world.executor.failing.update(failing)
    world.act(RunJob(source))
    world.run_for(until)
    world.executor.failing.clear()


def last(world, job="p"):
    return max(world.rows(f"job:{job}", everything=True), key=lambda row: row.id)


def target(world, job="p"):
    return refs(str(last(world, job).id))


def has_fired(world):
    return bool(world.rows("job:pub", everything=True))


def check_that_it_holds(world, request, source="p"):
    notes = world.do(request).notes
    assert [note for note in notes if "trigger" in note] == [HOLDS]
    check_that_only_a_repair_fires(world, source)


def check_that_only_a_repair_fires(world, source="p"):
    world.run_for("30m")
    assert last(world, source).instance.status == "success"
    assert not has_fired(world)
    assert "holds the trigger of pub" in last(world, source).why
    assert FIRES_ON_SUCCESS in world.act(Rerun(target(world, source))).notes
    world.run_for("30m")
    assert has_fired(world)


LEFT_UNDONE = {
    "aborted": (f"nodes: [{{name: a, run: sleep 1m, on_failure: abort}}, {BESIDE}]",),
    "out of time": ("max_runtime: 5m", f"nodes: [{A}, {BESIDE}]"),
    "behind a failure": (f"nodes: [{A}, {BEHIND}]",),
    "items behind a failure": (f"nodes: [{A}, {{name: w, after: a, for_each: [x, y], run: echo}}]",),
}


@pytest.mark.parametrize("how", LEFT_UNDONE)
@pytest.mark.parametrize("choice", [{"only": ("a",)}, {"skip": ("w",)}])
def test_a_rerun_that_leaves_out_an_unfinished_node_holds_the_trigger(world, how, choice):
    lines = LEFT_UNDONE[how]
    start(world, *lines)
    if how == "out of time":
        world.job("p", lines[-1])
        world.deploy()
    check_that_it_holds(world, Rerun(target(world), **choice))


def test_so_does_one_that_leaves_out_a_stopped_item(world):
    start(world, "nodes: [{name: w, for_each: [x, y], run: sleep 20m}]")
    world.act(Stop(target(world)))
    world.run_for("1m")
    check_that_it_holds(world, Rerun(target(world), skip=("w[y]",)))


def test_a_node_stays_undone_through_further_reruns(world):
    start(world, f"nodes: [{A}, {BEHIND}]")
    world.act(Rerun(target(world), only=("a",)))
    world.run_for("10m")
    check_that_it_holds(world, Rerun(target(world), only=("a",)))


def test_what_succeed_has_skipped_is_undone(world):
    start(world, f"nodes: [{{name: a, run: sleep 1m, on_failure: suspend}}, {BEHIND}]")
    world.act(Succeed(target(world)))
    check_that_it_holds(world, Rerun(target(world), only=("a",)))


def test_to_skip_a_node_of_a_waiting_rerun_holds_the_trigger(world):
    start(world, f"nodes: [{A}, {BEHIND}]")
    world.do(Rerun(target(world)))
    assert last(world).instance.status == "waiting"
    check_that_it_holds(world, SkipNode(target(world), ("a",)))


@pytest.mark.parametrize("source", ["p", "parent"])
@pytest.mark.parametrize("paused", [False, True])
def test_to_skip_a_node_of_a_first_run_holds_the_trigger(world, source, paused):
    start(world, f"nodes: [{A}, {BEHIND}]", failing=(), source=source, until="10s")
    if paused:
        world.act(PauseNode(target(world), ("w",)))
        world.run_for("5m")
    check_that_it_holds(world, SkipNode(target(world), ("w",)), source)


def test_the_plan_for_a_coming_slot_says_so_too(world):
    world.job("p", 'schedule: "0 2 * * *"', f"nodes: [{A}, {BEHIND}]")
    world.job("pub", "trigger: {after: p}", "run: echo")
    world.deploy()
    world.run_for("1m")
    assert HOLDS in world.plan(SkipNode(target(world), ("w",))).notes


def test_to_skip_what_had_succeeded_or_is_only_for_a_failure_leaves_nothing_undone(world):
    handler = "{name: tell, after: w, run_if: failure, run: echo}"
    start(world, f"nodes: [{A}, {BESIDE}, {handler}]", failing=())
    world.act(Stop(target(world)))
    world.run_for("1m")
    assert FIRES_ON_SUCCESS in world.act(Rerun(target(world), start="first", skip=("a", "tell"))).notes
    world.run_for("30m")
    assert has_fired(world)
