"""Deploying the job files, and rolling a deploy back."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from itertools import islice

from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.model.definitions import Job
from batchdeck.model.errors import BatchdeckError, InvalidInput, NotFound
from batchdeck.model.instances import MOST_MADE_AT_ONCE
from batchdeck.model.jobs import JobRecord
from batchdeck.model.people import Role
from batchdeck.model.settings import Project, Settings
from batchdeck.model.shells import parse_shell
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import local, parse_date, stamp
from batchdeck.model.words import Word
from batchdeck.operations.changes.late_starts import notes_on_late_starts
from batchdeck.operations.context import Context
from batchdeck.operations.credentials import forget_credentials
from batchdeck.operations.homes import check
from batchdeck.operations.request import Change, Plan, Request, flag
from batchdeck.scheduling.deploys import first_slot_of, next_timetable, store_project
from batchdeck.scheduling.generation import horizon
from batchdeck.store import backfills, instances, jobs, state
from batchdeck.store.transactions import Tx


class Outcome(Word):
    """What a deploy does to one job, or to the settings."""

    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    RESTORED = "restored"


def _differences(before: Job | Settings, after: Job | Settings) -> list[str]:
    """Return the names of the fields that differ."""
    names = [field.name for field in fields(after)]
    return [name for name in names if getattr(before, name) != getattr(after, name)]


def _what_changed(tx: Tx, job: JobRecord, new: Job) -> str:
    """Name the parts of a job that its new definition changes, and when a new schedule starts."""
    old = tx.definition(job)
    parts = _differences(old, new)
    if "nodes" in parts:
        before, after = old.graph.by_name, new.graph.by_name
        names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        parts[parts.index("nodes")] = f"nodes ({first_few(names) or 'order'})"
    words = ", ".join(parts)
    timetable = next_timetable(tx, job, new)
    if timetable != job.timetable and len(timetable.eras) > 1 and new.schedule:
        era = timetable.eras[-1]
        begins = stamp(era.moment, new.zone) if era.moment else date.fromordinal(era.day)
        words += f"; the new schedule starts {begins}"
    return words


def _change(
    name: str, outcome: Outcome, detail: str, job: JobRecord | None = None, before: Word | None = None
) -> Change[Outcome]:
    return Change(
        subject=outcome, key=(name, outcome), name=name, before=before, after=outcome, detail=detail, job=job
    )


def _change_to_job(tx: Tx, name: str, job: JobRecord | None, new: Job) -> Change[Outcome] | None:
    """Return what a file's definition does to the deployed job of its name, if anything."""
    if job is None:
        return _change(name, Outcome.ADDED, "" if new.autostart else "stopped until `job start`")
    if job.removed:
        detail = f"it is {job.state_before_removal} again"
        return _change(name, Outcome.RESTORED, detail, job, before=Outcome.REMOVED)
    if tx.definition(job) != new:
        return _change(name, Outcome.CHANGED, f"v{job.version + 1}: {_what_changed(tx, job, new)}", job)
    return None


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


def _notes_on_since(since: date, added: Sequence[Job], now: int) -> list[str]:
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


def _notes_on_backfills(tx: Tx, changed: Sequence[JobRecord]) -> list[str]:
    unstarted = (instance for job in changed for instance in instances.not_started(tx.db, job.id))
    backfill_ids = {instance.backfill_id for instance in unstarted if instance.backfill_id}
    if not backfill_ids:
        return []
    names = sorted(backfills.batch(tx.db, backfill_id).name or "" for backfill_id in backfill_ids)
    return [f"Unfinished backfills take the new version from here on: {first_few(names, 8)}."]


def _notes_on_channels(tx: Tx, settings: Settings) -> list[str]:
    in_use = {channel for rules in tx.notifications().values() for rule in rules for channel in rule.to}
    gone = sorted(in_use - settings.channels.keys())
    if not gone:
        return []
    return [f"Rules in `notify list` send to {first_few(gone)}, which is gone; their alerts will be dropped."]


def _notes_on_shells(tx: Tx, changed: Sequence[JobRecord], project: Project) -> list[str]:
    """Name every job whose commands would run under another shell, with the line that prevents it."""
    by_change: dict[tuple[str, str], dict[str, None]] = {}
    for job in changed:
        new_nodes = project.jobs[job.name].job.graph.by_name
        for old in tx.definition(job).nodes:
            new = new_nodes.get(old.name)
            if new and old.shell and new.shell and old.shell != new.shell:
                by_change.setdefault((old.shell, new.shell), {})[job.name] = None
    return [
        f"The shell changes from `{before}` to `{after}` in {', '.join(names)}. "
        f"To keep the old one, write `shell: {parse_shell(before).shortest_spelling()}`."
        for (before, after), names in by_change.items()
    ]


@dataclass(frozen=True)
class Deploy(Request[Outcome]):
    project: Project
    since: date | None = None
    replaces: int | None = None  # for a rollback: the deploy that it undoes
    restores: int | None = None  # for a rollback: the deploy that it goes back to

    action = "deploy"
    role = Role.OWNER
    all_or_nothing = True

    @classmethod
    def of_files(cls, context: Context, since: str | None = None) -> "Deploy":
        context.require(cls.role, cls.action, "batchdeck deploy")
        with context.reading() as tx:
            kept = jobs.settings(tx.db)
        project = check(context.home, kept.timezone if kept else None, to_deploy=True)
        today = local(context.now(), project.settings.timezone).date()
        return cls(project, parse_date(since, today) if since else None)

    @classmethod
    def rollback(cls, context: Context) -> "Deploy":
        with context.reading() as tx:
            latest = jobs.deploy(tx.db)
            earlier = None
            if latest and latest.previous_id:
                earlier = jobs.deploy(tx.db, latest.previous_id)
            if not latest or not earlier:
                raise NotFound("There is no earlier deploy to roll back to.")
            files = {
                name: jobs.file_of(tx.db, tx.job(name).id, version)
                for name, version in earlier.versions.items()
            }
            project = Project(
                jobs.settings(tx.db, earlier.id) or Settings(), files, fingerprint=earlier.fingerprint
            )
        return cls(project, replaces=latest.id, restores=earlier.id)

    def arguments(self) -> list[str]:
        return flag("--since", self.since) + flag("--rollback", self.restores is not None)

    def prepare(self, tx: Tx, plan: Plan[Outcome]) -> None:
        latest = jobs.deploy(tx.db)
        if self.replaces and latest and latest.id != self.replaces:
            raise BatchdeckError("Someone deployed meanwhile; look at that before you roll back.")
        self._check_executors(tx)
        deployed = {job.name: job for job in jobs.matching(tx.db)}
        changes = self._changes_to_settings(tx, is_first=latest is None) + self._changes_to_jobs(tx, deployed)
        # No change holds any more once someone else has deployed.
        latest_id = latest.id if latest else None
        plan.changes += [replace(change, key=(latest_id, change.key)) for change in changes]
        if self.since:
            added = [file.job for name, file in self.project.jobs.items() if name not in deployed]
            plan.notes += _notes_on_since(self.since, added, tx.now)

    def _check_executors(self, tx: Tx) -> None:
        for group in self.project.settings.resource_groups.values():
            if EXECUTOR_KINDS[group.executor].needs_shared_store and tx.store.is_sqlite:
                raise InvalidInput(
                    f"batchdeck.yaml: `executor: {group.executor}` needs a PostgreSQL `database`, "
                    "which workers share."
                )

    def _changes_to_settings(self, tx: Tx, *, is_first: bool) -> list[Change[Outcome]]:
        settings = self.project.settings
        if is_first:
            return [_change("(settings)", Outcome.ADDED, f"time zone {settings.timezone}")]
        if settings != tx.settings:
            return [_change("(settings)", Outcome.CHANGED, ", ".join(_differences(tx.settings, settings)))]
        return []

    def _changes_to_jobs(self, tx: Tx, deployed: Mapping[str, JobRecord]) -> list[Change[Outcome]]:
        changes = []
        for name, file in sorted(self.project.jobs.items()):
            if change := _change_to_job(tx, name, deployed.get(name), file.job):
                changes.append(change)
        for name, job in deployed.items():
            if name not in self.project.jobs and not job.removed:
                detail = "it is stopped, and keeps its history"
                changes.append(_change(name, Outcome.REMOVED, detail, job, before=job.state))
        return changes

    def foresee(self, tx: Tx, plan: Plan[Outcome]) -> None:
        changed = [change.job for change in plan.changes if change.job and change.subject == Outcome.CHANGED]
        plan.notes += _notes_on_backfills(tx, changed)
        plan.notes += _notes_on_shells(tx, changed, self.project)
        plan.notes += notes_on_late_starts(tx, self.project)
        plan.notes += _notes_on_channels(tx, self.project.settings)
        if self.restores and (earlier := jobs.deploy(tx.db, self.restores)):
            plan.notes += [
                f"This goes back to what {earlier.requested_by} deployed at "
                f"{stamp(earlier.at, tx.settings.timezone)}.",
                "The files are not touched: the next deploy brings back what they say.",
            ]

    def carry_out(self, tx: Tx, changes: Sequence[Change[Outcome]]) -> None:
        store_project(tx, self.project, self.since, tx.actor.name, self._previous_id(tx))
        forget_credentials(tx)
        if not tx.state.identity:
            state.update(tx.db, tx.state, identity=uuid.uuid4().hex)
        for change in changes:
            change.job = tx.find_job(change.name)

    def _previous_id(self, tx: Tx) -> int | None:
        """Return the deploy that a rollback of this one restores. Rollbacks in a row go further back."""
        if self.restores:
            restored = jobs.deploy(tx.db, self.restores)
            return restored.previous_id if restored else None
        latest = jobs.deploy(tx.db)
        return latest.id if latest else None

    def afterwards(self, context: Context, plan: Plan[Outcome]) -> None:
        with context.writing(announce=False) as tx:
            if tx.state.identity and not context.home.identity():
                context.home.claim(tx.state.identity)
            if not plan.applied and not plan.refused and (latest := jobs.deploy(tx.db)):
                # Only comments or layout changed, so the files no longer differ from what is deployed.
                jobs.set_fingerprint(tx.db, latest.id, self.project.fingerprint)
