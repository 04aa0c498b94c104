"""The notes of a deploy's plan: what follows from it that its list of changes does not show."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import MOST_MADE_AT_ONCE
from batchdeck.model.jobs import JobRecord
from batchdeck.model.outputs import variable_prefix
from batchdeck.model.settings import Settings
from batchdeck.model.shells import parse_shell
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import stamp
from batchdeck.scheduling.deployments import Deployment
from batchdeck.scheduling.deploys import first_slot_of
from batchdeck.scheduling.generation import horizon
from batchdeck.scheduling.launches import passes_values_on
from batchdeck.scheduling.rollbacks import version_brought_back
from batchdeck.store import alerts, backfills, instances, jobs
from batchdeck.store.transactions import Tx


class Edit(NamedTuple):
    """A deployed job, and the definition that its file has."""

    job: JobRecord
    new: Job


def notes_on_deploy(tx: Tx, deployment: Deployment) -> Iterator[str]:
    files = deployment.project.jobs
    edits = [Edit(deployment.before[name], files[name].job) for name in sorted(deployment.edited)]
    if not deployment.restores:
        returning = [
            Edit(job, files[job.name].job)
            for job in deployment.restored
            if job.name in files.keys() - deployment.edited
        ]
        yield from _notes_on_rolled_back_code(tx, [*edits, *returning])
    yield from _notes_on_outputs(tx, edits)
    yield from _notes_on_backfills(tx, edits)
    yield from _notes_on_shells(tx, edits)
    yield from _notes_on_channels(tx, deployment.project.settings)
    yield from _notes_on_undelivered(tx, deployment.project.settings)


def _notes_on_rolled_back_code(tx: Tx, edits: Sequence[Edit]) -> list[str]:
    by_rollback: dict[int, list[str]] = {}
    for job, new in edits:
        if version := version_brought_back(tx, job, new):
            by_rollback.setdefault(tx.rolled_back(job.id)[version], []).append(f"{new.name} v{version}")
    notes = []
    for rollback_id, versions in sorted(by_rollback.items()):
        if rollback := jobs.deploy(tx.db, rollback_id):
            notes.append(
                f"This brings back what {rollback.requested_by} rolled back at "
                f"{stamp(rollback.at, tx.settings.timezone)}: {first_few(versions, 8)}."
            )
    return notes


def _notes_on_outputs(tx: Tx, edits: Sequence[Edit]) -> Iterator[str]:
    """Say which `OUT_` names change, as `check` cannot see into the programs that nodes call."""
    for job, new in edits:
        before, after = variable_prefix(job.name), variable_prefix(new.name)
        if before != after and jobs.dependants(tx.db, job.name) and passes_values_on(tx, job):
            yield f"The outputs of {new.name} now arrive as {after}*; change programs that read {before}*."


def _notes_on_backfills(tx: Tx, edits: Sequence[Edit]) -> list[str]:
    unstarted = (instance for job, _ in edits for instance in instances.not_started(tx.db, job.id))
    backfill_ids = {instance.backfill_id for instance in unstarted if instance.backfill_id}
    if not backfill_ids:
        return []
    names = sorted(backfills.batch(tx.db, backfill_id).name or "" for backfill_id in backfill_ids)
    return [f"Unfinished backfills take the new version from here on: {first_few(names, 8)}."]


def _notes_on_shells(tx: Tx, edits: Sequence[Edit]) -> list[str]:
    """Name every job whose commands would run under another shell, with the line that prevents it."""
    by_change: dict[tuple[str, str], dict[str, None]] = {}
    for job, definition in edits:
        new_nodes = definition.graph.by_name
        for old in tx.definition(job).nodes:
            new = new_nodes.get(old.name)
            if new and old.shell and new.shell and old.shell != new.shell:
                by_change.setdefault((old.shell, new.shell), {})[definition.name] = None
    return [
        f"The shell changes from `{before}` to `{after}` in {', '.join(names)}. "
        f"To keep the old one, write `shell: {parse_shell(before).shortest_spelling()}`."
        for (before, after), names in by_change.items()
    ]


def _notes_on_channels(tx: Tx, settings: Settings) -> list[str]:
    in_use = {channel for rules in tx.notifications().values() for rule in rules for channel in rule.to}
    gone = sorted(in_use - settings.channels.keys())
    if not gone:
        return []
    return [f"Rules in `notify list` send to {first_few(gone)}, which is gone; their alerts will not arrive."]


def _notes_on_undelivered(tx: Tx, settings: Settings) -> Iterator[str]:
    gone = tx.settings.channels.keys() - settings.channels.keys()
    if not gone:
        return
    undelivered = [*alerts.unsent(tx.db), *alerts.given_up(tx.db, ())]
    for channel in sorted(gone):
        stranded = sum(alert.channel == channel for alert in undelivered)
        if stranded:
            yield (
                f"The channel {channel} goes, with {count(stranded, 'alert')} undelivered. "
                "To have them arrive, keep its name and change only its URL."
            )


def notes_on_renamed_rules(written: Settings, stored: Settings) -> Iterator[str]:
    for as_written, rule in zip(written.alerts, stored.alerts, strict=True):
        if as_written.where != rule.where:
            yield (
                f"The alert rule {rule.name} has a job's old name, and is read as `{rule.where}`; "
                "write that in batchdeck.yaml."
            )


def _first_slots(job: Job, since: date, now: int) -> list[Slot]:
    """Return the slots that a new job gets at once, up to one more than a deploy may make."""
    if not job.schedule or not job.autostart:
        return []
    timetable = Timetable.of(job.schedule.rhythm)
    first = max(first_slot_of(job, since, now), job.schedule.start or 0)
    last = horizon(timetable, now)
    if job.schedule.end:
        last = min(last, job.schedule.end)
    return list(islice(timetable.between(first, last), MOST_MADE_AT_ONCE + 1))


def notes_on_since(since: date, added: Sequence[Job], now: int) -> list[str]:
    """Say how many slots `--since` makes overdue. It is refused if it would make too many instances."""
    if not added:
        return ["--since applies to new jobs only, and there are none; use `backfill start`."]
    total = overdue = 0
    for job in added:
        slots = _first_slots(job, since, now)
        total += len(slots)
        if total > MOST_MADE_AT_ONCE:
            raise InvalidInput(
                f"--since would make more than {MOST_MADE_AT_ONCE:,} instances; use a later date."
            )
        overdue += sum(slot.at <= now and not slot.off_day for slot in slots)
    if not overdue:
        return []
    return [f"From {since} on, {count(overdue, 'slot')} will be overdue at once."]
