"""Makes psycopg hand over PostgreSQL's values intact. It is imported only where psycopg is in use."""

from typing import Any

from psycopg import Connection, DataError, postgres
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

from batchdeck.nodes.values.spelling import Spelled

RANGES = ("int4", "int8", "num", "date", "ts", "tstz")
# Rows are only passed on, and every target takes these as text.
PASSED_AS_TEXT = (
    *("json", "jsonb", "inet", "cidr", "interval", "money", "record"),
    *(f"{prefix}range" for prefix in RANGES),
    *(f"{prefix}multirange" for prefix in RANGES),
)
WIDER_THAN_PYTHON = ("date", "time", "timetz", "timestamp", "timestamptz")


class SpelledLoader(TextLoader):
    def load(self, data: Buffer) -> Any:
        text = super().load(data)
        if isinstance(text, str):
            return Spelled(text)
        return text


class TimeLoader(Loader):
    """Loads dates and times as usual, and as text those that Python lacks: infinity, BC and 24:00."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = postgres.adapters.get_loader(oid, Format.TEXT)
        assert usual is not None
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self._usual.load(data)
        except (DataError, NotImplementedError):
            return Spelled(bytes(data).decode())


def register_loaders(connection: Connection[Any]) -> None:
    for name in PASSED_AS_TEXT:
        connection.adapters.register_loader(name, SpelledLoader)
    for name in WIDER_THAN_PYTHON:
        connection.adapters.register_loader(name, TimeLoader)
