"""What cannot start until some instances succeed, however much that is."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import chain

from batchdeck.diagnosis.behind_runs import links_behind
from batchdeck.model.backfills import rank_of
from batchdeck.model.instances import PASSED_OVER, Instance
from batchdeck.model.needs import Link, SlotState, need_for, unmet
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.scheduling.dependencies import answered_slot, is_waived
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, chains, instances, job_lines, need_edges
from batchdeck.store.chains import Below
from batchdeck.store.need_edges import Edge
from batchdeck.store.transactions import Tx


class Held:
    """What each of many causes holds back. Once it is made, it asks the store nothing more."""

    def __init__(self, tx: Tx, causes: Sequence[Instance]) -> None:
        """The causes are taken as they are given, not as stored: a plan asks what a change would block."""
        walk = _WalkDown(tx, [cause for cause in causes if not cause.successful])
        self._rows = walk.rows
        self._directly_held = walk.directly_held
        self._counted: dict[Hashable, list[int]] = {}

    def holds_any(self, cause_id: int) -> bool:
        """Say whether it holds back anything at all, if only a dry run."""
        return bool(self._directly_held.get(cause_id))

    def all_ids(self) -> set[int]:
        """Return all that any cause holds back, dry runs and other causes included."""
        return set(chain.from_iterable(self._directly_held.values()))

    def job_of(self, held_id: int) -> int:
        return self._rows[held_id].job_id

    def ids(self, *cause_ids: int, include_dry_runs: bool = False) -> Iterator[int]:
        """Yield what these causes hold back, nearest first."""
        seen = set(cause_ids)
        queue = list(cause_ids)
        for current in queue:  # grows
            for held_id in self._directly_held.get(current, ()):
                if held_id not in seen:
                    seen.add(held_id)
                    queue.append(held_id)
                    if include_dry_runs or not self._rows[held_id].dry_run:
                        yield held_id

    def counts(self, cause_ids: Iterable[int], *, of_jobs: Collection[int] | None = None) -> Counter[int]:
        """Return how many real instances each of these causes holds back, of any job or only of these."""
        holding = [cause_id for cause_id in cause_ids if self.holds_any(cause_id)]
        numbers = self.counts_together([[cause_id] for cause_id in holding], of_jobs=of_jobs)
        return Counter(dict(zip(holding, numbers, strict=True)))

    def counts_together(
        self, groups: Sequence[Sequence[int]], *, of_jobs: Collection[int] | None = None
    ) -> list[int]:
        """Return how many real instances each group of causes holds back between them.

        The answer is kept, as an open Triage asks the same each minute.
        """
        if of_jobs is not None:
            return self._count(groups, of_jobs)
        key = tuple(map(frozenset, groups))
        if key not in self._counted:
            self._counted[key] = self._count(groups, None)
        return list(self._counted[key])

    def _count(self, groups: Sequence[Sequence[int]], of_jobs: Collection[int] | None) -> list[int]:
        """Causes often share a long chain. So it is walked once, with one bit for each group."""
        bit_of_cause = {
            cause_id: 1 << place
            for place, cause_ids in enumerate(groups)
            for cause_id in cause_ids
            if self.holds_any(cause_id)
        }
        if not bit_of_cause:
            return [0] * len(groups)
        if len(groups) == 1 and len(bit_of_cause) == 1 and of_jobs is None:
            return [len(list(self.ids(*bit_of_cause)))]
        masks = self._masks_from(bit_of_cause)
        counted = [key for key in masks if not self._rows[key].dry_run]
        if of_jobs is not None:
            counted = [key for key in counted if self.job_of(key) in of_jobs]
        return _count_each_bit(Counter(masks[key] for key in counted), len(groups))

    def _masks_from(self, bit_of_cause: dict[int, int]) -> dict[int, int]:
        """Return, for each instance, the bits of the causes that hold it back."""
        unheard = dict(Counter(chain.from_iterable(self._directly_held.values())))  # links still to follow
        masks = dict.fromkeys(unheard, 0)
        complete = [key for key in self._directly_held if key not in unheard]
        for current in complete:  # grows
            mask = masks.get(current, 0) | bit_of_cause.get(current, 0)
            for held_id in self._directly_held[current]:
                masks[held_id] |= mask
                unheard[held_id] -= 1
                if not unheard[held_id]:
                    complete.append(held_id)
        return masks


def _count_each_bit(masks: Counter[int], width: int) -> list[int]:
    """Return how many of the masks have each bit set. All bits are added up at once, as on paper."""
    digits = [0] * masks.total().bit_length()  # bit N of each is a binary digit of count N
    for mask, times in masks.items():
        carry = 0
        for place, digit in enumerate(digits):
            added = mask if times >> place & 1 else 0
            digits[place] = digit ^ added ^ carry
            carry = digit & added | carry & (digit ^ added)
    return [sum((digit >> bit & 1) << place for place, digit in enumerate(digits)) for bit in range(width)]


class _WalkDown:
    """Finds the links that hold. An ordinary one does; the engine's rule for needs judges the others."""

    def __init__(self, tx: Tx, causes: Sequence[Instance]) -> None:
        self.rows: dict[int, Below] = {}
        self.directly_held: dict[int, list[int]] = {}  # has a key for each instance that was reached
        self._tx = tx
        self._instances = {cause.id: cause for cause in causes}
        self._cause_ids = set(self._instances)
        self._unstarted: set[int] = set()  # the rows that can be held back
        self._special: set[int] = set()  # the rows whose links take a closer look
        self._unmet: dict[int, set[int]] = {}
        links = self._links_to_later_dates(self._instances)
        links += links_behind(tx, causes)
        starts = [*self._instances, *(later for _, later in links)]
        while starts:
            reached, doubtful = self._follow_ordinary_links(starts)
            found = self._judge(doubtful) + self._links_across_gaps(reached)
            found += self._links_to_later_dates({held_id for _, held_id in found})
            found += self._links_to_later_events(reached)
            links += found
            starts = [held_id for _, held_id in found]
        for upstream_id, held_id in links:
            self.directly_held[upstream_id].append(held_id)

    def _follow_ordinary_links(self, starts: Sequence[int]) -> tuple[list[Below], set[tuple[int, int]]]:
        """Return what is newly reached, and the links from it that may or may not hold."""
        queue = [key for key in dict.fromkeys(starts) if key not in self.directly_held]
        self._read_rows([key for key in queue if key not in self.rows])
        rows, directly_held = self.rows, self.directly_held
        unstarted, special = self._unstarted, self._special
        directly_held.update((key, []) for key in queue)
        doubtful: set[tuple[int, int]] = set()
        for current in queue:  # grows
            held = [key for key in rows[current].dependants if key in unstarted]
            if current in special or not special.isdisjoint(held):
                held = self._ordinary_among(rows[current], held, doubtful)
            directly_held[current] = held
            for key in held:
                if key not in directly_held:
                    directly_held[key] = []
                    queue.append(key)
        return [rows[key] for key in queue], doubtful

    def _read_rows(self, starts: Collection[int]) -> None:
        if not starts:
            return
        found = chains.below(self._tx.db, starts)
        self.rows |= found
        self._unstarted.update(row.id for row in found.values() if row.may_yet_start)
        self._special.update(
            row.id for row in found.values() if row.is_unusual or row.backfill_id or not row.has_own_result
        )

    def _ordinary_among(
        self, upstream: Below, needing: list[int], doubtful: set[tuple[int, int]]
    ) -> list[int]:
        """Return the dependants that it surely holds back, and add to `doubtful` the links that may hold."""
        held = []
        for key in needing:
            dependant = self.rows[key]
            in_one_backfill = bool(upstream.backfill_id) and upstream.backfill_id == dependant.backfill_id
            if not upstream.has_own_result and not in_one_backfill:
                continue
            may_have_its_own = bool(dependant.backfill_id) and not in_one_backfill
            if upstream.is_unusual or dependant.is_unusual or may_have_its_own:
                doubtful.add((upstream.id, key))
            else:
                held.append(key)
        return held

    def _judge(self, doubtful: set[tuple[int, int]]) -> list[tuple[int, int]]:
        """Return those of the links that hold."""
        self._load(chain.from_iterable(doubtful))
        dependant_ids = sorted({key for _, key in doubtful})
        edges = need_edges.edges(self._tx.db, dependant_ids, downstream=False)
        edges += need_edges.order_edges_into(self._tx.db, dependant_ids)
        asked = [edge for edge in edges if (edge.upstream, edge.downstream) in doubtful]
        return [(edge.upstream, edge.downstream) for edge in asked if self._holds(edge)]

    def _links_across_gaps(self, reached: Sequence[Below]) -> list[tuple[int, int]]:
        """Return the links of `depends_on_past` that hold across given-up slots.

        The engine stores such a link only once it is the dependant's first blocker.
        """
        origin_ids = [row.id for row in reached if row.is_before_gap and row.has_own_result]
        self._load(origin_ids)
        found = []
        for key in origin_ids:
            origin = self._instances[key]
            if not origin.standing or origin.off_day or origin.reason in PASSED_OVER:
                continue
            successor = instances.next_not_given_up(self._tx.db, origin.job_id, origin.slot)
            if successor:
                self._instances.setdefault(successor.id, successor)
                if self._holds(Edge(key, successor.id, Link.PAST, OnUpstreamFailure.WAIT)):
                    found.append((key, successor.id))
        return found

    def _links_to_later_dates(self, member_ids: Iterable[int]) -> list[tuple[int, int]]:
        """Return the links from these instances to the dates of their backfill that wait behind them."""
        return [(key, later) for key in member_ids for later in _later_dates(self._tx, self._instances[key])]

    def _links_to_later_events(self, reached: Sequence[Below]) -> list[tuple[int, int]]:
        """Return the links from each job's oldest event, if it is held back, to those behind it."""
        held = {row.id: row.job_id for row in reached if row.is_triggered and row.id not in self._cause_ids}
        found = []
        for job_id in sorted(set(held.values())):
            first = job_lines.first_event(self._tx.db, job_id)
            if first and first.id in held:
                later = job_lines.events_awaiting_turn(self._tx.db, job_id, after=first.id)
                found += [(first.id, key) for key in later]
        return found

    def _load(self, ids: Iterable[int]) -> None:
        for instance in instances.by_ids(self._tx.db, set(ids) - self._instances.keys()):
            self._instances[instance.id] = instance

    def _holds(self, edge: Edge) -> bool:
        """Apply the engine's rule for needs to one link."""
        upstream, dependant = self._instances[edge.upstream], self._instances[edge.downstream]
        if not dependant.may_yet_start:
            return False
        need = need_for(upstream, edge.link, edge.on_failure)._replace(node=edge.node)
        if is_waived(dependant, need, upstream.slot, upstream):
            return False
        if edge.link != Link.ORDER and not self._answers_for(dependant, upstream):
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


def _later_dates(tx: Tx, member: Instance) -> list[int]:
    """Return what waits behind a member of a backfill that goes date by date."""
    if not member.backfill_id or not member.run.has_turn:
        return []
    batch = backfills.batch(tx.db, member.backfill_id)
    if batch.parallel:
        return []
    return chains.ids_in_line(tx.db, batch.id, after_rank=rank_of(member.day, reverse=batch.reverse))
