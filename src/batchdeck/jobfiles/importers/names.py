"""Names for imported jobs and nodes."""

import re
from collections.abc import Callable, Iterable, Mapping

from batchdeck.jobfiles.importers.origins import Origin

LONGEST_NAME_BYTES = 120  # leaves room for a number within a name's 128 letters


class Names:
    """Hands out names that are valid, safe as file names, and unique whatever the letter case."""

    def __init__(self, taken: Iterable[str] = (), former: Mapping[Origin, str] | None = None) -> None:
        self._taken = {name.casefold() for name in taken}
        self._former = dict(former or {})

    def claim(self, wanted: str, fallback: str, origin: Origin | None = None) -> str:
        """Return the safe form of `wanted`, with a number if that is taken.

        A job that was deleted and is imported again gets its former name, and so its history.
        """
        if origin and origin in self._former:
            return self._former.pop(origin)
        name = first_free(safe_name(wanted) or fallback, lambda other: other.casefold() in self._taken)
        self._taken.add(name.casefold())
        return name


def first_free(stem: str, is_taken: Callable[[str], bool]) -> str:
    """Return the first of `load`, `load_2`, `load_3` and so on that is not taken."""
    name = stem
    number = 1
    while is_taken(name):
        number += 1
        name = f"{stem}_{number}"
    return name


def safe_name(text: str) -> str:
    """Return `text` without what a name cannot hold, which may leave nothing."""
    name = re.sub(r"[^\w.-]+", "_", text).lstrip("._-")
    shortened = name.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore")
    return shortened.rstrip("._-")
