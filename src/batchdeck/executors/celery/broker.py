"""The broker, which only tells workers which try to claim. A message may be lost or come twice."""

import logging
import queue
import threading
import time
from typing import Any, NamedTuple

from batchdeck.executors.celery.tls import verified
from batchdeck.home.secrets import url_of
from batchdeck.model.errors import InvalidInput
from batchdeck.model.settings import Address
from batchdeck.store.transactions import Transactions

TASK = "batchdeck.claim"
_SETTINGS_FRESH_SECONDS = 3

log = logging.getLogger("batchdeck")


def queue_name(identity: str, group: str) -> str:
    """Return the name of a group's queue. It holds the home's identity, as homes may share a broker."""
    return f"batchdeck.{identity[:12]}.{group}"


def celery_app(broker: str) -> Any:
    try:
        from celery import Celery
    except ModuleNotFoundError:
        raise InvalidInput(
            "The executor celery needs its library; install Batchdeck with the extra `celery`."
        ) from None
    url, tls = verified(broker)
    app = Celery("batchdeck", broker=url, set_as_current=False)
    app.conf.update(
        broker_use_ssl=tls,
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


class _Message(NamedTuple):
    token: str
    group: str


class _Destination(NamedTuple):
    url: str = ""
    identity: str = ""  # of the home


class Publisher:
    """Sends messages from a thread of its own, so that a slow broker never holds up the engine.

    A message that cannot be sent is dropped: its try stays unclaimed, and is published again.
    """

    def __init__(self, transactions: Transactions) -> None:
        self.trouble: str | None = None
        self._transactions = transactions
        self._outbox: queue.SimpleQueue[_Message | None] = queue.SimpleQueue()  # None ends the thread
        self._app: Any = None
        self._destination = _Destination()
        self._settings_read_at = 0.0
        threading.Thread(target=self._run, name="batchdeck-broker", daemon=True).start()

    def publish(self, token: str, group: str) -> None:
        self._outbox.put(_Message(token, group))

    def close(self) -> None:
        self._outbox.put(None)

    def _run(self) -> None:
        while message := self._outbox.get():
            try:
                self._send(message)
                self.trouble = None
            except Exception as error:  # each transport has errors of its own
                self._note_failure(error)
                while not self._outbox.empty():  # the rest would fail too
                    if self._outbox.get() is None:
                        return

    def _send(self, message: _Message) -> None:
        if self._app is None or time.monotonic() - self._settings_read_at > _SETTINGS_FRESH_SECONDS:
            self._follow_settings()
        name = queue_name(self._destination.identity, message.group)
        self._app.send_task(TASK, [message.token], queue=name, ignore_result=True)

    def _follow_settings(self) -> None:
        """Connect to the broker that the settings name, which a deploy may have changed."""
        with self._transactions.read() as tx:
            url = url_of(tx.home, tx.settings.broker or Address())
            destination = _Destination(url, tx.state.identity or "")
        self._settings_read_at = time.monotonic()
        if self._app is None or destination != self._destination:
            self._app = celery_app(destination.url)
            self._destination = destination

    def _note_failure(self, error: Exception) -> None:
        cause = error if isinstance(error, InvalidInput) else type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            cause = "its certificate is not trusted; name its authority with ?ssl_ca_certs=FILE"
        self.trouble = f"The broker cannot be reached ({cause}); tries wait for it."
        self._app = None
        log.warning(self.trouble)
