"""Asking after the engine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from batchdeck.diagnosis.wording import first_blocker
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.executors.workers import workers_by_group
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.people import Actor
from batchdeck.model.times import iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible
from batchdeck.scheduling.deciding import is_missed
from batchdeck.scheduling.jobs import ungenerated_overdue
from batchdeck.scheduling.presence import SILENT_AFTER, engine_is_running
from batchdeck.store import agenda, alerts, instances, jobs, nodes
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class GroupUse:
    name: str
    used: int
    places: int
    paused: bool
    executor: str
    workers: Sequence[str]

    @property
    def uses_workers(self) -> bool:
        return EXECUTOR_KINDS[self.executor].uses_workers

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "used": self.used,
            "slots": self.places,
            "paused": self.paused,
            "executor": self.executor,
            "workers": self.workers,
        }


@dataclass(frozen=True)
class Pulse:
    """Cheap enough to poll. When `revision` moves, something that a screen shows may have changed."""

    revision: int
    now: int
    zone: str
    actor: Actor
    deployed: bool
    running: bool
    mode: str | None  # serve, dashboard or run
    host: str | None
    pid: int | None
    heartbeat_at: int | None
    was_stopped: bool  # by `engine stop`
    trouble: str | None
    groups: Sequence[GroupUse]

    @property
    def silent(self) -> bool:
        """It holds the lock but has stopped beating."""
        return self.running and self.now - (self.heartbeat_at or 0) > SILENT_AFTER

    def to_json(self) -> dict[str, Any]:
        engine = {"mode": self.mode, "host": self.host, "pid": self.pid} if self.running else None
        return {
            "running": self.running,
            "engine": engine,
            "heartbeat_at": iso_or_none(self.heartbeat_at, self.zone),
            "paused": [group.name for group in self.groups if group.paused],
            "trouble": self.trouble,
            "groups": [group.to_json() for group in self.groups],
        }


def pulse(context: Context) -> Pulse:
    with context.reading() as tx:
        now, groups = tx.state, tx.settings.resource_groups
        used, running = nodes.places_in_use(tx.db), engine_is_running(tx)
        workers = workers_by_group(tx) if tx.settings.broker else {}
        full = "The disk is full, so nothing new starts." if tx.home.disk_is_full() else None
        return Pulse(
            revision=now.revision,
            now=tx.now,
            zone=tx.settings.timezone,
            actor=tx.actor,
            deployed=now.identity is not None,
            running=running,
            mode=now.mode,
            host=now.host and now.host.partition(":")[0],
            pid=now.pid,
            heartbeat_at=now.heartbeat_at,
            was_stopped=now.stop_requested,
            trouble=full or (now.trouble if running else None),
            groups=[
                GroupUse(
                    name, used.get(name, 0), g.places, now.is_paused(name), g.executor, workers.get(name, [])
                )
                for name, g in groups.items()
            ],
        )


def is_idle(context: Context) -> bool:
    """Nothing runs, retries or can start."""
    with context.reading() as tx:
        startable = [group for group in agenda.queued_groups(tx.db) if not tx.state.is_paused(group)]
        return agenda.is_idle(tx.db, tx.now) and not startable


def undelivered_alerts(context: Context) -> int:
    with context.reading() as tx:
        return alerts.count_undelivered(tx.db, tx.now)


def overdue(context: Context) -> Counter[str]:
    """By job, the overdue instances that an engine would run; empty unless some would start at once."""
    with context.reading() as tx:
        stored = [
            one for one in instances.due_first_runs(tx.db, [Status.WAITING], tx.now) if not one.watch.seen_due
        ]
        behind = [
            one
            for key in jobs.to_generate(tx.db, tx.now, None)
            for one in ungenerated_overdue(tx, tx.job(key))
        ]
        running = [one for one in visible(tx, stored + behind) if _would_run(tx, one)]
        if any(one.id == 0 or not first_blocker(tx, one) for one in running):
            return Counter(tx.job(one.job_id).name for one in running)
        return Counter()


def _would_run(tx: Tx, instance: Instance) -> bool:
    job = tx.job(instance.job_id)
    schedule = tx.definition(job).schedule
    if job.state != JobState.ACTIVE or tx.state.is_paused(instance.resource_group):
        return False
    return not (schedule and is_missed(job, schedule, instance, schedule.catchup, tx.now))


def stop_is_pending(context: Context) -> bool:
    with context.reading() as tx:
        return tx.state.stop_requested and engine_is_running(tx)
