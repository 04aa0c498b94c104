"""Reads MariaDB's FLOAT columns in full. The server shows only six of their digits, but all of a DOUBLE."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.nodes.database.backends.base import Cursor
from batchdeck.nodes.database.scripts.blocks import NESTING
from batchdeck.nodes.database.scripts.statements import Statement

Description = Sequence[Sequence[Any]]  # of a result, as in the DB-API

FLOAT = 4  # the protocol's number for the type
NO_FIXED_DECIMALS = 31
ALL_ROWS = 2**64 - 1


def rounded_columns(description: Description) -> list[int]:
    """Return the positions of a result's columns that the server would round."""
    return [
        position
        for position, (_, kind, _, _, _, decimals, *_) in enumerate(description)
        if kind == FLOAT and (decimals is None or decimals >= NO_FIXED_DECIMALS)
    ]


def describe(driver: Any, query: str) -> Description:
    """Return the columns that a query would give, or none if the server cannot tell.

    Only the protocol's PREPARE, which PyMySQL does not offer, runs no part of a query. LIMIT 0 runs some.
    """
    from pymysql import MySQLError
    from pymysql.constants import COMMAND
    from pymysql.protocol import FieldDescriptorPacket

    driver._execute_command(COMMAND.COM_STMT_PREPARE, query)
    try:
        _, handle, column_count, mark_count = driver._read_packet().read_struct("<BIHH")
    except MySQLError:
        return []
    fields = []
    for count in (mark_count, column_count):  # each list that is not empty is followed by an end mark
        fields = [driver._read_packet(FieldDescriptorPacket) for _ in range(count)]
        if count:
            driver._read_packet()
    driver._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", handle))
    return [field.description() for field in fields]


def selecting(columns: str, query: Statement) -> Statement:
    """Return a query that selects from the rows of another, in their order."""
    outer_words = _outside_brackets(query.words)
    limit = ""
    if "ORDER" in outer_words and {"LIMIT", "FETCH", "OFFSET"}.isdisjoint(outer_words):
        limit = f"LIMIT {ALL_ROWS}"  # without one, the server drops the order of an inner query
    pieces = list(query.pieces)
    pieces[0] = f"SELECT {columns} FROM ({pieces[0]}"
    pieces[-1] += f"\n{limit}) AS batchdeck_rows"
    return replace(query, pieces=tuple(pieces))


def _outside_brackets(words: Sequence[str]) -> set[str]:
    outside = set()
    depth = 0
    for word in words:
        depth += NESTING.get(word, 0)
        if depth == 0:
            outside.add(word)
    return outside


class FloatCursor:
    """Wraps a cursor whose FLOAT columns were cast to DOUBLE, so that 0.1 does not become 0.10000000149."""

    def __init__(self, cursor: Cursor, positions: Sequence[int]) -> None:
        self._cursor = cursor
        self._positions = positions

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    def fetchmany(self, size: int) -> list[list[Any]]:
        rows = [list(row) for row in self._cursor.fetchmany(size)]
        for row in rows:
            for position in self._positions:
                if row[position] is not None:
                    row[position] = _shortest(row[position])
        return rows


def _shortest(number: float) -> float:
    """Return the number with the fewest digits that is stored as the same FLOAT. Whole ones stay exact."""
    if number.is_integer() and abs(number) < 2**53:
        return number
    for digits in range(6, 10):
        short = float(f"{number:.{digits}g}")
        if struct.unpack("f", struct.pack("f", short)) == (number,):
            return short
    return number
