"""Open problems, grouped by root cause and ranked by what they put at stake."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from batchdeck.diagnosis.causes import walk
from batchdeck.diagnosis.dangers import ActBy, Dangers
from batchdeck.diagnosis.deadlocks import deadlocked_holders
from batchdeck.diagnosis.forecasts import SharedOutlooks
from batchdeck.diagnosis.held import Held
from batchdeck.diagnosis.unwatched import lacks_only_a_look
from batchdeck.model.alerts import Alert
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.model.text import count
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.store import alerts, instances, jobs, listing, need_edges
from batchdeck.store.filters import job_conditions
from batchdeck.store.instances import WAS_CANCELED_BY_UPSTREAM
from batchdeck.store.need_edges import Edge
from batchdeck.store.transactions import Tx

MOST_PROBLEMS = 10_000
_MOST_AFFECTED_IN_JSON = 1000


@record
class _Fallout:
    """What the causes of one triage affect, as far as the actor may see."""

    held: Held
    stale_by_cause: dict[int, list[Instance]]
    job_ids: set[int]
    revision: int  # of the store that it was read from

    def ids(self, *cause_ids: int) -> Iterator[int]:
        for held_id in self.held.ids(*cause_ids):
            if self.held.job_of(held_id) in self.job_ids:
                yield held_id
        for cause_id in cause_ids:
            yield from (stale.id for stale in self.stale_by_cause[cause_id] if stale.job_id in self.job_ids)


@record
class Incident:
    cause: InstanceRow
    blocked: int
    at_risk: Sequence[str]  # baselines
    fallout: _Fallout = field(compare=False)
    given_up: Sequence[Alert] = ()  # the alerts about it that could not be delivered
    act_by: ActBy | None = None
    still_due: Collection[str] = ()  # the baselines at risk whose deadline is ahead

    @cached_property
    def affected_ids(self) -> Sequence[int]:
        """Return what it blocks, and what is stale below it, without asking the database."""
        return list(self.fallout.ids(self.cause.id))

    @cached_property
    def affects_any(self) -> bool:
        return any(self.fallout.ids(self.cause.id))

    def to_json(self) -> dict[str, Any]:
        return {
            "cause": self.cause.to_json(),
            "blocked": self.blocked,
            "message": self.cause.why,
            "affected": list(islice(self.fallout.ids(self.cause.id), _MOST_AFFECTED_IN_JSON)),
            "baselines_at_risk": list(self.at_risk),
            "act_by": self.act_by.to_json() if self.act_by else None,
            "alerts_given_up": [
                {"id": alert.id, "channel": alert.channel, "error": alert.error} for alert in self.given_up
            ],
        }


def count_affected(found: Sequence[Incident]) -> int:
    """Return how many instances these incidents of one triage affect between them."""
    if not found:
        return 0
    return len(set(found[0].fallout.ids(*(incident.cause.id for incident in found))))


def triage(
    context: Context, *, acked_too: bool = False, text: str = "", outlooks: SharedOutlooks | None = None
) -> list[Incident]:
    with context.reading() as tx:
        return incidents(tx, acked_too=acked_too, text=text, outlooks=outlooks)


def as_of_now(
    context: Context, found: Sequence[Incident], outlooks: SharedOutlooks | None = None
) -> list[Incident] | None:
    """Return one triage's incidents as the clock has changed them, or None if there has been a write since.

    They keep their causes and what those block, which are most of the cost of a triage.
    """
    with context.reading() as tx:
        if not found or found[0].fallout.revision != tx.state.revision:
            return None
        blocked = {incident.cause.id: incident.blocked for incident in found}
        causes = instances.by_ids(tx.db, blocked)
        return _ranked(tx, causes, blocked, found[0].fallout, Dangers(tx, causes, outlooks))


def blocked_from_elsewhere(context: Context) -> str:
    """Return a sentence on the causes outside the actor's projects that block work inside them, if any."""
    with context.reading() as tx:
        if not tx.actor.projects:
            return ""
        everywhere = incidents(replace(tx, actor=Actor(tx.actor.name)))
        outside = [
            incident.cause.id for incident in everywhere if not tx.actor.sees(incident.cause.job.project)
        ]
        if not outside:
            return ""
        held = everywhere[0].fallout.held
        job_ids = _jobs_in_reach(tx)
    blocked = sum(held.job_of(key) in job_ids for key in held.ids(*outside))
    if not blocked:
        return ""
    blocking = sum(1 for number in held.counts(outside, of_jobs=job_ids).values() if number)
    blocked_work = count(blocked, "instance")
    return f"Blocked by {count(blocking, 'root cause')} in other projects: {blocked_work}."


def incidents(
    tx: Tx, *, acked_too: bool = False, text: str = "", outlooks: SharedOutlooks | None = None
) -> list[Incident]:
    """Return the problems that follow from no other, the most harmful first. `text` is a filter."""
    roots, held = _roots(tx, text, acked_too=acked_too)
    causes = [cause for cause in roots if not _is_harmless(cause, held)]
    dangers = Dangers(tx, causes, outlooks)
    listed_ids = {cause.id for cause in causes}
    if retrying := _matching(tx, dangers.late_retry_ids - listed_ids, text, acked_too=acked_too):
        causes += retrying
        held = Held(tx, causes)
    blocked = held.counts(cause.id for cause in causes)
    stale_by_cause = {cause.id: _stale_below(tx, cause) for cause in causes}
    fallout = _Fallout(held, stale_by_cause, _jobs_in_reach(tx), tx.state.revision)
    return _ranked(tx, causes, blocked, fallout, dangers)


def _ranked(
    tx: Tx, causes: Sequence[Instance], blocked: Mapping[int, int], fallout: _Fallout, dangers: Dangers
) -> list[Incident]:
    given_up: dict[int | None, list[Alert]] = {}
    for alert in alerts.given_up(tx.db, tx.actor.projects):
        given_up.setdefault(alert.instance_id, []).append(alert)

    found = [
        Incident(
            cause=row,
            blocked=blocked[row.id],
            at_risk=dangers.baselines(row.instance),
            fallout=fallout,
            given_up=given_up.get(row.id, ()),
            act_by=dangers.act_by(row.instance),
            still_due=dangers.still_due(row.instance),
        )
        for row in rows_of(tx, causes)
    ]
    return sorted(found, key=_most_harmful_first)


def _matching(tx: Tx, ids: Set[int], text: str, *, acked_too: bool) -> list[Instance]:
    """Return those of these instances that the filter lets through."""
    if not ids:
        return []
    branches = filter_branches(tx, f"id:{','.join(map(str, ids))} {text}", everything=True)
    found = instances.by_ids(tx.db, ids & set(listing.ids(tx.db, branches, None)))
    return [instance for instance in found if acked_too or not instance.is_acked(tx.now)]


def _jobs_in_reach(tx: Tx) -> set[int]:
    return set(jobs.ids_matching(tx.db, *job_conditions((), tx.actor)))


def _is_harmless(problem: Instance, held: Held) -> bool:
    """Say whether it was listed only for blocking another, and does not. SQL cannot always tell."""
    if problem.status == Status.FROZEN and problem.parent_id:  # even a stopped parent waits for a teardown
        return False
    if problem.reason == Reason.GUARDED and problem.run.number > 1:  # the rerun has cleared its result
        return False
    listed_for_blocking = problem.status in (Status.CANCELED, Status.FROZEN) and not problem.run.stale
    return listed_for_blocking and not held.holds_any(problem.id)


def _most_harmful_first(incident: Incident) -> tuple[int, int, bool, int]:
    cause = incident.cause.instance
    return -len(incident.at_risk), -incident.blocked, cause.successful, -cause.slot


def _stale_below(tx: Tx, cause: Instance) -> list[Instance]:
    def is_stale(_edge: Edge, _upstream: Instance, dependant: Instance) -> bool:
        return dependant.run.stale

    if not cause.run.stale:
        return []
    return walk(tx, [cause], is_stale, downstream=True)


def _roots(tx: Tx, text: str, *, acked_too: bool) -> tuple[list[Instance], Held]:
    """Return the problems without those that only follow from another, and what they hold back.

    One failure may cancel more instances than triage reads, so those that it explains are never read.
    """
    branches = filter_branches(tx, f"is:problem {text}", everything=True)
    canceled_ids = listing.ids(tx.db, [WAS_CANCELED_BY_UPSTREAM & branch for branch in branches], None)
    other_ids = listing.ids(tx.db, [~WAS_CANCELED_BY_UPSTREAM & branch for branch in branches], MOST_PROBLEMS)
    problems = [other for other in instances.by_ids(tx.db, other_ids) if not lacks_only_a_look(tx, other)]
    deadlocked_ids = {holder.id for holder in deadlocked_holders(tx)}  # SQL cannot tell
    problems += _matching(tx, deadlocked_ids - set(other_ids), text, acked_too=True)
    following = _stale_through_another(tx, problems)

    def is_listed(problem: Instance) -> bool:
        return problem.id not in following and (acked_too or not problem.is_acked(tx.now))

    if not canceled_ids:
        roots = list(filter(is_listed, problems))
        return roots, Held(tx, roots)
    held = Held(tx, problems)
    explained = held.all_ids()
    unexplained = [key for key in canceled_ids if key not in explained]
    if unexplained:  # as below a stopped job, where the first to be canceled is the cause of the rest
        canceled = instances.by_ids(tx.db, unexplained[:MOST_PROBLEMS])
        held = Held(tx, problems + canceled)
        explained = held.all_ids()
        problems += [problem for problem in canceled if problem.id not in explained]
    return list(filter(is_listed, problems)), held


def _stale_through_another(tx: Tx, problems: Sequence[Instance]) -> set[int]:
    stale = [problem for problem in problems if problem.run.stale]
    stale_ids = {problem.id for problem in stale}
    only_stale_ids = [problem.id for problem in stale if problem.successful]
    edges = need_edges.edges(tx.db, only_stale_ids, downstream=False)
    return {edge.downstream for edge in edges if edge.upstream in stale_ids}
