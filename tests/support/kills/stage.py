"""The homes of one round, with the processes that are kept running in them.

Whatever waits here is a generator, which yields until the next tick. So several blows can be under way
without a thread, which would make forking unsafe.
"""

import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from itertools import count
from typing import NamedTuple

import psycopg

from support.kills.family import Family
from support.kills.workload import STEADY, Workload

_PATIENCE_SECONDS = 150
_FEED_SECONDS = 0.5


class Broken(Exception):
    """A promise has not been kept."""


class Service(NamedTuple):
    home: str
    words: tuple[str, ...]


SERVICES = {
    "serve": [Service("home", ("serve",)), Service("home", ("serve",))],
    "dashboard": [Service("home", ())],
    "cluster": [
        Service("home", ("serve", "--standby")),
        Service("copy", ("serve", "--standby")),
        Service("home", ("worker", "--group", "far")),
    ],
}


def until(condition, what):
    """Yield until the condition has a true value, and return that."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Broken(f"waited in vain for {what}")
        yield
    return value


def pause(seconds):
    deadline = time.monotonic() + seconds
    yield from until(lambda: time.monotonic() >= deadline, "the clock")


class Stage:
    def __init__(self, folder, layout, database=None, broker=None):
        self.folder = folder
        self.home = folder / "home"
        self.layout = layout
        self.family = Family()
        self.workload = Workload(folder, self.home, broker)
        self.running = {}  # each service, by its pid
        self.killed_tries = set()
        self.postgres = None
        self._numbers = count(1)
        if database:
            os.environ["BATCHDECK_DATABASE"] = database
            self.postgres = psycopg.connect(database.replace("+psycopg", ""), autocommit=True)

    def open(self):
        self.workload.create()
        yield from self.command("deploy", "-y")
        yield from self.command("backfill", "start", "unconfirmed", "--slots", "2020-01-01..2020-01-04", "-y")
        first, *others = SERVICES[self.layout]
        self.start(first)
        yield from until(self.engine, "the first engine")
        if self.layout == "cluster":
            shutil.copytree(self.home, self.folder / "copy")
        for service in others:
            self.start(service)

    def close(self):
        for pid in self.running:
            self.family.send(pid, signal.SIGTERM)
        self.running = {}
        yield from until(lambda: not self.family.members, "the last process to end")

    def start(self, service):
        log = self.folder / f"{service.home}.log"
        self.running[self.family.start(self.folder / service.home, service.words, log)] = service

    def check_services(self):
        for pid in self.running.keys() & self.family.exits.keys():
            raise Broken(f"{self.running[pid]} has ended by itself, with {self.family.exits[pid]}")

    def serving(self, word):
        return [pid for pid, service in self.running.items() if word in service.words]

    def engine(self):
        """Return the pid of the engine, if it lives."""
        [(pid,)] = self.ask("select pid from state")
        return pid if pid in self.running else None

    def new_name(self):
        return f"c{next(self._numbers):04}"

    def command(self, *words):
        """Run a command undisturbed."""
        log = self.folder / f"{self.new_name()}.log"
        pid = self.family.start(self.home, words, log)
        yield from until(lambda: pid in self.family.exits, f"the end of {words}")
        if self.family.exits[pid]:
            raise Broken(f"{words} failed: {log.read_text()}")

    def ask(self, query):
        if self.postgres:
            return self.postgres.execute(query).fetchall()
        # A fork must not inherit an open SQLite file.
        with closing(sqlite3.connect(self.home / ".batchdeck/batchdeck.db", timeout=60)) as db:
            return db.execute(query).fetchall()

    def number(self, query):
        return self.ask(query)[0][0] or 0

    def top_up(self, jobs, most):
        """Drop a file for each of the jobs that has fewer than `most` still to deal with."""
        ended = dict(
            self.ask(
                "select j.name, count(*) from instances i join jobs j on j.id = i.job_id "
                "where kind = 'triggered' and status in ('success', 'failed') group by j.name"
            )
        )
        for job in jobs:
            if len(self.workload.dropped[job]) - ended.get(job, 0) < most:
                self.workload.drop(job)

    def feed(self):
        while True:
            self.top_up(STEADY, most=1)
            yield from pause(_FEED_SECONDS)

    def note(self, text):
        """Add a line to the trace, among the stamps."""
        with (self.folder / "trace").open("a") as trace:
            trace.write(f"# {time.strftime('%T')} {text}\n")
