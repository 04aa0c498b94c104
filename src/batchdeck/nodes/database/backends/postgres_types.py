"""PostgreSQL's column types, looking through domains and the types that are made of others."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, exc, text

from batchdeck.model.records import record
from batchdeck.nodes.database.backends.postgres_containers import Array, Composite, Document, Range
from batchdeck.nodes.database.values.column_type import ColumnType
from batchdeck.nodes.database.values.dates import FINER_THAN_MICROSECONDS
from batchdeck.nodes.database.values.notation import DecimalMark, Misfit, Notation
from batchdeck.nodes.database.values.number_types import ROUNDED, Boolean, Exact, Float, Integer
from batchdeck.nodes.database.values.spelling import Numeral, spell
from batchdeck.nodes.database.values.text_types import Binary, MeasuredInBytes, Text
from batchdeck.nodes.database.values.time_types import Date, Time, Timestamp
from batchdeck.nodes.database.values.zones import SAMPLE_NOONS, SessionZone

# The range of a multirange is looked up by way of JSON, since old servers lack that column.
TYPE = """
SELECT typname, typcategory, typbasetype, typtypmod, typelem, typrelid,
       format_type(oid, :modifier) AS declared,
       (SELECT rngsubtype FROM pg_range
        WHERE pg_type.oid IN (rngtypid, (to_jsonb(pg_range) ->> 'rngmultitypid')::oid)) AS bound_type
FROM pg_type WHERE oid = :oid
"""
FIELDS = """
SELECT atttypid, atttypmod FROM pg_attribute
WHERE attrelid = :relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
SESSION_ZONE = """
SELECT current_setting('timezone'),
       ARRAY(SELECT extract(epoch FROM noon)::bigint FROM unnest(CAST(:noons AS timestamptz[])) AS noon)
"""
NO_MODIFIER = -1
HEADER_BYTES = 4  # which the modifier of a text or number type counts too


class Bytea(Binary):
    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, str) and "\\" in value:  # the server reads \x00ff and \000\377
            return value
        return super().convert(value, notation)


WITHOUT_MODIFIER = {
    "bool": Boolean(),
    "int2": Integer.of_bits(16),
    "int4": Integer.of_bits(32),
    "int8": Integer.of_bits(64),
    "float4": Float(single=True, holds_nan=True),
    "float8": Float(holds_nan=True),
    "date": Date(),
    "oid": Integer.of_bits(32, signed=False),
    "json": Document(),
    "jsonb": Document(),
    "bytea": Bytea(),
    "char": MeasuredInBytes(1),
    "name": MeasuredInBytes(63),
}


@record
class Money(ColumnType):
    symbol: str
    decimals: int
    mark: DecimalMark

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, str) and not isinstance(value, Numeral) and self.symbol and self.symbol in value:
            value = value.replace(self.symbol, "", 1)
            notation = replace(notation, decimal=notation.decimal or self.mark)  # it goes with the symbol
        # Sent as a number, since the server would read text by the rules of its own locale.
        return Exact(scale=self.decimals).fitted(value, notation)


class TimeOfDay(Time):
    """A time that is never a span, so that 0830 has one reading."""

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, str):
            value = re.sub(r"\A\s*(\d\d)(\d\d)(?![\d.:])", r"\1:\2", value)
        return super().convert(value, notation)


class Interval(ColumnType):
    def convert(self, value: object, notation: Notation) -> object:
        spelled = spell(value)
        if re.fullmatch(r"\s*[+-]?[\d.]+\s*", spelled) and re.search("[1-9]", spelled):
            raise Misfit("which has no unit. Write it like 90 minutes or 01:30:00.")
        if FINER_THAN_MICROSECONDS.search(spelled) and ":" in spelled:
            raise Misfit(ROUNDED)
        return spelled


@record
class CoarseInterval(Interval):
    """INTERVAL DAY, INTERVAL(0) and their like. Only the server can tell what they would cut."""

    connection: Connection
    declared: str

    def convert(self, value: object, notation: Notation) -> object:
        spelled = super().convert(value, notation)
        if not self._keeps([spelled]):
            raise Misfit("not an interval that the column keeps whole. Correct it, or widen the column.")
        return spelled

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        spelled = [Interval().convert(value, notation) for value in values]
        if self._keeps(spelled):
            return spelled
        return None

    def _keeps(self, spelled: list[object]) -> bool:
        query = f"""SELECT bool_and(span::interval = span::{self.declared})
                    FROM unnest(CAST(:spans AS text[])) AS span"""
        try:
            with self.connection.begin_nested():
                return bool(self.connection.execute(text(query), {"spans": spelled}).scalar())
        except exc.DataError:
            return False


class TypeCatalog:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def column_type(self, oid: int, modifier: int) -> ColumnType:
        """Return the rule for a type with its modifier, which holds the numbers of `numeric(9, 2)`."""
        described = self._connection.execute(text(TYPE), {"oid": oid, "modifier": modifier}).one()
        if described.typbasetype:  # a domain
            return self.column_type(described.typbasetype, described.typtypmod)
        if described.typcategory == "A":
            return Array(self.column_type(described.typelem, modifier))
        if described.bound_type:
            return Range(self.column_type(described.bound_type, NO_MODIFIER))
        if described.typrelid:
            fields = self._connection.execute(text(FIELDS), {"relation": described.typrelid}).all()
            return Composite(tuple(self.column_type(*field) for field in fields))
        if described.typname in WITHOUT_MODIFIER:
            return WITHOUT_MODIFIER[described.typname]
        if described.typcategory == "S":
            return _text_type(described.typname, modifier)
        return self._scalar_type(described.typname, modifier, described.declared)

    def _scalar_type(self, name: str, modifier: int, declared: str) -> ColumnType:
        decimals = 6 if modifier == NO_MODIFIER else modifier
        match name:
            case "numeric":
                return _numeric_type(modifier)
            case "timestamp":
                return Timestamp(decimals)
            case "timestamptz":
                return Timestamp(decimals, holds_zone=True, session_zone=self._session_zone)
            case "time" | "timetz":
                return TimeOfDay(decimals, holds_zone=name.endswith("tz"))
            case "interval" if modifier == NO_MODIFIER:
                return Interval()
            case "interval":
                return CoarseInterval(self._connection, declared)
            case "money":
                return self.money
        return ColumnType()

    @cached_property
    def money(self) -> Money:
        query = text("SELECT 0::money::text, scale(0::money::numeric), 1000::money::text")
        zero, decimals, thousand = self._connection.execute(query).one()
        has_decimal_comma = "0,0" in zero or "1.000" in thousand
        return Money(zero.strip("0., \u00a0"), decimals, "," if has_decimal_comma else ".")

    @cached_property
    def _session_zone(self) -> SessionZone:
        name, noons = self._connection.execute(text(SESSION_ZONE), {"noons": list(SAMPLE_NOONS)}).one()
        return SessionZone(name, tuple(noons))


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
