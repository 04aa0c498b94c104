"""What passes from a source to a target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

BATCH_ROWS = 1000


@dataclass(frozen=True)
class Batch:
    rows: Sequence[Sequence[Any]]
    numbers: Sequence[int]  # each row's line in its file, or its position in a query's result


@dataclass(frozen=True)
class Source:
    name: str
    columns: list[str]
    batches: Iterator[Batch]
    delimiter: str | None = None  # of a CSV file

    @property
    def is_csv(self) -> bool:
        return self.delimiter is not None

    def place(self, number: int) -> str:
        return f"{self.name}:{number}" if self.is_csv else f"Row {number:,} of {self.name}"
