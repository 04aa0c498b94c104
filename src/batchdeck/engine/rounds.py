"""When each wait gets its next regular look. This is in memory, so a new engine first looks at all."""

import heapq
from typing import NamedTuple

from batchdeck.model.times import SECOND
from batchdeck.waits.targets import Target


class WaitId(NamedTuple):
    """One wait of one instance."""

    instance_id: int
    position: int  # in its job's `wait_for`


class Visit(NamedTuple):
    """All that it takes to look again at one thing that a run waits for."""

    job_id: int
    run: int
    version: int
    target: Target
    deadline: int | None


class Rounds:
    """Visits that fall due within one second make one round, so that the engine wakes once for them all."""

    def __init__(self) -> None:
        self._rounds: dict[int, dict[WaitId, Visit]] = {}  # by moment
        self._moments: list[int] = []  # a heap of those moments
        self._planned_at: dict[WaitId, int] = {}

    @property
    def next_at(self) -> int | None:
        return self._moments[0] if self._moments else None

    @property
    def instance_ids(self) -> set[int]:
        return {wait_id.instance_id for wait_id in self._planned_at}

    def plan(self, wait_id: WaitId, visit: Visit, now: int) -> None:
        """Replace the wait's next visit. From its deadline on, a timer in the store takes over."""
        self.cancel(wait_id)
        moment = now + visit.target.wait.every
        if visit.target.wait.every > SECOND:
            moment -= moment % SECOND
        if visit.deadline is not None and moment >= visit.deadline:
            return
        if moment not in self._rounds:
            self._rounds[moment] = {}
            heapq.heappush(self._moments, moment)
        self._rounds[moment][wait_id] = visit
        self._planned_at[wait_id] = moment

    def cancel(self, wait_id: WaitId) -> None:
        if wait_id in self._planned_at:
            del self._rounds[self._planned_at.pop(wait_id)][wait_id]

    def bring_forward(self, by: int) -> None:
        self._rounds = {moment - by: visits for moment, visits in self._rounds.items()}
        self._moments = [moment - by for moment in self._moments]
        self._planned_at = {wait_id: moment - by for wait_id, moment in self._planned_at.items()}

    def is_planned(self, wait_id: WaitId, visit: Visit) -> bool:
        return wait_id in self._planned_at and self._rounds[self._planned_at[wait_id]][wait_id] == visit

    def first_due(self, now: int) -> dict[WaitId, Visit] | None:
        """Return the visits of the first round, if it is due. It may have none left."""
        if self._moments and self._moments[0] <= now:
            return self._rounds[self._moments[0]]
        return None

    def drop_first(self) -> None:
        for wait_id in self._rounds.pop(heapq.heappop(self._moments)):
            del self._planned_at[wait_id]
