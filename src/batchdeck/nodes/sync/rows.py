"""What passes from a source to a target."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.database.values.spelling import spell

BATCH_ROWS = 1000
REPORT_EVERY_SECONDS = 10
LONGEST_SHOWN_VALUE = 80


@record
class Batch:
    rows: Sequence[Sequence[Any]]
    numbers: Sequence[int]  # each row's line in its file, or its position in a query's result


@record
class Rows:
    names: list[str]  # of the columns
    batches: Iterator[Batch]


class Source(Protocol):
    name: str
    header_advice: str  # what to try when its columns are not the table's

    def read(self, table: Sequence[Column]) -> Rows:
        """Start reading. The target's columns, if it has any, help to find a file's header."""

    def place(self, number: int) -> str:
        """Return the words that lead a person to a row."""


class EmptySource(BatchdeckError):
    def __init__(self, source: Source, target: str) -> None:
        super().__init__(
            f"There are no rows in {source.name}, so {target} was left as it is. "
            "If an empty source is to be expected, set `allow_empty: true` beside `mode`."
        )


def bad_value(place: str, column: str, value: object, cause: str) -> InvalidInput:
    """Return the error for a value that cannot arrive as it was."""
    if value is None:
        return InvalidInput(f"{place}: {column} is NULL, {cause}")
    text = spell(value)
    if len(text) > LONGEST_SHOWN_VALUE:
        # Not cut, since the log's masker would not know part of a secret.
        return InvalidInput(f"{place}: {column} is a long value, {cause}")
    return InvalidInput(f'{place}: {column} is "{text}", {cause}')


class Tally:
    """Counts the rows that are written, and reports now and then."""

    def __init__(self) -> None:
        self.rows = 0
        self.diverted = 0  # of those, by the table's own triggers or conflict rules
        self._reported = time.monotonic()

    def add(self, batch: Batch) -> None:
        self.rows += len(batch.rows)
        if time.monotonic() - self._reported >= REPORT_EVERY_SECONDS:
            print(f"{self.rows:,} rows so far")
            self._reported = time.monotonic()
