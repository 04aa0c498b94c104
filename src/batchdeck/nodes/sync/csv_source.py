"""Rows from a CSV file, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.nodes.sync.rows import BATCH_ROWS, Batch, Source

DELIMITERS = ",;\t|"
LONGEST_CELL = 64 << 20
EXCEL_HINT = re.compile(r"sep=(.)\s*")


@contextmanager
def read_csv(
    path: Path, name: str, delimiter: str | None, encoding: str | None, skip_rows: int | None = None
) -> Iterator[Source]:
    csv.field_size_limit(LONGEST_CELL)
    try:
        file = path.open(encoding=encoding or "utf-8", newline="")
    except OSError as error:
        raise BatchdeckError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        reader = _Reader(file, name, delimiter, skip_rows or 0)
        yield Source(name, reader.columns, reader.batches(), reader.delimiter)


class _Reader:
    def __init__(self, file: TextIO, name: str, delimiter: str | None, skip_rows: int) -> None:
        self._name, self._encoding = name, file.encoding
        self._line = 1  # where the record being read starts
        with self._explaining():
            header, hint = self._find_header(file, skip_rows)
            unquoted = re.sub(r'"[^"]*"', "x", header)
            self.delimiter = delimiter or hint or max(DELIMITERS, key=unquoted.count)
            # A header typed as "id, name" shows that those spaces are not data.
            spaced = unquoted.count(self.delimiter + " ") == unquoted.count(self.delimiter) > 0
            self._records = csv.reader(
                chain([header], file), delimiter=self.delimiter, skipinitialspace=spaced, strict=True
            )
            self._first_line = self._line
            self.columns = self._columns(next(self._records))

    def batches(self) -> Iterator[Batch]:
        records, first_line, width = self._records, self._first_line, len(self.columns)
        rows: list[Sequence[str | None]] = []
        lines: list[int] = []
        self._line = first_line + records.line_num
        with self._explaining():
            for record in records:
                if (len(record) == width and record[0].strip()) or self._fit(record):
                    rows.append(record if all(record) else [cell or None for cell in record])
                    lines.append(self._line)
                    if len(rows) == BATCH_ROWS:
                        yield Batch(rows, lines)
                        rows, lines = [], []
                self._line = first_line + records.line_num
        if rows:
            yield Batch(rows, lines)

    def _find_header(self, file: TextIO, skip_rows: int) -> tuple[str, str | None]:
        """The header's line, and the delimiter that a `sep=;` line above it names."""
        hint = None
        for text in file:
            text = text.removeprefix("\ufeff")
            if found := EXCEL_HINT.fullmatch(text):
                hint = found[1]
            elif self._line > skip_rows and text.strip(DELIMITERS + ' "\r\n'):
                if "\0" in text:
                    raise self._error("this is not text in one byte a letter. Try `encoding: utf-16`.")
                return text, hint
            self._line += 1
        raise InvalidInput(f"{self._name} has no header row that names its columns.")

    def _columns(self, header: list[str]) -> list[str]:
        columns = [cell.strip() for cell in header]
        while columns and not columns[-1]:  # spreadsheets save the empty columns that were once touched
            columns.pop()
        if not columns or "" in columns:
            number = [*columns, ""].index("") + 1
            raise self._error(f"column {number} has no name. Name it, or set skip_rows to reach the header.")
        return columns

    def _fit(self, record: list[str]) -> bool:
        """Drops empty cells beyond the header. False for a blank record."""
        width = len(self.columns)
        if not "".join(record).strip():
            return False
        if len(record) < width or "".join(record[width:]).strip():
            raise self._error(
                f"the header has {width} column{'' if width == 1 else 's'} and this row has {len(record)}. "
                f"Quote cells that hold {self.delimiter!r}, or set delimiter or skip_rows."
            )
        del record[width:]
        return True

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the file is decoded a block ahead of the reader
                self._line += error.object.count(b"\n", 0, error.start)
            raise self._error(
                f"this is not {self._encoding} text. Set `encoding` to the file's, such as cp1252 or utf-16."
            ) from None
        except csv.Error as error:
            raise self._error(
                f'{error}. A cell that opens with " must close with ", and double any inside it.'
            ) from None

    def _error(self, problem: str) -> InvalidInput:
        return InvalidInput(f"{self._name}:{self._line}: {problem}")
