"""A message to a person, and how it is shortened for a service that takes only so much."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import field, replace
from enum import IntEnum
from functools import partial

from batchdeck.model.records import record
from batchdeck.model.words import Word

_CUT_MARK = "..."
_SHORTEST_CUT = 16  # less of a line than this says nothing


class Tone(Word):
    FAILURE = "failure"
    WARNING = "warning"
    SUCCESS = "success"


class Part(IntEnum):
    """What a line is. Where room is short, it goes to the parts in this order."""

    COMMAND = 1  # the likeliest repair
    HEADING = 2
    CAUSE = 3
    ERROR = 4  # the log's last line
    FACT = 5
    DETAIL = 6

    @property
    def may_be_cut(self) -> bool:
        """Say whether half of it is of use. Half a command or half a link would mislead."""
        return self in (Part.HEADING, Part.CAUSE, Part.ERROR)


@record
class Line:
    text: str
    part: Part = Part.FACT
    brief: str = ""  # what will do in its place


@record
class Message:
    title: str
    lines: tuple[Line, ...]
    tone: Tone
    key: str = ""  # by which a later message can close it, at a service that keeps alerts open
    closes: tuple[str, ...] = ()  # the keys of the failures that it ends
    adds_to: tuple[str, ...] = ()  # the keys of the outages that it ends only for some jobs

    def rewritten(self, rewrite: Callable[[str], str]) -> "Message":
        lines = (Line(rewrite(line.text), line.part, rewrite(line.brief)) for line in self.lines)
        return replace(self, title=rewrite(self.title), lines=tuple(lines))

    def body(self, fits: Callable[[str], bool]) -> str:
        """Return all the lines if they fit, or else those that matter most, in their own order."""
        whole = "\n".join(line.text for line in self.lines)
        if fits(whole):
            return whole
        kept: dict[int, str] = {}

        def fits_at(position: int, text: str) -> bool:
            return fits(_in_order(kept | {position: text}))

        # Of equals the later goes first, as the end of a log says the most.
        by_worth = sorted(enumerate(self.lines), key=lambda entry: (entry[1].part, -entry[0]))
        for position, line in by_worth:
            text = _as_much_as_fits(line, partial(fits_at, position))
            if text:
                kept[position] = text
        return _in_order(kept) or self.title


def _in_order(kept: dict[int, str]) -> str:
    return "\n".join(kept[position] for position in sorted(kept))


def _as_much_as_fits(line: Line, fits: Callable[[str], bool]) -> str:
    text = line.brief or line.text
    if fits(text):
        return text
    if not line.part.may_be_cut:
        return ""
    too_long = bisect_left(range(len(text)), True, key=lambda length: not fits(text[:length] + _CUT_MARK))
    if too_long <= _SHORTEST_CUT:
        return ""
    return text[: too_long - 1] + _CUT_MARK


@record
class Receipt:
    """How one attempt to deliver a message ended."""

    failure: str | None = None
    reached: frozenset[str] = frozenset()  # digests of the channel's recipients that have it by now
    text: str = field(default="", compare=False)  # as it went out: masked, and shortened for the service
