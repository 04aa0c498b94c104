"""When each wait gets its next regular look. This is in memory, so a new engine first looks at all."""

import heapq
from typing import NamedTuple

from batchdeck.model.times import SECOND
from batchdeck.waits.targets import Target


class Visit(NamedTuple):
    """All that it takes to look again at what one run waits for."""

    job_id: int
    run: int
    version: int
    target: Target
    every: int
    deadline: int | None


class Rounds:
    """Visits that fall due within one second make one round, so that the engine wakes once for them all."""

    def __init__(self) -> None:
        self._rounds: dict[int, dict[int, Visit]] = {}  # by moment, then by instance
        self._moments: list[int] = []  # a heap of those moments
        self._planned_at: dict[int, int] = {}  # by instance

    @property
    def next_at(self) -> int | None:
        return self._moments[0] if self._moments else None

    def plan(self, instance_id: int, visit: Visit, now: int) -> None:
        """Replace the instance's next visit. From its deadline on, a timer in the store takes over."""
        if instance_id in self._planned_at:
            del self._rounds[self._planned_at.pop(instance_id)][instance_id]
        moment = now + visit.every
        if visit.every > SECOND:
            moment -= moment % SECOND
        if visit.deadline is not None and moment >= visit.deadline:
            return
        if moment not in self._rounds:
            self._rounds[moment] = {}
            heapq.heappush(self._moments, moment)
        self._rounds[moment][instance_id] = visit
        self._planned_at[instance_id] = moment

    def first_due(self, now: int) -> dict[int, Visit] | None:
        """Return the visits of the first round by instance, if it is due. It may have none left."""
        if self._moments and self._moments[0] <= now:
            return self._rounds[self._moments[0]]
        return None

    def drop_first(self) -> None:
        for instance_id in self._rounds.pop(heapq.heappop(self._moments)):
            del self._planned_at[instance_id]
