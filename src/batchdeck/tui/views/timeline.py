"""View 8: what ran when. It knows the order of all instances, and holds the bars near the cursor."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from batchdeck.model.filters import INSTANCE_FILTER
from batchdeck.model.legs import Leg
from batchdeck.model.timelines import ALL_TIME, Order, Window, rounded_down, window_named
from batchdeck.model.times import MINUTE
from batchdeck.operations.queries import timelines
from batchdeck.operations.queries.baselines import BaselineRow
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.timelines import Bar, Question, Timeline
from batchdeck.tui.dialogs.timelines import TimeForm
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.frame.table_pane import Answer, TablePane, TableState
from batchdeck.tui.frame.timelines import Picture, legend
from batchdeck.tui.kit.columns import Column, Sort
from batchdeck.tui.kit.figures import dotted, guide
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, Span, gap, split, styled, width_of
from batchdeck.tui.kit.table import GUTTER
from batchdeck.tui.services import PaneServices
from batchdeck.tui.subjects import Unseen
from batchdeck.tui.views.baselines import baseline_aside
from batchdeck.tui.views.time_cursor import TimeCursor

_ORDERS = (
    (Order.START, "Start", "s"),
    (Order.LENGTH, "Length", "l"),
    (Order.LATENESS, "Lateness against usual", "u"),
)
_FIRST, _LAST = 0, -1  # of the instances


@dataclass(frozen=True)
class AtHand:
    """A timeline, and where the table's rows lie among all its instances."""

    timeline: Timeline
    before: int  # instances above those that have rows
    after: int


class TimelinePane(TablePane[AtHand]):
    name = "timeline"
    vocabulary = INSTANCE_FILTER
    default_sort = Sort(Order.START.value)
    empty = "Nothing ran or waited then.\n< and > move in time, - zooms out, and 0 goes to the last work."
    not_hinted = ("toggle", "mark", "problems")
    do_columns = do_sort = None  # type: ignore[assignment]  # its orders are no columns

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        self.width = services.size.width - 2
        self._values = StoredValues(services)
        self._window: Window | None = None  # None: it follows the last stretch of work
        self._time = TimeCursor(services)
        self._start = _FIRST
        self._ids: Sequence[int] = ()  # of the last answer
        self._pictures: dict[int, Picture] = {}  # by width
        self._groups: dict[tuple[int, int], list[Line]] = {}  # their lines, by width and height

    def columns(self) -> Sequence[Column]:
        """Return the orders. Each row draws itself, so none of these has a cell."""
        return [Column(order.value, lambda _: "", order=order.value) for order in Order]

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    # Fetching

    def start_over(self, delay: float = 0, at: int = _FIRST) -> None:
        self._start = at
        super().start_over(delay)

    def question(self) -> Callable[[], Answer[AtHand]]:
        state = self.state()
        order = Order(state.order.name) if state.order else Order.START
        asked = Question(self._window, state.filter, order, self._time.moment if self._time.narrows else None)
        return partial(self._fetch, state, asked, self._start)

    def fetch(self, state: TableState) -> Answer[AtHand]:
        return self._fetch(state, Question(filter=state.filter), _FIRST)

    def _fetch(self, state: TableState, asked: Question, start: int) -> Answer[AtHand]:
        timeline = timelines.timeline(self.context, asked)
        ids = timeline.ids
        middle = _cursor_among(ids, state.held, start)
        reach = 2 * state.height
        before = max(middle - reach, 0)
        shown = ids[before : middle + reach]
        # Baselines stand above the first instance, and only a whole picture has them.
        is_whole = not (before or asked.filter or asked.holding_at is not None)
        baselines = timeline.baselines if is_whole else ()
        opened = [row for row in baselines if state.opened.get(_key_of(row))]
        on_paths = [leg.step.instance.id for row in opened for leg in row.critical_path if leg.step.instance]
        bars = timelines.bars(self.context, list(dict.fromkeys([*shown, *on_paths])))

        rows = []
        for baseline in baselines:
            rows += self._baseline_rows(baseline, bars, is_open=baseline in opened)
        rows += [
            Row(key, bars[key].row, line=partial(self._bar_line, bars[key])) for key in shown if key in bars
        ]
        at_hand = AtHand(timeline, before, len(ids) - before - len(shown))
        return Answer(rows, len(ids), start_on=ids[middle] if ids else None, extra=at_hand)

    def _baseline_rows(self, baseline: BaselineRow, bars: Mapping[int, Bar], *, is_open: bool) -> list[Row]:
        key, path = _key_of(baseline), baseline.critical_path
        rows = [Row(key, baseline, open=is_open, line=lambda _: self._picture.baseline(baseline))]
        for leg in path if is_open else ():
            bar = bars.get(leg.step.instance.id) if leg.step.instance else None
            prefix = guide(last=leg is path[-1])
            line = partial(self._leg_line, baseline, leg, bar, width_of(prefix))
            subject = bar.row if bar else baseline
            rows.append(Row((key, leg.step.job, leg.step.slot), subject, key, prefix=prefix, line=line))
        return rows

    def accept(self, answer: Answer[AtHand]) -> None:
        self._pictures.clear()
        self._groups.clear()
        super().accept(answer)
        self._ids = answer.extra.timeline.ids if answer.extra else ()
        self._time.look_up()

    def departed(self, answer: Answer[AtHand]) -> Collection[Hashable]:
        listed = {row.key for row in answer.rows}
        if answer.extra:
            listed.update(answer.extra.timeline.ids)
        off_screen = [key for key in self._ids if key not in listed]  # `*` marks those too
        return {*self.table.keys_within(lambda key: key not in listed), *off_screen}

    def move(self, lines: int) -> None:
        self._time.has_the_strip = False
        super().move(lines)
        self._look_ahead()

    def keep_up(self) -> None:
        super().keep_up()
        if not self.error:
            self._look_ahead()

    def _look_ahead(self) -> None:
        """Fetch other bars before the screen reaches the end of those at hand."""
        table, at_hand = self.table, self.answer.extra
        if not at_hand or self.lane.waiting:
            return
        margin = table.height // 2
        short_above = at_hand.before and table.top < margin
        short_below = at_hand.after and table.rows_below < margin
        if short_above or short_below:
            self.reload()

    def do_top(self) -> None:
        if self.answer.extra and self.answer.extra.before and not self.table.marks.ranging:
            self.start_over()
        else:
            super().do_top()

    def do_bottom(self) -> None:
        if self.answer.extra and self.answer.extra.after and not self.table.marks.ranging:
            self.start_over(at=_LAST)
        else:
            super().do_bottom()

    def do_mark_all(self) -> None:
        if self.answer.extra:
            known = {row.key: row.subject for row in self.table.rows}
            ids = self.answer.extra.timeline.ids
            self.table.marks.toggle_all({key: known.get(key) or Unseen(key) for key in ids})

    def do_problems(self) -> None:
        self.bar.toggle("is:problem")

    def do_order(self) -> None:
        items = [Item(title, partial(self._sort, Sort(order.value)), key) for order, title, key in _ORDERS]
        self.services.open(Menu("Sort by", items))

    # Moving in time

    @property
    def _shown(self) -> Window:
        """Return the window that was last asked for."""
        return self._window or self._picture.scale.window

    def _show(self, window: Window | None) -> None:
        window = window and window.within(ALL_TIME)
        self._window = window
        if window and self._time.moment is not None and not window.holds(self._time.moment):
            self._time.drop()
        self.come_back()

    def _zoom(self, factor: float) -> None:
        if self.answer.extra:
            self._show(self._shown.zoomed(factor, self._focus()))

    def _focus(self) -> int:
        """Return the moment that matters: the time cursor, the start of the cursor's row, or the middle."""
        if self._time.moment is not None:
            return self._time.moment
        subject = self.selection().current
        if isinstance(subject, InstanceRow):
            started_at = subject.instance.run.started_at
            if started_at and self._shown.holds(started_at):
                return started_at
        return self._shown.first + self._shown.length // 2

    def do_zoom_in(self) -> None:
        self._zoom(0.5)

    def do_zoom_out(self) -> None:
        self._zoom(2)

    def _pan(self, direction: int) -> None:
        if self.answer.extra:
            self._show(self._shown.shifted(direction * self._shown.length // 2))

    def do_pan_back(self) -> None:
        self._pan(-1)

    def do_pan_on(self) -> None:
        self._pan(1)

    def do_last_work(self) -> None:
        self._time.drop()
        self._window = None
        self.start_over()

    def do_go_to_time(self) -> None:
        if self.answer.extra:
            self.services.open(TimeForm(self._go_to))

    def _go_to(self, text: str) -> None:
        pulse = self.services.pulse
        window = window_named(text, pulse.zone, pulse.now)
        if window.length > MINUTE:
            self._show(window)
        else:
            self._point_at(window.first)

    def _step(self, direction: int) -> None:
        if not self.answer.extra:
            return
        scale = self._picture.scale
        moment = rounded_down(self._focus(), scale.step, scale.zone)
        if self._time.moment is not None:
            moment += direction * scale.step
        self._point_at(moment)

    def do_time_back(self) -> None:
        self._step(-1)

    def do_time_on(self) -> None:
        self._step(1)

    def _point_at(self, moment: int) -> None:
        moment = clamp(moment, ALL_TIME.first, ALL_TIME.last)
        self._time.point_at(moment)
        if not self._shown.holds(moment):
            self._show(self._shown.centred_on(moment))
        if self._time.narrows:
            self.start_over()

    def do_holders(self) -> None:
        if not self.answer.extra:
            return
        if self._time.moment is None:
            self._point_at(self._focus())
        self._time.narrows = not self._time.narrows
        self.start_over()

    def step_back(self) -> bool:
        if self._time.moment is None or self.table.marks.subjects():
            return super().step_back()
        self._time.drop()
        self.reload()
        return True

    # Drawing

    @property
    def _picture(self) -> Picture:
        assert self.answer.extra
        if self.width not in self._pictures:
            self._pictures[self.width] = Picture(self.answer.extra.timeline, self.width - GUTTER - 1)
        return self._pictures[self.width]

    def _bar_line(self, bar: Bar, _width: int) -> Line:
        return self._picture.instance(bar)

    def _leg_line(self, baseline: BaselineRow, leg: Leg, bar: Bar | None, indent: int, _width: int) -> Line:
        return self._picture.leg(baseline, leg, bar, indent)

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.answer.extra:
            filter_bar, _titles, *notice = super().draw(width, height)
            return [filter_bar, *notice]
        self.width = width
        if (width, height) not in self._groups:
            self._groups[width, height] = self._draw_groups(max(height // 4, 1))
        groups = self._groups[width, height]
        filter_bar, _titles, *rows = super().draw(width, height - len(groups))
        axis = self._picture.axis(self._title(), self._time.moment)
        return [filter_bar, *groups, self._pointable(axis), *rows]

    def _draw_groups(self, most: int) -> list[Line]:
        """Return the use of the groups. If there are too many, those that were full for longest stay."""
        assert self.answer.extra
        groups = self.answer.extra.timeline.groups
        fullest = sorted(groups, key=lambda group: -group.time_full)[:most]
        kept = {group.name for group in fullest}
        return [self._pointable(self._picture.group(group)) for group in groups if group.name in kept]

    def _pointable(self, line: Line) -> Line:
        """Return a line above the table, on whose band a click puts the time cursor."""
        picture = self._picture
        scale = picture.scale
        name, rest = split(line, picture.names_width + 1)
        band, note = split(rest, scale.width)
        letters = [(letter, span.tone) for span in band for letter in span.text]
        moments = (scale.window.middle_of(x, scale.width) for x in range(scale.width))
        cells = [
            Span(letter, tone, partial(self._clicked_at, moment))
            for (letter, tone), moment in zip(letters, moments, strict=True)
        ]
        return [gap(GUTTER), *name, *cells, *note]

    def _clicked_at(self, moment: int) -> None:
        scale = self._picture.scale
        self._point_at(max(rounded_down(moment, min(scale.step, MINUTE), scale.zone), scale.window.first))

    def _title(self) -> str:
        if self._time.narrows and self._time.moment is not None:
            return f"HOLDERS AT {self._picture.scale.clock(self._time.moment)}"
        sort = self.table.sorted_by or Sort(Order.START.value)
        return f"BY {sort.column.upper()}"

    def count(self) -> Line:
        if not self.answer.extra:
            return []
        timeline = self.answer.extra.timeline
        number = styled(f"{len(timeline.ids):,}{'+' * timeline.has_more}", "quiet")
        if self.bar.text or self.bar.editing or self.table.marks.subjects():
            return number
        return dotted(legend(self.width - width_of(number) - 15), number)

    def summary(self, width: int) -> Line:
        if not self.answer.extra:
            return []
        period = Span(f" {self._picture.period()} ", "bold", self.do_go_to_time)
        return [Span("‹", "key", self.do_pan_back), period, Span("›", "key", self.do_pan_on)]

    def extent(self) -> tuple[float, float]:
        at_hand = self.answer.extra
        if not at_hand:
            return super().extent()
        return self.table.extent(at_hand.before, at_hand.after)

    def aside(self, width: int, height: int) -> Aside:
        if self._time.has_the_strip and not (self.error or self.bar.editing):
            return self._time.aside(width, height)
        return super().aside(width, height)

    def describe(self, subject: Any, width: int, height: int) -> Aside:
        if isinstance(subject, BaselineRow):
            return baseline_aside(subject)
        return super().describe(subject, width, height)


def _cursor_among(ids: Sequence[int], held: Row | None, start: int) -> int:
    """Return the index of the instance that the cursor is on, or that it is to start on."""
    if held is None:
        return start % max(len(ids), 1)
    if held.key in ids:
        return ids.index(held.key)
    return 0


def _key_of(baseline: BaselineRow) -> Hashable:
    return baseline.baseline.name, baseline.day


TABS = {"Timeline": TimelinePane}
