"""What is remembered of an error: how often it was seen, and what cleared it the last time."""

from collections.abc import Iterator, Sequence
from itertools import islice

from batchdeck.model.instances import SUCCESSFUL, Instance, Kind, Status
from batchdeck.model.records import record
from batchdeck.model.times import local
from batchdeck.model.words import Word
from batchdeck.store import audit, history, instances, occurrences
from batchdeck.store.occurrences import Occurrence
from batchdeck.store.transactions import Tx

_MOST_COUNTED = 500
_MOST_EXAMINED = 10  # of the occurrences that may have been cleared
_MOST_JOBS_EXAMINED = 50


class Cure(Word):
    RERUN = "rerun"
    RETRY = "retry"
    FORCE = "force"  # a person made it succeed, or go on past the node
    DEPLOY = "deploy"  # it next succeeded on another version
    BACKFILL = "backfill"
    NEXT_RUN = "next_run"  # it stayed failed, and the job's next run succeeded


_CURE_WORDS = {
    Cure.RERUN: "a rerun cleared it",
    Cure.RETRY: "a retry cleared it",
    Cure.FORCE: "it was forced through",
    Cure.DEPLOY: "a deploy cleared it",
    Cure.BACKFILL: "a backfill cleared it",
    Cure.NEXT_RUN: "the next run succeeded by itself",
}
_CURE_OF_ACTION = {
    "rerun": Cure.RERUN,
    "retry": Cure.RETRY,
    "node retry": Cure.RETRY,
    "succeed": Cure.FORCE,
    "continue": Cure.FORCE,
    "node succeed": Cure.FORCE,
    "node skip": Cure.FORCE,
    "backfill start": Cure.BACKFILL,
}


@record
class Precedent:
    """One other time that the error occurred."""

    occurrence: Occurrence
    cure: Cure | None = None
    entry: audit.Entry | None = None  # of the change that cleared it, if the actor may see that

    @property
    def note(self) -> str | None:
        return self.entry.note if self.entry else None


@record
class Memory:
    times: int  # other runs of the same job
    times_elsewhere: int  # runs of other jobs
    last: Precedent  # the latest that was cleared, the same job's before others'; or else just the latest
    words: str


def memory_of(tx: Tx, instance: Instance) -> Memory | None:
    """Return what is known of the error of its present run, or None if that was never seen otherwise."""
    if not instance.signature or not tx.actor.reads_logs_of(instance):
        return None
    found = occurrences.newest(tx.db, instance.signature, _MOST_COUNTED, projects=tx.actor.projects)
    is_cut = len(found) == _MOST_COUNTED
    own = [occurrence for occurrence in found if occurrence.job_id == instance.job_id]
    if is_cut and len(own) < len(found):  # other jobs may have crowded out its own
        own = occurrences.newest(tx.db, instance.signature, _MOST_COUNTED, job_id=instance.job_id)
    own = [occurrence for occurrence in own if not _is_present_run(occurrence, instance)]
    others = _of_other_jobs(found, instance)
    if not own and not others:
        return None
    latest = (own or others)[0]
    last = _last_cleared(tx, own) or _last_cleared(tx, others) or Precedent(latest)
    counts = _counts_in_words(len(own), len(others), is_cut=is_cut)
    outcome = _outcome_in_words(tx, instance, last, is_latest=last.occurrence is latest)
    return Memory(len(own), len(others), last, f"{counts} {outcome}")


def _is_present_run(occurrence: Occurrence, instance: Instance) -> bool:
    return (occurrence.instance_id, occurrence.run) == (instance.id, instance.run.number)


def _of_other_jobs(found: Sequence[Occurrence], instance: Instance) -> list[Occurrence]:
    """Return those of other jobs. A subjob and the parent that it failed count once."""
    ids = {instance.id, *(occurrence.instance_id for occurrence in found)}
    own_parent_ids = {occurrence.parent_id for occurrence in found if occurrence.job_id == instance.job_id}
    return [
        occurrence
        for occurrence in found
        if occurrence.job_id != instance.job_id
        and occurrence.parent_id not in ids
        and occurrence.instance_id not in own_parent_ids
    ]


def _last_cleared(tx: Tx, newest_first: Sequence[Occurrence]) -> Precedent | None:
    for occurrence in islice(_possibly_cleared(tx, newest_first), _MOST_EXAMINED):
        precedent = _cleared_in_place(tx, occurrence) or _cleared_by_another(tx, occurrence)
        if precedent:
            return precedent
    return None


def _possibly_cleared(tx: Tx, found: Sequence[Occurrence]) -> Iterator[Occurrence]:
    """Pass over those that still fail, with nothing after them. An outage under way has hundreds."""
    runs = {(occurrence.instance_id, occurrence.run) for occurrence in found}
    last_success_of: dict[int, int] = {}
    for occurrence in found:
        job_id = occurrence.job_id
        if job_id not in last_success_of and len(last_success_of) < _MOST_JOBS_EXAMINED:
            last_success_of[job_id] = occurrences.last_success_slot(tx.db, job_id) or 0
        has_success_after = last_success_of.get(job_id, 0) >= occurrence.slot
        # The next run may have succeeded, before the instance was run once more.
        next_run = occurrence.run + 1
        may_have_succeeded = (
            next_run < occurrence.present_run and (occurrence.instance_id, next_run) not in runs
        )
        if occurrence.status in SUCCESSFUL or has_success_after or may_have_succeeded:
            yield occurrence


def _cleared_in_place(tx: Tx, occurrence: Occurrence) -> Precedent | None:
    """Return how its own instance came to succeed, if it did."""
    runs = history.runs_of(tx.db, instances.get(tx.db, occurrence.instance_id))
    since = [run for run in runs if run.run >= occurrence.run]
    clearing = next((run for run in since if run.status in SUCCESSFUL), None)
    if clearing is None:
        return None
    until = _succeeded_at(tx, occurrence)
    if _next_run_got_further(since):  # what was done after that was for the other error
        clearing = since[1]
        until = clearing.started_at
    changes = _changes(tx, occurrence, occurrence.instance_id, until=until)
    is_same_run = clearing.run == occurrence.run
    cure = Cure.RETRY if is_same_run else Cure.RERUN
    if changes:
        cure = _CURE_OF_ACTION[changes[0].action]
    if clearing.status == Status.FORCED_SUCCESS:
        cure = Cure.FORCE
    elif clearing.status == Status.FAILURE_IGNORED and is_same_run and not changes:
        return None  # its job ignores the failure, so nothing was cleared
    elif cure != Cure.FORCE and clearing.version != since[0].version:
        cure = Cure.DEPLOY
        deploys = _deploys(tx, occurrence, until=clearing.started_at)
        # The note may be on the deploy, or on the rerun that followed it.
        changes = sorted([*deploys[:1], *changes[:1]], key=lambda entry: not entry.note)
    return Precedent(occurrence, cure, _first(changes))


def _next_run_got_further(runs: Sequence[history.RunRecord]) -> bool:
    """Say whether the first of the runs failed, and the second failed with another error."""
    if len(runs) < 2 or runs[0].status in SUCCESSFUL:
        return False
    return runs[1].signature not in (None, runs[0].signature)


def _succeeded_at(tx: Tx, occurrence: Occurrence) -> int | None:
    """Return when its instance next succeeded. A forced success keeps the end of the failed run."""
    for event in history.events_of(tx.db, occurrence.instance_id):
        if event.run >= occurrence.run and event.status in SUCCESSFUL:
            return event.at
    return None


def _cleared_by_another(tx: Tx, occurrence: Occurrence) -> Precedent | None:
    """Return how its job next succeeded, while the instance itself never did."""
    success_id = occurrences.next_success_id(tx.db, occurrence)
    if success_id is None:
        return None
    success = instances.get(tx.db, success_id)
    failed = instances.get(tx.db, occurrence.instance_id)
    versions = {run.run: run.version for run in history.runs_of(tx.db, failed)}
    if success.version != versions.get(occurrence.run, failed.version):
        deploys = _deploys(tx, occurrence, until=success.run.started_at)
        return Precedent(occurrence, Cure.DEPLOY, _first(deploys))
    changes = _changes(tx, occurrence, success.id, until=success.run.ended_at)
    cure = Cure.NEXT_RUN
    if success.run.number > 1:
        cure = Cure.RERUN
    elif success.kind == Kind.BACKFILL:
        cure = Cure.BACKFILL
    elif changes:
        cure = _CURE_OF_ACTION[changes[0].action]
    return Precedent(occurrence, cure, _first(changes or _acks_with_a_note(tx, occurrence)))


def _acks_with_a_note(tx: Tx, occurrence: Occurrence) -> list[audit.Entry]:
    entries = audit.entries(tx.db, tx.actor, instance_id=occurrence.instance_id, since=occurrence.at)
    return [entry for entry in _carried_out(entries, None) if entry.action == "ack" and entry.note]


def _changes(tx: Tx, occurrence: Occurrence, instance_id: int, *, until: int | None) -> list[audit.Entry]:
    """Return what people did to repair an instance after the occurrence, newest first."""
    entries = audit.entries(tx.db, tx.actor, instance_id=instance_id, since=occurrence.at)
    return [entry for entry in _carried_out(entries, until) if entry.action in _CURE_OF_ACTION]


def _deploys(tx: Tx, occurrence: Occurrence, *, until: int | None) -> list[audit.Entry]:
    entries = audit.entries(tx.db, tx.actor, job_id=occurrence.job_id, since=occurrence.at)
    return [entry for entry in _carried_out(entries, until) if entry.action == "deploy"]


def _carried_out(entries: Sequence[audit.Entry], until: int | None) -> list[audit.Entry]:
    return [entry for entry in entries if not entry.refused and (until is None or entry.at <= until)]


def _first(entries: Sequence[audit.Entry]) -> audit.Entry | None:
    """Return the one that counts. An attempt before it did not help, so its note would mislead."""
    return next(iter(entries), None)


def _counts_in_words(own: int, others: int, *, is_cut: bool) -> str:
    parts = []
    if own:
        parts.append(_times(own))
    if others:
        where = "another job" if others == 1 else "other jobs"
        parts.append(f"{_times(others)} in {where}")
    seen = "Seen at least" if is_cut else "Seen"
    return f"{seen} {', and '.join(parts)}."


def _times(number: int) -> str:
    return "once" if number == 1 else f"{number:,} times"


def _outcome_in_words(tx: Tx, instance: Instance, last: Precedent, *, is_latest: bool) -> str:
    occurrence = last.occurrence
    day = local(occurrence.at, tx.job(instance.job_id).zone)
    text = f"Last on {day:%m-%d}" if is_latest else f"On {day:%m-%d}"
    if occurrence.job_id != instance.job_id:
        text += f" in {tx.job(occurrence.job_id).name}"
    if last.cure is None:
        return f"{text}; nothing has cleared it yet."
    text += f": {_CURE_WORDS[last.cure]}"
    if last.note:
        text += f", note '{last.note}'"
    return f"{text}."
