"""Where the time of a run went."""

from collections import Counter
from typing import Any, NamedTuple

from batchdeck.diagnosis.names import names_of
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.records import record
from batchdeck.model.times import SECOND
from batchdeck.model.words import Word
from batchdeck.store import history, instances, nodes
from batchdeck.store.transactions import Tx


class Delay(Word):
    """What takes time without being a blocker or a status."""

    NO_ENGINE = "no_engine"


Activity = BlockerKind | Status | Delay


@record
class Spent:
    on: Activity
    length: int
    detail: str = ""

    def to_json(self) -> dict[str, Any]:
        return {"on": self.on, "seconds": self.length / 1000, "detail": self.detail}


class _Phase(NamedTuple):
    on: Activity
    begin: int
    end: int


def time_spent(tx: Tx, instance: Instance) -> list[Spent]:
    """Return what its present run has spent time on since it was due, in order of first appearance."""
    phases = _phases(tx, instance)
    lengths: Counter[Activity] = Counter()
    for phase in phases:
        lengths[phase.on] += phase.end - phase.begin
    if lengths[Delay.NO_ENGINE] < SECOND:
        del lengths[Delay.NO_ENGINE]
    details: dict[Activity, str] = {BlockerKind.RESOURCES: _who_held_the_group(tx, instance, phases)}
    return [Spent(activity, length, details.get(activity, "")) for activity, length in lengths.items()]


def _phases(tx: Tx, instance: Instance) -> list[_Phase]:
    due = instance.created_at
    if not instance.run.ignore_time:
        due = max(instance.slot, due)

    beginnings: list[tuple[int, Activity]] = []
    if instance.run.number == 1:
        beginnings.append((due, BlockerKind.TIME))
    for event in history.events_of(tx.db, instance.id):
        if event.run == instance.run.number:
            beginnings.append((event.at, event.waiting_for or event.status))
    ends = [at for at, _ in beginnings[1:]]
    if not instance.finished:
        ends.append(tx.now)

    phases = []
    for (at, activity), end in zip(beginnings, ends, strict=False):
        # Once it is due, "time" or no blocker at all means that no engine had looked yet.
        if activity in (BlockerKind.TIME, Status.WAITING):
            activity = Delay.NO_ENGINE
        begin = max(at, due)
        if end > begin:
            phases.append(_Phase(activity, begin, end))
    return phases


def _who_held_the_group(tx: Tx, instance: Instance, phases: list[_Phase]) -> str:
    holder_ids = []
    for phase in phases:
        if phase.on == BlockerKind.RESOURCES:
            tries = nodes.tries_during(tx.db, instance.resource_group, phase.begin, phase.end)
            holder_ids += [attempt.instance_id for attempt in tries]
    names = names_of(tx, instances.by_ids(tx.db, dict.fromkeys(holder_ids)))
    return f"held by {names}" if names else ""
