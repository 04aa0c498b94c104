"""Waiting on another host for the engine to end or fall silent, and then taking over."""

import logging
import os
import threading
import time
from contextlib import suppress

from batchdeck.diagnosis.readiness import what_home_lacks
from batchdeck.engine.epochs import EngineElsewhere, sign_of_life
from batchdeck.engine.hosting import Host
from batchdeck.engine.reporting import Reporter
from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.model.silence import Silence
from batchdeck.model.text import first_few
from batchdeck.scheduling.presence import HEARTBEAT, location_of
from batchdeck.store import standbys, state
from batchdeck.store.state import State
from batchdeck.store.transactions import Transactions

_BEAT_SECONDS = HEARTBEAT / 1000
LOOK_SECONDS = _BEAT_SECONDS / 10
_SECONDS_AFTER_SILENCE = 4 * _BEAT_SECONDS
_SECONDS_AFTER_ENDING = _BEAT_SECONDS / 5  # in which a `serve` on the engine's own host may go first
_CHECK_HOME_SECONDS = 6 * _BEAT_SECONDS

log = logging.getLogger("batchdeck")


def check_store_is_shared(transactions: Transactions) -> None:
    if transactions.store.is_sqlite:
        raise InvalidInput(
            "--standby needs a PostgreSQL store, which two hosts can share, and this home uses SQLite. "
            "On one host, a second `batchdeck serve` stands by without it."
        )


class Standby:
    def __init__(self, transactions: Transactions, host: Host, reporter: Reporter) -> None:
        self._transactions = transactions
        self._host = host
        self._reporter = reporter
        self._silence = Silence(longest_gap=_BEAT_SECONDS)
        self._lacks: list[str] = []
        self._home_checked_at = 0.0
        self._catalog_checked: int | None = None
        self._last_said = ""
        with transactions.read() as tx:
            self._location = location_of(tx)
            # To start a standby after an `engine stop` is to want an engine again.
            self._stop_passed_over = tx.state.epoch if tx.state.stop_requested else None

    def wait(self, ending: threading.Event) -> bool:
        """Stand by until this process is the engine. Return False if it is told to end first."""
        self._silence.forget()
        try:
            while not ending.is_set():
                try:
                    if self._look():
                        return True
                except (StoreUnavailable, OSError) as error:
                    self._silence.forget()
                    self._say(f"{error} Until that passes, the engine's silence does not count.")
                ending.wait(LOOK_SECONDS)
            return False
        finally:
            self._retire()

    def _look(self) -> bool:
        """Make one round, and say whether it took the engine."""
        self._reporter.step()
        found = self._announce()
        silent_for = self._silence.after_look(sign_of_life(found), time.monotonic())
        if found.stop_requested and found.epoch != self._stop_passed_over:
            self._say("The engine was stopped with `engine stop`; standing by for the next one.")
            return False
        if self._is_my_turn(found, silent_for):
            with suppress(EngineElsewhere):  # it has beaten after all, or another standby was first
                if self._host.start(succeeding=found):
                    return True
        self._say(f"Standing by for the engine of {found.host}.")
        self._check_home(found)
        return False

    def _announce(self) -> State:
        """Write this standby's heartbeat, which also proves that the engine could write its own."""
        me = standbys.Standby(self._location, os.getpid(), self._transactions.clock(), self._lacks)
        with self._transactions.store.glance() as db:
            standbys.announce(db, me)
            return state.read(db)

    def _is_my_turn(self, found: State, silent_for: float) -> bool:
        if found.host in (None, self._location):
            return True  # within one home, the lock tells
        if found.mode is None:
            return silent_for >= _SECONDS_AFTER_ENDING
        return silent_for >= _SECONDS_AFTER_SILENCE and self._is_silent_with_lock_free(found)

    def _is_silent_with_lock_free(self, found: State) -> bool:
        """Wait for the write lock, which the engine needs for its heartbeat. A long wait is an outage."""
        with self._transactions.write(announce=False):
            pass
        return self._silence.after_look(sign_of_life(found), time.monotonic()) >= _SECONDS_AFTER_SILENCE

    def _check_home(self, found: State) -> None:
        """Find out what this copy of the home lacks, now and then, and after each deploy."""
        is_fresh = time.monotonic() - self._home_checked_at < _CHECK_HOME_SECONDS
        if is_fresh and found.catalog_revision == self._catalog_checked:
            return
        with self._transactions.read() as tx:
            lacks = what_home_lacks(tx)
        if lacks and lacks != self._lacks:
            log.warning("This copy of the home lacks %s.", first_few(lacks, 20))
        self._lacks = lacks
        self._home_checked_at = time.monotonic()
        self._catalog_checked = found.catalog_revision

    def _say(self, sentence: str) -> None:
        if sentence != self._last_said:
            log.info(sentence)
            self._last_said = sentence

    def _retire(self) -> None:
        # If this cannot be written, others still see that its heartbeat has stopped.
        with suppress(StoreUnavailable), self._transactions.store.glance() as db:
            standbys.retire(db, self._location)
