"""Finding the outputs that a node's own text reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_IN_SHELL = re.compile(
    r"(?<!\\)\$(?:\{#?(?P<braced>OUT_\w+)(?P<fallback>:?[-+=])?|(?P<bare>OUT_\w+))", re.ASCII
)
_IN_TEMPLATE = re.compile(r"(?:\$\{|(?<![\w:]):)(OUT_\w+)")


@dataclass(frozen=True)
class Reference:
    name: str
    offset: int
    has_fallback: bool = False  # as in ${name:-0}


def outputs_read_by_shell(script: str) -> Iterator[Reference]:
    for found in _IN_SHELL.finditer(script):
        yield Reference(found["braced"] or found["bare"], found.start(), bool(found["fallback"]))


def outputs_read_by_template(text: str) -> Iterator[Reference]:
    for found in _IN_TEMPLATE.finditer(text):
        yield Reference(found[1], found.start())


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
