"""From a backfill request to its instances. Operations and the engine's planned backfills share this."""

import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

from batchdeck.model.backfills import BackfillSpec, Batch, rank_of
from batchdeck.model.decisions import Decision, Reach, Slice, SliceOutcome, Step, Target, Work, in_parts
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.graphs import reachable
from batchdeck.model.guards import Veto, refusal_for
from batchdeck.model.instances import MOST_MADE_AT_ONCE, SLOT_KINDS, BlockerKind, Instance, Kind, Run, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Need
from batchdeck.model.params import check_declared
from batchdeck.model.periods import SlotRange, pinned_for, range_between, range_of
from batchdeck.model.records import mutable_record, record
from batchdeck.model.refs import slot_ref
from batchdeck.model.slots import Slot
from batchdeck.model.times import Period, stamp
from batchdeck.scheduling import guards
from batchdeck.scheduling.dependencies import needs_of
from batchdeck.scheduling.dry_subjobs import nodes_with_dry_subjob
from batchdeck.scheduling.generation import draft, make
from batchdeck.scheduling.jobs import yet_to_run
from batchdeck.scheduling.params import check_values
from batchdeck.store import backfills, instances, jobs
from batchdeck.store.transactions import Tx

_NEEDS_PER_INSTANCE = 3  # so many take as long to store as the instance itself


@dataclass(eq=False)
class Member:
    """One slot that a backfill would run."""

    job: JobRecord
    slot: Slot
    standing: Instance | None
    needs: Sequence[Need] = ()
    inside: list["Member"] = field(default_factory=list)  # the first member in each of its needs
    vetoes: Sequence[Veto] = ()  # it runs only if --force passes these
    frozen: Sequence[Instance] = ()  # what was frozen singly: of its slot, or of its subjobs on its date
    coming: Instance | None = None  # the slot's scheduled instance, if that is due and has yet to run
    coming_below: Sequence[Instance] = ()  # the same for its subjobs, on its date

    @property
    def ref(self) -> str:
        return slot_ref(self.job, self.slot.at)

    @property
    def label(self) -> str:
        return f"{self.job.name} {stamp(self.slot.at, self.job.zone_at(self.slot.at))}"


@record
class _FrozenSlot(Veto):
    """The freeze of one slot, which only a backfill could get around."""

    ref: str = ""

    @property
    def name(self) -> str:
        return f"the freeze of {self.ref}"

    @property
    def reason(self) -> str:
        if self.is_subjob:
            return f"{self.ref}, a slot of its subjob, is frozen"
        return "its slot is frozen"


@mutable_record
class Outline:
    members: list[Member]
    guarded: list[tuple[Member, str]]  # those that a guard or a freeze refuses, each with the reason
    left_to_schedule: list[Member]  # those that --missing leaves to their scheduled instances


def dependants_by_job(tx: Tx) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, _, upstream in jobs.current_facets(tx.db, ["upstream", "cross_upstream"]):
        found.setdefault(upstream, []).append(name)
    return found


def jobs_of(tx: Tx, spec: BackfillSpec) -> list[JobRecord]:
    """Return the backfill's jobs, its own first. Raise what is wrong with the request, whatever its dates."""
    root = tx.job(spec.job)
    if not tx.definition(root).schedule:
        raise InvalidInput(
            f"{root.name} has no schedule, so no slots to backfill; use `batchdeck run --biz`."
        )
    chosen = [root]
    if spec.downstream or spec.jobs or spec.depth:
        chosen += _downstream_jobs(tx, root, spec)
    declared = {name for job in chosen for name in tx.definition(job).params}
    check_declared(root.name, declared, spec.params)
    for job in chosen:
        check_values(tx, job, _params_given_to(tx, job, spec))
    return chosen


def _params_given_to(tx: Tx, job: JobRecord, spec: BackfillSpec) -> dict[str, str]:
    declared = tx.definition(job).params
    return {name: value for name, value in spec.params.items() if name in declared}


def _downstream_jobs(tx: Tx, root: JobRecord, spec: BackfillSpec) -> list[JobRecord]:
    dependants = dependants_by_job(tx)
    names = reachable([root.name], lambda name: dependants.get(name, ()), spec.depth)
    below = [tx.job(name) for name in sorted(names)]
    visible = {job.name: job for job in below if not spec.projects or job.project in spec.projects}
    for name in spec.jobs:
        if name != root.name and name not in visible:
            raise InvalidInput(f'"{name}" is not downstream of {root.name}{suggestion(name, visible)}')
    return [job for job in visible.values() if job != root and (not spec.jobs or job.name in spec.jobs)]


def outline(tx: Tx, spec: BackfillSpec) -> Outline:
    """Work out which slots the backfill would run, and in what order. It writes nothing."""
    allowed, guarded, left_to_schedule = [], [], []
    candidates = _candidates(tx, spec)
    _find_unstarted(tx, candidates)
    for member in candidates:
        member.vetoes = _vetoes_against(tx, member)
        if spec.missing and member.coming:
            left_to_schedule.append(member)
        elif member.vetoes and not spec.force:
            guarded.append((member, refusal_for(member.vetoes)))
        else:
            allowed.append(member)
    _link(allowed, spec.reverse)
    allowed.sort(key=lambda member: _rank(member, spec.reverse))
    return Outline(allowed, guarded, left_to_schedule)


def _find_unstarted(tx: Tx, members: Sequence[Member]) -> None:
    """Fill in each member's `frozen`, `coming` and `coming_below`."""
    chosen = {member.job.id: member.job for member in members}
    subjobs = {job.id: subjobs_run_by(tx, job) for job in chosen.values()}
    frozen: dict[tuple[int, date], list[Instance]] = {}
    coming: dict[tuple[int, date], dict[int, Instance]] = {}  # and then by slot
    for job_id in set(chosen).union(*subjobs.values()):
        unstarted = instances.not_started(tx.db, job_id)
        for instance in unstarted:
            if instance.is_frozen_singly and instance.kind in SLOT_KINDS:
                frozen.setdefault((job_id, instance.slot_date), []).append(instance)
        for instance in yet_to_run(tx, tx.job(job_id), unstarted):
            coming.setdefault((job_id, instance.slot_date), {})[instance.slot] = instance
    for member in members:
        own = (member.job.id, member.slot.day)
        below = [(job_id, member.slot.day) for job_id in subjobs[member.job.id] if not member.slot.off_day]
        of_slot = [instance for instance in frozen.get(own, ()) if instance.slot == member.slot.at]
        member.frozen = of_slot + [instance for key in below for instance in frozen.get(key, ())]
        member.coming = coming.get(own, {}).get(member.slot.at)
        member.coming_below = [instance for key in below for instance in coming.get(key, {}).values()]


def subjobs_run_by(tx: Tx, job: JobRecord) -> list[int]:
    """Return the ids of its subjobs at any depth. A dry run calls none."""

    def called_by(job_id: int) -> list[int]:
        definition = tx.definition(tx.job(job_id))
        if definition.dry_run:
            return []
        return [tx.job(name).id for name in definition.subjobs]

    return sorted(reachable([job.id], called_by))


def _vetoes_against(tx: Tx, member: Member) -> list[Veto]:
    vetoes = guards.against_new(tx, member.job, member.slot, Kind.BACKFILL)
    for instance in member.frozen:
        job = tx.job(instance.job_id)
        ref = slot_ref(job, instance.slot)
        vetoes.append(_FrozenSlot(job.name, guard=None, is_subjob=job.id != member.job.id, ref=ref))
    return vetoes


def has_passed_slots(tx: Tx, spec: BackfillSpec) -> bool:
    """Say whether any of its slots has passed. Those of a planned backfill may all be still to come."""
    root = tx.job(spec.job)
    return any(_members(tx, root, range_of(root, spec.period or Period(), tx.now)))


def _candidates(tx: Tx, spec: BackfillSpec) -> list[Member]:
    """Return the job's slots in the period, and those of the downstream jobs on the same dates."""
    root, *others = jobs_of(tx, spec)
    period = spec.period or Period()
    members = _limited(_members(tx, root, range_of(root, period, tx.now)))
    if not members:
        raise InvalidInput(
            f"{root.name} has no slots to backfill in {period.text}: the period is empty, in the "
            "future, or outside the schedule's start and end."
        )
    days = [member.slot.day for member in members]
    for job in others:
        theirs = _members(tx, job, range_between(job, min(days), max(days)))
        members += _limited(theirs, len(members))
    for member in members:
        member.needs = needs_of(tx, member.job, member.slot, Kind.BACKFILL)
    if others and pinned_for(root, period, tx.now).slots:  # the period cuts through a day
        members = _only_affected(members, root)
    if spec.missing:
        coming = _in_other_backfills(tx, [root, *others])
        members = [member for member in members if (member.job.id, member.slot.at) not in coming]
        members = [member for member in members if _is_missing(tx, member)]
    return members


def _members(tx: Tx, job: JobRecord, wanted: SlotRange) -> Iterator[Member]:
    """Yield a member for each slot of the range that has passed and that the schedule covers."""
    schedule = tx.schedule_of(job)
    if not schedule:
        return
    first = max(wanted.first, schedule.start or 0)
    last = min(wanted.last, tx.now, schedule.end or wanted.last)
    standing = instances.answers(tx.db, job.id, first, last, None)
    for slot in replace(wanted, first=first, last=last).slots_of(job):
        yield Member(job, slot, standing.get(slot.at))


def _limited(members: Iterable[Member], so_far: int = 0) -> list[Member]:
    taken = list(islice(members, MOST_MADE_AT_ONCE - so_far + 1))
    if so_far + len(taken) > MOST_MADE_AT_ONCE:
        raise InvalidInput(
            f"This would make more than {MOST_MADE_AT_ONCE:,} instances; use a shorter period."
        )
    return taken


def _by_day(members: Iterable[Member]) -> dict[tuple[int, int], list[Member]]:
    found: dict[tuple[int, int], list[Member]] = {}
    for member in members:
        found.setdefault((member.job.id, member.slot.day.toordinal()), []).append(member)
    return found


def _within(need: Need, by_day: dict[tuple[int, int], list[Member]]) -> list[Member]:
    """Return the members that lie in the need's range."""
    that_day = by_day.get((need.upstream_id, need.day), [])
    start = bisect_left(that_day, need.first, key=lambda member: member.slot.at)
    end = bisect_right(that_day, need.last, key=lambda member: member.slot.at)
    return that_day[start:end]


def _only_affected(members: list[Member], root: JobRecord) -> list[Member]:
    """Return the root's members, and the downstream members that lead back to one of them."""
    by_day = _by_day(members)
    dependants: dict[Member, list[Member]] = {}
    for member in members:
        for need in member.needs:
            for upstream in _within(need, by_day):
                dependants.setdefault(upstream, []).append(member)
    own = {member for member in members if member.job.id == root.id}
    affected = own | reachable(own, lambda member: dependants.get(member, ()))
    return [member for member in members if member in affected]


def _in_other_backfills(tx: Tx, chosen: Iterable[JobRecord]) -> set[tuple[int, int]]:
    """Return the job id and slot of each instance that waits in a backfill of these jobs."""
    unstarted = (instance for job in chosen for instance in instances.not_started(tx.db, job.id))
    return {(instance.job_id, instance.slot) for instance in unstarted if instance.kind == Kind.BACKFILL}


def _is_missing(tx: Tx, member: Member) -> bool:
    """Say whether --missing takes this slot. One that is older than retention may well have succeeded."""
    standing = member.standing
    if standing is None:
        return member.slot.at > tx.now - tx.settings.retention.instances
    if not standing.successful:
        return standing.status != Status.RUNNING
    if standing.status == Status.FORCED_SUCCESS or standing.off_day:
        return False
    return standing.dry_run or bool(nodes_with_dry_subjob(tx, standing))


def _rank(member: Member, reverse: bool) -> int:
    return rank_of(member.slot.day.toordinal(), reverse=reverse)


def _link(members: list[Member], reverse: bool) -> None:
    """Fill in each member's `inside`, and refuse an order in which a member waits for a later date."""
    by_day = _by_day(members)
    for member in members:
        for need in member.needs:
            member.inside += _within(need, by_day)[:1]
        for other in member.inside:
            if _rank(other, reverse) > _rank(member, reverse):
                advice = "leave out --reverse" if reverse else "backfill the jobs one by one"
                raise InvalidInput(
                    f"{member.label} needs {other.label}, whose date would run later; {advice}."
                )


def free_name(tx: Tx, stem: str, *, numbered: bool) -> str:
    """Return the first of `stem` (or `stem-1` if numbered), `stem-2` and so on that no backfill has."""
    number = 1
    name = f"{stem}-1" if numbered else stem
    while backfills.named(tx.db, name):
        number += 1
        name = f"{stem}-{number}"
    return name


def command_of(tx: Tx, spec: BackfillSpec) -> str:
    """Return the command that would start the same backfill on any later day."""
    if spec.period:
        spec = replace(spec, period=pinned_for(tx.job(spec.job), spec.period, tx.now))
    return shlex.join(["batchdeck", "backfill", "start", spec.job, *spec.options()])


class _Seed(NamedTuple):
    """All that is needed to make a member's instance, as plain data."""

    job_id: int
    at: int
    day: int
    wall: int
    off_day: bool
    waiting_for: str | None


def submit(tx: Tx, spec: BackfillSpec, members: Sequence[Member], name: str, by: str) -> list[Instance]:
    """Store the backfill and its instances, and return the instances."""
    batch = _batch_of(tx, spec, name, by)
    batch = replace(batch, id=backfills.add_batch(tx.db, batch))
    return _make_members(tx, batch, spec, [_seed_of(member, spec) for member in members])


def work_of(tx: Tx, spec: BackfillSpec, members: Sequence[Member], name: str, by: str, size: int) -> Work:
    """Return what `submit` would do, in slices of about this size."""
    parts = in_parts(members, size, weight=lambda member: 1 + len(member.needs) // _NEEDS_PER_INSTANCE)
    slices = [Slice.of(Step.BACKFILL, [_seed_of(member, spec) for member in part]) for part in parts]
    reach = Reach(job_ids=frozenset(member.job.id for member in members))
    return Work(slices, reach, spec.to_json(), _batch_of(tx, spec, name, by))


def make_slice(tx: Tx, decision: Decision, rows: list[Any]) -> SliceOutcome:
    batch = backfills.batch(tx.db, decision.batch_id or 0)
    made = _make_members(tx, batch, BackfillSpec.from_json(decision.options), [_Seed(*row) for row in rows])
    return SliceOutcome([Target(instance.job_id, instance.id) for instance in made])


def _batch_of(tx: Tx, spec: BackfillSpec, name: str, by: str) -> Batch:
    return Batch(
        id=0,
        requested_by=by,
        created_at=tx.now,
        command=command_of(tx, spec),
        parallel=spec.parallel,
        name=name,
        job_id=tx.job(spec.job).id,
        reverse=spec.reverse,
    )


def _seed_of(member: Member, spec: BackfillSpec) -> _Seed:
    slot = member.slot
    blocker = _known_blocker(member, spec)
    waiting_for = blocker.value if blocker else None
    return _Seed(member.job.id, slot.at, slot.day.toordinal(), slot.wall, slot.off_day, waiting_for)


def _make_members(tx: Tx, batch: Batch, spec: BackfillSpec, seeds: Sequence[_Seed]) -> list[Instance]:
    drafts = []
    for seed in seeds:
        slot = Slot(seed.at, date.fromordinal(seed.day), seed.wall, seed.off_day)
        instance = draft(
            tx,
            tx.job(seed.job_id),
            slot,
            Kind.BACKFILL,
            name=batch.name,
            requested_by=batch.requested_by,
            backfill_id=batch.id,
            waiting_for=BlockerKind(seed.waiting_for) if seed.waiting_for else None,
            run=_first_run(tx, seed, spec, batch.id),
        )
        drafts.append((slot, instance))
    return make(tx, drafts)


def _first_run(tx: Tx, seed: _Seed, spec: BackfillSpec, batch_id: int) -> Run:
    return Run(
        overrides=_params_given_to(tx, tx.job(seed.job_id), spec) or None,
        ignore_wait=spec.ignore_files,
        ignore_upstream=spec.ignore_upstream,
        forced=spec.force,
        repair=True,
        batch_id=batch_id,
        rank=rank_of(seed.day, reverse=spec.reverse),
        has_turn=False,
    )


def _known_blocker(member: Member, spec: BackfillSpec) -> BlockerKind | None:
    """Return what a member waits for, if the backfill alone decides that. It saves the engine a look."""
    if any(other.job.id != member.job.id for other in member.inside):
        return BlockerKind.UPSTREAM
    if not member.needs or (spec.ignore_upstream and not member.inside):
        return BlockerKind.TURN
    return None
