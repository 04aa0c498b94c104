"""Which baselines a problem endangers, and the latest moment to act on it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from batchdeck.diagnosis.forecasts import Outlook, SharedOutlooks, current_outlooks, may_see
from batchdeck.model.forecast import LastChance
from batchdeck.model.holds import Hold
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.records import record
from batchdeck.model.times import MINUTE, format_duration, iso, local, near
from batchdeck.store.transactions import Tx

_MOST_DATES = 31
_WHAT_TO_DO: dict[Status | BlockerKind, str] = {
    Status.ABNORMAL: "retry",
    Status.PAUSED: "resume",
    Status.FROZEN: "unfreeze",
    Status.RUNNING: "it must end",
    BlockerKind.CONFIRM: "confirm",
    BlockerKind.WAIT_FOR: "its file must arrive",
}


@record
class ActBy:
    """The latest moment to clear a problem for the sake of one baseline."""

    baseline: str
    deadline: int
    zone: str
    chance: LastChance
    verb: str
    now: int
    hold: Hold | None = None  # on the baseline's critical path

    @property
    def is_too_late(self) -> bool:
        return self.chance.late_by > 0

    @property
    def words(self) -> str:
        goal = f"{self.baseline} at {self._clock(self.deadline)}"
        if self.is_too_late and self.hold:
            return f"{self._lateness} too late to make {goal} while the hold {self.hold.name} lasts"
        if self.is_too_late:
            return f"{self._lateness} too late to make {goal}"
        return f"{self.verb} by {self._clock(self.chance.at)} to make {goal}"

    @property
    def sentence(self) -> str:
        if self.is_too_late:
            return f"It is {self.words}."
        return f"{self.words[0].upper()}{self.words[1:]}."

    @property
    def in_brief(self) -> str:
        return f"{self._lateness} late" if self.is_too_late else self._clock(self.chance.at)

    @property
    def _lateness(self) -> str:
        return format_duration(math.ceil(self.chance.late_by / MINUTE) * MINUTE)

    def _clock(self, moment: int) -> str:
        then = local(moment, self.zone)
        if then.date() == local(self.now, self.zone).date():
            return f"{then:%H:%M}"
        return near(moment, self.now, self.zone)

    def to_json(self) -> dict[str, Any]:
        return {
            "at": None if self.is_too_late else iso(self.chance.at, self.zone),
            "late_seconds": self.chance.late_by / 1000,
            "baseline": self.baseline,
            "deadline": iso(self.deadline, self.zone),
            "message": self.words,
        }


def most_pressing(moments: Iterable[ActBy | None], still_due: Collection[str]) -> ActBy | None:
    """Return the earliest moment for a deadline that can still be kept, or else the narrowest miss.

    A deadline needs all its problems cleared, so the worst of them speaks for it. The baselines that are
    `still_due` have a deadline ahead, so their past ones stay out, even if history gives no moment for that.
    """
    worst: dict[tuple[str, int], ActBy] = {}
    for act_by in sorted(filter(None, moments), key=_worst_first):
        if act_by.deadline >= act_by.now or act_by.baseline not in still_due:
            worst.setdefault((act_by.baseline, act_by.deadline), act_by)
    return min(worst.values(), key=lambda act_by: (act_by.chance.late_by, act_by.chance.at), default=None)


def _worst_first(act_by: ActBy) -> tuple[int, int]:
    return -act_by.chance.late_by, act_by.chance.at


def _awaiting_answers(found: Outlook) -> set[int]:
    """Return the ids of its problems that wait for a query, a URL or a command."""
    problems = found.forecast.problems if found.forecast else ()
    return {step.instance.id for step in problems if step.instance and step.awaits != "file"}


def _in_retry_delay(found: Outlook) -> set[int]:
    """Return the ids of its problems that wait for their next try."""
    problems = found.forecast.problems if found.forecast else ()
    return {step.instance.id for step in problems if step.instance and step.next_try_at}


def _act_by_for(found: Outlook, problem: Instance, now: int) -> ActBy | None:
    if found.forecast is None or problem.id not in found.forecast.last_chances:
        return None
    chance = found.forecast.last_chances[problem.id]
    verb = _WHAT_TO_DO.get(problem.waiting_for or problem.status, "rerun")
    if problem.id in _awaiting_answers(found):
        verb = "its wait must end"
    if problem.status == Status.RUNNING and problem.id in _in_retry_delay(found):
        verb = "stop and rerun"
    holds = [leg.hold for leg in found.forecast.critical_path if leg.hold and not leg.waits_for_lifting]
    holds = [hold for hold in holds if hold.starts_at < found.deadline]  # a later one is not to blame
    return ActBy(found.baseline.name, found.deadline, found.zone, chance, verb, now, next(iter(holds), None))


class Dangers:
    """The baselines that are at risk or breached, as far as the actor may see and these causes concern."""

    def __init__(self, tx: Tx, causes: Sequence[Instance], outlooks: SharedOutlooks | None = None) -> None:
        self._now = tx.now
        self._by_instance: dict[int, list[Outlook]] = defaultdict(list)
        self.late_retry_ids: set[int] = set()  # only the forecast shows that these are problems
        latest_dates = sorted({cause.slot_date for cause in causes})[-_MOST_DATES:]
        for current in current_outlooks(tx, latest_dates, outlooks):
            if current.is_in_danger and may_see(tx, current.baseline):
                self.late_retry_ids |= _in_retry_delay(current)
                for instance_id in current.instance_ids:
                    self._by_instance[instance_id].append(current)

    def baselines(self, instance: Instance) -> list[str]:
        """Return the names of those that wait for the instance."""
        return list(dict.fromkeys(found.baseline.name for found in self._by_instance[instance.id]))

    def still_due(self, *problems: Instance) -> set[str]:
        """Return the names of those that wait for these problems with a deadline that is ahead."""
        endangered = (found for problem in problems for found in self._by_instance[problem.id])
        return {found.baseline.name for found in endangered if found.deadline >= self._now}

    def act_by(self, *problems: Instance) -> ActBy | None:
        moments = (
            _act_by_for(found, problem, self._now)
            for problem in problems
            for found in self._by_instance[problem.id]
        )
        return most_pressing(moments, self.still_due(*problems))
