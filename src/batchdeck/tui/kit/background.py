"""Work that may wait runs in threads; what comes of it is handled on the screen's loop."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

T = TypeVar("T")
Failed = Callable[[Exception], None]

_MOST_AT_ONCE = 2  # in one lane: a slow query that was superseded does not hold up the next


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike asyncio's own threads, this one never delays the exit."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[T] = loop.create_future()

    def run() -> None:
        try:
            settle = partial(outcome.set_result, work())
        except Exception as error:
            settle = partial(outcome.set_exception, error)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: outcome.cancelled() or settle())

    threading.Thread(target=run, daemon=True).start()
    return await outcome


class Background:
    def __init__(self, attempt: Callable[[Callable[[], object]], None], report: Failed) -> None:
        self.attempt, self.report = attempt, report
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Failed | None = None,
        delay: float = 0,
    ) -> None:
        async def see_through() -> None:
            if delay:
                await asyncio.sleep(delay)
            follow_up: Callable[[], object]
            try:
                follow_up = partial(done, await in_thread(work))
            except Exception as error:
                follow_up = partial(failed or self.report, error)
            self.attempt(follow_up)

        task = asyncio.create_task(see_through())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()


class Lane:
    """One question that is asked again and again. Only the answer to the latest asking counts."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._asked = self._answered = self._running = 0
        self._next: Callable[[], None] | None = None
        self._ended_at = self._took = 0.0

    @property
    def waiting(self) -> bool:
        return self._answered != self._asked

    def has_rested(self, seconds: float, times_its_cost: float = 3) -> bool:
        """Costly questions are asked less often, which leaves the processor to keys and the engine."""
        rest = max(seconds, self._took * times_its_cost)
        return not self.waiting and time.monotonic() - self._ended_at >= rest

    def drop(self) -> None:
        self._asked = self._answered = self._asked + 1
        self._next = None

    def ask(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Failed | None = None,
        delay: float = 0,
    ) -> None:
        self._asked += 1
        number = self._asked

        def timed() -> Callable[[], object] | None:
            if number != self._asked:
                return None
            began = time.monotonic()
            try:
                return partial(done, work())
            except Exception as error:
                return partial(failed or self._background.report, error)
            finally:
                self._took = time.monotonic() - began

        def finish(follow_up: Callable[[], object] | None) -> None:
            self._running -= 1
            if start_next := self._next:
                self._next = None
                start_next()
            if follow_up and number == self._asked:
                self._answered, self._ended_at = number, time.monotonic()
                follow_up()

        def start() -> None:
            self._running += 1
            self._background.run(timed, finish, delay=delay)

        if self._running < _MOST_AT_ONCE:
            start()
        else:
            self._next = start
