"""What the holds will cover after a deploy, worked out without writing anything."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from batchdeck.model.holds import is_about_jobs
from batchdeck.model.instances import Instance
from batchdeck.model.renames import NewNames
from batchdeck.scheduling import holds
from batchdeck.scheduling.facets import facets_of
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store.holds import Cover, Covers
from batchdeck.store.supposed_jobs import copy_of_jobs
from batchdeck.store.transactions import Tx


class _SupposedCover(Cover):
    """Asks a copy of the jobs about the terms that a deploy can change, and the store about the rest."""

    def __init__(self, tx: Tx, cover: Cover, copy: Connection) -> None:
        zone = tx.settings.timezone
        super().__init__(cover.hold, cover.terms, zone, holds.runs_under(tx, cover))
        self._copy = copy
        self._of_jobs = Cover(cover.hold, list(filter(is_about_jobs, cover.terms)), zone)
        other_terms = [term for term in cover.terms if not is_about_jobs(term)]
        self._of_instances = Cover(replace(cover.hold, projects=[]), other_terms, zone)

    def job_ids(self, db: Connection) -> set[int]:
        return self._of_jobs.job_ids(self._copy)

    def includes(self, db: Connection, instance: Instance) -> bool:
        if (instance.id, instance.run.number) in self.pinned:
            return True
        return self._of_jobs.includes(self._copy, instance) and self._of_instances.includes(db, instance)


@contextmanager
def with_supposed_holds(tx: Tx, supposition: Supposition, new_names: NewNames) -> Iterator[SupposedTx]:
    """Yield the store as it is after a deploy, with holds that match the jobs as it leaves them."""
    supposed = SupposedTx(tx, supposition)
    if not holds.unended(tx):
        yield supposed
        return
    records = {job.id: job for job in (*tx.all_jobs(), *supposition.jobs)}
    new_facets = {key: facets_of(job, tx.home.root) for key, job in supposition.definitions.items()}
    with copy_of_jobs(tx.db, records.values(), new_facets, supposition.learnt, new_names) as copy:
        covers = [_SupposedCover(tx, cover, copy) for cover in holds.unended(tx)]
        supposed.catalog.holds = Covers(open=covers, over=holds.covers(tx).over)
        yield supposed
