"""Triggers in words: what made an instance, and what a job's trigger waits for."""

from typing import Any

from batchdeck.diagnosis.names import names_of
from batchdeck.diagnosis.sources import awaited_sources, jobs_in_words
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.text import count, non_empty, one_line
from batchdeck.model.triggers import AfterTrigger, EventTrigger, FileTrigger, Trigger, TriggeredBy
from batchdeck.store import file_watches, instances, triggers
from batchdeck.store.file_watches import FileWatch
from batchdeck.store.transactions import Tx
from batchdeck.waits.passwords import without_secrets


def cause_in_words(tx: Tx, instance: Instance) -> str:
    """Return "event export_ready, key b1", "file drop/a.csv" or "after orders@...", on one safe line."""
    cause = instance.triggered_by or {}
    if "file" in cause:
        return one_line(f"file {cause['file']}")
    if "key" in cause:
        return one_line(f"event {cause['event']}, key {cause['key']}")
    if "event" in cause:
        return f"event {cause['event']}"
    if "after" not in cause:
        return ""
    sources = instances.by_ids(tx.db, cause["after"])
    names = non_empty(names_of(tx, sources))
    if len(sources) < len(cause["after"]):
        names.append(count(len(cause["after"]) - len(sources), "deleted instance"))
    return f"after {' and '.join(names)}"


def readable_cause(tx: Tx, cause: TriggeredBy) -> TriggeredBy:
    """Return the cause without the source instances that the actor may not see, or a file's second name."""
    if "file" in cause:
        return {"file": cause["file"]}
    if "after" not in cause or not tx.actor.projects:
        return cause
    sources = instances.by_ids(tx.db, cause["after"])
    return {"after": [source.id for source in sources if tx.actor.sees(tx.job(source.job_id).project)]}


@record
class TriggerState:
    words: str  # such as "on event export_ready"
    waits_for: str
    waiting: int  # instances that it has made, and that have not started

    @property
    def backlog(self) -> str:
        return f"{count(self.waiting, 'triggered instance')} waiting" if self.waiting else ""

    def to_json(self) -> dict[str, Any]:
        return {"message": self.words, "waits_for": self.waits_for, "waiting": self.waiting}


def trigger_state(tx: Tx, job: JobRecord) -> TriggerState | None:
    trigger = tx.definition(job).trigger
    if trigger is None:
        return None
    waits_for = f"nothing, as the job is {job.state}"
    if job.takes_events:
        waits_for = _awaited(tx, job, trigger)
    waiting = triggers.count_waiting(tx.db, job.id)
    return TriggerState(one_line(trigger_in_words(tx, trigger)), one_line(waits_for), waiting)


def trigger_in_words(tx: Tx, trigger: Trigger) -> str:
    match trigger:
        case EventTrigger():
            return f"on event {trigger.event}"
        case FileTrigger():
            return f"on file {without_secrets(tx.home, trigger.file, trigger.file)}"
        case AfterTrigger():
            return f"after {jobs_in_words(tx, list(map(tx.job, trigger.after)))}"


def _awaited(tx: Tx, job: JobRecord, trigger: Trigger) -> str:
    """Return what must happen for the trigger to fire next. It follows the words "waits for"."""
    match trigger:
        case EventTrigger():
            return f"`batchdeck emit {trigger.event}`"
        case FileTrigger():
            return _files_awaited(file_watches.find(tx.db, job.id))
        case AfterTrigger():
            return awaited_sources(tx, job)


def _files_awaited(watch: FileWatch | None) -> str:
    awaited = []
    if watch and watch.held_back:
        awaited.append(f"room for {count(watch.held_back, 'more file')}")
    if watch and watch.settling:
        awaited.append(f"{count(watch.settling, 'file')} to settle")
    if watch and watch.error:
        awaited.append(f"a listing that works: {watch.error}")
    return "; ".join(awaited) or "a new or changed file"
