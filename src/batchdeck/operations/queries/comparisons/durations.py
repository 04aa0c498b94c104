"""How long the nodes of two runs took."""

from collections.abc import Sequence
from typing import Any

from batchdeck.model.definitions import Node
from batchdeck.model.instances import SLOW_FACTOR, Status
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Try
from batchdeck.model.parts import written_name
from batchdeck.model.records import record
from batchdeck.model.times import SECOND
from batchdeck.operations.queries.comparisons.sides import Side

_NOISE = 2 * SECOND
_SUSPICIOUSLY_QUICK = 10  # times as quick


@record
class Took:
    length: int
    is_running: bool
    succeeded: bool


@record
class Duration:
    node: str
    before: Took | None  # None if it did not run
    after: Took | None

    @property
    def is_striking(self) -> bool:
        """Say whether it is far slower, or succeeded far sooner. That a failure comes sooner is no news."""
        if self.before is None or self.after is None:
            return False
        before, after = self.before.length, self.after.length
        if abs(after - before) < _NOISE:
            return False
        return after > SLOW_FACTOR * before or (self.after.succeeded and after * _SUSPICIOUSLY_QUICK < before)

    @property
    def gap(self) -> int:
        if self.before is None or self.after is None:
            return 0
        return abs(self.after.length - self.before.length)

    def to_json(self) -> dict[str, Any]:
        return {
            "node": self.node,
            "before_seconds": self.before.length / SECOND if self.before else None,
            "after_seconds": self.after.length / SECOND if self.after else None,
            "running": bool(self.after and self.after.is_running),
        }


def durations(success: Side, this: Side) -> list[Duration]:
    """Return each node that ran in either run. There are none until this one starts."""
    if this.record.started_at is None:
        return []
    before, after = _took_by_node(success), _took_by_node(this)
    return [Duration(name, before.get(name), after.get(name)) for name in after | before]


def _took_by_node(side: Side) -> dict[str, Took]:
    found = {node.name: _took(side, node) for node in side.definition.nodes}
    return {name: took for name, took in found.items() if took}


def _took_together(side: Side, node: Node) -> Took | None:
    """Return the time from the start of a node's first part to the end of its last, within one run."""
    of_parts = [attempt for name, attempt in side.tries.items() if written_name(name) == node.name]
    if not of_parts:
        return None
    latest_run = max(attempt.run for attempt in of_parts)
    return _took_for([attempt for attempt in of_parts if attempt.run == latest_run], side.tx.now)


def _took_for(tries: Sequence[Try], now: int) -> Took:
    started_at = min(attempt.started_at for attempt in tries)
    ended_at = max(attempt.ended_at or now for attempt in tries)
    is_running = any(attempt.ended_at is None for attempt in tries)
    return Took(ended_at - started_at, is_running, all(attempt.succeeded for attempt in tries))


def _took(side: Side, node: Node) -> Took | None:
    now = side.tx.now
    if node.may_have_parts:
        return _took_together(side, node)
    child = side.child_of(node) if node.type == NodeType.SUBJOB else None
    if child and child.record.started_at:
        run = child.record
        return Took((run.ended_at or now) - child.moment, run.ended_at is None, run.status == Status.SUCCESS)
    attempt = side.tries.get(node.name)
    if attempt is None:
        return None
    return _took_for([attempt], now)
