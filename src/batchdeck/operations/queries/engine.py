"""Asking after the engine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.diagnosis.blockers import first_blocker
from batchdeck.diagnosis.memos import Memo, memo_json, memos_on_engine
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.executors.workers import workers_by_group
from batchdeck.home.locks import ENGINE_LOCK, is_held
from batchdeck.model.holds import Hold
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.model.times import iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible
from batchdeck.operations.queries.holds import hold_json, unended_holds
from batchdeck.scheduling.deciding import is_missed
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.jobs import ungenerated_overdue
from batchdeck.scheduling.presence import (
    HOW_TO_MOVE_ENGINE,
    SILENT_AFTER,
    engine_is_elsewhere,
    engine_is_running,
    engine_is_silent,
    engine_is_unheard,
    host_of,
    standbys_of,
)
from batchdeck.store import agenda, alerts, instances, jobs, nodes
from batchdeck.store.standbys import Standby
from batchdeck.store.transactions import Tx


@record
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


@record
class Pulse:
    """The state of the engine, cheap enough to poll. When `revision` moves, a screen may be outdated."""

    revision: int
    now: int
    zone: str
    actor: Actor
    deployed: bool
    running: bool
    silent: bool  # it has stopped beating, and is not known to be gone
    mode: str | None  # serve, dashboard or run
    host: str | None
    pid: int | None
    heartbeat_at: int | None
    was_stopped: bool  # by `engine stop`
    trouble: str | None
    groups: Sequence[GroupUse]
    memos: Sequence[Memo]  # on the engine, or on some of its groups
    standbys: Sequence[Standby] = ()
    elsewhere: str | None = None  # the host and home that the engine belongs to, unless it is this one
    is_unheard: bool = False  # it is elsewhere, and has stopped beating without ending
    holds: Sequence[Hold] = ()  # the active and the coming ones
    jobs_with_events: frozenset[str] = frozenset()  # the names of those that an emit can start

    @property
    def pause_notes(self) -> str:
        return ", ".join(memo.words for memo in self.memos)

    @property
    def is_at_rest(self) -> bool:
        """Say whether no try is running, so that time alone changes little."""
        return not any(group.used for group in self.groups)

    @property
    def is_absent(self) -> bool:
        return not self.running and not self.silent

    @property
    def engine_words(self) -> str:
        return f"{self.mode} on {self.elsewhere or self.host}, pid {self.pid}"

    @property
    def unheard_words(self) -> str:
        return f"{self.engine_words}. {HOW_TO_MOVE_ENGINE}"

    @property
    def has_stopped_beating(self) -> bool:
        return self.now - (self.heartbeat_at or 0) > SILENT_AFTER

    @property
    def engine_died(self) -> bool:
        """Say whether the engine of the whole home has gone without being asked to, and without a word."""
        return not self.running and not self.was_stopped and self.mode not in (None, "run")

    def to_json(self) -> dict[str, Any]:
        engine = None if self.is_absent else {"mode": self.mode, "host": self.host, "pid": self.pid}
        return {
            "running": self.running,
            "silent": self.silent,
            "engine": engine,
            "heartbeat_at": iso_or_none(self.heartbeat_at, self.zone),
            "paused": [group.name for group in self.groups if group.paused],
            "memos": [memo_json(memo, self.zone) for memo in self.memos],
            "holds": [hold_json(hold, self.now, self.zone) for hold in self.holds],
            "trouble": self.trouble,
            "groups": [group.to_json() for group in self.groups],
            "standbys": [_standby_json(standby, self.zone) for standby in self.standbys],
        }


def _standby_json(standby: Standby, zone: str) -> dict[str, Any]:
    host, _, home = standby.location.partition(":")
    return {
        "host": host,
        "home": home,
        "pid": standby.pid,
        "heartbeat_at": iso_or_none(standby.heartbeat_at, zone),
        "lacks": list(standby.lacks),
    }


def pulse(context: Context) -> Pulse:
    with context.reading() as tx:
        state = tx.state
        running = engine_is_running(tx)
        trouble = state.trouble if running else None
        if tx.home.disk_is_full():
            trouble = "The disk is full, so nothing new starts."
        return Pulse(
            revision=state.revision,
            now=tx.now,
            zone=tx.settings.timezone,
            actor=tx.actor,
            deployed=state.identity is not None,
            running=running,
            silent=engine_is_silent(tx),
            mode=state.mode,
            host=state.host and host_of(state.host),
            pid=state.pid,
            heartbeat_at=state.heartbeat_at,
            was_stopped=state.stop_requested,
            trouble=trouble,
            groups=_group_uses(tx),
            memos=memos_on_engine(tx),
            standbys=_standbys(tx),
            elsewhere=state.host if engine_is_elsewhere(tx) else None,
            is_unheard=engine_is_unheard(tx),
            holds=unended_holds(tx),
            jobs_with_events=tx.jobs_with_events(),
        )


def sign_of_change(context: Context) -> object:
    """Return something that differs after each write or heartbeat."""
    return context.transactions.store.revision_and_heartbeat()


def sign_of_life(context: Context) -> bool:
    """Say whether a process has this home's engine. One that dies writes nothing."""
    return is_held(context.home.state / ENGINE_LOCK)


def _standbys(tx: Tx) -> list[Standby]:
    """Return the standbys. What they lack concerns every project, so only those who see all are told."""
    if tx.actor.projects:
        return [replace(standby, lacks=()) for standby in standbys_of(tx)]
    return standbys_of(tx)


def _group_uses(tx: Tx) -> list[GroupUse]:
    used = nodes.places_in_use(tx.db)
    workers = workers_by_group(tx) if tx.settings.broker else {}
    return [
        GroupUse(
            name=name,
            used=used.get(name, 0),
            places=group.places,
            paused=tx.state.is_paused(name),
            executor=group.executor,
            workers=workers.get(name, []),
        )
        for name, group in tx.settings.resource_groups.items()
    ]


def is_idle(context: Context) -> bool:
    """Say whether nothing runs, retries or can start."""
    with context.reading() as tx:
        startable = [group for group in agenda.queued_groups(tx.db) if not tx.state.is_paused(group)]
        return agenda.is_idle(tx.db, tx.now) and not startable


def undelivered_alerts(context: Context) -> int:
    with context.reading() as tx:
        return alerts.count_undelivered(tx.db, tx.now)


def overdue(context: Context) -> Counter[str]:
    """Count by job the overdue instances that an engine would run, if some would start at once."""
    with context.reading() as tx:
        due = instances.due_first_runs(tx.db, [Status.WAITING], tx.now)
        candidates = [instance for instance in due if not instance.watch.seen_due]
        for job_id in jobs.to_generate(tx.db, tx.now, None):
            candidates += ungenerated_overdue(tx, tx.job(job_id))
        to_run = [instance for instance in visible(tx, candidates) if _would_run(tx, instance)]
        # A draft has no id, and so no stored needs to ask about.
        if any(instance.id == 0 or not first_blocker(tx, instance) for instance in to_run):
            return Counter(tx.job(instance.job_id).name for instance in to_run)
        return Counter()


def _would_run(tx: Tx, instance: Instance) -> bool:
    job = tx.job(instance.job_id)
    schedule = tx.schedule_of(job)
    if job.state != JobState.ACTIVE or tx.state.is_paused(instance.resource_group) or holds_on(tx, instance):
        return False
    return not (schedule and is_missed(job, schedule, instance, schedule.catchup, tx.now))


def stop_is_pending(context: Context) -> bool:
    with context.reading() as tx:
        return tx.state.stop_requested and engine_is_running(tx)
