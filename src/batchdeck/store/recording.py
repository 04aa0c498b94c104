"""Noticing what a request writes.

While a connection records, the store's functions call `keep` before they write. So a request needs no code
of its own for the journal, and whatever it sets off is in there too.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from batchdeck.model.records import mutable_record
from batchdeck.store import tables
from batchdeck.store.rows import chunks

Row = dict[str, Any]  # by column, without what is null or false

# The engine's own notes, which it works out again whenever it looks.
NOT_RECORDED = frozenset(
    (
        "look_at",
        "queued",
        "awaited_job",
        "awaited_slot",
        "waiting_for",
        "flow_revision",
        "queued_in",
        "lock_line",
        "lock_since",
        "overtaken",
        "goes_first",
    )
)

_INFO_KEY = "batchdeck.recording"
_KEYS: Any = bindparam("keys", expanding=True)
_alerts, _jobs, _state = tables.alerts.c, tables.jobs.c, tables.state.c
# The first column of each is the id by which its rows are kept.
_QUERIES = {
    tables.instances: select(tables.instances).where(tables.instances.c.id.in_(_KEYS)),
    tables.nodes: select(tables.nodes).where(tables.nodes.c.instance_id.in_(_KEYS)),
    tables.needs: select(tables.needs).where(tables.needs.c.instance_id.in_(_KEYS)),
    tables.alerts: select(_alerts.instance_id, _alerts.id, _alerts.due_at).where(
        _alerts.instance_id.in_(_KEYS), _alerts.repeat > 0, _alerts.due_at.is_not(None)
    ),
    tables.jobs: select(_jobs.id, _jobs.state, _jobs.stopped_while_frozen, _jobs.paused_before_freeze).where(
        _jobs.id.in_(_KEYS)
    ),
    tables.holds: select(tables.holds).where(tables.holds.c.id.in_(_KEYS)),
    tables.state: select(_state.id, _state.paused).where(_state.id.in_(_KEYS)),
}


@mutable_record
class Recording:
    """The rows that were written, as they were before: by table, and by the id of what they belong to."""

    rows: dict[Table, dict[int, list[Row]]] = field(default_factory=lambda: {key: {} for key in _QUERIES})
    made: dict[int, int] = field(default_factory=dict)  # by the id of a new instance, that of its job


@contextmanager
def recording(db: Connection) -> Iterator[Recording]:
    db.info[_INFO_KEY] = recorded = Recording()
    info = db.info  # a connection that has failed no longer gives it
    try:
        yield recorded
    finally:
        info.pop(_INFO_KEY, None)


def keep(db: Connection, table: Table, ids: Iterable[int]) -> None:
    """Remember the rows of these ids, which are about to be written. It does nothing unless recording."""
    recorded: Recording | None = db.info.get(_INFO_KEY)
    if recorded is None:
        return
    kept = recorded.rows[table]
    kept |= read(db, table, [key for key in set(ids) if key not in kept])


def note_added(db: Connection, table: Table, key: int) -> None:
    """Remember that there was no row with this id."""
    recorded: Recording | None = db.info.get(_INFO_KEY)
    if recorded is not None:
        recorded.rows[table][key] = []


def note_made(db: Connection, made: Iterable[tuple[int, int]]) -> None:
    """Remember new instances, each given by its own id and its job's."""
    recorded: Recording | None = db.info.get(_INFO_KEY)
    if recorded is not None:
        recorded.made.update(made)


def read(db: Connection, table: Table, ids: Sequence[int]) -> dict[int, list[Row]]:
    query = _QUERIES[table]
    names = [str(column.name) for column in query.selected_columns]
    found: dict[int, list[Row]] = {key: [] for key in ids}
    for part in chunks(ids):
        for values in db.execute(query, {"keys": part}).all():
            row = {
                name: value
                for name, value in zip(names, values, strict=True)
                if value is not None and value is not False and name not in NOT_RECORDED
            }
            found[values[0]].append(row)
    return found
