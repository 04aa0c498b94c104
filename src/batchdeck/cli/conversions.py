"""Passing on the values that need no conversion, since Typer loads Pydantic for any that it converts."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

_TEXT = (str, str | None)
_TEXTS = (list[str], list[str] | None)


def skip_needless_conversions(command: Any, context: Any) -> None:
    """Step in front of each parameter of the command, `--help` among them."""
    types = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.get_params(context):
        convert = parameter.process_value  # Typer offers no way to choose a parameter's class
        parameter.process_value = partial(_process, parameter, types.get(parameter.name), convert)


def _process(parameter: Any, wanted: object, convert: Callable[..., Any], context: Any, value: Any) -> Any:
    is_missing = parameter.required and not value
    is_default = value is None or type(value) is int  # what was typed is text
    if is_missing or not (is_default or wanted in _TEXT or wanted in _TEXTS):
        return convert(context, value)
    if isinstance(value, tuple):
        value = list(value)
    if parameter.callback:
        return parameter.callback(context, parameter, value)
    return value
