"""Tries on Celery workers. The store holds the truth; a message only says which try to claim."""

import logging
import queue
import secrets
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from batchdeck.executors.base import Running
from batchdeck.home.secrets import url_of
from batchdeck.model.errors import InvalidInput
from batchdeck.model.nodes import Launch, Result, Try
from batchdeck.model.settings import Address
from batchdeck.store import remote
from batchdeck.store.transactions import Transactions

TASK = "batchdeck.claim"
LEASE_SECONDS = 15  # a worker kills its tries when it has not written a heartbeat for this long
LOST_AFTER_SECONDS = LEASE_SECONDS + 10
_REPUBLISH_SECONDS = 3
_BLIND_SECONDS = 3
_QUICKEST_POLL_SECONDS = 0.008

log = logging.getLogger("batchdeck")


def queue_name(identity: str, group: str) -> str:
    """Homes may share a broker."""
    return f"batchdeck.{identity[:12]}.{group}"


def celery_app(broker: str) -> Any:
    try:
        from celery import Celery
    except ModuleNotFoundError:
        raise InvalidInput(
            "The executor celery needs its library; install Batchdeck with the extra `celery`."
        ) from None
    app = Celery("batchdeck", broker=broker, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        broker_heartbeat=None,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=0,
        broker_transport_options={"ack_emulation": False},  # the engine offers a lost message's try again
    )
    return app


@dataclass
class _Watch:
    beats: int = 0
    changed_at: float = field(default_factory=time.monotonic)
    published_at: float = 0.0
    publications: int = 0


class CeleryExecutor:
    def __init__(self, transactions: Transactions) -> None:
        self.origin = "celery"
        self._transactions, self._store, self._clock = transactions, transactions.store, transactions.clock
        self._offers: dict[int, remote.Offer] = {}
        self._staffed: set[str] = set()
        self._watches: dict[int, _Watch] = {}
        self._fresh: list[tuple[Try, Launch]] = []
        self._refreshed_at = self._changed_at = self._staff_seen_at = 0.0
        self._outbox: queue.SimpleQueue[tuple[str, str] | None] = queue.SimpleQueue()
        self.trouble: str | None = None
        threading.Thread(target=self._publish, name="batchdeck-broker", daemon=True).start()

    def start(self, attempt: Try, launch: Launch) -> None:
        self._fresh.append((attempt, launch))  # the next refresh offers all of them in one transaction

    def refresh(self, open_tries: Collection[int]) -> float | None:
        before, now = self._offers, time.monotonic()
        with self._store.glance() as db:
            self._offers = remote.offers(db)
            if now - self._staff_seen_at > 1:
                present = remote.workers_seen_since(db, self._clock() - 60_000)
                self._staffed, self._staff_seen_at = {worker.resource_group for worker in present}, now
        self._write_offers()
        # No worker could write a heartbeat while the store was away, so that time does not count.
        if time.monotonic() - self._refreshed_at > _BLIND_SECONDS:
            for watch in self._watches.values():
                watch.changed_at = time.monotonic()
        self._refreshed_at = time.monotonic()
        if before.keys() != self._offers.keys():
            self._changed_at = now
        return min(max((now - self._changed_at) / 4, _QUICKEST_POLL_SECONDS), 0.2)

    def poll(self, attempt: Try) -> Result | Running | None:
        if (offer := self._offers.get(attempt.id)) is None:
            return None
        if offer.result is not None:
            return Result.from_json(offer.result)
        watch, now = self._watches.setdefault(attempt.id, _Watch()), time.monotonic()
        if offer.worker is None:
            if attempt.signaled_at:  # no worker can claim it any more
                return Result(reason=attempt.stop_reason)
            watch.changed_at = now
            patience = _REPUBLISH_SECONDS * min(watch.publications, 10)
            if attempt.resource_group in self._staffed and now - watch.published_at > patience:
                self._send(attempt, offer.token)
        elif offer.beats != watch.beats:
            watch.beats, watch.changed_at = offer.beats, now
        elif now - watch.changed_at > LOST_AFTER_SECONDS:
            with self._store.write(announce=False) as (db, _):
                remote.give_up(db, offer)
        return Running(offer.claimed_at)

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """The worker reads the stop from the try's row."""

    def forget(self, attempt: Try) -> None:
        self._watches.pop(attempt.id, None)

    def sweep(self, open_tries: Collection[int]) -> None:
        """Do nothing, as it keeps nothing on the engine's machine."""

    def abandon(self) -> None:
        """Do nothing, as an engine on any host can adopt the tries on workers."""

    def _broker(self) -> tuple[str, str]:
        with self._transactions.read() as tx:
            return url_of(tx.home, tx.settings.broker or Address()), tx.state.identity or ""

    def close(self) -> None:
        self._outbox.put(None)

    def _write_offers(self) -> None:
        fresh = [(attempt, launch) for attempt, launch in self._fresh if attempt.id not in self._offers]
        tokens, self._fresh = [secrets.token_hex(16) for _ in fresh], []
        if not fresh:
            return
        with self._store.write(announce=False) as (db, _):
            remote.withdraw_ended(db)
            remote.offer(db, [(token, launch) for token, (_, launch) in zip(tokens, fresh, strict=True)])
        for token, (attempt, _) in zip(tokens, fresh, strict=True):
            self._offers[attempt.id] = remote.Offer(attempt.id, token)
            self._send(attempt, token)

    def _send(self, attempt: Try, token: str) -> None:
        watch = self._watches.setdefault(attempt.id, _Watch())
        watch.published_at, watch.publications = time.monotonic(), watch.publications + 1
        self._outbox.put((token, attempt.resource_group))

    def _publish(self) -> None:
        """A message that cannot be sent is dropped: its try stays unclaimed, and is published again."""
        app, known, checked_at = None, ("", ""), 0.0
        while message := self._outbox.get():
            token, group = message
            try:
                may_have_changed = time.monotonic() - checked_at > _REPUBLISH_SECONDS  # by a deploy
                if app is None or may_have_changed:
                    current, checked_at = self._broker(), time.monotonic()
                    app, known = app if app and current == known else celery_app(current[0]), current
                app.send_task(TASK, [token], queue=queue_name(known[1], group), ignore_result=True)
                self.trouble = None
            except Exception as error:  # each transport has errors of its own
                cause = error if isinstance(error, InvalidInput) else type(error).__name__
                self.trouble, app = f"The broker cannot be reached ({cause}); tries wait for it.", None
                log.warning(self.trouble)
                while not self._outbox.empty():
                    if self._outbox.get() is None:
                        return
