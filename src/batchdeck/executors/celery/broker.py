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
PATIENCE_SECONDS = 4  # with a broker that does not answer
_SETTINGS_FRESH_SECONDS = 3

log = logging.getLogger("batchdeck")


def queue_name(identity: str, group: str) -> str:
    """Return the name of a group's queue. It holds the home's identity, as homes may share a broker."""
    return f"batchdeck.{identity[:12]}.{group}"


def celery_app(broker: str) -> Any:
    broker_url, tls = verified(broker)
    app = _app_without_outside_settings(broker_url)
    app.conf.update(
        broker_use_ssl=tls,
        # A lost message is harmless, as the engine offers its try again.
        task_ignore_result=True,
        task_publish_retry=False,
        task_default_delivery_mode="transient",
        # A worker notices a silent broker soon, and never stops trying to reach it.
        broker_heartbeat=PATIENCE_SECONDS,
        broker_connection_timeout=PATIENCE_SECONDS,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options=_transport_options(broker_url),
        worker_cancel_long_running_tasks_on_connection_loss=True,  # it has none; this spares a warning
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=0,  # no limit, as a token takes no place until it is claimed
    )
    return app


def _app_without_outside_settings(broker_url: str) -> Any:
    """Return an app that ignores the variables which configure Celery, such as $CELERY_BROKER_URL.

    Those are for the user's own Celery, and stay in the environment because nodes may need them.
    """
    try:
        from celery import Celery
        from celery.loaders.app import AppLoader
    except ModuleNotFoundError:
        raise InvalidInput(
            "The executor celery needs its library; install Batchdeck with the extra `celery`."
        ) from None

    class Loader(AppLoader):  # type: ignore[misc]
        def read_configuration(self) -> None:
            """Read no $CELERY_CONFIG_MODULE."""

    class App(Celery):  # type: ignore[misc]
        backend_cls = "disabled"

        def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_read(url or broker_url, **options)

        def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_write(url or broker_url, **options)

    return App("batchdeck", broker=broker_url, loader=Loader, fixups=[], set_as_current=False)


def _transport_options(url: str) -> dict[str, object]:
    """Return the options without which a silent link would be waited for, or written to, for ever."""
    if "amqp" in url.partition("://")[0]:
        return {"confirm_publish": True, "read_timeout": PATIENCE_SECONDS, "write_timeout": PATIENCE_SECONDS}
    return {
        "ack_emulation": False,  # the engine offers a lost message's try again
        "socket_timeout": PATIENCE_SECONDS,
        "socket_connect_timeout": PATIENCE_SECONDS,
    }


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
        self._producer: Any = None
        self._destination = _Destination()
        self._settings_read_at = 0.0
        threading.Thread(target=self._run, name="batchdeck-broker", daemon=True).start()

    def publish(self, token: str, group: str) -> None:
        self._outbox.put(_Message(token, group))

    def close(self) -> None:
        self._outbox.put(None)

    def _run(self) -> None:
        try:
            self._send_until_closed()
        finally:
            self._disconnect()

    def _send_until_closed(self) -> None:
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
        if self._producer is None:  # not from Celery's pool, which would keep a broken connection
            connection = self._app.connection_for_write(transport_options={"max_retries": 0})
            self._producer = self._app.amqp.Producer(connection, auto_declare=False)
        self._app.send_task(
            TASK,
            [message.token],
            queue=queue_name(self._destination.identity, message.group),
            producer=self._producer,
            ignore_result=True,
            timeout=PATIENCE_SECONDS,
            confirm_timeout=PATIENCE_SECONDS,
        )

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.connection.collect()  # unlike `close`, this waits for no answer

    def _follow_settings(self) -> None:
        """Connect to the broker that the settings name, which a deploy may have changed."""
        with self._transactions.read() as tx:
            url = url_of(tx.home, tx.settings.broker or Address())
            destination = _Destination(url, tx.state.identity or "")
        self._settings_read_at = time.monotonic()
        if self._app is None or destination != self._destination:
            self._disconnect()
            self._app = celery_app(destination.url)
            self._destination = destination

    def _note_failure(self, error: Exception) -> None:
        cause = error if isinstance(error, InvalidInput) else type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            cause = "its certificate is not trusted; name its authority with ?ssl_ca_certs=FILE"
        self.trouble = f"The broker cannot be reached ({cause}); tries wait for it."
        self._disconnect()
        self._app = None
        log.warning(self.trouble)
