"""Fits a batch of rows to a table's columns. It works column by column, which is several times faster."""

from collections.abc import Sequence
from types import NoneType
from typing import Any

from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.sync.rows import Batch, Source, bad_value


def convert_batch(source: Source, batch: Batch, columns: Sequence[Column], notation: Notation) -> Batch:
    """Return the rows as they are to be sent, or fail at the first value that would not arrive as it was."""
    try:
        converted = [
            _convert_column(values, column, notation)
            for values, column in zip(zip(*batch.rows, strict=True), columns, strict=True)
        ]
    except Misfit:
        _raise_first_misfit(source, batch, columns, notation)
        raise
    return Batch(list(zip(*converted, strict=True)), batch.numbers)


def _convert_column(values: Sequence[Any], column: Column, notation: Notation) -> Sequence[object]:
    nulls = notation.null_as
    if notation.blank_is_null and not column.type.holds_text:
        nulls = (*nulls, "")
    if any(null in values for null in nulls):
        values = [None if value in nulls else value for value in values]
    converted = _convert_plain(values, column, notation)
    if converted is None:
        return [_convert_value(value, column, notation) for value in values]
    return converted


def _convert_plain(values: Sequence[Any], column: Column, notation: Notation) -> Sequence[object] | None:
    """Take the fast path of the column's type, which knows nothing of NULL."""
    kinds = set(map(type, values))
    has_nulls = NoneType in kinds
    kinds.discard(NoneType)
    if len(kinds) != 1 or (has_nulls and column.replaces_null):
        return None
    [kind] = kinds
    if not has_nulls:
        return column.type.convert_plain(values, kind, notation)
    present = [value for value in values if value is not None]
    converted = column.type.convert_plain(present, kind, notation)
    if converted is None:
        return None
    if converted is present:
        return values
    remaining = iter(converted)
    return [None if value is None else next(remaining) for value in values]


def _convert_value(value: object, column: Column, notation: Notation) -> object:
    if not _is_null(value, column, notation):
        return column.type.convert(value, notation)
    if column.replaces_null:
        raise Misfit("for which the column would store the current time. Let the column take NULL.")
    return None


def _is_null(value: object, column: Column, notation: Notation) -> bool:
    if value is None:
        return True
    if column.type.holds_text:
        return value in notation.null_as
    if not notation.null_as or not isinstance(value, str):
        return False
    text = value.strip()
    return value in notation.null_as or text in notation.null_as or (notation.blank_is_null and not text)


def _raise_first_misfit(source: Source, batch: Batch, columns: Sequence[Column], notation: Notation) -> None:
    for number, row in zip(batch.numbers, batch.rows, strict=True):
        for value, column in zip(row, columns, strict=True):
            try:
                _convert_value(value, column, notation)
            except Misfit as misfit:
                cause = f"{misfit} The column's type is {column.declared or 'not declared'}."
                raise bad_value(source.place(number), column.name, value, cause) from None
