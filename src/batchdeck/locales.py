"""Whether the terminal can show more than ASCII."""

import os
from pathlib import Path


def locale_is_utf8() -> bool:
    """By the variables as they were given: Python swaps a C locale for C.UTF-8 in LC_CTYPE."""
    try:
        pairs = (pair.partition("=") for pair in Path("/proc/self/environ").read_text("latin-1").split("\0"))
        given = {name: value for name, _, value in pairs}
    except OSError:
        given = dict(os.environ)
    name = given.get("LC_ALL") or given.get("LC_CTYPE") or given.get("LANG") or "C"
    return "utf8" in name.lower().replace("-", "")
