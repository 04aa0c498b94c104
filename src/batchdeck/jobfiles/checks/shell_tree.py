"""A shell script as a syntax tree. The parser is loaded only for a script that gives cause."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def parts_of(script: str) -> Iterator["Node"]:
    """Yield every part of the script, in the order of its text."""
    unvisited = [_parser().parse(script.encode()).root_node]
    while unvisited:
        part = unvisited.pop()
        yield part
        unvisited += reversed(part.children)


def text_of(part: "Node | None") -> str:
    if part is None or part.text is None:
        return ""
    return part.text.decode()


def without_comments(script: str) -> str:
    """Blank out the comments, leaving every line where it is."""
    if "#" not in script:
        return script
    text = bytearray(script.encode())
    for part in parts_of(script):
        if part.type == "comment":
            text[part.start_byte : part.end_byte] = b" " * (part.end_byte - part.start_byte)
    return text.decode()
