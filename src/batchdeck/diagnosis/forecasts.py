"""A baseline's promise for one date, forecast from the store."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from batchdeck.model.alerts import Alert, AlertRule
from batchdeck.model.forecast import Forecast, Promise, Step, StepKey, forecast
from batchdeck.model.instances import GIVEN_UP, BlockerKind, Instance, Kind, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.settings import Baseline
from batchdeck.model.slots import Slot
from batchdeck.model.times import at_wall_clock, local
from batchdeck.scheduling.alerts import drafts
from batchdeck.scheduling.dependencies import needs_of
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import draft
from batchdeck.scheduling.runs import usual_duration
from batchdeck.store import instances, jobs
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class Outlook:
    baseline: Baseline
    day: date
    zone: str
    deadline: int
    forecast: Forecast | None  # None: nothing is scheduled on that date
    instance_ids: frozenset[int]  # of all that it still waits for

    @property
    def state(self) -> Promise:
        return self.forecast.state if self.forecast else Promise.UNKNOWN


def outlook(tx: Tx, baseline: Baseline, day: date) -> Outlook:
    """The deadline is in the zone of the baseline's first job."""
    zone = tx.job(baseline.jobs[0]).zone
    deadline = at_wall_clock(day, baseline.by, zone)
    unvisited = [target for name in baseline.jobs for target in _targets(tx, tx.job(name), day, deadline)]
    targets = [(job.id, slot.at) for job, slot, _ in unvisited]
    steps: dict[StepKey, Step] = {}
    usual: dict[int, int | None] = {}
    for job, slot, instance in unvisited:  # grows
        if (job.id, slot.at) in steps:
            continue
        ancestors = list(_unfinished_ancestors(tx, job, slot, instance))
        unvisited += ancestors
        if job.id not in usual:
            usual[job.id] = 0 if tx.definition(job).dry_run else usual_duration(tx, job.id)
        needs = [(other.id, its_slot.at) for other, its_slot, _ in ancestors]
        is_problem = _is_problem(instance, tx.now) if instance else job.was_stopped_at(slot.at)
        steps[job.id, slot.at] = Step(
            job.name, slot.at, 0 if slot.off_day else usual[job.id], needs, instance, is_problem
        )
    predicted = forecast(steps, targets, deadline, baseline.margin, tx.now) if targets else None
    waited_for = frozenset(
        step.instance.id for step in steps.values() if step.instance and step.done_at is None
    )
    return Outlook(baseline, day, zone, deadline, predicted, waited_for)


def current_outlooks(tx: Tx, also: Iterable[date] = ()) -> Iterator[Outlook]:
    """For the dates whose deadline may still be ahead or has only just passed, and these others."""
    for baseline in tx.settings.baselines:
        today = local(tx.now, tx.job(baseline.jobs[0]).zone).date()
        current = {today + timedelta(days) for days in range(-1 - baseline.by // 1440, 2)}
        yield from (outlook(tx, baseline, day) for day in sorted({*current, *also}))


def baseline_alerts(tx: Tx) -> Iterator[Alert]:
    """Some may have been raised before."""
    if any(baseline.to for baseline in tx.settings.baselines):
        for one in current_outlooks(tx):
            if one.state in (Promise.AT_RISK, Promise.BREACHED):
                rule = AlertRule(one.baseline.name, (), one.baseline.to)
                yield from drafts(tx, rule, one.state, one.day.isoformat(), None)


Target = tuple[JobRecord, Slot, Instance | None]


def _targets(tx: Tx, job: JobRecord, day: date, deadline: int) -> Iterator[Target]:
    """Of a job with many slots a day, only those up to the deadline can be promised."""
    schedule, slots = tx.definition(job).schedule, job.timetable.on(day)
    slots = tuple(slot for slot in slots if slot.at <= deadline) or slots[:1]
    if not schedule or not slots:
        return
    answers = instances.answers(tx.db, job.id, slots[0].at, slots[-1].at, None)
    generated_to = jobs.generated_to(tx.db, job.id)
    for slot in slots:
        instance = answers.get(slot.at)
        if instance and instance.reason in GIVEN_UP and slot != slots[-1]:
            continue
        owed = slot.at > generated_to or job.was_stopped_at(slot.at)
        if instance or (owed and slot.at >= job.first_slot and schedule.covers(slot.at)):
            yield job, slot, instance


def _unfinished_ancestors(tx: Tx, job: JobRecord, slot: Slot, instance: Instance | None) -> Iterator[Target]:
    if instance and (instance.run.started_at is not None or instance.successful):
        return
    facts = StoredFacts(tx, instance or draft(tx, job, slot, Kind.SCHEDULED))
    if not instance:
        facts.needs = needs_of(tx, job, slot)
    for needed in facts.unmet():
        upstream = tx.job(needed.need.upstream_id)
        day = date.fromordinal(needed.need.day)
        as_needed = Slot(needed.at, day, 0, off_day=False)
        yield (
            upstream,
            next((s for s in upstream.timetable.on(day) if s.at == needed.at), as_needed),
            needed.answer,
        )


def _is_problem(instance: Instance, now: int) -> bool:
    if instance.status == Status.RUNNING:
        return instance.is_slow(now)
    if instance.status == Status.WAITING:
        return instance.waiting_for in (BlockerKind.CONFIRM, BlockerKind.FILE)
    return not instance.successful
