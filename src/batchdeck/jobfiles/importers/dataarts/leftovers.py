"""Judges the fields that no code has read. Only those listed here may be left out."""

from batchdeck.jobfiles.importers.dataarts.records import Record
from batchdeck.model.errors import InvalidInput

# These describe, date, place or log a thing. Nothing runs differently without them.
COSMETIC = {
    *("id", "description", "desc", "directory", "location", "owner", "version"),
    *("customFields", "lineageInfo"),
    *("createUser", "createTime", "lastUpdateUser", "lastUpdateTime", "updateTime", "modifyTime"),
    *("targetStatus", "approvers", "logPath", "singleNodeJobFlag", "singleNodeJobType", "pollingInterval"),
    *("cleanOverdueDays", "cleanWaitingJob"),  # when old instances are cleared away
    *("period", "intervalType"),  # the cron expression, said again
    *("connectionId", "workSpace", "workSpaceId"),  # what a name beside them already says
    *("agent", "agentName"),  # the vendor's relay for a request
    "queueName",  # the vendor's machines for a DLI query
    *("isIgnoreWaiting", "useCdmCache"),  # options of a notification, and of nodes that fail anyway
    "paramType",
}
OFF = {"", "0", "false"}
# These change what runs, unless they have one of these values.
HARMLESS_VALUES = {
    "encrypt": OFF,
    "runAtOnceAfterIncubate": OFF,
    "securityAuthentication": {"none"},
    "taskPriority": {"0"},
    "taskWorkGroupId": {"-1"},
    "scheduleOffset": {"1"},
    "dependType": {"default"},
}


def leave_out(record: Record, cosmetic: set[str]) -> None:
    """Add a record's unread cosmetic fields to `cosmetic`, and refuse it if it has any other."""
    unknown = []
    for path, text in record.unread():
        key = path.rpartition(".")[2]
        if key in COSMETIC:
            cosmetic.add(key)
        elif text.lower() not in HARMLESS_VALUES.get(key, ()):
            unknown.append(path)
    if unknown:
        names = ", ".join(dict.fromkeys(unknown))
        raise InvalidInput(f"it sets {names}, which may change what runs and has no counterpart.")
