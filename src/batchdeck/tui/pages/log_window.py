"""Reading a few screens of a log, of any size, as lines to draw. All of it runs in a thread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from batchdeck import logs
from batchdeck.model.text import printable
from batchdeck.tui.kit.spans import Line, Span, styled, wrapped
from batchdeck.tui.kit.themes import tone_of

_TROUBLE = re.compile(r"\b(ERROR|FATAL|CRITICAL|Traceback)\b|^[\w.]*(Error|Exception)\b|\b[Ee]rror:")
_WARNING = re.compile(r"\bWARN(ING)?\b|\b[Ww]arning:")


class Position(NamedTuple):
    offset: int  # of a line of the log
    part: int = 0  # which of the screen lines that it is wrapped into


@dataclass(frozen=True)
class Window:
    """The part of a log that is at hand."""

    positions: list[Position]
    lines: list[Line]
    size: int
    at_start: bool
    at_end: bool


def read_window(log: logs.Log, around: int | None, most: int, wrap_at: int | None) -> Window:
    """Return so many lines on either side of an offset, or before the end."""
    size = log.size()
    middle = size if around is None else min(around, size)
    found = _enough(logs.lines_before(log, middle), most, wrap_at)[::-1]
    if around is not None:
        found += _enough(logs.lines_from(log, middle), 2 * most, wrap_at)
    return Window(
        [Position(line.offset, part) for line, parts in found for part in range(len(parts))],
        [part for _, parts in found for part in parts],
        size,
        at_start=not found or found[0][0].offset == 0,
        at_end=not found or found[-1][0].end >= size,
    )


def _enough(lines: Iterator[logs.Line], most: int, wrap_at: int | None) -> list[tuple[logs.Line, list[Line]]]:
    """Return lines of the log, each with the screen lines that it takes, until those are enough."""
    found, total = [], 0
    for line in islice(lines, most):
        parts = [_coloured(line.text)]
        if wrap_at:
            parts = wrapped(parts[0], wrap_at, by_words=False)
        found.append((line, parts))
        total += len(parts)
        if total >= most and len(found) > 1:
            break
    return found


def _coloured(text: str) -> Line:
    """Return a line of the log in its own colours, or else in one that suits its words."""
    if text.startswith(logs.HEADER_MARK):
        return styled(text, "faint")
    last_state = text.rpartition("\r")[2]  # of a line that redraws itself, as a progress bar does
    safe = printable(last_state, colours=True)
    if "\x1b" in safe:
        return _in_own_colours(safe)
    return styled(safe.expandtabs(), _tone_for(safe))


def _tone_for(text: str) -> str:
    if _TROUBLE.search(text):
        return "bad"
    if _WARNING.search(text):
        return "warn"
    return ""


def _in_own_colours(text: str) -> Line:
    decoded = Text.from_ansi(text)
    decoded.expand_tabs()
    line, done = [], 0
    for start, end, style in decoded.spans:
        if start >= done and not isinstance(style, str):
            line += [Span(decoded.plain[done:start]), Span(decoded.plain[start:end], tone_of(style))]
            done = end
    return [*line, Span(decoded.plain[done:])]


class Match(NamedTuple):
    offset: int  # of the line that matches
    show_from: int  # the offset of the line above it, unless that is long


def nearest_match(
    log: logs.Log, needle: str, last_match: int | None, top: Position | None, backwards: bool
) -> Match | None:
    """Return the next line that has the needle, going round at either end."""
    start = _search_start(log, last_match, top, backwards)
    other_end = log.size() if backwards else 0
    for offset in (start, other_end):
        found = logs.search(log, needle, offset, backwards=backwards)
        if found is None:
            continue
        above = next(logs.lines_before(log, found), None)
        if above and len(above.text) < 200:
            return Match(found, above.offset)
        return Match(found, found)
    return None


def _search_start(log: logs.Log, last_match: int | None, top: Position | None, backwards: bool) -> int:
    if last_match is None:
        return top.offset if top else log.size()
    if backwards:
        return last_match
    return next((line.end for line in logs.lines_from(log, last_match)), last_match)
