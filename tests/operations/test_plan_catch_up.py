"""A plan that lets instances go says which of them the engine then gives up. The engine is run to see."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Confirm
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.emits import Emit
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs
from batchdeck.operations.finding import JobTargets, Targets
from support.plan_law import effects_by_job
from support.world import refs

UP = JobTargets(("up",))
NO_CATCHUP = 'schedule: {cron: "0 2 * * *", catchup: none}'


def reasons(world, job):
    rows = sorted(world.rows(f"job:{job} status:canceled", everything=True), key=lambda row: row.id)
    return [world.state(row.id) for row in rows]


@pytest.mark.parametrize(
    ("pause", "resume"), [(PauseJobs(UP), ResumeJobs(UP)), (PauseEngine(), ResumeEngine())]
)
def test_a_resume_says_what_overlap_skips(world, pause, resume):
    world.daily("up", "run: sleep 1m", "overlap: skip", cron="0 1-23/4 * * *")
    world.daily("down", "depends_on: up", cron="5 1-23/4 * * *")
    world.deploy()
    world.act(pause)
    world.run_until("2026-03-02T14:00")
    said = effects_by_job(world, resume)
    assert (said["skips"], said["blocks"]) == (["up", "up"], ["down", "down"])
    world.run_for("1h")
    assert reasons(world, "up") == ["canceled:skipped"] * 2
    assert sorted(world.ran()) == ["down", "down", "up", "up"]


def test_a_resume_of_a_job_and_its_dependant_counts_the_blocked_slots(world):
    world.job("up", 'schedule: {cron: "0 2 * * *", catchup: latest}')
    world.job("down", 'schedule: {cron: "0 3 * * *", catchup: all}', "depends_on: up")
    world.deploy()
    both = JobTargets(("up", "down"))
    world.act(PauseJobs(both))
    world.run_until("2026-03-04T04:00")
    assert {change.name: change.detail for change in world.act(ResumeJobs(both)).changes} == {
        "up": "3 overdue: 1 will run, 2 will be missed",
        "down": "3 overdue: 1 will run, 0 will be missed, 2 blocked",
    }
    assert world.ran() == ["up", "down"]


def test_a_bulk_confirmation_says_what_overlap_skips(world):
    world.daily("up", "run: sleep 1m", "overlap: skip", "confirm: true", cron="0 1-23/4 * * *")
    world.deploy()
    world.run_until("2026-03-02T14:00")
    assert effects_by_job(world, Confirm(Targets(where="job:up"))) == {"skips": ["up", "up"]}
    world.run_for("1h")
    assert world.ran() == ["up", "up"]


@pytest.mark.parametrize("is_paused", [True, False])
def test_a_guarded_slot_that_a_backfill_has_done_is_said_to_be_canceled(world, is_paused):
    world.daily("up", "rerun: never", f"confirm: {not is_paused}")
    world.daily("down", "depends_on: up")
    world.deploy()
    if is_paused:
        world.act(PauseJobs(UP))
    world.run_until("2026-03-02T03:00")
    scheduled = world.row("up@last").id
    [member] = world.act(StartBackfill(BackfillSpec("up", Period(slots="2026-03-02")))).changes
    request = ResumeJobs(UP)
    if not is_paused:
        world.act(Confirm(refs(member.id)))
        request = Confirm(refs(scheduled))
    world.run_for("1h")
    if is_paused:
        assert world.plan(request).changes[0].detail == "1 overdue: 0 will run, 0 will be missed, 1 canceled"
    assert effects_by_job(world, request) == {"cancels as guarded": ["up"]}
    world.run_for("1h")
    assert world.state(scheduled) == "canceled:guarded"


def test_a_resume_promises_nothing_of_what_its_upstream_cancels(world):
    world.daily("source", "run: exit 1")
    world.daily("up", "depends_on: {job: source, on_failure: cancel}")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.act(PauseJobs(UP))
    world.run_until("2026-03-02T03:00")
    assert effects_by_job(world, ResumeJobs(UP)) == {"cancels for their upstream": ["up"], "blocks": ["down"]}


def test_resuming_the_engine_says_what_is_missed(world):
    world.job("up", NO_CATCHUP)
    world.daily("down", "depends_on: up")
    world.deploy()
    world.act(PauseEngine())
    world.sleep_until("2026-03-03T03:00")
    plan = world.plan(ResumeEngine())
    assert [(effect.verb, effect.total) for effect in plan.effects] == [("misses", 2), ("blocks", 1)]
    assert "Blocks 1 new instance: down@2026-03-03T02:00." in plan.notes
    effects_by_job(world, ResumeEngine())
    world.run_for("1h")
    assert reasons(world, "up") == ["canceled:missed"] * 2 and not world.ran()


def test_a_deploy_since_a_date_says_what_is_missed_and_blocked(world):
    world.job("up", NO_CATCHUP)
    world.daily("down", "depends_on: up")
    world.daily("end", "depends_on: down")
    world.daily("tolerant", "depends_on: {job: up, on_failure: continue}")
    done = world.deploy(since="2026-02-28")
    assert [(effect.verb, effect.total, effect.ids) for effect in done.effects] == [("misses", 2, [])]
    assert any(note.startswith("Blocks 4 new instances: down@2026-02-28") for note in done.notes)
    world.run_for("1h")
    assert world.ran() == ["tolerant", "tolerant"]


def test_a_confirmation_says_that_an_event_with_the_next_turn_has_the_oldest_slot_skipped_too(world):
    lines = ("trigger: {event: ready}", "confirm: true", "overlap: skip", "run: sleep 1m")
    world.daily("j", *lines, cron="0 1-4 * * *")
    world.deploy()
    world.run_until("2026-03-02T01:30")
    world.act(Emit("ready"))
    world.act(Confirm(refs("j@2026-03-02T01:00")))
    world.run_until("2026-03-02T04:30")
    said = effects_by_job(world, Confirm(Targets(where="status:waiting time:2026-03-02")))
    world.run_for("10m")
    assert (said["skips"], reasons(world, "j")) == (["j", "j"], ["canceled:skipped"] * 2)
