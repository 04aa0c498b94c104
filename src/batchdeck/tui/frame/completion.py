"""The values that complete a filter's keys, fetched when they are first wanted."""

from collections.abc import Callable, Sequence
from functools import partial

from batchdeck.model.times import MINUTE
from batchdeck.operations.context import Context
from batchdeck.operations.queries.listing import filter_values
from batchdeck.tui.services import QueryServices


class StoredValues:
    def __init__(
        self, services: QueryServices, look_up: Callable[[Context, str], list[str]] = filter_values
    ) -> None:
        self._services = services
        self._look_up = look_up
        self._values: dict[str, list[str]] = {}
        self._asked_at: dict[str, int] = {}

    def of(self, key: str) -> Sequence[str]:
        """Return the values that are at hand, and fetch newer ones if those are old."""
        now, background = self._services.pulse.now, self._services.background
        if now - self._asked_at.get(key, 0) > MINUTE:
            self._asked_at[key] = now
            fetch = partial(self._look_up, self._services.context, key)
            background.run(fetch, partial(self._keep, key), background.log_failure)
        return self._values.get(key, ())

    def _keep(self, key: str, values: list[str]) -> None:
        self._values[key] = values
