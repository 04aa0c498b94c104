"""A subjob that is no real success keeps the runs above it from being one."""

import pytest

from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.nodes import SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries import details
from support.world import refs

pytestmark = pytest.mark.sqlite_only

FIRES_ON_SUCCESS = "On success, this fires the trigger of pub."
HOLDS = "This holds the trigger of pub until there is a real success."
CALLS = {
    "direct": "{name: sub, job: child}",
    "nested": "{name: sub, job: middle}",
    "item": "{name: sub, job: child, for_each: [eu]}",
}
each_call = pytest.mark.parametrize("call", CALLS)


def start(world, call="direct", on_failure="fail", source="parent", beside=""):
    """Run `parent`, in whose subjob the node `w` fails."""
    failing = f"{{name: w, after: a, run: sleep 1m, on_failure: {on_failure}}}"
    world.job("child", f"nodes: [{{name: a, run: sleep 1m}}, {failing}]")
    world.job("middle", "nodes: [{name: inner, job: child}]")
    world.job("parent", f"nodes: [{CALLS[call]}, {beside}]")
    world.job("pub", f"trigger: {{after: {source}}}", "run: echo")
    world.deploy()
    world.executor.failing.add("child.w")
    world.act(RunJob("parent"))
    world.run_for("10m")


def last(world, job):
    return max(world.rows(f"job:{job}", everything=True), key=lambda row: row.id)


def target(world, job):
    return refs(str(last(world, job).id))


def has_fired(world):
    return bool(world.rows("job:pub", everything=True))


def rerun(world, job, **options):
    done = world.act(Rerun(target(world, job), **options))
    world.run_for("10m")
    return done.notes


def check_that_only_a_repair_fires(world):
    assert not has_fired(world)
    assert "holds the trigger of pub" in last(world, "parent").why
    world.executor.failing.clear()
    assert FIRES_ON_SUCCESS in rerun(world, "parent")
    assert last(world, "parent").instance.status == "success"
    assert has_fired(world)


@each_call
def test_an_ignored_failure_is_the_parents_too(world, call):
    start(world, call, "ignore")
    parent = last(world, "parent")
    assert parent.instance.status == "failure_ignored"
    assert "its subjob ignored a failure" in parent.why
    assert "its subjob ignored a failure" in details.show(world.context, parent.id).nodes[0].note
    check_that_only_a_repair_fires(world)


@each_call
@pytest.mark.parametrize("how", ["succeed", "skip"])
def test_a_child_that_was_helped_along_forces_its_node(world, call, how):
    start(world, call)
    if how == "succeed":
        world.act(Succeed(target(world, "child")))
    else:
        rerun(world, "child", skip=("w",))
    notes = rerun(world, "parent")
    assert HOLDS in notes and FIRES_ON_SUCCESS not in notes
    assert last(world, "parent").instance.status == "success"
    assert "forced_success" in world.nodes(last(world, "parent").id).values()
    check_that_only_a_repair_fires(world)


@each_call
@pytest.mark.parametrize("whole", [True, False])
def test_a_plan_knows_that_the_waiting_parent_will_hold_the_trigger(world, call, whole):
    start(world, call, "suspend")
    child = target(world, "child")
    done = world.act(Succeed(child) if whole else SucceedNode(child, ("w",)))
    assert [note for note in done.notes if "trigger" in note] == [HOLDS]
    assert last(world, "parent").instance.status == "success"
    check_that_only_a_repair_fires(world)


def test_a_rerun_that_keeps_the_node_keeps_the_doubt(world):
    world.executor.failing.add("parent.other")
    start(world, on_failure="ignore", beside="{name: other, run: sleep 5m}")
    world.executor.failing.clear()
    assert HOLDS in rerun(world, "parent")
    assert last(world, "parent").instance.status == "failure_ignored"
    check_that_only_a_repair_fires(world)


@pytest.mark.parametrize(("job", "node"), [("parent", "sub"), ("child", "w")])
def test_to_skip_an_ignored_failure_is_to_force_it(world, job, node):
    start(world, on_failure="ignore", source=job, beside="{name: other, run: echo}")
    assert HOLDS in rerun(world, job, skip=(node,))
    assert last(world, job).instance.status == "success"
    assert not has_fired(world)


@each_call
def test_to_skip_a_forced_node_leaves_it_forced(world, call):
    start(world, call, "suspend", beside="{name: other, run: echo}")
    world.act(Succeed(target(world, "child")))
    assert HOLDS in rerun(world, "parent", skip=("sub",))
    check_that_only_a_repair_fires(world)


def test_a_new_child_may_fire_what_a_forced_one_held(world):
    start(world, source="child")
    rerun(world, "child", skip=("w",))
    rerun(world, "parent")
    check_that_only_a_repair_fires(world)


def test_repairing_a_forced_child_makes_its_parent_stale(world):
    start(world)
    world.act(Succeed(target(world, "child")))
    rerun(world, "parent")
    world.executor.failing.clear()
    rerun(world, "child")
    assert last(world, "parent").instance.run.stale
