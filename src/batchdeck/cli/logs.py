"""`logs`."""

import sys
import time
from typing import Annotated, TextIO

import typer

from batchdeck.cli import options as o
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, warn
from batchdeck.logs import HEADER_MARK, Line, Log, lines_from
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.instances import Status
from batchdeck.model.nodes import Try
from batchdeck.model.text import printable
from batchdeck.operations.context import Context
from batchdeck.operations.queries import details
from batchdeck.operations.queries.details import Logs, TryLog

app = typer.Typer()


class LogPrinter:
    """Prints what is new in some logs, with a title whenever it turns to another."""

    def __init__(self, out: TextIO, *, titled: bool, preambles: bool = True) -> None:
        self._out = out
        self._titled = titled
        self._preambles = preambles
        self._offsets: dict[int, int] = {}
        self._complete: set[int] = set()
        self._last: int | None = None

    def print_new(self, owner: str, entry: TryLog, *, following: bool) -> None:
        """Print the lines of one try that have not been printed. `owner` opens its title."""
        attempt = entry.attempt
        if attempt.id in self._complete:
            return
        may_grow = following and attempt.ended_at is None
        colours = self._out.isatty()
        for line in lines_from(entry.log, self._offsets.get(attempt.id, 0)):
            if may_grow and _is_unfinished(line, entry.log):
                break
            self._offsets[attempt.id] = line.end
            if self._preambles or not line.text.startswith(HEADER_MARK):
                self._turn_to(owner, attempt)
                reset = "\x1b[0m" if colours and "\x1b" in line.text else ""
                self._out.write(printable(line.text, colours=colours) + reset + "\n")
        if not may_grow:
            self._complete.add(attempt.id)
        self._out.flush()

    def print_run(self, context: Context, found: Logs, node: str | None = None, owner: str = "") -> None:
        """Print what is new in every try of the present run, and of its subjobs."""
        for entry in found.of_node(node):
            if entry.attempt.run == found.row.instance.run.number:
                self.print_new(owner, entry, following=True)
        if node is None:
            for child in found.children:
                subjob = details.logs_of(context, child.id)
                self.print_run(context, subjob, owner=f"{subjob.row.job.name}: ")

    def _turn_to(self, owner: str, attempt: Try) -> None:
        if self._last == attempt.id:
            return
        if self._titled or self._last is not None:
            self._out.write(f"==> {owner}{attempt.node}, run {attempt.run}, try {attempt.number} <==\n")
        self._last = attempt.id


def _is_unfinished(line: Line, log: Log) -> bool:
    return line.end == log.size() and log.read(line.end - 1, 1) != b"\n"


@app.command()
def logs(
    ref: o.Ref,
    node: Annotated[str | None, typer.Argument(metavar="NODE", help="Default: all nodes that ran.")] = None,
    named: o.Node = None,
    run: Annotated[int | None, typer.Option("--run", min=1, metavar="N", help="Default: the latest.")] = None,
    attempt: Annotated[
        int | None, typer.Option("--try", min=1, metavar="N", help="Default: the latest.")
    ] = None,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Go on until the instance ends.")] = False,
) -> None:
    """Print an instance's logs."""
    if node and named:
        raise InvalidInput("Name one node, either after the instance or with --node.")
    node = node or named
    found = details.logs_of(invocation.context, ref)
    chosen = found.chosen(node, run, attempt)
    if node and not (chosen or run or attempt):
        subjob = details.logs_of_subjob(invocation.context, found, node)
        if subjob:
            warn(f"{node} is a subjob node. These are the logs of {subjob.row.name}.")
            found, node, chosen = subjob, None, subjob.chosen()
    if found.row.instance.finished or invocation.as_json or run or attempt:
        follow = False
    if not chosen and (attempt or (node and not follow)):
        raise NotFound(f"{found.row.name} has no such log: {_why_none(found, node)}.{_children_of(found)}")
    for entry in chosen:
        location = entry.attempt.stranded_on
        if location and not entry.log.size():
            warn(f"The log of {entry.attempt.node} is on {location}, which has not reported it.")
    if invocation.as_json:
        print_json([_log_json(entry) for entry in chosen])
        return
    has_items = node in found.row.graph.by_name and found.row.graph.by_name[node].for_each is not None
    printer = LogPrinter(sys.stdout, titled=node is None or has_items)
    if follow:
        _follow(printer, found, node)
        return
    for entry in chosen:
        printer.print_new("", entry, following=False)
    if found.children and (node is None or found.subjob_id(node)):
        warn(_children_of(found).strip())
    elif not chosen:
        warn(f"{found.row.name} has no log: no node has run.")


def _why_none(found: Logs, node: str | None) -> str:
    if node and found.subjob_id(node):
        return f"{node} is a subjob node"
    return "that node or try has not run"


def _follow(printer: LogPrinter, found: Logs, node: str | None) -> None:
    while True:
        printer.print_run(invocation.context, found, node)
        if found.row.instance.finished or found.row.instance.status == Status.ABNORMAL:
            return
        time.sleep(0.2)
        found = details.logs_of(invocation.context, found.row.id)


def _children_of(found: Logs) -> str:
    return "".join(
        f" Its subjob has logs of its own: batchdeck logs {child.id}" for child in found.children[-3:]
    )


def _log_json(entry: TryLog) -> dict[str, object]:
    attempt = entry.attempt
    text = entry.log.read(0, entry.log.size()).decode(errors="replace")
    return {
        "node": entry.name,
        "run": attempt.run,
        "try": attempt.number,
        "exit_code": attempt.exit_code,
        "error": attempt.error,
        "signature": attempt.signature,
        "text": text,
    }
