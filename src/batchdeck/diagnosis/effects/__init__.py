"""What a change means for other instances. Every plan gets its effects from here.

The engine's own rule for needs is asked twice: of the store as it is, and of the store as it would be.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse

from batchdeck.diagnosis.effects.blocking import Blocking, pass_on_cancellations
from batchdeck.diagnosis.effects.dependants import Dependants, each_once
from batchdeck.diagnosis.effects.outlook import Outlook
from batchdeck.diagnosis.effects.parents import with_parents
from batchdeck.diagnosis.effects.returns import successes_on_return
from batchdeck.diagnosis.effects.subjobs import with_subjobs
from batchdeck.model.instances import SLOT_KINDS, UNSTARTED, Instance, Status
from batchdeck.model.records import record
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.part_needs import Lacking, those_lacking_a_part
from batchdeck.scheduling.source_subjobs import successes_below, with_twins
from batchdeck.scheduling.staleness import Outdated, outdated_by
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store.transactions import Tx


@record
class Effects:
    stopped: list[Instance]  # subjobs that end with the runs above them
    released: list[Instance]  # nothing that they need holds them back any more
    blocked: list[Instance]  # they cannot start until a person acts, at any distance
    canceled: list[Instance]  # those of the blocked that the engine will cancel for it
    held_up: list[Instance]  # they are due, and must now wait for a slot
    held_up_by_subjobs: list[Instance]  # the same, but only once a parent has made its new subjob
    released_on_success: list[Instance]
    lacking_a_part: Lacking  # what they need ends well without passing that part
    stale: list[Instance]  # at once, or on success
    restarted: list[Instance]  # on success; see `staleness.Outdated`


def effects_of(tx: Tx, supposition: Supposition) -> Effects:
    """Work out what follows for the instances that the supposition does not change itself."""
    supposition = with_parents(tx, supposition)
    without_subjobs = supposition
    subjobs = with_twins(tx, successes_below(SupposedTx(tx, supposition), supposition.going_ahead))
    supposition = with_subjobs(tx, supposition, subjobs)
    dependants = Dependants(tx, supposition)
    before = Outlook(SupposedTx(tx, Supposition()), dependants)
    after = Outlook(SupposedTx(tx, supposition), dependants)

    # What follows at once.
    nearest = dependants.of_supposition()
    canceled = pass_on_cancellations(nearest, before, after, dependants)
    nearest = each_once([*nearest, *dependants.by_needs(canceled)])
    blocked = Blocking(supposition, before, after, dependants).spread_from(nearest, canceled)
    unblocked = [other for other in _touched(supposition, nearest, dependants) if other.id not in blocked]
    released = _freed(unblocked, before, after)
    held_up = [instance for instance in _freed(unblocked, after, before) if _waits_now(instance, tx.now)]
    at_once = after
    if subjobs:
        at_once = Outlook(SupposedTx(tx, without_subjobs.with_canceled(canceled)), dependants)

    # What follows once the instances that it lets go have succeeded.
    successes = [_as_success(instance) for instance in supposition.going_ahead]
    ended = SupposedTx(tx, replace(supposition, changed=[*supposition.changed, *canceled, *successes]))
    hopeful = _waiting_for(successes, dependants)
    on_success = _freed(hopeful, after, Outlook(ended, dependants))
    returning = successes_on_return(each_once([*nearest, *hopeful]), before, ended, dependants)
    outdated = _outdated(tx, supposition, [*successes, *subjobs, *returning])

    # One that lacks a part fails as it starts, so it does not count as released.
    starting = each_once([*released, *on_success])
    lacking = those_lacking_a_part(ended, (StoredFacts(ended, instance) for instance in starting))
    failing = [*lacking.surely, *lacking.perhaps]
    on_success = [instance for instance in on_success if instance not in failing]
    return Effects(
        stopped=list(supposition.stopped_subjobs),
        released=[instance for instance in released if instance not in failing],
        lacking_a_part=lacking,
        blocked=_real(after, blocked.values()),
        canceled=_real(after, canceled),
        held_up=_real(after, filter(at_once.is_held, held_up)),
        held_up_by_subjobs=_real(after, filterfalse(at_once.is_held, held_up)),
        released_on_success=[instance for instance in on_success if before.is_held(instance)],
        stale=each_once([*supposition.made_stale, *outdated.stale]),
        restarted=outdated.restarted,
    )


def _touched(supposition: Supposition, nearest: Sequence[Instance], dependants: Dependants) -> list[Instance]:
    """Return the nearest dependants, and those whose place in a line the change may alter."""
    in_line = dependants.in_line_with(supposition.changed)
    later_events = dependants.later_events([*nearest, *supposition.going_ahead])
    return each_once([*nearest, *in_line, *later_events])


def _waiting_for(successes: Sequence[Instance], dependants: Dependants) -> list[Instance]:
    found = each_once([*dependants.by_needs(successes), *dependants.in_line_with(successes)])
    return each_once([*found, *dependants.later_events(found)])


def _outdated(tx: Tx, supposition: Supposition, successes: Sequence[Instance]) -> Outdated:
    made_again = [] if supposition.puts_results_back else supposition.changed
    with_new_nodes = SupposedTx(tx, Supposition(nodes=supposition.nodes))
    return outdated_by(with_new_nodes, [*made_again, *successes])


def _freed(candidates: Sequence[Instance], held_in: Outlook, free_in: Outlook) -> list[Instance]:
    return [
        instance for instance in candidates if not free_in.is_held(instance) and held_in.is_held(instance)
    ]


def _waits_now(instance: Instance, now: int) -> bool:
    return instance.status == Status.WAITING and instance.is_due(now)


def _real(after: Outlook, found: Iterable[Instance]) -> list[Instance]:
    """Leave out those that will be dry runs. A deploy may change which those are."""
    return [instance for instance in found if not after.tx.supposed(instance).dry_run]


def _as_success(instance: Instance) -> Instance:
    takes_its_slot = instance.status in UNSTARTED and instance.kind in SLOT_KINDS  # as it starts
    return replace(instance, status=Status.SUCCESS, reason=None, standing=instance.standing or takes_its_slot)
