"""What a row can stand for, and which rows an action is aimed at."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from batchdeck.model.jobs import JobRecord
from batchdeck.operations.queries.rows import InstanceRow, NodeRow


@dataclass(frozen=True)
class NodeOf:
    row: InstanceRow
    node: NodeRow

    @property
    def name(self) -> str:
        return self.node.node.name


@dataclass(frozen=True, slots=True)
class Unseen:
    """An instance known only by its id, such as one that was marked off screen."""

    id: int

    @property
    def name(self) -> str:
        return f"#{self.id}"


@dataclass(frozen=True)
class Bundle:
    """One row for several things. A change applies to them all."""

    name: str
    members: Sequence[object]


@dataclass(frozen=True)
class Selection:
    current: object = None  # under the cursor
    marked: Collection[object] = ()

    def chosen(self) -> Iterator[object]:
        return _unbundled(self.marked or [self.current])


def _unbundled(subjects: Iterable[object]) -> Iterator[object]:
    for subject in subjects:
        if isinstance(subject, Bundle):
            yield from _unbundled(subject.members)
        elif subject is not None:
            yield subject


def instance_of(subject: object) -> InstanceRow | Unseen | None:
    if isinstance(subject, NodeOf):
        return subject.row
    return subject if isinstance(subject, (InstanceRow, Unseen)) else None


def job_of(subject: object) -> JobRecord | None:
    """The rows of instances, backfills and tasks all carry theirs."""
    job = getattr(instance_of(subject) or subject, "job", subject)
    return job if isinstance(job, JobRecord) else None
