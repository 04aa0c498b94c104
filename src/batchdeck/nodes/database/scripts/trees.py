"""Parses one statement, as far as sqlglot knows its syntax."""

import logging
import re

from sqlglot import exp, parse_one

_REPLACE_INTO = re.compile(r"\b(or\s+)?replace\s+into\b", re.IGNORECASE)


def parse(statement: str, dialect: str) -> exp.Expr | None:
    """Return the tree of a statement, or None if sqlglot cannot make one."""
    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it lacks
    try:
        tree = parse_one(_REPLACE_INTO.sub(_as_insert, statement), dialect=dialect)
    except Exception:  # on odd input the parser raises more than its own errors
        return None
    if isinstance(tree, exp.Command):
        return None
    return tree


def _as_insert(found: re.Match[str]) -> str:
    """Respell REPLACE INTO, which sqlglot does not parse."""
    if found[1]:
        return found[0]
    return "INSERT INTO"
