"""The log viewer: it opens at the end, follows, searches, wraps, and switches between tries."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import Try
from batchdeck.operations.queries.details import Logs, TryLog, logs_of, logs_of_subjob
from batchdeck.operations.queries.grep.search import FoundLine
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame.page import Page, PageServices, Tabs
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.figures import dotted, notice
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import (
    Line,
    Span,
    gap,
    highlighted,
    padded,
    split,
    spread,
    styled,
    text_of,
)
from batchdeck.tui.kit.text_buffer import TextBuffer
from batchdeck.tui.pages.log_tries import ending_in_words, outcome_of, try_to_show, why_no_log
from batchdeck.tui.pages.log_window import Match, Position, Window, nearest_match, read_window
from batchdeck.tui.statuses import glyph
from batchdeck.tui.subjects import NodeOf, Selection, Unseen, ref_of

_SIDEWAYS = 20
_NO_LOG = Window([], [], size=0, at_start=True, at_end=True)


def open_logs(services: PageServices, subject: InstanceRow | NodeOf | Unseen | JobRecord | FoundLine) -> None:
    if isinstance(subject, FoundLine):
        tabs = Tabs({"Log": partial(LogPane.at_line, services, subject)})
        services.open(LogPage(services, tabs, subject.row.name))
        return
    node = None
    if isinstance(subject, NodeOf):
        node, subject = subject.name, subject.row
    tabs = Tabs({"Log": partial(LogPane, services, ref_of(subject), node)})
    services.open(LogPage(services, tabs, subject.name))


class LogPage(Page):
    """It has one tab, so the keys for tabs turn to other tries."""

    def turn_tab(self, step: int) -> None:
        assert isinstance(self.pane, LogPane)
        self.pane.turn_try(step)


@dataclass(frozen=True)
class Reading:
    logs: Logs
    subjob: Logs | None  # the one that explains the instance or the node, if any does
    shown: TryLog | None
    window: Window

    @property
    def tries(self) -> list[TryLog]:
        return [*self.logs.tries, *(self.subjob.tries if self.subjob else ())]

    def position_of(self, shown: TryLog) -> int:
        return [entry.attempt.id for entry in self.tries].index(shown.attempt.id)

    def owner_of(self, attempt: Try) -> InstanceRow:
        if self.subjob and attempt.instance_id == self.subjob.row.id:
            return self.subjob.row
        return self.logs.row

    def name_of(self, attempt: Try) -> str:
        owner = self.owner_of(attempt)
        if owner is self.logs.row:
            return attempt.node
        return f"{owner.job.name}: {attempt.node}"


class LogPane(Pane[Reading]):
    not_hinted = ("logs", "next_match")

    def __init__(self, services: PageServices, ref: str | int, node: str | None = None) -> None:
        super().__init__(services)
        self._open_logs = partial(open_logs, services)  # of a subjob
        self._ref, self._node = ref, node
        self._try_id: int | None = None  # None: whichever tells most, as the run goes on
        self._reading: Reading | None = None
        self._top: Position | None = None  # None: following the end
        self._wrap = True
        self._sideways = 0  # cells hidden at the left, while lines are not wrapped
        self._width = services.size.width - 4
        self._typing: TextBuffer | None = None
        self._needle = ""
        self._match: int | None = None
        self._searching = Lane(services.background)

    @classmethod
    def at_line(cls, services: PageServices, line: FoundLine) -> "LogPane":
        """Return a pane that opens on a line that a search found, with the match picked out."""
        pane = cls(services, line.row.id, line.attempt.node)
        pane._try_id = line.attempt.id
        pane._top, pane._match = Position(line.offset), line.offset
        pane._needle = line.text[line.start : line.end]
        return pane

    def question(self) -> Callable[[], Reading]:
        ref, node, try_id = self._ref, self._node, self._try_id
        around = self._top.offset if self._top else None
        most = 2 * self.height
        wrap_at = self._width if self._wrap else None
        subjob_before = self._reading.subjob if self._reading else None

        def read() -> Reading:
            logs = logs_of(self.context, ref)
            if try_id and subjob_before:  # a chosen try stays, though the run may have gone on
                subjob: Logs | None = logs_of(self.context, subjob_before.row.id)
            else:
                subjob = logs_of_subjob(self.context, logs, node)
            shown = try_to_show(logs, node, try_id)
            is_own_chosen = shown is not None and shown.attempt.id == try_id
            if subjob and not is_own_chosen:
                shown = try_to_show(subjob, None, try_id) or shown
            if shown is None:
                return Reading(logs, subjob, None, _NO_LOG)
            return Reading(logs, subjob, shown, read_window(shown.log, around, most, wrap_at))

        return read

    def accept(self, answer: Reading) -> None:
        self._reading = answer
        self._ref = answer.logs.row.id  # a job's last instance may be another by the next look
        is_growing = answer.shown and answer.shown.attempt.ended_at is None
        self.seconds_fresh = 0.3 if is_growing else 10

    def selection(self) -> Selection:
        if self._reading is None:
            return Selection()
        return Selection(self._reading.logs.row)

    @property
    def _window(self) -> Window:
        return self._reading.window if self._reading else _NO_LOG

    @property
    def _shown(self) -> TryLog | None:
        return self._reading.shown if self._reading else None

    @property
    def shown_try(self) -> tuple[InstanceRow, Try] | None:
        """Return the try on screen, with its instance, which may be a subjob."""
        if not self._reading or not self._shown:
            return None
        return self._reading.owner_of(self._shown.attempt), self._shown.attempt

    def _last_top(self) -> int:
        """Return the index of the first line on screen when the window's end is in view."""
        return max(len(self._window.lines) - self.height, 0)

    def _first(self) -> int:
        """Return the index in the window of the first line on screen."""
        if self._top is None:
            return self._last_top()
        return min(bisect_left(self._window.positions, self._top), self._last_top())

    def _visible(self) -> list[Line]:
        first = self._first()
        return self._window.lines[first : first + self.height]

    def draw(self, width: int, height: int) -> list[Line]:
        resized = width - 2 != self._width or height - 1 > self.height
        self._width, self.height = width - 2, max(height - 1, 1)
        if resized:
            self.reload()
        if self.error or not self._reading:
            return self.placeholder_lines(width, height)
        if not self._shown:
            return notice(why_no_log(self._reading.logs), width, height)
        lines = [self._draw_line(line) for line in self._visible()]
        status = spread(self._search_status(width), [*self._position_status(), gap()], width)
        return [*padded(lines, self.height), status]

    def _draw_line(self, line: Line) -> Line:
        if self._sideways:
            _, line = split(line, self._sideways)
        return [gap(), *highlighted(line, self._needle)]

    def _search_status(self, width: int) -> Line:
        if self._typing:
            return [Span(" / ", "key"), *self._typing.draw(width // 2)]
        if not self._needle:
            return []
        advice = "searching…" if self._searching.waiting else "n next, N previous"
        return [Span(" / ", "key"), Span(self._needle, "code"), Span(f"  {advice}", "faint")]

    def _position_status(self) -> Line:
        size = self._window.size
        parts = []
        if not self._wrap:
            parts.append(styled("not wrapped", "quiet"))
        parts.append(styled(_size(size), "quiet"))
        if self._top is None:
            parts.append(styled("● following", "good"))
        else:
            parts.append(styled(f"{self._top.offset * 100 // max(size, 1)}%", "quiet"))
        return dotted(*parts)

    def summary(self, width: int) -> Line:
        if not self._reading or not self._shown:
            return []
        attempt, tries = self._shown.attempt, self._reading.tries
        mark = glyph(outcome_of(attempt).value)
        parts = [
            [mark, gap(), Span(self._reading.name_of(attempt), "bold")],
            styled(ending_in_words(attempt), mark.tone),
            styled(f"run {attempt.run}, try {attempt.number}", "quiet"),
        ]
        if self._shown.part:  # how the try ended is not how the part did
            parts[:2] = [[Span(self._shown.part, "bold")]]
        if len(tries) > 1 and width > 56:
            position = self._reading.position_of(self._shown)
            parts.append(styled(f"log {position + 1} of {len(tries)}", "quiet"))
        return dotted(*parts)

    def extent(self) -> tuple[float, float]:
        window, first = self._window, self._first()
        if not window.positions:
            return 0, 1
        start, end = window.positions[first].offset, window.size
        if first + self.height < len(window.positions):
            end = window.positions[first + self.height].offset
        size = max(window.size, 1)
        return start / size, end / size

    def move(self, lines: int) -> None:
        window, last = self._window, self._last_top()
        if not window.positions:
            return
        first = clamp(self._first() + lines, 0, last)
        if first == last and window.at_end and lines >= 0:
            self._stay_at(None)
        else:
            self._stay_at(window.positions[first])
        short_above = first < self.height and not window.at_start
        short_below = last - first < self.height and not window.at_end
        if short_above or short_below:
            self.reload()

    def _stay_at(self, top: Position | None) -> None:
        """Stay at a position, or for None follow the end. Once someone scrolls, the try stays too."""
        self._top = top
        if top and self._shown:
            self._try_id = self._shown.attempt.id

    def _jump(self, top: Position | None) -> None:
        self._stay_at(top)
        self.reload()

    def do_top(self) -> None:
        self._jump(Position(0))

    def do_bottom(self) -> None:
        self._jump(None)

    def do_follow(self) -> None:
        if self._top is None and self._window.positions:
            self._jump(self._window.positions[self._first()])
        else:
            self._jump(None)

    def do_wrap(self) -> None:
        self._wrap = not self._wrap
        self._sideways = 0
        if self._top:
            self._stay_at(Position(self._top.offset))  # the start of its line
        self.reload()

    def do_scroll_left(self) -> None:
        self._sideways = max(self._sideways - _SIDEWAYS, 0)

    def do_scroll_right(self) -> None:
        if not self._wrap:
            self._sideways += _SIDEWAYS

    def do_copy_text(self) -> None:
        self.services.copy("\n".join(map(text_of, self._visible())))

    def _show_try(self, try_id: int) -> None:
        self._try_id, self._match = try_id, None
        self._searching.drop()
        self._jump(None)

    def turn_try(self, step: int) -> None:
        if self._reading and self._shown:
            ids = [try_log.attempt.id for try_log in self._reading.tries]
            index = ids.index(self._try_id or self._shown.attempt.id)
            self._show_try(ids[(index + step) % len(ids)])

    def do_choose_try(self) -> None:
        if not self._reading:
            return
        reading = self._reading
        items = [self._try_item(reading, try_log.attempt) for try_log in reading.tries]
        for child in reading.logs.children:
            choose = partial(self._open_logs, Unseen(child.id))
            items.append(Item(f"subjob #{child.id}", choose, note=child.status.value))
        start = reading.position_of(self._shown) if self._shown else 0
        self.services.open(Menu("Logs", items, start=start))

    def _try_item(self, reading: Reading, attempt: Try) -> Item:
        outcome = outcome_of(attempt).value
        return Item(
            f"{glyph(outcome).text} {reading.name_of(attempt)}",
            partial(self._show_try, attempt.id),
            note=f"run {attempt.run}, try {attempt.number}: {outcome}",
        )

    def do_search(self) -> None:
        self._typing = TextBuffer()

    @property
    def is_typing(self) -> bool:
        return self._typing is not None

    def takes(self, key: str) -> bool:
        if not self._typing:
            return False
        if key == "enter":
            self._end_typing(self._typing.text)
        elif key in ("escape", "ctrl+c"):
            self._end_typing("")
        elif self._typing.press(key):
            self._needle = self._typing.text
        return True

    def _end_typing(self, needle: str) -> None:
        self._typing = self._match = None
        self._needle = needle
        self._find(backwards=self._top is None)

    def paste(self, text: str) -> None:
        if self._typing:
            self._typing.insert(text)
            self._needle = self._typing.text

    def step_back(self) -> bool:
        had_needle, self._needle = bool(self._needle), ""
        self._searching.drop()
        return had_needle

    def do_next_match(self) -> None:
        self._find(backwards=False)

    def do_last_match(self) -> None:
        self._find(backwards=True)

    def _find(self, *, backwards: bool) -> None:
        if self._needle and self._shown:
            search = partial(nearest_match, self._shown.log, self._needle, self._match, self._top, backwards)
            self._searching.ask(search, partial(self._found, self._needle))

    def _found(self, needle: str, match: Match | None) -> None:
        if match is None:
            self.services.say(f'"{needle}" is not in this log.', warning=True)
        else:
            self._match = match.offset
            self._jump(Position(match.show_from))


def _size(size: int) -> str:
    for unit, factor in (("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size} B"
