"""Errors whose text is a sentence for the user. Anything else is a bug."""

from collections.abc import Iterable


class BatchdeckError(Exception):
    """Something was refused, not found or failed."""

    exit_status = 1


class InvalidInput(BatchdeckError):
    """What the user typed or wrote cannot be understood."""

    exit_status = 2


class NotFound(BatchdeckError):
    """The named thing does not exist, or the actor may not know that it does."""


class NotStoredYet(NotFound):
    """The named instance does not exist, but a backfill that is being stored may make it."""


class Forbidden(BatchdeckError):
    """The actor's role or projects do not allow it."""


class StoreUnavailable(BatchdeckError):
    """The database cannot be read or written just now."""


class OlderReleaseRuns(BatchdeckError):
    """The store has an older format, and that release's engine or workers still use it."""


class InterruptedTooLate(KeyboardInterrupt):
    """Ctrl-C came after a large request was decided, so all of it happens."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return '; did you mean "x"?' for the nearest known word, else a full stop."""
    from difflib import get_close_matches  # every command imports this module

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    if not nearest:
        return "."
    return f'; did you mean "{by_folded[nearest[0]]}"?'


class RowsLocked(StoreUnavailable):
    """Another session has locked rows that a write needs. The rest of the store can be used."""
