"""What a try was given, put together again without changing anything."""

from dataclasses import replace

from batchdeck.model.errors import NotFound
from batchdeck.model.flow import Flow
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import Launch, NodeState, Try
from batchdeck.model.outputs import Output
from batchdeck.model.parts import is_part, key_in, part_name, written_name
from batchdeck.model.records import record
from batchdeck.scheduling.inputs import as_given, upstream_outputs, written_names_of
from batchdeck.scheduling.launches import launch_of
from batchdeck.scheduling.past_outputs import outputs_during
from batchdeck.scheduling.runs import flow_of, params_of
from batchdeck.store import history, nodes, run_inputs
from batchdeck.store.transactions import CachedFlow, Tx


@record
class PastLaunch:
    launch: Launch
    attempt: Try | None  # None if the node has yet to start; the launch is then what it would get now
    lost: list[str]  # the variables of outputs that have changed since, and whose values were not kept


def last_launch(tx: Tx, instance: Instance, node: str) -> PastLaunch:
    """Return what the node's last try was given, or what its next would be if it has yet to start."""
    state = flow_of(tx, instance).states[node]
    tries = [attempt for attempt in nodes.tries_of(tx.db, instance.id) if attempt.node == node]
    if tries and state.started_at:
        return past_launch(tx, instance, tries[-1])
    instance = replace(instance, run=replace(instance.run, params=params_of(tx, instance)))
    next_try = Try(0, instance.id, instance.run.number, node, state.tries + 1, "", False, "", "", 0)
    launch = _launch(tx, instance, next_try, nodes.states(tx.db, instance.id), upstream_outputs(tx, instance))
    return PastLaunch(launch, None, [])


def past_launch(tx: Tx, instance: Instance, attempt: Try) -> PastLaunch:
    is_replaced = attempt.run != instance.run.number
    instance = _during_run(tx, instance, attempt.run)
    upstream, lost = _outputs_given(tx, instance, attempt)
    states = nodes.states(tx.db, instance.id)
    if is_replaced:
        by_name = tx.written_graph_of(instance).by_name
        before = reachable([written_name(attempt.node)], lambda name: by_name[name].after)
        known, unknown = outputs_during(tx, attempt, states)
        lost += [output.variable for output in unknown if output.node in before]
        states = _with_outputs(states, known)
    if is_part(attempt.node):
        states = _with_item(states, attempt.node)
    return PastLaunch(_launch(tx, instance, attempt, states, upstream), attempt, lost)


def _launch(
    tx: Tx, instance: Instance, attempt: Try, states: list[NodeState], upstream: list[Output]
) -> Launch:
    graph = tx.written_graph_of(instance)
    known = [state for state in states if written_name(state.name) in graph.by_name]
    flow = Flow(graph, known, is_ending=instance.run.ending is not None)
    # `launch_of` takes the outputs from here, and stores nothing.
    tx.flows[instance.id] = CachedFlow(instance.run.flow_revision, flow, upstream, has_stored_inputs=True)
    return launch_of(tx, instance, attempt)


def _with_outputs(states: list[NodeState], outputs: list[Output]) -> list[NodeState]:
    """Return the states with these outputs in place of their own."""
    by_node: dict[str, dict[str, str]] = {}
    for output in outputs:
        by_node.setdefault(output.node, {})[output.key] = output.value
    by_name = {name: NodeState(name) for name in by_node} | {state.name: state for state in states}
    return [replace(state, outputs=by_node.get(name)) for name, state in by_name.items()]


def _with_item(states: list[NodeState], item: str) -> list[NodeState]:
    """Return the states with the item in its node's list, which a later run may have changed."""
    by_name = {state.name: state for state in states}
    whole = by_name.get(written_name(item)) or NodeState(written_name(item))
    if any(part_name(whole.name, key) == item for key in whole.parts or ()):
        return states
    key = key_in(item)
    if key is None:
        raise NotFound(f"{item} is no longer in the list of {whole.name}, and its whole text was not kept.")
    by_name[whole.name] = replace(whole, parts=[*(whole.parts or ()), key])
    return list(by_name.values())


def _during_run(tx: Tx, instance: Instance, number: int) -> Instance:
    """Return the instance as it was in that run. A rerun may have kept a node of an earlier one."""
    run = next(run for run in history.runs_of(tx.db, instance) if run.run == number)
    return replace(instance, version=run.version, run=replace(instance.run, number=number, params=run.params))


def _outputs_given(tx: Tx, instance: Instance, attempt: Try) -> tuple[list[Output], list[str]]:
    """Return the upstream outputs that the run had, and the variables of those that are lost."""
    present = upstream_outputs(tx, instance)
    if attempt.started_at < (tx.state.upgraded_at or 0):  # 0.1.0 did not store them
        return present, []
    unchanged = {
        given.shortened(): output
        for given, output in zip(as_given(tx, instance, present), present, strict=True)
    }
    job_names = {tx.job(name).id: written for name, written in written_names_of(tx, instance).items()}
    outputs, lost = [], []
    for given in run_inputs.outputs_given(tx.db, instance.id, attempt.run):
        as_stored = Output(job_names[given.job_id], given.node, given.key, given.value)
        if given in unchanged:
            outputs.append(unchanged[given])
        elif given.is_shortened:
            lost.append(as_stored.variable)
        else:
            outputs.append(as_stored)
    return outputs, lost
