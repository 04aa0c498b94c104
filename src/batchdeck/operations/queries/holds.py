"""Holds as people see them."""

from typing import Any

from batchdeck.diagnosis.holds import count_kept, visible_holds
from batchdeck.model.filters import parse_filter, spell_filter
from batchdeck.model.holds import Hold, HoldState
from batchdeck.model.instances import BlockerKind
from batchdeck.model.records import record
from batchdeck.model.times import MINUTE, iso, iso_or_none
from batchdeck.operations.context import Context
from batchdeck.scheduling import holds
from batchdeck.scheduling.families import with_subjobs
from batchdeck.store import holds as stored_holds
from batchdeck.store import instances
from batchdeck.store.holds import Cover
from batchdeck.store.transactions import Tx

_WORTH_WAITING = MINUTE


@record
class HoldRow:
    hold: Hold
    state: HoldState
    filter: str | None  # with the present names of jobs; None for someone who may not read it
    held: int
    note: str | None
    now: int
    zone: str

    @property
    def period(self) -> str:
        return self.hold.period_in_words(self.now, self.zone)

    @property
    def filter_in_words(self) -> str:
        return self.filter or "also other projects"

    def to_json(self) -> dict[str, Any]:
        return hold_json(self.hold, self.now, self.zone) | {
            "where": self.filter,
            "held": self.held,
            "note": self.note,
        }


def hold_json(hold: Hold, now: int, zone: str) -> dict[str, Any]:
    return {
        "id": hold.id,
        "name": hold.name,
        "state": hold.state(now),
        "from": iso(hold.starts_at, zone),
        "until": iso_or_none(hold.ends_at, zone),
        "by": hold.requested_by,
    }


def unended_holds(tx: Tx) -> list[Hold]:
    """Return the active and coming holds that concern the actor, the earliest first."""
    found = [cover.hold for cover in visible_holds(tx, holds.unended(tx))]
    return sorted(found, key=lambda hold: hold.starts_at)


def list_holds(context: Context, *, ended_too: bool = False) -> list[HoldRow]:
    """Return the active and coming holds, the earliest first, and then the others, the newest first."""
    with context.reading() as tx:
        found = sorted(holds.unended(tx), key=lambda cover: cover.hold.starts_at)
        if ended_too:
            found += sorted(holds.ended(tx), key=lambda cover: -cover.hold.id)
        return [_row(tx, cover) for cover in visible_holds(tx, found)]


def _row(tx: Tx, cover: Cover) -> HoldRow:
    hold = cover.hold
    text = note = None
    if hold.belongs_to(tx.actor):
        is_as_typed = parse_filter(hold.filter) == cover.terms
        text = hold.filter if is_as_typed else spell_filter(cover.terms)
        note = stored_holds.note_on(tx.db, hold)
    return HoldRow(hold, hold.state(tx.now), text, count_kept(tx, cover), note, tx.now, tx.settings.timezone)


def long_hold_on(context: Context, instance_id: int) -> Hold | None:
    """Return a hold that keeps the instance or its subjob back for longer than a command should wait."""
    with context.reading() as tx:
        if not holds.active(tx):
            return None
        for member in with_subjobs(tx, instances.get(tx.db, instance_id)):
            if member.waiting_for != BlockerKind.HOLD:
                continue
            for hold in holds.holds_on(tx, member):
                if hold.ends_at is None or hold.ends_at - tx.now > _WORTH_WAITING:
                    return hold
    return None
