"""The log viewer: it opens at the end, follows, searches, wraps, and switches between tries."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeReason, Try
from batchdeck.operations.queries.details import Logs, TryLog, logs_of
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame.page import Page, Tabs
from batchdeck.tui.frame.pane import Pane, notice
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.figures import glyph
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import Line, Span, gap, highlighted, joined, split, spread, styled, text_of
from batchdeck.tui.kit.text_buffer import TextBuffer
from batchdeck.tui.pages.log_window import Position, Window, nearest_match, read_window
from batchdeck.tui.subjects import NodeOf, Selection, Unseen

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_SIDEWAYS = 20


def open_logs(deck: "Dashboard", subject: InstanceRow | NodeOf | Unseen | JobRecord) -> None:
    node = subject.name if isinstance(subject, NodeOf) else None
    subject = subject.row if isinstance(subject, NodeOf) else subject
    ref = f"{subject.name}@last" if isinstance(subject, JobRecord) else subject.id
    deck.open(LogPage(deck, Tabs({"Log": partial(LogPane, deck, ref, node)}), [subject.name]))


class LogPage(Page):
    def turn_tab(self, step: int) -> None:
        assert isinstance(self.pane, LogPane)
        self.pane.turn_try(step)


@dataclass(frozen=True)
class Reading:
    logs: Logs
    shown: TryLog | None
    window: Window


def _outcome(attempt: Try) -> str:
    if attempt.ended_at is None:
        return "running"
    return (
        "success"
        if attempt.exit_code == 0 and not attempt.reason
        else "skipped"
        if attempt.reason == NodeReason.WHEN
        else "failed"
    )


def _most_telling(found: Logs, node: str | None) -> TryLog | None:
    """The try that failed, or else one that is running, or else the last."""
    latest = found.chosen(node)
    wanted = ("failed", "running") if not found.row.instance.successful else ()
    telling = (one for outcome in wanted for one in latest if _outcome(one.attempt) == outcome)
    return next(telling, latest[-1] if latest else None)


class LogPane(Pane[Reading]):
    not_hinted = ("logs", "next_match")

    def __init__(self, deck: "Dashboard", ref: str | int, node: str | None = None) -> None:
        super().__init__(deck)
        self._ref, self._node = ref, node
        self._try_id: int | None = None  # None: whichever tells most, as the run goes on
        self._reading: Reading | None = None
        self._top: Position | None = None  # None: following the end
        self._wrap, self._sideways = True, 0
        self._width = deck.size.width - 4
        self._typing: TextBuffer | None = None
        self._needle = ""
        self._match: int | None = None
        self._searching = Lane(deck.background)

    def question(self) -> Callable[[], Reading]:
        ref, node, try_id = self._ref, self._node, self._try_id
        shape = self._top and self._top.offset, 2 * self.height, self._width if self._wrap else None

        def read() -> Reading:
            found = logs_of(self.context, ref)
            shown = next((one for one in found.tries if one.attempt.id == try_id), None) or _most_telling(
                found, node
            )
            return Reading(
                found, shown, read_window(shown.log, *shape) if shown else Window([], [], 0, True, True)
            )

        return read

    def accept(self, answer: Reading) -> None:
        self._reading, self._ref = answer, answer.logs.row.id
        self.seconds_fresh = 0.3 if answer.shown and answer.shown.attempt.ended_at is None else 10

    def selection(self) -> Selection:
        return Selection(self._reading and self._reading.logs.row)

    def _first(self, window: Window) -> int:
        last = max(len(window.lines) - self.height, 0)
        return last if self._top is None else min(bisect_left(window.positions, self._top), last)

    def _visible(self) -> list[Line]:
        window = self._reading.window if self._reading else None
        return window.lines[self._first(window) :][: self.height] if window else []

    def draw(self, width: int, height: int) -> list[Line]:
        resized = width - 2 != self._width or height - 1 > self.height
        self._width, self.height = width - 2, max(height - 1, 1)
        if resized:
            self.reload()
        if self.error or not (reading := self._reading):
            return notice(self.error or "Loading…", width, height, "bad" if self.error else "faint")
        if not reading.shown:
            row, children = reading.logs.row, reading.logs.children
            subjobs = "\nIts subjobs have logs of their own; o lists them." if children else ""
            state = f"It is {row.status_word}" + (f": {row.why}" if row.why else "")
            return notice(f"Nothing has run, so there is no log.\n{state}.{subjobs}", width, height)
        lines = [
            [gap(), *highlighted(split(line, self._sideways)[1] if self._sideways else line, self._needle)]
            for line in self._visible()
        ]
        return [*lines, *[[]] * (self.height - len(lines)), self._status(reading, width)]

    def _status(self, reading: Reading, width: int) -> Line:
        size = reading.window.size
        where = (
            styled("● following", "good")
            if self._top is None
            else styled(f"{self._top.offset * 100 // max(size, 1)}%", "quiet")
        )
        right = [
            *joined(
                [[] if self._wrap else styled("not wrapped", "quiet"), styled(_size(size), "quiet"), where],
                " · ",
            ),
            gap(),
        ]
        if self._typing:
            left = [Span(" / ", "key"), *self._typing.draw(width // 2)]
        elif self._needle:
            left = [
                Span(" / ", "key"),
                Span(self._needle, "code"),
                Span("  searching…" if self._searching.waiting else "  n next, N previous", "faint"),
            ]
        else:
            left = []
        return spread(left, right, width)

    def summary(self, width: int) -> Line:
        if not self._reading or not (shown := self._reading.shown):
            return []
        attempt, tries = shown.attempt, self._reading.logs.tries
        index = styled(f"log {tries.index(shown) + 1} of {len(tries)}", "quiet")
        ending = attempt.reason or (f"exit {attempt.exit_code}" if attempt.exit_code else _outcome(attempt))
        return joined(
            [
                [glyph(_outcome(attempt)), gap(), Span(attempt.node, "bold")],
                styled(ending, glyph(_outcome(attempt)).tone),
                styled(f"run {attempt.run}, try {attempt.number}", "quiet"),
                index if len(tries) > 1 and width > 56 else [],
            ],
            " · ",
        )

    def extent(self) -> tuple[float, float]:
        if not self._reading or not (window := self._reading.window).positions:
            return 0, 1
        first = self._first(window)
        after = (
            window.positions[first + self.height].offset
            if first + self.height < len(window.positions)
            else window.size
        )
        return window.positions[first].offset / max(window.size, 1), after / max(window.size, 1)

    def move(self, lines: int) -> None:
        if not self._reading or not (window := self._reading.window).positions:
            return
        last = max(len(window.lines) - self.height, 0)
        first = max(min(self._first(window) + lines, last), 0)
        self._stay_at(None if first == last and window.at_end and lines >= 0 else window.positions[first])
        if (first < self.height and not window.at_start) or (
            last - first < self.height and not window.at_end
        ):
            self.reload()

    def _stay_at(self, top: Position | None) -> None:
        """Once someone scrolls, the try no longer changes under them."""
        self._top = top
        if top and self._reading and self._reading.shown:
            self._try_id = self._reading.shown.attempt.id

    def _jump(self, top: Position | None) -> None:
        self._stay_at(top)
        self.reload()

    def do_top(self) -> None:
        self._jump(Position(0))

    def do_bottom(self) -> None:
        self._jump(None)

    def do_follow(self) -> None:
        window = self._reading.window if self._reading else None
        self._jump(
            window.positions[self._first(window)]
            if self._top is None and window and window.positions
            else None
        )

    def do_wrap(self) -> None:
        self._wrap, self._sideways = not self._wrap, 0
        self._jump(self._top and Position(self._top.offset))

    def do_scroll_left(self) -> None:
        self._sideways = max(self._sideways - _SIDEWAYS, 0)

    def do_scroll_right(self) -> None:
        if not self._wrap:
            self._sideways += _SIDEWAYS

    def do_copy_text(self) -> None:
        self.deck.copy("\n".join(map(text_of, self._visible())))

    def _show_try(self, try_id: int) -> None:
        self._try_id, self._match = try_id, None
        self._searching.drop()
        self._jump(None)

    def turn_try(self, step: int) -> None:
        if self._reading and self._reading.shown:
            ids = [one.attempt.id for one in self._reading.logs.tries]
            self._show_try(ids[(ids.index(self._try_id or self._reading.shown.attempt.id) + step) % len(ids)])

    def do_choose_try(self) -> None:
        if not (reading := self._reading):
            return
        items = [
            Item(
                f"{glyph(_outcome(one)).text} {one.node}",
                partial(self._show_try, one.id),
                note=f"run {one.run}, try {one.number}: {_outcome(one)}",
            )
            for one in (each.attempt for each in reading.logs.tries)
        ]
        items += [
            Item(f"subjob #{one.id}", partial(open_logs, self.deck, Unseen(one.id)), note=one.status.value)
            for one in reading.logs.children
        ]
        self.deck.open(
            Menu(
                self.deck,
                "Logs",
                items,
                start=reading.logs.tries.index(reading.shown) if reading.shown else 0,
            )
        )

    def do_search(self) -> None:
        self._typing = TextBuffer()

    def takes(self, key: str) -> bool:
        if not (typing := self._typing):
            return False
        if key in ("enter", "escape", "ctrl+c"):
            self._typing, self._needle, self._match = None, typing.text if key == "enter" else "", None
            self._find(backwards=self._top is None)
        elif typing.press(key):
            self._needle = typing.text
        return True

    def paste(self, text: str) -> None:
        if self._typing:
            self._typing.insert(text)

    def step_back(self) -> bool:
        had_needle, self._needle = bool(self._needle), ""
        self._searching.drop()
        return had_needle

    def do_next_match(self) -> None:
        self._find(backwards=False)

    def do_last_match(self) -> None:
        self._find(backwards=True)

    def _find(self, *, backwards: bool) -> None:
        if not self._needle or not self._reading or not (shown := self._reading.shown):
            return
        needle, match, top = self._needle, self._match, self._top
        self._searching.ask(
            partial(nearest_match, shown.log, needle, match, top, backwards), partial(self._found, needle)
        )

    def _found(self, needle: str, found: tuple[int, int] | None) -> None:
        if found is None:
            self.deck.say(f'"{needle}" is not in this log.', warning=True)
        else:
            self._match = found[0]
            self._jump(Position(found[1]))


def _size(size: int) -> str:
    for unit, factor in (("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size} B"
