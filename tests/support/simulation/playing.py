"""One seed, from an empty folder to the end of its work."""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from batchdeck.model.times import DAY
from support.simulation.features import features_of
from support.simulation.home import SimulatedHome
from support.simulation.repair import repair_everything
from support.simulation.turns import take_a_turn

DAYS_WITH_FAULTS = "days: with faults"
DAYS_OF_REPAIR = "days: of repair afterwards"


def simulate(seed, days, features=None, database=None, counts=None):
    """Return how often each kind of thing happened. Pass `counts` to have those of a seed that fails."""
    features = features_of(seed) if features is None else features
    counts = Counter() if counts is None else counts
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SimulatedHome(Path(folder), seed, features, database, counts)) as world,
    ):
        world.set_up()
        began = world.clock.elapsed
        while counts[DAYS_WITH_FAULTS] < days:
            take_a_turn(world)
            counts[DAYS_WITH_FAULTS] = (world.clock.elapsed - began) / DAY
        began = world.clock.elapsed
        repair_everything(world)
        counts[DAYS_OF_REPAIR] = (world.clock.elapsed - began) / DAY
    return counts
