"""The executors of one process, each of which is made when it is first needed."""

from batchdeck.executors.base import Executor
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.executors.waker import Waker
from batchdeck.store.transactions import Transactions


class Executors:
    def __init__(self, transactions: Transactions, waker: Waker) -> None:
        self._transactions = transactions
        self._waker = waker
        self._by_name: dict[str, Executor] = {}

    @property
    def troubles(self) -> list[str | None]:
        return [executor.trouble for executor in self._by_name.values()]

    def get(self, name: str) -> Executor:
        if name not in self._by_name:
            self._by_name[name] = EXECUTOR_KINDS[name].create(self._transactions, self._waker)
        return self._by_name[name]

    def close(self) -> None:
        """Close those that were made. A later `get` makes a new one."""
        for executor in self._by_name.values():
            executor.close()
        self._by_name = {}
