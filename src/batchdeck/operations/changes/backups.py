"""Restoring a backup into an empty home."""

import json
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from batchdeck.home.paths import SETTINGS_FILE, STATE_FOLDER, Home
from batchdeck.home.secrets_file import SECRETS_FILE
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import count
from batchdeck.model.times import stamp
from batchdeck.operations.backups import FILES_FOLDER, MANIFEST, Manifest
from batchdeck.operations.context import Context
from batchdeck.operations.request import Change, Plan, Request
from batchdeck.scheduling.copies import hold_back_work, pause_without_engine
from batchdeck.scheduling.upgrades import finish_upgrade
from batchdeck.store import backups, jobs, remote, schema, state
from batchdeck.store.progress import Progress
from batchdeck.store.transactions import Catalog, Tx

_ARCHIVED_SETTINGS = "batchdeck.archived.yaml"

# Whatever zipfile, zlib and json raise on a file that is not what it should be.
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    NotImplementedError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    """Check the whole archive, and return its manifest."""
    manifest: Manifest = json.loads(archive.read(MANIFEST))
    is_complete = Manifest.__required_keys__ <= set(manifest)
    if archive.testzip() or not is_complete or not all(map(_may_be_written, _home_files(archive))):
        raise zipfile.BadZipFile
    return manifest


def _home_files(archive: zipfile.ZipFile) -> list[str]:
    """Return the paths of the archive's files, relative to a home."""
    return [name.removeprefix(FILES_FOLDER) for name in archive.namelist() if name.startswith(FILES_FOLDER)]


def _displaced_settings(archive: zipfile.ZipFile, home: Home) -> bytes | None:
    """Return the archive's settings file, if the home has another in its place."""
    if SETTINGS_FILE not in _home_files(archive) or not home.settings_file.is_file():
        return None
    archived = archive.read(FILES_FOLDER + SETTINGS_FILE)
    if archived == home.settings_file.read_bytes():
        return None
    return archived


def _unpack_files(archive: zipfile.ZipFile, home: Home) -> None:
    """Write the logs, and every other file that the home does not have yet."""
    if settings := _displaced_settings(archive, home):
        (home.root / _ARCHIVED_SETTINGS).write_bytes(settings)
    for name in _home_files(archive):
        target = home.root / name
        if target.exists() and not target.is_relative_to(home.logs):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(FILES_FOLDER + name) as source, target.open("wb") as out:
            shutil.copyfileobj(source, out)


def _may_be_written(name: str) -> bool:
    """Say whether the path stays inside a home and, among its state, is only a log."""
    parts = PurePosixPath(name).parts
    if not parts or name.startswith("/") or ".." in parts:
        return False
    return parts[0] != STATE_FOLDER or re.fullmatch(rf"{STATE_FOLDER}/logs/\d+/\d+\.log", name) is not None


@record
class Restore(Request[None]):
    file: Path
    manifest: Manifest

    action = "restore"
    role = Role.OWNER
    needs_engine = False

    @classmethod
    def of(cls, file: Path) -> "Restore":
        """Return the request for an archive, all of which is checked before anything is touched."""
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = _read_manifest(archive)
            revision = str(manifest["revision"])
        except _SIGNS_OF_DAMAGE:
            raise InvalidInput(
                f"{file} is damaged, or is no Batchdeck backup. Nothing was changed."
            ) from None
        schema.needs_upgrade(revision)  # refuses a newer one
        return cls(file, manifest)

    def arguments(self) -> list[str]:
        return [str(self.file)]

    def prepare(self, tx: Tx, plan: Plan[None]) -> None:
        if tx.state.identity or plan.engine_running:
            raise BatchdeckError(
                f"{tx.home.root} is in use; restore into an empty home, with an empty database."
            )
        detail = f"{count(self.manifest['jobs'], 'job')} as of {stamp(self.manifest['at'], 'UTC')} UTC"
        plan.changes.append(
            Change(subject=None, key="home", name=str(tx.home.root), after="restored", detail=detail)
        )
        plan.notes += [
            "The engine will be paused, and nodes that were running fail as lost. Work that was done after "
            "the backup would be done again: `batchdeck engine resume --dry-run` shows what is due.",
            f"{SECRETS_FILE}, and programs that shell commands call, are not in a backup; "
            "bring them yourself.",
        ]
        with zipfile.ZipFile(self.file) as archive:
            if _displaced_settings(archive, tx.home):
                plan.notes.append(
                    f"Your {SETTINGS_FILE} is kept, and the backup's goes beside it as {_ARCHIVED_SETTINGS}. "
                    "Copy its settings into yours before you deploy, or the deploy removes them."
                )
        if self.manifest.get("was_on_postgres") and tx.store.is_sqlite:
            plan.notes.append(
                "The backup is of a PostgreSQL store, and this home will use SQLite. "
                f"To stay on PostgreSQL, first name an empty `database` in {SETTINGS_FILE}."
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change[None]]) -> None:
        with Progress("Restoring") as progress:
            self._restore(tx, progress)

    def _restore(self, tx: Tx, progress: Progress) -> None:
        with zipfile.ZipFile(self.file) as archive:
            self._load_tables(tx, archive, progress)
            progress.stage = "unpacking logs and files"
            _unpack_files(archive, tx.home)
        tx.state = state.bump(tx.db)
        tx.catalog = Catalog(-1)
        tx.catalog_changed()
        # A new identity keeps this home and the one that it came from off each other's store and queues.
        state.update(tx.db, tx.state, identity=uuid.uuid4().hex)
        pause_without_engine(tx)
        finish_upgrade(tx, self.manifest["revision"], progress)
        if "home" in self.manifest:
            jobs.add_paths_of_new_home(tx.db, self.manifest["home"], str(tx.home.root))
        progress.stage = "making what has fallen due since the backup"
        hold_back_work(tx, why_unsent="This home was restored, and the original may have sent it.")
        remote.withdraw_ended(tx.db)

    def afterwards(self, context: Context, plan: Plan[None]) -> None:
        with context.reading() as tx:
            if plan.applied and tx.state.identity:
                context.home.claim(tx.state.identity)

    def _load_tables(self, tx: Tx, archive: zipfile.ZipFile, progress: Progress) -> None:
        present = backups.empty_at(tx.db, self.manifest["revision"])
        try:
            for name, table in present.tables.items():
                if name not in (schema.stamp.name, "workers", "standbys"):
                    progress.stage = f"loading the table {name}"
                    with archive.open(f"tables/{name}.jsonl") as lines:
                        backups.load(tx.db, table, lines, self.manifest["ids"].get(name))
        except (KeyError, StopIteration, ValueError):
            raise InvalidInput(f"{self.file} is damaged. Nothing was changed.") from None
        progress.stage = "converting the tables"
        schema.migrate(tx.db)
