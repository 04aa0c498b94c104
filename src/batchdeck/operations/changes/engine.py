"""Pausing, resuming and stopping the engine."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.memos import engine_or_group, memos_on_engine
from batchdeck.model.errors import Forbidden
from batchdeck.model.instances import Instance, Status
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes.catch_up import foresee_catch_up
from batchdeck.operations.changes.resume_notes import notes_on_resuming
from batchdeck.operations.finding import check_group
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.scheduling import pauses
from batchdeck.scheduling.jobs import ungenerated_overdue
from batchdeck.scheduling.presence import absence_words, standbys_of
from batchdeck.store import instances, jobs, nodes, state
from batchdeck.store.state import ALL_GROUPS
from batchdeck.store.transactions import Tx


@record
class PauseEngine(Request[None]):
    group: str | None = None

    action = "engine pause"
    role = Role.ADMIN
    needs_engine = False

    def arguments(self) -> list[str]:
        return flag("--group", self.group)

    def prepare(self, tx: Tx, plan: Plan[None]) -> None:
        name = _check_reach(tx, self.group)
        if tx.state.is_paused(self.group or ALL_GROUPS):
            plan.notes.append(f"The {name} is already paused.")
            return
        in_use = nodes.places_in_use(tx.db)
        running = in_use.get(self.group, 0) if self.group else sum(in_use.values())
        detail = "no new try starts"
        if running:
            detail += f"; the {running:,} running go on"
        plan.changes.append(
            Change(subject=None, key=name, name=name, before="active", after="paused", detail=detail)
        )

    def carry_out(self, tx: Tx, changes: Sequence[Change[None]]) -> None:
        state.update(tx.db, tx.state, paused=[*tx.state.paused, self.group or ALL_GROUPS])
        pauses.wake_first_few(tx)


@record
class ResumeEngine(Request[None]):
    group: str | None = None

    action = "engine resume"
    role = Role.ADMIN

    def arguments(self) -> list[str]:
        return flag("--group", self.group)

    def prepare(self, tx: Tx, plan: Plan[None]) -> None:
        name = _check_reach(tx, self.group)
        is_paused = tx.state.is_paused(self.group) if self.group else bool(tx.state.paused)
        if not is_paused:
            plan.notes.append(f"The {name} is not paused.")
            return
        unmade = [draft for draft in _overdue_drafts(tx) if draft.status == Status.WAITING]
        due = instances.count_due_waiting(tx.db, tx.now) + len(unmade)
        detail = f"{count(due, 'due instance')} waiting"
        if not self.group and state.ALL_GROUPS not in tx.state.paused:
            detail += f"; resumes {first_few(tx.state.paused, 8)}"
        change = Change(subject=None, key=name, name=name, before="paused", after="active", detail=detail)
        change.memos = dict.fromkeys(memos_on_engine(tx, self.group), f"the {name}")
        plan.changes.append(change)
        plan.notes += notes_on_resuming(tx, unmade)

    def foresee(self, tx: Tx, plan: Plan[None]) -> None:
        if plan.changes:
            foresee_resuming(tx, plan, self._still_paused(tx))

    def _still_paused(self, tx: Tx) -> list[str]:
        if self.group is None:
            return []
        return [
            group
            for group in tx.settings.resource_groups
            if group != self.group and tx.state.is_paused(group)
        ]

    def carry_out(self, tx: Tx, changes: Sequence[Change[None]]) -> None:
        state.update(tx.db, tx.state, paused=self._still_paused(tx))
        pauses.wake_first_few(tx)


def foresee_resuming(tx: Tx, plan: Plan, still_paused: list[str]) -> None:
    """Add what becomes of all that is due, once only these groups are paused."""
    afterwards = replace(tx.state, paused=still_paused)
    due = instances.due_waiting(tx.db, tx.now) + _overdue_drafts(tx)
    foresee_catch_up(
        tx, plan, [instance for instance in due if not afterwards.is_paused(instance.resource_group)]
    )


def _overdue_drafts(tx: Tx) -> list[Instance]:
    """Return drafts for the slots that have passed with no engine to make their instances."""
    behind = jobs.to_generate(tx.db, tx.now, None)
    return [draft for job_id in behind for draft in ungenerated_overdue(tx, tx.job(job_id))]


def _check_reach(tx: Tx, group: str | None) -> str:
    """Check that the actor may pause this group or the whole engine, and return its name in a plan."""
    if tx.actor.projects:
        raise Forbidden("The engine serves every project, so this needs an admin who is not limited to some.")
    if group:
        check_group(tx, group)
    return engine_or_group(group)


@record
class StopEngine(Request[None]):
    action = "engine stop"
    role = Role.OWNER
    risky = True
    needs_engine = False

    def prepare(self, tx: Tx, plan: Plan[None]) -> None:
        if plan.engine_running:
            detail = (
                f"{tx.state.mode}, pid {tx.state.pid}; running nodes go on, and the next engine adopts them"
            )
            plan.changes.append(
                Change(
                    subject=None,
                    key=tx.state.epoch,
                    name="engine",
                    before="running",
                    after="stopped",
                    detail=detail,
                )
            )
            if standbys_of(tx):
                plan.notes.append("No standby takes over from an engine that was stopped this way.")
        else:
            plan.refused.append(Refusal("engine", absence_words(tx)))

    def carry_out(self, tx: Tx, changes: Sequence[Change[None]]) -> None:
        state.update(tx.db, tx.state, stop_requested=True)
