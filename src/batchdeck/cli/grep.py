"""`grep`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from itertools import chain
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import console, say, warn, warn_of_cut
from batchdeck.model.parts import tag_of_part
from batchdeck.model.text import one_line
from batchdeck.operations.queries.grep.matcher import Pattern
from batchdeck.operations.queries.grep.search import FoundLine, search

app = typer.Typer()


@app.command()
def grep(
    pattern: Annotated[str, typer.Argument(metavar="PATTERN", help="A regular expression, as in Python.")],
    terms: o.Filter = None,
    ignore_case: Annotated[bool, typer.Option("-i", "--ignore-case", help="Match any letter case.")] = False,
    fixed: Annotated[bool, typer.Option("-F", "--fixed-strings", help="PATTERN is plain text.")] = False,
    limit: o.Limit = 200,
) -> None:
    """Search the logs of every try, newest first."""
    wanted = Pattern(pattern, ignore_case, fixed)
    # Only lines that go through `say` keep clear of the indicator.
    is_for_a_person = console().is_terminal and not invocation.as_json
    searching = working("Searching the logs") if is_for_a_person else nullcontext()
    with searching, closing(search(invocation.context, wanted, " ".join(terms or ()))) as blocks:
        lines = _up_to(limit, chain.from_iterable(blocks))
        try:
            if invocation.as_json:
                _print_as_json(lines)
            else:
                _print_as_text(lines)
        except BrokenPipeError:  # the reader has enough; Typer would exit with 1, which means no match
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _up_to(limit: int, lines: Iterable[FoundLine]) -> Iterator[FoundLine]:
    for number, line in enumerate(lines, 1):
        if limit and number > limit:
            warn_of_cut(limit)
            return
        yield line


def _print_as_json(lines: Iterable[FoundLine]) -> None:
    """Print an array as its items are found. It is closed even if the search then fails."""
    has_begun = False
    try:
        for line in lines:
            sys.stdout.write(",\n" if has_begun else "[")
            sys.stdout.write(json.dumps(line.to_json()))
            sys.stdout.flush()
            has_begun = True
    finally:
        if has_begun:
            sys.stdout.write("]\n")
    if not has_begun:
        sys.stdout.write("[]\n")


def _print_as_text(lines: Iterable[FoundLine]) -> None:
    is_terminal = console().is_terminal
    has_matched = False
    for line in lines:
        has_matched = True
        place, text = _place(line), line.text
        begin = 0
        if line.node != line.attempt.node:  # the place names the part, so its tag need not
            begin = min(len(tag_of_part(line.node)), line.start)
        if is_terminal:
            match = (text[line.start : line.end], "bold red")
            say((place, "dim"), text[begin : line.start], match, text[line.end :], wrap=False)
        else:
            print(place + text[begin:], flush=True)
    if not has_matched:
        warn("No line matches.")
        raise typer.Exit(1)


def _place(line: FoundLine) -> str:
    """Return where the line is: its instance and node, and the run and try if there are several."""
    attempt = line.attempt
    words = f"{line.row.id} {line.row.name} {line.node}"
    if line.row.instance.run.number > 1:
        words += f" run {attempt.run}"
    if attempt.number > 1:
        words += f" try {attempt.number}"
    return f"{one_line(words)}: "
