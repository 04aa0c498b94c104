"""What people wrote when they paused or froze something. It is read from the audit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from typing import Any

from batchdeck.model.backfills import Planned, PlannedStatus
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.text import one_line
from batchdeck.model.times import iso
from batchdeck.store import holds
from batchdeck.store.audit import Entry
from batchdeck.store.state import ALL_GROUPS
from batchdeck.store.transactions import Tx

_HOLDING_A_JOB = ("job pause", "job freeze", "job stop")
_FREEING_A_JOB = ("job resume", "job unfreeze", "job start")


@dataclass(frozen=True)
class Hold:
    """A pause or a freeze that came with a note."""

    note: str
    by: str
    at: int

    @property
    def words(self) -> str:
        return f'"{one_line(self.note)}" ({self.by})'


def hold_json(hold: Hold | None, zone: str) -> dict[str, Any] | None:
    if hold is None:
        return None
    return {"note": hold.note, "by": hold.by, "at": iso(hold.at, zone)}


def with_note(text: str, hold: Hold | None) -> str:
    """Return the text, followed by the note if there is one."""
    if hold is None:
        return text
    return f"{text}: {hold.words}"


def _hold_in(entry: Entry | None) -> Hold | None:
    if entry is None or not entry.note:
        return None
    return Hold(entry.note, entry.requested_by, entry.at)


def holds_on_job(tx: Tx, job: JobRecord) -> list[Hold]:
    """Return the holds since the job was last active, newest first. A freeze may follow a pause."""
    if job.state == JobState.ACTIVE:
        return []
    entries = holds.on_job(tx.db, job.id, _HOLDING_A_JOB + _FREEING_A_JOB)
    in_force = takewhile(lambda entry: entry.action in _HOLDING_A_JOB, entries)
    return [hold for hold in map(_hold_in, in_force) if hold]


def hold_on_job(tx: Tx, job: JobRecord) -> Hold | None:
    return next(iter(holds_on_job(tx, job)), None)


def engine_or_group(group: str | None) -> str:
    """Return how plans, and so the audit, name a resource group or the whole engine."""
    return f"group {group}" if group else "engine"


def holds_on_engine(tx: Tx, group: str | None = None) -> list[Hold]:
    """Return the holds on one resource group or, with none, on any."""
    found = []
    for paused in reversed(tx.state.paused):
        if group and paused not in (group, ALL_GROUPS):
            continue
        names = [engine_or_group(paused)]
        if paused == ALL_GROUPS or ALL_GROUPS not in tx.state.paused:
            names.append(engine_or_group(None))  # resuming one group leaves the others paused by name
        found.append(_hold_in(holds.behind_engine_pause(tx.db, names)))
    return [hold for hold in dict.fromkeys(found) if hold]


def hold_on_group(tx: Tx, group: str) -> Hold | None:
    return next(iter(holds_on_engine(tx, group)), None)


def hold_on_planned(tx: Tx, firing: Planned) -> Hold | None:
    if firing.status != PlannedStatus.PAUSED:
        return None
    pauses = holds.on_job(tx.db, firing.job_id, ["backfill planned pause"])
    return _hold_in(next((entry for entry in pauses if str(firing.id) in entry.command.split()), None))


def hold_on_node(tx: Tx, instance_id: int, node: str) -> Hold | None:
    """Return the hold on a node that is paused."""
    for entry in holds.on_instance(tx.db, instance_id, "node pause"):
        named_nodes = entry.command.split()[-1].split(",")
        if node in named_nodes:
            return _hold_in(entry)
    return None


def holds_on_instances(tx: Tx, found: Iterable[Instance]) -> dict[int, Hold]:
    """Return by instance id the hold that keeps it: its own, or else its job's or the engine's."""
    held = [instance for instance in found if _is_held(instance)]
    own_entries = _own_entries(tx, held)
    job_freeze = cache(partial(_last_job_freeze, tx))
    job_pause = cache(lambda job_id: hold_on_job(tx, tx.job(job_id)))
    group_pause = cache(partial(hold_on_group, tx))
    by_id = {}
    for instance in held:
        if instance.id in own_entries:
            hold = _hold_in(own_entries[instance.id])
        elif instance.status == Status.FROZEN:
            hold = job_freeze(instance.job_id)
        elif instance.waiting_for == BlockerKind.JOB_PAUSED:
            hold = job_pause(instance.job_id)
        elif instance.waiting_for == BlockerKind.ENGINE_PAUSED:
            hold = group_pause(instance.resource_group)
        else:
            hold = None
        if hold:
            by_id[instance.id] = hold
    return by_id


def _is_held(instance: Instance) -> bool:
    if instance.status == Status.WAITING:
        return instance.waiting_for in (BlockerKind.JOB_PAUSED, BlockerKind.ENGINE_PAUSED)
    return instance.status in (Status.FROZEN, Status.PAUSED)


def _own_entries(tx: Tx, held: Sequence[Instance]) -> dict[int, Entry]:
    ids = [instance.id for instance in held if instance.status != Status.WAITING]
    if not ids:
        return {}
    return holds.behind_status(tx.db, ids, ["freeze", "pause"])


def _last_job_freeze(tx: Tx, job_id: int) -> Hold | None:
    """Return the hold that froze a job's instances. Those that are due stay frozen after the job thaws."""
    return _hold_in(next(iter(holds.on_job(tx.db, job_id, ["job freeze"])), None))
