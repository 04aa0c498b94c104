"""Walking a graph that is only known one step at a time."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def reachable(
    starts: Iterable[K], neighbours: Callable[[K], Iterable[K]], depth: int | None = None
) -> set[K]:
    """Return all that lies one to `depth` steps away, which is a start only if a path leads back to it."""
    found: set[K] = set()
    frontier, steps = set(starts), 0
    while frontier and steps != depth:
        frontier = {other for key in frontier for other in neighbours(key)} - found
        found |= frontier
        steps += 1
    return found
