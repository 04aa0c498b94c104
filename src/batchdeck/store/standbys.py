"""The processes that wait to take over the engine. Each writes only its own row, so it needs no lock."""

from collections.abc import Sequence

from sqlalchemy import Connection, and_

from batchdeck.model.records import record
from batchdeck.store.rows import select_as
from batchdeck.store.tables import standbys


@record
class Standby:
    location: str
    pid: int
    heartbeat_at: int
    lacks: Sequence[str]  # what its copy of the home would need to run every job


def announce(db: Connection, standby: Standby) -> None:
    its_row = and_(standbys.c.location == standby.location, standbys.c.pid == standby.pid)
    if not db.execute(standbys.update().where(its_row).values(vars(standby))).rowcount:
        db.execute(standbys.insert().values(vars(standby)))


def retire(db: Connection, location: str) -> None:
    """Forget the standbys of one home. One that still lives announces itself again at once."""
    db.execute(standbys.delete().where(standbys.c.location == location))


def seen_since(db: Connection, since: int) -> list[Standby]:
    query = select_as(Standby, standbys).where(standbys.c.heartbeat_at >= since)
    return [Standby(*row) for row in db.execute(query.order_by(standbys.c.location, standbys.c.pid))]
