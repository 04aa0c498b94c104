import os
import subprocess

import pytest
from hypothesis import settings

from support.postgres import postgres_server
from support.shell import Shell
from support.world import World

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_home_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BATCHDECK_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres_for_stores():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The URL of an empty store; None for a home's own SQLite."""
    return (
        request.getfixturevalue("postgres_for_stores").new_database() if request.param == "postgres" else None
    )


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
