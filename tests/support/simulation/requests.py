"""The simulation's operator, who asks at random for every kind of change to instances and jobs."""

from contextlib import suppress

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.parts import written_name
from batchdeck.model.policies import Catchup
from batchdeck.model.times import Period
from batchdeck.operations.changes import adjustments, engine, freezes, instances, job_states, nodes, planned
from batchdeck.operations.changes.backfills import StartBackfill, StopBackfills
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.emits import Emit
from batchdeck.operations.changes.holds import AddHold, LiftHolds
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.changes.upkeep import CleanUp
from batchdeck.operations.finding import JobTargets, Targets, filter_branches
from batchdeck.operations.queries.audit import audit_trail
from batchdeck.operations.queries.backfills import list_backfills
from batchdeck.operations.queries.deploy_history import list_deploys
from batchdeck.store import instances as stored_instances
from batchdeck.store import listing
from batchdeck.store import nodes as stored_nodes
from support.simulation.jobs import EVENTS, WORKFLOWS
from support.world import refs

_LISTS = (
    "time:-3d",
    "is:problem",
    "status:running,waiting,paused,frozen",
    "is:future",
    "status:abnormal,paused",
)
HOLDS = {"north": "workflow:north", "child": "job:child", "repairs": "kind:backfill", "side": "group:side"}
_MOST_LISTED = 1000
EVERY_JOB = JobTargets(where="j")


class Operator:
    def __init__(self, world):
        self._world = world
        self._pick = world.dice.choice

    def some_request(self):
        world = self._world
        with suppress(BatchdeckError):  # there may be no deploy to take back
            if world.chance(0.01):
                return Deploy.rollback(world.context)
            if world.chance(0.02):
                return RevertDeploy.of(world.context, self._pick(list_deploys(world.context, 3)).id)
        if world.chance(0.12) and (entries := audit_trail(world.context, most=self._pick([1, 1, 2, 6]))):
            return Undo(entries[-1].entry.id, force=self._maybe())
        if world.chance(0.3) and (fleeting := self._on_fleeting_states()):
            return self._pick(fleeting)
        ids = self._ids(self._pick(_LISTS)) or self._ids("time:-3d")
        if not ids:
            return RunJob("child")
        instance = self._instance(self._pick(ids))
        name = self._pick(world.jobs.names)
        return self._pick(
            [
                *self._fitting(instance) * 2,
                *self._on_many(name),
                *self._on_job(name),
                *self._on_the_home(),
            ]
        )

    def request_on(self, instance_id):
        return self._pick(self._fitting(self._instance(instance_id)))

    def some_emit(self):
        """Return an emit whose key is often a repeat."""
        key = self._pick([None, f"k{self._world.dice.randrange(12)}"])
        return Emit(self._pick(EVENTS), key, self._pick([{}, {"rows": "7"}]))

    def request_on_an_event(self):
        ids = self._ids("kind:triggered time:-1d", everything=True)
        return self.request_on(self._pick(ids)) if ids else self.some_emit()

    def _ids(self, text, everything=False):
        """A list of rows would cost more than the request that follows."""
        with self._world.context.reading() as tx:
            return sorted(listing.ids(tx.db, filter_branches(tx, text, everything=everything), _MOST_LISTED))

    def _instance(self, instance_id):
        with self._world.context.reading() as tx:
            return stored_instances.get(tx.db, instance_id)

    def _maybe(self):
        return self._world.chance(0.3)

    def _on_fleeting_states(self):
        """Return requests on running subjobs and suspended nodes, which a random row seldom has."""
        requests = []
        for key in self._ids("kind:subjob status:waiting,running,abnormal", everything=True):
            requests.append(instances.Stop(refs(key)))
        for key in self._ids("status:running,abnormal", everything=True):
            for name in self._suspended_nodes(key):
                requests.append(nodes.RetryNode(refs(key), (name,), force=self._maybe()))
                requests.append(nodes.SucceedNode(refs(key), (name,)))
        return requests

    def _suspended_nodes(self, key):
        with self._world.context.reading() as tx:
            graph = tx.written_graph_of(stored_instances.get(tx.db, key))
            failed = [state.name for state in stored_nodes.states(tx.db, key) if state.status == "failed"]
        return [name for name in failed if graph.by_name[written_name(name)].on_failure == "suspend"]

    def _rerun(self, targets, period=None):
        return Rerun(
            targets,
            period,
            downstream=self._maybe(),
            upstream=self._maybe(),
            force=self._world.chance(0.1),
            parallel=self._pick([None, 2]),
        )

    def _fitting(self, instance):
        """Return requests on one instance and its nodes, mostly of the kinds that its status allows."""
        targets = refs(instance.id)
        with self._world.context.reading() as tx:
            node = (self._pick(tx.graph_of(instance).nodes).name,)
        on_instance = [
            request for request in self._on_instances(targets) if instance.status in request.accepts
        ]
        if instance.finished:
            return [*on_instance, *[self._rerun(targets)] * 4, Rerun(targets, only=node)]
        on_node = (nodes.RetryNode, nodes.SucceedNode, nodes.SkipNode, nodes.PauseNode, nodes.ResumeNode)
        forcing = [self._rerun(targets), instances.Succeed(targets, self._maybe())]
        return [*on_instance, *forcing, *(request(targets, node) for request in on_node)]

    def _on_instances(self, targets):
        plain = (
            *(instances.Stop, instances.Retry, instances.Continue, instances.Pause, instances.Resume),
            *(
                freezes.Freeze,
                adjustments.Confirm,
                adjustments.Release,
                adjustments.Expedite,
                adjustments.Ack,
            ),
        )
        return [
            *(request(targets) for request in plain),
            instances.Succeed(targets, self._maybe()),
            instances.Stop(targets, force=True),
            instances.Retry(targets, force=True),
            freezes.Unfreeze(targets, self._maybe(), force=self._maybe()),
            adjustments.Release(targets, (self._pick(self._world.jobs.names),)),
            adjustments.SetPriority(targets, self._pick(range(10))),
            adjustments.Move(targets, self._pick(["default", "side"])),
        ]

    def _on_many(self, name):
        """Return requests on a filter, on a workflow's row, and on a slot that may have no instance yet."""
        filtered = Targets(where=self._pick([f"job:{name} time:-2d", "kind:backfill time:-2d", "is:problem"]))
        workflow = Targets(where=f"workflow:{self._pick(WORKFLOWS)} biz:{self._pick(['-1d', '-2d'])}")
        on_workflow = [
            *(instances.Stop(workflow), freezes.Freeze(workflow)),
            *(instances.Succeed(workflow, self._maybe()), freezes.Unfreeze(workflow, self._maybe())),
        ]
        return [
            self._rerun(filtered),
            self._pick(self._on_instances(filtered)),
            self._rerun(workflow),
            self._pick(on_workflow),
            freezes.Freeze(refs(f"{name}@tomorrow")),
        ]

    def some_backfill(self, name):
        period = Period(slots=f"-{self._pick([1, 3, 9])}d..{self._pick(['today', '-1d'])}")
        return BackfillSpec(
            name,
            period,
            downstream=self._maybe(),
            parallel=self._pick([None, None, 2]),
            reverse=self._world.chance(0.1),
            missing=self._maybe(),
            ignore_upstream=self._maybe(),
            force=self._maybe(),
        )

    def _on_job(self, name):
        spec = self.some_backfill(name)
        holding = (job_states.PauseJobs, job_states.StopJobs, job_states.FreezeJobs)
        return [
            self._rerun(refs(name), spec.period),
            self._pick([StartBackfill(spec), StartBackfill(spec), planned.PlanBackfill(spec, "+2h")]),
            self._pick([RunJob(name, force=self._maybe()), RunTest(name, biz="-2d", force=self._maybe())]),
            *[self._pick(holding)(JobTargets((name,)))] * 2,
            job_states.ResumeJobs(EVERY_JOB, self._pick([None, *Catchup])),
            job_states.UnfreezeJobs(EVERY_JOB),
            job_states.StartJobs(EVERY_JOB),
        ]

    def _on_the_home(self):
        newest = tuple(backfill.name for backfill in list_backfills(self._world.context, 1))
        return [
            self._pick([engine.PauseEngine(self._pick([None, "side"])), *[engine.ResumeEngine()] * 3]),
            self._pick([CleanUp(), StopBackfills(newest)]),
            self.on_holds(),
        ]

    def on_holds(self):
        name, where = self._pick(list(HOLDS.items()))
        if self._maybe():
            return LiftHolds((name,))
        return AddHold(name, where, self._pick(["+10m", "+2h"]), self._pick([None, None, "+20m"]))
