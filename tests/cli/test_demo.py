"""The small demo is built by running its jobs, nearly all without starting Python."""

import os
import sys

from batchdeck.cli.demo_home import STEPS, build_demo
from batchdeck.executors.local.commands import Command
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.local.in_process import _done_here
from batchdeck.home.paths import Home


def test_only_the_failing_script_starts_python_and_this_process_stays_as_it_was(tmp_path, monkeypatch):
    commands, steps = [], []
    spawn = LocalExecutor._spawn

    def noting(self, attempt, command, *descriptors):
        commands.append((attempt.node, command.argv))
        spawn(self, attempt, command, *descriptors)

    def surroundings():
        return os.getcwd(), set(os.environ), list(sys.argv), list(sys.path), sys.excepthook

    monkeypatch.setattr(LocalExecutor, "_spawn", noting)
    monkeypatch.setenv("PATH", os.environ["PATH"])  # the demo adds to it
    before = surroundings()
    build_demo(Home(tmp_path / "shop"), lambda: steps.append(1))

    assert surroundings() == before
    assert len(steps) == STEPS
    assert [node for node, argv in commands if {"python3", sys.executable} & set(argv)] == ["validate"] * 3
    assert "| category | units | eur |" in (tmp_path / "shop/reports/revenue.md").read_text()


def python_command(code, folder):
    return Command(["python3", "-u", "-c", code], when="", env={}, workdir=folder, masked=[], files={})


def test_what_a_script_writes_to_stderr_is_for_its_log(tmp_path):
    code = "import sys; print('one'); print('two', file=sys.stderr)"
    assert _done_here(python_command(code, tmp_path)) == "one\ntwo\n"


def test_a_script_that_exits_is_left_to_a_real_process(tmp_path):
    assert _done_here(python_command("import sys; sys.exit(3)", tmp_path)) is None
