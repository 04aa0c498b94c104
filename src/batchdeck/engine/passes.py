"""One pass: poll the executors, decide in one bounded transaction, then start and signal processes."""

from collections.abc import Callable
from itertools import islice

from batchdeck.engine.file_starts import FileStarts
from batchdeck.engine.file_triggers import FileTriggers
from batchdeck.engine.part_reports import ReportReader
from batchdeck.engine.picking import ErrorPicker
from batchdeck.engine.scopes import Scope
from batchdeck.engine.set_aside import Faulty, SetAside, Subject
from batchdeck.engine.spawning import Spawn, at_once
from batchdeck.engine.submitting import Submitter
from batchdeck.engine.tries import News, OpenTries
from batchdeck.engine.waiting import Waits
from batchdeck.executors.base import Executor
from batchdeck.model import fairness
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, UNDER_WAY, BlockerKind, Instance, Status
from batchdeck.model.settings import ResourceGroup, Settings
from batchdeck.model.times import SECOND, has_come, soonest
from batchdeck.operations import slices
from batchdeck.scheduling import (
    deciding,
    generation,
    holds,
    locks,
    places,
    planned,
    rollouts,
    runs,
    timers,
    turns,
)
from batchdeck.scheduling.decisions import OpenDecision
from batchdeck.scheduling.launches import launch_of
from batchdeck.scheduling.pauses import PauseBacklog
from batchdeck.scheduling.reported_parts import record_reports
from batchdeck.scheduling.tries import make_tries, record
from batchdeck.store import agenda, instances, jobs
from batchdeck.store.agenda import Times
from batchdeck.store.state import State
from batchdeck.store.transactions import CachedFlow, Transactions, Tx

# The most that one pass does, so that its transaction stays short.
_LOOKS = 200
_LOOKS_PER_ROUND = 25
_MILLISECONDS = 30  # after which it begins no further round of looks, and generates for no further job
_STARTS_PER_GROUP = 64
_INSTANCES_MADE = 400
_JOBS_GENERATED = 100


class Fenced(Exception):
    """Another engine has taken over, or this one was asked to stop."""

    def __init__(self, found: State) -> None:
        self.state = found


class Engine:
    """It keeps nothing that it cannot rebuild from the store, so starting is the same as recovering."""

    def __init__(
        self,
        transactions: Transactions,
        epoch: int,
        executor: Callable[[str], Executor],
        waits: Waits,
        scope: Scope,
        spawn: Spawn = at_once,
        wake: Callable[[], None] = lambda: None,
        *,
        once: bool = False,
    ) -> None:
        """With `once`, file triggers do not keep looking."""
        self.file_triggers = FileTriggers(transactions, epoch, spawn, wake, once=once)
        self.file_starts = FileStarts(transactions.home, spawn, wake, once=once)
        picker = ErrorPicker(transactions, spawn, wake)
        self.tries = OpenTries(executor, picker, ReportReader(transactions, executor))
        self.settings = Settings()
        self._transactions = transactions
        self._epoch = epoch
        self._waits = waits
        self._scope = scope
        self._flows: dict[int, CachedFlow] = {}
        self._revision: int | None = None  # of the last commit that this engine knows all about
        self._due_at: int | None = None
        self._set_aside = SetAside(transactions)
        self._decision = OpenDecision()
        self._pause_backlog = PauseBacklog()
        self._submitter = Submitter(transactions, spawn)
        self._has_firing = False  # a planned backfill is due
        self._is_new = True
        self._last_pass_at = 0

    @property
    def fault(self) -> str | None:
        """Return why something is set aside, if anything is."""
        return self._set_aside.reason

    @property
    def next_at(self) -> int | None:
        """Return when the next pass is needed, if nothing wakes the engine sooner."""
        return soonest(
            self._due_at,
            self.tries.poll_again_at,
            self._waits.next_at,
            self.file_triggers.next_at,
            self.file_starts.next_at,
        )

    def step(self) -> bool:
        """Make one pass, and say whether there was anything to decide.

        No process is started or signaled until the transaction that decided so has been committed.
        """
        now = self._transactions.clock()
        self._follow_clock(now)
        try:
            self._set_aside.take_back_due(now)
            news = self._without_set_aside(self.tries.poll(now))
            self._waits.look_again(self._transactions.store, now)
            self.file_triggers.look_again(now)
            self.file_starts.look_again(now)
            if not self._has_work(news, now):
                self.tries.act(now)
                return False
            with self._transactions.write() as tx:
                self._decide(tx, news)
            self._revision = tx.state.revision
            self._is_new = False
        except Faulty as faulty:
            self._discard_memory()
            self._set_aside.add(faulty, now)
            return True
        except BaseException:
            self._discard_memory()
            raise
        self.tries.act(now)
        if self._has_firing and self._decision.id is None:
            self._submitter.start(now)
        self._carry_on_decision(now)
        return True

    def _follow_clock(self, now: int) -> None:
        """If the clock has stepped back, keep the planned looks from waiting until it has caught up."""
        step = self._last_pass_at - now
        self._last_pass_at = now
        if step > 0:
            self._waits.bring_forward(step)
            self.file_triggers.bring_forward(step)
            self._discard_memory()

    def _carry_on_decision(self, now: int) -> None:
        """Store one slice of a large request. To the next pass, that is like anyone else's write."""
        decision_id = self._decision.id
        if decision_id is None:
            return
        set_aside_until = self._set_aside.until.get((Subject.DECISION, decision_id))
        self._due_at = soonest(self._due_at, set_aside_until or now)
        if set_aside_until:
            return
        try:
            with self._transactions.write() as tx:
                self._check_epoch(tx)
                with self._set_aside.isolating(Subject.DECISION, decision_id):
                    slices.carry_on(tx)
        except Faulty as faulty:
            self._set_aside.add(faulty, now)

    def _has_work(self, news: News, now: int) -> bool:
        if news or has_come(self._due_at, now) or self._waits.has_news or self.file_starts.has_news(now):
            return True
        revision, _ = self._transactions.store.revision_and_heartbeat()
        return revision != self._revision  # someone else has written

    def _discard_memory(self) -> None:
        """Forget what a failed pass or the clock has made untrue. The next pass reloads it from the store."""
        self._revision = None
        self._flows = {}
        self._pause_backlog = PauseBacklog()
        self.tries.discard_uncommitted()
        self.file_starts.discard()

    def _without_set_aside(self, news: News) -> News:
        if not self._set_aside.until:
            return news
        try_ids = {
            attempt.id
            for attempt in self.tries.by_id.values()
            if (Subject.INSTANCE, attempt.instance_id) in self._set_aside.until
        }
        return news.without(try_ids)

    def _decide(self, tx: Tx, news: News) -> None:
        """Do all the writing of one pass."""
        self._check_epoch(tx)
        tx.flows = self._flows
        self.settings = tx.settings
        someone_else_wrote = self._revision != tx.state.revision - 1  # this transaction has added one
        if someone_else_wrote:
            self._catch_up(tx)
        self._pause_backlog.refresh(tx)
        self._record_tries(tx, news)
        self._waits.record(tx)
        self.file_starts.record(tx)

        times = self._scope.times(tx)
        if self._make_due_instances(tx, times):
            times = self._scope.times(tx)
        is_behind = self._look_at_all(tx, times)
        disk_is_full = tx.home.disk_is_full()
        if not disk_is_full:
            is_behind |= self._dispatch(tx)

        if tx.asked_to_stop:
            self.tries.reload(tx)
        is_behind |= self.tries.note_stops(tx, news)

        again_at = None
        if is_behind:
            again_at = tx.now
        elif disk_is_full:
            again_at = tx.now + SECOND
        times = self._scope.times(tx)
        times = times._replace(submission=self._submitter.next_at(times.submission, tx.now))
        self._due_at = soonest(times.soonest, again_at, holds.next_change(tx))

    def _check_epoch(self, tx: Tx) -> None:
        if tx.state.epoch != self._epoch or tx.state.stop_requested:
            raise Fenced(tx.state)

    def _catch_up(self, tx: Tx) -> None:
        """Bring the engine's memory and the store into line, after a start, a failure or another's write."""
        self.tries.reload(tx)
        self._decision.refresh(tx)
        if not self._scope.alone:
            self.file_triggers.refresh(tx)
        locks.wake_all_lines(tx)
        running = {attempt.instance_id for attempt in self.tries.by_id.values()}
        for instance_id in self._flows.keys() - running:
            del self._flows[instance_id]
        # The looks for these are timed only in memory, and begin when a pass judges the instance.
        if self._is_new:
            agenda.wake_labelled(tx.db, BlockerKind.WAIT_FOR)
        if self._revision is None:
            agenda.wake_labelled(tx.db, BlockerKind.SETTLE)
        self._set_aside.put_off(tx)

    def _record_tries(self, tx: Tx, news: News) -> None:
        """Record what tries have reported and how they ended, and launch again those that never started."""
        for reporting, reports in self.tries.with_reports(news):
            with self._set_aside.isolating(Subject.INSTANCE, reporting.instance_id):
                record_reports(tx, reporting, reports)
        for instance_id, ended in self.tries.take_ended(news).items():
            with self._set_aside.isolating(Subject.INSTANCE, instance_id):
                record(tx, instance_id, ended)
        for try_id in news.unstarted:
            attempt = self.tries.by_id.get(try_id)
            if attempt:
                with self._set_aside.isolating(Subject.INSTANCE, attempt.instance_id):
                    self.tries.launch_again(tx, attempt)

    def _make_due_instances(self, tx: Tx, times: Times) -> bool:
        """Generate and plan what is due, and say whether that may have made instances."""
        generating = has_come(times.generation, tx.now)
        self._has_firing = has_come(times.submission, tx.now)
        if generating:
            self._generate(tx)
        if has_come(times.planning, tx.now):
            planned.plan_firings(tx)
        if self._has_firing:
            planned.take_up_next(tx)
        return generating

    def _generate(self, tx: Tx) -> None:
        allowance = _INSTANCES_MADE
        for job_id in jobs.to_generate(tx.db, tx.now, _JOBS_GENERATED):
            with self._set_aside.isolating(Subject.JOB, job_id):
                if rollouts.open_job(tx, tx.job(job_id)):
                    allowance -= generation.generate(tx, tx.job(job_id), allowance)
                else:
                    jobs.update(tx.db, job_id, generate_at=None)  # its rollout generates, once it is open
            if allowance <= 0 or self._has_taken_long(tx):
                break

    def _has_taken_long(self, tx: Tx) -> bool:
        return self._transactions.clock() - tx.now > _MILLISECONDS

    def _look_at_all(self, tx: Tx, times: Times) -> bool:
        """Look at the instances that are due, and say whether there are more than one pass takes.

        Turns are handed out only when none is due, as they go by blockers that must be up to date.
        """
        allowance = _LOOKS
        while allowance > 0:
            instance_ids = self._scope.due(tx, times, min(allowance, _LOOKS_PER_ROUND))
            if instance_ids:
                for instance_id in instance_ids:
                    with self._set_aside.isolating(Subject.INSTANCE, instance_id):
                        self._look_at(tx, instance_id)
            elif not self._pause_backlog:
                has_given_turns = times.turns is not None and turns.hand_out_turns(tx)
                if not has_given_turns:
                    return False
            times = self._scope.times(tx)
            if self._pause_backlog and not has_come(times.live, tx.now):
                self._pause_backlog.wake_next(tx)
                times = self._scope.times(tx)
            if self._has_taken_long(tx):
                break
            allowance -= max(len(instance_ids), 1)
        return True

    def _look_at(self, tx: Tx, instance_id: int) -> None:
        instance = rollouts.instance_in_line(tx, instance_id)
        if instance is None:
            return
        if instance.status == Status.WAITING:
            self._decide_waiting(tx, instance, has_place=False)
        elif instance.status in UNDER_WAY:
            timers.advance(tx, instance)
        elif instance.status == Status.CANCELED and instance.reason in CANCELED_BY_UPSTREAM:
            if not self._decision.parks(tx, instance):
                deciding.reconsider(tx, instance)
        else:
            instances.update(tx.db, [instance], look_at=None)

    def _decide_waiting(self, tx: Tx, instance: Instance, *, has_place: bool) -> None:
        if self._decision.parks(tx, instance):
            return
        blocker = deciding.decide(
            tx, instance, has_place=has_place, last_look=self.file_starts.lets_start, alone=self._scope.alone
        )
        if blocker and blocker.kind == BlockerKind.WAIT_FOR:
            self._waits.watch(tx, instance)
        if blocker and blocker.kind == BlockerKind.SETTLE:
            self.file_starts.watch(tx, instance)

    def _dispatch(self, tx: Tx) -> bool:
        """Give every group's free places to its queue, and say whether another pass is needed for that."""
        in_use = self.tries.in_use()
        is_behind = False
        for name, group in tx.settings.resource_groups.items():
            if not tx.state.is_paused(name):
                is_behind |= self._fill_group(tx, name, group, free=group.places - in_use[name])
        return is_behind

    def _fill_group(self, tx: Tx, name: str, group: ResourceGroup, free: int) -> bool:
        """Start nodes in the group's free places, and say whether that left work for another pass."""
        has_queued_elsewhere = False
        allowance = _STARTS_PER_GROUP
        reruns_have_their_share = False
        while free > 0 and allowance > 0:
            load = fairness.GroupLoad(group.places, free, self.tries.has_repair_in(name))
            heads = self._scope.queue_heads(tx, name, besides_reruns=reruns_have_their_share)
            instance_id = fairness.next_to_start(heads, load)
            if instance_id is None:
                break
            most = min(fairness.room_for(instance_id, heads, load), allowance)
            started = 0
            with self._set_aside.isolating(Subject.INSTANCE, instance_id):
                instance = rollouts.instance_in_line(tx, instance_id)
                if instance and name in places.queues_of(instance):  # a deploy may just have moved it
                    room = turns.room_within_share(tx, instance, name, most)
                    if room:
                        started = self._start_nodes(tx, instance, room, name)
                        # Its next nodes may wait in a group that this pass has filled already.
                        has_queued_elsewhere |= instance.watch.queued and places.queues_of(instance) != [name]
                    else:
                        reruns_have_their_share = True  # so the next heads leave them out
            if self.file_starts.keeps_its_place(instance_id):
                break
            free -= started
            allowance -= max(started, 1)  # one that turned out to be blocked took time too
        return allowance <= 0 or has_queued_elsewhere

    def _start_nodes(self, tx: Tx, instance: Instance, most: int, group: str) -> int:
        """Make tries for at most so many of the instance's ready nodes in this group, and return how many."""
        if instance.status == Status.WAITING:
            self._decide_waiting(tx, instance, has_place=True)
        if instance.status != Status.RUNNING or not instance.watch.queued:
            return 0
        startable = runs.nodes_that_may_start(tx, instance, runs.flow_of(tx, instance).ready)
        if not startable:  # a hold has begun since it joined the queue
            runs.advance(tx, instance)
            return 0
        names = list(islice(places.nodes_in_group(tx, instance, startable, group), most))
        if not self.file_starts.lets_try(tx, instance, names):
            return 0
        executor = tx.group(group).executor
        origin = self.tries.executor(executor).origin
        for attempt in make_tries(tx, instance, names, executor, origin):
            self.tries.launch(attempt, launch_of(tx, instance, attempt))
        runs.advance(tx, instance)
        return len(names)
