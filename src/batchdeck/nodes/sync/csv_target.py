"""Rows into a CSV file, which changes in one step at the end."""

import csv
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.nodes.sync.csv_source import read_csv
from batchdeck.nodes.sync.rows import Source

# What a spreadsheet would run. Signed numbers and telephone numbers can call nothing.
FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d .,()-]*(?:[eE][+-]?\d+)?\Z)")


def write_csv(
    source: Source, path: Path, name: str, delimiter: str | None, encoding: str | None, *, append: bool
) -> None:
    encoding = encoding or "utf-8"
    try:
        with _draft_of(path.resolve(), append=append) as draft:
            continues = draft.exists() and draft.stat().st_size > 0
            if continues:
                delimiter = _check_header(source, draft, name, delimiter, encoding)
            with draft.open("a", encoding=encoding, newline="") as file:
                if continues and not _ends_with_line_break(draft):
                    file.write("\r\n")
                _write(source, file, delimiter or ",", header=not continues)
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise BatchdeckError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _draft_of(path: Path, *, append: bool) -> Iterator[Path]:
    """A hidden file beside `path` that takes its place if all goes well."""
    if path.exists() and not path.is_file():
        raise InvalidInput(f"Cannot write {path}: it is not a regular file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        if append:  # two appends at once would each start from a copy without the other's rows
            fcntl.flock(folder, fcntl.LOCK_EX)
        if path.exists():
            draft.touch()
            shutil.copymode(path, draft)
            if append:
                shutil.copyfile(path, draft)
        yield draft
        draft.replace(path)
        os.fsync(folder)
    finally:
        draft.unlink(missing_ok=True)
        os.close(folder)


def _check_header(source: Source, path: Path, name: str, delimiter: str | None, encoding: str) -> str | None:
    """Refuses to append other columns than the file has. Returns the file's delimiter."""
    with read_csv(path, name, delimiter, encoding) as old:
        if [column.casefold() for column in old.columns] != [column.casefold() for column in source.columns]:
            raise InvalidInput(
                f"Cannot append to {name}: its columns are {', '.join(old.columns)}, "
                f"but those of {source.name} are {', '.join(source.columns)}."
            )
        return old.delimiter


def _ends_with_line_break(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 0))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 pads with zeros


def _write(source: Source, file: TextIO, delimiter: str, *, header: bool) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    number = None
    try:
        if header:
            writer.writerow(map(_cell, source.columns))
        for batch in source.batches:
            for index, row in enumerate(batch.rows):
                number = batch.numbers[index]
                writer.writerow(map(_cell, row))
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{source.place(number) if number else 'The header'}: {file.encoding} cannot hold "
            f'"{error.object[error.start : error.end]}". Set to.encoding to utf-8.'
        ) from None


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if FORMULA.match(value) else value
    if isinstance(value, (bytes, memoryview)):
        return "\\x" + value.hex()
    if isinstance(value, (list, dict)):
        return json.dumps(value, default=str, ensure_ascii=False)
    return value
