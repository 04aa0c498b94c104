"""A backfill of a slot whose own instance is frozen, or still waits."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, UnfreezeJobs
from batchdeck.operations.finding import JobTargets
from support.world import refs

PAY = JobTargets(("pay",))


def backfill(job="pay", slots="today", **options):
    return StartBackfill(BackfillSpec(job, Period(slots=slots), **options))


@pytest.fixture
def frozen(world):
    world.daily("load")
    world.daily("pay", "depends_on: load")
    world.deploy()
    world.do(Freeze(refs("pay@2026-03-02")), note="paid by hand")
    world.run_for("3h")
    return world


@pytest.mark.parametrize("asked", [backfill(), backfill(missing=True), backfill("load", downstream=True)])
def test_a_slot_that_was_frozen_singly_is_refused_with_its_note(frozen, asked):
    [refusal] = frozen.do(asked).refused
    assert refusal.name.startswith("pay@2026-03-02")
    assert refusal.reason.startswith('its slot is frozen; --force overrides that. The note on it: "paid by')
    frozen.run_for("1h")
    assert "pay" not in frozen.ran()


@pytest.mark.sqlite_only
def test_force_runs_a_frozen_slot_and_quotes_its_note(frozen):
    notes = "\n".join(frozen.plan(backfill(force=True)).notes)
    assert '"paid by hand"' in notes
    assert "--force passes the freeze of pay@2026-03-02" in notes
    frozen.act(backfill(force=True))
    frozen.run_for("1h")
    assert frozen.ran() == ["load", "pay"]


@pytest.fixture
def parents(world):
    world.daily("pay")
    world.job("middle", "nodes: [{name: s, job: pay}]")
    world.job("top", 'schedule: "0 1 * * *"', "autostart: false", "nodes: [{name: s, job: middle}]")
    world.deploy()
    return world


@pytest.mark.sqlite_only
def test_a_frozen_slot_of_a_subjob_refuses_the_parent_for_that_date(parents):
    parents.do(Freeze(refs("pay@2026-03-02")), note="paid by hand")
    parents.run_for("3h")
    plan = parents.plan(backfill("top", slots="yesterday..today"))
    assert [change.name for change in plan.changes] == ["top@2026-03-01T01:00"]
    [refusal] = plan.refused
    assert refusal.reason.startswith("pay@2026-03-02T02:00, a slot of its subjob, is frozen; --force")
    assert '"paid by hand"' in refusal.reason

    notes = "\n".join(parents.do(backfill("top", force=True)).notes)
    assert "left a note on pay@2026-03-02T02:00" in notes
    assert "--force passes the freeze of pay@2026-03-02" in notes
    parents.run_for("1h")
    assert parents.ran() == ["pay"]


@pytest.mark.sqlite_only
def test_the_plan_names_a_waiting_slot_of_a_subjob(parents):
    parents.act(PauseJobs(PAY))
    parents.run_for("3h")
    notes = "\n".join(parents.plan(backfill("top", missing=True)).notes)
    assert "pay@2026-03-02T02:00 will run twice: as a subjob" in notes


@pytest.mark.sqlite_only
def test_a_backfill_makes_up_for_what_a_lifted_job_freeze_left(world):
    world.daily("pay")
    world.deploy()
    world.act(FreezeJobs(PAY))
    world.run_for("3h")
    world.act(UnfreezeJobs(PAY))
    world.act(backfill(missing=True))
    world.run_for("1h")
    assert world.ran() == ["pay"]


@pytest.mark.sqlite_only
def test_missing_leaves_a_waiting_slot_to_its_schedule(world):
    world.daily("pay")
    world.deploy()
    world.act(PauseJobs(PAY))
    world.run_for("3h")
    assert any("will run twice" in note for note in world.plan(backfill()).notes)

    done = world.do(backfill(missing=True))
    assert not done.changes
    assert done.notes[0].startswith("Left out, as the scheduled instance is still waiting to run: pay@")
    world.act(ResumeJobs(PAY))
    world.run_for("1h")
    assert world.ran() == ["pay"]


@pytest.mark.sqlite_only
def test_missing_takes_what_catchup_will_miss_though_no_engine_has_run(world):
    world.job("pay", 'schedule: {cron: "0 2 * * *", catchup: latest}', "run: sleep 1m")
    world.deploy()
    world.sleep_until("2026-03-06T03:00")
    plan = world.plan(backfill(slots="2026-03-02..today", missing=True))
    assert [change.subject.slot.day.day for change in plan.changes] == [2, 3, 4, 5]
