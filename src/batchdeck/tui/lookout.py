"""Noticing cheaply that a home has changed, so that an idle dashboard need ask nothing else."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial

from batchdeck.operations.context import Context
from batchdeck.operations.queries.engine import sign_of_change, sign_of_life

SECONDS_BETWEEN_LOOKS = 0.2
_LOOKS_PER_SIGN_OF_LIFE = 5  # it costs more than the look itself


class Lookout:
    """A thread of its own, as starting one for each look would cost more than the look."""

    def __init__(self, context: Context, noticed: Callable[[], None]) -> None:
        self._context, self._noticed = context, noticed
        self._closed = threading.Event()

    def start(self) -> None:
        # Textual finds its app in the context variables, which a new thread lacks.
        tell = partial(asyncio.get_running_loop().call_soon_threadsafe, self._noticed, context=copy_context())
        threading.Thread(target=self._run, args=[tell], name="batchdeck-lookout", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _run(self, tell: Callable[[], object]) -> None:
        last: object = None
        sign: object
        looks, is_alive = 0, False
        while not self._closed.wait(SECONDS_BETWEEN_LOOKS):
            try:
                if looks % _LOOKS_PER_SIGN_OF_LIFE == 0:
                    is_alive = sign_of_life(self._context)
                sign = sign_of_change(self._context), is_alive
            except Exception as error:  # the pulse meets it too, and reports it
                sign = error
            looks += 1
            if sign != last:
                last = sign
                with suppress(RuntimeError):  # the loop has closed
                    tell()
