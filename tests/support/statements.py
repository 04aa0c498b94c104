"""One cache of compiled SQL for all stores of a process. Otherwise each test compiles it all anew."""

from contextlib import contextmanager
from unittest import mock

from sqlalchemy.util import LRUCache

from batchdeck.store import database, prepared


@contextmanager
def sharing_statements():
    compiled = prepared._compiled
    first_dialects = {}

    def compiled_for_first_store(statement, keys, dialect):
        return compiled(statement, keys, first_dialects.setdefault(dialect.name, dialect))

    with (
        mock.patch.dict(database._OPTIONS, execution_options={"compiled_cache": SharedStatements()}),
        mock.patch.object(prepared, "_compiled", compiled_for_first_store),
    ):
        yield


class SharedStatements:
    """SQLAlchemy's keys begin with one engine's dialect. This cache goes by the dialect's name instead."""

    def __init__(self):
        self._compiled = LRUCache(2000)

    def get(self, key):
        return self._compiled.get(_shared(key))

    def __setitem__(self, key, compiled):
        self._compiled[_shared(key)] = compiled


def _shared(key):
    dialect, *statement = key
    return (dialect.name, *statement)
