import base64
import json
import os

import pytest

from batchdeck.cli import commands, gate
from support.shell import gate_words, past, schedule

# A new command fails the first test until it is named here or opened in the gate.
CLOSED = {
    *("init", "check", "deploy", "demo", "import crontab", "import dataarts", "cleanup", "backup", "restore"),
    *("serve", "worker", "engine stop", "user add", "user list", "user remove", "gate", "try"),
}


def every_command(group=None, path=()):
    group = group or commands.load_all()
    for name, command in group.commands.items():
        yield from (
            every_command(command, (*path, name))
            if hasattr(command, "commands")
            else [(" ".join((*path, name)), command)]
        )


def test_every_command_is_declared_open_or_closed():
    names = {name for name, _ in every_command()}
    assert names == gate.OPEN | CLOSED and not gate.OPEN & CLOSED
    assert {name.split()[0] for name in names} == {
        name for listed in commands.MODULES.values() for name in listed
    }


def test_only_export_has_a_path_among_the_open_commands():
    with_paths = {
        name
        for name, command in every_command()
        if "Path" in "".join(map(str, command.callback.__wrapped__.__annotations__.values()))
    }
    assert with_paths & gate.OPEN == {"export"}


@pytest.fixture
def team(shell):
    shell.job(
        "sales_load",
        schedule(),
        "project: sales",
        "depends_on: {job: hr_secret, on_failure: continue}",
        "run: echo rows; exit 1",
    )
    shell.job("sales_wait", schedule(), "project: sales", "depends_on: hr_secret", "run: 'true'")
    shell.job("hr_secret", schedule(), "project: hr", "nodes: {name: n, run: exit 1, outputs: hr_table}")
    shell.job("hr_after", schedule(), "project: hr", "depends_on: sales_load", "run: 'true'")
    shell.play()

    def add(name, role, *projects):
        blob = b"\0\0\0\x0bssh-ed25519\0\0\0 " + os.urandom(32)
        key = shell.write(f"{name}.pub", f"ssh-ed25519 {base64.b64encode(blob).decode()} laptop\r\n")
        added = shell(
            "user",
            "add",
            name,
            "--role",
            role,
            "--key",
            key,
            "-y",
            *(["--project", *projects] if projects else []),
        )
        words = gate_words(added.stdout)
        return lambda line, status=0: shell(*words, status=status, env={"SSH_ORIGINAL_COMMAND": line})

    return add


def test_closed_commands_files_and_shell_syntax_are_refused_and_audited(shell, team):
    admin = team("root", "admin")
    lines = [
        *CLOSED,
        "--home /tmp jobs",
        "jobs --home=/tmp",
        "export -o out.csv",
        "--install-completion",
        "sh -c 'touch out.csv'",
        "jobs;touch out.csv",
    ]
    for line in lines:
        admin(line, status=1)
    assert sum(entry["refused"] for entry in shell.json("audit")) == len(lines)
    assert "sales_load" in admin("export").stdout and not (shell.path / "out.csv").exists()
    assert "ssh -t" in admin("", status=2).stderr


def test_a_viewer_gets_the_timeline_of_their_projects(team):
    viewer = team("vic", "viewer", "sales")
    drawn = viewer("timeline --ascii --sort lateness --period -2d").stdout
    assert drawn.isascii() and "x sales_load" in drawn and "hr_" not in drawn
    document = json.loads(viewer("timeline --json status:failed").stdout)
    assert {instance["job"] for instance in document["instances"]} == {"sales_load"}
    assert "outside --period" in viewer("timeline --period -1h --at -3h", status=2).stderr


def test_roles(team):
    people = {role: team(role, role) for role in ("viewer", "developer", "operator", "admin")}
    least = {
        f"test sales_load --biz {past()}": "developer",
        f"rerun sales_load@{past()} --dry-run": "operator",
        f"stop sales_wait@{past()} --dry-run": "operator",
        f"rerun sales_load@{past()} --force --downstream --dry-run": "admin",
        "engine pause --dry-run": "admin",
    }
    for line, role in least.items():
        below = list(people)[list(people).index(role) - 1]
        assert "role" in people[below](line, status=1).stderr
        people[role](line)


def test_a_test_is_its_starters_to_stop_and_to_read(shell, team):
    one, other, admin = team("one", "developer"), team("other", "operator"), team("root", "admin")
    stopped, ran = (json.loads(one(f"test sales_load --biz {past()} --json").stdout)["id"] for _ in range(2))
    one(f"stop {stopped} -y")
    shell.drain()
    assert ["| rows" in person(f"why {ran}").stdout for person in (one, other, admin)] == [True, False, True]
    other(f"logs {ran}", status=1)
    assert len(json.loads(one("instances is:mine by:one --json").stdout)) == 2


def test_other_projects_appear_only_as_a_count(shell, team):
    sales = team("sales", "operator", "sales")
    shell("ack", f"hr_secret@{past()}", "-m", "hr_note")
    waiting, load = f"sales_wait@{past()}", f"sales_load@{past()}"
    assert "other projects" in sales(f"why {waiting}").stdout
    lines = [
        "instances --all",
        "jobs",
        "triage",
        "audit",
        "report",
        "export",
        "alerts",
        "job tree sales_load",
        "lineage sales_load",
    ]
    lines += [f"{verb} {ref}" for verb in ("why", "tree") for ref in (waiting, load)]
    lines += [
        f"{verb} --dry-run"
        for verb in (
            f"release {waiting}",
            f"succeed {load}",
            f"rerun {load} --upstream",
            "job stop sales_load",
        )
    ]
    lines += [
        f"backfill start sales_load --slots {past()} --downstream --dry-run",
        f"slots sales_wait --slots {past()}",
    ]
    for line in (*lines, *(f"{line} --json" for line in lines if line != "export")):
        done = sales(line)
        assert "hr_" not in done.stdout + done.stderr, line
    for line in (
        "show 1",
        f"logs hr_secret@{past()}",
        "job show hr_secre",
        "lineage hr_table",
        "run hr_after",
        "job pause hr_after -y",
    ):
        assert "did you mean" not in sales(line, status=1).stderr


def test_a_removed_user_is_out_at_once(shell, team):
    viewer = team("gone", "viewer")
    shell("user", "remove", "gone", "-y")
    assert "no access" in viewer("jobs", status=1).stderr


def test_a_private_key_is_refused(shell):
    shell.write("key", "-----BEGIN OPENSSH PRIVATE KEY-----\n")
    assert (
        "private key" in shell("user", "add", "x", "--role", "viewer", "--key", "key", "-y", status=2).stderr
    )


def test_a_key_that_was_removed_or_replaced_stays_out_when_its_name_returns(shell, team):
    removed = team("op", "viewer")
    shell("user", "remove", "op", "-y")
    replaced = team("op", "operator")
    present = team("op", "admin")
    present("jobs")
    for old in (removed, replaced):
        assert "no access" in old("jobs", status=1).stderr
    shell("gate", "op", status=1, env={"SSH_ORIGINAL_COMMAND": "jobs"})


def test_the_audit_shows_the_path_of_a_key_only_on_the_host(shell, team):
    commands = [entry["command"] for entry in json.loads(team("kim", "admin")("audit --json").stdout)]
    assert "batchdeck user add kim --role admin --key FILE" in commands
    assert "kim.pub" in shell("audit", "--json").stdout
