"""Beginning the try of a node that reports parts, and storing what it reports."""

from dataclasses import replace

from batchdeck.model import reported_parts
from batchdeck.model.definitions import Node
from batchdeck.model.flow import Flow
from batchdeck.model.instances import Instance
from batchdeck.model.item_inputs import digest_of_inputs
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, Try
from batchdeck.model.part_reports import PartReport, Reports
from batchdeck.model.parts import part_name
from batchdeck.scheduling.inputs import inputs_of
from batchdeck.scheduling.runs import flow_of, save_nodes
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


def start_reporting(tx: Tx, instance: Instance, flow: Flow, node: Node) -> None:
    """Begin the node's next try, with the parts that it is to run waiting. None stands if it is outdated."""
    digest = digest_of_inputs(node, inputs_of(tx, instance, flow, node.name), instance.run.params or {})
    made_from = reported_parts.made_from(node, digest)
    earlier = flow.states[node.name]
    flow.start(node.name, tx.now, made_from=made_from, details=earlier.details or {})
    if earlier.made_from not in (None, made_from):
        keys = flow.graph.parts.get(node.name, {})
        skipped = [key for name, key in keys.items() if flow.states[name].reason == NodeReason.OPERATOR]
        flow.put(node.name, NodeStatus.RUNNING, has_all_parts=False, details={})
        flow.list_parts(node.name, skipped)
    for part in reported_parts.to_run(flow.states[node.name], flow.parts_of(node.name)):
        flow.put_reported(replace(reported_parts.waiting_again(part), tries=part.tries))


def record_reports(tx: Tx, attempt: Try, reports: Reports) -> None:
    """Store the next reports of an open try, together with how far they have been read."""
    instance = instances.get(tx.db, attempt.instance_id)
    flow = flow_of(tx, instance)
    whole = attempt.node
    present = _since_going(reports.parts)
    _update_list(flow, whole, present, gone={report.key for report in reports.parts if report.is_gone})
    for report in present:
        flow.put_reported(_part_after(tx, instance, flow, whole, report))
    afresh = [part_name(whole, report.key) for report in present if report.is_afresh]
    if afresh:
        details = reported_parts.with_more_chosen(flow.states[whole], afresh)
        flow.put(whole, NodeStatus.RUNNING, details=details)
    if reports.is_whole_list:
        details = reported_parts.without_onward(flow.states[whole])
        flow.put(whole, NodeStatus.RUNNING, has_all_parts=True, details=details)
    nodes.update_try(tx.db, attempt, reported_to=reports.end)
    changes = save_nodes(tx, instance, flow)
    if changes:
        instances.update(tx.db, [instance], **changes)


def _update_list(flow: Flow, whole: str, present: list[PartReport], gone: set[str]) -> None:
    """Drop the parts that have gone from the node's list, and then add those that are new or back."""
    known = flow.graph.parts.get(whole, {})
    if gone:
        flow.list_parts(whole, [key for key in known.values() if key not in gone])
        known = flow.graph.parts.get(whole, {})
    new_keys = [report.key for report in present if part_name(whole, report.key) not in known]
    if new_keys:
        flow.list_parts(whole, [*known.values(), *dict.fromkeys(new_keys)])


def _part_after(tx: Tx, instance: Instance, flow: Flow, whole: str, report: PartReport) -> NodeState:
    part = reported_parts.after_report(flow.states[part_name(whole, report.key)], report, tx.now)
    if report.is_afresh:  # the tries of an earlier run do not count in this one
        part = replace(part, tries=min(part.tries, flow.states[whole].tries - 1))
    if report.is_kept:
        part = reported_parts.as_before(flow.states[whole], part, report.key)
    if part.status == NodeStatus.FAILED and part.error and not part.signature:
        from batchdeck.model.signatures import signature_of  # its patterns would slow the engine's start

        part = replace(part, signature=signature_of(part.error, tx.job(instance.job_id).name))
    return part


def _since_going(reports: list[PartReport]) -> list[PartReport]:
    """Return the reports that no later one undoes by saying that the part has gone. It may come back."""
    gone_at = {report.key: position for position, report in enumerate(reports) if report.is_gone}
    return [report for position, report in enumerate(reports) if position > gone_at.get(report.key, -1)]


def parts_without_company(tx: Tx, instance: Instance) -> list[str]:
    """Return the parts, such as hooks, on which a plain rerun would fail again as they cannot run alone."""
    flow = flow_of(tx, instance)
    names = []
    for whole in flow.graph.parts:
        names += reported_parts.left_without_company(flow.states[whole], flow.parts_of(whole))
    return names
