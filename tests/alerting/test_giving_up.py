"""Bad recipients and dead channels."""

import re

import pytest

from batchdeck.channels.sending import send
from batchdeck.model.messages import Line, Message, Tone
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.given_up import DismissAlerts, ResendAlerts
from batchdeck.operations.queries.alerts import list_alerts
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.troubles import failing_channels, gaps_in_rules, troubles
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
    [
        ("on: success", "failure;"),
        ("on: failed, where: 'job:a'", "failure of b;"),
        ("on: failed", ""),
        ("on: failed, where: '!kind:test status:failed'", ""),
        *(
            (f"on: failed, where: '{where}'", "failure;")
            for where in ("kind:test", "kind:manual", "kind:backfill", "status:success", "node:other")
        ),
    ],
)
def test_jobs_whose_failure_no_one_would_hear_of_are_named(world, rule, gap):
    world.daily("a")
    world.daily("b")
    tell(world, "json://127.0.0.1:1", rule)
    assert [gap in trouble.message for trouble in gaps_in_rules(world.context)] == [True] * bool(gap)


@pytest.mark.parametrize(
    ("addresses", "mails", "named"),
    [
        ("to=bob@example.com&cc=cy@example.com", 1, "bob@"),
        ("to=ann@example.com&cc=bob@example.com", 1, "bob@"),
        ("to=ann@example.com,bob@example.com&bcc=cy@example.com", 2, "bob@"),
        ("to=ann@example.com,oncall.example.com", 1, "oncall.example.com"),
        ("to=ann@example.com&cc=oncall.example.com", 1, "oncall.example.com"),
    ],
)
def test_a_bad_address_is_named_and_no_retry_goes_to_the_others(addresses, mails, named):
    message = Message("news", (Line("news"),), Tone.FAILURE)
    with smtp() as server:
        server.unknown = {"bob@"}
        url = server.url.replace("to=oncall@example.com", addresses)
        first = send(url, message)
        second = send(url, message, first.reached)
    assert first.reached and named in first.failure and named in second.failure
    assert len(server.mails) == mails


def test_alerts_to_a_renamed_channel_stay_in_sight(world):
    with webhook() as hook:
        hook.status = 500
        world.daily("load", "run: exit 1")
        tell(world, hook.url)
        run_and_deliver(world, 3 * 3600, step=3600)
        assert "500" in failing_channels(world.context)[0].message
        world.settings(f"channels: {{new: '{hook.url}'}}\nalerts: {{name: r, to: new, on: failed}}")
        plan = world.plan(Deploy.of_files(world.context))
        assert "hook goes, with 1 alert undelivered" in " ".join(plan.notes)
        world.deploy()
        run_and_deliver(world, 60)
    [trouble] = troubles(world.context)
    assert trouble.commands == ["batchdeck notify dismiss hook"]
    assert "is gone" in world.plan(ResendAlerts()).refused[0].reason


def test_a_channel_whose_secret_is_not_set_is_named(shell):
    shell.write("batchdeck.yaml", "channels: {hook: {secret: NOWHERE}}")
    shell.job("load", "run: exit 0")
    shell.deploy()
    for done in (shell("check", "--strict", status=2), shell("status", status=1)):
        assert "NOWHERE" in done.stdout + done.stderr
