"""What an executor is: the `Executor` that the engine drives, and the `ExecutorKind` that others ask."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING, Protocol

from batchdeck.executors.waker import Waker
from batchdeck.home.paths import Home
from batchdeck.logs import Log
from batchdeck.model.nodes import Launch, Result, Try
from batchdeck.model.records import record
from batchdeck.model.times import SECOND

if TYPE_CHECKING:
    from batchdeck.store.database import Store
    from batchdeck.store.transactions import Transactions

KILL_AFTER = 10 * SECOND  # from the TERM that asks a try to stop


@record
class Running:
    since: int | None  # from when the engine counts its timeout; None if the engine is not to


class Executor(Protocol):
    """Runs tries for the engine. Every call may be repeated, by this engine or the next."""

    @property
    def origin(self) -> str:
        """Return what is stored with each try to say who could have started it.

        A try from another origin that has no result is lost, and is never started again.
        """

    @property
    def trouble(self) -> str | None:
        """Return a sentence for `status` on what keeps it from working, if anything does."""

    def sweep(self, open_tries: Collection[int]) -> None:
        """Remove what an earlier engine left on this machine for tries that are no longer open."""

    def start(self, attempt: Try, launch: Launch) -> None:
        """Start the try, unless it has been started before."""

    def refresh(self, open_tries: Collection[int]) -> float | None:
        """Prepare a round of polls. Return the seconds until the next, or None if exits wake the loop."""

    def poll(self, attempt: Try) -> Result | Running | None:
        """Return how the try stands, or None if it has not been started."""

    def progress_of(self, attempt: Try) -> Log:
        """Return what the try has reported about its parts. Once `poll` has a result, no more is to come."""

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """Ask the try to stop, or with `kill` make it."""

    def forget(self, attempt: Try) -> None:
        """Drop what is kept about a try whose result has been committed."""

    def close(self) -> None:
        """Release what the executor holds, and leave running tries running."""


class ExecutorKind(ABC):
    """Answers for one value of a resource group's `executor`, with or without an engine.

    Reading the settings imports every kind, so a kind imports its executor, and the store, only in the
    methods that need them.
    """

    name: str
    runs_beside_engine = False  # so each engine makes its executor at once, and has it sweep
    uses_workers = False  # its tries wait while their group has no worker
    needs_broker = False
    needs_shared_store = False  # other machines write to the store, so SQLite will not do

    @abstractmethod
    def create(self, transactions: Transactions, waker: Waker) -> Executor:
        """Return an executor for one engine. It may use `waker` to end that engine's sleep."""

    @abstractmethod
    def log_of(self, home: Home, store: Store, attempt: Try) -> Log:
        """Return the log of one of its tries."""

    @abstractmethod
    def replace_log(self, transactions: Transactions, attempt: Try, data: bytes) -> None:
        """Replace the log of an ended try, in one step."""
