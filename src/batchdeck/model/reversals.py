"""What an instance becomes when a change to it is taken back, and that in words."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from batchdeck.model.instances import FINISHED, SLOT_KINDS, Instance, Kind, Status
from batchdeck.model.journal import ChangedInstance
from batchdeck.model.needs import Need
from batchdeck.model.nodes import NodeState
from batchdeck.model.text import first_few

_Part = TypeVar("_Part")


@dataclass
class Reversal:
    current: Instance
    restored: Instance
    outcome: Status  # its status in the end, which for a run under way also depends on its nodes
    nodes: list[NodeState] | None = None  # all that it then has, or None to leave them
    needs: list[Need] | None = None
    reminders: dict[int, int] = field(default_factory=dict)  # that an `ack` ended or put off
    stands_again: bool = False  # it takes its slot back
    is_outdated: bool = False  # what it had read was made again while its rerun waited
    node_words: str = ""
    pauses_node: bool = False
    is_out_of_time: bool = False  # it is under way again, but past its `max_runtime`

    @classmethod
    def to_status(cls, current: Instance, status: Status) -> "Reversal":
        return cls(current, replace(current, status=status), status)

    @classmethod
    def of_stale_mark(cls, current: Instance) -> "Reversal":
        return cls(current, replace(current, run=replace(current.run, stale=False)), current.status)

    @property
    def withdraws_run(self) -> bool:
        return self.restored.run.number < self.current.run.number

    @property
    def moves(self) -> bool:
        return self.outcome != self.current.status

    @property
    def lets_run(self) -> bool:
        """Say whether it was halted or had ended, and now goes on."""
        return self.moves and self.outcome in (Status.WAITING, Status.RUNNING)

    @property
    def waits_differently(self) -> bool:
        """Say whether it then waits with other needs, or is forced past them anew or no longer."""
        if self.outcome != Status.WAITING or self.current.kind not in (*SLOT_KINDS, Kind.TRIGGERED):
            return False
        return self.needs is not None or self.restored.run.ignore_upstream != self.current.run.ignore_upstream

    @property
    def revives(self) -> bool:
        return self.current.finished and self.outcome not in FINISHED

    @property
    def result(self) -> Instance:
        """Return the instance as it will be, for a plan to suppose."""
        return replace(
            self.restored, status=self.outcome, standing=self.restored.standing or self.stands_again
        )

    @property
    def words(self) -> str:
        parts = self._words_on_the_run()
        if self.stands_again:
            parts.append("stands for its slot again")
        if self.is_outdated:
            parts.append("stale, as its upstream has changed")
        return "; ".join(parts)

    def _words_on_the_run(self) -> list[str]:
        now, then = self.current, self.restored
        if self.withdraws_run:
            return [f"withdraws run {now.run.number}"]
        if then.run.number > now.run.number:
            return [f"asks for run {then.run.number} again"]
        parts = [self.node_words] if self.node_words else []
        if self.is_out_of_time:
            parts.append("then fails, as it is past its max_runtime")
        if now.priority != then.priority:
            parts.append(f"priority {now.priority} to {then.priority}")
        if now.resource_group != then.resource_group:
            parts.append(f"group {now.resource_group} to {then.resource_group}")
        if now.run.released != then.run.released:
            parts.append("waits for the same upstream as before")
        if now.acked and then.acked and now.acked_until != then.acked_until:
            parts.append("marked as seen for as long as before")
        is_frozen_throughout = now.status == then.status == Status.FROZEN
        marks = [
            (
                is_frozen_throughout and now.own_freeze,
                is_frozen_throughout and then.own_freeze,
                "frozen singly",
            ),
            (now.run.confirmed, then.run.confirmed, "confirmed"),
            (now.run.expedited, then.run.expedited, "first in the queue"),
            (now.run.ignore_wait, then.run.ignore_wait, "free of its `wait_for`"),
            (now.run.forced, then.run.forced, "forced"),
            (now.run.ending, then.run.ending, "forced to succeed"),
            (now.run.stale, then.run.stale, "stale"),
            (now.acked, then.acked, "marked as seen"),
            (not now.watch.seen_due, not then.watch.seen_due, "subject to `catchup`"),
        ]
        for is_so, was_so, words in marks:
            if is_so and not was_so:
                parts.append(f"no longer {words}")
            elif was_so and not is_so:
                parts.append(f"{words} again")
        return parts


def with_earlier_values(current: Instance, change: ChangedInstance) -> Instance:
    """Return the instance with each field that the request changed as it was. Its standing is left alone."""
    before, after = change.before.instance, change.after.instance
    return replace(
        _reverted(current, before, after),
        standing=current.standing,
        run=_reverted(current.run, before.run, after.run),
        watch=_reverted(current.watch, before.watch, after.watch),
    )


def _reverted(current: _Part, before: Any, after: Any) -> _Part:
    names = [field.name for field in fields(before)]
    earlier = {name: getattr(before, name) for name in names if getattr(before, name) != getattr(after, name)}
    return replace(current, **earlier)  # type: ignore[type-var]


def changed_nodes(change: ChangedInstance) -> list[tuple[NodeState, NodeState]]:
    """Return each node that the request changed, as it was before and after."""
    before = {state.name: state for state in change.before.nodes or ()}
    after = {state.name: state for state in change.after.nodes or ()}
    pairs = [
        (before.get(name, NodeState(name)), after.get(name, NodeState(name)))
        for name in sorted(before | after)
    ]
    return [(old, new) for old, new in pairs if old != new]


def nodes_in_words(pairs: list[tuple[NodeState, NodeState]]) -> str:
    return first_few([f"node {old.name} is {old.status} again" for old, _ in pairs])
