"""A consistent archive of a home, without its secrets, and bringing one back."""

import json
import os
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from batchdeck.home.paths import STATE_FOLDER, Home
from batchdeck.home.secrets import SECRETS_FILE
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.nodes import NodeReason, Result
from batchdeck.model.people import Role
from batchdeck.model.text import count
from batchdeck.model.times import stamp
from batchdeck.operations.context import Context
from batchdeck.operations.request import Change, Plan, Request
from batchdeck.scheduling.tries import record
from batchdeck.scheduling.upgrades import finish_upgrade
from batchdeck.store import agenda, audit, backups, jobs, nodes, remote, schema, state, tables
from batchdeck.store.transactions import Catalog, Tx

_MANIFEST = "batchdeck-backup.json"
_FILES = "home/"
# Where the store lies is the new home's to say, and its URL may hold a password.
_DATABASE_SETTING = re.compile(rb"""^(\xef\xbb\xbf)?["']?database["']?\s*:.*(\n[ \t].*)*""", re.MULTILINE)


def back_up(context: Context, file: Path, note: str | None = None) -> dict[str, Any]:
    """Returns the manifest. The file appears whole or not at all."""
    context.require(Role.OWNER, "backup", "batchdeck backup")
    home, target = context.home, file.expanduser().absolute()
    home.check_writable(target)
    if target.exists() and not target.is_file():
        raise InvalidInput(f"{target} is not a regular file; name one.")
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            with zipfile.ZipFile(
                out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                manifest = _write(context, home, archive)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    with context.writing() as tx:
        audit.add(
            tx.db,
            audit.Entry(0, tx.now, tx.actor.name, "backup", "batchdeck backup", str(target), note, False),
        )
    return manifest


def is_another_file(file: Path) -> bool:
    """Say whether a backup to this path would replace anything but an earlier backup."""
    file = file.expanduser()
    if not file.is_file() or not file.stat().st_size:
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            return _MANIFEST not in archive.namelist()
    except zipfile.BadZipFile:
        return True


def _write(context: Context, home: Home, archive: zipfile.ZipFile) -> dict[str, Any]:
    with context.reading() as tx:
        for name in backups.table_names():
            with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
                member.writelines(backups.dump(tx.db, name))
        highest = backups.next_ids(tx.db)
        scripts = [script for _, _, script in jobs.current_facets(tx.db, ["script"])]
        manifest = {
            "revision": tables.REVISION,
            "at": tx.now,
            "jobs": len(jobs.ids_matching(tx.db)),
            "ids": highest,
        }
    sources = (Path(os.path.normpath(file)) for file in home.source_files(scripts))
    for file in sources:
        if file.is_relative_to(home.root) and file.name != SECRETS_FILE:
            data = file.read_bytes()
            data = _DATABASE_SETTING.sub(b"", data) if file == home.settings_file else data
            archive.writestr(_FILES + str(file.relative_to(home.root)), data)
    for file in home.logs.glob("*/*.log"):
        with suppress(FileNotFoundError):  # the daily clean-up may be at work
            if int(file.stem) <= highest.get("tries", 0):
                archive.write(file, _FILES + str(file.relative_to(home.root)))
    archive.writestr(_MANIFEST, json.dumps(manifest))
    return manifest


def _may_be_written(name: str) -> bool:
    parts = PurePosixPath(name).parts
    if not parts or name.startswith("/") or ".." in parts:
        return False
    return parts[0] != STATE_FOLDER or re.fullmatch(rf"{STATE_FOLDER}/logs/\d+/\d+\.log", name) is not None


@dataclass(frozen=True)
class Restore(Request):
    file: Path
    manifest: dict[str, Any]

    action = "restore"
    role = Role.OWNER
    needs_engine = False

    @classmethod
    def of(cls, file: Path) -> "Restore":
        """Checks the whole archive before anything is touched."""
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                homed = (name.removeprefix(_FILES) for name in archive.namelist() if name.startswith(_FILES))
                if (
                    archive.testzip()
                    or not all(map(_may_be_written, homed))
                    or not {"at", "jobs", "ids"} <= {*manifest}
                ):
                    raise zipfile.BadZipFile
                revision = str(manifest["revision"])
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            NotImplementedError,
            RuntimeError,
            TypeError,
            ValueError,
        ):
            raise InvalidInput(
                f"{file} is damaged, or is no Batchdeck backup. Nothing was changed."
            ) from None
        schema.needs_upgrade(revision)  # refuses a newer one
        return cls(file, manifest)

    def arguments(self) -> list[str]:
        return [str(self.file)]

    def prepare(self, tx: Tx, plan: Plan) -> None:
        if tx.state.identity or plan.engine_running:
            raise BatchdeckError(
                f"{tx.home.root} is in use; restore into an empty home, with an empty database."
            )
        detail = f"{count(self.manifest['jobs'], 'job')} as of {stamp(self.manifest['at'], 'UTC')} UTC"
        plan.changes.append(Change("home", str(tx.home.root), None, "restored", detail))
        plan.notes += [
            "The engine will be paused, and tries that were running are lost. Look, "
            "then run `batchdeck engine resume`.",
            f"{SECRETS_FILE}, and programs that shell commands call, are not in a backup; "
            "bring them yourself.",
        ]

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        with zipfile.ZipFile(self.file) as archive:
            self._load_tables(tx, archive)
            for name in archive.namelist():
                if name.startswith(_FILES):
                    target = tx.home.root / name.removeprefix(_FILES)
                    if not target.exists() or target.is_relative_to(tx.home.logs):
                        target.parent.mkdir(parents=True, exist_ok=True)
                        with archive.open(name) as source, target.open("wb") as out:
                            shutil.copyfileobj(source, out)
        tx.state = state.bump(tx.db)
        tx.catalog = Catalog(-1)
        tx.catalog_changed()
        # A new identity keeps this home and the one that it came from off each other's store and queues.
        state.update(
            tx.db,
            tx.state,
            identity=uuid.uuid4().hex,
            paused=[state.ALL_GROUPS],
            stop_requested=False,
            host=None,
            pid=None,
            mode=None,
            heartbeat_at=None,
            trouble=None,
        )
        finish_upgrade(tx, self.manifest["revision"])
        for attempt in nodes.open_tries(tx.db):
            record(tx, attempt.instance_id, [(attempt, Result(reason=NodeReason.LOST))])
        remote.withdraw_ended(tx.db)
        agenda.wake_due(tx.db, tx.now)

    def afterwards(self, context: Context, plan: Plan) -> None:
        with context.reading() as tx:
            if plan.applied and tx.state.identity:
                context.home.claim(tx.state.identity)

    def _load_tables(self, tx: Tx, archive: zipfile.ZipFile) -> None:
        present = backups.empty_at(tx.db, self.manifest["revision"])
        try:
            for name, table in present.tables.items():
                if name not in (schema.stamp.name, "workers"):
                    with archive.open(f"tables/{name}.jsonl") as lines:
                        backups.load(tx.db, table, lines, self.manifest["ids"].get(name))
        except (KeyError, StopIteration, ValueError):
            raise InvalidInput(f"{self.file} is damaged. Nothing was changed.") from None
        schema.migrate(tx.db)
