"""Rules, repeats, quiet hours and digests, on the fake clock, delivered to a real webhook."""

import pytest

from batchdeck.alerting.courier import Courier
from batchdeck.model.alerts import Event
from batchdeck.model.errors import InvalidInput
from batchdeck.operations.changes import alerts
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.emits import Emit
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.alerts import list_alerts
from support.servers import webhook
from support.world import refs


@pytest.fixture
def hook(world):
    with webhook() as server:

        def configure(rule="", more=""):
            rules = f"alerts: {{name: r, to: hook, {rule}}}" * bool(rule)
            world.settings(f"channels: {{hook: '{server.url}'}}\n{rules}\n{more}")
            world.deploy()

        def after(duration):
            """The titles of what has arrived since the last call."""
            world.run_for(duration)
            courier, known = Courier(world.transactions), len(server.messages)
            courier.watch()
            world.run_for("3s")
            courier.send_due()
            courier.join()
            return [message["title"].replace("@2026-03-", " ") for message in server.messages[known:]]

        server.configure, server.after = configure, after
        yield server


def test_a_message_lets_its_reader_act(world, hook):
    world.daily("load", "runbook: https://wiki.example.com/load", "run: echo quota exceeded; exit 3")
    world.daily("report", "depends_on: load")
    hook.configure("on: failed")
    assert hook.after("3h") == ["load 02T02:00 failed"]
    for part in (
        "main: exit 3",
        "quota exceeded",
        "batchdeck rerun load@",
        "Blocks 1 instance: report@",
        "wiki.example.com",
    ):
        assert part in hook.messages[0]["message"]
    assert [row.job.name for row in world.rows("is:alerted")] == ["load"]


@pytest.mark.parametrize(
    ("rule", "job", "title"),
    [
        ("on: success", "", "succeeded"),
        ("on: failed", "nodes: {name: n, run: exit 1, on_failure: suspend}", "failed"),
        ("on: confirm", "confirm: true", "needs confirmation"),
        ("on: overrun, after: 30m", "run: sleep 1d", "has overrun 30m"),
        ("on: unfinished, by: '02:45'", "confirm: true", "is unfinished at 2026-03-02 02:45"),
    ],
)
def test_each_event_is_raised_once(world, hook, rule, job, title):
    world.daily("a", job)
    hook.configure(rule)
    assert [hook.after("1h"), hook.after("2h"), hook.after("1h")] == [[], [f"a 02T02:00 {title}"], []]


@pytest.mark.sqlite_only
def test_a_message_quotes_no_rows(world, hook):
    world.daily("a", "run: echo checking; echo | Ann Lee | Fatal debt; exit 1")
    hook.configure("on: failed")
    assert hook.after("3h") == ["a 02T02:00 failed"]
    assert "  | checking" in hook.messages[0]["message"]
    assert "Ann Lee" not in str(hook.messages)


def test_slow_and_canceled(world, hook):
    world.daily("a", "run: sleep 1m")
    hook.configure("on: [slow, canceled]")
    world.run_for("1d")
    world.daily("a", "run: sleep 1d")
    world.deploy()
    assert hook.after("123m") == ["a 03T02:00 is slow"]
    world.act(Stop(refs("a@last")))
    assert hook.after("1m") == ["a 03T02:00 was canceled"]


def test_rules_cover_only_real_scheduled_instances_that_match(world, hook):
    world.daily("mine", "project: sales", cron="0 2 * * SUN")
    world.daily("theirs")
    hook.configure("on: success, where: 'project:sales'")
    world.act(RunJob("mine"))
    assert hook.after("3h") == []


@pytest.mark.parametrize(("blocks", "again"), [(False, []), (True, ["a 02T02:00 failed"])])
def test_a_rerun_is_quiet_unless_it_recovers_or_blocks(world, hook, blocks, again):
    world.daily("a")
    world.daily("b", "depends_on: a" * blocks)
    hook.configure("on: [failed, success, recovered], where: 'job:a'")
    world.executor.failing = {"a"}
    hook.after("3h")
    world.act(Rerun(refs("a@last")))
    assert hook.after("1m") == again
    world.executor.failing = set()
    world.act(Rerun(refs("a@last")))
    assert hook.after("1m") == ["a 02T02:00 recovered"]


def test_repeats_end_at_their_count_or_with_ack(world, hook):
    world.daily("a", "run: exit 1")
    hook.configure("on: failed, repeat: {times: 2, every: 30m}")
    assert [len(hook.after(wait)) for wait in ("2h", "20m", "11m", "31m", "31m", "23h")] == [1, 0, 1, 1, 0, 1]
    world.act(Ack(refs("a@last")))
    assert hook.after("1h") == []


def test_quiet_hours_defer_an_alert_and_drop_it_if_the_problem_ends(world, hook):
    for name in ("stays", "heals"):
        world.daily(name)
    hook.configure("on: failed, quiet: 23:00-07:00")
    world.executor.failing = {"stays", "heals"}
    assert hook.after("3h") == []
    world.executor.failing = set()
    world.act(Rerun(refs("heals@last")))
    assert hook.after("4h") == ["stays 02T02:00 failed"]
    assert {row.job: row.state for row in list_alerts(world.context)} == {
        "stays": "sent",
        "heals": "dropped",
    }


def test_delivery_backs_off_and_keeps_the_cause(world, hook):
    world.daily("a", "run: exit 1")
    hook.configure("on: failed")
    hook.status = 503
    attempts = [hook.after(wait) or hook.requests for wait in ("2h", "1s", "1s", "3s", "2s")]
    [row] = list_alerts(world.context)
    assert (attempts, row.state) == ([1, 1, 2, 2, 3], "retrying") and "503" in row.alert.error
    hook.status = 200
    assert len(hook.after("20s")) == 1


@pytest.mark.sqlite_only
def test_500_simultaneous_failures_send_one_digest(world, hook):
    for number in range(500):
        world.daily(f"j{number}", "run: exit 1")
    hook.configure("on: failed")
    assert (hook.after("2h"), hook.after("5m")) == (["500 alerts from rule r"], [])


def test_notify_adds_and_removes_rules(world, hook):
    world.daily("a")
    world.daily("b")
    hook.configure()
    with pytest.raises(InvalidInput, match="no channel"):
        world.plan(alerts.AddNotification(JobTargets(("a",)), (Event.SUCCESS,), ("pager",)))
    world.act(alerts.AddNotification(JobTargets(where="cycle:day"), (Event.SUCCESS,), ("hook",)))
    world.act(alerts.RemoveNotifications(("b",)))
    assert hook.after("3h") == ["a 02T02:00 succeeded"]


def test_a_baseline_warns_before_its_deadline_and_again_at_it(world, hook):
    world.daily("load", "run: exit 1")
    world.daily("report", "depends_on: load", cron="0 6 * * *")
    hook.configure(more="baselines: {name: early, jobs: report, by: '07:00', to: hook}")
    assert [hook.after(wait) for wait in ("1h", "1h", "1h", "5h")] == [
        [],
        ["Baseline early is at risk for 2026-03-02"],
        [],
        ["Baseline early is breached for 2026-03-02"],
    ]
    assert "load -> report" in hook.messages[0]["message"]


@pytest.mark.parametrize(
    ("rule", "job", "title"),
    [
        ("on: failed", "run: exit 1", "failed"),
        ("on: confirm", "confirm: true", "confirm"),
        ("on: unfinished, by: '02:45'", "confirm: true", "is unfinished at 2026-03-02 02:45"),
    ],
)
def test_a_slot_that_was_stopped_and_brought_back_alerts_like_a_first_run(world, hook, rule, job, title):
    world.daily("a", job)
    hook.configure(rule)
    slot = refs("a@2026-03-02")
    world.act(Stop(slot))
    world.act(Rerun(slot))
    [heard] = hook.after("3h")
    assert title in heard
    world.do(Stop(slot))  # the one that has failed refuses it
    world.act(Rerun(slot))
    assert hook.after("2h") == []


@pytest.mark.parametrize(
    ("rule", "job"),
    [
        ("on: failed", "run: exit 1"),
        ("on: confirm", "confirm: true"),
        ("on: overrun, after: 5m", "run: sleep 4h"),
    ],
)
@pytest.mark.sqlite_only
def test_so_does_an_event(world, hook, rule, job):
    world.job("a", "trigger: {event: e}", job)
    hook.configure(rule)
    world.do(Emit("e"))
    world.do(Stop(refs(1)))
    world.act(Rerun(refs(1)))
    assert len(hook.after("3h")) == 1
    world.do(Stop(refs(1)))  # the one that has failed refuses it
    world.settle()
    world.act(Rerun(refs(1)))
    assert hook.after("2h") == []
