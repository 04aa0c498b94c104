"""The shape of every change: a request, and the plan that says what it will do."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from batchdeck.diagnosis.wording import name_of, names_of
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.people import Role
from batchdeck.model.text import count
from batchdeck.model.times import iso
from batchdeck.model.words import Word
from batchdeck.operations.context import Context
from batchdeck.store.transactions import Tx


@dataclass
class Change:
    key: Hashable  # equal in two plans only if it is the same change to the same thing
    name: str
    before: Word | str | None
    after: Word | str
    detail: str = ""
    id: int | None = None
    job: JobRecord | None = None
    slot: int | None = None
    subject: Any = None  # whatever carrying it out needs

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "job": self.job.name if self.job else None,
            "scheduled_at": iso(self.slot, self.job.zone) if self.job and self.slot else None,
            "from": self.before,
            "to": self.after,
            "detail": self.detail,
        }


@dataclass(frozen=True)
class Refusal:
    name: str
    reason: str
    id: int | None = None
    unknown: bool = False  # it names nothing that the actor may see


@dataclass(frozen=True)
class Effect:
    """What a plan means for instances that it does not change itself."""

    verb: str  # releases, blocks, holds up, makes stale
    total: int
    text: str
    ids: Sequence[int]  # those that the actor may see


@dataclass
class Plan:
    request: "Request"
    changes: list[Change] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    applied: bool = False
    engine_running: bool = False

    def change(self, tx: Tx, instance: Instance, after: Word | str, detail: str = "", **more: Any) -> None:
        values = {
            "key": (instance.id, instance.run.number, instance.status, after),
            "subject": instance,
        } | more
        job = tx.job(instance.job_id)
        self.changes.append(
            Change(
                name=name_of(tx, instance),
                before=instance.status,
                after=after,
                detail=detail,
                id=instance.id,
                job=job,
                slot=instance.slot,
                **values,
            )
        )

    def refuse(self, tx: Tx, instance: Instance, reason: str) -> None:
        self.refused.append(Refusal(name_of(tx, instance), reason, instance.id))

    def effect(self, tx: Tx, verb: str, others: Sequence[Instance]) -> None:
        if others:
            seen = [one.id for one in others if tx.actor.sees(tx.job(one.job_id).project)]
            which = f": {names_of(tx, others)}" if seen else " in other projects"
            text = f"{verb.capitalize()} {count(len(others), 'instance')}{which}"
            self.effects.append(Effect(verb, len(others), text, seen))

    def to_json(self) -> dict[str, Any]:
        return {
            "applied": self.applied,
            "changes": [change.to_json() for change in self.changes],
            "refused": [{"id": one.id, "name": one.name, "reason": one.reason} for one in self.refused],
            "effects": [
                {"effect": one.verb, "count": one.total, "ids": list(one.ids)} for one in self.effects
            ],
            "notes": self.notes,
            "command": self.request.command(),
        }


class Request(ABC):
    """Subclasses are frozen dataclasses."""

    action: ClassVar[str]  # its command, and its name in the audit
    role: ClassVar[Role] = Role.OPERATOR
    risky: ClassVar[bool] = False  # Enter alone never applies it
    whole: ClassVar[bool] = False  # all of its changes are applied, or none
    needs_engine: ClassVar[bool] = True

    def arguments(self) -> list[str]:
        """What follows the action on its command line."""
        return []

    @abstractmethod
    def prepare(self, tx: Tx, plan: Plan) -> None:
        """Adds the changes and refusals. It only reads, and is called again under the write lock."""

    def foresee(self, tx: Tx, plan: Plan) -> None:  # noqa: B027
        """Adds effects and notes. It may be slow, since it never holds the lock."""

    @abstractmethod
    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None: ...

    def afterwards(self, context: Context, plan: Plan) -> None:  # noqa: B027
        """Whatever must not happen inside the transaction. Also called when nothing changed."""

    def required_role(self) -> Role:
        return self.role

    def command(self) -> str:
        return shlex.join(["batchdeck", *self.action.split(), *self.arguments()])


def flag(name: str, value: object) -> list[str]:
    """An option as it is typed; nothing if it is unset."""
    if value is None or value is False or value == ():
        return []
    if isinstance(value, tuple):
        return [word for item in value for word in (name, str(item))]
    return [name] if value is True else [name, str(value)]
