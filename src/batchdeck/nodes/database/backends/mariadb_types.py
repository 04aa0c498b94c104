"""MariaDB's column types. Even in strict mode it rounds numbers and cuts times without an error."""

import re
from collections.abc import Callable

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import ColumnType
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.number_types import Exact, Float, Integer
from batchdeck.nodes.database.values.numbers import TRUTHS
from batchdeck.nodes.database.values.spelling import spell
from batchdeck.nodes.database.values.text_types import Binary, MeasuredInBytes, Text
from batchdeck.nodes.database.values.time_types import Date, Time, Timestamp
from batchdeck.nodes.database.values.zones import SessionZone

DECLARATION = re.compile(r"(?P<name>\w+)(?:\((?P<size>\d+)(?:,(?P<scale>\d+))?\))?")
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
TEXT_BYTES = {"tinytext": 2**8 - 1, "text": 2**16 - 1, "mediumtext": 2**24 - 1, "longtext": 2**32 - 1}
ZERO_DATE = re.compile(r"0000-00-00( 00:00:00(\.0+)?)?")


class Flag(Integer):
    """BOOLEAN, which is a TINYINT(1) and so holds other small numbers too."""

    def convert(self, value: object, notation: Notation) -> object:
        word = spell(value).strip().lower()
        if word in TRUTHS:
            return int(TRUTHS[word])
        return super().convert(value, notation)


class Bits(Flag):
    def convert(self, value: object, notation: Notation) -> object:
        if type(value) is str and re.fullmatch("0[01]*1[01]+", value.strip()):
            raise Misfit("which may be binary or decimal. Write a decimal number without zeros before it.")
        return super().convert(value, notation)

    def convert_plain(self, *_: object) -> None:
        return None


@record
class FixedFloat(Float):
    """FLOAT(9, 2) and DOUBLE(9, 2), which round to their scale."""

    digits: Exact = Exact()

    def convert(self, value: object, notation: Notation) -> object:
        return super().convert(self.digits.fitted(value, notation), notation)

    def convert_plain(self, *_: object) -> None:
        return None


@record
class Choice(ColumnType):
    """ENUM and SET, which would take a number for the position of a member."""

    holds_text = True

    members: tuple[str, ...]
    is_set: bool

    def convert(self, value: object, notation: Notation) -> object:
        spelled = spell(value)
        chosen = [spelled]
        if self.is_set:
            chosen = [member for member in spelled.split(",") if member]
        if not set(chosen) <= set(self.members):
            raise Misfit("which is not among the column's values. Correct it, or add it to them.")
        return spelled


class DateOrZero(Date):
    def convert(self, value: object, notation: Notation) -> object:
        if _is_zero_date(value):
            return value
        return super().convert(value, notation)


class TimestampOrZero(Timestamp):
    def convert(self, value: object, notation: Notation) -> object:
        if _is_zero_date(value):
            return value
        return super().convert(value, notation)


def column_type(declared: str, collation: str, session_zone: Callable[[], SessionZone]) -> ColumnType:
    """Return the rule for a type as SHOW COLUMNS writes it, such as `int(10) unsigned`."""
    found = DECLARATION.match(declared)
    assert found is not None
    name = found["name"]
    size = int(found["size"] or 0)
    signed = "unsigned" not in declared
    match name:
        case "tinyint" if size == 1:
            return Flag.of_bits(8, signed=signed)
        case _ if name in INTEGER_BITS:
            return Integer.of_bits(INTEGER_BITS[name], signed=signed)
        case "bit":
            return Bits.of_bits(size, signed=False)
        case "year":
            return Integer(1901, 2155)
        case "decimal":
            return Exact(size, int(found["scale"]))
        case "float" | "double" if found["scale"]:
            return FixedFloat(single=name == "float", digits=Exact(size, int(found["scale"])))
        case "float" | "double":
            return Float(single=name == "float")
        case "date":
            return DateOrZero()
        case "timestamp":
            return TimestampOrZero(decimals=size, session_zone=session_zone())
        case "datetime":
            return TimestampOrZero(decimals=size)
        case "time":
            return Time(decimals=size)
        case "char" | "varchar":
            return Text(size, padded=name == "char")
        case "enum" | "set":
            return Choice(_members(declared), is_set=name == "set")
    if name in TEXT_BYTES and collation.startswith("utf8"):
        return MeasuredInBytes(TEXT_BYTES[name])
    if name in TEXT_BYTES:
        return Text(TEXT_BYTES[name])
    if name.endswith(("binary", "blob")):
        return Binary()
    return ColumnType()


def _members(declared: str) -> tuple[str, ...]:
    quoted = re.findall(r"'((?:[^']|'')*)'", declared)
    return tuple(member.replace("''", "'").replace("\\\\", "\\") for member in quoted)


def _is_zero_date(value: object) -> bool:
    return isinstance(value, str) and ZERO_DATE.fullmatch(value) is not None
