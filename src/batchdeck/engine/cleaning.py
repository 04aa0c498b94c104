"""The daily clean-up, on a thread beside the engine's loop."""

import logging
import threading
import time

from batchdeck.executors.logs import shorten_log
from batchdeck.scheduling.cleanup import clean_up
from batchdeck.store.transactions import Transactions

_SECONDS_AFTER_FAILURE = 3600

log = logging.getLogger("batchdeck")


class Cleaner:
    def __init__(self, transactions: Transactions, *, once: bool) -> None:
        """With `once`, the engine is about to end, so a failure need not put off the next attempt."""
        self._transactions = transactions
        self._once = once
        self._thread: threading.Thread | None = None

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self) -> None:
        if not self.is_busy:
            self._thread = threading.Thread(target=self._clean_up, name="batchdeck-cleanup", daemon=True)
            self._thread.start()

    def _clean_up(self) -> None:
        try:
            clean_up(self._transactions, shorten_log)
        except Exception:
            log.exception("The daily clean-up failed.")
            if not self._once:
                time.sleep(_SECONDS_AFTER_FAILURE)  # no other clean-up starts while this thread lives
