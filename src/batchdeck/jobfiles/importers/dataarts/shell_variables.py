"""Where a shell script sets variables of its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from batchdeck.jobfiles.checks.shell_tree import text_of
from batchdeck.jobfiles.importers.shell_syntax import ShellText, ancestors_of, words_of

if TYPE_CHECKING:
    from tree_sitter import Node

READING_COMMANDS = {"read", "mapfile", "readarray", "getopts"}
SOURCING_COMMANDS = {".", "source", "eval"}
ARITHMETIC_SETTING = re.compile(r"(?:\+\+|--)(\w+)|(\w+) *(?:\+\+|--|[-+*/%]?=(?!=))")
SEQUENCES = {"program", "do_group", "compound_statement", "subshell"}


@dataclass(frozen=True)
class Setting:
    name: str
    value: str | None = None  # as written, if this is a plain assignment

    @property
    def needs_earlier_value(self) -> bool:
        """Say whether the value is made from the same name, as in `dt=${dt}`."""
        return f"${{{self.name}}}" in (self.value or "")


def settings_in(script: ShellText) -> list[Setting]:
    """Return each place where the script may set a variable."""
    return [setting for part in script.parts for setting in _settings_by(part)]


def runs_other_code(script: ShellText) -> bool:
    """Say whether the script reads in code, which may set any variable."""
    return any(part.type == "command_name" and text_of(part) in SOURCING_COMMANDS for part in script.parts)


def is_surely_set(name: str, use: "Node") -> bool:
    """Say whether every way to this part of a script leads through an assignment to the name."""
    for outer in ancestors_of(use):
        parent = outer.parent
        if not parent:
            break
        if outer.type == "do_group" and _field(parent, "variable") == name:
            return True
        if parent.type in SEQUENCES:
            earlier = [statement for statement in parent.children if statement.end_byte <= outer.start_byte]
            if any(_assigns(statement, name) for statement in earlier):
                return True
    return False


def _assigns(statement: "Node", name: str) -> bool:
    if statement.type == "declaration_command":
        return any(_assigns(part, name) for part in statement.children)
    return statement.type == "variable_assignment" and _field(statement, "name") == name


def _settings_by(part: "Node") -> Iterator[Setting]:
    if part.type == "variable_assignment":
        target = _field(part, "name")
        value = text_of(part).removeprefix(target).removeprefix("=")
        yield Setting(target.partition("[")[0], value)
    else:
        yield from map(Setting, _names_bound_by(part))


def _names_bound_by(part: "Node") -> list[str]:
    """Return the names that a loop, `read`, arithmetic or the like sets."""
    match part.type:
        case "for_statement":
            return [_field(part, "variable")]
        case "command":
            return _names_bound_by_command(words_of(part))
        case "declaration_command" if part.children[0].type in ("local", "declare", "typeset"):
            return [text_of(child) for child in part.children if child.type == "variable_name"]
        case "expansion":
            return re.findall(r"^\$\{(\w+):?=", text_of(part))
        case "binary_expression" | "postfix_expression" | "unary_expression":
            if not any(outer.type == "test_command" for outer in ancestors_of(part)):
                return _names_set_in_arithmetic(text_of(part))
    return []


def _names_bound_by_command(words: list[str]) -> list[str]:
    match words:
        case ["printf", "-v", name, *_]:
            return [name]
        case ["let", *expressions]:
            return _names_set_in_arithmetic(" ".join(expressions))
        case [program, *arguments] if program in READING_COMMANDS:
            return [argument for argument in arguments if argument.isidentifier()]
    return []


def _names_set_in_arithmetic(expression: str) -> list[str]:
    return [prefixed or plain for prefixed, plain in ARITHMETIC_SETTING.findall(expression)]


def _field(part: "Node", field: str) -> str:
    return text_of(part.child_by_field_name(field))
