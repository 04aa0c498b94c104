"""Storing what a request changed, and reading it back.

A row is about one instance, one job, one hold or the home. Its `before` holds that thing's
stored rows by table, and its `after` what differed once the request was done. A new instance has neither.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Boolean, Connection, Table, bindparam, select

from batchdeck.model.holds import Hold
from batchdeck.model.jobs import JobState
from batchdeck.model.journal import (
    HOME,
    NO_INVERSE,
    About,
    Changed,
    ChangedHold,
    ChangedInstance,
    ChangedJob,
    ChangedPause,
    Image,
)
from batchdeck.model.needs import Need
from batchdeck.model.nodes import NodeState
from batchdeck.store import instances, recording, tables
from batchdeck.store.audit import Entry
from batchdeck.store.recording import Recording, Row
from batchdeck.store.rows import chunks, insert_all, select_as
from batchdeck.store.tables import Words, audit, journal

_Rows = dict[str, Any]  # by table: one row or, for nodes and needs, a list of them
_OF_ENTRY = journal.c.audit_id == bindparam("entry")
_OF_INSTANCES = journal.c.instance_id.in_(bindparam("keys", expanding=True))
_ABOUT = [journal.c[name] for name in About._fields]
_ALL = select(*_ABOUT, journal.c.before, journal.c.after).where(_OF_ENTRY)
_INSTANCE_COLUMNS = tuple(str(column.name) for column in instances.ALL.selected_columns)
_HOLD_COLUMNS = tuple(field.name for field in fields(Hold))
_NODE_COLUMNS = tuple(field.name for field in fields(NodeState))


class _Pair(NamedTuple):
    before: _Rows | None
    after: _Rows | None


def recording_for(db: Connection, action: str) -> AbstractContextManager[Recording]:
    """Return a block that records what is written in it, unless the action can never be undone."""
    if action in NO_INVERSE:
        return nullcontext(Recording())
    return recording.recording(db)


def add(db: Connection, audit_id: int, recorded: Recording) -> None:
    """Store what differs now from the recording. A slice adds to what the earlier ones stored."""
    pairs = {About(job_id, key): _Pair(None, None) for key, job_id in recorded.made.items()}
    pairs |= _changed_instances(db, recorded)
    for key, pair in _changed_rows(db, recorded, tables.jobs):
        pairs[About(key)] = pair
    for _, pair in _changed_rows(db, recorded, tables.state):
        pairs[HOME] = pair
    for key, pair in _changed_rows(db, recorded, tables.holds):
        pairs[About(hold_id=key)] = pair

    earlier = _pairs(db, audit_id, [target.instance_id for target in pairs if target.instance_id])
    for part in chunks([target.instance_id for target in earlier]):
        db.execute(journal.delete().where(_OF_ENTRY, _OF_INSTANCES), {"entry": audit_id, "keys": part})
    for target, first in earlier.items():
        pairs[target] = _joined(first, pairs[target])
    rows = [{"audit_id": audit_id, **target._asdict(), **pair._asdict()} for target, pair in pairs.items()]
    insert_all(db, journal, rows)


def _difference(before: Row, after: Row) -> Row:
    return {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}


def _changed_rows(db: Connection, recorded: Recording, table: Table) -> Iterator[tuple[int, _Pair]]:
    kept = recorded.rows[table]
    for key, [after] in recording.read(db, table, list(kept)).items():
        [before] = kept[key] or [{}]
        if before != after:
            yield key, _Pair({table.name: before}, {table.name: _difference(before, after)})


def _changed_instances(db: Connection, recorded: Recording) -> dict[About, _Pair]:
    old_nodes, old_needs = recorded.rows[tables.nodes], recorded.rows[tables.needs]
    old_rows = recorded.rows[tables.instances]
    ids = [key for key in old_rows.keys() | old_nodes.keys() if key not in recorded.made]
    new_nodes = recording.read(db, tables.nodes, list(old_nodes))
    pairs = {}
    for key, found in recording.read(db, tables.instances, ids).items():
        if not found:  # it was dropped
            continue
        [new_row] = found
        [old_row] = old_rows.get(key, found)
        if old_row == new_row and old_nodes.get(key) == new_nodes.get(key):
            continue
        before: _Rows = {"instances": old_row}
        after: _Rows = {"instances": _difference(old_row, new_row)}
        if key in old_nodes:
            before["nodes"], after["nodes"] = old_nodes[key], new_nodes[key]
        if key in old_needs:
            before["needs"] = old_needs[key]
        if reminders := recorded.rows[tables.alerts].get(key):
            before["alerts"] = reminders
        pairs[About(new_row["job_id"], key)] = _Pair(before, after)
    return pairs


def _joined(first: _Pair, second: _Pair) -> _Pair:
    """Return one change of an instance that does what these two did in turn."""
    if not (first.before and first.after and second.before and second.after):
        return first
    latest = second.before["instances"] | second.after["instances"]
    difference = {"instances": _difference(first.before["instances"], latest)}
    return _Pair(second.before | first.before, first.after | second.after | difference)


def _pairs(db: Connection, audit_id: int, instance_ids: Sequence[int] | None) -> dict[About, _Pair]:
    if instance_ids is None:
        rows = list(db.execute(_ALL, {"entry": audit_id}))
    else:
        # Without the range, PostgreSQL reads a growing entry whole for each slice, until it has statistics.
        query = _ALL.where(_OF_INSTANCES, journal.c.instance_id.between(bindparam("low"), bindparam("high")))
        rows = [
            row
            for part in chunks(instance_ids)
            for row in db.execute(
                query, {"entry": audit_id, "keys": part, "low": min(part), "high": max(part)}
            )
        ]
    return {About(*about): _Pair(before, after) for *about, before, after in rows}


def changed_by(db: Connection, audit_id: int, instance_ids: Sequence[int] | None = None) -> Changed:
    """Return all that an entry changed, or that much about these instances. The id 0 stands for the rest."""
    changed_instances, made, jobs, holds, pause = {}, [], [], [], None
    for target, (before, after) in sorted(_pairs(db, audit_id, instance_ids).items()):
        if before is None or after is None:
            made.append(target.instance_id)
        elif target.instance_id:
            whole_after = after | {"instances": before["instances"] | after["instances"]}
            changed_instances[target.instance_id] = ChangedInstance(_image(before), _image(whole_after))
        elif target.job_id:
            job = before["jobs"]
            states = JobState(job["state"]), JobState(after["jobs"]["state"])
            flags = "stopped_while_frozen" in job, "paused_before_freeze" in job
            jobs.append(ChangedJob(target.job_id, *states, *flags))
        elif target.hold_id:
            holds.append(_changed_hold(before["holds"], after["holds"]))
        else:
            pause = ChangedPause(before["state"]["paused"], after["state"]["paused"])
    return Changed(changed_instances, made, jobs, holds, pause)


def _changed_hold(before: Row, difference: Row) -> ChangedHold:
    after = Hold(*_values(tables.holds, _HOLD_COLUMNS, before | difference))
    if not before:
        return ChangedHold(None, after)
    return ChangedHold(Hold(*_values(tables.holds, _HOLD_COLUMNS, before)), after)


def _image(rows: _Rows) -> Image:
    instance = instances.from_row(_values(tables.instances, _INSTANCE_COLUMNS, rows["instances"]))
    states, needs = None, None
    if "nodes" in rows:
        states = [NodeState(*_values(tables.nodes, _NODE_COLUMNS, row)) for row in rows["nodes"]]
    if "needs" in rows:
        needs = [Need(*_values(tables.needs, Need._fields, row)) for row in rows["needs"]]
    reminders = {row["id"]: row["due_at"] for row in rows.get("alerts", ())}
    return Image(instance, states, needs, reminders)


def _values(table: Table, names: Sequence[str], row: Row) -> list[Any]:
    """Return these columns of a recorded row, as a query would give them."""
    flags, words = _special_columns(table)
    values = []
    for name in names:
        value = row.get(name)
        if name in flags:
            value = bool(value)
        elif name in words:
            value = words[name].members[value]
        values.append(value)
    return values


@cache
def _special_columns(table: Table) -> tuple[set[str], dict[str, Words]]:
    flags = {column.name for column in table.c if isinstance(column.type, Boolean)}
    words = {column.name: column.type for column in table.c if isinstance(column.type, Words)}
    return flags, words


def later_changes(
    db: Connection, audit_id: int, instance_ids: Sequence[int], *, passing_over: int = 0
) -> dict[About, Entry]:
    """Return the newest entry that changed each of these after this one. The id 0 stands for the rest.

    A change that was taken back does not count, and neither does the undo that did so. An undo of this
    entry itself does. `passing_over` is the id of one more entry that does not count.
    """
    query = (
        select_as(Entry, audit)
        .add_columns(*_ABOUT)
        .where(journal.c.audit_id == audit.c.id, journal.c.audit_id > audit_id, _OF_INSTANCES)
        .order_by(audit.c.id.desc())
    )
    found: dict[About, Entry] = {}
    taken_back = set()
    for part in chunks(instance_ids):
        for *columns, job_id, instance_id, hold_id in db.execute(query, {"keys": part}):
            entry, target = Entry(*columns), About(job_id, instance_id, hold_id)
            if entry.id == passing_over or (entry.id, target) in taken_back:
                continue
            if entry.undoes and entry.undoes > audit_id:
                taken_back.add((entry.undoes, target))
            else:
                found.setdefault(target, entry)
    return found
