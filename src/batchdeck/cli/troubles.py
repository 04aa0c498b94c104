"""Printing what is amiss with the home itself."""

from collections.abc import Iterable

from batchdeck.cli.output import say
from batchdeck.operations.queries.troubles import Trouble


def print_troubles(troubles: Iterable[Trouble]) -> None:
    for trouble in troubles:
        say((trouble.message, "yellow"))
        for command in trouble.commands:
            say(f"  $ {command}", wrap=False)
