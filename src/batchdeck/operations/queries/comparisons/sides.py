"""The two runs that are compared: the one in question, and its job's last real success."""

from functools import cached_property
from typing import Any

from batchdeck.diagnosis.names import name_of
from batchdeck.executors.logs import log_of
from batchdeck.logs import Log
from batchdeck.model.definitions import Job, Node, NodeGraph
from batchdeck.model.instances import Instance, Status
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeState, Result, Try, parts_in
from batchdeck.model.parts import written_name
from batchdeck.model.records import mutable_record, record
from batchdeck.model.times import iso, iso_or_none
from batchdeck.store import history, instances, jobs, nodes, successes
from batchdeck.store.history import RunRecord
from batchdeck.store.transactions import Tx

_END_OF_TIME = 1 << 62


@record
class RunName:
    """Which run a side is, for use after the transaction."""

    id: int
    name: str
    slot: int
    zone: str
    record: RunRecord

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "scheduled_at": iso(self.slot, self.zone),
            "run": self.record.run,
            "status": self.record.status,
            "version": self.record.version,
            "started_at": iso_or_none(self.record.started_at, self.zone),
            "ended_at": iso_or_none(self.record.ended_at, self.zone),
        }


@mutable_record
class Side:
    """One run of an instance. What it did is read when it is first asked for."""

    tx: Tx
    instance: Instance
    record: RunRecord

    @classmethod
    def present(cls, tx: Tx, instance: Instance) -> "Side":
        return cls(tx, instance, RunRecord.of(instance))

    @property
    def is_present(self) -> bool:
        return self.record.run == self.instance.run.number

    @property
    def moment(self) -> int:
        """Return when it started, or else ended. For one that still waits, that is now."""
        return self.record.started_at or self.record.ended_at or self.tx.now

    @property
    def definition(self) -> Job:
        return self.tx.written_version(self.instance.job_id, self.record.version)

    @property
    def predates_records(self) -> bool:
        """Say whether 0.1.0 started it, which noted neither its inputs nor the scripts that it called."""
        upgraded_at, started_at = self.tx.state.upgraded_at, self.record.started_at
        return upgraded_at is not None and started_at is not None and started_at < upgraded_at

    def named(self) -> RunName:
        name = name_of(self.tx, self.instance)
        if self.instance.run.number > 1:
            name += f" run {self.record.run}"
        return RunName(
            self.instance.id, name, self.instance.slot, self.tx.zone_of(self.instance), self.record
        )

    @cached_property
    def states(self) -> dict[str, NodeState]:
        """Return the states of its nodes, which only a present run has."""
        if not self.is_present:
            return {}
        return {state.name: state for state in nodes.states(self.tx.db, self.instance.id)}

    @cached_property
    def tries(self) -> dict[str, Try]:
        """Return each node's last try. That of a node whose success it took over is of an earlier run."""
        last = {}
        for attempt in nodes.tries_of(self.tx.db, self.instance.id):
            is_taken_over = attempt.run < self.record.run and self._has_succeeded(attempt.node)
            if attempt.run == self.record.run or is_taken_over:
                last[attempt.node] = attempt
        positions = {node.name: position for position, node in enumerate(self.definition.nodes)}
        present = [name for name in last if written_name(name) in positions]
        present.sort(key=lambda name: positions[written_name(name)])
        return {name: last[name] for name in present}

    @cached_property
    def graph(self) -> NodeGraph:
        """Return its nodes. Their parts are known only of a present run."""
        return self.definition.graph.with_parts(parts_in(self.states.values()))

    def _has_succeeded(self, node: str) -> bool:
        if not self.is_present:
            return self.record.status == Status.SUCCESS
        return node in self.states and self.states[node].status in NODE_SUCCESSFUL

    @property
    def has_launched(self) -> bool:
        return any(attempt.run == self.record.run for attempt in self.tries.values())

    def log_of(self, node: str) -> Log:
        return log_of(self.tx.home, self.tx.store, self.tries[node])

    def child_of(self, node: Node) -> "Side | None":
        """Return the run of the child that a subjob node ran."""
        if self.is_present:
            state = self.states.get(node.name)
            child = instances.find(self.tx.db, state.child_id) if state and state.child_id else None
            found = [child] if child else []
        else:
            deploy_id = jobs.deploy_of(self.tx.db, self.instance.job_id, self.record.version)
            job = self.tx.job_as_of(node.config["job"], deploy_id)
            children = instances.children(self.tx.db, self.instance.id)
            found = [child for child in children if child.job_id == job.id]
        # A child may have been run again by itself, after its parent ended.
        ended_at = self.record.ended_at or self.tx.now
        sides = [Side(self.tx, child, run) for child in found for run in history.runs_of(self.tx.db, child)]
        in_time = [side for side in sides if side.moment <= ended_at]
        return max(in_time, key=lambda side: (side.moment, side.instance.id, side.record.run), default=None)

    @property
    def really_succeeded(self) -> bool:
        """Say whether it succeeded by itself: not as a dry run, and with no node forced past its failure."""
        if self.record.status != Status.SUCCESS or self.definition.is_dry_run(off_day=self.instance.off_day):
            return False
        if any(state.passes_undone for state in self.states.values()):
            return False
        return not any(map(failed, self.tries.values()))


def failed(attempt: Try) -> bool:
    return Result(attempt.exit_code, attempt.reason).is_failure


def last_success(this: Side) -> Side | None:
    """Return the last real success to start before this run. If there is none, the last of all will do."""
    return _last_success_by(this, this.moment) or _last_success_by(this, _END_OF_TIME)


def comes_after(other: Side, this: Side) -> bool:
    """Say whether the other run started later. Runs that started together go by their slots."""
    return _order(other) > _order(this)


def _order(side: Side) -> tuple[int, bool, int, int, int]:
    is_unstarted = side.record.started_at is None
    return side.moment, is_unstarted, side.instance.slot, side.instance.id, side.record.run


def _last_success_by(this: Side, moment: int) -> Side | None:
    tx, job_id = this.tx, this.instance.job_id

    def counts(other: Side) -> bool:
        is_in_time = moment == _END_OF_TIME or not comes_after(other, this)
        return _order(other) != _order(this) and is_in_time and other.really_succeeded

    present = [Side.present(tx, instance) for instance in successes.present_runs(tx.db, job_id, moment)]
    best = next(filter(counts, sorted(present, key=_order, reverse=True)), None)
    for instance, run in successes.earlier_runs(tx.db, job_id, best.moment if best else 0, moment):
        earlier = Side(tx, instance, run)
        if best and earlier.moment < best.moment:
            break
        if (best is None or comes_after(earlier, best)) and counts(earlier):
            best = earlier
    return best
