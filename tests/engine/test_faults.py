"""A broken job, a hung path, a full disk, and stores that must not be used."""

import os
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from batchdeck.engine import passes
from batchdeck.engine.passes import Engine
from batchdeck.engine.scopes import WholeHome
from batchdeck.engine.waiting import Waits
from support.shell import past, schedule, wait_for


def test_an_internal_error_in_one_job_sets_only_that_job_aside(world, monkeypatch):
    for name in ("bad", "good"):
        world.daily(name)
    world.deploy()
    launch_of = passes.launch_of
    monkeypatch.setattr(
        passes,
        "launch_of",
        lambda tx, one, attempt: launch_of(tx, one, attempt) if one.job_id == 2 else 1 / 0,
    )
    world.sleep_until("2026-03-02T02:00")
    while world.engine.step():
        pass
    assert world.ran() == ["good"] and "internal error" in world.engine.fault
    monkeypatch.undo()
    world.now += 60_000
    world.settle()
    assert world.statuses() == ["success", "success"]


def test_a_hung_path_delays_only_its_own_job_and_still_times_out(world):
    world.daily("hung", "wait_for: {path: nfs, timeout: 1m}")
    world.daily("other", "wait_for: local")
    world.deploy()
    unstuck = threading.Event()
    world.files = {"local"}

    def look(target, settings, pending):
        if target.words == "nfs":
            unstuck.wait()
        return world.look(target, settings, pending)

    checks = Waits(look, lambda: None)
    world.engine = Engine(world.transactions, 0, lambda kind: world.executor, checks, WholeHome())
    world.run_until("2026-03-02T02:00")
    wait_for(lambda: world.settle() or world.ran() == ["other"])
    world.run_for("2m")
    assert world.state("hung@last") == "failed:file_timeout"
    unstuck.set()


def test_a_node_that_cannot_start_says_why_and_stops_no_other(shell):
    shell.job("nowhere", schedule(), "workdir: gone", "run: 'true'")
    shell.job("keyless", schedule(), "secrets: NO_SUCH_KEY", "run: 'true'")
    shell.job("no_url", schedule(), "wait_for: gs://bucket/key", "run: 'true'")
    shell.job("fine", schedule(), "run: 'true'")
    shell.play()
    assert shell.statuses("job:fine") == ["success"]
    assert "does not exist" in shell("why", f"nowhere@{past()}").stdout
    assert "NO_SUCH_KEY is not set" in shell("logs", f"keyless@{past()}").stdout
    assert "gcsfs" in shell("why", f"no_url@{past()}").stdout


def test_a_full_disk_holds_new_starts_says_so_and_loses_nothing(shell, small_disk):
    shell.job("a", "run: echo x >> trace")
    shell.deploy()
    shell.serve()
    (small_disk / "most").write_bytes(bytes(12 << 20))
    shell("run", "a")
    wait_for(lambda: shell.statuses("waiting:resources"))
    assert "disk is full" in shell("status").stdout and shell.read() == []
    subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/rest"], capture_output=True)
    refused = [shell("run", "a", status=None) for _ in range(3)]
    assert "Free some disk space" in refused[-1].stderr
    for name in ("most", "rest"):
        (small_disk / name).unlink()
    accepted = 1 + sum(done.returncode == 0 for done in refused)
    wait_for(lambda: shell.statuses() == ["success"] * accepted)
    assert len(shell.read()) == accepted


def test_a_read_only_home_is_a_sentence(shell, small_disk):
    shell.job("a", "run: x")
    shell.deploy()
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert "read-only" in shell("run", "a", status=1).stderr.lower()


@pytest.fixture
def deployed(shell):
    shell.job("a", "run: x")
    shell.deploy()
    return shell.path / ".batchdeck/batchdeck.db"


def test_a_newer_store_is_refused_untouched(shell, deployed):
    with closing(sqlite3.connect(deployed)) as db, db:
        db.execute("update alembic_version set version_num = '9999'")
    before = deployed.read_bytes()
    assert "newer Batchdeck" in shell("deploy", "-y", status=1).stderr
    assert deployed.read_bytes() == before


def test_a_corrupt_store_is_a_sentence(shell, deployed):
    deployed.write_bytes(os.urandom(50_000))
    assert "batchdeck restore" in shell("serve", "--until-idle", status=1).stderr


def test_a_home_never_starts_over_silently(shell, deployed, tmp_path):
    elsewhere = {"BATCHDECK_DATABASE": f"sqlite:///{tmp_path}/other.db"}
    assert "not this home's own" in shell("deploy", "-y", status=1, env=elsewhere).stderr
    shutil.move(deployed, tmp_path)
    assert "not this home's own" in shell("jobs", status=1).stderr
