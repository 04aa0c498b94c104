"""SQLite's column types. It stores anything anywhere, and turns text into a number where it can."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import ColumnType
from batchdeck.nodes.database.values.dates import FINER_THAN_MICROSECONDS, ISO_MOMENT, read_moment
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.number_types import Boolean, Float, Integer
from batchdeck.nodes.database.values.numbers import NUMERAL, read_number
from batchdeck.nodes.database.values.spelling import spell
from batchdeck.nodes.database.values.text_types import SPELLED_BYTES, Binary, Text
from batchdeck.nodes.database.values.time_types import Date, Timestamp, is_beyond_python

INTEGER = Integer.of_bits(64)
REAL = Float()


class Numeric(ColumnType):
    """DECIMAL and NUMERIC, which SQLite stores as an integer or as a float."""

    def convert(self, value: object, notation: Notation) -> object:
        number = read_number(value, notation.decimal)
        if number.is_finite() and number == int(number) and INTEGER.least <= number <= INTEGER.most:
            return int(number)
        return REAL.convert(number, notation)

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        return INTEGER.convert_plain(values, kind, notation) or REAL.convert_plain(values, kind, notation)


@record
class Moment(ColumnType):
    """DATE, DATETIME and TIMESTAMP, which keep ISO text as it is written, with its zone."""

    is_date: bool

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, (int, float)):  # SQLite's own functions take Unix times and Julian days
            return UNTYPED.convert(value, notation)
        if is_beyond_python(value):
            return value
        text = spell(value).strip()
        is_iso = ISO_MOMENT.fullmatch(text) and not notation.date_format
        if is_iso and FINER_THAN_MICROSECONDS.search(text):
            read_moment(re.sub(r"\.\d+", "", text), None)
            return text
        moment = read_moment(value, notation.date_format)
        if _is_bare_day(moment) and self.is_date and not text.isdigit():
            return moment.date().isoformat()
        if is_iso:
            return text
        if _is_bare_day(moment) and ":" not in text:
            return moment.date().isoformat()
        return moment.isoformat(" ")

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if self.is_date:
            return Date().convert_plain(values, kind, notation)
        return Timestamp().convert_plain(values, kind, notation)


class Untyped(ColumnType):
    """A column without a type, which keeps every value as it is given."""

    holds_text = True

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, float):
            return REAL.convert(value, notation)
        if isinstance(value, int):
            return INTEGER.convert(value, notation)
        return super().convert(value, notation)

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if kind is str:
            return values
        return INTEGER.convert_plain(values, kind, notation) or REAL.convert_plain(values, kind, notation)


UNTYPED = Untyped()


class Blob(ColumnType):
    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, str) and SPELLED_BYTES.fullmatch(value):
            return Binary().convert(value, notation)
        return UNTYPED.convert(value, notation)


class UnknownName(ColumnType):
    """A type such as STRING or UUID, which SQLite takes for a number type: it would store 007 as 7."""

    holds_text = True

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, str) and NUMERAL.fullmatch(value) and not _reads_back(value):
            raise Misfit("which SQLite would change into a number in such a column. Declare it as TEXT.")
        return UNTYPED.convert(value, notation)


def column_type(declared: str) -> ColumnType:
    """Return the rule for a column with this declared type."""
    name = declared.upper()
    if re.search(r"\b(TINY|SMALL|MEDIUM|BIG|U)?INT(EGER|\d+)?\b", name):
        return INTEGER
    if re.search("CHAR|CLOB|TEXT", name):
        return Text()
    if name in ("", "ANY"):
        return UNTYPED
    if "BLOB" in name:
        return Blob()
    if re.search("REAL|FLOA|DOUB", name):
        return REAL
    if re.match(r"DEC|NUMERIC|NUMBER|MONEY", name):
        return Numeric()
    if name.startswith("BOOL"):
        return Boolean()
    if re.match("DATE|TIMESTAMP", name):
        return Moment(is_date=name == "DATE")
    return UnknownName()


def _is_bare_day(moment: datetime) -> bool:
    return moment.time() == time.min and not moment.tzinfo


def _reads_back(numeral: str) -> bool:
    """Say whether the number that SQLite makes of this text is written in the same way."""
    number = float(numeral)
    if math.isfinite(number) and not number.is_integer():
        return spell(number) == numeral
    is_plain = re.fullmatch(r"0|-?[1-9]\d{0,18}", numeral)
    return bool(is_plain) and INTEGER.least <= int(numeral) <= INTEGER.most
