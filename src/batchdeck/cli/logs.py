"""`logs`."""

import sys
import time
from typing import Annotated, TextIO

import typer

from batchdeck.cli import options as o
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, warn
from batchdeck.logs import HEADER_MARK, lines_from
from batchdeck.model.errors import NotFound
from batchdeck.model.instances import Status
from batchdeck.model.text import printable
from batchdeck.operations.queries import details
from batchdeck.operations.queries.details import Logs, TryLog

app = typer.Typer()


class LogPrinter:
    """Prints what is new in some logs, with a title whenever it turns to another."""

    def __init__(self, out: TextIO, *, titled: bool, preambles: bool = True) -> None:
        self._out, self._titled, self._preambles = out, titled, preambles
        self._offsets: dict[int, int] = {}
        self._complete: set[int] = set()
        self._last: int | None = None

    def print_new(self, owner: str, one: TryLog, *, following: bool) -> None:
        attempt, colours = one.attempt, self._out.isatty()
        if attempt.id in self._complete:
            return
        is_open = following and attempt.ended_at is None
        for line in lines_from(one.log, self._offsets.get(attempt.id, 0)):
            if is_open and line.end == one.log.size() and one.log.read(line.end - 1, 1) != b"\n":
                break
            self._offsets[attempt.id] = line.end
            if not self._preambles and line.text.startswith(HEADER_MARK):
                continue
            if self._last != attempt.id and (self._titled or self._last is not None):
                self._out.write(f"==> {owner}{attempt.node}, run {attempt.run}, try {attempt.number} <==\n")
            reset = "\x1b[0m" if colours and "\x1b" in line.text else ""
            self._out.write(printable(line.text, colours=colours) + reset + "\n")
            self._last = attempt.id
        if not is_open:
            self._complete.add(attempt.id)
        self._out.flush()

    def print_run(self, found: Logs, node: str | None = None, owner: str = "") -> None:
        """Every try of the present run, and of its subjobs."""
        for one in found.tries:
            if one.attempt.run == found.row.instance.run.number and node in (None, one.attempt.node):
                self.print_new(owner, one, following=True)
        for child in found.children if node is None else ():
            theirs = details.logs_of(invocation.context, child.id)
            self.print_run(theirs, owner=f"{theirs.row.job.name}: ")


@app.command()
def logs(
    ref: o.Ref,
    node: Annotated[str | None, typer.Argument(metavar="NODE", help="Default: all nodes that ran.")] = None,
    run: Annotated[int | None, typer.Option("--run", min=1, metavar="N", help="Default: the latest.")] = None,
    attempt: Annotated[
        int | None, typer.Option("--try", min=1, metavar="N", help="Default: the latest.")
    ] = None,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Go on until the instance ends.")] = False,
) -> None:
    """Print an instance's logs."""
    found = details.logs_of(invocation.context, ref)
    chosen = found.chosen(node, run, attempt)
    follow &= not found.row.instance.finished and not invocation.as_json and not (run or attempt)
    if not chosen and (attempt or (node and not follow)):
        raise NotFound(
            f"{found.row.name} has no such log: that node or try has not run.{_children_of(found)}"
        )
    if invocation.as_json:
        return print_json([_log_json(one) for one in chosen])
    printer = LogPrinter(sys.stdout, titled=node is None)
    for one in chosen if not follow else ():
        printer.print_new("", one, following=False)
    while follow:
        printer.print_run(found, node)
        if found.row.instance.finished or found.row.instance.status == Status.ABNORMAL:
            return None
        time.sleep(0.2)
        found = details.logs_of(invocation.context, found.row.id)
    if not chosen:
        warn(f"{found.row.name} has no log: no node has run.{_children_of(found)}")
    elif found.children and node is None:
        warn(_children_of(found).strip())
    return None


def _children_of(found: Logs) -> str:
    return "".join(
        f" Its subjob has logs of its own: batchdeck logs {child.id}" for child in found.children[-3:]
    )


def _log_json(one: TryLog) -> dict[str, object]:
    attempt, text = one.attempt, one.log.read(0, one.log.size()).decode(errors="replace")
    return {
        "node": attempt.node,
        "run": attempt.run,
        "try": attempt.number,
        "exit_code": attempt.exit_code,
        "text": text,
    }
