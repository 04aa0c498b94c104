"""Pairs a source's columns with a table's, and catches cells that the database would misread."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter

from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.nodes.sync.rows import Batch, Source


@dataclass(frozen=True)
class CellFormat:
    column_types: str  # a pattern for the declared type
    parse: Callable[[str], object]
    characters: str  # Python also parses "1_000" and "nan", which SQLite would keep as text
    description: str

    def accepts(self, cells: Iterable[str | None]) -> bool:
        filled = list(filter(None, cells))
        try:
            deque(map(self.parse, filled), maxlen=0)
        except ValueError:
            return False
        return not "".join(filled).encode().translate(None, self.characters.encode())


DIGITS = "0123456789+- "
WHOLE = CellFormat(r"(TINY|SMALL|MEDIUM|BIG)?INT(EGER|\d)?\b", int, DIGITS, "a whole number such as 1234")
NUMBER = CellFormat("REAL|FLOAT|DOUBLE|DECIMAL|NUMERIC", float, DIGITS + ".eE", "a number such as 1234.5")
DATE = CellFormat(
    "DATE(TIME)?\\b|TIMESTAMP", datetime.fromisoformat, DIGITS + ":.TZ", "a date such as 2026-03-01"
)


def match_columns(source: Source, table: str, columns: Iterable[str]) -> list[str]:
    """The table's column for each of the source's. "Order ID" finds order_id."""
    exact = list(columns)
    loose = {_plain(column): column for column in exact}
    matched: list[str] = []
    for name in source.columns:
        column = name if name in exact else loose.get(_plain(name))
        if column is None:
            advice = " If this line is not the header, set skip_rows." if source.is_csv else ""
            raise InvalidInput(
                f'{table} has no column "{name}", which {source.name} has{suggestion(name, exact)} '
                f"Its columns are {', '.join(exact)}.{advice}"
            )
        if column in matched:
            raise InvalidInput(f'Two columns of {source.name} would both go into "{column}". Rename one.')
        matched.append(column)
    return matched


def cell_formats(columns: list[str], types: Mapping[str, str], backend: str) -> dict[int, CellFormat]:
    """What to check, by position. PostgreSQL guesses at 01/02/2026; SQLite stores anything anywhere."""
    formats = (WHOLE, NUMBER, DATE) if backend == "sqlite" else (DATE,)
    return {
        index: cell_format
        for index, column in enumerate(columns)
        for cell_format in formats
        if re.match(cell_format.column_types, types[column], re.IGNORECASE)
    }


def check_cells(source: Source, batch: Batch, formats: Mapping[int, CellFormat]) -> None:
    if all(wanted.accepts(map(itemgetter(index), batch.rows)) for index, wanted in formats.items()):
        return
    for number, row in zip(batch.numbers, batch.rows, strict=True):
        for index, wanted in formats.items():
            if not wanted.accepts([row[index]]):
                raise InvalidInput(
                    f'{source.place(number)}: {source.columns[index]} is "{row[index]}", '
                    f"not {wanted.description}. Correct it, or load it into a text column."
                )


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold())
