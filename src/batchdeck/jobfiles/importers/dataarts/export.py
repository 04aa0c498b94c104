"""Reads the jobs and scripts of an export: a .zip, a folder, or one .job file."""

import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from batchdeck.jobfiles.importers.dataarts.records import Record
from batchdeck.model.errors import InvalidInput

LARGEST_FILE = 8 << 20
LARGEST_EXPORT = 256 << 20
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError)


@dataclass(frozen=True)
class ExportedJob:
    name: str
    record: Record


@dataclass
class Export:
    jobs: list[ExportedJob] = field(default_factory=list)
    scripts: dict[str, list[Record]] = field(default_factory=dict)  # by name, each different version
    notes: list[str] = field(default_factory=list)

    def add(self, file_name: str, data: bytes) -> None:
        """Add the job or the script that a file holds."""
        record = _parse(file_name, data)
        name = record.word("name") or PurePosixPath(file_name).stem
        if not file_name.lower().endswith(".script"):
            self.jobs.append(ExportedJob(name, record))
            return
        versions = self.scripts.setdefault(name, [])
        if all(version.fields != record.fields for version in versions):
            versions.append(record)


def read_export(path: Path) -> Export:
    """Return what an export holds, with a note on each file in it that cannot be read."""
    export = Export()
    try:
        if path.is_dir():
            members = list(_folder_members(path, export.notes))
        elif zipfile.is_zipfile(path) or path.suffix.lower() == ".zip":
            members = list(_zip_members(path, export.notes))
        else:
            export.add(path.name, _read(path))
            members = _scripts_near(path)
    except DAMAGED_ZIP as error:
        raise InvalidInput(f"{path} cannot be unzipped ({error}). Export it again.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename or path}: {error.strerror or error}.") from None
    for name, data in members:
        try:
            export.add(name, data)
        except InvalidInput as error:
            export.notes.append(f"{error} It was not imported.")
    if not export.jobs and not export.notes:
        raise InvalidInput(f"{path} holds no .job file, so it is not a DataArts Factory export.")
    return export


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LARGEST_FILE + 1)


def _scripts_near(job_file: Path) -> list[tuple[str, bytes]]:
    """Return the scripts beside a job, and those in the scripts/ folder beside its own folder."""
    folder = job_file.resolve().parent
    scripts = [*folder.parent.glob("scripts/*.script"), *folder.glob("*.script")]
    return [(script.name, _read(script)) for script in sorted(scripts)]


def _folder_members(folder: Path, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        if file.is_file() and _is_job_or_script(name, notes):
            yield name, _read(file)


def _zip_members(path: Path, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    total = 0
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if name.endswith("/") or not _is_job_or_script(name, notes):
                continue
            with archive.open(name) as file:
                data = file.read(LARGEST_FILE + 1)
            total += len(data)
            if total > LARGEST_EXPORT:
                raise InvalidInput(f"{path} unpacks to over {LARGEST_EXPORT >> 20} MB. Export fewer jobs.")
            yield name, data


def _is_job_or_script(name: str, notes: list[str]) -> bool:
    member = PurePosixPath(name.replace("\\", "/"))
    if member.name.startswith("._"):  # macOS's attribute files
        return False
    if member.suffix.lower() in {".job", ".script"}:
        return True
    if "resources" in member.parts:
        notes.append(f"{name}: resources are not imported. Copy what its jobs need into the home.")
    return False


def _parse(name: str, data: bytes) -> Record:
    if len(data) > LARGEST_FILE:
        raise InvalidInput(f"{name}: it is larger than {LARGEST_FILE >> 20} MB.")
    try:
        fields = json.loads(data, object_pairs_hook=_fields_of)
        json.dumps(fields, ensure_ascii=False).encode()  # JSON can spell half a character
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{name}:{error.lineno}: this is not JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{name}: this is not JSON in UTF-8.") from None
    if not isinstance(fields, dict):
        raise InvalidInput(f"{name}: this is not a job or a script, each of which is one JSON object.")
    return Record(fields)


def _fields_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields and fields[key] != value:
            raise InvalidInput(f"{key} is given twice, with different values. Keep one.")
        if isinstance(value, str) and "\0" in value:
            raise InvalidInput(f"{key} holds a NUL character, which no job file can. Remove it.")
        fields[key] = value
    return fields
