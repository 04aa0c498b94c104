"""The engine that the dashboard runs when no other does."""

import asyncio
import threading
from collections.abc import Callable
from typing import Protocol

from batchdeck.tui.kit.background import Background, Failed, in_thread

_SECONDS_TO_END = 5


class EmbeddedEngine(Protocol):
    def start(self) -> bool:
        """Takes the engine lock; False if another engine runs. Blocks briefly."""

    def run(self) -> str:
        """Blocks until it ends, and says why: closed, stopped, yielded or fenced."""

    def stop(self) -> None:
        """Does not block; safe from any thread."""

    def wake(self) -> None:
        """Does not block; safe from any thread."""

    def hand_over(self) -> None:
        """Leaves a detached `serve` that takes over when this process lets go."""


class EngineHost:
    def __init__(self, engine: EmbeddedEngine, background: Background) -> None:
        self._engine, self._background = engine, background
        self._task: asyncio.Task[None] | None = None
        self._changing_hands = threading.Lock()  # a hang-up may come while the engine is starting
        self._ended = threading.Event()
        self._ended.set()
        self._closed = False
        self.starting = False
        self.holds = False

    def start(self, ended: Callable[[str], None], failed: Failed) -> None:
        """`ended` is told why, or "taken" if another engine was first."""

        def started(taken: bool) -> None:
            self.starting = False
            if taken:
                self._task = asyncio.create_task(self._keep(ended, failed))
            else:
                ended("taken")

        def refused(error: Exception) -> None:
            self.starting = False
            failed(error)

        self.starting = True
        self._background.run(self._take, started, refused)

    def wake(self) -> None:
        if self.holds:
            self._engine.wake()

    def close(self, *, hand_over: bool) -> None:
        """Called once the screen has gone."""
        with self._changing_hands:
            self._closed = True
            if self.holds:
                if hand_over:
                    self._engine.hand_over()
                self._engine.stop()
        self._ended.wait(_SECONDS_TO_END)

    def _take(self) -> bool:
        with self._changing_hands:
            self.holds = not self._closed and self._engine.start()
            return self.holds

    def _run(self) -> str:
        self._ended.clear()
        try:
            return self._engine.run()
        finally:
            self.holds = False
            self._ended.set()

    async def _keep(self, ended: Callable[[str], None], failed: Failed) -> None:
        try:
            why = await in_thread(self._run)
        except Exception as error:
            failed(error)
        else:
            ended(why)
