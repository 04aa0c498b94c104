"""What every operation is given: the store, the clock, and who is asking."""

import getpass
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from batchdeck.home.paths import Home
from batchdeck.model.errors import Forbidden
from batchdeck.model.people import Actor, Role
from batchdeck.model.times import Clock
from batchdeck.scheduling.opening import open_home, wall_clock
from batchdeck.store import audit, people
from batchdeck.store.transactions import Transactions, Tx


def login_name() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = f"uid {os.getuid()}"
    behind = os.environ.get("SUDO_USER")
    return f"{name} ({behind})" if behind and behind != name else name


@dataclass(frozen=True)
class Context:
    """Threads may share one. Every call on it may wait for the database."""

    transactions: Transactions
    name: str
    at_gate: bool = False

    @classmethod
    def open(
        cls, home: Home, *, gate_user: str | None = None, clock: Clock = wall_clock, joining: bool = False
    ) -> "Context":
        return cls(open_home(home, clock, joining=joining), gate_user or login_name(), gate_user is not None)

    @property
    def home(self) -> Home:
        return self.transactions.home

    def now(self) -> int:
        return self.transactions.clock()

    def reading(self) -> AbstractContextManager[Tx]:
        return self._as_actor(self.transactions.read())

    def writing(self, *, announce: bool = True) -> AbstractContextManager[Tx]:
        return self._as_actor(self.transactions.write(announce=announce))

    def actor(self) -> Actor:
        with self.reading() as tx:
            return tx.actor

    def require(self, role: Role, action: str, command: str) -> None:
        """For what is not a request, such as touching a file of the caller's choosing."""
        with self.auditing_refusal(action, command):
            if lack := self.actor().lacks(role):
                raise Forbidden(f"{action} is refused: {lack}.")

    @contextmanager
    def auditing_refusal(
        self, action: str, command: str, refusals: tuple[type[Exception], ...] = (Forbidden,)
    ) -> Iterator[None]:
        try:
            yield
        except refusals as error:
            self.audit_refusal(action, command, str(error))
            raise

    def audit_refusal(self, action: str, command: str, reason: str) -> None:
        with self.transactions.write() as tx:
            audit.add(
                tx.db, audit.Entry(0, tx.now, self.name, action, command[:4000], reason, None, refused=True)
            )

    def close(self) -> None:
        self.transactions.store.close()

    @contextmanager
    def _as_actor(self, opening: AbstractContextManager[Tx]) -> Iterator[Tx]:
        """Looks the person up each time, so that `user remove` takes effect at once."""
        with opening as tx:
            tx.actor = Actor(self.name)
            if self.at_gate:
                if (user := people.find(tx.db, self.name)) is None:
                    raise Forbidden(f"{self.name} has no access to this home; ask its admin.")
                tx.actor = Actor(user.name, Role(user.role), tuple(user.projects))
            yield tx
