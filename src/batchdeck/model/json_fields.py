"""From stored JSON to the fields of a frozen record."""

from collections.abc import Mapping
from sys import intern
from typing import Any


def lists_as_tuples(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return a JSON object with its lists as tuples, to be the arguments of a frozen dataclass.

    Python matches an interned keyword to its parameter at once, and any other by comparing texts.
    """
    return {intern(key): tuple(value) if type(value) is list else value for key, value in data.items()}
