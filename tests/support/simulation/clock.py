"""Steps back of the fake clock."""

from batchdeck.model.times import HOUR, MINUTE, SECOND

_STEPS = (SECOND, 40 * SECOND, 10 * MINUTE, HOUR, HOUR, 9 * HOUR)


class Clock:
    def __init__(self, world):
        self._world = world
        self._steps = []  # the moments from and to which it went

    @property
    def latest(self):
        """Return the latest moment that it has shown."""
        return max([self._world.now, *(before for before, _ in self._steps)])

    @property
    def elapsed(self):
        """Return what a monotonic clock would show."""
        return self._world.now + sum(before - after for before, after in self._steps)

    def has_stepped_back_over(self, moment):
        """Say whether what came after that moment may have an earlier time than what came before."""
        return any(before >= (moment or 0) for before, _ in self._steps)

    def step_back(self):
        world = self._world
        step = world.dice.choice(_STEPS)
        self._steps.append((world.now, world.now - step))
        world.now -= step
        for process in world.hosts.processes().values():
            process.ends_at -= step  # it takes no longer for that
        world.count("clock: stepped back")
