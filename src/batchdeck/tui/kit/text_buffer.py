"""One line of text being typed, with the shell's editing keys."""

import re

from batchdeck.model.text import one_line
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, Span, clip, split, styled, width_of

_LONGEST = 4000


class TextBuffer:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.caret = len(text)

    @property
    def caret_at_end(self) -> bool:
        return self.caret >= len(self.text)

    def replace(self, text: str) -> None:
        self.text, self.caret = text, len(text)

    def insert(self, text: str) -> None:
        self._splice(self.caret, self.caret, one_line(text)[: max(_LONGEST - len(self.text), 0)])

    def press(self, key: str) -> bool:
        """Handle a key, and say whether it was an editing key."""
        caret, end = self.caret, len(self.text)
        word_start = len(re.sub(r"\S*\s*$", "", self.text[:caret], count=1))
        word_end = end - len(re.sub(r"^\s*\S*", "", self.text[caret:]))
        moves = {
            "left": caret - 1,
            "right": caret + 1,
            **dict.fromkeys(("home", "ctrl+a"), 0),
            **dict.fromkeys(("end", "ctrl+e"), end),
            **dict.fromkeys(("alt+b", "alt+left", "ctrl+left"), word_start),
            **dict.fromkeys(("alt+f", "alt+right", "ctrl+right"), word_end),
        }
        cuts = {
            "backspace": (max(caret - 1, 0), caret),
            "delete": (caret, caret + 1),
            "ctrl+u": (0, caret),
            "ctrl+k": (caret, end),
            "ctrl+w": (word_start, caret),
            "alt+backspace": (word_start, caret),
            "alt+d": (caret, word_end),
        }
        if len(key) == 1:
            self.insert(key)
        elif key in moves:
            self.caret = clamp(moves[key], 0, end)
        elif key in cuts:
            self._splice(*cuts[key], "")
        else:
            return False
        return True

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text, self.caret = self.text[:start] + text + self.text[end:], start + len(text)

    def draw(self, width: int, suggestion: str = "") -> Line:
        """Return the text with its caret in view, and a faint suggestion after its end."""
        before = styled(self.text[: self.caret])
        excess = width_of(before) - width + 3
        if excess > 0:
            before = [Span("…", "faint"), *split(before, excess + 1)[1]]
        if self.caret_at_end:
            rest, tone = suggestion or " ", "faint"
        else:
            rest, tone = self.text[self.caret :], ""
        return clip([*before, Span(rest[0], "caret"), Span(rest[1:], tone)], width)
