"""Pairs a source's columns with a table's."""

import re
import unicodedata
from collections.abc import Sequence

from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.sync.rows import Source


def columns_named(name: str, columns: Sequence[Column]) -> list[Column]:
    """Return the columns that a name could mean. "Order ID" finds order_id."""
    exact = [column for column in columns if column.name == name]
    return exact or [column for column in columns if plain_name(column.name) == plain_name(name)]


def match_columns(source: Source, names: list[str], table: str, columns: Sequence[Column]) -> list[Column]:
    """Return the table's column for each of the source's."""
    known = [column.name for column in columns]
    matched: list[Column] = []
    for name in names:
        candidates = columns_named(name, columns)
        if not candidates:
            raise InvalidInput(
                f'{table} has no column "{name}", which {source.name} has{suggestion(name, known)} '
                f"Its columns are {', '.join(known)}. {source.header_advice}"
            )
        column, *others = candidates
        if others:
            raise InvalidInput(
                f'"{name}" in {source.name} could go into "{column.name}" or "{others[0].name}". '
                "Spell it as the table does."
            )
        if column in matched:
            raise InvalidInput(
                f'Two columns of {source.name} would both go into "{column.name}". Rename one.'
            )
        matched.append(column)
    return matched


def plain_name(name: str) -> str:
    """Return a name without the differences of case and spacing that do not count."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).casefold())
