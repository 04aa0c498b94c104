"""Everything that is known about one instance, and its logs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.diagnosis.forecasts import may_see
from batchdeck.executors.logs import lines_of_part, log_of
from batchdeck.logs import Log
from batchdeck.model.alerts import AlertRule, rule_in_words
from batchdeck.model.definitions import JobFile
from batchdeck.model.errors import Forbidden, NotFound
from batchdeck.model.instances import Instance
from batchdeck.model.intervals import Interval
from batchdeck.model.nodes import (
    NODE_IN_DOUBT,
    NODE_SUCCESSFUL,
    NodeState,
    NodeStatus,
    Try,
    failed_in_order,
    node_with_the_error,
)
from batchdeck.model.outputs import as_variables
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.records import record
from batchdeck.model.settings import Baseline
from batchdeck.model.text import first_few
from batchdeck.model.times import iso, iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, visible
from batchdeck.operations.queries.audit import AuditRow, audit_rows
from batchdeck.operations.queries.rows import InstanceRow, NodeRow, node_rows, row_of, with_predictions
from batchdeck.operations.queries.time_spent import Spent, time_spent
from batchdeck.operations.sources import as_shown
from batchdeck.scheduling.alerts import rules_for
from batchdeck.scheduling.dates import interval_of
from batchdeck.scheduling.inputs import upstream_outputs
from batchdeck.scheduling.runs import params_of
from batchdeck.store import history, instances, jobs, nodes
from batchdeck.store.history import RunRecord
from batchdeck.store.transactions import Tx


@record
class Details:
    row: InstanceRow
    nodes: Sequence[NodeRow]
    interval: Interval
    params: dict[str, str]
    inputs: dict[str, str]  # OUT_ values from the jobs that it depends on
    runs: Sequence[RunRecord]  # oldest first
    spent: Sequence[Spent]
    operations: Sequence[AuditRow]
    rules: Sequence[AlertRule]
    baselines: Sequence[Baseline]  # that promise its job, or one downstream of it
    file: JobFile

    @property
    def origin(self) -> str:
        """Return its kind, with the name that it was given and who asked for it."""
        instance = self.row.instance
        text = instance.kind.value
        if instance.name:
            text += f" {instance.name}"
        if instance.requested_by:
            text += f", by {instance.requested_by}"
        return text

    @property
    def slot_in_words(self) -> str:
        instance = self.row.instance
        return f"{iso(instance.slot, self.row.slot_zone)}, business date {instance.biz_date}"

    @property
    def resources_in_words(self) -> str:
        instance = self.row.instance
        text = f"group {instance.resource_group}, priority {instance.priority}"
        if instance.run.expedited:
            text += ", expedited"
        if self.row.definition.lock:
            text += f", lock {', '.join(self.row.definition.lock)}"
        return text

    @property
    def rules_in_words(self) -> str:
        return "; ".join(f"{rule.name}: {rule_in_words(rule)}" for rule in self.rules)

    @property
    def outputs(self) -> dict[str, str]:
        return {
            f"{row.node.name}.{key}": value
            for row in self.nodes
            if row.item is None
            for key, value in row.outputs.items()
        }

    def to_json(self) -> dict[str, Any]:
        zone = self.row.job.zone
        return self.row.to_json() | {
            **self.interval.to_json(),
            "params": self.params,
            "inputs": self.inputs,
            "outputs": self.outputs,
            "nodes": [node.to_json(zone) for node in self.nodes],
            "runs": [_run_json(run, zone) for run in self.runs],
            "time_spent": [spent.to_json() for spent in self.spent],
            "operations": [entry.to_json() for entry in self.operations],
            "alert_rules": [rule.name for rule in self.rules],
            "baselines": [baseline.name for baseline in self.baselines],
            "code": self.file.text,
        }


def _run_json(run: RunRecord, zone: str) -> dict[str, Any]:
    times = {"started_at": iso_or_none(run.started_at, zone), "ended_at": iso_or_none(run.ended_at, zone)}
    return vars(run) | times


def _baselines_resting_on(tx: Tx, job_name: str) -> list[Baseline]:
    found = []
    for baseline in tx.settings.baselines:
        job_names = baseline.rests_on(lambda name: tx.definition(tx.job(name)))
        if job_name in job_names and may_see(tx, baseline):
            found.append(baseline)
    return found


def show(context: Context, ref: str | int) -> Details:
    with context.reading() as tx:
        instance = instance_named(tx, ref)
        (row,) = with_predictions(tx, [row_of(tx, instance)])
        runs = history.runs_of(tx.db, instance)
        if not tx.actor.reads_logs_of(instance):
            runs = [replace(run, error=None, signature=None) for run in runs]
        return Details(
            row=row,
            nodes=node_rows(tx, instance, nodes.states(tx.db, instance.id)),
            interval=interval_of(tx, instance),
            params=params_of(tx, instance),
            inputs=as_variables(upstream_outputs(tx, instance)),
            runs=runs,
            spent=time_spent(tx, instance),
            operations=audit_rows(tx, instance_id=instance.id),
            rules=rules_for(tx, instance),
            baselines=_baselines_resting_on(tx, row.job.name),
            file=as_shown(jobs.file_of(tx.db, instance.job_id, instance.version)),
        )


@record
class TryLog:
    attempt: Try
    log: Log  # read it with the functions of `batchdeck.logs`, never on a screen's loop
    part: str | None = None  # if the log holds only the lines of this reported part

    @property
    def name(self) -> str:
        return self.part or self.attempt.node


def _is_chosen_by(choice: str | None, node: str) -> bool:
    """Say whether a node's log is asked for: by its name, by that of its for-each node, or by none."""
    return choice in (None, node, written_name(node))


@record
class Logs:
    row: InstanceRow
    tries: Sequence[TryLog]  # of every run, oldest first
    states: Sequence[NodeState]  # of the present run
    children: Sequence[Instance]  # its subjobs, which have logs of their own

    def subjob_id(self, node: str | None) -> int | None:
        """Return the child in whose logs to look for how a node stands, or the whole instance."""
        chosen = [state for state in self.states if _is_chosen_by(node, state.name)]
        telling = _most_telling(chosen)
        if telling is None and node:
            telling = next((state for state in chosen if state.child_id), None)
        if telling and any(child.id == telling.child_id for child in self.children):
            return telling.child_id
        return None

    def of_node(self, node: str | None) -> list[TryLog]:
        """Return the logs of every run that a name asks for. A reported part has lines in its node's."""
        found = []
        for entry in self.tries:
            attempt = entry.attempt
            if _is_chosen_by(node, attempt.node):
                found.append(entry)
            elif (
                node
                and is_part(node)
                and attempt.reported_to is not None
                and written_name(node) == attempt.node
            ):
                found.append(TryLog(attempt, lines_of_part(entry.log, node), node))
        return found

    def chosen(
        self, node: str | None = None, run: int | None = None, number: int | None = None
    ) -> list[TryLog]:
        """Return each node's latest try, or the numbered one, of a run.

        By default that is the latest run that ran anything, with the successes that it took over.
        """
        self._check_choice(node, run)
        candidates = self.of_node(node)
        if candidates and candidates[0].part:
            return _latest_with_lines(candidates, run, number)
        wanted_run = run or max((entry.attempt.run for entry in candidates), default=0)
        kept = {state.name for state in self.states if state.status in NODE_SUCCESSFUL}
        latest_by_node = {}
        for entry in candidates:
            attempt = entry.attempt
            is_taken_over = run is None and attempt.node in kept
            if number in (None, attempt.number) and (attempt.run == wanted_run or is_taken_over):
                latest_by_node[attempt.node] = entry
        return sorted(latest_by_node.values(), key=lambda entry: entry.attempt.id)

    def _check_choice(self, node: str | None, run: int | None) -> None:
        known = {*self.row.graph.by_name, *(entry.attempt.node for entry in self.tries)}
        whole = self.row.graph.by_name.get(written_name(node or ""))
        may_be_a_part = whole is not None and whole.may_have_parts
        if node is not None and node not in known and not may_be_a_part:
            raise NotFound(f'{self.row.name} has no node "{node}"; it has {first_few(sorted(known), 12)}.')
        latest_run = self.row.instance.run.number
        if run is not None and not 1 <= run <= latest_run:
            raise NotFound(f"{self.row.name} has no run {run}; its latest is {latest_run}.")


def _most_telling(states: Sequence[NodeState]) -> NodeState | None:
    """Return the node that failed, or else one that runs, or one whose subjob is in doubt."""
    failed = failed_in_order(states)
    if failed:
        return node_with_the_error(failed) or failed[0]
    running = [state for state in states if state.status == NodeStatus.RUNNING and not state.stands_for_items]
    if running:
        return min(running, key=lambda state: state.child_id is not None)  # a process of its own comes first
    return next((state for state in states if state.child_id and state.reason in NODE_IN_DOUBT), None)


def _latest_with_lines(of_part: Sequence[TryLog], run: int | None, number: int | None) -> list[TryLog]:
    """Return the last try that says anything of a reported part, as later ones may have left it out."""
    for entry in reversed(of_part):
        if run in (None, entry.attempt.run) and number in (None, entry.attempt.number) and entry.log.size():
            return [entry]
    return []


def logs_of(context: Context, ref: str | int) -> Logs:
    with context.auditing_refusal("logs", f"batchdeck logs {ref}"), context.reading() as tx:
        instance = instance_named(tx, ref)
        if not tx.actor.reads_logs_of(instance):
            raise Forbidden(
                f"The logs of a test are for {instance.private_to}, who started it, and for admins."
            )
        tries = nodes.tries_of(tx.db, instance.id)
        return Logs(
            row=row_of(tx, instance),
            tries=[TryLog(attempt, log_of(tx.home, tx.store, attempt)) for attempt in tries],
            states=nodes.states(tx.db, instance.id),
            children=visible(tx, instances.children(tx.db, instance.id)),
        )


def logs_of_subjob(context: Context, parent: Logs, node: str | None) -> Logs | None:
    """Return the logs of the subjob, at any depth, that explains a node or the whole instance."""
    child_id = parent.subjob_id(node)
    if child_id is None:
        return None
    child = logs_of(context, child_id)
    return logs_of_subjob(context, child, None) or child
