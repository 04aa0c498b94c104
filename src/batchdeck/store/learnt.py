"""The data sets that runs have reported or a deploy has expected, which no job file tells."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, and_, exists, or_, select, tuple_

from batchdeck.store.jobs import IS_CURRENT_FACET, current_facets
from batchdeck.store.rows import chunks, insert_all
from batchdeck.store.tables import facets, jobs, learnt_facets

REPORTING_NODE = "reporting_node"


class Learnt(NamedTuple):
    part: str
    facet: str
    value: str


# Among the facets of a node, it says that they are what a deploy expected, which no run has confirmed.
ONLY_EXPECTED = Learnt("", "only_expected", "")

_IS_ITS_NODE = and_(learnt_facets.c.job_id == facets.c.job_id, learnt_facets.c.node == facets.c.value)


def of_node(db: Connection, job_id: int, node: str) -> set[Learnt]:
    query = select(*(learnt_facets.c[name] for name in Learnt._fields))
    return {Learnt(*row) for row in db.execute(query.where(_of(job_id, node)))}


def change(db: Connection, job_id: int, node: str, *, add: set[Learnt], remove: set[Learnt]) -> None:
    fields = tuple_(*(learnt_facets.c[name] for name in Learnt._fields))
    for part in chunks([tuple(row) for row in remove]):
        db.execute(learnt_facets.delete().where(_of(job_id, node), fields.in_(part)))
    insert_all(db, learnt_facets, rows_of(job_id, node, add))


def rows_of(job_id: int, node: str, found: Iterable[Learnt]) -> list[dict[str, Any]]:
    return [{"job_id": job_id, "node": node, **row._asdict()} for row in found]


def _of(job_id: int, node: str) -> ColumnElement[bool]:
    return and_(learnt_facets.c.job_id == job_id, learnt_facets.c.node == node)


def has_learnt(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return the condition on `facets` that finds the versions with a node that has reported such a facet."""
    nodes = select(learnt_facets.c.job_id, learnt_facets.c.node).where(condition)
    return and_(facets.c.facet == REPORTING_NODE, tuple_(facets.c.job_id, facets.c.value).in_(nodes))


def _of_present_nodes(*conditions: ColumnElement[bool]) -> list[ColumnElement[bool]]:
    has_a_file = jobs.c.state_before_removal.is_(None)
    return [IS_CURRENT_FACET, has_a_file, facets.c.facet == REPORTING_NODE, *conditions]


def current(
    db: Connection, names: Sequence[str], *conditions: ColumnElement[bool]
) -> list[Row[str, str, str, str]]:
    """Return rows of job name, part, facet and value, for the nodes that are deployed."""
    query = select(jobs.c.name, learnt_facets.c.part, learnt_facets.c.facet, learnt_facets.c.value)
    query = query.where(*_of_present_nodes(_IS_ITS_NODE, learnt_facets.c.facet.in_(names), *conditions))
    return list(db.execute(query.order_by(jobs.c.name, learnt_facets.c.part)))


def with_written(
    db: Connection, names: Sequence[str], *conditions: ColumnElement[bool]
) -> list[tuple[str, str]]:
    """Return pairs of job name and value, of these facets, whether a file or a run has told them."""
    written = [(job, value) for job, _, value in current_facets(db, names, *conditions)]
    return written + [(job, value) for job, _, _, value in current(db, names, *conditions)]


def jobs_yet_to_report(db: Connection, *conditions: ColumnElement[bool]) -> list[str]:
    """Return the names of the jobs with a node whose data sets no run has told yet."""
    is_only_expected = exists().where(_IS_ITS_NODE, learnt_facets.c.facet == ONLY_EXPECTED.facet)
    is_untold = or_(~exists().where(_IS_ITS_NODE), is_only_expected)
    query = select(jobs.c.name).where(*_of_present_nodes(is_untold, *conditions))
    return list(db.scalars(query.distinct().order_by(jobs.c.name)))
