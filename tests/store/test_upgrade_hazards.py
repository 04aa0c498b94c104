"""An upgrade that is killed, is slow, or meets what the older release has left running."""

import signal
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import MetaData, Table, select, text
from sqlalchemy.exc import DBAPIError

from batchdeck.home.locks import ENGINE_LOCK, STANDBY_LOCK, holding, is_held
from batchdeck.model.errors import StoreUnavailable
from batchdeck.nodes import masker
from batchdeck.scheduling.opening import wall_clock
from batchdeck.store import schema
from batchdeck.store.progress import Progress
from support.shell import Shell, wait_for
from support.stored_homes.opening import lay_out, writing

KILLED_AT_STATEMENT = """
import os, runpy, signal, sys
from sqlalchemy import Engine, event

fatal = sys.argv.pop()

@event.listens_for(Engine, "after_cursor_execute")
def die(_db, _cursor, statement, *_):
    if statement.strip().startswith(fatal):
        os.kill(os.getpid(), signal.SIGKILL)

runpy.run_module("batchdeck", run_name="__main__")
"""


@pytest.fixture
def shell(tmp_path, bare_database):
    with closing(Shell(tmp_path / "my home", bare_database)) as made:
        lay_out(made, "0001")
        yield made


def contents_of(shell):
    with writing(shell) as db:
        found = MetaData()
        found.reflect(db)
        return {
            name: (table.c.keys(), sorted(map(repr, db.execute(select(table)))))
            for name, table in found.tables.items()
        }


def format_of(shell):
    with writing(shell) as db:
        return schema.revision_of(db)


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_a_killed_upgrade_leaves_the_old_store_whole(shell):
    before = contents_of(shell)
    # The first is halfway through the tables. By the second, the store is marked with the new format.
    for statement in ("DROP TABLE needs", "DELETE FROM needs"):
        command = [sys.executable, "-c", KILLED_AT_STATEMENT, "jobs", statement]
        assert subprocess.run(command, env=shell.env).returncode == -signal.SIGKILL
        assert contents_of(shell) == before
    assert shell.statuses("job:blocked") == ["waiting"]


def test_nothing_is_upgraded_under_an_older_engine_and_serve_waits_for_it(shell):
    with holding(shell.path / ".batchdeck" / ENGINE_LOCK):
        assert "older Batchdeck runs on it: its engine (serve" in shell("jobs", status=1).stderr
        shell.start("serve")
        wait_for(lambda: is_held(shell.path / ".batchdeck" / STANDBY_LOCK, by_sharers=True))
        assert format_of(shell) == "0001"
    wait_for(lambda: "lenient.main 2026-02-10" in shell.read())


@pytest.mark.parametrize("bare_database", ["postgres"], indirect=True)
def test_nothing_is_upgraded_under_older_processes_of_other_hosts(shell):
    with writing(shell) as db:
        now = {"now": wall_clock()}
        db.execute(text("UPDATE state SET host = 'north:/srv/deck', heartbeat_at = :now"), now)
        db.execute(text("INSERT INTO workers VALUES ('south-7', 'heavy', :now)"), now)
    assert "on north), the worker south-7." in shell("jobs", status=1).stderr
    assert format_of(shell) == "0001"


def test_a_process_of_the_first_release_can_begin_no_transaction_after_the_upgrade(shell):
    with writing(shell) as db:
        first_read = select(Table("state", MetaData(), autoload_with=db))
    shell("jobs")
    with pytest.raises((StoreUnavailable, DBAPIError), match="cleaned_at"), writing(shell) as db:
        db.execute(first_read)


def test_a_wrapper_of_the_first_release_gets_no_success_from_a_masker_that_ran_nothing():
    command = [sys.executable, "-I", "-S", masker.__file__, "/bin/true"]
    done = subprocess.run(command, env={"BATCHDECK_MASK": '["hunter2"]'}, capture_output=True, text=True)
    assert done.returncode > 1
    assert "has not run" in done.stdout


def test_only_slow_work_says_how_far_it_is(caplog):
    with Progress("Quick"):
        pass
    with Progress("Slow") as progress:
        progress.stage = "at the tables"
        [message, *_] = wait_for(lambda: caplog.messages)
    assert message.startswith("Slow, ") and message.endswith(" s so far: at the tables.")
