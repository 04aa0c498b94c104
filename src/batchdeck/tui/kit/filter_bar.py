"""The filter above a table, with completion of its keys and values."""

import re
from collections.abc import Callable, Sequence

from batchdeck.model.filters import Vocabulary, quoted
from batchdeck.tui.kit.spans import Line, Span, clickable, gap, spread, styled, width_of, wrapped
from batchdeck.tui.kit.text_buffer import TextBuffer

_BEING_TYPED = re.compile(r"(?:^|\s)!?(?:(\w+):(?:\S*,)?!?)?([^\s,:]*)$")
_MOST_OFFERED = 60


class FilterBar:
    def __init__(
        self, vocabulary: Vocabulary, values_of: Callable[[str], Sequence[str]], changed: Callable[[], None]
    ) -> None:
        self._vocabulary, self._values_of, self._changed = vocabulary, values_of, changed
        self._buffer = TextBuffer()
        self._before = ""
        self._chosen = 0
        self.editing = False
        self.text = ""  # the filter in force

    def set(self, text: str) -> None:
        self._buffer.replace(text)
        self._apply()

    def toggle(self, term: str) -> None:
        words = self.text.split(" ")
        words = [word for word in words if word != term] if term in words else [*words, term]
        self.set(" ".join(words).strip())

    def begin(self) -> None:
        self.editing, self._before, self._chosen = True, self.text, 0
        self._buffer.replace(f"{self.text} " if self.text else "")

    def end(self) -> None:
        self.editing = False

    def paste(self, text: str) -> None:
        if self.editing:
            self._buffer.insert(text)
            self._apply()

    def press(self, key: str) -> None:
        _, offered = self._completions()
        chosen, self._chosen = self._chosen, 0
        if key in ("enter", "escape", "ctrl+c"):
            self.end()
            self._buffer.replace(self.text if key == "enter" else self._before)
        elif key in ("up", "down", "shift+tab"):
            self._chosen = (chosen + (1 if key == "down" else -1)) % max(len(offered), 1)
        elif key in ("tab", "right") and offered:
            text = self._completed(chosen)
            self._buffer.replace(text if text.endswith(":") else f"{text} ")
        else:
            self._buffer.press(key)
        self._apply()

    def _completed(self, choice: int) -> str:
        typed, offered = self._completions()
        return self._buffer.text.removesuffix(typed) + offered[choice % len(offered)]

    def _apply(self) -> None:
        """A value that is half typed counts as its completion, and one not begun is left out."""
        text = self._buffer.text
        found = _BEING_TYPED.search(text) if self.editing and self._buffer.caret == len(text) else None
        if found and (found[1] or "").lower() in self._vocabulary:
            if self._completions()[1] and (found[2] or self._chosen):
                text = self._completed(self._chosen)
            elif text.endswith((":", ":!")):
                text = text[: found.start()]
        if text.strip() != self.text:
            self.text = text.strip()
            self._changed()

    def _completions(self) -> tuple[str, list[str]]:
        """The start of the word at the caret, and what it could become."""
        buffer = self._buffer
        if buffer.caret < len(buffer.text) or not (found := _BEING_TYPED.search(buffer.text)):
            return "", []
        key, typed = (found[1] or "").lower(), found[2]
        if not key:
            words = [f"{name}:" for name in sorted(self._vocabulary)]
        elif key in self._vocabulary:
            words = [quoted(value) for value in sorted(self._vocabulary[key]) or self._values_of(key)]
        else:
            words = []
        offered = [word for word in words if word.lower().startswith(typed.lower())]
        return typed, sorted(offered, key=lambda word: word != typed)[:_MOST_OFFERED]

    def draw(self, width: int, placeholder: str, right: Line) -> Line:
        if self.editing:
            typed, offered = self._completions()
            wanted = offered and (typed or self._chosen)
            ghost = offered[self._chosen % len(offered)][len(typed) :] if wanted else ""
            text = self._buffer.draw(max(width - width_of(right) - 5, 8), ghost)
        else:
            text = styled(self.text, "code") if self.text else styled(placeholder, "faint")
        return spread(clickable([gap(), Span("/ ", "key"), *text], self.begin), [*right, gap()], width)

    def draw_completions(self, width: int, height: int) -> list[Line]:
        _, offered = self._completions()
        line: Line = []
        for index, word in enumerate(offered):
            line += [Span(word, "pill" if index == self._chosen % len(offered) else "quiet"), gap(2)]
        lines = wrapped(line, width)
        chosen = next((y for y, one in enumerate(lines) if any(s.tone == "pill" and s.text for s in one)), 0)
        return lines[max(chosen - height + 1, 0) :]
