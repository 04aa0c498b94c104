"""Holds, and which instances their filters match."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import Any

from sqlalchemy import (
    CTE,
    Column,
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    false,
    func,
    or_,
    select,
    true,
    tuple_,
)
from sqlalchemy.sql.visitors import replacement_traverse

from batchdeck.model.filters import Term
from batchdeck.model.holds import Hold, is_about_jobs
from batchdeck.model.instances import UNDER_WAY, BlockerKind, Instance, Status
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.store import jobs, recording
from batchdeck.store.instances import ALL, IS_REAL, among, fetch
from batchdeck.store.rows import insert_all, insert_one, select_as, update_by_id, values_of
from batchdeck.store.tables import IS_OPEN, audit, holds, instances, nodes, pinned_runs

_MOST_ANSWERS_KEPT = 50_000
_IS_LABELLED = among(instances.c.waiting_for, [BlockerKind.HOLD])
_IS_WAITING = among(instances.c.status, [Status.WAITING])
_IS_RUNNING = among(instances.c.status, [Status.RUNNING])
_OLDEST_FIRST = ALL.order_by(instances.c.slot, instances.c.id)
_NAMED_BEFORE_HOLD = (BlockerKind.ENGINE_PAUSED, BlockerKind.JOB_PAUSED, BlockerKind.HOLD)

RunKey = tuple[int, int]  # an instance's id, and the number of its run


def _is_own_rerun() -> ColumnElement[bool]:
    """Return the condition that it is an unfinished subjob which is rerun by itself, and by no node."""
    caller = select(nodes.c.name).where(
        nodes.c.instance_id == instances.c.parent_id,
        nodes.c.child_id == instances.c.id,
        among(nodes.c.status, [NodeStatus.RUNNING]),
    )
    return and_(IS_OPEN, instances.c.parent_id.is_not(None), instances.c.run > 1, ~caller.exists())


@cache
def _runs_above_own_reruns() -> CTE:
    """Return a row for each subjob that is rerun by itself and each of its ancestors."""
    parents = select(instances.c.id.label("child_id"), instances.c.parent_id.label("above_id"))
    found = parents.where(_is_own_rerun()).cte("above_own_reruns", recursive=True)
    higher = select(found.c.child_id, instances.c.parent_id).where(instances.c.id == found.c.above_id)
    return found.union_all(higher)


class Cover:
    """A hold, with the means to tell what it covers. It lasts for one revision of the catalog."""

    def __init__(self, hold: Hold, terms: Sequence[Term], zone: str, pinned: Collection[RunKey] = ()) -> None:
        self.hold = hold
        self.terms = terms
        self.pinned = pinned
        self._maker = Actor(hold.requested_by, projects=tuple(hold.projects))
        self._zone = zone
        self._answers: dict[tuple[object, ...], bool] = {}

    @cached_property
    def condition(self) -> ColumnElement[bool]:
        """Return the condition that it includes an instance, or a run above one that is rerun by itself."""
        above = _runs_above_own_reruns()
        included = select(instances.c.id).where(instances.c.id == above.c.above_id, self._included)
        # With a join in place of EXISTS, SQLite reads every instance that the filter matches.
        below = select(above.c.child_id).where(included.correlate(above).exists())
        return or_(self._included, instances.c.id.in_(below))

    @cached_property
    def _included(self) -> ColumnElement[bool]:
        if not self.pinned:
            return self._matches
        return or_(self._matches, tuple_(instances.c.id, instances.c.run).in_(sorted(self.pinned)))

    @cached_property
    def _matches(self) -> ColumnElement[bool]:
        from batchdeck.store.filters import Viewpoint, instance_conditions  # slow to import

        view = Viewpoint(self._maker, self._zone, self.hold.created_at)
        return and_(IS_REAL, *instance_conditions(self.terms, view))

    def job_ids(self, db: Connection) -> set[int]:
        """Return the jobs of which it may cover some instances."""
        from batchdeck.store.filters import job_conditions

        terms = filter(is_about_jobs, self.terms)
        return set(jobs.ids_matching(db, *job_conditions(terms, self._maker)))

    def includes(self, db: Connection, instance: Instance) -> bool:
        """Say whether the filter matches the instance, which need not be stored yet.

        Most filters read only its job, so the store is asked once for each job.
        """
        if (instance.id, instance.run.number) in self.pinned:
            return True
        query, fields = self._question
        values = tuple(getattr(instance, name) for name in fields)
        answer = self._answers.get(values)
        if answer is None:
            if len(self._answers) >= _MOST_ANSWERS_KEPT:
                self._answers.clear()
            parameters = {f"its_{name}": value for name, value in zip(fields, values, strict=True)}
            answer = self._answers[values] = bool(db.scalar(query, parameters))
        return answer

    @cached_property
    def _question(self) -> tuple[Select[Any], list[str]]:
        """Return the condition with a parameter in place of each column of `instances`, and those columns."""
        parameters: dict[str, Any] = {}

        def as_parameter(element: Any, **_: Any) -> Any:
            if isinstance(element, CTE):
                return element  # it is about jobs, and a recursive one must not be copied
            if isinstance(element, Column) and element.table is instances:
                fresh = bindparam(f"its_{element.name}", type_=element.type)
                return parameters.setdefault(element.name, fresh)
            return None

        return select(replacement_traverse(self._matches, {}, as_parameter)), list(parameters)


@record
class Covers:
    """All holds, split as they were read, so that old ones cost the engine nothing."""

    open: Sequence[Cover]  # some may have ended since
    over: Sequence[Cover]


def all_holds(db: Connection) -> list[Hold]:
    return [Hold(*row) for row in db.execute(select_as(Hold, holds).order_by(holds.c.id))]


def add(db: Connection, hold: Hold) -> int:
    key = insert_one(db, holds, values_of(hold))
    recording.note_added(db, holds, key)
    return key


def save(db: Connection, hold: Hold) -> None:
    recording.keep(db, holds, [hold.id])
    db.execute(update_by_id(holds), {"key": hold.id, **values_of(hold)})


def pin(db: Connection, hold: Hold, runs: Collection[RunKey]) -> None:
    rows = [{"hold_id": hold.id, "instance_id": instance_id, "run": run} for instance_id, run in runs]
    insert_all(db, pinned_runs, rows)


def pinned_by_hold(db: Connection) -> dict[int, set[RunKey]]:
    pinned: dict[int, set[RunKey]] = {}
    for hold_id, instance_id, run in db.execute(select(pinned_runs)):
        pinned.setdefault(hold_id, set()).add((instance_id, run))
    return pinned


def unpin_ended_runs(db: Connection) -> None:
    goes_on = select(instances.c.id).where(
        instances.c.id == pinned_runs.c.instance_id,
        instances.c.run == pinned_runs.c.run,
        instances.c.status.in_(UNDER_WAY),
    )
    db.execute(pinned_runs.delete().where(~goes_on.exists()))


def covers_work_of(db: Connection, cover: Cover, job_ids: Collection[int], since: int, now: int) -> bool:
    """Say whether it covers a due instance of these jobs that had not ended before that moment."""
    was_open = func.coalesce(instances.c.ended_at, now) >= since
    return _count(db, instances.c.job_id.in_(job_ids), _is_due(now), was_open, cover.condition) > 0


def note_on(db: Connection, hold: Hold) -> str | None:
    """Return the last note that was given when the hold was added or extended."""
    query = select(audit.c.note).where(audit.c.action == "hold add", audit.c.summary == hold.name)
    query = query.where(audit.c.at >= hold.created_at, audit.c.note.is_not(None))
    if hold.ends_at is not None:
        query = query.where(audit.c.at < hold.ends_at)
    note: str | None = db.scalar(query.order_by(audit.c.id.desc()).limit(1))
    return note


def _any_of(covers: Sequence[Cover]) -> ColumnElement[bool]:
    return func.coalesce(or_(false(), *(cover.condition for cover in covers)), false())


def _is_due(moment: int) -> ColumnElement[bool]:
    return or_(instances.c.slot <= moment, instances.c.ignore_time == true())


def unaware(db: Connection, active: Sequence[Cover], now: int, most: int | None = None) -> Sequence[int]:
    """Return the sleeping, waiting instances whose blocker disagrees with these holds, most urgent first."""
    from batchdeck.store.agenda import is_asleep, most_urgent_first  # slow to import

    is_covered = _any_of(active)
    label = func.coalesce(instances.c.waiting_for, "")
    missed_start = and_(_is_due(now), ~among(label, _NAMED_BEFORE_HOLD), is_covered)
    missed_end = and_(_IS_LABELLED, ~is_covered)
    query = select(instances.c.id).where(_IS_WAITING, is_asleep(now), or_(missed_start, missed_end))
    if most is None:
        query = most_urgent_first(query)
    return db.scalars(query.limit(most)).all()


def running_to_free(db: Connection, active: Sequence[Cover]) -> Sequence[int]:
    """Return the runs that were held between two nodes, and that none of these holds covers."""
    return db.scalars(select(instances.c.id).where(_IS_RUNNING, _IS_LABELLED, ~_any_of(active))).all()


def running_under(db: Connection, cover: Cover) -> list[Instance]:
    """Return the runs under way that the hold covers. A paused or abnormal one may have running nodes too."""
    return fetch(db, _OLDEST_FIRST.where(among(instances.c.status, UNDER_WAY), cover.condition))


def own_reruns(db: Connection) -> list[Instance]:
    """Return the unfinished subjobs that are rerun by themselves."""
    return fetch(db, _OLDEST_FIRST.where(_is_own_rerun()))


def count_waiting(db: Connection, cover: Cover, due_by: int | None) -> int:
    """Count the waiting instances that the hold covers, and that are due by then if that is given."""
    if due_by is None:
        return _count(db, _IS_WAITING, cover.condition)
    return _count(db, _IS_WAITING, cover.condition, _is_due(due_by))


def _is_kept_by(covers: Sequence[Cover], now: int) -> ColumnElement[bool]:
    """Return the condition that these active holds keep an instance from its first node, or from its next."""
    would_start = or_(and_(_IS_WAITING, _is_due(now)), and_(_IS_RUNNING, _IS_LABELLED))
    return and_(would_start, _any_of(covers))


def kept_by(db: Connection, covers: Sequence[Cover], now: int, unless: Sequence[Cover]) -> list[Instance]:
    return fetch(db, _OLDEST_FIRST.where(_is_kept_by(covers, now), ~_any_of(unless)))


def count_kept_by(db: Connection, covers: Sequence[Cover], now: int, *conditions: ColumnElement[bool]) -> int:
    return _count(db, _is_kept_by(covers, now), *conditions)


def _count(db: Connection, *conditions: ColumnElement[bool]) -> int:
    return db.scalar(select(func.count()).select_from(instances).where(*conditions)) or 0
