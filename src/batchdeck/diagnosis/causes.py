"""Following links between instances: up to what holds one back, down to what it holds back."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from batchdeck.model.backfills import rank_of
from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, PASSED_OVER, BlockerKind, Instance, Kind, Status
from batchdeck.model.needs import Link, Need, NeededSlot, SlotState, unmet
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.scheduling.dependencies import answered_slot, is_waived
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, instances, needs
from batchdeck.store.needs import Edge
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
        return backfills.running_members(tx.db, batch.id)
    return backfills.unsuccessful_on(tx.db, batch.id, batch.open_day)


@dataclass(frozen=True)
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
    seen = {instance.id}
    queue = [instance]
    for current in queue:  # grows
        found = blockers_of(tx, current)
        its_coming = _slots_to_come(tx, current, found)
        coming += its_coming
        if any(blocker.kind == BlockerKind.JOB_PAUSED for blocker in found):
            paused.setdefault(current.job_id, current)
        backfilling = [coming_backfill(tx, slot) for slot in stopped_slots(found)]
        causes = _direct_causes(tx, current, found) + list(filter(None, backfilling))
        if not all(backfilling) or not (causes or its_coming):
            roots.append(current)
        for cause in causes:
            if cause.id not in seen:
                seen.add(cause.id)
                queue.append(cause)
    roots = roots or list(paused.values()) or [instance]
    return Origins(sorted(roots, key=_worst_then_oldest), max(coming, default=None))


def root_causes(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instances at the far end of its blockers, worst first, or itself if no other is to blame."""
    return origins_of(tx, instance).causes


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
    if may_await_subjobs and tx.graph_of(instance).subjob_nodes:
        return _unfinished_subjobs(tx, instance)
    if not found:
        return []
    upstream = blocking_upstream(found)
    if upstream:
        return upstream
    if found[0].kind == BlockerKind.TURN:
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
    across_gaps: bool = False,
    by_slot: bool = False,
) -> list[Instance]:
    """Return all that the accepted links lead to, nearest first, each once. A level costs two queries.

    With `across_gaps`, `depends_on_past` also leads down past the slots that it passes over.
    With `by_slot`, links lead down from a superseded instance too, as they will once it stands again.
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
        if across_gaps:
            links += _links_across_gaps(tx, [known[key] for key in frontier], links, known)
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
        edges = needs.edges_from_slots(tx.db, ids)
    else:
        edges = needs.edges(tx.db, ids, downstream=downstream)
    if downstream:
        return [(edge, edge.upstream, edge.downstream) for edge in edges]
    return [(edge, edge.downstream, edge.upstream) for edge in edges]


def _links_across_gaps(
    tx: Tx, origins: Sequence[Instance], links: Sequence[tuple[Edge, int, int]], known: dict[int, Instance]
) -> list[tuple[Edge, int, int]]:
    """Return the links of `depends_on_past` that pass over given-up slots, and add their ends to `known`.

    The engine stores such a link only once it is the dependant's first blocker.
    """
    linked = {
        origin
        for edge, origin, target in links
        if edge.link == Link.PAST and known[target].reason not in PASSED_OVER
    }
    found = []
    for origin in origins:
        if origin.id in linked or not origin.standing or origin.off_day or origin.reason in PASSED_OVER:
            continue
        if not tx.latest_definition(origin).depends_on_past:
            continue
        successor = instances.next_not_given_up(tx.db, origin.job_id, origin.slot)
        if successor:
            known.setdefault(successor.id, successor)
            edge = Edge(origin.id, successor.id, Link.PAST, OnUpstreamFailure.WAIT)
            found.append((edge, origin.id, successor.id))
    return found


def _by_id(found: Iterable[Instance]) -> dict[int, Instance]:
    return {instance.id: instance for instance in found}


class _Holds:
    """Applies the engine's rule for needs to one link at a time, so that a walk can follow it.

    The upstream is taken as it is given, not as it is stored: a plan asks what a change would block.
    """

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._unmet: dict[int, set[int]] = {}

    def __call__(self, edge: Edge, upstream: Instance, dependant: Instance) -> bool:
        """Say whether the upstream keeps the dependant from starting."""
        if dependant.status != Status.WAITING and dependant.reason not in CANCELED_BY_UPSTREAM:
            return False
        need = Need(upstream.job_id, upstream.day, upstream.slot, upstream.slot, edge.link, edge.on_failure)
        if is_waived(dependant, need, upstream.slot, upstream) or not self._answers_for(dependant, upstream):
            return False
        slot = answered_slot(self._tx, dependant, need, upstream)
        if slot.state in (SlotState.GIVEN_UP, SlotState.STOPPED):
            # Only such a slot can be made good or passed over, which takes all the needs to tell.
            return upstream.id in self._unmet_ids(dependant)
        return bool(unmet([slot]))

    def _answers_for(self, dependant: Instance, upstream: Instance) -> bool:
        """Say whether it is the one that counts, as a backfill may have its own instance of the slot."""
        if dependant.backfill_id in (None, upstream.backfill_id):
            return True
        slot = upstream.slot
        answer = instances.answers(self._tx.db, upstream.job_id, slot, slot, dependant.backfill_id).get(slot)
        return answer is not None and answer.id == upstream.id

    def _unmet_ids(self, dependant: Instance) -> set[int]:
        if dependant.id not in self._unmet:
            slots = StoredFacts(self._tx, dependant).unmet()
            self._unmet[dependant.id] = {slot.answer.id for slot in slots if slot.answer}
        return self._unmet[dependant.id]


def held_back_by(tx: Tx, causes: Sequence[Instance], *, include_dry_runs: bool = False) -> list[Instance]:
    """Return the instances that cannot start until these succeed."""
    unsuccessful = [cause for cause in causes if not cause.successful]
    held = _by_id(walk(tx, unsuccessful, _Holds(tx), downstream=True, across_gaps=True))
    one_per_backfill = {cause.backfill_id: cause for cause in unsuccessful if cause.run.has_turn}
    for cause in one_per_backfill.values():
        held |= _by_id(_later_dates(tx, cause))
    for cause in causes:
        held.pop(cause.id, None)
    return [instance for instance in held.values() if include_dry_runs or not instance.dry_run]


class Held:
    """What each of many causes holds back, as `held_back_by` has it, found in one walk.

    Causes often share a long chain, so each set is a bit mask over the real instances that were reached.
    """

    def __init__(self, tx: Tx, causes: Sequence[Instance]) -> None:
        self._holds = _Holds(tx)
        self._directly_held: dict[int, list[int]] = {}
        unsuccessful = [cause for cause in causes if not cause.successful]
        held = walk(tx, unsuccessful, self._note_if_held, downstream=True, across_gaps=True)
        known = _by_id([*unsuccessful, *held])
        for cause in unsuccessful:
            for later in _later_dates(tx, cause):
                known.setdefault(later.id, later)
                self._directly_held.setdefault(cause.id, []).append(later.id)
        self._real = [instance for instance in known.values() if not instance.dry_run]
        self._masks = self._build_masks()

    def holds_any(self, cause_id: int) -> bool:
        """Say whether it holds back anything at all, if only a dry run."""
        return cause_id in self._directly_held

    def count(self, cause_id: int) -> int:
        return self._masks.get(cause_id, 0).bit_count()

    def instances(self, cause_id: int) -> list[Instance]:
        """Return the real instances that it holds back, nearest first."""
        lowest_bit_first = f"{self._masks.get(cause_id, 0):b}"[::-1]
        return [self._real[match.start()] for match in re.finditer("1", lowest_bit_first)]

    def _note_if_held(self, edge: Edge, upstream: Instance, dependant: Instance) -> bool:
        if not self._holds(edge, upstream, dependant):
            return False
        self._directly_held.setdefault(upstream.id, []).append(dependant.id)
        return True

    def _build_masks(self) -> dict[int, int]:
        positions = {instance.id: position for position, instance in enumerate(self._real)}
        masks: dict[int, int] = {}
        for instance_id in TopologicalSorter(self._directly_held).static_order():
            mask = 0
            for held_id in self._directly_held.get(instance_id, ()):
                mask |= masks[held_id]
                if held_id in positions:
                    mask |= 1 << positions[held_id]
            masks[instance_id] = mask
        return masks


def _later_dates(tx: Tx, member: Instance) -> list[Instance]:
    """Return what waits behind a member of a backfill that goes date by date."""
    if not member.backfill_id or not member.run.has_turn:
        return []
    batch = backfills.batch(tx.db, member.backfill_id)
    if batch.parallel:
        return []
    own_rank = rank_of(member.day, reverse=batch.reverse)
    later = []
    for other in backfills.members(tx.db, batch.id):
        is_in_line = other.run.batch_id == batch.id and not other.run.has_turn and not other.finished
        if is_in_line and other.run.rank > own_rank:
            later.append(other)
    return later
