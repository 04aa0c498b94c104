"""The processes of one host, which fail at random."""

import json
from dataclasses import replace

from support.simulation import invariants
from support.simulation.jobs import WRITES_A_LIST
from support.world import FakeExecutor

_IDENTITY = ("BATCHDECK_INSTANCE_ID", "BATCHDECK_RUN", "BATCHDECK_NODE", "BATCHDECK_TRY")
_LISTS = ([], ["x"], ["x", "y"], ["z", "y", "x"])


class FlakyExecutor(FakeExecutor):
    """The engine may also die on either side of the start of a process, and before it forgets one."""

    longest = None  # once set, no try takes longer

    def start(self, attempt, launch):
        self.world.maybe_crash()
        if attempt.id not in self.processes:
            self._start_anew(attempt, launch)
        self.world.maybe_crash()

    def _start_anew(self, attempt, launch):
        world = self.world
        identity = tuple(launch.builtins[key] for key in _IDENTITY)
        assert identity not in world.hosts.started, "a try started twice"
        world.hosts.started.add(identity)
        invariants.before_try(world, attempt, launch)
        super().start(attempt, launch)
        process = self.processes[attempt.id]
        if self.longest:
            process.ends_at = min(process.ends_at, world.now + self.longest)
        world.count("try: started")
        world.count("try: of an item", "[" in attempt.node)
        world.count("try: of an item of a list that a node wrote", attempt.node.startswith("each["))
        world.count("try: of a teardown", attempt.node == "down")

    def poll(self, attempt):
        found = super().poll(attempt)
        if getattr(found, "exit_code", None) == 0:
            self.world.hosts.succeeded.add((attempt.instance_id, attempt.node))
        return found

    def forget(self, attempt):
        self.world.maybe_crash()
        super().forget(attempt)

    def outcome(self, process, command):
        if self.world.chance(3 * self.world.hazard):
            return super().outcome(process, command + "; exit 1")
        result = super().outcome(process, command)
        if command == WRITES_A_LIST:
            return replace(result, outputs={"items": json.dumps(self.world.dice.choice(_LISTS))})
        return result
