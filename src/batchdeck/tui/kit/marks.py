"""The marked rows of a table, and a range that is being marked."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from batchdeck.tui.kit.table import Row


class Marks:
    def __init__(self) -> None:
        self._marked: dict[Hashable, object] = {}
        self._range: dict[Hashable, object] = {}
        self._anchor: Hashable = None
        self._downward = True

    def __contains__(self, key: Hashable) -> bool:
        return key in self._marked or key in self._range

    @property
    def ranging(self) -> bool:
        return self._anchor is not None

    def subjects(self) -> Collection[object]:
        return (self._marked | self._range if self._range else self._marked).values()

    def clear(self) -> None:
        self._marked = {}
        self.drop_range()

    def toggle(self, row: "Row") -> None:
        if self._marked.pop(row.key, None) is None:
            self._marked[row.key] = row.subject

    def toggle_all(self, every: Mapping[Hashable, object]) -> None:
        self._marked = {} if every.keys() == self._marked.keys() else dict(every)

    def begin_range(self, row: "Row") -> None:
        self._anchor, self._range = row.key, {row.key: row.subject}

    def keep_range(self) -> None:
        self._marked |= self._range
        self.drop_range()

    def drop_range(self) -> None:
        self._anchor, self._range = None, {}

    def follow(self, rows: Sequence["Row"], cursor: int) -> None:
        """Stretches the range to the cursor. Its far end may have left the rows that are at hand."""
        if self._anchor is None:
            return
        start = next((index for index, row in enumerate(rows) if row.key == self._anchor), None)
        if start is None:
            start, at_hand = 0 if self._downward else len(rows) - 1, {row.key for row in rows}
            beyond = {key: subject for key, subject in self._range.items() if key not in at_hand}
        else:
            self._downward, beyond = start <= cursor, {}
        self._range = beyond | {
            row.key: row.subject for row in rows[min(start, cursor) : max(start, cursor) + 1]
        }

    def freshen(self, rows: Sequence["Row"]) -> None:
        if self._marked:
            self._marked.update((row.key, row.subject) for row in rows if row.key in self._marked)
