"""Finding the variables that a node's own text reads."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from batchdeck.model.definitions import Node, NodeType

_IN_SHELL = re.compile(
    r"(?<!\\)\$(?:\{#?(?P<braced>OUT_\w+)(?P<fallback>:?[-+=])?|(?P<bare>OUT_\w+))", re.ASCII
)
_IN_PYTHON = re.compile(
    r"""(?:environ\[|environ\.get\(|getenv\()\s*["'](?P<name>OUT_\w+)["'](?P<fallback>\s*,|\) or )?"""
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


def outputs_read_by_python(code: str) -> Iterator[Reference]:
    for found in _IN_PYTHON.finditer(code):
        yield Reference(found["name"], found.start(), bool(found["fallback"]))


def outputs_read_by_template(text: str) -> Iterator[Reference]:
    for found in _IN_TEMPLATE.finditer(text):
        yield Reference(found[1], found.start())


def shell_scripts(node: Node) -> dict[str, str]:
    """Return the node's shell text, by its key in the job file."""
    scripts = {"when": node.when, "run": node.config.get("run")}
    return {key: script for key, script in scripts.items() if script}


def templates(node: Node) -> list[str]:
    """Return the node's texts in which `${name}` is filled in."""
    if node.type == NodeType.PYTHON:
        return list(node.config["args"])
    if node.type in (NodeType.SQL, NodeType.SYNC, NodeType.HTTP):
        return list(_texts_in(node.config))
    return []


def outputs_required_by(node: Node) -> set[str]:
    """Return the `OUT_` names that the node reads with no fallback."""
    references = []
    for script in shell_scripts(node).values():
        references += list(outputs_read_by_shell(script))
    for template in templates(node):
        references += outputs_read_by_template(template)
    if node.type == NodeType.PYTHON:
        references += outputs_read_by_python(node.config["code"])
    return {reference.name for reference in references if not reference.has_fallback}


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield key
            yield from _texts_in(item)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _texts_in(item)
