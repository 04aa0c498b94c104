import json
import os
import subprocess
import sys
import time

import pytest
from sqlalchemy import NullPool, create_engine

from batchdeck.nodes.spec import Spec
from support.postgres import postgres_server


class Warehouse:
    """The database behind the connection "dw", as another client sees it."""

    def __init__(self, url):
        self.url = url
        self._engine = create_engine(url, poolclass=NullPool)

    def __call__(self, sql):
        with self._engine.begin() as connection:
            result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
            return [tuple(row) for row in result] if result.returns_rows else None


@pytest.fixture(scope="session")
def nodes_postgres():
    with postgres_server() as server:
        yield server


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


@pytest.fixture(params=["sqlite", "postgres"])
def dw(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def spec(tmp_path):
    def make(config, params=None, secrets=(), committed=()):
        return Spec(tmp_path, config, params or {}, list(secrets), list(committed), tmp_path / "progress")

    return make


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
