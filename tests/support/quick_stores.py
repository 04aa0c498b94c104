"""A home's store without the costs that prove nothing in a test. `store/test_schema.py` covers both."""

import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest import mock

from batchdeck.home.secrets import locate_store
from batchdeck.scheduling.opening import open_home
from batchdeck.store import schema, sqlite
from batchdeck.store.database import Store

_prepare = sqlite._prepare


def open_quickly(home, clock):
    """Open the home. A new SQLite store is a copy of an empty one, and no commit waits for the disk."""
    location = locate_store(home)
    if isinstance(location, Path) and not location.exists():
        home.prepare()
        location.write_bytes(_empty_store())
    with mock.patch.object(sqlite, "_prepare", _prepare_without_syncing):
        return open_home(home, clock)


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "empty.db")
        with closing(Store(file)) as store, store.transaction(writing=True) as db:
            schema.upgrade(db)
        return file.read_bytes()


def _prepare_without_syncing(connection, record):
    _prepare(connection, record)
    connection.execute("PRAGMA synchronous = OFF")
