"""A row of a table."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from batchdeck.tui.kit.spans import Line


@dataclass(slots=True)
class Row:
    key: Hashable
    subject: object  # what it stands for
    parent: Hashable = None
    open: bool | None = None  # None: there is nothing inside
    prefix: Line = field(default_factory=list)  # the lines of a tree, before the first cell
    line: Callable[[int], Line] | None = None  # drawn across, in place of cells
    gone: bool = False  # it no longer belongs, and stays only while the cursor is on it


def find_row(rows: Sequence[Row], key: Hashable) -> int | None:
    """Return the index of the row with this key, if there is one."""
    return next((index for index, row in enumerate(rows) if row.key == key), None)
