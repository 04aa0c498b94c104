"""PostgreSQL's arrays, ranges and composite types, each of whose items must fit its own type."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import ColumnType
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.spelling import spell

QUOTED = r'"(?:[^"\\]|\\.|"")*"|\\.'
ARRAY_ITEM = re.compile(rf'(?:{QUOTED}|[^,{{}}"\\])+', re.DOTALL)
RANGE_BOUND = re.compile(rf'(?:{QUOTED}|[^,{{}}\[\]()"\\])+', re.DOTALL)
FIELD = re.compile(rf'((?:{QUOTED}|[^,)"\\])*)[,)]', re.DOTALL)


class Document(ColumnType):
    """JSON and JSONB."""


@record
class Array(ColumnType):
    item: ColumnType

    def convert(self, value: object, notation: Notation) -> object:
        # JSON is how a sync writes an array. Among documents, it would not tell members from dimensions.
        if isinstance(value, str) and value.startswith("[") and not isinstance(self.item, Document):
            with suppress(ValueError):
                value = json.loads(value, parse_float=Decimal)
        if isinstance(value, list):
            return self._convert_member(value, notation)
        if type(self.item) is ColumnType:  # nothing to check, and its items may not be parted by commas
            return spell(value)
        bounds, brace, items = spell(value).partition("{")
        return bounds + brace + ARRAY_ITEM.sub(lambda found: self._respell(found[0], notation), items)

    def _convert_member(self, member: object, notation: Notation) -> object:
        if member is None:
            return None
        if isinstance(member, list):
            return [self._convert_member(inner, notation) for inner in member]
        return self.item.convert(member, notation)

    def _respell(self, written: str, notation: Notation) -> str:
        if written.strip().upper() in ("NULL", ""):
            return written
        return _checked(written.strip(), self.item, notation)


@record
class Range(ColumnType):
    """A range or a multirange."""

    bound: ColumnType

    def convert(self, value: object, notation: Notation) -> object:
        return RANGE_BOUND.sub(lambda found: self._respell(found[0], notation), spell(value))

    def _respell(self, written: str, notation: Notation) -> str:
        if written.strip().lower() in ("empty", ""):
            return written
        return _checked(written, self.bound, notation)


@record
class Composite(ColumnType):
    fields: tuple[ColumnType, ...]

    def convert(self, value: object, notation: Notation) -> object:
        text = spell(value).strip()
        written = FIELD.findall(text, 1)
        if len(written) != len(self.fields) or text != f"({','.join(written)})":
            raise Misfit(f"not {len(self.fields)} fields in brackets, such as (1,a). Correct it.")
        for position, field in enumerate(self.fields):
            if written[position]:  # nothing at all is NULL
                written[position] = _checked(written[position], field, notation)
        return f"({','.join(written)})"


def _checked(written: str, item_type: ColumnType, notation: Notation) -> str:
    """Return an item of a literal in quotes, as its type would send it."""
    item = re.sub(QUOTED, _unquoted, written, flags=re.DOTALL)
    converted = spell(item_type.convert(item, replace(notation, decimal=".")))
    return '"' + re.sub(r'["\\]', r"\\\g<0>", converted) + '"'


def _unquoted(found: re.Match[str]) -> str:
    text = found[0]
    if text.startswith('"'):
        text = text[1:-1]
    return re.sub(r'[\\"](.)', r"\1", text, flags=re.DOTALL)
