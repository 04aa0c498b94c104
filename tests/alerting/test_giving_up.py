"""Bad recipients and dead channels."""

import re

import pytest

from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.given_up import DismissAlerts, ResendAlerts
from batchdeck.operations.queries.alerts import list_alerts
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.troubles import gaps_in_rules, troubles
from support.paging import run_and_deliver, tell
from support.servers import smtp, webhook
from support.world import refs


@pytest.fixture
def mail(world):
    with smtp() as server:
        server.unknown = {"bob@"}
        world.daily("load", "run: exit 1")
        tell(world, server.url.replace("oncall@", "ann@example.com,bob@example.com,cy@"))
        world.run_for("2h")
        yield server


def recipients(mail):
    return sorted(re.search(r"^To: (\w+)", data.decode(), re.MULTILINE)[1] for data in mail.mails)


def test_good_recipients_hear_once_and_a_resend_goes_to_the_others(world, mail):
    run_and_deliver(world, 600)
    [trouble] = troubles(world.context)
    assert recipients(mail) == ["ann", "cy"]
    assert "1 alert to some recipients of hook" in trouble.message and "bob@" in trouble.message
    assert triage(world.context)[0].to_json()["alerts_given_up"][0]["channel"] == "hook"
    mail.unknown = set()
    world.act(ResendAlerts(("hook",)))
    run_and_deliver(world, 30)
    assert (recipients(mail), troubles(world.context)) == (["ann", "bob", "cy"], [])


def test_ack_ends_the_attempts_and_dismiss_clears_them(world, mail):
    run_and_deliver(world, 30)
    world.act(Ack(refs("load@last")))
    run_and_deliver(world, 120)
    [row] = list_alerts(world.context)
    assert (row.state, row.alert.attempts) == ("given_up", 1)
    assert world.plan(DismissAlerts(("pager",))).refused
    world.act(DismissAlerts())
    assert troubles(world.context) == []


def test_a_dead_channel_is_tried_for_hours_and_then_given_up(world):
    with webhook() as hook:
        hook.status = 500
        world.daily("load", "run: exit 1")
        tell(world, hook.url)
        run_and_deliver(world, 4 * 3600, step=900)
        assert troubles(world.context) == []
        run_and_deliver(world, 6 * 3600, step=900)
    assert hook.requests == 20 and "1 alert to hook" in troubles(world.context)[0].message


@pytest.mark.parametrize(
    ("rule", "gap"),
    [("on: success", "failure;"), ("on: failed, where: 'job:a'", "failure of b;"), ("on: failed", "")],
)
def test_jobs_whose_failure_no_one_would_hear_of_are_named(world, rule, gap):
    world.daily("a")
    world.daily("b")
    tell(world, "json://127.0.0.1:1", rule)
    assert [gap in trouble.message for trouble in gaps_in_rules(world.context)] == [True] * bool(gap)
