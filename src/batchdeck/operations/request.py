"""The shape of every change: a request, and the plan that says what it will do."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from typing_extensions import TypeVar

from batchdeck.diagnosis.memos import Memo
from batchdeck.diagnosis.names import name_of, names_of
from batchdeck.model.decisions import Decision, Reach, Work
from batchdeck.model.diffs import MOST_LINES, Excerpt, FileDiff
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.people import Role
from batchdeck.model.records import mutable_record, record
from batchdeck.model.text import count, first_few
from batchdeck.model.times import iso
from batchdeck.model.words import Word
from batchdeck.operations.context import Context
from batchdeck.scheduling.holds import holds_on
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

if TYPE_CHECKING:
    from batchdeck.scheduling.part_needs import Lacking
    from batchdeck.scheduling.supposing import SupposedTx, Supposition

# What a request needs in order to carry out one change. Code that only shows plans leaves it out.
Subject = TypeVar("Subject", default=Any)


@mutable_record(kw_only=True)
class Change(Generic[Subject]):
    """One line of a plan."""

    subject: Subject
    key: Hashable  # equal in two plans only if it is the same change to the same thing
    name: str
    before: Word | str | None = None  # None for something new
    after: Word | str
    detail: str = ""
    id: int | None = None
    job: JobRecord | None = None
    slot: int | None = None
    memos: dict[Memo, str] = field(default_factory=dict)  # of what it ends or passes, with what each is on

    @property
    def identity(self) -> Hashable:
        """Return what must stay the same for it to be applied: its key, and the notes shown with it."""
        return self.key, frozenset(self.memos)

    @property
    def instance_id(self) -> int | None:
        """Return its id if that is an instance's, and not a job's or a rule's."""
        return self.id if self.slot else None

    def _scheduled_at(self) -> str | None:
        if self.job and self.slot:
            return iso(self.slot, self.job.zone_at(self.slot))
        return None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "job": self.job.name if self.job else None,
            "scheduled_at": self._scheduled_at(),
            "from": self.before,
            "to": self.after,
            "detail": self.detail,
        }


def instance_change(
    tx: Tx, instance: Instance, after: Word, detail: str = "", *, subject: Subject, key: Hashable = None
) -> Change[Subject]:
    """Describe a change to an instance.

    Without a `key` of its own, the change holds only while the instance keeps its run and its status.
    """
    return Change(
        subject=subject,
        key=key or (instance.id, instance.run.number, instance.status, after),
        name=name_of(tx, instance),
        before=instance.status,
        after=after,
        detail=detail,
        id=instance.id,
        job=tx.job(instance.job_id),
        slot=instance.slot,
    )


def subjects(changes: Iterable[Change[Subject]]) -> list[Subject]:
    return [change.subject for change in changes]


@record
class Refusal:
    name: str
    reason: str
    id: int | None = None
    unknown: bool = False  # it names nothing that the actor may see


@record
class Effect:
    """What a plan means for instances that it does not change itself."""

    verb: str  # releases, blocks, holds up, makes stale
    total: int
    text: str
    ids: Sequence[int]  # those that the actor may see


@mutable_record
class Plan(Generic[Subject]):
    """What a request will do or, once `applied`, what it did."""

    request: "Request[Subject]"
    changes: list[Change[Subject]] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    applied: bool = False
    engine_running: bool = False
    engine_silent: bool = False
    size: int = 0  # see `Request.size`
    seconds_to_prepare: float = 0
    may_miss_instances: bool = False  # a backfill that is being stored may add to its targets
    newest_audit_id: int = 0  # when it was shown
    undoes: int | None = None  # the id of the audit entry that it takes back
    audit_id: int | None = None  # of its own entry, once it is applied
    decision: Decision | None = None  # set just before that is committed
    diffs: list[FileDiff] = field(default_factory=list)  # of the files that a deploy changes

    @property
    def lacks_engine(self) -> bool:
        """Say whether it takes an engine to have its effect, while there is none, or only a silent one."""
        return self.request.needs_engine and (self.engine_silent or not self.engine_running)

    def change(
        self: "Plan[Instance]",
        tx: Tx,
        instance: Instance,
        after: Word,
        detail: str = "",
        *,
        key: Hashable = None,
    ) -> None:
        """Add a change whose subject is the instance itself. For another subject, use `instance_change`."""
        self.changes.append(instance_change(tx, instance, after, detail, subject=instance, key=key))

    def refuse(self, tx: Tx, instance: Instance, reason: str) -> None:
        self.refused.append(Refusal(name_of(tx, instance), reason, instance.id))

    def effect(self, tx: Tx, verb: str, others: Sequence[Instance]) -> None:
        """Add what the plan does to other instances, if there are any."""
        if not others:
            return
        visible = [other for other in others if tx.actor.sees(tx.job(other.job_id).project)]
        visible_ids = [other.id for other in visible if other.id]  # one that is yet to be made has none
        which = f": {names_of(tx, others)}" if visible else " in other projects"
        text = f"{verb.capitalize()} {count(len(others), 'instance')}{which}"
        self.effects.append(Effect(verb, len(others), text, visible_ids))

    def add_lacking(self, tx: Tx, lacking: "Lacking") -> None:
        self.effect(tx, "fails for want of a part", lacking.surely)
        self.effect(tx, "may fail for want of a part", lacking.perhaps)

    def add_effects(self, tx: Tx, supposition: "Supposition", deployed: "SupposedTx | None" = None) -> None:
        """Add all that is released, blocked or made stale if the request does what is supposed."""
        from batchdeck.diagnosis.effects import effects_of  # slow to import, and `emit` does without
        from batchdeck.diagnosis.effects.unsure_staleness import surely_and_perhaps_stale
        from batchdeck.diagnosis.sources import notes_on_triggers

        effects = effects_of(tx, supposition)
        self.effect(tx, "also stops", effects.stopped)
        self.effect(tx, "releases", effects.released)
        self.effect(tx, "blocks", effects.blocked)
        self.effect(tx, "cancels", effects.canceled)
        self.add_lacking(tx, effects.lacking_a_part)
        self.effect(tx, "on success, releases", effects.released_on_success)
        self.effect(tx, "holds up", effects.held_up)
        self.effect(tx, "once its subjob starts, holds up", effects.held_up_by_subjobs)
        self.effect(tx, "on success, restarts", effects.restarted)
        stale, perhaps_stale = surely_and_perhaps_stale(tx, supposition, effects)
        self.effect(tx, "makes stale", stale)
        self.effect(tx, "may make stale", perhaps_stale)
        going_on = (*supposition.going_ahead, *effects.released)
        if deployed:  # a deploy may change what the holds cover
            held = [other for other in going_on if holds_on(deployed, deployed.supposed(other))]
        else:
            held = [other for other in going_on if holds_on(tx, other)]
        self.effect(tx, "leaves on hold", held)
        self.notes += notes_on_triggers(tx, supposition)

    def to_json(self, most_diff_lines: int | None = MOST_LINES) -> dict[str, Any]:
        diffs = Excerpt.of(self.diffs, most_diff_lines).to_json() if self.diffs else {}
        return {
            "applied": self.applied,
            "audit_id": self.audit_id,
            "changes": [change.to_json() for change in self.changes],
            "refused": [
                {"id": refusal.id, "name": refusal.name, "reason": refusal.reason} for refusal in self.refused
            ],
            "effects": [
                {"effect": effect.verb, "count": effect.total, "ids": list(effect.ids)}
                for effect in self.effects
            ],
            "notes": self.notes,
            "command": self.request.command(),
            **diffs,
        }


class StagedWork(ABC):
    """A request that has too much to store even for its decision. It stages that first, where it is inert."""

    @property
    @abstractmethod
    def percent(self) -> int:
        """Return how much has been staged."""

    @abstractmethod
    def stage(self, tx: Tx, size: int) -> bool:
        """Stage as much as one slice may write, and say whether this transaction can go on to `commit`."""

    @abstractmethod
    def commit(self, tx: Tx, size: int) -> Work | None:
        """Let it take effect, and return the work that is left, if any."""

    @abstractmethod
    def discard(self, tx: Tx, size: int) -> bool:
        """Delete some of what was staged, and say whether there is more."""


class Request(ABC, Generic[Subject]):
    """Something that a person asks to change.

    A subclass is a frozen dataclass whose fields are what its command line says, and it names the
    subject of its changes, as in `Request[Instance]`. `plans.plan` calls `prepare` and `foresee`;
    `plans.apply` calls `prepare` again, then `carry_out` and `afterwards`. For a large request, `divide`
    takes the place of `carry_out`.
    """

    action: ClassVar[str]  # its command, and its name in the audit
    role: ClassVar[Role] = Role.OPERATOR
    risky: ClassVar[bool] = False  # Enter alone never applies it
    all_or_nothing: ClassVar[bool] = False  # if one change no longer holds, none is applied
    needs_engine: ClassVar[bool] = True
    is_divisible: ClassVar[bool] = False  # it has a `divide` or `staged_work`

    def arguments(self) -> list[str]:
        """Return what follows the action on its command line."""
        return []

    @abstractmethod
    def prepare(self, tx: Tx, plan: Plan[Subject]) -> None:
        """Add the changes and refusals. It only reads, and is called again when the plan is applied."""

    def foresee(self, tx: Tx, plan: Plan[Subject]) -> None:
        """Add effects and notes. It may be slow, since it never holds the lock."""

    @abstractmethod
    def carry_out(self, tx: Tx, changes: Sequence[Change[Subject]]) -> None:
        """Write the changes that were shown and still hold. There is at least one."""

    def size(self, tx: Tx, changes: Sequence[Change[Subject]]) -> int:
        """Return about how many instances `carry_out` would write."""
        return len(changes)

    def divide(self, tx: Tx, changes: Sequence[Change[Subject]], size: int) -> Work | None:
        """Return what `carry_out` would do, in slices of about this size, or None if it must be done at once.

        It only reads, outside the lock. The work is decided only if jobs and settings are still the same.
        """
        return None

    def staged_work(self, tx: Tx, changes: Sequence[Change[Subject]]) -> StagedWork | None:
        """Return what takes the place of `divide`, if anything. It only reads, outside the lock."""
        return None

    def fill_in_ids(self, tx: Tx, decision: Decision, changes: Sequence[Change[Subject]]) -> None:
        """Give the changes the ids of what their slices have made."""

    def would_overtake(self, tx: Tx, plan: Plan[Subject], reach: Reach) -> bool:
        """Say whether it must wait for the open decision, which has this reach."""
        instance_ids = []
        for change in plan.changes:
            if change.instance_id:
                instance_ids.append(change.instance_id)
            elif change.job and change.job.id in reach.job_ids:
                return True
        # What is refused now may be accepted once the decision has reached it.
        refused_ids = {refusal.id for refusal in plan.refused}
        if not refused_ids.isdisjoint(reach.instance_ids):
            return True
        return any(map(reach.includes, instances.by_ids(tx.db, instance_ids)))

    def keep_note(self, tx: Tx, note: str) -> None:
        """Store the note with what was just carried out, if that outlives the audit entry."""

    def afterwards(self, context: Context, plan: Plan[Subject]) -> None:
        """Do whatever must not happen inside the transaction. It is also called when nothing changed."""

    def required_role(self) -> Role:
        return self.role

    def summary(self, changes: Sequence[Change[Subject]]) -> str:
        """Return what the audit lists as its targets."""
        return first_few([change.name for change in changes])

    def command(self) -> str:
        """Return the command line that makes this same request."""
        return shlex.join(["batchdeck", *self.action.split(), *self.arguments()])


def noted_command(request: Request, command: str, note: str) -> str:
    """Return the request's command line, which is slow to make again, with a note for the audit."""
    if not note:
        return command
    option = shlex.join(["-m", note])
    if " -- " in command:  # only names may follow that
        start = f"batchdeck {request.action}"
        return f"{start} {option}{command.removeprefix(start)}"
    return f"{command} {option}"


def flag(name: str, value: object) -> list[str]:
    """Return an option as it is typed: nothing if it is unset, and once for each item of a tuple."""
    if value is None or value is False:
        return []
    if value is True:
        return [name]
    if isinstance(value, tuple):
        return [word for item in value for word in (name, str(item))]
    return [name, str(value)]


def comma_flag(name: str, values: Iterable[object]) -> list[str]:
    """Return an option that takes a list with commas, or nothing if the list is empty."""
    return flag(name, ",".join(map(str, values)) or None)


def with_names(names: Sequence[str], options: Sequence[str] = ()) -> list[str]:
    """Return the arguments for names of free text. If one looks like an option, they go last, after `--`."""
    if any(name.startswith("-") for name in names):
        return [*options, "--", *names]
    return [*names, *options]
