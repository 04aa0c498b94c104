"""A large backfill is all or nothing, whichever real process dies or is suspended while it is stored."""

import signal
import sqlite3
from contextlib import closing

import pytest

from support.shell import past, wait_for

SIZE = 3 * 1440


def count(shell, rows):
    [file] = (shell.path / ".batchdeck").glob("*.db")
    with closing(sqlite3.connect(file)) as db:
        return db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


@pytest.mark.parametrize("fault", ["client is suspended", "engine dies", "both die"])
def test_a_decided_backfill_is_stored_whole(shell, fault):
    shell.job("often", f'schedule: {{cron: "* * * * *", end: {past(3)}}}', "confirm: true", "run: 'true'")
    shell("deploy", "-y")
    engine = shell.serve()
    client = shell.start("backfill", "start", "often", "--slots", f"{past()}..{past(2)}", "-y")
    wait_for(lambda: count(shell, "decisions"))

    if fault == "client is suspended":
        client.send_signal(signal.SIGSTOP)
    elif fault == "engine dies":
        engine.kill()
        assert client.wait(60) == 0
    else:
        client.kill()
        engine.kill()
        shell.drain()

    wait_for(lambda: count(shell, "decisions WHERE ended_at IS NOT NULL"))
    assert count(shell, "instances WHERE kind = 'backfill'") == SIZE
    assert count(shell, "audit WHERE action = 'backfill start'") == 1
