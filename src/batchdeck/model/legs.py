"""When unfinished work should run, found by playing it through by the engine's rules for places and locks.

A *step* is one slot's work, as the store has it. Its *leg* adds when it starts and ends.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

from batchdeck.model.fairness import GroupLoad, QueueHeads, next_to_start
from batchdeck.model.holds import Hold, way_past
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.records import record

StepKey = tuple[int, int, int]  # job id, slot, and the id of its instance or 0


class Pool(NamedTuple):
    """The places of a resource group, or the room that a lock or a job's `max_active` leaves."""

    name: str
    places: int


@record
class Step:
    """One slot that is waited for, or a rival: other work that wants the same places or locks."""

    job: str
    slot: int
    usual: int | None  # None: the job has no history
    needs: Sequence[StepKey] = ()  # only those that have not succeeded
    instance: Instance | None = None
    is_problem: bool = False
    forced_at: int | None = None  # when it was declared a success, which may be long after its run ended
    holds: Sequence[Hold] = ()  # that cover it, now or later
    behind: StepKey | None = None  # a run of its job that goes first, unless that is blocked
    pool: Pool | None = None  # where it takes a place, if it does
    next_try_at: int | None = None  # while it sits out a retry delay
    awaits: str = "file"  # the noun for the first thing that its `wait_for` lacks
    limits: Sequence[Pool] = ()  # its locks and its job
    width: int = 1  # the places that it takes, as far as is known
    widest: int = 1  # the places that it may take, if its nodes run side by side
    priority: int = 0
    is_repair: bool = False
    parent_id: int | None = None  # of the run that waits for it as a subjob

    @property
    def done_at(self) -> int | None:
        if self.instance and self.instance.successful:
            return self.forced_at or self.instance.run.ended_at
        return None

    @property
    def is_under_way(self) -> bool:
        if self.instance is None or self.instance.run.started_at is None:
            return False
        return self.instance.status in (Status.RUNNING, Status.PAUSED)


@record
class Leg:
    """A step, with when it ran or is expected to."""

    step: Step
    start: int
    end: int  # a step with no history counts as taking no time
    hold: Hold | None = None  # that delays it
    # The first step on the way to it, itself included, that is a problem, and the first with no history.
    blocked_by: Step | None = None
    without_history: Step | None = None
    waits_for_place: bool = False

    @property
    def waits_for_lifting(self) -> bool:
        return self.hold is not None and self.hold.ends_at is None


def legs_of(
    steps: Mapping[StepKey, Step], now: int, cleared_at: Mapping[StepKey, int] | None = None
) -> dict[StepKey, Leg]:
    """Return when each step should run. Each follows those that it needs.

    `cleared_at` says when problems are taken to be cleared. No one knows when the others will be, so they and
    what they block are timed as if that were now, but take no place from anything.
    """
    return _Playthrough(steps, now, cleared_at or {}).play()


def takes_a_place(step: Step) -> bool:
    return step.done_at is None and step.next_try_at is None and bool(step.usual or step.is_under_way)


def going_first(step: Step, legs: Mapping[StepKey, Leg]) -> list[StepKey]:
    """Return the steps that must end before this one starts."""
    if step.behind and (legs[step.behind].step.is_under_way or not legs[step.behind].blocked_by):
        return [*step.needs, step.behind]
    return list(step.needs)


class _Event(IntEnum):
    """In the order in which they happen at one moment."""

    END = auto()
    READY = auto()
    CLEARED = auto()  # a person comes too late for the places that are handed out at that very moment


class _Turn(NamedTuple):
    """A step in a queue. These sort as the engine's queues do."""

    is_ordinary: bool
    is_repair: bool
    negated_priority: int
    slot: int
    instance_id: int
    key: StepKey


class _Group:
    def __init__(self, places: int) -> None:
        self.places = self.free = places
        self.running_repairs = 0
        self._queues: list[list[_Turn]] = [[] for _ in QueueHeads._fields]

    def join(self, turn: _Turn) -> None:
        """Put it in its queue. Those are in the order of the fields of `QueueHeads`."""
        heapq.heappush(self._queues[2 * turn.is_ordinary + turn.is_repair], turn)

    def next_turn(self) -> _Turn | None:
        if self.free <= 0 or not any(self._queues):
            return None
        heads = QueueHeads(*(index if queue else None for index, queue in enumerate(self._queues)))
        chosen = next_to_start(heads, GroupLoad(self.places, self.free, self.running_repairs > 0))
        if chosen is None:
            return None
        return heapq.heappop(self._queues[chosen])


_NO_POOL = Pool("", 1 << 30)


class _Playthrough:
    """Goes through future time from event to event, and hands out places as the engine would."""

    def __init__(self, steps: Mapping[StepKey, Step], now: int, cleared_at: Mapping[StepKey, int]) -> None:
        self._steps, self._now, self._cleared_at = steps, now, cleared_at
        self._legs: dict[StepKey, Leg] = {}  # of those that have started
        self._ready: dict[StepKey, Leg] = {}  # as they would run if they had a place at once
        self._stuck: set[StepKey] = set()
        self._events: list[tuple[int, _Event, StepKey]] = []
        self._groups: dict[Pool, _Group] = {}
        self._places_taken: dict[StepKey, int] = {}
        self._within_limit: Counter[str] = Counter()
        self._kept_out: dict[str, list[tuple[_Turn, Pool]]] = defaultdict(list)  # by limit
        self._followers: dict[StepKey, list[StepKey]] = defaultdict(list)
        self._untimed: Counter[StepKey] = Counter()  # how many that it follows have no leg yet
        for key, step in steps.items():
            for earlier in filter(None, (*step.needs, step.behind)):
                self._followers[earlier].append(key)
                self._untimed[key] += 1
        self._parents = _parents_among(steps)
        self._untimed_subjobs = Counter(self._parents.values())
        self._timed_subjobs: dict[StepKey, list[Leg]] = defaultdict(list)
        self._calling: dict[StepKey, Leg] = {}  # the parents that wait for a subjob to be timed

    def play(self) -> dict[StepKey, Leg]:
        for key in self._steps:
            if not self._untimed[key]:
                self._expect(key)
        self._play_events()
        while self._calling:  # their subjobs are deadlocked
            parent, leg = self._calling.popitem()
            del self._untimed_subjobs[parent]
            self._record(parent, leg)
            self._play_events()
        return self._legs

    def _play_events(self) -> None:
        while self._events:
            moment, event, key = heapq.heappop(self._events)
            if event == _Event.END:
                self._give_back(key)
            else:
                self._arrive(key)
            moment = max(moment, self._now)
            if not self._events or self._events[0][:2] >= (moment, _Event.CLEARED):
                self._hand_out(moment)

    def _expect(self, key: StepKey) -> None:
        """Note when a step gets ready, now that all which it follows are timed."""
        step = self._steps[key]
        cleared_at = self._cleared_at.get(key, self._now)
        earlier = going_first(step, self._legs)
        leg = _leg_after(step, [self._legs[other] for other in earlier], self._now, cleared_at)
        is_held_up = step.is_problem or leg.waits_for_lifting or not self._stuck.isdisjoint(earlier)
        if is_held_up and key not in self._cleared_at:
            self._stuck.add(key)
        event = _Event.READY
        if step.is_problem and leg.start == cleared_at and not step.is_under_way:
            event = _Event.CLEARED
        self._ready[key] = leg
        moment = self._now if step.is_under_way else leg.start
        heapq.heappush(self._events, (moment, event, key))

    def _arrive(self, key: StepKey) -> None:
        step = self._steps[key]
        if step.is_under_way:
            self._take(key, self._ready[key], step.width if takes_a_place(step) else 0)
        elif key in self._stuck or not takes_a_place(step):
            self._record(key, self._ready[key])
        else:
            is_expedited = step.instance is not None and step.instance.run.expedited
            _, slot, instance_id = key
            turn = _Turn(not is_expedited, step.is_repair, -step.priority, slot, instance_id, key)
            self._group_of(key).join(turn)

    def _group_of(self, key: StepKey) -> _Group:
        pool = self._steps[key].pool or _NO_POOL
        if pool not in self._groups:
            self._groups[pool] = _Group(pool.places)
        return self._groups[pool]

    def _hand_out(self, moment: int) -> None:
        while turns := list(filter(None, (group.next_turn() for group in self._groups.values()))):
            for turn in sorted(turns):  # they may want the same lock
                self._offer_a_place(turn, moment)
                self._let_in_next(self._steps[turn.key].limits)

    def _offer_a_place(self, turn: _Turn, moment: int) -> None:
        step, leg = self._steps[turn.key], self._ready[turn.key]
        for limit in step.limits:
            if not self._has_room(limit):
                heapq.heappush(self._kept_out[limit.name], (turn, limit))
                return
        if moment > leg.start:
            start, hold = way_past(step.holds, moment)
            end = start + (step.usual or 0)
            leg = Leg(step, start, end, hold or leg.hold, leg.blocked_by, leg.without_history, True)
        if leg.start > moment:  # a hold began while it stood in line
            self._ready[turn.key] = leg
            heapq.heappush(self._events, (leg.start, _Event.READY, turn.key))
            return
        group = self._group_of(turn.key)
        wanted = min(step.width, group.places)
        if wanted > group.free:  # its nodes must take turns
            leg = replace(leg, end=leg.start + (leg.end - leg.start) * math.ceil(wanted / group.free))
        self._take(turn.key, leg, min(wanted, group.free))

    def _has_room(self, limit: Pool) -> bool:
        return self._within_limit[limit.name] < limit.places

    def _let_in_next(self, limits: Sequence[Pool]) -> None:
        for limit in limits:
            line = self._kept_out.get(limit.name)
            if line and self._has_room(line[0][1]):
                turn, _ = heapq.heappop(line)
                self._group_of(turn.key).join(turn)

    def _take(self, key: StepKey, leg: Leg, places: int) -> None:
        group = self._group_of(key)
        group.free -= places
        group.running_repairs += leg.step.is_repair
        self._places_taken[key] = places
        for limit in leg.step.limits:
            self._within_limit[limit.name] += 1
        heapq.heappush(self._events, (leg.end, _Event.END, key))
        self._record(key, leg)

    def _give_back(self, key: StepKey) -> None:
        step, group = self._steps[key], self._group_of(key)
        group.free += self._places_taken.pop(key)
        group.running_repairs -= step.is_repair
        for limit in step.limits:
            self._within_limit[limit.name] -= 1
        self._let_in_next(step.limits)

    def _record(self, key: StepKey, leg: Leg) -> None:
        if self._untimed_subjobs.get(key):
            self._calling[key] = leg
            return
        for subjob in self._timed_subjobs.get(key, ()):
            leg = _outlasting(leg, subjob)
        self._legs[key] = leg
        if key in self._parents:
            self._tell_parent(self._parents[key], leg)
        for follower in self._followers.get(key, ()):
            self._untimed[follower] -= 1
            if not self._untimed[follower]:
                self._expect(follower)

    def _tell_parent(self, parent: StepKey, subjob: Leg) -> None:
        self._timed_subjobs[parent].append(subjob)
        self._untimed_subjobs[parent] -= 1
        if parent in self._calling:
            self._record(parent, self._calling.pop(parent))


def _parents_among(steps: Mapping[StepKey, Step]) -> dict[StepKey, StepKey]:
    """Return for each subjob the run under way that waits for it, if that is among the steps."""
    parent_ids = {key: step.parent_id for key, step in steps.items() if step.parent_id}
    if not parent_ids:
        return {}
    under_way = {step.instance.id: key for key, step in steps.items() if step.instance and step.is_under_way}
    return {key: under_way[parent_id] for key, parent_id in parent_ids.items() if parent_id in under_way}


def _outlasting(parent: Leg, subjob: Leg) -> Leg:
    """Return the leg of a parent, which cannot end before its subjob."""
    if subjob.end < parent.end:
        return parent
    return replace(parent, end=subjob.end, waits_for_place=parent.waits_for_place or subjob.waits_for_place)


def _leg_after(step: Step, earlier: Sequence[Leg], now: int, cleared_at: int) -> Leg:
    ready_at = max((leg.end for leg in earlier), default=0)
    own = _leg(step, max(ready_at, cleared_at), now)
    end = own.end
    if step.is_under_way:  # what is left of it goes on once it is cleared
        end += cleared_at - now
    blocked_by = next((leg.blocked_by for leg in earlier if leg.blocked_by), None)
    if blocked_by is None and (step.is_problem or own.waits_for_lifting):
        blocked_by = step
    without_history = next((leg.without_history for leg in earlier if leg.without_history), None)
    if step.usual is None and step.done_at is None:
        without_history = step
    return Leg(step, own.start, end, own.hold, blocked_by, without_history)


def _leg(step: Step, ready_at: int, now: int) -> Leg:
    started_at = step.instance.run.started_at if step.instance else None
    if step.done_at is not None:
        return Leg(step, started_at or step.done_at, step.done_at)
    if started_at is not None and step.instance and step.is_under_way:
        if step.next_try_at:
            return replace(_leg_from(step, step.next_try_at), start=started_at)
        if step.instance.waiting_for == BlockerKind.HOLD:  # how much of its work is left is not known
            return replace(_leg_from(step, now), start=started_at)
        return Leg(step, started_at, max(now, started_at + (step.usual or 0)))
    due_at = now if step.instance and step.instance.is_due(now) else step.slot
    return _leg_from(step, max(now, due_at, ready_at))


def _leg_from(step: Step, ready_at: int) -> Leg:
    """Return the leg of a step that only holds can keep from starting at this moment."""
    start, hold = way_past(step.holds, ready_at)
    return Leg(step, start, start + (step.usual or 0), hold)
