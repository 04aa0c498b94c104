"""Turning Textual's frames into few bytes, for a slow link.

Textual sends each changed line whole, and spells out both colours before every word. The painter remembers
what the terminal shows, has the terminal scroll the lines that only moved, and sends the cells that differ.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, get_character_cell_size
from rich.console import COLOR_SYSTEMS, Console
from rich.style import Style
from textual._compositor import ChopsUpdate, CompositorUpdate, LayoutUpdate
from textual.cache import LRUCache
from textual.strip import Strip

_EFFECTS = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "reverse": "7", "strike": "9"}
_ENDS_OF_EFFECTS = {"1": "22", "2": "22", "3": "23", "4": "24", "7": "27", "9": "29"}
_SHOWING_IN_BLANKS = {_EFFECTS[name] for name in ("underline", "reverse", "strike")}
_MOST_SENT_AGAIN = 6  # unchanged cells that cost less to send again than to jump over
_SCROLLS = (1, -1, 2, -2, 3, -3)  # by a key, or by the wheel
_FEWEST_SCROLLED = 3


class Pen(NamedTuple):
    """The terminal's codes for a style. A blank has no colour, as any will do."""

    effects: tuple[str, ...]
    colour: str | None
    background: str


class Cell(NamedTuple):
    """A character. A text with wide or combining ones is kept whole, in each cell that it covers."""

    text: str
    pen: Pen
    offset: int = 0  # from the text's first cell


Cells = list[Cell | None]  # None: nobody knows what the terminal shows there


class Painter:
    def __init__(self) -> None:
        self._shown: list[Cells] = []
        self._pen: Pen | None = None
        self._cells_by_strip: LRUCache[int, tuple[Strip, Cells]] = LRUCache(256)

    def paint(self, update: LayoutUpdate | ChopsUpdate, console: Console) -> str:
        """Return what to write to the terminal. A whole frame relies on nothing that was there."""
        if isinstance(update, LayoutUpdate):
            self._shown = []
        wanted: dict[int, Cells] = {}
        for x, y, strip in _pieces(update):
            while len(self._shown) <= y:
                self._shown.append([])
            line = wanted.setdefault(y, list(self._shown[y]))
            cells = self._cells_of(strip, console.color_system)
            line += [None] * (x - len(line))
            line[x : x + len(cells)] = cells
        self._pen = None
        codes = [self._scroll(wanted)]
        for y, line in wanted.items():
            if line != self._shown[y]:
                codes += self._paint_line(y, line)
                self._shown[y] = line
        return "".join([*codes, "\x1b[0m"])

    def _cells_of(self, strip: Strip, colour_system: str | None) -> Cells:
        known = self._cells_by_strip.get(id(strip))
        if known is None:
            cells: Cells = []
            for text, style, _ in strip:
                cells += _cells(text, style, colour_system)
            known = self._cells_by_strip[id(strip)] = strip, cells  # kept, so that its id is not reused
        return known[1]

    def _scroll(self, wanted: dict[int, Cells]) -> str:
        """Move the lines that are on the screen already, if there are enough of them."""
        shown = self._shown
        changed = [y for y, line in wanted.items() if line and line != shown[y]]
        for step in _SCROLLS:
            moved = [y for y in changed if 0 <= y + step < len(shown) and wanted[y] == shown[y + step]]
            if len(moved) >= max(_FEWEST_SCROLLED, len(changed) // 3):
                break
        else:
            return ""
        top, bottom = min(moved) + min(step, 0), max(moved) + max(step, 0) + 1
        for y in range(top, bottom):
            wanted.setdefault(y, shown[y])
        shown[top:bottom] = [shown[y + step] if top <= y + step < bottom else [] for y in range(top, bottom)]
        # Deleting and inserting lines works wherever margins do, which the codes for scrolling do not.
        shift = f"{step}M" if step > 0 else f"{-step}L"
        return f"\x1b[{top + 1};{bottom}r\x1b[{top + 1};1H\x1b[{shift}\x1b[r"

    def _paint_line(self, y: int, line: Cells) -> list[str]:
        codes = []
        for start, end in _stretches(self._shown[y], line):
            codes.append(f"\x1b[{y + 1};{start + 1}H")
            last_pen = None
            for cell in line[start:end]:
                if cell is None:
                    codes.append("\x1b[C")
                elif not cell.offset:
                    if cell.pen is not last_pen:
                        last_pen = cell.pen
                        change, self._pen = _change_of_pen(self._pen, cell.pen)
                        codes.append(change)
                    codes.append(cell.text)
        return codes


class Painted(CompositorUpdate):
    """A frame that goes through the painter, if and when Textual writes it."""

    def __init__(self, painter: Painter, update: LayoutUpdate | ChopsUpdate) -> None:
        self._painter, self._update = painter, update

    def render_segments(self, console: Console) -> str:
        return self._painter.paint(self._update, console)


def _pieces(update: LayoutUpdate | ChopsUpdate) -> Iterator[tuple[int, int, Strip]]:
    """Yield the strips of an update, each with its column and line."""
    if isinstance(update, LayoutUpdate):
        for y, strips in enumerate(update.strips, update.region.y):
            x = update.region.x
            for strip in strips:
                yield x, y, strip
                x += strip.cell_length
        return
    for y in sorted({y for y, _, _ in update.spans}):
        for x, chop in update.chops[y].items():
            if chop is not None:
                yield x, y, chop


def _stretches(old: Cells, new: Cells) -> list[list[int]]:
    """Return where each stretch of cells that must be sent starts and ends."""
    differing = [x for x, (before, after) in enumerate(zip(old, new, strict=False)) if before != after]
    stretches: list[list[int]] = []
    for x in [*differing, *range(len(old), len(new))]:
        if stretches and x - stretches[-1][1] <= _MOST_SENT_AGAIN:
            stretches[-1][1] = x + 1
        elif cell := new[x]:
            stretches.append([x - cell.offset, x + 1])
    return stretches


@lru_cache(4096)
def _cells(text: str, style: Style | None, colour_system: str | None) -> tuple[Cell, ...]:
    pen = _pen_for(style or Style.null(), colour_system)
    if not text.isascii() and any(get_character_cell_size(character) != 1 for character in text):
        return tuple(Cell(text, pen, offset) for offset in range(cell_len(text)))
    return tuple(_cell(character, pen) for character in text)


@lru_cache(4096)
def _cell(character: str, pen: Pen) -> Cell:
    if character == " " and _SHOWING_IN_BLANKS.isdisjoint(pen.effects):
        pen = pen._replace(colour=None)
    return Cell(character, pen)


@lru_cache(1024)
def _pen_for(style: Style, colour_system: str | None) -> Pen:
    effects = tuple(code for name, code in _EFFECTS.items() if getattr(style, name))
    colour, background = "39", "49"  # the terminal's own
    if style.color and colour_system:
        colour = ";".join(style.color.downgrade(COLOR_SYSTEMS[colour_system]).get_ansi_codes())
    if style.bgcolor and colour_system:
        codes = style.bgcolor.downgrade(COLOR_SYSTEMS[colour_system]).get_ansi_codes(foreground=False)
        background = ";".join(codes)
    return Pen(effects, colour, background)


@lru_cache(1024)
def _change_of_pen(held: Pen | None, wanted: Pen) -> tuple[str, Pen]:
    """Return the code that sets only what differs, and the pen that the terminal then holds."""
    codes = []
    if held is None:
        codes.append("0")
        held = Pen((), "39", "49")
    if held.effects != wanted.effects:
        codes += [*(_ENDS_OF_EFFECTS[effect] for effect in held.effects), *wanted.effects]
    colour = wanted.colour or held.colour
    if colour and colour != held.colour:
        codes.append(colour)
    if wanted.background != held.background:
        codes.append(wanted.background)
    change = f"\x1b[{';'.join(codes)}m" if codes else ""
    return change, wanted._replace(colour=colour)
