"""Deploying the job files, and rolling a deploy back."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, fields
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
from batchdeck.model.slots import Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import local, parse_date, stamp
from batchdeck.operations.context import Context
from batchdeck.operations.homes import check
from batchdeck.operations.request import Change, Plan, Request, flag
from batchdeck.scheduling.deploys import first_slot_of, next_timetable, store_project
from batchdeck.scheduling.generation import horizon
from batchdeck.store import backfills, instances, jobs, state
from batchdeck.store.transactions import Tx


def _differences(before: object, after: object) -> list[str]:
    return [f.name for f in fields(after) if getattr(before, f.name) != getattr(after, f.name)]  # type: ignore[arg-type]


def _shell_changes(tx: Tx, changed: Sequence[JobRecord], project: Project) -> list[str]:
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
class Deploy(Request):
    project: Project
    since: date | None = None
    replaces: int | None = None  # for a rollback: the deploy that it undoes
    restores: int | None = None

    action = "deploy"
    role = Role.OWNER
    whole = True

    @classmethod
    def of_files(cls, context: Context, since: str | None = None) -> "Deploy":
        context.require(cls.role, cls.action, "batchdeck deploy")
        with context.reading() as tx:
            kept = jobs.settings(tx.db)
        project = check(context.home, kept.timezone if kept else None)
        today = local(context.now(), project.settings.timezone).date()
        return cls(project, parse_date(since, today) if since else None)

    @classmethod
    def rollback(cls, context: Context) -> "Deploy":
        with context.reading() as tx:
            latest = jobs.deploy(tx.db)
            earlier = latest and latest.previous_id and jobs.deploy(tx.db, latest.previous_id)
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

    def prepare(self, tx: Tx, plan: Plan) -> None:
        latest = jobs.deploy(tx.db)
        if self.replaces and latest and latest.id != self.replaces:
            raise BatchdeckError("Someone deployed meanwhile; look at that before you roll back.")
        for group in self.project.settings.resource_groups.values():
            if EXECUTOR_KINDS[group.executor].needs_shared_store and tx.store.is_sqlite:
                raise InvalidInput(
                    f"batchdeck.yaml: `executor: {group.executor}` needs a PostgreSQL `database`, "
                    "which workers share."
                )
        deployed = {job.name: job for job in jobs.matching(tx.db)}

        def add(name: str, job: JobRecord | None, before: str | None, after: str, detail: str) -> None:
            plan.changes.append(
                Change((latest and latest.id, name, after), name, before, after, detail, job=job)
            )

        if not latest or tx.settings != self.project.settings:
            add(
                "(settings)",
                None,
                None,
                "changed" if latest else "added",
                ", ".join(_differences(tx.settings, self.project.settings))
                if latest
                else f"time zone {self.project.settings.timezone}",
            )
        for name, file in sorted(self.project.jobs.items()):
            job = deployed.get(name)
            if job is None:
                add(name, None, None, "added", "" if file.job.autostart else "stopped until `job start`")
            elif job.removed:
                add(name, job, "removed", "restored", f"it is {job.state_before_removal} again")
            elif (old := tx.definition(job)) != file.job:
                add(
                    name,
                    job,
                    None,
                    "changed",
                    f"v{job.version + 1}: {self._what_changed(tx, job, old, file.job)}",
                )
        for job in deployed.values():
            if job.name not in self.project.jobs and not job.removed:
                add(job.name, job, job.state.value, "removed", "it is stopped, and keeps its history")
        self._count_overdue(
            tx, plan, [f.job for name, f in self.project.jobs.items() if name not in deployed]
        )

    def foresee(self, tx: Tx, plan: Plan) -> None:
        changed = [change.job for change in plan.changes if change.job and change.after == "changed"]
        affected = {one.backfill_id for job in changed for one in instances.not_started(tx.db, job.id)}
        if names := sorted(backfills.batch(tx.db, key).name or "" for key in affected if key):
            plan.notes.append(
                f"Unfinished backfills take the new version from here on: {first_few(names, 8)}."
            )
        plan.notes += _shell_changes(tx, changed, self.project)
        named = {channel for rules in tx.notifications().values() for rule in rules for channel in rule.to}
        if gone := sorted(named - self.project.settings.channels.keys()):
            plan.notes.append(
                f"Rules in `notify list` send to {first_few(gone)}, which is gone; "
                "their alerts will be dropped."
            )
        if self.restores and (earlier := jobs.deploy(tx.db, self.restores)):
            plan.notes += [
                f"This goes back to what {earlier.requested_by} deployed at "
                f"{stamp(earlier.at, tx.settings.timezone)}.",
                "The files are not touched: the next deploy brings back what they say.",
            ]

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        latest = jobs.deploy(tx.db, self.restores)
        previous_id = (latest.previous_id if self.restores else latest.id) if latest else None
        store_project(tx, self.project, self.since, tx.actor.name, previous_id)
        if not tx.state.identity:
            state.update(tx.db, tx.state, identity=uuid.uuid4().hex)
        for change in changes:
            change.job = tx.find_job(change.name)

    def afterwards(self, context: Context, plan: Plan) -> None:
        with context.writing(announce=False) as tx:
            if tx.state.identity and not context.home.identity():
                context.home.claim(tx.state.identity)
            if not plan.applied and not plan.refused and (latest := jobs.deploy(tx.db)):
                # Only comments or layout changed, so the files no longer differ from what is deployed.
                jobs.set_fingerprint(tx.db, latest.id, self.project.fingerprint)

    @staticmethod
    def _what_changed(tx: Tx, job: JobRecord, old: Job, new: Job) -> str:
        what = _differences(old, new)
        if "nodes" in what:
            names = [
                n
                for n in {**old.graph.by_name, **new.graph.by_name}
                if old.graph.by_name.get(n) != new.graph.by_name.get(n)
            ]
            what[what.index("nodes")] = f"nodes ({first_few(names) or 'order'})"
        timetable = next_timetable(tx, job, new)
        if timetable != job.timetable and len(timetable.eras) > 1 and new.schedule:
            era = timetable.eras[-1]
            begins = stamp(tx.now, new.zone) if era.moment else date.fromordinal(era.day)
            return f"{', '.join(what)}; the new schedule starts {begins}"
        return ", ".join(what)

    def _count_overdue(self, tx: Tx, plan: Plan, added: Sequence[Job]) -> None:
        total = overdue = 0
        for job in added if self.since else ():
            if job.schedule and job.autostart:
                timetable = Timetable.of(job.schedule.rhythm)
                first = max(first_slot_of(job, self.since, tx.now), job.schedule.start or 0)
                last = min(horizon(timetable, tx.now), job.schedule.end or 1 << 62)
                slots = list(islice(timetable.between(first, last), MOST_MADE_AT_ONCE + 1))
                total += len(slots)
                overdue += sum(slot.at <= tx.now and not slot.off_day for slot in slots)
            if total > MOST_MADE_AT_ONCE:
                raise InvalidInput(
                    f"--since would make more than {MOST_MADE_AT_ONCE:,} instances; use a later date."
                )
        if self.since and not added:
            plan.notes.append("--since applies to new jobs only, and there are none; use `backfill start`.")
        elif overdue:
            plan.notes.append(f"From {self.since} on, {count(overdue, 'slot')} will be overdue at once.")
