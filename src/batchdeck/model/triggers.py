"""What starts a job besides its schedule, and what a triggered instance keeps of that."""

from collections.abc import Mapping
from typing import Any, TypedDict

from batchdeck.model.records import record

MOST_WAITING = 10_000  # triggered instances of one job


@record
class EventTrigger:
    event: str


@record
class FileTrigger:
    file: str  # a glob, local or fsspec
    every: int
    settle: int


@record
class AfterTrigger:
    after: tuple[str, ...]  # the names of its sources


Trigger = EventTrigger | FileTrigger | AfterTrigger


def trigger_from_json(data: Mapping[str, Any]) -> Trigger:
    if "event" in data:
        return EventTrigger(**data)
    if "file" in data:
        return FileTrigger(**data)
    return AfterTrigger(tuple(dict.fromkeys(data["after"])))


class TriggeredBy(TypedDict, total=False):
    """What made a triggered instance. It has `event`, `file` or `after`."""

    event: str
    key: str  # of the event, if it had one
    file: str
    real_file: str  # its name with no links to folders, and from the home if it lies there; if that differs
    after: list[int]  # the ids of the sources' instances


def names_of_file(cause: TriggeredBy) -> set[str]:
    """Return the names of its file, if it has one. Two causes that share a name have the same file."""
    if "file" not in cause:
        return set()
    return {cause["file"], cause.get("real_file", cause["file"])}
