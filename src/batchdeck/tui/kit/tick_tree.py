"""A tree of things to tick, as a field of a form."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from batchdeck.tui.kit.fields import Field, tick_box
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, spread, tinted


@dataclass(frozen=True)
class Tick:
    key: Hashable
    line: Line
    inside: Sequence["Tick"] = ()  # if it has any, it stands for them all
    open: bool = True

    def leaves(self) -> Iterator[Hashable]:
        if not self.inside:
            yield self.key
        for tick in self.inside:
            yield from tick.leaves()


class TickTree(Field):
    def __init__(self, label: str, key: str, *, ticked: bool) -> None:
        super().__init__(label, key, wide=True)
        self.roots: Sequence[Tick] = ()
        self.flipped: set[Hashable] = set()  # those that differ from how they all began
        self.cursor = 0
        self._at_first = ticked
        self._opened: dict[Hashable, bool] = {}
        self._top = 0

    @property
    def state(self) -> object:
        return frozenset(self.flipped)

    def is_ticked(self, key: Hashable) -> bool:
        return (key in self.flipped) != self._at_first

    def rows(self) -> list[tuple[int, Tick]]:
        def walk(ticks: Sequence[Tick], depth: int) -> Iterator[tuple[int, Tick]]:
            for tick in ticks:
                yield depth, tick
                if self._opened.get(tick.key, tick.open):
                    yield from walk(tick.inside, depth + 1)

        return list(walk(self.roots, 0))

    def press(self, key: str) -> bool:
        if not (rows := self.rows()):
            return False
        self.cursor = min(self.cursor, len(rows) - 1)
        tick = rows[self.cursor][1]
        step = {"down": 1, "j": 1, "up": -1, "k": -1}.get(key, 0)
        if step and 0 <= self.cursor + step < len(rows):
            self.cursor += step
        elif key in (" ", "enter"):
            leaves = set(tick.leaves())
            wanted = not all(map(self.is_ticked, leaves))
            self.flipped = self.flipped - leaves if wanted == self._at_first else self.flipped | leaves
        elif key in ("left", "right"):
            self._opened[tick.key] = key == "right"
        else:
            return False
        return True

    def draw_rows(self, width: int, height: int, focused: bool, click: Callable[[str], None]) -> list[Line]:
        def clicked(index: int, key: str) -> None:
            self.cursor = index
            click(key)

        rows = self.rows()
        self.cursor = max(min(self.cursor, len(rows) - 1), 0)
        self._top = max(min(max(self._top, self.cursor - height + 1), self.cursor, len(rows) - height), 0)
        lines = []
        for index, (depth, tick) in enumerate(rows[self._top : self._top + height], self._top):
            states = set(map(self.is_ticked, tick.leaves()))
            is_open = self._opened.get(tick.key, tick.open)
            arrow = ("▾ " if is_open else "▸ ") if tick.inside else "  "
            turn = Span(arrow, "faint", partial(clicked, index, "left" if is_open else "right"))
            line = [
                gap(2 * depth),
                turn,
                tick_box(states.pop() if len(states) == 1 else None),
                gap(),
                *tick.line,
            ]
            below = len(rows) - index - 1 if index == self._top + height - 1 else 0
            line = spread(line, [Span(f"↓ {below:,} more", "faint")], width) if below else fit(line, width)
            line = tinted(line, "cursor") if focused and index == self.cursor else line
            lines.append(clickable(line, partial(clicked, index, " ")))
        return lines
