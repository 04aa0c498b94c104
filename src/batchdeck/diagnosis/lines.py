"""Which run, of its own job or with its lock, a waiting instance must let go first."""

from itertools import pairwise

from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.scheduling.locks import rival_holders
from batchdeck.scheduling.turns import is_in_a_lane
from batchdeck.store import instances, job_lines, lanes
from batchdeck.store.transactions import Tx

_READ_FROM_A_LANE = 100  # members at a time


class Lines:
    """Finds the instance just ahead of a waiting one, and asks about each job and batch once."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._has_lanes: dict[int | None, bool] = {}  # by batch
        self._ahead_in_lane: dict[int, Instance] = {}
        self._first_events: dict[int, Instance | None] = {}  # by job
        self._longest_running: dict[int, Instance | None] = {}  # by job

    def ahead_of(self, instance: Instance) -> Instance | None:
        if instance.status != Status.WAITING:
            return None
        batch_id = instance.run.batch_id
        if batch_id not in self._has_lanes:
            self._has_lanes[batch_id] = is_in_a_lane(self._tx, instance)
        if instance.waiting_for == BlockerKind.OVERLAP:
            return self._running_in(instance.job_id)
        if instance.waiting_for == BlockerKind.LOCK:
            return next(iter(rival_holders(self._tx, instance)), None)
        if instance.waiting_for == BlockerKind.TURN and instance.is_first_triggered_run:
            return self._event_before(instance)
        if self._has_lanes[batch_id]:
            return self._in_lane_before(instance)
        return None

    def _event_before(self, instance: Instance) -> Instance | None:
        if instance.job_id not in self._first_events:
            self._first_events[instance.job_id] = job_lines.first_event(self._tx.db, instance.job_id)
        first = self._first_events[instance.job_id]
        return first if first and first.id < instance.id else None

    def _running_in(self, job_id: int) -> Instance | None:
        if job_id not in self._longest_running:
            under_way = instances.under_way(self._tx.db, job_id)
            running = [other for other in under_way if other.status == Status.RUNNING]
            first = min(running, key=lambda other: other.run.started_at or 0, default=None)
            self._longest_running[job_id] = first
        return self._longest_running[job_id]

    def _in_lane_before(self, member: Instance) -> Instance | None:
        if member.id not in self._ahead_in_lane:
            lane = [member, *lanes.ahead_of(self._tx.db, member, _READ_FROM_A_LANE)]
            self._ahead_in_lane |= {later.id: earlier for later, earlier in pairwise(lane)}
        return self._ahead_in_lane.get(member.id)
