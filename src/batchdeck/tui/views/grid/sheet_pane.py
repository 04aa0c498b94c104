"""Keeping the grid's rows, and what its cursor is on, up to date."""

from collections.abc import Callable, Hashable, Sequence
from datetime import date
from functools import partial

from batchdeck.model.times import local
from batchdeck.operations.queries.grid import JobOrder
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.explaining import Explainer
from batchdeck.tui.frame.filtered_pane import PAUSE_IN_TYPING, FilteredPane
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.services import PaneServices
from batchdeck.tui.subjects import Selection
from batchdeck.tui.views.grid import drawing, rows
from batchdeck.tui.views.grid.aim import Aim, Target, find_target
from batchdeck.tui.views.grid.cursor import Axis, CellMarks, Columns
from batchdeck.tui.views.grid.rows import GridRow, Query, Sheet, fetch_sheet

_SECONDS_UNTIL_AT_REST = 0.06  # a cursor that moves on sooner has nothing looked up
_NEED_NO_TARGET = ("j", "k", "up", "down", "left", "right", " ", "V")


class SheetPane(FilteredPane[Sheet]):
    """Fetches the cells near the cursor as it moves, and looks up what a key would act on."""

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        self._values = StoredValues(services)
        self._explainer = Explainer(services)
        self._aiming = Lane(services.background)
        self._sheet: Sheet | None = None
        self._target: Target | None = None
        self._zones = {services.pulse.zone}
        self._longest_job_name = 0
        self._longest_inner_name = 0  # of the nodes and parts that are open
        self._lines = Axis(services.size.height)
        self._columns = Columns(self._today())
        self._marks = CellMarks()
        self._opened: dict[Hashable, bool] = {}
        self._seeks = 0
        self._starting_over = True
        self._expects_other_rows = True
        self._lay_out(services.size.width - 2)

    # Fetching

    def _today(self) -> date:
        """Return the latest date that has begun for any job."""
        return max(local(self.services.pulse.now, zone).date() for zone in self._zones)

    def question(self) -> Callable[[], Sheet]:
        query = Query(
            filter=self.bar.text,
            scale=self._columns.scale,
            columns=self._columns.shown,
            opened=dict(self._opened),
            reach=self._lines.size + 2,
            held=None if self._starting_over else self._row,
            column=self._columns.cursor,
            seeks=self._seeks,
            order=self._sheet.outline.order if self._sheet else JobOrder(),
        )
        return partial(fetch_sheet, self.context, query)

    def accept(self, answer: Sheet) -> None:
        if not self._sheet or answer.outline.order is not self._sheet.outline.order:
            self._zones |= {job.zone for job in answer.outline.matching}
            self._columns.keep_up_with(self._today())
            self._longest_job_name = max((len(job.name) for job in answer.outline.order.jobs), default=0)
        self._longest_inner_name = max((len(row.name) for row in answer.rows if row.depth > 1), default=0)
        cursor = answer.index_near(None if self._starting_over else self._row)
        if self._starting_over:
            self._lines.first = 0
        elif self._lines.first:
            self._lines.first += cursor - self._lines.cursor
        self._sheet = answer
        if answer.problem:
            topic, column = answer.problem
            cursor = answer.indexes[topic]
            self._opened.pop(answer.rows[cursor].parent, None)
            self._columns.move_to(column)
        elif self._seeks:
            self.services.say(_no_problem(answer))
        self._seeks, self._starting_over, self._expects_other_rows = 0, False, False
        self._lines.move_to(cursor, range(len(answer.rows)))
        self._lay_out(self._width)
        self._moved(delay=0)

    def failed(self, error: Exception) -> None:
        super().failed(error)
        self._seeks, self._expects_other_rows = 0, False
        if self._starting_over:  # the rows at hand answer another question
            self._sheet = self._target = None

    def keep_up(self) -> None:
        self._columns.keep_up_with(self._today())
        self._fill_in()
        super().keep_up()

    def _fill_in(self) -> None:
        """Fetch again if a cell has come on screen that is not at hand."""
        sheet = self._sheet
        if not sheet or self.lane.waiting or self.error:
            return
        has_columns = (sheet.query.scale, sheet.query.columns) == (self._columns.scale, self._columns.shown)
        if not has_columns or any(self._rows[index].key not in sheet.cells for index in self._shown):
            self.reload()

    def _change_rows(self, delay: float = 0) -> None:
        self._expects_other_rows = True
        self.reload(delay)

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    def filter_changed(self) -> None:
        self._starting_over = True
        self._marks.clear()  # or a key would take cells that the filter hides
        self._change_rows(PAUSE_IN_TYPING)

    # The cursor, and what it is on

    @property
    def _rows(self) -> Sequence[GridRow]:
        return self._sheet.rows if self._sheet else ()

    @property
    def _row(self) -> GridRow | None:
        return self._rows[self._lines.cursor] if self._rows else None

    @property
    def _shown(self) -> range:
        return self._lines.shown(range(len(self._rows)))

    def _aim(self) -> Aim | None:
        row = self._row
        if row is None or self._sheet is None:
            return None
        jobs = self._sheet.outline.matching
        return Aim(self._columns.scale, row.key, self._columns.cursor, self._marks.cells, row, jobs)

    def _moved(self, delay: float = _SECONDS_UNTIL_AT_REST) -> None:
        self._stretch_block()
        self._fill_in()
        aim = self._aim()
        if aim is None:
            self._aiming.drop()
            self._target = None
        else:
            self._aiming.ask(
                partial(find_target, self.context, aim), self._keep_target, self._lose_target, delay
            )

    def _keep_target(self, target: Target) -> None:
        self._target = target
        self._explainer.follow(target.selection.looked_at)

    def _lose_target(self, error: Exception) -> None:
        self._target = None
        self.failed(error)

    @property
    def ready(self) -> bool:
        return self.loaded and not self._expects_other_rows

    def is_ready_for(self, key: str) -> bool:
        knows_target = not self._aiming.waiting or (self._target and self._target.aim == self._aim())
        return self.ready and bool(knows_target or key in _NEED_NO_TARGET)

    def selection(self) -> Selection:
        return self._target.selection if self._target else Selection()

    def move(self, lines: int) -> None:
        self._go_to(self._lines.cursor + lines, self._columns.cursor)

    def _go_to(self, index: int, column: int) -> None:
        self._lines.move_to(index, range(len(self._rows)))
        self._columns.move_to(column)
        self._moved()

    def _stretch_block(self) -> None:
        if not self._marks.anchor or not self._sheet:
            return
        key, column = self._marks.anchor
        start = self._sheet.indexes.get(key)
        if start is None:
            self._marks.keep_block()
            return
        top, bottom = sorted((start, self._lines.cursor))
        left, right = sorted((column, self._columns.cursor))
        topics = rows.topics_of_block(self._rows[top : bottom + 1], self._rows[start])
        self._marks.stretch(topics, range(left, right + 1))

    def _lay_out(self, width: int) -> None:
        self._width = width
        longest_name = max(self._longest_job_name, self._longest_inner_name)
        self._widths = drawing.widths_for(width, longest_name, self._columns.scale)
        self._columns.resize(self._widths.columns)


def _no_problem(sheet: Sheet) -> str:
    text = "There is no problem in these columns."
    if any(cell.counts["canceled"] for row in sheet.cells.values() for cell in row.values()):
        text += " What was canceled blocks nothing; is:canceled lists it."
    return text
