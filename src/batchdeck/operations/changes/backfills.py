"""Starting and stopping backfills."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.causes import held_back_by
from batchdeck.diagnosis.memos import Memo, memo_on_own_freeze
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.blockers import unmet_needs
from batchdeck.model.decisions import Decision, Reach, Work
from batchdeck.model.errors import InvalidInput
from batchdeck.model.guards import notes_on_force
from batchdeck.model.instances import UNFINISHED, Instance, Kind, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Overlap, RerunPolicy
from batchdeck.model.records import record
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import count, first_few
from batchdeck.model.times import HOUR, ONE_DAY
from batchdeck.operations.changes.foresight import foresee_stopping, most_at_once, notes_on_limits
from batchdeck.operations.changes.gaps import notes_on_retention, notes_on_upstream
from batchdeck.operations.changes.owed_teardowns import notes_on_owed_teardowns
from batchdeck.operations.changes.sliced import SlicedRequest
from batchdeck.operations.finding import backfill_named, job_named, visible
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, subjects, with_names
from batchdeck.scheduling import runs
from batchdeck.scheduling.backfills import Member, free_name, jobs_of, outline, submit, work_of
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.foreseen import status_after_stop
from batchdeck.scheduling.generation import draft
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import backfills, instances
from batchdeck.store.transactions import Tx

_MOST_NAME_CHARACTERS = 128
_MOST_ASKED_FOR_UPSTREAM = 200


def within_reach(tx: Tx, spec: BackfillSpec) -> BackfillSpec:
    """Check the job and the name, and return the spec limited to the actor's projects."""
    job = job_named(tx, spec.job)
    if job.removed:
        raise InvalidInput(f"The file of {job.name} is gone; bring it back and deploy first.")
    if spec.name is not None:
        _check_name(spec.name)
    return replace(spec, projects=tx.actor.projects or spec.projects)


def _check_name(name: str) -> None:
    if not name.strip() or not name.isprintable() or len(name) > _MOST_NAME_CHARACTERS:
        raise InvalidInput(f"A name is up to {_MOST_NAME_CHARACTERS} printable characters.")


def _jobs_of(members: Sequence[Member]) -> list[JobRecord]:
    return list({member.job.id: member.job for member in members}.values())


def _summary(tx: Tx, name: str, spec: BackfillSpec, members: Sequence[Member]) -> list[str]:
    """Return the notes that say how large a backfill is, and how it will run."""
    jobs = _jobs_of(members)
    size = count(len(members), "instance")
    dry_runs = sum(_is_dry(tx, member) for member in members)
    if dry_runs:
        size += f" ({dry_runs:,} dry)"
    pace = "one date after another"
    if spec.parallel:
        pace = f"{count(most_at_once(tx, jobs, spec.parallel), 'date')} at once"
    order = "newest" if spec.reverse else "oldest"
    first = min(member.slot.day for member in members)
    last = max(member.slot.day for member in members)
    notes = [
        f"Backfill {name}: {size} of {count(len(jobs), 'job')}, {pace}, {order} first.",
        f"Business dates {first - ONE_DAY}..{last - ONE_DAY}; slots {first}..{last}.",
    ]
    notes += notes_on_limits(tx, jobs, spec.parallel)
    stopped = [job.name for job in jobs if job.state == JobState.STOPPED]
    if stopped:
        notes.append(f"Stopped jobs run in it too: {first_few(stopped)}.")
    return notes


def _notes_on_moved_firings(members: Sequence[Member]) -> list[str]:
    """Say where the work of a dry run went, if a holiday moved it out of the period."""
    included = {(member.job.id, member.slot.day) for member in members}
    notes = []
    for member in members:
        job, day = member.job, member.slot.day
        if not member.slot.off_day or not job.timetable.moves_firings:
            continue
        moved = job.timetable.slots_of_firing(day)
        if moved and (job.id, moved[0].day) not in included:
            notes.append(f"A holiday moved {job.name} from {day} to {moved[0].day}, outside this backfill.")
    return list(dict.fromkeys(notes))


def _notes_on_running_twice(tx: Tx, members: Sequence[Member], spec: BackfillSpec) -> list[str]:
    """Name the slots that their schedule has yet to run, of the members and of their subjobs."""
    own = [member.coming for member in members if member.coming and not _is_dry(tx, member)]
    below = [instance for member in members for instance in member.coming_below]
    notes = []
    for verb, refs in _doubled(tx, own, spec).items():
        notes.append(
            f"{first_few(refs)} {verb} run twice, as the scheduled instance is still waiting; "
            "--missing leaves such slots out."
        )
    for verb, refs in _doubled(tx, visible(tx, below), spec).items():
        notes.append(
            f"{first_few(refs)} {verb} run twice: as a subjob, and as the scheduled instance that is "
            "still waiting."
        )
    return notes


def _doubled(tx: Tx, coming: Sequence[Instance], spec: BackfillSpec) -> dict[str, list[str]]:
    """Return the slots that "will" or "may" run twice. A guard cancels the second run, unless forced."""
    refs: dict[str, list[str]] = {}
    for job_id, slot in dict.fromkeys((instance.job_id, instance.slot) for instance in coming):
        job = tx.job(job_id)
        if tx.definition(job).rerun == RerunPolicy.ALWAYS:
            refs.setdefault("will", []).append(slot_ref(job, slot))
        elif spec.force:
            refs.setdefault("may", []).append(slot_ref(job, slot))
    return refs


def memos_on_freezes(tx: Tx, member: Member) -> dict[Memo, str]:
    """Return the memos on the freezes in its way, each with the slot that it is about."""
    return {
        memo: slot_ref(tx.job(instance.job_id), instance.slot)
        for instance in visible(tx, member.frozen)
        if (memo := memo_on_own_freeze(instance))
    }


def _expected_length(tx: Tx, members: Sequence[Member], parallel: int | None) -> int:
    """Estimate how long a backfill takes. A job with no history counts as an hour."""
    sizes = Counter(member.job.id for member in members)
    total = sum(size * (runs.usual_duration(tx, job_id) or HOUR) for job_id, size in sizes.items())
    return total // most_at_once(tx, _jobs_of(members), parallel or 1)


def _live_work_meanwhile(tx: Tx, members: Sequence[Member], parallel: int | None) -> list[Instance]:
    """Return the same jobs' scheduled instances that fall due during a backfill and may not overlap it."""
    until = tx.now + max(_expected_length(tx, members, parallel), HOUR)
    live = []
    for job in _jobs_of(members):
        for instance in instances.not_started(tx.db, job.id):
            runs_meanwhile = (
                instance.kind == Kind.SCHEDULED and instance.slot <= until and not instance.dry_run
            )
            if runs_meanwhile and tx.definition(instance).overlap != Overlap.ALLOW:
                live.append(instance)
    return live


def _foresee_effects(tx: Tx, plan: Plan[Member], spec: BackfillSpec) -> None:
    """Add what a backfill means for others. Each member replaces the standing instance of its slot."""
    members = subjects(plan.changes)
    replaced = [member.standing for member in members if member.standing]

    running_again = [replace(instance, status=Status.RUNNING) for instance in replaced if instance.successful]
    at_risk = [*_live_work_meanwhile(tx, members, spec.parallel), *held_back_by(tx, running_again)]
    held_up = {instance.id: instance for instance in at_risk if instance.status == Status.WAITING}
    plan.effect(tx, "could hold up", list(held_up.values()))

    drafts = [draft(tx, member.job, member.slot, Kind.BACKFILL) for member in members]
    plan.add_effects(tx, Supposition(going_ahead=drafts))
    plan.notes += notes_on_owed_teardowns(tx, drafts)
    if not spec.ignore_upstream:
        plan.effect(tx, "first waits for", _unmet_outside(tx, drafts))


def _unmet_outside(tx: Tx, drafts: Sequence[Instance]) -> list[Instance]:
    """Return the instances outside the backfill that its first members wait for."""
    supposed = SupposedTx(tx, Supposition(changed=[replace(made, standing=True) for made in drafts]))
    awaited: dict[int, Instance] = {}
    for instance in drafts[:_MOST_ASKED_FOR_UPSTREAM]:
        for blocker in unmet_needs(StoredFacts(supposed, instance)):
            answers = [slot.answer for slot in blocker.slots if slot.answer]
            awaited |= {answer.id: answer for answer in answers if answer.id}  # a draft has none
    return list(awaited.values())


def _is_dry(tx: Tx, member: Member) -> bool:
    return tx.definition(member.job).is_dry_run(off_day=member.slot.off_day)


def _member_change(tx: Tx, member: Member) -> Change[Member]:
    job, slot = member.job, member.slot
    detail = f"business date {slot.biz_date}"
    if _is_dry(tx, member):
        detail += ", dry run"
    return Change(
        subject=member,
        key=(job.id, slot.at),
        name=member.ref,
        after=Status.WAITING,
        detail=detail,
        job=job,
        slot=slot.at,
    )


class BackfillRequest(Request[Member]):
    """A request that makes a backfill at once."""

    is_divisible = True

    @abstractmethod
    def backfill_spec(self, tx: Tx) -> BackfillSpec:
        """Return what to backfill, checked and within the actor's reach."""

    @abstractmethod
    def backfill_name(self, tx: Tx) -> str: ...

    def prepare(self, tx: Tx, plan: Plan[Member]) -> None:
        spec = self.backfill_spec(tx)
        if backfills.named(tx.db, self.backfill_name(tx)):
            raise InvalidInput(f'A backfill named "{spec.name}" exists; choose another name.')
        found = outline(tx, spec)
        for member, reason in found.guarded:
            for memo in memos_on_freezes(tx, member):
                reason += f". The note on it: {memo.words}"
            plan.refused.append(Refusal(member.ref, reason))
        for member in found.members:
            change = _member_change(tx, member)
            change.memos.update(memos_on_freezes(tx, member))
            plan.changes.append(change)
        if found.left_to_schedule:
            names = first_few([member.ref for member in found.left_to_schedule])
            plan.notes.append(f"Left out, as the scheduled instance is still waiting to run: {names}.")

    def foresee(self, tx: Tx, plan: Plan[Member]) -> None:
        if plan.changes:
            spec = self.backfill_spec(tx)
            plan.notes += _summary(tx, self.backfill_name(tx), spec, subjects(plan.changes))
            plan.notes += notes_on_force(veto for member in subjects(plan.changes) for veto in member.vetoes)
            plan.notes += _notes_on_running_twice(tx, subjects(plan.changes), spec)
            plan.notes += _notes_on_moved_firings(subjects(plan.changes))
            plan.notes += notes_on_upstream(tx, subjects(plan.changes))
            _foresee_effects(tx, plan, spec)
        elif not plan.refused:
            plan.notes.append("No slot is missing.")
        plan.notes += notes_on_retention(tx, self.backfill_spec(tx))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Member]]) -> None:
        made = submit(tx, self.backfill_spec(tx), subjects(changes), self.backfill_name(tx), tx.actor.name)
        for change, instance in zip(changes, made, strict=True):
            change.id = instance.id

    def divide(self, tx: Tx, changes: Sequence[Change[Member]], size: int) -> Work:
        spec, name = self.backfill_spec(tx), self.backfill_name(tx)
        return work_of(tx, spec, subjects(changes), name, tx.actor.name, size)

    def fill_in_ids(self, tx: Tx, decision: Decision, changes: Sequence[Change[Member]]) -> None:
        ids = backfills.member_ids(tx.db, decision.batch_id or 0)
        for change in changes:
            change.id = ids[change.subject.job.id, change.subject.slot.at]

    def would_overtake(self, tx: Tx, plan: Plan[Member], reach: Reach) -> bool:
        """Say yes to any decision about its jobs, which may also change what --missing finds."""
        return any(job.id in reach.job_ids for job in jobs_of(tx, self.backfill_spec(tx)))


@record
class StartBackfill(BackfillRequest):
    spec: BackfillSpec

    action = "backfill start"

    def arguments(self) -> list[str]:
        return [self.spec.job, *self.spec.options(), *flag("--name", self.spec.name)]

    def backfill_spec(self, tx: Tx) -> BackfillSpec:
        return within_reach(tx, self.spec)

    def backfill_name(self, tx: Tx) -> str:
        return self.spec.name or free_name(tx, self.spec.job, numbered=True)


def _can_be_stopped(member: Instance) -> bool:
    return member.status in UNFINISHED and not member.run.is_stopping


@record
class StopBackfills(SlicedRequest[Instance]):
    names: tuple[str, ...]

    action = "backfill stop"
    risky = True

    def arguments(self) -> list[str]:
        return with_names(self.names)

    def prepare(self, tx: Tx, plan: Plan[Instance]) -> None:
        for name in dict.fromkeys(self.names):
            members = backfills.members(tx.db, backfill_named(tx, name).id)
            unfinished = [instance for instance in members if instance.status in UNFINISHED]
            to_stop = [instance for instance in unfinished if _can_be_stopped(instance)]
            if len(visible(tx, unfinished)) < len(unfinished):
                plan.refused.append(Refusal(name, "it has unfinished instances in other projects"))
            elif not to_stop:
                reason = "nothing in it is left to stop; use rerun for its instances"
                plan.refused.append(Refusal(name, reason))
            else:
                for instance in to_stop:
                    status = status_after_stop(tx, instance)
                    plan.change(tx, instance, status, key=(instance.id, instance.run.number))

    def would_overtake(self, tx: Tx, plan: Plan[Instance], reach: Reach) -> bool:
        is_being_stored = any(backfill_named(tx, name).storing for name in self.names)
        return is_being_stored or super().would_overtake(tx, plan, reach)

    def still_fits(self, tx: Tx, subject: Instance, planned_status: Status) -> bool:
        return _can_be_stopped(subject)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        stopping = subjects(plan.changes)
        backfill_ids = {instance.backfill_id for instance in stopping if instance.backfill_id}
        foresee_stopping(tx, plan, stopping, sorted(backfill_ids))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        for backfill_id in {instance.backfill_id or 0 for instance in subjects(changes)}:
            backfills.update_batch(tx.db, backfill_id, stopped=True)
        runs.stop(tx, subjects(changes))
