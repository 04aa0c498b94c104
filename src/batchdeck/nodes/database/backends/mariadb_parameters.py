"""Sends a MariaDB parameter as a number where it is used as one.

As text, it would be added as a float, compared by its letters in `greatest(qty, :n)`, and refused by LIMIT.
"""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal

from sqlglot import exp

from batchdeck.model.intervals import TIME_VARIABLES
from batchdeck.model.params import ParamType
from batchdeck.nodes.database.backends.base import Table
from batchdeck.nodes.database.backends.parameter_uses import (
    ORDERINGS,
    Kind,
    ParameterUses,
    Use,
    is_condition,
    unclear_type,
)
from batchdeck.nodes.database.scripts.statements import Parameter, Statement
from batchdeck.nodes.database.scripts.trees import parse
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.database.values.numbers import NUMERAL


def typed_values(
    statement: Statement,
    columns_of: Callable[[Table], list[Column]],
    in_session_zone: Callable[[datetime], object],
) -> list[object]:
    """Return the values to send for a statement's parameters."""
    parameters = statement.parameters_by_key
    values: dict[str, object] = {key: parameter.typed_value for key, parameter in parameters.items()}
    tree = parse(statement.text_with(f":{key}" for key in parameters), "mysql")
    if tree is None:
        return list(values.values())
    uses = ParameterUses(tree, columns_of)
    for placeholder in tree.find_all(exp.Placeholder):
        parameter = parameters.get(placeholder.name)
        if parameter and parameter.name in TIME_VARIABLES and _is_used_as_time(placeholder, uses):
            # The server reads no offset.
            values[placeholder.name] = in_session_zone(datetime.fromisoformat(parameter.value))
        elif parameter and parameter.type == ParamType.TEXT:
            values[placeholder.name] = _typed(statement, parameter, uses.of(placeholder), uses)
    return list(values.values())


def _is_used_as_time(placeholder: exp.Placeholder, uses: ParameterUses) -> bool:
    parent = placeholder.parent
    if isinstance(parent, exp.Cast):
        return parent.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    if uses.is_inserted_as_date(placeholder):
        return True
    return any(uses.is_date_column(peer) for use in uses.of(placeholder) for peer in use.peers)


def _typed(statement: Statement, parameter: Parameter, places: list[Use], uses: ParameterUses) -> object:
    value = parameter.value
    if "||" in statement.words and any(is_condition(use.operand) for use in places):
        return value  # it is OR to sqlglot, but joins text in some modes of the server
    if not NUMERAL.fullmatch(value):
        truths = {uses.truth(value, use) for use in places}
        if truths in ({True}, {False}):
            return truths.pop()
        return value
    if {uses.kind(use) for use in places} == {Kind.NUMBER}:
        return Decimal(value)
    if any(_may_order_numbers_as_text(use, uses) for use in places):
        raise unclear_type(statement, parameter.name, "decimal(20, 6)", "char")
    return value


def _may_order_numbers_as_text(use: Use, uses: ParameterUses) -> bool:
    """Say whether text would turn a value of unknown type into text, which is then put in order."""
    if isinstance(use.operand.unnest(), (exp.Select, exp.Placeholder, exp.Column, exp.Subquery)):
        return False  # the server compares text with a number as a number
    if uses.kind(use) is not Kind.UNKNOWN or any(map(uses.is_date_column, use.peers)):
        return False
    return isinstance(use.operand.parent, ORDERINGS) or use.operand.find(exp.Greatest, exp.Least) is not None
