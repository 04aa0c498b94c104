"""Putting finished instances back to waiting."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import field, replace
from itertools import pairwise
from typing import Any

from batchdeck.model.backfills import Batch
from batchdeck.model.blockers import unmet_needs
from batchdeck.model.decisions import Decision, Reach, Slice, SliceOutcome, Step, Target, Work, in_parts
from batchdeck.model.instances import SLOT_KINDS, Instance, Kind, Run, Status
from batchdeck.model.kept_results import builds_on_older_results
from batchdeck.model.lanes import ranks_in_lanes
from batchdeck.model.needs import Link, Need, need_for
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus
from batchdeck.model.passed_parts import with_parts_judged
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.records import mutable_record, record
from batchdeck.model.reruns import WaitChoice, ignores_wait
from batchdeck.model.times import DAY
from batchdeck.scheduling.dependencies import needs_of, resolve, slot_of
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.past_outputs import archive_outputs
from batchdeck.scheduling.teardowns import leaves_its_slot_alone
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.scheduling.waits import keys_seen
from batchdeck.store import backfills, decisions, history, instances, needs, nodes
from batchdeck.store.rows import values_of
from batchdeck.store.transactions import Tx

_ROWS_PER_INSTANCE = 10  # so many nodes or needs take as long to store as the instance itself


@mutable_record
class Rerunning:
    """One member of a rerun, and how its next run begins."""

    instance: Instance
    kept: list[NodeState] = field(default_factory=list)  # every other node runs
    overrides: dict[str, str] | None = None
    after: list[Instance] = field(default_factory=list)  # members that it needs only through non-members
    may_restart: bool = False  # see `Run`

    def keeps_older_results(self, tx: Tx) -> bool:
        return builds_on_older_results(tx.latest_definition(self.instance).graph, self.kept)


@record
class Terms:
    """What holds for all members of a rerun."""

    parallel: int | None
    force: bool
    files: WaitChoice
    with_relatives: bool = False

    @property
    def takes_turns(self) -> bool:
        return self.with_relatives or self.parallel is not None

    def to_json(self) -> dict[str, Any]:
        return {
            "parallel": self.parallel,
            "force": self.force,
            "files": self.files.name,
            "with_relatives": self.with_relatives,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Terms":
        return cls(data["parallel"], data["force"], WaitChoice[data["files"]], data["with_relatives"])


@record
class _Ranked:
    """A member with its place among the others."""

    member: Rerunning
    rank: int
    order: Sequence[Need]  # the extra needs that keep it behind other members

    def to_json(self) -> dict[str, Any]:
        instance = self.member.instance
        return {
            "id": instance.id,
            "run": instance.run.number,
            "status": instance.status,
            "kept": [values_of(state) for state in self.member.kept],
            "overrides": self.member.overrides,
            "may_restart": self.member.may_restart,
            "rank": self.rank,
            "order": self.order,
        }

    @classmethod
    def from_json(cls, instance: Instance, data: Mapping[str, Any]) -> "_Ranked":
        kept = [_node_state(values) for values in data["kept"]]
        order = [
            Need(job_id, day, first, last, Link(link), OnUpstreamFailure(on_failure), node, answer_id)
            for job_id, day, first, last, link, on_failure, node, answer_id in data["order"]
        ]
        member = Rerunning(instance, kept, data["overrides"], may_restart=data["may_restart"])
        return cls(member, data["rank"], order)


def _node_state(values: Mapping[str, Any]) -> NodeState:
    reason = NodeReason(values["reason"]) if values["reason"] else None
    return replace(NodeState(**values), status=NodeStatus(values["status"]), reason=reason)


def rerun(tx: Tx, members: Sequence[Rerunning], terms: Terms, command: str) -> None:
    """Give each member a new run on its job's latest version, and put it back to waiting."""
    batch = _batch_of(tx, members, terms, command)
    batch_id = backfills.add_batch(tx.db, batch) if batch else None
    member_ids = {member.instance.id for member in members}
    _put_back(tx, _ranked(tx, members, terms), terms, batch_id, member_ids)


def work_of(tx: Tx, members: Sequence[Rerunning], terms: Terms, command: str, size: int) -> Work:
    """Return what `rerun` would do, in slices of about this size."""
    parts = in_parts(
        _ranked(tx, members, terms),
        size,
        together=lambda ranked: (ranked.member.instance.job_id, ranked.member.instance.slot),
        weight=lambda ranked: 1 + (len(ranked.member.kept) + len(ranked.order)) // _ROWS_PER_INSTANCE,
    )
    slices = [Slice.of(Step.RERUN, [ranked.to_json() for ranked in part]) for part in parts]
    reach = Reach(
        job_ids=frozenset(member.instance.job_id for member in members),
        instance_ids=frozenset(member.instance.id for member in members),
    )
    return Work(slices, reach, terms.to_json(), _batch_of(tx, members, terms, command))


def rerun_slice(tx: Tx, decision: Decision, items: list[Any]) -> SliceOutcome:
    found = {instance.id: instance for instance in instances.by_ids(tx.db, [item["id"] for item in items])}
    fitting, changed, passed_over = [], [], []
    for item in items:
        instance = found.get(item["id"])
        if instance and (instance.run.number, instance.status) == (item["run"], Status(item["status"])):
            fitting.append(_Ranked.from_json(instance, item))
            changed.append(Target(instance.job_id, instance.id))
        else:
            passed_over.append(item["id"])
    member_ids = decisions.reach_of(tx.db, decision.id).instance_ids
    _put_back(tx, fitting, Terms.from_json(decision.options), decision.batch_id, member_ids)
    return SliceOutcome(changed, passed_over)


def _batch_of(tx: Tx, members: Sequence[Rerunning], terms: Terms, command: str) -> Batch | None:
    if len(members) > 1 and (terms.takes_turns or terms.force):
        return Batch(0, tx.actor.name, tx.now, command, terms.parallel, with_relatives=terms.with_relatives)
    return None


def _ranked(tx: Tx, members: Sequence[Rerunning], terms: Terms) -> list[_Ranked]:
    members = sorted(members, key=lambda member: (member.instance.slot, member.instance.id))
    order = _order_among(tx, members)
    ranks = list(range(len(members)))
    if terms.with_relatives:
        ranks = ranks_in_lanes(member.instance.job_id for member in members)
    return [
        _Ranked(member, rank, order[member.instance.id]) for member, rank in zip(members, ranks, strict=True)
    ]


def _put_back(
    tx: Tx, part: Sequence[_Ranked], terms: Terms, batch_id: int | None, member_ids: Set[int]
) -> None:
    """Begin the next run of these members. `member_ids` are those of the whole rerun."""
    members = [ranked.member for ranked in part]
    rerunning = [member.instance for member in members]
    needs.add(tx.db, _order_in_old_batches(tx, rerunning, member_ids))

    backfills.touch(tx.db, {instance.run.batch_id for instance in rerunning if instance.run.batch_id})
    finished = [instance for instance in rerunning if instance.finished]
    history.archive_runs(tx.db, finished)
    archive_outputs(tx, finished)
    nodes.clear(tx.db, [instance.id for instance in rerunning])
    kept = ((member.instance.id, state) for member in members for state in with_parts_judged(member.kept))
    nodes.save(tx.db, kept)

    runs = []
    for ranked in part:
        run = _next_run(tx, ranked.member, force=terms.force, files=terms.files)
        run.batch_id, run.rank = batch_id, ranked.rank
        run.has_turn = not (batch_id and terms.takes_turns)
        runs.append((ranked.member.instance, run))
    instances.replace_runs(tx.db, runs)

    superseded, standing = [], []
    for member in members:
        if leaves_its_slot_alone(tx, member.instance, member.kept):
            superseded.append(member.instance)
        else:
            standing.append(member.instance)
    move(tx, standing, Status.WAITING, stand=True, seen_due=True)
    if superseded:
        move(tx, superseded, Status.WAITING, seen_due=True)
    take_latest_version(tx, rerunning, keeping=())
    triggered_ids = [instance.id for instance in rerunning if instance.kind == Kind.TRIGGERED]
    needs.remove(tx.db, triggered_ids, keeping=[Link.TRIGGER])
    needs.add(tx.db, ((ranked.member.instance.id, need) for ranked in part for need in ranked.order))


def facts_on_rerun(tx: Tx, instance: Instance) -> StoredFacts:
    """Return what an unforced rerun would meet: the latest needs, without the last run's waivers."""
    job = tx.job(instance.job_id)
    run = Run(ignore_upstream=_always_ignores_upstream(tx, instance))
    facts = StoredFacts(tx, replace(instance, version=job.version, run=run))
    if instance.kind in SLOT_KINDS:
        facts.needs = needs_of(tx, job, slot_of(job, instance), instance.kind)
    else:
        facts.needs = [need for need in facts.needs if need.link == Link.TRIGGER]
    return facts


def awaited_on_rerun(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instances that an unforced rerun would wait for."""
    slots = [slot for blocker in unmet_needs(facts_on_rerun(tx, instance)) for slot in blocker.slots]
    return [slot.answer for slot in slots if slot.answer]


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
        stale=last.stale and member.keeps_older_results(tx),
        may_restart=member.may_restart,
        flow_revision=tx.state.revision,
        ignore_wait=ignores_wait(instance, files),
        ignore_time=force or instance.kind in (Kind.TRIGGERED, Kind.MANUAL, Kind.SUBJOB),
        ignore_upstream=force or _always_ignores_upstream(tx, instance),
        forced=force,
        repair=is_backfill or instance.slot < tx.now - DAY,
    )
    if files != WaitChoice.AWAIT:
        run.waits_seen = keys_seen(tx, instance)
    if instance.finished:
        run.number += 1
    else:  # --force starts a run that has not begun, so its confirmation holds
        run.confirmed = last.confirmed
    return run


def _order_among(tx: Tx, members: Sequence[Rerunning]) -> dict[int, list[Need]]:
    """Return the extra needs, by instance id, that keep members in order across instances left out."""
    order = {}
    for member in members:
        order[member.instance.id] = [need_for(earlier, Link.ORDER) for earlier in member.after]
    for chain in _chains_by_job(tx, members):
        for earlier, later in pairwise(chain):
            if earlier.slot < later.slot:
                order[later.id].append(need_for(earlier, Link.ORDER, OnUpstreamFailure.CONTINUE))
    return order


def _order_in_old_batches(
    tx: Tx, rerunning: Sequence[Instance], member_ids: Set[int]
) -> list[tuple[int, Need]]:
    """Return the extra needs that keep the rest of a forced rerun waiting for the members which now leave it.

    A forced run waits only within its batch, so it would otherwise start at once, ahead of them.
    """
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
            if (need := need_for(earlier, Link.ORDER, slot.need.on_failure)) not in stored:
                order.append((dependant.id, need))
    return order


def _chains_by_job(tx: Tx, members: Sequence[Rerunning]) -> list[list[Instance]]:
    """Return the real members of each job that has `depends_on_past`, in the order given."""
    chains: dict[int, list[Instance]] = {}
    for member in members:
        instance = member.instance
        latest = tx.latest_definition(instance)
        is_real = not latest.is_dry_run(off_day=instance.off_day)
        if instance.kind in SLOT_KINDS and is_real and latest.depends_on_past:
            chains.setdefault(instance.job_id, []).append(instance)
    return list(chains.values())
