"""Telling apart a database that cannot be used, a statement that is too large for it, and a bug.

The drivers' exception classes do not: both raise `OperationalError` for the first two. So this goes by
SQLite's result code and PostgreSQL's SQLSTATE, and by the text only where there is no code to tell them by.
"""

import sqlite3
from enum import Enum, auto

from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from batchdeck.model.errors import BatchdeckError, InvalidInput, StoreUnavailable


class Failure(Enum):
    OUTAGE = auto()  # no statement would work just now
    TOO_LARGE = auto()  # this statement exceeds a limit, and always will
    BUG = auto()


_RESTORE = "Restore a backup into a new home with `batchdeck restore`."
_SQLITE_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_SQLITE_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some disk space; nothing that was stored is lost.",
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
    sqlite3.SQLITE_CANTOPEN: "Check that its folder is not read-only, and belongs to this account.",
    sqlite3.SQLITE_READONLY: "Run Batchdeck as the account that owns the home.",
}
_SQLITE_OUTAGES = {
    *_SQLITE_LOCKED,
    *_SQLITE_ADVICE,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
}
# SQLite reports these with the same general code as a mistake in the SQL.
_SQLITE_DAMAGE_TEXTS = ("no such table", "unsupported file format")
_SQLITE_LIMIT_TEXTS = (
    "Expression tree is too large",
    "LIKE or GLOB pattern too complex",
    "parser stack overflow",
    "too many SQL variables",
)

# The first two characters of a SQLSTATE are its class.
_READ_ONLY = "25006"
_IDLE_TOO_LONG = "25P03"
_NOT_PERMITTED = "42501"
_LOCK_TIMEOUT = "55P03"
_CANCELED = "57014"
_RIGHTS = (
    "Its user must own Batchdeck's tables, and be allowed to create them: "
    "`GRANT USAGE, CREATE ON SCHEMA public TO` that user."
)
_TABLE_RIGHTS = "Connect as the user that owns Batchdeck's tables, or `GRANT` that user's role `TO` this one."
_POSTGRES_ADVICE = {
    _READ_ONLY: "The server is read-only, as a standby or one with a full disk is; nothing was changed.",
    _NOT_PERMITTED: _RIGHTS,
    "3F000": _RIGHTS,  # there is no schema that the user may use
}
_UNTRANSLATABLE = "22P05"
_POSTGRES_OUTAGES = (
    *_POSTGRES_ADVICE,
    "08",  # connection exception
    "28",  # invalid authorization
    "40",  # transaction rollback, as after a deadlock
    "53",  # insufficient resources
    "55",  # object not in prerequisite state, as after a lock timeout
    "57",  # operator intervention
    "58",  # system error
    "F0",  # configuration file error
    "XX001",  # data corrupted
    "XX002",  # index corrupted
)
_POSTGRES_LIMIT_EXCEEDED = "54"
_LIBPQ_LIMIT_TEXT = "number of parameters must be between"


def classify(error: DBAPIError) -> Failure:
    if isinstance(error.orig, sqlite3.Error):
        return _classify_sqlite(error)
    return _classify_postgres(error)


def _sqlite_code(error: DBAPIError) -> int:
    """Return the primary result code, which is the low byte of the extended one; 0 if there is none."""
    return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF


def _classify_sqlite(error: DBAPIError) -> Failure:
    code = _sqlite_code(error)
    text = str(error.orig)
    if code in _SQLITE_OUTAGES or text.startswith(_SQLITE_DAMAGE_TEXTS):
        return Failure.OUTAGE
    if code == sqlite3.SQLITE_TOOBIG or text.startswith(_SQLITE_LIMIT_TEXTS):
        return Failure.TOO_LARGE
    return Failure.BUG


def _sqlstate(error: DBAPIError) -> str:
    """Return PostgreSQL's code for the error, which is empty if there is none."""
    return getattr(error.orig, "sqlstate", None) or ""


def _classify_postgres(error: DBAPIError) -> Failure:
    sqlstate = _sqlstate(error)
    if not sqlstate:  # the driver gave up, and no answer came from a server
        if _LIBPQ_LIMIT_TEXT in str(error.orig):
            return Failure.TOO_LARGE
        if isinstance(error, (OperationalError, InterfaceError)):
            return Failure.OUTAGE
        return Failure.BUG
    if sqlstate.startswith(_POSTGRES_OUTAGES) or error.connection_invalidated:
        return Failure.OUTAGE
    if sqlstate.startswith(_POSTGRES_LIMIT_EXCEEDED):
        return Failure.TOO_LARGE
    return Failure.BUG


def is_read_only(error: DBAPIError) -> bool:
    return _sqlstate(error) == _READ_ONLY


def is_lock_timeout(error: DBAPIError) -> bool:
    return _sqlstate(error) == _LOCK_TIMEOUT


def is_canceled(error: DBAPIError) -> bool:
    return _sqlstate(error) == _CANCELED


def is_not_permitted(error: DBAPIError) -> bool:
    return _sqlstate(error) == _NOT_PERMITTED


def may_pass_soon(error: DBAPIError) -> bool:
    """Say whether a transaction that could not begin is worth trying again in a moment."""
    if isinstance(error.orig, sqlite3.Error):
        return _sqlite_code(error) in _SQLITE_LOCKED
    # A failure to connect has no SQLSTATE. FATAL marks a server's own refusal, as of a wrong password.
    text = str(error.orig)
    is_restarting = "the database system is" in text or "terminating connection" in text
    return is_restarting or "FATAL" not in text


def explain(error: DBAPIError, place: str) -> BatchdeckError | None:
    """Return the error as a sentence for the user, or None if it is a bug."""
    cause = _cause(error)
    if _sqlstate(error) == _UNTRANSLATABLE:
        return InvalidInput(f"The store at {place} cannot hold this text: {cause}. It needs to be UTF8.")
    failure = classify(error)
    if failure == Failure.BUG:
        return None
    if failure == Failure.TOO_LARGE:
        return InvalidInput(
            f"This is too large for the database: {cause}. If it has a filter, use fewer or shorter words."
        )
    code = _sqlite_code(error)
    if code in _SQLITE_LOCKED:
        cause = "another program keeps a transaction open on it"
    advice = _SQLITE_ADVICE.get(code) or _POSTGRES_ADVICE.get(_sqlstate(error), "")
    if is_not_permitted(error) and " for table " in cause:
        advice = _TABLE_RIGHTS
    return StoreUnavailable(f"The store at {place} cannot be used: {cause}. {advice}".strip())


def explain_loss(error: DBAPIError, place: str, *, committing: bool) -> StoreUnavailable:
    """Return a sentence on a transaction whose connection to the server was lost."""
    if committing and _sqlstate(error) != _IDLE_TOO_LONG:
        return StoreUnavailable(
            f"The store at {place} was lost during a commit: {_cause(error)}. "
            "`batchdeck audit` shows whether the change was made."
        )
    return StoreUnavailable(
        f"The store at {place} ended this transaction, which changed nothing: {_cause(error)}. "
        "That happens when the server goes away, or a client stands still for some seconds."
    )


def _cause(error: DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
