"""Stores a busy home in the format of whichever Batchdeck this Python has: `make stored-home`."""

import json
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import psutil

from batchdeck.store.tables import REVISION
from support import shell as shells
from support.stored_homes import QUESTIONS, SECRET, folder_of, story

BEGINS_AT = datetime(2026, 3, 3, 9, tzinfo=UTC)

# The command, on a clock and a host name that do not depend on when and where the home is made.
LAUNCHER = """
import runpy, socket, time
real_time = time.time_ns
time.time_ns = lambda: real_time() - {shift}
socket.gethostname = lambda: "scheduler"
runpy.run_module("batchdeck", run_name="__main__")
"""


class Teller(shells.Shell):
    def _run(self, command, env, options):
        """Start each command afresh, as a fork would not go through the launcher."""
        return subprocess.run(command, cwd=self.path, env=env, capture_output=True, text=True)


def tell(shell, hook_port):
    shell.env |= {"LOGNAME": "batch", "USER": "batch", "SUDO_USER": ""}
    shell.write("secrets.env", f"TOKEN={SECRET}\nHOOK_URL=json://127.0.0.1:{hook_port}/\n", mode=0o600)
    story.make_history(shell)
    if REVISION >= "0002":
        story.use_the_second_format(shell)
    story.kill_the_engine_at_work(shell)


def wrappers(shell):
    """Return how the wrappers of the running nodes were started, with <home> for the home's path."""
    found = []
    for marker in sorted((shell.path / ".batchdeck/run").glob("*.marker")):
        process = psutil.Process(int(marker.read_text().split()[0]))
        own = {name: value for name, value in process.environ().items() if name.startswith("BATCHDECK_")}
        found.append({"try": int(marker.stem), "argv": process.cmdline(), "env": own})
    return json.dumps(found, indent=1).replace(str(shell.path), "<home>") + "\n"


def store(shell, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    answers = {question: shell.json(*question.split()) for question in QUESTIONS}
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")
    (folder / "wrappers.json").write_text(wrappers(shell))
    with closing(sqlite3.connect(shell.path / ".batchdeck/batchdeck.db")) as db:
        (folder / "store.sql").write_text("\n".join(db.iterdump()) + "\n")
    # This comes last, as it adds to the audit trail once the archive is written.
    shell("backup", "../backup.zip", "-y")
    shutil.copyfile(shell.path.parent / "backup.zip", folder / "backup.zip")


def main():
    shift = time.time_ns() - int(BEGINS_AT.timestamp()) * 10**9
    shells.COMMAND[1:] = ["-c", LAUNCHER.format(shift=shift)]
    with tempfile.TemporaryDirectory(prefix="batchdeck-") as scratch, socket.socket() as hook:
        hook.bind(("127.0.0.1", 0))  # it never listens, so alerts stay in the outbox
        with closing(Teller(Path(scratch).resolve() / "home")) as shell:
            tell(shell, hook.getsockname()[1])
            store(shell, folder_of(REVISION))
    print(f"Stored {folder_of(REVISION)}.")


if __name__ == "__main__":
    main()
