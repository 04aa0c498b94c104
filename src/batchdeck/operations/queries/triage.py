"""Open problems, grouped by root cause and ranked by what they put at stake."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from batchdeck.diagnosis.causes import Held, root_causes, walk
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, Instance
from batchdeck.model.people import Actor
from batchdeck.model.text import count
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches, visible
from batchdeck.operations.queries.baselines import baselines_at_risk
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.store import instances, jobs, listing, needs
from batchdeck.store.filters import job_conditions
from batchdeck.store.needs import Edge
from batchdeck.store.transactions import Tx

MOST_PROBLEMS = 10_000


@dataclass(frozen=True)
class Incident:
    cause: InstanceRow
    blocked: int
    at_risk: Sequence[str]  # baselines
    _affected: Callable[[], list[int]] = field(compare=False)

    @cached_property
    def affected_ids(self) -> Sequence[int]:
        """What it blocks, and what is stale below it. It asks no database."""
        return self._affected()

    def to_json(self) -> dict[str, Any]:
        return {
            "cause": self.cause.to_json(),
            "blocked": self.blocked,
            "message": self.cause.why,
            "affected": list(self.affected_ids[:1000]),
            "baselines_at_risk": list(self.at_risk),
        }


def triage(context: Context, *, acked_too: bool = False, text: str = "") -> list[Incident]:
    with context.reading() as tx:
        return incidents(tx, acked_too=acked_too, text=text)


def blocked_from_elsewhere(context: Context) -> str:
    """For someone limited to projects, a sentence on the causes outside them; else empty."""
    with context.reading() as tx:
        if not tx.actor.projects:
            return ""
        everyone = replace(tx, actor=Actor(tx.actor.name))
        outside = [
            one.cause.instance for one in incidents(everyone) if not tx.actor.sees(one.cause.job.project)
        ]
        held = Held(tx, outside)
        inside = [{one.id for one in visible(tx, held.instances(cause.id))} for cause in outside]
    causes, blocked = (
        count(sum(map(bool, inside)), "root cause"),
        count(len(set().union(*inside)), "instance"),
    )
    return f"Blocked by {causes} in other projects: {blocked}." if any(inside) else ""


def incidents(tx: Tx, *, acked_too: bool = False, text: str = "") -> list[Incident]:
    conditions = filter_branches(tx, f"is:problem {text}", everything=True)
    problems = instances.by_ids(tx.db, listing.ids(tx.db, conditions, MOST_PROBLEMS))
    causes = [one for one in _roots(tx, problems) if acked_too or not one.acked]
    at_risk, held = baselines_at_risk(tx, causes), Held(tx, causes)
    in_reach = set(jobs.ids_matching(tx.db, *job_conditions((), tx.actor)))

    def affected(cause_id: int, stale: list[Instance]) -> list[int]:
        return [one.id for one in held.instances(cause_id) + stale if one.job_id in in_reach]

    found = []
    for row in rows_of(tx, causes):
        stale = walk(tx, [row.instance], _leads_to_stale, downstream=True) if row.instance.run.stale else []
        found.append(
            Incident(row, held.count(row.id), at_risk.get(row.id, []), partial(affected, row.id, stale))
        )
    return sorted(
        found,
        key=lambda one: (
            -len(one.at_risk),
            -one.blocked,
            one.cause.instance.successful,
            -one.cause.instance.slot,
        ),
    )


def _leads_to_stale(_edge: Edge, _origin: Instance, to: Instance) -> bool:
    return to.run.stale


def _roots(tx: Tx, problems: Sequence[Instance]) -> list[Instance]:
    """Leaves out the problems that only follow from another."""
    ids = {one.id for one in problems}
    stale = {one.id for one in problems if one.run.stale and one.successful}
    any_stale = {one.id for one in problems if one.run.stale}
    following = {
        e.downstream for e in needs.edges(tx.db, list(stale), downstream=False) if e.upstream in any_stale
    }
    for one in problems:
        if one.reason in CANCELED_BY_UPSTREAM and {cause.id for cause in root_causes(tx, one)} & ids - {
            one.id
        }:
            following.add(one.id)
    return [one for one in problems if one.id not in following]
