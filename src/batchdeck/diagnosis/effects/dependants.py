"""Finding the instances that a change might touch."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

from batchdeck.model.backfills import Batch, rank_of
from batchdeck.model.instances import SLOT_KINDS, Instance, Kind, Status
from batchdeck.scheduling.deciding import was_stopped_with_backfill
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.scheduling.versions import latest_needs
from batchdeck.store import agenda, backfills, instances, needs
from batchdeck.store.transactions import Tx


def each_once(found: Iterable[Instance]) -> list[Instance]:
    return list({instance.id: instance for instance in found}.values())


def is_in_line(member: Instance) -> bool:
    """Say whether it waits for its backfill to reach its date."""
    in_own_batch = member.backfill_id is not None and member.run.batch_id == member.backfill_id
    return member.status == Status.WAITING and in_own_batch and not member.run.has_turn


class Dependants:
    """Finds instances that have yet to start and may wait for others. A supposition's own are left out."""

    def __init__(self, tx: Tx, supposition: Supposition) -> None:
        self._tx = tx
        self._supposition = supposition
        self._supposed = SupposedTx(tx, supposition)
        own = (*supposition.changed, *supposition.dropped, *supposition.going_ahead)
        self._own_ids = {instance.id for instance in own}
        self._chains: dict[int, list[Instance]] = {}
        self._events: dict[int, list[Instance]] = {}
        self._batches: dict[int, Batch] = {}
        self._open_members: dict[int, list[Instance]] = {}

    def of_supposition(self) -> list[Instance]:
        """Return those whose needs the supposition may touch directly."""
        supposition = self._supposition
        found = self.by_needs([*supposition.changed, *supposition.dropped])
        found += self.by_needs(instances.by_ids(self._tx.db, self._with_other_nodes()))
        found += self._revised
        # A job's state also decides about its coming slots that have no instance yet.
        job_ids = [job.id for job in supposition.jobs]
        found += needs.unstarted_dependants_of_jobs(self._tx.db, job_ids, self._tx.now)
        return self._others(found)

    def _with_other_nodes(self) -> set[int]:
        """Return the instances that keep their status while their nodes change."""
        return self._supposition.nodes.keys() - {instance.id for instance in self._supposition.changed}

    @cached_property
    def _revised(self) -> list[Instance]:
        """Return the instances that get new needs, and wait or are about to."""
        revised = [instance for instance in self._supposition.revised if instance.kind in SLOT_KINDS]
        waiting_ids = [instance.id for instance in revised if instance.status == Status.WAITING]
        return [*instances.by_ids(self._tx.db, waiting_ids), *self._supposition.returning]

    @cached_property
    def _revised_by_need(self) -> dict[tuple[int, int], list[Instance]]:
        """Return those by each job id and day that they will need, which the store cannot tell yet.

        One that an earlier request brings back gets new needs too, once the engine looks at it.
        """
        by_need: dict[tuple[int, int], list[Instance]] = {}
        for instance in each_once([*self._revised, *agenda.to_reconsider(self._tx.db)]):
            for need in latest_needs(self._supposed, instance, self._tx.needs_of(instance)):
                by_need.setdefault((need.upstream_id, need.day), []).append(instance)
        return by_need

    def in_line_with(self, upstream: Sequence[Instance]) -> list[Instance]:
        """Return those that wait for their turn in these instances' backfills, or behind these events."""
        found = self.later_events(upstream)
        for backfill_id in {instance.backfill_id for instance in upstream if instance.backfill_id}:
            found += filter(is_in_line, self.open_members(backfill_id))
        return self._others(found)

    def later_events(self, earlier: Iterable[Instance]) -> list[Instance]:
        """Return the triggered instances that get their turn only after one of these."""
        oldest: dict[int, int] = {}  # by job id
        for event in earlier:
            if event.is_first_triggered_run and event.has_sources:
                oldest[event.job_id] = min(event.id, oldest.get(event.job_id, event.id))
        later = [other for job_id in oldest for other in self.events(job_id) if other.id > oldest[job_id]]
        return self._others(other for other in later if other.status == Status.WAITING)

    def events(self, job_id: int) -> list[Instance]:
        """Return the job's events that have yet to start, now or afterwards."""
        if job_id not in self._events:
            changed = [other for other in self._supposition.changed if other.job_id == job_id]
            coming_back = [other.id for other in changed if other.is_first_triggered_run]
            found = instances.unstarted_first_runs(self._tx.db, job_id, Kind.TRIGGERED)
            found = each_once([*found, *instances.by_ids(self._tx.db, coming_back)])
            self._events[job_id] = sorted(found, key=lambda event: event.id)
        return self._events[job_id]

    def by_needs(self, upstream: Sequence[Instance]) -> list[Instance]:
        """Return those that need these instances, or their slots."""
        of_slots = [instance for instance in upstream if instance.kind in SLOT_KINDS]
        found = needs.unstarted_dependants(self._tx.db, upstream)
        for instance in of_slots:
            found += self._revised_by_need.get((instance.job_id, instance.day), ())
            if self._supposed.latest_definition(instance).depends_on_past:
                found += self._successors(instance)
        return self._others(found)

    def later_dates(self, backfill_id: int, rank: int) -> list[Instance]:
        """Return the members that get their turn only once the date of this rank has succeeded."""
        in_line = filter(is_in_line, self.open_members(backfill_id))
        return self._others(member for member in in_line if member.run.rank > rank)

    def members_with_new_status(self, supposed: Sequence[Instance]) -> list[Instance]:
        """Return the open members among these, except those that only get their slot back or other needs."""
        members = [instance for instance in supposed if self.open_rank(instance) is not None]
        backfill_ids = {member.backfill_id for member in members if member.backfill_id}
        stored = {other.id: other.status for key in backfill_ids for other in self.open_members(key)}
        return [member for member in members if member.status != stored.get(member.id)]

    def open_members(self, backfill_id: int) -> list[Instance]:
        """Return the members of a backfill that goes date by date, from the date that has the turn."""
        if backfill_id not in self._open_members:
            members = backfills.members(self._tx.db, backfill_id)
            self._open_members[backfill_id] = [
                other for other in members if self.open_rank(other) is not None
            ]
        return self._open_members[backfill_id]

    def open_rank(self, member: Instance) -> int | None:
        """Return the rank of its date, if its backfill goes date by date and is not yet past that one."""
        if not member.backfill_id:
            return None
        if member.backfill_id not in self._batches:
            self._batches[member.backfill_id] = backfills.batch(self._tx.db, member.backfill_id)
        batch = self._batches[member.backfill_id]
        rank = rank_of(member.day, reverse=batch.reverse)
        is_past = batch.open_day is not None and rank < rank_of(batch.open_day, reverse=batch.reverse)
        if batch.parallel or is_past:
            return None
        return rank

    def _successors(self, instance: Instance) -> list[Instance]:
        """Return the job's next instances, which reach this one if the slots between were passed over."""
        if instance.job_id not in self._chains:
            unstarted = instances.not_started(self._tx.db, instance.job_id)
            unstarted = self._others(unstarted + instances.canceled_by_upstream(self._tx.db, instance.job_id))
            of_slots = [other for other in unstarted if other.kind in SLOT_KINDS and not other.off_day]
            self._chains[instance.job_id] = sorted(of_slots, key=lambda other: (other.slot, other.standing))
        chain = self._chains[instance.job_id]
        found = []
        for position in range(bisect_right(chain, instance.slot, key=lambda other: other.slot), len(chain)):
            successor = chain[position]
            if successor.status != Status.FROZEN:
                found.append(successor)
            if successor.standing:
                break
        return found

    def _others(self, found: Iterable[Instance]) -> list[Instance]:
        others = each_once(instance for instance in found if instance.id not in self._own_ids)
        others = [instance for instance in others if not self._stays_canceled(instance)]
        return sorted(others, key=lambda instance: (instance.slot, instance.id))

    def _stays_canceled(self, instance: Instance) -> bool:
        if not instance.finished:
            return False
        if instance.backfill_id in self._supposition.stopped_backfills:
            return instance.run.number == 1  # a rerun is no longer the backfill's doing
        return was_stopped_with_backfill(self._tx, instance)
