"""Reading the store as it would be after a change, without writing anything."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace

from batchdeck.model.definitions import Job
from batchdeck.model.instances import PASSED_OVER, SLOT_KINDS, Instance, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.needs import Link, Need
from batchdeck.model.nodes import NodeState
from batchdeck.model.passed_parts import with_parts_judged
from batchdeck.model.records import record
from batchdeck.scheduling.versions import latest_needs
from batchdeck.store.learnt import Learnt
from batchdeck.store.transactions import Catalog, Tx


@record(kw_only=True)
class Supposition:
    """What a request does by itself. Each instance and job is given as it will then be."""

    changed: Sequence[Instance] = ()  # they get a new status, or are new and have the id 0
    dropped: Sequence[Instance] = ()
    stopped_subjobs: Sequence[Instance] = ()  # as they are now; they end with the runs above them
    going_ahead: Sequence[Instance] = ()  # the request lets them run on, so they may well succeed
    jobs: Sequence[JobRecord] = ()
    definitions: Mapping[tuple[int, int], Job] = field(default_factory=dict)  # by job id and new version
    learnt: Mapping[tuple[int, str], set[Learnt]] = field(default_factory=dict)  # by job id and node
    revised: Sequence[Instance] = ()  # they have not started, and their needs are worked out again
    returning: Sequence[Instance] = ()  # they are canceled, and get new needs if they now come back
    stopped_backfills: Sequence[int] = ()  # their canceled members never come back
    generated_to: Mapping[int, int] = field(default_factory=dict)  # by job id; later slots will be made
    puts_results_back: bool = False  # a success among the changed is an old one, which makes nothing stale
    made_stale: Sequence[Instance] = ()  # the request marks them by itself
    nodes: Mapping[int, Sequence[NodeState]] = field(default_factory=dict)  # by instance, if they change
    order: Mapping[int, Sequence[Need]] = field(default_factory=dict)  # by instance, in a new rerun

    @staticmethod
    def of_all(parts: Sequence["Supposition"]) -> "Supposition":
        return Supposition(
            changed=[instance for part in parts for instance in part.changed],
            dropped=[instance for part in parts for instance in part.dropped],
            going_ahead=[instance for part in parts for instance in part.going_ahead],
            jobs=[job for part in parts for job in part.jobs],
            definitions={key: job for part in parts for key, job in part.definitions.items()},
            learnt={key: found for part in parts for key, found in part.learnt.items()},
            revised=[instance for part in parts for instance in part.revised],
            returning=[instance for part in parts for instance in part.returning],
            stopped_backfills=[key for part in parts for key in part.stopped_backfills],
            nodes={key: states for part in parts for key, states in part.nodes.items()},
            order={key: found for part in parts for key, found in part.order.items()},
            generated_to={key: at for part in parts for key, at in part.generated_to.items()},
        )

    def with_canceled(self, canceled: Sequence[Instance]) -> "Supposition":
        """Return the supposition in which these end as given, whatever it had in store for them."""
        ended = {identity_of(instance) for instance in canceled}
        changed = [instance for instance in self.changed if identity_of(instance) not in ended]
        going_ahead = [instance for instance in self.going_ahead if identity_of(instance) not in ended]
        return replace(self, changed=[*changed, *canceled], going_ahead=going_ahead)


def identity_of(instance: Instance) -> tuple[int, int, int]:
    """Return what tells it from any other, even if it is a draft and has no id."""
    return instance.id, instance.job_id, instance.slot


class SupposedTx(Tx):
    """A transaction in which needs are resolved as if a supposition had come true. It is only for reading."""

    def __init__(self, tx: Tx, supposition: Supposition) -> None:
        catalog = Catalog(
            tx.catalog.revision,
            jobs=dict(tx.catalog.jobs),
            definitions=tx.catalog.definitions,
            with_present_names={**tx.catalog.with_present_names, **supposition.definitions},
            settings=tx.catalog.settings,
        )
        super().__init__(tx.home, tx.store, tx.db, tx.state, tx.now, catalog, actor=tx.actor)
        self._generated_to = dict(supposition.generated_to)
        for job in supposition.jobs:
            catalog.jobs[job.id] = catalog.jobs[job.name] = job
            stored = tx.find_job(job.id)
            if stored is None or stored.state == JobState.STOPPED:
                self._generated_to.setdefault(job.id, tx.now)
        self._order = supposition.order
        self._supposed_nodes = supposition.nodes
        self._nodes: dict[int, dict[str, NodeState]] = {}  # those that were asked for, by instance and name
        self._dropped = {instance.id for instance in supposition.dropped}
        self._revised = {instance.id for instance in supposition.revised}
        self._by_id = {instance.id: instance for instance in supposition.revised}
        self._standing: dict[int, dict[int, dict[int, Instance]]] = {}  # by job, day and slot
        self.put(supposition.changed)

    def put(self, changed: Iterable[Instance]) -> None:
        """Suppose these instances too. One that stands takes its slot from any other."""
        for instance in changed:
            if instance.id:
                self._by_id[instance.id] = instance
            if instance.standing and instance.kind in SLOT_KINDS:
                days = self._standing.setdefault(instance.job_id, {})
                days.setdefault(instance.day, {})[instance.slot] = instance

    def supposed(self, stored: Instance) -> Instance:
        """Return the instance as it will be."""
        return self._by_id.get(stored.id, stored)

    def node_state(self, instance: Instance, name: str) -> NodeState:
        if instance.id not in self._supposed_nodes:
            return super().node_state(instance, name)
        if instance.id not in self._nodes:
            states = with_parts_judged(self._supposed_nodes[instance.id])
            self._nodes[instance.id] = {state.name: state for state in states}
        return self._nodes[instance.id].get(name) or NodeState(name)

    def node_states(self, instance: Instance) -> Sequence[NodeState]:
        if instance.id in self._supposed_nodes:
            return self._supposed_nodes[instance.id]
        return super().node_states(instance)

    def answers(self, need: Need, backfill_id: int | None) -> dict[int, Instance]:
        stored = super().answers(need, backfill_id).values()
        found = {answer.slot: self.supposed(answer) for answer in stored if answer.id not in self._dropped}
        if need.answer_id:
            return found
        for slot, instance in self._standing.get(need.upstream_id, {}).get(need.day, {}).items():
            has_its_own = backfill_id is not None and slot in found and found[slot].backfill_id == backfill_id
            if need.first <= slot <= need.last and not has_its_own:
                found[slot] = instance
        return found

    def last_not_given_up(self, job_id: int, before: int) -> Instance | None:
        days = self._standing.get(job_id, {}).values()
        supposed = {slot: instance for day in days for slot, instance in day.items() if slot < before}
        stored = super().last_not_given_up(job_id, before)
        while stored and (stored.slot in supposed or stored.id in self._dropped):
            stored = super().last_not_given_up(job_id, stored.slot)
        found = [
            other for other in supposed.values() if not other.off_day and other.reason not in PASSED_OVER
        ]
        if stored:
            found.append(stored)
        return max(found, key=lambda instance: instance.slot, default=None)

    def generated_to(self, job_id: int) -> int:
        if job_id in self._generated_to:
            return self._generated_to[job_id]
        return super().generated_to(job_id)

    def needs_of(self, instance: Instance) -> list[Need]:
        stored = super().needs_of(instance)
        if self._gets_new_needs(instance):
            return latest_needs(self, instance, stored)
        if instance.id in self._order:
            return [*(need for need in stored if need.link != Link.ORDER), *self._order[instance.id]]
        return stored

    def upstream_of(self, dependants: Sequence[Instance]) -> list[Instance]:
        unchanged = [instance for instance in dependants if not self._gets_new_needs(instance)]
        found = [self.supposed(other) for other in super().upstream_of(unchanged)]
        for instance in filter(self._gets_new_needs, dependants):
            for need in self.needs_of(instance):
                if need.link != Link.ORDER:
                    found += self.answers(need, instance.backfill_id).values()
        return found

    def _gets_new_needs(self, instance: Instance) -> bool:
        return instance.id in self._revised or not instance.id


def as_stopped_with_its_job(instance: Instance) -> Instance:
    return replace(instance, status=Status.CANCELED, reason=Reason.JOB_STOPPED)
