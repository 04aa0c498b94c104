"""The jobs' names in a store of any format. On SQLite it does without SQLAlchemy, a slow import."""

import sqlite3
from contextlib import closing
from pathlib import Path

_QUERY = "SELECT name FROM jobs"


def read_job_names(location: Path | str) -> list[str]:
    """Return none if there is no such store, or nothing was ever deployed to it."""
    if isinstance(location, Path):
        return _from_file(location)
    return _from_server(location)


def _from_file(file: Path) -> list[str]:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True)) as db:
            return [name for (name,) in db.execute(_QUERY)]
    except sqlite3.Error:
        return []


def _from_server(url: str) -> list[str]:
    from sqlalchemy.exc import DBAPIError

    from batchdeck.store.database import Store

    try:
        with closing(Store(url)) as store, store.glance() as db:
            return list(db.exec_driver_sql(_QUERY).scalars())
    except DBAPIError:
        return []
