"""The order in which triggered instances run, and what the states of their job do to them."""

import pytest

from batchdeck.model.errors import InvalidInput
from batchdeck.operations.changes.adjustments import Confirm, Expedite
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.holds import AddHold, LiftHolds
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, StopJobs, UnfreezeJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.queries import troubles
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.operations.queries.why import why
from batchdeck.scheduling.triggers import fire
from batchdeck.store import alerts
from support.world import refs

TRIGGER = "trigger: {event: ready}"
X = JobTargets(("x",))


def send(world, number=1, job="x"):
    """Returns the ids of the new instances."""
    with world.transactions.write() as tx:
        return [fire(tx, tx.job(job), {"event": "ready"}).id for _ in range(number)]


def started(world):
    return [process.instance_id for process in world.executor.started]


def most_at_once(world):
    processes = world.executor.started
    return max(
        sum(other.started_at <= one.started_at < other.ends_at for other in processes) for one in processes
    )


@pytest.mark.parametrize("overlap", ["queue", "skip"])
def test_they_run_one_at_a_time_as_they_came_and_a_failure_holds_none(world, overlap):
    world.job("x", TRIGGER, f"overlap: {overlap}", "run: sleep 1m; exit 1")
    world.deploy()
    ids = send(world, 3)
    world.now -= 5000  # the clock steps back
    ids += send(world, 2)
    world.run_for("10m")
    assert started(world) == ids
    assert most_at_once(world) == 1
    assert len(world.rows("is:problem")) == 5


def test_with_overlap_allow_those_of_one_moment_run_side_by_side(world):
    world.job("x", TRIGGER, "overlap: allow", "max_active: 3", "run: sleep 1m")
    world.deploy()
    ids = send(world, 7)
    world.run_for("3m")
    assert started(world) == ids
    assert most_at_once(world) == 3


@pytest.mark.parametrize("overlap", ["queue", "skip"])
def test_events_and_slots_take_turns(world, overlap):
    world.daily("x", TRIGGER, f"overlap: {overlap}", "run: sleep 7m", cron="*/5 * * * *")
    world.deploy()
    world.run_for("6m")
    ids = send(world, 4)
    before = len(started(world))
    world.run_for("70m")
    is_event = [key in ids for key in started(world)[before:]]
    assert is_event[is_event.index(True) :][:8] == [True, False] * 4
    assert most_at_once(world) == 1


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("halt", "go_on"),
    [
        (PauseJobs(X), ResumeJobs(X)),
        (FreezeJobs(X), UnfreezeJobs(X)),
        (PauseEngine(), ResumeEngine()),
        (AddHold("h", "job:x", "+9d"), LiftHolds(("h",))),
    ],
)
def test_they_keep_their_order_while_nothing_may_start(world, halt, go_on):
    world.job("x", TRIGGER, "run: sleep 1m")
    world.deploy()
    world.act(halt)
    world.run_for("1m")
    ids = []
    for _ in range(3):
        world.now -= 1000
        ids += send(world, 2)
        world.settle()
    world.run_for("2d")
    assert started(world) == []
    world.act(go_on)
    world.run_for("6m")
    assert started(world) == ids


def test_the_oldest_holds_the_others_while_it_waits_for_a_person(world):
    world.job("x", TRIGGER, "confirm: true")
    world.deploy()
    first, second, third = send(world, 3)
    world.settle()
    world.act(Confirm(refs(second)))
    assert [world.state(key) for key in (first, second)] == ["waiting:confirm", "waiting:turn"]
    assert [cause.row.id for cause in why(world.context, third).causes] == [first]
    assert why(world.context, first).blocks == 2
    world.act(Stop(refs(first)))
    assert started(world) == [second]


@pytest.mark.sqlite_only
def test_a_stop_of_the_job_cancels_them_and_undo_brings_them_back_in_order(world):
    world.job("x", TRIGGER, "run: sleep 1m")
    world.deploy()
    world.act(PauseJobs(X))
    ids = send(world, 3)
    world.now -= 1000
    plan = world.plan(StopJobs(X))
    assert plan.changes[0].detail == "cancels 3 triggered, and takes no more events; running ones finish"
    world.act(StopJobs(X))
    assert {world.state(key) for key in ids} == {"canceled:job_stopped"}
    assert job_rows(world.context, ["x"])[0].trigger.waits_for == "nothing, as the job is stopped"
    world.act(Undo())
    world.act(ResumeJobs(X))
    world.run_for("3m")
    assert started(world) == ids


@pytest.mark.sqlite_only
def test_a_guard_takes_two_events_of_one_day_for_two_pieces_of_work(world):
    world.job("child", "rerun: never")
    world.job("x", TRIGGER, "rerun: never", "nodes: [{name: call, job: child}]")
    world.deploy()
    ids = send(world, 2)
    world.run_for("1m")
    assert [world.state(key) for key in ids] == ["success", "success"]
    assert world.plan(Rerun(refs(ids[0]))).refused


def test_the_job_has_recovered_only_once_every_failed_event_has(world):
    world.settings("""
        channels: {chat: "json://127.0.0.1:1"}
        alerts: [{name: all, on: [failed, recovered], to: [chat]}]
    """)
    world.job("x", TRIGGER, "run: sleep 1m")
    world.deploy()

    def told():
        with world.transactions.read() as tx:
            return [alert.event for alert in sorted(alerts.unsent(tx.db), key=lambda alert: alert.id)]

    world.executor.failing.add("x")
    first, second = send(world, 2)
    world.run_for("2m")
    world.executor.failing.clear()
    send(world)
    world.act(Rerun(refs(first)))
    world.run_for("2m")
    assert told() == ["failed", "failed"]
    assert [row.id for row in world.rows("is:problem")] == [second]
    world.act(Rerun(refs(second)))
    world.run_for("1m")
    assert told() == ["failed", "failed", "recovered"]


@pytest.mark.sqlite_only
def test_a_filter_reruns_each_of_one_moment_and_they_go_one_at_a_time(world):
    world.job("x", TRIGGER, "run: sleep 1m; exit 1")
    world.deploy()
    ids = send(world, 3)
    world.run_for("3m")
    world.act(Rerun(Targets(where="status:failed")))
    world.run_for("3m")
    assert started(world) == ids * 2
    assert most_at_once(world) == 1


def test_a_ref_finds_a_triggered_instance_where_no_slot_is_meant(world):
    world.daily("x", TRIGGER, cron="0 2 * * *")
    world.deploy()
    world.run_until("2026-03-03T10:00:30")
    [first] = send(world)
    assert {world.row(ref).id for ref in ("x@last", "x@2026-03-03T10:00")} == {first}
    assert world.row("x@2026-03-03").instance.kind == "scheduled"
    send(world)
    with pytest.raises(InvalidInput, match="triggered 2 times"):
        world.row("x@2026-03-03T10:00")


def test_a_full_backlog_is_a_trouble(world, monkeypatch):
    monkeypatch.setattr("batchdeck.operations.queries.backlogs.MOST_WAITING", 3)
    world.job("x", TRIGGER)
    world.deploy()
    world.act(PauseJobs(X))
    send(world, 2)
    assert troubles.troubles(world.context) == []
    send(world)
    [trouble] = troubles.troubles(world.context)
    assert trouble.commands[0] == "batchdeck job resume x"
    world.act(FreezeJobs(X))
    [trouble] = troubles.troubles(world.context)
    assert trouble.commands == ["batchdeck job unfreeze x"]
    world.act(UnfreezeJobs(X))
    world.act(ResumeJobs(X))
    assert troubles.troubles(world.context) == []


@pytest.mark.sqlite_only
def test_they_outlast_a_new_version_that_has_no_trigger(world):
    world.job("x", TRIGGER, "run: sleep 1m")
    world.deploy()
    ids = send(world, 3)
    world.settle()
    world.job("x", "run: sleep 2m")
    world.deploy()
    world.run_for("5m")
    assert started(world) == ids
    assert [row.instance.version for row in world.rows()] == [1, 2, 2]


@pytest.mark.sqlite_only
def test_the_cause_is_shown_as_one_safe_line(world):
    world.job("x", TRIGGER)
    world.deploy()
    with world.transactions.write() as tx:
        made = fire(tx, tx.job("x"), {"file": "drop/a\nb\x1b[2J.csv"})
    assert world.row(made.id).trigger == "file drop/a b.csv"
    assert job_rows(world.context, ["x"])[0].starts == "on event ready; 1 waiting"


@pytest.mark.sqlite_only
def test_a_deploy_s_plan_starts_the_oldest_though_a_later_one_is_first_for_the_lock(world):
    world.job("x", TRIGGER, "lock: a", "confirm: true")
    world.deploy()
    oldest, later = send(world, 2)
    world.act(Expedite(refs(later)))
    world.job("x", TRIGGER, "lock: a")
    effects = {effect.verb: effect.ids for effect in world.deploy().effects}
    assert effects == {"lets start": [oldest], "puts in line": [later]}


@pytest.mark.sqlite_only
def test_a_deploy_s_plan_gives_an_event_none_of_the_needs_of_a_slot(world):
    world.daily("x", TRIGGER, "confirm: true")
    world.deploy()
    world.run_for("2d")
    ids = send(world)
    world.act(Stop(Targets(where="kind:scheduled status:waiting")))
    world.daily("x", TRIGGER, "depends_on_past: true")
    assert {effect.verb: effect.ids for effect in world.deploy().effects}["lets start"] == ids
