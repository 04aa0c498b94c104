"""Questions about shell text, answered from its syntax tree."""

import re
import shlex
from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING

from batchdeck.jobfiles.checks.shell_tree import parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class Quoting(Enum):
    NONE = auto()
    DOUBLE = auto()  # also a here-document that expands variables
    SINGLE = auto()
    DOLLAR_SINGLE = auto()  # $'...'
    LITERAL_DOCUMENT = auto()  # a here-document whose marker is in quotes
    ESCAPED = auto()  # right after a backslash
    COMMENT = auto()
    UNCLEAR = auto()  # the parser could not read what leads up to it


QUOTING_OF_PART = {
    "comment": Quoting.COMMENT,
    "raw_string": Quoting.SINGLE,
    "ansi_c_string": Quoting.DOLLAR_SINGLE,
}
SUBSTITUTIONS = {"command_substitution", "process_substitution"}
PATTERN_EXPANSION = re.compile(r"\$\{\w+[#%/^,]")
# The parser overlooks some substitutions in a here-document, such as one that starts an indented line.
CLOSED_SUBSTITUTION = re.compile(r"\\.|`[^`]*`|\$?\((?!case\b)[^()]*\)|\$\{[^{}]*\}", re.DOTALL)
QUOTE_IN_SUBSTITUTION = re.compile(r"(?:`|\$\(|\$\{\w+[#%/^,]).*'", re.DOTALL)
# It also takes the first line of a here-document for arguments if that starts as psql's \copy does.
OPENING_ESCAPE = re.compile(r"(<<.*\n\s*)\\[ -~]")


class ShellText:
    """A script with its syntax tree. A position is an index into its text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parts = list(parts_of(OPENING_ESCAPE.sub(r"\1__", text)))
        self._bytes = text.encode()
        self._errors = [part.start_byte for part in self.parts if part.is_error or part.is_missing]

    def part_at(self, position: int) -> "Node":
        """Return the smallest part that holds the letter at this position."""
        start = self._byte_at(position)
        root = self.parts[0]
        return root.descendant_for_byte_range(start, start + 1) or root

    def quoting_at(self, position: int) -> Quoting:
        """Return how the shell reads the letter at this position."""
        part = self.part_at(position)
        if self._is_unclear(part, self._byte_at(position)):
            return Quoting.UNCLEAR
        quoting = _quoting_of(part)
        before = self.text[:position]
        backslashes = len(before) - len(before.rstrip("\\"))
        if backslashes % 2 and quoting in (Quoting.NONE, Quoting.DOUBLE, Quoting.DOLLAR_SINGLE):
            return Quoting.ESCAPED
        return quoting

    def _byte_at(self, position: int) -> int:
        return len(self.text[:position].encode())

    def _is_unclear(self, part: "Node", byte: int) -> bool:
        """Say whether a quote may have been opened in text that the parser did not take apart."""
        if self._errors and re.search(rb"'|<<", self._bytes[self._errors[0] : byte]):
            return True
        if part.type == "regex":
            return b"'" in self._bytes[part.start_byte : byte]
        context = _context_of(part)
        if context.type != "heredoc_body" or _quoting_of(part) is Quoting.LITERAL_DOCUMENT:
            return False
        document = self._bytes[_marker_of(context).end_byte : byte].decode().partition("\n")[2]
        removed = 1
        while removed:
            document, removed = CLOSED_SUBSTITUTION.subn("", document)
        return bool(QUOTE_IN_SUBSTITUTION.search(document))


def ancestors_of(part: "Node") -> Iterator["Node"]:
    """Yield the part, and then each part around it, from the inside out."""
    current: Node | None = part
    while current:
        yield current
        current = current.parent


def words_of(command: "Node") -> list[str]:
    """Return a simple command's program and arguments, without their quotes."""
    parts = command.children_by_field_name("name") + command.children_by_field_name("argument")
    return [_unquoted(text_of(part)) for part in parts]


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:  # a quote is never closed
        return word


def _context_of(part: "Node") -> "Node":
    """Return the nearest part around this one that decides what a quote means."""
    for outer in ancestors_of(part):
        if outer.type in {"string", "heredoc_body", *SUBSTITUTIONS}:
            return outer
        # Single quotes are quotes in "${a#'b'}", though they are plain letters in "${a:-'b'}".
        is_pattern = outer.type == "expansion" and PATTERN_EXPANSION.match(text_of(outer))
        if is_pattern and part.type in QUOTING_OF_PART:
            return outer
    return part


def _quoting_of(part: "Node") -> Quoting:
    context = _context_of(part)
    if context.type == "heredoc_body" and set(text_of(_marker_of(context))) & set("'\"\\"):
        return Quoting.LITERAL_DOCUMENT
    if context.type in ("string", "heredoc_body"):
        return Quoting.DOUBLE
    return QUOTING_OF_PART.get(part.type, Quoting.NONE)


def _marker_of(body: "Node") -> "Node":
    """Return the word that opens a here-document."""
    marker = body
    while marker.type != "heredoc_start" and marker.prev_sibling:
        marker = marker.prev_sibling
    return marker
