"""A baseline's promise for one date, forecast from the store."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta

from batchdeck.diagnosis.rivals import Rivals
from batchdeck.diagnosis.steps import Work, pause_in_the_way, steps_towards
from batchdeck.model.alerts import Alert, AlertRule
from batchdeck.model.forecast import Forecast, forecast
from batchdeck.model.instances import GIVEN_UP, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.legs import Step
from batchdeck.model.promises import Promise
from batchdeck.model.records import record
from batchdeck.model.settings import Baseline
from batchdeck.model.times import MINUTE, at_wall_clock, local
from batchdeck.scheduling.alerts import drafts
from batchdeck.store import instances, jobs
from batchdeck.store.transactions import Tx

_MINUTES_A_DAY = 24 * 60


@record
class Outlook:
    """How a baseline stands on one date."""

    baseline: Baseline
    day: date
    zone: str
    deadline: int
    forecast: Forecast | None  # None: nothing is scheduled on that date
    instance_ids: frozenset[int]  # of all that it still waits for
    paused: Step | None = None  # the earliest that a pause holds up, if all else is well
    dry_job: str | None = None  # one of its own jobs, whose work `dry_run: true` leaves undone
    stale_job: str | None = None  # one of its own jobs, whose result is stale

    @property
    def state(self) -> Promise:
        return self.forecast.state if self.forecast else Promise.UNKNOWN

    @property
    def is_in_danger(self) -> bool:
        return self.state in (Promise.AT_RISK, Promise.BREACHED)


def may_see(tx: Tx, baseline: Baseline) -> bool:
    return all(tx.actor.sees(tx.job(name).project) for name in baseline.jobs)


def outlook(tx: Tx, baseline: Baseline, day: date, rivals: Rivals | None = None) -> Outlook:
    """Pass `rivals` to share their reading between several outlooks."""
    zone = tx.job(baseline.jobs[0]).zone_on(day)
    deadline = at_wall_clock(day, baseline.by, zone)
    promised: list[Work] = []
    for name in baseline.jobs:
        promised += _promised_work(tx, tx.job(name), day, deadline)
    if not promised:
        return Outlook(baseline, day, zone, deadline, None, frozenset())
    rivals = rivals or Rivals(tx)
    steps = steps_towards(tx, promised, maker=rivals.maker)
    competition = rivals.competition_for(steps, deadline)
    targets = [work.key for work in promised]
    predicted = forecast(steps, targets, deadline, baseline.margin, tx.now, competition)
    awaited_ids = [step.instance.id for step in steps.values() if step.instance and step.done_at is None]
    paused = _earliest_paused(tx, steps.values()) if predicted.state == Promise.SAFE else None
    if paused:  # no one knows when it ends; but it is on purpose, so only a lack of time makes it a risk
        predicted = replace(predicted, state=Promise.UNKNOWN, predicted_at=None)
    dry_job = next((work.job.name for work in promised if _is_left_undone(tx, work)), None)
    if dry_job:
        predicted = _never_finishing(predicted, deadline, baseline.margin, tx.now)
    stale_job = next((work.job.name for work in promised if work.instance and work.instance.run.stale), None)
    return Outlook(
        baseline, day, zone, deadline, predicted, frozenset(awaited_ids), paused, dry_job, stale_job
    )


def _is_left_undone(tx: Tx, work: Work) -> bool:
    """Say whether `dry_run: true` keeps the slot from running. An off day has no work to leave."""
    if work.slot.off_day:
        return False
    if work.instance is None:
        return tx.definition(work.job).dry_run
    return work.instance.dry_run and work.instance.status != Status.FORCED_SUCCESS


def _never_finishing(predicted: Forecast, deadline: int, margin: int, now: int) -> Forecast:
    """Treat work that is left undone like a pause: it is on purpose, so only a lack of time is a risk."""
    if now > deadline:
        state = Promise.BREACHED
    elif predicted.state == Promise.AT_RISK or now > deadline - margin:
        state = Promise.AT_RISK
    else:
        state = Promise.UNKNOWN
    return replace(predicted, state=state, predicted_at=None)


def _earliest_paused(tx: Tx, steps: Iterable[Step]) -> Step | None:
    paused = (step for step in steps if pause_in_the_way(tx, step))
    return min(paused, key=lambda step: step.slot, default=None)


def zone_of(tx: Tx, baseline: Baseline) -> str:
    """Return the present zone of its dates and deadlines, which is that of its first job."""
    return tx.job(baseline.jobs[0]).zone


class SharedOutlooks:
    """Outlooks for those who only look, kept until the home changes or the clock's minute ends.

    Threads may share it. One that needs what another is working out waits for that.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._moment: tuple[int, int] | None = None  # the revision and the minute
        self._kept: dict[tuple[str, date], Outlook] = {}

    def get(self, tx: Tx, baseline: Baseline, day: date, rivals: Rivals) -> Outlook:
        moment = tx.state.revision, tx.now // MINUTE
        key = baseline.name, day
        with self._lock:
            if moment != self._moment:
                self._moment, self._kept = moment, {}
            if key not in self._kept:
                self._kept[key] = outlook(tx, baseline, day, rivals)
            return self._kept[key]


def current_outlooks(
    tx: Tx, also: Iterable[date] = (), shared: SharedOutlooks | None = None
) -> Iterator[Outlook]:
    """Yield the outlooks of the dates whose deadline is ahead or has only just passed, and of these too."""
    shared = shared or SharedOutlooks()
    rivals = Rivals(tx, only_in_time=True)
    for baseline in tx.settings.baselines:
        today = local(tx.now, zone_of(tx, baseline)).date()
        days_to_deadline = baseline.by // _MINUTES_A_DAY
        current = {today + timedelta(days) for days in range(-1 - days_to_deadline, 2)}
        for day in sorted({*current, *also}):
            yield shared.get(tx, baseline, day, rivals)


def baseline_alerts(tx: Tx) -> Iterator[Alert]:
    """Yield an alert for each baseline that is in danger, whether or not it has been raised before."""
    if not any(baseline.to for baseline in tx.settings.baselines):
        return
    for current in current_outlooks(tx):
        if current.is_in_danger:
            rule = AlertRule(current.baseline.name, (), current.baseline.to)
            yield from drafts(tx, rule, current.state, current.day.isoformat(), None)


def _promised_work(tx: Tx, job: JobRecord, day: date, deadline: int) -> Iterator[Work]:
    """Yield the job's slots of that date. Of many, only those up to the deadline can be promised."""
    schedule = tx.schedule_of(job)
    that_day = job.timetable.on(day)
    if not schedule or not that_day:
        return
    slots = [slot for slot in that_day if slot.at <= deadline] or [that_day[0]]
    answers = instances.answers(tx.db, job.id, slots[0].at, slots[-1].at, None)
    generated_to = jobs.generated_to(tx.db, job.id)
    for slot in slots:
        instance = answers.get(slot.at)
        if instance and instance.reason in GIVEN_UP and slot != slots[-1]:
            continue
        is_owed = slot.at > generated_to or job.was_stopped_at(slot.at)
        if instance or (is_owed and slot.at >= job.first_slot and schedule.covers(slot.at)):
            yield Work(job, slot, instance)
