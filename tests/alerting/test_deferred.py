"""An alert that waits for the end of quiet hours, or as a reminder, is dropped only with its trouble."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.queries.alerts import list_alerts
from support.paging import deliver
from support.servers import webhook
from support.world import refs

pytestmark = pytest.mark.sqlite_only

QUIET = "quiet: 23:00-07:00"
SLOT = refs("a@2026-03-02")
FAILED = "a@2026-03-02T02:00 failed"


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def deploy_rule(world, hook, rule, name="r"):
    rules = f"alerts: {{name: {name}, to: hook, where: 'job:a', {rule}}}" * bool(rule)
    world.settings(f"channels: {{hook: '{hook.url}'}}\n{rules}")
    world.deploy()


def heard_by(world, hook, time):
    world.run_until(f"2026-03-02T{time}")
    deliver(world)
    return [message["title"] for message in hook.messages]


def fail_at_night(world, hook, rule=f"on: failed, {QUIET}", job="run: sleep 10m; exit 1"):
    world.daily("a", job)
    deploy_rule(world, hook, rule)
    heard_by(world, hook, "03:00")


def states(world):
    return [row.state for row in reversed(list_alerts(world.context))]


@pytest.mark.parametrize("dependant_at", [None, 2, 9])
def test_a_rerun_that_fails_again_leaves_one_message(world, hook, dependant_at):
    if dependant_at:
        world.daily("b", "depends_on: a", cron=f"0 {dependant_at} * * *")
    fail_at_night(world, hook)
    world.act(Rerun(SLOT))
    assert heard_by(world, hook, "06:00") == []
    assert heard_by(world, hook, "07:00") == heard_by(world, hook, "12:00") == [FAILED]
    assert len(states(world)) == 1 + (dependant_at == 2)


@pytest.mark.parametrize(("ending", "titles"), [("exit 1", [FAILED]), ("true", [])])
@pytest.mark.postgres_too
def test_it_waits_for_a_rerun_that_outlasts_the_quiet_hours(world, hook, ending, titles):
    fail_at_night(world, hook)
    world.daily("a", f"run: sleep 5h; {ending}")
    world.deploy()
    world.act(Rerun(SLOT))
    assert (heard_by(world, hook, "07:30"), states(world)) == ([], ["deferred"])
    assert heard_by(world, hook, "09:00") == titles
    assert states(world) == ["sent" if titles else "dropped"]


@pytest.mark.parametrize(("withdrawal", "titles"), [(Undo(), [FAILED]), (Stop(SLOT), [])])
def test_an_undone_rerun_leaves_the_failure_and_a_stopped_one_closes_it(world, hook, withdrawal, titles):
    fail_at_night(world, hook)
    world.act(AddHold("h", "job:a", "+1d"))
    world.act(Rerun(SLOT))
    assert heard_by(world, hook, "07:30") == []
    world.act(withdrawal)
    assert heard_by(world, hook, "07:35") == titles


@pytest.mark.parametrize(("ending", "messages"), [("exit 1", 1), ("true", 0)])
def test_a_backfill_of_the_slot_counts_as_a_rerun(world, hook, ending, messages):
    fail_at_night(world, hook)
    world.daily("a", f"run: sleep 5h; {ending}")
    world.deploy()
    world.act(StartBackfill(BackfillSpec("a", Period(slots="2026-03-02"))))
    assert heard_by(world, hook, "07:30") == []
    assert len(heard_by(world, hook, "09:00")) == messages


def test_a_backfill_that_has_not_started_does_not_keep_it_back(world, hook):
    fail_at_night(world, hook)
    world.act(AddHold("h", "job:a", "+1d"))
    world.act(StartBackfill(BackfillSpec("a", Period(slots="2026-03-02"))))
    assert heard_by(world, hook, "07:30") == [FAILED]


@pytest.mark.parametrize(("duration", "titles"), [("5h", [FAILED]), (None, [])])
def test_an_ack_keeps_it_back_for_as_long_as_it_lasts(world, hook, duration, titles):
    fail_at_night(world, hook)
    world.act(Ack(SLOT, duration))
    assert heard_by(world, hook, "07:30") == []
    assert heard_by(world, hook, "08:05") == titles


def test_reminders_are_deferred_until_they_go_and_outlast_a_failed_rerun(world, hook):
    fail_at_night(world, hook, "on: failed, repeat: {times: 1, every: 1h}")
    assert states(world) == ["sent", "deferred"]
    world.act(Rerun(SLOT))
    assert heard_by(world, hook, "04:30") == [FAILED, f"{FAILED} (reminder 1)"]
    assert states(world) == ["sent", "sent"]


def test_a_reminder_that_does_not_get_through_backs_off(world, hook):
    fail_at_night(world, hook, "on: failed, repeat: {times: 1, every: 1h}")
    hook.status = 503
    heard_by(world, hook, "04:30")
    assert states(world) == ["sent", "retrying"]


@pytest.mark.parametrize("is_removed", [False, True])
@pytest.mark.parametrize(
    ("events", "job"),
    [
        ("on: failed", "run: exit 1"),
        ("on: unfinished, by: '02:30'", "confirm: true"),
        ("on: overrun, after: 30m", "run: sleep 1d"),
    ],
)
def test_it_outlives_its_rule(world, hook, events, job, is_removed):
    rule = f"{events}, {QUIET}"
    fail_at_night(world, hook, rule, job)
    deploy_rule(world, hook, "" if is_removed else rule, name="renamed")
    assert heard_by(world, hook, "06:00") == []
    assert len(heard_by(world, hook, "07:05")) == len(heard_by(world, hook, "09:00")) == 1
