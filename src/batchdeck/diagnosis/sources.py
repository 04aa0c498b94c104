"""`after` triggers in words: what they wait for, what holds them, and what a request does to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from batchdeck.diagnosis.effects.parents import with_parents
from batchdeck.diagnosis.names import name_of, names_of
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.sources import Source, are_ready
from batchdeck.model.text import elsewhere, first_few, non_empty
from batchdeck.model.times import stamp
from batchdeck.scheduling.best_endings import at_its_best
from batchdeck.scheduling.families import ancestors_of
from batchdeck.scheduling.source_subjobs import serves_a_backfill, sources_called_by, successes_below
from batchdeck.scheduling.sources import followers_below, followers_of, has_forced_success, sources_of
from batchdeck.scheduling.supposing import SupposedTx, Supposition, as_stopped_with_its_job
from batchdeck.store import instances, sources
from batchdeck.store.transactions import Tx

_HOW_IT_HOLDS = {
    Status.SUCCESS: "succeeded with a node left undone",
    Status.FAILED: "failed",
    Status.CANCELED: "was stopped",
    Status.FORCED_SUCCESS: "was only forced to succeed",
    Status.FAILURE_IGNORED: "ignored a failure",
}


def jobs_in_words(tx: Tx, jobs: Sequence[JobRecord]) -> str:
    seen = [job.name for job in jobs if tx.actor.sees(job.project)]
    return " and ".join(non_empty(first_few(seen), elsewhere(len(jobs) - len(seen), "job")))


def awaited_sources(tx: Tx, job: JobRecord) -> str:
    """Return "a new success of rates (none yet); orders has a new success". It follows "waits for"."""
    standing = sources_of(tx, job)
    if are_ready(standing):
        return "room among its waiting instances"
    lacking = [tx.job(source.job_id) for source in standing if not source.success]
    ready = [tx.job(source.job_id) for source in standing if source.success]
    holders = [_holder_in_words(tx, source.holder) for source in standing if source.holder]
    if holders:
        parts = [jobs_in_words(tx, lacking), f"held: {first_few(holders)}"]
    else:
        fired_at = sources.last_firing_at(tx.db, job.id)
        since = f"since {stamp(fired_at, job.zone)}" if fired_at else "yet"
        parts = [f"a new success of {jobs_in_words(tx, lacking)} (none {since})"]
    if ready:
        parts.append(f"{jobs_in_words(tx, ready)} {'has' if len(ready) == 1 else 'have'} a new success")
    return "; ".join(parts)


def _holder_in_words(tx: Tx, holder: Instance) -> str:
    if not tx.actor.sees(tx.job(holder.job_id).project):
        return "an instance in another project"
    return f"{name_of(tx, holder)} {_HOW_IT_HOLDS.get(holder.status, f'is {holder.status}')}"


def triggers_held_by(tx: Tx, instance: Instance) -> str:
    """Return "holds the trigger of report", or nothing. A parent answers for its subjobs, as in `triage`."""
    if not tx.followers():
        return ""
    suspects = [each for each in (instance, *_subjobs_below(tx, instance)) if _may_hold(tx, each)]
    followers = map(tx.job, sorted(followers_of(tx, suspects)))
    held = [job for job in followers if job.takes_events and _is_held_by(sources_of(tx, job), suspects)]
    return f"holds the trigger of {jobs_in_words(tx, held)}" if held else ""


def _may_hold(tx: Tx, instance: Instance) -> bool:
    if not followers_of(tx, [instance]):
        return False
    return instance.status != Status.SUCCESS or has_forced_success(tx, instance)


def _subjobs_below(tx: Tx, parent: Instance) -> Iterator[Instance]:
    """Yield its subjobs at any depth, as far as they may lead to a source that did not succeed."""
    if not sources_called_by(tx, tx.latest_definition(parent)):
        return
    if parent.status != Status.SUCCESS or has_forced_success(tx, parent):
        for child in instances.children(tx.db, parent.id):
            yield child
            yield from _subjobs_below(tx, child)


def _is_held_by(standing: Sequence[Source], suspects: Sequence[Instance]) -> bool:
    holders = {(source.job_id, source.holder.id) for source in standing if source.holder}
    return any((instance.job_id, instance.id) in holders for instance in suspects)


def notes_on_triggers(tx: Tx, supposition: Supposition) -> Iterator[str]:
    """Say which triggers a request fires, at once or on success, and which it leaves held."""
    if not tx.followers():
        return
    supposition = with_parents(tx, supposition)
    supposed = SupposedTx(tx, supposition)
    gone = [as_stopped_with_its_job(instance) for instance in supposition.dropped]
    changed = [_as_triggers_see_it(supposed, each) for each in _last_of_each([*supposition.changed, *gone])]
    hoped_for = [replace(instance, status=Status.SUCCESS) for instance in supposition.going_ahead]
    successes = [_as_triggers_see_it(supposed, instance) for instance in hoped_for]
    live = [instance for instance in supposition.going_ahead if not serves_a_backfill(tx, instance)]
    successes += successes_below(supposed, live)
    # Their statuses say all by now, and one that stands for its repeat still has its old nodes.
    without_nodes = {instance.id: () for instance in successes}
    ended = SupposedTx(tx, replace(supposition, nodes={**supposition.nodes, **without_nodes}))
    spoilt = _past_a_real_success(supposed, supposition)
    job_ids = followers_of(tx, [*changed, *successes, *spoilt]) | {job.id for job in supposition.jobs}
    job_ids |= followers_below(supposed, [*changed, *successes])
    halted = [instance for instance in changed if instance.finished or instance.status == Status.FROZEN]
    halted += spoilt
    held_later = followers_of(tx, [instance for instance in spoilt if not instance.is_due(tx.now)])

    fired, on_success, held = [], [], []
    overtaken: list[Instance] = []
    for job in map(supposed.job, sorted(job_ids)):
        if not job.takes_events or not supposed.definition(job).sources:
            continue
        afterwards = sources_of(supposed, job, changed)
        if are_ready(afterwards):
            fired.append(job)
            continue
        at_last = afterwards
        if successes:
            at_last = sources_of(ended, job, _last_of_each([*changed, *successes]))
        if are_ready(at_last):
            on_success.append(job)
            overtaken += _overtaken(sources_of(tx, job), at_last, successes)
        elif _is_held_by(afterwards, halted) or _is_held_by(at_last, successes) or job.id in held_later:
            held.append(job)
    if fired:
        yield f"This fires the trigger of {jobs_in_words(tx, fired)}."
    if on_success:
        yield f"On success, this fires the trigger of {jobs_in_words(tx, on_success)}."
    if overtaken:
        yield f"It shares that one firing with {names_of(tx, _last_of_each(overtaken))}, not yet ended."
    if held:
        yield f"This holds the trigger of {jobs_in_words(tx, held)} until there is a real success."


def _past_a_real_success(tx: SupposedTx, supposition: Supposition) -> list[Instance]:
    """Return the unfinished sources that the new states of their nodes, or a subjob's, keep from one."""
    altered = instances.by_ids(tx.db, sorted(supposition.nodes))
    above = [parent for instance in altered for parent in ancestors_of(tx, instance)]
    return [
        instance
        for instance in map(tx.supposed, [*altered, *above])
        if followers_of(tx, [instance])
        and not instance.finished
        and at_its_best(tx, instance, tx.node_states(instance)).status != Status.SUCCESS
    ]


def _as_triggers_see_it(tx: Tx, instance: Instance) -> Instance:
    """Return a source's supposed success with the status that its nodes and subjobs allow."""
    if instance.status != Status.SUCCESS or not followers_of(tx, [instance]):
        return instance
    return at_its_best(tx, instance, tx.node_states(instance))


def _overtaken(now: Sequence[Source], at_last: Sequence[Source], own: Sequence[Instance]) -> list[Instance]:
    """Return the unfinished instances that would have fired the trigger, and are no longer the newest."""
    still_counting = {instance.id for instance in own} | {each.success.id for each in at_last if each.success}
    holders = [source.holder for source in now if source.holder]
    return [holder for holder in holders if not holder.finished and holder.id not in still_counting]


def _last_of_each(found: Sequence[Instance]) -> list[Instance]:
    return list({(instance.id, instance.job_id, instance.slot): instance for instance in found}.values())
