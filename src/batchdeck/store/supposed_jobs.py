"""A copy in memory of the jobs as a deploy would leave them, of which a plan can ask filters."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import Connection, NullPool, create_engine, select, tuple_, union

from batchdeck.model.instances import UNDER_WAY
from batchdeck.model.jobs import JobRecord
from batchdeck.store.instances import among
from batchdeck.store.learnt import Learnt, rows_of
from batchdeck.store.rows import values_of
from batchdeck.store.tables import facets, instances, jobs, learnt_facets, with_indexes


@contextmanager
def copy_of_jobs(
    db: Connection,
    records: Iterable[JobRecord],
    new_facets: Mapping[tuple[int, int], Iterable[tuple[str, str]]],
    new_learnt: Mapping[tuple[int, str], set[Learnt]],
    new_names: Mapping[str, str],
) -> Iterator[Connection]:
    """Yield a database with only the jobs and their facets. The new facets go by job id and version."""
    job_rows = []
    for job in records:
        folded_name = new_names.get(job.name, job.name).casefold()
        rest = {"eras": [], "generated_to": 0, "folded_name": folded_name}
        job_rows.append(values_of(job, without="timetable") | rest | {"id": job.id})

    under_way = select(instances.c.job_id, instances.c.version).where(among(instances.c.status, UNDER_WAY))
    in_use = union(select(jobs.c.id, jobs.c.version), under_way)
    stored = db.execute(select(facets).where(tuple_(facets.c.job_id, facets.c.version).in_(in_use)))
    facet_rows = [row._asdict() for row in stored]
    for (job_id, version), pairs in new_facets.items():
        key = {"job_id": job_id, "version": version}
        facet_rows += [key | {"facet": facet, "value": value} for facet, value in pairs]

    kept = (row for row in db.execute(select(learnt_facets)) if (row.job_id, row.node) not in new_learnt)
    learnt_rows = [row._asdict() for row in kept]
    for (job_id, node), found in new_learnt.items():
        learnt_rows += rows_of(job_id, node, found)

    with create_engine("sqlite://", poolclass=NullPool).connect() as copy:
        with_indexes().create_all(copy, [jobs, facets, learnt_facets], checkfirst=False)
        for table, rows in ((jobs, job_rows), (facets, facet_rows), (learnt_facets, learnt_rows)):
            if rows:
                copy.execute(table.insert(), rows)
        yield copy
