"""Changing the names of jobs, and remembering the old ones."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.renames import NameHistory, NewNames, Rename, renamed_backfill
from batchdeck.store.rows import insert_all, select_as, update_by_id, values_of
from batchdeck.store.tables import jobs, planned, renames, tasks

_ALL = select_as(Rename, renames)


def history(db: Connection) -> NameHistory:
    return NameHistory(Rename(*row) for row in db.execute(_ALL))


def add(db: Connection, made: Sequence[Rename]) -> None:
    insert_all(db, renames, [values_of(rename) for rename in made])


def set_names(db: Connection, by_job_id: Mapping[int, str]) -> None:
    # Names are unique after every statement, so for a swap each job first gets one that no file can have.
    for job_id in by_job_id:
        db.execute(update_by_id(jobs), {"key": job_id, "name": f"({job_id})"})
    for job_id, name in by_job_id.items():
        db.execute(update_by_id(jobs), {"key": job_id, "name": name, "folded_name": name.casefold()})


def update_saved_backfills(db: Connection, new_names: NewNames) -> None:
    """Put the new names into the requests of tasks and planned backfills."""
    for table in (tasks, planned):
        for key, data in db.execute(select(table.c.id, table.c.spec)).all():
            spec = BackfillSpec.from_json(data)
            renamed = renamed_backfill(spec, new_names)
            if renamed != spec:
                db.execute(update_by_id(table), {"key": key, "spec": renamed.to_json()})
