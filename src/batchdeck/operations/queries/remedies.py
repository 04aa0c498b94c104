"""What would clear a root cause: requests that would be accepted, and things to do outside Batchdeck."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from batchdeck.diagnosis.causes import blockers_of
from batchdeck.diagnosis.deadlocks import deadlock_of
from batchdeck.diagnosis.unwatched import lacks_only_a_look
from batchdeck.diagnosis.waits import awaited
from batchdeck.executors.workers import lacks_workers
from batchdeck.model.blockers import Blocker
from batchdeck.model.errors import InvalidInput
from batchdeck.model.holds import Hold
from batchdeck.model.instances import (
    CANCELED_BY_UPSTREAM,
    UNDER_WAY,
    BlockerKind,
    Instance,
    Kind,
    Reason,
    Status,
)
from batchdeck.model.needs import NeededSlot, cancel_reason
from batchdeck.model.nodes import NodeReason, NodeStatus
from batchdeck.model.parts import written_name
from batchdeck.model.people import Actor
from batchdeck.model.policies import Catchup
from batchdeck.model.refs import ref_of
from batchdeck.model.reruns import FROM_FIRST
from batchdeck.model.text import first_few
from batchdeck.operations.changes.adjustments import Ack, Confirm, Expedite, Release
from batchdeck.operations.changes.engine import ResumeEngine
from batchdeck.operations.changes.freezes import Unfreeze
from batchdeck.operations.changes.holds import LiftHolds
from batchdeck.operations.changes.instances import Continue, Resume, Retry, Stop, Succeed
from batchdeck.operations.changes.job_states import ResumeJobs, UnfreezeJobs
from batchdeck.operations.changes.nodes import ResumeNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.stranded import Abandon
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.queries.advice import Advice, Deliver, Remedy, StartStandby, StartWorker
from batchdeck.operations.queries.guarded_backfills import for_guarded_backfill
from batchdeck.operations.queries.stopped_upstream import for_stopped_upstream
from batchdeck.operations.request import Plan, Request
from batchdeck.scheduling.deciding import is_missed
from batchdeck.scheduling.families import topmost
from batchdeck.scheduling.file_heirs import heir_of, is_done_with_file, owner_of_file
from batchdeck.scheduling.guards import guarded_nodes
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.jobs import thawing_with_job
from batchdeck.scheduling.part_needs import only_skipped_checks, slots_lacking_a_part
from batchdeck.scheduling.places import groups_awaited, queues_of
from batchdeck.scheduling.presence import is_watched
from batchdeck.scheduling.reported_parts import parts_without_company
from batchdeck.scheduling.reruns import facts_on_rerun
from batchdeck.scheduling.runs import flow_of, running_children
from batchdeck.scheduling.set_ups_above import torn_down_above
from batchdeck.scheduling.subjobs import nodes_with_guarded_child, teardowns_to_run_first
from batchdeck.scheduling.teardowns import debtors_within, is_part_of_a_teardown, is_superseded_debtor
from batchdeck.scheduling.versions import unmet_ahead
from batchdeck.scheduling.waits import has_seen_targets
from batchdeck.store import hangs, instances, nodes, stranded
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import noun_for

_TAKING_TIME = (BlockerKind.TIME, BlockerKind.HOLD, BlockerKind.UPSTREAM, BlockerKind.PAST, BlockerKind.TURN)
_HALTED = (Status.FAILED, Status.CANCELED, Status.ABNORMAL, Status.PAUSED)
_LOOKED_FOR_LAST = (BlockerKind.WAIT_FOR, BlockerKind.RESOURCES)


def remedies(tx: Tx, cause: Instance) -> list[Advice]:
    """Return what would clear the cause, the likeliest first. No request among them would be refused.

    None passes over what will come by itself, such as a slot that is not due.
    The reader's role is left out of account: someone who may only look can pass the command on.
    """
    targets = Targets((ref_of(tx.job(cause.job_id), cause),))
    found = _accepted_advice(tx, cause, targets)
    return [advice for advice in found if not _is_canceled_again(tx, cause, targets, advice)]


def _is_canceled_again(tx: Tx, cause: Instance, targets: Targets, advice: Advice) -> bool:
    """Say whether it is a rerun of the cause that its upstream would cancel, whichever nodes it names."""
    if not isinstance(advice, Remedy) or not isinstance(advice.request, Rerun):
        return False
    if advice.request.targets != targets or advice.request.force:
        return False
    return bool(cancel_reason(facts_on_rerun(tx, cause).unmet_upstream()))


def _accepted_advice(tx: Tx, cause: Instance, targets: Targets) -> list[Advice]:
    if is_superseded_debtor(tx, cause):
        return list(_for_superseded_debtor(tx, cause))
    if _was_made_good(tx, cause):
        return []
    candidates: list[Advice] = []
    found = blockers_of(tx, cause)
    if found:
        candidates += for_stopped_upstream(tx, cause, targets, unmet_ahead(tx, cause))
    for blocker in _worth_clearing(found):
        candidates += _for_blocker(tx, cause, targets, blocker)
    if deadlock_of(tx, cause):
        candidates.append(_ending_deadlock(tx, cause, targets))
    if cause.status in UNDER_WAY:
        for attempt in stranded.of_instance(tx.db, cause.id):
            if attempt.stranded_on and not is_watched(attempt, tx.now):
                candidates.append(StartStandby(attempt.stranded_on))
        candidates.append(Remedy(Abandon(targets), "once you know that its host is down"))
    candidates += for_guarded_backfill(tx, cause)
    candidates += _for_status(tx, cause, targets)

    accepted: list[Advice] = []
    for advice in candidates:
        if advice in accepted:
            continue
        if not isinstance(advice, Remedy) or _is_allowed(tx, advice.request):
            accepted.append(advice)
    return accepted


def _for_superseded_debtor(tx: Tx, cause: Instance) -> Iterator[Remedy]:
    """Yield what settles its teardowns, and leaves its slot to the instance that stands."""
    for debtor, owed in debtors_within(tx, cause):
        job = tx.job(debtor.job_id)
        rerun = Rerun(Targets((ref_of(job, debtor),)), only=tuple(owed))
        accepted = [request for request in (rerun, replace(rerun, force=True)) if _is_allowed(tx, request)]
        if accepted and tx.actor.sees(job.project):
            yield Remedy(accepted[0], "to tear down what was set up, and no more")
    ack = Ack(Targets((ref_of(tx.job(cause.job_id), cause),)))
    if _is_allowed(tx, ack):
        yield Remedy(ack, "if what was set up is gone already")


def _was_made_good(tx: Tx, cause: Instance) -> bool:
    """Say whether this is a scheduled instance that has ended, and whose slot a backfill has done."""
    if cause.kind != Kind.SCHEDULED or cause.standing or not cause.finished:
        return False
    standing = instances.answers(tx.db, cause.job_id, cause.slot, cause.slot, None).get(cause.slot)
    return standing is not None and standing.successful


def _is_allowed(tx: Tx, request: Request) -> bool:
    """Ask the request itself."""
    if isinstance(request, Rerun):  # to prepare it would walk all its downstream
        request = replace(request, downstream=False, leave_out=())
    plan = Plan(request)
    try:
        request.prepare(replace(tx, actor=Actor(tx.actor.name)), plan)
    except InvalidInput:  # how a request is refused as a whole, such as a backfill of a date yet to come
        return False
    return bool(plan.changes) and not plan.refused


def _worth_clearing(found: Sequence[Blocker]) -> list[Blocker]:
    """Drop a file and a place while it waits for its time, upstream or turn, as they may yet come."""
    if any(blocker.kind in _TAKING_TIME for blocker in found):
        return [blocker for blocker in found if blocker.kind not in _LOOKED_FOR_LAST]
    return list(found)


def _for_blocker(tx: Tx, cause: Instance, targets: Targets, blocker: Blocker) -> Iterator[Remedy]:
    match blocker.kind:
        case BlockerKind.ENGINE_PAUSED:
            yield Remedy(ResumeEngine(tx.state.paused_alone(cause.resource_group)))
        case BlockerKind.JOB_PAUSED:
            yield _resuming(tx, cause)
        case BlockerKind.HOLD:
            yield _lifting(blocker.holds)
        case BlockerKind.CONFIRM:
            yield Remedy(Confirm(targets))
        case BlockerKind.WAIT_FOR if not lacks_only_a_look(tx, replace(cause, waiting_for=blocker.kind)):
            yield _without_waiting(tx, cause, targets)
        case BlockerKind.RESOURCES:
            of_nodes = [group for group in groups_awaited(tx, cause) if group != cause.resource_group]
            paused = [group for group in of_nodes if tx.state.paused_alone(group)]
            if paused:
                yield Remedy(ResumeEngine(paused[0]))
            elif not cause.run.expedited:
                yield Remedy(Expedite(targets))


def _ending_deadlock(tx: Tx, holder: Instance, targets: Targets) -> Remedy:
    if _is_tearing_down(tx, holder):
        return Remedy(Stop(targets, force=True), "ends the deadlock; what was set up may stay")
    return Remedy(Stop(targets), "one stop ends the deadlock; rerun it afterwards")


def _lifting(holds: Sequence[Hold]) -> Remedy:
    return Remedy(LiftHolds(tuple(hold.name for hold in holds)), "frees all else that is held, too")


def _resuming(tx: Tx, cause: Instance) -> Remedy:
    """Return the way to resume the cause's job that does not give the cause up as missed."""
    job = tx.job(cause.job_id)
    resume = ResumeJobs(JobTargets((job.name,)))
    schedule = tx.schedule_of(job)
    if schedule and cause.is_overdue(tx.now) and is_missed(job, schedule, cause, schedule.catchup, tx.now):
        return Remedy(replace(resume, catchup=Catchup.ALL), "its own `catchup` would give up this slot")
    return Remedy(resume)


def _for_status(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Advice]:
    match cause.status:
        case _ if _could_run_again(cause) and (heir_id := _heir_in_the_way(tx, cause, targets)):
            yield from _for_one_with_an_heir(tx, cause, targets, heir_id)
        case Status.FAILED | Status.ABNORMAL if _has_met_a_changed_file(tx, cause):
            yield from _for_changed_file(tx, cause, targets)
        case _ if cause.reason == Reason.WAIT_TIMEOUT:
            yield from _for_wait_timeout(tx, cause, targets)
        case Status.FAILED if lacking := slots_lacking_a_part(tx, facts_on_rerun(tx, cause)):
            yield from _for_lacking_part(tx, targets, lacking[0])
        case Status.FAILED if guarded := nodes_with_guarded_child(tx, cause):
            yield from _for_guarded_children(tx, cause, targets, guarded)
        case Status.FAILED if alone := parts_without_company(tx, cause):
            yield from _for_parts_without_company(tx, cause, targets, alone)
        case Status.FAILED | Status.CANCELED:
            if cause.reason == Reason.GUARDED and (guarded := guarded_nodes(tx, cause)):
                yield _without_guarded(targets, guarded)
            yield from _reruns_with_set_up(tx, cause, targets)
            if owed := tuple(teardowns_to_run_first(tx, cause)):
                yield Remedy(Rerun(targets, only=owed), "to tear down what was set up, and no more")
                yield Remedy(Rerun(targets, skip=owed), "if what was set up is gone already")
            yield Remedy(Succeed(targets))
        case Status.ABNORMAL:
            yield _forced_if_needed(tx, Retry(targets))
            yield _forced_if_needed(tx, Continue(targets))
            yield Remedy(Succeed(targets))
        case Status.FROZEN:
            if thawing_with_job(tx, [cause]):
                yield Remedy(UnfreezeJobs(JobTargets((tx.job(cause.job_id).name,))))
            yield _forced_if_needed(tx, Unfreeze(targets, run=cause.is_due(tx.now)))
        case Status.PAUSED:
            yield _forced_if_needed(tx, Resume(targets))
        case Status.RUNNING:
            yield from _while_running(tx, cause, targets)
        case _ if cause.run.stale:
            yield from _reruns(tx, cause, _with_downstream(tx, targets))
            yield Remedy(Ack(targets))


def _could_run_again(cause: Instance) -> bool:
    return cause.status in _HALTED or (cause.finished and cause.run.stale)


def _heir_in_the_way(tx: Tx, cause: Instance, targets: Targets) -> int | None:
    heir_id = heir_of(tx, cause)
    if heir_id is None or not is_done_with_file(tx, cause):
        return heir_id
    if cause.finished and not _is_allowed(tx, Rerun(targets)):  # after a deploy, it may start from first
        return heir_id
    return None


def _for_one_with_an_heir(tx: Tx, cause: Instance, targets: Targets, heir_id: int) -> Iterator[Remedy]:
    yield Remedy(_leaving_it(cause, targets), f"instance {heir_id} stands for its file now")
    if cause.finished and (owed := tuple(teardowns_to_run_first(tx, cause))):
        yield Remedy(Rerun(targets, only=owed), "to tear down what was set up, and no more")
    yield Remedy(Succeed(targets))
    yield from _going_on_regardless(tx, cause, targets)


def _going_on_regardless(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield the way on for a run that has got part way, and so may have taken its file away unseen."""
    has_done_work = any(state.holds_work for state in nodes.states(tx.db, cause.id))
    if cause.successful or not (has_done_work or cause.parent_id):
        return
    request: Rerun | Resume | Retry = Retry(targets)
    if cause.finished:
        request = Rerun(targets)
    elif cause.status == Status.PAUSED:
        request = Resume(targets)
    if not _is_allowed(tx, request):
        caution = "only if no node that it runs reads the file, which is now a newer one"
        yield Remedy(replace(request, force=True), caution)


def _has_met_a_changed_file(tx: Tx, cause: Instance) -> bool:
    if cause.reason == Reason.FILE_CHANGED:
        return True
    states = nodes.states(tx.db, cause.id) if owner_of_file(tx, cause) else []
    return any(state.reason == NodeReason.FILE_CHANGED for state in states)


def _for_changed_file(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield what helps while the new contents have not fired."""
    owner = topmost(tx, cause)
    if owner.finished and tx.actor.sees(tx.job(owner.job_id).project):
        whole = Rerun(Targets((ref_of(tx.job(owner.job_id), owner),)), start=FROM_FIRST)
        yield Remedy(whole, "loads the new contents, which then do not fire")
    yield Remedy(_leaving_it(cause, targets), "to leave the new contents to a new instance")


def _leaving_it(cause: Instance, targets: Targets) -> Stop | Ack:
    """A halted run must end. After an `ack` it would keep its locks, and never tear down."""
    if cause.status in UNDER_WAY:
        return Stop(targets)
    return Ack(targets)


def _for_lacking_part(tx: Tx, targets: Targets, slot: NeededSlot) -> Iterator[Remedy]:
    """Yield what helps where a plain rerun would fail again."""
    job = tx.job(slot.need.upstream_id)
    if slot.answer and tx.actor.sees(job.project):
        part = slot.need.node
        upstream = Targets((ref_of(job, slot.answer),))
        checks = only_skipped_checks(tx, slot.answer, part)
        if checks:
            rerun = Rerun(upstream, only=tuple(checks))
        elif tx.node_state(slot.answer, part).is_reported:
            rerun = Rerun(upstream, start=part)
        else:
            rerun = Rerun(upstream, start=written_name(part))
        yield Remedy(rerun, f"once it can pass {part}; then rerun this one")
    yield Remedy(Rerun(targets, force=True), f"runs without {slot.need.node}")
    yield Remedy(Succeed(targets))


def _for_parts_without_company(
    tx: Tx, cause: Instance, targets: Targets, names: list[str]
) -> Iterator[Remedy]:
    yield from _reruns(tx, cause, Rerun(targets, start=FROM_FIRST))
    yield Remedy(Rerun(targets, skip=tuple(names)), f"goes on without {first_few(names)}")
    yield Remedy(Succeed(targets))


def _for_guarded_children(tx: Tx, cause: Instance, targets: Targets, names: list[str]) -> Iterator[Remedy]:
    """Yield first what does no guarded work a second time."""
    rerun = Rerun(targets)
    yield Remedy(rerun)  # accepted only once the guard no longer applies
    yield _without_guarded(targets, names)
    yield Remedy(Succeed(targets))
    if not _is_allowed(tx, rerun):
        for remedy in _reruns(tx, cause, rerun):
            if isinstance(remedy.request, Rerun) and remedy.request.force:
                yield Remedy(remedy.request, "runs the guarded subjob again")
            else:
                yield remedy


def _without_guarded(targets: Targets, names: list[str]) -> Remedy:
    return Remedy(Rerun(targets, skip=tuple(names)), "goes on without the guarded subjob")


def _forced_if_needed(tx: Tx, request: Retry | Unfreeze | Continue | Resume | ResumeNode) -> Remedy:
    if _is_allowed(tx, request):
        return Remedy(request)
    return Remedy(replace(request, force=True), "passes a freeze or a `rerun:` guard")


def _without_waiting(tx: Tx, cause: Instance, targets: Targets) -> Remedy:
    release = Release(targets, ignore_files=True)
    missing = awaited(tx, cause)
    if all(target.path for target in missing):
        return Remedy(release, alternative=Deliver(missing))
    return Remedy(release, "runs without waiting")


def _for_wait_timeout(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    noun = noun_for(tx.definition(cause))
    for remedy in _reruns(tx, cause, Rerun(targets)):
        yield remedy
        rerun = remedy.request
        if isinstance(rerun, Rerun) and rerun.targets == targets:
            yield Remedy(replace(rerun, wait_for_files=False, ignore_files=True), f"runs without the {noun}")


def _while_running(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Advice]:
    for state in nodes.states(tx.db, cause.id):
        if state.status == NodeStatus.PAUSED:
            yield _forced_if_needed(tx, ResumeNode(targets, (state.name,)))
    paused = [group for group in queues_of(cause) if tx.state.is_paused(group)]
    if cause.watch.queued and paused:
        yield Remedy(ResumeEngine(tx.state.paused_alone(paused[0])))
    if cause.waiting_for == BlockerKind.HOLD:
        yield _lifting(holds_on(tx, cause))
    in_use = {attempt.resource_group for attempt in nodes.tries_of(tx.db, cause.id) if not attempt.ended_at}
    for group in sorted(in_use or queues_of(cause)):
        if lacks_workers(tx, group):
            yield StartWorker(group)
    may_hang = cause.is_slow(tx.now) or hangs.kinds_held_up(tx.db, cause, tx.now)
    if may_hang and not deadlock_of(tx, cause):  # which has this advice already
        yield Remedy(Stop(targets))
    if (may_hang or cause.run.ending) and _is_tearing_down(tx, cause):
        yield Remedy(Stop(targets, force=True), "if the teardown hangs; what was set up may stay")
    if cause.watch.queued and not paused and not cause.run.expedited:
        yield Remedy(Expedite(targets))


def _is_tearing_down(tx: Tx, instance: Instance) -> bool:
    """Say whether it runs a teardown, or is one. A plain stop does not end that."""
    graph = tx.written_graph_of(instance)
    if graph.may_tear_down:
        flow = flow_of(tx, instance)
        if graph.teardown_names.intersection(flow.named(NodeStatus.RUNNING, NodeStatus.RETRYING)):
            return True
        if any(_is_tearing_down(tx, child) for child in running_children(tx, instance)):
            return True
    return is_part_of_a_teardown(tx, instance)


def _with_downstream(tx: Tx, targets: Targets) -> Rerun:
    """Return a rerun of the cause and of all below it that no `rerun:` guard protects."""
    rerun = Rerun(targets, downstream=True)
    if not _is_allowed(tx, rerun):
        return Rerun(targets)  # it will need --force, which would lift the guards below it too
    plan = Plan(rerun)
    rerun.prepare(tx, plan)
    return replace(rerun, leave_out=tuple(str(refusal.id) for refusal in plan.refused if refusal.id))


def _reruns_with_set_up(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield its rerun, or that of a parent which has torn down what it ran within."""
    torn_down = torn_down_above(tx, cause)
    if torn_down is None or not tx.actor.sees(tx.job(torn_down.by.job_id).project):
        yield from _reruns(tx, cause, Rerun(targets))
        return
    parent = torn_down.by
    of_parent = Targets((ref_of(tx.job(parent.job_id), parent),))
    for remedy in _reruns(tx, parent, Rerun(of_parent)):
        yield replace(remedy, caveat=remedy.caveat or "its parent has torn down, and sets up again")


def _reruns(tx: Tx, cause: Instance, rerun: Rerun) -> Iterator[Remedy]:
    """Yield the rerun, with --force only if it is refused without and that passes over nothing else.

    Where the rerun would be canceled again, or forced past its upstream, that upstream's repair is advised.
    """
    ahead = facts_on_rerun(tx, cause)
    if cancel_reason(ahead.unmet_upstream()):
        yield from _repairs_of(tx, cause, rerun.targets, ahead.unmet())
    elif _is_allowed(tx, rerun):
        yield from _repair_of_upstream(tx, ahead.unmet())
        yield Remedy(rerun)
    elif ahead.unmet():
        yield from _repairs_of(tx, cause, rerun.targets, ahead.unmet())
    elif cause.slot <= tx.now or cause.kind in (Kind.TRIGGERED, Kind.MANUAL, Kind.SUBJOB):
        must_wait = bool(tx.latest_definition(cause).wait_for) and not has_seen_targets(tx, cause)
        yield Remedy(replace(rerun, force=True, wait_for_files=must_wait))


def _repairs_of(tx: Tx, cause: Instance, targets: Targets, unmet: Sequence[NeededSlot]) -> Iterator[Remedy]:
    if cause.reason not in CANCELED_BY_UPSTREAM:  # which has this advice already, for its blockers
        yield from for_stopped_upstream(tx, cause, targets, unmet)
    yield from _repair_of_upstream(tx, unmet)


def _repair_of_upstream(tx: Tx, unmet: Sequence[NeededSlot]) -> Iterator[Remedy]:
    upstream = next((slot.answer for slot in unmet if slot.answer and slot.answer.finished), None)
    if upstream is None or not tx.actor.sees(tx.job(upstream.job_id).project):
        return
    if not cancel_reason(facts_on_rerun(tx, upstream).unmet_upstream()):
        its_rerun = Rerun(Targets((ref_of(tx.job(upstream.job_id), upstream),)))
        yield Remedy(its_rerun, "its upstream must succeed first")
