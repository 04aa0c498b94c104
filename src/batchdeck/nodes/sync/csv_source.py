"""Rows from a CSV file, as spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TextIO

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.nodes.database import rows_in_words
from batchdeck.nodes.sync.columns import columns_named
from batchdeck.nodes.sync.config import FromCsv
from batchdeck.nodes.sync.csv_header import Header, find_header
from batchdeck.nodes.sync.rows import BATCH_ROWS, Batch, Rows
from batchdeck.nodes.values.column_type import Column
from batchdeck.nodes.values.notation import Notation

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
        self._file = file
        self._skip_rows = config.skip_rows or 0
        self._empty_is_text = "" not in notation.null_as
        self._line = 1  # where the record being read starts

    def place(self, number: int) -> str:
        return f"{self.name}:{number}"

    def read(self, table: Sequence[Column]) -> Rows:
        with self._explaining():
            lines = self._first_lines()
            header = self._header(lines, table)
            self.delimiter = header.delimiter
            self._records = csv.reader(
                chain(lines[header.index :], self._file),
                delimiter=header.delimiter,
                skipinitialspace=header.spaced,
                strict=True,
            )
            self._line = header.index + 1
            names = self._names(next(self._records))
        # A row of empty texts is written just like a spreadsheet's blank row, but it needs text columns.
        keeps_blank_rows = self._empty_is_text and all(
            column.type.holds_text for name in names for column in columns_named(name, table)
        )
        return Rows(names, self._batches(names, header.index + 1, keeps_blank_rows))

    def _first_lines(self) -> list[str]:
        lines = []
        for line in islice(self._file, self._skip_rows + HEADER_WITHIN_LINES):
            lines.append(line)
            self._line += 1
        if lines:
            lines[0] = lines[0].removeprefix("\ufeff")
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
        if not names or "" in names:
            number = [*names, ""].index("") + 1
            raise self._error(f"column {number} has no name. Name it, or set skip_rows to reach the header.")
        return names

    def _batches(self, names: list[str], header_line: int, keeps_blank_rows: bool) -> Iterator[Batch]:
        records = self._records
        width = len(names)
        rows: list[list[str]] = []
        lines: list[int] = []
        blank_rows = 0
        self._line = header_line + records.line_num
        with self._explaining():
            for record in records:
                is_plain = len(record) == width and record[0].strip()
                if is_plain or self._fit(record, width, keeps_blank_rows):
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
            print(f"Passed over {rows_in_words(blank_rows)} of {self.name} with only empty cells.")

    def _batch(self, rows: list[list[str]], lines: list[int], names: list[str]) -> Batch:
        if len(names) > 1 and names in rows:
            self._line = lines[rows.index(names)]
            raise self._error("the header is repeated here, as when files are joined. Remove this line.")
        return Batch(rows, lines)

    def _fit(self, record: list[str], width: int, keeps_blank_rows: bool) -> bool:
        """Drop the empty cells beyond the header. Return False if the record is a blank row."""
        if not "".join(record).strip():
            is_quoted_null = width == 1 and record == [""]  # `""`, as an empty line has no cell at all
            return is_quoted_null or (keeps_blank_rows and len(record) == width)
        if len(record) < width or "".join(record[width:]).strip():
            columns = "1 column" if width == 1 else f"{width} columns"
            raise self._error(
                f"the header has {columns} and this row has {len(record)}. "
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
                f"this is not {self._file.encoding} text. "
                "Set `encoding` to the file's, such as cp1252 or utf-16."
            ) from None
        except csv.Error as error:
            raise self._error(
                f'{error}. A cell that opens with " must close with ", and double any inside it.'
            ) from None

    def _error(self, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.place(self._line)}: {problem}")
