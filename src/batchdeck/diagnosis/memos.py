"""What people wrote when they paused or froze something. Most of it is read from the audit."""

import shlex
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

from batchdeck.model.backfills import Planned, PlannedStatus
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.parts import split_names, written_name
from batchdeck.model.records import record
from batchdeck.model.text import one_line
from batchdeck.model.times import iso
from batchdeck.store import memos
from batchdeck.store.audit import Entry
from batchdeck.store.state import ALL_GROUPS
from batchdeck.store.transactions import Tx

_HALTING_A_JOB = ("job pause", "job freeze", "job stop")
_FREEING_A_JOB = ("job resume", "job unfreeze", "job start")


@record
class Memo:
    """The note that someone gave a pause or a freeze."""

    note: str
    by: str
    at: int

    @property
    def words(self) -> str:
        return f'"{one_line(self.note)}" ({self.by})'


def memo_json(memo: Memo | None, zone: str) -> dict[str, Any] | None:
    if memo is None:
        return None
    return {"note": memo.note, "by": memo.by, "at": iso(memo.at, zone)}


def with_note(text: str, memo: Memo | None) -> str:
    """Return the text, followed by the note if there is one."""
    if memo is None:
        return text
    return f"{text}: {memo.words}"


def _memo_in(entry: Entry | None) -> Memo | None:
    if entry is None or not entry.note:
        return None
    return Memo(entry.note, entry.requested_by, entry.at)


def memos_on_job(tx: Tx, job: JobRecord) -> list[Memo]:
    """Return the memos since the job was last active, newest first. A freeze may follow a pause."""
    if job.state == JobState.ACTIVE:
        return []
    in_force = []
    is_thawed = False
    for entry in memos.on_job(tx.db, job.id, _HALTING_A_JOB + _FREEING_A_JOB):
        if entry.action == "job unfreeze":  # it ends a freeze, but not a pause under that
            is_thawed = True
        elif entry.action in _FREEING_A_JOB:
            break
        elif not (is_thawed and entry.action == "job freeze"):
            in_force.append(entry)
        if entry.action == "job pause":  # only an active job can be paused
            break
    return [memo for memo in map(_memo_in, in_force) if memo]


def memo_on_job(tx: Tx, job: JobRecord) -> Memo | None:
    return next(iter(memos_on_job(tx, job)), None)


def engine_or_group(group: str | None) -> str:
    """Return how plans, and so the audit, name a resource group or the whole engine."""
    return f"group {group}" if group else "engine"


def memos_on_engine(tx: Tx, group: str | None = None) -> list[Memo]:
    """Return the memos on one resource group or, with none, on any."""
    found = []
    for paused in reversed(tx.state.paused):
        if group and paused not in (group, ALL_GROUPS):
            continue
        names = [engine_or_group(paused)]
        if paused == ALL_GROUPS or ALL_GROUPS not in tx.state.paused:
            names.append(engine_or_group(None))  # resuming one group leaves the others paused by name
        found.append(_memo_in(memos.behind_engine_pause(tx.db, names)))
    return [memo for memo in dict.fromkeys(found) if memo]


def memo_on_group(tx: Tx, group: str) -> Memo | None:
    return next(iter(memos_on_engine(tx, group)), None)


def memo_on_planned(tx: Tx, firing: Planned) -> Memo | None:
    if firing.status != PlannedStatus.PAUSED:
        return None
    pauses = memos.on_job(tx.db, firing.job_id, ["backfill planned pause"])
    return _memo_in(next((entry for entry in pauses if str(firing.id) in entry.command.split()), None))


def memo_on_node(tx: Tx, instance_id: int, node: str) -> Memo | None:
    """Return the memo on a node that is paused."""
    for entry in memos.on_instance(tx.db, instance_id, "node pause"):
        named_nodes = split_names(_last_word(entry.command))
        if node in named_nodes or written_name(node) in named_nodes:
            return _memo_in(entry)
    return None


def _last_word(command: str) -> str:
    try:
        return shlex.split(command)[-1]
    except ValueError:  # a very long command is stored without its end
        return ""


def memos_on_instances(tx: Tx, found: Iterable[Instance]) -> dict[int, Memo]:
    """Return by instance id the memo of what keeps it: its own, or else its job's or the engine's."""
    held = [instance for instance in found if _is_held(instance)]
    own_pauses = _own_pauses(tx, held)
    job_freeze = cache(partial(_last_job_freeze, tx))
    job_pause = cache(lambda job_id: memo_on_job(tx, tx.job(job_id)))
    group_pause = cache(partial(memo_on_group, tx))
    by_id = {}
    for instance in held:
        if instance.id in own_pauses:
            memo = _memo_in(own_pauses[instance.id])
        elif instance.is_frozen_singly:
            memo = memo_on_own_freeze(instance)
        elif instance.status == Status.FROZEN:
            memo = job_freeze(instance.job_id)
        elif instance.waiting_for == BlockerKind.JOB_PAUSED:
            memo = job_pause(instance.job_id)
        elif instance.waiting_for == BlockerKind.ENGINE_PAUSED:
            memo = group_pause(instance.resource_group)
        else:
            memo = None
        if memo:
            by_id[instance.id] = memo
    return by_id


def memo_on_own_freeze(instance: Instance) -> Memo | None:
    freeze = instance.own_freeze
    if freeze is None or not freeze["note"]:
        return None
    return Memo(freeze["note"], freeze["by"], freeze["at"])


def _is_held(instance: Instance) -> bool:
    if instance.status == Status.WAITING:
        return instance.waiting_for in (BlockerKind.JOB_PAUSED, BlockerKind.ENGINE_PAUSED)
    return instance.status in (Status.FROZEN, Status.PAUSED)


def _own_pauses(tx: Tx, held: Sequence[Instance]) -> dict[int, Entry]:
    ids = [instance.id for instance in held if instance.status == Status.PAUSED]
    if not ids:
        return {}
    return memos.behind_status(tx.db, ids, "pause")


def _last_job_freeze(tx: Tx, job_id: int) -> Memo | None:
    """Return the memo of a job's last freeze. Its due instances stay frozen after the job thaws."""
    return _memo_in(next(iter(memos.on_job(tx.db, job_id, ["job freeze"])), None))
