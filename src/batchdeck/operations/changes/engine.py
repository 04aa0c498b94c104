"""Pausing, resuming and stopping the engine."""

from collections.abc import Sequence
from dataclasses import dataclass

from batchdeck.model.errors import Forbidden
from batchdeck.model.instances import BlockerKind
from batchdeck.model.people import Role
from batchdeck.model.text import count
from batchdeck.operations.finding import check_group
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.store import agenda, instances, nodes, state
from batchdeck.store.state import ALL_GROUPS
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class PauseEngine(Request):
    group: str | None = None

    action = "engine pause"
    role = Role.ADMIN
    needs_engine = False

    def arguments(self) -> list[str]:
        return flag("--group", self.group)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        name = _check_reach(tx, self.group)
        if tx.state.is_paused(self.group or ALL_GROUPS):
            plan.notes.append(f"The {name} is already paused.")
            return
        running = sum(
            used for group, used in nodes.places_in_use(tx.db).items() if self.group in (None, group)
        )
        plan.changes.append(
            Change(
                name,
                name,
                "active",
                "paused",
                "holds every new try" + (f"; the {running:,} running go on" if running else ""),
            )
        )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        state.update(tx.db, tx.state, paused=[*tx.state.paused, self.group or ALL_GROUPS])
        agenda.wake_due(tx.db, tx.now)


@dataclass(frozen=True)
class ResumeEngine(Request):
    group: str | None = None

    action = "engine resume"
    role = Role.ADMIN

    def arguments(self) -> list[str]:
        return flag("--group", self.group)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        name = _check_reach(tx, self.group)
        if tx.state.is_paused(self.group) if self.group else tx.state.paused:
            due = instances.count_due_waiting(tx.db, tx.now)
            plan.changes.append(
                Change(name, name, "paused", "active", f"{count(due, 'due instance')} waiting")
            )
        else:
            plan.notes.append(f"The {name} is not paused.")

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        others = [
            g for g in tx.settings.resource_groups if self.group not in (None, g) and tx.state.is_paused(g)
        ]
        state.update(tx.db, tx.state, paused=others)
        agenda.wake_labelled(tx.db, BlockerKind.ENGINE_PAUSED)


def _check_reach(tx: Tx, group: str | None) -> str:
    if tx.actor.projects:
        raise Forbidden("The engine serves every project, so this needs an admin who is not limited to some.")
    if group:
        check_group(tx, group)
    return f"group {group}" if group else "engine"


@dataclass(frozen=True)
class StopEngine(Request):
    action = "engine stop"
    role = Role.OWNER
    risky = True
    needs_engine = False

    def prepare(self, tx: Tx, plan: Plan) -> None:
        if plan.engine_running:
            detail = (
                f"{tx.state.mode}, pid {tx.state.pid}; running nodes go on, and the next engine adopts them"
            )
            plan.changes.append(Change(tx.state.epoch, "engine", "running", "stopped", detail))
        else:
            plan.refused.append(Refusal("engine", "no engine is running"))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        state.update(tx.db, tx.state, stop_requested=True)
