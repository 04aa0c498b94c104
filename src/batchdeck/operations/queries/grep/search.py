"""Going through the logs that a filter selects, newest first, a block at a time."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from batchdeck.executors.logs import log_of
from batchdeck.logs import Log, end_of_preamble
from batchdeck.model.nodes import Try
from batchdeck.model.parts import owner_of_line
from batchdeck.model.records import record
from batchdeck.model.times import iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches, visible
from batchdeck.operations.queries.grep.matcher import Matcher, Pattern
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.store import instances, listing, nodes
from batchdeck.store.rows import chunks

_IDS_AT_ONCE = 20_000  # to find the next ones, a wide filter has to sort all its tries again
_TRIES_AT_ONCE = 200
_BLOCK = 64 << 10
_LONGEST_WHOLE_LINE = 1 << 20
_OVERLAP = 4 << 10  # between the blocks of one long line, which keeps a match in one piece


@record
class FoundLine:
    row: InstanceRow
    attempt: Try
    number: int  # from 1, as `logs` prints them
    offset: int  # in the log
    text: str  # without escape sequences; of a long line, the part around the match
    start: int  # of the match, in the text
    end: int

    @property
    def node(self) -> str:
        """Return the node that wrote it, or the reported part that it belongs to."""
        if self.attempt.reported_to is None:
            return self.attempt.node
        return owner_of_line(self.attempt.node, self.text)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.row.id,
            "job": self.row.job.name,
            "node": self.node,
            "run": self.attempt.run,
            "try": self.attempt.number,
            "started_at": iso_or_none(self.attempt.started_at, self.row.job.zone),
            "line_number": self.number,
            "line": self.text,
        }


class _Block(NamedTuple):
    offset: int
    first_line: int
    data: bytes


def search(context: Context, pattern: Pattern, where: str = "") -> Generator[list[FoundLine], None, None]:
    """Yield the matching lines of each block of each log, so that the caller can stop at any time.

    Most of the lists are empty. Close the generator to end its process.
    """
    with closing(Matcher(pattern)) as matcher:
        for row, attempt, log in _logs(context, where):
            last_number = 0
            own_output_at = None  # most logs have no match, and so are read only once
            for block in _blocks(log):
                found = []
                for index, offset, text, start, end in matcher.hits_in(block.data):
                    if own_output_at is None:
                        own_output_at = end_of_preamble(log)
                    if block.offset + offset < own_output_at:
                        continue
                    number = block.first_line + index
                    if number > last_number:  # a long line may match in several blocks
                        found.append(FoundLine(row, attempt, number, block.offset + offset, text, start, end))
                    last_number = number
                yield found


def _logs(context: Context, where: str) -> Iterator[tuple[InstanceRow, Try, Log]]:
    """Yield each log that the person may read. No transaction stays open while one is read."""
    for ids in _try_ids(context, where):
        with context.reading() as tx:
            tries = nodes.tries_by_id(tx.db, ids)
            owners = visible(tx, instances.by_ids(tx.db, {attempt.instance_id for attempt in tries}))
            readable = [instance for instance in owners if tx.actor.reads_logs_of(instance)]
            rows = {row.id: row for row in rows_of(tx, readable, explain=False)}
        for attempt in reversed(tries):
            if attempt.instance_id in rows:
                yield rows[attempt.instance_id], attempt, log_of(tx.home, tx.store, attempt)


def _try_ids(context: Context, where: str) -> Iterator[Sequence[int]]:
    """Yield the tries of the matching instances, newest first, a few at a time."""
    before_id = None
    while True:
        with context.reading() as tx:
            [wanted] = filter_branches(tx, where, everything=True)
            ids = listing.newest_try_ids(tx.db, wanted, before_id, _IDS_AT_ONCE)
        yield from chunks(ids, _TRIES_AT_ONCE)
        if len(ids) < _IDS_AT_ONCE:
            return
        before_id = ids[-1]


def _blocks(log: Log) -> Iterator[_Block]:
    """Yield the log as it is now, in blocks of whole lines, but a line of over a megabyte in pieces."""
    size = log.size()
    offset, line_number = 0, 1
    while offset < size:
        data = log.read(offset, _BLOCK)
        if len(data) < _BLOCK:
            yield _Block(offset, line_number, data)
            return
        whole_lines = data[: data.rfind(b"\n") + 1]
        if not whole_lines:
            data = log.read(offset, _LONGEST_WHOLE_LINE)
            whole_lines = data[: data.find(b"\n") + 1]
        yield _Block(offset, line_number, whole_lines or data)
        if not whole_lines and len(data) < _LONGEST_WHOLE_LINE:
            return
        offset += len(whole_lines) or _LONGEST_WHOLE_LINE - _OVERLAP
        line_number += whole_lines.count(b"\n")
