"""A line is a list of spans. All text on the screen passes through `Span`, which makes it safe."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from operator import attrgetter

from rich.cells import cell_len, chop_cells

from batchdeck.model.text import one_line

Click = Callable[[], object]
_WIDTH: Callable[["Span"], int] = attrgetter("width")
# Terminals disagree on the width of an emoji with a joiner, a variation selector or a skin tone.
_EMOJI_MODIFIERS = re.compile("[\u200d\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


class Span:
    """Text that is never markup, with a tone: names from `themes.Tones`, of which later ones win."""

    __slots__ = ("click", "text", "tone", "width")

    def __init__(self, text: object, tone: str = "", click: Click | None = None) -> None:
        shown = str(text)
        if not shown.isascii():
            shown = _EMOJI_MODIFIERS.sub("", shown)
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
    """Return a line of one span."""
    return [Span(text, tone)]


@lru_cache(512)
def gap(width: int = 1) -> Span:
    return Span(" " * width)


def width_of(line: Line) -> int:
    return sum(map(_WIDTH, line))


def text_of(line: Line) -> str:
    return "".join(span.text for span in line)


def span_at(line: Line, x: int) -> Span | None:
    for span in line:
        if x < span.width:
            return span
        x -= span.width
    return None


def split(line: Line, width: int) -> tuple[Line, Line]:
    """Return what fits in so many cells, and the rest."""
    for index, span in enumerate(line):
        if span.width > width:
            head = _start_of(span.text, width)
            tail = span.text[len(head) :]
            return [*line[:index], span.with_text(head)], [span.with_text(tail), *line[index + 1 :]]
        width -= span.width
    return line, []


def _start_of(text: str, width: int) -> str:
    """Return as much of the text as fits. A wide character is never halved."""
    if width < 1:
        return ""
    head = chop_cells(text[: width * 4], width)[0]  # with room for combining marks
    return head if cell_len(head) <= width else ""


def clip(line: Line, width: int) -> Line:
    """Return the line, cut off with an ellipsis if it is too wide."""
    if width_of(line) <= width:
        return line
    if width <= 0:
        return []
    head, _ = split(line, width - 1)
    # The ellipsis touches the text, which tells it from the glyph of what waits.
    while len(head) > 1 and not head[-1].text.strip():
        head.pop()
    last = head.pop()
    return [*head, last.with_text(f"{last.text.rstrip()}…")]


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Return the line, clipped or padded to exactly this width."""
    room = width - width_of(line)
    if room < 0:
        line = clip(line, width)
        room = width - width_of(line)
    if room <= 0:
        return line
    if right:
        return [gap(room), *line]
    return [*line, gap(room)]


def spread(left: Line, right: Line, width: int) -> Line:
    """Return a line with one part at each end. The left gives way."""
    right = clip(right, width)
    room = width - width_of(right)
    between = 1 if right else 0
    return [*fit(clip(left, room - between), room), *right]


def centred(line: Line, width: int) -> Line:
    return [gap(max(width - width_of(line), 0) // 2), *line]


def tinted(line: Line, tone: str) -> Line:
    """Return the line with a tone laid over its own. A match keeps the ground that its text is read on."""
    return [
        span if span.tone == "found" else Span(span.text, f"{span.tone} {tone}", span.click) for span in line
    ]


def clickable(line: Line, click: Click) -> Line:
    """Return the line with a click for each span that has none of its own."""
    return [Span(span.text, span.tone, span.click or click) for span in line]


def joined(parts: Iterable[Line], separator: str = "  ") -> Line:
    """Return the parts that are not empty, with a separator between them."""
    line: Line = []
    for part in parts:
        if line and part:
            line.append(Span(separator, "faint"))
        line += part
    return line


def first_that_fits(width: int, *choices: Line) -> Line:
    return next((line for line in choices if width_of(line) <= width), choices[-1])


def padded(lines: list[Line], height: int) -> list[Line]:
    """Return exactly so many lines, with empty ones at the end if need be."""
    return (lines + [[]] * height)[:height]


def wrapped(line: Line, width: int, indent: int = 0, *, by_words: bool = True) -> list[Line]:
    """Break a line into several, of which all but the first are indented."""
    return list(_broken(line, width, indent, by_words=by_words))


def _broken(line: Line, width: int, indent: int, *, by_words: bool = True) -> Iterator[Line]:
    width = max(width, 4)
    indent = min(indent, width // 2)
    margin = 0
    while True:
        head, rest = split(line, width - margin)
        if rest and by_words:
            text = text_of(head)
            last_space = text.rfind(" ")
            if margin + last_space > indent:  # a first line is not broken inside its label
                head, rest = split(line, cell_len(text[: last_space + 1]))
        yield [gap(margin), *head]
        if not rest:
            return
        line, margin = rest, indent


def all_wrapped(lines: Iterable[Line], width: int, indent: int = 0, *, most: int | None = None) -> list[Line]:
    """Break each of the lines. With `most`, what would not show is left alone, however long it is."""
    parts = (part for line in lines for part in _broken(line, width, indent))
    return list(islice(parts, most))


def highlighted(line: Line, needle: str) -> Line:
    """Return the line with each occurrence of the needle picked out, whatever its case."""
    if not needle:
        return line
    pattern = re.compile(f"({re.escape(needle)})", re.IGNORECASE)
    return [
        Span(part, "found" if index % 2 else span.tone, span.click)  # the odd parts are the matches
        for span in line
        for index, part in enumerate(pattern.split(span.text))
    ]
