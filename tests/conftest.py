import gc
import os
import subprocess

import pytest
from hypothesis import settings

from support.postgres import postgres_server
from support.shell import Shell
from support.statements import sharing_statements
from support.world import World

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a lease, a timeout or the disk, and meanwhile another can have the core."""
    return 2 * os.cpu_count()


def pytest_addoption(parser):
    parser.addoption("--one-database", action="store_true", help="treat every test as sqlite_only")
    parser.addoption("--every-database", action="store_true", help="run sqlite_only tests on PostgreSQL too")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--every-database"):
        return
    config.hook.pytest_deselected(items=[test for test in items if _is_left_out(test)])
    items[:] = [test for test in items if not _is_left_out(test)]


def _is_left_out(test):
    if not test.get_closest_marker("second_database") or test.get_closest_marker("postgres_too"):
        return False
    return test.config.getoption("--one-database") or test.get_closest_marker("sqlite_only")


def pytest_collection_finish():
    """Keep the garbage collector from going through all modules and tests again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def statements_are_compiled_once():
    with sharing_statements():
        yield


@pytest.fixture(autouse=True)
def no_home_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BATCHDECK_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres_for_stores():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.second_database)])
def database(request):
    """The URL of a store whose tables are empty; None for a home's own SQLite."""
    if request.param == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres_for_stores")
    url = server.new_store()
    yield url
    server.drop(url)


@pytest.fixture(params=["sqlite", "postgres"])
def bare_database(request):
    """The same without tables."""
    if request.param == "sqlite":
        return None
    return request.getfixturevalue("postgres_for_stores").new_database()


@pytest.fixture
def world(tmp_path, database):
    made = World(tmp_path / "home", database=database)
    yield made
    made.close()


@pytest.fixture
def shell(tmp_path):
    made = Shell(tmp_path / "my home")
    yield made
    made.close()


@pytest.fixture
def small_disk(shell):
    """The home's state on a file system of 24 MB."""
    state = shell.path / ".batchdeck"
    state.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", state], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root")
    yield state
    shell.close()
    subprocess.run(["umount", "--lazy", state], check=True)
