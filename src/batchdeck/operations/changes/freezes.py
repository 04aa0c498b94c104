"""Freezing and unfreezing instances that have not started."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.blockers import describe
from batchdeck.model.blockers import blockers
from batchdeck.model.definitions import Job
from batchdeck.model.instances import BlockerKind, Instance, Kind, OwnFreeze, Reason, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.refs import slot_ref
from batchdeck.model.slots import Slot
from batchdeck.operations.changes.forced_plans import notes_on_forced_plans
from batchdeck.operations.changes.foresight import foresee_statuses, with_status
from batchdeck.operations.changes.instance_request import InstanceRequest
from batchdeck.operations.changes.vetoes import gets_past
from batchdeck.operations.finding import future_slot_named
from batchdeck.operations.request import Change, Plan, flag, instance_change, subjects
from batchdeck.scheduling import guards
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import draft, make_scheduled
from batchdeck.scheduling.giving_up import past_catchup
from batchdeck.scheduling.supposing import Supposition
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


@record
class FutureSlot:
    """A slot whose instance has not been made yet."""

    job: JobRecord
    slot: Slot


@record
class Freeze(InstanceRequest[Instance | FutureSlot]):
    action = "freeze"
    accepts = (Status.WAITING,)
    reaches_future = True
    needs_engine = False

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.status == Status.FROZEN and not instance.is_frozen_singly:
            return None
        return super().objection(instance, definition)

    def prepare(self, tx: Tx, plan: Plan[Instance | FutureSlot]) -> None:
        super().prepare(tx, plan)
        # A REF that names no instance may still name a slot.
        not_found = [refusal for refusal in plan.refused if refusal.unknown]
        for refusal in not_found:
            if found := future_slot_named(tx, refusal.name):
                job, slot = found
                plan.refused.remove(refusal)
                plan.changes.append(
                    Change(
                        subject=FutureSlot(job, slot),
                        key=(job.id, slot.at),
                        name=slot_ref(job, slot.at),
                        after=Status.FROZEN,
                        job=job,
                        slot=slot.at,
                    )
                )

    def propose(self, tx: Tx, plan: Plan[Instance | FutureSlot], instance: Instance) -> None:
        detail = (
            "now singly, so it outlasts the freeze of its job" if instance.status == Status.FROZEN else ""
        )
        plan.changes.append(instance_change(tx, instance, Status.FROZEN, detail, subject=instance))

    def foresee(self, tx: Tx, plan: Plan[Instance | FutureSlot]) -> None:
        frozen = []
        for subject in subjects(plan.changes):
            if isinstance(subject, FutureSlot):
                frozen.append(
                    draft(tx, subject.job, subject.slot, Kind.SCHEDULED, status=Status.FROZEN, standing=True)
                )
            elif subject.status != Status.FROZEN:  # one that is frozen with its job blocks nothing new
                frozen.append(with_status(subject, Status.FROZEN))
        plan.add_effects(tx, Supposition(changed=frozen))
        plan.notes += notes_on_forced_plans(tx, plan.changes)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance | FutureSlot]]) -> None:
        chosen = []
        for change in changes:
            if isinstance(change.subject, Instance):
                chosen.append(change.subject)
                continue
            for made in make_scheduled(tx, change.subject.job, [change.subject.slot]):
                change.id = made.id
                chosen.append(made)
        move(tx, [instance for instance in chosen if instance.status == Status.WAITING], Status.FROZEN)
        instances.update(tx.db, chosen, own_freeze=OwnFreeze(note=tx.note, by=tx.actor.name, at=tx.now))


@record
class Unfreeze(InstanceRequest[Instance]):
    run: bool = False
    force: bool = False

    action = "unfreeze"
    accepts = (Status.FROZEN,)
    reaches_future = True

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--run", self.run) + flag("--force", self.force)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        found = list(blockers(StoredFacts(tx, instance)))
        # Any other blocker may clear at any moment, so it is no guard against a surprise.
        is_held = any(blocker.kind in (BlockerKind.TIME, BlockerKind.UPSTREAM) for blocker in found)
        may_start_now = not is_held and not instance.dry_run
        if may_start_now and not self.run:
            detail = "it is due, and nothing starts by surprise; --run lets it start"
            plan.change(tx, instance, Status.FAILED, detail)
            return
        if not gets_past(tx, plan, instance, guards.against_thaw(tx, instance), force=self.force):
            return
        if not may_start_now:
            plan.change(tx, instance, Status.WAITING)
        elif found:
            plan.change(tx, instance, Status.WAITING, f"it is due; {describe(tx, instance, found[0])}")
        else:
            plan.change(tx, instance, Status.WAITING, "it is due, and starts")

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        moves = [(self._thawed(change.subject), Status(str(change.after))) for change in plan.changes]
        foresee_statuses(tx, plan, moves)

    def _thawed(self, instance: Instance) -> Instance:
        run = replace(instance.run, forced=instance.run.forced or self.force)
        return replace(past_catchup(instance), run=run)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        failed = [change.subject for change in changes if change.after == Status.FAILED]
        move(tx, failed, Status.FAILED, reason=Reason.UNFROZEN)
        thawed = [change.subject for change in changes if change.after == Status.WAITING]
        move(tx, thawed, Status.WAITING)
        if self.force:
            instances.update(tx.db, thawed, forced=True)
        instances.update(tx.db, [instance for instance in thawed if instance.is_due(tx.now)], seen_due=True)
