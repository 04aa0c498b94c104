"""Writing a consistent archive of a home, without its secrets."""

import json
import os
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from batchdeck.home.paths import Home
from batchdeck.home.secrets import SECRETS_FILE
from batchdeck.model.errors import InvalidInput
from batchdeck.model.people import Role
from batchdeck.operations.context import Context
from batchdeck.store import audit, backups, jobs, tables

MANIFEST = "batchdeck-backup.json"


FILES_FOLDER = "home/"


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
            return MANIFEST not in archive.namelist()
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
            archive.writestr(FILES_FOLDER + str(file.relative_to(home.root)), data)
    for file in home.logs.glob("*/*.log"):
        with suppress(FileNotFoundError):  # the daily clean-up may be at work
            if int(file.stem) <= highest.get("tries", 0):
                archive.write(file, FILES_FOLDER + str(file.relative_to(home.root)))
    archive.writestr(MANIFEST, json.dumps(manifest))
    return manifest
