"""Following links between instances, above all up to what holds one back. `held.py` goes the other way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from batchdeck.diagnosis.deadlocks import deadlock_of
from batchdeck.diagnosis.held import Held
from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, BlockerKind, Instance, Kind, Status
from batchdeck.model.needs import NeededSlot, SlotState
from batchdeck.model.records import record
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, chains, instances, need_edges
from batchdeck.store.chains import Above
from batchdeck.store.need_edges import Edge
from batchdeck.store.transactions import Tx

Follows = Callable[[Edge, Instance, Instance], bool]  # the link, where it leads from, and where to

_WORST_FIRST = (Status.FAILED, Status.ABNORMAL, Status.CANCELED, Status.FROZEN, Status.PAUSED, Status.RUNNING)


def blockers_of(tx: Tx, instance: Instance) -> list[Blocker]:
    """Return what a waiting instance waits for, or the unmet needs for which it was canceled."""
    if instance.status == Status.WAITING:
        return list(blockers(StoredFacts(tx, instance)))
    if instance.reason in CANCELED_BY_UPSTREAM:
        slots = StoredFacts(tx, instance).unmet_upstream()
        if slots:
            return [Blocker(BlockerKind.UPSTREAM, slots)]
    return []


def blocking_upstream(found: Iterable[Blocker]) -> list[Instance]:
    """Return the instances of the slots that these blockers name."""
    return [slot.answer for blocker in found for slot in blocker.slots if slot.answer]


def ahead_in_batch(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the members of its batch that it waits behind for its turn."""
    if instance.run.batch_id is None:
        return []
    batch = backfills.batch(tx.db, instance.run.batch_id)
    if batch.parallel or batch.open_day is None:
        under_way = instances.under_way(tx.db, instance.job_id) if batch.with_relatives else []
        in_its_lane = [run for run in under_way if run.status == Status.RUNNING and run.is_rerun_of_a_slot]
        return in_its_lane or backfills.running_members(tx.db, batch.id)
    return backfills.unsuccessful_on(tx.db, batch.id, batch.open_day)


@record
class Origins:
    """Where an instance's blockers lead."""

    causes: list[Instance]  # worst first
    not_before: int | None = None  # the last slot on the way that is still to come


def origins_of(tx: Tx, instance: Instance) -> Origins:
    """Follow its blockers to their far ends. A slot that is not due yet is no cause, only a time."""
    if instance.successful:
        return Origins(_first_stale(tx, instance))
    roots = []
    coming = []
    paused: dict[int, Instance] = {}  # the nearest of each job
    ordinary: dict[int, Blocked] = {}
    if instance.may_yet_start:  # nothing holds another back, and the query is slow to build
        ordinary = ordinarily_blocked(tx, [instance])
    known = {instance.id: instance}
    seen = {instance.id}
    queue = [instance.id]
    for key in queue:  # grows
        if key in ordinary:
            cause_ids = ordinary[key].upstream_ids
            if ordinary[key].waits_until > tx.now:
                coming.append(ordinary[key].waits_until)
        else:
            current = known.get(key) or instances.get(tx.db, key)
            step = _step_up(tx, current)
            known |= _by_id(step.causes)
            cause_ids = [cause.id for cause in step.causes]
            coming += step.coming
            if step.is_paused:
                paused.setdefault(current.job_id, current)
            if step.is_root:
                roots.append(current)
        for cause_id in cause_ids:
            if cause_id not in seen:
                seen.add(cause_id)
                queue.append(cause_id)
    roots = roots or list(paused.values()) or [instance]
    return Origins(sorted(roots, key=_worst_then_oldest), max(coming, default=None))


@record
class _Step:
    """Where the blockers of one instance lead."""

    causes: list[Instance]
    coming: list[int]  # slots
    is_paused: bool  # by `job pause`
    is_root: bool


def _step_up(tx: Tx, instance: Instance) -> _Step:
    if circle := deadlock_of(tx, instance):
        return _Step(circle, coming=[], is_paused=False, is_root=True)
    found = blockers_of(tx, instance)
    coming = _slots_to_come(tx, instance, found)
    backfilling = [coming_backfill(tx, slot) for slot in stopped_slots(found)]
    causes = _direct_causes(tx, instance, found) + list(filter(None, backfilling))
    is_paused = any(blocker.kind == BlockerKind.JOB_PAUSED for blocker in found)
    return _Step(causes, coming, is_paused, is_root=not all(backfilling) or not (causes or coming))


class Blocked(NamedTuple):
    """An instance that only passes on the delay of its upstream."""

    upstream_ids: list[int]  # those that hold it back
    waits_until: int  # its slot, or 0 if it was canceled


def ordinarily_blocked(tx: Tx, starts: Iterable[Instance]) -> dict[int, Blocked]:
    """Return by id the instances, from these up, that others hold back in the ordinary way.

    They are the bulk of a long chain, and asking the engine's rule about each would take several queries.
    """
    needs_by_id: dict[int, list[Above]] = defaultdict(list)
    found = chains.above(tx.db, [start.id for start in starts])
    for need in sorted(found, key=lambda need: need.is_past):  # as `blockers` orders them
        needs_by_id[need.id].append(need)
    blocked = {}
    for key, its_needs in needs_by_id.items():
        if _is_ordinary(its_needs):
            upstream_ids = [need.upstream for need in its_needs if need.upstream]
            blocked[key] = Blocked(upstream_ids, its_needs[0].slot if its_needs[0].is_waiting else 0)
    return blocked


def _is_ordinary(its_needs: Sequence[Above]) -> bool:
    has_passed_over_slots = sum(need.is_past for need in its_needs) > 1
    if has_passed_over_slots or any(need.is_unusual for need in its_needs):
        return False
    return any(need.upstream for need in its_needs)


def ids_on_the_way_up(tx: Tx, instance: Instance) -> set[int]:
    """Return the instances whose slots hold it back, directly or not."""
    ordinary = ordinarily_blocked(tx, [instance])

    def upstream_ids(key: int) -> list[int]:
        if key in ordinary:
            return ordinary[key].upstream_ids
        found = blockers_of(tx, instances.get(tx.db, key))
        return [upstream.id for upstream in blocking_upstream(found)]

    return reachable([instance.id], upstream_ids)


def root_causes(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instances at the far end of its blockers, worst first, or itself if no other is to blame."""
    return origins_of(tx, instance).causes


def held_back_by(tx: Tx, causes: Sequence[Instance]) -> list[Instance]:
    """Return the real instances that cannot start until these succeed. To count them, ask `Held`."""
    return instances.by_ids(tx.db, Held(tx, causes).ids(*(cause.id for cause in causes)))


def stopped_slots(found: Iterable[Blocker]) -> list[NeededSlot]:
    """Return the needed slots that have no instance because their job was stopped."""
    slots = (slot for blocker in found for slot in blocker.slots)
    return [slot for slot in slots if slot.state == SlotState.STOPPED and not slot.answer]


def coming_backfill(tx: Tx, slot: NeededSlot) -> Instance | None:
    """Return the unfinished instance with which a backfill is going to make good this slot, if any."""
    for instance in instances.in_range(tx.db, slot.need.upstream_id, slot.at, slot.at):
        if instance.kind == Kind.BACKFILL and not instance.finished:
            return instance
    return None


def _first_stale(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the stale instances at the top of a stale one's upstream, where a repair has to begin."""
    if not instance.run.stale:
        return []
    has_stale_upstream = set()

    def leads_to_stale(_edge: Edge, dependant: Instance, upstream: Instance) -> bool:
        is_stale = upstream.run.stale and upstream.successful
        if is_stale:
            has_stale_upstream.add(dependant.id)
        return is_stale

    stale = [instance, *walk(tx, [instance], leads_to_stale, downstream=False)]
    return sorted((other for other in stale if other.id not in has_stale_upstream), key=_worst_then_oldest)


def _slots_to_come(tx: Tx, instance: Instance, found: Sequence[Blocker]) -> list[int]:
    """Return its own slot if that is still to come, and those that it needs which have no instance yet."""
    if instance.status != Status.WAITING:
        return []
    pending = (slot for blocker in found for slot in blocker.slots if slot.state == SlotState.PENDING)
    moments = [slot.at for slot in pending if not slot.answer and slot.at > tx.now]
    if not instance.is_due(tx.now):
        moments.append(instance.slot)
    return moments


def _worst_then_oldest(instance: Instance) -> tuple[int, int]:
    if instance.status in _WORST_FIRST:
        return _WORST_FIRST.index(instance.status), instance.slot
    return len(_WORST_FIRST), instance.slot


def _direct_causes(tx: Tx, instance: Instance, found: Sequence[Blocker]) -> list[Instance]:
    may_await_subjobs = instance.status in (Status.RUNNING, Status.FAILED, Status.ABNORMAL)
    if may_await_subjobs and tx.written_graph_of(instance).subjob_nodes:
        return _unfinished_subjobs(tx, instance)
    if not found:
        return []
    upstream = blocking_upstream(found)
    if upstream:
        return upstream
    if found[0].kind == BlockerKind.TURN and not found[0].others:
        return ahead_in_batch(tx, instance)
    return list(found[0].others)


def _unfinished_subjobs(tx: Tx, parent: Instance) -> list[Instance]:
    oldest_first = sorted(instances.children(tx.db, parent.id), key=lambda child: child.id)
    latest_by_job = {child.job_id: child for child in oldest_first}
    return [child for child in latest_by_job.values() if not child.finished]


def walk(
    tx: Tx,
    starts: Iterable[Instance],
    follows: Follows,
    *,
    downstream: bool,
    depth: int | None = None,
    by_slot: bool = False,
) -> list[Instance]:
    """Return all that the accepted links lead to, nearest first, each once. A level costs two queries.

    With `by_slot`, links lead down from a superseded instance too, as they will once it stands again,
    and from a parent to what its subjobs have triggered.
    """
    known = _by_id(starts)
    reached = set(known)
    found: list[Instance] = []
    frontier = list(known)
    steps = 0
    while frontier and steps != depth:
        links = _links_from(tx, frontier, downstream=downstream, by_slot=by_slot)
        unknown = {target for _, _, target in links} - known.keys()
        known |= _by_id(instances.by_ids(tx.db, unknown))
        frontier = []
        for edge, origin, target in links:
            if follows(edge, known[origin], known[target]) and target not in reached:
                reached.add(target)
                frontier.append(target)
                found.append(known[target])
        steps += 1
    return found


def _links_from(
    tx: Tx, ids: Sequence[int], *, downstream: bool, by_slot: bool
) -> list[tuple[Edge, int, int]]:
    """Return each edge with the id that it leads from and the id that it leads to."""
    if downstream and by_slot:
        edges = need_edges.edges_from_slots(tx.db, ids) + need_edges.edges_from_subjobs(tx.db, ids)
    else:
        edges = need_edges.edges(tx.db, ids, downstream=downstream)
    if downstream:
        return [(edge, edge.upstream, edge.downstream) for edge in edges]
    return [(edge, edge.downstream, edge.upstream) for edge in edges]


def _by_id(found: Iterable[Instance]) -> dict[int, Instance]:
    return {instance.id: instance for instance in found}
