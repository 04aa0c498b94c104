"""load (02:00, 1h) feeds merge (02:30, 30m), which feeds report (04:00, 20m), which is promised by 06:00."""

import pytest

from batchdeck.alerting.messages import message_for
from batchdeck.diagnosis import predictions
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import listing, triage
from batchdeck.operations.queries.triage_groups import grouped
from batchdeck.operations.queries.why import why
from batchdeck.store import alerts
from support.world import refs


@pytest.fixture
def night(world):
    world.settings(
        """
        channels: {ops: 'json://127.0.0.1:1'}
        baselines: {name: finance, jobs: report, by: '06:00', to: ops}
        alerts: [{name: all, on: failed, to: ops}]"""
    )
    world.daily("load", "run: sleep 1h")
    world.daily("merge", "run: sleep 30m", "depends_on: load", cron="30 2 * * *")
    world.daily("report", "run: sleep 20m", "depends_on: merge", cron="0 4 * * *")
    world.deploy()
    return world


def finish(world, ref):
    return why(world.context, ref).row.finish_in_words


def column(world, text):
    rows = listing.predicted(world.context, world.rows(text, everything=True))
    return [row.finish_in_brief for row in rows]


def test_a_finish_is_predicted_unless_it_cannot_be_known(night, monkeypatch):
    night.run_until("2026-03-02T02:10")
    assert finish(night, "report@2026-03-02") == "No finish can be predicted: it has no history."
    night.run_until("2026-03-03T02:10")
    assert column(night, "biz:2026-03-02") == ["03:00", "03:30", "04:20"]
    assert column(night, "biz:2026-03-01") == ["", "", ""]
    assert finish(night, "merge@2026-03-03") == "It should finish today 03:30."
    as_json = why(night.context, "report@2026-03-03").to_json()["instance"]
    assert (as_json["predicted_at"], as_json["prediction_note"]) == ("2026-03-03T04:20:00.000+00:00", None)

    with monkeypatch.context() as patch:
        patch.setattr(predictions, "MOST_STEPS", 0)
        assert column(night, "biz:2026-03-02 job:load,report") == ["03:00", "?"]
    night.act(PauseJobs(JobTargets(("merge",))))
    assert finish(night, "report@2026-03-03") == "No finish can be predicted: merge is paused."


@pytest.mark.sqlite_only
def test_a_run_that_takes_long_or_waits_in_line_has_only_an_earliest_finish(world):
    world.daily("hourly", "run: sleep 40m", cron="0 * * * *")
    world.deploy()
    world.run_until("2026-03-02T03:50")
    world.daily("hourly", "run: sleep 70m", cron="0 * * * *")
    world.deploy()
    world.run_until("2026-03-02T04:50")
    expected = "It should finish today 04:50 at the earliest: it is taking longer than usual."
    assert finish(world, "hourly@2026-03-02T04:00") == expected
    world.run_until("2026-03-02T05:05")
    assert column(world, "status:waiting !is:future") == ["05:45+"]


@pytest.mark.sqlite_only
def test_a_problem_says_the_latest_moment_to_act(night):
    night.run_until("2026-03-03T00:00")
    night.executor.failing.add("load")
    night.run_until("2026-03-03T03:30")
    in_time = "rerun by 04:10 to make finance at 06:00"
    assert triage.triage(night.context)[0].to_json()["act_by"] == {
        "at": "2026-03-03T04:10:00+00:00",
        "late_seconds": 0,
        "baseline": "finance",
        "deadline": "2026-03-03T06:00:00+00:00",
        "message": in_time,
    }
    assert why(night.context, "report@2026-03-03").act_by.words == in_time
    assert finish(night, "report@2026-03-03") == "No finish can be predicted: load is failed."
    with night.transactions.read() as tx:
        alert = alerts.about(tx.db, night.row("load@2026-03-03").id)[0]
        assert f"{in_time.capitalize()}." in [line.text for line in message_for(tx, alert, None).lines]

    night.run_until("2026-03-03T04:22")
    assert triage.triage(night.context)[0].act_by.words == "12m too late to make finance at 06:00"
    night.act(AddHold("upgrade", "job:report", "08:00"))
    assert triage.triage(night.context)[0].act_by.words.endswith("at 06:00 while the hold upgrade lasts")


@pytest.mark.sqlite_only
def test_a_group_shows_the_moment_of_its_most_pressing_cause(world):
    world.settings("baselines: {name: finance, jobs: [long, short], by: '06:00'}")
    world.daily("long", "run: sleep 2h; echo ERROR vault is down")
    world.daily("short", "run: sleep 10m; echo ERROR vault is down")
    world.deploy()
    world.run_until("2026-03-03T00:00")
    world.executor.failing |= {"long", "short"}
    world.run_until("2026-03-03T04:05")
    (group,) = grouped(triage.triage(world.context))
    assert sorted(member.act_by.in_brief for member in group.members) == ["05:50", "5m late"]
    assert group.act_by.words == "5m too late to make finance at 06:00"


@pytest.mark.sqlite_only
def test_the_later_dates_of_a_failed_backfill_have_no_finish(night):
    night.run_until("2026-03-02T12:00")
    night.executor.failing.add("load@2026-02-20")
    night.act(StartBackfill(BackfillSpec("load", Period(slots="2026-02-20..2026-02-21"))))
    assert column(night, "kind:backfill") == ["13:00", "13:00+"]
    night.run_for("61m")
    assert column(night, "kind:backfill") == ["", "?"]


@pytest.mark.sqlite_only
def test_the_latest_moment_and_the_finish_count_places(world):
    world.settings(
        "resource_groups: {default: {slots: 2}}\nbaselines: {name: finance, jobs: end, by: '06:00'}"
    )
    world.daily("top", "run: sleep 10m")
    middles = [f"middle{number}" for number in range(6)]
    for name in middles:
        world.daily(name, "depends_on: top", "run: sleep 10m")
    world.daily("end", f"depends_on: [{', '.join(middles)}]", "run: sleep 10m")
    world.deploy()
    world.run_until("2026-03-03T00:00")
    world.executor.failing.add("top")
    world.run_until("2026-03-03T05:10")
    assert triage.triage(world.context)[0].act_by.words == "rerun by 05:10 to make finance at 06:00"
    world.executor.failing.clear()
    world.act(Rerun(refs("top@2026-03-03")))
    assert column(world, "biz:2026-03-02 job:end") == ["06:00+"]
    world.run_until("2026-03-03T06:00:01")
    assert world.state("end@2026-03-03") == "success"


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("delay", "ends", "is_late"), [("5m", "04:25+", False), ("3h", "07:20+", True)])
def test_a_retry_delay_counts(night, delay, ends, is_late):
    night.daily("load", "run: sleep 1h", "retries: 1", f"retry_delay: {delay}")
    night.daily("report", "run: sleep 20m", "depends_on: load")
    night.deploy()
    night.run_until("2026-03-03T00:00")
    night.executor.failing.add("load")
    night.run_until("2026-03-03T03:01")
    assert column(night, "biz:2026-03-02 job:report") == [ends]
    advice = [incident.act_by.words for incident in triage.triage(night.context)]
    assert advice == ["stop and rerun by 04:40 to make finance at 06:00"] * is_late
    assert triage.triage(night.context, text="job:merge") == []


@pytest.mark.sqlite_only
def test_a_past_deadline_does_not_speak_for_a_group_or_blame_a_later_hold(world):
    world.settings("baselines: {name: finance, jobs: report, by: '06:00'}")
    world.daily("load", "run: echo ERROR vault is down; exit 1")
    world.daily("report", "depends_on: load")
    world.deploy()
    world.run_until("2026-03-03T05:00")
    world.act(AddHold("upgrade", "job:load", "05:20"))
    (group,) = grouped(triage.triage(world.context))
    (past,) = [member.act_by for member in group.members if member.act_by]
    assert past.words == "23h20m too late to make finance at yesterday 06:00"
    assert (group.at_risk, group.act_by) == (["finance"], None)


def test_a_row_that_has_started_since_it_was_read_gets_no_prediction(world):
    world.job("load", 'schedule: "0 * * * *"', "run: sleep 90m")
    world.deploy()
    world.run_until("2026-03-02T02:10")
    [waiting] = world.rows("status:waiting")
    assert waiting.instance.waiting_for == "overlap"
    world.run_for("70m")
    assert world.state(str(waiting.id)) == "running"
    assert [row.finish_in_brief for row in listing.predicted(world.context, [waiting])] == [""]
