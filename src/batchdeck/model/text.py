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
    "forced_success": Look("✓", "+", "warn"),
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
    """Drops escape sequences and replaces other control characters. Keeps tabs and line ends."""
    if colours:
        parts = _COLOUR.split(text)
        return "".join(part if place % 2 else printable(part) for place, part in enumerate(parts))
    return _CONTROL.sub("\ufffd", _SEQUENCE.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def one_line(text: str) -> str:
    return " ".join(printable(text).replace("\t", " ").splitlines())


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith(("try", "ency")) else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def first_few(items: Sequence[str], most: int = 3, *, total: int | None = None) -> str:
    """The first few, and how many more there are. With `total`, only the first few need be given."""
    shown, more = ", ".join(items[:most]), (len(items) if total is None else total) - most
    return f"{shown} and {more:,} more" if more > 0 else shown


def non_empty(*parts: object) -> list[str]:
    """The parts that are text, so that each can be written `condition and "words"`."""
    return [part for part in parts if part and isinstance(part, str)]


def elsewhere(number: int, noun: str) -> str:
    """All that someone who is limited to projects is told of the others."""
    return f"{count(number, noun)} in other projects" if number else ""
