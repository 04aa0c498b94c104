"""Following links between instances: up to what holds one back, down to what it holds back."""

import re
from collections.abc import Callable, Iterable, Sequence
from graphlib import TopologicalSorter

from batchdeck.model.backfills import rank_of
from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, PASSED_OVER, BlockerKind, Instance, Reason, Status
from batchdeck.model.needs import Link
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, instances, needs
from batchdeck.store.needs import Edge
from batchdeck.store.transactions import Tx

Follows = Callable[[Edge, Instance, Instance], bool]  # the link, where it leads from, and where to


def blockers_of(tx: Tx, instance: Instance) -> list[Blocker]:
    if instance.status == Status.WAITING:
        return list(blockers(StoredFacts(tx, instance)))
    if instance.reason in CANCELED_BY_UPSTREAM and (slots := StoredFacts(tx, instance).unmet_upstream()):
        return [Blocker(BlockerKind.UPSTREAM, slots)]
    return []


def ahead_in_batch(tx: Tx, instance: Instance) -> list[Instance]:
    """The members that it waits behind for its turn."""
    if instance.run.batch_id is None:
        return []
    batch = backfills.batch(tx.db, instance.run.batch_id)
    if batch.parallel or batch.open_day is None:
        return backfills.running_members(tx.db, batch.id)
    return backfills.unsuccessful_on(tx.db, batch.id, batch.open_day)


def _direct_causes(tx: Tx, instance: Instance) -> list[Instance]:
    if (
        instance.status in (Status.RUNNING, Status.FAILED, Status.ABNORMAL)
        and tx.graph_of(instance).subjob_nodes
    ):
        latest = {
            child.job_id: child
            for child in sorted(instances.children(tx.db, instance.id), key=lambda c: c.id)
        }
        return [child for child in latest.values() if not child.finished]
    found = blockers_of(tx, instance)
    if upstream := [slot.answer for blocker in found for slot in blocker.slots if slot.answer]:
        return upstream
    if found and found[0].kind == BlockerKind.TURN:
        return ahead_in_batch(tx, instance)
    return list(found[0].others) if found else []


def root_causes(tx: Tx, instance: Instance) -> list[Instance]:
    """The instances at the far end of its blockers, or itself if its trouble is its own. Worst first."""
    if instance.successful:
        return []
    roots, seen, unvisited = [], {instance.id}, [instance]
    for one in unvisited:  # grows
        causes = _direct_causes(tx, one)
        if not (causes):
            roots.append(one)
        for cause in causes:
            if cause.id not in seen:
                seen.add(cause.id)
                unvisited.append(cause)
    order = (Status.FAILED, Status.ABNORMAL, Status.CANCELED, Status.FROZEN, Status.PAUSED, Status.RUNNING)
    return sorted(
        roots, key=lambda one: (order.index(one.status) if one.status in order else len(order), one.slot)
    )


def walk(
    tx: Tx, starts: Iterable[Instance], follows: Follows, *, downstream: bool, depth: int | None = None
) -> list[Instance]:
    """All that the accepted links lead to, nearest first, each once. A level costs two queries."""
    known = {one.id: one for one in starts}
    reached = set(known)
    found: list[Instance] = []
    frontier, steps = list(known), 0
    while frontier and steps != depth:
        links = [
            (edge, edge.upstream, edge.downstream) if downstream else (edge, edge.downstream, edge.upstream)
            for edge in needs.edges(tx.db, frontier, downstream=downstream)
        ]
        known |= {one.id: one for one in instances.by_ids(tx.db, {to for _, _, to in links} - known.keys())}
        frontier = []
        for edge, origin, to in links:
            if follows(edge, known[origin], known[to]) and to not in reached:
                reached.add(to)
                frontier.append(to)
                found.append(known[to])
        steps += 1
    return found


def _is_held_by(edge: Edge, upstream: Instance, other: Instance) -> bool:
    if other.status != Status.WAITING and other.reason not in CANCELED_BY_UPSTREAM:
        return False
    if other.run.released.covers(upstream.job_id, upstream.slot):
        return False
    if other.run.ignore_upstream and other.run.batch_id != upstream.run.batch_id:
        return False
    if edge.link == Link.PAST and upstream.reason in PASSED_OVER:
        return False
    broken = (
        upstream.status in (Status.FAILED, Status.CANCELED, Status.FROZEN)
        and upstream.reason != Reason.JOB_STOPPED
    )
    return not (broken and edge.on_failure == OnUpstreamFailure.CONTINUE)


def held_back_by(tx: Tx, causes: Sequence[Instance], *, dry_too: bool = False) -> list[Instance]:
    """The instances that cannot start until these succeed."""
    unsuccessful = [one for one in causes if not one.successful]
    held = {one.id: one for one in walk(tx, unsuccessful, _is_held_by, downstream=True)}
    for cause in {one.backfill_id: one for one in unsuccessful if one.run.has_turn}.values():
        held |= {one.id: one for one in _later_dates(tx, cause)}
    own = {one.id for one in causes}
    return [one for one in held.values() if (dry_too or not one.dry_run) and one.id not in own]


class Held:
    """`held_back_by` for many causes, in one walk. Sets are bit masks, as causes often share a long chain."""

    def __init__(self, tx: Tx, causes: Sequence[Instance]) -> None:
        below: dict[int, list[int]] = {}

        def note(edge: Edge, upstream: Instance, other: Instance) -> bool:
            if is_held := _is_held_by(edge, upstream, other):
                below.setdefault(upstream.id, []).append(other.id)
            return is_held

        unsuccessful = [one for one in causes if not one.successful]
        known = {one.id: one for one in (*unsuccessful, *walk(tx, unsuccessful, note, downstream=True))}
        for cause in unsuccessful:
            for later in _later_dates(tx, cause):
                known.setdefault(later.id, later)
                below.setdefault(cause.id, []).append(later.id)
        self._real = [one for one in known.values() if not one.dry_run]
        places = {one.id: place for place, one in enumerate(self._real)}
        self._masks: dict[int, int] = {}
        for key in TopologicalSorter(below).static_order():
            self._masks[key] = 0
            for other in below.get(key, ()):
                self._masks[key] |= self._masks[other] | (1 << places[other] if other in places else 0)

    def count(self, cause_id: int) -> int:
        return self._masks.get(cause_id, 0).bit_count()

    def instances(self, cause_id: int) -> list[Instance]:
        """Nearest first."""
        bits = f"{self._masks.get(cause_id, 0):b}"[::-1]
        return [self._real[found.start()] for found in re.finditer("1", bits)]


def _later_dates(tx: Tx, member: Instance) -> list[Instance]:
    """What waits behind a member of a backfill that goes date by date."""
    batch = backfills.batch(tx.db, member.backfill_id) if member.backfill_id and member.run.has_turn else None
    if batch is None or batch.parallel:
        return []
    own_rank = rank_of(member.day, reverse=batch.reverse)
    behind = (one for one in backfills.members(tx.db, batch.id) if not one.run.has_turn and not one.finished)
    return [one for one in behind if one.run.batch_id == batch.id and one.run.rank > own_rank]


def made_stale_by(tx: Tx, succeeding: Sequence[Instance]) -> list[Instance]:
    """The finished results that will be stale once these have succeeded."""

    def has_run(_edge: Edge, _upstream: Instance, other: Instance) -> bool:
        return other.finished and other.standing and other.run.started_at is not None and not other.dry_run

    return walk(tx, [one for one in succeeding if not one.dry_run], has_run, downstream=True)


def released_by(tx: Tx, settled: Sequence[Instance], *, successfully: bool = True) -> list[Instance]:
    """The instances for which these are the last slots that they wait for."""
    keys = {one.id for one in settled}
    judged: set[int] = set()

    def waits_only_for_these(edge: Edge, upstream: Instance, other: Instance) -> bool:
        if not _is_held_by(edge, upstream, other) or not (
            successfully or edge.on_failure == OnUpstreamFailure.CONTINUE
        ):
            return False
        if other.id in judged:
            return False
        judged.add(other.id)
        holding = StoredFacts(tx, other).unmet()
        return bool(holding) and all(slot.answer and slot.answer.id in keys for slot in holding)

    return walk(tx, settled, waits_only_for_these, downstream=True, depth=1)
