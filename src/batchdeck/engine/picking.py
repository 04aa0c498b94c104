"""Picking the errors of failed tries beside the passes, as that reads their logs."""

import logging
import threading
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from batchdeck.engine.spawning import Spawn
from batchdeck.executors.excerpts import Excerpts
from batchdeck.executors.logs import log_of
from batchdeck.logs import tail_of
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.nodes import NodeReason, Result, Try
from batchdeck.store.transactions import Transactions

_CROWD = 10  # fewer failures than this are picked before they can hold up a pass

log = logging.getLogger("batchdeck")


class ErrorPicker:
    """A failed try stays open until its error is picked, so the two are always recorded together."""

    def __init__(self, transactions: Transactions, spawn: Spawn, wake: Callable[[], None]) -> None:
        self._transactions = transactions
        self._spawn = spawn
        self._wake = wake
        self._turn = threading.Lock()
        self._asked: set[int] = set()
        self._answers: dict[int, Result] = {}

    def has(self, try_id: int) -> bool:
        """Say whether the try is known to have failed, with its error picked or not."""
        return try_id in self._asked

    def ask(self, failures: Sequence[tuple[Try, Result]]) -> None:
        """Begin to pick the errors. Tries that were found together are answered together."""
        if failures:
            self._asked.update(attempt.id for attempt, _ in failures)
            self._spawn(lambda: self._answer(failures))

    def answers(self, open_tries: Container[int]) -> dict[int, Result]:
        """Return the results that have their errors by now, and forget those that have been recorded."""
        for try_id in list(self._answers):
            if try_id not in open_tries:
                del self._answers[try_id]
                self._asked.discard(try_id)
        return dict(self._answers)

    def _answer(self, failures: Sequence[tuple[Try, Result]]) -> None:
        try:
            answers = {attempt.id: self._with_error(attempt, result) for attempt, result in failures}
        except StoreUnavailable as error:  # it holds the logs of workers; a later poll asks again
            log.warning("%s Trying again.", error)
            self._asked.difference_update([attempt.id for attempt, _ in failures])
            return
        self._answers.update(answers)
        self._wake()

    def _pick(self, text: str, exit_code: int | None, reason: NodeReason | None) -> str | None:
        """Pick one error at a time, and rest in between, as Python's threads share one processor."""
        from batchdeck.model.error_lines import pick_error  # its patterns would slow the engine's start

        with self._turn:
            began = time.thread_time()
            text = Excerpts(self._transactions.home).without_secrets(text)
            error = pick_error(text, exit_code, reason)
            if len(self._asked) > _CROWD:
                time.sleep(time.thread_time() - began)
        return error

    def _with_error(self, attempt: Try, result: Result) -> Result:
        transactions = self._transactions
        try:
            text = tail_of(log_of(transactions.home, transactions.store, attempt))
            error = self._pick(text, result.exit_code, attempt.stop_reason or result.reason)
        except StoreUnavailable:
            raise
        except Exception:  # the failure must be recorded all the same
            log.exception("The error of try %s could not be read from its log.", attempt.id)
            return result
        return replace(result, error=error and transactions.store.storable(error))
