"""Open problems, grouped by root cause and ranked by what they put at stake."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from batchdeck.lifecycle.causes import held_back_by_each, root_causes, walk
from batchdeck.lifecycle.transactions import Tx
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, Instance
from batchdeck.model.people import Actor
from batchdeck.model.text import count
from batchdeck.operations.baselines import baselines_at_risk
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches, visible
from batchdeck.operations.rows import InstanceRow, rows_of
from batchdeck.store import instances, listing, needs

MOST_PROBLEMS = 10_000


@dataclass(frozen=True)
class Incident:
    cause: InstanceRow
    blocked: int
    affected_ids: Sequence[int]  # what it blocks, or for a stale cause, what is stale below it
    at_risk: Sequence[str]  # baselines

    def to_json(self) -> dict[str, Any]:
        return {
            "cause": self.cause.to_json(),
            "blocked": self.blocked,
            "message": self.cause.why,
            "affected": list(self.affected_ids),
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
        inside = [{one.id for one in visible(tx, held)} for held in held_back_by_each(tx, outside).values()]
    causes, blocked = (
        count(sum(map(bool, inside)), "root cause"),
        count(len(set().union(*inside)), "instance"),
    )
    return f"Blocked by {causes} in other projects: {blocked}." if any(inside) else ""


def incidents(tx: Tx, *, acked_too: bool = False, text: str = "") -> list[Incident]:
    conditions = filter_branches(tx, f"is:problem {text}", everything=True)
    problems = instances.by_ids(tx.db, listing.ids(tx.db, conditions, MOST_PROBLEMS))
    causes = [one for one in _roots(tx, problems) if acked_too or not one.acked]
    at_risk, held_by = baselines_at_risk(tx, causes), held_back_by_each(tx, causes)
    found = []
    for row in rows_of(tx, causes):
        held = held_by.get(row.id, [])
        stale = (
            walk(tx, [row.instance], lambda _edge, _from, to: to.stale, downstream=True)
            if row.instance.stale
            else []
        )
        found.append(
            Incident(row, len(held), [one.id for one in visible(tx, held + stale)], at_risk.get(row.id, []))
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


def _roots(tx: Tx, problems: Sequence[Instance]) -> list[Instance]:
    """Leaves out the problems that only follow from another."""
    ids = {one.id for one in problems}
    stale = {one.id for one in problems if one.stale and one.successful}
    any_stale = {one.id for one in problems if one.stale}
    following = {
        e.downstream for e in needs.edges(tx.db, list(stale), downstream=False) if e.upstream in any_stale
    }
    for one in problems:
        if one.reason in CANCELED_BY_UPSTREAM and {cause.id for cause in root_causes(tx, one)} & ids - {
            one.id
        }:
            following.add(one.id)
    return [one for one in problems if one.id not in following]
