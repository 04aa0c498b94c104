"""The set-ups that a subjob ran within, and that a run above it has since torn down."""

from collections.abc import Iterator
from itertools import pairwise

from batchdeck.model.instances import Instance
from batchdeck.model.parts import written_name
from batchdeck.model.records import record
from batchdeck.model.teardowns import has_started, scope_of
from batchdeck.scheduling.families import ancestors_of, caller_of
from batchdeck.store.transactions import Tx


@record
class TornDown:
    by: Instance
    set_ups: list[str]


def torn_down_above(tx: Tx, instance: Instance) -> TornDown | None:
    """Return the highest run that has done so. Only its rerun sets all up again."""
    chain = [instance, *ancestors_of(tx, instance)]
    for child, parent in reversed(list(pairwise(chain))):
        set_ups = list(dict.fromkeys(_torn_down_around(tx, parent, child)))
        if set_ups:
            return TornDown(parent, set_ups)
    return None


def _torn_down_around(tx: Tx, parent: Instance, child: Instance) -> Iterator[str]:
    written = tx.written_graph_of(parent)
    if not written.teardowns:
        return
    states = {state.name: state for state in tx.node_states(parent)}
    caller = caller_of(child, tx.graph_of(parent), states.values())
    if caller is None:
        return
    for teardown in written.teardowns:
        has_begun = teardown.name in states and has_started(states[teardown.name])
        users = scope_of(written, teardown).difference(teardown.teardown_of)
        if has_begun and written_name(caller.name) in users:
            yield from teardown.teardown_of
