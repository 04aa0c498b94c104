"""No client that stands still inside a transaction holds up the others for long, or unnamed."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import psutil
import psycopg
import pytest
from sqlalchemy import make_url

from batchdeck.model.errors import RowsLocked, StoreUnavailable
from batchdeck.store.database import Store
from batchdeck.store.holders import command_name
from support.pgbouncer import pooled
from support.relay import Relay
from support.shell import wait_for

STALL_SECONDS = 0.5

# Adds a row, then does what its second argument says, and commits.
CLIENT = f"""
import os, signal, sys, threading
from pathlib import Path
from batchdeck.home.suspending import suspension
from batchdeck.model.errors import StoreUnavailable
from batchdeck.store.database import Store

def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)

def amid_rows(db):
    def rows():
        yield [1]
        freeze()
    db.connection.cursor().executemany("INSERT INTO numbers VALUES (%s)", rows())

def amid_result(db):
    db.connection.pgconn.send_query(b"SELECT repeat('x', 1000) FROM generate_series(1, 50000)")
    freeze()

def amid_copy(db):
    with db.connection.cursor().copy("COPY numbers FROM STDIN"):
        freeze()

def until_told(db):
    print("inside", flush=True)
    sys.stdin.readline()

def work():
    with store.transaction(writing=writing, alone=role != "apart") as db:
        db.exec_driver_sql("INSERT INTO numbers VALUES (1)" if writing else "SELECT * FROM numbers")
        eval(action)

location, action, role = sys.argv[1:]
writing = role != "reader"
store = Store(location if "://" in location else Path(location), stall_seconds={STALL_SECONDS})
suspension.install()
try:
    if role == "thread":
        threading.Thread(target=work).start()
    else:
        work()
    while True:  # Python runs a signal's handler only when the main thread wakes, as a real one does
        threading.Event().wait(0.05)
except StoreUnavailable as error:
    sys.exit(str(error))
"""


class Numbers:
    """A store with one table, and other processes that use it."""

    def __init__(self, location, stack):
        self.location = location
        self.store = stack.enter_context(closing(Store(location, stall_seconds=STALL_SECONDS)))
        self._stack = stack
        self.write("DROP TABLE IF EXISTS numbers")
        self.write("CREATE TABLE numbers (number integer)")

    def write(self, statement):
        with self.store.transaction(writing=True) as db:
            db.exec_driver_sql(statement)

    def stored(self):
        with self.store.glance() as db:
            return list(db.exec_driver_sql("SELECT number FROM numbers ORDER BY 1").scalars())

    def client(self, action, role="writer", location=None):
        command = [sys.executable, "-c", CLIENT, str(location or self.location), action, role]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = self._stack.enter_context(subprocess.Popen(command, text=True, process_group=0, **pipes))
        self._stack.callback(process.kill)
        return process

    def frozen_client(self, action="freeze()", role="writer"):
        process = self.client(action, role)
        wait_for(lambda: is_stopped(process))
        return process


def is_stopped(process):
    assert process.poll() is None, process.stderr.read()
    return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED


def tell(process):
    print(file=process.stdin, flush=True)


@pytest.fixture(scope="module")
def postgres_url(postgres_for_stores):
    return postgres_for_stores.new_database()


@pytest.fixture(params=["postgres", "postgres behind pgbouncer"])
def server(request, postgres_url):
    with ExitStack() as stack:
        url = postgres_url
        if "pgbouncer" in request.param:
            url = stack.enter_context(pooled(url))
        yield Numbers(url, stack)


@pytest.fixture
def file(tmp_path):
    with ExitStack() as stack:
        yield Numbers(tmp_path / "store.db", stack)


def test_a_stopped_writer_is_ended_and_says_that_it_changed_nothing(server):
    client = server.frozen_client()
    server.write("INSERT INTO numbers VALUES (2)")
    client.send_signal(signal.SIGCONT)
    assert "ended this transaction, which changed nothing" in client.stderr.read()
    assert server.stored() == [2]


@pytest.mark.parametrize("action", ["amid_rows(db)", "amid_result(db)", "amid_copy(db)"])
def test_a_writer_that_stops_within_a_statement_is_ended(server, action):
    server.frozen_client(action)
    server.write("INSERT INTO numbers VALUES (2)")
    assert server.stored() == [2]


def test_a_worker_that_stops_within_a_statement_loses_the_rows_that_it_has_locked(server):
    server.write("INSERT INTO numbers VALUES (5)")
    server.frozen_client("db.exec_driver_sql('DELETE FROM numbers'), amid_copy(db)", role="apart")
    server.write("UPDATE numbers SET number = 2")
    assert server.stored() == [2]


def test_a_writer_whose_thread_hangs_is_ended(server):
    server.client("until_told(db)").stdout.readline()
    server.write("INSERT INTO numbers VALUES (2)")
    assert server.stored() == [2]


def test_a_busy_writer_behind_a_silent_link_is_ended(server):
    with Relay(make_url(server.location).port) as link:
        client = server.client("print(flush=True), any(iter(int, 1))", location=link.reroute(server.location))
        client.stdout.readline()
        assert f"pid {client.pid}" in server.store.lock_holder().words
        link.silence()
        server.write("INSERT INTO numbers VALUES (2)")
    assert server.stored() == [2]


def test_a_stopped_reader_does_not_hold_up_a_migration(server):
    server.frozen_client(role="reader")
    server.write("ALTER TABLE numbers ADD COLUMN other integer")
    assert server.stored() == []


def test_a_writer_at_work_is_not_ended_by_the_server_or_by_one_who_waits(server):
    waiter = threading.Thread(target=server.write, args=["INSERT INTO numbers VALUES (2)"])
    with server.store.transaction(writing=True) as db:
        waiter.start()
        until = time.monotonic() + 3 * STALL_SECONDS
        while time.monotonic() < until:
            pass
        db.exec_driver_sql(f"INSERT INTO numbers SELECT 1 FROM pg_sleep({3 * STALL_SECONDS})")
    waiter.join()
    assert server.stored() == [1, 2]


def psql(url):
    return psycopg.connect(url.replace("+psycopg", ""), application_name="psql")


def test_a_writer_gives_way_to_another_program_and_names_it(server, postgres_url):
    server.write("INSERT INTO numbers VALUES (5)")
    with psql(postgres_url) as other:
        other.execute("UPDATE numbers SET number = 6")
        with pytest.raises(RowsLocked, match=rf"psql \(PostgreSQL session {other.info.backend_pid}\)"):
            server.write("DELETE FROM numbers")
        server.write("INSERT INTO numbers VALUES (7)")
    assert server.stored() == [6, 7]


def test_a_writer_that_died_waiting_for_rows_is_not_blamed_and_loses_the_lock(postgres_url, caplog):
    with ExitStack() as stack, psql(postgres_url) as other:
        server = Numbers(postgres_url, stack)
        server.write("INSERT INTO numbers VALUES (5)")
        other.execute("UPDATE numbers SET number = 6")
        client = server.frozen_client("db.connection.pgconn.send_query(b'DELETE FROM numbers'), freeze()")
        client.kill()
        server.write("INSERT INTO numbers VALUES (7)")
        assert "Waiting: psql (PostgreSQL session" in caplog.text


def test_a_connection_that_answers_nothing_is_replaced(server, caplog):
    with Relay(make_url(server.location).port) as link, ExitStack() as stack:
        far = Numbers(link.reroute(server.location), stack)
        link.hang()
        far.write("INSERT INTO numbers VALUES (1)")
    assert server.stored() == [1] and "answers nothing" in caplog.text


def test_a_reader_may_wait_for_its_output(server):
    with server.store.transaction(writing=False) as db:
        threading.Event().wait(3 * STALL_SECONDS)
        assert db.exec_driver_sql("SELECT count(*) FROM numbers").scalar() == 0


def test_a_connection_lost_at_the_commit_does_not_claim_that_nothing_changed(server):
    with (
        Relay(make_url(server.location).port) as link,
        closing(Store(link.reroute(server.location))) as far,
        pytest.raises(StoreUnavailable, match="during a commit"),
        far.transaction(writing=True) as db,
    ):
        db.exec_driver_sql("INSERT INTO numbers VALUES (1)")
        link.cut_before_answer_to(b"COMMIT")
    assert server.stored() == [1]


@pytest.mark.parametrize("role", ["writer", "thread"])
def test_ctrl_z_waits_for_the_commit(file, role):
    client = file.client("os.kill(os.getpid(), signal.SIGTSTP), until_told(db)", role)
    client.stdout.readline()
    tell(client)
    wait_for(lambda: is_stopped(client))
    assert file.store.lock_holder() is None
    assert file.stored() == [1]


def test_one_who_waits_names_the_stopped_holder_and_can_be_suspended(file):
    holder = file.frozen_client()
    waiter = file.client("None")
    notice = waiter.stderr.readline()
    assert f"(pid {holder.pid}) is stopped" in notice and f"kill -CONT {holder.pid}" in notice
    waiter.send_signal(signal.SIGTSTP)
    wait_for(lambda: is_stopped(waiter))
    holder.kill()
    file.write("INSERT INTO numbers VALUES (2)")
    waiter.send_signal(signal.SIGCONT)
    wait_for(lambda: file.stored() == [1, 2])


def test_another_program_with_an_open_transaction_is_named(file):
    with closing(sqlite3.connect(file.location)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert file.store.lock_holder().pid == psutil.Process().pid


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("python /venv/bin/batchdeck --home /srv/x --json run load --param key=1", "batchdeck run"),
        ("python -m batchdeck", "batchdeck"),
        ("sqlite3 store.db", None),
    ],
)
def test_a_holder_is_named_without_its_arguments(line, name):
    assert command_name(line.split()) == name
