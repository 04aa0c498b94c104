"""Two hosts, between which the engine moves. The one that it has left reports its tries, if it can."""

from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest import mock

from batchdeck.engine import reporting, tries
from batchdeck.engine.epochs import begin_epoch
from batchdeck.engine.passes import Fenced
from batchdeck.model.times import SECOND
from batchdeck.operations.changes.stranded import Abandon
from batchdeck.scheduling import presence
from batchdeck.store import nodes, state, stranded
from support import advice
from support.simulation.executor import FlakyExecutor
from support.world import refs


class Hosts:
    def __init__(self, world):
        self._world = world
        self._executors = {name: FlakyExecutor(world, origin=f"{name} boot") for name in ("east", "west")}
        self._here, self._other = self._executors  # the engine's, and the other
        self._reporter = None  # of the other, while it is up and reaches the store
        self._has_left_tries = False
        self._abandoned = set()  # ids of tries
        self.started = set()  # the instance, run, node and number of each try
        self.succeeded = set()  # the instances and nodes of which a process has exited with 0

    @property
    def executor(self):
        return self._executors[self._here]

    def patches(self):
        """A SQLite home has one host, so this lifts that rule. All that follows from it is the real code."""
        monotonic = SimpleNamespace(monotonic=lambda: self._world.clock.elapsed / SECOND)
        return [
            mock.patch.object(presence, "this_host", lambda: self._here),
            mock.patch.object(presence, "is_elsewhere", self._is_elsewhere),
            mock.patch.object(reporting, "time", monotonic),
            mock.patch.object(tries, "time", monotonic),  # or a stall of this process would put off a start
        ]

    def _is_elsewhere(self, found, home, _store):
        return found.host not in (None, presence.location_of_home(home))

    def processes(self):
        return {key: process for host in self._executors.values() for key, process in host.processes.items()}

    def running(self):
        """Return the processes that run and count, by the ids of their tries."""
        counting = {key: process for key, process in self.processes().items() if key not in self._abandoned}
        return {key: process for key, process in counting.items() if process.ends_at > self._world.now}

    def watched(self):
        """Return the processes whose end someone would notice."""
        return (self.processes() if self._reporter else self.executor.processes).values()

    def begin(self, *, by_order=False):
        with self._world.transactions.write() as tx:
            self._world.epoch = begin_epoch(tx, "serve", by_order=by_order)

    def fail_over(self):
        """Move the engine, if possible while a try runs, and sometimes between its commit and its start."""
        world = self._world
        world.run_until_there_is(lambda: self.executor.processes)
        if world.chance(0.3):
            world.crash_at_next_start()
        cause = world.dice.choice(["order", "cut link", "cut link", "dead host"])
        old_engine, old_host = world.engine, self.executor
        self._here, self._other = self._other, self._here
        self._has_left_tries, self._reporter = True, None
        if cause == "dead host":
            old_host.reboot()
        waiting_here = self._stranded_ids()
        self.begin(by_order=cause == "order")
        assert waiting_here.isdisjoint(self._stranded_ids()), "an engine's own tries stay stranded"
        self._check_is_fenced(old_engine)
        world.executor = self.executor
        world.restart()
        world.count(f"failover: after {cause}")
        world.count("failover: try stranded", len(self._stranded()))
        world.count("failover: try adopted by its own host", len(waiting_here))
        if cause == "order":
            self.reconnect()

    def _check_is_fenced(self, old_engine):
        before = self._revision(), len(self.started)
        with self._on_the_other(), suppress(Fenced):
            old_engine.step()
        assert (self._revision(), len(self.started)) == before, "a deposed engine went on"

    def _revision(self):
        with self._world.transactions.read() as tx:
            return tx.state.revision

    @contextmanager
    def _on_the_other(self):
        self._here, self._other = self._other, self._here
        try:
            yield
        finally:
            self._here, self._other = self._other, self._here

    def _stranded(self):
        with self._world.transactions.read() as tx:
            return stranded.open_tries(tx.db)

    def _stranded_ids(self):
        return {attempt.id for attempt in self._stranded()}

    def reconnect(self):
        executor = self._executors[self._other]
        self._reporter = reporting.Reporter(self._world.transactions, lambda _: executor)

    def meddle(self):
        """Let the other host come back or go again, or give up one of its tries."""
        world, left = self._world, self._stranded()
        if left:
            advice.check(world, left[0].instance_id, comparing=False)
        if left and world.chance(0.5):
            self._abandon(world.dice.choice(left).instance_id)
        elif self._reporter and world.chance(0.3):
            self._reporter = None
        else:
            self.reconnect()

    def _abandon(self, instance_id):
        before = {attempt.id for attempt in self._stranded() if attempt.instance_id == instance_id}
        self._abandoned |= before  # an engine that stores its slices may start the retry at once
        self._world.ask(Abandon(refs(instance_id)))
        kept = before & self._stranded_ids()
        self._abandoned -= kept
        self._world.count("failover: try abandoned", len(before - kept))

    def step(self):
        """Do what the other host's `serve` and the engine's heartbeat do beside a pass."""
        if not self._has_left_tries:
            return
        before = self._stranded()
        self._has_left_tries = bool(before or self._executors[self._other].processes)
        if self._reporter:
            with self._on_the_other():
                self._reporter.step()
        elif any(not attempt.gave_up_place for attempt in before):
            with self._world.transactions.write(announce=False) as tx:
                if stranded.free_places(tx.db, tx.now - presence.UNHEARD_AFTER):
                    state.bump(tx.db)
        if before and self._reporter:
            self._count_reports({attempt.id for attempt in before})

    def _count_reports(self, before):
        with self._world.transactions.read() as tx:
            still_open = [attempt for attempt in nodes.open_tries(tx.db) if attempt.id in before]
        self._world.count("failover: try reported by its host", len(before) - len(still_open))
        self._world.count("failover: try given back", sum(not one.stranded_on for one in still_open))

    def check_at_rest(self):
        with self._world.transactions.read() as tx:
            open_ids = {attempt.id for attempt in nodes.open_tries(tx.db)}
        running = self.running().keys()
        assert running <= open_ids, f"the tries {sorted(running - open_ids)} are recorded as ended, but run"
        if self._reporter:
            assert open_ids <= running, f"the tries {sorted(open_ids - running)} have ended, but stay open"
            for key, process in self._executors[self._other].processes.items():
                is_alive = process.ends_at > self._world.now
                assert not (is_alive and key in self._abandoned), f"the abandoned try {key} runs on"

    def heal(self, longest):
        self.reconnect()
        for host in self._executors.values():
            host.longest = longest
