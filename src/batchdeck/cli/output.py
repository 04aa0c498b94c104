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

from batchdeck.cli.indicator import set_aside
from batchdeck.cli.invocation import invocation
from batchdeck.model.text import LOOKS, one_line, printable

T = TypeVar("T")
Cell = str | Text
Part = Cell | tuple[str, str]  # a pair is text with its style

TONES = {"good": "green", "bad": "bold red", "busy": "cyan", "warn": "yellow", "quiet": "dim"}
_OTHER_TONES = {
    "good": ("active", "met", "safe", "sent", "digested", "submitted", "added", "restored"),
    "bad": ("given_up", "breached", "at_risk", "removed"),
    "warn": ("stopping", "changed", "renamed", "deferred", "partial"),
}
_NARROWEST = 12
_DITTO = "as above"
NO_ENGINE = "No engine is running, so nothing starts; run `batchdeck serve`."


@cache
def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _is_fitted(stderr: bool) -> bool:
    """Say whether text is cut or wrapped to a width. Piped text never is, unless $COLUMNS asks for it."""
    return console(stderr=stderr).is_terminal or "COLUMNS" in os.environ


def say(*parts: Part, stderr: bool = False, wrap: bool = True) -> None:
    """Print one line. In JSON mode it goes to stderr, since stdout is kept for the document."""
    stderr |= invocation.talks_on_stderr
    line = Text.assemble(*map(_made_safe, parts))
    target = console(stderr=stderr)
    if wrap and _is_fitted(stderr) and line.cell_len > target.width:
        indent = len(line.plain) - len(line.plain.lstrip(" "))
        wrapped = line[indent:].wrap(target, target.width - indent)
        line = Text("\n").join(Text(" " * indent) + piece for piece in wrapped)
    with set_aside(stderr=stderr):
        target.print(line, soft_wrap=True)


def _made_safe(part: Part) -> Part:
    if isinstance(part, Text):
        return part
    if isinstance(part, str):
        return printable(part)
    text, style = part
    return printable(text), style


def warn(message: str) -> None:
    say((message, "yellow"), stderr=True)


def heading(text: str) -> None:
    say()
    say((text, "bold"))


def print_json(document: Any) -> None:
    indent = 2 if sys.stdout.isatty() else None
    write(json.dumps(document, indent=indent, default=str) + "\n")


def write(text: str) -> None:
    """Print text for a program, just as it is."""
    with set_aside():
        sys.stdout.write(text)
        sys.stdout.flush()


def style_of(word: str) -> str:
    if word in LOOKS:
        return TONES[LOOKS[word].tone]
    for tone, words in _OTHER_TONES.items():
        if word in words:
            return TONES[tone]
    return ""


def glyph(word: str) -> Text:
    look = LOOKS.get(word, LOOKS["running"])
    return Text(look.plain_glyph if invocation.ascii_only else look.glyph, style_of(word))


def status(word: str) -> Text:
    """Return a status with its glyph in a terminal, and as one word when piped, for `awk` and `grep`."""
    has_glyph = word in LOOKS or word == "stopping"
    if has_glyph and console().is_terminal:
        return Text(f"{glyph(word).plain} {word}", style_of(word))
    return Text(one_line(word), style_of(word))


def table(
    heads: Sequence[str] | None,
    rows: Iterable[Sequence[Cell]],
    *,
    indent: str = "",
    wrap: bool = False,
    ditto: bool = False,
) -> None:
    """Print aligned columns. On a narrow screen the last is cut, or with `wrap` goes on below.

    With `ditto`, a last cell that does not fit is not repeated in the rows that follow it.
    """
    cells = [[_as_text(cell) for cell in row] for row in rows]
    if heads:
        cells.insert(0, [Text(head.upper(), "bold") for head in heads])
    if not cells:
        return
    target = console(stderr=invocation.talks_on_stderr)
    widths = [max(cell_len(row[column].plain) for row in cells) + 2 for column in range(len(cells[0]) - 1)]
    left = len(indent) + sum(widths)
    room = sys.maxsize
    if _is_fitted(invocation.talks_on_stderr):
        room = max(target.width - left, _NARROWEST)

    lines = []
    above = None
    for *fixed, last in cells:
        is_repeated = last == above
        above = last
        line = Text(indent)
        for cell, width in zip(fixed, widths, strict=True):
            line.append_text(cell).append(" " * (width - cell.cell_len))
        if last.cell_len > room and ditto and is_repeated:
            last = Text(_DITTO, "dim")
        elif last.cell_len > room and wrap:
            last = Text("\n" + " " * left).join(last.wrap(target, room))
        elif last.cell_len > room:
            last.truncate(room, overflow="crop" if invocation.ascii_only else "ellipsis")
        line.append_text(last).rstrip()
        lines.append(line)

    with set_aside():
        if target.is_terminal:
            target.print(Text("\n").join(lines), soft_wrap=True)
        else:
            target.file.write("".join(line.plain + "\n" for line in lines))


def _as_text(cell: Cell) -> Text:
    return cell if isinstance(cell, Text) else Text(one_line(cell))


def properties(pairs: Iterable[tuple[str, Cell | None]], indent: str = "  ") -> None:
    """Print names and values, leaving out the empty values."""
    rows = [(Text(one_line(name), "dim"), value) for name, value in pairs if value]
    table(None, rows, indent=indent, wrap=True)


def print_command(command: str) -> None:
    """Print a command for the reader to copy, and so never wrap it."""
    say(("  $ ", "dim"), (command, "bold"), wrap=False)


def print_log_line(line: str) -> None:
    say(("  | ", "dim"), line, wrap=False)


def cut(rows: Sequence[T], limit: int) -> Sequence[T]:
    """Return at most `limit` rows, and warn if there were more. Fetch `one_more` so that it can tell."""
    if limit and len(rows) > limit:
        warn_of_cut(limit)
        return rows[:limit]
    return rows


def warn_of_cut(limit: int) -> None:
    warn(f"The list is cut after {limit:,}; --limit 0 shows all.")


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
    """Print rows that have `to_json`, as a JSON array or a table."""
    rows = cut(rows, limit)
    if invocation.as_json:
        print_json([row.to_json() for row in rows])
    elif rows:
        table(heads, map(cells, rows), wrap=wrap)
    else:
        say(nothing)


def code(text: str, language: str) -> None:
    if not console().is_terminal:
        say(text.rstrip(), wrap=False)
        return
    from rich.syntax import Syntax

    with set_aside():
        console().print(Syntax(printable(text).rstrip(), language, theme="ansi_dark", word_wrap=True))
