"""A filter's conditions, arranged so that the indexes can serve them."""

from collections.abc import Sequence

from sqlalchemy import and_, or_, true

from batchdeck.model.filters import Term, shows_hidden
from batchdeck.model.instances import FINISHED, UNDER_WAY
from batchdeck.model.times import DAY
from batchdeck.store import shortcuts
from batchdeck.store.filters import (
    Condition,
    Viewpoint,
    instance_conditions,
    moments_of,
    picks_jobs,
    shortened,
    without_index,
)
from batchdeck.store.instances import IS_REAL, among, is_unacked
from batchdeck.store.problems import is_problem
from batchdeck.store.tables import IS_OPEN, IS_UNSETTLED, instances

_RETRIED = Term("is", ("retried",))


def branches(
    terms: Sequence[Term],
    view: Viewpoint,
    *,
    everything: bool = False,
    future: bool = False,
    overview: bool = False,
    one_page: bool = False,
) -> list[Condition]:
    """Return disjoint parts of the result, each of which one index can serve in order.

    Only the last part reaches back more than a day.

    Dry runs are left out unless `everything` or the filter asks for them, and so are future instances
    that have not started, unless `future` does. The `overview` is the last 24 hours, all open problems,
    and all that is due and unfinished. `one_page` says that only a few will be read, in the order of slots.
    """
    wanted = _wanted(terms, view, among_few=any(map(shortcuts.has_own_index, terms)), one_page=one_page)
    if everything or shows_hidden(terms):
        return [wanted]
    if future:
        return [and_(wanted, IS_REAL)]
    slot, now = instances.c.slot, view.now
    has_begun = among(instances.c.status, (*UNDER_WAY, *FINISHED))
    started_early = and_(wanted, IS_REAL, slot > now, has_begun, instances.c.started_at.is_not(None))
    if not overview:
        return [started_early, and_(wanted, IS_REAL, slot <= now)]
    recent = and_(wanted, IS_REAL, slot.between(now - DAY, now))
    unsettled = and_(_wanted(terms, view, among_few=True, one_page=one_page), IS_UNSETTLED)
    is_open = or_(IS_OPEN, and_(is_problem(now), is_unacked(now)))
    return [started_early, recent, and_(unsettled, IS_REAL, slot < now - DAY, is_open)]


def _wanted(terms: Sequence[Term], view: Viewpoint, *, among_few: bool, one_page: bool) -> Condition:
    """Return the whole filter. `among_few` says that a partial index has all that can match.

    SQLite would then still rather read the whole history of a project's jobs. That is the shorter way only
    for jobs that are named.
    """
    if one_page and _RETRIED in terms and shortcuts.has_many_retries(view.db):
        others = [term for term in terms if term != _RETRIED]
        retried = without_index(and_(*instance_conditions([_RETRIED], view)))
        return and_(_wanted(others, view, among_few=among_few, one_page=one_page), retried)
    by_job = not among_few or _asks_for("job", terms)
    conditions = instance_conditions(terms, view, by_job=by_job)
    if _asks_for("id", terms):
        return and_(*conditions)  # no way is shorter
    leading = [term for term in terms if by_job or not picks_jobs(term)]
    through_jobs = not among_few and not _asks_for("job", terms)
    return and_(true(), *conditions, *_shortcuts(leading, view, through_jobs=through_jobs))


def _asks_for(key: str, terms: Sequence[Term]) -> bool:
    return any(term.key == key and not term.negated for term in terms)


def _shortcuts(terms: Sequence[Term], view: Viewpoint, *, through_jobs: bool) -> list[Condition]:
    found: list[Condition] = []
    for term in terms:
        found += shortcuts.for_term(term, view.actor.name)
        if through_jobs:
            found += shortcuts.for_few_jobs(term, view.db)
        if term.key == "ran" and len(term.values) == 1 and not term.negated:
            found += shortcuts.for_running(*moments_of(term.values[0], view))
    return shortened(found, and_)
