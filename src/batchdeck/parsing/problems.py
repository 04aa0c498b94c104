"""What is wrong with a file, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

from batchdeck.model.errors import InvalidInput, suggestion


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class InvalidFiles(InvalidInput):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


class Mistake(ValueError):
    """What a validator raises. `at` leads from the value being validated to the one at fault."""

    def __init__(self, message: str, *at: str | int) -> None:
        super().__init__(message)
        self.at = at


def suggestion_or(advice: str, word: str, known: Iterable[str]) -> str:
    """Return the end of a sentence: the nearest known word as a question, or else the advice."""
    nearest = suggestion(word, known)
    if nearest == ".":
        return f"; {advice}"
    return nearest
