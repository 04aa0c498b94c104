"""Tries on Celery workers. The store holds the truth; a message only says which try to claim."""

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from batchdeck.executors.base import Running
from batchdeck.executors.celery.broker import Publisher
from batchdeck.model.nodes import Launch, Result, Try
from batchdeck.model.times import MINUTE
from batchdeck.store import remote
from batchdeck.store.transactions import Transactions

LEASE_SECONDS = 15  # a worker kills its tries when it has not written a heartbeat for this long
LOST_AFTER_SECONDS = LEASE_SECONDS + 10
_REPUBLISH_SECONDS = 3
_MOST_BACK_OFF = 10  # times _REPUBLISH_SECONDS
_BLIND_SECONDS = 3
_QUICKEST_POLL_SECONDS = 0.008
_SLOWEST_POLL_SECONDS = 0.2


@dataclass
class _Watch:
    """What the engine has seen of one offer, on its own monotonic clock."""

    beats: int = 0
    changed_at: float = field(default_factory=time.monotonic)
    published_at: float = 0.0
    publications: int = 0


class CeleryExecutor:
    """Offers each try in the store, where one worker claims it, beats for it and leaves its result."""

    origin = "celery"

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._store = transactions.store
        self._clock = transactions.clock
        self._publisher = Publisher(transactions)
        self._to_offer: list[tuple[Try, Launch]] = []
        self._offers: dict[int, remote.Offer] = {}  # by try
        self._watches: dict[int, _Watch] = {}  # by try
        self._groups_with_workers: set[str] = set()
        self._workers_read_at = 0.0
        self._refreshed_at = 0.0
        self._offers_changed_at = 0.0

    @property
    def trouble(self) -> str | None:
        return self._publisher.trouble

    def sweep(self, open_tries: Collection[int]) -> None:
        """Do nothing, as it keeps nothing on the engine's machine."""

    def start(self, attempt: Try, launch: Launch) -> None:
        self._to_offer.append((attempt, launch))  # the next refresh offers all of them in one transaction

    def refresh(self, open_tries: Collection[int]) -> float | None:
        """Read the offers and write the new ones. The longer nothing changes, the slower it polls."""
        earlier_offers = self._offers
        now = time.monotonic()
        self._read_offers(now)
        self._write_offers()
        self._excuse_outage()
        if earlier_offers.keys() != self._offers.keys():
            self._offers_changed_at = now
        seconds = (now - self._offers_changed_at) / 4
        return min(max(seconds, _QUICKEST_POLL_SECONDS), _SLOWEST_POLL_SECONDS)

    def poll(self, attempt: Try) -> Result | Running | None:
        offer = self._offers.get(attempt.id)
        if offer is None:
            return None
        if offer.result is not None:
            return Result.from_json(offer.result)
        if offer.worker is not None:
            self._check_heartbeat(offer)
        elif attempt.signaled_at:  # no worker can claim it any more
            return Result(reason=attempt.stop_reason)
        else:
            self._remind_workers(attempt, offer)
        return Running(offer.claimed_at)

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """Do nothing, as the worker reads the stop from the try's row."""

    def forget(self, attempt: Try) -> None:
        self._watches.pop(attempt.id, None)

    def abandon(self) -> None:
        """Do nothing, as an engine on any host can adopt the tries on workers."""

    def close(self) -> None:
        self._publisher.close()

    def _watch_of(self, try_id: int) -> _Watch:
        return self._watches.setdefault(try_id, _Watch())

    def _read_offers(self, now: float) -> None:
        """Read the offers and, once a second, which groups have a worker."""
        with self._store.glance() as db:
            self._offers = remote.offers(db)
            if now - self._workers_read_at > 1:
                workers = remote.workers_seen_since(db, self._clock() - MINUTE)
                self._groups_with_workers = {worker.resource_group for worker in workers}
                self._workers_read_at = now

    def _write_offers(self) -> None:
        """Commit an offer for each try that has none, and only then publish its token."""
        started, self._to_offer = self._to_offer, []
        fresh = [
            (secrets.token_hex(16), attempt, launch)
            for attempt, launch in started
            if attempt.id not in self._offers
        ]
        if not fresh:
            return
        with self._transactions.write(announce=False) as tx:
            lease = tx.settings.lease
            remote.withdraw_ended(tx.db)
            remote.offer(tx.db, [(token, launch) for token, _, launch in fresh], lease)
        for token, attempt, _launch in fresh:
            self._offers[attempt.id] = remote.Offer(attempt.id, token)
            self._publish(attempt, token)

    def _excuse_outage(self) -> None:
        """Restart every lease after a gap. No worker could write a heartbeat while the store was away."""
        if time.monotonic() - self._refreshed_at > _BLIND_SECONDS:
            for watch in self._watches.values():
                watch.changed_at = time.monotonic()
        self._refreshed_at = time.monotonic()

    def _check_heartbeat(self, offer: remote.Offer) -> None:
        """Give up a claimed try whose worker has been silent for longer than its lease."""
        watch = self._watch_of(offer.try_id)
        now = time.monotonic()
        if offer.beats != watch.beats:
            watch.beats = offer.beats
            watch.changed_at = now
        elif now - watch.changed_at > LOST_AFTER_SECONDS:
            with self._store.write(announce=False) as (db, _):
                remote.give_up(db, offer)

    def _remind_workers(self, attempt: Try, offer: remote.Offer) -> None:
        """Publish an unclaimed try again, less and less often, as its message may have been lost."""
        watch = self._watch_of(attempt.id)
        now = time.monotonic()
        watch.changed_at = now  # its lease starts only when it is claimed
        patience = _REPUBLISH_SECONDS * min(watch.publications, _MOST_BACK_OFF)
        if attempt.resource_group in self._groups_with_workers and now - watch.published_at > patience:
            self._publish(attempt, offer.token)

    def _publish(self, attempt: Try, token: str) -> None:
        watch = self._watch_of(attempt.id)
        watch.published_at = time.monotonic()
        watch.publications += 1
        self._publisher.publish(token, attempt.resource_group)
