"""From the cell under the cursor and the marked ones to the instances and nodes that a key acts on."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from batchdeck.model.grid import RESULTS, Scale, results_in_question, results_of_work
from batchdeck.model.jobs import JobRecord
from batchdeck.operations.context import Context
from batchdeck.operations.queries.grid import GridJob, Member, Topic, members_of, record_of
from batchdeck.operations.queries.listing import nodes_by_instance, rows_by_id
from batchdeck.tui.subjects import Bundle, NodeOf, Selection, Unseen
from batchdeck.tui.views.grid.rows import GridRow

_MOST_LOOKED_UP = 100


@dataclass(frozen=True)
class EmptyCell:
    """A cell with no instance. Keys for jobs, such as `b`, act on its job; keys for instances do nothing."""

    job: JobRecord


@dataclass(frozen=True)
class Aim:
    """Where the cursor is, and which cells are marked."""

    scale: Scale
    key: Topic | str
    column: int
    marks: Mapping[Topic, frozenset[int]]
    row: GridRow = field(compare=False)
    jobs: Sequence[GridJob] = field(compare=False)  # all that are listed

    @property
    def node(self) -> str:
        return self.key.node if isinstance(self.key, Topic) else ""

    @property
    def period(self) -> str:
        """Return the slots from the first marked column to the last, or else those under the cursor."""
        columns = frozenset[int]().union(*self.marks.values()) or [self.column]
        return self.scale.period_of(min(columns), max(columns))


@dataclass(frozen=True)
class Target:
    """The instances or nodes in the cells of an aim."""

    aim: Aim
    selection: Selection
    members: Sequence[Member] = ()  # of the cell under the cursor
    marked: int = 0  # instances or nodes

    @property
    def counts(self) -> Counter[str]:
        return _counts(self.members)

    @property
    def slot(self) -> int:
        """Return the slot of the newest instance with the result that the cell shows."""
        return min(self.members, key=lambda member: RESULTS.index(member.result)).slot


def _counts(members: Sequence[Member]) -> Counter[str]:
    return Counter(member.result for member in members)


def find_target(context: Context, aim: Aim) -> Target:
    """Look up the cells. This runs in a thread."""
    marked = _marked(context, aim)
    # With marks on empty cells alone, a key must not fall back on the cell under the cursor.
    marks = [Bundle("the marked cells", marked or _empty_marks(context, aim))] if aim.marks else []
    cells = members_of(context, aim.scale, {topic: [aim.column] for topic in aim.row.topics})
    members = sorted((member for cell in cells.values() for member in cell), reverse=True)
    subjects = _subjects(context, _taken(members, results_in_question), aim.node)
    current: object = None
    if not subjects:
        members = []
        if isinstance(aim.key, Topic):
            current = EmptyCell(record_of(context, aim.row.jobs[0].name))
    elif len(members) == 1:
        current = subjects[0]
    else:
        current = Bundle(aim.row.name, subjects, typical=subjects[0])
    return Target(aim, Selection(current, marks, slots=aim.period), members, len(marked))


def _empty_marks(context: Context, aim: Aim) -> list[object]:
    ids = {topic.job_id for topic in aim.marks}
    return [EmptyCell(record_of(context, job.name)) for job in aim.jobs if job.id in ids]


def _marked(context: Context, aim: Aim) -> list[object]:
    by_node: dict[str, list[Member]] = {}
    for (topic, _), members in members_of(context, aim.scale, aim.marks).items():
        by_node.setdefault(topic.node, []).extend(_taken(members, results_of_work))
    return [subject for node, members in by_node.items() for subject in _subjects(context, members, node)]


def _taken(members: Sequence[Member], rule: Callable[[Mapping[str, int]], list[str]]) -> list[Member]:
    if not members:
        return []
    results = rule(_counts(members))
    return [member for member in members if member.result in results]


def _subjects(context: Context, members: Sequence[Member], node: str) -> list[object]:
    """Return the instances or their nodes, the worst first.

    One instance of each job and result is looked up, which is enough to tell which keys apply.
    """
    worst_first = sorted(members, key=lambda member: RESULTS.index(member.result))
    if node:
        return _nodes(context, [member.id for member in worst_first], node)
    samples: dict[tuple[int, str], int] = {}
    for member in worst_first:
        samples.setdefault((member.job_id, member.result), member.id)
    ids = list(samples.values())[:_MOST_LOOKED_UP]
    rows = {row.id: row for row in rows_by_id(context, ids)}
    others = (Unseen(member.id) for member in worst_first if member.id not in rows)
    return [*(rows[key] for key in ids if key in rows), *others]


def _nodes(context: Context, ids: Sequence[int], name: str) -> list[object]:
    rows = {row.id: row for row in rows_by_id(context, ids)}
    nodes = nodes_by_instance(context, list(rows))
    return [NodeOf(rows[key], node) for key in ids for node in nodes.get(key, ()) if node.node.name == name]
