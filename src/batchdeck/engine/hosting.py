"""Being the home's one engine: the lock, the epoch, the heartbeat, and the loop around the passes."""

import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from enum import StrEnum

from batchdeck.alerting.courier import Courier
from batchdeck.engine.passes import Engine, Fenced
from batchdeck.engine.scopes import OneInstance, WholeHome
from batchdeck.engine.waiting import Waits
from batchdeck.executors.base import Executor
from batchdeck.executors.logs import shorten_log
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.executors.waker import Waker
from batchdeck.home.locks import ENGINE_LOCK, STANDBY_LOCK, is_held, try_lock
from batchdeck.model.errors import BatchdeckError, StoreUnavailable
from batchdeck.model.times import DAY
from batchdeck.scheduling.cleanup import clean_up
from batchdeck.scheduling.presence import HEARTBEAT, location_of
from batchdeck.store import agenda, nodes, state
from batchdeck.store.transactions import Transactions

ENGINE_LOG = "engine.log"
_POLL_SECONDS = 0.2

log = logging.getLogger("batchdeck")


class Ending(StrEnum):
    CLOSED = "closed"
    STOPPED = "stopped"  # by `engine stop`
    YIELDED = "yielded"  # to a `serve`
    FENCED = "fenced"
    IDLE = "idle"


class Host:
    """`start` takes the engine and `run` keeps it until something ends it. The pair may be repeated."""

    def __init__(
        self,
        transactions: Transactions,
        mode: str,
        *,
        only: int | None = None,
        until_idle: bool = False,
        takeover: bool = False,
    ) -> None:
        self._transactions, self._home, self._mode = transactions, transactions.home, mode
        self._only, self._until_idle, self._takeover = only, until_idle, takeover
        self._waker = Waker()
        self._closing = False
        self._lock: int | None = None
        self._epoch, self._location = 0, ""
        self._executors: dict[str, Executor] = {}
        self._cleaner: threading.Thread | None = None
        self._beaten_at = 0.0
        self._trouble: str | None = None
        self.last_pass_at = 0.0  # on the monotonic clock

    def start(self) -> bool:
        """False if another engine runs."""
        for _ in range(5):  # someone who only probes the lock holds it for an instant
            if (lock := try_lock(self._home.state / ENGINE_LOCK)) is not None:
                break
            time.sleep(0.01)
        else:
            return False
        try:
            self._claim()
        except BaseException:
            os.close(lock)
            raise
        self._lock, self._closing, self._takeover = lock, False, False
        return True

    def run(self) -> str:
        waits = Waits(lambda target: target.look(self._home), self._waker.wake, once=self._until_idle)
        scope = OneInstance(self._only) if self._only else WholeHome()
        engine = Engine(self._transactions, self._epoch, self._executor, waits, scope)
        courier = Courier(self._transactions, once=self._until_idle)
        try:
            ending = self._loop(engine, waits, courier)
            if ending == Ending.IDLE and engine.settings.channels:
                courier.flush()
            return ending
        except Fenced as fenced:
            return self._step_aside(fenced)
        finally:
            courier.close()
            self._let_go()

    def stop(self) -> None:
        self._closing = True
        self.wake()

    def wake(self) -> None:
        self._waker.wake()

    def hand_over(self) -> None:
        """Leaves a detached `serve`, which stands by until this engine has let go."""
        with (self._home.state / ENGINE_LOG).open("ab") as output:
            subprocess.Popen(
                [sys.executable, "-P", "-m", "batchdeck", "--home", str(self._home.root), "serve"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._home.root,
                start_new_session=True,
            )

    def _claim(self) -> None:
        with self._transactions.write() as tx:
            last, here = tx.state.host, location_of(tx)
            if last not in (None, here) and not tx.store.is_sqlite and not self._takeover:
                raise BatchdeckError(
                    f"This store's engine belongs to {last}. To move it here, "
                    "run `batchdeck serve --takeover`: "
                    "that fences the old engine, adopts the tries on workers, and marks its local tries lost."
                )
            self._epoch, self._location = tx.state.epoch + 1, here
            state.update(
                tx.db,
                tx.state,
                epoch=self._epoch,
                host=here,
                pid=os.getpid(),
                mode=self._mode,
                heartbeat_at=tx.now,
                stop_requested=False,
                trouble=None,
                cleaned_at=tx.state.cleaned_at or tx.now,
            )
            open_tries = {attempt.id for attempt in nodes.open_tries(tx.db)}
            for kind in EXECUTOR_KINDS.values():
                if kind.runs_beside_engine:
                    self._executor(kind.name).sweep(open_tries)

    def _executor(self, name: str) -> Executor:
        if name not in self._executors:
            self._executors[name] = EXECUTOR_KINDS[name].create(self._transactions, self._waker)
        return self._executors[name]

    def _loop(self, engine: Engine, waits: Waits, courier: Courier) -> Ending:
        looked_for_standby_at = 0.0
        while not self._closing:
            try:
                worked = engine.step()
                self._beat(engine)
                if self._until_idle and not worked and self._is_idle(engine, waits):
                    return Ending.IDLE
            except (StoreUnavailable, OSError) as error:
                if (
                    self._until_idle
                    and isinstance(error, StoreUnavailable)
                    and self._transactions.store.is_sqlite
                ):
                    raise
                log.warning("%s Trying again.", error)
                self._waker.sleep(1)
                continue
            self.last_pass_at = time.monotonic()
            if engine.settings.channels and not self._only:
                courier.start()
            if self._mode != "serve" and self.last_pass_at - looked_for_standby_at > 0.5:
                looked_for_standby_at = self.last_pass_at
                if is_held(self._home.state / STANDBY_LOCK, by_sharers=True):
                    return Ending.YIELDED
            self._waker.sleep(0 if worked and not engine.tries.by_id else self._seconds_until(engine.next_at))
        return Ending.CLOSED

    def _seconds_until(self, moment: int | None) -> float:
        if moment is None:
            return _POLL_SECONDS
        return min(max(moment - self._transactions.clock(), 0) / 1000, _POLL_SECONDS)

    def _is_idle(self, engine: Engine, waits: Waits) -> bool:
        if engine.tries.by_id or waits.is_busy(self._transactions.clock()):
            return False
        if self._home.disk_is_full():
            raise BatchdeckError(
                "The disk is full, so nothing new starts; free some space and run this again."
            )
        with self._transactions.read() as tx:
            return agenda.is_idle(tx.db, tx.now) and not (self._cleaner and self._cleaner.is_alive())

    def _beat(self, engine: Engine) -> None:
        troubles = [engine.fault, engine.tries.trouble]
        troubles += [executor.trouble for executor in self._executors.values()]
        trouble = next(filter(None, troubles), None)
        if trouble == self._trouble and time.monotonic() - self._beaten_at < HEARTBEAT / 1000:
            return
        with self._transactions.write(announce=False) as tx:
            if tx.state.epoch != self._epoch:
                raise Fenced(tx.state)
            state.update(tx.db, tx.state, heartbeat_at=tx.now, trouble=trouble)
        self._beaten_at, self._trouble = time.monotonic(), trouble
        lock_file = self._home.state / ENGINE_LOCK
        if self._lock is not None and not is_held(lock_file) and (fresh := try_lock(lock_file)) is not None:
            os.close(self._lock)  # someone deleted the file
            self._lock = fresh
        is_cleaning = self._cleaner and self._cleaner.is_alive()
        if abs(tx.now - (tx.state.cleaned_at or 0)) > DAY and not is_cleaning and not self._only:
            self._cleaner = threading.Thread(target=self._clean_up, name="batchdeck-cleanup", daemon=True)
            self._cleaner.start()

    def _clean_up(self) -> None:
        try:
            clean_up(self._transactions, shorten_log)
        except Exception:
            log.exception("The daily clean-up failed.")
            time.sleep(0 if self._until_idle else 3600)

    def _step_aside(self, fenced: Fenced) -> Ending:
        if fenced.state.epoch == self._epoch:
            return Ending.STOPPED
        if fenced.state.host != self._location:
            for executor in self._executors.values():
                executor.abandon()
        return Ending.FENCED

    def _let_go(self) -> None:
        for executor in self._executors.values():
            executor.close()
        self._executors = {}
        with suppress(StoreUnavailable, OSError), self._transactions.write() as tx:
            if tx.state.epoch == self._epoch:
                state.update(tx.db, tx.state, mode=None, heartbeat_at=tx.now)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None
