"""Putting a stored home where a test's commands find it."""

import json
import os
import sqlite3
import subprocess
import zipfile
from contextlib import closing, contextmanager

from sqlalchemy import text

from batchdeck.executors.local.processes import boot_id
from batchdeck.home.locks import try_lock
from batchdeck.operations.backups import FILES_FOLDER, MANIFEST
from batchdeck.store import backups, schema
from batchdeck.store.database import Store
from support.stored_homes import SECRET, folder_of


@contextmanager
def writing(shell):
    """Yield a bare transaction on the home's store, which leaves its format alone."""
    location = shell.env.get("BATCHDECK_DATABASE") or shell.path / ".batchdeck/batchdeck.db"
    with closing(Store(location)) as store, store.transaction(writing=True) as db:
        yield db


def write_secrets(shell, hook):
    shell.write("secrets.env", f"TOKEN={SECRET}\nHOOK_URL={hook.url}\n", mode=0o600)


def lay_out(shell, revision):
    """Leave the home as its release did, but for the running nodes."""
    folder = folder_of(revision)
    with zipfile.ZipFile(folder / "backup.zip") as archive:
        for name in archive.namelist():
            if name.startswith(FILES_FOLDER):
                shell.write(name.removeprefix(FILES_FOLDER)).write_bytes(archive.read(name))
        if "BATCHDECK_DATABASE" in shell.env:
            _load_tables(shell, archive, revision)
        else:
            with closing(sqlite3.connect(shell.path / ".batchdeck/batchdeck.db")) as db:
                db.executescript((folder / "store.sql").read_text())
    with writing(shell) as db:
        db.execute(text("UPDATE state SET host = NULL"))  # it was another machine
        shell.write(".batchdeck/id", db.scalar(text("SELECT identity FROM state")))


def start_wrappers(shell, revision):
    """Start the running nodes again, with the very command lines that the release gave them."""
    markers = shell.write(".batchdeck/run/folder.id", "folder").parent
    with writing(shell) as db:
        origin = f"{boot_id()}/{markers.stat().st_ino}/folder"
        db.execute(text("UPDATE tries SET origin = :origin WHERE ended_at IS NULL"), {"origin": origin})
    stored = (folder_of(revision) / "wrappers.json").read_text()
    for wrapper in json.loads(stored.replace("<home>", str(shell.path))):
        marker = try_lock(markers / f"{wrapper['try']}.marker")
        with (shell.path / f".batchdeck/logs/0/{wrapper['try']}.log").open("ab") as log:
            process = subprocess.Popen(
                wrapper["argv"],
                stdin=marker,
                stdout=log,
                stderr=log,
                cwd=shell.path,
                env=wrapper["env"] | {"PATH": os.environ["PATH"]},
                start_new_session=True,
            )
        os.close(marker)
        shell.started.append(process)


def _load_tables(shell, archive, revision):
    highest_ids = json.loads(archive.read(MANIFEST))["ids"]
    with writing(shell) as db:
        for name, table in backups.empty_at(db, revision).tables.items():
            if name != schema.stamp.name:
                with archive.open(f"tables/{name}.jsonl") as lines:
                    backups.load(db, table, lines, highest_ids.get(name))
