"""Words, glyphs and the one place where untrusted text is made safe for a terminal."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Look(NamedTuple):
    glyph: str
    plain_glyph: str
    tone: str  # good, bad, busy, warn or quiet


LOOKS = {
    "waiting": Look("…", ".", "quiet"),
    "running": Look("▶", ">", "busy"),
    "retrying": Look("↻", "~", "warn"),
    "paused": Look("‖", "=", "warn"),
    "abnormal": Look("!", "!", "bad"),
    "frozen": Look("*", "*", "warn"),
    "success": Look("✓", "+", "good"),
    "forced_success": Look("⊕", "#", "warn"),
    "failure_ignored": Look("≈", "%", "warn"),
    "failed": Look("✗", "x", "bad"),
    "canceled": Look("⊘", "/", "quiet"),
    "skipped": Look("»", "-", "quiet"),
    "upstream_failed": Look("·", ":", "quiet"),
}

_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_COLOUR = re.compile(r"(\x1b\[[0-9;]*m)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, colours: bool = False) -> str:
    """Return the text without escape sequences, and with controls other than tabs and line ends replaced."""
    if colours:
        parts = _COLOUR.split(text)  # text and colours by turns
        parts[::2] = map(printable, parts[::2])
        return "".join(parts)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("\ufffd", _SEQUENCE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).replace("\t", " ").splitlines())


def count(number: int, noun: str) -> str:
    """Return the number with its noun: "1 try", "2 tries"."""
    if number == 1:
        return f"1 {noun}"
    if noun.endswith(("try", "ency")):
        return f"{number:,} {noun[:-1]}ies"
    return f"{number:,} {noun}s"


def first_few(items: Sequence[str], most: int = 3, *, total: int | None = None) -> str:
    """Return the first few, and how many more there are. With `total`, only the first few need be given."""
    if total is None:
        total = len(items)
    shown = ", ".join(items[:most])
    if total > most:
        return f"{shown} and {total - most:,} more"
    return shown


def non_empty(*parts: object) -> list[str]:
    """Return the parts that are text, so that each can be written `condition and "words"`."""
    return [part for part in parts if part and isinstance(part, str)]


def elsewhere(number: int, noun: str) -> str:
    """Return the count that is all that someone limited to projects is told of the others."""
    return f"{count(number, noun)} in other projects" if number else ""
