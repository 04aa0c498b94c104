"""How a job, or one of its nodes or parts, has fared slot by slot."""

from collections.abc import Sequence
from statistics import median, quantiles
from typing import Any

from batchdeck.diagnosis.node_states import readable_states
from batchdeck.model.errors import NotFound, suggestion
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NODE_IDLE, NodeState, NodeStatus
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.records import record
from batchdeck.model.times import iso, iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import job_named
from batchdeck.store import nodes, recent_instances
from batchdeck.store.transactions import Tx


@record
class PastRun:
    instance: Instance
    outcome: Status | NodeStatus
    started_at: int | None
    took: int | None
    error: str | None
    tries: int | None = None  # of a node

    @property
    def status(self) -> str:
        return self.outcome.value


@record
class History:
    job: JobRecord
    node: str | None
    runs: Sequence[PastRun]  # oldest first
    median: int | None  # of the successful ones
    p95: int | None
    has_more: bool

    def to_json(self) -> dict[str, Any]:
        def seconds(length: int | None) -> float | None:
            return None if length is None else length / 1000

        return {
            "job": self.job.name,
            "node": self.node,
            "median_seconds": seconds(self.median),
            "p95_seconds": seconds(self.p95),
            "runs": [
                {
                    "id": run.instance.id,
                    "scheduled_at": iso(run.instance.slot, self.job.zone_at(run.instance.slot)),
                    "started_at": iso_or_none(run.started_at, self.job.zone),
                    "status": run.status,
                    "seconds": seconds(run.took),
                    "tries": run.tries,
                    "error": run.error,
                }
                for run in self.runs
            ],
        }


def history_of(context: Context, name: str, node: str | None = None, most: int = 200) -> History:
    """Return the latest finished runs of a job, or of one of its nodes. A `most` of 0 means all."""
    with context.reading() as tx:
        job = job_named(tx, name)
        # A node ends before its run does.
        latest = recent_instances.last_begun if node else recent_instances.last_finished
        newest = latest(tx.db, job.id, (most or MOST_MADE_AT_ONCE) + 1)
        oldest_first = newest[: most or None][::-1]
        if node:
            runs = _runs_of_node(tx, job, node, oldest_first)
        else:
            runs = [_whole_run(tx, instance) for instance in oldest_first]
    successful = [run for run in runs if run.outcome in (Status.SUCCESS, NodeStatus.SUCCESS)]
    durations = [run.took for run in successful if run.took is not None]
    return History(
        job=job,
        node=node,
        runs=runs,
        median=round(median(durations)) if durations else None,
        p95=_95th_percentile(durations),
        has_more=len(newest) > len(oldest_first),
    )


def _whole_run(tx: Tx, instance: Instance) -> PastRun:
    error = instance.error if tx.actor.reads_logs_of(instance) else None
    return PastRun(instance, instance.status, instance.run.started_at, instance.took(tx.now), error)


def _runs_of_node(tx: Tx, job: JobRecord, node: str, begun: Sequence[Instance]) -> list[PastRun]:
    states = nodes.states_of_many(tx.db, [instance.id for instance in begun], node)
    runs = []
    for instance in begun:
        for state in readable_states(tx, instance, states.get(instance.id, ())):
            if instance.finished or state.status not in (NodeStatus.RUNNING, *NODE_IDLE):
                runs.append(_run_of_node(instance, state))
    if not runs:
        _check_name(tx, job, node, begun)
    return runs


def _run_of_node(instance: Instance, state: NodeState) -> PastRun:
    took = None
    if state.started_at and state.ended_at:
        took = state.ended_at - state.started_at
    return PastRun(
        instance, state.status, state.started_at, took, state.error or state.verdict or None, state.tries
    )


def _check_name(tx: Tx, job: JobRecord, name: str, begun: Sequence[Instance]) -> None:
    """Refuse a node that the job lacks, and a part that the newest run to list any has not listed."""
    known = tx.definition(job).graph.by_name
    whole = known.get(written_name(name))
    if whole is None or (is_part(name) and not whole.may_have_parts):
        raise NotFound(f'{job.name} has no node "{name}"{suggestion(name, known)}')
    if not is_part(name):
        return
    lists = (tx.graph_of(instance).parts.get(whole.name) for instance in reversed(begun))
    listed = next(filter(None, lists), None)
    if listed and name not in listed:
        raise NotFound(f'No recent run of {job.name} had "{name}"{suggestion(name, listed)}')


def _95th_percentile(durations: Sequence[int]) -> int | None:
    if len(durations) < 2:
        return max(durations, default=None)
    return round(quantiles(durations, n=20, method="inclusive")[-1])
