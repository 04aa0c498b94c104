"""The commands that would clear a root cause."""

from datetime import date

from batchdeck.diagnosis.causes import blockers_of
from batchdeck.diagnosis.wording import awaited
from batchdeck.executors.workers import lacks_workers
from batchdeck.model.blockers import Blocker
from batchdeck.model.instances import BlockerKind, Instance, Reason, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.needs import SlotState
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.policies import RerunPolicy
from batchdeck.model.refs import ref_of
from batchdeck.model.text import non_empty, one_line
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx


def remedies(tx: Tx, cause: Instance) -> list[str]:
    """The likeliest first."""
    ref = ref_of(tx.job(cause.job_id), cause)
    gates = [words for blocker in blockers_of(tx, cause) for words in _for_blocker(tx, cause, ref, blocker)]
    return [f"batchdeck {words}" for words in dict.fromkeys(gates + _for_status(tx, cause, ref))]


def _for_status(tx: Tx, cause: Instance, ref: str) -> list[str]:
    guard = tx.definition(tx.job(cause.job_id)).rerun
    force = (
        " --force"
        if guard == RerunPolicy.NEVER or (guard == RerunPolicy.IF_FAILED and cause.successful)
        else ""
    )
    if cause.reason == Reason.FILE_TIMEOUT:
        waiting = " --wait-for-files" if force else ""  # --force alone passes over the file
        return [f"rerun {ref}{waiting}{force}", f"rerun {ref} --ignore-files{force}  # runs without the file"]
    match cause.status:
        case Status.FAILED | Status.CANCELED:
            return [f"rerun {ref}{force}", f"succeed {ref}"]
        case Status.ABNORMAL:
            return [f"retry {ref}", f"continue {ref}", f"succeed {ref}"]
        case Status.FROZEN:
            return [f"unfreeze {ref}" + (" --run" if cause.slot <= tx.now else "")]
        case Status.PAUSED:
            return [f"resume {ref}"]
        case Status.RUNNING:
            group = cause.resource_group
            paused = (
                state.name for state in nodes.states(tx.db, cause.id) if state.status == NodeStatus.PAUSED
            )
            return non_empty(
                *(f"node resume {ref} {name}" for name in paused),
                cause.watch.queued and tx.state.is_paused(group) and "engine resume",
                lacks_workers(tx, group) and f"worker --group {group}",
                cause.is_slow(tx.now) and f"stop {ref}",
            )
    return [f"rerun {ref} --downstream{force}", f"ack {ref}"] if cause.run.stale else []


def _for_blocker(tx: Tx, cause: Instance, ref: str, blocker: Blocker) -> list[str]:
    stopped = [slot for slot in blocker.slots if slot.state == SlotState.STOPPED]
    if stopped and tx.actor.sees((upstream := tx.job(stopped[0].need.upstream_id)).project):
        start = [f"job start {upstream.name}"] if upstream.state == JobState.STOPPED else []
        day = date.fromordinal(stopped[0].need.day)
        return [*start, f"backfill start {upstream.name} --slots {day}", f"rerun {ref} --force"]
    target = awaited(tx, cause)
    commands = {
        BlockerKind.ENGINE_PAUSED: "engine resume",
        BlockerKind.JOB_PAUSED: f"job resume {tx.job(cause.job_id).name}",
        BlockerKind.TIME: f"rerun {ref} --force  # starts it early, without its upstream",
        BlockerKind.UPSTREAM: f"release {ref}",
        BlockerKind.PAST: f"release {ref}",
        BlockerKind.CONFIRM: f"confirm {ref}",
        BlockerKind.FILE: f"rerun {ref} --force  # or {target.kind.verb} {one_line(target.words)}",
        BlockerKind.RESOURCES: f"expedite {ref}",
    }
    return [commands[blocker.kind]] if blocker.kind in commands else []
