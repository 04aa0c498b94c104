"""From a backfill request to its instances. Operations and the engine's planned backfills share this."""

import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice

from batchdeck.model.backfills import BackfillSpec, Batch, rank_of
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import MOST_MADE_AT_ONCE, BlockerKind, Instance, Kind, Run, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Need
from batchdeck.model.reruns import rerun_guard
from batchdeck.model.slots import Slot
from batchdeck.model.times import ONE_DAY, Period, at_wall_clock, stamp
from batchdeck.scheduling.dependencies import needs_of
from batchdeck.scheduling.generation import draft, make
from batchdeck.store import backfills, instances, jobs
from batchdeck.store.transactions import Tx


@dataclass
class Member:
    job: JobRecord
    slot: Slot
    standing: Instance | None
    needs: Sequence[Need] = ()
    inside: list["Member"] = field(default_factory=list)  # the first member in each of its needs


@dataclass
class Outline:
    members: list[Member]
    guarded: list[tuple[Member, str]]


def dependants_by_job(tx: Tx) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, _, upstream in jobs.current_facets(tx.db, ["upstream", "cross_upstream"]):
        found.setdefault(upstream, []).append(name)
    return found


def jobs_of(tx: Tx, spec: BackfillSpec) -> list[JobRecord]:
    """The job itself first. Raises what is wrong with the request, whatever its dates."""
    root = tx.job(spec.job)
    if not tx.definition(root).schedule:
        raise InvalidInput(
            f"{root.name} has no schedule, so no slots to backfill; use `batchdeck run --biz`."
        )
    chosen = [root]
    if spec.downstream or spec.jobs or spec.depth:
        dependants = dependants_by_job(tx)
        below = map(tx.job, sorted(reachable([root.name], lambda name: dependants.get(name, ()), spec.depth)))
        visible = {job.name: job for job in below if not spec.projects or job.project in spec.projects}
        for name in spec.jobs:
            if name not in (root.name, *visible):
                raise InvalidInput(f'"{name}" is not downstream of {root.name}{suggestion(name, visible)}')
        chosen += [
            job for name, job in visible.items() if job != root and (not spec.jobs or name in spec.jobs)
        ]
    declared = {name for job in chosen for name in tx.definition(job).params}
    for name in spec.params.keys() - declared:
        raise InvalidInput(f'{root.name} declares no parameter "{name}"{suggestion(name, declared)}')
    return chosen


def outline(tx: Tx, spec: BackfillSpec) -> Outline:
    root, *others = jobs_of(tx, spec)
    period = spec.period or Period()
    first, last = period.bounds(root.zone, tx.now)
    members = _limited(_members(tx, root, first, last))
    if not members:
        raise InvalidInput(
            f"{root.name} has no slots to backfill in {period.words()[1]}: the period is empty, in the "
            "future, or outside the schedule's start and end."
        )
    days = members[0].slot.day, members[-1].slot.day + ONE_DAY
    for job in others:
        that_span = at_wall_clock(days[0], 0, job.zone), at_wall_clock(days[1], 0, job.zone) - 1
        members += _limited(_members(tx, job, *that_span), len(members))
    for member in members:
        member.needs = needs_of(tx, member.job, member.slot, Kind.BACKFILL)
    if others and period.pinned(root.zone, tx.now).slots:
        members = _only_affected(members, root)
    if spec.missing:
        members = [member for member in members if _is_missing(tx, member)]
    objections = [None if spec.force else _guard(tx, member) for member in members]
    allowed = [member for member, objection in zip(members, objections, strict=True) if not objection]
    _link(allowed, spec.reverse)
    allowed.sort(key=lambda member: _rank(member, spec.reverse))
    return Outline(
        allowed, [(m, objection) for m, objection in zip(members, objections, strict=True) if objection]
    )


def _members(tx: Tx, job: JobRecord, first: int, last: int) -> Iterator[Member]:
    if schedule := tx.definition(job).schedule:
        first, last = max(first, schedule.start or 0), min(last, tx.now, schedule.end or last)
        standing = instances.answers(tx.db, job.id, first, last, None)
        yield from (Member(job, slot, standing.get(slot.at)) for slot in job.timetable.between(first, last))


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
    that_day = by_day.get((need.upstream_id, need.day), [])
    start = bisect_left(that_day, need.first, key=lambda member: member.slot.at)
    return that_day[start : bisect_right(that_day, need.last, key=lambda member: member.slot.at)]


def _only_affected(members: list[Member], root: JobRecord) -> list[Member]:
    """For a period that cuts through a day: the downstream slots that lead back to one in it."""
    by_day = _by_day(members)
    below: dict[int, list[int]] = {}
    for member in members:
        for upstream in (other for need in member.needs for other in _within(need, by_day)):
            below.setdefault(id(upstream), []).append(id(member))
    affected = reachable([id(m) for m in members if m.job == root], lambda key: below.get(key, ()))
    return [member for member in members if member.job.id == root.id or id(member) in affected]


def _is_missing(tx: Tx, member: Member) -> bool:
    if member.standing:
        return not member.standing.successful and member.standing.status != Status.RUNNING
    return member.slot.at > tx.now - tx.settings.retention.instances


def _guard(tx: Tx, member: Member) -> str | None:
    """A slot that retention has forgotten counts as having succeeded."""
    standing, job = member.standing, member.job
    forgotten = not standing and member.slot.at >= job.first_slot and not job.was_stopped_at(member.slot.at)
    if member.slot.off_day:
        return None
    return rerun_guard(
        tx.definition(job).rerun,
        has_run=forgotten or (standing is not None and standing.has_run),
        succeeded=forgotten or (standing is not None and standing.successful),
    )


def _rank(member: Member, reverse: bool) -> int:
    return rank_of(member.slot.day.toordinal(), reverse=reverse)


def _link(members: list[Member], reverse: bool) -> None:
    by_day = _by_day(members)
    for member in members:
        member.inside = [within[0] for need in member.needs if (within := _within(need, by_day))]
        for other in member.inside:
            if _rank(other, reverse) > _rank(member, reverse):
                raise InvalidInput(
                    f"{member.job.name} {stamp(member.slot.at, member.job.zone)} needs {other.job.name} "
                    f"{stamp(other.slot.at, other.job.zone)}, whose date would run later; "
                    f"{'leave out --reverse' if reverse else 'backfill the jobs one by one'}."
                )


def free_name(tx: Tx, stem: str, *, numbered: bool) -> str:
    names = (f"{stem}-{number}" if numbered or number > 1 else stem for number in count(1))
    return next(name for name in names if not backfills.named(tx.db, name))


def command_of(tx: Tx, spec: BackfillSpec) -> str:
    period = spec.period and spec.period.pinned(tx.job(spec.job).zone, tx.now)
    return shlex.join(["batchdeck", "backfill", "start", spec.job, *replace(spec, period=period).options()])


def submit(tx: Tx, spec: BackfillSpec, members: Sequence[Member], name: str, by: str) -> list[Instance]:
    batch = Batch(0, by, tx.now, command_of(tx, spec), spec.parallel, name, tx.job(spec.job).id, spec.reverse)
    key = backfills.add_batch(tx.db, batch)
    drafts = []
    for member in members:
        declared = tx.definition(member.job).params
        run = Run(
            overrides={name: value for name, value in spec.params.items() if name in declared} or None,
            ignore_file=spec.ignore_files,
            ignore_upstream=spec.ignore_upstream,
            repair=True,
            batch_id=key,
            rank=_rank(member, spec.reverse),
            has_turn=False,
        )
        instance = draft(
            tx,
            member.job,
            member.slot,
            Kind.BACKFILL,
            name=name,
            requested_by=by,
            backfill_id=key,
            waiting_for=_known_blocker(member, spec),
            run=run,
        )
        drafts.append((member.slot, instance))
    return make(tx, drafts)


def _known_blocker(member: Member, spec: BackfillSpec) -> BlockerKind | None:
    """Saves the engine a look at every member, where the backfill alone decides what it waits for."""
    if any(other.job.id != member.job.id for other in member.inside):
        return BlockerKind.UPSTREAM
    return BlockerKind.TURN if not member.needs or (spec.ignore_upstream and not member.inside) else None
