"""Printing for people, and JSON for programs. All text is printed as text, never as markup."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from batchdeck.cli.invocation import invocation
from batchdeck.model.text import LOOKS, one_line, printable

T = TypeVar("T")
Cell = str | Text

TONES = {"good": "green", "bad": "bold red", "busy": "cyan", "warn": "yellow", "quiet": "dim"}
_OTHER_TONES = {
    "good": ("active", "met", "safe", "sent", "digested", "submitted", "added", "restored"),
    "bad": ("breached", "at_risk", "removed"),
    "warn": ("stopping", "changed", "deferred"),
}
_NARROWEST = 12


@cache
def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _is_fitted(stderr: bool) -> bool:
    """Piped text is never cut or wrapped, unless $COLUMNS asks for it."""
    return console(stderr=stderr).is_terminal or "COLUMNS" in os.environ


def say(*parts: Cell | tuple[str, str], stderr: bool = False, wrap: bool = True) -> None:
    """In JSON mode, stdout is kept for the document."""
    stderr |= invocation.talks_on_stderr
    safe = (
        part
        if isinstance(part, Text)
        else (printable(part), "")
        if isinstance(part, str)
        else (printable(part[0]), part[1])
        for part in parts
    )
    line = Text.assemble(*safe)
    target = console(stderr=stderr)
    if wrap and _is_fitted(stderr) and line.cell_len > target.width:
        indent = len(line.plain) - len(line.plain.lstrip(" "))
        wrapped = line[indent:].wrap(target, target.width - indent)
        line = Text("\n").join(Text(" " * indent) + piece for piece in wrapped)
    target.print(line, soft_wrap=True)


def warn(message: str) -> None:
    say((message, "yellow"), stderr=True)


def heading(text: str) -> None:
    say()
    say((text, "bold"))


def print_json(document: Any) -> None:
    sys.stdout.write(json.dumps(document, indent=2 if sys.stdout.isatty() else None, default=str) + "\n")


def style_of(word: str) -> str:
    tone = (
        LOOKS[word].tone
        if word in LOOKS
        else next((t for t, words in _OTHER_TONES.items() if word in words), "")
    )
    return TONES.get(tone, "")


def glyph(word: str) -> Text:
    look = LOOKS.get(word, LOOKS["running"])
    return Text(look.plain_glyph if invocation.ascii_only else look.glyph, style_of(word))


def status(word: str) -> Text:
    """With its glyph in a terminal; when piped, one word, for `awk` and `grep`."""
    has_glyph = (word in LOOKS or word == "stopping") and console().is_terminal
    return Text(f"{glyph(word).plain} {word}" if has_glyph else one_line(word), style_of(word))


def table(
    heads: Sequence[str] | None, rows: Iterable[Sequence[Cell]], *, indent: str = "", wrap: bool = False
) -> None:
    """The last column gives way on a narrow screen: it is cut, or with `wrap` goes on below."""
    cells = [[cell if isinstance(cell, Text) else Text(one_line(cell)) for cell in row] for row in rows]
    cells[:0] = [[Text(head.upper(), "bold") for head in heads]] if heads else []
    if not cells:
        return
    widths = [max(cell_len(row[column].plain) for row in cells) + 2 for column in range(len(cells[0]) - 1)]
    target, left = console(stderr=invocation.talks_on_stderr), len(indent) + sum(widths)
    room = max(target.width - left, _NARROWEST) if _is_fitted(invocation.talks_on_stderr) else sys.maxsize
    lines = []
    for *fixed, last in cells:
        line = Text(indent)
        for cell, width in zip(fixed, widths, strict=True):
            line.append_text(cell).append(" " * (width - cell.cell_len))
        if last.cell_len > room and wrap:
            last = Text("\n" + " " * left).join(last.wrap(target, room))
        elif last.cell_len > room:
            last.truncate(room, overflow="crop" if invocation.ascii_only else "ellipsis")
        line.append_text(last).rstrip()
        lines.append(line)
    if target.is_terminal:
        target.print(Text("\n").join(lines), soft_wrap=True)
    else:
        target.file.write("".join(line.plain + "\n" for line in lines))


def properties(pairs: Iterable[tuple[str, Cell | None]], indent: str = "  ") -> None:
    table(
        None,
        [(Text(one_line(name), "dim"), value) for name, value in pairs if value],
        indent=indent,
        wrap=True,
    )


def cut(rows: Sequence[T], limit: int) -> Sequence[T]:
    """Give it more than `limit` rows, if there are more."""
    if limit and len(rows) > limit:
        warn(f"The list is cut after {limit:,}; --limit 0 shows all.")
        return rows[:limit]
    return rows


def one_more(limit: int) -> int | None:
    return limit + 1 if limit else None


def listing(
    rows: Sequence[Any],
    limit: int,
    heads: Sequence[str],
    cells: Callable[[Any], Sequence[Cell]],
    nothing: str,
    *,
    wrap: bool = False,
) -> None:
    """Rows that have `to_json`, as a JSON array or a table."""
    rows = cut(rows, limit)
    if invocation.as_json:
        print_json([row.to_json() for row in rows])
    elif rows:
        table(heads, map(cells, rows), wrap=wrap)
    else:
        say(nothing)


def code(text: str, language: str) -> None:
    if not console().is_terminal:
        return say(text.rstrip(), wrap=False)
    from rich.syntax import Syntax

    return console().print(Syntax(printable(text).rstrip(), language, theme="ansi_dark", word_wrap=True))
