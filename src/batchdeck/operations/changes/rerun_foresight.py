"""What the plan of a rerun says beyond its changes: its effects on others, and its notes."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.names import names_of
from batchdeck.model.instances import (
    Instance,
    Kind,
    Status,
)
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link, Need, need_for
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.periods import range_of
from batchdeck.model.reruns import (
    WaitChoice,
    can_succeed,
    ignores_wait,
)
from batchdeck.model.teardowns import set_up_again
from batchdeck.model.text import count
from batchdeck.model.times import Period
from batchdeck.operations.changes.foresight import take_slots, with_status
from batchdeck.operations.changes.gaps import notes_on_period
from batchdeck.operations.changes.owed_teardowns import notes_on_owed_teardowns
from batchdeck.operations.request import Plan, subjects
from batchdeck.scheduling.dependencies import sources_read
from batchdeck.scheduling.file_heirs import may_load_file, nodes_left, owner_of_file
from batchdeck.scheduling.file_reruns import may_take_over
from batchdeck.scheduling.part_needs import those_lacking_a_part
from batchdeck.scheduling.reruns import Rerunning, awaited_on_rerun, facts_on_rerun
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.scheduling.teardowns import leaves_its_slot_alone
from batchdeck.scheduling.waits import has_seen_targets
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import noun_for

_MOST_ASKED_FOR_UPSTREAM = 200


def add_effects(tx: Tx, plan: Plan[Rerunning], members: Sequence[Instance], *, force: bool) -> bool:
    """Add the effects, and say whether the rerun first waits for instances outside it."""
    oldest_first = sorted(members, key=lambda member: member.id)  # of one slot, the newest will stand
    kept = {member.instance.id: member.kept for member in subjects(plan.changes)}
    superseded_ids = {member.id for member in members if leaves_its_slot_alone(tx, member, kept[member.id])}
    taking = [member for member in oldest_first if member.id not in superseded_ids]
    waiting_again = take_slots(tx, plan, taking, Status.WAITING)
    waiting_again += [
        with_status(member, Status.WAITING) for member in members if member.id in superseded_ids
    ]
    finished_ids = {member.id for member in members if member.finished}
    for member in waiting_again:
        member.dry_run = tx.latest_definition(member).is_dry_run(off_day=member.off_day)
        # Only a first run keeps later events behind it, and only a later one heeds its parent's holds.
        if member.kind in (Kind.TRIGGERED, Kind.SUBJOB):
            number = member.run.number + (member.id in finished_ids)
            member.run = replace(member.run, number=number, ignore_upstream=force)
    hopeful_ids = {member.instance.id for member in subjects(plan.changes) if can_succeed(member.kept)}
    going_ahead = [member for member in waiting_again if member.id in hopeful_ids]
    order = _order_of_forced_events(tx, subjects(plan.changes))
    supposition = Supposition(changed=waiting_again, going_ahead=going_ahead, nodes=kept, order=order)
    plan.add_effects(tx, supposition)
    setting_up = [member for member in waiting_again if _may_set_up(tx, member, kept[member.id])]
    plan.notes += notes_on_owed_teardowns(tx, setting_up)
    verb = "starts without" if force else "first waits for"
    supposed = SupposedTx(tx, supposition)
    outside = _unmet_outside(supposed, members)
    plan.effect(tx, verb, outside)
    if not force:
        facts = (facts_on_rerun(supposed, member) for member in members[:_MOST_ASKED_FOR_UPSTREAM])
        plan.add_lacking(tx, those_lacking_a_part(supposed, facts))
    return bool(outside) and not force


def _order_of_forced_events(tx: Tx, members: Sequence[Rerunning]) -> dict[int, list[Need]]:
    """Return, by id, which members each waiting event still waits for. Later events wait behind it."""
    member_ids = {member.instance.id for member in members}
    order = {}
    for member in members:
        event = member.instance
        if event.is_first_triggered_run and not event.finished:
            sources = [source for source in sources_read(tx, event) if source.id in member_ids]
            order[event.id] = [need_for(earlier, Link.ORDER) for earlier in [*member.after, *sources]]
    return order


def _may_set_up(tx: Tx, member: Instance, kept: Sequence[NodeState]) -> bool:
    graph = tx.latest_definition(member).graph
    ended = {state.name for state in kept if state.status != NodeStatus.WAITING}
    return bool(set_up_again(graph, kept)) or any(node.name not in ended for node in graph.subjob_nodes)


def _unmet_outside(tx: SupposedTx, members: Sequence[Instance]) -> list[Instance]:
    """Return the instances outside the rerun that its members still wait for.

    Only the first members are asked, which is where a large rerun would stall.
    """
    member_ids = {member.id for member in members}
    awaited: dict[int, Instance] = {}
    for member in members[:_MOST_ASKED_FOR_UPSTREAM]:
        awaited |= {other.id: other for other in awaited_on_rerun(tx, member) if other.id not in member_ids}
    return list(awaited.values())


def notes_on_changed_files(tx: Tx, members: Sequence[Rerunning], *, force: bool) -> list[str]:
    """Say what becomes of those that would load only part of a file's new contents. A plan sees no file."""
    partial = [member.instance for member in members if _loads_in_part(tx, member)]
    if not partial:
        return []
    fate = "runs on the new contents" if force else "fails without starting"
    return [
        f"If the file of {names_of(tx, partial)} has changed, this rerun {fate}, as it does only part "
        "of the work. The change makes a new instance, which does all of it."
    ]


def _loads_in_part(tx: Tx, member: Rerunning) -> bool:
    instance = member.instance
    if not instance.finished or not owner_of_file(tx, instance) or may_take_over(tx, instance, member.kept):
        return False
    return may_load_file(tx, instance, nodes_left(tx.latest_definition(instance).graph, member.kept))


def notes_on_waits(tx: Tx, members: Sequence[Instance], choice: WaitChoice) -> list[str]:
    """Say which files and confirmations the members wait for."""
    real = [member for member in members if not member.dry_run]
    with_file = [member for member in real if tx.latest_definition(member).wait_for]
    notes = _notes_on_files(tx, with_file, choice)
    confirming = sum(tx.latest_definition(member).confirm for member in real)
    if confirming:
        notes.append(f"{count(confirming, 'instance')} will wait for a new confirmation.")
    return notes


def _notes_on_files(tx: Tx, members: Sequence[Instance], choice: WaitChoice) -> list[str]:
    if choice == WaitChoice.AWAIT:
        return []
    seen, ignoring, waiting = [], [], []
    for member in members:
        if has_seen_targets(tx, member):
            seen.append(member)
        elif ignores_wait(member, choice):
            ignoring.append(member)
        else:
            waiting.append(member)
    notes = (
        (seen, "The {} of {} was seen before; --wait-for-files looks for it again."),
        (ignoring, "The {} of {} was never seen, and is not waited for."),
        (waiting, "The {} of {} was never seen, so the rerun waits for it; --ignore-files does not."),
    )
    return [note.format(_noun_for(tx, group), names_of(tx, group)) for group, note in notes if group]


def _noun_for(tx: Tx, members: Sequence[Instance]) -> str:
    return noun_for(*{member.job_id: tx.latest_definition(member) for member in members}.values())


def notes_on_gaps(tx: Tx, job: JobRecord, period: Period) -> list[str]:
    wanted = range_of(job, period, tx.now)
    return notes_on_period(tx, job, replace(wanted, last=min(wanted.last, tx.now)).slots_of(job))
