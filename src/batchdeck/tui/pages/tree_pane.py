"""A table whose rows form a tree, with the selection's ancestors and descendants in two colours."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link
from batchdeck.model.parts import is_part
from batchdeck.model.text import one_line
from batchdeck.operations.queries.lineage import Dataset
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.table_pane import Answer, TablePane
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, Span, first_that_fits, gap, highlighted, joined, styled
from batchdeck.tui.pages.branches import Ancestry, Side, TreeItem, prune, rows_of, walk
from batchdeck.tui.services import PaneServices
from batchdeck.tui.statuses import badge, glyph, tally, worst
from batchdeck.tui.subjects import Bundle, NodeOf

CENTRE = "centre"  # the key of the row between the two sides of a tree


@dataclass
class Shape:
    """What a tree knows beyond its rows."""

    items: dict[Hashable, TreeItem] = field(default_factory=dict)  # by the keys of their rows
    ancestry: Ancestry = field(default_factory=Ancestry)
    centre_name: str = ""  # of a tree of dependencies
    analysis: str = ""  # what that is narrowed to, in words

    def side_rows(self, centre: TreeItem, side: Side) -> list[Row]:
        """Learn one side of a tree, and return its rows, without the centre's own."""
        centre.key = CENTRE
        self.items |= {item.key: item for item in walk([centre])}
        self.ancestry.learn([centre], side)
        return rows_of(centre.children, CENTRE, side)


def searched(roots: Sequence[TreeItem], text: str) -> list[TreeItem]:
    """Return the trees with only the names that contain the text, and the way to them."""
    return prune(roots, lambda item: text.lower() in name_of(item.subject).lower())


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
    if isinstance(subject, JobRecord):
        return subject.state.value
    return ""


def statuses_in(bundle: Bundle) -> Counter[str]:
    counts: Counter[str] = Counter()
    for member in bundle.members:
        if isinstance(member, Bundle):
            counts.update(statuses_in(member))
        else:
            counts[status_of(member)] += 1
    return counts


class TreePane(TablePane[Shape]):
    placeholder = "search"
    keeps_gone_rows = False

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        self.table.is_tree = True
        self._tones: dict[Hashable, str] = {}

    @property
    def shape(self) -> Shape:
        return self.answer.extra or Shape()

    def name_column(self, title: str) -> Column:
        return Column(title, self._name, most=70, of_row=True, gives_way_last=True)

    def _name(self, row: Row) -> Line:
        item = self.shape.items.get(row.key)
        tone = self._tones.get(item.identity, "") if item else ""
        line = labelled(row.subject, tone, self.bar.text)
        if item and item.repeated:
            line.append(Span(" (again)", "faint"))
        return line

    def moved(self) -> None:
        super().moved()
        row, shape = self.table.current, self.shape
        self._tones = {}
        if row and row.key in shape.items:
            self._tones = shape.ancestry.tones(shape.items[row.key].identity)
        self.table.forget_drawing()

    def markable(self) -> list[Row]:
        return self.table.rows

    def legend(self, width: int, first: Line) -> Line:
        colours = joined([styled("upstream", "up"), styled("downstream", "down")])
        dashes = link_legend([Link.CROSS_CYCLE])
        choices = [joined([first, colours, dashes]), joined([first, colours]), first]
        if any(item.by_trigger for item in self.shape.items.values()):
            doubles = link_legend([Link.TRIGGER])
            choices = [joined([line, doubles]) for line in choices] + [first]
        return first_that_fits(width, *choices)

    def answer_with(self, rows: list[Row], shape: Shape, start_on: Hashable = None) -> Answer[Shape]:
        return Answer(rows, len(rows), start_on=start_on, extra=shape)


def link_legend(links: Collection[Link]) -> Line:
    """Return what the strokes of these links mean, unless they are ordinary."""
    meanings = {Link.CROSS_CYCLE: ("┄┄ ", "cross-cycle"), Link.TRIGGER: ("══ ", "trigger")}
    return joined(
        [Span(stroke, "faint"), Span(words, "quiet")]
        for link, (stroke, words) in meanings.items()
        if link in links
    )


def labelled(subject: object, tone: str, searched_for: str) -> Line:
    """Return the subject's glyph and name."""
    if isinstance(subject, InstanceRow):
        name = cells.job_name(subject, tone)
    elif isinstance(subject, NodeOf) and is_part(subject.name):  # its node's row is above it
        name = styled(f"[{one_line(subject.node.item or '')}]", tone)
    else:
        name = styled(name_of(subject), tone)
    return [_mark(subject), gap(), *highlighted(name, searched_for)]


def _mark(subject: object) -> Span:
    status = status_of(subject)
    if status:
        return glyph(status)
    if isinstance(subject, Dataset):
        return Span("■", "code")
    return Span("·", "faint")


def _status(subject: object) -> Line:
    if isinstance(subject, Bundle):
        return tally(statuses_in(subject)) or badge(status_of(subject.members[0]))
    status = status_of(subject)
    if not status:
        return []
    return [span.with_text(span.text[2:]) for span in badge(status)]  # its glyph is beside its name


def _of_instance(column: Column) -> Column:
    """Return a column that is empty for whatever is not an instance, and that cannot be sorted."""

    def cell(subject: object) -> Line:
        if isinstance(subject, InstanceRow):
            return column.line(subject)
        return []

    return Column(column.name, cell, needs=column.needs, right=column.right, most=column.most)


STATUS = Column("status", _status)
INSTANCE_COLUMNS = (
    STATUS,
    *(_of_instance(column) for column in cells.COLUMNS if column.name not in ("status", "job", "took")),
)
