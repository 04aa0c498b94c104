"""Giving up a PostgreSQL connection that answers nothing, as behind a proxy that hangs.

TCP cannot tell, as the proxy still acknowledges. Nor can a plain time limit, as a statement may be slow.
So after a silence, a new connection asks the server whether it is working for this process.
"""

import logging
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import psycopg

_IS_AT_WORK = """
    SELECT count(*) > 0 FROM pg_stat_activity
    WHERE application_name IN (%s, current_setting('application_name'))
    AND pid <> pg_backend_pid()
    AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
    AND coalesce(xact_start, query_start) < now() - make_interval(secs => %s)
"""

log = logging.getLogger("batchdeck")

_Steps = Generator[Any, Any, Any]


class _WatchedConnection(psycopg.Connection[Any]):
    silent_seconds: float
    is_worth_waiting: Callable[[], bool]

    def wait(self, gen: _Steps, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watching(gen), *args, **kwargs)

    def _watching(self, steps: _Steps) -> _Steps:
        """Pass on psycopg's steps. It resumes them ten times a second, with 0 if the socket is not ready."""
        heard_at = time.monotonic()
        is_hopeless = False
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready:
                    heard_at = time.monotonic()
                    is_hopeless = False
                elif is_hopeless:  # one round later, as the answer may have come while the server was asked
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"it answered nothing for {self.silent_seconds:g} seconds")
                elif time.monotonic() - heard_at >= self.silent_seconds:
                    is_hopeless = not self.is_worth_waiting()
                    heard_at = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as finished:
            return finished.value


class Deadline:
    def __init__(self, place: str, own_name: str, silent_seconds: float) -> None:
        self._place = place
        self._own_name = own_name
        self._silent_seconds = silent_seconds

    def connect(self, parameters: dict[str, Any]) -> psycopg.Connection[Any]:
        """Return a connection that fails when it is silent while the server does nothing for it."""
        return self._open(parameters, lambda: self._is_worth_waiting(parameters))

    def _open(self, parameters: dict[str, Any], is_worth_waiting: Callable[[], bool]) -> _WatchedConnection:
        connection = _WatchedConnection.connect(**parameters)
        connection.silent_seconds = self._silent_seconds
        connection.is_worth_waiting = is_worth_waiting
        return connection

    def _is_worth_waiting(self, parameters: dict[str, Any]) -> bool:
        try:
            if self._is_server_at_work(parameters):
                return True
        except psycopg.errors.ConnectionTimeout:
            pass  # the whole link is silent
        except psycopg.Error as error:
            # A server or pooler that has no room for one more may well be working.
            cause = str(error).partition("\n")[0]
            log.warning("Waiting: the store at %s does not answer, nor say why: %s", self._place, cause)
            return True
        log.warning("A connection to the store at %s answers nothing, so it is given up.", self._place)
        return False

    def _is_server_at_work(self, parameters: dict[str, Any]) -> bool:
        with closing(self._open(parameters | {"autocommit": True}, lambda: False)) as asking:
            [(is_at_work,)] = asking.execute(_IS_AT_WORK, [self._own_name, self._silent_seconds / 2])
            return bool(is_at_work)
