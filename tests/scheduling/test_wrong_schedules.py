"""Taking back a schedule of many slots a day that was deployed by mistake."""

import shlex

import pytest

from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs
from batchdeck.operations.finding import JobTargets, Targets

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
    assert note.startswith("a has 60 overdue slots") and "no run" not in note

    command = note.split("`")[1]
    request = Succeed(Targets(where=shlex.split(command)[3]), force=True)
    assert request.command() == command
    assert len(world.do(request).changes) == 60
    world.act(ResumeJobs(A))
    world.run_until("2026-03-02T23:00")
    assert world.ran() == ["a", "b"]


def test_the_plan_says_if_the_day_has_no_other_slot(world):
    world.daily("a")
    world.deploy()
    world.act(PauseJobs(A))
    change_at(world, "01:00", "30 * * * *")
    plan = change_at(world, "03:00", "0 2 * * *")
    assert "The job then has no run on 2026-03-02." in " ".join(plan.notes)
