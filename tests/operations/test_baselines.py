"""load (02:00, 1h) and rates (01:00, 10m) feed merge (02:30, 30m), which feeds report (04:00, 20m)."""

import pytest

from batchdeck.operations.changes.engine import PauseEngine
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import triage
from batchdeck.operations.queries.baselines import baselines
from support.world import refs


@pytest.fixture
def night(world):
    world.settings("baselines: {name: b, jobs: report, by: '06:00', margin: 30m, priority: 8}")
    world.daily("load", "run: sleep 1h")
    world.daily("rates", "run: sleep 10m", cron="0 1 * * *")
    world.daily("merge", "run: sleep 30m", "depends_on: [load, rates]", cron="30 2 * * *")
    world.daily("report", "run: sleep 20m", "depends_on: merge", cron="0 4 * * *")
    world.daily("other", "run: exit 1")
    for name in ("x", "y", "z"):
        world.daily(name, "depends_on: other")
    world.deploy()
    return world


def forecast(world, when, day=None):
    world.run_until(f"2026-03-{when}")
    found = baselines(world.context, day)[0].to_json()
    return found["state"], found["predicted_at"] and found["predicted_at"][11:16], found["critical_path"]


def test_an_ordinary_night(night):
    path = ["load", "merge", "report"]
    assert forecast(night, "02T00:30")[:2] == ("unknown", None)
    assert forecast(night, "03T00:30") == ("safe", "04:20", path)
    assert forecast(night, "03T00:30", "2026-03-09") == ("safe", "04:20", path)
    assert forecast(night, "03T09:00") == ("met", "04:20", ["report"])


def test_an_ancestor_that_runs_long_moves_the_finish_until_it_is_at_risk(night):
    night.run_for("1d")
    night.daily("load", "run: sleep 5h")
    night.deploy()
    assert forecast(night, "03T03:50")[:2] == ("safe", "04:40")  # now + 30m + 20m
    assert forecast(night, "03T04:01")[:2] == ("at_risk", "04:51")  # load has become slow
    assert forecast(night, "03T06:01")[0] == forecast(night, "03T12:00")[0] == "breached"


def test_a_finish_inside_the_margin_is_at_risk(night):
    night.run_for("1d")
    night.executor.failing = {"rates"}
    assert forecast(night, "03T01:11") == ("at_risk", "04:20", ["rates", "merge", "report"])
    night.run_until("2026-03-03T04:45")
    worst = triage.triage(night.context)[0]
    assert (worst.cause.job.name, worst.at_risk) == ("rates", ["b"])
    night.act(Succeed(refs("rates@last")))
    assert forecast(night, "03T04:46") == ("at_risk", "05:35", ["merge", "report"])


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("pause", "reason"),
    [
        (PauseEngine(), "rates waits for the engine to be resumed"),
        (PauseJobs(JobTargets(("merge",))), "merge is paused"),
    ],
)
def test_it_is_not_safe_while_a_pause_is_in_its_way(night, pause, reason):
    night.run_until("2026-03-03T00:20")
    night.act(pause)
    assert forecast(night, "03T00:30")[:2] == ("unknown", None)
    assert baselines(night.context)[0].reason == reason
    assert forecast(night, "03T00:30", "2026-03-09")[0] == "unknown"
    assert forecast(night, "03T00:30", "2026-03-02")[0] == "met"
    assert forecast(night, "03T05:00")[0] == "at_risk"


def test_its_priority_reaches_its_ancestors(night):
    priorities = {
        row.job.name: row.instance.priority for row in night.rows("load,rates,report,other is:future")
    }
    assert priorities == {"load": 8, "rates": 8, "report": 8, "other": 5}


@pytest.mark.sqlite_only
def test_dry_run_true_does_not_meet_a_baseline(night):
    night.daily("report", "dry_run: true", cron="0 4 * * *")
    night.deploy()
    states = [forecast(night, f"02T{clock}")[0] for clock in ("05:00", "05:45", "06:01")]
    assert states == ["unknown", "at_risk", "breached"]
    assert "`dry_run: true`" in baselines(night.context)[0].reason


@pytest.mark.sqlite_only
def test_a_baseline_that_was_met_says_that_its_result_is_stale(night):
    night.run_until("2026-03-02T07:00")
    night.act(Rerun(refs("merge@last")))
    assert forecast(night, "02T08:00")[0] == "met"
    assert baselines(night.context)[0].reason == "report is stale: its upstream has changed"
