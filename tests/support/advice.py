"""The law for advice: what `why` advises is accepted, clears its cause, and forces no more than it must.

Each request is carried out in a transaction that is then rolled back, so the simulation goes on unchanged.
"""

from contextlib import contextmanager, suppress
from dataclasses import replace

from batchdeck.diagnosis.causes import blockers_of, stopped_slots
from batchdeck.model.blockers import blockers
from batchdeck.model.closing import owed_teardowns
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, RELEASED_FROM_NONE, SLOT_KINDS
from batchdeck.model.needs import cancel_reason
from batchdeck.operations.queries import why
from batchdeck.operations.queries.advice import Remedy
from batchdeck.operations.request import Plan
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.families import ancestors_of
from batchdeck.scheduling.file_heirs import owner_of_file
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.reruns import facts_on_rerun
from batchdeck.scheduling.runs import flow_of
from batchdeck.scheduling.teardowns import has_failed_teardown
from batchdeck.scheduling.versions import facts_on_return
from batchdeck.store import backfills, instances, nodes

_MOST_CAUSES = 2


class _RolledBack(Exception):
    pass


def check(world, ref, *, comparing=True):
    for cause in why.why(world.context, ref, comparing=comparing).causes[:_MOST_CAUSES]:
        requests = [remedy.request for remedy in cause.remedies if isinstance(remedy, Remedy)]
        for request in requests:
            with _rehearsal(world) as tx:
                _check_request(tx, cause.row.id, request)
        starts = [request for request in requests if request.action == "backfill start"]
        if starts:
            with _rehearsal(world) as tx:
                _check_backfills_together(tx, cause.row.id, starts)


@contextmanager
def _rehearsal(world):
    with suppress(_RolledBack), world.context.writing() as tx:
        yield tx
        raise _RolledBack


def _details(plan):
    return [change.detail for change in plan.changes]


def _has_met_new_contents(tx, instance_id):
    """A plan sees no file, so the plain request is accepted, and then fails as before."""
    reasons = [state.reason for state in nodes.states(tx.db, instance_id)]
    return "file_changed" in (instances.get(tx.db, instance_id).reason, *reasons)


def _check_request(tx, cause_id, request):
    advised = f"`{request.command()}` for {cause_id}"
    plan = _prepared(tx, request)
    assert _is_accepted(plan), f"{advised} is refused: {plan.refused}"
    if getattr(request, "force", False):
        plain = _prepared(tx, replace(request, force=False))
        # A plain stop is accepted during a teardown, but lets that run.
        ends_more = request.action == "stop" and _details(plain) != _details(plan)
        would_help = _is_accepted(plain) and not _has_met_new_contents(tx, cause_id)
        assert ends_more or not would_help, f"{advised} needs no --force"

    before = instances.get(tx.db, cause_id)
    stopped = _stopped(tx, before)
    changed_ids = [change.instance_id for change in plan.changes if change.instance_id]
    waived = {instance.id: _waived(tx, instance) for instance in instances.by_ids(tx.db, changed_ids)}
    if request.action == "rerun" and cause_id not in changed_ids:
        [before] = [other for other in _ways_to_rerun(tx, before) if other.id in changed_ids]
    kinds_before = _kinds(tx, before)

    request.carry_out(tx, plan.changes)

    after = instances.get(tx.db, before.id)
    assert _has_cleared(tx, request, before, after, kinds_before, stopped), f"{advised} clears nothing"
    for instance in instances.by_ids(tx.db, changed_ids):
        excess = _waived(tx, instance) - waived[instance.id] - _may_waive(request, stopped)
        assert not excess, f"{advised} also passes over {excess}"
    if request.action == "backfill start":
        made = {(change.job.id, change.slot) for change in plan.changes}
        assert made <= stopped, f"{advised} also runs {made - stopped}"


def _ways_to_rerun(tx, cause):
    """Return the runs above a subjob, and the upstream without which any could run again only by force."""
    above = ancestors_of(tx, cause)
    unmet = [slot for instance in (cause, *above) for slot in facts_on_rerun(tx, instance).unmet()]
    upstream = [slot.answer for slot in unmet if slot.answer]
    return list({instance.id: instance for instance in (*above, *upstream)}.values())


def _check_backfills_together(tx, cause_id, starts):
    """Slots that lie apart take a backfill each, and those must leave none out."""
    stopped = _stopped(tx, instances.get(tx.db, cause_id))
    for request in starts:
        request.carry_out(tx, _prepared(tx, request).changes)
    job_ids = {tx.job(request.spec.job).id for request in starts}
    for job_id, at in stopped:
        if job_id in job_ids and at <= tx.now:
            assert instances.in_range(tx.db, job_id, at, at), f"the backfills for {cause_id} leave out {at}"


def _prepared(tx, request):
    plan = Plan(request)
    request.prepare(tx, plan)
    return plan


def _is_accepted(plan):
    return bool(plan.changes) and not plan.refused


def _kinds(tx, instance):
    return {blocker.kind for blocker in blockers_of(tx, instance)}


def _stopped(tx, instance):
    """The slots that it lacks, or would lack if it ran again, because their job was stopped."""
    ahead = [StoredFacts(tx, instance)]
    if instance.reason in CANCELED_BY_UPSTREAM:  # it comes back by its stored needs, then takes the latest
        ahead.append(facts_on_return(tx, instance))
    elif instance.finished:
        ahead = [facts_on_rerun(tx, instance)]
    return {(slot.need.upstream_id, slot.at) for facts in ahead for slot in stopped_slots(blockers(facts))}


def _without_waivers(instance):
    run = replace(
        instance.run, ignore_time=False, ignore_upstream=False, ignore_wait=False, released=RELEASED_FROM_NONE
    )
    return replace(instance, run=run)


def _obstacles(tx, instance):
    found = set()
    for blocker in blockers(StoredFacts(tx, instance)):
        found |= {(slot.need.upstream_id, slot.at) for slot in blocker.slots} or {blocker.kind.value}
    return found


def _waived(tx, instance):
    """What would hold its run back, had no operator said otherwise."""
    if instance.finished and instance.kind == "backfill":  # its --ignore-upstream outlasts a rerun's batch
        instance = replace(instance, run=replace(instance.run, batch_id=None))
    return _obstacles(tx, _without_waivers(instance)) - _obstacles(tx, instance)


def _may_waive(request, stopped):
    """Only what will never come may be passed over: a stopped job's slot, or a file that it names."""
    if getattr(request, "ignore_files", False):
        return {"file"}
    return stopped if request.action == "release" else set()


def _has_cleared(tx, request, before, after, kinds_before, stopped):
    gone = kinds_before - _kinds(tx, after)
    match request.action:
        case "engine resume":
            return not tx.state.is_paused(after.resource_group)
        case "job resume":
            return "job_paused" in gone and after.status == "waiting"
        case "hold lift":
            return not holds_on(tx, after)
        case "confirm":
            return "confirm" in gone
        case "release" if request.ignore_files:
            return "file" in gone
        case "release":
            return bool(stopped) and not _stopped(tx, after) and _stays_waiting(tx, after)
        case "job start":
            return _stopped(tx, after) < stopped
        case "backfill start":
            job_id = tx.job(request.spec.job).id
            passed = [at for upstream_id, at in stopped if upstream_id == job_id and at <= tx.now]
            return any(instances.in_range(tx.db, job_id, at, at) for at in passed)
        case "backfill stop":
            return not backfills.waiting_members(tx.db, before.backfill_id, 1)
        case "rerun":
            may_stay_stale = bool(request.only or request.skip)  # to tear down, or to spare guarded work
            return before.finished and (may_stay_stale or not after.run.stale) and _stays_waiting(tx, after)
        case "unfreeze" | "job unfreeze":
            return after.status == "waiting"
        case "succeed":
            return "forced_success" in (after.status, after.run.ending)
        case "stop":
            spares_a_teardown = request.force and _teardown_goes_on(tx, after)
            return _is_stopped(tx, before, after) and not spares_a_teardown
        case "abandon":
            return not any(attempt.stranded_on for attempt in _open_tries(tx, after))
        case "retry" | "continue":
            return after.status != "abnormal"
        case "resume":
            return after.status != "paused"
        case "node resume":
            paused = {state.name for state in nodes.states(tx.db, after.id) if state.status == "paused"}
            return paused.isdisjoint(request.nodes)
        case "expedite":
            return after.run.expedited and not before.run.expedited
        case "ack" if not before.successful:  # a later instance has its file, or its slot
            is_superseded = before.kind in SLOT_KINDS and not before.standing
            return (is_superseded or bool(owner_of_file(tx, before))) and after.acked
        case "ack":
            return before.run.stale and not after.run.stale
    raise AssertionError(f"the law does not know what `{request.command()}` is meant to clear")


def _is_stopped(tx, before, after):
    if before.run.ending == "failed":  # `max_runtime` came first
        return "failed" in (after.status, after.run.ending)
    if after.status == "failed":
        return has_failed_teardown(tx, after)
    return "canceled" in (after.status, after.run.ending)


def _teardown_goes_on(tx, instance):
    flow = flow_of(tx, instance)
    return any(flow.states[name].reason != "stopped" for name in owed_teardowns(flow))


def _open_tries(tx, instance):
    return [attempt for attempt in nodes.tries_of(tx.db, instance.id) if not attempt.ended_at]


def _stays_waiting(tx, instance):
    """Whether the engine's next look will leave it to run, rather than cancel it again."""
    return instance.status == "waiting" and not cancel_reason(StoredFacts(tx, instance).unmet_upstream())
