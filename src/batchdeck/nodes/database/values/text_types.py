"""The types of column that hold text and bytes."""

import re
from collections.abc import Sequence
from typing import Any

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import ColumnType
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.spelling import spell

LONGEST_LETTER_BYTES = 4
SPELLED_BYTES = re.compile(r"\\x((?:[0-9a-fA-F]{2})*)")


@record
class Text(ColumnType):
    holds_text = True

    longest: int | None = None
    padded: bool = False  # CHAR, to which spaces at the end mean nothing

    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, (bool, bytes)):  # each database has its own text for these
            return value
        text = spell(value)
        length = len(text)
        if self.padded:
            length = len(text.rstrip(" "))
        if self.longest is not None and length > self.longest:
            raise Misfit(f"which has {length:,} characters, too many for the column. Give it a wider type.")
        return text

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if kind is str and (self.longest is None or max(map(len, values)) <= self.longest):
            return values
        return None


@record
class MeasuredInBytes(ColumnType):
    """Text in UTF-8 whose limit counts bytes."""

    holds_text = True

    most_bytes: int

    def convert(self, value: object, notation: Notation) -> object:
        size = len(spell(value).encode())
        if isinstance(value, str) and size > self.most_bytes:
            raise Misfit(f"which has {size:,} bytes, too many for the column. Give it a wider type.")
        return Text().convert(value, notation)

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        return Text(self.most_bytes // LONGEST_LETTER_BYTES).convert_plain(values, kind, notation)


class Binary(ColumnType):
    def convert(self, value: object, notation: Notation) -> object:
        if isinstance(value, bytes):
            return value
        text = spell(value)
        spelled = SPELLED_BYTES.fullmatch(text)
        if spelled:
            return bytes.fromhex(spelled[1])
        return text.encode()
