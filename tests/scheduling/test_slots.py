"""Look-ahead, catch-up, and changes of schedule."""

import pytest

from batchdeck.model.errors import NotFound
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs, StartJobs, StopJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.jobs import job_rows
from support.world import at, refs

A = JobTargets(("a",))


def slots(world, text=""):
    return [row.to_json()["scheduled_at"][8:16] for row in world.rows(text, everything=True)]


@pytest.mark.parametrize(("cron", "ahead"), [("0 2 * * *", 1), ("0 * * * *", 24), ("* * * * *", 48)])
def test_deploy_and_the_engine_keep_a_day_or_48_slots_ahead(world, cron, ahead):
    world.daily("a", cron=cron)
    world.deploy()
    assert len(world.rows("is:future")) == ahead
    world.run_for("150m")
    assert len(world.rows("is:future")) == ahead


def test_a_job_fires_on_its_slot_with_its_parameters(world):
    world.daily("a", "params: {dt: '${yyyymmdd}'}")
    world.deploy()
    world.run_for("2d")
    assert [(p.started_at, p.launch.params["dt"]) for p in world.executor.started] == [
        (at("2026-03-02T02:00"), "20260301"),
        (at("2026-03-03T02:00"), "20260302"),
    ]


@pytest.mark.parametrize(
    ("catchup", "back_at", "ran"),
    [("all", "03:30", "123"), ("latest", "03:30", "3"), ("none", "03:30", ""), ("none", "03:05", "3")],
)
def test_catch_up_after_downtime(world, catchup, back_at, ran):
    world.job("a", f"schedule: {{cron: '0 * * * *', catchup: {catchup}}}")
    world.deploy()
    world.sleep_until(f"2026-03-02T{back_at}")
    world.settle()
    assert "".join(slot[12] for slot in world.ran("{0.slot}")) == ran
    assert [row.instance.reason for row in world.rows("status:canceled")] == ["missed"] * (3 - len(ran))


def test_a_long_catch_up_goes_oldest_first(world):
    world.daily("a", cron="* * * * *")
    world.deploy()
    world.sleep_until("2026-03-02T05:00")
    world.settle()
    assert len(ran := world.ran("{0.slot}")) == 300 and ran == sorted(ran)


def test_an_overdue_slot_can_be_frozen_before_an_engine_has_made_it(world):
    world.daily("a")
    world.deploy()
    world.sleep_until("2026-03-05T12:00")
    with pytest.raises(NotFound, match="no engine has run"):
        world.row("a@last")
    world.act(Freeze(refs("a@2026-03-04")))
    assert world.statuses() == ["success", "success", "frozen", "success"]


def test_waiting_for_upstream_is_not_being_overdue(world):
    world.daily("slow", "run: sleep 3h")
    world.job("a", "schedule: {cron: '0 2 * * *', catchup: none}", "depends_on: slow")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    world.sleep_until("2026-03-02T09:00")
    world.settle()
    assert world.state("a@last") == "success"


def test_a_dry_run_is_never_missed(world):
    world.job("a", "schedule: {cron: '0 2 * * WED', catchup: none}", "confirm: true")
    world.deploy()
    world.sleep_until("2026-03-05T12:00")
    world.settle()
    assert world.statuses("time:..today", everything=True) == ["success", "success", "canceled", "success"]


def test_a_backward_clock_step_repeats_no_slot(world):
    world.daily("a", cron="0 * * * *")
    world.deploy()
    world.run_until("2026-03-02T03:30")
    world.now = at("2026-03-02T00:30")
    world.run_until("2026-03-02T04:30")
    assert [slot[11:13] for slot in world.ran("{0.slot}")] == ["01", "02", "03", "04"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0 2 * * *", "0 20 * * *", ["02T02:00", "03T20:00"]),
        ("0 20 * * *", "0 2 * * *", ["02T20:00", "03T02:00"]),
        ("0 20 * * *", "0 15 * * *", ["02T15:00", "03T15:00"]),
        ("0 2 * * *", "0 6,18 * * *", ["02T02:00", "02T18:00", "03T06:00", "03T18:00"]),
    ],
)
def test_a_schedule_changed_at_noon_neither_doubles_nor_loses_a_day(world, old, new, expected):
    world.daily("a", cron=old)
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.daily("a", cron=new)
    world.deploy()
    world.run_until("2026-03-03T23:00")
    assert [slot[8:] for slot in world.ran("{0.slot}")] == expected


def test_a_changed_schedule_keeps_freezes_and_reworks_needs(world):
    world.daily("a")
    world.daily("b", "depends_on: a", cron="0 1 * * *")
    world.deploy()
    world.act(Freeze(refs("a@2026-03-04")))
    world.daily("a", cron="0 5 * * *")
    world.deploy()
    world.run_until("2026-03-04T23:00")
    assert world.ran() == ["a", "b", "a", "b"]
    assert (world.state("a@2026-03-04T05:00"), world.state("b@last")) == ("frozen", "waiting:upstream")


def test_a_day_that_was_run_ahead_of_its_time_is_not_run_again_on_a_new_schedule(world):
    world.daily("a")
    world.deploy()
    world.act(Rerun(refs("a@2026-03-02"), force=True))
    world.daily("a", cron="0 5 * * *")
    world.deploy()
    world.run_for("2d")
    assert world.ran("{0.slot}") == ["2026-03-02T02:00", "2026-03-03T05:00"]


def test_since_may_lie_in_the_future(world):
    world.daily("a")
    world.deploy(since="2026-03-05")
    world.run_until("2026-03-05T03:00")
    assert world.ran("{0.slot}") == ["2026-03-05T02:00"]


def test_an_unstarted_instance_takes_the_latest_version_and_rollback_goes_back_step_by_step(world):
    for word in ("one", "two", "three"):
        world.daily("a", f"run: {word}")
        world.deploy()
    for day in ("02", "03"):
        world.do(Deploy.rollback(world.context))
        world.run_until(f"2026-03-{day}T03:00")
    assert [process.launch.config["run"] for process in world.executor.started] == ["two", "one"]


def test_a_job_whose_file_is_gone_is_stopped_and_gets_its_state_back(world):
    world.daily("a")
    world.deploy()
    world.run_for("3h")
    world.act(PauseJobs(A))
    (world.home.root / "jobs/a.yaml").unlink()
    world.do(Deploy.of_files(world.context, allow_empty=True))
    world.run_for("2d")
    assert world.statuses(everything=True) == ["success"]
    world.daily("a")
    world.deploy()
    world.run_for("1d")
    assert world.state("a@last") == "waiting:job_paused"


def test_resume_counts_the_overdue_and_may_override_catch_up(world):
    world.daily("a", cron="0 * * * *")
    world.deploy()
    world.act(PauseJobs(A))
    world.run_until("2026-03-02T03:30")
    [change] = world.act(ResumeJobs(A, "latest")).changes
    assert change.detail == "3 overdue: 1 will run, 2 will be missed"
    assert world.statuses() == ["canceled", "canceled", "success"]


def test_stopping_records_the_slots_that_passed_unseen_and_starting_makes_none_up(world):
    world.daily("a")
    world.deploy()
    world.sleep_until("2026-03-04T12:00")
    world.act(StopJobs(A))
    world.run_for("2d")
    world.act(StartJobs(A))
    assert slots(world) == ["02T02:00", "03T02:00", "04T02:00", "07T02:00"]
    assert {row.instance.reason for row in world.rows()} == {"job_stopped"}


def change_at(world, moment, cron):
    world.run_until(f"2026-03-02T{moment}")
    world.daily("a", cron=cron)
    return world.deploy()


@pytest.mark.parametrize("by_rollback", [False, True])
@pytest.mark.parametrize(
    ("hour", "expected"),
    [
        (2, ["02T02:00", "02T12:01", "02T12:02", "03T02:00"]),
        (18, ["02T12:01", "02T12:02", "02T18:00", "03T18:00"]),
    ],
)
@pytest.mark.sqlite_only
def test_a_schedule_of_many_slots_that_is_taken_back_ends_at_once(world, hour, expected, by_rollback):
    world.daily("a", cron=f"0 {hour} * * *")
    world.daily("b", "depends_on: a", cron="0 20 * * *")
    world.deploy()
    change_at(world, "12:00", "* * * * *")
    world.run_until("2026-03-02T12:02:30")
    if by_rollback:
        world.do(Deploy.rollback(world.context))
    else:
        change_at(world, "12:02:40", f"0 {hour} * * *")
    world.run_until("2026-03-03T23:00")
    assert slots(world, "job:a status:success") == expected
    assert slots(world, "job:b status:success") == ["02T20:00", "03T20:00"]
    assert len(world.ran()) == 6


@pytest.mark.sqlite_only
def test_a_schedule_that_is_taken_back_stays_for_a_day_that_would_have_no_run(world):
    world.daily("a")
    world.deploy()
    change_at(world, "01:45", "30 * * * *")
    plan = change_at(world, "02:15", "0 2 * * *")
    assert "a keeps 22 slots of its old schedule" in " ".join(plan.notes)


@pytest.mark.sqlite_only
def test_the_slots_that_an_old_schedule_keeps_are_counted_shown_and_can_be_dropped(world):
    world.daily("a", cron="0 * * * *")
    world.deploy()
    [note] = change_at(world, "12:30", "0 2 * * *").notes
    assert "keeps 11 slots" in note and "`start: 2026-03-03`" in note
    [row] = job_rows(world.context, ["a"])
    assert row.schedule == "daily at 02:00, after 11 more slots of the old schedule"
    world.job("a", "schedule: {cron: '0 2 * * *', start: 2026-03-03}")
    assert not world.deploy().notes
    world.run_until("2026-03-03T12:00")
    assert [slot[8:] for slot in world.ran("{0.slot}")[-2:]] == ["02T12:00", "03T02:00"]


@pytest.mark.sqlite_only
def test_a_slot_that_a_request_saw_due_waits_for_its_time_again_once_the_clock_steps_back(world):
    world.daily("j", "confirm: true")
    world.job("other")
    world.deploy()
    world.settle()
    world.sleep_until("2026-03-02T02:30")
    world.do(RunJob("other"))
    world.sleep_until("2026-03-02T01:30")
    world.settle()
    assert world.state("j@today") == "waiting:time"
