"""Which due instances can start at once, and which wait only for other runs of their job."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from batchdeck.model.blockers import blockers
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.scheduling import guards
from batchdeck.scheduling.deciding import reason_to_cancel
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class Lineup:
    starting: set[int] = field(default_factory=set)
    in_line: set[int] = field(default_factory=set)  # `max_active` or `overlap` is their only blocker


class _FactsInLine(StoredFacts):
    """The facts once those ahead of it have started, given a place and an engine that is not paused."""

    def __init__(self, tx: Tx, instance: Instance, under_way: Sequence[Instance]) -> None:
        super().__init__(tx, instance, group_is_full=False, alone=True)
        self._under_way = under_way

    def engine_paused(self) -> bool:
        return False

    def under_way(self) -> Sequence[Instance]:
        return self._under_way


def line_up(tx: Tx, due: Iterable[Instance]) -> Lineup:
    """Take the instances in turn, writing nothing. Each that starts leaves less room for the rest."""
    lineup = Lineup()
    under_way: dict[int, list[Instance]] = {}
    for instance in sorted(due, key=_first_runs_then_oldest):
        if instance.status != Status.WAITING or guards.is_held_by_freeze(tx, instance):
            continue
        if instance.job_id not in under_way:
            under_way[instance.job_id] = list(instances.under_way(tx.db, instance.job_id))
        facts = _FactsInLine(tx, instance, under_way[instance.job_id])
        blocker = next(blockers(facts), None)
        if (blocker and blocker.kind != BlockerKind.OVERLAP) or _will_be_canceled(tx, facts):
            continue
        if blocker:
            lineup.in_line.add(instance.id)
            continue
        lineup.starting.add(instance.id)
        if not instance.dry_run:
            under_way[instance.job_id].append(replace(instance, status=Status.RUNNING))
    return lineup


def _first_runs_then_oldest(instance: Instance) -> tuple[bool, int, int]:
    return not instance.is_first_scheduled_run, instance.slot, instance.id


def _will_be_canceled(tx: Tx, facts: StoredFacts) -> bool:
    if reason_to_cancel(tx, facts):
        return True
    return not facts.instance.run.forced and bool(guards.against_start(tx, facts.instance))
