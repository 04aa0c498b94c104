"""Taking back what a request changed, at once or in slices."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from batchdeck.model.decisions import Decision, Reach, Slice, SliceOutcome, Step, Target, Work, in_parts
from batchdeck.model.instances import SLOT_KINDS, UNDER_WAY, UNSTARTED, Instance, Status
from batchdeck.model.journal import Changed, ChangedJob, ChangedPause
from batchdeck.model.records import record
from batchdeck.model.reversals import Reversal
from batchdeck.scheduling import pauses, runs, staleness
from batchdeck.scheduling.jobs import change_state
from batchdeck.scheduling.reversals import Irreversible, reversal_of, reversal_of_making
from batchdeck.scheduling.transitions import move_back
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import agenda, alerts, backfills, history, instances, journal, needs, nodes, state
from batchdeck.store.transactions import Tx

_WEIGHT_OF_INSTANCE = 2  # it is read from the journal and written whole
_JOBS_IN_A_SLICE = 4


@record
class Terms:
    """What holds for all that one undo takes back."""

    entry_id: int
    since: int  # when that entry was made
    is_about_backfills: bool  # whole backfills stop, or go on, with their members


def put_instances_back(tx: Tx, reversals: Sequence[Reversal], terms: Terms) -> None:
    readers = readers_of_lost_successes(tx, reversals, terms.since)
    _put_history_back(tx, reversals)
    _put_nodes_and_needs_back(tx, reversals)
    everyone = [reversal.restored for reversal in reversals]
    _leave_deleted_batches(tx, everyone)
    for reversal in reversals:
        restored = reversal.restored
        if reversal.outcome in UNDER_WAY:
            restored.status = reversal.outcome
        if restored.kind in SLOT_KINDS and not reversal.result.standing:
            restored.run = replace(restored.run, stale=False)
    standing_again = [reversal.restored for reversal in reversals if reversal.stands_again]
    move_back(tx, [(reversal.current, reversal.restored) for reversal in reversals], standing_again)

    take_latest_version(tx, [instance for instance in everyone if instance.status in UNSTARTED])
    outdated = [reversal.restored for reversal in reversals if reversal.is_outdated]
    staleness.mark(tx, [*readers, *outdated])
    for reversal in reversals:
        alerts.remind_again(tx.db, reversal.reminders)
    if terms.is_about_backfills:
        _stop_or_resume_backfills(tx, reversals)
    for reversal in reversals:
        if reversal.restored.status in UNDER_WAY and (reversal.moves or reversal.nodes is not None):
            runs.advance(tx, reversal.restored)


def readers_of_lost_successes(tx: Tx, reversals: Sequence[Reversal], since: int) -> list[Instance]:
    """Return what started on a forced success that is now taken back. It stays, and becomes stale."""
    lost = [
        reversal.current
        for reversal in reversals
        if reversal.current.successful
        and reversal.current.standing
        and reversal.current.run.number == reversal.restored.run.number
        and not reversal.result.successful
    ]
    readers = needs.started_dependants_of_many(tx.db, lost)
    return [reader for reader in readers if (reader.run.started_at or 0) >= since and not reader.run.stale]


def _put_history_back(tx: Tx, reversals: Sequence[Reversal]) -> None:
    history.withdraw_runs(tx.db, [reversal.current for reversal in reversals if reversal.withdraws_run])
    asked_again = [
        reversal.current
        for reversal in reversals
        if reversal.restored.run.number > reversal.current.run.number
    ]
    history.archive_runs(tx.db, asked_again)


def _put_nodes_and_needs_back(tx: Tx, reversals: Sequence[Reversal]) -> None:
    states = {reversal.current.id: reversal.nodes for reversal in reversals if reversal.nodes is not None}
    nodes.clear(tx.db, list(states))
    nodes.save(tx.db, ((key, node) for key, its_nodes in states.items() for node in its_nodes))
    for reversal in reversals:
        tx.flows.pop(reversal.current.id, None)
        reversal.restored.run = replace(reversal.restored.run, flow_revision=tx.state.revision)
    ranges = {reversal.current.id: reversal.needs for reversal in reversals if reversal.needs is not None}
    needs.remove(tx.db, list(ranges))
    needs.add(tx.db, ((key, need) for key, its_needs in ranges.items() for need in its_needs))


def _leave_deleted_batches(tx: Tx, restored: Sequence[Instance]) -> None:
    """Take them out of the batches that clean-up deleted while they were no members."""
    batch_ids = {instance.run.batch_id for instance in restored if instance.run.batch_id}
    deleted = batch_ids - backfills.existing(tx.db, list(batch_ids))
    for instance in restored:
        if instance.run.batch_id in deleted:
            instance.run = replace(instance.run, batch_id=None, has_turn=True)


def backfills_stopped_by(reversals: Sequence[Reversal]) -> dict[int, bool]:
    """Return by id whether each backfill of these members is stopped afterwards."""
    return {
        reversal.current.backfill_id: reversal.outcome == Status.CANCELED
        for reversal in reversals
        if reversal.current.backfill_id and reversal.moves
    }


def _stop_or_resume_backfills(tx: Tx, reversals: Sequence[Reversal]) -> None:
    for backfill_id, is_stopped in backfills_stopped_by(reversals).items():
        backfills.update_batch(tx.db, backfill_id, stopped=is_stopped, changed=True)


def put_jobs_back(tx: Tx, changed: Sequence[ChangedJob]) -> None:
    """Give the jobs their earlier states. The instances that a freeze moves have reversals of their own."""
    if changed:
        tx.catalog_changed()
    for change in changed:
        job = tx.job(change.job_id)
        if change.stops_or_starts:
            job = change_state(tx, job, change.before)
        else:
            tx.update_job(job, state=change.before)
            agenda.wake_job(tx.db, job.id)
            needs.wake_dependants_of_job(tx.db, job.id)
        tx.update_job(
            job,
            stopped_while_frozen=change.was_stopped_while_frozen,
            paused_before_freeze=change.was_paused_before_freeze,
        )


def put_pause_back(tx: Tx, change: ChangedPause) -> None:
    state.update(tx.db, tx.state, paused=change.before)
    pauses.wake_first_few(tx)


class _Item(NamedTuple):
    """One reversal, as a slice stores it. The rest is read from the journal again."""

    instance_id: int
    run: int
    status: str
    outcome: str
    stands_again: bool
    is_outdated: bool
    forced: bool
    sheds_mark: bool

    @classmethod
    def of(cls, reversal: Reversal) -> "_Item":
        current = reversal.current
        return cls(
            current.id,
            current.run.number,
            str(current.status),
            str(reversal.outcome),
            reversal.stands_again,
            reversal.is_outdated,
            reversal.restored.run.forced,
            current.run.stale and not reversal.restored.run.stale,
        )


def work_of(reversals: Sequence[Reversal], jobs: Sequence[ChangedJob], terms: Terms, size: int) -> Work:
    parts = in_parts(
        reversals,
        size,
        together=lambda reversal: (reversal.current.job_id, reversal.current.slot),
        weight=lambda _reversal: _WEIGHT_OF_INSTANCE,
    )
    slices = [Slice.of(Step.UNDO, [_Item.of(reversal) for reversal in part]) for part in parts]
    job_ids = [change.job_id for change in jobs]
    slices += [Slice.of(Step.UNDO_JOBS, part) for part in in_parts(job_ids, _JOBS_IN_A_SLICE)]
    reach = Reach(
        job_ids=frozenset([*job_ids, *(reversal.current.job_id for reversal in reversals)]),
        instance_ids=frozenset(reversal.current.id for reversal in reversals),
        has_whole_jobs=bool(jobs),
    )
    return Work(slices, reach, asdict(terms))


def undo_slice(tx: Tx, decision: Decision, rows: list[Any]) -> SliceOutcome:
    terms = Terms(**decision.options)
    items = [_Item(*row) for row in rows]
    ids = [item.instance_id for item in items]
    changed = journal.changed_by(tx.db, terms.entry_id, ids)
    by_id = {instance.id: instance for instance in instances.by_ids(tx.db, ids)}
    reversals, passed_over = [], []
    for item in items:
        reversal = _as_decided(tx, item, by_id.get(item.instance_id), changed, terms)
        if reversal:
            reversals.append(reversal)
        else:
            passed_over.append(item.instance_id)
    put_instances_back(tx, reversals, terms)
    targets = [Target(reversal.current.job_id, reversal.current.id) for reversal in reversals]
    return SliceOutcome(targets, passed_over)


def _as_decided(
    tx: Tx, item: _Item, current: Instance | None, changed: Changed, terms: Terms
) -> Reversal | None:
    """Return the item's reversal, unless the engine has moved its instance on since the decision."""
    if current is None or (current.run.number, current.status) != (item.run, Status(item.status)):
        return None
    reversal: Reversal | None = Reversal.to_status(current, Status(item.outcome))  # it follows its job
    try:
        if current.id in changed.instances:
            reversal = reversal_of(tx, current, changed.instances[current.id], terms.since)
        elif current.id in changed.made:
            reversal = reversal_of_making(tx, current)
        elif item.sheds_mark:
            reversal = Reversal.of_stale_mark(current)
    except Irreversible:
        return None
    if reversal:
        reversal.stands_again, reversal.is_outdated = item.stands_again, item.is_outdated
        reversal.restored.run = replace(reversal.restored.run, forced=item.forced)
    return reversal


def undo_jobs_slice(tx: Tx, decision: Decision, job_ids: list[Any]) -> SliceOutcome:
    entry_id = Terms(**decision.options).entry_id
    changed = journal.changed_by(tx.db, entry_id, [0])  # 0 stands for all but the instances
    put_jobs_back(tx, [change for change in changed.jobs if change.job_id in job_ids])
    return SliceOutcome([Target(job_id) for job_id in job_ids])
