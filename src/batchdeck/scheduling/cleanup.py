"""Retention. It works in short transactions of its own, so that it never stalls the engine."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from batchdeck.home import script_copies
from batchdeck.home.paths import drafting
from batchdeck.model.instances import MOST_MADE_AT_ONCE
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.needs import Need
from batchdeck.model.nodes import Try
from batchdeck.model.records import record
from batchdeck.scheduling.callers import remember_runs
from batchdeck.scheduling.decisions import open_reach
from batchdeck.scheduling.dependencies import needs_of
from batchdeck.scheduling.guards import has_guard
from batchdeck.store import file_watches, instances, jobs, nodes, recent_instances, retention, state
from batchdeck.store.transactions import Transactions, Tx

_KEPT_PER_JOB = 10
_PER_TRANSACTION = 500
_TRIES_PER_READ = 10_000

# Cuts a try's log down, and says whether it was long. Only its executor knows where that log is.
ShortenLog = Callable[[Transactions, Try], bool]


@record
class Swept:
    instances: int = 0
    logs_shortened: int = 0


def keep_from(tx: Tx) -> dict[int, int]:
    """Return, by job, the earliest slot that is kept whatever its age."""
    every_job = jobs.matching(tx.db)
    limits = {}
    for job in every_job:
        newest = recent_instances.last_finished(tx.db, job.id, _KEPT_PER_JOB)
        limits[job.id] = newest[-1].slot if newest else tx.now
    for job in every_job:
        for need in _coming_needs(tx, job):
            limits[need.upstream_id] = min(limits[need.upstream_id], need.first)
    return limits


def _coming_needs(tx: Tx, job: JobRecord) -> Iterator[Need]:
    """Yield what the job's next slot, and its next real one, will need."""
    definition = tx.definition(job)
    schedule = tx.schedule_of(job)
    if job.removed or not schedule or not (definition.depends_on or definition.depends_on_past):
        return
    moment = tx.now
    if job.state != JobState.STOPPED:
        moment = min(moment, jobs.generated_to(tx.db, job.id))
    for slot in (next(job.timetable.after(moment), None), job.timetable.next_real(moment)):
        if slot and (schedule.end is None or slot.at <= schedule.end):
            yield from needs_of(tx, job, slot)


def expired(tx: Tx, job_id: int, slot_before: int, most: int = 10 * MOST_MADE_AT_ONCE) -> list[int]:
    return retention.expired(tx.db, job_id, tx.now - tx.settings.retention.instances, slot_before, most)


def clean_up(transactions: Transactions, shorten_log: ShortenLog) -> Swept:
    with transactions.read() as tx:
        limits = keep_from(tx)
        with_expired = [job_id for job_id, limit in limits.items() if expired(tx, job_id, limit, 1)]
    deleted = sum(_delete_expired(transactions, job_id, limits[job_id]) for job_id in with_expired)
    shortened = _shorten_logs(transactions, shorten_log)
    _forget_unwatched_files(transactions)
    with transactions.write() as tx:
        kept = tx.settings.retention
        retention.delete_leftovers(tx.db, tx.now - kept.instances, tx.now - kept.audit)
        state.update(tx.db, tx.state, cleaned_up_at=tx.now)
    script_copies.delete_unused(transactions.home, since=tx.now - kept.instances)
    return Swept(deleted, shortened)


def _delete_expired(transactions: Transactions, job_id: int, slot_before: int) -> int:
    """Delete a job's expired instances and their logs, and return how many instances that was."""
    deleted = 0
    while True:
        with transactions.write() as tx:
            ids = expired(tx, job_id, slot_before, _PER_TRANSACTION)
            if reach := open_reach(tx):  # what a decision is about to change stays
                ids = [
                    instance.id for instance in instances.by_ids(tx.db, ids) if not reach.includes(instance)
                ]
            if has_guard(tx, tx.job(job_id)):
                remember_runs(tx, instances.by_ids(tx.db, ids))
            try_ids = retention.delete_instances(tx.db, ids)
        for try_id in try_ids:
            transactions.home.log_of(try_id).unlink(missing_ok=True)
        deleted += len(ids)
        if len(ids) < _PER_TRANSACTION:
            return deleted


def _forget_unwatched_files(transactions: Transactions) -> None:
    with transactions.read() as tx:
        job_ids = file_watches.unwatched_job_ids(tx.db)
    while job_ids:
        with transactions.write() as tx:
            is_watched_again = file_watches.find(tx.db, job_ids[-1])
            if is_watched_again or not file_watches.forget_some(tx.db, job_ids[-1], _PER_TRANSACTION):
                job_ids.pop()


def _shorten_logs(transactions: Transactions, shorten_log: ShortenLog) -> int:
    """Shorten the logs that have grown old since the last time. Logs lie in a home, so its mark does too."""
    mark = transactions.home.state / "shortened"
    with transactions.read() as tx:
        before = tx.now - tx.settings.retention.full_logs
    shortened, after = 0, (_moment_in(mark), 0)
    while True:
        with transactions.read() as tx:
            old = nodes.tries_ended_between(tx.db, after, before, _TRIES_PER_READ)
        if not old:
            break
        after = (old[-1].ended_at or 0, old[-1].id)
        shortened += sum(shorten_log(transactions, attempt) for attempt in old)
    with suppress(OSError), drafting(mark) as draft:  # it only saves time
        draft.write_text(str(before))
    return shortened


def _moment_in(mark: Path) -> int:
    try:
        return int(mark.read_text())
    except (OSError, ValueError):
        return 0
