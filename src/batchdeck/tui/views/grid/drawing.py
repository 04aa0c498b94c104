"""How the grid looks: its headings, its rows and its legend."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial

from batchdeck.model.grid import Cell, Scale, percent_ok
from batchdeck.model.instances import slow_beyond
from batchdeck.model.jobs import JobState
from batchdeck.model.text import count
from batchdeck.model.times import DAY, HOUR
from batchdeck.tui.kit.columns import WIDE
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, Span, first_that_fits, fit, gap, joined, styled, tinted
from batchdeck.tui.kit.table import fold_arrow
from batchdeck.tui.statuses import duration, glyph
from batchdeck.tui.views.grid.rows import GridRow

_ROOM_FOR_NUMBERS = 3  # a column of this width takes two digits and a space
_OK_WIDTH = 5
_USUAL_WIDTH = 8
_BARS = "▁▂▃▄▅▆▇"
_USUAL_BAR = 3  # so that a steady job has a low, even line, and a slow run stands out
_NAME_TONES = ("title", "", "quiet", "quiet")  # by depth
_SATURDAY = 5
_LEGEND = {
    "retried": "retried",
    "forced_success": "forced",
    "stale": "stale",
    "slow": "slow",
    "canceled": "canceled",
}
_LONGER_LEGEND = {"success": "ok", "failed": "failed", "running": "running", "waiting": "waiting", **_LEGEND}
_WHOLE_LEGEND = {**_LONGER_LEGEND, "failure_ignored": "ignored", "not_due": "not due", "dry": "dry run"}


@dataclass(frozen=True)
class Widths:
    name: int
    step: int  # of one column
    columns: int  # how many fit
    sparkline: int  # with 0, the usual duration is left out too


def widths_for(width: int, longest_name: int, scale: Scale) -> Widths:
    is_wide = width >= WIDE
    name = clamp(longest_name + 7, 18, 38 if is_wide else 25)
    step = _ROOM_FOR_NUMBERS if is_wide else 2
    sparkline = 14 if is_wide else 6
    room = width - name - _OK_WIDTH
    figures = _USUAL_WIDTH + sparkline + 2
    if scale.unit == DAY:
        return Widths(name, step, max((room - figures) // step, 1), sparkline)
    spare = room - figures - scale.length * step
    if spare >= 0:
        return Widths(name, step, scale.length, min(sparkline + spare, scale.length))
    return Widths(name, 2, clamp(room // 2, 1, scale.length), 0)


def legend(width: int) -> Line:
    def line(words: Mapping[str, str]) -> Line:
        return joined([glyph(result), Span(f" {word}", "quiet")] for result, word in words.items())

    return first_that_fits(width, line(_WHOLE_LEGEND), line(_LONGER_LEGEND), line(_LEGEND))


def headings(widths: Widths, scale: Scale, columns: range, cursor: int, top: GridRow) -> list[Line]:
    """Return a line that names some of the columns in full, and one with a letter or number for each."""
    workflow = top.jobs[0].workflow if top.depth else ""  # its own row has scrolled away
    corner = styled(f" {_corner(scale)}", "quiet bold")
    if scale.unit == DAY and widths.step < _ROOM_FOR_NUMBERS:
        upper = _every_other_date(corner, widths, scale, columns)
    else:
        upper = [*fit(corner, widths.name), Span(_landmarks(widths.step, scale, columns), "quiet")]
    lower = fit(styled(f"   {workflow}", "faint"), widths.name)
    for column in columns:
        tone = "quiet"
        if column == cursor:
            tone = "title"
        elif scale.unit == DAY and scale.date_of(column).weekday() >= _SATURDAY:
            tone = "faint"
        lower.append(Span(_label(scale, column, widths.step), tone))
    lower.append(Span("OK".rjust(_OK_WIDTH), "quiet bold"))
    if widths.sparkline:
        lower.append(Span("USUALLY".rjust(_USUAL_WIDTH + 1), "quiet bold"))
    return [upper, lower]


def _corner(scale: Scale) -> str:
    if scale.unit == DAY:
        return "SLOT DATES"
    if scale.unit == HOUR:
        return f"HOURS {scale.day:%a %m-%d}"
    return f"MINUTES {scale.day:%m-%d}"


def _every_other_date(corner: Line, widths: Widths, scale: Scale, columns: range) -> Line:
    """Number as many days as fit, the last among them, as in `Dec 28  30  1 Jan`."""
    numbered = columns[::-2][::-1]
    days = [scale.date_of(column) for column in numbered]
    first, last = days[0], days[-1]
    month = f"{first:%b} "
    indent = widths.name + columns.index(numbered[0]) * widths.step - len(month)
    text = month + "".join(str(day.day).ljust(2 * widths.step) for day in days).rstrip()
    if last.month != first.month:
        text += f" {last:%b}"
    return [*fit(corner, indent), Span(text, "quiet")]


def _landmarks(step: int, scale: Scale, columns: range) -> str:
    text = ""
    for index, column in enumerate(columns):
        name = _landmark(scale, column)
        if name:
            text = text.ljust(index * step) + name
    return text


def _landmark(scale: Scale, column: int) -> str:
    """Return the name of a Monday, a third hour or a tenth minute, and nothing for other columns."""
    if scale.unit == DAY:
        day = scale.date_of(column)
        return f"{day:%b} {day.day}" if day.weekday() == 0 else ""
    every = 3 if scale.unit == HOUR else 10
    return f"{scale.time_of(column):%H:%M}" if column % every == 0 else ""


def _label(scale: Scale, column: int, step: int) -> str:
    if scale.unit == DAY:
        day = scale.date_of(column)
        return f"{day.day:>2} " if step == _ROOM_FOR_NUMBERS else f"{day:%a}"[0] + " "
    time = scale.time_of(column)
    number = f"{time.hour if scale.unit == HOUR else time.minute:02}"
    return f"{number} " if step == _ROOM_FOR_NUMBERS else f"{number[1]} "


def name_of(row: GridRow, width: int, *, is_current: bool, fold: Callable[[], None]) -> Line:
    name = styled(row.name, _NAME_TONES[row.depth])
    if row.depth == 0:
        name.append(Span(f" {len(row.jobs):,}", "faint"))
    elif row.depth == 1 and row.jobs[0].state != JobState.ACTIVE.value:
        name = [glyph(row.jobs[0].state), gap(), *name]
    edge = Span("▌", "busy") if is_current else gap()
    line = fit([edge, gap(row.depth), fold_arrow(row.open, fold), *name], width - 1)
    if is_current:
        return tinted(line, "cursor")
    return line


def cells_of(
    row: GridRow,
    cells: Mapping[int, Cell] | None,  # None until they are fetched
    columns: range,
    step: int,
    *,
    cursor: int | None,
    marked: Collection[int],
    click: Callable[[int], None],
) -> Line:
    nothing = Span(" ") if cells is None or (row.depth == 0 and row.open) else Span("·", "edge")
    line = [gap()]
    for column in columns:
        cell = cells.get(column) if cells else None
        shape = glyph(cell.worst) if cell else nothing
        text, tone = shape.text.rjust(step - 1) + " ", shape.tone
        if column in marked:
            tone = "up marked"
            if column == columns[-1] or column + 1 not in marked:
                text = text[:-1] + "]"
            if column == columns[0] or column - 1 not in marked:
                text = _after_a_bracket(line, text, step)
        if column == cursor:
            tone = "danger" if shape.tone == "bad" else "pill"
        line.append(Span(text, tone, partial(click, column)))
    return line


def _after_a_bracket(line: Line, text: str, step: int) -> str:
    """Put `[` before a cell's text. A narrow cell has no room, so it takes the space of the one before."""
    if step == _ROOM_FOR_NUMBERS:
        return "[" + text[1:]
    last = line.pop()
    line.append(Span(last.text[:-1], last.tone, last.click))
    return "[" + text


def figures_of(
    row: GridRow, cells: Mapping[int, Cell], usual: int | None, columns: range, sparkline: int
) -> Line:
    """Return how often it ended well on these columns, how long it usually takes, and how long it did."""
    shown = [cells[column] for column in columns if column in cells]
    if row.depth == 0:
        return _trouble(row.problems, shown)
    line = fit(_rate(percent_ok(shown)), _OK_WIDTH, right=True)
    if sparkline:
        line += [Span(duration(usual).rjust(_USUAL_WIDTH) + " ", "quiet")]
        latest = [cells.get(column, Cell()).took for column in columns[-sparkline:]]
        line += [_bar(took, usual) for took in latest]
    return line


def _trouble(problems: int, cells: Collection[Cell]) -> Line:
    """Return a workflow's figures. What was canceled is seldom a problem, but must not pass for healthy."""
    line = styled(f" {count(problems, 'problem')}" if problems else "", "bad")
    canceled = sum(cell.counts["canceled"] for cell in cells)
    if canceled:
        line += [gap(), Span(f"{glyph('canceled').text} {canceled:,}", "warn")]
    return line


def _rate(percent: int | None) -> Line:
    if percent is None:
        return []
    if percent == 100:
        return styled("100%", "faint")
    return styled(f"{percent}%", "warn" if percent >= 80 else "bad")


def _bar(took: int | None, usual: int | None) -> Span:
    if took is None or usual is None:
        return gap()
    height = clamp(round(_USUAL_BAR * took / max(usual, 1)), 1, len(_BARS))
    is_slow = took > slow_beyond(usual)
    return Span(_BARS[height - 1], "warn" if is_slow else "busy")
