"""A large request is first stored as a decision, and then carried out in slices.

Before the decision is committed nothing has happened, and after that all of it will.
"""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import field
from typing import Any, NamedTuple, TypeVar

from batchdeck.model.backfills import Batch
from batchdeck.model.instances import Instance
from batchdeck.model.records import record
from batchdeck.model.words import Word

T = TypeVar("T")

SLICE_SIZE = 100  # how many instances one transaction may change while live work waits for it


class Step(Word):
    """What a slice does with its items. `operations/slices.py` names the function for each."""

    BACKFILL = "backfill"
    DEPLOY = "deploy"
    RERUN = "rerun"
    INSTANCES = "instances"
    JOB_STATES = "job_states"
    UNDO = "undo"
    UNDO_JOBS = "undo_jobs"


class Target(NamedTuple):
    """What an audit entry is about."""

    job_id: int
    instance_id: int = 0  # 0 is the job as a whole


@record
class Slice:
    """The work of one short transaction."""

    step: Step
    items: str  # a JSON list, encoded before the lock is taken

    @classmethod
    def of(cls, step: Step, items: Sequence[Any]) -> "Slice":
        return cls(step, json.dumps(items))


@record
class SliceOutcome:
    changed: Sequence[Target] = ()
    passed_over: Sequence[int] = ()  # the ids of the instances that no longer fitted the decision
    is_unfinished: bool = False  # the same slice needs another transaction


@record
class Reach:
    """What a decision is about. Until it is stored, the engine starts none of its instances."""

    job_ids: frozenset[int]
    instance_ids: frozenset[int] = frozenset()
    has_whole_jobs: bool = False  # every instance of its jobs counts as one of its own
    backfill_id: int | None = None  # of the backfill that it makes
    holds_up_starts: bool = True  # not so for a deploy, whose instances can be brought in line out of turn

    @property
    def covers_new_instances(self) -> bool:
        """Say whether it changes its jobs as a whole. A new instance is no part of any other decision."""
        return self.has_whole_jobs and self.holds_up_starts

    def includes(self, instance: Instance) -> bool:
        if self.has_whole_jobs and instance.job_id in self.job_ids:
            return True
        if self.backfill_id and instance.backfill_id == self.backfill_id:
            return True
        return instance.id in self.instance_ids

    def to_json(self) -> dict[str, Any]:
        return {
            "job_ids": list(self.job_ids),
            "instance_ids": list(self.instance_ids),
            "has_whole_jobs": self.has_whole_jobs,
            "backfill_id": self.backfill_id,
            "holds_up_starts": self.holds_up_starts,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Reach":
        return cls(
            frozenset(data["job_ids"]),
            frozenset(data["instance_ids"]),
            data["has_whole_jobs"],
            data["backfill_id"],
            data["holds_up_starts"],
        )


@record
class Work:
    """All that a request is going to do, as plain data."""

    slices: Sequence[Slice]
    reach: Reach
    options: dict[str, Any] = field(default_factory=dict)  # what every slice needs to know
    batch: Batch | None = None  # it is stored with the decision, and gives no turns before the end


@record
class Decision:
    id: int
    action: str
    requested_by: str
    decided_at: int
    audit_id: int
    batch_id: int | None
    options: dict[str, Any]
    total: int  # slices
    done: int = 0
    ended_at: int | None = None

    @property
    def has_slices_left(self) -> bool:
        return self.done < self.total

    @property
    def percent(self) -> int:
        return 100 * self.done // max(self.total, 1)

    @property
    def words(self) -> str:
        return f"`{self.action}` by {self.requested_by} is being stored ({self.percent}%)"


@record
class Preparation:
    """How far a request has got with what it must store before it can be decided."""

    action: str
    percent: int

    @property
    def words(self) -> str:
        return f"`{self.action}` is being prepared ({self.percent}%)"


def in_parts(
    items: Iterable[T],
    size: int,
    *,
    together: Callable[[T], Hashable] = id,
    weight: Callable[[T], int] = lambda _item: 1,
) -> list[list[T]]:
    """Cut the items into parts that weigh about `size`. Those with the same `together` share a part."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(together(item), []).append(item)
    parts: list[list[T]] = []
    room = 0
    for group in groups.values():
        if room <= 0:
            parts.append([])
            room = size
        parts[-1] += group
        room -= sum(map(weight, group))
    return parts
