"""Whether the terminal can show more than ASCII."""

import os
from pathlib import Path


def locale_is_utf8() -> bool:
    variables = _original_environment()
    name = variables.get("LC_ALL") or variables.get("LC_CTYPE") or variables.get("LANG") or "C"
    return "utf8" in name.lower().replace("-", "")


def _original_environment() -> dict[str, str]:
    """Return the variables as they were given, since Python swaps a C locale for C.UTF-8 in LC_CTYPE."""
    try:
        entries = Path("/proc/self/environ").read_text("latin-1").split("\0")
    except OSError:
        return dict(os.environ)
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, _, value in pairs}
