"""Learning that what was drawn has reached the person's screen."""

from collections import deque
from collections.abc import Callable
from functools import partial

from textual.message_pump import MessagePump

_WHERE_IS_THE_CURSOR = "\x1b[6n"
_SECONDS_BEFORE_LOST = 5


class Receipts:
    """Asks the terminal a question right after a frame.

    The answer comes back in line with the keys. So however slow the link is, a key that arrives before
    the answer was pressed before the frame showed.
    """

    def __init__(self, app: MessagePump, write: Callable[[str], None]) -> None:
        self._app = app
        self._write = write
        self._terminal_answers = False
        self._awaited: deque[Callable[[], None]] = deque()

    def probe(self) -> None:
        """Find out whether this terminal answers at all."""
        self._write(_WHERE_IS_THE_CURSOR)

    def ask(self, received: Callable[[], None]) -> None:
        """Call back after all the keys that were pressed before the latest frame showed."""
        if not self._terminal_answers:
            self._app.call_later(received)  # at least after those that have arrived
            return
        self._awaited.append(received)
        self._write(_WHERE_IS_THE_CURSOR)
        self._app.set_timer(_SECONDS_BEFORE_LOST, partial(self._give_up_on, received))

    def answered(self) -> None:
        self._terminal_answers = True
        if self._awaited:
            received = self._awaited.popleft()
            received()

    def _give_up_on(self, received: Callable[[], None]) -> None:
        if received in self._awaited:
            self._awaited.remove(received)
            received()
