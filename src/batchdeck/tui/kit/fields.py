"""The fields of a form. Each takes one line."""

from collections.abc import Callable, Sequence

from batchdeck.model.errors import InvalidInput
from batchdeck.tui.kit.spans import Line, Span, clip, first_that_fits, fit, joined, styled, width_of
from batchdeck.tui.kit.text_buffer import TextBuffer


class Field:
    takes_text = False

    def __init__(self, label: str, key: str = "", *, wide: bool = False) -> None:
        self.label, self.key, self.wide = label, key, wide
        self.shown = True

    @property
    def state(self) -> object:
        """Differs whenever the field means something else."""
        raise NotImplementedError

    def press(self, key: str) -> bool:
        """Whether it used the key."""
        raise NotImplementedError

    def draw(self, width: int, focused: bool) -> Line:
        raise NotImplementedError


class Toggle(Field):
    def __init__(self, label: str, key: str = "", note: str = "", *, on: bool = False) -> None:
        super().__init__(label, key)
        self.on, self._note = on, note

    @property
    def state(self) -> object:
        return self.on

    def press(self, key: str) -> bool:
        if used := key in (" ", "enter", "left", "right"):
            self.on = not self.on
        return used

    def draw(self, width: int, focused: bool) -> Line:
        return [tick_box(self.on), Span(f" {self._note}", "" if self.on else "faint")]


def tick_box(on: bool | None) -> Span:
    """None is partly ticked."""
    return Span("[ ]", "faint") if on is False else Span("[✓]" if on else "[-]", "good bold")


class Choice(Field):
    def __init__(
        self, label: str, key: str, options: Sequence[str], value: str = "", *, wide: bool = False
    ) -> None:
        super().__init__(label, key, wide=wide)
        self.options, self.value = options, value or options[0]

    @property
    def state(self) -> object:
        return self.value

    def press(self, key: str) -> bool:
        if step := {" ": 1, "enter": 1, "right": 1, "left": -1}.get(key):
            self.value = self.options[(self.options.index(self.value) + step) % len(self.options)]
        return bool(step)

    def draw(self, width: int, focused: bool) -> Line:
        every = joined(
            styled(f"● {one}", "good") if one == self.value else styled(f"○ {one}", "faint")
            for one in self.options[:12]
        )
        return first_that_fits(
            width, every, [Span("‹ ", "faint"), Span(self.value, "good"), Span(" ›", "faint")]
        )


class Entry(Field):
    takes_text = True

    def __init__(
        self,
        label: str,
        key: str = "",
        placeholder: str = "",
        text: str = "",
        *,
        wide: bool = False,
        suggestions: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        super().__init__(label, key, wide=wide)
        self.buffer, self.placeholder, self._suggestions = TextBuffer(text), placeholder, suggestions

    @property
    def state(self) -> object:
        return self.text

    @property
    def text(self) -> str:
        return self.buffer.text.strip()

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.text.replace(",", " ").split())

    @property
    def number(self) -> int | None:
        if self.text and not (self.text.isdecimal() and len(self.text) < 7 and int(self.text)):
            raise InvalidInput(f'{self.label} is a number from 1 up, not "{self.text}".')
        return int(self.text) if self.text else None

    def _ghost(self) -> str:
        typed = self.buffer.text.rpartition(",")[2]
        if not typed or self.buffer.caret < len(self.buffer.text):
            return ""
        return next((word[len(typed) :] for word in self._suggestions() if word.startswith(typed)), "")

    def press(self, key: str) -> bool:
        if key in ("right", "tab") and (ghost := self._ghost()):
            self.buffer.insert(ghost)
            return True
        return self.buffer.press(key)

    def draw(self, width: int, focused: bool) -> Line:
        if focused:
            line = self.buffer.draw(width, self._ghost() if self.buffer.text else self.placeholder)
            return [Span(span.text, f"field {span.tone}") for span in fit(line, width)]
        line = clip(styled(self.text) if self.text else styled(self.placeholder, "faint"), width)
        room = width - width_of(line)
        blank = " " + "╌" * room if room < width else "╌" * room
        return [*line, Span(blank[:room], "edge")]
