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
    positions: list[Position]
    lines: list[Line]
    size: int
    at_start: bool
    at_end: bool


def read_window(log: logs.Log, around: int | None, most: int, wrap_at: int | None) -> Window:
    """So many lines on either side of an offset, or before the end."""
    size = log.size()
    middle = size if around is None else min(around, size)
    earlier = _enough(logs.lines_before(log, middle), most, wrap_at)
    later = _enough(logs.lines_from(log, middle), 2 * most, wrap_at) if around is not None else []
    found = [*earlier[::-1], *later]
    return Window(
        [Position(line.offset, part) for line, parts in found for part in range(len(parts))],
        [part for _, parts in found for part in parts],
        size,
        at_start=not found or found[0][0].offset == 0,
        at_end=not found or found[-1][0].end >= size,
    )


def _enough(lines: Iterator[logs.Line], most: int, wrap_at: int | None) -> list[tuple[logs.Line, list[Line]]]:
    found, total = [], 0
    for line in islice(lines, most):
        shown = _coloured(line.text)
        found.append((line, wrapped(shown, wrap_at, by_words=False) if wrap_at else [shown]))
        total += len(found[-1][1])
        if total >= most and len(found) > 1:
            break
    return found


def _coloured(text: str) -> Line:
    """Of a line that redraws itself, as a progress bar does, only its last state."""
    if text.startswith(logs.HEADER_MARK):
        return styled(text, "faint")
    safe = printable(text.rpartition("\r")[2], colours=True)
    if "\x1b" not in safe:
        return styled(
            safe.expandtabs(), "bad" if _TROUBLE.search(safe) else "warn" if _WARNING.search(safe) else ""
        )
    decoded = Text.from_ansi(safe)
    decoded.expand_tabs()
    line, done = [], 0
    for start, end, style in decoded.spans:
        if start >= done and not isinstance(style, str):
            line += [Span(decoded.plain[done:start]), Span(decoded.plain[start:end], tone_of(style))]
            done = end
    return [*line, Span(decoded.plain[done:])]


def nearest_match(
    log: logs.Log, needle: str, match: int | None, top: Position | None, backwards: bool
) -> tuple[int, int] | None:
    """The line that matches, going round at either end, and a line just above it to show from."""
    start = match if match is not None else top.offset if top else log.size()
    if match is not None and not backwards:
        start = next((line.end for line in logs.lines_from(log, match)), start)
    for offset in (start, log.size() if backwards else 0):
        if (found := logs.search(log, needle, offset, backwards=backwards)) is not None:
            above = next(logs.lines_before(log, found), None)
            return found, above.offset if above and len(above.text) < 200 else found
    return None
