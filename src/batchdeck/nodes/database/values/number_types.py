"""The types of column that hold numbers and truth values."""

import math
import re
import struct
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Self

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import ColumnType, consist_of
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.numbers import NULL_ADVICE, TRUTHS, read_number
from batchdeck.nodes.database.values.spelling import spell

ROUNDED = "which the column would round. Round it in the source, or give the column a type that holds it."


class Boolean(ColumnType):
    def convert(self, value: object, notation: Notation) -> object:
        word = spell(value).strip().lower().removesuffix(".0")
        if word not in TRUTHS:
            raise Misfit(f"not true or false, yes or no, 1 or 0. {NULL_ADVICE}")
        return TRUTHS[word]


@record
class Integer(ColumnType):
    least: int
    most: int

    @classmethod
    def of_bits(cls, bits: int, *, signed: bool = True) -> Self:
        if signed:
            return cls(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        return cls(0, 2**bits - 1)

    def convert(self, value: object, notation: Notation) -> object:
        number = read_number(value, notation.decimal, whole=True)
        if not number.is_finite() or number != number.to_integral_value():
            raise Misfit("not a whole number. Correct it, or give the column a type that holds it.")
        if not self.least <= number <= self.most:
            raise Misfit(
                f"outside the column's range of {self.least:,} to {self.most:,}. "
                "Give the column a wider type, or a text type if this is an id."
            )
        if isinstance(value, str) and int(number.as_tuple().exponent) > 0:
            raise Misfit("whose last digits a spreadsheet may have dropped. Write the number in full.")
        return int(number)

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if kind is str and consist_of(values, b"0123456789-"):
            try:
                values = list(map(int, values))
            except ValueError:
                return None
        elif kind is not int:
            return None
        if self.least <= min(values) and max(values) <= self.most:
            return values
        return None


@record
class Exact(ColumnType):
    """DECIMAL and NUMERIC."""

    precision: int | None = None
    scale: int | None = None

    def convert(self, value: object, notation: Notation) -> object:
        return spell(self.fitted(value, notation))

    def fitted(self, value: object, notation: Notation) -> Decimal:
        """Return the value as a number, after checking that the column has room for all its digits."""
        number = read_number(value, notation.decimal)
        if self.scale is None or not number.is_finite() or not number:
            return number
        if len(_significant_digits(number)) - number.adjusted() - 1 > self.scale:
            raise Misfit(ROUNDED)
        if self.precision is not None and number.adjusted() >= self.precision - self.scale:
            raise Misfit("too large for the column. Give the column a wider type.")
        return number

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if kind is not str or notation.decimal == ",":
            return None
        pattern = r"-?[0-9]+(\.[0-9]+)?"
        if self.precision is not None and self.scale is not None:
            if not 0 < self.scale < self.precision:
                return None
            pattern = rf"-?[0-9]{{1,{self.precision - self.scale}}}(\.[0-9]{{1,{self.scale}}})?"
        if all(map(re.compile(pattern).fullmatch, values)):
            return values
        return None


@record
class Float(ColumnType):
    single: bool = False  # four bytes, not eight
    holds_nan: bool = False

    def convert(self, value: object, notation: Notation) -> object:
        number = read_number(value, notation.decimal)
        if number.is_nan() and not self.holds_nan:
            raise Misfit(f"which this database cannot store. {NULL_ADVICE}")
        if number.is_finite() and not self._keeps(number):
            raise Misfit(ROUNDED)
        return float(number)

    def _keeps(self, number: Decimal) -> bool:
        """Say whether the stored value, shown with as many digits as the number has, is the number."""
        stored = float(number)
        if self.single:
            try:
                [stored] = struct.unpack("<f", struct.pack("<f", stored))
            except OverflowError:
                return False
        digits = len(_significant_digits(number))
        return number in (Decimal(repr(stored)), Decimal(f"{stored:.{digits}g}"))

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if kind is float and not self.single and not math.isnan(sum(values)):
            return values
        if kind is not str or notation.decimal == ",":
            return None
        safe_digits = 6 if self.single else 15
        if max(map(len, values)) > safe_digits or not consist_of(values, b"0123456789-."):
            return None
        try:
            return list(map(float, values))
        except ValueError:
            return None


def _significant_digits(number: Decimal) -> str:
    return "".join(map(str, number.as_tuple().digits)).rstrip("0")
