"""What a trial takes from the home's real store, which it only reads: reasons not to start, and outputs."""

from collections.abc import Iterator

from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.guards import Veto
from batchdeck.model.holds import Hold
from batchdeck.model.instances import BlockerKind, Instance, Kind, Run, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.policies import RerunPolicy
from batchdeck.model.slots import Slot
from batchdeck.model.text import first_few
from batchdeck.scheduling import holds
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import draft
from batchdeck.scheduling.inputs import last_success_of_date, passes_values_on, real_slots_needed
from batchdeck.scheduling.locks import holders_of
from batchdeck.scheduling.node_needs import has_delivered
from batchdeck.store import instances, jobs, nodes
from batchdeck.store.transactions import Tx


class Deployed:
    """The real store beside a trial's own. Its methods take the jobs of the trial's store."""

    def __init__(self, real: Tx, trial: Tx, former_names: dict[str, str]) -> None:
        self._real = real
        self._trial = trial
        self._former_names = former_names

    def vetoes(self, job: JobRecord, *, is_subjob: bool) -> Iterator[Veto]:
        """Yield the freeze and the guard of the deployed job. An edit that is not deployed lifts neither."""
        deployed = self._counterpart_of(job)
        if deployed is None:
            return
        if deployed.is_frozen:
            yield Veto(job.name, guard=None, is_subjob=is_subjob)
        guard = self._real.definition(deployed).rerun
        if guard != RerunPolicy.ALWAYS:
            yield Veto(job.name, guard, is_subjob, is_extra=True)

    def obstacles(self, job: JobRecord, slot: Slot) -> Iterator[str]:
        """Yield what a test of the job would wait for, besides its own `confirm`, waits and a place."""
        as_written = _test_of(self._trial, job, slot)
        for cover in holds.active(self._real):
            # A new cover, as one remembers its answers by job ids, which differ between the stores.
            if holds.cover_of(self._real, cover.hold).includes(self._trial.db, as_written):
                yield _hold_in_words(cover.hold, job)
        for holder in holders_of(self._real, self._trial.definition(job).lock):
            yield _lock_in_words(holder, job)
        deployed = self._counterpart_of(job)
        if deployed is None:
            return
        facts = StoredFacts(self._real, _test_of(self._real, deployed, slot), alone=True)
        for blocker in blockers(facts):
            yield from self._blocker_in_words(blocker, job)

    def _blocker_in_words(self, blocker: Blocker, job: JobRecord) -> Iterator[str]:
        others = first_few([f"instance {other.id}" for other in blocker.others])
        if blocker.kind == BlockerKind.ENGINE_PAUSED:
            yield "the engine is paused"
        elif blocker.kind == BlockerKind.HOLD:
            yield from (_hold_in_words(hold, job) for hold in blocker.holds)
        elif blocker.kind == BlockerKind.LOCK:
            yield from (_lock_in_words(holder, job) for holder in blocker.others)
        elif blocker.kind == BlockerKind.OVERLAP:
            yield f"{job.name} would overlap with its {others}"

    def copy_upstream_outputs(self, job: JobRecord, slot: Slot) -> Iterator[str]:
        """Give the trial's store the results that a test would read, and yield notes on missing ones."""
        test = _test_of(self._trial, job, slot)
        slots_by_name = {other.name: slots for other, slots in real_slots_needed(self._trial, test)}
        for name in dict.fromkeys([*slots_by_name, *self._trial.definition(job).sources]):
            upstream, needed = self._trial.job(name), slots_by_name.get(name)
            deployed = self._counterpart_of(upstream)
            if deployed is None:
                yield f"{upstream.name} is not deployed, so its OUT_ values are not set."
                continue
            if needed:
                answers = instances.answers(self._real.db, deployed.id, min(needed), max(needed), None)
                source = answers.get(max(needed & answers.keys(), default=0))
            else:
                source = last_success_of_date(self._real, deployed, test)
            if source and has_delivered(self._trial, test, self._copy_of(source, upstream)):
                continue
            if passes_values_on(self._real, deployed):
                yield f"{upstream.name} has not succeeded for that date, so its OUT_ values are not set."

    def _copy_of(self, source: Instance, upstream: JobRecord) -> Instance:
        """Return the instance as the trial's store has it. There it has ended, so nothing of it runs."""
        made_before = instances.in_range(self._trial.db, upstream.id, source.slot, source.slot)
        if made_before:
            return made_before[0]
        slot = Slot(source.slot, source.slot_date, 0, off_day=False)
        status = source.status if source.finished else Status.CANCELED
        copy = draft(self._trial, upstream, slot, Kind.SCHEDULED, status=status, standing=True)
        instances.add(self._trial.db, [copy])
        nodes.save(self._trial.db, [(copy.id, state) for state in nodes.states(self._real.db, source.id)])
        return copy

    def _counterpart_of(self, job: JobRecord) -> JobRecord | None:
        for name in (self._former_names.get(job.name), job.name):
            found = jobs.find(self._real.db, name) if name else None
            if found and not found.removed:
                return found
        return None


def _test_of(tx: Tx, job: JobRecord, slot: Slot) -> Instance:
    return draft(tx, job, slot, Kind.TEST, requested_by=tx.actor.name, run=Run(ignore_time=True))


def _lock_in_words(holder: Instance, job: JobRecord) -> str:
    return f"instance {holder.id} holds a lock of {job.name}"


def _hold_in_words(hold: Hold, job: JobRecord) -> str:
    return f"the hold {hold.name} covers {job.name}"
