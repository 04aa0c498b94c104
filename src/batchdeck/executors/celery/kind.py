"""What the rest of Batchdeck knows about `executor: celery`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from batchdeck.executors.base import Executor, ExecutorKind
from batchdeck.executors.waker import Waker
from batchdeck.home.paths import Home
from batchdeck.logs import Log
from batchdeck.model.nodes import Try

if TYPE_CHECKING:
    from batchdeck.store.database import Store
    from batchdeck.store.transactions import Transactions


class CeleryKind(ExecutorKind):
    name = "celery"
    uses_workers = True
    needs_broker = True
    needs_shared_store = True

    def create(self, transactions: Transactions, waker: Waker) -> Executor:
        from batchdeck.executors.celery.executor import CeleryExecutor

        return CeleryExecutor(transactions)

    def log_of(self, home: Home, store: Store, attempt: Try) -> Log:
        from batchdeck.store.remote import StoredLog

        return StoredLog(store, attempt.id)

    def replace_log(self, transactions: Transactions, attempt: Try, data: bytes) -> None:
        from batchdeck.store import remote

        with transactions.write(announce=False) as tx:
            remote.replace_log(tx.db, attempt.id, data)
