"""A line is a list of spans. All text on the screen passes through `Span`, which makes it safe."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import attrgetter

from rich.cells import cell_len, chop_cells

from batchdeck.model.text import one_line

Click = Callable[[], object]
_WIDTH: Callable[["Span"], int] = attrgetter("width")


class Span:
    """Text that is never markup, with a tone: names from `themes.Tones`, of which later ones win."""

    __slots__ = ("click", "text", "tone", "width")

    def __init__(self, text: object, tone: str = "", click: Click | None = None) -> None:
        shown = str(text)
        self.text = shown if shown.isprintable() else one_line(shown)
        self.width = len(self.text) if self.text.isascii() else cell_len(self.text)
        self.tone = tone
        self.click = click

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Span) and (self.text, self.tone) == (other.text, other.tone)

    def with_text(self, text: str) -> "Span":
        return Span(text, self.tone, self.click)


Line = list[Span]


def styled(text: object, tone: str = "") -> Line:
    return [Span(text, tone)]


@lru_cache(512)
def gap(width: int = 1) -> Span:
    return Span(" " * width)


def width_of(line: Line) -> int:
    return sum(map(_WIDTH, line))


def text_of(line: Line) -> str:
    return "".join(span.text for span in line)


def split(line: Line, width: int) -> tuple[Line, Line]:
    """What fits in so many cells, and the rest. A wide character is never halved."""
    for index, span in enumerate(line):
        if span.width > width:
            start = span.text[: max(width, 0) * 4]  # room for combining marks
            head = "" if width < 1 else chop_cells(start, width)[0]
            head = head if cell_len(head) <= width else ""
            return [*line[:index], span.with_text(head)], [
                span.with_text(span.text[len(head) :]),
                *line[index + 1 :],
            ]
        width -= span.width
    return line, []


def clip(line: Line, width: int) -> Line:
    if width_of(line) <= width:
        return line
    head, _ = split(line, width - 1)
    return [*head, head[-1].with_text("…")] if width > 0 else []


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Exactly so wide."""
    if (room := width - width_of(line)) < 0:
        line = clip(line, width)
        room = width - width_of(line)
    if room <= 0:
        return line
    return [gap(room), *line] if right else [*line, gap(room)]


def spread(left: Line, right: Line, width: int) -> Line:
    """One at each end. The left gives way."""
    right = clip(right, width)
    room = width - width_of(right)
    return [*fit(clip(left, room - bool(right)), room), *right]


def centred(line: Line, width: int) -> Line:
    return [gap(max(width - width_of(line), 0) // 2), *line]


def tinted(line: Line, tone: str) -> Line:
    return [Span(span.text, f"{span.tone} {tone}", span.click) for span in line]


def clickable(line: Line, click: Click) -> Line:
    return [Span(span.text, span.tone, span.click or click) for span in line]


def joined(parts: Iterable[Line], separator: str = "  ") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [Span(separator, "faint"), *part] if line else part
    return line


def first_that_fits(width: int, *choices: Line) -> Line:
    return next((line for line in choices if width_of(line) <= width), choices[-1])


def wrapped(line: Line, width: int, indent: int = 0, *, by_words: bool = True) -> list[Line]:
    """Lines after the first are indented."""
    width = max(width, 4)
    indent = min(indent, width // 2)
    lines: list[Line] = []
    while True:
        margin = indent if lines else 0
        head, rest = split(line, width - margin)
        if rest and by_words and (space := text_of(head).rfind(" ")) > (indent if not lines else 0):
            head, rest = split(line, cell_len(text_of(head)[: space + 1]))
        lines.append([gap(margin), *head])
        if not rest:
            return lines
        line = rest


def highlighted(line: Line, needle: str) -> Line:
    if not needle:
        return line
    pattern = re.compile(f"({re.escape(needle)})", re.IGNORECASE)
    return [
        Span(part, "found" if index % 2 else span.tone, span.click)
        for span in line
        for index, part in enumerate(pattern.split(span.text))
    ]
