"""Tasks make planned backfills the night before, and planned backfills are submitted at their time."""

from dataclasses import replace

from batchdeck.model.backfills import ALL_REFUSED, BackfillSpec, Planned, PlannedStatus, Task
from batchdeck.model.cron import parse_cron
from batchdeck.model.decisions import Decision, Target, Work
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.records import record
from batchdeck.model.schedules import Rhythm
from batchdeck.model.slots import Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import ONE_DAY, Period, at_wall_clock, local
from batchdeck.scheduling.alerts import after_failed_firing
from batchdeck.scheduling.backfills import Outline, command_of, free_name, outline, work_of
from batchdeck.scheduling.decisions import Ground, begin, ground_of, slice_size_on
from batchdeck.store import audit, backfills, decisions
from batchdeck.store.transactions import Tx

_PLANNED_AT = 23 * 60
_ACTION = "backfill submit"


def next_firing(cron: str, zone: str, after: int) -> tuple[int | None, int | None]:
    """Return when the cron next fires, and when the planned backfill for that firing is made."""
    slot = Timetable.of(Rhythm(cron, zone)).next_real(after)
    if slot is None:
        return None, None
    return slot.at, at_wall_clock(slot.day - ONE_DAY, _PLANNED_AT, zone)


def with_dates(spec: BackfillSpec, fires_at: int, zone: str) -> BackfillSpec:
    """Return the request with its `--last N` turned into the business dates of this firing."""
    if not spec.last:
        return spec
    day = local(fires_at, zone).date()
    return replace(spec, last=None, period=Period(biz=f"{day - spec.last * ONE_DAY}..{day - ONE_DAY}"))


def plan_firings(tx: Tx) -> bool:
    """Plan one firing of each task whose time for that has come, and say whether there was any."""
    has_planned = False
    for task in backfills.all_tasks(tx.db):
        if task.cron and task.next_at and task.plan_at is not None and task.plan_at <= tx.now:
            _plan(tx, task, task.cron, task.next_at)
            has_planned = True
    return has_planned


def _plan(tx: Tx, task: Task, cron: str, at: int) -> None:
    zone = tx.job(task.job_id).zone
    firing = Planned(
        id=0,
        name=f"{task.name}-{local(at, zone):%Y%m%d}",
        job_id=task.job_id,
        spec=with_dates(task.spec, at, zone),
        cycle=parse_cron(cron).cycle.value,
        at=at,
        status=PlannedStatus.PENDING,
        requested_by=task.requested_by,
        task=task.name,
    )
    backfills.add_planned(tx.db, firing)
    next_at, plan_at = next_firing(cron, zone, at)
    backfills.update_task(tx.db, task.id, next_at=next_at, plan_at=plan_at)


@record
class Submission:
    """What a firing comes to. It is worked out without the lock."""

    firing: Planned
    ground: Ground
    error: str | None = None
    work: Work | None = None  # there is none if no slot is missing
    command: str = ""
    summary: str = ""
    refusal: str | None = None  # of some of its slots


def take_up_next(tx: Tx) -> None:
    """Move the next due firing to `submitting`, unless one is there already."""
    if _submitting(tx):
        return
    pending = backfills.all_planned(tx.db, [PlannedStatus.PENDING])
    if pending and pending[-1].at <= tx.now:
        backfills.update_planned(tx.db, pending[-1].id, status=PlannedStatus.SUBMITTING)


def _submitting(tx: Tx) -> Planned | None:
    return next(reversed(backfills.all_planned(tx.db, [PlannedStatus.SUBMITTING])), None)


def outline_of_firing(tx: Tx, firing: Planned) -> Outline:
    """Return the slots that it would run now, or raise why it cannot start."""
    if tx.job(firing.job_id).removed:
        raise InvalidInput(f"The file of {firing.spec.job} is gone; deploy it again.")
    found = outline(tx, firing.spec)
    if found.guarded and not found.members:
        raise InvalidInput(f"{ALL_REFUSED}: {found.guarded[0][1]}.")
    return found


def refusal_in_part(found: Outline) -> str:
    """Count and name the refused slots, with what is in their way."""
    refused = [member for member, _ in found.guarded]
    total = count(len(refused) + len(found.members), "slot")
    vetoes = list(dict.fromkeys(veto.name for member in refused for veto in member.vetoes))
    refs = [member.ref for member in refused]
    return f"{len(refused):,} of {total}, because of {first_few(vetoes)}: {first_few(refs, 8)}"


def work_out(tx: Tx) -> Submission | None:
    """Return what the firing that is `submitting` comes to. It has to wait while a decision is open."""
    firing = _submitting(tx)
    if firing is None or decisions.find_open(tx.db):
        return None
    spec = firing.spec
    try:
        found = outline_of_firing(tx, firing)
    except BatchdeckError as error:
        return Submission(firing, ground_of(tx), error=str(error))
    work = None
    if found.members:
        name = free_name(tx, firing.name, numbered=False)
        work = work_of(tx, spec, found.members, name, firing.requested_by, slice_size_on(tx.store))
    summary = f"planned backfill {firing.id}: {count(len(found.members), 'instance')}"
    refusal = None
    if found.guarded:
        refusal = f"It lacks {refusal_in_part(found)}. Only a new backfill runs those."
        summary += f"; {len(found.guarded):,} refused, as {found.guarded[0][1]}"
    command = command_of(tx, spec)
    return Submission(firing, ground_of(tx), work=work, command=command, summary=summary, refusal=refusal)


def submit(tx: Tx, submission: Submission) -> Decision | None:
    """Store the outcome, unless it is outdated. Return the decision, if there are instances to make.

    The decision and the status `submitted` commit together, so a crash can neither lose nor double it.
    """
    firing, work = submission.firing, submission.work
    if _submitting(tx) != firing or ground_of(tx) != submission.ground:
        return None
    if submission.error:
        backfills.update_planned(tx.db, firing.id, status=PlannedStatus.FAILED, error=submission.error)
        after_failed_firing(tx, firing)
        return None
    by = firing.requested_by
    entry = audit.Entry(0, tx.now, by, _ACTION, submission.command, submission.summary, None, refused=False)
    audit_id = audit.add(tx.db, entry)
    decision = None
    if work:
        audit.add_targets(tx.db, audit_id, map(Target, work.reach.job_ids))
        decision = begin(tx, work, action=_ACTION, by=by, audit_id=audit_id)
    backfill_id = decision.batch_id if decision else None
    status = PlannedStatus.SUBMITTED
    if submission.refusal:
        status = PlannedStatus.PARTIAL
        after_failed_firing(tx, firing)
    backfills.update_planned(
        tx.db, firing.id, status=status, backfill_id=backfill_id, error=submission.refusal
    )
    return decision
