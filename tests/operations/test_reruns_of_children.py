"""A subjob that is rerun by itself heeds what a rerun of its parent would."""

import pytest

from batchdeck.operations.changes.adjustments import Expedite
from batchdeck.operations.changes.holds import AddHold, LiftHolds
from batchdeck.operations.changes.instances import Retry
from batchdeck.operations.changes.job_states import FreezeJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.holds import list_holds
from batchdeck.operations.queries.remedies import remedies
from batchdeck.operations.queries.why import why
from support import advice
from support.plan_law import effects_by_job
from support.world import refs

pytestmark = pytest.mark.sqlite_only

TOP = "top@2026-03-02"


def calling(depth, options=""):
    return f"{{name: call, job: {'child' if depth == 1 else 'middle'}, {options}}}"


def fail_the_child(world, *parts):
    """Returns the child's id."""
    world.job("child", "run: sleep 10m")
    world.job("middle", "nodes: [{name: call, job: child}]")
    world.job("rival", "lock: ledger", "run: sleep 10m")
    world.daily("top", *parts)
    world.deploy()
    world.executor.failing = {"child"}
    world.run_until("2026-03-02T03:00")
    world.executor.failing = set()
    return world.rows("job:child")[0].id


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("veto", ["never", "frozen"])
def test_it_passes_its_parents_guard_or_freeze_only_by_force(world, veto, depth):
    child = fail_the_child(world, f"nodes: [{calling(depth)}]", "rerun: never" if veto == "never" else "")
    if veto == "frozen":
        world.act(FreezeJobs(JobTargets(("top",))))
    reason = world.do(Rerun(refs(child))).refused[0].reason
    assert "its parent top" in reason and veto in reason
    assert any(note.endswith("of top.") for note in world.act(Rerun(refs(child), force=True)).notes)
    assert world.ran() == ["child", "child"]


def test_if_failed_lets_it_be_mended_until_its_parent_has_succeeded(world):
    child = fail_the_child(world, f"nodes: [{calling(1)}]", "rerun: if_failed")
    world.act(Rerun(refs(child)))
    world.run_for("1h")
    world.act(Rerun(refs(TOP)))
    assert "its parent top has succeeded" in world.do(Rerun(refs(child))).refused[0].reason


def test_the_guard_of_a_suspended_parent_lets_it_be_mended(world):
    child = fail_the_child(
        world, f"nodes: [{calling(1, 'on_failure: suspend')}]", "rerun: never", "lock: ledger"
    )
    world.act(Rerun(refs(child)))
    assert world.state(child) == "running"


def test_a_guard_that_its_parent_gets_while_it_waits_cancels_it(world):
    child = fail_the_child(world, f"nodes: [{calling(1)}]")
    world.do(Rerun(refs(child)))
    world.daily("top", f"nodes: [{calling(1)}]", "rerun: never")
    assert any("guard will cancel" in note for note in world.deploy().notes)
    world.settle()
    assert (world.ran(), world.state(child)) == (["child"], "canceled:guarded")


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.postgres_too
def test_it_waits_for_its_parents_lock_and_then_holds_it(world, depth):
    child = fail_the_child(world, f"nodes: [{calling(depth)}]", "lock: ledger")
    world.act(RunJob("rival"))
    assert "takes the lock ledger" in world.act(Rerun(refs(child))).changes[0].detail
    assert world.state(child) == "waiting:lock"
    world.run_for("15m")
    [second] = world.act(RunJob("rival")).changes
    assert (world.state(child), world.state(second.id)) == ("running", "waiting:lock")
    world.run_for("1h")
    assert (world.state(child), world.state(second.id)) == ("success", "success")


@pytest.mark.parametrize("depth", [1, 2])
def test_a_parent_that_gets_the_lock_first_shares_it(world, depth):
    child = fail_the_child(world, f"nodes: [{calling(depth)}]", "lock: ledger")
    world.act(RunJob("rival"))
    world.act(Rerun(refs(child)))
    world.act(Rerun(refs(TOP)))
    world.act(Expedite(refs(TOP)))
    world.run_for("1h")
    assert (world.ran(), world.state(TOP)) == (["child", "rival", "child"], "success")


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("is_within", [True, False])
def test_where_its_set_up_is_torn_down_the_plan_and_the_advice_point_to_the_parent(world, depth, is_within):
    call = calling(depth, "after: up" if is_within else "")
    child = fail_the_child(
        world, f"nodes: [{{name: up, run: a}}, {call}, {{name: down, teardown_of: up, run: b}}]"
    )
    detail = world.plan(Rerun(refs(child))).changes[0].detail
    assert ("lacks the set-up up" in detail) == is_within
    instance = world.row(child).instance
    with world.transactions.read() as tx:
        first = remedies(tx, instance)[0].request
    assert [change.id for change in world.plan(first).changes] == [world.row(TOP).id if is_within else child]


@pytest.mark.parametrize("depth", [1, 2])
def test_the_advice_to_rerun_its_parent_keeps_the_law_for_advice(world, depth):
    nodes = f"{{name: up, run: a}}, {calling(depth, 'after: up')}, {{name: down, teardown_of: up, run: b}}"
    advice.check(world, str(fail_the_child(world, f"nodes: [{nodes}]")))


@pytest.mark.parametrize(("depth", "force"), [(1, True), (2, False)])
@pytest.mark.postgres_too
def test_it_waits_for_a_hold_on_its_parent(world, depth, force):
    child = fail_the_child(world, f"nodes: [{calling(depth)}]", "tags: [db]")
    world.act(AddHold("db", "tag:db", "lifted"))
    world.act(AddHold("other", "job:rival", "lifted"))
    assert why(world.context, child).causes[0].commands[0].endswith("# waits for the hold db (on its parent)")
    rerun = Rerun(refs(child), force=force)
    assert "waits for the hold db on its parent" in world.plan(rerun).changes[0].detail
    assert effects_by_job(world, rerun) == {"leaves on hold": ["child"]}
    world.settle()
    assert world.row(child).why == "on hold: db (on its parent) until it is lifted"
    assert [row.held for row in list_holds(world.context)] == [1, 0]
    assert effects_by_job(world, LiftHolds(("db",))) == {"frees": ["child"]}
    world.settle()
    assert world.state(child) == "running"


def test_a_deploy_that_takes_its_parent_out_of_the_hold_frees_it(world):
    child = fail_the_child(world, f"nodes: [{calling(1)}]", "tags: [db]")
    world.act(AddHold("db", "tag:db", "lifted"))
    world.act(Rerun(refs(child)))
    world.daily("top", f"nodes: [{calling(1)}]")
    assert [effect.ids for effect in world.deploy().effects if effect.verb == "frees"] == [[child]]
    world.settle()
    assert world.state(child) == "running"


def test_once_a_node_runs_it_the_hold_on_a_run_above_lets_it_go(world):
    world.job("child", "run: sleep 10m")
    world.job("middle", "nodes: [{name: call, job: child, on_failure: suspend}]")
    world.daily("top", f"nodes: [{calling(2)}]")
    world.deploy()
    world.executor.failing = {"child"}
    world.run_until("2026-03-02T03:00")
    child = world.rows("job:child")[0].id
    world.act(AddHold("db", "job:top", "lifted"))
    world.act(Rerun(refs(child)))
    assert world.state(child) == "waiting:hold"
    world.act(Retry(refs(world.rows("job:middle")[0].id)))
    assert (world.state(child), list_holds(world.context)[0].held) == ("running", 0)
