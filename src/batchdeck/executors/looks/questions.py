"""What the engine and the asker say to each other, as one line of JSON each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, NamedTuple

from batchdeck.model.records import record


@record
class Question:
    """All that it takes to look once. Secrets have their values here, so it is never stored."""

    kind: str
    config: dict[str, Any]
    home: str
    params: dict[str, str]
    param_types: dict[str, str]
    secrets: dict[str, str]
    hidden: list[str]  # what no answer may show
    url: str  # of a query's connection
    env: dict[str, str]  # of a command, as is `workdir`
    workdir: str


class Answer(NamedTuple):
    has_arrived: bool
    finding: str | None = None  # follows "which", as in "returned no row"


ARRIVED = Answer(has_arrived=True)


def not_yet(finding: str) -> Answer:
    return Answer(has_arrived=False, finding=finding)


class Interruption:
    """Lets another thread end a look, by whatever means the look has named."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._means: Callable[[], object] | None = None
        self.has_come = False

    @contextmanager
    def by(self, means: Callable[[], object]) -> Iterator[None]:
        """Have the block ended by calling `means`."""
        with self._lock:
            if self.has_come:
                raise InterruptedError("it was interrupted")
            self._means = means
        try:
            yield
        finally:
            with self._lock:
                self._means = None

    def interrupt(self) -> None:
        with self._lock:
            self.has_come = True
            if self._means:
                self._means()
