"""Which nodes a rerun runs in each of its members, and which choices of nodes it refuses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from batchdeck.model.closing import fate_of_teardowns
from batchdeck.model.errors import suggestion
from batchdeck.model.instances import Instance
from batchdeck.model.item_inputs import Given
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, parts_in
from batchdeck.model.owed_teardowns import states_for_latest
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.records import record
from batchdeck.model.reported_parts import has_changed
from batchdeck.model.reruns import FROM_FAILED, FROM_FIRST, Choice, kept_nodes, why_from_first
from batchdeck.model.teardowns import set_up_again
from batchdeck.model.text import first_few, non_empty
from batchdeck.operations.changes.rerun_params import ParamsChoice, changed_params, params_on_rerun
from batchdeck.scheduling import guards
from batchdeck.scheduling.inputs import upstream_outputs_on_rerun
from batchdeck.scheduling.reruns import awaited_on_rerun
from batchdeck.scheduling.rollbacks import has_rolled_back_results
from batchdeck.scheduling.teardowns import (
    children_going_on,
    children_left_behind,
    removed_teardowns,
    teardowns_owed_below,
    unfinished_teardowns,
)
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx


@record
class NodeSelection:
    """The flags of a rerun that bear on its nodes."""

    start: str
    only: tuple[str, ...]
    skip: tuple[str, ...]
    resume: bool
    params: ParamsChoice
    force: bool

    @property
    def start_node(self) -> str | None:
        return None if self.start in (FROM_FAILED, FROM_FIRST) else self.start

    def states_to_choose_from(self, tx: Tx, members: Iterable[Instance]) -> Mapping[int, list[NodeState]]:
        """Return the nodes of each member that may keep some. Most that succeeded simply start afresh."""
        reads_every_run = bool(self.only or self.skip) or is_part(self.start)
        may_keep_nodes = [
            member.id
            for member in members
            if not member.successful or reads_every_run or tx.latest_definition(member).graph.teardowns
        ]
        return nodes.states_of_many(tx.db, may_keep_nodes)

    def would_mix_data(self, tx: Tx, instance: Instance, states: Sequence[NodeState]) -> bool:
        """Say whether it has results to keep, and first waits for new data from outside this rerun."""
        if self.force or not any(state.holds_work for state in states):
            return False
        return any(not upstream.finished for upstream in awaited_on_rerun(tx, instance))

    def objection(self, tx: Tx, seed: Instance) -> str | None:
        written = tx.latest_definition(seed).graph
        for name in non_empty(*self.only, *self.skip, self.start_node):
            if name in written.by_name or (name in self.skip and name in removed_teardowns(tx, seed)):
                continue
            if not is_part(name) or written_name(name) not in written.by_name:
                return f'its job has no node "{name}"{suggestion(name, written.by_name)}'
            whole = written_name(name)
            parts = tx.graph_of(seed).parts.get(whole, {})
            if name not in parts or not written.by_name[whole].may_have_parts:
                return f'its last run had no node "{name}"{suggestion(name, parts.keys() - {name})}'
            if name in self.only and written.by_name[whole].reports_parts:
                state = tx.node_state(seed, whole)
                if not state.has_all_parts:
                    return f"{whole} ended before it had listed all its parts; use --only {whole}"
                if has_changed(written.by_name[whole], state):
                    return f"{whole} has changed, so none of its parts stands; use --only {whole}"
        if written.by_name.keys() <= set(self.skip):
            return "that would skip every node; use succeed"
        return None

    def teardown_objection(
        self, tx: Tx, instance: Instance, states: Sequence[NodeState], kept: Sequence[NodeState]
    ) -> str | None:
        removed = [name for name in removed_teardowns(tx, instance) if name not in self.skip]
        if removed:
            return (
                f"it still owes the teardown {first_few(removed)}, which its job no longer has; deploy that "
                f"again, or tear down by hand and add --skip {','.join(removed)}"
            )
        if reason := self._objection_to_new_values(tx, instance, kept):
            return reason
        for caller, child in children_going_on(tx, kept):
            if removed_teardowns(tx, child):
                return (
                    f"{caller} would go on with instance {child.id}, which still owes a teardown that "
                    "its job no longer has; rerun or succeed that first"
                )
        for caller, child in children_left_behind(tx, instance, states, kept):
            if unfinished_teardowns(tx, child):
                return (
                    f"{caller} would start a new subjob while instance {child.id} still owes a teardown; "
                    "rerun or succeed that first"
                )
        if not self.skip:
            return None
        for state in set_up_again(tx.latest_definition(instance).graph, kept):
            if state.status == NodeStatus.SKIPPED and state.name in self.skip:
                return f"that would set up again without the teardown {state.name}; skip its set-up too"
        return None

    def _objection_to_new_values(self, tx: Tx, instance: Instance, kept: Sequence[NodeState]) -> str | None:
        """Keep an owed teardown from aiming at something else. To name it in --only is to mean just that."""
        named = set(map(written_name, self.only))
        owed = [state.name for state in kept if state.reason == NodeReason.STILL_OWED]
        if not owed or named.intersection(owed):
            return None
        changed = changed_params(tx, instance, self.params)
        if not changed:
            return None
        return (
            f"the teardown {first_few(owed)} is still owed, and would get another {first_few(changed)} than "
            f"its set-up had; rerun with --only {','.join(owed)} --params original first"
        )

    def choose(
        self, tx: Tx, instance: Instance, states: list[NodeState], *, is_seed: bool, upstream_reruns: bool
    ) -> tuple[list[NodeState], str]:
        """Return the node states that the new run starts with, and that in words."""
        latest = tx.latest_definition(instance)
        if latest.is_dry_run(off_day=instance.off_day):
            return [], "dry run"
        choice = Choice(self.start, self.only, self.skip, self.resume)
        if not is_seed:  # the named nodes are the starting job's
            choice = replace(choice, start=FROM_FAILED if self.start_node else self.start, only=())
        cause = why_from_first(
            instance,
            choice,
            tx.written_graph_of(instance),
            latest.graph,
            upstream_reruns=upstream_reruns,
            rolled_back=has_rolled_back_results(
                tx, instance, states, keeps_params=self.params == ParamsChoice.ORIGINAL
            ),
        )
        states = states_for_latest(
            states, tx.written_graph_of(instance), latest.graph, instance.run.params or {}
        )
        given = self._given_to(tx, instance) if parts_in(states) else None
        kept, words = kept_nodes(
            choice,
            latest.graph,
            states,
            has_ended=instance.finished,
            from_first=cause,
            given=given,
            guarded=self._guarded_items(tx, instance, states),
        )
        skipped = {state.name for state in kept if state.status == NodeStatus.SKIPPED}
        passed_over = [state for state in states if skipped & {state.name, written_name(state.name)}]
        given_up = removed_teardowns(tx, instance) + teardowns_owed_below(tx, instance, passed_over)
        return kept, "; ".join(non_empty(words, fate_of_teardowns(given_up, given_up=True)))

    def _guarded_items(self, tx: Tx, instance: Instance, states: Sequence[NodeState]) -> list[str]:
        graph = tx.latest_definition(instance).graph.with_parts(parts_in(states))
        return list(guards.against_outdated_items(tx, instance, graph, states))

    def _given_to(self, tx: Tx, instance: Instance) -> Given | None:
        upstream = upstream_outputs_on_rerun(tx, instance)
        if upstream is None:
            return None
        return Given(params_on_rerun(tx, instance, self.params), upstream)
