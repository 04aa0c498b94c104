"""Rows from a CSV file, as spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TextIO

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.text import count
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.database.values.notation import Notation
from batchdeck.nodes.sync.columns import columns_named
from batchdeck.nodes.sync.config import FromCsv
from batchdeck.nodes.sync.csv_header import BYTE_ORDER_MARK, Header, find_header, find_second_header
from batchdeck.nodes.sync.rows import BATCH_ROWS, Batch, Rows

LONGEST_CELL = 64 << 20
HEADER_WITHIN_LINES = 100


@contextmanager
def open_csv(config: FromCsv, notation: Notation) -> Iterator["CsvSource"]:
    csv.field_size_limit(LONGEST_CELL)
    try:
        file = config.file.path.open(encoding=config.file.encoding, newline="")
    except OSError as error:
        raise BatchdeckError(f"Cannot read {config.file.path}: {error.strerror}.") from None
    with file:
        yield CsvSource(file, config, notation)


class CsvSource:
    header_advice = "If this line is not the header, set skip_rows."

    def __init__(self, file: TextIO, config: FromCsv, notation: Notation) -> None:
        self.name = config.file.name
        self.delimiter = config.file.delimiter  # known for certain once reading has started
        self.margin = 0  # how many empty columns stand at the left
        self._file = file
        self._skip_rows = config.skip_rows or 0
        self._empty_is_text = "" not in notation.null_as
        self._line = 1  # where the record being read starts
        self._latest_line = ""

    def place(self, number: int) -> str:
        return f"{self.name}:{number}"

    def read(self, table: Sequence[Column]) -> Rows:
        with self._explaining():
            lines = self._first_lines()
            header = self._header(lines, table)
            self.delimiter = header.delimiter
            self._records = csv.reader(
                self._remembering(chain(lines[header.index :], self._file)),
                delimiter=header.delimiter,
                skipinitialspace=header.spaced,
                strict=True,
            )
            self._line = header.index + 1
            names = self._names(next(self._records))
        holds_text = [all(column.type.holds_text for column in columns_named(name, table)) for name in names]
        return Rows(names, self._batches(names, header.index + 1, holds_text))

    def _remembering(self, lines: Iterable[str]) -> Iterator[str]:
        """Pass lines on and keep the latest, since the reader does not tell which cells had quotes."""
        for line in lines:
            self._latest_line = line
            yield line

    def _first_lines(self) -> list[str]:
        lines = []
        for line in islice(self._file, self._skip_rows + HEADER_WITHIN_LINES):
            lines.append(line)
            self._line += 1
        if lines:
            lines[0] = lines[0].removeprefix(BYTE_ORDER_MARK)
        return lines

    def _header(self, lines: list[str], table: Sequence[Column]) -> Header:
        header = find_header(lines, self._skip_rows, self.delimiter, table)
        if header is None:
            raise InvalidInput(f"{self.name} has no header row that names its columns.")
        self._line = header.index + 1
        if "\0" in lines[header.index]:
            raise self._error("this is not text in one byte a letter. Try `encoding: utf-16`.")
        for line in header.title:
            print(f"Passed over a title above the header of {self.name}: {line}")
        return header

    def _names(self, header: list[str]) -> list[str]:
        names = [cell.strip() for cell in header]
        while names and not names[-1]:  # spreadsheets save the empty columns that were once touched
            names.pop()
        while names and not names[0]:
            del names[0]
            self.margin += 1
        if not names or "" in names:
            raise self._unnamed(self.margin + [*names, ""].index("") + 1)
        return names

    def _unnamed(self, number: int) -> InvalidInput:
        return self._error(f"column {number} has no name. Name it, or set skip_rows to reach the header.")

    def _batches(self, names: list[str], header_line: int, holds_text: list[bool]) -> Iterator[Batch]:
        records = self._records
        width = len(names)
        rows: list[list[str]] = []
        lines: list[int] = []
        blank_rows = 0
        self._line = header_line + records.line_num
        with self._explaining():
            for record in records:
                is_plain = len(record) == width and not self.margin and record[0].strip()
                if is_plain or self._fit(record, holds_text):
                    rows.append(record)
                    lines.append(self._line)
                    if len(rows) == BATCH_ROWS:
                        yield self._batch(rows, lines, names)
                        rows, lines = [], []
                elif record:
                    blank_rows += 1
                self._line = header_line + records.line_num
        if rows:
            yield self._batch(rows, lines, names)
        if blank_rows:
            print(f"Passed over {count(blank_rows, 'row')} of {self.name} with only empty cells.")

    def _batch(self, rows: list[list[str]], lines: list[int], names: list[str]) -> Batch:
        position = find_second_header(rows, names)
        if position is not None:
            self._line = lines[position]
            raise self._error("the header is repeated here, as when files are joined. Remove this line.")
        return Batch(rows, lines)

    def _fit(self, record: list[str], holds_text: list[bool]) -> bool:
        """Drop the empty cells on both sides of the header. Return False if the record is a blank row."""
        for number, cell in enumerate(record[: self.margin], 1):
            if cell.strip():
                raise self._unnamed(number)
        del record[: self.margin]
        width = len(holds_text)
        if not "".join(record).strip():
            return len(record) == width and self._is_row_of_blanks(record, holds_text)
        if len(record) < width or "".join(record[width:]).strip():
            raise self._error(
                f"the header has {count(width, 'column')} and this row has {len(record)}. "
                f"Quote cells that hold {self.delimiter!r}, or set delimiter or skip_rows."
            )
        del record[width:]
        return True

    def _is_row_of_blanks(self, record: list[str], holds_text: list[bool]) -> bool:
        """Say whether blank cells are values, and not the empty row that a spreadsheet saves."""
        has_quotes = '"' in self._latest_line
        has_spaces_as_text = any(cell and is_text for cell, is_text in zip(record, holds_text, strict=True))
        is_empty_text = self._empty_is_text and all(holds_text)
        return has_quotes or has_spaces_as_text or is_empty_text

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the file is decoded a block ahead of the reader
                self._line += error.object.count(b"\n", 0, error.start)
            raise self._error(
                f"this is not {self._file.encoding} text. "
                "Set `encoding` to the file's, such as cp1252 or utf-16."
            ) from None
        except csv.Error as error:
            raise self._error(
                f'{error}. A cell that opens with " must close with ", and double any inside it.'
            ) from None

    def _error(self, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.place(self._line)}: {problem}")
