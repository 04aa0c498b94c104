"""Putting finished instances back to waiting, all in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from batchdeck.model.backfills import Batch
from batchdeck.model.instances import SLOT_KINDS, Instance, Kind, Run, Status
from batchdeck.model.needs import Link, Need
from batchdeck.model.nodes import NodeState
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.reruns import WaitChoice, ignores_wait
from batchdeck.model.times import DAY
from batchdeck.scheduling.dependencies import needs_of, resolve, slot_of
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import backfills, history, instances, needs, nodes
from batchdeck.store.transactions import Tx


@dataclass
class Rerunning:
    """One member of a rerun, and how its next run begins."""

    instance: Instance
    kept: list[NodeState] = field(default_factory=list)  # every other node runs
    overrides: dict[str, str] | None = None
    after: list[Instance] = field(default_factory=list)  # members that it needs only through non-members


def rerun(
    tx: Tx,
    members: Sequence[Rerunning],
    *,
    parallel: int | None,
    force: bool,
    files: WaitChoice,
    command: str,
) -> None:
    """Give each member a new run on its job's latest version, and put it back to waiting."""
    members = sorted(members, key=lambda member: (member.instance.slot, member.instance.id))
    rerunning = [member.instance for member in members]
    needs.add(tx.db, _order_in_old_batches(tx, rerunning))
    batch_id = None
    if len(members) > 1 and (parallel or force):
        batch_id = backfills.add_batch(tx.db, Batch(0, tx.actor.name, tx.now, command, parallel))

    backfills.touch(tx.db, {instance.run.batch_id for instance in rerunning if instance.run.batch_id})
    history.archive_runs(tx.db, [instance for instance in rerunning if instance.finished])
    nodes.clear(tx.db, [instance.id for instance in rerunning])
    nodes.save(tx.db, ((member.instance.id, state) for member in members for state in member.kept))

    runs = []
    for rank, member in enumerate(members):
        run = _next_run(tx, member, force=force, files=files)
        run.batch_id, run.rank = batch_id, rank
        run.has_turn = not (batch_id and parallel)
        runs.append((member.instance, run))
    instances.replace_runs(tx.db, runs)

    move(tx, rerunning, Status.WAITING, stand=True, seen_due=True)
    take_latest_version(tx, rerunning, keeping=())
    needs.add(tx.db, _order_among(tx, members))


def facts_on_rerun(tx: Tx, instance: Instance) -> StoredFacts:
    """Return what an unforced rerun would meet: the latest needs, without the last run's waivers."""
    job = tx.job(instance.job_id)
    run = Run(ignore_upstream=_always_ignores_upstream(tx, instance))
    facts = StoredFacts(tx, replace(instance, version=job.version, run=run))
    facts.needs = []
    if instance.kind in SLOT_KINDS:
        facts.needs = needs_of(tx, job, slot_of(job, instance), instance.kind)
    return facts


def _always_ignores_upstream(tx: Tx, instance: Instance) -> bool:
    """Say whether its backfill has --ignore-upstream. That lasts, where a rerun's --force is for one run."""
    if instance.kind != Kind.BACKFILL or not instance.backfill_id or not instance.run.ignore_upstream:
        return False
    return backfills.batch(tx.db, instance.backfill_id).ignores_upstream


def _next_run(tx: Tx, member: Rerunning, *, force: bool, files: WaitChoice) -> Run:
    """Return a fresh run. It takes over only what is named here."""
    instance, last = member.instance, member.instance.run
    is_backfill = instance.kind == Kind.BACKFILL
    run = Run(
        number=last.number,
        overrides=member.overrides,
        flow_revision=tx.state.revision,
        wait_arrived=last.wait_arrived and files != WaitChoice.AWAIT,
        ignore_wait=ignores_wait(instance, files),
        ignore_time=force or instance.kind in (Kind.MANUAL, Kind.SUBJOB),
        ignore_upstream=force or _always_ignores_upstream(tx, instance),
        forced=force,
        repair=is_backfill or instance.slot < tx.now - DAY,
    )
    if instance.finished:
        run.number += 1
    else:  # --force starts a run that has not begun, so its confirmation holds
        run.confirmed = last.confirmed
    return run


def _order_among(tx: Tx, members: Sequence[Rerunning]) -> list[tuple[int, Need]]:
    """Return the extra needs, by instance id, that keep members in order across instances left out."""
    order = []
    for member in members:
        for earlier in member.after:
            order.append((member.instance.id, _need_for(earlier, OnUpstreamFailure.WAIT)))
    for chain in _chains_by_job(tx, members):
        for earlier, later in pairwise(chain):
            if earlier.slot < later.slot:
                order.append((later.id, _need_for(earlier, OnUpstreamFailure.CONTINUE)))
    return order


def _order_in_old_batches(tx: Tx, rerunning: Sequence[Instance]) -> list[tuple[int, Need]]:
    """Return the extra needs that keep the rest of a forced rerun waiting for the members which now leave it.

    A forced run waits only within its batch, so it would otherwise start at once, ahead of them.
    """
    member_ids = {instance.id for instance in rerunning}
    leaving = {instance.id: instance for instance in rerunning if instance.run.batch_id}
    order = []
    for dependant in needs.unstarted_dependants(tx.db, list(leaving.values())):
        if dependant.id in member_ids or not dependant.run.ignore_upstream:
            continue
        stored = tx.needs_of(dependant)
        for slot in (slot for need in stored for slot in resolve(tx, dependant, need)):
            earlier = leaving.get(slot.answer.id) if slot.answer else None
            if not earlier or (earlier.backfill_id and earlier.backfill_id in dependant.batch_ids):
                continue
            if (need := _need_for(earlier, slot.need.on_failure)) not in stored:
                order.append((dependant.id, need))
    return order


def _chains_by_job(tx: Tx, members: Sequence[Rerunning]) -> list[list[Instance]]:
    """Return the real members of each job that has `depends_on_past`, in the order given."""
    chains: dict[int, list[Instance]] = {}
    for member in members:
        instance = member.instance
        if instance.kind in SLOT_KINDS and not instance.dry_run and tx.definition(instance).depends_on_past:
            chains.setdefault(instance.job_id, []).append(instance)
    return list(chains.values())


def _need_for(earlier: Instance, on_failure: OnUpstreamFailure) -> Need:
    return Need(earlier.job_id, earlier.day, earlier.slot, earlier.slot, Link.ORDER, on_failure)
