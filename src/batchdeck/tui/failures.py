"""What the dashboard says and logs when something goes wrong."""

import logging
from collections import deque

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.text import one_line

log = logging.getLogger("batchdeck")

_MOST_REMEMBERED = 20


class Failures:
    """A failure may come again at every poll, so each is logged only once."""

    def __init__(self, *, at_gate: bool) -> None:
        self._at_gate = at_gate  # someone at the gate must learn nothing about the host
        self._logged: deque[str] = deque(maxlen=_MOST_REMEMBERED)
        self.bugs: deque[Exception] = deque(maxlen=_MOST_REMEMBERED)

    def text_of(self, error: Exception) -> str:
        """Return the sentence that tells the user of an error. A bug is also logged."""
        if isinstance(error, BatchdeckError):
            return str(error)
        if isinstance(error, OSError) and not self._at_gate:
            return f"{error.filename or 'The system says'}: {error.strerror or error}."
        self._log_bug(error)
        if self._at_gate:
            return f"Something went wrong in Batchdeck ({type(error).__name__})."
        return f"Something went wrong in Batchdeck ({type(error).__name__}: {error})."

    def log_once(self, error: Exception) -> None:
        """Log the failure of work that nobody asked for, where a message would only interrupt."""
        if not isinstance(error, (BatchdeckError, OSError)):
            self._log_bug(error)
        elif str(error) not in self._logged:
            self._logged.append(str(error))
            log.warning("Background work of the dashboard failed: %s", one_line(str(error)))

    def _log_bug(self, error: Exception) -> None:
        if repr(error) not in map(repr, self.bugs):
            self.bugs.append(error)
            log.error("The dashboard hit a bug.", exc_info=error)
