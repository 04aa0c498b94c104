"""The operations that change how an instance waits, without changing its status."""

from collections.abc import Sequence
from dataclasses import dataclass

from batchdeck.diagnosis.causes import released_by
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.instances import AT_ONCE, RELEASED_FROM_ALL, UNFINISHED, Instance, Status
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import elsewhere, first_few, non_empty
from batchdeck.operations.changes.instances import InstanceRequest, subjects
from batchdeck.operations.finding import check_group, future_slot_named, instance_named, job_named
from batchdeck.operations.request import Change, Plan, flag
from batchdeck.scheduling.alerts import end_repeats
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import alerts, instances, listing
from batchdeck.store.filters import is_problem
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class Confirm(InstanceRequest):
    action = "confirm"
    accepts = (Status.WAITING,)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if reason := super().objection(instance, definition):
            return reason
        if not definition.confirm or instance.dry_run:
            return "it is waiting, but not for a confirmation; see `why`"
        return (
            "it is waiting, and this run is already confirmed; see `why`" if instance.run.confirmed else None
        )

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        plan.change(tx, instance, Status.WAITING, f"confirms run {instance.run.number}")

    def foresee(self, tx: Tx, plan: Plan) -> None:
        plan.effect(tx, "on success, releases", released_by(tx, subjects(plan.changes)))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        instances.update(tx.db, subjects(changes), confirmed=True, look_at=AT_ONCE)


@dataclass(frozen=True)
class Release(InstanceRequest):
    sources: tuple[str, ...] = ()  # REFs or job names; none means all

    action = "release"
    accepts = (Status.WAITING,)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--from", self.sources)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        named = [self._slot_named(tx, source) for source in self.sources]
        chosen = [
            (slot.need.upstream_id, slot.at)
            for slot in StoredFacts(tx, instance).unmet()
            if not named or {(slot.need.upstream_id, slot.at), (slot.need.upstream_id, None)} & {*named}
        ]
        if not chosen:
            plan.refuse(
                tx,
                instance,
                f"it is waiting, but not for {first_few(self.sources) or 'any upstream'}; see `why`",
            )
            return
        seen = [slot_ref(job, at) for job_id, at in chosen if tx.actor.sees((job := tx.job(job_id)).project)]
        seen = non_empty(elsewhere(len(chosen) - len(seen), "slot"), *seen)
        released = instance.run.released.including(chosen) if named else RELEASED_FROM_ALL
        plan.change(
            tx,
            instance,
            Status.WAITING,
            f"goes on without {first_few(seen)}",
            subject=(instance, released),
        )

    @staticmethod
    def _slot_named(tx: Tx, source: str) -> tuple[int, int | None]:
        if "@" not in source and not source.lstrip("#").isdigit():
            return job_named(tx, source).id, None
        try:
            upstream = instance_named(tx, source)
        except NotFound:
            if not (future := future_slot_named(tx, source)):
                raise
            return future[0].id, future[1].at
        return upstream.job_id, upstream.slot

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        pairs = (change.subject for change in changes)
        instances.update_each(
            tx.db, [(one, {"released": released, "look_at": AT_ONCE}) for one, released in pairs]
        )


@dataclass(frozen=True)
class Expedite(InstanceRequest):
    action = "expedite"
    accepts = (Status.WAITING, Status.RUNNING)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        detail = f"goes first for the places of group {instance.resource_group}"
        plan.change(tx, instance, instance.status, detail, key=(instance.id, instance.run.number))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        instances.update(tx.db, subjects(changes), expedited=True)


@dataclass(frozen=True)
class SetPriority(InstanceRequest):
    priority: int = 5

    action = "priority"
    accepts = UNFINISHED

    def arguments(self) -> list[str]:
        return [*super().arguments(), str(self.priority)]

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        if not 0 <= self.priority <= 9:
            raise InvalidInput("A priority is a number from 0 to 9; larger goes first.")
        detail = f"priority {instance.priority} to {self.priority}"
        plan.change(tx, instance, instance.status, detail, key=(instance.id, instance.run.number, detail))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        instances.update(tx.db, subjects(changes), priority=self.priority, own_priority=True)


@dataclass(frozen=True)
class Move(InstanceRequest):
    group: str = "default"

    action = "move"
    accepts = UNFINISHED

    def arguments(self) -> list[str]:
        return [*super().arguments(), self.group]

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        check_group(tx, self.group)
        detail = f"group {instance.resource_group} to {self.group}"
        rest = "; running nodes stay where they are" if instance.run.started_at is not None else ""
        plan.change(
            tx, instance, instance.status, detail + rest, key=(instance.id, instance.run.number, detail)
        )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        instances.update(tx.db, subjects(changes), resource_group=self.group, own_group=True, look_at=AT_ONCE)


@dataclass(frozen=True)
class Ack(InstanceRequest):
    action = "ack"
    accepts = tuple(Status)
    needs_engine = False

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.acked:
            return f"it is {instance.status}, and already marked as seen"
        return (
            f"it is {instance.status}, which is no problem"
            if instance.successful and not instance.run.stale
            else None
        )

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        if listing.satisfies(tx.db, instance.id, [is_problem(tx.now)]) or alerts.about(tx.db, instance.id):
            plan.change(
                tx,
                instance,
                instance.status,
                "marked as seen" + (", no longer stale" if instance.run.stale else ""),
            )
        else:
            plan.refuse(
                tx, instance, f"it is {instance.status}, and not among the problems that `triage` lists"
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        instances.update(tx.db, subjects(changes), acked=True, stale=False)
        end_repeats(tx, subjects(changes))
