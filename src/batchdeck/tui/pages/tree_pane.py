"""A table whose rows form a tree, with the selection's ancestors and descendants in two colours."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from batchdeck.model.jobs import JobRecord
from batchdeck.operations.queries.lineage import Dataset
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.drawing.figures import badge, glyph, tally, worst
from batchdeck.tui.drawing.spans import Line, Span, first_that_fits, gap, highlighted, joined, said
from batchdeck.tui.frame.table_pane import Answer, TablePane
from batchdeck.tui.pages.branches import Kinship, Twig, walk
from batchdeck.tui.subjects import Bundle, NodeOf
from batchdeck.tui.views import cells
from batchdeck.tui.widgets.columns import Column
from batchdeck.tui.widgets.table import Row

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


@dataclass
class Shape:
    """What a tree knows beyond its rows."""

    twigs: dict[Hashable, Twig] = field(default_factory=dict)
    kinship: Kinship = field(default_factory=Kinship)
    extra: Any = None

    def learn(self, roots: Sequence[Twig], *, upward: bool = False) -> None:
        self.twigs |= {twig.key: twig for twig in walk(roots)}
        self.kinship.learn(roots, upward=upward)


def name_of(subject: object) -> str:
    if isinstance(subject, InstanceRow):
        return subject.job.name
    return str(getattr(subject, "name", subject))


def status_of(subject: object) -> str:
    if isinstance(subject, Bundle):
        return worst(statuses_in(subject))
    if isinstance(subject, NodeOf):
        return subject.node.state.status.value
    if isinstance(subject, InstanceRow):
        return subject.status_word
    return subject.state.value if isinstance(subject, JobRecord) else ""


def statuses_in(bundle: Bundle) -> Counter[str]:
    counts: Counter[str] = Counter()
    for member in bundle.members:
        counts.update(statuses_in(member) if isinstance(member, Bundle) else [status_of(member)])
    return counts


class TreePane(TablePane):
    placeholder = "search"
    keeps_gone_rows = False

    def __init__(self, deck: "Dashboard") -> None:
        super().__init__(deck)
        self.table.is_tree = True
        self._tones: dict[Hashable, str] = {}

    @property
    def shape(self) -> Shape:
        return self.answer.extra or Shape()

    def name_column(self, title: str) -> Column:
        return Column(title, self._name, most=70, of_row=True)

    def _name(self, row: Row) -> Line:
        twig, subject = self.shape.twigs.get(row.key), row.subject
        status = status_of(subject)
        tone = self._tones.get(twig.identity, "") if twig else ""
        name = (
            cells.job_name(subject, tone)
            if isinstance(subject, InstanceRow)
            else said(name_of(subject), tone)
        )
        mark = (
            glyph(status)
            if status
            else Span("■", "code")
            if isinstance(subject, Dataset)
            else Span("·", "faint")
        )
        again = Span(" (again)" if twig and twig.repeated else "", "faint")
        return [mark, gap(), *highlighted(name, self.bar.text), again]

    def moved(self) -> None:
        super().moved()
        twig = self.shape.twigs.get(self.table.current.key) if self.table.current else None
        self._tones = self.shape.kinship.tones(twig.identity) if twig else {}
        self.table.forget_drawing()

    def markable(self) -> list[Row]:
        return self.table.rows

    def legend(self, width: int, first: Line) -> Line:
        colours = joined([said("upstream", "up"), said("downstream", "down")])
        dashes = [Span("╌╌ ", "faint"), Span("cross-cycle", "quiet")]
        return first_that_fits(width, joined([first, colours, dashes]), joined([first, colours]), first)

    def answer_with(self, rows: list[Row], shape: Shape, start_on: Hashable = None) -> Answer:
        return Answer(rows, len(rows), start_on=start_on, extra=shape)


def _status(subject: object) -> Line:
    if isinstance(subject, Bundle):
        return tally(statuses_in(subject)) or badge(status_of(subject.members[0]))
    line = badge(status_of(subject)) if status_of(subject) else []
    return [span.saying(span.text[2:]) for span in line]  # its glyph is beside its name


def _of_instance(column: Column) -> Column:
    def cell(subject: object) -> Line:
        return column.line(subject) if isinstance(subject, InstanceRow) else []

    return Column(column.name, cell, needs=column.needs, right=column.right, most=column.most)


STATUS = Column("status", _status)
INSTANCE_COLUMNS = (
    STATUS,
    *(_of_instance(one) for one in cells.COLUMNS if one.name not in ("status", "job", "took")),
)
