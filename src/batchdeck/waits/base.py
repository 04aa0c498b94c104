"""What a kind of wait supplies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from batchdeck.home.paths import Home
from batchdeck.model.waits import Look


class WaitKind(ABC):
    """Only what is particular to one kind. Threads, timers, the timeout and reruns are the same for all.

    Each method gets `config`: the values of the kind's keys.
    """

    noun: ClassVar[str]  # as in "waits for the file" and "its file did not arrive in time"
    verb: ClassVar[str]  # what a person can do to end the wait, as in "deliver in/orders.csv"
    keys: ClassVar[Mapping[str, str]]  # each with its description; their values may hold date expressions
    settles: ClassVar[bool] = False  # its target can be there but unfinished, so it takes `settle`

    @property
    def main_key(self) -> str:
        """Return the first key, which tells a wait of this kind from any other."""
        return next(iter(self.keys))

    def describe(self, config: Mapping[str, str]) -> str:
        """Return the target in words."""
        return config[self.main_key]

    def is_local(self, config: Mapping[str, str]) -> bool:
        """Say whether a look is quick and stays on this machine, so that a query may take one itself."""
        return False

    @abstractmethod
    def look(self, home: Home, config: Mapping[str, str]) -> Look:
        """Look once at the target.

        This runs in a thread and outside any transaction, so it may be slow. The first line of any error
        that it raises becomes the finding that `why` shows.
        """
