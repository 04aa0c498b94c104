"""What a deploy's plan says of instances: which it lets start, and which operators' choices it drops."""

from collections.abc import Iterator
from dataclasses import replace

from batchdeck.diagnosis.names import name_of, names_of
from batchdeck.model.instances import GIVEN_UP, Instance, Status
from batchdeck.model.new_versions import states_carried_over
from batchdeck.model.text import first_few
from batchdeck.operations.changes.catch_up import foresee_first_slots
from batchdeck.operations.changes.deploy_holds import add_effects_on_holds
from batchdeck.operations.changes.foresight import name_given_up
from batchdeck.operations.request import Effect, Plan
from batchdeck.scheduling import guards
from batchdeck.scheduling.deployments import Deployment
from batchdeck.scheduling.giving_up import given_up
from batchdeck.scheduling.lines import line_up
from batchdeck.scheduling.removals import choices_on, decided_nodes, future_with_choices, waiting_requests
from batchdeck.scheduling.rollbacks import keeps_rolled_back_results
from batchdeck.scheduling.supposed_deploys import supposition_of
from batchdeck.scheduling.supposed_holds import with_supposed_holds
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.scheduling.waits import missing_targets
from batchdeck.store import instances, locks
from batchdeck.store.transactions import Tx

_MOST_CHOICES_NAMED = 8

Lost = tuple[Instance, list[str]]  # an instance, and the choices about it that are lost


def add_effects_of_deploy(tx: Tx, plan: Plan, deployment: Deployment) -> None:
    supposition = supposition_of(tx, deployment)
    with with_supposed_holds(tx, supposition, deployment.new_names) as supposed:
        given_up_now = _newly_given_up(tx, supposition, supposed)
        name_given_up(tx, plan, given_up_now)
        plan.add_effects(tx, supposition.with_canceled(given_up_now), supposed)
        if deployment.since:
            foresee_first_slots(tx, plan, supposition)
        asked_for = [instance for job in deployment.removed for instance in waiting_requests(tx, job)]
        plan.effect(tx, "calls off", asked_for)
        guarded = _newly_guarded(tx, supposition)
        if guarded:
            plan.notes.append(f"A `rerun:` guard will cancel what is waiting: {names_of(tx, guarded)}.")
        if deployment.restores or deployment.reverts:
            plan.notes += _notes_on_waiting_reruns(tx, supposition)
        freed = add_effects_on_holds(tx, plan, supposition, supposed, deployment.new_names)
        # A lock's line spans jobs, so the deploy can give the turn to one that it does not change.
        contenders = map(supposed.supposed, locks.contenders(tx.db, tx.now))
        affected = {instance.id: instance for instance in (*contenders, *freed, *supposition.revised)}
        ending_ids = {instance.id for instance in (*guarded, *given_up_now, *supposition.dropped)}
        _add_starts(tx, plan, supposed, list(affected.values()), ending_ids)

    lost = [
        *_lost_with_their_slots(tx, supposition),
        *_lost_with_their_nodes(tx, supposition),
        *_lost_with_their_groups(tx, deployment),
    ]
    _add_choices(tx, plan, "drops choices", "Drops operators' choices", lost)
    of_removed = [instance for job in deployment.removed for instance in future_with_choices(tx, job)]
    lost = [(instance, choices_on(tx, instance)) for instance in of_removed]
    _add_choices(tx, plan, "shelves choices", "Drops operators' choices, until the job's file is back", lost)


def _newly_given_up(tx: Tx, supposition: Supposition, supposed: Tx) -> list[Instance]:
    """Return the due instances that `catchup` or `overlap: skip` cancels only because of the deploy."""
    due = [instance for instance in supposition.revised if instance.is_due(tx.now)]
    trial = SupposedTx(tx, supposition)  # of its own, since `given_up` changes it
    trial.catalog.holds = supposed.catalog.holds
    canceled = [other for other in given_up(trial, due) if other.reason in GIVEN_UP]
    if not canceled:
        return []
    stored = instances.by_ids(tx.db, [instance.id for instance in due])
    without_deploy = given_up(SupposedTx(tx, Supposition()), stored)
    anyway = {instance.id for instance in without_deploy if instance.reason in GIVEN_UP}
    return [instance for instance in canceled if instance.id not in anyway]


def _newly_guarded(tx: Tx, supposition: Supposition) -> list[Instance]:
    """Return the waiting instances that were accepted without --force, and would now need it."""
    if not supposition.definitions:
        return []
    supposed = SupposedTx(tx, supposition)
    return [
        instance
        for instance in instances.waiting_on_request(tx.db)
        if not instance.run.forced
        and guards.against_start(supposed, instance)
        and not guards.against_start(tx, instance)
    ]


def _notes_on_waiting_reruns(tx: Tx, supposition: Supposition) -> list[str]:
    """Name those that lose the results which they took over, as this takes their version back."""
    reruns = instances.by_ids(tx.db, [other.id for other in supposition.revised if other.run.number > 1])
    supposed = SupposedTx(tx, supposition)
    supposed.catalog.rolled_back = {
        rerun.job_id: tx.rolled_back(rerun.job_id) | {rerun.version: 0} for rerun in reruns
    }
    afresh = [rerun for rerun in reruns if keeps_rolled_back_results(supposed, rerun)]
    if not afresh:
        return []
    return [f"A waiting rerun keeps no result of it, and will run all nodes: {names_of(tx, afresh)}."]


def _add_starts(tx: Tx, plan: Plan, supposed: Tx, affected: list[Instance], ending_ids: set[int]) -> None:
    """Name the due instances that lose a blocker, such as `confirm` or a hold, and so start or line up."""
    due = [instance for instance in affected if instance.is_due(tx.now)]
    stored = instances.by_ids(tx.db, [instance.id for instance in due])
    before = line_up(tx, stored)
    remaining = [instance for instance in due if instance.id not in ending_ids]
    after = line_up(supposed, [_after_a_look(tx, supposed, instance) for instance in remaining])
    released_ids = {key for effect in plan.effects if effect.verb == "releases" for key in effect.ids}
    starting = after.starting - before.starting - released_ids
    in_line = after.in_line - before.in_line - before.starting - released_ids
    stored = sorted(stored, key=lambda instance: (instance.slot, instance.id))
    plan.effect(tx, "lets start", [instance for instance in stored if instance.id in starting])
    plan.effect(tx, "puts in line", [instance for instance in stored if instance.id in in_line])


def _after_a_look(tx: Tx, supposed: Tx, revised: Instance) -> Instance:
    """Return the instance as it is once an engine has looked for its target, if the deploy changes that."""
    definition = supposed.definition(revised)
    if not definition.wait_for:
        return revised
    stored = instances.get(tx.db, revised.id)
    missing = missing_targets(supposed, stored, definition)
    missing_now = missing_targets(tx, stored)
    if [target.key for target in missing] == [target.key for target in missing_now]:
        return revised
    has_arrived = all(target.is_known_to_be_there(tx.home) for target in missing)
    return replace(revised, run=replace(revised.run, wait_arrived=has_arrived))


def _lost_with_their_slots(tx: Tx, supposition: Supposition) -> Iterator[Lost]:
    """Yield the choices about slots that a new schedule does not have. A freeze may pass to new slots."""
    frozen = [instance for instance in supposition.changed if instance.status == Status.FROZEN]
    still_frozen = {(instance.job_id, instance.day) for instance in frozen}
    for instance in supposition.dropped:
        if (instance.job_id, instance.day) in still_frozen:
            yield instance, choices_on(tx, replace(instance, status=Status.WAITING))
        else:
            yield instance, choices_on(tx, instance)


def _lost_with_their_nodes(tx: Tx, supposition: Supposition) -> Iterator[Lost]:
    supposed = SupposedTx(tx, supposition)
    for instance in supposition.revised:
        decided = decided_nodes(tx, instance)
        if not decided:
            continue
        old, new = tx.written_graph_of(instances.get(tx.db, instance.id)), supposed.written_graph_of(instance)
        kept = {state.name for state in states_carried_over(tx.node_states(instance), old, new)}
        yield instance, [f"node {state.name} {state.status}" for state in decided if state.name not in kept]


def _lost_with_their_groups(tx: Tx, deployment: Deployment) -> Iterator[Lost]:
    for instance in instances.unfinished_outside(tx.db, list(deployment.project.settings.resource_groups)):
        if instance.own_group:
            yield instance, [f"moved to {instance.resource_group}"]


def _add_choices(tx: Tx, plan: Plan, verb: str, opening: str, lost: list[Lost]) -> None:
    lost = [(instance, choices) for instance, choices in lost if choices]
    if not lost:
        return
    named = [
        f"{name_of(tx, instance)} ({', '.join(choices)})" for instance, choices in lost[:_MOST_CHOICES_NAMED]
    ]
    text = f"{opening}: {first_few(named, _MOST_CHOICES_NAMED, total=len(lost))}"
    ids = list(dict.fromkeys(instance.id for instance, _ in lost))
    plan.effects.append(Effect(verb, len(ids), text, ids))
