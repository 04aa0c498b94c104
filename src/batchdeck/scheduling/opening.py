"""Opening a home's store: the right one, in this release's format."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.home.secrets import locate_store
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.times import Clock
from batchdeck.scheduling.copies import notice_new_place
from batchdeck.store import schema, state
from batchdeck.store.database import Store
from batchdeck.store.progress import Progress
from batchdeck.store.transactions import Catalog, Transactions, Tx


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def open_home(home: Home, clock: Clock = wall_clock, *, joining: bool = False) -> Transactions:
    """Open the home's store, upgrade it if it is old, and refuse one that is not the home's own.

    `joining` lets a home on another host take up a shared store that it has not deployed to.
    """
    home.prepare()
    location = locate_store(home)
    store = Store(location)
    if isinstance(location, Path) and home.identity() and not location.exists():
        raise _not_its_own(store, "is gone")
    with store.transaction(writing=False) as db:
        revision = schema.revision_of(db)
    if revision is None and home.identity():
        raise _not_its_own(store, "is empty")
    if schema.needs_upgrade(revision):
        with closing(store):  # a refusal, which `serve` meets again and again, must leave no connection open
            _upgrade(home, store, clock)
    is_inside_home = isinstance(location, Path) and location.parent == home.state
    _check_identity(home, store, may_claim=joining or is_inside_home)
    transactions = Transactions(home, store, clock)
    notice_new_place(transactions)
    return transactions


def _upgrade(home: Home, store: Store, clock: Clock) -> None:
    """Create or convert the tables in one transaction, so that a crash leaves the store as it was."""
    from batchdeck.scheduling.upgrades import finish_upgrade, refuse_beside_older_release  # slow to import

    with ExitStack() as until_committed, store.transaction(writing=True) as db:
        revision = schema.revision_of(db)
        if revision is None:
            schema.upgrade(db)
        elif schema.needs_upgrade(revision):  # or another process was quicker
            refuse_beside_older_release(Tx(home, store, db, state.read_older(db), clock(), Catalog(-1)))
            progress = until_committed.enter_context(Progress("Upgrading the store"))
            progress.stage = "converting its tables"
            schema.upgrade(db)
            finish_upgrade(Tx(home, store, db, state.read(db), clock(), Catalog(-1)), revision, progress)
            progress.stage = "writing it to disk"


def _check_identity(home: Home, store: Store, *, may_claim: bool) -> None:
    claimed = home.identity()  # read first: a first deploy commits the id, then writes the file
    with store.read() as (_, current):
        identity = current.identity
    if identity and not claimed and may_claim:
        home.claim(identity)
    elif claimed != identity:
        raise _not_its_own(store, "belongs to another home" if identity else "is empty")


def _not_its_own(store: Store, finding: str) -> StoreUnavailable:
    return StoreUnavailable(
        f"The store at {store.place} is not this home's own: it {finding}. Point `database` back, move the "
        "data with `batchdeck backup` and `restore`, or copy .batchdeck/id from the home that owns it. "
        "To start over on an empty store, move the folder .batchdeck away."
    )
