"""What would clear a root cause: requests that would be accepted, and things to do outside Batchdeck."""

from collections.abc import Iterator

from batchdeck.diagnosis.causes import blockers_of
from batchdeck.diagnosis.deadlocks import deadlock_of
from batchdeck.model.instances import UNDER_WAY, Instance, Kind, Reason, Status
from batchdeck.model.refs import ref_of
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.freezes import Unfreeze
from batchdeck.operations.changes.instances import Continue, Resume, Retry, Succeed
from batchdeck.operations.changes.job_states import UnfreezeJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.stranded import Abandon
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.queries.advice import Advice, Remedy, StartStandby
from batchdeck.operations.queries.remedies.accepted import forced_if_needed, is_allowed
from batchdeck.operations.queries.remedies.files import (
    could_run_again,
    for_changed_file,
    for_one_with_an_heir,
    has_met_a_changed_file,
)
from batchdeck.operations.queries.remedies.guarded_backfills import for_guarded_backfill
from batchdeck.operations.queries.remedies.guarded_runs import for_guarded_run
from batchdeck.operations.queries.remedies.reruns import (
    for_guarded_children,
    for_lacking_part,
    for_parts_without_company,
    for_superseded_debtor,
    for_wait_timeout,
    is_canceled_again,
    reruns_of,
    reruns_with_set_up,
    with_downstream,
)
from batchdeck.operations.queries.remedies.running import ending_deadlock, while_running
from batchdeck.operations.queries.remedies.stopped_upstream import for_stopped_upstream
from batchdeck.operations.queries.remedies.waiting import for_blocker, worth_clearing
from batchdeck.scheduling.file_heirs import heir_of
from batchdeck.scheduling.jobs import thawing_with_job
from batchdeck.scheduling.part_needs import slots_lacking_a_part
from batchdeck.scheduling.presence import is_watched
from batchdeck.scheduling.reported_parts import parts_without_company
from batchdeck.scheduling.reruns import facts_on_rerun
from batchdeck.scheduling.subjobs import nodes_with_guarded_child, teardowns_to_run_first
from batchdeck.scheduling.teardowns import is_superseded_debtor
from batchdeck.scheduling.versions import unmet_ahead
from batchdeck.store import instances, stranded
from batchdeck.store.transactions import Tx


def remedies(tx: Tx, cause: Instance) -> list[Advice]:
    """Return what would clear the cause, the likeliest first. No request among them would be refused.

    None passes over what will come by itself, such as a slot that is not due.
    The reader's role is left out of account: someone who may only look can pass the command on.
    """
    targets = Targets((ref_of(tx.job(cause.job_id), cause),))
    found = _accepted_advice(tx, cause, targets)
    return [advice for advice in found if not is_canceled_again(tx, cause, targets, advice)]


def _accepted_advice(tx: Tx, cause: Instance, targets: Targets) -> list[Advice]:
    if is_superseded_debtor(tx, cause):
        return list(for_superseded_debtor(tx, cause))
    if _was_made_good(tx, cause):
        return []
    candidates: list[Advice] = []
    found = blockers_of(tx, cause)
    if found:
        candidates += for_stopped_upstream(tx, cause, targets, unmet_ahead(tx, cause))
    for blocker in worth_clearing(found):
        candidates += for_blocker(tx, cause, targets, blocker)
    if deadlock_of(tx, cause):
        candidates.append(ending_deadlock(tx, cause, targets))
    if cause.status in UNDER_WAY:
        for attempt in stranded.of_instance(tx.db, cause.id):
            if attempt.stranded_on and not is_watched(attempt, tx.now):
                candidates.append(StartStandby(attempt.stranded_on))
        candidates.append(Remedy(Abandon(targets), "once you know that its host is down"))
    candidates += for_guarded_backfill(tx, cause)
    candidates += _for_status(tx, cause, targets)

    accepted: list[Advice] = []
    for advice in candidates:
        if any(_is_the_same(advice, earlier) for earlier in accepted):
            continue
        if not isinstance(advice, Remedy) or is_allowed(tx, advice.request):
            accepted.append(advice)
    return accepted


def _is_the_same(advice: Advice, other: Advice) -> bool:
    if isinstance(advice, Remedy) and isinstance(other, Remedy):
        return advice.request == other.request
    return advice == other


def _was_made_good(tx: Tx, cause: Instance) -> bool:
    """Say whether this is a scheduled instance that has ended, and whose slot a backfill has done."""
    if cause.kind != Kind.SCHEDULED or cause.standing or not cause.finished:
        return False
    standing = instances.answers(tx.db, cause.job_id, cause.slot, cause.slot, None).get(cause.slot)
    return standing is not None and standing.successful


def _for_status(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Advice]:
    match cause.status:
        case _ if could_run_again(cause) and (heir_id := heir_of(tx, cause)):
            yield from for_one_with_an_heir(tx, cause, targets, heir_id)
        case Status.FAILED | Status.ABNORMAL if has_met_a_changed_file(tx, cause):
            yield from for_changed_file(tx, cause, targets)
        case _ if cause.reason == Reason.WAIT_TIMEOUT:
            yield from for_wait_timeout(tx, cause, targets)
        case Status.FAILED if lacking := slots_lacking_a_part(tx, facts_on_rerun(tx, cause)):
            yield from for_lacking_part(tx, targets, lacking[0])
        case Status.FAILED if guarded := nodes_with_guarded_child(tx, cause):
            yield from for_guarded_children(tx, cause, targets, guarded)
        case Status.FAILED if alone := parts_without_company(tx, cause):
            yield from for_parts_without_company(tx, cause, targets, alone)
        case Status.FAILED | Status.CANCELED:
            if cause.reason == Reason.GUARDED:
                yield from for_guarded_run(tx, cause, targets)
            else:
                yield from reruns_with_set_up(tx, cause, targets)
            if owed := tuple(teardowns_to_run_first(tx, cause)):
                yield Remedy(Rerun(targets, only=owed), "to tear down what was set up, and no more")
                yield Remedy(Rerun(targets, skip=owed), "if what was set up is gone already")
            yield Remedy(Succeed(targets))
        case Status.ABNORMAL:
            yield forced_if_needed(tx, Retry(targets))
            yield forced_if_needed(tx, Continue(targets))
            yield Remedy(Succeed(targets))
        case Status.FROZEN:
            if thawing_with_job(tx, [cause]):
                yield Remedy(UnfreezeJobs(JobTargets((tx.job(cause.job_id).name,))))
            yield forced_if_needed(tx, Unfreeze(targets, run=cause.is_due(tx.now)))
        case Status.PAUSED:
            yield forced_if_needed(tx, Resume(targets))
        case Status.RUNNING:
            yield from while_running(tx, cause, targets)
        case _ if cause.finished and cause.run.stale:
            yield from reruns_of(tx, cause, with_downstream(tx, targets))
            yield Remedy(Ack(targets))
