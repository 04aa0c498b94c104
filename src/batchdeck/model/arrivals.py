"""When an awaited path has arrived: it is there, and has stopped changing."""

from collections.abc import Hashable
from dataclasses import dataclass

STILL_CHANGING = "is still changing"
EMPTY_FOLDER = "is an empty folder"


@dataclass(frozen=True)
class Look:
    """What one look at a path found."""

    contents: Hashable | None = None  # equal in two looks only if nothing changed; None if nothing is there
    changed_at: int | None = None  # known only for local files, as another host's clock may be wrong
    finding: str | None = None  # why nothing counts, unless the path is simply missing


@dataclass(frozen=True)
class Sighting:
    """Contents that were there, and since when they are known to have been the same."""

    contents: Hashable
    unchanged_since: int


def sighting_after(earlier: Sighting | None, look: Look, now: int) -> Sighting | None:
    """Combine a look that has just ended with what was seen before it."""
    if look.contents is None:
        return None
    if earlier and earlier.contents == look.contents:
        return earlier
    if earlier is None and look.changed_at is not None:
        return Sighting(look.contents, min(look.changed_at, now))
    # It was seen to change, whatever its timestamp says: a copy may keep the original's.
    return Sighting(look.contents, now)
