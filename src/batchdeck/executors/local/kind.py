"""What the rest of Batchdeck knows about `executor: local`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from batchdeck.executors.base import Executor, ExecutorKind
from batchdeck.executors.waker import Waker
from batchdeck.home.paths import Home
from batchdeck.logs import FileLog, Log
from batchdeck.model.nodes import Try

if TYPE_CHECKING:
    from batchdeck.store.database import Store
    from batchdeck.store.transactions import Transactions


class LocalKind(ExecutorKind):
    name = "local"
    runs_beside_engine = True

    def create(self, transactions: Transactions, waker: Waker) -> Executor:
        from batchdeck.executors.local.executor import LocalExecutor

        return LocalExecutor(transactions.home, waker)

    def log_of(self, home: Home, store: Store, attempt: Try) -> Log:
        from batchdeck.scheduling.presence import location_of_home
        from batchdeck.store.remote import StoredLog

        if attempt.stranded_on not in (None, location_of_home(home)):
            return StoredLog(store, attempt.id)
        return FileLog(home.log_of(attempt.id))

    def replace_log(self, transactions: Transactions, attempt: Try, data: bytes) -> None:
        path = transactions.home.log_of(attempt.id)
        replacement = path.with_suffix(".new")
        replacement.write_bytes(data)
        os.replace(replacement, path)
