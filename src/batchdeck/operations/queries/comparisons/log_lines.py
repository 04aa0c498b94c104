"""The lines of a run's logs that the success did not print, whatever their times, ids and numbers."""

from collections.abc import Sequence
from typing import Any

from batchdeck.executors.excerpts import Excerpts
from batchdeck.executors.logs import log_of
from batchdeck.logs import HEADER_MARK, Log
from batchdeck.model.parts import owner_of_line, written_name
from batchdeck.model.records import record
from batchdeck.operations.queries.comparisons.sides import Side, failed
from batchdeck.store import nodes

_MOST_LINES = 30  # that are shown for one node
_MOST_COUNTERPARTS = 3
_MOST_EARLIER_TRIES = 5
_LONGEST_LINE = 500
_READ_AT_EACH_END = 64 << 10


@record
class NewLines:
    node: str
    lines: Sequence[str] = ()  # each kind once, oldest first
    left_out: int = 0  # between the first of those and the last
    is_partial: bool = False  # a log was too long to read whole
    log_is_gone: bool = False

    def to_json(self) -> dict[str, Any]:
        return {
            "node": self.node,
            "lines": list(self.lines),
            "left_out": self.left_out,
            "partial": self.is_partial,
            "log_gone": self.log_is_gone,
        }


def new_log_lines(success: Side, this: Side, most_nodes: int) -> tuple[list[NewLines], int]:
    """Return what is new in the nodes that most likely matter, and how many other nodes were not read."""

    def urgency(node: str) -> tuple[bool, bool, int]:
        attempt = this.tries[node]
        return failed(attempt), attempt.ended_at is None, attempt.id

    by_urgency = sorted(this.tries, key=urgency, reverse=True)
    compared = [_compare(success, this, node) for node in by_urgency[:most_nodes]]
    return [new for new in compared if new.lines or new.log_is_gone], len(by_urgency[most_nodes:])


def _compare(success: Side, this: Side, node: str) -> NewLines:
    from batchdeck.model.signatures import essence_of  # its patterns would slow the start of `why`

    log = this.log_of(node)
    if not log.size():  # that of a try which has only just begun may be still to come
        return NewLines(node, log_is_gone=this.tries[node].ended_at is not None)
    is_partial = log.size() > 2 * _READ_AT_EACH_END
    excerpts = Excerpts(this.tx.home)
    # After a rename both logs lose both names, as the old one may live on in a table or a path.
    job_names = {success.definition.name, this.definition.name}
    known: set[str] = set()
    for old_node in _counterparts(success, this, node):
        old_log = success.log_of(old_node)
        if not old_log.size():
            return NewLines(node, log_is_gone=True)
        # More of it is read, or a line that has only moved a little would seem new.
        old_lines = _lines_of(old_log, 2 * _READ_AT_EACH_END, excerpts)
        old_lines += _lines_of_kept_parts(success, old_node, old_lines, excerpts)
        known |= {essence_of(line, *job_names) for line in old_lines}
        is_partial |= old_log.size() > 4 * _READ_AT_EACH_END
    fresh = []
    for line in _lines_of(log, _READ_AT_EACH_END, excerpts):
        essence = essence_of(line, *job_names)
        if essence not in known:
            known.add(essence)
            fresh.append(line)
    left_out = max(len(fresh) - _MOST_LINES, 0)
    del fresh[_MOST_LINES // 2 : _MOST_LINES // 2 + left_out]
    return NewLines(node, fresh, left_out, is_partial)


def _lines_of_kept_parts(success: Side, node: str, last_lines: list[str], excerpts: Excerpts) -> list[str]:
    """Return what the parts that its last try left out had printed, each in the last try that ran it."""
    last = success.tries[node]
    if last.reported_to is None:
        return []
    tx = success.tx
    tries = nodes.tries_of(tx.db, success.instance.id)
    earlier = [attempt for attempt in tries if attempt.node == node and attempt.id < last.id]
    heard = {node, *(owner_of_line(node, line) for line in last_lines)}
    found: list[str] = []
    for attempt in reversed(earlier[-_MOST_EARLIER_TRIES:]):
        lines = _lines_of(log_of(tx.home, tx.store, attempt), 2 * _READ_AT_EACH_END, excerpts)
        found += [line for line in lines if owner_of_line(node, line) not in heard]
        heard |= {owner_of_line(node, line) for line in lines}
    return found


def _counterparts(success: Side, this: Side, node: str) -> list[str]:
    """Return the same node or, for a new one, a few that are gone, as it may only have been renamed."""
    if node in success.tries:
        return [node]
    siblings = [name for name in success.tries if written_name(name) == written_name(node)]
    if siblings:  # it is a new item
        return siblings[:_MOST_COUNTERPARTS]
    gone = [name for name in success.tries if written_name(name) not in this.definition.graph.by_name]
    return gone[:_MOST_COUNTERPARTS]


def _lines_of(log: Log, at_each_end: int, excerpts: Excerpts) -> list[str]:
    """Return the distinct lines that the node itself wrote, or those at both ends of a long log."""
    size = log.size()
    if size <= 2 * at_each_end:
        data = log.read(0, size)
    else:
        head = log.read(0, at_each_end).rpartition(b"\n")[0]
        tail = log.read(size - at_each_end, at_each_end).partition(b"\n")[2]
        data = head + b"\n" + tail
    text = excerpts.masked(data.decode(errors="replace"))
    lines = (line[:_LONGEST_LINE].rstrip() for line in text.split("\n"))
    return list(dict.fromkeys(line for line in lines if line and not line.startswith(HEADER_MARK.rstrip())))
