"""Looking at the targets of waits in threads, so that a slow one delays only its own job."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from batchdeck.model.times import SECOND
from batchdeck.model.waits import Look
from batchdeck.waits.targets import Target

_THREADS_PER_JOB = 4
_LONGEST_CAUSE = 200
_SWEEP_IS_STUCK_AFTER = SECOND

Spawn = Callable[[Callable[[], None]], None]


def in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="batchdeck-wait", daemon=True).start()


@dataclass
class Check:
    """A request for one look, and then its answer."""

    job_id: int
    instance_id: int
    run: int
    target: Target
    asked_at: int
    is_last: bool  # its wait is over if this finds nothing
    known_finding: str | None
    look: Look = field(default_factory=Look)

    @property
    def is_news(self) -> bool:
        """Say whether the answer is worth a transaction."""
        return self.is_last or self.look != Look(finding=self.known_finding)


class CheckPool:
    """Each job has a queue and a few threads of its own. An instance has one check under way at most.

    A thread costs more than a look at a local file, so those looks can share one, in a *sweep*.
    """

    def __init__(self, look: Callable[[Target], Look], wake: Callable[[], None], spawn: Spawn) -> None:
        self._look = look
        self._wake = wake
        self._spawn = spawn
        self._lock = threading.RLock()
        self._queues: dict[int, deque[Check]] = {}  # by job
        self._threads: Counter[int] = Counter()  # by job
        self._under_way: dict[int, Check] = {}  # by instance
        self._news: list[Check] = []
        self._sweeps: list[deque[Check]] = []

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def take_news(self) -> list[Check]:
        with self._lock:
            news, self._news = self._news, []
        return news

    def under_way(self, instance_id: int) -> Check | None:
        return self._under_way.get(instance_id)

    def is_busy(self, asked_after: int) -> bool:
        """Say whether there is news, or an answer to come for a check that was asked after that moment."""
        with self._lock:
            return self.has_news or any(check.asked_at > asked_after for check in self._under_way.values())

    def ask(self, check: Check) -> None:
        with self._lock:
            if check.instance_id not in self._under_way:
                self._under_way[check.instance_id] = check
                self._queue_for_its_job(check)

    def sweep(self, checks: Sequence[Check]) -> None:
        """Ask for looks that are expected to be quick, and take them one after another."""
        with self._lock:
            sweep = deque(check for check in checks if check.instance_id not in self._under_way)
            if sweep:
                self._under_way.update((check.instance_id, check) for check in sweep)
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
        job_id = check.job_id
        self._queues.setdefault(job_id, deque()).append(check)
        if self._threads[job_id] < _THREADS_PER_JOB:
            self._threads[job_id] += 1
            self._spawn(lambda: self._work(job_id))

    def _work(self, job_id: int) -> None:
        while check := self._take(job_id):
            self._answer(check)
            self._wake()

    def _answer(self, check: Check) -> None:
        check.look = self._look_or_explain(check.target)
        with self._lock:
            del self._under_way[check.instance_id]
            if check.is_news:
                self._news.append(check)

    def _take(self, job_id: int) -> Check | None:
        """Return the job's next check. If there is none, the calling thread counts as ended."""
        with self._lock:
            if self._queues[job_id]:
                return self._queues[job_id].popleft()
            self._threads[job_id] -= 1
            return None

    def _look_or_explain(self, target: Target) -> Look:
        try:
            return self._look(target)
        except Exception as error:  # each kind, and each library behind it, has errors of its own
            lines = str(error).splitlines() or [type(error).__name__]
            return Look(finding=f"cannot be checked: {lines[0][:_LONGEST_CAUSE]}")
