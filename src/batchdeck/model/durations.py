"""How long a set of instances should take, given what they need and how many may run at once."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from batchdeck.model.records import record


@record
class Piece:
    """One instance to be run."""

    job_id: int
    group: str
    usual: int
    after: Sequence[int]  # the positions of the pieces that must end first


@record
class Width:
    """How many pieces may run at once."""

    in_all: int
    by_group: Mapping[str, int]
    by_job: Mapping[int, int]


def total_duration(pieces: Sequence[Piece], width: Width) -> int:
    """Play the pieces through, each as early as it can and the first ones first, and return the end."""
    return _Rehearsal(pieces, width).play()


def most_side_by_side(pieces: Sequence[Piece], limit: int) -> int:
    """Return how many pieces their order lets run at once at most, however long each takes, up to a limit.

    It lays them out in chains, in which each comes after the one before. A chain runs one at a time.
    """
    lengths: list[int] = []
    behind: dict[int, dict[int, int]] = {}  # by position: how much of each chain has ended when it has
    order = TopologicalSorter({position: piece.after for position, piece in enumerate(pieces)})
    for position in order.static_order():
        ended: dict[int, int] = {}
        for earlier in pieces[position].after:
            for chain, count in behind[earlier].items():
                ended[chain] = max(ended.get(chain, 0), count)
        chain = next((chain for chain, count in ended.items() if count == lengths[chain]), len(lengths))
        if chain == len(lengths):
            lengths.append(0)
        if len(lengths) >= limit:
            return limit
        lengths[chain] += 1
        behind[position] = ended | {chain: lengths[chain]}
    return len(lengths)


class _Rehearsal:
    def __init__(self, pieces: Sequence[Piece], width: Width) -> None:
        self._pieces = pieces
        self._width = width
        self._now = 0
        self._unmet = [len(piece.after) for piece in pieces]
        self._dependants: dict[int, list[int]] = defaultdict(list)
        for position, piece in enumerate(pieces):
            for earlier in piece.after:
                self._dependants[earlier].append(position)
        # A piece that is ready waits for its job to have room, then for its group, and then runs.
        self._ready_by_job: dict[int, list[int]] = defaultdict(list)
        self._queued_by_group: dict[str, list[int]] = defaultdict(list)
        self._running: list[tuple[int, int]] = []  # end and position
        self._active_by_job: Counter[int] = Counter()
        self._running_by_group: Counter[str] = Counter()

    def play(self) -> int:
        for position, piece in enumerate(self._pieces):
            if not piece.after:
                self._make_ready(position)
        self._start_queued()
        while self._running:
            self._now, position = heapq.heappop(self._running)
            self._end(position)
            self._start_queued()
        return self._now

    def _make_ready(self, position: int) -> None:
        job_id = self._pieces[position].job_id
        heapq.heappush(self._ready_by_job[job_id], position)
        self._queue_next_of(job_id)

    def _queue_next_of(self, job_id: int) -> None:
        ready = self._ready_by_job[job_id]
        if ready and self._active_by_job[job_id] < self._width.by_job[job_id]:
            position = heapq.heappop(ready)
            self._active_by_job[job_id] += 1
            heapq.heappush(self._queued_by_group[self._pieces[position].group], position)

    def _start_queued(self) -> None:
        for group, queued in self._queued_by_group.items():
            while queued and self._has_room(group):
                position = heapq.heappop(queued)
                self._running_by_group[group] += 1
                heapq.heappush(self._running, (self._now + self._pieces[position].usual, position))

    def _has_room(self, group: str) -> bool:
        if len(self._running) >= self._width.in_all:
            return False
        return self._running_by_group[group] < self._width.by_group[group]

    def _end(self, position: int) -> None:
        piece = self._pieces[position]
        self._running_by_group[piece.group] -= 1
        self._active_by_job[piece.job_id] -= 1
        self._queue_next_of(piece.job_id)
        for dependant in self._dependants[position]:
            self._unmet[dependant] -= 1
            if not self._unmet[dependant]:
                self._make_ready(dependant)
