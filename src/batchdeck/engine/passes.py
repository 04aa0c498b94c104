"""One pass: poll the executors, decide in one bounded transaction, then start and signal processes."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from batchdeck.engine.scopes import Scope
from batchdeck.engine.tries import News, OpenTries
from batchdeck.engine.waiting import Waits
from batchdeck.executors.base import Executor
from batchdeck.model import fairness
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, UNDER_WAY, BlockerKind, Instance, Status
from batchdeck.model.settings import ResourceGroup, Settings
from batchdeck.model.times import MINUTE, SECOND, soonest
from batchdeck.scheduling import deciding, generation, planned, runs, turns
from batchdeck.scheduling.launches import launch_of
from batchdeck.scheduling.tries import make_tries, record
from batchdeck.store import agenda, instances, jobs, state
from batchdeck.store.agenda import Times
from batchdeck.store.state import State
from batchdeck.store.transactions import CachedFlow, Transactions, Tx

_LOOKS = 200
_STARTS_PER_GROUP = 64
_INSTANCES_MADE = 1000
_JOBS_GENERATED = 100
_SET_ASIDE_FOR = MINUTE

log = logging.getLogger("batchdeck")


class Fenced(Exception):
    """Another engine has taken over, or this one was asked to stop."""

    def __init__(self, found: State) -> None:
        self.state = found


class _Faulty(Exception):
    """An unexpected error in the work for one instance or job."""

    def __init__(self, kind: str, key: int) -> None:
        self.kind, self.key = kind, key


class Engine:
    """It keeps nothing that it cannot rebuild from the store, so starting is the same as recovering."""

    def __init__(
        self,
        transactions: Transactions,
        epoch: int,
        executor: Callable[[str], Executor],
        waits: Waits,
        scope: Scope,
    ) -> None:
        self._transactions, self._epoch, self._waits, self._scope = transactions, epoch, waits, scope
        self.tries = OpenTries(executor)
        self.settings = Settings()
        self.fault: str | None = None
        self._flows: dict[int, CachedFlow] = {}
        self._revision: int | None = None  # of the last commit that this engine knows all about
        self._due_at: int | None = None
        self._set_aside: dict[tuple[str, int], int] = {}
        self._is_new = True

    @property
    def next_at(self) -> int | None:
        """When the next pass is needed, if nothing wakes it sooner."""
        return soonest(self._due_at, self.tries.poll_again_at)

    def step(self) -> bool:
        """Returns whether there was anything to decide."""
        now = self._transactions.clock()
        try:
            news = self._unless_set_aside(self.tries.poll(now), now)
            is_due = self._due_at is not None and self._due_at <= now
            if not (news or is_due or self._waits.has_news or self._others_have_written()):
                self.tries.act(now)
                return False
            with self._transactions.write() as tx:
                self._decide(tx, news)
            self._revision, self._is_new = tx.state.revision, False
        except BaseException as error:
            self._revision, self._flows = None, {}
            self.tries.discard_uncommitted()
            if not isinstance(error, _Faulty):
                raise
            self.fault = (
                f"An internal error set {error.kind} {error.key} aside for a minute; see the engine's log."
            )
            log.error(self.fault, exc_info=error.__cause__)
            self._set_aside[error.kind, error.key] = now + _SET_ASIDE_FOR
            return True
        self.tries.act(now)
        return True

    def _others_have_written(self) -> bool:
        with self._transactions.store.glance() as db:
            return state.revision(db) != self._revision

    def _unless_set_aside(self, news: News, now: int) -> News:
        self._set_aside = {key: until for key, until in self._set_aside.items() if until > now}
        if not self._set_aside:
            self.fault = None
            return news
        aside = {
            key for key, one in self.tries.by_id.items() if ("instance", one.instance_id) in self._set_aside
        }
        ended = {key: result for key, result in news.ended.items() if key not in aside}
        return News(ended, [key for key in news.unstarted if key not in aside], news.timed_out)

    @contextmanager
    def _isolating(self, kind: str, key: int) -> Iterator[None]:
        """One broken job must not stop the others: the pass is undone, and made again without it."""
        try:
            yield
        except Exception as error:
            if self._transactions.store.is_outage(error):
                raise
            raise _Faulty(kind, key) from error

    def _decide(self, tx: Tx, news: News) -> None:
        if tx.state.epoch != self._epoch or tx.state.stop_requested:
            raise Fenced(tx.state)
        tx.flows, self.settings = self._flows, tx.settings
        if self._revision != tx.state.revision - 1:
            self._catch_up(tx)
        for instance_id, ended in self.tries.take_ended(news).items():
            with self._isolating("instance", instance_id):
                record(tx, instance_id, ended)
        for attempt in (self.tries.by_id[key] for key in news.unstarted if key in self.tries.by_id):
            with self._isolating("instance", attempt.instance_id):
                self.tries.launch_again(tx, attempt)
        self._waits.record(tx)

        times = self._scope.times(tx)
        if self._keep_appointments(tx, times):
            times = self._scope.times(tx)
        is_behind = self._look_at_all(tx, times)
        disk_is_full = tx.home.disk_is_full()
        is_behind |= not disk_is_full and self._dispatch(tx)
        if tx.asked_to_stop:
            self.tries.reload(tx)
        self.tries.note_stops(tx, news)
        again_at = tx.now if is_behind else tx.now + SECOND if disk_is_full else None
        self._due_at = soonest(self._scope.times(tx).soonest, again_at)

    def _catch_up(self, tx: Tx) -> None:
        self.tries.reload(tx)
        running = {attempt.instance_id for attempt in self.tries.by_id.values()}
        for key in self._flows.keys() - running:
            del self._flows[key]
        if self._is_new:
            agenda.wake_labelled(tx.db, BlockerKind.FILE)
        for (kind, key), until in self._set_aside.items():
            if kind == "job":
                jobs.update(tx.db, key, generate_at=until)
            else:
                instances.update(tx.db, instances.by_ids(tx.db, [key]), look_at=until, queued=False)

    def _keep_appointments(self, tx: Tx, times: Times) -> bool:
        generating, planning, submitting = (
            at is not None and at <= tx.now for at in (times.generation, times.planning, times.submission)
        )
        allowance = _INSTANCES_MADE
        for job_id in jobs.to_generate(tx.db, tx.now, _JOBS_GENERATED) if generating else ():
            if allowance > 0:
                with self._isolating("job", job_id):
                    allowance -= generation.generate(tx, tx.job(job_id), allowance)
        if planning:
            planned.plan_firings(tx)
        if submitting:
            planned.submit_next(tx)
        return generating or submitting

    def _look_at_all(self, tx: Tx, times: Times) -> bool:
        """Returns whether more are due than one pass takes."""
        allowance = _LOOKS
        while allowance > 0:
            if ids := self._scope.due(tx, times, allowance):
                for key in ids:
                    with self._isolating("instance", key):
                        self._look_at(tx, key)
            elif times.turns is None or not turns.hand_out_turns(tx):
                return False
            allowance -= len(ids) or 1
            times = self._scope.times(tx)
        return True

    def _look_at(self, tx: Tx, key: int) -> None:
        instance = instances.get(tx.db, key)
        if instance.status == Status.WAITING:
            self._decide_waiting(tx, instance, has_place=False)
        elif instance.status in UNDER_WAY:
            runs.advance(tx, instance)
        elif instance.status == Status.CANCELED and instance.reason in CANCELED_BY_UPSTREAM:
            deciding.reconsider(tx, instance)
        else:
            instances.update(tx.db, [instance], look_at=None)

    def _decide_waiting(self, tx: Tx, instance: Instance, *, has_place: bool) -> None:
        blocker = deciding.decide(tx, instance, has_place=has_place, alone=self._scope.alone)
        if blocker and blocker.kind == BlockerKind.FILE:
            self._waits.watch(tx, instance)

    def _dispatch(self, tx: Tx) -> bool:
        """Give every group's free places to its queue, and say whether one pass was too short for that."""
        in_use = self.tries.in_use()
        is_behind = False
        for name, group in tx.settings.resource_groups.items():
            if not tx.state.is_paused(name):
                is_behind |= self._fill_group(tx, name, group, free=group.places - in_use[name])
        return is_behind

    def _fill_group(self, tx: Tx, name: str, group: ResourceGroup, free: int) -> bool:
        """Start nodes in the group's free places, and say whether the pass's allowance ran out."""
        allowance = _STARTS_PER_GROUP
        while free > 0 and allowance > 0:
            load = fairness.GroupLoad(group.places, free, self.tries.has_repair_in(name))
            heads = self._scope.queue_heads(tx, name)
            instance_id = fairness.next_to_start(heads, load)
            if instance_id is None:
                break
            most = min(fairness.room_for(instance_id, heads, load), allowance)
            with self._isolating("instance", instance_id):
                started = self._start_nodes(tx, instances.get(tx.db, instance_id), most, group.executor)
            free -= started
            allowance -= max(started, 1)  # one that turned out to be blocked took time too
        return allowance <= 0

    def _start_nodes(self, tx: Tx, instance: Instance, most: int, executor: str) -> int:
        if instance.status == Status.WAITING:
            self._decide_waiting(tx, instance, has_place=True)
        if instance.status != Status.RUNNING or not instance.watch.queued:
            return 0
        names = list(islice(runs.flow_of(tx, instance).ready, most))
        for attempt in make_tries(tx, instance, names, executor, self.tries.executor(executor).origin):
            self.tries.launch(attempt, launch_of(tx, instance, attempt))
        runs.advance(tx, instance)
        return len(names)
