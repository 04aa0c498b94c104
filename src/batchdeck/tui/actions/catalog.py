"""All actions, by group. Where several share a key, the earliest that applies takes it."""

from batchdeck.tui.actions import backfills, general, instances, jobs, looking

GROUPS = {
    "In a log": looking.IN_LOGS,
    "In a tree": looking.IN_TREES,
    "Change nodes": instances.ON_NODES,
    "Change instances": instances.ON_INSTANCES,
    "Change workflows": instances.ON_WORKFLOWS,
    "Change backfills": backfills.ON_BACKFILLS,
    "Change jobs": jobs.ON_JOBS,
    "Change notifications": jobs.ON_RULES,
    "Look": looking.LOOK,
    "Tables": general.TABLES,
    "Move": general.MOVE,
    "Anywhere": general.ANYWHERE,
    "Engine": general.ENGINE,
}
ACTIONS = tuple(action for group in GROUPS.values() for action in group)
