"""A World whose engine crashes, and whose every request and commit is checked."""

import random
from collections import Counter
from contextlib import ExitStack, contextmanager

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import HOUR
from batchdeck.operations.changes.deploys import Deploy
from support import plan_law, slicing
from support.simulation import resting, watching
from support.simulation.clock import Clock
from support.simulation.features import Feature
from support.simulation.hosts import Hosts
from support.simulation.jobs import Inventor
from support.simulation.questions import Questions
from support.simulation.requests import Operator
from support.simulation.triggers import Triggers
from support.sliced_deploys import deploy_in_slices, dying_after
from support.world import World

STARTS = ("2026-03-04T05:00", "2026-03-25T17:00", "2026-10-21T09:30", "2026-10-28T23:00", "2028-02-25T12:00")


class Crash(BaseException):
    pass


class SimulatedHome(World):
    """Its patches of the product last until `close`."""

    def __init__(self, path, seed, features, database=None, counts=None):
        self.dice = random.Random(seed)
        self.features = features
        self.counts = Counter() if counts is None else counts
        self.hazard = 0.04  # the odds of a crash at each chance of one; nodes fail three times as often
        self._uncommitted = None  # the counts of the open transaction
        self._is_in_engine = False
        self._is_doomed = False
        super().__init__(path, self.dice.choice(STARTS), database)
        self.clock = Clock(self)
        self.hosts = Hosts(self)
        self.jobs = Inventor(self)
        self.triggers = Triggers(self)
        self.operator = Operator(self)
        self.questions = Questions(self, seed)
        self.executor = self.hosts.executor
        self._write, self.transactions.write = self.transactions.write, self._watched_write
        self._patches = ExitStack()
        for patch in (*watching.patches(self), *self.triggers.patches(), *self.hosts.patches()):
            self._patches.enter_context(patch)

    def set_up(self):
        self.jobs.invent_all()
        self.deploy()
        if Feature.FAILOVER in self.features:
            self.hosts.begin()
        self.restart()

    def close(self):
        self._patches.close()
        super().close()

    def chance(self, odds):
        return self.dice.random() < odds

    def count(self, what, times=1):
        """Within a transaction, it counts only if that is committed."""
        counts = self.counts if self._uncommitted is None else self._uncommitted
        counts[what] += times

    @contextmanager
    def _watched_write(self, **options):
        counts = self._uncommitted = Counter()
        try:
            with self._write(**options) as tx:
                revision = tx.state.catalog_revision
                self.triggers.on_begin()
                yield tx
                self.triggers.before_commit()
        finally:
            self._uncommitted = None
        self.counts.update(counts)
        self.triggers.after_commit(has_changed_jobs=tx.state.catalog_revision != revision)

    def maybe_crash(self, times_as_likely=1):
        if self._is_in_engine and (self._is_doomed or self.chance(times_as_likely * self.hazard)):
            self._is_doomed = False
            raise Crash

    def crash_at_next_start(self):
        """Go on until the engine has died between a commit and what was to follow it."""
        self._is_doomed = True
        end = self.now + 6 * HOUR
        while self._is_doomed and self.now < end:
            if not self.step():
                self.now = min(self.next_event() or end, end)
        self._is_doomed = False

    def step(self):
        self.hosts.step()
        self._is_in_engine = True
        try:
            return super().step()
        except Crash:
            self.count("engine: crashed")
            self.restart()
            return True
        finally:
            self._is_in_engine = False

    def next_event(self):
        moments = [self.engine.next_at, *(process.ends_at for process in self.hosts.watched())]
        return min((moment for moment in moments if moment and moment > self.now), default=None)

    def run_until(self, when):
        since = self.clock.elapsed
        super().run_until(when)
        self.triggers.books.check_files_have_fired(since)
        self.triggers.check_nothing_is_lost()

    def run_until_there_is(self, find):
        """Go on until that finds something, for some hours at most."""
        end = self.now + 6 * HOUR
        while self.now < end and not find():
            self.run_until(min(self.next_event() or end, end))

    def check_at_rest(self):
        resting.at_rest(self)
        self.hosts.check_at_rest()

    def ask(self, request, *, whole=False):
        """Do it, unless it is refused with an error."""
        try:
            return self.do(request, whole=whole)
        except BatchdeckError:
            self.count("request: refused with an error")
            return None

    def do(self, request, *, whole=False):
        """Return what was done, or None if its client died."""
        try:
            if whole or Feature.SLICES not in self.features:
                done = plan_law.apply_and_check(self, request)
            else:
                done = self._do_in_slices(request)
        except BatchdeckError:
            self._let_engines_store_the_rest()  # of a first attempt that died only after its decision
            self.triggers.after_request(request)
            raise
        self.triggers.after_request(request)
        if done and done.applied:
            self.count(f"request: {request.action}")
        return done

    def _do_in_slices(self, request):
        """The client stores them or, if it dies, engines that die too."""
        if isinstance(request, Deploy) and self.chance(0.3):  # a first attempt dies as it stages its rows
            deploy_in_slices(self, request, dying_after(self.dice.choice([1, 2])), size=1)
        size = self.dice.choice([1, 2, 5])
        if self.chance(0.7):
            with slicing.in_slices(self, size):
                return plan_law.apply_and_check(self, request)
        slicing.decide(self, request, size)
        self.count("slices: left to the engine by a client that died", bool(slicing.open_decision(self)))
        self._let_engines_store_the_rest()
        return None

    def _let_engines_store_the_rest(self):
        while slicing.open_decision(self):
            if self.chance(0.2):
                slicing.crash_in_slice(self)
                self.count("slices: crashed in one")
                self.restart()
            self.step()
