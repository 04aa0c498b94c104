"""When an `after` trigger fires, by how each of its sources stands."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from batchdeck.model.instances import Instance, Kind, Status
from batchdeck.model.records import record
from batchdeck.model.slots import Timetable

# A job's slots come in the order of their times, and these in the order of their ids.
ON_DEMAND_KINDS = (Kind.MANUAL, Kind.SUBJOB, Kind.TRIGGERED)


class Mark(NamedTuple):
    """How far a trigger has consumed one source. Neither number falls when the clock steps back."""

    slot: int = 0  # of its scheduled instances
    instance_id: int = 0  # of the others

    def is_before(self, instance: Instance) -> bool:
        if instance.kind == Kind.SCHEDULED:
            return self.slot < instance.slot
        return not instance.id or self.instance_id < instance.original_id  # a plan's draft has no id yet

    def past(self, consumed: Iterable[Instance]) -> "Mark":
        slot, instance_id = self
        for instance in consumed:
            if instance.kind == Kind.SCHEDULED:
                slot = max(slot, instance.slot)
            else:
                instance_id = max(instance_id, instance.original_id)
        return Mark(slot, instance_id)


def may_count(instance: Instance) -> bool:
    """Say whether it is of a kind that triggers heed: no backfill, no test and no subjob of a test."""
    return instance.kind in (Kind.SCHEDULED, *ON_DEMAND_KINDS) and not instance.private_to


def counts(instance: Instance, timetable: Timetable, now: int) -> bool:
    """Say whether it has done its job's real work, or is about to."""
    if not may_count(instance) or instance.dry_run:
        return False
    if instance.status == Status.CANCELED and not instance.has_run:
        return False
    if instance.kind != Kind.SCHEDULED or instance.slot <= now:
        return True
    if instance.watch.seen_due and not instance.run.ignore_time:
        return True  # the clock has stepped back since
    # It may have been run ahead of its time. Any but the next slot would consume those before it.
    coming = timetable.next_real(now)
    return instance.status == Status.SUCCESS and coming is not None and coming.at == instance.slot


def due_at(instance: Instance) -> int:
    return instance.slot if instance.kind == Kind.SCHEDULED else instance.created_at


def newest_of(found: Iterable[Instance]) -> Instance | None:
    """Return the one that fell due last. Only the clock can compare a slot with a request, or two jobs."""
    return max(found, key=lambda instance: (due_at(instance), instance.id), default=None)


@record
class Source:
    """How one source stands for one trigger."""

    job_id: int
    mark: Mark
    heads: Sequence[Instance]  # of those that count and are past the mark, the last slot and the last other
    is_forced: bool = False  # an operator has got the newest past a failed node
    laggard: Instance | None = None  # a subjob of the newest's parent too, which is no real success

    @property
    def newest(self) -> Instance | None:
        return newest_of(self.heads)

    @property
    def success(self) -> Instance | None:
        """Return the instance that a firing would read."""
        newest = self.newest
        if newest and newest.status == Status.SUCCESS and not self.is_forced and not self.laggard:
            return newest
        return None

    @property
    def holder(self) -> Instance | None:
        """Return the instance that keeps the trigger from firing, whatever succeeded before it."""
        return None if self.success else self.laggard or self.newest


def are_ready(sources: Sequence[Source]) -> bool:
    return bool(sources) and all(source.success for source in sources)
