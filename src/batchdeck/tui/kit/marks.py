"""The marked rows of a table, and a range that is being marked."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

from batchdeck.tui.kit.rows import Row, find_row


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
        if self._range:
            return (self._marked | self._range).values()
        return self._marked.values()

    def clear(self) -> None:
        self._marked = {}
        self.drop_range()

    def drop(self, keys: Iterable[Hashable]) -> None:
        for key in keys:
            self._marked.pop(key, None)

    def toggle(self, row: Row) -> None:
        if self._marked.pop(row.key, None) is None:
            self._marked[row.key] = row.subject

    def toggle_all(self, subjects: Mapping[Hashable, object]) -> None:
        """Mark exactly these, or nothing if they are what is marked already."""
        if subjects.keys() == self._marked.keys():
            self._marked = {}
        else:
            self._marked = dict(subjects)

    def begin_range(self, row: Row) -> None:
        self._anchor, self._range = row.key, {row.key: row.subject}

    def keep_range(self) -> None:
        self._marked |= self._range
        self.drop_range()

    def drop_range(self) -> None:
        self._anchor, self._range = None, {}

    def follow(self, rows: Sequence[Row], cursor: int) -> None:
        """Stretch the range to the cursor. Its far end may have left the rows that are at hand."""
        if self._anchor is None:
            return
        start = find_row(rows, self._anchor)
        if start is None:
            start = 0 if self._downward else len(rows) - 1
            at_hand = {row.key for row in rows}
            beyond = {key: subject for key, subject in self._range.items() if key not in at_hand}
        else:
            self._downward = start <= cursor
            beyond = {}
        between = rows[min(start, cursor) : max(start, cursor) + 1]
        self._range = beyond | {row.key: row.subject for row in between}

    def freshen(self, rows: Sequence[Row]) -> None:
        """Replace the marked subjects with their newer selves."""
        if self._marked:
            self._marked.update((row.key, row.subject) for row in rows if row.key in self._marked)
