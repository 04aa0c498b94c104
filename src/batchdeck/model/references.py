"""Finding the outputs that a node's own text reads."""

import re
from collections.abc import Iterator

from batchdeck.model.placeholders import PLACEHOLDER
from batchdeck.model.records import record

_IN_SHELL = re.compile(
    r"(?<!\\)\$(?:\{#?(?P<braced>OUT_\w+)(?P<fallback>:?[-+=])?|(?P<bare>OUT_\w+))", re.ASCII
)
_OUTPUT_NAME = re.compile(r"OUT_\w+")
_AS_SQL_PARAMETER = re.compile(r"(?<![\w:]):(OUT_\w+)")


@record
class Reference:
    name: str
    offset: int
    has_fallback: bool = False  # as in ${name:-0}


def outputs_read_by_shell(script: str) -> Iterator[Reference]:
    for found in _IN_SHELL.finditer(script):
        yield Reference(found["braced"] or found["bare"], found.start(), bool(found["fallback"]))


def outputs_read_by_template(text: str) -> Iterator[Reference]:
    for placeholder in PLACEHOLDER.finditer(text):
        if name := _OUTPUT_NAME.match(placeholder[1]):
            yield Reference(name[0], placeholder.start())
    for found in _AS_SQL_PARAMETER.finditer(text):
        yield Reference(found[1], found.start())


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
