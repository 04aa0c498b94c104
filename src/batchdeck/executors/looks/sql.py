"""Asking a database, in a transaction that cannot write and is always rolled back."""

import os
import re
from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock, Timer
from typing import Any, NamedTuple

from sqlalchemy import Connection

from batchdeck.executors.looks.interruptions import Interruption
from batchdeck.executors.looks.questions import ARRIVED, Answer, Question, not_yet
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.params import ParamType
from batchdeck.nodes.database.backends import BACKENDS
from batchdeck.nodes.database.backends.base import Backend
from batchdeck.nodes.database.connections import engine_for, read_url
from batchdeck.nodes.database.scripts.queries import only_query
from batchdeck.nodes.database.scripts.statements import Statement, split

_LINGER_SECONDS = 1
_ZERO = re.compile(r"[-+]?[$€£¥]?\s?0+(?:[.,]0*)?\s?[$€£¥]?")  # as text, which is how money arrives


class _Session(NamedTuple):
    backend: Backend
    connection: Connection


class _Sessions:
    """The sessions with one database. Looks that follow closely share them, and then they are closed."""

    def __init__(self, name: str, url: str, home: str) -> None:
        self.url = read_url(name, url, Path(home))
        self.kind = self.url.get_backend_name()
        self._name = name
        self._backend_class = BACKENDS.get(self.kind, Backend)
        self._engine = engine_for(name, self.url, self._backend_class.connect_defaults)
        self._lock = Lock()
        self._idle: list[_Session] = []
        self._closing: Timer | None = None

    def take(self) -> _Session:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        backend = self._backend_class(self._engine)
        try:
            connection = self._engine.connect()
            backend.set_up(connection)
        except backend.errors as error:
            raise BatchdeckError(f'cannot connect to "{self._name}": {backend.explain(error)}') from None
        return _Session(backend, connection)

    def give_back(self, session: _Session) -> None:
        with self._lock:
            self._idle.append(session)
            if self._closing is None:
                self._closing = Timer(_LINGER_SECONDS, self._close_idle)
                self._closing.start()

    def _close_idle(self) -> None:
        with self._lock:
            idle, self._idle, self._closing = self._idle, [], None
        for session in idle:
            session.connection.invalidate()


_sessions_with = lru_cache(maxsize=256)(_Sessions)
_creating = Lock()


def ask(question: Question, interruption: Interruption) -> Answer:
    config = question.config["sql"]
    with _creating:
        sessions = _sessions_with(config["connection"], question.url, question.home)
    if _lacks_its_file(sessions):  # connecting would create it
        return not_yet("has no database file yet")
    source = config["file"] or "query"
    query = only_query(split(config["query"], question.params, backend=sessions.kind, source=source))
    query = query.with_types({name: ParamType(word) for name, word in question.param_types.items()})

    session = sessions.take()
    try:
        with interruption.by(partial(session.backend.interrupt, session.connection)):
            row = _first_row(session, query)
    except Exception:
        session.connection.invalidate()
        raise
    sessions.give_back(session)
    return _answer_in(row)


def _lacks_its_file(sessions: _Sessions) -> bool:
    file = sessions.url.database
    if sessions.kind != "sqlite" or file in (None, "", ":memory:"):
        return False
    return not os.path.exists(str(file).removeprefix("file:"))


def _first_row(session: _Session, query: Statement) -> Sequence[Any] | None:
    backend, connection = session
    try:
        backend.begin_reading(connection)
        with backend.checking(connection, query):
            cursor = connection.connection.cursor()
            backend.send(connection, cursor, query)
            row = cursor.fetchone() if cursor.description else None
            cursor.close()
        connection.connection.rollback()
    except backend.errors as error:
        raise BatchdeckError(backend.explain(error)) from None
    return row


def _answer_in(row: Sequence[Any] | None) -> Answer:
    if not row:
        return not_yet("returned no row")
    nothing = _kind_of_nothing(row[0])
    if nothing:
        return not_yet(f"returned {nothing}")
    return ARRIVED


def _kind_of_nothing(value: object) -> str | None:
    """Name a value that means "not yet". Drivers give many types as text, so that is read too."""
    if isinstance(value, bytes):
        value = value.replace(b"\0", b"0").decode(errors="replace")  # MariaDB's BIT is bytes
    if isinstance(value, str):
        value = value.strip().lower()
    if value in (None, "null"):
        return "NULL"
    if value is False or value == "false":
        return "false"
    if value in ("", "[]", "{}", [], {}):
        return "an empty value"
    if value in (0, timedelta(0), "00:00:00") or _ZERO.fullmatch(str(value)):
        return "0"
    return None
