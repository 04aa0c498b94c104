"""What the engine asks of whatever runs tries. Every call may be repeated, by this engine or the next."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from batchdeck.model.nodes import Launch, Result, Try

KILL_AFTER = 10_000


@dataclass(frozen=True)
class Running:
    since: int | None  # None while it waits for a worker


class Executor(Protocol):
    @property
    def origin(self) -> str:
        """Stored with a try. One from another origin that has no result is lost, never started again."""

    def start(self, attempt: Try, launch: Launch) -> None:
        """Starts it unless it has been started before."""

    def refresh(self, open_tries: Collection[int]) -> float | None:
        """Precedes a round of polls. Returns the seconds until the next; None if exits wake the loop."""

    def poll(self, attempt: Try) -> Result | Running | None:
        """None means that it has not been started."""

    def signal(self, attempt: Try, *, kill: bool) -> None: ...

    def forget(self, attempt: Try) -> None:
        """Called once its result is committed."""

    def close(self) -> None:
        """Leaves running tries running."""
