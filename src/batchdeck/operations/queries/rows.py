"""Instances and nodes as people see them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from batchdeck.diagnosis.blockers import first_blocker
from batchdeck.diagnosis.headlines import headline, heirs_to_name, items_in_words
from batchdeck.diagnosis.memos import Memo, memo_json, memos_on_instances
from batchdeck.diagnosis.names import name_of
from batchdeck.diagnosis.node_states import readable_states
from batchdeck.diagnosis.predictions import Prediction, predictions
from batchdeck.diagnosis.triggers import cause_in_words, readable_cause
from batchdeck.model.definitions import Job, Node, NodeGraph
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NODE_IN_DOUBT, NODE_NOT_NEEDED, NodeReason, NodeState, NodeStatus, parts_in
from batchdeck.model.outputs import ANY_KEY
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.records import record
from batchdeck.model.refs import ref_of
from batchdeck.model.text import first_few, one_line
from batchdeck.model.times import DAY, iso, iso_or_none
from batchdeck.scheduling.runs import flow_of
from batchdeck.scheduling.teardowns import debtors_within, is_superseded_debtor
from batchdeck.store import alerts, nodes
from batchdeck.store.transactions import Tx

MOST_PARTS_LISTED = 20
_TELLING = (NodeStatus.FAILED, NodeStatus.RETRYING, NodeStatus.RUNNING, NodeStatus.PAUSED)


@record
class Debt:
    """The teardowns that a superseded instance still owes, or one of its subjobs."""

    ref: str
    name: str
    teardowns: Sequence[str]


@record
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
    memo: Memo | None
    trigger: str = ""  # what made a triggered instance, in words
    has_heir: bool = False  # it has failed, and its file has fired again
    debt: Debt | None = None
    prediction: Prediction | None = None  # only `with_predictions` works it out

    @property
    def id(self) -> int:
        return self.instance.id

    @property
    def ref(self) -> str:
        return ref_of(self.job, self.instance)

    @property
    def name_and_trigger(self) -> str:
        return f"{self.name} ({self.trigger})" if self.trigger else self.name

    @property
    def event_in_brief(self) -> str:
        """Return the key or the file's name, which tells it from its job's other events, if it has one."""
        cause = self.instance.triggered_by or {}
        return one_line(cause.get("key") or cause.get("file", "").rpartition("/")[2])

    @property
    def slot_zone(self) -> str:
        return self.job.zone_at(self.instance.slot)

    @property
    def finish_in_brief(self) -> str:
        return self.prediction.in_brief(self.now, self.job.zone) if self.prediction else ""

    @property
    def finish_in_words(self) -> str:
        return self.prediction.in_words(self.now, self.job.zone) if self.prediction else ""

    @property
    def status_word(self) -> str:
        return "stopping" if self.is_stopping else self.instance.status.value

    @property
    def is_stopping(self) -> bool:
        return self.instance.run.is_stopping

    def to_json(self) -> dict[str, Any]:
        instance, job = self.instance, self.job
        predicted = {}
        if self.prediction:
            predicted["predicted_at"] = iso_or_none(self.prediction.at, job.zone)
            predicted["prediction_note"] = self.prediction.note or None
        return {
            "id": instance.id,
            "job": job.name,
            "kind": instance.kind,
            "scheduled_at": iso(instance.slot, self.slot_zone),
            "biz_date": instance.biz_date.isoformat(),
            "status": instance.status,
            "waiting_for": instance.waiting_for,
            "reason": instance.reason,
            "error": instance.error,
            "signature": instance.signature,
            "dry_run": instance.dry_run,
            "stale": instance.run.stale,
            "run": instance.run.number,
            "started_at": iso_or_none(instance.run.started_at, job.zone),
            "ended_at": iso_or_none(instance.run.ended_at, job.zone),
            "project": job.project,
            "workflow": job.workflow,
            "owner": job.owner,
            "version": instance.version,
            "priority": instance.priority,
            "resource_group": instance.resource_group,
            "name": instance.name,
            "by": instance.requested_by,
            "triggered_by": instance.triggered_by,
            "standing": instance.standing,
            "slow": instance.is_slow(self.now),
            "stopping": self.is_stopping,
            "acked": instance.is_acked(self.now),
            "acked_until": iso_or_none(instance.acked_until if instance.acked else None, job.zone),
            "skipped_nodes": list(self.skipped),
            "memo": memo_json(self.memo, job.zone),
            **predicted,
        }


def rows_of(tx: Tx, found: Sequence[Instance], *, explain: bool = True) -> list[InstanceRow]:
    """Return a row for each. Without `explain`, `why`, `alerted` and `has_heir` are left out, for speed."""
    ids = [instance.id for instance in found]
    alerted = alerts.alerted(tx.db, ids, tx.now - DAY, tx.now) if explain else ()
    skipped_by_id = nodes.skipped_in(tx.db, ids)
    heirs = heirs_to_name(tx, found) if explain else {}
    current = [_with_current_blocker(tx, _readable(tx, stored)) for stored in found]
    memos = memos_on_instances(tx, current)
    rows = []
    for stored, instance in zip(found, current, strict=True):
        skipped = skipped_by_id.get(instance.id, [])
        row = InstanceRow(
            instance=instance,
            job=tx.job(instance.job_id),
            definition=tx.definition(instance),
            graph=tx.written_graph_of(instance),
            now=tx.now,
            name=name_of(tx, instance),
            why=headline(tx, instance, brief=True, skipped=skipped, heirs=heirs) if explain else "",
            alerted=instance.id in alerted,
            skipped=skipped,
            memo=memos.get(instance.id),
            trigger=cause_in_words(tx, stored),
            has_heir=instance.id in heirs,
            debt=_debt_of(tx, instance),
        )
        rows.append(row)
    return rows


def _debt_of(tx: Tx, instance: Instance) -> Debt | None:
    if not is_superseded_debtor(tx, instance):
        return None
    for debtor, owed in debtors_within(tx, instance):
        job = tx.job(debtor.job_id)
        if tx.actor.sees(job.project):
            return Debt(ref_of(job, debtor), name_of(tx, debtor), owed)
    return None


def _readable(tx: Tx, instance: Instance) -> Instance:
    """Return the instance without sources in other projects, or an error from a log that is private."""
    if instance.triggered_by:
        instance = replace(instance, triggered_by=readable_cause(tx, instance.triggered_by))
    if tx.actor.reads_logs_of(instance):
        return instance
    return replace(instance, error=None, signature=None)


def with_predictions(tx: Tx, rows: Sequence[InstanceRow], besides: Collection[int] = ()) -> list[InstanceRow]:
    """Return the rows with their predicted finish. It follows their upstream, so ask only for those shown."""
    found = predictions(tx, [row.instance for row in rows if row.id not in besides])
    unpredicted = Prediction()
    return [replace(row, prediction=found.get(row.id, unpredicted)) for row in rows]


def _with_current_blocker(tx: Tx, instance: Instance) -> Instance:
    """Return the instance with `waiting_for` worked out afresh, if the stored one may be out of date.

    The engine may not have looked since its inputs changed, and a pause does not relabel the future.
    """
    look_at = instance.watch.look_at
    if instance.status != Status.WAITING or look_at is None:
        return instance
    if look_at > tx.now and not tx.state.paused:
        return instance
    blocker = first_blocker(tx, instance)
    return replace(instance, waiting_for=blocker.kind if blocker else None)


def row_of(tx: Tx, instance: Instance) -> InstanceRow:
    return rows_of(tx, [instance])[0]


@record
class NodeRow:
    node: Node
    state: NodeState
    item: str | None = None  # if it is one of a for-each node
    progress: str = ""  # of its own items
    held_back_by: Sequence[str] = ()  # the suspended nodes that keep its retry from starting

    @property
    def outputs(self) -> dict[str, str]:
        return {key: value for key, value in (self.state.outputs or {}).items() if not key.endswith(ANY_KEY)}

    @property
    def note(self) -> str:
        state = self.state
        if self.held_back_by:
            return f"starts after you deal with {first_few(self.held_back_by, 2)}"
        parts = []
        if self.progress and state.reason != NodeReason.BAD_LIST:
            parts.append(self.progress)
            if self.node.reports_parts and state.reason in (NodeReason.TIMEOUT, NodeReason.LOST):
                parts.insert(0, state.verdict)
        elif state.status in (NodeStatus.FAILED, NodeStatus.RETRYING, NodeStatus.CANCELED) and state.verdict:
            parts.append(state.verdict)
        if state.reason in (*NODE_NOT_NEEDED, *NODE_IN_DOUBT):
            parts.append(state.verdict)
        elif state.status == NodeStatus.SKIPPED and state.reason:
            parts.append("by a `when`" if state.reason == NodeReason.WHEN else "by an operator")
        if self.node.teardown_of and not state.error:
            parts.append(f"teardown of {first_few(self.node.teardown_of, 2)}")
        if state.ignored:
            parts.append("ignored")
        if state.child_id:
            parts.append(f"instance {state.child_id}")
        if state.tries > 1:
            parts.append(f"try {state.tries}/{max(state.tries, self.node.retries + 1)}")
        if state.reason == NodeReason.PARTS:  # the row of that part has the error
            return ", ".join(parts)
        if state.error and parts:
            return f"{state.error.removesuffix('.')}; {', '.join(parts)}"
        return state.error or ", ".join(parts)

    def to_json(self, zone: str) -> dict[str, Any]:
        state = self.state
        return {
            "name": state.name,
            "type": self.node.type,
            "status": state.status,
            "tries": state.tries,
            "exit_code": state.exit_code,
            "reason": state.reason,
            "error": state.error,
            "signature": state.signature,
            "started_at": iso_or_none(state.started_at, zone),
            "ended_at": iso_or_none(state.ended_at, zone),
            "after": list(self.node.after),
            "run_if": self.node.run_if,
            "teardown_of": list(self.node.teardown_of),
            "part_of": written_name(state.name) if is_part(state.name) else None,
            "item": self.item,
            "outputs": self.outputs,
            "child_id": state.child_id,
        }


def node_rows(tx: Tx, instance: Instance, states: Iterable[NodeState]) -> list[NodeRow]:
    """Return its nodes in the file's order. Those that a finished instance never reached are not waiting."""
    stored = {state.name: state for state in readable_states(tx, instance, states)}
    rows = []
    graph = tx.written_graph_of(instance).with_parts(parts_in(stored.values()))
    held_back = _retries_held_back(tx, instance)
    for node in graph.nodes:
        state = stored.get(node.name) or NodeState(node.name)
        if instance.finished and state.status in (NodeStatus.WAITING, NodeStatus.PAUSED):
            state = replace(state, status=NodeStatus.SKIPPED if instance.successful else NodeStatus.CANCELED)
        progress = items_in_words(state, stored.values()) if node.name in graph.parts else ""
        rows.append(NodeRow(node, state, graph.key_of(node.name), progress, held_back.get(node.name, ())))
    return rows


def _retries_held_back(tx: Tx, instance: Instance) -> dict[str, list[str]]:
    """Return the suspended nodes by each node whose retry waits for them."""
    if instance.status != Status.ABNORMAL:
        return {}
    flow = flow_of(tx, instance)
    return dict.fromkeys(flow.queued_retries, flow.suspended)


def without_crowds(rows: Sequence[NodeRow]) -> list[NodeRow]:
    """Return the rows with only the most telling parts of a node that has many. Its own row counts them."""
    parts_by_node: dict[str, list[NodeRow]] = {}
    for row in rows:
        if is_part(row.node.name):
            parts_by_node.setdefault(written_name(row.node.name), []).append(row)
    left_out = set()
    for parts in parts_by_node.values():
        parts.sort(key=lambda row: row.state.status not in _TELLING)
        left_out |= {row.node.name for row in parts[MOST_PARTS_LISTED:]}
    return [row for row in rows if row.node.name not in left_out]
