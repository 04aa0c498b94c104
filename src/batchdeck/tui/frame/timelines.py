"""The drawing of time that the Timeline, the Baselines and `batchdeck timeline` share."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from batchdeck.model.instances import Status
from batchdeck.model.legs import Leg
from batchdeck.model.text import elsewhere, non_empty
from batchdeck.model.timelines import Doing, GroupUse, RunBar, Window, round_length, ticks
from batchdeck.model.times import DAY, HOUR, MINUTE, SECOND, format_duration, local
from batchdeck.operations.queries.baselines import BaselineRow
from batchdeck.operations.queries.timelines import Bar, GroupHolders, Timeline
from batchdeck.tui.kit.columns import WIDE
from batchdeck.tui.kit.spans import Line, Span, fit, gap, joined, spread, styled, width_of
from batchdeck.tui.statuses import badge, glyph, look_of, spelled_out

Cell = tuple[str, str]  # a character and its tone

_WAITING = {Doing.WAITING: ("░", "faint"), Doing.QUEUED: ("░", "up")}
_RUNNING = "■"
_EARLIER = "□"
_OVER_USUAL = "▓"
_USUAL_END = ("╵", "quiet")
_FORECAST = ("▒", "down")
_NOW = ("│", "busy")
_DEADLINE = "▼"
_TICK = "╷"
_HEIGHTS = "▁▂▃▄▅"  # well short of the full block, which then stands out without colour
_MOSTLY_FULL = 1 / 3  # of a cell's time
_TICK_WIDTH = 7


def legend(width: int) -> Line:
    """Return what the cells mean, as far as that fits."""
    cells = {
        "waits": _WAITING[Doing.WAITING],
        "queued": _WAITING[Doing.QUEUED],
        "runs": (_RUNNING, "good"),
        "over usual": (_OVER_USUAL, "warn"),
        "forecast": _FORECAST,
        "earlier run": (_EARLIER, "quiet"),
        "critical path": ("◆", "up"),
    }
    parts = [[Span(*cell), Span(f" {meaning}", "quiet")] for meaning, cell in cells.items()]
    while parts and width_of(joined(parts)) > width:
        parts.pop()
    return joined(parts)


class Band:
    """One line of cells across a window. What is laid on later covers what was there."""

    def __init__(self, window: Window, width: int) -> None:
        self._window, self._width = window, width
        self._cells: list[Cell | None] = [None] * width

    def fill(self, start: int, end: int, cell: Cell) -> None:
        for x in self._window.cells_of(start, end, self._width):
            self._cells[x] = cell

    def put(self, x: int, cell: Cell) -> None:
        self._cells[x] = cell

    def mark(self, moment: int, cell: Cell) -> None:
        self.fill(moment, moment, cell)

    def mark_if_free(self, moment: int, cell: Cell) -> None:
        if not self._cells[self._window.cell_of(moment, self._width)]:
            self.mark(moment, cell)

    def label(self, moment: int, mark: str, text: str, tone: str) -> bool:
        """Write a mark at a moment and a text after it, or else before it. Say whether there was room."""
        if not self._window.holds(moment):
            return False
        x = self._window.cell_of(moment, self._width)
        for start, whole in ((x, mark + text), (x - len(text), text + mark)):
            end = start + len(whole)
            if start >= 0 and end <= self._width and not any(self._cells[max(start - 1, 0) : end + 1]):
                self._cells[start:end] = [(letter, tone) for letter in whole]
                return True
            if mark == _TICK:  # a time before its tick would be read as the next one's
                break
        return False

    def line(self, empty: Cell = (" ", "")) -> Line:
        by_tone = groupby((cell or empty for cell in self._cells), key=lambda cell: cell[1])
        return [Span("".join(letter for letter, _ in cells), tone) for tone, cells in by_tone]


@dataclass(frozen=True)
class Scale:
    """A window across so many cells."""

    window: Window
    width: int
    now: int
    zone: str

    @property
    def cell_length(self) -> int:
        return self.window.length // self.width

    @property
    def step(self) -> int:
        """Return the round length that is nearest to a cell's."""
        return round_length(self.cell_length * 2 // 3)

    def clock(self, moment: int) -> str:
        form = "%H:%M:%S" if self.step < MINUTE else "%H:%M"
        return format(local(moment, self.zone), form)

    def _band(self) -> Band:
        return Band(self.window, self.width)

    def _with_now(self, band: Band) -> Line:
        band.mark_if_free(self.now, _NOW)
        return band.line()

    def axis(self, deadlines: Iterable[int] = (), cursor: int | None = None) -> Line:
        """Return the times. The cursor, now and the deadlines go first, and ticks take what is left."""
        band = self._band()
        if cursor is not None:
            band.label(cursor, "▲", self.clock(cursor), "pill")
        band.label(self.now, _NOW[0], "now", "busy bold")
        for deadline in deadlines:
            if not band.label(deadline, _DEADLINE, f"{local(deadline, self.zone):%H:%M}", "warn"):
                band.mark_if_free(deadline, (_DEADLINE, "warn"))
        step = round_length(self.window.length * _TICK_WIDTH // self.width)
        if step < MINUTE:
            step = round_length(self.window.length * (_TICK_WIDTH + 3) // self.width)
        for moment in ticks(self.window, step, self.zone):
            band.label(moment, _TICK, self._tick_name(moment, step), "quiet")
        return band.line()

    def _tick_name(self, moment: int, step: int) -> str:
        then = local(moment, self.zone)
        if step < MINUTE:
            return f"{then:%H:%M:%S}"
        if (then.hour, then.minute) == (0, 0):
            return f"{then:%b %d}"
        return f"{then:%H:%M}"

    def use(self, group: GroupUse) -> Line:
        """Return a column for each cell, as high as the group's mean use. It is tinted if that ran out."""
        band = self._band()
        for x, load in group.by_cell(self.window, self.width).items():
            height = _HEIGHTS[min(int(load.mean * len(_HEIGHTS)), len(_HEIGHTS) - 1)]
            if load.full >= _MOSTLY_FULL:
                height = "█"
            band.put(x, (height, "warn" if load.full else "busy"))
        return self._with_now(band)

    def bar(self, bar: Bar, leg: Leg | None = None) -> Line:
        """Return an instance's runs and its forecast. A `leg` gives the forecast even of one that failed."""
        band, prediction = self._band(), bar.row.prediction
        for phase in (phase for run in bar.runs for phase in run.phases if phase.doing in _WAITING):
            if phase.end - phase.start >= self.cell_length // 2:  # a shorter wait would only be clutter
                band.fill(phase.start, phase.end, _WAITING[phase.doing])
        if leg:
            self._forecast(band, leg.start, leg.end)
        elif prediction and prediction.starts_at and prediction.at:
            self._forecast(band, prediction.starts_at, prediction.at)
        for run in bar.runs:
            self._run(band, bar, run)
        return self._with_now(band)

    def _forecast(self, band: Band, start: int, end: int) -> None:
        if end > self.now:
            band.fill(max(start, self.now), end, _FORECAST)

    def _run(self, band: Band, bar: Bar, run: RunBar) -> None:
        tone = look_of(run.status.value).tone
        working = [phase for phase in run.phases if phase.doing == Doing.RUNNING]
        usual = bar.row.instance.run.usual
        is_present = run is bar.runs[-1]
        for phase in working:
            band.fill(phase.start, phase.end, (_RUNNING if is_present else _EARLIER, tone))
        if not is_present or run.started_at is None or usual is None:
            return
        usual_end = run.started_at + usual
        band.mark_if_free(usual_end, _USUAL_END)
        # Half a cell later, so that a few seconds over do not look like a cell's worth.
        over_from = usual_end + self.cell_length // 2
        for phase in working:
            if phase.end > over_from:
                band.fill(max(phase.start, over_from), phase.end, (_OVER_USUAL, _tone_when_over(tone)))

    def times_of(self, leg: Leg) -> Line:
        if status_of(leg) == "dry":
            return styled("dry run", "quiet")
        return styled(f"{local(leg.start, self.zone):%H:%M}-{local(leg.end, self.zone):%H:%M}", "quiet")

    def path(self, baseline: BaselineRow, legs: Sequence[Leg]) -> Line:
        """Return some legs of a critical path, with the deadline."""
        band = self._band()
        for leg in legs:
            self._forecast(band, leg.start, leg.end)
        for leg in legs:
            if leg.start < self.now:
                band.fill(leg.start, min(leg.end, self.now), (_RUNNING, look_of(status_of(leg)).tone))
        band.mark(baseline.deadline, (_DEADLINE, look_of(baseline.state.value).tone))
        return self._with_now(band)


def _tone_when_over(tone: str) -> str:
    return "bad" if tone == "bad" else "warn"


def status_of(leg: Leg) -> str:
    """Return the word for its look. Only a result that can be relied on looks like a success."""
    instance = leg.step.instance
    if instance is None:
        return Status.WAITING.value
    if instance.successful and instance.dry_run:
        return "dry"
    if instance.successful and instance.run.stale:
        return "stale"
    return instance.status.value


def _brief(length: int) -> str:
    """Return a length, without its seconds from ten minutes on, and its minutes from two days on."""
    if length >= 2 * DAY:
        return format_duration(length - length % HOUR)
    if length >= 10 * MINUTE:
        return format_duration(length - length % MINUTE)
    return format_duration(length)


def _without_middle(name: str, width: int) -> str:
    """Return a name that fits. It keeps its end, as the jobs of a family differ there."""
    if len(name) <= width:
        return name
    head = (width - 1) // 2
    return f"{name[:head]}…{name[head + 1 - width :]}"


class Picture:
    """The lines of a timeline, each with a name, a band and a note."""

    def __init__(self, timeline: Timeline, width: int) -> None:
        self._timeline = timeline
        self._critical_ids: Collection[int] = timeline.critical_ids
        self._is_wide = width >= WIDE
        self.names_width = min(max(width // 4, 21), 38)
        self._notes_width = 30 if self._is_wide else 13
        cells = max(width - self.names_width - self._notes_width - 2, 8)
        self.scale = Scale(timeline.window, cells, timeline.now, timeline.zone)

    def _line(self, name: Line, band: Line, note: Line, indent: int = 0) -> Line:
        return [*fit(name, self.names_width - indent), gap(), *band, gap(), *fit(note, self._notes_width)]

    def period(self) -> str:
        """Return the window in words. Across a change of the clocks, each end has its own zone."""
        first, last = (local(moment, self.scale.zone) for moment in self.scale.window)
        start, end = (self.scale.clock(moment) for moment in self.scale.window)
        if first.utcoffset() != last.utcoffset():
            start += f" {first:%Z}"
        if first.date() != last.date():
            end = f"{last:%a %m-%d} {end}"
        return f"{first:%a %Y-%m-%d} {start} to {end} {last:%Z}"

    def axis(self, title: str, cursor: int | None = None) -> Line:
        deadlines = [baseline.deadline for baseline in self._timeline.baselines]
        figures = "RAN" if self._is_wide else "RAN   OVER"
        return self._line(
            styled(title, "quiet bold"), self.scale.axis(deadlines, cursor), styled(figures, "quiet bold")
        )

    def group(self, group: GroupUse) -> Line:
        peak = group.peak
        name = spread(
            styled(group.name, "bold"), styled(f"{peak.used}/{peak.places}", "quiet"), self.names_width
        )
        return self._line(name, self.scale.use(group), self._note_of_group(group))

    def _note_of_group(self, group: GroupUse) -> Line:
        """Return for how long it was full in all and, if there is room, its longest spell."""
        spells = group.full
        if not spells:
            return []
        note = styled(f"full {_brief(group.time_full)}", "warn")
        if self._is_wide:
            start, end = map(self.scale.clock, max(spells, key=lambda spell: spell.length))
            note.append(Span(f" at {start}" if start == end else f": {start}-{end}", "warn"))
            if len(spells) > 1:
                note.append(Span(f" +{len(spells) - 1}", "quiet"))
        return note

    def baseline(self, row: BaselineRow) -> Line:
        name = [glyph(row.state.value), gap(), Span(row.baseline.name, "bold")]
        if sum(other.baseline == row.baseline for other in self._timeline.baselines) > 1:
            name = spread(name, styled(f"{row.day:%m-%d}", "faint"), self.names_width)
        note = badge(row.state.value)
        if row.slack is not None and self._is_wide:
            side = "late" if row.slack < 0 else "to spare"
            note.append(Span(f", {_brief(abs(row.slack))} {side}", "quiet"))
        return self._line(name, self.scale.path(row, row.critical_path), note)

    def leg(self, baseline: BaselineRow, leg: Leg, bar: Bar | None, indent: int) -> Line:
        name = [glyph(status_of(leg)), gap(), Span(leg.step.job)]
        band = self.scale.bar(bar, leg) if bar else self.scale.path(baseline, [leg])
        return self._line(name, band, self.scale.times_of(leg), indent)

    def instance(self, bar: Bar) -> Line:
        row = bar.row
        beside: Line = []
        if row.id in self._critical_ids:
            beside.append(Span("◆", "up"))
        slot = Span(f" {self._slot(bar)}", "faint")
        room = self.names_width - 2  # after the glyph
        if self._is_wide or len(row.job.name) + width_of([*beside, slot]) < room:
            beside.append(slot)
        if beside:
            room -= width_of(beside) + 1
        name = [glyph(row.status_word), gap(), Span(_without_middle(row.job.name, room))]
        return self._line(spread(name, beside, self.names_width), self.scale.bar(bar), self._note(bar))

    def _slot(self, bar: Bar) -> str:
        """Return the slot's time, or its date if that is not the window's."""
        slot, window = bar.row.instance.slot, self.scale.window
        form = "%H:%M" if window.last - DAY < slot or window.holds(slot) else "%m-%d"
        return format(local(slot, self.scale.zone), form)

    def _note(self, bar: Bar) -> Line:
        latest = bar.latest_run_in(self.scale.window)
        if latest is None:
            return self._note_of_waiting(bar)
        run, effort = latest
        usual = bar.row.instance.run.usual
        over = effort.over(usual)
        tone = "warn" if over > max((usual or 0) // 2, SECOND) else "faint"
        figures = [Span(f"{_brief(effort.ran):5}")]
        if over >= SECOND and not self._is_wide:
            figures.append(Span(f"+{_brief(over)}", tone))
        elif effort.waited:
            figures.append(Span(f"░{_brief(effort.waited)}", "quiet"))
        if usual and self._is_wide:
            figures.append(Span(f"usually {_brief(usual)}", tone))
        if len(bar.runs) > 1 and self._is_wide:
            figures.append(Span(f"run {run.number}", "quiet"))
        return [span for figure in figures for span in (figure, gap())][:-1]

    def _note_of_waiting(self, bar: Bar) -> Line:
        row = bar.row
        if row.prediction and row.prediction.at:
            return styled(f"→{self.scale.clock(row.prediction.at)}", "quiet")
        if self._is_wide:
            return styled(row.why, "faint")
        return styled(spelled_out(str(row.instance.waiting_for or "")), "faint")


def holders_line(group: GroupHolders) -> Line:
    """Return a group's use at one moment, with the jobs that held its places."""
    places_by_job = Counter(holding.job for holding in group.seen)
    names = [job if places == 1 else f"{job} ({places})" for job, places in places_by_job.items()]
    tone = "warn" if group.used >= group.places else "quiet"
    who = ", ".join(non_empty(*names, elsewhere(group.hidden, "node")))
    return [Span(group.name, "bold"), Span(f" {group.used}/{group.places}  ", tone), Span(who)]
