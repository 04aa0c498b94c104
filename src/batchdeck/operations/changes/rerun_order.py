"""The order in which the members of a rerun run."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from batchdeck.model.graphs import reachable
from batchdeck.model.instances import (
    Instance,
)
from batchdeck.store import instances, need_edges
from batchdeck.store.transactions import Tx

Parents = Mapping[int, list[int]]  # by an instance's id, the ids of the instances that it needs


def parents_among(tx: Tx, known: Sequence[Instance]) -> Parents:
    ids = {instance.id for instance in known}
    parents: dict[int, list[int]] = {}
    for edge in need_edges.edges_from_slots(tx.db, list(ids)):
        if edge.downstream in ids:
            parents.setdefault(edge.downstream, []).append(edge.upstream)
    for edge in need_edges.edges_from_subjobs(tx.db, list(ids)):
        if edge.downstream in ids:
            # The reader does not need the caller, so the link goes through a stand-in that is never a member.
            stand_in = -edge.upstream
            parents.setdefault(edge.downstream, []).append(stand_in)
            parents[stand_in] = [edge.upstream]
    return parents


def in_dependency_order(members: Mapping[int, Instance], parents: Parents) -> list[Instance]:
    graph = {key: parents.get(key, []) for key in sorted({*members, *parents})}
    return [members[key] for key in TopologicalSorter(graph).static_order() if key in members]


def waited_for_besides_needs(
    tx: Tx, instance: Instance, members: Mapping[int, Instance], parents: Parents
) -> list[Instance]:
    """Return the members that must run before this one, although its needs would not make it wait."""
    through_others = _needed_through_others(instance, members, parents)
    return through_others + _hidden_by_its_backfill(tx, instance, members, parents)


def _needed_through_others(
    instance: Instance, members: Mapping[int, Instance], parents: Parents
) -> list[Instance]:
    """Return the members that this one needs by way of instances that are not rerun."""

    def parents_unless_member(key: int) -> Sequence[int]:
        return () if key in members else parents.get(key, ())

    outside = [key for key in parents.get(instance.id, ()) if key not in members]
    reached = reachable(outside, parents_unless_member)
    return [members[key] for key in reached if key in members and key != instance.id]


def _hidden_by_its_backfill(
    tx: Tx, instance: Instance, members: Mapping[int, Instance], parents: Parents
) -> list[Instance]:
    """Return the members that it needs but would not wait for, as its backfill has its own of their slots."""
    if not instance.backfill_id:
        return []
    hidden = []
    for parent in (members[key] for key in parents.get(instance.id, ()) if key in members):
        if parent.backfill_id != instance.backfill_id:
            answers = instances.answers(tx.db, parent.job_id, parent.slot, parent.slot, instance.backfill_id)
            if any(answer.backfill_id == instance.backfill_id for answer in answers.values()):
                hidden.append(parent)
    return hidden
