"""The gate behind a real OpenSSH server on loopback."""

import getpass
import os
import re
import shlex
import subprocess

import pytest

from support.servers import program
from support.shell import past, schedule, wait_for
from support.ssh import new_key, sshd


@pytest.fixture
def server(tmp_path):
    with sshd(tmp_path) as started:
        yield started


@pytest.fixture
def ssh_as(shell, server, tmp_path):
    """Adds a person, and returns the command with which they connect."""

    def add(name, role):
        key = new_key(tmp_path / name)
        with server.keys.open("a") as file:
            file.write(shell("user", "add", name, "--role", role, "--key", f"{key}.pub", "-y").stdout)
        options = (
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "IdentitiesOnly=yes",
            "BatchMode=yes",
            "LogLevel=ERROR",
        )
        return [
            "ssh",
            "-F",
            "/dev/null",
            *(f"-o{one}" for one in options),
            "-i",
            str(key),
            "-p",
            str(server.port),
            f"{getpass.getuser()}@127.0.0.1",
        ]

    return add


@pytest.fixture
def tmux(tmp_path_factory):
    command = [
        program("tmux", "tmux"),
        "-u",
        "-f",
        "/dev/null",
        "-S",
        str(tmp_path_factory.mktemp("t") / "s"),
    ]
    yield lambda *words: subprocess.run([*command, *words], capture_output=True, text=True).stdout
    subprocess.run([*command, "kill-server"], capture_output=True)


@pytest.fixture
def engine(shell):
    shell.job("nightly", schedule(), "run: echo x >> trace; test -e fixed")
    shell.job("after", schedule(), "depends_on: nightly", "run: echo after >> trace")
    shell.play()
    return shell.serve()


def audited(shell):
    return [(entry["user"], entry["action"], entry["refused"]) for entry in shell.json("audit")]


def test_a_viewer_can_look_and_gets_neither_a_rerun_nor_a_shell(shell, engine, ssh_as):
    viewer = ssh_as("viewer", "viewer")

    def call(line):
        return subprocess.run([*viewer, line], capture_output=True, text=True, stdin=subprocess.DEVNULL)

    assert "nightly" in call("instances status:failed").stdout
    refused = call(f"rerun nightly@{past()} -y")
    assert refused.returncode == 1 and "operator role" in refused.stderr
    assert "not available" in call("bash -c id").stderr
    assert audited(shell)[:2] == [("viewer", "gate", True), ("viewer", "rerun", True)]


def test_an_emitter_emits_and_does_nothing_else(shell, ssh_as):
    shell.job("load", "trigger: {event: ready}", 'run: echo "$BATCHDECK_EVENT_KEY" >> trace')
    shell.deploy()
    emitter = ssh_as("sender", "emitter")

    def call(line):
        return subprocess.run([*emitter, line], capture_output=True, text=True, stdin=subprocess.DEVNULL)

    assert call("emit ready --key '$(id) x'").returncode == 0
    repeated = call("batchdeck emit ready --key '$(id) x'")
    assert repeated.returncode == 0 and "repeat" in repeated.stdout
    for line in ("", "jobs", "schema", "undo -y", "batchdeck --show-completion"):
        refused = call(line)
        assert (refused.returncode, refused.stdout) == (1, "") and "may only `emit`" in refused.stderr
    assert "one command" in call("help").stdout
    shell.drain()
    assert shell.read() == ["$(id) x"]
    assert audited(shell)[:6] == [("sender", "gate", True)] * 5 + [("sender", "emit", False)]


@pytest.mark.skipif(os.geteuid() != 0, reason="sshd needs root to hand a terminal to a session")
def test_an_operator_reruns_in_the_dashboard_and_drops_the_connection(shell, engine, ssh_as, tmux):
    program_name, *arguments = ssh_as("oncall", "operator")
    shell.write("fixed")
    tmux("new-session", "-d", "-x", "100", "-y", "30", shlex.join([program_name, "-t", *arguments]))
    wait_for(lambda: "exit 1" in tmux("capture-pane", "-p"))
    tmux("send-keys", "r")
    wait_for(lambda: "runs main" in tmux("capture-pane", "-p"))
    tmux("send-keys", "Left")  # a y counts once the terminal has confirmed the plan, as a later frame proves
    wait_for(lambda: re.search("[›>] esc Cancel", tmux("capture-pane", "-p")))
    tmux("send-keys", "y")
    wait_for(lambda: len(shell.read()) > 1)
    tmux("kill-server")

    wait_for(lambda: shell.statuses() == ["success", "success"])
    assert engine.poll() is None
    assert audited(shell)[0] == ("oncall", "rerun", False)
