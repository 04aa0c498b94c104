"""What an instance or a job depends on, and what depends on it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from batchdeck.diagnosis.causes import ids_on_the_way_up
from batchdeck.diagnosis.held import Held
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link
from batchdeck.model.records import record
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, job_named, visible
from batchdeck.operations.queries.rows import InstanceRow, row_of, rows_of
from batchdeck.scheduling.source_subjobs import sources_called_by
from batchdeck.store import instances, jobs, need_edges
from batchdeck.store.transactions import Tx

T = TypeVar("T", InstanceRow, JobRecord)
K = TypeVar("K", int, str)
_LINK_OF_FACET = {"upstream": Link.SAME_CYCLE, "cross_upstream": Link.CROSS_CYCLE, "source": Link.TRIGGER}


@dataclass
class Branch(Generic[T]):
    subject: T
    link: Link = Link.SAME_CYCLE  # that leads to it
    repeated: bool = False  # it stands elsewhere in the tree, with its own branches
    children: "list[Branch[T]]" = field(default_factory=list)
    hidden: int = 0  # children in other projects

    @property
    def cross_cycle(self) -> bool:
        return self.link in (Link.CROSS_CYCLE, Link.PAST)

    @property
    def by_trigger(self) -> bool:
        return self.link == Link.TRIGGER


@record
class Tree(Generic[T]):
    upstream: Branch[T]  # both have the centre as their subject
    downstream: Branch[T]


def instance_neighbours(context: Context, instance_id: int, *, downstream: bool) -> Branch[InstanceRow]:
    """Return one level, for a screen that opens the tree step by step."""
    with context.reading() as tx:
        branch = Branch(row_of(tx, instance_named(tx, instance_id)))
        _fill_instance(tx, branch, downstream)
        return branch


def job_neighbours(context: Context, name: str, *, downstream: bool) -> Branch[JobRecord]:
    with context.reading() as tx:
        branch = Branch(job_named(tx, name))
        _fill_job(tx, branch, downstream)
        return branch


def instance_tree(
    context: Context, ref: str | int, up: int | None = 1, down: int | None = 1
) -> Tree[InstanceRow]:
    """Return so many levels on either side of the instance; None opens them all."""
    with context.reading() as tx:
        centre = row_of(tx, instance_named(tx, ref))
        return Tree(
            _grow(tx, centre, _fill_instance, up, downstream=False),
            _grow(tx, centre, _fill_instance, down, downstream=True),
        )


def job_tree(context: Context, name: str, up: int | None = None, down: int | None = None) -> Tree[JobRecord]:
    with context.reading() as tx:
        centre = job_named(tx, name)
        return Tree(
            _grow(tx, centre, _fill_job, up, downstream=False),
            _grow(tx, centre, _fill_job, down, downstream=True),
        )


def blocking_ids(context: Context, instance_id: int) -> set[int]:
    """Return every instance between it and its root causes, for the upstream analysis."""
    with context.reading() as tx:
        return ids_on_the_way_up(tx, instance_named(tx, instance_id))


def affected_ids(context: Context, instance_id: int) -> set[int]:
    """Return every instance that cannot start until it succeeds, for the downstream analysis."""
    with context.reading() as tx:
        held = Held(tx, [instance_named(tx, instance_id)])
        return set(held.ids(instance_id, include_dry_runs=True))


def _grow(
    tx: Tx, centre: T, fill: Callable[[Tx, Branch[T], bool], None], depth: int | None, *, downstream: bool
) -> Branch[T]:
    """Open the tree level by level, so that each subject is opened where it is nearest to the centre."""
    root = Branch(centre)
    seen: set[Hashable] = {centre.id}
    level = [root]
    steps = 0
    while level and steps != depth:
        for branch in level:
            fill(tx, branch, downstream)
        children = [child for branch in level for child in branch.children]
        for child in children:
            child.repeated = child.subject.id in seen
            seen.add(child.subject.id)
        level = [child for child in children if not child.repeated]
        steps += 1
    return root


def _fill_instance(tx: Tx, branch: Branch[InstanceRow], downstream: bool) -> None:
    own = branch.subject.instance
    edges = need_edges.edges(tx.db, [own.id], downstream=downstream)
    if downstream:
        edges += need_edges.edges_from_subjobs(tx.db, [own.id])
    links = _one_link_each((edge.downstream if downstream else edge.upstream, edge.link) for edge in edges)
    found = instances.by_ids(tx.db, links)
    related = [other for other in found if links[other.id] == Link.TRIGGER]
    related += _one_per_slot([other for other in found if links[other.id] != Link.TRIGGER], own.backfill_id)
    seen = sorted(visible(tx, related), key=lambda other: (tx.job(other.job_id).name, other.slot))
    branch.children = [Branch(row, links[row.id]) for row in rows_of(tx, seen)]
    branch.hidden = len(related) - len(seen)


def _one_link_each(links: Iterable[tuple[K, Link]]) -> dict[K, Link]:
    """Return the link to show for each neighbour. Where there are two, the stronger comes last."""
    return dict(sorted(links, key=lambda pair: (pair[1] == Link.TRIGGER, pair[1] == Link.SAME_CYCLE)))


def _one_per_slot(found: list[Instance], backfill_id: int | None) -> list[Instance]:
    """Return, of the instances of each slot, the one from this backfill, or else the standing one."""

    def preference(instance: Instance) -> tuple[bool, bool]:
        has_same_origin = instance.backfill_id == backfill_id
        if backfill_id is None:
            return instance.standing, has_same_origin
        return has_same_origin, instance.standing

    by_slot = {(instance.job_id, instance.slot): instance for instance in sorted(found, key=preference)}
    return list(by_slot.values())


def _fill_job(tx: Tx, branch: Branch[JobRecord], downstream: bool) -> None:
    links = _one_link_each(_job_links(tx, branch.subject, downstream))
    related = [Branch(tx.job(name), links[name]) for name in sorted(links)]
    branch.children = [child for child in related if tx.actor.sees(child.subject.project)]
    branch.hidden = len(related) - len(branch.children)


def _job_links(tx: Tx, job: JobRecord, downstream: bool) -> list[tuple[str, Link]]:
    """Return the name of each neighbour, with the link to it."""
    definition = tx.definition(job)
    if downstream:
        links = [(name, _LINK_OF_FACET[facet]) for name, facet in jobs.dependants(tx.db, job.name)]
        for source in map(tx.job, sources_called_by(tx, definition)):
            links += [(tx.job(key).name, Link.TRIGGER) for key in tx.followers()[source.id]]
        return links
    links = [(name, Link.TRIGGER) for name in definition.sources]
    for dependency in definition.depends_on:
        links.append((dependency.job, Link.CROSS_CYCLE if dependency.offset else Link.SAME_CYCLE))
    if definition.depends_on_past:
        links.append((job.name, Link.PAST))
    return links


def flattened(root: Branch[Any]) -> Iterator[dict[str, Any]]:
    """Yield each subject once as JSON, nearest first. `via` names the subject that leads to it."""
    queue = [(child, root, 1) for child in root.children]
    for branch, parent, depth in queue:  # grows
        queue += [(child, branch, depth + 1) for child in branch.children]
        if not branch.repeated:
            position = {"depth": depth, "via": parent.subject.name}
            link = {"cross_cycle": branch.cross_cycle, "trigger_link": branch.by_trigger}
            yield _subject_json(branch.subject) | position | link


def _subject_json(subject: InstanceRow | JobRecord) -> dict[str, Any]:
    if isinstance(subject, InstanceRow):
        return subject.to_json()
    return {"job": subject.name, "name": subject.name, "state": subject.state}
