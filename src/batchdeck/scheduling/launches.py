"""Gathering what a try is given: its command, its parameters, and the outputs of what came before."""

from collections.abc import Mapping
from dataclasses import replace

from batchdeck.model.definitions import Job, Node, NodeGraph
from batchdeck.model.instances import SLOT_KINDS, Instance, Run
from batchdeck.model.intervals import DATE_VARIABLES
from batchdeck.model.item_inputs import unread_list
from batchdeck.model.item_lists import ITEM, names_in_list
from batchdeck.model.locations import FILE_VARIABLE
from batchdeck.model.nodes import Launch, Try
from batchdeck.model.outputs import FILE_SUFFIX, Inputs, Output, variable_prefix
from batchdeck.model.params import mistake_in, types_of
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.reported_parts import assignment
from batchdeck.model.settings import Address
from batchdeck.nodes.contents import connections_of, names_in_paths, outputs_required_by
from batchdeck.scheduling.dates import date_variables
from batchdeck.scheduling.file_variable import file_of
from batchdeck.scheduling.inputs import as_given, inputs_of, upstream_outputs_of_run, written_names_of
from batchdeck.scheduling.runs import flow_of, params_of
from batchdeck.scheduling.variables import instance_variables
from batchdeck.store import history, instances, jobs, run_inputs
from batchdeck.store.transactions import Tx

_LONGEST_LIST_FOR_ITEMS = 16 << 10


def launch_of(tx: Tx, instance: Instance, attempt: Try) -> Launch:
    flow = flow_of(tx, instance)
    job, node = tx.written_definition(instance), flow.graph.by_name[attempt.node]
    cached = tx.flows[instance.id]
    upstream = upstream_outputs_of_run(tx, instance)
    if upstream and not cached.has_stored_inputs:
        run_inputs.save_outputs(tx.db, instance, as_given(tx, instance, upstream))
        cached.has_stored_inputs = True
    inputs = inputs_of(tx, instance, flow, node.name)
    values = _values_for(instance, flow.graph, node, inputs)
    addresses = {name: tx.settings.connections.get(name, Address()) for name in connections_of(node)}
    in_paths = sorted(names_in_paths(node) - DATE_VARIABLES - {FILE_VARIABLE})
    given = [name for name in in_paths if _is_given(tx, instance, node, name)]
    secrets = job.secrets_given_to(node)
    return Launch(
        try_id=attempt.id,
        type=node.type.value,
        config=dict(node.config),
        when=node.when,
        shell=node.shell,
        workdir=job.workdir,
        env={**job.env, **node.env},
        params=values,
        param_types=_types_for(job, node),
        builtins=_builtins(tx, job, instance, attempt) | date_variables(tx, instance) | _file(tx, instance),
        pass_env=tx.settings.pass_env,
        secrets=secrets,
        other_secrets=[name for name in job.all_secrets if name not in secrets],
        connections={name: (address.url, address.secret) for name, address in addresses.items()},
        committed=flow.states[node.name].committed or [],
        version=instance.version,
        refusal=_refusal(tx, instance, node, inputs, values),
        foreign=[output.variable for output in upstream if _is_of_another_project(tx, instance, output)],
        unlisted=list(inputs.implicit),
        given=given,
        own_files=_own_files(tx) if given else [],
        parts=assignment(flow.states[node.name], flow.parts_of(node.name)),
    )


def _values_for(instance: Instance, graph: NodeGraph, node: Node, inputs: Inputs) -> dict[str, str]:
    """Return the parameters and outputs that the node gets, and its item if it is one."""
    params = instance.run.params or {}
    set_by_the_node = {name: value for name, value in node.env.items() if name in params}
    values = params | set_by_the_node | inputs.variables
    if inputs.has_fallbacks:
        values |= inputs.fallbacks_for(name.removesuffix(FILE_SUFFIX) for name in outputs_required_by(node))
    item = graph.key_of(node.name)
    if item is None:
        return values
    source = unread_list(graph.by_name[written_name(node.name)])
    if source and len(inputs.variables.get(source, "")) > _LONGEST_LIST_FOR_ITEMS:
        del values[source]  # passing it to each item would cost the square of their number
    return values | {ITEM: item}


def _types_for(job: Job, node: Node) -> dict[str, str]:
    types = {name: kind for name, kind in types_of(job.param_rules).items() if name not in node.env}
    if is_part(node.name):
        types.pop(ITEM, None)  # an item is text, also where it hides a parameter of that name
    return types


def _is_given(tx: Tx, instance: Instance, node: Node, name: str) -> bool:
    """Say whether the value that a node gets under this name arose at run time."""
    if name != ITEM or not is_part(node.name):
        return not _is_written_in_a_file(tx, instance, name)
    source = tx.written_graph_of(instance).by_name[written_name(node.name)].for_each
    if not isinstance(source, tuple):
        return True
    return not all(_is_written_in_a_file(tx, instance, used) for used in names_in_list(source))


def _is_of_another_project(tx: Tx, instance: Instance, output: Output) -> bool:
    for upstream, name_in_file in written_names_of(tx, instance).items():
        if name_in_file == output.job:
            return tx.job(upstream).project != tx.job(instance.job_id).project
    return False


def _is_written_in_a_file(tx: Tx, instance: Instance, name: str) -> bool:
    """Say whether a value comes from a job's file, and not from --param or an output.

    A rerun keeps the values of an earlier version, and a subjob gets those of its parent.
    """
    value = (instance.run.params or {}).get(name)
    if value is None:
        return False
    for version in {run.version for run in history.runs_of(tx.db, instance)}:
        as_written = replace(instance, version=version, run=Run())
        if params_of(tx, as_written).get(name) == value:
            return True
    parent = instances.parent_of(tx.db, instance)
    if parent is None or (parent.run.params or {}).get(name) != value:
        return False
    return _is_written_in_a_file(tx, parent, name)


def _own_files(tx: Tx) -> list[str]:
    scripts = {script for _, _, script in jobs.current_facets(tx.db, ["script"])}
    return [*sorted(scripts), tx.settings.export_dir]


def _builtins(tx: Tx, job: Job, instance: Instance, attempt: Try) -> dict[str, str]:
    of_the_try = {"BATCHDECK_NODE": attempt.node, "BATCHDECK_TRY": str(attempt.number)}
    return instance_variables(tx, job, instance) | of_the_try


def _file(tx: Tx, instance: Instance) -> dict[str, str]:
    """Return the name as it is stored. The executor locates it, as a worker has a home of its own."""
    name = file_of(tx, instance)
    return {FILE_VARIABLE: name} if name else {}


def _refusal(tx: Tx, instance: Instance, node: Node, inputs: Inputs, values: Mapping[str, str]) -> str | None:
    """Say why the node would get a wrong value, if it would."""
    if inputs.clash:
        return inputs.clash
    if inputs.withheld and (clash := inputs.clash_for(outputs_required_by(node))):
        return clash
    # Requests check their values, but a deploy may follow them, and a parent may pass on an output.
    definition = tx.definition(instance)
    if mistake := mistake_in(definition.param_rules, instance.run.params or {}):
        return f"Nothing was run because of the {mistake}"
    has_sources = definition.sources or instance.has_sources
    if not has_sources and (instance.kind in SLOT_KINDS or not definition.depends_on):
        return None
    # A test or a manual run waits for no upstream, whose outputs may not exist yet.
    for name in sorted(outputs_required_by(node) - values.keys()):
        if name.removesuffix(FILE_SUFFIX) in values:
            continue
        for upstream, name_in_file in written_names_of(tx, instance).items():
            if name.startswith(variable_prefix(name_in_file)):
                return (
                    f"It reads {name}, which {upstream} has not written for the business date "
                    f"{instance.biz_date}. Let {upstream} succeed for that date, or choose another."
                )
    return None
