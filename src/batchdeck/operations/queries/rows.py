"""Instances and nodes as people see them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from batchdeck.diagnosis.wording import first_blocker, headline, name_of
from batchdeck.model.definitions import Job, Node, NodeGraph
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus
from batchdeck.model.refs import ref_of
from batchdeck.model.text import non_empty
from batchdeck.model.times import DAY, iso, iso_or_none
from batchdeck.store import alerts, nodes
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class InstanceRow:
    instance: Instance
    job: JobRecord
    definition: Job  # of the version that it runs
    graph: NodeGraph
    now: int
    name: str
    why: str  # one short line; empty for a plain success
    alerted: bool
    skipped: Sequence[str]  # nodes

    @property
    def id(self) -> int:
        return self.instance.id

    @property
    def ref(self) -> str:
        return ref_of(self.job, self.instance)

    @property
    def status_word(self) -> str:
        return "stopping" if self.instance.run.ending == Status.CANCELED else self.instance.status.value

    def to_json(self) -> dict[str, Any]:
        one, job = self.instance, self.job
        return {
            "id": one.id,
            "job": job.name,
            "kind": one.kind,
            "scheduled_at": iso(one.slot, job.zone),
            "biz_date": one.biz_date.isoformat(),
            "status": one.status,
            "waiting_for": one.waiting_for,
            "reason": one.reason,
            "dry_run": one.dry_run,
            "stale": one.run.stale,
            "run": one.run.number,
            "started_at": iso_or_none(one.run.started_at, job.zone),
            "ended_at": iso_or_none(one.run.ended_at, job.zone),
            "project": job.project,
            "workflow": job.workflow,
            "owner": job.owner,
            "version": one.version,
            "priority": one.priority,
            "resource_group": one.resource_group,
            "name": one.name,
            "by": one.requested_by,
            "standing": one.standing,
            "slow": one.is_slow(self.now),
            "stopping": one.run.ending == Status.CANCELED,
            "acked": one.acked,
            "skipped_nodes": list(self.skipped),
        }


def rows_of(tx: Tx, found: Sequence[Instance], *, explain: bool = True) -> list[InstanceRow]:
    """Without `explain`, `why` and `alerted` are left empty, which is quicker."""
    alerted = alerts.alerted(tx.db, [one.id for one in found], tx.now - DAY, tx.now) if explain else ()
    skipped_by_id = nodes.skipped_in(tx.db, [instance.id for instance in found])
    rows = []
    for one in found:
        # The engine may not have looked since its inputs changed, and a pause does not relabel the future.
        is_outdated = one.watch.look_at is not None and (one.watch.look_at <= tx.now or bool(tx.state.paused))
        if one.status == Status.WAITING and is_outdated:
            blocker = first_blocker(tx, one)
            one = replace(one, waiting_for=blocker.kind if blocker else None)
        skipped = skipped_by_id.get(one.id, [])
        why = headline(tx, one, brief=True, skipped=skipped) if explain else ""
        job, definition, name = tx.job(one.job_id), tx.definition(one), name_of(tx, one)
        rows.append(
            InstanceRow(one, job, definition, tx.graph_of(one), tx.now, name, why, one.id in alerted, skipped)
        )
    return rows


def row_of(tx: Tx, instance: Instance) -> InstanceRow:
    return rows_of(tx, [instance])[0]


@dataclass(frozen=True)
class NodeRow:
    node: Node
    state: NodeState

    @property
    def note(self) -> str:
        state = self.state
        ended_badly = state.status in (NodeStatus.FAILED, NodeStatus.RETRYING, NodeStatus.CANCELED)
        skipped_by = state.status == NodeStatus.SKIPPED and state.reason
        said = non_empty(
            ended_badly and state.verdict,
            skipped_by and ("by a `when`" if skipped_by == NodeReason.WHEN else "by an operator"),
            state.ignored and "ignored",
            state.child_id and f"instance {state.child_id}",
            state.tries > 1 and f"try {state.tries}/{max(state.tries, self.node.retries + 1)}",
        )
        return ", ".join(said)

    def to_json(self, zone: str) -> dict[str, Any]:
        state = self.state
        return {
            "name": state.name,
            "type": self.node.type,
            "status": state.status,
            "tries": state.tries,
            "exit_code": state.exit_code,
            "reason": state.reason,
            "started_at": iso_or_none(state.started_at, zone),
            "ended_at": iso_or_none(state.ended_at, zone),
            "after": list(self.node.after),
            "outputs": state.outputs or {},
            "child_id": state.child_id,
        }


def node_rows(instance: Instance, graph: NodeGraph, states: Iterable[NodeState]) -> list[NodeRow]:
    """In the file's order. A node that a finished instance never reached does not show as waiting."""
    stored = {state.name: state for state in states}
    rows = []
    for node in graph.nodes:
        state = stored.get(node.name) or NodeState(node.name)
        if instance.finished and state.status in (NodeStatus.WAITING, NodeStatus.PAUSED):
            state = replace(state, status=NodeStatus.SKIPPED if instance.successful else NodeStatus.CANCELED)
        rows.append(NodeRow(node, state))
    return rows
