"""Submitting planned backfills beside the passes, as working out a large one takes seconds."""

import logging

from batchdeck.engine.spawning import Spawn
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.times import MINUTE, SECOND
from batchdeck.operations.slices import finish_if_small
from batchdeck.scheduling import planned
from batchdeck.store.transactions import Transactions

log = logging.getLogger("batchdeck")


class Submitter:
    def __init__(self, transactions: Transactions, spawn: Spawn) -> None:
        self._transactions = transactions
        self._spawn = spawn
        self._is_busy = False
        self._rests_until = 0

    def next_at(self, due_at: int | None, now: int) -> int | None:
        """Return when to call `start`, if the next firing is due at this time."""
        if due_at is None:
            return None
        if self._is_busy:
            return max(due_at, now + SECOND)
        return max(due_at, self._rests_until)

    def start(self, now: int) -> None:
        """Begin to submit the firing that is `submitting`, unless that is under way."""
        if not self._is_busy and now >= self._rests_until:
            self._is_busy = True
            self._spawn(self._submit_or_rest)

    def _submit_or_rest(self) -> None:
        try:
            self._submit()
        except StoreUnavailable as error:
            log.warning("%s Trying again.", error)
            self._rests_until = self._transactions.clock() + SECOND
        except Exception:
            log.exception("A planned backfill could not be submitted; trying again in a minute.")
            self._rests_until = self._transactions.clock() + MINUTE
        finally:
            self._is_busy = False

    def _submit(self) -> None:
        with self._transactions.read() as tx:
            submission = planned.work_out(tx)
        if submission is None:
            return
        with self._transactions.write() as tx:
            if decision := planned.submit(tx, submission):
                finish_if_small(tx, decision)
