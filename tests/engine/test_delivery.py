"""Alerts, metrics and pings from a real engine."""

import email
import email.policy

import httpx

from support.postgres import free_port
from support.servers import smtp, webhook
from support.shell import schedule, wait_for


def failing_job(shell, **channels):
    shell.write(
        "batchdeck.yaml", f"channels: {channels}\nalerts: {{name: all, on: failed, to: {list(channels)}}}"
    )
    shell.job("load", schedule(), "run: echo out of space; exit 1")
    shell.deploy()


def test_until_idle_mails_an_alert_and_attempts_a_dead_channel_once(shell):
    with smtp() as server, webhook() as hook:
        hook.status = 500
        failing_job(shell, mail=server.url, hook=hook.url)
        shell.drain()
    [mail] = (email.message_from_bytes(data, policy=email.policy.default) for data in server.mails)
    assert "load@" in mail["Subject"] and "out of space" in mail.get_body().get_content()
    assert (hook.requests, {one["channel"]: one["state"] for one in shell.json("alerts")}) == (
        1,
        {"mail": "sent", "hook": "retrying"},
    )


def test_an_alert_survives_a_kill_between_commit_and_send_and_a_hung_channel_delays_no_job(shell):
    with webhook() as hook:
        hook.answers.clear()
        failing_job(shell, hook=hook.url)
        engine = shell.start()
        wait_for(lambda: hook.requests)
        assert shell.json("run", "load", "--wait", status=1)["status"] == "failed"
        engine.kill()
        engine.wait()
        hook.answers.set()
        shell.drain()
    assert len(hook.messages) == 1


def test_a_run_alerts_unless_someone_waited_for_it(shell):
    with webhook() as hook:
        shell.write(
            "batchdeck.yaml", f"channels: {{hook: '{hook.url}'}}\nalerts: {{name: r, on: failed, to: hook}}"
        )
        for name in ("watched", "left"):
            shell.job(name, "run: exit 1")
        shell("deploy", "-y")
        shell("run", "watched", "--wait", status=1)
        shell("run", "left")
        shell.drain()
    assert [message["title"].partition("@")[0] for message in hook.messages] == ["left"]


def test_notify_test_says_why_not_without_the_secret(shell):
    url = f"json://me:plum-77@127.0.0.1:{free_port()}/token-12345"
    shell.write("secrets.env", f"HOOK={url}\n", 0o600)
    with webhook() as hook:
        failing_job(shell, good=hook.url, bad={"secret": "HOOK"})
        assert "delivered" in shell("notify", "test", "good").stdout
    said = shell("notify", "test", "bad", status=1).stderr
    assert "onnection" in said and "plum" not in said and "token-1" not in said


def test_metrics_and_the_dead_mans_switch(shell):
    port = free_port()
    with webhook() as hook:
        failing_job(shell, hook=hook.url)
        shell.serve("--metrics", port, "--heartbeat-url", hook.url.replace("json:", "http:"))
        wait_for(lambda: hook.requests > len(hook.messages) and shell.statuses() == ["failed"])
    text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert 'batchdeck_instances{status="failed"} 1.0' in text and "batchdeck_engine_up 1.0" in text
