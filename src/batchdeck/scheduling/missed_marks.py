"""The stale marks that an undo must add or take away, because of what has run since the change."""

from collections.abc import Collection, Sequence

from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Instance, Kind
from batchdeck.scheduling.staleness import MAKES_DATA
from batchdeck.store import instances, need_edges, needs
from batchdeck.store.lost_successes import lost_successes
from batchdeck.store.need_edges import Edge
from batchdeck.store.transactions import Tx


def outdated_meanwhile(tx: Tx, results: Sequence[Instance], since: int) -> set[int]:
    """Return the ids of the results that missed a mark, as from that moment a rerun had their place."""
    readers = {
        result.id: result
        for result in results
        if (result.standing or result.kind == Kind.TRIGGERED)
        and result.run.started_at is not None
        and not result.dry_run
    }
    upstream, readers_of = _upstream_through_stale(tx, list(readers))
    made_again = {
        instance.id
        for instance in upstream.values()
        if instance.status in MAKES_DATA and not instance.dry_run and (instance.run.ended_at or 0) >= since
    }
    known = upstream | readers
    built_on_lost_success = {
        key
        for lost_id, forced_at in lost_successes(tx.db, list(upstream), since).items()
        for key in readers_of[lost_id]
        if (known[key].run.started_at or 0) >= forced_at
    }
    below = reachable(made_again | built_on_lost_success, lambda key: readers_of.get(key, ()))
    return readers.keys() & {*built_on_lost_success, *below}


def fresh_again(
    tx: Tx, marked: Sequence[Instance], succeeding: Collection[int], since: int
) -> list[Instance]:
    """Return what is no longer stale once these ids have the success back that an undo took at that moment.

    That is what the undo marked and what has inherited the mark, unless it has another cause by now.
    """
    heirs = _heirs_of(tx, marked, since)
    candidates = {instance.id: instance for instance in marked} | heirs
    upstream, readers_of = _upstream_through_stale(tx, list(candidates))
    known = upstream | candidates
    lost_at = lost_successes(tx.db, [key for key in upstream if key not in succeeding], since)

    def outdates(edge: Edge) -> bool:
        source, reader = known[edge.upstream], known[edge.downstream]
        if source.id in lost_at and (reader.run.started_at or 0) >= lost_at[source.id]:
            return True
        if reader.id in heirs and source.run.stale and source.id not in candidates:
            return True
        return _is_newer(source, reader, since, by_node=bool(edge.node))

    stale_ids = [key for key, instance in known.items() if instance.run.stale]
    outdated = {
        edge.downstream for edge in need_edges.edges(tx.db, stale_ids, downstream=False) if outdates(edge)
    }
    outdated |= {key for key in stale_ids if _has_newer_subjob(tx, known[key], since)}
    outdated |= reachable(outdated, lambda key: readers_of.get(key, ()))
    return [instance for instance in candidates.values() if instance.id not in outdated]


def _heirs_of(tx: Tx, marked: Sequence[Instance], since: int) -> dict[int, Instance]:
    """Return the stale results below these that have finished since that moment."""
    found = {instance.id: instance for instance in marked}
    heirs: dict[int, Instance] = {}
    frontier = marked
    while frontier:
        frontier = [
            reader
            for reader in needs.started_dependants_of_many(tx.db, frontier)
            if reader.run.stale and (reader.run.ended_at or 0) >= since and reader.id not in found
        ]
        heirs |= {reader.id: reader for reader in frontier}
        found |= heirs
    return heirs


def _is_newer(source: Instance, reader: Instance, since: int, *, by_node: bool) -> bool:
    """Say whether it has made its data since that moment, and after the reader began."""
    if source.status not in MAKES_DATA or source.dry_run or (source.run.ended_at or 0) < since:
        return False
    # The reader of a node need not await the end.
    made_at = source.run.started_at if by_node else source.run.ended_at
    return (made_at or 0) > (reader.run.started_at or 0)


def _has_newer_subjob(tx: Tx, caller: Instance, since: int) -> bool:
    if not tx.written_graph_of(caller).subjob_nodes:
        return False
    children = instances.children(tx.db, caller.id)
    reruns = [child for child in children if child.run.number > 1]
    if any(_is_newer(child, caller, since, by_node=False) for child in reruns):
        return True
    return any(child.run.stale for child in children)


def _upstream_through_stale(tx: Tx, ids: list[int]) -> tuple[dict[int, Instance], dict[int, set[int]]]:
    """Return what these read, and what the stale among those read. Also return who reads each of them."""
    upstream: dict[int, Instance] = {}
    readers_of: dict[int, set[int]] = {}
    while ids:
        edges = need_edges.edges(tx.db, ids, downstream=False)
        for edge in edges:
            readers_of.setdefault(edge.upstream, set()).add(edge.downstream)
        found = instances.by_ids(tx.db, {edge.upstream for edge in edges} - upstream.keys())
        upstream |= {instance.id: instance for instance in found}
        ids = [instance.id for instance in found if instance.run.stale]
    return upstream, readers_of
