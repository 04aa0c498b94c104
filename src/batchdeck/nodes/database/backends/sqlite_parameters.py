"""Gives a SQLite parameter the type of what it is compared with, as PostgreSQL does.

A parameter without a `type` is text, and to SQLite every number is less than any text. It converts
the text only beside a bare column with a type, so `qty * price < :least` would be true for every row.
"""

import re
import sqlite3
import sys
from datetime import date
from decimal import Decimal
from typing import NoReturn

from sqlglot import exp

from batchdeck.model.intervals import TIME_VARIABLES
from batchdeck.model.params import ParamType
from batchdeck.nodes.database.backends import sqlite_types
from batchdeck.nodes.database.backends.base import Table
from batchdeck.nodes.database.backends.parameter_uses import (
    ARITHMETIC,
    EQUALITIES,
    ORDERINGS,
    Kind,
    ParameterUses,
    Use,
    is_condition,
    unclear_type,
)
from batchdeck.nodes.database.backends.sqlite_times import compared_as_moment
from batchdeck.nodes.database.scripts.statements import Parameter, Statement
from batchdeck.nodes.database.scripts.trees import parse
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.database.values.numbers import NUMERAL

COMPARISON_BEFORE = re.compile(r"([<>=]|\b(between|and|in\s*\())[\s+(]*\Z", re.IGNORECASE)
COMPARISON_AFTER = re.compile(r"\s*([<>=!]|(between|in)\b)", re.IGNORECASE)
REFUSE = "batchdeck_not_a_number"


class ParameterBinder:
    """Binds the parameters of one statement. Only the parameters' own marks are ever rewritten."""

    def __init__(self, connection: sqlite3.Connection, statement: Statement) -> None:
        self._connection = connection
        self._statement = statement
        self._parameters = statement.parameters_by_key
        self._values: dict[str, object] = {
            key: _storable(parameter) for key, parameter in self._parameters.items()
        }
        self._marks = {key: f":{key}" for key in self._parameters}
        self.refusal: str | None = None  # why the running statement was ended; SQLite would not say

    def bind(self) -> tuple[str, dict[str, object]]:
        """Return the text and the values to send."""
        tree = parse(self._text(), "sqlite")
        if tree is None:
            self._refuse_unclear_comparisons()
        else:
            uses = ParameterUses(tree, self._columns)
            for placeholder in tree.find_all(exp.Placeholder):
                parameter = self._parameters.get(placeholder.name)
                if parameter and _lacks_a_type(parameter):
                    self._choose_type(placeholder, uses)
        return self._text(), self._values

    def _text(self) -> str:
        return self._statement.text_with(self._marks.values())

    def _columns(self, table: Table) -> list[Column]:
        query = "SELECT name, type FROM pragma_table_xinfo(?, ?)"
        listing = self._connection.execute(query, (table.name, table.schema))
        return [Column(name, declared, sqlite_types.column_type(declared)) for name, declared in listing]

    def _choose_type(self, placeholder: exp.Placeholder, uses: ParameterUses) -> None:
        key = placeholder.name
        places = uses.of(placeholder)
        kinds = {uses.kind(use) for use in places}
        is_compared = isinstance(placeholder.parent, (*ORDERINGS, *EQUALITIES))
        if is_compared and self._parameters[key].name in TIME_VARIABLES and Kind.NUMBER not in kinds:
            self._marks[key] = compared_as_moment(self._connection, self._marks[key])
            return
        if kinds <= {Kind.TEXT}:
            return
        use = places[0]
        as_number = self._mark_as_number(key, use, uses)
        if as_number is None:
            return
        if kinds == {Kind.NUMBER}:
            self._marks[key] = as_number
        elif len(places) == 1 and _is_beside_its_peers(placeholder, use):  # let each row decide
            tests = [f"typeof({_as_sql(peer)}) IN ('integer', 'real')" for peer in use.peers]
            self._marks[key] = f"(CASE WHEN {' OR '.join(tests)} THEN {as_number} ELSE :{key} END)"
        elif Kind.NUMBER in kinds or _as_number(self._parameters[key].value) is not None:
            self._ask_for_cast(self._parameters[key])

    def _mark_as_number(self, key: str, use: Use, uses: ParameterUses) -> str | None:
        """Return the SQL that stands for a parameter beside a number, or None if its text will do."""
        value = self._parameters[key].value
        number = _as_number(value)
        if number is None:
            number = uses.truth(value, use)
        if number is not None:
            self._values[f"{key}_number"] = number
            return f":{key}_number"
        if not _needs_number(use, uses.kind(use)):
            return None
        # Only when it is reached, so that `:least = '' or qty > :least` works.
        self._connection.create_function(REFUSE, 1, self._refuse)
        return f"{REFUSE}('{key}')"

    def _refuse(self, key: str) -> NoReturn:
        parameter = self._parameters[key]
        self.refusal = f':{parameter.name} is "{parameter.value}", but it is used as a number. Correct it.'
        raise ValueError(self.refusal)

    def _refuse_unclear_comparisons(self) -> None:
        """Ask for a cast where a number is compared in a statement that sqlglot cannot parse."""
        pieces = self._statement.pieces
        for index, parameter in enumerate(self._statement.parameters):
            is_compared = COMPARISON_BEFORE.search(pieces[index]) or COMPARISON_AFTER.match(pieces[index + 1])
            if is_compared and _lacks_a_type(parameter) and NUMERAL.fullmatch(parameter.value):
                # A syntax error is the likelier cause, and SQLite words it best.
                self._connection.execute("EXPLAIN " + self._text(), self._values).close()
                self._ask_for_cast(parameter)

    def _ask_for_cast(self, parameter: Parameter) -> NoReturn:
        raise unclear_type(self._statement, parameter.name, "numeric", "text")


def _lacks_a_type(parameter: Parameter) -> bool:
    """Say whether it is text, or a number with more digits than a REAL keeps.

    Such a number stays text, and so exact, unless it is used as a number.
    """
    if parameter.type == ParamType.NUMBER:
        digits = parameter.value.lstrip("-").replace(".", "").lstrip("0")
        return len(digits) > sys.float_info.dig
    return parameter.type == ParamType.TEXT


def _storable(parameter: Parameter) -> object:
    """Return the value as one of SQLite's types, among which there is no date and no decimal."""
    value = parameter.typed_value
    if _lacks_a_type(parameter) or isinstance(value, date):
        return parameter.value
    if isinstance(value, Decimal):
        return float(value)
    return value


def _is_beside_its_peers(placeholder: exp.Placeholder, use: Use) -> bool:
    """Say whether the parameter stands in the place where it is used, and can see the same columns."""
    return any(part is placeholder for part in use.operand.walk())


def _needs_number(use: Use, kind: Kind) -> bool:
    """Say whether text that is no number would be a mistake in this place."""
    parent = use.operand.parent
    if any(peer.is_string for peer in use.peers):
        return False
    if is_condition(use.operand) or isinstance(parent, (*ARITHMETIC, *ORDERINGS)):
        return True
    if not isinstance(parent, EQUALITIES):
        return False
    # A column without a type may be searched for a word, but "unequal" would be true of all its numbers.
    is_negated = isinstance(parent, (exp.NEQ, exp.NullSafeNEQ)) or isinstance(parent.parent, exp.Not)
    return is_negated or kind is Kind.NUMBER


def _as_number(text: str) -> float | None:
    if re.fullmatch(r"\s*[+-]?\d{1,19}\s*", text, re.ASCII):
        whole = int(text)
        if sqlite_types.INTEGER.least <= whole <= sqlite_types.INTEGER.most:
            return whole
    if NUMERAL.fullmatch(text):
        return float(text)
    return None


def _as_sql(expression: exp.Expr) -> str:
    return expression.sql("sqlite", comments=False)
