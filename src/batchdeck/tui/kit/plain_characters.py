"""Drawing for a terminal that shows only ASCII."""

import re

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_GLYPHS_BY_STAND_IN = {
    "-": "─",
    ".": "╌░",
    "|": "│▌╷",
    "#": "█┃■▆▇",
    "=": "━═▃▄▅▒",
    "_": "▁▂",
    ">": "▸›→",
    "<": "‹←",
    "v": "▾▼↓",
    "^": "↑",
    "@": "◆",
    "o": "□",
    "!": "▓",
    "'": "╵",
}
PLAIN_SHAPES = {glyph: plain for plain, glyphs in _GLYPHS_BY_STAND_IN.items() for glyph in glyphs}
_END_OF_CUT_TEXT = re.compile(r"(?<=\S)…")  # as a full stop, it would make the text look whole


class PlainCharacters(LineFilter):
    """Swaps glyphs cell for cell on their way out, so no layout has to know about it."""

    def __init__(self, stand_ins: dict[str, str], *, unicode_text: bool) -> None:
        super().__init__()
        self._table = str.maketrans(stand_ins)
        self._unicode_text = unicode_text  # whether the terminal can still show people's own letters

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [self._plain(segment) for segment in segments]

    def _plain(self, segment: Segment) -> Segment:
        if segment.text.isascii():
            return segment
        return Segment(self.of(segment.text), segment.style)

    def of(self, text: str) -> str:
        text = _END_OF_CUT_TEXT.sub("~", text).translate(self._table)
        if not self._unicode_text:
            text = "".join(letter if letter.isascii() else "?" * cell_len(letter) for letter in text)
        return text
