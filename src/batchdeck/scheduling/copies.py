"""What becomes of a home that is opened in a new place: a moved one goes on, and a copy stands back."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from batchdeck.home.footprints import Footprint, claim_to_be_heir, is_copy, record_footprint
from batchdeck.home.locks import holding
from batchdeck.home.paths import Home
from batchdeck.model.alerts import Delivery
from batchdeck.scheduling.presence import location_of, location_of_home, this_host
from batchdeck.store import alerts, audit, jobs, memos, state, stranded
from batchdeck.store.transactions import ENGINE, Transactions, Tx


def notice_new_place(transactions: Transactions) -> None:
    """Find out whether the home has been moved or copied since it was last opened, and act on that."""
    home = transactions.home
    last = Footprint.recorded_in(home)
    if last and last == Footprint.of(home):
        return
    with transactions.read() as tx:
        original = _original_of(tx, last)
    if last and last.root != str(home.root):
        _follow_with_paths(transactions, last.root, str(home.root))
    if original:
        with holding(home.state / "anchor.lock"):
            if Footprint.recorded_in(home) == last:  # or another process was quicker
                _stand_back(transactions, original)
                record_footprint(home)
        return
    if last and last.root != str(home.root):
        _follow_move(transactions, location_of_home(Home(Path(last.root))))
    with suppress(OSError):  # a full or read-only disk must not keep people from looking
        record_footprint(home)


def is_paused_as_copy(tx: Tx) -> bool:
    """Say whether the home is a copy, or a restored backup, that no one has resumed yet."""
    if state.ALL_GROUPS not in tx.state.paused:
        return False
    pause = memos.behind_engine_pause(tx.db, ["engine"])
    return pause is not None and pause.action in memos.CAME_UP_PAUSED


def drop_unsent_alerts(tx: Tx) -> None:
    alerts.update(tx.db, alerts.unsent(tx.db), state=Delivery.DROPPED, due_at=None)


def _follow_with_paths(transactions: Transactions, old_root: str, new_root: str) -> None:
    with transactions.read() as tx:
        if not jobs.paths_lacking_in_new_home(tx.db, old_root, new_root):
            return
    with transactions.write() as tx:
        jobs.add_paths_of_new_home(tx.db, old_root, new_root)
        tx.catalog_changed()


def _follow_move(transactions: Transactions, old_location: str) -> None:
    """Give the home's engine and its stranded tries their new location."""
    with transactions.read() as tx:
        if tx.state.host != old_location and not stranded.left_on(tx.db, old_location):
            return
    with transactions.write() as tx:
        if tx.state.host == old_location:
            state.update(tx.db, tx.state, host=location_of(tx))
        stranded.follow_move(tx.db, old_location, location_of(tx))


def _original_of(tx: Tx, last: Footprint | None) -> str | None:
    """Return where the home was copied from, or None if it is no copy."""
    present = Footprint.of(tx.home)
    if last is None or present is None:
        return _original_by_engine(tx)
    original = f"{last.machine.partition('/')[0]}:{last.root}"
    if is_copy(last, present, _pids_at_work(tx)):
        return original
    if present.is_same_file(last) or claim_to_be_heir(last, present):
        return None
    return original


def _original_by_engine(tx: Tx) -> str | None:
    """Go by where the last engine ran, for a copy of the store's file alone, or of a home of 0.1.0."""
    host, _, root = (tx.state.host or "").partition(":")
    other = Home(Path(root))
    if host != this_host():
        return None
    with suppress(OSError):  # it is gone, or out of sight
        if not other.state.samefile(tx.home.state) and other.identity() == tx.state.identity:
            return tx.state.host
    return None


def _pids_at_work(tx: Tx) -> Iterator[int]:
    """Yield the pids of the last engine and of its wrappers. Each marker starts with one."""
    if tx.state.pid:
        yield tx.state.pid
    for marker in tx.home.markers.glob("*.marker"):
        written = marker.read_text().partition("\n")[0]
        if written.isdigit():
            yield int(written)


def _stand_back(transactions: Transactions, original: str) -> None:
    """Leave the original's work to the original. A store outside the home is shared, and is left alone."""
    home, store = transactions.home, transactions.store
    if store.is_sqlite and Path(store.place).resolve().is_relative_to(home.root.resolve()):
        with transactions.write() as tx:
            if tx.state.identity:
                _pause_copy(tx, original)
    if home.markers.exists():
        shutil.rmtree(home.markers)


def pause_without_engine(tx: Tx) -> None:
    """Pause a store that came from another home, and forget that home's engine."""
    state.update(
        tx.db,
        tx.state,
        paused=[state.ALL_GROUPS],
        stop_requested=False,
        host=None,
        pid=None,
        mode=None,
        heartbeat_at=None,
        trouble=None,
    )


def hold_back_work(tx: Tx, *, why_unsent: str) -> None:
    """Keep a store that came from another home from repeating that one's tries and alerts unseen."""
    from batchdeck.scheduling.leftovers import lay_out_leftovers  # slow to import; every command opens a home

    # These are given up, and not dropped, so that a person can still send them if the original is no more.
    waiting = [alert for alert in alerts.unsent(tx.db) if alert.raised_at <= tx.now]
    alerts.update(tx.db, waiting, state=Delivery.GIVEN_UP, due_at=None, error=why_unsent)
    lay_out_leftovers(tx)
    drop_unsent_alerts(tx)


def _pause_copy(tx: Tx, original: str) -> None:
    pause_without_engine(tx)
    hold_back_work(tx, why_unsent="This home is a copy, and the original sends it.")
    note = f"This home is a copy of {original}. If that one no longer runs, use `batchdeck engine resume`."
    entry = audit.Entry(0, tx.now, ENGINE.name, memos.COPY, "", "paused the engine", note, refused=False)
    audit.add(tx.db, entry)
