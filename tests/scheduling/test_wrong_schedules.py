"""Taking back a schedule of many slots a day that was deployed by mistake."""

import shlex

import pytest

from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs
from batchdeck.operations.finding import JobTargets, Targets
from support.world import refs

pytestmark = pytest.mark.sqlite_only

A = JobTargets(("a",))


def change_at(world, moment, cron):
    world.run_until(f"2026-03-02T{moment}")
    world.daily("a", cron=cron)
    return world.deploy()


def schedule(cron, zone):
    return f"schedule: {{cron: '{cron}', timezone: {zone}}}"


def slots_run(world):
    return [slot[8:] for slot in world.ran("{0.slot}")]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (2, 18, ["02T02:00", "02T12:01", "03T18:00"]),
        (18, 2, ["02T12:01", "02T18:00", "03T02:00"]),
    ],
)
def test_a_rollback_also_restores_a_new_time_that_had_not_begun(world, first, second, expected):
    world.daily("a", cron=f"0 {first} * * *")
    world.deploy()
    change_at(world, "11:00", f"0 {second} * * *")
    change_at(world, "12:00", "* * * * *")
    world.run_until("2026-03-02T12:01:30")
    world.do(Deploy.rollback(world.context))
    world.run_until("2026-03-03T23:00")
    assert slots_run(world) == expected


@pytest.mark.parametrize(("has_engine", "zone"), [(True, "UTC"), (False, "Asia/Kolkata")])
def test_its_overdue_slots_are_counted_with_a_command_that_blocks_nothing(world, has_engine, zone):
    world.job("a", schedule("0 20 * * *", zone))
    world.job("b", schedule("0 21 * * *", zone), "depends_on: a")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.job("a", schedule("* * * * *", zone))
    world.deploy()
    world.act(PauseJobs(A))
    (world.run_until if has_engine else world.sleep_until)("2026-03-02T13:00:30")
    [note] = [note for note in world.do(Deploy.rollback(world.context)).notes if "overdue" in note]
    assert note.startswith("a has 60 overdue slots") and "last slot" not in note

    command = note.split("`")[1]
    request = Succeed(Targets(where=shlex.split(command)[3]), force=True)
    assert request.command() == command
    assert len(world.do(request).changes) == 60
    world.act(ResumeJobs(A))
    world.run_until("2026-03-02T23:00")
    assert world.ran() == ["a", "b"]


def follow(world, plan):
    """Run the command that the plan advises, and return its note and how many slots that forces."""
    [note] = [note for note in plan.notes if "overdue" in note]
    where = shlex.split(note.split("`")[1])[3]
    return note, len(world.do(Succeed(Targets(where=where), force=True)).changes)


def hourly_by_mistake(world, catchup="all"):
    world.job("a", f"schedule: {{cron: '0 2 * * *', catchup: {catchup}}}")
    world.daily("b", "depends_on: a", cron="0 5 * * *")
    world.deploy()
    world.act(PauseJobs(A))
    world.run_until("2026-03-02T00:15")
    world.job("a", f"schedule: {{cron: '0 * * * *', catchup: {catchup}}}")
    world.deploy()


@pytest.mark.parametrize("has_engine", [True, False])
def test_the_command_leaves_a_slot_of_each_date_that_has_no_run(world, has_engine):
    hourly_by_mistake(world)
    (world.run_until if has_engine else world.sleep_until)("2026-03-03T05:15")
    note, forced = follow(world, world.do(Deploy.rollback(world.context)))
    assert "has 29 overdue slots" in note and "rid of 27" in note and forced == 27
    assert "2026-03-02, 2026-03-03" in note
    world.run_for("1m")
    assert world.ran() == []
    world.act(ResumeJobs(A))
    world.run_for("10m")
    assert sorted(world.ran("{0.job}@{0.slot}")) == [
        "a@2026-03-02T23:00",
        "a@2026-03-03T05:00",
        "b@2026-03-02T05:00",
        "b@2026-03-03T05:00",
    ]


@pytest.mark.parametrize("catchup", ["latest", "none"])
def test_no_date_is_green_if_catchup_misses_the_slot_that_was_left(world, catchup):
    hourly_by_mistake(world, catchup)
    world.run_until("2026-03-03T05:15")
    follow(world, world.do(Deploy.rollback(world.context)))
    world.act(ResumeJobs(A))
    world.run_for("10m")
    assert "b@2026-03-02T05:00" not in world.ran("{0.job}@{0.slot}")


def test_a_date_that_has_had_a_run_keeps_no_slot(world):
    world.daily("a")
    world.deploy()
    change_at(world, "03:10", "0 * * * *")
    world.act(PauseJobs(A))
    note, forced = follow(world, change_at(world, "06:15", "0 2 * * *"))
    assert forced == 3 and "last slot" not in note


def test_the_only_slot_of_a_date_gets_no_command(world):
    world.daily("a")
    world.deploy()
    world.act(PauseJobs(A))
    change_at(world, "01:00", "30 2-23 * * *")
    notes = " ".join(change_at(world, "03:00", "0 2 * * *").notes)
    assert "last slot of 2026-03-02" in notes and "succeed" not in notes


def test_the_slots_of_a_frozen_job_count_but_not_one_that_was_frozen_singly(world):
    world.daily("a", cron="0 18 * * *")
    world.deploy()
    change_at(world, "00:15", "0 * * * *")
    world.act(Freeze(refs("a@2026-03-02T03:00")))
    world.act(FreezeJobs(A))
    note, forced = follow(world, change_at(world, "05:15", "0 18 * * *"))
    assert "4 overdue slots of its old schedule, still frozen" in note and forced == 4
    assert world.statuses("time:2026-03-02T03:00") == ["frozen"]
