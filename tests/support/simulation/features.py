"""What a seed may have, besides what all have: for-each, teardowns, locks, holds, undo and crashes."""

import random
from enum import StrEnum


class Feature(StrEnum):
    TRIGGERS = "triggers"
    DEPLOYS = "deploys"  # many of them, with renames, removals, rollbacks and reverts
    FAILOVER = "failover"
    CLOCK = "clock"  # it steps back
    BASELINES = "baselines"
    SLICES = "slices"  # requests are stored in tiny slices, with crashes between them
    DRY_RUNS = "dry_runs"  # some jobs say `dry_run: true`; no seed chooses this by itself


_ODDS = {
    Feature.TRIGGERS: 0.5,
    Feature.DEPLOYS: 0.4,
    Feature.FAILOVER: 0.4,
    Feature.CLOCK: 0.4,
    Feature.BASELINES: 0.3,
    Feature.SLICES: 0.25,
}


def features_of(seed):
    """It has dice of its own, so a seed plays the same when it is given these features by name."""
    dice = random.Random(f"features {seed}")
    return [feature for feature, odds in _ODDS.items() if dice.random() < odds]
