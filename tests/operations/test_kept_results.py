"""A rerun passes off no result as fresh that was made from older data, or with code that was taken back."""

import pytest

from batchdeck.model.nodes import Result
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.nodes import SkipNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.queries.why import why
from support.plan_law import apply_and_check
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


def last_launch(world):
    return world.executor.started[-1].launch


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


def effect(done, verb):
    return [key for effect in done.effects if effect.verb == verb for key in effect.ids]


def test_a_waiting_rerun_runs_all_nodes_if_its_upstream_is_then_made_again(report_failed):
    world = report_failed
    world.do(Rerun(REPORT))
    done = apply_and_check(world, Rerun(LOAD))
    world.run_for("10m")
    assert effect(done, "on success, restarts") == [world.row("report@last").id]
    assert effect(done, "makes stale") == []
    assert (ran(world), is_stale(world)) == (["load.main", "report.read", "report.send"], False)


@sqlite_only
def test_it_keeps_its_results_if_the_rerun_of_its_upstream_is_undone(report_failed):
    world = report_failed
    world.do(Rerun(REPORT))
    world.act(Undo(world.do(Rerun(LOAD)).audit_id))
    assert (ran(world), is_stale(world)) == (["report.send"], False)


@sqlite_only
def test_the_earlier_run_is_stale_when_a_restarted_rerun_is_undone(report_failed):
    world = report_failed
    world.act(AddHold("h", "job:report", "+2h"))
    rerun = world.act(Rerun(REPORT))
    world.act(Rerun(LOAD))
    world.run_for("10m")
    world.act(Undo(rerun.audit_id))
    assert (world.state("report@last"), is_stale(world)) == ("failed", True)


@sqlite_only
def test_a_waiting_rerun_of_named_nodes_becomes_stale_instead(report_failed):
    world = report_failed
    world.do(Rerun(REPORT, only=("send",)))
    done = apply_and_check(world, Rerun(LOAD))
    world.run_for("10m")
    assert effect(done, "makes stale") == [world.row("report@last").id]
    assert (ran(world), is_stale(world)) == (["load.main", "report.send"], True)


@sqlite_only
def test_a_waiting_rerun_does_not_restart_past_a_guard(world):
    world.daily("load", "run: sleep 5m")
    world.job("pay", "rerun: never")
    nodes = "nodes: [{name: call, job: pay}, {name: send, after: call, run: x}]"
    world.daily("report", "depends_on: load", nodes)
    play(world, "report.send")
    world.do(Rerun(REPORT))
    apply_and_check(world, Rerun(LOAD))
    world.run_for("10m")
    assert (ran(world), is_stale(world)) == (["load.main", "report.send"], True)


@sqlite_only
def test_a_rerun_that_restarts_sets_up_and_tears_down_again(world):
    world.daily("load", "run: sleep 5m")
    nodes = (
        "nodes: [{name: create, run: x}, {name: use, after: create, run: x},"
        " {name: drop, after: use, teardown_of: create, run: x}]"
    )
    world.daily("report", "depends_on: load", nodes)
    play(world, "report.drop")
    world.do(Rerun(REPORT))
    apply_and_check(world, Rerun(LOAD))
    world.run_for("10m")
    assert ran(world) == ["load.main", "report.drop", "report.create", "report.use", "report.drop"]
    assert (world.state("report@last"), is_stale(world)) == ("success", False)


@pytest.fixture
def all_succeeded(world):
    world.daily("load", "nodes: [{name: fetch, run: sleep 5m}]")
    world.daily("report", "depends_on: load", STEPS % "x")
    play(world)
    return world


@sqlite_only
@pytest.mark.parametrize(("skipped", "stays"), [("read", True), ("send", False)])
def test_it_stays_stale_while_a_node_runs_behind_a_skipped_one(all_succeeded, skipped, stays):
    world = all_succeeded
    world.act(Rerun(LOAD))
    world.run_for("10m")
    for _ in range(2):
        [change] = world.act(Rerun(REPORT, skip=(skipped,))).changes
        assert ("stays stale" in change.detail, is_stale(world)) == (stays, stays)


@sqlite_only
@pytest.mark.parametrize(("skipped", "becomes"), [("read", True), ("send", False)])
def test_it_becomes_stale_if_it_skips_what_would_read_the_new_data(all_succeeded, skipped, becomes):
    world = all_succeeded
    world.act(Rerun(LOAD))
    [change] = world.act(Rerun(REPORT, skip=(skipped,))).changes
    world.run_for("10m")
    assert ("becomes stale" in change.detail, is_stale(world)) == (becomes, becomes)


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


@sqlite_only
@pytest.mark.parametrize(("failing", "given"), [("report.send", {"OUT_read_id": "7"}), ("report.read", {})])
def test_a_skipped_node_hands_on_the_outputs_of_its_success(world, failing, given):
    world.daily("report", STEPS % "output id=7")
    play(world, failing)
    world.act(Rerun(REPORT, start="first", skip=("read",)))
    assert last_launch(world).params == given


@sqlite_only
def test_it_stays_stale_if_its_skipped_last_node_hands_on_outputs(world):
    world.daily("load")
    world.daily("report", "depends_on: load", "nodes: [{name: a, run: x}, {name: b, run: output id=7}]")
    play(world)
    world.act(Rerun(LOAD))
    world.act(Rerun(REPORT, skip=("b",)))
    assert is_stale(world)


@sqlite_only
def test_a_waiting_rerun_that_resumes_repeats_no_statement_and_becomes_stale(world, monkeypatch):
    world.settings("connections: {dw: 'sqlite:///dw.db'}")
    world.daily("load")
    nodes = "nodes: [{name: write, sql: {connection: dw, query: select 1, commit: each}}]"
    world.daily("report", "depends_on: load", nodes)
    results = [Result(0), Result(1, committed=["a"]), Result(0), Result(0)]
    monkeypatch.setattr(world.executor, "outcome", lambda *_: results.pop(0))
    play(world)
    world.do(Rerun(REPORT, resume=True))
    apply_and_check(world, Rerun(LOAD))
    world.run_for("10m")
    assert (last_launch(world).committed, is_stale(world)) == (["a"], True)


@sqlite_only
@pytest.mark.parametrize("upstream", ["untouched", "waiting", "made again"])
@pytest.mark.parametrize("node", ["read", "send"])
def test_node_skip_in_a_rerun_marks_it_as_the_flag_does(all_succeeded, upstream, node):
    world = all_succeeded
    if upstream != "untouched":
        world.do(Rerun(LOAD))
    if upstream == "made again":
        world.run_for("10m")
    world.do(Rerun(REPORT))
    done = apply_and_check(world, SkipNode(REPORT, (node,)))
    world.run_for("10m")
    becomes = upstream != "untouched" and node == "read"
    assert (any("will be stale" in note for note in done.notes), is_stale(world)) == (becomes, becomes)


@sqlite_only
def test_undoing_that_skip_takes_the_mark_back(all_succeeded):
    world = all_succeeded
    world.do(Rerun(LOAD))
    world.do(Rerun(REPORT))
    world.act(Undo(world.do(SkipNode(REPORT, ("read",))).audit_id))
    world.run_for("10m")
    assert (ran(world), is_stale(world)) == (["load.fetch", "report.read", "report.send"], False)


@sqlite_only
def test_the_advice_to_spare_guarded_work_says_that_it_stays_stale(world):
    world.daily("load")
    world.job("pay", "rerun: never")
    nodes = "nodes: [{name: call, job: pay}, {name: send, after: call, run: x}]"
    world.daily("report", "depends_on: load", nodes)
    play(world, "report.send")
    world.act(Rerun(LOAD))
    [cause] = why(world.context, world.row("report@last").id).causes
    sparing = cause.remedies[0]
    assert sparing.request.skip == ("call",) and "it stays stale" in sparing.caveat
    world.act(sparing.request)
    assert (ran(world), is_stale(world)) == (["load.main", "report.send"], True)
