"""A short round of the soak, and the proof that it notices a planted bug."""

import subprocess
import sys
from pathlib import Path

import pytest

# A command that is killed has the exit code 137.
KILLED_COUNTS_AS_SUCCESS = """
from batchdeck.executors.local.executor import LocalExecutor
result = LocalExecutor._result
LocalExecutor._result = lambda self, attempt, ending: result(self, attempt, ending.replace("137", "0"))
"""
EACH_STATEMENT_COMMITS = """
from batchdeck.store.sqlite import SqliteFile
SqliteFile.begin = lambda self, db, **_: None
"""


@pytest.fixture
def soak(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def play(words, bug=""):
        program = f"import support.kills\n{bug}\nfrom support.kills.__main__ import main\nmain()"
        command = [sys.executable, "-c", program, *words.split()]
        return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)

    return play


def test_a_short_round_keeps_every_promise(soak):
    done = soak("0 12")
    assert "12 in all. Rounds that failed: 0." in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("bug", "words", "complaint"),
    [
        (KILLED_COUNTS_AS_SUCCESS, "0 8 --kinds shell", "succeeded without reaching its end"),
        (EACH_STATEMENT_COMMITS, "0 16 --kinds rerun", "not all or nothing"),
    ],
    ids=["false success", "half a change"],
)
def test_a_planted_bug_is_noticed(soak, bug, words, complaint):
    done = soak(words, bug)
    assert done.returncode == 1
    assert complaint in done.stdout, done.stdout + done.stderr
