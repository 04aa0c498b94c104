"""Local tries that were left on a host when the engine moved to another."""

from sqlalchemy import Connection, func, or_, select

from batchdeck.model.nodes import Try
from batchdeck.store.rows import select_as
from batchdeck.store.tables import IS_STRANDED, tries

_IS_OPEN = tries.c.ended_at.is_(None)
_STRANDED = select_as(Try, tries).where(IS_STRANDED).order_by(tries.c.id)
INSTANCE_IDS = select(tries.c.instance_id).where(IS_STRANDED, _IS_OPEN)


def open_tries(db: Connection) -> list[Try]:
    return [Try(*row) for row in db.execute(_STRANDED.where(_IS_OPEN))]


def of_instance(db: Connection, instance_id: int) -> list[Try]:
    query = _STRANDED.where(_IS_OPEN, tries.c.instance_id == instance_id)
    return [Try(*row) for row in db.execute(query)]


def left_on(db: Connection, location: str) -> list[Try]:
    """Return the tries there that may still have a process: the open ones, and those that were abandoned."""
    query = _STRANDED.where(tries.c.stranded_on == location, or_(_IS_OPEN, tries.c.exit_code.is_(None)))
    return [Try(*row) for row in db.execute(query)]


def follow_move(db: Connection, old_location: str, new_location: str) -> None:
    """Record that the home in which these tries run has been moved on its host."""
    db.execute(tries.update().where(tries.c.stranded_on == old_location).values(stranded_on=new_location))


def vouch_for(db: Connection, location: str, now: int) -> None:
    """Record that their host still watches these tries."""
    its_own = tries.update().where(tries.c.stranded_on == location, _IS_OPEN)
    db.execute(its_own.values(heard_at=now, gave_up_place=False))


def free_places(db: Connection, unheard_since: int) -> bool:
    """Take the places of the tries whose host has said nothing since then, and say whether there were any."""
    is_unheard = func.coalesce(tries.c.heard_at, 0) < unheard_since
    holding = tries.update().where(IS_STRANDED, _IS_OPEN, ~tries.c.gave_up_place, is_unheard)
    return db.execute(holding.values(gave_up_place=True)).rowcount > 0
