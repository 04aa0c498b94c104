"""Looking at the targets of waits in threads, so that a slow one delays only its own wait."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from batchdeck.engine.rounds import WaitId
from batchdeck.engine.spawning import Spawn
from batchdeck.executors.looks.interruptions import PendingLook
from batchdeck.model.times import SECOND
from batchdeck.model.waits import Look, cannot_be_checked, cause_of
from batchdeck.waits.targets import Target

_THREADS_PER_QUEUE = 4
_SWEEP_IS_STUCK_AFTER = SECOND

_QueueId = tuple[int, int]  # a job, and a position in its `wait_for`


@dataclass
class Check:
    """A request for one look, and then its answer."""

    job_id: int
    wait_id: WaitId
    run: int
    target: Target
    asked_at: int
    is_last: bool  # its wait is over if this finds nothing
    known_finding: str | None
    follows_a_look: bool = False  # so whatever it finds anew has come just now
    look: Look = field(default_factory=Look)
    pending: PendingLook = field(default_factory=PendingLook)
    sent_by: int = 0  # if it was seen to be queued: the latest moment at which its turn may have come

    @property
    def is_question(self) -> bool:
        """Say whether it is for a query, a URL or a command, and not for a file."""
        return self.target.path is None

    @property
    def is_wanted(self) -> bool:
        return not self.pending.interruption.has_come

    def abandon(self) -> None:
        """Drop its answer, and end its query, request or command."""
        self.pending.interruption.interrupt()

    @property
    def is_news(self) -> bool:
        """Say whether the answer is worth a transaction."""
        return self.is_last or self.look != Look(finding=self.known_finding)


class CheckPool:
    """Each wait of a job has a queue and a few threads of its own, and one check under way for an instance.

    A thread costs more than a look at a local file, so those looks can share one, in a *sweep*.
    """

    def __init__(
        self, look: Callable[[Target, PendingLook], Look], wake: Callable[[], None], spawn: Spawn
    ) -> None:
        self._look = look
        self._wake = wake
        self._spawn = spawn
        self._lock = threading.RLock()
        self._queues: dict[_QueueId, deque[Check]] = {}
        self._threads: Counter[_QueueId] = Counter()
        self._under_way: dict[WaitId, Check] = {}
        self._news: list[Check] = []
        self._sweeps: list[deque[Check]] = []

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def take_news(self) -> list[Check]:
        with self._lock:
            news, self._news = self._news, []
        return news

    def under_way(self, wait_id: WaitId) -> Check | None:
        return self._under_way.get(wait_id)

    def questions_under_way(self) -> list[Check]:
        """Return the checks that are still wanted and can be ended, which those of files cannot."""
        with self._lock:
            checks = list(self._under_way.values())
        return [check for check in checks if check.is_wanted and check.is_question]

    def is_busy(self, asked_after: int) -> bool:
        """Say whether there is news, or an answer to come.

        Nothing ends a look at a file, so that counts only if it was asked after the moment.
        """
        with self._lock:
            wanted = [check for check in self._under_way.values() if check.is_wanted]
            if self.has_news:
                return True
        return any(check.asked_at > asked_after or check.is_question for check in wanted)

    def ask(self, check: Check) -> None:
        with self._lock:
            if check.wait_id not in self._under_way:
                self._under_way[check.wait_id] = check
                check.pending.is_queued = check.is_question  # a file's turn may never come
                self._queue_for_its_job(check)

    def sweep(self, checks: Sequence[Check]) -> None:
        """Ask for looks that are expected to be quick, and take them one after another."""
        with self._lock:
            sweep = deque(check for check in checks if check.wait_id not in self._under_way)
            if sweep:
                self._under_way.update((check.wait_id, check) for check in sweep)
                self._sweeps.append(sweep)
                self._spawn(lambda: self._work_through(sweep))

    def break_up_stuck_sweeps(self, now: int) -> None:
        """Give the looks that wait behind a slow one, as on a dead mount, to the threads of their jobs."""
        with self._lock:
            for sweep in self._sweeps:
                while sweep and abs(now - sweep[0].asked_at) > _SWEEP_IS_STUCK_AFTER:
                    self._queue_for_its_job(sweep.popleft())
            self._sweeps = [sweep for sweep in self._sweeps if sweep]

    def _work_through(self, sweep: deque[Check]) -> None:
        while True:
            with self._lock:
                if not sweep:
                    return
                check = sweep.popleft()
            self._answer(check)
            if check.is_news:
                self._wake()

    def _queue_for_its_job(self, check: Check) -> None:
        queue = (check.job_id, check.wait_id.position)
        self._queues.setdefault(queue, deque()).append(check)
        if self._threads[queue] < _THREADS_PER_QUEUE:
            self._threads[queue] += 1
            self._spawn(lambda: self._work(queue))

    def _work(self, queue: _QueueId) -> None:
        while check := self._take(queue):
            self._answer(check)
            if check.is_news or not self._under_way:
                self._wake()

    def _answer(self, check: Check) -> None:
        check.pending.is_queued = False
        if check.is_wanted:
            check.look = self._look_or_explain(check)
        with self._lock:
            del self._under_way[check.wait_id]
            if check.is_news and check.is_wanted:
                self._news.append(check)

    def _take(self, queue: _QueueId) -> Check | None:
        """Return the queue's next check. If there is none, the calling thread counts as ended."""
        with self._lock:
            if self._queues[queue]:
                return self._queues[queue].popleft()
            self._threads[queue] -= 1
            return None

    def _look_or_explain(self, check: Check) -> Look:
        try:
            return self._look(check.target, check.pending)
        except Exception as error:  # each kind, and each library behind it, has errors of its own
            return Look(finding=cannot_be_checked(cause_of(str(error) or type(error).__name__)))
