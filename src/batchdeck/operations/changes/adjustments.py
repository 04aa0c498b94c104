"""The operations that change how an instance waits, without changing its status."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.diagnosis.waits import awaited
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.instances import (
    AT_ONCE,
    CANCELED_BY_UPSTREAM,
    RELEASED_FROM_ALL,
    UNFINISHED,
    Instance,
    InstanceChanges,
    Released,
    Status,
)
from batchdeck.model.jobs import JobState
from batchdeck.model.needs import cancel_reason
from batchdeck.model.records import record
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import elsewhere, first_few, non_empty
from batchdeck.model.times import near, parse_duration
from batchdeck.operations.changes.foresight import foresee_letting_go, with_status
from batchdeck.operations.changes.instance_request import InstanceRequest
from batchdeck.operations.finding import check_group, instance_named, job_named, slot_named
from batchdeck.operations.request import Change, Plan, flag, instance_change, subjects
from batchdeck.scheduling.alerts import end_repeats, postpone_repeats, raise_withheld_recoveries
from batchdeck.scheduling.deciding import was_stopped_with_backfill
from batchdeck.scheduling.supposing import Supposition
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.versions import facts_on_return, take_latest_version, unmet_ahead
from batchdeck.store import alerts, instances, listing
from batchdeck.store.problems import is_problem
from batchdeck.store.transactions import Tx


@record
class Confirm(InstanceRequest[Instance]):
    action = "confirm"
    accepts = (Status.WAITING,)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if reason := super().objection(instance, definition):
            return reason
        if not definition.confirm or instance.dry_run:
            return "it is waiting, but not for a confirmation; see `why`"
        if instance.run.confirmed:
            return "it is waiting, and this run is already confirmed; see `why`"
        return None

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        plan.change(tx, instance, Status.WAITING, f"confirms run {instance.run.number}; nothing is skipped")

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        confirmed = [
            replace(instance, run=replace(instance.run, confirmed=True))
            for instance in subjects(plan.changes)
        ]
        foresee_letting_go(tx, plan, Supposition(going_ahead=confirmed))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        instances.update(tx.db, subjects(changes), confirmed=True, look_at=AT_ONCE)


def _source_named(tx: Tx, source: str) -> tuple[int, int | None]:
    """Return the job id and the slot that `--from` names. A job's name has no slot, and means all of them."""
    if "@" not in source and not source.lstrip("#").isdigit():
        return job_named(tx, source).id, None
    try:
        upstream = instance_named(tx, source)
    except NotFound:
        without_instance = slot_named(tx, source)
        if without_instance is None:
            raise
        job, slot = without_instance
        return job.id, slot.at
    return upstream.job_id, upstream.slot


def _slots_in_words(tx: Tx, slots: Sequence[tuple[int, int]]) -> str:
    """Name the slots that the actor may see, and count the others."""
    refs = [slot_ref(tx.job(job_id), at) for job_id, at in slots if tx.actor.sees(tx.job(job_id).project)]
    hidden = len(slots) - len(refs)
    return first_few(non_empty(elsewhere(hidden, "slot"), *refs))


@record
class Releasing:
    """An instance, with all that its run will have been released from."""

    instance: Instance
    released: Released
    ignore_wait: bool

    def with_waivers(self) -> Instance:
        run = replace(self.instance.run, released=self.released, ignore_wait=self.ignore_wait)
        return replace(self.instance, run=run)


@record
class Release(InstanceRequest[Releasing]):
    sources: tuple[str, ...] = ()  # REFs or job names; none means all, unless `ignore_files`
    ignore_files: bool = False

    action = "release"
    accepts = (Status.WAITING,)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--from", self.sources) + flag("--ignore-files", self.ignore_files)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.reason in CANCELED_BY_UPSTREAM:
            return None
        return super().objection(instance, definition)

    def propose(self, tx: Tx, plan: Plan[Releasing], instance: Instance) -> None:
        chosen = self._chosen_slots(tx, instance)
        passed_over = [_slots_in_words(tx, chosen)] if chosen else []
        if self.ignore_files and _awaits_target(tx, instance):
            passed_over += [f"the {target.kind.noun} {target.words}" for target in awaited(tx, instance)]
        if not passed_over:
            plan.refuse(tx, instance, f"it is {instance.status}, but not for {self._wanted()}; see `why`")
            return
        released = RELEASED_FROM_ALL if self._is_from_all else instance.run.released.including(chosen)
        if instance.finished and (reason := _why_it_stays_canceled(tx, instance, released)):
            plan.refuse(tx, instance, reason)
            return
        detail = f"goes on without {' and '.join(passed_over)}"
        subject = Releasing(instance, released, instance.run.ignore_wait or self.ignore_files)
        plan.changes.append(instance_change(tx, instance, Status.WAITING, detail, subject=subject))

    def foresee(self, tx: Tx, plan: Plan[Releasing]) -> None:
        released = [subject.with_waivers() for subject in subjects(plan.changes)]
        # An event keeps its status, but its waivers may free the events behind it.
        changed = [instance for instance in released if instance.finished or instance.is_first_triggered_run]
        supposition = Supposition(
            changed=[with_status(instance, Status.WAITING) for instance in changed],
            going_ahead=[with_status(instance, Status.WAITING) for instance in released],
        )
        foresee_letting_go(tx, plan, supposition)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Releasing]]) -> None:
        updates = []
        for subject in subjects(changes):
            waivers = InstanceChanges(
                released=subject.released, ignore_wait=subject.ignore_wait, look_at=AT_ONCE
            )
            updates.append((subject.instance, waivers))
        instances.update_each(tx.db, updates)
        canceled = [subject.instance for subject in subjects(changes) if subject.instance.finished]
        move(tx, canceled, Status.WAITING)
        take_latest_version(tx, canceled)

    def instance_of(self, subject: Releasing) -> Instance:
        return subject.instance

    def details_of(self, subject: Releasing) -> Any:
        return subject.released.to_json(), subject.ignore_wait

    def subject_from(self, instance: Instance, details: Any) -> Releasing:
        released, ignore_wait = details
        return Releasing(instance, Released.from_json(released), ignore_wait)

    @property
    def _is_from_all(self) -> bool:
        return not self.sources and not self.ignore_files

    def _chosen_slots(self, tx: Tx, instance: Instance) -> list[tuple[int, int]]:
        unmet = [(slot.need.upstream_id, slot.at) for slot in unmet_ahead(tx, instance)]
        if self._is_from_all:
            return unmet
        named = {_source_named(tx, source) for source in self.sources}
        return [(job_id, at) for job_id, at in unmet if (job_id, at) in named or (job_id, None) in named]

    def _wanted(self) -> str:
        if self._is_from_all:
            return "any upstream"
        return first_few(self.sources) or "a file"


def _awaits_target(tx: Tx, instance: Instance) -> bool:
    run = instance.run
    return bool(tx.definition(instance).wait_for) and not (
        instance.dry_run or run.wait_arrived or run.ignore_wait
    )


def _why_it_stays_canceled(tx: Tx, instance: Instance, released: Released) -> str | None:
    """Say why a release would not bring back an instance that its upstream canceled, if it would not."""
    state = tx.job(instance.job_id).state
    if instance.is_first_scheduled_run and state in (JobState.STOPPED, JobState.FROZEN):
        return f"it is canceled, and its job is {state}"
    if was_stopped_with_backfill(tx, instance):
        return "it is canceled, and its backfill was stopped"
    afterwards = replace(instance, run=replace(instance.run, released=released))
    if cancel_reason(facts_on_return(tx, afterwards).unmet_upstream()):
        return "it is canceled, and other slots that it needs would cancel it again; see `why`"
    return None


@record
class Expedite(InstanceRequest[Instance]):
    action = "expedite"
    accepts = (Status.WAITING, Status.RUNNING)
    outlasts_status = True

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        detail = f"goes first for the places of group {instance.resource_group}"
        plan.change(tx, instance, instance.status, detail, key=(instance.id, instance.run.number))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        instances.update(tx.db, subjects(changes), expedited=True)


@record
class SetPriority(InstanceRequest[Instance]):
    priority: int = 5

    action = "priority"
    accepts = UNFINISHED
    outlasts_status = True

    def arguments(self) -> list[str]:
        return [*super().arguments(), str(self.priority)]

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        if not 0 <= self.priority <= 9:
            raise InvalidInput("A priority is a number from 0 to 9; larger goes first.")
        detail = f"priority {instance.priority} to {self.priority}"
        plan.change(tx, instance, instance.status, detail, key=(instance.id, instance.run.number, detail))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        instances.update(tx.db, subjects(changes), priority=self.priority, own_priority=True)


@record
class Move(InstanceRequest[Instance]):
    group: str = "default"

    action = "move"
    accepts = UNFINISHED
    outlasts_status = True

    def arguments(self) -> list[str]:
        return [*super().arguments(), self.group]

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        check_group(tx, self.group)
        detail = f"group {instance.resource_group} to {self.group}"
        key = (instance.id, instance.run.number, detail)  # the same change if it starts meanwhile
        if instance.run.started_at is not None:
            detail += "; running nodes stay where they are"
        if tx.definition(instance).graph.has_own_groups:
            detail += "; nodes that name a group keep it"
        plan.change(tx, instance, instance.status, detail, key=key)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        instances.update(tx.db, subjects(changes), resource_group=self.group, own_group=True, look_at=AT_ONCE)


@record
class Ack(InstanceRequest[Instance]):
    duration: str | None = None  # after which it is a problem again

    action = "ack"
    accepts = tuple(Status)
    needs_engine = False

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--for", self.duration)

    def _until(self, tx: Tx) -> int | None:
        if self.duration is None:
            return None
        length = parse_duration(self.duration.removeprefix("+"))
        if not length:
            raise InvalidInput("--for needs a duration above 0, such as 2h.")
        return tx.now + length

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.acked and instance.acked_until is None and self.duration is None:
            return f"it is {instance.status}, and already marked as seen"
        if instance.successful and not instance.run.stale:
            return f"it is {instance.status}, which is no problem"
        return None

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        if listing.satisfies(tx.db, instance.id, [is_problem(tx.now)]) or alerts.about(tx.db, instance.id):
            detail = "marked as seen"
            until = self._until(tx)
            if until:
                detail += f" until {near(until, tx.now, tx.settings.timezone)}"
            elif instance.run.stale:
                detail = "marked as seen, no longer stale"
            plan.change(tx, instance, instance.status, detail)
        else:
            reason = f"it is {instance.status}, and not among the problems that `triage` lists"
            plan.refuse(tx, instance, reason)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        until = self._until(tx)
        if until:
            instances.update(tx.db, subjects(changes), acked=True, acked_until=until)
            postpone_repeats(tx, subjects(changes), until)
        else:
            instances.update(tx.db, subjects(changes), acked=True, acked_until=None, stale=False)
            end_repeats(tx, subjects(changes))
            raise_withheld_recoveries(tx, subjects(changes))
