import shutil

import pytest

from support.shell import Shell


@pytest.fixture(scope="session")
def built_demo(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("demo"))
    shell("demo", "shop", "--no-ui")
    shell.path = shell.env["BATCHDECK_HOME"] = shell.path / "shop"
    shell("job", "stop", "watch_incoming", "-y")  # it always runs, so the engine would never be idle
    return shell.path


@pytest.fixture
def terminal(tmp_path):
    """A shell that finds its home from the current folder, as a reader's does."""
    shell = Shell(tmp_path)
    del shell.env["BATCHDECK_HOME"]
    yield shell
    shell.close()


@pytest.fixture
def shop(terminal, built_demo):
    terminal.path = shutil.copytree(built_demo, terminal.path / "shop")
    return terminal
