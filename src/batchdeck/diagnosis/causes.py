"""Following links between instances: up to what holds one back, down to what it holds back."""

import re
from collections.abc import Callable, Iterable, Sequence
from graphlib import TopologicalSorter

from batchdeck.model.backfills import rank_of
from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, BlockerKind, Instance, Status
from batchdeck.model.needs import Need, NeededSlot, SlotState, unmet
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


def root_causes(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instances at the far end of its blockers, worst first, or itself if nothing blocks it."""
    if instance.successful:
        return []
    roots = []
    seen = {instance.id}
    queue = [instance]
    for current in queue:  # grows
        causes = _direct_causes(tx, current)
        if not causes:
            roots.append(current)
        for cause in causes:
            if cause.id not in seen:
                seen.add(cause.id)
                queue.append(cause)
    return sorted(roots, key=_worst_then_oldest)


def _worst_then_oldest(instance: Instance) -> tuple[int, int]:
    if instance.status in _WORST_FIRST:
        return _WORST_FIRST.index(instance.status), instance.slot
    return len(_WORST_FIRST), instance.slot


def _direct_causes(tx: Tx, instance: Instance) -> list[Instance]:
    may_await_subjobs = instance.status in (Status.RUNNING, Status.FAILED, Status.ABNORMAL)
    if may_await_subjobs and tx.graph_of(instance).subjob_nodes:
        return _unfinished_subjobs(tx, instance)
    found = blockers_of(tx, instance)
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
    tx: Tx, starts: Iterable[Instance], follows: Follows, *, downstream: bool, depth: int | None = None
) -> list[Instance]:
    """Return all that the accepted links lead to, nearest first, each once. A level costs two queries."""
    known = _by_id(starts)
    reached = set(known)
    found: list[Instance] = []
    frontier = list(known)
    steps = 0
    while frontier and steps != depth:
        links = _links_from(tx, frontier, downstream=downstream)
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


def _links_from(tx: Tx, ids: Sequence[int], *, downstream: bool) -> list[tuple[Edge, int, int]]:
    """Return each edge with the id that it leads from and the id that it leads to."""
    edges = needs.edges(tx.db, ids, downstream=downstream)
    if downstream:
        return [(edge, edge.upstream, edge.downstream) for edge in edges]
    return [(edge, edge.downstream, edge.upstream) for edge in edges]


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
    held = _by_id(walk(tx, unsuccessful, _Holds(tx), downstream=True))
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
        known = _by_id([*unsuccessful, *walk(tx, unsuccessful, self._note_if_held, downstream=True)])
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


def made_stale_by(tx: Tx, succeeding: Sequence[Instance]) -> list[Instance]:
    """Return the finished results that will be stale once these have succeeded."""

    def has_result(_edge: Edge, _upstream: Instance, dependant: Instance) -> bool:
        has_run = dependant.finished and dependant.run.started_at is not None
        return has_run and dependant.standing and not dependant.dry_run

    real = [instance for instance in succeeding if not instance.dry_run]
    return walk(tx, real, has_result, downstream=True)


def released_by(tx: Tx, settled: Sequence[Instance], *, successfully: bool = True) -> list[Instance]:
    """Return the instances for which these are the last slots that they wait for."""
    settled_ids = {instance.id for instance in settled}
    holds = _Holds(tx)
    judged: set[int] = set()

    def is_settled(slot: NeededSlot) -> bool:
        return slot.answer is not None and slot.answer.id in settled_ids

    def waits_only_for_these(edge: Edge, upstream: Instance, dependant: Instance) -> bool:
        if not successfully and edge.on_failure != OnUpstreamFailure.CONTINUE:
            return False
        if dependant.id in judged or not holds(edge, upstream, dependant):
            return False
        judged.add(dependant.id)
        holding = StoredFacts(tx, dependant).unmet()
        return bool(holding) and all(map(is_settled, holding))

    return walk(tx, settled, waits_only_for_these, downstream=True, depth=1)
