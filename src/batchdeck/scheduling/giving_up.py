"""Which of the instances that a request lets go the engine will cancel instead of starting."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile

from batchdeck.model.blockers import is_held_by_job_pause
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.policies import Overlap
from batchdeck.scheduling import guards
from batchdeck.scheduling.deciding import is_due_and_not_paused, is_given_up_by_catchup, reason_to_cancel
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.lines import Turn, take_in_turn
from batchdeck.scheduling.skipping import skipped_and_spared
from batchdeck.scheduling.supposing import SupposedTx
from batchdeck.store import job_lines


def given_up(tx: SupposedTx, let_go: Iterable[Instance]) -> list[Instance]:
    """Return those that the engine cancels, each with its reason, and suppose that. It writes nothing."""
    waiting = [instance for instance in let_go if instance.status == Status.WAITING]
    missed, kept = [], []
    for instance in waiting:
        facts = StoredFacts(tx, instance)
        if is_given_up_by_catchup(facts) and not is_held_by_job_pause(facts):
            missed.append(_canceled(instance, Reason.MISSED))
        else:
            kept.append(instance)
    tx.put(missed)

    others = _skipped(tx, kept)
    skipped_slots = {(instance.job_id, instance.slot) for instance in others}
    for instance in kept:
        is_skipped = instance.is_first_scheduled_run and (instance.job_id, instance.slot) in skipped_slots
        if not is_skipped and (reason := _reason_of_its_own(tx, instance)):
            others.append(_canceled(instance, reason))
    tx.put(others)
    return missed + others


def past_catchup(instance: Instance) -> Instance:
    """Return the instance as it is once a person has let it run, so that `catchup` has no more say."""
    return replace(instance, watch=replace(instance.watch, seen_due=True))


def _canceled(instance: Instance, reason: Reason) -> Instance:
    return replace(instance, status=Status.CANCELED, reason=reason)


def _reason_of_its_own(tx: SupposedTx, instance: Instance) -> Reason | None:
    facts = StoredFacts(tx, instance)
    if is_due_and_not_paused(facts) and (reason := reason_to_cancel(tx, facts)):
        return reason
    if guards.is_canceled_at_start(tx, instance):
        return Reason.GUARDED
    return None


def _skipped(tx: SupposedTx, waiting: Sequence[Instance]) -> list[Instance]:
    """Apply `overlap: skip`, under which only the newest of the slots that cannot start keeps waiting."""
    by_job: dict[int, dict[int, Instance]] = {}  # and by slot
    for instance in waiting:
        if instance.is_first_scheduled_run and tx.definition(instance).overlap == Overlap.SKIP:
            by_job.setdefault(instance.job_id, {})[instance.slot] = instance
    skipped = []
    for job_id, newcomers in by_job.items():
        line = {instance.slot: instance for instance in _in_line_already(tx, job_id)} | newcomers
        turns = _lasting_turns(tx, line.values())
        if _has_an_event_ahead(tx, job_id, waiting):
            turns = [replace(turn, is_overlapped=not turn.instance.dry_run) for turn in turns]
        overlapped = [turn.instance for turn in turns if turn.is_overlapped]
        overlapped.sort(key=lambda instance: instance.slot)  # a lock's line goes by priority
        starting = [turn.instance for turn in turns if not turn.is_overlapped]
        its_skipped, _ = skipped_and_spared(tx, overlapped, starting)
        skipped += [_canceled(instance, Reason.SKIPPED) for instance in its_skipped]
    return skipped


def _has_an_event_ahead(tx: SupposedTx, job_id: int, let_go: Sequence[Instance]) -> bool:
    """Say whether the next turn belongs to an event that has given way, and is ready to take it."""
    first = job_lines.first_event(tx.db, job_id)
    if first is None or not first.watch.gave_way:
        return False
    event = next((instance for instance in let_go if instance.id == first.id), tx.supposed(first))
    return not event.dry_run and bool(_lasting_turns(tx, [event]))


def _lasting_turns(tx: SupposedTx, line: Iterable[Instance]) -> list[Turn]:
    """Return the turns of one job, without the first runs that are over before they can overlap the next."""
    turns = list(take_in_turn(tx, line))
    real = [turn for turn in turns if not turn.instance.dry_run]
    if not real or real[0].is_overlapped or real[0].waits_for_lock:
        return turns
    left = list(dropwhile(lambda turn: _ends_as_it_starts(tx, turn.instance), real))
    if len(left) == len(real):
        return turns
    return list(take_in_turn(tx, [turn.instance for turn in left]))


def _ends_as_it_starts(tx: SupposedTx, instance: Instance) -> bool:
    graph = tx.written_graph_of(instance)
    if graph.needs_resources or graph.subjob_nodes:
        return False
    return all(state.status != NodeStatus.PAUSED for state in tx.node_states(instance))


def _in_line_already(tx: SupposedTx, job_id: int) -> list[Instance]:
    found = job_lines.overlapped_first_runs(tx.db, job_id)
    first = job_lines.next_first_run(tx.db, job_id)
    if first:
        found.append(first)
    return [tx.supposed(instance) for instance in found]
