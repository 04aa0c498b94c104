"""What an instance or a job depends on, and what depends on it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from batchdeck.diagnosis.causes import blockers_of, held_back_by
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, job_named, visible
from batchdeck.operations.queries.rows import InstanceRow, row_of, rows_of
from batchdeck.store import instances, jobs, needs
from batchdeck.store.transactions import Tx

T = TypeVar("T", InstanceRow, JobRecord)


@dataclass
class Branch(Generic[T]):
    subject: T
    cross_cycle: bool = False  # the link that leads to it
    repeated: bool = False  # it stands elsewhere in the tree, with its own branches
    children: "list[Branch[T]]" = field(default_factory=list)
    hidden: int = 0  # children in other projects


@dataclass(frozen=True)
class Tree(Generic[T]):
    upstream: Branch[T]  # both have the centre as their subject
    downstream: Branch[T]


def instance_neighbours(context: Context, instance_id: int, *, downstream: bool) -> Branch[InstanceRow]:
    """One level, for a screen that opens the tree step by step."""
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
    """None opens every level."""
    with context.reading() as tx:
        centre = row_of(tx, instance_named(tx, ref))
        return Tree(
            _grow(tx, centre, _fill_instance, up, False), _grow(tx, centre, _fill_instance, down, True)
        )


def job_tree(context: Context, name: str, up: int | None = None, down: int | None = None) -> Tree[JobRecord]:
    with context.reading() as tx:
        centre = job_named(tx, name)
        return Tree(_grow(tx, centre, _fill_job, up, False), _grow(tx, centre, _fill_job, down, True))


def blocking_ids(context: Context, instance_id: int) -> set[int]:
    """Upstream analysis: every instance between it and its root causes."""
    with context.reading() as tx:
        found = [instance_named(tx, instance_id)]
        ids: set[int] = set()
        for one in found:  # grows
            answers = {
                s.answer.id: s.answer for blocker in blockers_of(tx, one) for s in blocker.slots if s.answer
            }
            found += [answer for key, answer in answers.items() if key not in ids]
            ids |= answers.keys()
        return ids


def affected_ids(context: Context, instance_id: int) -> set[int]:
    """Downstream analysis: every instance that cannot start until it succeeds."""
    with context.reading() as tx:
        return {one.id for one in held_back_by(tx, [instance_named(tx, instance_id)], dry_too=True)}


def _grow(
    tx: Tx, centre: T, fill: Callable[[Tx, Branch[T], bool], None], depth: int | None, downstream: bool
) -> Branch[T]:
    """Level by level, so that each subject is opened where it is nearest to the centre."""
    root = Branch(centre)
    seen: set[Hashable] = {centre.id}
    level, steps = [root], 0
    while level and steps != depth:
        for branch in level:
            fill(tx, branch, downstream)
        children = [child for branch in level for child in branch.children]
        for child in children:
            child.repeated = child.subject.id in seen
            seen.add(child.subject.id)
        level, steps = [child for child in children if not child.repeated], steps + 1
    return root


def _fill_instance(tx: Tx, branch: Branch[InstanceRow], downstream: bool) -> None:
    own = branch.subject.instance
    links = {
        edge.downstream if downstream else edge.upstream: edge.link
        for edge in sorted(
            needs.edges(tx.db, [own.id], downstream=downstream), key=lambda e: e.link == Link.SAME_CYCLE
        )
    }
    # Of the instances of one slot, show the one from its own backfill, else the standing one.
    in_order = sorted(
        instances.by_ids(tx.db, links), key=lambda o: (o.backfill_id == own.backfill_id, o.standing)
    )
    if own.backfill_id is None:
        in_order.sort(key=lambda one: one.standing)
    related = list({(one.job_id, one.slot): one for one in in_order}.values())
    seen = sorted(visible(tx, related), key=lambda one: (tx.job(one.job_id).name, one.slot))
    branch.children = [Branch(row, links[row.id] != Link.SAME_CYCLE) for row in rows_of(tx, seen)]
    branch.hidden = len(related) - len(seen)


def _fill_job(tx: Tx, branch: Branch[JobRecord], downstream: bool) -> None:
    job = branch.subject
    if downstream:
        links = [(name, facet != "upstream") for name, facet in jobs.dependants(tx.db, job.name)]
    else:
        links = [(dependency.job, dependency.offset > 0) for dependency in tx.definition(job).depends_on]
    if tx.definition(job).depends_on_past and not downstream:
        links.append((job.name, True))
    related = [
        Branch(tx.job(name), cross)
        for name, cross in dict(sorted(links, key=lambda link: (link[0], not link[1]))).items()
    ]
    branch.children = [child for child in related if tx.actor.sees(child.subject.project)]
    branch.hidden = len(related) - len(branch.children)


def flattened(root: Branch[Any]) -> Iterator[dict[str, Any]]:
    """As JSON, nearest first, each once. `via` names the one that leads to it."""
    unvisited = [(child, root, 1) for child in root.children]
    for branch, parent, depth in unvisited:  # grows
        unvisited += [(child, branch, depth + 1) for child in branch.children]
        one = branch.subject
        fields = (
            one.to_json()
            if isinstance(one, InstanceRow)
            else {"job": one.name, "name": one.name, "state": one.state}
        )
        if not branch.repeated:
            yield fields | {"depth": depth, "via": parent.subject.name, "cross_cycle": branch.cross_cycle}
