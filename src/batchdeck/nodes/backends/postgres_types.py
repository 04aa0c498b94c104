"""PostgreSQL's column types, looking through domains, arrays and ranges."""

import re
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection, text

from batchdeck.nodes.values.column_type import ColumnType
from batchdeck.nodes.values.notation import Misfit, Notation
from batchdeck.nodes.values.number_types import Boolean, Exact, Float, Integer
from batchdeck.nodes.values.spelling import spell
from batchdeck.nodes.values.text_types import Binary, Text
from batchdeck.nodes.values.time_types import Date, Time, Timestamp

TYPE = """
SELECT typname, typcategory, typbasetype, typtypmod, typelem,
       (SELECT rngsubtype FROM pg_range WHERE rngtypid = pg_type.oid) AS bound_type
FROM pg_type WHERE oid = :oid
"""
NO_MODIFIER = -1
HEADER_BYTES = 4  # which the modifier of a text or number type counts too

WITHOUT_MODIFIER = {
    "bool": Boolean(),
    "int2": Integer.of_bits(16),
    "int4": Integer.of_bits(32),
    "int8": Integer.of_bits(64),
    "float4": Float(single=True, holds_nan=True),
    "float8": Float(holds_nan=True),
    "date": Date(),
    "bytea": Binary(),
    "char": Text(1),
    "name": Text(63),
}
# An item of `{1,2}` or `["2026-03-01 08:30",)`, but not the bounds in `[0:1]={1,2}`.
ITEM = re.compile(r'(?<=[,{\[(])(?!-?\d+:-?\d+\][=\[])\s*"?([^,{}\[\]()"]+)"?\s*(?=[,}\])])')


@dataclass(frozen=True)
class Money(ColumnType):
    symbol: str
    decimals: int

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, str):
            value = value.replace(self.symbol, "", 1)
        # Sent as a number, since the server would read text by the rules of its own locale.
        return Exact(scale=self.decimals).fitted(value, notation)


class Interval(ColumnType):
    def convert(self, value: object, notation: Notation) -> object:
        spelled = spell(value)
        if re.fullmatch(r"\s*[+-]?[\d.]+\s*", spelled) and re.search("[1-9]", spelled):
            raise Misfit("which has no unit. Write it like 90 minutes or 01:30:00.")
        return spelled


@dataclass(frozen=True)
class Container(ColumnType):
    """An array or a range, each of whose items must fit."""

    item: ColumnType

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, list):
            return [self._convert_member(member, notation) for member in value]
        if isinstance(self.item, (Integer, Exact, Float, Date, Timestamp, Time)):
            return ITEM.sub(lambda found: self._respell(found[1]), spell(value))
        return spell(value)

    def _convert_member(self, member: object, notation: Notation) -> object:
        if member is None:
            return None
        if isinstance(member, list):
            return self.convert(member, notation)
        return self.item.convert(member, notation)

    def _respell(self, item: str) -> str:
        if item.strip().upper() in ("NULL", ""):
            return item
        return f'"{spell(self.item.convert(item, Notation(decimal=".")))}"'


class TypeCatalog:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def column_type(self, oid: int, modifier: int) -> ColumnType:
        """Return the rule for a type with its modifier, which holds the numbers of `numeric(9, 2)`."""
        described = self._connection.execute(text(TYPE), {"oid": oid}).one()
        if described.typbasetype:  # a domain
            return self.column_type(described.typbasetype, described.typtypmod)
        if described.typcategory == "A":
            return Container(self.column_type(described.typelem, modifier))
        if described.bound_type:
            return Container(self.column_type(described.bound_type, NO_MODIFIER))
        if described.typname in WITHOUT_MODIFIER:
            return WITHOUT_MODIFIER[described.typname]
        if described.typcategory == "S":
            return _text_type(described.typname, modifier)
        return self._scalar_type(described.typname, modifier)

    def _scalar_type(self, name: str, modifier: int) -> ColumnType:
        decimals = 6 if modifier == NO_MODIFIER else modifier
        match name:
            case "numeric":
                return _numeric_type(modifier)
            case "timestamp" | "timestamptz":
                return Timestamp(decimals, holds_zone=name.endswith("tz"))
            case "time" | "timetz":
                return Time(decimals, holds_zone=name.endswith("tz"))
            case "interval":
                return Interval()
            case "money":
                return self._money
        return ColumnType()

    @cached_property
    def _money(self) -> Money:
        zero, decimals = self._connection.execute(
            text("SELECT 0::money::text, scale(0::money::numeric)")
        ).one()
        return Money(zero.strip("0., \u00a0"), decimals)


def _text_type(name: str, modifier: int) -> Text:
    if modifier == NO_MODIFIER:
        return Text()
    return Text(modifier - HEADER_BYTES, padded=name == "bpchar")


def _numeric_type(modifier: int) -> Exact:
    if modifier == NO_MODIFIER:
        return Exact()
    precision, scale = divmod(modifier - HEADER_BYTES, 1 << 16)
    if scale >= 1024:  # it has eleven bits, and may be negative
        scale -= 2048
    return Exact(precision, scale)
