"""Acting out past time: the engine is real, but each try only does what a script says, and takes no time."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from batchdeck.engine.passes import Engine
from batchdeck.engine.scopes import WholeHome
from batchdeck.engine.waiting import Waits
from batchdeck.executors.base import Running
from batchdeck.executors.local.commands import preamble
from batchdeck.executors.looks.looker import Looker
from batchdeck.home.paths import Home
from batchdeck.logs import FileLog, Log
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.nodes import Launch, Result, Try
from batchdeck.model.times import MINUTE, soonest
from batchdeck.store.transactions import Transactions

_TICK = MINUTE  # the tries that end within one share a pass, which is what makes weeks quick to act out


def next_tick(moment: int) -> int:
    """Return the first moment from this one on at which the engine looks, and so at which a try can end."""
    return moment + -moment % _TICK


@dataclass(frozen=True)
class Act:
    """What one try does."""

    length: int
    log: str
    exit_code: int = 0
    outputs: dict[str, str] = field(default_factory=dict)


Script = Callable[[Launch, int], Act]  # it is given the moment at which the try starts


class Stage:
    """A clock and an engine, for a home that no other engine knows of yet.

    No try lasts beyond `last_end`, so a real engine finds none open.
    """

    def __init__(self, home: Home, script: Script, start: int, last_end: int) -> None:
        self._now = start
        self._executor = _ScriptedExecutor(home, script, self.now, last_end)

    def now(self) -> int:
        return self._now

    def run_until(self, transactions: Transactions, end: int) -> None:
        """Run all that falls due up to `end`, and leave the clock there."""
        waits = Waits(Looker(transactions.home).look, lambda: None)
        engine = Engine(transactions, 0, lambda _: self._executor, waits, WholeHome())
        while True:
            while engine.step():
                if engine.fault:
                    raise BatchdeckError(engine.fault)
            if self._now >= end:
                return
            due_at = soonest(engine.next_at, self._executor.next_end) or end
            self._now = min(next_tick(max(due_at, self._now + 1)), end)


class _ScriptedExecutor:
    origin = "acted"
    trouble = None

    def __init__(self, home: Home, script: Script, clock: Callable[[], int], last_end: int) -> None:
        self._home = home
        self._script = script
        self._clock = clock
        self._last_end = last_end
        self._results: dict[int, tuple[int, Result]] = {}  # by try, each with the moment when it is known

    @property
    def next_end(self) -> int | None:
        return soonest(*(ends_at for ends_at, _ in self._results.values()))

    def start(self, attempt: Try, launch: Launch) -> None:
        act = self._script(launch, attempt.started_at)
        ends_at = min(next_tick(attempt.started_at + act.length), self._last_end)
        self._results[attempt.id] = ends_at, Result(act.exit_code, ended_at=ends_at, outputs=act.outputs)
        log = self._home.log_of(attempt.id)
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(preamble(launch, str(self._home.markers / str(attempt.id))) + act.log, "utf-8")

    def poll(self, attempt: Try) -> Result | Running | None:
        if attempt.id not in self._results:
            return None
        ends_at, result = self._results[attempt.id]
        return result if self._clock() >= ends_at else Running(None)

    def progress_of(self, attempt: Try) -> Log:
        return FileLog(Path(os.devnull))  # an acted try reports no parts

    def signal(self, attempt: Try, *, kill: bool) -> None:
        self._results[attempt.id] = self._clock(), Result(143)

    def forget(self, attempt: Try) -> None:
        self._results.pop(attempt.id, None)

    def refresh(self, open_tries: Collection[int]) -> float | None:
        return None

    def sweep(self, open_tries: Collection[int]) -> None:
        """Do nothing, as an acted try leaves only its log."""

    def close(self) -> None:
        """Do nothing, as it holds nothing."""
