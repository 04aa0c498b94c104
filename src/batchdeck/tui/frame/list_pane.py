"""A table of a list that is short enough to fetch whole, and to filter and sort here."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from batchdeck.model.filters import matches, parse_filter
from batchdeck.model.times import near
from batchdeck.tui.frame.table_pane import Answer, TablePane, TableState
from batchdeck.tui.kit.table import Row

T = TypeVar("T")


def in_order(items: Sequence[T], state: TableState) -> list[T]:
    if state.order and callable(state.order.order):
        return sorted(items, key=state.order.order, reverse=state.descending)
    return list(items)


class ListPane(TablePane, Generic[T]):
    opens_rows = False  # before anyone asks

    @abstractmethod
    def items(self) -> Sequence[T]:
        """Runs in a thread."""

    @abstractmethod
    def key_of(self, item: T) -> Hashable: ...

    @abstractmethod
    def fields(self, item: T) -> Mapping[str, Any]:
        """What the filter looks at: a value for each key of the vocabulary, and for bare words."""

    def inside(self, item: T) -> list[Row] | None:
        """The rows that it opens into."""
        return None

    def when(self, moment: int | None) -> str:
        return near(moment, self.deck.pulse.now, self.deck.pulse.zone) if moment else ""

    def fetch(self, state: TableState) -> Answer:
        terms, pulse = parse_filter(state.filter, self.vocabulary), self.deck.pulse
        every = [(item, self.fields(item)) for item in self.items()]
        found = [item for item, fields in every if matches(terms, fields, pulse.zone, pulse.now)]
        rows = []
        for item in in_order(found, state):
            key, inside = self.key_of(item), self.inside(item)
            is_open = state.opened.get(key, self.opens_rows)
            rows += [
                Row(key, item, open=is_open if inside else None),
                *(inside if inside and is_open else ()),
            ]
        values = {
            key: sorted(
                {value for _, fields in every if (value := fields.get(key)) and isinstance(value, str)}
            )
            for key in self.vocabulary
        }
        return Answer(rows, len(found), len(every), values=values)
