"""A job that fails every minute, on the fake clock."""

import re
from itertools import pairwise

import pytest

from batchdeck.model.times import MINUTE
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.alerts import list_alerts
from support.paging import deliver, run_and_deliver, tell
from support.servers import webhook

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def hook(world):
    world.daily("tick", cron="* * * * *")
    world.executor.failing = {"tick"}
    with webhook() as server:
        yield server


def titles(hook):
    return [message["title"].split(" ", 1)[1] for message in hook.messages]


def failures_told(hook):
    counts = [int(number) for title in titles(hook) for number in re.findall(r"(\d+) more", title)]
    return titles(hook).count("failed") + sum(counts)


def failures(world):
    return world.statuses().count("failed")


def test_summaries_come_at_growing_intervals_and_count_every_failure_after_the_job_stops(world, hook):
    tell(world, hook.url)
    run_and_deliver(world, 40 * 60)
    world.act(PauseJobs(JobTargets(("tick",))))
    world.restart()
    run_and_deliver(world, 40 * 60, step=60)
    sent_at = sorted(row.alert.sent_at for row in list_alerts(world.context) if row.alert.sent_at)
    assert [(later - earlier) // MINUTE for earlier, later in pairwise(sent_at)] == [5, 10, 20, 40]
    assert titles(hook)[:2] == ["failed", "keeps failing (5 more failures)"]
    assert failures_told(hook) == failures(world) >= 40


@pytest.mark.parametrize("events", ["failed", "[failed, recovered]"])
def test_the_recovery_counts_what_was_held_and_a_relapse_is_heard(world, hook, events):
    tell(world, hook.url, f"on: {events}")
    run_and_deliver(world, 210)
    held = failures(world) - 1
    world.executor.failing = set()
    run_and_deliver(world, 600)
    world.executor.failing = {"tick"}
    run_and_deliver(world, 60)
    assert titles(hook) == [
        "failed",
        f"recovered after {held} more failures",
        "keeps failing (1 more failure)",
    ]
    assert [message["type"] for message in hook.messages] == ["failure", "success", "failure"]


def test_a_single_failure_brings_no_recovery_that_was_not_asked_for(world, hook):
    tell(world, hook.url)
    while not hook.messages:
        run_and_deliver(world, 30)
    world.executor.failing = set()
    run_and_deliver(world, 180)
    assert (titles(hook), len(list_alerts(world.context))) == (["failed"], 1)


@pytest.mark.parametrize(
    ("then", "is_news"),
    [
        ("echo Tue 10:07:59 job 9f3c2ab1 lost 120 rows in /tmp/tmpzz_kqwe; exit 1", False),
        ("echo Mon 09:00:01 job 77aa01bc found no space; exit 1", True),
        ("echo Mon 09:00:01 job 77aa01bc lost 3 rows in /tmp/tmpab12cd9x; exit 2", True),
    ],
)
def test_only_a_different_error_is_sent_at_once(world, hook, then, is_news):
    world.executor.failing = set()
    first = "echo Mon 09:00:01 job 77aa01bc lost 3 rows in /tmp/tmpab12cd9x; exit 1"
    world.daily("tick", f"run: {first}", cron="* * * * *")
    tell(world, hook.url)
    run_and_deliver(world, 150)
    world.daily("tick", f"run: {then}", cron="* * * * *")
    world.deploy()
    run_and_deliver(world, 120)
    assert titles(hook) == ["failed"] * (1 + is_news)


def test_failures_an_hour_apart_are_each_news(world, hook):
    world.daily("tick", cron="5 * * * *")
    tell(world, hook.url)
    run_and_deliver(world, 3 * 3600, step=600)
    assert titles(hook) == ["failed"] * 3


@pytest.mark.parametrize("rule", ["on: failed", "on: failed, quiet: 00:00-00:30"])
def test_nothing_is_lost_through_an_outage_of_the_channel_or_quiet_hours(world, hook, rule):
    tell(world, hook.url, rule)
    hook.status = 503
    run_and_deliver(world, 20 * 60, step=60)
    hook.status = 200
    world.executor.failing = set()
    world.run_for("1h")
    deliver(world)
    assert failures_told(hook) == failures(world) and len(hook.messages) <= 4


@pytest.mark.parametrize("events", ["failed", "[failed, recovered]", "recovered"])
def test_a_flapping_job_backs_off_and_its_last_state_is_told(world, hook, events):
    tell(world, hook.url, f"on: {events}")
    for minute in range(40):
        world.executor.failing = set() if minute % 2 else {"tick"}
        run_and_deliver(world, 60)
    assert len(hook.messages) <= 8
    run_and_deliver(world, 3600, step=600)
    assert titles(hook)[-1].startswith("recovered")
    if "failed" in events:
        assert failures_told(hook) == failures(world)


@pytest.mark.parametrize(
    ("rule", "job"),
    [
        ("on: success", ""),
        ("on: confirm", "confirm: true"),
        ("on: overrun, after: 3s", "run: sleep 50"),
        ("on: canceled", "depends_on: [{job: tick, on_failure: cancel}]"),
    ],
)
def test_every_event_that_repeats_comes_as_summaries(world, hook, rule, job):
    world.daily("tock", job, cron="* * * * *")
    tell(world, hook.url, f"{rule}, where: 'job:tock'")
    run_and_deliver(world, 9 * 60)
    _, summary = titles(hook)
    assert "times since the last message" in summary


def test_ever_new_errors_page_only_so_often(world, hook):
    world.executor.failing = set()
    tell(world, hook.url)
    for letter in "ghijklmn":
        world.daily("tick", f"run: echo no {letter}; exit 1", cron="* * * * *")
        world.deploy()
        run_and_deliver(world, 60)
    assert titles(hook) == ["failed"] * 5
    world.act(PauseJobs(JobTargets(("tick",))))
    run_and_deliver(world, 600, step=300)
    assert failures_told(hook) == failures(world)


def test_a_new_cause_above_the_same_clean_up_is_news(world, hook):
    world.executor.failing = set()
    tell(world, hook.url)
    clean_up = "; ".join(f"echo removing {letter}" for letter in "ghijkl")
    for cause in ("permission denied", "DATA CORRUPT"):
        world.daily("tick", f"run: echo {cause}; {clean_up}; exit 1", cron="* * * * *")
        world.deploy()
        run_and_deliver(world, 120)
    assert titles(hook) == ["failed", "failed"]
