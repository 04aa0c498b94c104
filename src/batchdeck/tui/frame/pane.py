"""A pane is what one tab holds. It fetches in a thread, and draws from what it fetched last."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.spans import Line, centred, styled, wrapped
from batchdeck.tui.subjects import Selection

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

T = TypeVar("T")


class Aside(NamedTuple):
    """What the strip under a pane says."""

    title: Line
    lines: list[Line]


class Pane(ABC, Generic[T]):
    """A method `do_NAME` makes the declared action NAME available in a pane."""

    has_aside = False
    not_hinted: Sequence[str] = ()  # actions that would only clutter its footer
    seconds_fresh = 5.0  # the clock alone changes what is true, so it is fetched again after this

    def __init__(self, deck: "Dashboard") -> None:
        self.deck = deck
        self.context = deck.context
        self.lane = Lane(deck.background)
        self.loaded = False
        self.error: str | None = None
        self.height = 20
        self._revision: int | None = None
        self._deferred: list[Callable[[], None]] = []

    @abstractmethod
    def question(self) -> Callable[[], T]:
        """What to run in a thread. It must not read state that keys change."""

    @abstractmethod
    def accept(self, answer: T) -> None: ...

    @abstractmethod
    def draw(self, width: int, height: int) -> list[Line]: ...

    @abstractmethod
    def move(self, lines: int) -> None: ...

    def reload(self, delay: float = 0) -> None:
        self._revision = self.deck.pulse.revision
        self.lane.ask(self.question(), self._answered, self.failed, delay)

    def keep_up(self) -> None:
        moved = self._revision != self.deck.pulse.revision
        if self.lane.has_rested(0.1 if moved else self.seconds_fresh):
            self.reload()

    def _answered(self, answer: T) -> None:
        self.error = None
        self.accept(answer)
        self.loaded = True
        self.catch_up()
        self.deck.rows_arrived()

    def failed(self, error: Exception) -> None:
        self.error, self.loaded = self.deck.error_text(error), True
        self._deferred.clear()
        self.deck.rows_arrived()

    @property
    def ready(self) -> bool:
        """Whether it shows what was last asked for."""
        return self.loaded

    def when_ready(self, step: Callable[[], None]) -> None:
        """A key typed ahead acts on the rows that are coming, not on those still showing."""
        self._deferred.append(step)
        self.catch_up()

    def catch_up(self) -> None:
        while self._deferred and self.ready:
            self._deferred.pop(0)()

    def selection(self) -> Selection:
        return Selection()

    def summary(self, width: int) -> Line:
        """For the right end of the panel's top edge."""
        return []

    def aside(self, width: int, height: int) -> Aside:
        return Aside([], [])

    def extent(self) -> tuple[float, float]:
        """The part of the whole that is on screen, from 0 to 1."""
        return 0, 1

    def takes(self, key: str) -> bool:
        """Whether it used the key, as when text is being typed."""
        return False

    def paste(self, text: str) -> None:
        """Only a pane with a text field uses it."""

    def step_back(self) -> bool:
        """Whether Esc had something to undo here."""
        return False

    def clear_marks(self) -> None:
        """Only a table has any."""

    def do_down(self) -> None:
        self.move(1)

    def do_up(self) -> None:
        self.move(-1)

    def do_half_down(self) -> None:
        self.move(self.height // 2)

    def do_half_up(self) -> None:
        self.move(-(self.height // 2))

    def do_page_down(self) -> None:
        self.move(self.height - 1)

    def do_page_up(self) -> None:
        self.move(1 - self.height)

    def do_top(self) -> None:
        self.move(-(1 << 40))

    def do_bottom(self) -> None:
        self.move(1 << 40)


def notice(text: str, width: int, height: int, tone: str = "quiet") -> list[Line]:
    """A few words in the middle of an empty pane."""
    lines = [line for part in text.splitlines() for line in wrapped(styled(part, tone), min(width, 70))]
    return [[]] * max((height - len(lines)) // 3, 0) + [centred(line, width) for line in lines]


class Document(Pane[T]):
    """Text that scrolls."""

    def __init__(self, deck: "Dashboard") -> None:
        super().__init__(deck)
        self.content: T | None = None
        self.top = 0
        self.lines: list[Line] = []
        self._written_for: int | None = None

    @abstractmethod
    def write(self, content: T, width: int) -> list[Line]: ...

    def accept(self, answer: T) -> None:
        if answer != self.content:
            self.content = answer
            self.rewrite()

    def rewrite(self) -> None:
        self._written_for = None

    def draw(self, width: int, height: int) -> list[Line]:
        self.height = height
        if self.error or self.content is None:
            return notice(self.error or "Loading…", width, height, "bad" if self.error else "faint")
        if self._written_for != width:
            self.lines, self._written_for = self.write(self.content, width - 1), width
        self.move(0)
        return [[*styled(" "), *line] for line in self.lines[self.top : self.top + height]]

    def move(self, lines: int) -> None:
        self.top = max(min(self.top + lines, len(self.lines) - self.height), 0)

    def extent(self) -> tuple[float, float]:
        total = max(len(self.lines), self.height)
        return self.top / total, (self.top + self.height) / total
