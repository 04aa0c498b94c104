"""Which rerun would help an instance that has ended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from batchdeck.diagnosis.blockers import hold_name_for
from batchdeck.model.guards import repeats_in_words
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, Instance, Kind
from batchdeck.model.needs import NeededSlot, cancel_reason
from batchdeck.model.nodes import NODE_SUCCESSFUL
from batchdeck.model.parts import written_name
from batchdeck.model.refs import ref_of
from batchdeck.model.reruns import FROM_FIRST
from batchdeck.model.text import first_few, non_empty
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Advice, Remedy
from batchdeck.operations.queries.remedies.accepted import forced_rerun, is_allowed, plan_of
from batchdeck.operations.queries.remedies.stopped_upstream import for_stopped_upstream
from batchdeck.operations.request import Plan, subjects
from batchdeck.scheduling.guards import guarded_nodes
from batchdeck.scheduling.holds import holds_on_rerun
from batchdeck.scheduling.part_needs import only_skipped_checks
from batchdeck.scheduling.reruns import Rerunning, facts_on_rerun
from batchdeck.scheduling.set_ups_above import torn_down_above
from batchdeck.scheduling.teardowns import debtors_within
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import noun_for


def reruns_of(tx: Tx, cause: Instance, rerun: Rerun) -> Iterator[Remedy]:
    """Yield the rerun, with --force only if it is refused without and that passes over nothing else.

    Where the rerun would be canceled again, or forced past its upstream, that upstream's repair is advised.
    """
    ahead = facts_on_rerun(tx, cause)
    if cancel_reason(ahead.unmet_upstream()):
        yield from _repairs_of(tx, cause, rerun.targets, ahead.unmet())
    elif is_allowed(tx, rerun):
        yield from _repair_of_upstream(tx, ahead.unmet())
        yield Remedy(rerun, _holds_ahead_in_words(tx, cause))
    elif ahead.unmet():
        yield from _repairs_of(tx, cause, rerun.targets, ahead.unmet())
    elif cause.slot <= tx.now or cause.kind in (Kind.TRIGGERED, Kind.MANUAL, Kind.SUBJOB):
        yield from _sparing_guarded_work(tx, cause, rerun)
        yield _with_force(tx, cause, rerun)


def _sparing_guarded_work(tx: Tx, cause: Instance, rerun: Rerun) -> Iterator[Remedy]:
    """Yield the rerun without the guarded subjobs that have succeeded, if --force would repeat any."""
    if cause.successful:  # it is stale, and would stay so
        return
    guarded = _repeated_by_force(tx, rerun)
    succeeded = [state.name for state in tx.node_states(cause) if state.status in NODE_SUCCESSFUL]
    spared = [name for name in succeeded if name in guarded]
    in_part = set(guarded).difference(spared)
    spared += [name for name in succeeded if written_name(name) in in_part]
    if not spared:
        return
    sparing = replace(rerun, skip=tuple(spared))
    remedy = Remedy(sparing, "does not repeat the guarded work that has succeeded")
    if not is_allowed(tx, sparing):
        remedy = _with_force(tx, cause, sparing)
    if cause.run.stale and any(member.keeps_older_results(tx) for member in _forced_members(tx, sparing)):
        remedy = replace(remedy, caveat="; ".join(non_empty(remedy.caveat, "it stays stale")))
    yield remedy


def _with_force(tx: Tx, cause: Instance, rerun: Rerun) -> Remedy:
    guarded = _repeated_by_force(tx, rerun)
    return Remedy(forced_rerun(tx, cause, rerun), repeats_in_words(guarded) if guarded else "")


def _repeated_by_force(tx: Tx, rerun: Rerun) -> list[str]:
    """Return the guarded subjob nodes that it runs if forced."""
    members = _forced_members(tx, rerun)
    return [name for member in members for name in guarded_nodes(tx, member.instance, member.kept)]


def _forced_members(tx: Tx, rerun: Rerun) -> Sequence[Rerunning]:
    return subjects(plan_of(tx, replace(rerun, force=True)).changes)


def _holds_ahead_in_words(tx: Tx, cause: Instance) -> str:
    names = [hold_name_for(tx, cause, hold) for hold in holds_on_rerun(tx, cause)]
    if not names:
        return ""
    return f"waits for the hold {first_few(names)}"


def is_canceled_again(tx: Tx, cause: Instance, targets: Targets, advice: Advice) -> bool:
    """Say whether it is a rerun of the cause that its upstream would cancel, whichever nodes it names."""
    if not isinstance(advice, Remedy) or not isinstance(advice.request, Rerun):
        return False
    if advice.request.targets != targets or advice.request.force:
        return False
    return bool(cancel_reason(facts_on_rerun(tx, cause).unmet_upstream()))


def reruns_with_set_up(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield its rerun, or that of a parent which has torn down what it ran within."""
    torn_down = torn_down_above(tx, cause)
    if torn_down is None or not tx.actor.sees(tx.job(torn_down.by.job_id).project):
        yield from reruns_of(tx, cause, Rerun(targets))
        return
    parent = torn_down.by
    of_parent = Targets((ref_of(tx.job(parent.job_id), parent),))
    for remedy in reruns_of(tx, parent, Rerun(of_parent)):
        yield replace(remedy, caveat=remedy.caveat or "its parent has torn down, and sets up again")


def with_downstream(tx: Tx, targets: Targets) -> Rerun:
    """Return a rerun of the cause and of all below it that no `rerun:` guard protects."""
    rerun = Rerun(targets, downstream=True)
    if not is_allowed(tx, rerun):
        return Rerun(targets)  # it will need --force, which would lift the guards below it too
    plan = Plan(rerun)
    rerun.prepare(tx, plan)
    return replace(rerun, leave_out=tuple(str(refusal.id) for refusal in plan.refused if refusal.id))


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


def for_superseded_debtor(tx: Tx, cause: Instance) -> Iterator[Remedy]:
    """Yield what settles its teardowns, and leaves its slot to the instance that stands."""
    for debtor, owed in debtors_within(tx, cause):
        job = tx.job(debtor.job_id)
        rerun = Rerun(Targets((ref_of(job, debtor),)), only=tuple(owed))
        accepted = [request for request in (rerun, replace(rerun, force=True)) if is_allowed(tx, request)]
        if accepted and tx.actor.sees(job.project):
            yield Remedy(accepted[0], "to tear down what was set up, and no more")
    ack = Ack(Targets((ref_of(tx.job(cause.job_id), cause),)))
    if is_allowed(tx, ack):
        yield Remedy(ack, "if what was set up is gone already")


def for_wait_timeout(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    noun = noun_for(tx.definition(cause))
    for remedy in reruns_of(tx, cause, Rerun(targets)):
        yield remedy
        rerun = remedy.request
        if isinstance(rerun, Rerun) and rerun.targets == targets:
            yield Remedy(replace(rerun, wait_for_files=False, ignore_files=True), f"runs without the {noun}")


def for_lacking_part(tx: Tx, targets: Targets, slot: NeededSlot) -> Iterator[Remedy]:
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


def for_parts_without_company(
    tx: Tx, cause: Instance, targets: Targets, names: list[str]
) -> Iterator[Remedy]:
    yield from reruns_of(tx, cause, Rerun(targets, start=FROM_FIRST))
    yield Remedy(Rerun(targets, skip=tuple(names)), f"goes on without {first_few(names)}")
    yield Remedy(Succeed(targets))


def for_guarded_children(tx: Tx, cause: Instance, targets: Targets, names: list[str]) -> Iterator[Remedy]:
    """Yield first what does no guarded work a second time."""
    rerun = Rerun(targets)
    yield Remedy(rerun)  # accepted only once the guard no longer applies
    yield without_guarded(targets, names)
    yield Remedy(Succeed(targets))
    if not is_allowed(tx, rerun):
        yield from reruns_of(tx, cause, rerun)


def without_guarded(targets: Targets, names: list[str]) -> Remedy:
    return Remedy(Rerun(targets, skip=tuple(names)), "goes on without the guarded subjob")
