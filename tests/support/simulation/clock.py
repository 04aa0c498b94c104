"""Steps back of the fake clock."""

from typing import NamedTuple

from batchdeck.model.times import HOUR, MINUTE, SECOND

_STEPS = (SECOND, 40 * SECOND, 10 * MINUTE, HOUR, HOUR, 9 * HOUR)


class _Step(NamedTuple):
    before: int
    after: int
    elapsed: int


class Clock:
    def __init__(self, world):
        self._world = world
        self._steps = []

    @property
    def latest(self):
        """Return the latest moment that it has shown."""
        return max([self._world.now, *(step.before for step in self._steps)])

    @property
    def elapsed(self):
        """Return what a monotonic clock would show."""
        return self._world.now + sum(step.before - step.after for step in self._steps)

    def has_stepped_back_over(self, moment):
        """Say whether what came after that moment may have an earlier time than what came before."""
        return any(step.before >= (moment or 0) for step in self._steps)

    def stepped_back_to(self, since):
        """Return the moments to which it has stepped since a monotonic clock showed this."""
        return [step.after for step in self._steps if step.elapsed >= since]

    def step_back(self):
        world = self._world
        step = world.dice.choice(_STEPS)
        self._steps.append(_Step(world.now, world.now - step, self.elapsed))
        world.now -= step
        for process in world.hosts.processes().values():
            process.ends_at -= step  # it takes no longer for that
        world.count("clock: stepped back")
