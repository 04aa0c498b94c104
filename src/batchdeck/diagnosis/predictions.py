"""When waiting and running instances should finish, by the rule that forecasts baselines."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from batchdeck.diagnosis.causes import ahead_in_batch, root_causes
from batchdeck.diagnosis.names import job_as_seen
from batchdeck.diagnosis.rivals import Rivals
from batchdeck.diagnosis.steps import (
    TooMuchWork,
    Work,
    is_problem,
    pause_in_the_way,
    steps_towards,
    trouble_of,
    work_of,
)
from batchdeck.model.definitions import Job
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.legs import Leg, Step, StepKey, legs_of
from batchdeck.model.records import record
from batchdeck.model.times import local, near
from batchdeck.scheduling.deciding import is_given_up_by_catchup
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, chains
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import noun_for

MOST_STEPS = 2000  # ahead of the instances asked about; it keeps a list quick behind a long chain
_IN_LINE = (BlockerKind.TURN, BlockerKind.OVERLAP, BlockerKind.LOCK, BlockerKind.RESOURCES)


@record
class Prediction:
    """When an instance should finish. With `at`, a `note` says why it may well be later; without, why not."""

    at: int | None = None
    note: str = ""
    starts_at: int | None = None  # known whenever `at` is

    def in_words(self, now: int, zone: str) -> str:
        if self.at is None:
            return f"No finish can be predicted: {self.note}." if self.note else ""
        if self.note:
            return f"It should finish {near(self.at, now, zone)} at the earliest: {self.note}."
        return f"It should finish {near(self.at, now, zone)}."

    def in_brief(self, now: int, zone: str) -> str:
        """Return "05:42", "03-04 05:42" on another date, "05:42+" for "at the earliest", or "?"."""
        if self.at is None:
            return "?" if self.note else ""
        then = local(self.at, zone)
        text = f"{then:%H:%M}"
        if then.date() != local(now, zone).date():
            text = f"{then:%m-%d} {text}"
        return f"{text}+" if self.note else text


_TOO_FAR = Prediction(note=f"over {MOST_STEPS:,} instances are unfinished on the way")


def predictions(tx: Tx, asked: Sequence[Instance]) -> dict[int, Prediction]:
    """Return a prediction, by id, for each of the instances that waits or runs."""
    moving = [instance for instance in asked if instance.status in (Status.WAITING, Status.RUNNING)]
    if not moving:
        return {}
    try:
        return _predict(tx, moving)
    except TooMuchWork:
        found = dict.fromkeys((instance.id for instance in moving), _TOO_FAR)
    within_reach = _without_long_chains(tx, moving)
    if 0 < len(within_reach) < len(moving):
        with suppress(TooMuchWork):  # then these are too far as well
            found |= _predict(tx, within_reach)
    return found


def _without_long_chains(tx: Tx, moving: Sequence[Instance]) -> list[Instance]:
    """Leave out the jobs that are behind a long chain, so that the others still get their predictions."""
    by_job = defaultdict(list)
    for instance in moving:
        by_job[instance.job_id].append(instance)
    within_reach = []
    for of_one_job in by_job.values():
        ids = [instance.id for instance in of_one_job]
        if not chains.reaches_over(tx.db, ids, MOST_STEPS + len(ids)):
            within_reach += of_one_job
    return within_reach


def _predict(tx: Tx, moving: Sequence[Instance]) -> dict[int, Prediction]:
    works: dict[int, Work] = {instance.id: work_of(tx, instance) for instance in moving}
    steps = steps_towards(tx, list(works.values()), most=MOST_STEPS + len(moving))
    standstills = _Standstills(tx)
    for key, step in steps.items():
        if not step.is_problem and standstills.of(step):
            steps[key] = replace(step, is_problem=True)
    rivals = Rivals(tx).competition_for(steps).rivals
    legs = {key: leg for key, leg in legs_of({**rivals, **steps}, tx.now).items() if key in steps}
    doubts: dict[StepKey, Leg | None] = {}
    for key, leg in legs.items():  # each comes after those that it needs
        inherited = next(filter(None, (doubts[need] for need in leg.step.needs)), None)
        doubts[key] = leg if _doubt(tx, leg) else inherited
    return {
        key: _prediction(tx, legs[work.key], doubts[work.key], standstills) for key, work in works.items()
    }


class _Standstills:
    """Why steps will not finish by themselves. Each backfill is asked about once."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._is_stuck: dict[int, bool] = {}  # by batch

    def of(self, step: Step) -> str:
        if step.instance and self._is_behind_a_stuck_date(step.instance):
            return "waits behind a date of its backfill that has a problem"
        return _standstill(self._tx, step)

    def _is_behind_a_stuck_date(self, member: Instance) -> bool:
        tx, batch_id = self._tx, member.run.batch_id
        if member.status != Status.WAITING or member.run.has_turn or batch_id is None:
            return False
        if batch_id not in self._is_stuck:
            batch = backfills.batch(tx.db, batch_id)
            goes_date_by_date = batch.name and not batch.parallel
            ahead = ahead_in_batch(tx, member) if goes_date_by_date else []
            if ahead:
                ahead += root_causes(tx, ahead[0])
            self._is_stuck[batch_id] = any(is_problem(other, tx.now) for other in ahead)
        return self._is_stuck[batch_id]


def _prediction(tx: Tx, leg: Leg, doubtful: Leg | None, standstills: _Standstills) -> Prediction:
    def subject(step: Step) -> str:
        if step is leg.step:
            return "it"
        return job_as_seen(tx, step.job)

    if leg.blocked_by:
        trouble = standstills.of(leg.blocked_by) or f"is {trouble_of(leg.blocked_by)}"
        return Prediction(note=f"{subject(leg.blocked_by)} {trouble}")
    if leg.without_history:
        return Prediction(note=f"{subject(leg.without_history)} has no history")
    if doubtful:
        return Prediction(leg.end, f"{subject(doubtful.step)} {_doubt(tx, doubtful)}", leg.start)
    return Prediction(leg.end, starts_at=leg.start)


def _standstill(tx: Tx, step: Step) -> str:
    """Say why a step will not finish by itself, where that is no problem for a baseline yet."""
    job, instance = tx.job(step.job), step.instance
    if instance is None:
        return "" if job.state == JobState.ACTIVE else f"is {job.state}"
    if instance.run.is_stopping:
        return "is stopping"
    pause = pause_in_the_way(tx, step)
    if pause or instance.status != Status.WAITING:
        return pause
    if tx.definition(instance).confirm and not (instance.run.confirmed or instance.dry_run):
        return "needs a confirmation"
    if instance.is_overdue(tx.now) and is_given_up_by_catchup(StoredFacts(tx, instance)):
        return "will be missed"
    return ""


def _doubt_about_waits(job: Job) -> str:
    if not job.wait_for:
        return ""
    return f"may wait for its {noun_for(job)}"


def _doubt(tx: Tx, leg: Leg) -> str:
    """Say what may delay a step further than the forecast can tell."""
    step, instance = leg.step, leg.step.instance
    if step.next_try_at:
        return "waits for its next try"
    if leg.waits_for_place:
        return "waits in line"
    if instance is None:
        return _doubt_about_waits(tx.definition(tx.job(step.job)))
    run = instance.run
    if instance.status == Status.RUNNING:
        is_over_time = (instance.took(tx.now) or 0) > (step.usual or 0)
        return "is taking longer than usual" if is_over_time else ""
    if tx.definition(instance).wait_for and not (run.wait_arrived or run.ignore_wait or instance.dry_run):
        return _doubt_about_waits(tx.definition(instance))
    if instance.waiting_for in _IN_LINE:
        return "waits in line"
    return ""
