"""The facts that the blocker function asks about, each fetched when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.holds import Hold
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobState
from batchdeck.model.lanes import lane_is_free
from batchdeck.model.needs import Link, Need, NeededSlot, unmet
from batchdeck.scheduling import locks, places
from batchdeck.scheduling.dependencies import resolve, resolve_past
from batchdeck.scheduling.holds import holds_on, holds_since
from batchdeck.scheduling.turns import is_in_a_lane, room_within_share
from batchdeck.store import backfills, instances, job_lines, nodes
from batchdeck.store.transactions import Tx


class StoredFacts:
    def __init__(
        self, tx: Tx, instance: Instance, *, group_is_full: bool | None = None, alone: bool = False
    ) -> None:
        """Take `group_is_full` from an engine, which counts free places itself.

        `alone` is for an engine that runs this instance and no other.
        """
        self._tx = tx
        self._group_is_full = group_is_full
        self._alone = alone
        self.instance = instance
        self.now = tx.now
        self.job = tx.job(instance.job_id)
        self.definition = tx.definition(instance)
        self.graph = tx.written_graph_of(instance)
        self._has_lanes: dict[int | None, bool] = {}  # by batch

    @cached_property
    def needs(self) -> list[Need]:
        has_any = self.definition.upstream_jobs or self.definition.depends_on_past
        return self._tx.needs_of(self.instance) if has_any or self.instance.has_sources else []

    @cached_property
    def _upstream(self) -> list[NeededSlot]:
        others = (need for need in self.needs if not self._is_about_its_past(need))
        return unmet([slot for need in others for slot in resolve(self._tx, self.instance, need)])

    @cached_property
    def _past(self) -> list[NeededSlot]:
        past = [need for need in self.needs if need.link == Link.PAST]
        found = resolve_past(self._tx, self.instance, max(past)) if past else []
        in_line = (need for need in self.needs if need.link == Link.ORDER and self._is_about_its_past(need))
        found += (slot for need in in_line for slot in resolve(self._tx, self.instance, need))
        # Both kinds of need may name one slot. That of `depends_on_past` comes first, and is kept.
        by_moment = {slot.at: slot for slot in reversed(unmet(found))}
        return list(by_moment.values())

    def _is_about_its_past(self, need: Need) -> bool:
        is_own = need.upstream_id == self.job.id and self.definition.depends_on_past
        return need.link == Link.PAST or (need.link == Link.ORDER and is_own)

    def engine_paused(self) -> bool:
        return self._tx.state.is_paused(self.instance.resource_group)

    def job_paused(self) -> bool:
        return self.job.state == JobState.PAUSED

    def holds(self) -> Sequence[Hold]:
        return holds_on(self._tx, self.instance)

    def was_held_at_its_slot(self) -> bool:
        slot = self.instance.slot
        return any(hold.starts_at <= slot for hold in holds_since(self._tx, self.instance, slot))

    def unmet_upstream(self) -> Sequence[NeededSlot]:
        return self._upstream

    def unmet_past(self) -> Sequence[NeededSlot]:
        return self._past

    def unmet(self) -> list[NeededSlot]:
        return [*self._upstream, *self._past]

    def has_turn(self) -> bool:
        """Say whether its batch lets it start. It may always join others of its rank that are busy."""
        run = self.instance.run
        if not run.batch_id:
            return run.has_turn
        batch = backfills.batch(self._tx.db, run.batch_id)
        self._has_lanes[batch.id] = batch.with_relatives
        if not batch.parallel and not batch.with_relatives:
            return run.has_turn
        if batch.with_relatives and not run.has_turn:
            return False
        busy = self._busy_ranks(run.batch_id)
        if run.rank in busy:
            return True
        if batch.with_relatives and not lane_is_free(run.rank, busy):
            return False
        return run.has_turn and (not batch.parallel or len(busy) < batch.parallel)

    def _busy_ranks(self, batch_id: int) -> set[int]:
        return backfills.busy_ranks(self._tx.db, batch_id)

    def under_way(self) -> Sequence[Instance]:
        return instances.under_way(self._tx.db, self.instance.job_id)

    def next_first_run(self) -> Instance | None:
        if self._alone:
            return None
        first = job_lines.next_first_run(self._tx.db, self.instance.job_id)
        if first and locks.holders_above(self._tx, self.instance):
            return None  # that one may be waiting for a lock of the run that waits for this one
        return first

    def first_event(self) -> Instance | None:
        return job_lines.first_event(self._tx.db, self.instance.job_id)

    def event_to_give_way_to(self) -> Instance | None:
        if self._alone or not self._tx.definition(self.job).trigger:
            return None
        first = self.first_event()
        if not first or not first.watch.gave_way or first.waiting_for not in NEXT_IN_LINE:
            return None
        if locks.holders_above(self._tx, self.instance):
            return None  # as in `next_first_run`
        return first

    def next_besides_events(self) -> Instance | None:
        return None if self._alone else job_lines.next_besides_events(self._tx.db, self.instance.job_id)

    def lock_names(self) -> Sequence[str]:
        return locks.locks_of(self._tx, self.instance)

    def lock_holders(self) -> Sequence[Instance]:
        return locks.rival_holders(self._tx, self.instance)

    def ahead_for_locks(self) -> Sequence[Instance]:
        return [] if self._alone else locks.ahead_in_line(self._tx, self.instance)

    def is_in_a_lane(self, instance: Instance) -> bool:
        batch_id = instance.run.batch_id
        if batch_id not in self._has_lanes:
            self._has_lanes[batch_id] = is_in_a_lane(self._tx, instance)
        return self._has_lanes[batch_id]

    def older_rerun_in_line(self) -> Instance | None:
        return None if self._alone else job_lines.older_rerun_in_line(self._tx.db, self.instance)

    def group_is_full(self) -> bool:
        if self._group_is_full is not None:
            return self._group_is_full
        groups = places.groups_awaited(self._tx, self.instance)
        return all(map(self._has_no_room, groups)) or self._tx.home.disk_is_full()

    def _has_no_room(self, group: str) -> bool:
        if not self.engine_paused() and self._tx.state.is_paused(group):  # the group of a node
            return True
        used = nodes.places_in_use(self._tx.db).get(group, 0)
        free = self._tx.group(group).places - used
        return room_within_share(self._tx, self.instance, group, free) <= 0
