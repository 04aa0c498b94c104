"""Writing a consistent archive of a home, without its secrets."""

import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NotRequired, TypedDict

from batchdeck.home.paths import Home, drafting
from batchdeck.home.secrets_file import SECRETS_FILE
from batchdeck.model.errors import InvalidInput
from batchdeck.model.people import Role
from batchdeck.model.settings import Settings
from batchdeck.operations.context import Context, add_to_audit
from batchdeck.operations.credentials import file_without_credentials, without_credentials
from batchdeck.store import backups, jobs, tables
from batchdeck.store.transactions import Tx

MANIFEST = "batchdeck-backup.json"


FILES_FOLDER = "home/"


# Where the store lies is the new home's to say, and its URL may hold a password.
_DATABASE_SETTING = re.compile(rb"""^(\xef\xbb\xbf)?["']?database["']?\s*:.*(\n[ \t].*)*""", re.MULTILINE)


class Manifest(TypedDict):
    """What an archive says about itself."""

    revision: str  # of the store's format
    at: int
    jobs: int
    ids: dict[str, int]  # the highest id that each table has given out
    home: NotRequired[str]  # its folder, which the backups of 0.1.0 do not name
    was_on_postgres: NotRequired[bool]


def back_up(context: Context, file: Path, note: str | None = None) -> Manifest:
    """Write the archive, and return its manifest. The file appears whole or not at all."""
    context.require(Role.OWNER, "backup", "batchdeck backup")
    target = file.expanduser().absolute()
    context.home.check_writable(target)
    if target.exists() and not target.is_file():
        raise InvalidInput(f"{target} is not a regular file; name one.")
    with drafting(target) as draft, open(draft, "wb", opener=_open_private) as out:
        with zipfile.ZipFile(
            out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            manifest = _write(context, archive)
        out.flush()
        os.fsync(out.fileno())
    with context.writing() as tx:
        add_to_audit(tx, "backup", "batchdeck backup", str(target), note)
    return manifest


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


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


def _write(context: Context, archive: zipfile.ZipFile) -> Manifest:
    with context.reading() as tx:
        for name in backups.table_names():
            with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
                member.writelines(_lines_of(tx, name))
        scripts = [script for _, _, script in jobs.current_facets(tx.db, ["script"])]
        manifest = Manifest(
            revision=tables.REVISION,
            at=tx.now,
            jobs=len(jobs.ids_matching(tx.db)),
            ids=backups.next_ids(tx.db),
            home=str(tx.home.root),
            was_on_postgres=not tx.store.is_sqlite,
        )
    _write_source_files(context.home, scripts, archive)
    _write_logs(context.home, manifest["ids"].get("tries", 0), archive)
    archive.writestr(MANIFEST, json.dumps(manifest))
    return manifest


def _lines_of(tx: Tx, table: str) -> Iterator[bytes]:
    """Yield the lines of a table, less the credentials that version 0.1.0 stored with its deploys."""
    if table != tables.deploys.name:
        yield from backups.dump(tx.db, table)
        return
    header, *rows = b"".join(backups.dump(tx.db, table)).splitlines(keepends=True)
    yield header
    column = json.loads(header).index("settings")
    for row in map(json.loads, rows):
        row[column] = without_credentials(Settings.from_json(row[column]), tx.settings).to_json()
        yield json.dumps(row).encode() + b"\n"


def _write_source_files(home: Home, scripts: Iterable[str], archive: zipfile.ZipFile) -> None:
    for source in home.source_files(scripts):
        file = Path(os.path.normpath(source))
        if not file.is_relative_to(home.root) or file.name == SECRETS_FILE:
            continue
        data = file.read_bytes()
        if file == home.settings_file:
            data = file_without_credentials(_DATABASE_SETTING.sub(b"", data))
        archive.writestr(_name_in_archive(home, file), data)


def _write_logs(home: Home, last_try_id: int, archive: zipfile.ZipFile) -> None:
    """Add the logs, except those of tries that began after the tables were read."""
    for file in home.logs.glob("*/*.log"):
        with suppress(FileNotFoundError):  # the daily clean-up may be at work
            if int(file.stem) <= last_try_id:
                archive.write(file, _name_in_archive(home, file))


def _name_in_archive(home: Home, file: Path) -> str:
    return FILES_FOLDER + str(file.relative_to(home.root))
