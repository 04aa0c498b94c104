"""A rerun passes off no result as fresh that was made from older data, or with code that was taken back."""

import pytest

from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.reverts import RevertDeploy
from support.world import refs

sqlite_only = pytest.mark.sqlite_only
LOAD, REPORT = refs("load@last"), refs("report@last")
STEPS = "nodes: [{name: read, run: %s}, {name: send, after: read, run: x}]"


def play(world, *failing):
    world.deploy()
    world.executor.failing = set(failing)
    world.run_for("12h")
    world.executor.failing = set()
    world.executor.started.clear()


def ran(world):
    return world.ran("{0.job}.{0.node}")


def is_stale(world):
    return world.row("report@last").instance.run.stale


@pytest.fixture
def report_failed(world):
    world.daily("load", "run: sleep 5m")
    world.daily("report", "depends_on: load", STEPS % "x")
    play(world, "report.send")
    return world


@sqlite_only
def test_a_rerun_behind_its_upstreams_rerun_starts_from_the_first_node(report_failed):
    world = report_failed
    world.act(Rerun(LOAD))
    [change] = world.act(Rerun(REPORT)).changes
    world.run_for("10m")
    assert change.detail == "from first: upstream reruns"
    assert (ran(world), is_stale(world)) == (["load.main", "report.read", "report.send"], False)


def test_a_waiting_rerun_is_stale_if_its_upstream_is_then_made_again(report_failed):
    world = report_failed
    world.do(Rerun(REPORT))
    done = world.act(Rerun(LOAD))
    world.run_for("10m")
    [said] = [effect.ids for effect in done.effects if effect.verb == "makes stale"]
    assert list(said) == [world.row("report@last").id]
    assert (ran(world), is_stale(world)) == (["load.main", "report.send"], True)


@sqlite_only
@pytest.mark.parametrize(("only", "stays"), [(("send",), True), (("read", "send"), False)])
def test_it_stays_stale_until_every_result_is_made_again(world, only, stays):
    world.daily("load")
    world.daily("report", "depends_on: load", STEPS % "x")
    play(world)
    world.act(Rerun(LOAD))
    [change] = world.act(Rerun(REPORT, only=only)).changes
    assert ("stays stale" in change.detail, is_stale(world)) == (stays, stays)


@sqlite_only
@pytest.mark.parametrize(
    ("work", "failing"), [("job: sweep", "sweep"), ("for_each: [a, b], run: x", "report.drop[b]")]
)
def test_a_teardown_that_first_goes_on_keeps_nothing_stale(world, work, failing):
    world.daily("load")
    world.job("sweep")
    nodes = "nodes: [{name: create, run: x}, {name: drop, teardown_of: create, %s}]"
    world.daily("report", "depends_on: load", nodes % work)
    play(world, failing)
    world.act(Rerun(LOAD))
    assert is_stale(world)
    world.act(Rerun(REPORT))
    assert (world.state("report@last"), is_stale(world)) == ("success", False)


@sqlite_only
def test_items_that_ran_reverted_code_run_again(world):
    nodes = "nodes: [{name: read, for_each: [a, b], run: %s}]"
    world.daily("report", nodes % "good")
    world.deploy()
    world.daily("report", nodes % "bad")
    play(world, "report.read[b]")
    world.act(RevertDeploy.of(world.context, 2))
    world.act(Rerun(REPORT))
    assert ran(world) == ["report.read[a]", "report.read[b]"]


@sqlite_only
def test_a_subjob_that_ran_reverted_code_runs_again(world):
    world.daily("report", "nodes: [{name: read, job: child}, {name: send, after: read, run: x}]")
    world.job("child", "run: good")
    world.deploy()
    world.job("child", "run: bad")
    play(world, "report.send")
    world.act(RevertDeploy.of(world.context, 2))
    world.act(Rerun(REPORT))
    assert ran(world) == ["child.main", "report.send"]


@sqlite_only
def test_a_revert_takes_its_results_from_a_rerun_that_waits(world):
    world.daily("report", STEPS % "good")
    world.deploy()
    world.daily("report", STEPS % "bad")
    play(world, "report.send")
    world.act(PauseEngine())
    world.act(Rerun(REPORT))
    done = world.act(RevertDeploy.of(world.context, 2))
    world.act(ResumeEngine())
    assert any("will run all nodes: report@" in note for note in done.notes)
    assert ran(world) == ["report.read", "report.send"]
