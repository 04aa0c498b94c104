"""What the holds will cover after a deploy, worked out without writing anything."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from batchdeck.model.filters import WORD, Term
from batchdeck.model.holds import Hold, is_about_jobs
from batchdeck.model.instances import Instance
from batchdeck.model.renames import NewNames, names_before, renamed_term
from batchdeck.scheduling import holds
from batchdeck.scheduling.facets import facets_of
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store.holds import Cover, Covers, RunKey
from batchdeck.store.supposed_jobs import copy_of_jobs
from batchdeck.store.transactions import Tx


class _SupposedCover(Cover):
    """Asks a copy of the jobs about the terms that a deploy can change, and the store about the rest."""

    def __init__(
        self, supposed: Tx, hold: Hold, new_names: NewNames, copy: Connection, pinned: Collection[RunKey]
    ) -> None:
        zone = supposed.settings.timezone
        terms = _in_present_names(holds.terms_of(supposed, hold, coming=new_names), new_names)
        super().__init__(hold, terms, zone, pinned)
        self._copy = copy
        self._of_jobs = Cover(hold, list(filter(is_about_jobs, terms)), zone)
        other_terms = [term for term in terms if not is_about_jobs(term)]
        self._of_instances = Cover(replace(hold, projects=[]), other_terms, zone)

    def job_ids(self, db: Connection) -> set[int]:
        return self._of_jobs.job_ids(self._copy)

    def includes(self, db: Connection, instance: Instance) -> bool:
        if (instance.id, instance.run.number) in self.pinned:
            return True
        return self._of_jobs.includes(self._copy, instance) and self._of_instances.includes(db, instance)


def _in_present_names(terms: Iterable[Term], new_names: NewNames) -> list[Term]:
    """Return the terms as the copy needs them. There, only a bare word goes by a job's new name."""
    present_names = names_before(new_names)
    return [term if term.key == WORD else renamed_term(term, present_names) for term in terms]


@contextmanager
def with_supposed_holds(tx: Tx, supposition: Supposition, new_names: NewNames) -> Iterator[SupposedTx]:
    """Yield the store as it is after a deploy, with holds that match the jobs as it leaves them."""
    supposed = SupposedTx(tx, supposition)
    unended = holds.unended(tx)
    ended = holds.ended(tx)
    recent = _since_oldest_slot(tx, ended, supposition)
    if not unended and not recent:
        yield supposed
        return
    records = {job.id: job for job in (*tx.all_jobs(), *supposition.jobs)}
    new_facets = {key: facets_of(job, tx.home.root) for key, job in supposition.definitions.items()}
    with copy_of_jobs(tx.db, records.values(), new_facets, supposition.learnt, new_names) as copy:
        still_open = [
            _SupposedCover(supposed, cover.hold, new_names, copy, holds.runs_under(tx, cover))
            for cover in unended
        ]
        over = [cover for cover in ended if cover not in recent]
        over += [_SupposedCover(supposed, cover.hold, new_names, copy, cover.pinned) for cover in recent]
        supposed.catalog.holds = Covers(open=still_open, over=over)
        yield supposed


def _since_oldest_slot(tx: Tx, ended: list[Cover], supposition: Supposition) -> list[Cover]:
    """Return those that may spare a waiting slot from being given up."""
    oldest = min((instance.slot for instance in supposition.revised), default=tx.now)
    return [cover for cover in ended if (cover.hold.last_active_at(tx.now) or 0) >= oldest]
