"""What is wrong with a file, and where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.locations import with_passwords_masked
from batchdeck.model.text import first_few


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    line: int
    message: str
    heir: str = ""  # the job file that it is a problem for, if that only inherits the value

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def gathered(problems: Iterable[Problem]) -> list[Problem]:
    """Return each problem once. One with an inherited value names the job files that it concerns."""
    heirs_of: dict[Problem, set[str]] = {}
    for problem in problems:
        heirs_of.setdefault(replace(problem, heir=""), set()).add(problem.heir)
    found = []
    for problem, heirs in heirs_of.items():
        message = with_passwords_masked(problem.message)  # it may quote a value
        if "" not in heirs:
            message += f" This is inherited by {first_few(sorted(heirs))}."
        found.append(replace(problem, message=message))
    return found


class InvalidFiles(InvalidInput):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(gathered(problems))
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
