"""The other ways by which a job has run for a date: under another parent, or by itself."""

from collections.abc import Sequence

from batchdeck.model.instances import SLOT_KINDS, Instance, Kind
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.store import deleted_runs, instances
from batchdeck.store.transactions import Tx


@record
class Top:
    """The instance at the top of a chain of subjobs. One that no parent runs is its own top."""

    job_id: int
    kind: Kind
    slot: int
    day: int
    id: int | None = None  # None until it is made

    @staticmethod
    def of(instance: Instance) -> "Top":
        return Top(instance.job_id, instance.kind, instance.slot, instance.day, instance.id)

    def shares_schedule_with(self, other: "Top") -> bool:
        """Say whether both are slots or events of one job, each of which is a piece of work of its own."""
        kinds = (*SLOT_KINDS, Kind.TRIGGERED)
        return self.job_id == other.job_id and self.kind in kinds and other.kind in kinds


def is_extra(tx: Tx, job: JobRecord, kind: Kind) -> bool:
    """Say whether it is a test, or a manual run of what also runs on a schedule."""
    if kind == Kind.MANUAL:
        return tx.definition(job).schedule is not None
    return kind == Kind.TEST


@record
class Elsewhere:
    runs: Sequence[Instance] = ()
    has_deleted_runs: bool = False  # clean-up has left only that they ran


def runs_elsewhere(tx: Tx, job: JobRecord, top: Top) -> Elsewhere:
    """Return what has run the job for the top's date, by another way than this top's.

    The nodes of one instance are one way, and so are the slots of one schedule. Extra runs do not count.
    """
    if top.kind == Kind.TRIGGERED and job.id == top.job_id:
        return Elsewhere()  # no other run has handled its event
    kinds = [Kind.SUBJOB]
    if job.id != top.job_id:
        kinds += [*SLOT_KINDS, Kind.MANUAL, Kind.TRIGGERED]
    elif top.kind == Kind.MANUAL:
        kinds.append(Kind.TRIGGERED)
    of_date = instances.of_date(tx.db, job.id, top.day, top.slot, kinds)
    ran = [instance for instance in of_date if instance.has_run]
    elsewhere = []
    has_begun_the_date = False
    for instance, its_top in zip(ran, _tops_of(tx, ran), strict=True):
        if its_top.id == top.id or its_top.shares_schedule_with(top):
            has_begun_the_date = True
        elif not is_extra(tx, tx.job(its_top.job_id), its_top.kind):
            elsewhere.append(instance)
    if has_begun_the_date:
        # A run that someone forced in between must not end an hourly parent's day.
        return Elsewhere([instance for instance in elsewhere if not instance.run.forced])
    deleted = deleted_runs.kinds_on(tx.db, job.id, top.day)
    return Elsewhere(elsewhere, has_deleted_runs=not deleted.isdisjoint(kinds))


def remember_runs(tx: Tx, expired: Sequence[Instance]) -> None:
    """Keep the dates of these instances, which are about to be deleted, as far as they count as runs."""
    ran = [instance for instance in expired if instance.has_run and not instance.dry_run]
    counting = [
        instance
        for instance, top in zip(ran, _tops_of(tx, ran), strict=True)
        if not is_extra(tx, tx.job(top.job_id), top.kind)
    ]
    deleted_runs.add(tx.db, counting)


def _tops_of(tx: Tx, found: Sequence[Instance]) -> list[Top]:
    parent_ids = {instance.parent_id for instance in found if instance.parent_id}
    tops: dict[int | None, Top] = {}
    if parent_ids:
        parents = instances.by_ids(tx.db, parent_ids)
        tops = {parent.id: top for parent, top in zip(parents, _tops_of(tx, parents), strict=True)}
    return [tops.get(instance.parent_id) or Top.of(instance) for instance in found]
