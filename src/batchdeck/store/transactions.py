"""A transaction, with its moment and its view of jobs and settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field
from typing import TYPE_CHECKING, Unpack

from sqlalchemy import Connection

from batchdeck.home.paths import Home
from batchdeck.model.alerts import AlertRule
from batchdeck.model.definitions import Job, JobFile, NodeGraph
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Need
from batchdeck.model.nodes import NodeState
from batchdeck.model.people import Actor
from batchdeck.model.records import mutable_record
from batchdeck.model.renames import NameHistory, names_in, renamed_definition
from batchdeck.model.schedule_bounds import with_room_for_earlier_moves
from batchdeck.model.schedules import Schedule
from batchdeck.model.settings import ResourceGroup, Settings
from batchdeck.model.times import Clock
from batchdeck.store import (
    alerts,
    instances,
    jobs,
    need_edges,
    needs,
    nodes,
    renames,
    rollouts,
    sources,
    state,
)
from batchdeck.store.database import Store
from batchdeck.store.holds import Covers
from batchdeck.store.jobs import JobChanges
from batchdeck.store.state import State

if TYPE_CHECKING:
    from batchdeck.model.flow import Flow
    from batchdeck.model.outputs import Output

ENGINE = Actor("batchdeck")
_MOST_DEFINITIONS_KEPT = 20_000


@mutable_record
class Catalog:
    """What has been read of one revision of the jobs, settings and rules."""

    revision: int
    jobs: dict[int | str, JobRecord] = field(default_factory=dict)
    definitions: dict[tuple[int, int], Job] = field(default_factory=dict)  # as written, so they never change
    with_present_names: dict[tuple[int, int], Job] = field(default_factory=dict)
    all_jobs: list[JobRecord] | None = None
    name_history: NameHistory | None = None
    rolled_back: dict[int, dict[int, int]] | None = None
    settings: Settings | None = None
    is_rolling_out: bool | None = None
    notifications: dict[int, list[AlertRule]] | None = None
    holds: Covers | None = None
    awaited_nodes: set[str] | None = None
    jobs_with_events: frozenset[str] | None = None
    followers: dict[int, list[int]] | None = None


@mutable_record
class CachedFlow:
    revision: int
    flow: "Flow"
    upstream_outputs: "list[Output] | None" = None
    has_stored_inputs: bool = False


@mutable_record
class Tx:
    """An open transaction. `now` is fixed for as long as it lasts."""

    home: Home
    store: Store
    db: Connection
    state: State
    now: int
    catalog: Catalog
    flows: dict[int, CachedFlow] = field(default_factory=dict)
    actor: Actor = ENGINE
    note: str | None = None  # that the actor gave the request which is being carried out
    asked_to_stop: bool = False

    @property
    def settings(self) -> Settings:
        if self.catalog.settings is None:
            self.catalog.settings = jobs.settings(self.db) or Settings()
        return self.catalog.settings

    def group(self, name: str) -> ResourceGroup:
        return self.settings.resource_groups.get(name) or ResourceGroup()

    def find_job(self, key: int | str) -> JobRecord | None:
        if key not in self.catalog.jobs and (job := jobs.find(self.db, key)):
            self.catalog.jobs[job.id] = self.catalog.jobs[job.name] = job
        return self.catalog.jobs.get(key)

    def job(self, key: int | str) -> JobRecord:
        """Return a job that is known to exist, by its id or its name."""
        if job := self.find_job(key):
            return job
        raise LookupError(key)

    def all_jobs(self) -> Sequence[JobRecord]:
        """Return every job in the order of their names, the removed ones too."""
        if self.catalog.all_jobs is None:
            self.catalog.all_jobs = jobs.matching(self.db)
            for job in self.catalog.all_jobs:
                self.catalog.jobs[job.id] = self.catalog.jobs[job.name] = job
        return self.catalog.all_jobs

    def definition(self, of: JobRecord | Instance) -> Job:
        """Return a job's latest definition, or the one that an instance runs.

        Each job in it has its present name, so that `job` finds it even if it was renamed since.
        """
        key = (of.id if isinstance(of, JobRecord) else of.job_id, of.version)
        if (found := self.catalog.with_present_names.get(key)) is None:
            found = self.catalog.with_present_names[key] = self._with_present_names(*key)
        return found

    def _with_present_names(self, job_id: int, version: int) -> Job:
        written = self.written_version(job_id, version)
        history = self.name_history()
        given_up = [name for name in names_in(written) if name in history]
        if not given_up:
            return written
        deploy_id = jobs.deploy_of(self.db, job_id, version)
        present = {name: self.job_as_of(name, deploy_id).name for name in given_up}
        return renamed_definition(written, {old: new for old, new in present.items() if old != new})

    def written_definition(self, of: JobRecord | Instance) -> Job:
        """Return the definition with the names that jobs had when it was deployed, which its code expects."""
        return self.written_version(of.id if isinstance(of, JobRecord) else of.job_id, of.version)

    def written_version(self, job_id: int, version: int) -> Job:
        if (found := self.catalog.definitions.get((job_id, version))) is None:
            found = self.catalog.definitions[job_id, version] = jobs.definition(self.db, job_id, version)
        return found

    def file_of(self, stored: jobs.StoredFile) -> JobFile:
        """Return a version's file. Its definition is built once, and shared with `written_version`."""
        key = (stored.job_id, stored.version)
        if key not in self.catalog.definitions:
            self.catalog.definitions[key] = stored.job()
        return stored.around(self.catalog.definitions[key])

    def name_history(self) -> NameHistory:
        if self.catalog.name_history is None:
            self.catalog.name_history = renames.history(self.db)
        return self.catalog.name_history

    def job_as_of(self, name: str, deploy_id: int) -> JobRecord:
        """Return the job that had this name after that deploy."""
        return self.job(self.name_history().key_of(name, deploy_id))

    def rolled_back(self, job_id: int) -> dict[int, int]:
        """Return the job's versions that were rolled back, each with the id of the deploy that did it."""
        return self._rolled_back_by_job().get(job_id, {})

    def has_rollbacks(self) -> bool:
        return bool(self._rolled_back_by_job())

    def _rolled_back_by_job(self) -> dict[int, dict[int, int]]:
        if self.catalog.rolled_back is None:
            self.catalog.rolled_back = jobs.rolled_back(self.db)
        return self.catalog.rolled_back

    def is_rolling_out(self) -> bool:
        """Say whether some instances may not be in line with the latest deploy yet."""
        if self.catalog.is_rolling_out is None:
            self.catalog.is_rolling_out = rollouts.first(self.db) is not None
        return self.catalog.is_rolling_out

    def latest_definition(self, instance: Instance) -> Job:
        """Return its job's newest definition, which a rerun takes. The instance may run an older one."""
        return self.definition(self.job(instance.job_id))

    def schedule_of(self, job: JobRecord) -> Schedule | None:
        """Return the job's schedule, with the `start` and `end` that apply to its timetable."""
        schedule = self.definition(job).schedule
        return schedule and with_room_for_earlier_moves(schedule, job.timetable)

    def zone_of(self, instance: Instance) -> str:
        """Return the zone of its slot, which is not its job's if that has changed since."""
        return self.job(instance.job_id).zone_at(instance.slot)

    def graph_of(self, instance: Instance) -> NodeGraph:
        """Return the nodes that this instance's run has.

        Ask here, and not its definition: these include the parts that were found at run time. There may be
        thousands, so whatever is asked of many instances takes `written_graph_of`.
        """
        written = self.written_graph_of(instance)
        if not written.may_have_parts:
            return written
        cached = self.cached_flow(instance)
        if cached:
            return cached.graph
        wholes = [node.name for node in written.nodes if node.may_have_parts]
        return written.with_parts(nodes.parts_of(self.db, instance.id, wholes))

    def written_graph_of(self, instance: Instance) -> NodeGraph:
        """Return the nodes of this instance's run, without their parts."""
        return self.definition(instance).graph

    def cached_flow(self, instance: Instance) -> "Flow | None":
        """Return the flow that was read for its run, unless its nodes or their states have changed since."""
        cached = self.flows.get(instance.id)
        if cached is None or cached.revision != instance.run.flow_revision:
            return None
        if cached.flow.graph.written is not self.written_graph_of(instance):
            return None
        return cached.flow

    def awaited_nodes(self) -> set[str]:
        """Return the names of the nodes, of whatever job, that a `depends_on` names."""
        if self.catalog.awaited_nodes is None:
            self.catalog.awaited_nodes = needs.awaited_nodes(self.db)
        return self.catalog.awaited_nodes

    def jobs_with_events(self) -> frozenset[str]:
        """Return the names of the jobs that have an event trigger."""
        if self.catalog.jobs_with_events is None:
            listeners = jobs.current_facets(self.db, ["event"])
            self.catalog.jobs_with_events = frozenset(row.name for row in listeners)
        return self.catalog.jobs_with_events

    def followers(self) -> dict[int, list[int]]:
        """Return, by the id of each job that `after` triggers name, the ids of their jobs."""
        if self.catalog.followers is None:
            self.catalog.followers = sources.followers(self.db)
        return self.catalog.followers

    # Needs are resolved through the next seven, so that a plan can suppose other answers.

    def node_state(self, instance: Instance, name: str) -> NodeState:
        return nodes.state_of(self.db, instance.id, name)

    def node_states(self, instance: Instance) -> Sequence[NodeState]:
        return nodes.states(self.db, instance.id)

    def supposed(self, stored: Instance) -> Instance:
        """Return the instance as it is. Only a plan's `SupposedTx` gives another."""
        return stored

    def needs_of(self, instance: Instance) -> list[Need]:
        return needs.of(self.db, instance.id)

    def answers(self, need: Need, backfill_id: int | None) -> dict[int, Instance]:
        """Return the instance that counts for each slot of the need that has one."""
        if need.answer_id:
            return {answer.slot: answer for answer in instances.by_ids(self.db, [need.answer_id])}
        return instances.answers(self.db, need.upstream_id, need.first, need.last, backfill_id)

    def upstream_of(self, dependants: Sequence[Instance]) -> list[Instance]:
        """Return the instances whose results these need."""
        edges = need_edges.edges(self.db, [instance.id for instance in dependants], downstream=False)
        return instances.by_ids(self.db, {edge.upstream for edge in edges})

    def last_not_given_up(self, job_id: int, before: int) -> Instance | None:
        return instances.last_not_given_up(self.db, job_id, before)

    def generated_to(self, job_id: int) -> int:
        return jobs.generated_to(self.db, job_id)

    def notifications(self) -> dict[int, list[AlertRule]]:
        """Return the rules that `notify add` made, by job id."""
        if self.catalog.notifications is None:
            by_job: dict[int, list[AlertRule]] = {}
            for notification in alerts.all_notifications(self.db):
                by_job.setdefault(notification.job_id, []).append(notification.rule)
            self.catalog.notifications = by_job
        return self.catalog.notifications

    def catalog_changed(self) -> None:
        """Tell other processes, and keep what is not committed yet out of the shared cache."""
        state.update(self.db, self.state, catalog_revision=self.state.catalog_revision + 1)
        self.catalog = Catalog(self.state.catalog_revision, definitions=dict(self.catalog.definitions))

    def update_job(self, job: JobRecord, **changes: Unpack[JobChanges]) -> JobRecord:
        """Write the changes and return the new record. The caller has called `catalog_changed`."""
        jobs.update(self.db, job.id, **changes)
        self.catalog.all_jobs = None
        self.catalog.jobs.pop(job.id, None)
        self.catalog.jobs.pop(job.name, None)
        return self.job(job.id)


class Transactions:
    """Opens transactions on one store and one clock. Threads may share it."""

    def __init__(self, home: Home, store: Store, clock: Clock) -> None:
        self.home, self.store, self.clock = home, store, clock
        self._catalog = Catalog(-1)

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self.store.read() as (db, current):
            yield self._open(db, current)

    @contextmanager
    def write(self, *, announce: bool = True) -> Iterator[Tx]:
        with self.store.write(announce=announce) as (db, current):
            yield self._open(db, current)

    def _open(self, db: Connection, current: State) -> Tx:
        catalog = self._catalog
        if catalog.revision != current.catalog_revision:
            unchanging = catalog.definitions if len(catalog.definitions) < _MOST_DEFINITIONS_KEPT else {}
            catalog = self._catalog = Catalog(current.catalog_revision, definitions=unchanging)
        return Tx(self.home, self.store, db, current, self.clock(), catalog)
