"""Remembering the old names of jobs, and putting the new ones into saved requests."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.renames import NameHistory, NewNames, Rename, renamed_backfill
from batchdeck.store.rows import insert_all, select_as, update_by_id, values_of
from batchdeck.store.tables import planned, renames, tasks

_ALL = select_as(Rename, renames)


def history(db: Connection) -> NameHistory:
    return NameHistory(Rename(*row) for row in db.execute(_ALL))


def add(db: Connection, made: Sequence[Rename]) -> None:
    insert_all(db, renames, [values_of(rename) for rename in made])


def update_saved_backfills(db: Connection, new_names: NewNames) -> None:
    """Put the new names into the requests of tasks and planned backfills."""
    for table in (tasks, planned):
        for key, data in db.execute(select(table.c.id, table.c.spec)).all():
            spec = BackfillSpec.from_json(data)
            renamed = renamed_backfill(spec, new_names)
            if renamed != spec:
                db.execute(update_by_id(table), {"key": key, "spec": renamed.to_json()})
