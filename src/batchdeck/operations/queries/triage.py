"""Open problems, grouped by root cause and ranked by what they put at stake."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from batchdeck.diagnosis.causes import Held, root_causes, walk
from batchdeck.diagnosis.unwatched import lacks_only_a_look
from batchdeck.model.alerts import Alert
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, Instance, Status
from batchdeck.model.people import Actor
from batchdeck.model.text import count
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches, visible
from batchdeck.operations.queries.baselines import baselines_at_risk
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.store import alerts, instances, jobs, listing, needs
from batchdeck.store.filters import job_conditions
from batchdeck.store.needs import Edge
from batchdeck.store.transactions import Tx

MOST_PROBLEMS = 10_000
_MOST_AFFECTED_IN_JSON = 1000


@dataclass(frozen=True)
class Incident:
    cause: InstanceRow
    blocked: int
    at_risk: Sequence[str]  # baselines
    _affected: Callable[[], list[int]] = field(compare=False)
    given_up: Sequence[Alert] = ()  # the alerts about it that could not be delivered

    @cached_property
    def affected_ids(self) -> Sequence[int]:
        """Return what it blocks, and what is stale below it, without asking the database."""
        return self._affected()

    def to_json(self) -> dict[str, Any]:
        return {
            "cause": self.cause.to_json(),
            "blocked": self.blocked,
            "message": self.cause.why,
            "affected": list(self.affected_ids[:_MOST_AFFECTED_IN_JSON]),
            "baselines_at_risk": list(self.at_risk),
            "alerts_given_up": [
                {"id": alert.id, "channel": alert.channel, "error": alert.error} for alert in self.given_up
            ],
        }


def triage(context: Context, *, acked_too: bool = False, text: str = "") -> list[Incident]:
    with context.reading() as tx:
        return incidents(tx, acked_too=acked_too, text=text)


def blocked_from_elsewhere(context: Context) -> str:
    """Return a sentence on the causes outside the actor's projects that block work inside them, if any."""
    with context.reading() as tx:
        if not tx.actor.projects:
            return ""
        everywhere = incidents(replace(tx, actor=Actor(tx.actor.name)))
        causes = [incident.cause for incident in everywhere]
        outside = [cause.instance for cause in causes if not tx.actor.sees(cause.job.project)]
        held = Held(tx, outside)
        blocking = 0
        blocked_ids: set[int] = set()
        for cause in outside:
            blocked = visible(tx, held.instances(cause.id))
            if blocked:
                blocking += 1
                blocked_ids.update(instance.id for instance in blocked)
    if not blocking:
        return ""
    blocked_work = count(len(blocked_ids), "instance")
    return f"Blocked by {count(blocking, 'root cause')} in other projects: {blocked_work}."


def incidents(tx: Tx, *, acked_too: bool = False, text: str = "") -> list[Incident]:
    """Return the problems that follow from no other, the most harmful first. `text` is a filter."""
    conditions = filter_branches(tx, f"is:problem {text}", everything=True)
    problems = instances.by_ids(tx.db, listing.ids(tx.db, conditions, MOST_PROBLEMS))
    problems = [problem for problem in problems if not lacks_only_a_look(tx, problem)]
    causes = [cause for cause in _roots(tx, problems) if acked_too or not cause.acked]
    held = Held(tx, causes)
    causes = [cause for cause in causes if not _is_harmless(cause, held)]
    at_risk = baselines_at_risk(tx, causes)
    in_reach = set(jobs.ids_matching(tx.db, *job_conditions((), tx.actor)))

    def affected(cause_id: int, stale: list[Instance]) -> list[int]:
        return [instance.id for instance in held.instances(cause_id) + stale if instance.job_id in in_reach]

    given_up: dict[int | None, list[Alert]] = {}
    for alert in alerts.given_up(tx.db, tx.actor.projects):
        given_up.setdefault(alert.instance_id, []).append(alert)

    found = []
    for row in rows_of(tx, causes):
        list_affected = partial(affected, row.id, _stale_below(tx, row.instance))
        found.append(
            Incident(
                row, held.count(row.id), at_risk.get(row.id, []), list_affected, given_up.get(row.id, ())
            )
        )
    return sorted(found, key=_most_harmful_first)


def _is_harmless(problem: Instance, held: Held) -> bool:
    """Say whether it was listed only for blocking another, and does not. SQL cannot always tell."""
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


def _roots(tx: Tx, problems: Sequence[Instance]) -> list[Instance]:
    """Return the problems without those that only follow from another."""
    following = _stale_through_another(tx, problems) | _canceled_through_another(tx, problems)
    return [problem for problem in problems if problem.id not in following]


def _stale_through_another(tx: Tx, problems: Sequence[Instance]) -> set[int]:
    stale = [problem for problem in problems if problem.run.stale]
    stale_ids = {problem.id for problem in stale}
    only_stale_ids = [problem.id for problem in stale if problem.successful]
    edges = needs.edges(tx.db, only_stale_ids, downstream=False)
    return {edge.downstream for edge in edges if edge.upstream in stale_ids}


def _canceled_through_another(tx: Tx, problems: Sequence[Instance]) -> set[int]:
    problem_ids = {problem.id for problem in problems}
    following = set()
    for problem in problems:
        if problem.reason in CANCELED_BY_UPSTREAM:
            cause_ids = {cause.id for cause in root_causes(tx, problem)} - {problem.id}
            if cause_ids & problem_ids:
                following.add(problem.id)
    return following
