"""A deployed job's identity and state. Its definitions are kept apart, by version."""

from datetime import date

from batchdeck.model.cron import Cycle
from batchdeck.model.records import record
from batchdeck.model.slots import Timetable
from batchdeck.model.words import Word


class JobState(Word):
    ACTIVE = "active"
    PAUSED = "paused"
    FROZEN = "frozen"
    STOPPED = "stopped"


@record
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
    zone: str  # of its latest definition; for a slot, ask `zone_at`
    cycle: Cycle | None
    priority: int  # its own, or a baseline's if that is higher
    timetable: Timetable
    first_slot: int  # no scheduled instance lies before this
    stops: list[list[int | None]]  # each time that it was stopped: from, and until or None
    stopped_while_frozen: bool = False  # until it is started again
    paused_before_freeze: bool = False  # as of its latest freeze

    @property
    def removed(self) -> bool:
        return self.state_before_removal is not None

    @property
    def is_frozen(self) -> bool:
        """Say whether its freeze holds. That outlasts a stop, and the removal of its file."""
        return self.stopped_while_frozen or JobState.FROZEN in (self.state, self.state_before_removal)

    @property
    def takes_events(self) -> bool:
        """Say whether its trigger may make instances. Those of a paused or frozen job are kept for later."""
        return self.state != JobState.STOPPED

    def zone_at(self, slot: int) -> str:
        """Return the zone of a slot, which a later change of the job's zone leaves alone."""
        if not self.timetable.zone_changes and self.cycle:
            return self.zone
        return self.timetable.zone_at(slot) or self.zone

    def zone_on(self, day: date) -> str:
        """Return the zone of a date's slots. If it changed during that date, this is the newer one."""
        slots = self.timetable.on(day)
        return self.zone_at(slots[-1].at) if slots else self.zone

    def was_stopped_at(self, slot: int) -> bool:
        return any((since or 0) < slot and (until is None or slot <= until) for since, until in self.stops)
