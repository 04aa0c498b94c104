"""Reads an export. Its JSON is loose: numbers and booleans may be strings, and an empty list may be {}."""

import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from batchdeck.model.errors import InvalidInput

LARGEST_FILE = 8 << 20
LARGEST_EXPORT = 256 << 20
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError)

T = TypeVar("T")


class Record:
    """A JSON object whose fields are read as what they should be, or refused by name."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        if value in (None, [], {}):
            return ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def flag(self, key: str) -> bool:
        return self.choice(key, {"FALSE": False, "0": False, "TRUE": True, "1": True})

    def number(self, key: str) -> int | None:
        if not (text := self.text(key).strip()):
            return None
        if not (found := re.fullmatch(r"([0-9]{1,7})(\.0+)?", text)):
            raise InvalidInput(f'{key} is "{text}", not a whole number.')
        return int(found[1])

    def choice(self, key: str, meanings: dict[str, T]) -> T:
        """The first of `meanings` is the default."""
        word = self.text(key).strip().upper() or next(iter(meanings))
        if word not in meanings:
            raise InvalidInput(f'{key} is "{self.text(key)}", not one of {", ".join(meanings)}.')
        return meanings[word]

    def record(self, key: str) -> "Record":
        value = self.fields.get(key) or {}
        if not isinstance(value, dict):
            raise InvalidInput(f"{key} is not a JSON object.")
        return Record(value)

    def records(self, key: str) -> list["Record"]:
        if not all(isinstance(item, dict) for item in self._list(key)):
            raise InvalidInput(f"{key} is not a list of JSON objects.")
        return [Record(item) for item in self._list(key)]

    def texts(self, key: str) -> list[str]:
        return list(
            dict.fromkeys(str(item).strip() for item in self._list(key) if item and str(item).strip())
        )

    def pairs(self, key: str) -> dict[str, str]:
        return {pair.text("name").strip(): pair.text("value") for pair in self.records(key)}

    def _list(self, key: str) -> list[Any]:
        value = self.fields.get(key) or []
        return value if isinstance(value, list) else [value]


@dataclass
class Export:
    jobs: list[tuple[str, Record]] = field(default_factory=list)  # each with the name of its file
    scripts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_export(path: Path) -> Export:
    export = Export()
    try:
        if zipfile.is_zipfile(path) or path.suffix.lower() == ".zip":
            others = list(_unzip(path, export.notes))
        else:
            export.jobs.append((path.name, _parse(path.name, _read(path))))
            # In an unpacked export, scripts/ lies beside jobs/.
            scripts = [*path.resolve().parent.parent.glob("scripts/*.script"), *path.parent.glob("*.script")]
            others = [(script.name, _read(script)) for script in sorted(scripts)]
    except DAMAGED_ZIP as error:
        raise InvalidInput(f"{path} cannot be unzipped ({error}). Export it again.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename or path}: {error.strerror or error}.") from None
    for name, data in others:
        try:
            record = _parse(name, data)
        except InvalidInput as error:
            export.notes.append(f"{error} It was not imported.")
            continue
        if name.endswith(".job"):
            export.jobs.append((name, record))
        else:
            script = record.text("name").strip() or PurePosixPath(name).stem
            export.scripts[script] = record.text("content").replace("\r\n", "\n")
    if not export.jobs and not export.notes:
        raise InvalidInput(f"{path} holds no .job file, so it is not a DataArts Factory export.")
    return export


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LARGEST_FILE + 1)


def _unzip(path: Path, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    total = 0
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            member = PurePosixPath(name.replace("\\", "/"))
            if name.endswith("/") or member.name.startswith("._"):  # folders, and macOS's attribute files
                continue
            if member.suffix in {".job", ".script"}:
                with archive.open(name) as file:
                    data = file.read(LARGEST_FILE + 1)
                if (total := total + len(data)) > LARGEST_EXPORT:
                    raise InvalidInput(
                        f"{path} unpacks to over {LARGEST_EXPORT >> 20} MB. Export fewer jobs."
                    )
                yield name, data
            elif "resources" in member.parts:
                notes.append(f"{name}: resources are not imported. Copy what its jobs need into the home.")


def _parse(name: str, data: bytes) -> Record:
    if len(data) > LARGEST_FILE:
        raise InvalidInput(f"{name}: it is larger than {LARGEST_FILE >> 20} MB.")
    try:
        fields = json.loads(data)
        json.dumps(
            fields, ensure_ascii=False
        ).encode()  # JSON can spell half a character, which no file holds
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{name}:{error.lineno}: this is not JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{name}: this is not JSON in UTF-8.") from None
    if not isinstance(fields, dict):
        raise InvalidInput(f"{name}: this is not a job or a script, each of which is one JSON object.")
    return Record(fields)
