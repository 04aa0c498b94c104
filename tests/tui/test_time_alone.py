"""What the passing of time changes shows within the minute, though nothing is written."""

import pytest

from batchdeck.diagnosis import forecasts
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.triage import as_of_now, triage
from batchdeck.operations.queries.why import why
from support.world import refs

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def night(world, monkeypatch):
    """At 02:30 a job of ten minutes has failed, and is due by 03:00. Each question counts as very costly."""
    monkeypatch.setattr("batchdeck.tui.kit.background._IDLE_SHARE", 10**9)
    world.settings('baselines: [{name: morning, jobs: [load], by: "03:00"}]')
    world.daily("load", "run: sleep 10m")
    world.deploy()
    world.run_until("2026-03-04T01:00")
    world.executor.failing = {"load"}
    world.run_until("2026-03-04T02:30")
    return world


async def test_a_problem_that_time_alone_makes_appears(night, sit_down):
    night.act(Ack(refs("load@last"), duration="1m"))
    async with sit_down(night.context) as user:
        await user.press("2")
        await user.sees("No open problems")
        revision = pulse(night.context).revision
        night.sleep_until("2026-03-04T02:31:01")
        await user.sees("Triage(1)", "✗ load")
        assert pulse(night.context).revision == revision


@pytest.mark.parametrize("view", ["1", "2"])
async def test_the_strip_says_when_it_has_become_too_late(night, sit_down, view):
    night.sleep_until("2026-03-04T02:49:59")
    async with sit_down(night.context) as user:
        await user.press(view)
        await user.sees("rerun by 02:50")
        night.sleep_until("2026-03-04T02:50:30")
        await user.sees("1m too late to make morning")


def test_a_ranking_follows_the_clock_until_something_is_written(night):
    earlier = triage(night.context)
    night.sleep_until("2026-03-04T02:50:30")
    later = as_of_now(night.context, earlier)
    assert later == triage(night.context)
    assert later[0].act_by.in_brief == "1m late"
    night.act(Ack(refs("load@last")))
    assert as_of_now(night.context, later) is None


def test_looks_share_their_outlooks_until_a_write_or_the_next_minute(night, monkeypatch):
    made, outlook = [], forecasts.outlook
    monkeypatch.setattr(forecasts, "outlook", lambda *given: made.append(given) or outlook(*given))
    shared = forecasts.SharedOutlooks()

    def forecasts_anew():
        made.clear()
        assert why(night.context, "load@last", outlooks=shared).at_risk == ["morning"]
        return bool(made)

    triage(night.context, outlooks=shared)
    night.sleep_until("2026-03-04T02:30:59")
    assert not forecasts_anew()
    night.sleep_until("2026-03-04T02:31")
    assert forecasts_anew()
    night.act(Ack(refs("load@last")))
    assert forecasts_anew()
