"""Which audit entry an undo takes back, and whether this person may."""

from batchdeck.model.errors import Forbidden, NotFound
from batchdeck.model.journal import NO_INVERSE
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import one_line
from batchdeck.model.times import near
from batchdeck.scheduling.undoing import Terms
from batchdeck.store import audit
from batchdeck.store.audit import Entry
from batchdeck.store.transactions import Tx


@record
class Undone:
    """The entry that is taken back."""

    entry: Entry
    origin: Entry  # the same entry or, if that is an undo, the request with which it all began

    @property
    def name(self) -> str:
        return f"#{self.entry.id} {self.entry.action}"

    @property
    def terms(self) -> Terms:
        return Terms(self.entry.id, self.entry.at, self.origin.action.startswith("backfill "))


def find_undone(tx: Tx, entry_id: int | None) -> Undone:
    """Return the entry with this id, or else the actor's last change. Raise if it is not theirs to undo."""
    if entry_id is None:
        entry = audit.last_request_of(tx.db, tx.actor.name, tx.state.upgraded_at)
        if entry is None:
            raise NotFound(
                f"{tx.actor.name} has no change left to undo; `batchdeck audit` gives the ids of others."
            )
    else:
        entry = next(iter(audit.entries(tx.db, tx.actor, entry_id=entry_id)), None)
        if entry is None and audit.reaches_into(tx.db, entry_id, tx.actor.projects or ()):
            raise Forbidden(
                f"undo of #{entry_id} is refused: it also changed other projects. "
                f"`batchdeck instances audit:{entry_id}` lists your part of it."
            )
        if entry is None:
            raise NotFound(f"The audit has no entry {entry_id}; `batchdeck audit` lists them.")
    origin = entry
    while origin.undoes and (earlier := audit.get(tx.db, origin.undoes)):
        origin = earlier
    undone = Undone(entry, origin)
    _check_role(tx, undone)
    return undone


def _check_role(tx: Tx, undone: Undone) -> None:
    roles = [undone.origin.role, undone.entry.role]
    if undone.entry.requested_by != tx.actor.name:
        roles.append(Role.OPERATOR)
    for role in filter(None, roles):
        if lack := tx.actor.lacks(role):
            raise Forbidden(f"undo of {undone.name} is refused: {lack}.")


def objection_to(tx: Tx, entry: Entry) -> str | None:
    """Say why no undo applies, if so."""
    if entry.refused:
        return "it was refused, and so changed nothing"
    if entry.action == "deploy" and (deploy_id := audit.deploy_id_of(tx.db, entry)):
        return f"a deploy is taken back by another; use `batchdeck deploy --revert {deploy_id}`"
    if entry.action in NO_INVERSE:
        return f"it cannot be undone: {NO_INVERSE[entry.action]}"
    return None


def why_nothing_is_recorded(tx: Tx, entry: Entry) -> str:
    if entry.role is None and entry.at <= (tx.state.upgraded_at or 0):
        return "Batchdeck 0.1.0 stored it, and kept no record of how things were before"
    if entry.action == "backfill start" and "--at" in entry.command.split():
        return "it only planned a backfill; use `batchdeck backfill planned pause`"
    return "it changed no instance or job that still exists"


def notes_on_the_change_before(tx: Tx, undone: Undone) -> list[str]:
    """Say how to get past a last change that stays. A bare `undo` never passes over one by itself."""
    earlier = audit.last_request_of(tx.db, tx.actor.name, tx.state.upgraded_at, before=undone.entry.id)
    if earlier is None or earlier.role is None or earlier.action in NO_INVERSE:
        return []
    return [f"`batchdeck undo {earlier.id}` takes back your change before it, which was `{earlier.action}`."]


def notes_on_what_stays(undone: Undone) -> list[str]:
    if undone.entry.action == "emit" and "--key" in undone.entry.command.split():
        return ["Its key stays used, so emit the event again with another."]
    return []


def in_words(tx: Tx, undone: Undone) -> str:
    """Return the sentence with which a plan says what it takes back."""
    entry = undone.entry
    when = near(entry.at, tx.now, tx.settings.timezone)
    words = f"Takes back {undone.name} of {entry.summary}, by {entry.requested_by} ({when})"
    if entry.note:
        return f'{words}: "{one_line(entry.note)}"'
    return f"{words}."
