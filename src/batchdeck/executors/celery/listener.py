"""A worker's end of the broker: Celery's own worker, which receives tokens and notices a silent link."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from batchdeck.executors.celery.broker import PATIENCE_SECONDS, TASK, celery_app

_CHECK_SECONDS = 1


class Listener:
    def __init__(self, broker: str, queue: str) -> None:
        self._app = celery_app(broker)
        self._queue = queue
        self._checked_at = -math.inf

    @property
    def is_connected(self) -> bool:
        return time.monotonic() - self._checked_at < PATIENCE_SECONDS

    def run(self, name: str, on_token: Callable[[str], None], on_shutdown: Callable[[], None]) -> None:
        """Receive tokens until TERM. `on_shutdown` comes at once, while leaving the broker may take time."""
        from celery import bootsteps, signals

        @self._app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
        def receive(token: str) -> None:
            on_token(str(token))

        check = self._check

        class LinkCheck(bootsteps.StartStopStep):  # type: ignore[misc]
            """Celery starts this step each time that it has connected, and stops it when the link breaks."""

            requires = ("celery.worker.consumer.tasks:Tasks",)
            timer: Any = None

            def start(self, consumer: Any) -> None:
                check(consumer.connection)
                self.timer = consumer.timer.call_repeatedly(_CHECK_SECONDS, check, (consumer.connection,))

            def stop(self, consumer: Any) -> None:
                if self.timer:
                    self.timer.cancel()

        self._app.steps["consumer"].add(LinkCheck)
        signals.worker_shutting_down.connect(lambda **_: on_shutdown(), weak=False)
        consumer = self._app.Worker(
            pool="solo",
            queues=[self._queue],
            hostname=name,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            redirect_stdouts=False,
        )
        with suppress(SystemExit):
            consumer.start()

    def _check(self, connection: Any) -> None:
        """Note that the link works. Over a silent one this raises, and Celery connects anew.

        AMQP has heartbeats, which Celery checks. Redis has none, so it is asked something.
        """
        if connection.transport.driver_type == "redis":
            with connection.default_channel.conn_or_acquire() as client:  # not the one that awaits tokens
                client.ping()
        self._checked_at = time.monotonic()
