"""The command that runs what a partial backfill lacks, and nothing else."""

from dataclasses import replace

from batchdeck.model.backfills import BackfillSpec, Batch
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.periods import pinned_for
from batchdeck.model.times import Period, iso
from batchdeck.scheduling.backfills import Member, command_of, outline
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def command_for_lacking(tx: Tx, batch: Batch, spec: BackfillSpec) -> str | None:
    """Return nothing if no one backfill takes just those slots. `spec` is what was planned."""
    try:
        lacking = _lacking(tx, batch, spec)
        if not lacking:
            return None
        narrowed = _narrowed(tx, spec, lacking)
        taken = _all_members(tx, narrowed)
    except BatchdeckError:  # as when the refused jobs do not depend on each other
        return None
    if {member.ref for member in taken} != {member.ref for member in lacking}:
        return None
    return command_of(tx, narrowed)


def _all_members(tx: Tx, spec: BackfillSpec) -> list[Member]:
    return outline(tx, replace(spec, force=True)).members


def _lacking(tx: Tx, batch: Batch, spec: BackfillSpec) -> list[Member]:
    """Return the slots that were due when it fired, and that neither it nor a later backfill has."""
    period = pinned_for(tx.job(spec.job), spec.period or Period(), batch.created_at)
    members = _all_members(tx, replace(spec, period=period))
    due = [member for member in members if member.slot.at <= batch.created_at]
    first = min((member.slot.at for member in due), default=batch.created_at)
    made = {
        (job_id, instance.slot)
        for job_id in {member.job.id for member in due}
        for instance in instances.in_range(tx.db, job_id, first, batch.created_at)
        if (instance.backfill_id or 0) >= batch.id
    }
    return [member for member in due if (member.job.id, member.slot.at) not in made]


def _narrowed(tx: Tx, spec: BackfillSpec, lacking: list[Member]) -> BackfillSpec:
    """Return a backfill that begins at the most upstream of those jobs, and takes the others along."""
    among = set(lacking)
    root = min(lacking, key=lambda member: not among.isdisjoint(member.inside)).job
    slots = [member.slot.at for member in lacking if member.job.id == root.id]
    jobs = {member.job.name: member.job for member in lacking}
    declared = {name for job in jobs.values() for name in tx.definition(job).params}
    return replace(
        spec,
        job=root.name,
        period=Period(slots=f"{iso(min(slots), root.zone)}..{iso(max(slots), root.zone)}"),
        jobs=tuple(sorted(jobs.keys() - {root.name})),
        downstream=False,
        depth=None,
        name=None,
        params={name: value for name, value in spec.params.items() if name in declared},
    )
