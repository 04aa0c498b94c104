"""What becomes stale, where that depends on which of its parts a node's try makes again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from batchdeck.diagnosis.effects import Effects, effects_of
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NodeState
from batchdeck.model.parts import is_part
from batchdeck.model.unsure_parts import with_fewest_repeated, with_most_repeated
from batchdeck.scheduling.supposing import Supposition
from batchdeck.store.transactions import Tx


def surely_and_perhaps_stale(
    tx: Tx, supposition: Supposition, effects: Effects
) -> tuple[list[Instance], list[Instance]]:
    """Return what becomes stale in any case, and what only may.

    `effects` are those of the supposition, which takes the parts to be those of the last try.
    """
    if not supposition.nodes or not any(map(is_part, tx.awaited_nodes())):
        return effects.stale, []

    def stale_with(bound: Callable[[Sequence[NodeState]], list[NodeState]]) -> list[Instance]:
        nodes = {key: bound(states) for key, states in supposition.nodes.items()}
        if all(nodes[key] == list(states) for key, states in supposition.nodes.items()):
            return effects.stale
        return effects_of(tx, replace(supposition, nodes=nodes)).stale

    surely = stale_with(with_fewest_repeated)
    sure_ids = {instance.id for instance in surely}
    return surely, [instance for instance in stale_with(with_most_repeated) if instance.id not in sure_ids]
