"""Triggered instances among the rest: retention, guards, alerts, plans, reports and changes to their job."""

import pytest

from batchdeck.model.errors import NotFound
from batchdeck.model.times import Period
from batchdeck.operations import plans
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.emits import Emit
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.comparisons.comparing import diff
from batchdeck.operations.queries.report import report
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.triage_groups import grouped
from batchdeck.operations.queries.why import why
from batchdeck.scheduling.cleanup import clean_up
from batchdeck.store import alerts
from support.world import refs

sqlite_only = pytest.mark.sqlite_only
TRIGGER = "trigger: {event: ready}"
X = JobTargets(("x",))


def emit(world, *keys):
    """Returns the ids of the new instances."""
    done = [plans.apply_unseen(world.context, Emit("ready", key)) for key in keys]
    world.settle()
    return [plan.changes[0].id for plan in done]


def started(world):
    return [process.instance_id for process in world.executor.started]


def kept_by_retention(world):
    clean_up(world.transactions, lambda *_: False)
    return {row.id for row in world.rows(everything=True)}


def test_retention_keeps_an_open_failure_with_its_subjob_and_what_waits(world):
    world.job("child", "run: sleep 1m")
    world.job("x", TRIGGER, "nodes: [{name: call, job: child}]")
    world.deploy()
    world.executor.failing.add("child")
    [failed] = emit(world, "bad")
    world.run_for("1m")
    [child] = world.rows("job:child")
    world.executor.failing.clear()
    fine = []
    for number in range(11):
        fine += emit(world, str(number))
        world.run_for("1m")
    world.act(PauseJobs(X))
    [waiting] = emit(world, "late")
    world.act(Ack(refs(failed), duration="90d"))
    world.sleep_until("2026-05-01T00:00")
    kept = kept_by_retention(world)
    assert {failed, child.id, waiting} <= kept
    assert fine[0] not in kept
    world.act(Ack(refs(failed)))
    assert kept - kept_by_retention(world) == {failed, child.id}


@sqlite_only
def test_a_guarded_subjob_is_foretold_and_explained_and_force_is_advised_last(world):
    world.job("pay", "rerun: never")
    world.job("x", TRIGGER, "nodes: [{name: call, job: pay}, {name: tell, run: work}]")
    world.deploy()
    world.act(RunJob("pay"))
    assert "That subjob will be canceled" in world.plan(Emit("ready")).notes[0]
    [event] = emit(world, "k")
    [cause] = why(world.context, event).causes
    assert "pay had already run for this date, and says `rerun: never`" in cause.headline
    assert "--force" in cause.commands[-1] and "runs the guarded subjob of call again" in cause.commands[-1]
    world.act(cause.remedies[0].request)
    assert world.state(event) == "success"
    assert world.ran().count("pay") == 1


@sqlite_only
def test_an_event_takes_a_guarded_jobs_date_from_runs_and_parents(world):
    world.job("x", TRIGGER, "rerun: never")
    world.job("parent", "nodes: [{name: call, job: x}]")
    world.deploy()
    emit(world, "a", "b")
    assert world.ran() == ["x", "x"]
    assert world.plan(RunJob("x")).refused
    assert world.plan(RunJob("parent")).refused
    assert not world.plan(RunJob("x", biz="2026-02-01")).refused


@sqlite_only
@pytest.mark.parametrize(("overlap", "pace"), [("queue", "one at a time"), ("allow", "up to max_active")])
def test_the_plan_of_a_rerun_knows_how_many_go_at_once(world, overlap, pace):
    world.job("x", TRIGGER, f"overlap: {overlap}", "max_active: 3", "run: exit 1")
    world.deploy()
    plan = world.plan(Rerun(refs(*emit(world, "a", "b", "c"))))
    assert pace in " ".join(plan.notes)


def test_the_plan_of_an_emit_names_a_hold_and_a_freeze(world):
    world.job("x", TRIGGER)
    world.deploy()
    world.act(AddHold("h", "job:x", "+1h"))
    assert world.plan(Emit("ready")).changes[0].detail.endswith("waits while it is on hold")
    world.act(FreezeJobs(X))
    [change] = world.do(Emit("ready")).changes
    assert change.after == world.state(change.id) == "frozen"
    world.act(Undo())
    assert world.state(change.id).startswith("canceled")


@sqlite_only
def test_triage_the_report_and_diff_say_which_event_failed(world):
    world.job("x", TRIGGER)
    world.deploy()
    emit(world, "good")
    world.executor.failing.add("x")
    [failed] = emit(world, "bad")
    [group] = grouped(triage(world.context))
    assert group.triggers_in_words == "event ready, key bad"
    assert report(world.context).markdown().count("event ready, key bad") == 3  # open, failed and done
    change = diff(world.context, failed)[1].trigger
    assert (change.before, change.after) == ("event ready, key good", "event ready, key bad")


@sqlite_only
def test_a_rerun_of_a_period_points_to_the_triggered_instances(world):
    world.job("x", TRIGGER)
    world.deploy()
    with pytest.raises(NotFound, match="job:x kind:triggered"):
        world.plan(Rerun(refs("x"), period=Period(biz="yesterday")))


@pytest.mark.parametrize("closings", [(Succeed, Ack), (Ack, Succeed)])
def test_a_recovery_comes_when_a_person_closes_the_last_failure(world, closings):
    world.settings("""
        channels: {chat: "json://127.0.0.1:1"}
        alerts: [{name: all, on: [failed, recovered], to: [chat]}]
    """)
    world.job("x", TRIGGER)
    world.deploy()
    world.executor.failing.add("x")
    mended, *others = emit(world, "a", "b", "c")
    world.executor.failing.clear()
    world.act(Rerun(refs(mended)))
    for closing, other, expected in zip(closings, others, ([], [mended]), strict=True):
        world.act(closing(refs(other)))
        with world.transactions.read() as tx:
            unsent = alerts.unsent(tx.db)
        assert [alert.instance_id for alert in unsent if alert.event == "recovered"] == expected


@sqlite_only
def test_subjobs_get_the_key_and_other_runs_an_empty_one(world):
    world.job("child")
    world.job("x", TRIGGER, "nodes: [{name: own, run: work}, {name: call, job: child}]")
    world.deploy()
    emit(world, "k")
    world.act(RunJob("x"))
    keys = [process.launch.builtins["BATCHDECK_EVENT_KEY"] for process in world.executor.started]
    assert keys == ["k", "k", "", ""]


def test_a_run_with_no_history_is_a_problem_once_it_holds_up_events(world):
    world.job("x", TRIGGER, "run: sleep 9h")
    world.deploy()
    [hung] = emit(world, "a")
    world.run_for("5m")
    assert world.rows("is:problem") == []
    emit(world, "b", "c")
    [row] = world.rows("is:problem")
    assert row.id == hung and "holds up the events that wait" in row.why


@sqlite_only
def test_a_rename_keeps_their_order_and_their_keys(world):
    world.job("x", TRIGGER, "run: sleep 1m")
    world.deploy()
    ids = emit(world, "a", "b")
    (world.home.root / "jobs" / "x.yaml").unlink()
    world.job("y", TRIGGER, "renamed_from: x", "run: sleep 1m")
    world.deploy()
    assert not world.plan(Emit("ready", "a")).changes
    ids += emit(world, "c")
    world.run_for("3m")
    assert started(world) == ids
    assert world.ran() == ["x", "y", "y"]


@sqlite_only
def test_a_removal_cancels_them_and_they_can_be_rerun_once_the_file_is_back(world):
    world.job("other")
    world.job("x", TRIGGER)
    world.deploy()
    world.act(PauseJobs(X))
    ids = emit(world, "a", "b")
    (world.home.root / "jobs" / "x.yaml").unlink()
    world.deploy()
    with pytest.raises(NotFound):
        emit(world, "c")
    world.job("x", TRIGGER)
    world.deploy()
    world.act(ResumeJobs(X))
    assert {world.state(key) for key in ids} == {"canceled:job_stopped"}
    world.act(Rerun(refs(*ids)))
    assert started(world) == ids


@sqlite_only
def test_a_dry_run_succeeds_without_its_nodes(world):
    world.job("x", TRIGGER, "dry_run: true")
    world.deploy()
    assert world.plan(Emit("ready")).changes[0].detail == "a triggered dry run"
    assert [world.state(key) for key in emit(world, "a", "b")] == ["success", "success"]
    assert started(world) == []


@sqlite_only
def test_each_is_predicted_to_finish_after_those_before_it(world):
    world.job("x", TRIGGER, "run: sleep 10m")
    world.deploy()
    emit(world, "1", "2", "3")
    world.run_for("30m")
    ids = emit(world, "a", "b", "c")
    finishes = [why(world.context, key).row.prediction.at for key in ids]
    assert [(finish - world.now) // 60_000 for finish in finishes] == [10, 20, 30]
