import json
import os
import subprocess
import sys
import time

import pytest
from sqlalchemy import NullPool, create_engine

from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.sql import program as sql
from batchdeck.nodes.sync import program as sync
from batchdeck.nodes.sync.schema import Sync
from support.mariadb import mariadb_server
from support.postgres import postgres_server


class Warehouse:
    """The database behind the connection "dw", as another client sees it."""

    def __init__(self, url):
        self.url = url
        # PyMySQL would load all of the system's certificates for each connection.
        options = {"ssl_disabled": True} if url.startswith("mysql") else {}
        self._engine = create_engine(url, poolclass=NullPool, connect_args=options)

    def __call__(self, sql):
        with self._engine.begin() as connection:
            result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
            return [tuple(row) for row in result] if result.returns_rows else None


@pytest.fixture(scope="session")
def nodes_postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def nodes_mariadb():
    with mariadb_server() as url:
        yield url


@pytest.fixture
def connections(monkeypatch):
    urls = {}

    def add(**more):
        urls.update(more)
        monkeypatch.setenv("BATCHDECK_CONNECTIONS", json.dumps(urls))

    return add


@pytest.fixture
def sqlite(tmp_path, connections):
    connections(dw="sqlite:///dw.db", lite="sqlite:///dw.db")
    return Warehouse(f"sqlite:///{tmp_path}/dw.db")


@pytest.fixture
def postgres(nodes_postgres, connections):
    warehouse = Warehouse(nodes_postgres.url)
    warehouse("drop schema if exists public, raw cascade; create schema public")
    connections(dw=warehouse.url, pg=warehouse.url)
    return warehouse


@pytest.fixture
def mariadb(nodes_mariadb, connections):
    Warehouse(nodes_mariadb)("create or replace database dw")
    warehouse = Warehouse(f"{nodes_mariadb}/dw")
    connections(dw=warehouse.url, maria=warehouse.url)
    return warehouse


@pytest.fixture(params=["sqlite", "postgres"])
def dw(request):
    """Each database that can roll DDL back."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def any_dw(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def spec(tmp_path):
    def make(config, params=None, secrets=(), committed=()):
        return Spec(tmp_path, config, params or {}, list(secrets), list(committed), tmp_path / "progress")

    return make


@pytest.fixture
def run_sql(spec):
    def run(query, commit="all", **params):
        sql.run(spec({"connection": "dw", "query": query, "commit": commit}, params))

    return run


@pytest.fixture
def run_sync(spec):
    """Runs a sync node that is written as in a job file. The default is from in.csv to the table t."""

    def run(source=None, to=None, mode="append", **more):
        written = {"from": source or {"csv": "in.csv"}, "to": to or {"connection": "dw", "table": "t"}}
        node = Sync.model_validate({**written, "mode": mode, **more})
        sync.run(spec(node.model_dump(by_alias=True)))

    return run


@pytest.fixture
def launch(tmp_path):
    """Starts a node's program as the engine does."""
    started = []

    def start(kind, config):
        (tmp_path / "spec.json").write_text(json.dumps({"home": str(tmp_path), "config": config}))
        command = [sys.executable, "-P", "-m", "batchdeck.nodes", kind, tmp_path / "spec.json"]
        started.append(
            subprocess.Popen(command, cwd=os.sep, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def until():
    def wait(probe):
        deadline = time.monotonic() + 20
        while not probe():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.01)

    return wait
