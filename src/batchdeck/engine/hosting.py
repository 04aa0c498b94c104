"""Being the home's one engine: the lock, the epoch, the heartbeat, and the loop around the passes."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from batchdeck.alerting.courier import Courier
from batchdeck.engine.cleaning import Cleaner
from batchdeck.engine.epochs import Mode, begin_epoch, describe_move, refuse_engine_of_another_host
from batchdeck.engine.executors import Executors
from batchdeck.engine.passes import Engine, Fenced
from batchdeck.engine.scopes import OneInstance, WholeHome
from batchdeck.engine.spawning import in_background
from batchdeck.engine.timekeeper import Timekeeper
from batchdeck.engine.waiting import Waits
from batchdeck.executors.looks.looker import Looker
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.executors.waker import Waker
from batchdeck.home import doorbell
from batchdeck.home.foothold import Foothold
from batchdeck.home.locks import ENGINE_LOCK, STANDBY_LOCK, is_held, try_lock
from batchdeck.home.paths import ENGINE_LOG
from batchdeck.model.endings import Ending
from batchdeck.model.errors import BatchdeckError, RowsLocked, StoreUnavailable
from batchdeck.model.nodes import Try
from batchdeck.model.times import DAY
from batchdeck.scheduling.copies import notice_new_place
from batchdeck.scheduling.presence import HEARTBEAT, UNHEARD_AFTER, is_elsewhere, location_of
from batchdeck.store import agenda, nodes, state, stranded
from batchdeck.store.state import State
from batchdeck.store.transactions import Transactions, Tx

_POLL_SECONDS = 0.2
# A pass lets go of the interpreter at each query. Beside a thread that plans a large request, it would
# by default wait 5 ms to get it back.
_SWITCH_SECONDS = 0.0005
_STANDBY_CHECK_SECONDS = 0.5
_LOCK_ATTEMPTS = 5

log = logging.getLogger("batchdeck")


class Host:
    """Makes this process the home's engine.

    `start` takes the engine and `run` keeps it until something ends it. The pair may be repeated.
    """

    def __init__(
        self,
        transactions: Transactions,
        mode: Mode,
        *,
        only: int | None = None,
        until_idle: bool = False,
        takeover: bool = False,
    ) -> None:
        """With `only`, the engine runs that instance and no other."""
        self.last_pass_at = 0.0  # on the monotonic clock
        self._foothold = Foothold(transactions.home)
        self._transactions = transactions
        self._home = transactions.home
        self._mode = mode
        self._only = only
        self._until_idle = until_idle
        self._takeover = takeover
        self._waker = Waker()
        self._closing = False
        self._lock: int | None = None
        self._epoch = 0
        self._began_at = 0
        self._inherited: list[Try] = []  # whose timeouts are kept until the first pass
        self._executors = Executors(transactions, self._waker)
        self._cleaner = Cleaner(transactions, once=until_idle)
        self._beaten_at = 0.0
        self._standby_checked_at = 0.0
        self._reported_trouble: str | None = None
        self._last_warning = ""

    def start(self, *, succeeding: State | None = None) -> bool:
        """Become the home's engine, or return False if another runs in this home.

        If the engine belongs to another host, this raises EngineElsewhere, unless it is a takeover, or the
        store is still in the state that a standby is `succeeding`.
        """
        lock = self._take_lock()
        if lock is None:
            return False
        try:
            with Timekeeper(self._transactions, lambda: self._inherited):
                is_claimed = self._claim_when_writable(succeeding)
        except BaseException:
            os.close(lock)
            raise
        if not is_claimed:
            os.close(lock)
            return False
        self._lock = lock
        self._closing = False
        self._takeover = False
        return True

    def run(self) -> Ending:
        """Make passes until something ends the engine, then let go of it."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        looker = Looker(self._home)
        waits = Waits(looker.look, self._waker.wake, once=self._until_idle)
        scope = OneInstance(self._only) if self._only else WholeHome()
        engine = Engine(
            self._transactions,
            self._epoch,
            self._executors.get,
            waits,
            scope,
            in_background,
            self._waker.wake,
            once=self._until_idle,
        )
        courier = Courier(self._transactions, once=self._until_idle)
        engine.tries.timed = self._inherited
        try:
            with Timekeeper(self._transactions, lambda: engine.tries.timed), self._woken_by_doorbell():
                ending = self._loop(engine, waits, courier)
            if ending == Ending.IDLE and engine.settings.channels:
                courier.flush()
            return ending
        except Fenced as fenced:
            return self._step_aside(fenced)
        finally:
            engine.file_triggers.close()
            looker.close()
            courier.close()
            self._let_go()

    def stop(self) -> None:
        self._closing = True
        self.wake()

    def wake(self) -> None:
        self._waker.wake()

    def hand_over(self) -> None:
        """Leave a detached `serve`, which follows this engine, or reports its tries if it was fenced."""
        with (self._home.state / ENGINE_LOG).open("ab") as output:
            subprocess.Popen(
                [sys.executable, "-P", "-m", "batchdeck", "--home", str(self._home.root), "serve"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._home.root,
                start_new_session=True,
            )

    @contextmanager
    def _woken_by_doorbell(self) -> Iterator[None]:
        with doorbell.install(self._home) as bell:
            self._waker.watch(bell.fileno(), lambda: bell.recv(1))
            try:
                yield
            finally:
                self._waker.unwatch(bell.fileno())

    def _take_lock(self) -> int | None:
        for _ in range(_LOCK_ATTEMPTS):  # someone who only probes the lock holds it for an instant
            lock = try_lock(self._home.state / ENGINE_LOCK)
            if lock is not None:
                return lock
            time.sleep(0.01)
        return None

    def _claim_when_writable(self, succeeding: State | None) -> bool:
        """Claim the engine. A lasting `serve` outwaits an outage, or returns False once stopped."""
        is_patient = self._mode == "serve" and not self._until_idle and succeeding is None
        self._inherited = []
        while True:
            try:
                self._inherited = self._tries_left_here()
                notice_new_place(self._transactions)  # the home may have been copied over as it waited
                self._foothold = Foothold(self._home)
                self._claim(succeeding)
                return True
            except StoreUnavailable as error:
                if not is_patient:
                    raise
                self._warn_once(error)
            self._waker.sleep(1)
            if self._closing:
                return False

    def _tries_left_here(self) -> list[Try]:
        """Return the open tries, if the last engine ran in this very home."""
        with self._transactions.read() as tx:
            if tx.state.host != location_of(tx):
                return []
            return [attempt for attempt in nodes.open_tries(tx.db) if not attempt.stranded_on]

    def _claim(self, succeeding: State | None) -> None:
        with self._transactions.write() as tx:
            if not self._takeover:
                refuse_engine_of_another_host(tx, succeeding=succeeding)
            move = describe_move(tx, by_order=self._takeover)
            self._epoch = begin_epoch(tx, self._mode, by_order=self._takeover)
            self._began_at = tx.now
            open_tries = {attempt.id for attempt in nodes.open_tries(tx.db)}
            for kind in EXECUTOR_KINDS.values():
                if kind.runs_beside_engine:
                    self._executors.get(kind.name).sweep(open_tries)
        if move:
            log.info("The engine %s.", move)

    def _loop(self, engine: Engine, waits: Waits, courier: Courier) -> Ending:
        self._standby_checked_at = 0.0
        while not self._closing:
            self._foothold.check()
            try:
                worked = self._step(engine)
                if self._until_idle and not worked and self._is_idle(engine, waits):
                    return Ending.IDLE
            except (StoreUnavailable, OSError) as error:
                if self._gives_up_on(error):
                    raise
                self._warn_once(error)
                self._waker.sleep(1)
                continue
            if self._last_warning:
                log.info("The engine goes on.")
                self._last_warning = ""
            self.last_pass_at = time.monotonic()
            if engine.settings.channels and not self._only:
                courier.start()
            if self._should_yield():
                return Ending.YIELDED
            self._waker.sleep(self._seconds_to_sleep(engine, worked=worked))
        return Ending.CLOSED

    def _step(self, engine: Engine) -> bool:
        """Make a pass and beat. Locked rows do not stop the heartbeat, as a standby would fare no better."""
        try:
            worked = engine.step()
        except RowsLocked as locked:
            self._beat(engine, str(locked))
            raise
        self._beat(engine, self._trouble_of(engine))
        return worked

    def _warn_once(self, error: Exception) -> None:
        if str(error) != self._last_warning:
            log.warning("%s Trying again.", error)
            self._last_warning = str(error)

    def _gives_up_on(self, error: Exception) -> bool:
        """Say whether to fail rather than try again. A server may come back, but a file will not."""
        return self._until_idle and isinstance(error, StoreUnavailable) and self._transactions.store.is_sqlite

    def _should_yield(self) -> bool:
        """Say whether a `serve` stands by, to which any other mode gives way. It looks only now and then."""
        if self._mode == "serve" or self.last_pass_at - self._standby_checked_at <= _STANDBY_CHECK_SECONDS:
            return False
        self._standby_checked_at = self.last_pass_at
        return is_held(self._home.state / STANDBY_LOCK, by_sharers=True)

    def _seconds_to_sleep(self, engine: Engine, *, worked: bool) -> float:
        if worked and not engine.tries.by_id:
            return 0
        next_at = engine.next_at
        if next_at is None:
            return _POLL_SECONDS
        seconds_left = max(next_at - self._transactions.clock(), 0) / 1000
        return min(seconds_left, _POLL_SECONDS)

    def _is_idle(self, engine: Engine, waits: Waits) -> bool:
        now = self._transactions.clock()
        is_looking = waits.is_busy(now) or engine.file_triggers.is_busy or engine.file_starts.is_busy(now)
        if engine.tries.by_id or is_looking:
            return False
        if self._home.disk_is_full():
            raise BatchdeckError(
                "The disk is full, so nothing new starts; free some space and run this again."
            )
        with self._transactions.read() as tx:
            return agenda.is_idle(tx.db, tx.now) and not self._cleaner.is_busy

    def _beat(self, engine: Engine, trouble: str | None) -> None:
        """Write the heartbeat if it is due or the trouble has changed, and do the chores that go with it."""
        is_due = time.monotonic() - self._beaten_at >= HEARTBEAT / 1000
        if not is_due and trouble == self._reported_trouble:
            return
        with self._transactions.write(announce=False) as tx:
            if tx.state.epoch != self._epoch:
                raise Fenced(tx.state)
            state.update(tx.db, tx.state, heartbeat_at=tx.now, trouble=trouble)
            if engine.tries.stranded:
                self._free_stranded_places(tx)
        self._beaten_at = time.monotonic()
        self._reported_trouble = trouble
        self._restore_lock()
        if abs(tx.now - (tx.state.cleaned_up_at or 0)) > DAY and not self._only:
            self._cleaner.start()

    def _free_stranded_places(self, tx: Tx) -> None:
        """Take back the places of tries whose host has had its time to vouch for them, and has not."""
        unheard_since = tx.now - UNHEARD_AFTER
        if self._began_at < unheard_since and stranded.free_places(tx.db, unheard_since):
            state.bump(tx.db)

    def _trouble_of(self, engine: Engine) -> str | None:
        troubles = [engine.fault, engine.tries.trouble, *self._executors.troubles]
        return next(filter(None, troubles), None)

    def _restore_lock(self) -> None:
        """Take the lock again if someone has deleted its file."""
        lock_file = self._home.state / ENGINE_LOCK
        if self._lock is None or is_held(lock_file):
            return
        fresh = try_lock(lock_file)
        if fresh is not None:
            os.close(self._lock)
            self._lock = fresh

    def _step_aside(self, fenced: Fenced) -> Ending:
        if fenced.state.epoch == self._epoch:
            return Ending.STOPPED
        if self._mode != "serve" and is_elsewhere(fenced.state, self._home, self._transactions.store):
            self.hand_over()
        return Ending.FENCED

    def _let_go(self) -> None:
        self._executors.close()
        # If this cannot be written, others still see that the lock is free and the heartbeat has stopped.
        with suppress(StoreUnavailable, OSError), self._transactions.write() as tx:
            if tx.state.epoch == self._epoch:
                state.update(tx.db, tx.state, mode=None, heartbeat_at=tx.now)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None
