"""Starting and stopping backfills."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from batchdeck.diagnosis.causes import held_back_by, made_stale_by
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import UNFINISHED, Kind, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Overlap
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import count, first_few
from batchdeck.model.times import HOUR, ONE_DAY
from batchdeck.operations.changes.instances import subjects
from batchdeck.operations.finding import backfill_named, job_named, visible
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.scheduling import runs
from batchdeck.scheduling.backfills import Member, free_name, outline, submit
from batchdeck.store import backfills, instances
from batchdeck.store.transactions import Tx


def within_reach(tx: Tx, spec: BackfillSpec) -> BackfillSpec:
    job = job_named(tx, spec.job)
    if job.removed:
        raise InvalidInput(f"The file of {job.name} is gone; bring it back and deploy first.")
    if spec.name is not None and not (
        spec.name.strip() and spec.name.isprintable() and len(spec.name) <= 128
    ):
        raise InvalidInput("A name is up to 128 printable characters.")
    return replace(spec, projects=tx.actor.projects or spec.projects)


def _expected_length(tx: Tx, members: Sequence[Member], parallel: int | None) -> int:
    """Roughly; a job with no history counts as an hour."""
    sizes = Counter(member.job.id for member in members)
    return sum(size * (runs.usual_duration(tx, key) or HOUR) for key, size in sizes.items()) // (
        parallel or 1
    )


@dataclass(frozen=True)
class StartBackfill(Request):
    spec: BackfillSpec

    action = "backfill start"

    def arguments(self) -> list[str]:
        return [self.spec.job, *self.spec.options(), *flag("--name", self.spec.name)]

    def request_spec(self, tx: Tx) -> BackfillSpec:
        return within_reach(tx, self.spec)

    def name_in(self, tx: Tx) -> str:
        return self.spec.name or free_name(tx, self.spec.job, numbered=True)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        spec = self.request_spec(tx)
        if backfills.named(tx.db, self.name_in(tx)):
            raise InvalidInput(f'A backfill named "{spec.name}" exists; choose another name.')
        found = outline(tx, spec)
        plan.refused += [
            Refusal(slot_ref(member.job, member.slot.at), reason) for member, reason in found.guarded
        ]
        for member in found.members:
            job, slot = member.job, member.slot
            detail = f"business date {slot.biz_date}" + (", dry run" if slot.off_day else "")
            name = slot_ref(job, slot.at)
            plan.changes.append(
                Change((job.id, slot.at), name, None, Status.WAITING, detail, None, job, slot.at, member)
            )

    def foresee(self, tx: Tx, plan: Plan) -> None:
        members = [change.subject for change in plan.changes]
        if not members:
            if not plan.refused:
                plan.notes.append("No slot is missing.")
            return
        spec, days = self.request_spec(tx), sorted({member.slot.day for member in members})
        of_jobs: dict[int, JobRecord] = {member.job.id: member.job for member in members}
        dry = sum(member.slot.off_day for member in members)
        pace = f"{spec.parallel} dates at once" if spec.parallel else "one date after another"
        plan.notes += [
            f"Backfill {self.name_in(tx)}: "
            f"{count(len(members), 'instance')}{f' ({dry:,} dry)' if dry else ''} of "
            f"{count(len(of_jobs), 'job')}, {pace}, {'newest' if spec.reverse else 'oldest'} first.",
            f"Business dates {days[0] - ONE_DAY}..{days[-1] - ONE_DAY}; slots {days[0]}..{days[-1]}.",
        ]
        if stopped := [job.name for job in of_jobs.values() if job.state == JobState.STOPPED]:
            plan.notes.append(f"Stopped jobs run in it too: {first_few(stopped)}.")
        inside = {(member.job.id, member.slot.at) for member in members}
        standing = [member.standing for member in members if member.standing]
        live = [
            one for key in of_jobs for one in instances.not_started(tx.db, key) if one.kind == Kind.SCHEDULED
        ]
        until = tx.now + max(_expected_length(tx, members, spec.parallel), HOUR)
        live = [
            o for o in live if o.slot <= until and not o.dry_run and tx.definition(o).overlap != Overlap.ALLOW
        ]
        restarted = [replace(one, status=Status.RUNNING) for one in standing if one.successful]
        held = {one.id: one for one in (*live, *held_back_by(tx, restarted)) if one.status == Status.WAITING}
        plan.effect(tx, "could hold up", list(held.values()))
        repaired = held_back_by(tx, [one for one in standing if one.finished])
        plan.effect(tx, "on success, releases", [one for one in repaired if one.id not in held])
        plan.effect(
            tx, "makes stale", [o for o in made_stale_by(tx, standing) if (o.job_id, o.slot) not in inside]
        )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        members = [change.subject for change in changes]
        made = submit(tx, self.request_spec(tx), members, self.name_in(tx), tx.actor.name)
        for change, instance in zip(changes, made, strict=True):
            change.id = instance.id


@dataclass(frozen=True)
class StopBackfills(Request):
    names: tuple[str, ...]

    action = "backfill stop"
    risky = True

    def arguments(self) -> list[str]:
        return list(self.names)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        for name in dict.fromkeys(self.names):
            unfinished = [
                one
                for one in backfills.members(tx.db, backfill_named(tx, name).id)
                if one.status in UNFINISHED
            ]
            mine = [one for one in visible(tx, unfinished) if one.run.ending != Status.CANCELED]
            if len(visible(tx, unfinished)) < len(unfinished):
                plan.refused.append(Refusal(name, "it has unfinished instances in other projects"))
            elif not mine:
                plan.refused.append(
                    Refusal(name, "nothing in it is left to stop; use rerun for its instances")
                )
            else:
                for one in mine:
                    plan.change(tx, one, Status.CANCELED, key=(one.id, one.run.number))

    def foresee(self, tx: Tx, plan: Plan) -> None:
        standing = [replace(one, status=Status.CANCELED) for one in subjects(plan.changes) if one.standing]
        plan.effect(tx, "blocks", [one for one in held_back_by(tx, standing) if one.kind == Kind.SCHEDULED])

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for key in {one.backfill_id or 0 for one in subjects(changes)}:
            backfills.update_batch(tx.db, key, stopped=True)
        runs.stop(tx, subjects(changes))
