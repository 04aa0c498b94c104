"""Finding the PostgreSQL sessions that hold up a writer, and ending those whose client stands still.

The server's own limits miss a client that stalls within a statement, as amid the rows of an insert.
"""

import logging
import os
import re
import socket
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select, text
from sqlalchemy.exc import DBAPIError

from batchdeck.store import failures
from batchdeck.store.holders import Holder, command_name

LOCK_KEY = 20260301

_SESSIONS = """
    SELECT pid, application_name, state_change, wait_event_type = 'Client'
    FROM pg_stat_activity
    WHERE datname = current_database()
"""
_WITH_LOCK = text(f"""{_SESSIONS}
    AND pid IN (
        SELECT pid FROM pg_locks
        WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = {LOCK_KEY}
    )
""")
_IN_THE_WAY = text(f"""{_SESSIONS}
    AND starts_with(application_name, '`batchdeck')
    AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted)
""")
# Follows the waits from one session to those at their end, which wait for no one. Autovacuum has no user.
_AT_END_OF_WAITS = text(f"""
    WITH RECURSIVE awaited(pid) AS (
        SELECT unnest(pg_blocking_pids(:pid))
        UNION SELECT unnest(pg_blocking_pids(pid)) FROM awaited
    )
    {_SESSIONS}
    AND pid IN (SELECT pid FROM awaited) AND pg_blocking_pids(pid) = '{{}}' AND usename IS NOT NULL
    ORDER BY pid
""")
_CANCEL_WAIT = text("""
    SELECT pg_cancel_backend(pid) FROM pg_stat_activity
    WHERE pid = :pid AND wait_event_type = 'Lock' AND query_start < now() - make_interval(secs => :seconds)
""")

log = logging.getLogger("batchdeck")


class Session(NamedTuple):
    """What the server shows of a session. Another role's is partly hidden."""

    pid: int
    client: str
    last_heard_at: datetime | None
    waits_for_client: bool | None

    @property
    def is_batchdeck(self) -> bool:
        return self.client.startswith("`batchdeck")

    @property
    def holder(self) -> Holder:
        return Holder(f"{self.client or 'Another program'} (PostgreSQL session {self.pid})")


def own_name() -> str:
    """Return what others are told of this process, in characters that are safe between quotes."""
    command = command_name(sys.orig_argv) or "batchdeck"
    name = f"`{command}`, pid {os.getpid()} on {socket.gethostname()}"
    return re.sub(r"[^\w `,.-]", "?", name, flags=re.ASCII)[:63]


def sessions_with_lock(db: Connection) -> list[Session]:
    return [Session(*row) for row in db.execute(_WITH_LOCK)]


def sessions_in_the_way(db: Connection) -> list[Session]:
    """Return Batchdeck's own sessions that another session waits for."""
    return [Session(*row) for row in db.execute(_IN_THE_WAY)]


def blockers_of(db: Connection, waiter: Session) -> list[Session]:
    """Return the sessions that it waits for in the end, perhaps behind others."""
    return [Session(*row) for row in db.execute(_AT_END_OF_WAITS, {"pid": waiter.pid})]


def cancel_wait(db: Connection, waiter: Session, after_seconds: float) -> None:
    """Make its statement fail, if that is so old and still waits for a lock."""
    db.execute(_CANCEL_WAIT, {"pid": waiter.pid, "seconds": after_seconds})


class StallWatch:
    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._still_since: dict[Session, float] = {}

    def end_stalled(self, db: Connection, sessions: Sequence[Session]) -> None:
        """End those that have waited for their client, unchanged, at every look for long enough."""
        now = time.monotonic()
        self._still_since = {
            session: self._still_since.get(session, now) for session in sessions if session.waits_for_client
        }
        for session, since in self._still_since.items():
            if now - since >= self._stall_seconds:
                self._still_since[session] = now
                _end(db, session)


def _end(db: Connection, session: Session) -> None:
    name = session.holder.name
    try:
        db.execute(select(func.pg_terminate_backend(session.pid)))
    except DBAPIError as error:
        if not failures.is_not_permitted(error):
            raise
        log.warning("%s stands still and holds up the store, but this user may not end it.", name)
    else:
        log.warning("%s stood still and held up the store, so its transaction was ended.", name)
