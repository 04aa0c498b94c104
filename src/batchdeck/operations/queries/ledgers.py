"""Paging through the audit and the alerts."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from batchdeck.model.alerts import Alert, Delivery
from batchdeck.model.filters import Vocabulary, parse_filter
from batchdeck.model.paging import Position, Stretch
from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.operations.context import Context
from batchdeck.operations.queries.alerts import alert_rows
from batchdeck.operations.queries.audit import rows_of_entries
from batchdeck.store import ledgers
from batchdeck.store.audit import Entry
from batchdeck.store.filters import Condition, Viewpoint
from batchdeck.store.ledgers import Ledger
from batchdeck.store.transactions import Tx

T = TypeVar("T")

COUNTED_AT_MOST = 10_000


@record
class LongList(Generic[T]):
    vocabulary: Vocabulary
    completed: Sequence[str]  # the keys whose values are offered from the newest rows
    ledger_of: Callable[[Actor], Ledger]
    record: Callable[..., Any]
    rows_of: Callable[[Tx, Sequence[Any]], list[T]]

    def stretch(self, context: Context, text: str, stretch: Stretch) -> dict[Position, T]:
        """Return the rows of the stretch that match the filter, in order."""
        with context.reading() as tx:
            found = self.ledger_of(tx.actor).stretch(tx.db, self._condition(tx, text), stretch)
            rows = self.rows_of(tx, [self.record(*columns) for _, columns in found])
        return {position: row for (position, _), row in zip(found, rows, strict=True)}

    def count(self, context: Context, text: str) -> int:
        with context.reading() as tx:
            return self.ledger_of(tx.actor).count(tx.db, self._condition(tx, text), COUNTED_AT_MOST)

    def completions(self, context: Context, key: str) -> list[str]:
        if key not in self.completed:
            return []
        with context.reading() as tx:
            return self.ledger_of(tx.actor).recent_values(tx.db, key)

    def _condition(self, tx: Tx, text: str) -> Condition:
        view = Viewpoint(tx.actor, tx.settings.timezone, tx.now)
        return self.ledger_of(tx.actor).condition(parse_filter(text, self.vocabulary), view)


AUDIT = LongList(
    {"by": (), "action": (), "time": (), "is": ("mine", "refused", "undone")},
    ("by", "action"),
    ledgers.audit_of,
    Entry,
    rows_of_entries,
)
ALERTS = LongList(
    {
        **dict.fromkeys(("job", "rule", "channel", "event", "time"), ()),
        "state": (*Delivery, "retrying", "deferred", "held"),
    },
    ("job", "rule", "channel", "event"),
    ledgers.alerts_of,
    Alert,
    alert_rows,
)
