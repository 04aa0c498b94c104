"""The notes of a deploy's plan: what follows from it that its list of changes does not show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import NamedTuple

from batchdeck.diagnosis.names import names_of
from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Instance
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.outputs import variable_prefix
from batchdeck.model.refs import slot_ref
from batchdeck.model.schedule_bounds import with_room_for_earlier_moves
from batchdeck.model.settings import Settings
from batchdeck.model.settings_entries import changed_keys, entries_of, moved_to_secrets
from batchdeck.model.shells import parse_shell
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import stamp
from batchdeck.operations.changes.holiday_notes import notes_on_holidays
from batchdeck.operations.changes.overdue_notes import notes_on_overdue_slots
from batchdeck.scheduling.deployments import Deployment, priorities_in
from batchdeck.scheduling.deploys import first_slot_of, next_timetable
from batchdeck.scheduling.generation import horizon
from batchdeck.scheduling.inputs import passes_values_on
from batchdeck.scheduling.rollbacks import version_brought_back
from batchdeck.store import alerts, backfills, deploy_history, instances, jobs
from batchdeck.store.deploy_history import PastDeploy
from batchdeck.store.transactions import Tx

FILES_STAY = "The files are not touched: the next deploy brings back what they say."
_SETTINGS_DEPLOYS_LOOKED_AT = 50


class Edit(NamedTuple):
    """A deployed job, and the definition that its file has."""

    job: JobRecord
    new: Job


def deploy_in_words(tx: Tx, deploy: PastDeploy) -> str:
    note = f', "{deploy.note}"' if deploy.note else ""
    return f"deploy {deploy.id} ({deploy.requested_by}, {stamp(deploy.at, tx.settings.timezone)}{note})"


def notes_on_rollback(tx: Tx, restores: int, replaces: int) -> Iterator[str]:
    if earlier := deploy_history.find(tx.db, restores):
        at = stamp(earlier.at, tx.settings.timezone)
        yield f"This goes back to what {earlier.requested_by} deployed at {at}."
    latest = deploy_history.find(tx.db, replaces)
    if latest and latest.reverts:
        yield f"The last deploy was a revert, so this brings back what deploy {latest.reverts} did."
    yield from notes_on_kept_secrets(tx, restores, replaces)
    yield FILES_STAY


def notes_on_kept_secrets(tx: Tx, earlier_id: int, later_id: int) -> Iterator[str]:
    """Name the channels that do not go back to the URLs which they had at the earlier deploy."""
    earlier, later = jobs.settings(tx.db, earlier_id), jobs.settings(tx.db, later_id)
    for name in moved_to_secrets(earlier or Settings(), later or Settings()):
        yield f"The channel {name} stays as it is: its earlier URL held a credential, and was not kept."


def notes_on_deploy(tx: Tx, deployment: Deployment) -> Iterator[str]:
    files = deployment.project.jobs
    edits = [Edit(deployment.before[name], files[name].job) for name in sorted(deployment.edited)]
    if not deployment.restores:
        returning = [Edit(job, files[job.name].job) for job in deployment.restored_as_they_were]
        yield from _notes_on_what_returns(tx, deployment, [*edits, *returning])
    yield from notes_on_holidays(tx, deployment)
    yield from _notes_on_old_slots(tx, edits)
    for job, new in edits:
        yield from notes_on_overdue_slots(tx, job, new)
    yield from _notes_on_outputs(tx, edits)
    yield from _notes_on_backfills(tx, edits)
    yield from _notes_on_locks(tx, edits)
    yield from _notes_on_priorities(deployment)
    yield from _notes_on_shells(tx, edits)
    yield from _notes_on_channels(tx, deployment.project.settings)
    yield from _notes_on_undelivered(tx, deployment.project.settings)


def _notes_on_what_returns(tx: Tx, deployment: Deployment, edits: Sequence[Edit]) -> Iterator[str]:
    """Name what a rollback or a revert took back, and the files still say."""
    returning = [
        *_returning_versions(tx, edits),
        *_returning_removals(tx, deployment.removed),
        *_returning_settings(tx, deployment.project.settings),
    ]
    by_deploy: dict[int, list[str]] = {}
    for deploy_id, words in returning:
        by_deploy.setdefault(deploy_id, []).append(words)
    for deploy_id, things in sorted(by_deploy.items()):
        deploy = deploy_history.find(tx.db, deploy_id)
        if deploy and deploy.takes_back:
            verb = "reverted" if deploy.reverts else "rolled back"
            yield (
                f"This brings back what {deploy.requested_by} {verb} at "
                f"{stamp(deploy.at, tx.settings.timezone)}: {first_few(things, 8)}."
            )


def _returning_versions(tx: Tx, edits: Sequence[Edit]) -> Iterator[tuple[int, str]]:
    for job, new in edits:
        if version := version_brought_back(tx, job, new):
            yield tx.rolled_back(job.id)[version], f"{new.name} v{version}"


def _returning_removals(tx: Tx, removed: Sequence[JobRecord]) -> Iterator[tuple[int, str]]:
    for job in removed:
        change = deploy_history.last_change_of(tx.db, job.id)
        if change.old_version is None:
            yield change.deploy_id, f"the removal of {job.name}"


def _returning_settings(tx: Tx, settings: Settings) -> Iterator[tuple[int, str]]:
    """Yield each entry that gets the value which it had before the deploy that changed it last."""
    coming = entries_of(settings)
    unexplained = set(changed_keys(tx.settings, settings))
    for deploy in deploy_history.of_settings(tx.db, after=1)[:_SETTINGS_DEPLOYS_LOOKED_AT]:
        if not unexplained:
            return
        before = jobs.settings(tx.db, deploy.id - 1) or Settings()
        for key in changed_keys(before, jobs.settings(tx.db, deploy.id) or Settings()):
            if key in unexplained and entries_of(before).get(key) == coming.get(key):
                yield deploy.id, f"the setting {key}"
            unexplained.discard(key)


def _notes_on_old_slots(tx: Tx, edits: Sequence[Edit]) -> Iterator[str]:
    """Count the slots that an old schedule keeps until the new one starts, and say how to stop them."""
    for job, new in edits:
        if not new.schedule or job.state == JobState.STOPPED or new.schedule == tx.definition(job).schedule:
            continue
        timetable = next_timetable(tx, job, new)
        schedule = with_room_for_earlier_moves(new.schedule, timetable)
        left = [slot for slot in timetable.left_of_earlier_eras(tx.now) if schedule.covers(slot.at)]
        if not left:
            continue
        if len(left) == 1 or timetable.moves_firings:
            refs = " ".join(slot_ref(replace(job, name=new.name), slot.at) for slot in left)
            advice = f"run `batchdeck stop {refs}`"
        else:
            advice = f"deploy its schedule with `start: {date.fromordinal(timetable.eras[-1].day)}`"
        yield (
            f"{new.name} keeps {count(len(left), 'slot')} of its old schedule, until "
            f"{stamp(left[-1].at, new.zone)}. To prevent that, {advice}."
        )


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


def _notes_on_locks(tx: Tx, edits: Sequence[Edit]) -> Iterator[str]:
    """Name the runs that a new lock does not cover, as they keep their version."""
    uncovered: dict[str, list[Instance]] = {}
    for job, definition in edits:
        for lock in definition.lock:
            for run in instances.under_way(tx.db, job.id):
                if lock not in tx.definition(run).lock:
                    uncovered.setdefault(lock, []).append(run)
    for lock, runs in uncovered.items():
        yield f"The lock {lock} does not cover what has already started: {names_of(tx, runs)}."


def _notes_on_priorities(deployment: Deployment) -> Iterator[str]:
    """Name the jobs whose files are the same, but that a baseline begins or ceases to lift."""
    moves = []
    for name, priority in sorted(priorities_in(deployment.project).items()):
        job = deployment.before.get(name)
        if job and name not in deployment.edited and job.priority != priority:
            moves.append(f"{name} from {job.priority} to {priority}")
    if moves:
        yield f"Through a baseline, this changes the priority of {first_few(moves, 8)}."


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


def notes_on_saved_backfills(tx: Tx, deployment: Deployment) -> Iterator[str]:
    """Name those of a removed job whose name another job takes, as they do not run that other job."""
    to_come = backfills.all_planned(tx.db, [PlannedStatus.PENDING, PlannedStatus.PAUSED])
    saved = [(task.job_id, f"task {task.name}") for task in backfills.all_tasks(tx.db)]
    saved += [(firing.job_id, f"planned backfill {firing.name}") for firing in to_come if not firing.task]
    for old, new in deployment.new_names.items():
        if new in deployment.project.jobs or old not in deployment.project.jobs:
            continue
        names = [name for job_id, name in saved if job_id == tx.job(old).id]
        if names:
            yield f"Stays with {new}, and will not run the job that is now {old}: {first_few(names)}."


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
