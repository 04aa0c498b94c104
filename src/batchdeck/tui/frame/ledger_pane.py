"""A table of a list that only grows, such as the audit."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

from batchdeck.model.paging import Stretch
from batchdeck.operations.queries.ledgers import COUNTED_AT_MOST, LongList
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.paged_pane import Anchor, PagedPane, Placed, Position, Window
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.services import PaneServices

T = TypeVar("T")


class LedgerPane(PagedPane[T]):
    source: LongList[T]
    most_counted = most_marked = COUNTED_AT_MOST

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        self._values = StoredValues(services, self.source.completions)

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    def _stretch(self, state: TableState, stretch: Stretch, *, backwards: bool = False) -> list[Placed[T]]:
        if state.order:
            stretch = replace(stretch, sort=str(state.order.order), descending=state.descending)
        stretch = replace(stretch, descending=stretch.descending != backwards)
        found = self.source.stretch(self.context, state.filter, stretch)
        return [Placed(position[1], position, item) for position, item in found.items()]

    def beyond(
        self, state: TableState, position: Position | None, most: int, *, backwards: bool = False
    ) -> list[Placed[T]]:
        found = self._stretch(state, Stretch(most + 1, start=position), backwards=backwards)
        return [placed for placed in found if placed.position != position][:most]

    def anchored(self, state: TableState, anchor: Anchor) -> Placed[T] | None:
        """Return the item where the anchor stood, or else the next."""
        return next(iter(self._stretch(state, Stretch(1, start=anchor.position))), None)

    def rows_of(self, state: TableState, found: Sequence[Placed[T]]) -> list[Row]:
        return [Row(placed.id, placed.item) for placed in found]

    def all_matching(self, state: TableState) -> dict[Hashable, object]:
        return {placed.id: placed.item for placed in self._stretch(state, Stretch(self.most_marked))}

    def fetch_around(
        self, state: TableState, anchor: Anchor | None, before: int, after: int
    ) -> Answer[Window]:
        return replace(
            super().fetch_around(state, anchor, before, after),
            matching=self.source.count(self.context, state.filter),
            total=self.source.count(self.context, "") if state.filter else None,
        )

    def numbers(self) -> tuple[int | None, int | None]:
        return self.answer.matching, self.answer.total

    def departed(self, answer: Answer[Window]) -> Collection[Hashable]:
        """Count a missing row as departed only where the new window reaches."""
        window = answer.extra or Window()
        keys = [row.key for row in self.table.rows]
        staying = [index for index, key in enumerate(keys) if key in window.positions]
        first = min(staying, default=len(keys)) if window.more_before else 0
        last = max(staying, default=0) if window.more_after else len(keys)
        return {key for key in keys[first:last] if key not in window.positions}
