"""Which due instances can start at once, and which wait only for other runs of their job."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace

from batchdeck.model.blockers import NEXT_IN_LINE, blockers
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.locks import order_in_line
from batchdeck.model.policies import Overlap
from batchdeck.model.records import record
from batchdeck.scheduling import guards
from batchdeck.scheduling.deciding import reason_to_cancel
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.families import ancestors_of
from batchdeck.scheduling.locks import locks_of
from batchdeck.store import instances, job_lines
from batchdeck.store.transactions import Tx


@record
class Lineup:
    starting: set[int] = field(default_factory=set)
    in_line: set[int] = field(default_factory=set)  # only `max_active`, `overlap` or a lock holds them back


@record
class Turn:
    instance: Instance
    is_overlapped: bool  # otherwise it is the next of its job to start
    waits_for_lock: bool = False
    is_guarded: bool = False  # it is overlapped, and a guard cancels it once it no longer is


class _FactsInLine(StoredFacts):
    """The facts once those ahead of it have started, given a place and an engine that is not paused."""

    def __init__(
        self,
        tx: Tx,
        instance: Instance,
        under_way: Sequence[Instance],
        started_ranks: set[int],
        new_holders: Mapping[str, Instance],
        stuck_event: Instance | None,
    ) -> None:
        super().__init__(tx, instance, group_is_full=False, alone=True)
        self._under_way = under_way
        self._started_ranks = started_ranks
        self._new_holders = new_holders
        self._stuck_event = stuck_event

    def first_event(self) -> Instance | None:
        return self._stuck_event

    def lock_holders(self) -> Sequence[Instance]:
        started = [self._new_holders[lock] for lock in self.lock_names() if lock in self._new_holders]
        if started:
            above = {parent.id for parent in ancestors_of(self._tx, self.instance)}
            started = [holder for holder in started if holder.id not in above]
        return started or super().lock_holders()

    def engine_paused(self) -> bool:
        return False

    def under_way(self) -> Sequence[Instance]:
        return self._under_way

    def _busy_ranks(self, batch_id: int) -> set[int]:
        return super()._busy_ranks(batch_id) | self._started_ranks


def line_up(tx: Tx, due: Iterable[Instance]) -> Lineup:
    lineup = Lineup()
    for turn in take_in_turn(tx, due):
        if not turn.is_overlapped and not turn.waits_for_lock:
            lineup.starting.add(turn.instance.id)
        elif not turn.is_guarded:
            lineup.in_line.add(turn.instance.id)
    return lineup


def take_in_turn(tx: Tx, due: Iterable[Instance]) -> Iterator[Turn]:
    """Yield those that start or get in line, writing nothing. Each start leaves less room for the rest."""
    under_way: dict[int, list[Instance]] = {}
    started_ranks: defaultdict[int | None, set[int]] = defaultdict(set)  # by batch
    new_holders: dict[str, Instance] = {}  # by lock
    in_order = in_starting_order(tx, due)
    stuck_events = _first_events_besides(tx, in_order)
    for instance in in_order:
        if instance.status != Status.WAITING or guards.is_held_by_freeze(tx, instance):
            continue
        if instance.job_id not in under_way:
            under_way[instance.job_id] = list(instances.under_way(tx.db, instance.job_id))
        facts = _FactsInLine(
            tx,
            instance,
            under_way[instance.job_id],
            started_ranks[instance.run.batch_id],
            new_holders,
            stuck_events.get(instance.job_id),
        )
        blocker = next(blockers(facts), None)
        if (blocker and blocker.kind not in NEXT_IN_LINE) or reason_to_cancel(tx, facts):
            if instance.is_first_triggered_run:
                stuck_events.setdefault(instance.job_id, instance)
            continue
        is_guarded = guards.is_canceled_at_start(tx, instance, under_way[instance.job_id])
        if blocker and blocker.kind == BlockerKind.OVERLAP:
            yield Turn(instance, is_overlapped=True, is_guarded=is_guarded)
        elif not is_guarded:
            yield Turn(instance, is_overlapped=False, waits_for_lock=blocker is not None)
            if not instance.dry_run and not blocker:
                new_holders = dict.fromkeys(facts.lock_names(), instance) | new_holders
            if not instance.dry_run:
                under_way[instance.job_id].append(_as_started(instance, tx.now))
                started_ranks[instance.run.batch_id].add(instance.run.rank)


def _as_started(instance: Instance, now: int) -> Instance:
    return replace(instance, status=Status.RUNNING, run=replace(instance.run, started_at=now))


def _first_events_besides(tx: Tx, due: Sequence[Instance]) -> dict[int, Instance]:
    """Return by job the first triggered instance to wait, if it goes on waiting and is none of these."""
    due_ids = {instance.id for instance in due}
    found = {}
    for job_id in {instance.job_id for instance in due if instance.is_first_triggered_run}:
        first = job_lines.first_event(tx.db, job_id)
        if first and first.id not in due_ids and tx.supposed(first).status == Status.WAITING:
            found[job_id] = first
    return found


def in_starting_order(tx: Tx, due: Iterable[Instance]) -> list[Instance]:
    """Return first runs before others, and the oldest first. Those with a lock go as in its line.

    What is behind an older slot or event of its own job comes last, whatever its priority.
    """
    with_lock, without, later_events = [], [], []
    jobs_with_events = set()
    for instance in sorted(due, key=lambda instance: instance.id):
        if _takes_its_turn(tx, instance):
            if instance.job_id in jobs_with_events:
                later_events.append(instance)
                continue
            jobs_with_events.add(instance.job_id)
        if locks_of(tx, instance):
            with_lock.append(instance)
        else:
            without.append(instance)
    contenders, behind = _contenders_for_locks(tx, with_lock)
    return [
        *sorted(without, key=_first_runs_then_oldest),
        *sorted(contenders, key=order_in_line),
        *behind,
        *later_events,
    ]


def _contenders_for_locks(tx: Tx, with_lock: Iterable[Instance]) -> tuple[list[Instance], list[Instance]]:
    """Divide them into those that may get in a lock's line, and those behind a slot of their job."""
    contenders, behind = [], []
    jobs_with_a_slot_ahead = set()
    for instance in sorted(with_lock, key=_first_runs_then_oldest):
        if instance.job_id in jobs_with_a_slot_ahead and not instance.is_first_triggered_run:
            behind.append(instance)
            continue
        contenders.append(instance)
        if _goes_first_in_its_job(tx, instance):
            jobs_with_a_slot_ahead.add(instance.job_id)
    return contenders, behind


def _goes_first_in_its_job(tx: Tx, instance: Instance) -> bool:
    """Say whether it is a scheduled first run that runs alone, and lacks at most its lock."""
    if instance.status != Status.WAITING or not instance.is_first_scheduled_run or instance.dry_run:
        return False
    if tx.definition(instance).overlap == Overlap.ALLOW or guards.is_held_by_freeze(tx, instance):
        return False
    facts = _FactsInLine(tx, instance, instances.under_way(tx.db, instance.job_id), set(), {}, None)
    blocker = next(blockers(facts), None)
    if blocker and blocker.kind != BlockerKind.LOCK:
        return False
    return not reason_to_cancel(tx, facts) and not guards.is_canceled_at_start(tx, instance)


def _takes_its_turn(tx: Tx, instance: Instance) -> bool:
    is_waiting_event = instance.is_first_triggered_run and instance.status == Status.WAITING
    return is_waiting_event and tx.definition(instance).overlap != Overlap.ALLOW


def _first_runs_then_oldest(instance: Instance) -> tuple[int, int, int]:
    """Put triggered instances last, but for one that has given way already."""
    if instance.is_first_triggered_run and instance.watch.gave_way:
        return 0, 0, instance.id
    if instance.is_first_scheduled_run:
        return 1, instance.slot, instance.id
    if not instance.is_first_triggered_run:
        return 2, instance.slot, instance.id
    return 3, 0, instance.id
