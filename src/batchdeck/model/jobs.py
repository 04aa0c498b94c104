"""A deployed job's identity and state. Its definitions are kept apart, by version."""

from dataclasses import dataclass

from batchdeck.model.cron import Cycle
from batchdeck.model.slots import Timetable
from batchdeck.model.words import Word


class JobState(Word):
    ACTIVE = "active"
    PAUSED = "paused"
    FROZEN = "frozen"
    STOPPED = "stopped"


@dataclass(frozen=True)
class JobRecord:
    id: int
    name: str
    version: int
    state: JobState
    state_before_removal: JobState | None  # set while its file is gone
    project: str
    workflow: str
    owner: str
    creator: str
    zone: str
    cycle: Cycle | None
    priority: int  # its own, or a baseline's if that is higher
    timetable: Timetable
    first_slot: int  # no scheduled instance lies before this
    stops: list[list[int | None]]  # each time that it was stopped: from, and until or None

    @property
    def removed(self) -> bool:
        return self.state_before_removal is not None

    def was_stopped_at(self, slot: int) -> bool:
        return any((since or 0) < slot and (until is None or slot <= until) for since, until in self.stops)
