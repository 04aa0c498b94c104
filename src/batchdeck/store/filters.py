"""The filter language as SQL."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, and_, false, func, or_, select, true, tuple_

from batchdeck.model.filters import JOB_KEYS, WORD, Term, shows_hidden, span
from batchdeck.model.instances import FINISHED, UNDER_WAY, BlockerKind, Kind, Status
from batchdeck.model.people import Actor
from batchdeck.model.times import DAY, HOUR, MINUTE, ONE_DAY, at_wall_clock
from batchdeck.store.instances import IS_REAL, IS_STANDING, among, c, unindexed
from batchdeck.store.jobs import IS_CURRENT_FACET
from batchdeck.store.needs import blocks_another
from batchdeck.store.rows import chunks
from batchdeck.store.tables import IS_OPEN, IS_UNSETTLED, alerts, batches, facets, jobs

Condition = ColumnElement[bool]
_PER_VERSION = ("node", "type")
_LONGEST_CHAIN = 100


@dataclass(frozen=True)
class Viewpoint:
    actor: Actor
    zone: str
    now: int


def job_conditions(terms: Iterable[Term], actor: Actor) -> list[Condition]:
    """Conditions on `jobs`, the actor's projects among them."""
    conditions = [_condition(term, lambda key, value: _job_is(key, value, actor)) for term in terms]
    conditions = _shortened(conditions, and_)
    if actor.projects:
        conditions.append(jobs.c.project.in_(actor.projects))
    return conditions


def instance_conditions(terms: Sequence[Term], view: Viewpoint) -> list[Condition]:
    """Return conditions on `instances`, the actor's projects among them."""
    on_jobs = [term for term in terms if _is_about_the_job(term)]
    others = [term for term in terms if not _is_about_the_job(term)]
    conditions = [_condition(term, lambda key, value: _instance_is(key, value, view)) for term in others]
    conditions = _shortened(conditions, and_)
    if of_jobs := job_conditions(on_jobs, view.actor):
        conditions.append(c.job_id.in_(select(jobs.c.id).where(*of_jobs)))
    return conditions


def _is_about_the_job(term: Term) -> bool:
    """Say whether the job as it is now decides. An instance has its own nodes and its own group."""
    return term.key in (WORD, *JOB_KEYS) and term.key not in (*_PER_VERSION, "group")


def branches(
    terms: Sequence[Term],
    view: Viewpoint,
    *,
    everything: bool = False,
    future: bool = False,
    overview: bool = False,
) -> list[Condition]:
    """Disjoint parts of the result, each of which one index can serve in order.

    The overview is the last 24 hours, all open problems, and all that is due and unfinished.
    """
    wanted = and_(true(), *instance_conditions(terms, view))
    if everything or shows_hidden(terms):
        return [wanted]
    if future:
        return [and_(wanted, IS_REAL)]
    now = view.now
    parts = [and_(c.slot > now, among(c.status, (*UNDER_WAY, *FINISHED)), c.started_at.is_not(None))]
    if overview:
        is_open = or_(IS_OPEN, and_(is_problem(now), c.acked == false()))
        parts += [c.slot.between(now - DAY, now), and_(c.slot < now - DAY, IS_UNSETTLED, is_open)]
    else:
        parts.append(c.slot <= now)
    return [and_(wanted, IS_REAL, part) for part in parts]


def is_slow(now: int) -> Condition:
    took = func.coalesce(c.ended_at, now) - c.started_at
    is_judged = c.usual.is_not(None) & ~among(unindexed(c.status), (Status.PAUSED, Status.ABNORMAL))
    return and_(is_judged, c.started_at.is_not(None), took > c.usual * 2, took > c.usual + MINUTE)


def is_problem(now: int) -> Condition:
    status = unindexed(c.status)
    matters = or_(IS_STANDING, among(c.kind, (Kind.MANUAL, Kind.TEST)))
    return and_(
        IS_UNSETTLED,
        or_(
            and_(status == Status.FAILED, matters),
            status == Status.ABNORMAL,
            and_(status == Status.RUNNING, is_slow(now)),
            c.stale == true(),
            among(func.coalesce(c.waiting_for, ""), (BlockerKind.CONFIRM, BlockerKind.FILE)),
            and_(among(status, (Status.CANCELED, Status.FROZEN)), IS_STANDING, blocks_another(now)),
        ),
    )


def _condition(term: Term, for_value: Callable[[str, str], Condition]) -> Condition:
    """Return the condition for one term. Ids and names may come in thousands, so they go into one IN."""
    holds: Condition
    if term.key == "id":
        holds = c.id.in_([int(value) for value in term.values])
    elif term.key == "job":
        holds = jobs.c.name.in_(term.values)
    else:
        alternatives = [for_value(term.key, value) for value in term.values]
        holds = or_(*_shortened(alternatives, or_))
    if term.negated:
        return ~func.coalesce(holds, false())  # NOT NULL would be NULL, and match nothing
    return holds


def _shortened(conditions: list[Condition], join: Callable[..., Condition]) -> list[Condition]:
    """Return a short list that means the same when joined by AND or OR.

    SQLite nests such a chain one level for each link, and only a thousand deep. So a long one is cut into
    groups. Each is wrapped in a function, since SQLAlchemy would flatten plain brackets.
    """
    while len(conditions) > _LONGEST_CHAIN:
        conditions = [func.coalesce(join(*group), false()) for group in chunks(conditions, _LONGEST_CHAIN)]
    return conditions


def _job_is(key: str, value: str, actor: Actor) -> Condition:
    if key == WORD:
        return jobs.c.folded_name.contains(value.casefold(), autoescape=True)
    if key == "is":
        return or_(jobs.c.owner == actor.name, jobs.c.creator == actor.name)
    if key in ("tag", "group", *_PER_VERSION):
        return select(facets).where(IS_CURRENT_FACET, facets.c.facet == key, facets.c.value == value).exists()
    return jobs.c["state" if key == "status" else key] == value


def _instance_is(key: str, value: str, view: Viewpoint) -> Condition:
    match key:
        case "node" | "type":
            having = select(facets.c.job_id).where(facets.c.facet == key, facets.c.value == value)
            return and_(
                c.job_id.in_(having),
                tuple_(c.job_id, c.version + 0).in_(having.add_columns(facets.c.version)),
            )
        case "version":
            return c.version == int(value)
        case "backfill":
            by_id = [batches.c.id == int(value)] if value.isdecimal() and len(value) < 18 else []
            return c.backfill_id.in_(select(batches.c.id).where(or_(batches.c.name == value, *by_id)))
        case "biz" | "time":
            return _within(key, *span(key, value, view.zone, view.now))
        case "waiting":
            return and_(among(c.status, [Status.WAITING]), c.waiting_for == value)
        case "is":
            return _marked(value, view)
    return c[{"group": "resource_group", "by": "requested_by"}.get(key, key)] == value


def _within(key: str, first: date | int | None, last: date | int | None) -> Condition:
    """A date is compared in the job's own zone; the looser bound on the slot is there for the index."""
    shift = ONE_DAY * (key == "biz")
    bounds: list[Any] = []
    if isinstance(first, date):
        bounds += [
            c.day >= (first + shift).toordinal(),
            c.slot >= at_wall_clock(first + shift, 0, "UTC") - 15 * HOUR,
        ]
    elif first is not None:
        bounds.append(c.slot >= first)
    if isinstance(last, date):
        bounds += [
            c.day <= (last + shift).toordinal(),
            c.slot <= at_wall_clock(last + shift, 0, "UTC") + 2 * DAY,
        ]
    elif last is not None:
        bounds.append(c.slot <= last)
    return and_(*bounds)


def _marked(mark: str, view: Viewpoint) -> Condition:
    now, name = view.now, view.actor.name
    match mark:
        case "problem":
            return is_problem(now)
        case "stale":
            return and_(IS_UNSETTLED, c.stale == true())
        case "slow":
            return is_slow(now)
        case "dry":
            return c.dry_run == true()
        case "future":
            return c.slot > now
        case "alerted":
            raised = alerts.c.raised_at.between(now - DAY, now) & (alerts.c.state != "dropped")
            return c.id.in_(select(alerts.c.instance_id).where(raised, alerts.c.instance_id.is_not(None)))
    return or_(c.requested_by == name, c.job_id.in_(select(jobs.c.id).where(jobs.c.owner == name)))
