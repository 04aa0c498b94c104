"""A table whose rows form a tree, with the selection's ancestors and descendants in two colours."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from batchdeck.model.jobs import JobRecord
from batchdeck.operations.queries.lineage import Dataset
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.table_pane import Answer, TablePane
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import badge, glyph, tally, worst
from batchdeck.tui.kit.spans import Line, Span, first_that_fits, gap, highlighted, joined, styled
from batchdeck.tui.kit.table import Row
from batchdeck.tui.pages.branches import Ancestry, TreeItem, walk
from batchdeck.tui.subjects import Bundle, NodeOf

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


@dataclass
class Shape:
    """What a tree knows beyond its rows."""

    items: dict[Hashable, TreeItem] = field(default_factory=dict)
    ancestry: Ancestry = field(default_factory=Ancestry)
    extra: Any = None

    def learn(self, roots: Sequence[TreeItem], *, upward: bool = False) -> None:
        self.items |= {item.key: item for item in walk(roots)}
        self.ancestry.learn(roots, upward=upward)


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
        item, subject = self.shape.items.get(row.key), row.subject
        status = status_of(subject)
        tone = self._tones.get(item.identity, "") if item else ""
        name = (
            cells.job_name(subject, tone)
            if isinstance(subject, InstanceRow)
            else styled(name_of(subject), tone)
        )
        mark = (
            glyph(status)
            if status
            else Span("■", "code")
            if isinstance(subject, Dataset)
            else Span("·", "faint")
        )
        again = Span(" (again)" if item and item.repeated else "", "faint")
        return [mark, gap(), *highlighted(name, self.bar.text), again]

    def moved(self) -> None:
        super().moved()
        item = self.shape.items.get(self.table.current.key) if self.table.current else None
        self._tones = self.shape.ancestry.tones(item.identity) if item else {}
        self.table.forget_drawing()

    def markable(self) -> list[Row]:
        return self.table.rows

    def legend(self, width: int, first: Line) -> Line:
        colours = joined([styled("upstream", "up"), styled("downstream", "down")])
        dashes = [Span("╌╌ ", "faint"), Span("cross-cycle", "quiet")]
        return first_that_fits(width, joined([first, colours, dashes]), joined([first, colours]), first)

    def answer_with(self, rows: list[Row], shape: Shape, start_on: Hashable = None) -> Answer:
        return Answer(rows, len(rows), start_on=start_on, extra=shape)


def _status(subject: object) -> Line:
    if isinstance(subject, Bundle):
        return tally(statuses_in(subject)) or badge(status_of(subject.members[0]))
    line = badge(status_of(subject)) if status_of(subject) else []
    return [span.with_text(span.text[2:]) for span in line]  # its glyph is beside its name


def _of_instance(column: Column) -> Column:
    def cell(subject: object) -> Line:
        return column.line(subject) if isinstance(subject, InstanceRow) else []

    return Column(column.name, cell, needs=column.needs, right=column.right, most=column.most)


STATUS = Column("status", _status)
INSTANCE_COLUMNS = (
    STATUS,
    *(_of_instance(one) for one in cells.COLUMNS if one.name not in ("status", "job", "took")),
)
