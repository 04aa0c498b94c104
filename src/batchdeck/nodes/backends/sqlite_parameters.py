"""Gives a SQLite parameter the type of what it is compared with, as PostgreSQL does.

Parameters are text, and to SQLite every number is less than any text. It converts the text only beside
a bare column with a type, so `qty * price < :least` would be true for every row.
"""

import logging
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NoReturn

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from batchdeck.nodes.backends import sqlite_types
from batchdeck.nodes.statements import Statement
from batchdeck.nodes.values.column_type import ColumnType
from batchdeck.nodes.values.number_types import Boolean, Float, Integer
from batchdeck.nodes.values.numbers import TRUTHS
from batchdeck.nodes.values.text_types import Text

ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg)
ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
EQUALITIES = (exp.EQ, exp.NEQ, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
CONDITIONS = (exp.Where, exp.Having, exp.And, exp.Or, exp.Not)
# Each of these returns one of its arguments, so they all have one type.
CHOICES = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Max, exp.Min)
GIVE_NUMBERS = (*ARITHMETIC, exp.Count, exp.Sum, exp.Avg, exp.Round, exp.Abs, exp.Length, exp.Boolean)
GIVE_TEXT = (exp.DPipe, exp.Substring, exp.Lower, exp.Upper, exp.Trim, exp.Date, exp.TimeToStr)

COMPARISON_BEFORE = re.compile(r"([<>=]|\b(between|and|in\s*\())\s*\Z", re.IGNORECASE)
COMPARISON_AFTER = re.compile(r"\s*([<>=!]|(between|in)\b)", re.IGNORECASE)
REFUSE = "batchdeck_not_a_number"


class Kind(Enum):
    NUMBER = auto()
    TEXT = auto()
    UNKNOWN = auto()  # until the row is at hand


class ParameterBinder:
    """Binds the parameters of one statement. Only the parameters' own marks are ever rewritten."""

    def __init__(self, connection: sqlite3.Connection, statement: Statement) -> None:
        self._connection = connection
        self._statement = statement
        self._parameters = {f"p{index}": parameter for index, parameter in enumerate(statement.parameters)}
        self._values: dict[str, object] = {key: given.value for key, given in self._parameters.items()}
        self._marks = {key: f":{key}" for key in self._parameters}
        self.refusal: str | None = None  # why the running statement was ended; SQLite would not say

    def bind(self) -> tuple[str, dict[str, object]]:
        """Return the text and the values to send."""
        if self._tree is None:
            self._refuse_unclear_comparisons()
        else:
            for placeholder in self._tree.find_all(exp.Placeholder):
                if placeholder.name in self._parameters:
                    self._choose_type(placeholder)
        return self._text(), self._values

    def _text(self) -> str:
        first, *rest = self._statement.pieces
        return first + "".join(mark + piece for mark, piece in zip(self._marks.values(), rest, strict=True))

    @cached_property
    def _tree(self) -> exp.Expr | None:
        logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it lacks
        text = re.sub(r"(?i)\b(or\s+)?replace\s+into\b", _as_insert, self._text())
        try:
            tree = parse_one(text, dialect="sqlite")
        except (SqlglotError, RecursionError):
            return None
        if isinstance(tree, exp.Command):
            return None
        return tree

    def _choose_type(self, placeholder: exp.Placeholder) -> None:
        key = placeholder.name
        operand, peers = _operand_and_peers(placeholder)
        kind = self._kind_beside(operand, peers)
        if kind is Kind.TEXT:
            return
        as_number = self._mark_as_number(key, operand, peers)
        if as_number is None:
            return
        if kind is Kind.NUMBER:
            self._marks[key] = as_number
        else:
            tests = [f"typeof({_as_sql(peer)}) IN ('integer', 'real')" for peer in peers]
            self._marks[key] = f"(CASE WHEN {' OR '.join(tests)} THEN {as_number} ELSE :{key} END)"

    def _mark_as_number(self, key: str, operand: exp.Expr, peers: list[exp.Expr]) -> str | None:
        """Return the SQL that stands for a parameter beside a number, or None if its text will do."""
        value = self._parameters[key].value
        number = _as_number(value)
        if number is None and (_is_condition(operand) or any(map(self._is_truth, peers))):
            number = TRUTHS.get(value.strip().lower())
        if number is not None:
            self._values[f"{key}_number"] = number
            return f":{key}_number"
        # Other text is rightly unequal to every number, but has no place in a sum or an order.
        needs_number = _is_condition(operand) or isinstance(operand.parent, (*ARITHMETIC, *ORDERINGS))
        if not needs_number or any(peer.is_string for peer in peers):
            return None
        # Only when it is reached, so that `:least = '' or qty > :least` works.
        self._connection.create_function(REFUSE, 1, self._refuse)
        return f"{REFUSE}('{key}')"

    def _refuse(self, key: str) -> NoReturn:
        parameter = self._parameters[key]
        self.refusal = f':{parameter.name} is "{parameter.value}", but it is used as a number. Correct it.'
        raise ValueError(self.refusal)

    def _kind_beside(self, operand: exp.Expr, peers: list[exp.Expr]) -> Kind:
        if _is_condition(operand) or isinstance(operand.parent, ARITHMETIC):
            return Kind.NUMBER
        if not peers:
            return Kind.TEXT
        if isinstance(operand, exp.Placeholder) and all(map(self._is_date_column, peers)):
            return Kind.TEXT  # SQLite converts it if need be, and can use the column's index
        return self._common_kind(peers)

    def _common_kind(self, expressions: Iterable[exp.Expr]) -> Kind:
        kinds = {self._kind(expression) for expression in expressions} - {Kind.UNKNOWN}
        if len(kinds) == 1:
            return kinds.pop()
        return Kind.UNKNOWN

    def _kind(self, expression: exp.Expr) -> Kind:
        if isinstance(expression, GIVE_NUMBERS) or expression.is_number:
            return Kind.NUMBER
        if isinstance(expression, GIVE_TEXT) or expression.is_string:
            return Kind.TEXT
        if isinstance(expression, CHOICES):
            return self._common_kind(expression.iter_expressions())
        if self._is_column_of(expression, Integer, Float, sqlite_types.Numeric):
            return Kind.NUMBER
        if self._is_column_of(expression, Text):
            return Kind.TEXT
        return Kind.UNKNOWN

    def _is_truth(self, expression: exp.Expr) -> bool:
        expression = expression.unnest()
        return isinstance(expression, (exp.Boolean, exp.Predicate)) or self._is_column_of(expression, Boolean)

    def _is_date_column(self, expression: exp.Expr) -> bool:
        return self._is_column_of(expression, sqlite_types.Moment)

    def _is_column_of(self, expression: exp.Expr, *wanted: type[ColumnType]) -> bool:
        if not isinstance(expression, exp.Column):
            return False
        candidates = self._column_types.get(expression.name.lower(), [])
        return bool(candidates) and all(isinstance(candidate, wanted) for candidate in candidates)

    @cached_property
    def _column_types(self) -> dict[str, list[ColumnType]]:
        """By name, the type of everything in the statement that a column of that name could mean."""
        assert self._tree is not None
        types = defaultdict(list)
        for table in self._tree.find_all(exp.Table):
            query = "SELECT name, type FROM pragma_table_xinfo(?, ?)"
            for name, declared in self._connection.execute(query, (table.name, table.db or None)):
                types[name.lower()].append(sqlite_types.column_type(declared))
        for alias in self._tree.find_all(exp.Alias):
            types[alias.alias.lower()].append(sqlite_types.UNTYPED)
        for table_alias in self._tree.find_all(exp.TableAlias):
            for column in table_alias.columns:
                types[column.name.lower()].append(sqlite_types.UNTYPED)
        return types

    def _refuse_unclear_comparisons(self) -> None:
        """Ask for a cast where a number is compared in a statement that sqlglot cannot parse."""
        pieces = self._statement.pieces
        for index, parameter in enumerate(self._statement.parameters):
            is_compared = COMPARISON_BEFORE.search(pieces[index]) or COMPARISON_AFTER.match(pieces[index + 1])
            if is_compared and sqlite_types.NUMERAL.fullmatch(parameter.value):
                # A syntax error is the likelier cause, and SQLite words it best.
                self._connection.execute("EXPLAIN " + self._text(), self._values).close()
                raise self._statement.mistake(
                    f"it is not clear whether :{parameter.name} is a number or text here. "
                    f"Write cast(:{parameter.name} as numeric) or cast(:{parameter.name} as text)."
                )


def _as_insert(found: re.Match[str]) -> str:
    """Respell REPLACE INTO, which sqlglot does not parse."""
    if found[1]:
        return found[0]
    return "INSERT INTO"


def _as_number(text: str) -> float | None:
    if re.fullmatch(r"\s*[+-]?\d{1,19}\s*", text, re.ASCII):
        whole = int(text)
        if sqlite_types.INTEGER.least <= whole <= sqlite_types.INTEGER.most:
            return whole
    if sqlite_types.NUMERAL.fullmatch(text):
        return float(text)
    return None


def _as_sql(expression: exp.Expr) -> str:
    return expression.sql("sqlite", comments=False)


def _operand_and_peers(placeholder: exp.Placeholder) -> tuple[exp.Expr, list[exp.Expr]]:
    """Return the largest expression that has the parameter's type, and the others that must have it too."""
    operand: exp.Expr = placeholder
    peers: list[exp.Expr] = []
    while True:
        case = _case_with_result(operand)
        if case:
            peers += [result for result in _results(case) if result is not operand]
            operand = case
        elif isinstance(operand.parent, CHOICES):
            peers += _siblings(operand)
            operand = operand.parent
        else:
            break
    peers += _compared_with(operand)
    return operand, [peer for peer in peers if not isinstance(peer, (exp.Placeholder, exp.Null))]


def _siblings(expression: exp.Expr) -> list[exp.Expr]:
    assert expression.parent is not None
    return [other for other in expression.parent.iter_expressions() if other is not expression]


def _case_with_result(expression: exp.Expr) -> exp.Expr | None:
    """Return the CASE or iif() of which this is one result."""
    parent = expression.parent
    if not isinstance(parent, (exp.Case, exp.If)) or expression.arg_key == "this":
        return None
    if parent.arg_key == "ifs":
        return parent.parent
    return parent


def _results(case: exp.Expr) -> list[exp.Expr]:
    results = [branch.args.get("true") for branch in case.args.get("ifs", [case])]
    results += [case.args.get("false"), case.args.get("default")]
    return [result for result in results if result is not None]


def _compared_with(operand: exp.Expr) -> Iterator[exp.Expr]:
    parent = operand.parent
    if isinstance(parent, (*ORDERINGS, *EQUALITIES)) and not _is_assignment(parent):
        if operand is parent.this:
            yield from _siblings(operand)
        else:
            yield parent.this
    elif isinstance(parent, exp.Case):
        yield from (branch.this for branch in parent.args["ifs"])
    elif isinstance(parent, exp.If) and not _is_condition(operand) and parent.parent:
        yield parent.parent.this
    elif isinstance(parent, exp.Tuple) and operand.index is not None:
        for row in _compared_with(parent):
            if isinstance(row, exp.Tuple):
                yield from row.expressions[operand.index : operand.index + 1]


def _is_assignment(equality: exp.Expr) -> bool:
    return isinstance(equality.parent, (exp.Update, exp.OnConflict)) and equality.arg_key == "expressions"


def _is_condition(operand: exp.Expr) -> bool:
    parent = operand.parent
    if isinstance(parent, exp.If):  # but in `CASE x WHEN :value` it is compared with x
        return not (parent.arg_key == "ifs" and parent.parent and parent.parent.this)
    return isinstance(parent, CONDITIONS)
