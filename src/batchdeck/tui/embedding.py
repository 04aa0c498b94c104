"""The engine that the dashboard runs when no other does."""

import asyncio
import threading
from collections.abc import Callable
from typing import Protocol

from batchdeck.model.endings import SECONDS_TO_END, Ending
from batchdeck.tui.kit.background import Background, Failed, in_thread


class EmbeddedEngine(Protocol):
    def start(self) -> bool:
        """Take the engine lock, and say whether it was free. This blocks briefly."""

    def run(self) -> Ending:
        """Block until the engine ends, and return why: closed, stopped, yielded or fenced."""

    def stop(self) -> None:
        """Ask the engine to end. This does not block, and is safe from any thread."""

    def wake(self) -> None:
        """Ask for a pass now. This does not block, and is safe from any thread."""

    def hand_over(self) -> None:
        """Leave a detached `serve` that takes over when this process lets go."""


class EngineHost:
    def __init__(self, engine: EmbeddedEngine, background: Background, *, keeps_scheduling: bool) -> None:
        self._engine, self._background = engine, background
        self._task: asyncio.Task[None] | None = None
        self._changing_hands = threading.Lock()  # a hang-up may come while the engine is starting
        self._ended = threading.Event()
        self._ended.set()
        self._closed = False
        self.starting = False
        self.holds = False  # whether this process has the engine lock
        self.keeps_scheduling = keeps_scheduling  # whether closing leaves a `serve` behind

    @property
    def is_active(self) -> bool:
        return self.starting or self.holds

    def start(self, ended: Callable[[Ending], None], failed: Failed) -> None:
        """Start the engine in a thread. `ended` is told why it ends."""

        def started(has_lock: bool) -> None:
            self.starting = False
            if has_lock:
                self._task = asyncio.create_task(self._run_to_end(ended, failed))
            else:
                ended(Ending.TAKEN)

        def refused(error: Exception) -> None:
            self.starting = False
            failed(error)

        self.starting = True
        self._background.run(self._take_lock, started, refused)

    def wake(self) -> None:
        if self.holds:
            self._engine.wake()

    def close(self) -> None:
        """Stop the engine, or hand it over, once the screen has gone."""
        self._closed = True
        if self._changing_hands.acquire(timeout=SECONDS_TO_END):  # else it still waits for the store
            self._changing_hands.release()
        if self.holds:
            if self.keeps_scheduling:
                self._engine.hand_over()
            self._engine.stop()
        self._ended.wait(SECONDS_TO_END)

    def _take_lock(self) -> bool:
        with self._changing_hands:
            self.holds = not self._closed and self._engine.start()
            return self.holds

    def _run(self) -> Ending:
        self._ended.clear()
        try:
            return self._engine.run()
        finally:
            self.holds = False
            self._ended.set()

    async def _run_to_end(self, ended: Callable[[Ending], None], failed: Failed) -> None:
        try:
            why = await in_thread(self._run)
        except Exception as error:
            failed(error)
        else:
            ended(why)
