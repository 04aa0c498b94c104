"""Whether an alert rule could tell anyone of a failure, as far as its own text shows."""

from collections.abc import Iterable

from batchdeck.model.alerts import AlertRule, Event
from batchdeck.model.filters import Term, parse_filter
from batchdeck.model.instances import Kind, Status

_UNSCHEDULED = (Kind.MANUAL, Kind.SUBJOB)


def tells_of_failure(rule: AlertRule, *, scheduled: bool) -> bool:
    """Say whether it hears when a job fails at its slot or, with no schedule, when it is run or called."""
    if Event.FAILED not in rule.on:
        return False
    terms = parse_filter(rule.where)
    kinds = (Kind.SCHEDULED,) if scheduled else _UNSCHEDULED
    return any(all(_lets_failure_through(term, kind) for term in terms) for kind in kinds)


def any_tells_of_failure(rules: Iterable[AlertRule]) -> bool:
    return any(
        tells_of_failure(rule, scheduled=True) or tells_of_failure(rule, scheduled=False) for rule in rules
    )


def _lets_failure_through(term: Term, kind: Kind) -> bool:
    match term.key:
        case "kind":
            matches = kind.value in term.values
        case "status":
            matches = Status.FAILED.value in term.values
        case "id" | "backfill" | "waiting":
            matches = False
        case "is" if set(term.values) <= {"dry", "future", "stale", "slow"}:
            matches = False
        case _:
            return True
    return matches != term.negated
