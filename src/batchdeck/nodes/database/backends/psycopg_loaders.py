"""Makes psycopg hand over PostgreSQL's values intact. It is imported only where psycopg is in use."""

import re
from decimal import Decimal
from typing import Any

from psycopg import Connection, DataError, postgres
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

from batchdeck.nodes.database.values.spelling import Json, Numeral, Spelled

RANGES = ("int4", "int8", "num", "date", "ts", "tstz")
# Rows are only passed on, and every target takes these as text.
PASSED_AS_TEXT = (
    *("inet", "cidr", "interval", "record"),
    *(f"{prefix}range" for prefix in RANGES),
    *(f"{prefix}multirange" for prefix in RANGES),
)
WIDER_THAN_PYTHON = ("date", "time", "timetz", "timestamp", "timestamptz")


class SpelledLoader(TextLoader):
    kind: type[Spelled] = Spelled

    def load(self, data: Buffer) -> Any:
        text = super().load(data)
        if isinstance(text, str):
            return self.kind(text)
        return text


class JsonLoader(SpelledLoader):
    kind = Json


class BitsLoader(Loader):
    def load(self, data: Buffer) -> Any:
        bits = Numeral(bytes(data).decode())
        bits.number = Decimal(int(bits or "0", 2))
        return bits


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


def register_money_loader(connection: Connection[Any], decimals: int) -> None:
    class MoneyLoader(SpelledLoader):
        def load(self, data: Buffer) -> Any:
            # Whatever its marks, each locale writes all the digits, and a minus or brackets.
            amount = Numeral(super().load(data))
            digits = re.sub(r"\D", "", amount)
            sign = "-" if re.search(r"[-(]", amount) else ""
            amount.number = Decimal(f"{sign}{digits}e-{decimals}")
            return amount

    connection.adapters.register_loader("money", MoneyLoader)


def register_loaders(connection: Connection[Any]) -> None:
    names_by_loader: dict[type[Loader], tuple[str, ...]] = {
        SpelledLoader: PASSED_AS_TEXT,
        TimeLoader: WIDER_THAN_PYTHON,
        JsonLoader: ("json", "jsonb"),
        BitsLoader: ("bit", "varbit"),
    }
    for loader, names in names_by_loader.items():
        for name in names:
            connection.adapters.register_loader(name, loader)
