"""What the shell offers on Tab. It goes by an outline of the commands, as importing one takes too long."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

from batchdeck.cli.main import split_globals
from batchdeck.home.paths import Home
from batchdeck.model.errors import BatchdeckError

OUTLINE = Path(__file__).with_name("outline.json")  # `make docs` writes it from the commands themselves
_OF_EVERY_COMMAND = {"--help": "Explain this command.", "--home": "Use this home.", "--json": "Print JSON."}


class Outline(TypedDict):
    summary: str
    arguments: list[str]  # such as "JOB" or "REF..."
    options: dict[str, str]  # such as "--force" or "--format csv|jsonl", with its help
    commands: dict[str, "Outline"]


@cache
def outlines() -> dict[str, Outline]:
    found: dict[str, Outline] = json.loads(OUTLINE.read_bytes())
    return found


def split_home(pieces: Sequence[str]) -> tuple[list[str], str | None]:
    """Return the line without --home and --json, and the home that it names."""
    kept = [piece for before, piece in pairwise(["", *pieces]) if (before, piece) != ("--home", "=")]
    words, home_name, _ = split_globals(kept)
    return words, home_name


def offers(command: Outline, typed: Sequence[str], last: str) -> list[tuple[str, str]]:
    """Return what may stand for the last word that was typed after the command, each with its help."""
    *words, begun = _whole_words([*typed, last])
    stays = ""  # the start of the word, if the shell replaces only the rest
    if begun != last:
        stays = begun.partition("@")[0]
    found = _next_words(command, words, begun)
    return [(word.removeprefix(stays), meaning) for word, meaning in found if word.startswith(begun)]


def _whole_words(pieces: Sequence[str]) -> list[str]:
    """Undo bash's cuts at @, : and =, but keep an option apart from its value."""
    lines = re.sub(r"\n([@:=]+)\n?", r"\1", "\n".join(pieces))
    return re.sub(r"(?m)^(--[\w-]+)=", r"\1\n", lines).split("\n")


def _next_words(command: Outline, words: Sequence[str], begun: str) -> Iterator[tuple[str, str]]:
    values = dict(option.split(" ", 1) for option in command["options"] if " " in option)
    if words and words[0] in command["commands"]:
        yield from _next_words(command["commands"][words[0]], words[1:], begun)
    elif begun.startswith("-"):
        for option, meaning in (command["options"] | _OF_EVERY_COMMAND).items():
            yield option.split()[0], meaning
    elif words and words[-1] in values:
        yield from ((word, "") for word in _words_for(values[words[-1]]))
    elif command["commands"]:
        yield from ((name, inner["summary"]) for name, inner in command["commands"].items())
    else:
        given = [word for before, word in pairwise(["", *words]) if before not in values]
        count = sum(not word.startswith("-") for word in given)
        argument = _argument_after(count, command["arguments"])
        if "--biz" in words or "--slots" in words:  # a period goes with a job's name
            argument = argument.replace("REF", "JOB")
        yield from ((word, "") for word in _words_for(argument))


def _argument_after(count: int, arguments: Sequence[str]) -> str:
    for place, argument in enumerate(arguments):
        if place == count or argument.endswith("..."):
            return argument
    return ""


def _words_for(placeholder: str) -> list[str]:
    """Capitals stand for a kind of value, and small letters for themselves, as in `failed|first|NODE`."""
    choices = placeholder.removesuffix("...").split("|")
    if "JOB" in choices:
        return _job_names()
    if "REF" in choices:
        return [f"{name}@last" for name in _job_names()]
    return [choice for choice in choices if choice.islower()]


def _job_names() -> list[str]:
    from batchdeck.operations.queries.job_names import job_names

    # An error here would be printed into the line that the user is typing.
    with suppress(BatchdeckError, OSError, ValueError):
        typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        _, home_name = split_home(shlex.split(typed))
        return job_names(Home.find(home_name))
    return []
