"""The life of a `serve`: waiting for the engine, being it, and seeing its tries out when it has lost it."""

import logging
import threading
import time
from contextlib import ExitStack, suppress

from batchdeck.engine.epochs import EngineElsewhere
from batchdeck.engine.executors import Executors
from batchdeck.engine.hosting import Host
from batchdeck.engine.reporting import Reporter
from batchdeck.engine.standby import LOOK_SECONDS, Standby
from batchdeck.executors.waker import Waker
from batchdeck.home.locks import STANDBY_LOCK, holding
from batchdeck.home.paths import Home
from batchdeck.model.endings import Ending
from batchdeck.model.errors import BatchdeckError, OlderReleaseRuns, StoreUnavailable
from batchdeck.model.text import count
from batchdeck.operations.context import Context
from batchdeck.operations.queries.engine import is_idle

log = logging.getLogger("batchdeck")


def open_after_older_release(home: Home, *, joining: bool) -> Context:
    """Open the home. If an older release still runs on its store, stand by until that has ended."""
    try:
        return Context.open(home, joining=joining)
    except OlderReleaseRuns as error:
        log.warning("%s Standing by.", error)
    with holding(home.state / STANDBY_LOCK, shared=True):  # a dashboard that sees this lock yields
        while True:
            time.sleep(0.2)
            with suppress(OlderReleaseRuns):
                return Context.open(home, joining=joining)


class Server:
    def __init__(self, context: Context, host: Host, *, until_idle: bool, standby: bool) -> None:
        self._context = context
        self._host = host
        self._until_idle = until_idle
        self._ending = threading.Event()
        self._reporter = Reporter(context.transactions, Executors(context.transactions, Waker()).get)
        self._standby: Standby | None = None
        if standby:
            self._standby = Standby(context.transactions, host, self._reporter)

    def stop(self) -> None:
        """End whatever it is doing. This is safe from a signal handler."""
        self._ending.set()
        self._host.stop()

    def take_engine(self, *, at_once: bool = False) -> bool:
        """Become the engine. Return False if told to end first, or if the other engine meets `until_idle`.

        With `at_once`, not even a standby waits for another host.
        """
        if self._standby and not at_once:
            with holding(self._context.home.state / STANDBY_LOCK, shared=True), self._reporter.timekeeper():
                return self._standby.wait(self._ending)
        try:
            return self._wait_for_lock()
        except EngineElsewhere:
            self._see_tries_out()
            raise

    def run(self) -> Ending:
        """Be the engine until it ends. A standby that is fenced stands by again."""
        while True:
            if self._ending.is_set():
                self._host.stop()
            if not self._until_idle:
                log.info("The engine of %s is running.", self._context.home.root)
            outcome = self._host.run()
            if outcome != Ending.FENCED:
                return outcome
            if not self._standby:
                self._see_tries_out()
                raise BatchdeckError("Another engine has taken over, so this one has ended.")
            log.warning("Another engine has taken over.")
            if not self.take_engine():
                return outcome

    def _wait_for_lock(self) -> bool:
        if self._host.start():
            return True
        log.info("Another engine is running; standing by.")
        with ExitStack() as stack:
            if not self._until_idle:  # a dashboard that sees this lock yields
                stack.enter_context(holding(self._context.home.state / STANDBY_LOCK, shared=True))
            while not self._ending.wait(0.2):
                if self._host.start():
                    return True
                if self._until_idle and is_idle(self._context):
                    break
        return False

    def _see_tries_out(self) -> None:
        """Report on the tries that are stranded here, until none is left."""
        last_said = ""
        with self._reporter.timekeeper():
            while sentence := self._report():
                if sentence != last_said:
                    log.info(sentence)
                    last_said = sentence
                if self._ending.wait(LOOK_SECONDS):
                    return

    def _report(self) -> str | None:
        """Make one round, and return a sentence on why another is needed, if it is."""
        try:
            left = self._reporter.step()
        except (StoreUnavailable, OSError) as error:
            return f"{error} Trying again."
        if not left:
            return None
        return f"The engine is on another host; seeing out {count(left, 'try')} left here."
