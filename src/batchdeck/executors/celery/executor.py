"""Tries on Celery workers. The store holds the truth; a message only says which try to claim."""

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass

from batchdeck.executors.base import Running
from batchdeck.executors.celery.broker import Publisher
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.nodes import Launch, Result, Try
from batchdeck.model.times import MINUTE, SECOND
from batchdeck.store import remote
from batchdeck.store.transactions import Transactions

_GRACE_SECONDS = 5  # after a lease, for the watchdog to kill the try, even if it must be started anew
_COUNT_SECONDS = 1
_REPUBLISH_SECONDS = 3
_MOST_BACK_OFF = 10  # times _REPUBLISH_SECONDS
_BLIND_SECONDS = 3  # a longer gap between two counts may hide an outage
_QUICKEST_POLL_SECONDS = 0.008
_SLOWEST_POLL_SECONDS = 0.2


@dataclass
class _Tracking:
    """What the engine has seen of one offer, on its own monotonic clock."""

    beats: int | None = None
    silence: float = 0.0  # seconds since the last beat in which the store would have taken one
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
        self._to_cancel: set[int] = set()
        self._offers: dict[int, remote.Offer] = {}  # by try
        self._tracked: dict[int, _Tracking] = {}  # by try
        self._groups_with_workers: set[str] = set()
        self._workers_read_at = 0.0
        self._counted_at = 0.0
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
        try:
            self._cancel_offers()
            self._read_offers(now)
            self._write_offers()
            self._count_silence()
        except StoreUnavailable:
            self._counted_at = 0.0  # so the time until the next count is no one's silence
            raise
        if earlier_offers.keys() != self._offers.keys():
            self._offers_changed_at = now
        quiet_seconds = now - self._offers_changed_at
        return min(max(quiet_seconds / 4, _QUICKEST_POLL_SECONDS), _SLOWEST_POLL_SECONDS)

    def poll(self, attempt: Try) -> Result | Running | None:
        offer = self._offers.get(attempt.id)
        if offer is None:
            return None
        if offer.result is not None:
            return Result.from_json(offer.result)
        if offer.worker is None:
            self._remind_workers(attempt, offer)
        return Running(since=None)  # only the worker knows when the try ends, so it keeps the timeout

    def progress_of(self, attempt: Try) -> remote.StoredLog:
        return remote.StoredLog(self._store, remote.progress_key(attempt.id))

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """Have the next refresh cancel an unclaimed try. A worker reads the stop from the try's row."""
        offer = self._offers.get(attempt.id)
        if offer and offer.worker is None and offer.result is None:
            self._to_cancel.add(attempt.id)

    def forget(self, attempt: Try) -> None:
        self._tracked.pop(attempt.id, None)

    def close(self) -> None:
        self._publisher.close()

    def _tracking_of(self, try_id: int) -> _Tracking:
        return self._tracked.setdefault(try_id, _Tracking())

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
            self._offers[attempt.id] = remote.Offer(attempt.id, token, lease)
            self._publish(attempt, token)

    def _cancel_offers(self) -> None:
        try_ids, self._to_cancel = self._to_cancel, set()
        if try_ids:
            with self._store.write_apart() as db:
                remote.cancel_unclaimed(db, try_ids)

    def _count_silence(self) -> None:
        """Give up the tries whose workers have been silent for their lease, while they could have written."""
        now = time.monotonic()
        seconds = now - self._counted_at
        if seconds < _COUNT_SECONDS:
            return
        self._counted_at = now
        silent = self._silent_offers()
        if not silent:
            return
        with self._store.write_apart() as db:
            remote.check_writable(db)  # if this fails, so did their heartbeats
            if seconds > _BLIND_SECONDS:
                return
            for offer in silent:
                tracking = self._tracking_of(offer.try_id)
                tracking.silence += seconds
                if tracking.silence > offer.lease / SECOND + _GRACE_SECONDS:
                    remote.give_up(db, offer)

    def _silent_offers(self) -> list[remote.Offer]:
        """Return the claimed offers that have had no beat since the last call."""
        silent = []
        for offer in self._offers.values():
            if offer.worker is None or offer.result is not None:
                continue
            tracking = self._tracking_of(offer.try_id)
            if offer.beats == tracking.beats:
                silent.append(offer)
            else:
                tracking.beats = offer.beats
                tracking.silence = 0.0
                tracking.publications = 1  # if it is given back, it is soon published again
        return silent

    def _remind_workers(self, attempt: Try, offer: remote.Offer) -> None:
        """Publish an unclaimed try again, less and less often, as its message may have been lost."""
        tracking = self._tracking_of(attempt.id)
        now = time.monotonic()
        patience = _REPUBLISH_SECONDS * min(tracking.publications, _MOST_BACK_OFF)
        if attempt.resource_group in self._groups_with_workers and now - tracking.published_at > patience:
            self._publish(attempt, offer.token)

    def _publish(self, attempt: Try, token: str) -> None:
        tracking = self._tracking_of(attempt.id)
        tracking.published_at = time.monotonic()
        tracking.publications += 1
        self._publisher.publish(token, attempt.resource_group)
