"""Finds out from a statement whether each parameter is used as a number or as text.

PostgreSQL does this by itself. SQLite and MariaDB take a parameter for the text that it is sent as.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cached_property

from sqlglot import exp

from batchdeck.model.records import record
from batchdeck.nodes.database.backends import sqlite_types
from batchdeck.nodes.database.backends.base import Table
from batchdeck.nodes.database.backends.mariadb_types import Flag
from batchdeck.nodes.database.scripts.statements import Statement
from batchdeck.nodes.database.scripts.tokens import SqlMistake
from batchdeck.nodes.database.values.column_type import Column, ColumnType
from batchdeck.nodes.database.values.number_types import Boolean, Exact, Float, Integer
from batchdeck.nodes.database.values.numbers import TRUTHS
from batchdeck.nodes.database.values.text_types import MeasuredInBytes, Text
from batchdeck.nodes.database.values.time_types import Date, Timestamp

ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg)
ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
EQUALITIES = (exp.EQ, exp.NEQ, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
CONDITIONS = (exp.Where, exp.Having, exp.And, exp.Or, exp.Not)
UNARY_PLUS = getattr(exp, "Pos", exp.Paren)  # sqlglot 30.0 has no such node
# Each of these returns one of its arguments, so they all have one type.
CHOICES = (exp.Paren, UNARY_PLUS, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Max, exp.Min)
GIVE_NUMBERS = (*ARITHMETIC, exp.Count, exp.Sum, exp.Avg, exp.Round, exp.Abs, exp.Length, exp.Boolean)
GIVE_TEXT = (exp.DPipe, exp.Substring, exp.Lower, exp.Upper, exp.Trim, exp.Date, exp.TimeToStr)


class Kind(Enum):
    NUMBER = auto()
    TEXT = auto()
    UNKNOWN = auto()  # until the row is at hand


@record
class Use:
    """A place that a parameter's value reaches."""

    operand: exp.Expr  # the largest expression that has the parameter's type
    peers: list[exp.Expr]  # the others that must have it too


def unclear_type(statement: Statement, name: str, number_type: str, text_type: str) -> SqlMistake:
    """Return the error that asks for a parameter to be cast to one of the database's two types."""
    return statement.mistake(
        f"it is not clear whether :{name} is a number or text here. "
        f"Write cast(:{name} as {number_type}) or cast(:{name} as {text_type})."
    )


class ParameterUses:
    def __init__(self, tree: exp.Expr, columns_of: Callable[[Table], list[Column]]) -> None:
        self._tree = tree
        self._columns_of = columns_of

    def of(self, placeholder: exp.Placeholder) -> list[Use]:
        """Return where a parameter is used, following it through the names that subqueries give it."""
        uses = []
        waiting: list[exp.Expr] = [placeholder]
        followed = set()
        while waiting:
            use = _use_of(waiting.pop())
            name = _name_given_to(use.operand)
            if use.peers or not name:
                uses.append(use)
            if name and name not in followed:
                followed.add(name)
                waiting += [found for found in self._tree.find_all(exp.Column) if found.name.lower() == name]
        return uses

    def truth(self, value: str, use: Use) -> bool | None:
        """Return what a word such as `yes` means, where a truth value is needed."""
        truth = TRUTHS.get(value.strip().lower())
        if truth is not None and (is_condition(use.operand) or any(map(self._is_truth, use.peers))):
            return truth
        return None

    def kind(self, use: Use) -> Kind:
        """Return the kind of value that is needed in this place."""
        operand, peers = use.operand, use.peers
        if is_condition(operand) or isinstance(operand.parent, (*ARITHMETIC, exp.Limit, exp.Offset)):
            return Kind.NUMBER
        if not peers:
            return Kind.TEXT
        if isinstance(operand, (exp.Placeholder, exp.Column)) and all(map(self.is_date_column, peers)):
            return Kind.TEXT  # the database converts it if need be, and can use the column's index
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
        if self._is_column_of(expression, Integer, Float, Exact, sqlite_types.Numeric):
            return Kind.NUMBER
        if self._is_column_of(expression, Text, MeasuredInBytes):
            return Kind.TEXT
        return Kind.UNKNOWN

    def _is_truth(self, expression: exp.Expr) -> bool:
        expression = expression.unnest()
        if isinstance(expression, (exp.Boolean, exp.Predicate)):
            return True
        return self._is_column_of(expression, Boolean, Flag)

    def is_date_column(self, expression: exp.Expr) -> bool:
        return self._is_column_of(expression, sqlite_types.Moment, Date, Timestamp)

    def is_inserted_as_date(self, placeholder: exp.Placeholder) -> bool:
        """Say whether the parameter is, by itself, what an INSERT writes to a column of dates or times."""
        insert, row = placeholder.find_ancestor(exp.Insert), placeholder.parent
        if insert is None or row is None or placeholder.index is None:
            return False
        if row is not insert.expression and row.parent is not insert.expression:
            return False
        if not isinstance(row, (exp.Tuple, exp.Select)):
            return False
        target = insert.this
        names = [column.name for column in target.expressions]
        if not names:
            names = [column.name for column in self._columns_of(Table(target.db or None, target.name))]
        return placeholder.index < len(names) and self.is_date_column(exp.column(names[placeholder.index]))

    def _is_column_of(self, expression: exp.Expr, *wanted: type[ColumnType]) -> bool:
        if not isinstance(expression, exp.Column):
            return False
        candidates = self._column_types.get(expression.name.lower(), [])
        return bool(candidates) and all(isinstance(candidate, wanted) for candidate in candidates)

    @cached_property
    def _column_types(self) -> dict[str, list[ColumnType]]:
        """Return, by name, the type of everything in the statement that a column of that name could mean."""
        types = defaultdict(list)
        for table in self._tree.find_all(exp.Table):
            for column in self._columns_of(Table(table.db or None, table.name)):
                types[column.name.lower()].append(column.type)
        for alias in self._tree.find_all(exp.Alias):
            types[alias.alias.lower()].append(sqlite_types.UNTYPED)
        for table_alias in self._tree.find_all(exp.TableAlias):
            for column in table_alias.columns:
                types[column.name.lower()].append(sqlite_types.UNTYPED)
        return types


def _use_of(operand: exp.Expr) -> Use:
    """Widen an expression to the largest one that has its type."""
    peers: list[exp.Expr] = []
    while True:
        case = _case_with_result(operand)
        subquery = _subquery_with_result(operand)
        if case:
            peers += [result for result in _results(case) if result is not operand]
            operand = case
        elif isinstance(operand.parent, CHOICES):
            peers += _siblings(operand)
            operand = operand.parent
        elif subquery:
            operand = subquery
        else:
            break
    peers += _compared_with(operand)
    return Use(operand, [peer for peer in peers if not isinstance(peer, (exp.Placeholder, exp.Null))])


def _subquery_with_result(expression: exp.Expr) -> exp.Expr | None:
    """Return the subquery that stands for this value, as `(SELECT :least)` does."""
    if isinstance(expression.parent, exp.Alias):
        expression = expression.parent
    select = expression.parent
    if not isinstance(select, exp.Select) or expression.arg_key != "expressions":
        return None
    query = _whole_query(select).parent
    if not isinstance(query, exp.Subquery) or isinstance(query.parent, (exp.From, exp.Join)):
        return None
    return query


def _name_given_to(expression: exp.Expr) -> str | None:
    """Return the name under which an inner query hands this value on."""
    if isinstance(expression.parent, exp.Alias):
        expression = expression.parent
    row, position = expression.parent, expression.index
    if row is None or position is None or expression.arg_key != "expressions":
        return None
    if isinstance(row, exp.Tuple) and isinstance(row.parent, exp.Values):
        query: exp.Expr = row.parent
        names = [f"column{position + 1}"]
    elif isinstance(row, exp.Select):
        query = _whole_query(row)
        names = [column.output_name for column in query.selects[position:]]
    else:
        return None
    holder = query.find_ancestor(exp.CTE, exp.Subquery, exp.From, exp.Join)
    if holder is None:
        return None
    if isinstance(query, exp.Values):
        holder = query.find_ancestor(exp.CTE) or query
    names = holder.alias_column_names[position:] or names
    return next(iter(names), "").lower()


def _whole_query(query: exp.Query) -> exp.Query:
    while isinstance(query.parent, exp.SetOperation):
        query = query.parent
    return query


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
    elif isinstance(parent, exp.If) and not is_condition(operand) and parent.parent:
        yield parent.parent.this
    elif isinstance(parent, exp.Tuple) and operand.index is not None:
        for row in _compared_with(parent):
            if isinstance(row, exp.Tuple):
                yield from row.expressions[operand.index : operand.index + 1]


def _is_assignment(equality: exp.Expr) -> bool:
    return isinstance(equality.parent, (exp.Update, exp.OnConflict)) and equality.arg_key == "expressions"


def is_condition(operand: exp.Expr) -> bool:
    parent = operand.parent
    if isinstance(parent, exp.If):  # but in `CASE x WHEN :value` it is compared with x
        return not (parent.arg_key == "ifs" and parent.parent and parent.parent.this)
    return isinstance(parent, CONDITIONS)
