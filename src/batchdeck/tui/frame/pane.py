"""A pane is what one tab holds. It fetches in a thread, and draws from what it fetched last."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from batchdeck.model.times import near
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.figures import notice
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, gap
from batchdeck.tui.services import PaneServices
from batchdeck.tui.subjects import Selection

T = TypeVar("T")

LOADING = "Loading…"
_ALL_THE_WAY = 1 << 40  # more lines than any pane has


class Aside(NamedTuple):
    """What the strip under a pane says."""

    title: Line
    lines: list[Line]


class Pane(ABC, Generic[T]):
    """A method `do_NAME` makes the declared action NAME available in a pane."""

    has_aside = False
    not_hinted: Sequence[str] = ()  # actions that would only clutter its footer
    seconds_fresh = 5.0  # the clock alone changes what is true, so it is fetched again after this

    def __init__(self, services: PaneServices) -> None:
        self.services = services
        self.context = services.context
        self.lane = Lane(services.background)
        self.loaded = False
        self.error: str | None = None
        self.height = 20
        self._revision: int | None = None

    @abstractmethod
    def question(self) -> Callable[[], T]:
        """Return what to run in a thread. It must not read state that keys change."""

    @abstractmethod
    def accept(self, answer: T) -> None:
        """Keep what the question returned, to draw from."""

    @abstractmethod
    def draw(self, width: int, height: int) -> list[Line]: ...

    @abstractmethod
    def move(self, lines: int) -> None: ...

    def reload(self, delay: float = 0) -> None:
        self._revision = self.services.pulse.revision
        self.lane.ask(self.question(), self._answered, self.failed, delay)

    def come_back(self) -> None:
        """Fetch again, because what it last showed may be long out of date."""
        self.reload()

    def keep_up(self) -> None:
        """Fetch again if the store has changed, or if what is shown has grown old."""
        pulse = self.services.pulse
        if self._revision != pulse.revision:
            is_due = self.lane.has_rested(0.1)
        else:
            is_due = self.lane.has_grown_old(self.seconds_fresh, at_rest=pulse.is_at_rest and not self.ticks)
        if is_due:
            self.reload()

    @property
    def ticks(self) -> bool:
        """Say whether it shows something that changes by the second, such as a growing log."""
        return self.seconds_fresh <= 1

    def _answered(self, answer: T) -> None:
        self.error = None
        self.accept(answer)
        self.loaded = True
        self.services.rows_arrived()

    def failed(self, error: Exception) -> None:
        self.error, self.loaded = self.services.error_text(error), True
        self.services.drop_typed_ahead()  # they would act on the old rows
        self.services.rows_arrived()

    @property
    def ready(self) -> bool:
        """Say whether it shows what was last asked for."""
        return self.loaded

    def is_ready_for(self, key: str) -> bool:
        """Say whether it knows what this key would act on."""
        return self.ready

    def when(self, moment: int | None) -> str:
        if not moment:
            return ""
        return near(moment, self.services.pulse.now, self.services.pulse.zone)

    def placeholder_lines(self, width: int, height: int) -> list[Line]:
        """Return what to draw while there is an error, or no answer yet."""
        if self.error:
            return notice(self.error, width, height, "bad")
        return notice(LOADING, width, height, "faint")

    def selection(self) -> Selection:
        return Selection()

    def summary(self, width: int) -> Line:
        """Return a few words for the right end of the panel's top edge."""
        return []

    def aside(self, width: int, height: int) -> Aside:
        return Aside([], [])

    def extent(self) -> tuple[float, float]:
        """Return the part of the whole that is on screen, from 0 to 1."""
        return 0, 1

    @property
    def is_typing(self) -> bool:
        """Say whether a text field has the keys."""
        return False

    def takes(self, key: str) -> bool:
        """Say whether it used the key itself, as when text is being typed."""
        return False

    def paste(self, text: str) -> None:
        """Take pasted text, if the pane has a text field."""

    def step_back(self) -> bool:
        """Undo something for Esc, and say whether there was anything."""
        return False

    def clear_marks(self) -> None:
        """Drop the marks, which only a table has."""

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
        self.move(-_ALL_THE_WAY)

    def do_bottom(self) -> None:
        self.move(_ALL_THE_WAY)


class Document(Pane[T]):
    """Text that scrolls."""

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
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
            return self.placeholder_lines(width, height)
        if self._written_for != width:
            self.lines, self._written_for = self.write(self.content, width - 1), width
        self.move(0)
        return [[gap(), *line] for line in self.lines[self.top : self.top + height]]

    def move(self, lines: int) -> None:
        self.top = clamp(self.top + lines, 0, len(self.lines) - self.height)

    def extent(self) -> tuple[float, float]:
        total = max(len(self.lines), self.height)
        return self.top / total, (self.top + self.height) / total
