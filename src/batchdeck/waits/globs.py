"""What a file trigger's glob matches, told from names alone."""

import fnmatch
import glob
import os
import re
from collections.abc import Callable

ANY_DEPTH = "**"
_PARTIAL_ENDINGS = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "._COPYING_")

NameTest = Callable[[str], object]


def split_local(pattern: str) -> tuple[str, list[str]]:
    return split_at_wildcard(os.path.normpath(os.path.expanduser(pattern)))


def split_at_wildcard(pattern: str) -> tuple[str, list[str]]:
    """Return `in/` and `[*, a.csv]` for `in/*/a.csv`."""
    parts = pattern.split("/")
    plain = next((index for index, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    return "".join(f"{part}/" for part in parts[:plain]), parts[plain:]


def name_test(part: str) -> NameTest:
    """Return the test for one part of a glob. It must spell out a name that is hidden or partial."""
    expression = fnmatch.translate(part)
    if not part.startswith("."):
        expression = rf"(?!\.){expression}"
    for ending in _PARTIAL_ENDINGS:
        if not part.endswith(ending):
            expression += f"(?<!{re.escape(ending)})"
    return re.compile(expression).match


def is_matched(pattern: str, name: str) -> bool:
    """Say whether a file of this name would be listed."""
    return _parts_match(os.path.normpath(pattern).split("/"), os.path.normpath(name).split("/"))


def _parts_match(parts: list[str], names: list[str]) -> bool:
    if not parts or not names:
        return not parts and not names
    if parts[0] == ANY_DEPTH and _parts_match(parts[1:] or ["*"], names):
        return True
    rest = parts if parts[0] == ANY_DEPTH else parts[1:]
    return bool(name_test(parts[0])(names[0])) and _parts_match(rest, names[1:])
