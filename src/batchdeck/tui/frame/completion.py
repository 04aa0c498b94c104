"""The values that complete a filter's keys, fetched when they are first wanted."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.times import MINUTE
from batchdeck.operations.queries.listing import filter_values

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


class StoredValues:
    def __init__(self, deck: "Dashboard") -> None:
        self._deck = deck
        self._values: dict[str, list[str]] = {}
        self._asked_at: dict[str, int] = {}

    def of(self, key: str) -> Sequence[str]:
        deck = self._deck
        if deck.pulse.now - self._asked_at.get(key, 0) > MINUTE:
            self._asked_at[key] = deck.pulse.now
            deck.background.run(
                partial(filter_values, deck.context, key),
                partial(self._values.__setitem__, key),
                lambda _: None,
            )
        return self._values.get(key, ())
