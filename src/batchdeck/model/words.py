"""The base of every enum whose members are stored and printed as words."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, TypeVar

from batchdeck.model.errors import InvalidInput

if TYPE_CHECKING:
    # To mypy a StrEnum is a str, so it would accept `overlap == "skpi"`. Showing it a plain enum makes
    # any comparison with a string an error. Write `.value` where the word itself is meant.
    class Word(Enum):
        @property
        def value(self) -> str: ...

else:
    Word = StrEnum

W = TypeVar("W", bound=Word)


def by_word(counts: Mapping[W, int]) -> Counter[str]:
    """Return the counts under their words, as screens and JSON show them."""
    return Counter({member.value: number for member, number in counts.items()})


def parse_word(text: str, choices: Iterable[W], what: str) -> W:
    """Return the choice that someone typed, in any case. `what` names the option in the error."""
    by_text = {choice.value: choice for choice in choices}
    if text.lower() not in by_text:
        raise InvalidInput(f"{what} is one of {', '.join(by_text)}.")
    return by_text[text.lower()]
