"""One line of text being typed, with the shell's editing keys."""

import re

from batchdeck.model.text import one_line
from batchdeck.tui.kit.spans import Line, Span, clip, split, width_of

_LONGEST = 4000


class TextBuffer:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.caret = len(text)

    def replace(self, text: str) -> None:
        self.text, self.caret = text, len(text)

    def insert(self, text: str) -> None:
        self._splice(self.caret, self.caret, one_line(text)[: max(_LONGEST - len(self.text), 0)])

    def press(self, key: str) -> bool:
        """Whether it was an editing key."""
        caret, end = self.caret, len(self.text)
        word_start = len(re.sub(r"\S*\s*$", "", self.text[:caret], count=1))
        moves = {"left": caret - 1, "right": caret + 1, "home": 0, "ctrl+a": 0, "end": end, "ctrl+e": end}
        cuts = {
            "backspace": (max(caret - 1, 0), caret),
            "delete": (caret, caret + 1),
            "ctrl+u": (0, caret),
            "ctrl+k": (caret, end),
            "ctrl+w": (word_start, caret),
        }
        if len(key) == 1:
            self.insert(key)
        elif key in moves:
            self.caret = min(max(moves[key], 0), end)
        elif key in cuts:
            self._splice(*cuts[key], "")
        else:
            return False
        return True

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text, self.caret = self.text[:start] + text + self.text[end:], start + len(text)

    def draw(self, width: int, ghost: str = "") -> Line:
        """With its caret in view. The ghost is faint text after the end."""
        before, after = [Span(self.text[: self.caret])], self.text[self.caret :]
        rest = after or ghost or " "
        if (excess := width_of(before) - width + 3) > 0:
            before = [Span("…", "faint"), *split(before, excess + 1)[1]]
        return clip([*before, Span(rest[0], "caret"), Span(rest[1:], "" if after else "faint")], width)
