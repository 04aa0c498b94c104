"""Rows into a CSV file, which changes in one step at the end."""

import codecs
import csv
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.sync.config import CsvFile, FromCsv, Mode, SyncConfig, ToCsv
from batchdeck.nodes.sync.csv_cells import CellWriter
from batchdeck.nodes.sync.csv_source import open_csv
from batchdeck.nodes.sync.rows import EmptySource, Rows, Source, Tally, bad_value


def write_csv(source: Source, target: ToCsv, config: SyncConfig) -> Tally:
    """Write the source's rows to the file, and return their count."""
    file = target.file
    rows = source.read(table=())
    cells = CellWriter(target, config.notation)
    try:
        with _draft_of(file.path.resolve(), config.mode) as draft:
            tally = _fill_draft(replace(file, path=draft), source, rows, cells)
            if tally.rows == 0 and config.refuses_empty_source:
                raise EmptySource(source, file.name)
    except OSError as error:
        raise BatchdeckError(f"Cannot write {file.path}: {error.strerror}.") from None
    if cells.wrote_empty_text and target.null_as is None:
        print("Empty text and NULL are both written as an empty cell. To tell them apart, set to.null_as.")
    return tally


@contextmanager
def _draft_of(path: Path, mode: Mode) -> Iterator[Path]:
    """Yield a hidden file beside `path` that takes its place if all goes well."""
    if path.exists() and not path.is_file():
        raise InvalidInput(f"Cannot write {path}: it is not a regular file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        if mode is Mode.APPEND:  # two appends at once would each start from a copy without the other's rows
            fcntl.flock(folder, fcntl.LOCK_EX)
        if path.exists():
            draft.touch()
            shutil.copymode(path, draft)
            if mode is Mode.APPEND:
                shutil.copyfile(path, draft)
        yield draft
        draft.replace(path)
        os.fsync(folder)
    finally:
        draft.unlink(missing_ok=True)
        os.close(folder)


def _fill_draft(draft: CsvFile, source: Source, rows: Rows, cells: CellWriter) -> Tally:
    continues = draft.path.exists() and draft.path.stat().st_size > 0
    delimiter = draft.delimiter
    if continues:
        delimiter = _check_header(draft, source, rows)
    tally = Tally()
    with draft.path.open("a", encoding=draft.encoding, newline="") as file:
        writer = _RowWriter(file, delimiter or ",", source, rows.names)
        if not continues:
            writer.write(rows.names, cells.text, number=None)
        elif not _ends_with_line_break(draft.path):
            file.write("\r\n")
        for batch in rows.batches:
            for number, row in zip(batch.numbers, batch.rows, strict=True):
                writer.write(row, cells.cell, number)
            tally.add(batch)
        file.flush()
        os.fsync(file.fileno())
    return tally


def _check_header(file: CsvFile, source: Source, rows: Rows) -> str | None:
    """Refuse to append other columns than the file has, and return the file's delimiter."""
    with open_csv(FromCsv(file), Notation()) as existing:
        names = existing.read(table=()).names
    if existing.margin:
        raise InvalidInput(f"Cannot append to {file.name}: its first column has no name. Remove that column.")
    if _comparable(names) != _comparable(rows.names):
        raise InvalidInput(
            f"Cannot append to {file.name}: its columns are {', '.join(names)}, "
            f"but those of {source.name} are {', '.join(rows.names)}."
        )
    return existing.delimiter


def _comparable(names: list[str]) -> list[str]:
    return [name.removeprefix("'").casefold() for name in names]  # `formulas: escape` adds the '


def _ends_with_line_break(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 0))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 pads with zeros


class _RowWriter:
    """Writes rows, and names the row and the column of a value that cannot be written."""

    def __init__(self, file: TextIO, delimiter: str, source: Source, names: list[str]) -> None:
        self._writer = csv.writer(file, delimiter=delimiter)
        self._quoting_writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        self._encoding = file.encoding
        self._is_unicode = codecs.lookup(file.encoding).name.startswith("utf")
        self._source = source
        self._names = names

    def write(self, row: Sequence[Any], to_cell: Callable[[Any], str], number: int | None) -> None:
        try:
            cells = list(map(to_cell, row))
            text = "".join(cells)
            if not self._is_unicode:
                self._check_letters(text)
            if text.strip():
                self._writer.writerow(cells)
            else:  # without quotes, it would be read as a spreadsheet's blank row
                self._quoting_writer.writerow(cells)
        except (Misfit, UnicodeEncodeError):
            place = "The header" if number is None else self._source.place(number)
            for name, value in zip(self._names, row, strict=True):
                self._check(place, name, value, to_cell)
            raise

    def _check(self, place: str, name: str, value: object, to_cell: Callable[[Any], str]) -> None:
        try:
            self._check_letters(to_cell(value))
        except Misfit as misfit:
            raise bad_value(place, name, value, str(misfit)) from None
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            cause = f'but {self._encoding} cannot hold "{letters}". Set to.encoding to utf-8.'
            raise bad_value(place, name, value, cause) from None

    def _check_letters(self, text: str) -> None:
        """Raise UnicodeEncodeError also for a letter that is written as another, as ¥ is in shift_jis."""
        if text.encode(self._encoding).decode(self._encoding, errors="replace") == text:
            return
        for position, letter in enumerate(text):
            if letter.encode(self._encoding).decode(self._encoding, errors="replace") != letter:
                raise UnicodeEncodeError(self._encoding, text, position, position + 1, "it would change")
