"""The grid's pane: what its keys and clicks do, and its lines on the screen."""

from functools import partial

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import quoted
from batchdeck.model.grid import Scale
from batchdeck.model.instances import MOST_MADE_AT_ONCE
from batchdeck.model.text import count
from batchdeck.model.times import DAY, MINUTE
from batchdeck.tui.dialogs.exports import ExportDialog
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.figures import dotted, notice
from batchdeck.tui.kit.spans import Line, clickable, styled
from batchdeck.tui.views.grid import drawing, rows, strip
from batchdeck.tui.views.grid.aim import Target
from batchdeck.tui.views.grid.rows import PROBLEMS, GridRow, Sheet
from batchdeck.tui.views.grid.sheet_pane import SheetPane

_LINES_ABOVE = 3  # the filter and two of headings


class GridPane(SheetPane):
    name = "jobs"  # it shares their saved filters
    vocabulary = rows.GRID_FILTER
    empty = "No job is deployed.\nPut a file in jobs/, and press D."
    not_hinted = ("copy", "edit")

    # Moving

    def _clicked(self, index: int, column: int | None = None) -> None:
        """Answer a click on a cell, or with no column on a name. A second click opens it."""
        self.bar.end()
        if index == self._lines.cursor and column is None:
            self.do_fold()
        elif (index, column) == (self._lines.cursor, self._columns.cursor) and self.is_ready_for("enter"):
            self.do_toggle()
        else:
            self._go_to(index, self._columns.cursor if column is None else column)

    def _arrow_clicked(self, index: int) -> None:
        self._go_to(index, self._columns.cursor)
        self.do_fold()

    def do_scroll_left(self) -> None:
        self._go_to(self._lines.cursor, self._columns.cursor - 1)

    def do_scroll_right(self) -> None:
        self._go_to(self._lines.cursor, self._columns.cursor + 1)

    def do_earlier(self) -> None:
        self._turn(-1)

    def do_later(self) -> None:
        self._turn(1)

    def _turn(self, step: int) -> None:
        if self._columns.scale.unit != DAY:
            self._marks.clear()
        self._columns.turn(step)
        self._lay_out(self._width)
        self._moved()

    def do_next_problem(self) -> None:
        self._seeks = 1
        self._change_rows()

    def do_last_problem(self) -> None:
        self._seeks = -1
        self._change_rows()

    # Opening rows and cells

    def do_toggle(self) -> None:
        row, target = self._row, self._target
        if row is None or target is None:
            return
        if len(target.members) > 1 and row.depth > 0:
            self._open_cell(row, target)
        elif row.open is None:
            self.services.perform("logs")
        else:
            self.do_fold()

    def _open_cell(self, row: GridRow, target: Target) -> None:
        scale = self._columns.scale
        if scale.unit == MINUTE:
            self.services.show_instances("id:" + ",".join(str(member.id) for member in target.members))
            return
        finer = scale.inside(self._columns.cursor, row.jobs[0].zone)
        self._show_scale(finer, finer.column_of(target.slot))

    def _show_scale(self, scale: Scale, column: int) -> None:
        self._marks.clear()
        self._columns.show(scale, column)
        self._lay_out(self._width)
        self._change_rows()

    def do_fold(self) -> None:
        """Open or close the row. One with nothing inside closes the row that holds it."""
        row = self._row
        if row is None:
            return
        if row.open is None:
            self._opened[row.parent] = False
        else:
            self._opened[row.key] = not row.open
        self._change_rows()

    def do_fold_all(self) -> None:
        workflows = [row for row in self._rows if row.depth == 0]
        wanted = not any(row.open for row in workflows)
        self._opened |= {row.key: wanted for row in workflows}
        self._change_rows()

    def step_back(self) -> bool:
        if self._marks.cells or self._marks.anchor:
            self.clear_marks()
        elif self._columns.scale.unit != DAY:
            self._show_scale(*self._columns.scale.outside())
        elif self.bar.text:
            self.bar.set("")
        else:
            return False
        return True

    # Marks

    def clear_marks(self) -> None:
        self._marks.clear()
        self._moved(delay=0)

    def do_mark(self) -> None:
        row = self._row
        if self._marks.anchor:
            self._marks.keep_block()
        elif row:
            self._marks.toggle(row.topics, self._columns.cursor)
            self._moved(delay=0)

    def do_mark_range(self) -> None:
        if self._marks.anchor:
            self._marks.keep_block()
        elif self._row:
            self._marks.anchor = self._row.key, self._columns.cursor
            self._moved(delay=0)

    def do_mark_all(self) -> None:
        topics, columns = rows.topics_of_jobs(self._rows), self._columns.shown
        if len(topics) * len(columns) > MOST_MADE_AT_ONCE:
            raise InvalidInput(f"At most {MOST_MADE_AT_ONCE:,} cells can be marked; narrow the filter.")
        before = self._marks.cells
        self._marks.clear()
        self._marks.stretch(topics, columns)
        self._marks.keep_block()
        if self._marks.cells == before:
            self._marks.clear()
        self._moved(delay=0)

    def do_problems(self) -> None:
        self.bar.toggle(PROBLEMS)

    def do_export(self) -> None:
        row, jobs = self._row, self._sheet.outline.order.jobs if self._sheet else ()
        ids = {topic.job_id for topic in self._marks.cells}
        chosen = [job for job in jobs if job.id in ids] or (row.jobs if row else ())
        names = ",".join(sorted(quoted(job.name) for job in chosen))
        self.services.open(ExportDialog(self.services, f"job:{names}" if names else ""))

    # Drawing

    def draw(self, width: int, height: int) -> list[Line]:
        self._lay_out(width)
        self.height = self._lines.size = max(height - _LINES_ABOVE, 1)
        self._lines.move_to(self._lines.cursor, range(len(self._rows)))
        bar = self.draw_bar(width)
        if not self._sheet or not self._rows:
            return [bar, *notice(self.why_empty(), width, height - 1)]
        columns, top = self._columns, self._rows[self._lines.first]
        headings = drawing.headings(self._widths, columns.scale, columns.shown, columns.cursor, top)
        return [bar, *headings, *(self._draw_row(self._sheet, index) for index in self._shown)]

    def _draw_row(self, sheet: Sheet, index: int) -> Line:
        row, widths, shown = sheet.rows[index], self._widths, self._columns.shown
        is_current = index == self._lines.cursor
        cells = sheet.cells.get(row.key) if sheet.query.scale == self._columns.scale else None
        name = drawing.name_of(
            row, widths.name, is_current=is_current, fold=partial(self._arrow_clicked, index)
        )
        return [
            *clickable(name, partial(self._clicked, index)),
            *drawing.cells_of(
                row,
                cells,
                shown,
                widths.step,
                cursor=self._columns.cursor if is_current else None,
                marked=self._marks.columns_of(row.topics),
                click=partial(self._clicked, index),
            ),
            *drawing.figures_of(row, cells or {}, sheet.usual.get(row.key), shown, widths.sparkline),
        ]

    def counts(self) -> Line:
        if not self._sheet:
            return []
        jobs = count(self._sheet.matching, "job")
        if self.bar.text:
            jobs = f"{self._sheet.matching:,} of {self._sheet.outline.total:,}"
        marked: Line = []
        if self._marks.anchor:
            marked = styled(f"● {count(len(self._marks), 'cell')} in the block; V ends it", "up")
        elif self._marks.cells:
            marked = styled(f"● {count(len(self._marks), 'cell')} marked", "up")
        return dotted(marked, styled(jobs, "quiet"))

    def summary(self, width: int) -> Line:
        return drawing.legend(width)

    def about_cursor(self, width: int, height: int) -> Aside:
        if self._target is None:
            return Aside([], [])
        return strip.describe(self._target, self._explainer, height)

    def extent(self) -> tuple[float, float]:
        total = max(len(self._rows), self._lines.size)
        return self._lines.first / total, (self._lines.first + self._lines.size) / total
