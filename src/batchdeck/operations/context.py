"""What every operation is given: the store, the clock, and who is asking."""

import getpass
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from batchdeck.home.paths import Home
from batchdeck.model.decisions import SLICE_SIZE
from batchdeck.model.errors import Forbidden
from batchdeck.model.people import Actor, Role
from batchdeck.model.records import record
from batchdeck.model.times import Clock
from batchdeck.scheduling.decisions import slice_size_on
from batchdeck.scheduling.opening import open_home, wall_clock
from batchdeck.store import audit, people
from batchdeck.store.transactions import Transactions, Tx

MOST_COMMAND_CHARACTERS = 4000  # of a command line that is stored


def login_name() -> str:
    """Return the account's name, with the person behind `sudo` if there is one."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = f"uid {os.getuid()}"
    sudo_user = os.environ.get("SUDO_USER")
    if sudo_user and sudo_user != name:
        return f"{name} ({sudo_user})"
    return name


def add_to_audit(
    tx: Tx,
    action: str,
    command: str,
    summary: str,
    note: str | None,
    touched: Iterable[tuple[int, int]] = (),
) -> int:
    """Record what the actor did, and return the entry's id.

    `touched` holds job and instance ids, with 0 for a job as a whole.
    """
    entry = audit.Entry(0, tx.now, tx.actor.name, action, command, summary, note, refused=False)
    return audit.add(tx.db, entry, touched)


@record
class Context:
    """One person's access to a home. Threads may share it, and any call may wait for the database."""

    transactions: Transactions
    name: str
    at_gate: bool = False
    key_id: str | None = None  # of the key with which they came through the gate
    slice_size: int = SLICE_SIZE
    admits_emitters: bool = False  # otherwise they get no transaction, so no query needs a check of its own

    @classmethod
    def open(
        cls,
        home: Home,
        *,
        gate_user: str | None = None,
        key_id: str | None = None,
        clock: Clock = wall_clock,
        joining: bool = False,
    ) -> "Context":
        transactions = open_home(home, clock, joining=joining)
        name = gate_user or login_name()
        return cls(transactions, name, gate_user is not None, key_id, slice_size_on(transactions.store))

    @property
    def home(self) -> Home:
        return self.transactions.home

    def now(self) -> int:
        return self.transactions.clock()

    def reading(self) -> AbstractContextManager[Tx]:
        return self._as_actor(self.transactions.read())

    def writing(self, *, announce: bool = True) -> AbstractContextManager[Tx]:
        return self._as_actor(self.transactions.write(announce=announce))

    def for_work_of(self, role: Role) -> "Context":
        """Return the context in which to do what takes this role."""
        return replace(self, admits_emitters=role == Role.EMITTER)

    def actor(self) -> Actor:
        with self.for_work_of(Role.EMITTER).reading() as tx:
            return tx.actor

    def require(self, role: Role, action: str, command: str) -> None:
        """Refuse an actor who lacks the role. This is for what is no request, such as writing a file."""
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
        command = command[:MOST_COMMAND_CHARACTERS]
        with self.transactions.write() as tx:
            audit.add(tx.db, audit.Entry(0, tx.now, self.name, action, command, reason, None, refused=True))

    def close(self) -> None:
        self.transactions.store.close()

    @contextmanager
    def _as_actor(self, opening: AbstractContextManager[Tx]) -> Iterator[Tx]:
        """Look the person up for each transaction, so that `user remove` takes effect at once."""
        with opening as tx:
            tx.actor = Actor(self.name)
            if self.at_gate:
                user = people.find(tx.db, self.name)
                if user is None or not user.enters_with(self.key_id):
                    raise Forbidden(f"{self.name} has no access to this home with this key; ask its admin.")
                tx.actor = Actor(user.name, Role(user.role), tuple(user.projects))
            if tx.actor.role == Role.EMITTER and not self.admits_emitters:
                raise Forbidden(f"{self.name} has the emitter role, which may only `emit`.")
            yield tx
