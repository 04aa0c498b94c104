"""A private PostgreSQL server on loopback, from Debian's binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path

import psycopg
import pytest

from batchdeck.store import schema
from batchdeck.store.database import Store

# PostgreSQL refuses to run as root, so root borrows the account that the package made.
ACCOUNT = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


class PostgresServer:
    def __init__(self, binaries, folder):
        self._binaries, self._folder = binaries, folder
        self._numbers = count(1)
        self.port = free_port()
        self.url = self._url_of("postgres")
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c timezone=UTC"
        self._run("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", options)

    def stop(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "-m", "fast")

    def new_database(self, template="template1"):
        name = f"test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url_of(name)

    def new_store(self):
        """Return the URL of a database with the tables, which are quicker to copy than to create."""
        return self.new_database(self._template_with_tables)

    def drop(self, url):
        self._execute(f"DROP DATABASE {_name_in(url)} WITH (FORCE)")

    def dump(self, url):
        return self._run("pg_dump", url.replace("+psycopg", ""))

    @cached_property
    def _template_with_tables(self):
        url = self.new_database()
        with closing(Store(url)) as store, store.transaction(writing=True) as db:
            schema.upgrade(db)
        return _name_in(url)

    def _execute(self, statement):
        with psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", autocommit=True) as session:
            session.execute(statement)

    def _url_of(self, database):
        return f"postgresql+psycopg://postgres@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._binaries / program, *arguments],
            cwd=self._folder,
            env={"PGDATA": str(self._folder / "data")},
            capture_output=True,
            text=True,
            **ACCOUNT,
        )
        log = self._folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")
        return done.stdout


def _name_in(url):
    return url.rpartition("/")[2]


@contextmanager
def postgres_server():
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    if initdb is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("PostgreSQL is not installed: apt-get install postgresql")
    # Not pytest's tmp_path, which the postgres account may not enter.
    with tempfile.TemporaryDirectory(prefix="batchdeck-postgres-", dir="/tmp") as folder:
        if ACCOUNT:
            shutil.chown(folder, ACCOUNT["user"], ACCOUNT["group"])
        server = PostgresServer(initdb.parent, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
