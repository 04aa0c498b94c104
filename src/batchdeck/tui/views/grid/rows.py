"""The grid's rows, and the cells of those near the screen. All of this runs in a thread."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from batchdeck.model.filters import JOB_FILTER, Term, Vocabulary, parse_filter, spell_filter
from batchdeck.model.grid import Cell, Scale, next_round
from batchdeck.model.parts import is_part, written_name
from batchdeck.operations.context import Context
from batchdeck.operations.queries import grid
from batchdeck.operations.queries.grid import Cells, GridJob, JobOrder, Outline, Topic

PROBLEMS = "is:problem"
_STATES = ("problem", "retried", "canceled")  # what `is:` may ask of the columns on screen
_INSTANCE_FILTERS = {"retried": "is:retried", "canceled": "status:canceled"}  # as Instances has them
GRID_FILTER: Vocabulary = {**JOB_FILTER, "is": (*JOB_FILTER["is"], *_STATES)}


class GridRow(NamedTuple):
    key: Topic | str  # a workflow's is its name
    name: str
    depth: int  # a workflow has 0, and a part 3
    jobs: Sequence[GridJob]  # its one job, or those of a workflow
    parent: Hashable = None
    open: bool | None = None  # None: there is nothing inside
    problems: int = 0  # of a folded workflow

    @property
    def topics(self) -> list[Topic]:
        """Return what its cells are about. A workflow's are those of its listed jobs together."""
        if isinstance(self.key, Topic):
            return [self.key]
        return [Topic(job.id) for job in self.jobs]


def topics_of_jobs(rows: Iterable[GridRow]) -> list[Topic]:
    """Return the jobs among these rows, with those that a folded workflow stands for."""
    return [topic for row in rows if _shows_jobs(row) for topic in row.topics]


def topics_of_block(rows: Sequence[GridRow], start: GridRow) -> list[Topic]:
    """Return the nodes or the jobs among these rows, whichever the block began on."""
    if start.depth > 1:
        return [topic for row in rows if row.depth > 1 for topic in row.topics]
    return topics_of_jobs(rows) or start.topics


def _shows_jobs(row: GridRow) -> bool:
    return row.depth == 1 or (row.depth == 0 and not row.open)


@dataclass(frozen=True)
class Query:
    """Which rows and columns the screen needs."""

    filter: str
    scale: Scale
    columns: range
    opened: Mapping[Hashable, bool]
    reach: int  # how many rows to fill on each side of the cursor
    held: GridRow | None  # under the cursor; None to start over
    column: int  # of the cursor
    seeks: int  # 1 for the next problem, -1 for the one before
    order: JobOrder


@dataclass(frozen=True)
class Sheet:
    """All the rows that match, and the cells of those near the cursor."""

    query: Query
    outline: Outline
    rows: Sequence[GridRow]
    cells: Mapping[Hashable, Mapping[int, Cell]]  # by the key of each row that was filled
    matching: int
    problem: tuple[Topic, int] | None = None  # the one that was sought
    indexes: Mapping[Hashable, int] = field(default_factory=dict)  # of the rows
    usual: dict[Hashable, int | None] = field(default_factory=dict)  # of the rows that were filled

    def index_near(self, row: GridRow | None) -> int:
        """Return where a row is, or else the nearest that holds it, or else the first job."""
        keys: list[Hashable] = []
        if row:
            keys = [row.key, row.parent, Topic(row.jobs[0].id), row.jobs[0].workflow]
        first_job = 1 if self.rows and self.rows[0].open else 0
        return next((self.indexes[key] for key in keys if key in self.indexes), first_job)


def fetch_sheet(context: Context, query: Query) -> Sheet:
    terms = parse_filter(query.filter, GRID_FILTER)
    about_cells = [term for term in terms if _is_about_cells(term)]
    about_jobs = [term for term in terms if not _is_about_cells(term)]
    outline = grid.outline(context, spell_filter(about_jobs), query.order)
    problems = _problems_if_needed(context, query, about_cells)
    jobs = outline.matching
    for term in about_cells:
        ids = {key for value in term.values for key in _jobs_that_are(context, query, value, problems)}
        jobs = [job for job in jobs if (job.id in ids) != term.negated or _is_held(query, job)]

    opened = dict(query.opened)
    sought = _sought(query, jobs, problems)
    if sought:
        opened[sought[0].workflow] = True

    cells: dict[Hashable, Mapping[int, Cell]] = {}
    rows = []
    for workflow, grouped in groupby(jobs, lambda job: job.workflow):
        members = list(grouped)
        if opened.get(workflow, True):
            cells[workflow] = {}
            rows.append(GridRow(workflow, workflow, 0, members, open=True))
            rows += _job_rows(context, query, members, cells)
        else:
            number = _problems_of(members, problems)
            rows.append(GridRow(workflow, workflow, 0, members, open=False, problems=number))

    problem = (Topic(sought[0].id), sought[1]) if sought else None
    indexes: dict[Hashable, int] = {row.key: index for index, row in enumerate(rows)}
    sheet = Sheet(query, outline, rows, cells, len(jobs), problem, indexes)
    cursor = indexes[problem[0]] if problem else sheet.index_near(query.held)
    near = rows[max(cursor - query.reach, 0) : cursor + query.reach]
    cells |= _job_cells(context, query, near)
    topics = [row.key for row in rows if row.key in cells and isinstance(row.key, Topic)]
    sheet.usual.update(grid.usual_times(context, topics).items())
    return sheet


def _is_about_cells(term: Term) -> bool:
    return term.key == "is" and any(value in _STATES for value in term.values)


def _problems_if_needed(context: Context, query: Query, terms: Sequence[Term]) -> Cells:
    """Return the problems on screen if the filter, a search for the next or a folded workflow needs them."""
    has_folds = any(isinstance(key, str) and not is_open for key, is_open in query.opened.items())
    if any("problem" in term.values for term in terms) or query.seeks or has_folds:
        return grid.problem_cells(context, query.scale, query.columns)
    return {}


def _jobs_that_are(context: Context, query: Query, value: str, problems: Cells) -> Collection[int]:
    """Return the ids of the jobs that one value of `is:` finds."""
    if value == "problem":
        return [topic.job_id for topic in problems]
    if value in _INSTANCE_FILTERS:
        return grid.jobs_with(context, query.scale, query.columns, _INSTANCE_FILTERS[value])
    return [job.id for job in grid.outline(context, f"is:{value}", query.order).matching]


def _problems_of(jobs: Sequence[GridJob], problems: Cells) -> int:
    return sum(cell.counts.total() for job in jobs for cell in problems.get(Topic(job.id), {}).values())


def _job_cells(context: Context, query: Query, rows: Sequence[GridRow]) -> dict[Hashable, Mapping[int, Cell]]:
    """Return the cells of the jobs and the folded workflows among these rows, by the row's key."""
    ids = [topic.job_id for topic in topics_of_jobs(rows)]
    found = grid.job_cells(context, query.scale, query.columns, ids)
    return {
        row.key: _merged(found.get(topic, {}) for topic in row.topics) for row in rows if _shows_jobs(row)
    }


def _is_held(query: Query, job: GridJob) -> bool:
    """Say whether the cursor is on the job, which then stays although its problem is gone."""
    return query.held is not None and query.held.depth > 0 and query.held.jobs[0].id == job.id


def _sought(query: Query, jobs: Sequence[GridJob], problems: Cells) -> tuple[GridJob, int] | None:
    """Return the job and the column of the problem that follows the cursor, or precedes it."""
    if not query.seeks:
        return None
    positions = {job.id: position for position, job in enumerate(jobs)}
    here = 0, -1
    if query.held:  # a workflow's row comes before the first cell of its first job
        here = positions.get(query.held.jobs[0].id, 0), query.column if query.held.depth else -1
    places = (
        (positions[topic.job_id], column)
        for topic, columns in problems.items()
        if topic.job_id in positions
        for column in columns
    )
    place = next_round(places, here, query.seeks)
    return (jobs[place[0]], place[1]) if place else None


def _merged(rows: Iterable[Mapping[int, Cell]]) -> dict[int, Cell]:
    merged: dict[int, Cell] = {}
    for row in rows:
        for column, cell in row.items():
            merged.setdefault(column, Cell()).add(cell)
    return merged


def _job_rows(
    context: Context, query: Query, jobs: Sequence[GridJob], cells: dict[Hashable, Mapping[int, Cell]]
) -> list[GridRow]:
    """Return the rows of these jobs and of their nodes, and add the cells of the nodes."""
    rows = []
    for job in jobs:
        topic = Topic(job.id)
        is_open = query.opened.get(topic, False)
        rows.append(GridRow(topic, job.name, 1, (job,), job.workflow, is_open))
        if is_open:
            inside, found = _node_rows(context, query, job)
            rows += inside
            cells.update((row.key, found.get(row.key, {})) for row in inside if isinstance(row.key, Topic))
    return rows


def _node_rows(context: Context, query: Query, job: GridJob) -> tuple[list[GridRow], Cells]:
    open_topics = (key for key, is_open in query.opened.items() if is_open and isinstance(key, Topic))
    opened = {topic.node for topic in open_topics if topic.job_id == job.id and topic.node}
    nodes, cells = grid.node_cells(context, query.scale, query.columns, job.name, opened)
    rows = []
    for node in nodes:
        topic = Topic(job.id, node.name)
        is_open = node.name in opened if node.may_have_parts else None
        rows.append(GridRow(topic, node.name, 2, (job,), Topic(job.id), is_open))
        if is_open:
            rows += _part_rows(job, topic, cells)
    return rows, cells


def _part_rows(job: GridJob, whole: Topic, topics: Collection[Topic]) -> list[GridRow]:
    parts = (topic for topic in topics if is_part(topic.node) and written_name(topic.node) == whole.node)
    by_key = sorted(parts, key=lambda part: part.node.removesuffix("]"))  # `orders` before `orders.v2`
    return [GridRow(part, part.node.removeprefix(whole.node), 3, (job,), whole) for part in by_key]
