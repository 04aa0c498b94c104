"""The filter language as SQL."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    false,
    func,
    or_,
    select,
    true,
    tuple_,
    union_all,
)

from batchdeck.model.alerts import Delivery
from batchdeck.model.datasets import READ_KEY, WRITE_KEY, key_of
from batchdeck.model.filters import JOB_KEYS, WORD, Term, span
from batchdeck.model.instances import BlockerKind, Status
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.people import Actor, Role
from batchdeck.model.records import record
from batchdeck.model.times import DAY, HOUR, ONE_DAY, at_wall_clock, earliest, latest
from batchdeck.store import audit, relatives, shortcuts
from batchdeck.store.backfills import is_named
from batchdeck.store.deploy_history import ConnectionSpan, connection_spans, versions_made_by
from batchdeck.store.instances import IS_REAL, among, unindexed
from batchdeck.store.jobs import IS_CURRENT_FACET
from batchdeck.store.learnt import has_learnt
from batchdeck.store.problems import ids_retried, is_problem, is_slow
from batchdeck.store.rows import chunks
from batchdeck.store.tables import (
    IS_DRY,
    IS_UNSETTLED,
    alerts,
    batches,
    facets,
    instances,
    jobs,
    learnt_facets,
    nodes,
    runs,
    tries,
)

Condition = ColumnElement[bool]
_PER_VERSION = ("node", "type", "reads", "writes", "connection", "uses")
_DATASET_FACETS = {"reads": [READ_KEY], "writes": [WRITE_KEY], "uses": [READ_KEY, WRITE_KEY]}
_SEPARATORS = (".", "/")  # between the parts of a data set's name
_LONGEST_CHAIN = 100


@record
class Viewpoint:
    """Who asks, where and when: what `is:mine` and `time:today` depend on."""

    actor: Actor
    zone: str
    now: int
    db: Connection | None = None  # with it, `deploy:` also finds what used a changed connection


def job_conditions(terms: Iterable[Term], actor: Actor) -> list[Condition]:
    """Return conditions on `jobs`, the actor's projects among them."""
    conditions = [_condition(term, lambda key, value: _job_is(key, value, actor)) for term in terms]
    conditions = shortened(conditions, and_)
    if actor.projects:
        conditions.append(jobs.c.project.in_(actor.projects))
    return conditions


def instance_conditions(terms: Sequence[Term], view: Viewpoint, *, by_job: bool = True) -> list[Condition]:
    """Return conditions on `instances`, the actor's projects among them.

    Without `by_job`, none of them leads a planner to the index of each job's instances.
    """

    def condition_for(term: Term) -> Condition:
        return _condition(term, lambda key, value: _instance_is(key, value, view))

    own_terms = [term for term in terms if not _is_about_the_job(term)]
    others = [condition_for(term) for term in own_terms if not picks_jobs(term)]
    on_jobs = [condition_for(term) for term in own_terms if picks_jobs(term)]
    if of_jobs := job_conditions(terms_about_jobs(terms), view.actor):
        on_jobs.append(instances.c.job_id.in_(select(jobs.c.id).where(*of_jobs)))
    if not by_job:
        on_jobs = [without_index(condition) for condition in on_jobs]
    return shortened([*others, *on_jobs], and_)


def picks_jobs(term: Term) -> bool:
    """Say whether a term about instances finds them through their jobs."""
    return term.key in (*_PER_VERSION, "deploy") or (term.key == "is" and "mine" in term.values)


def without_index(condition: Condition) -> Condition:
    """Return a condition in a form that a planner can only test, and not start from."""
    return func.coalesce(condition, false())


def terms_about_jobs(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if _is_about_the_job(term)]


def _is_about_the_job(term: Term) -> bool:
    """Say whether the job as it is now decides. An instance has its own nodes and its own group."""
    return term.key in (WORD, *JOB_KEYS) and term.key not in (*_PER_VERSION, "group")


def _condition(term: Term, for_value: Callable[[str, str], Condition]) -> Condition:
    """Return the condition for one term. Ids and names may come in thousands, so they go into one IN."""
    holds: Condition
    if term.key == "id":
        holds = instances.c.id.in_([int(value) for value in term.values])
    elif term.key == "job":
        holds = jobs.c.name.in_(term.values)
    else:
        alternatives = [for_value(term.key, value) for value in term.values]
        holds = or_(*shortened(alternatives, or_))
    if term.negated:
        return ~func.coalesce(holds, false())  # NOT NULL would be NULL, and match nothing
    return holds


def shortened(conditions: list[Condition], join: Callable[..., Condition]) -> list[Condition]:
    """Return a short list that means the same when joined by AND or OR.

    SQLite nests such a chain one level for each link, and only a thousand deep. So a long one is cut into
    groups. Each is wrapped in a function, since SQLAlchemy would flatten plain brackets.
    """
    while len(conditions) > _LONGEST_CHAIN:
        conditions = [func.coalesce(join(*group), false()) for group in chunks(conditions, _LONGEST_CHAIN)]
    return conditions


def _job_is(key: str, value: str, actor: Actor) -> Condition:
    """Return the condition on `jobs` for one value of a term."""
    if key == WORD:
        return jobs.c.folded_name.contains(value.casefold(), autoescape=True)
    if key == "is":
        return or_(jobs.c.owner == actor.name, jobs.c.creator == actor.name)
    if key in ("tag", "group", *_PER_VERSION):
        return jobs.c.id.in_(select(jobs.c.id).where(IS_CURRENT_FACET, _facet_is(key, value)).correlate(None))
    if key == "downstream-of":
        return relatives.is_downstream_of(value)
    if key == "upstream-of":
        return relatives.is_upstream_of(value)
    if key == "status":
        return jobs.c.state == value
    return jobs.c[key] == value


def _instance_is(key: str, value: str, view: Viewpoint) -> Condition:
    """Return the condition on `instances` for one value of a term."""
    if key == "node" and is_part(value):
        return and_(_has_facet(key, value), _has_reached(value))
    if key in _PER_VERSION:
        return _has_facet(key, value)
    match key:
        case "version":
            return instances.c.version == int(value)
        case "deploy":
            return _ran_on_deploy(int(value), view)
        case "audit":
            return instances.c.id.in_(audit.ids_of_instances(int(value)))
        case "backfill":
            return instances.c.backfill_id.in_(select(batches.c.id).where(is_named(value)))
        case "biz" | "time":
            return _within(key, *span(key, value, view.zone, view.now))
        case "ran":
            return _ran(value, view)
        case "error":
            return and_(_shows_an_error(view.actor), _has_error_with(value))
        case "signature":
            return and_(_shows_an_error(view.actor), instances.c.signature == value.lower())
        case "waiting":
            statuses = (
                [Status.WAITING, Status.RUNNING] if value == BlockerKind.HOLD.value else [Status.WAITING]
            )
            return and_(among(instances.c.status, statuses), instances.c.waiting_for == value)
        case "is":
            return _marked(value, view)
        case "status" if value == Status.SUCCESS.value:
            # Nearly all history has this status, so any other index is better.
            return among(unindexed(instances.c.status), [Status.SUCCESS])
        case "group":
            return instances.c.resource_group == value
        case "by":
            return instances.c.requested_by == value
    return instances.c[key] == value


def _has_error_with(text: str) -> Condition:
    """Return the condition that the error of any of an instance's failed nodes has the text."""
    in_a_node = select(nodes.c.name).where(
        nodes.c.instance_id == instances.c.id,
        nodes.c.status == NodeStatus.FAILED,
        nodes.c.error.icontains(text, autoescape=True),
    )
    return or_(instances.c.error.icontains(text, autoescape=True), in_a_node.exists())


def _shows_an_error(actor: Actor) -> Condition:
    """Return the condition that an instance has an error which the actor may read, as in `reads_logs_of`."""
    has_one = instances.c.signature > ""  # a range, for which SQLite uses the index
    if actor.has(Role.ADMIN):
        return has_one
    return and_(has_one, or_(instances.c.private_to.is_(None), instances.c.private_to == actor.name))


def _facet_is(facet: str, value: str) -> Condition:
    """Return the condition on `facets`. A data set also goes by its leading parts, in any letter case."""
    if facet == "node":
        value = written_name(value)
    if facet not in _DATASET_FACETS:
        return and_(facets.c.facet == facet, facets.c.value == value)
    key = key_of(value)
    is_dataset = or_(_is_dataset(facets, facet, key), has_learnt(_is_dataset(learnt_facets, facet, key)))
    if facet == "uses":
        return or_(is_dataset, and_(facets.c.facet == "connection", func.lower(facets.c.value) == key))
    return is_dataset


def _is_dataset(table: Table, facet: str, key: str) -> Condition:
    beginnings = [key + separator for separator in _SEPARATORS]
    if key.endswith(_SEPARATORS):
        beginnings = [key]
    is_below = [table.c.value.startswith(beginning, autoescape=True) for beginning in beginnings]
    return and_(table.c.facet.in_(_DATASET_FACETS[facet]), or_(table.c.value == key, *is_below))


def _has_facet(facet: str, value: str) -> Condition:
    """Return the condition that the version which an instance runs has this facet, such as a node."""
    job_ids = select(facets.c.job_id).where(_facet_is(facet, value))
    versions = job_ids.add_columns(facets.c.version)
    return and_(
        instances.c.job_id.in_(job_ids), tuple_(instances.c.job_id, instances.c.version + 0).in_(versions)
    )


def _has_reached(part: str) -> Condition:
    return select(nodes.c.name).where(nodes.c.instance_id == instances.c.id, nodes.c.name == part).exists()


def _ran_on_deploy(deploy_id: int, view: Viewpoint) -> Condition:
    """Return the condition that an instance's present result comes from what the deploy changed."""
    spans = connection_spans(view.db, deploy_id) if view.db else []
    return or_(_ran_version_of(deploy_id), *map(_used_connection, spans))


def _ran_version_of(deploy_id: int) -> Condition:
    versions = versions_made_by(deploy_id)
    job_ids = versions.with_only_columns(versions.selected_columns.job_id)
    is_its_version = tuple_(instances.c.job_id, instances.c.version + 0).in_(versions)
    kept_a_node = _has_try_that_counts(
        runs.c.instance_id == tries.c.instance_id,
        runs.c.run == tries.c.run,
        tuple_(instances.c.job_id, runs.c.version).in_(versions),
    )
    # A wait that timed out has failed without starting.
    has_run = or_(instances.c.started_at.is_not(None), unindexed(instances.c.status) == Status.FAILED)
    return and_(
        instances.c.job_id.in_(job_ids), has_run, or_(is_its_version, and_(instances.c.run > 1, kept_a_node))
    )


def _used_connection(span: ConnectionSpan) -> Condition:
    in_time = [tries.c.started_at >= span.since]
    if span.until is not None:
        in_time.append(tries.c.started_at < span.until)
    return and_(_has_facet("connection", span.name), _has_try_that_counts(*in_time))


def _has_try_that_counts(*conditions: Condition) -> Condition:
    """Return the condition that such a try is the last of its node, in the present run or kept by it."""
    later = tries.alias()
    is_repeated = select(later.c.id).where(
        later.c.instance_id == tries.c.instance_id, later.c.node == tries.c.node, later.c.id > tries.c.id
    )
    found = select(tries.c.id).where(
        tries.c.instance_id == instances.c.id,
        nodes.c.instance_id == tries.c.instance_id,
        nodes.c.name == tries.c.node,
        or_(tries.c.run == instances.c.run, nodes.c.status == NodeStatus.SUCCESS),
        ~is_repeated.correlate(tries).exists(),
        *conditions,
    )
    return found.correlate(instances).exists()


def _within(key: str, first: date | int | None, last: date | int | None) -> Condition:
    """Return the condition that an instance lies between two dates or moments. None is an open end.

    A date is compared in the job's own zone. The looser bound on the slot is there for the index, and is
    wide enough for every zone.
    """
    shift = ONE_DAY if key == "biz" else timedelta()  # a slot comes the day after its business date
    bounds: list[Condition] = []
    if isinstance(first, date):
        day = first + shift
        bounds.append(instances.c.day >= day.toordinal())
        bounds.append(instances.c.slot >= at_wall_clock(day, 0, "UTC") - 15 * HOUR)
    elif first is not None:
        bounds.append(instances.c.slot >= first)
    if isinstance(last, date):
        day = last + shift
        bounds.append(instances.c.day <= day.toordinal())
        bounds.append(instances.c.slot <= at_wall_clock(day, 0, "UTC") + 2 * DAY)
    elif last is not None:
        bounds.append(instances.c.slot <= last)
    return and_(*bounds)


def moments_of(period: str, view: Viewpoint) -> tuple[int, int]:
    """Return the first and the last moment of a value of `ran:`."""
    start, end = span("ran", period, view.zone, view.now)
    first = 0 if start is None else earliest(start, view.zone)
    last = view.now if end is None else latest(end, view.zone)
    return first, last


def _ran(value: str, view: Viewpoint) -> Condition:
    """Return the condition that one of an instance's runs was under way at some moment of a period."""
    first, last = moments_of(value, view)
    if first > min(last, view.now):
        return false()
    end = func.coalesce(instances.c.ended_at, view.now)
    in_present_run = and_(instances.c.started_at <= last, end >= first, IS_REAL)
    return or_(in_present_run, instances.c.id.in_(shortcuts.with_earlier_run(first, last)))


def _marked(mark: str, view: Viewpoint) -> Condition:
    """Return the condition for a value of `is:`."""
    now, name = view.now, view.actor.name
    match mark:
        case "problem":
            return is_problem(now)
        case "stale":
            return and_(IS_UNSETTLED, instances.c.stale == true())
        case "slow":
            return is_slow(now)
        case "retried":
            return instances.c.id.in_(union_all(*ids_retried()))
        case "dry":
            return IS_DRY
        case "future":
            return instances.c.slot > now
        case "alerted":
            raised = alerts.c.raised_at.between(now - DAY, now) & (alerts.c.state != Delivery.DROPPED)
            return instances.c.id.in_(
                select(alerts.c.instance_id).where(raised, alerts.c.instance_id.is_not(None))
            )
    own_jobs = select(jobs.c.id).where(jobs.c.owner == name)  # only `is:mine` is left
    return or_(instances.c.requested_by == name, instances.c.job_id.in_(own_jobs))
