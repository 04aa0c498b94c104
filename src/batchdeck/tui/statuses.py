"""The glyph of each status, and the plain character that stands in for every glyph."""

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from batchdeck.model.text import LOOKS, Look

_LIKE = {
    "success": ("met", "safe", "submitted", "sent", "digested", "saved", "added", "restored", "notifies"),
    "failed": ("breached", "refused", "removed"),
    "waiting": ("pending", "deferred", "unknown"),
    "running": ("submitting", "changed"),
    "canceled": ("stopped", "dropped"),
}
_LOOKS = {
    **LOOKS,
    **{word: LOOKS[status] for status, words in _LIKE.items() for word in words},
    "active": Look("●", "*", "good"),
    "stopping": Look("⊘", "/", "warn"),
    "at_risk": Look("▲", "^", "warn"),
    "dry": Look("○", "o", "faint"),
}

PLAIN = {
    **{
        glyph: plain
        for glyphs, plain in {
            "─": "-",
            "╌": ".",
            "│▌": "|",
            "╭╮╰╯├┤": "+",
            "█┃■▆▇": "#",
            "━▃▄▅": "=",
            "▁▂": "_",
            "▸›→": ">",
            "‹←": "<",
            "▾▼↓": "v",
            "↑": "^",
            "◆": "@",
        }.items()
        for glyph in glyphs
    },
    **{look.glyph: look.plain_glyph for look in _LOOKS.values() if not look.glyph.isascii()},
}


def look_of(status: str) -> Look:
    return _LOOKS.get(status, LOOKS["waiting"])


class PlainCharacters(LineFilter):
    """Swaps glyphs cell for cell on their way out, so no layout has to know about it."""

    def __init__(self, *, unicode_text: bool) -> None:
        super().__init__()
        self._table = str.maketrans(PLAIN)
        self._unicode_text = unicode_text  # whether the terminal can still show people's own letters

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [one if one.text.isascii() else Segment(self._plain(one.text), one.style) for one in segments]

    def _plain(self, text: str) -> str:
        text = text.translate(self._table)
        if self._unicode_text:
            return text
        return "".join(letter if letter.isascii() else "?" * cell_len(letter) for letter in text)
