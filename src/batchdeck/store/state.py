"""The one row that says what has changed and who runs the engine."""

from typing import TypedDict, Unpack

from sqlalchemy import Connection, inspect, null, select

from batchdeck.model.records import mutable_record
from batchdeck.store import prepared, recording
from batchdeck.store.rows import select_as, update_by_id
from batchdeck.store.tables import state

ALL_GROUPS = "*"


@mutable_record(slots=True)
class State:
    revision: int
    catalog_revision: int  # moves when jobs, settings or alert rules change
    identity: str | None
    paused: list[str]  # resource groups
    epoch: int
    host: str | None
    pid: int | None
    mode: str | None  # None once an engine has ended in good order
    heartbeat_at: int | None
    stop_requested: bool
    trouble: str | None
    cleaned_up_at: int | None
    upgraded_at: int | None  # when it left format 0001, if it ever had that
    staging: str | None  # marks the one deploy that may stage its rows

    def is_paused(self, group: str) -> bool:
        return group in self.paused or ALL_GROUPS in self.paused

    def paused_alone(self, group: str) -> str | None:
        """Return the group if it was paused by name, and None if the whole engine was, or nothing."""
        if group in self.paused and ALL_GROUPS not in self.paused:
            return group
        return None


_READ = select_as(State, state)
_BUMP = state.update().values(revision=state.c.revision + 1).returning(*_READ.selected_columns)


def read(db: Connection) -> State:
    return State(*db.execute(_READ).one())


def read_older(db: Connection) -> State:
    """Return the state of a store in an older format. What that format lacks is None."""
    present = {column["name"] for column in inspect(db).get_columns(state.name)}
    columns = (column if column.name in present else null() for column in _READ.selected_columns)
    return State(*db.execute(select(*columns)).one())


def bump(db: Connection) -> State:
    [row] = prepared.read(db, _BUMP, {})
    return State(*row)


class StateChanges(TypedDict, total=False):
    catalog_revision: int
    identity: str
    paused: list[str]
    epoch: int
    host: str | None
    pid: int | None
    mode: str | None
    heartbeat_at: int | None
    stop_requested: bool
    trouble: str | None
    cleaned_up_at: int
    upgraded_at: int
    staging: str | None


def update(db: Connection, current: State, **changes: Unpack[StateChanges]) -> None:
    recording.keep(db, state, [1])
    db.execute(update_by_id(state), {"key": 1, **changes})
    for name, value in changes.items():
        setattr(current, name, value)
