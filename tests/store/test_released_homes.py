"""A quiet home that 0.1.0 stored. Never change it."""

import getpass
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.stored_homes import RELEASED

QUIET_HOME = RELEASED / "0001"


def open_in_place(shell, stored):
    shutil.copytree(stored / "jobs", shell.path / "jobs", dirs_exist_ok=True)
    shutil.copy(stored / "batchdeck.yaml", shell.path)
    shutil.copytree(stored / "logs", shell.path / ".batchdeck/logs")
    with closing(sqlite3.connect(shell.path / ".batchdeck/batchdeck.db")) as db:
        db.executescript((stored / "store.sql").read_text())


def restore(shell, stored):
    shell("restore", stored / "backup.zip", "-y")
    shell("engine", "resume", "-y")


@pytest.mark.parametrize("opening", [open_in_place, restore])
def test_a_released_home_opens_whole_and_goes_on(shell, opening):
    opening(shell, QUIET_HOME)
    assert shell.statuses("kind:scheduled") == ["waiting", "frozen", *["success"] * 4]
    rerun = shell.json("show", "load@2026-03-02")
    assert [run["status"] for run in rerun["runs"]] == ["failed", "success"]
    assert (rerun["params"], rerun["outputs"]) == ({"dt": "20260301"}, {"get.rows": "7"})
    assert rerun["operations"][0]["note"] == "the source is back"
    assert "fetched" in shell("logs", "load@2026-03-02").stdout
    assert len(shell.json("job", "show", "load")["versions"]) == 2
    assert [(row["id"], row["jobs"]) for row in shell.json("deploys")] == [
        (2, ["load"]),
        (1, ["load", "report"]),
    ]
    assert shell.json("deploy", "--revert", "2", "--dry-run")["diffs"][0]["job"] == "load"
    lists = (
        "backfill list",
        "backfill task list",
        "backfill planned list",
        "notify list",
        "alerts",
        "user list",
    )
    assert [len(shell.json(*command.split())) for command in lists] == [1, 1, 1, 2, 1, 1]
    [note] = shell.json("deploy", "--dry-run")["notes"]
    assert "in load, report." in note and "`shell: /bin/sh`" in note
    for name in ("load", "report"):
        with (shell.path / f"jobs/{name}.yaml").open("a") as file:
            file.write("shell: /bin/sh\n")
    assert shell.json("deploy", "--dry-run")["changes"] == []

    shell("succeed", "load@2026-03-04", "--force", "-y")
    shell.drain()
    assert shell.statuses("job:report time:2026-03-04") == ["success"]


def test_undo_says_why_it_cannot_take_back_what_the_first_release_did(shell):
    open_in_place(shell, QUIET_HOME)
    with closing(sqlite3.connect(shell.path / ".batchdeck/batchdeck.db")) as db, db:
        db.execute("UPDATE audit SET requested_by = ? WHERE id = 4", [getpass.getuser()])  # a freeze
    for entry in (["2"], []):
        refused = shell("undo", *entry, "-y", status=1)
        assert "0.1.0 stored it" in refused.stdout + refused.stderr


def test_a_line_that_names_no_key_works_until_its_user_gets_another_key(shell):
    open_in_place(shell, QUIET_HOME)
    looking = {"SSH_ORIGINAL_COMMAND": "jobs"}
    same = shell.write("same.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==")
    other = shell.write("other.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIQ==")
    shell("user", "add", "viewer", "--role", "operator", "--key", same, "-y")
    shell("gate", "viewer", env=looking)
    shell("user", "add", "viewer", "--role", "admin", "--key", other, "-y")
    shell("gate", "viewer", env=looking, status=1)
