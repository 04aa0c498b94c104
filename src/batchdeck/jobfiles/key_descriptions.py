"""What each key of a file is for: the docstring beneath its field.

Only the JSON Schemas need them. pydantic's `use_attribute_docstrings` would find them as each class is
defined, which doubles the time to load the sections.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

from batchdeck.parsing.fields import Section


def descriptions_of(section: type[Section]) -> dict[str, str]:
    """Return them by the name of the field, with those of inherited fields."""
    found: dict[str, str] = {}
    for cls in reversed(section.__mro__):
        if issubclass(cls, Section):
            found |= _by_class(cls.__module__).get(cls.__name__, {})
    return found


@cache
def _by_class(module: str) -> dict[str, dict[str, str]]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {part.name: _in_class(part) for part in tree.body if isinstance(part, ast.ClassDef)}


def _in_class(definition: ast.ClassDef) -> dict[str, str]:
    found = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found
