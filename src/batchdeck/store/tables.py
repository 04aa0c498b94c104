"""The schema. Every change here needs a migration; a test compares the two."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    and_,
    false,
    literal_column,
    or_,
    true,
)

from batchdeck.model.alerts import Delivery, Event
from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.cron import Cycle
from batchdeck.model.decisions import Step
from batchdeck.model.instances import SLOW_FACTOR, SLOW_MARGIN, BlockerKind, Kind, Reason, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.needs import Link
from batchdeck.model.nodes import NodeReason, NodeStatus
from batchdeck.model.people import Role
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.promises import Promise
from batchdeck.model.words import Word

REVISION = "0002"

metadata = MetaData()
_indexes_to_add: list[Callable[[], Index]] = []
_adding_indexes = threading.Lock()
Number = BigInteger().with_variant(Integer(), "sqlite")  # SQLite's INTEGER has 64 bits, and may be a row id
Json = JSON(none_as_null=True)


class Words(TypeDecorator[Word]):
    """A text column that holds the members of these enums."""

    impl = Text
    cache_ok = True

    def __init__(self, *enums: type[Word]) -> None:
        super().__init__()
        self.enums = enums
        self.members: dict[str | None, Word | None] = {None: None}
        for enum in enums:
            self.members |= {member.value: member for member in enum}

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], Word | None]:
        return self.members.__getitem__  # far quicker than calling the enum for every row


def _required(kind: Any, names: str, *, key: bool = False) -> list[Column[Any]]:
    return [
        Column(name, kind, nullable=False, primary_key=key, autoincrement=False) for name in names.split()
    ]


def _optional(kind: Any, names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names.split()]


def _numbered(name: str, *columns: Column[Any]) -> Table:
    """Return a table whose ids are never reused."""
    return Table(name, metadata, Column("id", Number, primary_key=True), *columns, sqlite_autoincrement=True)


def _index(name: str, *columns: Any, where: ColumnElement[bool] | None = None, unique: bool = False) -> None:
    _indexes_to_add.append(
        partial(Index, name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)
    )


def with_indexes() -> MetaData:
    """Return the whole schema. No query needs the indexes, and making them imports PostgreSQL's dialect."""
    with _adding_indexes:
        while _indexes_to_add:
            add_index = _indexes_to_add.pop()
            add_index()
    return metadata


state = Table(
    "state",
    metadata,
    *_required(Number, "id", key=True),
    *_required(Number, "revision catalog_revision epoch"),
    *_required(Boolean, "stop_requested"),
    *_required(Json, "paused"),
    *_optional(Text, "identity host mode trouble staging"),
    *_optional(Number, "pid heartbeat_at cleaned_up_at upgraded_at"),
)

deploys = _numbered(
    "deploys",
    *_required(Number, "at"),
    *_required(Text, "requested_by fingerprint"),
    *_required(Json, "settings versions"),
    *_optional(Number, "previous_id reverts"),
    *_required(Boolean, "had_settings_file is_rollback changed_settings"),
    *_optional(Text, "note"),
)

deploy_jobs = Table(
    "deploy_jobs",
    metadata,
    *_required(Number, "deploy_id job_id", key=True),
    *_optional(Number, "old_version new_version"),
    sqlite_with_rowid=False,
)
_index("deploys_of_a_job", deploy_jobs.c.job_id, deploy_jobs.c.deploy_id)


def _columns_of_a_job() -> list[Column[Any]]:
    return [
        *_required(Text, "name project workflow owner creator zone"),
        *_required(Words(JobState), "state"),
        *_required(Text().with_variant(Text(collation="C"), "postgresql"), "folded_name"),  # sorts as Python
        *_optional(Words(JobState), "state_before_removal"),
        *_optional(Words(Cycle), "cycle"),
        *_required(Number, "version priority first_slot"),
        *_optional(Number, "generate_at"),
        *_required(Json, "eras stops"),
        *_required(Boolean, "stopped_while_frozen paused_before_freeze"),
    ]


jobs = _numbered("jobs", *_columns_of_a_job(), *_required(Number, "generated_to"))
_index("jobs_by_name", jobs.c.name, unique=True)
_index("jobs_to_generate", jobs.c.generate_at)

staged_jobs = Table(
    "staged_jobs",
    metadata,
    *_required(Number, "id", key=True),
    *_columns_of_a_job(),
    *_optional(Number, "generated_to"),
    *_optional(Text, "state_seen"),
    *_required(Number, "at"),
    *_required(Boolean, "removes restores reschedules revises"),
)

rollouts = Table(
    "rollouts",
    metadata,
    *_required(Number, "job_id", key=True),
    *_required(Number, "at reached"),
    *_optional(Number, "revived_to"),
    *_required(Boolean, "removes restores reschedules revises is_open"),
)

versions = Table(
    "versions",
    metadata,
    *_required(Number, "job_id version", key=True),
    *_required(Number, "deploy_id"),
    *_required(Text, "path text"),
    *_required(Json, "definition"),
    *_optional(Json, "inherited"),
    *_optional(Text, "renamed_from"),
    *_optional(Number, "rolled_back_by"),
)

renames = Table(
    "renames",
    metadata,
    *_required(Number, "deploy_id job_id", key=True),
    *_required(Text, "old_name"),
    *_required(Boolean, "by_rollback"),
)

# The runs that a hold covered when a deploy came. It keeps them, whatever its filter matches afterwards.
pinned_runs = Table("pinned_runs", metadata, *_required(Number, "hold_id instance_id run", key=True))

facets = Table(
    "facets",
    metadata,
    *_required(Text, "facet value", key=True),
    *_required(Number, "job_id version", key=True),
    sqlite_with_rowid=False,
)

learnt_facets = Table(
    "learnt_facets",
    metadata,
    *_required(Number, "job_id", key=True),
    *_required(Text, "node part facet value", key=True),
    sqlite_with_rowid=False,
)

instances = _numbered(
    "instances",
    *_required(Number, "job_id slot day version priority run rank created_at flow_revision"),
    *_required(Words(Kind), "kind"),
    *_required(Words(Status), "status"),
    *_required(Text, "resource_group"),
    *_optional(Words(BlockerKind), "waiting_for"),
    *_optional(Words(Reason), "reason"),
    *_optional(Words(Status), "ending"),
    *_optional(Text, "name requested_by private_to error signature"),
    *_optional(Number, "started_at ended_at usual look_at wait_since backfill_id batch_id parent_id"),
    *_optional(Number, "repeats"),
    *_optional(Number, "awaited_job awaited_slot lock_since overtaken"),
    *_optional(Text, "queued_in lock_line"),
    *_required(Boolean, "goes_first"),
    *_required(Boolean, "off_day dry_run standing stale acked queued repair seen_due expedited has_turn"),
    *_required(
        Boolean, "own_priority own_group confirmed wait_arrived ignore_wait ignore_time ignore_upstream"
    ),
    *_required(Boolean, "forced spared in_share gave_way may_restart"),
    *_optional(Number, "acked_until"),
    *_optional(Json, "waits_seen wait_findings params overrides released triggered_by own_freeze"),
)
# SQLite uses a partial index only for a query that repeats its condition, so queries share these.
IS_SCHEDULED = instances.c.kind == literal_column("'scheduled'")
IS_OPEN = instances.c.ended_at.is_(None)
IS_QUEUED = and_(instances.c.queued == true(), instances.c.queued_in.is_(None))
IS_QUEUED_BY_NODE = and_(instances.c.queued == true(), instances.c.queued_in.is_not(None))
IS_IN_A_LOCK_LINE = instances.c.lock_line.is_not(None)
REALLY_SUCCEEDED = and_(instances.c.status == literal_column("'success'"), instances.c.dry_run == false())
IS_UNSETTLED = or_(instances.c.status != literal_column("'success'"), instances.c.stale == true())
_index("one_scheduled_instance_a_slot", instances.c.slot, instances.c.job_id, where=IS_SCHEDULED, unique=True)
_index("instances_by_job", instances.c.job_id, instances.c.slot)
_index(
    "instances_succeeded",
    instances.c.job_id,
    instances.c.slot,
    instances.c.started_at,
    instances.c.ended_at,
    where=REALLY_SUCCEEDED,
)
_index("instances_by_slot", instances.c.slot, instances.c.id)
_index("instances_by_status", instances.c.status, instances.c.slot)
_index("instances_unsettled", instances.c.slot, instances.c.id, where=IS_UNSETTLED)
_index(
    "instances_open",
    instances.c.job_id,
    instances.c.status,
    instances.c.waiting_for,
    instances.c.slot,
    where=IS_OPEN,
)
IS_FIRST_RUN_IN_LINE = and_(
    IS_SCHEDULED,
    instances.c.run == literal_column("1"),
    instances.c.waiting_for.in_(
        [literal_column("'overlap'"), literal_column("'lock'"), literal_column("'resources'")]
    ),
)
_index(
    "first_runs_in_line",
    instances.c.job_id,
    instances.c.waiting_for,
    instances.c.slot,
    where=IS_FIRST_RUN_IN_LINE,
)
IS_WAITING_EVENT = and_(
    instances.c.kind == literal_column("'triggered'"),
    instances.c.run == literal_column("1"),
    instances.c.status == literal_column("'waiting'"),
)
IS_ON_DEMAND = instances.c.kind.in_(
    [literal_column("'manual'"), literal_column("'subjob'"), literal_column("'triggered'")]
)
_index("instances_on_demand", instances.c.job_id, instances.c.id, where=IS_ON_DEMAND)
_index("events_in_order", instances.c.job_id, instances.c.id, where=IS_WAITING_EVENT)
_index(
    "instances_to_look_at",
    instances.c.repair,
    instances.c.look_at,
    instances.c.priority.desc(),
    instances.c.slot,
    where=instances.c.look_at.is_not(None),
)
_index(
    "instances_queued",
    instances.c.resource_group,
    instances.c.expedited,
    instances.c.repair,
    instances.c.priority.desc(),
    instances.c.slot,
    where=IS_QUEUED,
)
_index(
    "instances_queued_by_node",
    instances.c.expedited,
    instances.c.repair,
    instances.c.priority.desc(),
    instances.c.slot,
    where=IS_QUEUED_BY_NODE,
)
# This is `model.locks.order_in_line`.
LOCK_LINE_ORDER = (
    instances.c.goes_first.desc(),
    instances.c.expedited.desc(),
    instances.c.repair,
    instances.c.priority.desc(),
    instances.c.slot,
    instances.c.id,
)
_index("lock_lines", *LOCK_LINE_ORDER, where=IS_IN_A_LOCK_LINE)
_index("lock_lines_by_age", instances.c.lock_since, instances.c.id, where=IS_IN_A_LOCK_LINE)
_index(
    "instances_by_backfill",
    instances.c.backfill_id,
    instances.c.day,
    where=instances.c.backfill_id.is_not(None),
)
_index(
    "instances_by_batch",
    instances.c.batch_id,
    instances.c.status,
    instances.c.waiting_for,
    instances.c.rank,
    where=instances.c.batch_id.is_not(None),
)
_index("instances_by_rank", instances.c.batch_id, instances.c.rank, where=instances.c.batch_id.is_not(None))
_index("instances_by_parent", instances.c.parent_id, where=instances.c.parent_id.is_not(None))
_index("instances_by_signature", instances.c.signature, where=instances.c.signature.is_not(None))

# Filters find what is rare through these. An ordinary scheduled run is in none, so it writes to none.
IS_UNSCHEDULED = instances.c.kind != literal_column("'scheduled'")
_index("instances_unscheduled", instances.c.kind, instances.c.slot, where=IS_UNSCHEDULED)
_WAS_REQUESTED = instances.c.requested_by.is_not(None)
_index("instances_by_requester", instances.c.requested_by, instances.c.slot, where=_WAS_REQUESTED)
HAS_OWN_GROUP = instances.c.own_group == true()
_index("instances_moved", instances.c.resource_group, instances.c.job_id, where=HAS_OWN_GROUP)
IS_DRY = instances.c.dry_run == true()
_index("instances_dry", instances.c.slot, instances.c.id, instances.c.status, where=IS_DRY)


def is_unusually_long(took: ColumnElement[int]) -> ColumnElement[bool]:
    """Return the condition that a time is twice the instance's usual one, and over a minute longer."""
    return and_(
        took > instances.c.usual * literal_column(str(SLOW_FACTOR)),
        took > instances.c.usual + literal_column(str(SLOW_MARGIN)),
    )


ENDED_SLOW = is_unusually_long(instances.c.ended_at - instances.c.started_at)
_index("instances_slow", instances.c.slot, where=ENDED_SLOW)
RAN_OFF_ITS_SLOT = or_(
    instances.c.started_at < instances.c.slot,
    instances.c.ended_at - instances.c.slot > literal_column("86400000"),  # over a day later
)
_index("instances_off_slot", instances.c.ended_at, instances.c.started_at, where=RAN_OFF_ITS_SLOT)

needs = Table(
    "needs",
    metadata,
    *_required(Number, "instance_id upstream_id day first last", key=True),
    *_required(Words(Link), "link", key=True),
    *_required(Words(OnUpstreamFailure), "on_failure", key=True),
    *_required(Text, "node", key=True),  # empty for the whole job
    *_required(Number, "answer_id", key=True),  # 0 for whichever instance stands
    sqlite_with_rowid=False,
)
_BY_UPSTREAM = (needs.c.upstream_id, needs.c.day, needs.c.answer_id, needs.c.last)
_index("needs_by_upstream", *_BY_UPSTREAM)
IS_RANGE = needs.c.first < needs.c.last
_index("ranges_by_upstream", *_BY_UPSTREAM, where=IS_RANGE)

nodes = Table(
    "nodes",
    metadata,
    *_required(Number, "instance_id", key=True),
    *_required(Text, "name", key=True),
    *_required(Words(NodeStatus), "status"),
    *_required(Number, "tries failures"),
    *_required(Boolean, "ignored runs_first has_all_parts passed skipped_undone"),
    *_optional(Words(NodeReason), "reason"),
    *_optional(Number, "exit_code started_at ended_at due_at child_id earlier_child_id"),
    *_optional(Json, "outputs committed parts details"),
    *_optional(Text, "error signature made_from"),
    sqlite_with_rowid=False,
)
NODE_WAS_RETRIED = nodes.c.tries > literal_column("1")
_index("nodes_retried", nodes.c.instance_id, where=NODE_WAS_RETRIED)

tries = _numbered(
    "tries",
    *_required(Number, "instance_id run number started_at"),
    *_required(Text, "node resource_group executor origin"),
    *_required(Boolean, "repair"),
    *_optional(Words(NodeReason), "stop_reason reason"),
    *_optional(Number, "timeout signaled_at ended_at exit_code heard_at reported_to"),
    *_optional(Text, "stranded_on error signature"),
    *_required(Boolean, "gave_up_place"),
)
IS_STRANDED = tries.c.stranded_on.is_not(None)
_index("tries_stranded", tries.c.stranded_on, where=IS_STRANDED)
IS_A_RETRY = tries.c.number > literal_column("1")
_index("tries_retried", tries.c.instance_id, where=IS_A_RETRY)
_index("tries_by_instance", tries.c.instance_id)
_index("tries_by_end", tries.c.ended_at)
IS_LONG_TRY = tries.c.ended_at - tries.c.started_at > literal_column("86400000")  # over a day
_index("tries_over_a_day", tries.c.started_at, where=IS_LONG_TRY)
_index("tries_by_signature", tries.c.signature, where=tries.c.signature.is_not(None))

runs = Table(
    "runs",
    metadata,
    *_required(Number, "instance_id run", key=True),
    *_required(Words(Status), "status"),
    *_required(Number, "version"),
    *_optional(Number, "started_at ended_at"),
    *_optional(Json, "params"),
    *_optional(Text, "error signature"),
)
_index("runs_by_end", runs.c.ended_at)
_index("runs_by_signature", runs.c.signature, runs.c.instance_id, where=runs.c.signature.is_not(None))

run_inputs = Table(
    "run_inputs",
    metadata,
    *_required(Number, "instance_id run", key=True),
    *_optional(Json, "outputs size"),
)

events = _numbered(
    "events",
    *_required(Number, "instance_id run at"),
    *_required(Words(Status), "status"),
    *_optional(Words(BlockerKind), "waiting_for"),
)
_index("events_by_instance", events.c.instance_id)
IS_A_FAILURE = events.c.status.in_([literal_column("'failed'"), literal_column("'abnormal'")])
_index("failures_by_time", events.c.at, where=IS_A_FAILURE)

# How far each `after` trigger has consumed each of its sources.
trigger_marks = Table(
    "trigger_marks",
    metadata,
    *_required(Number, "job_id source_id", key=True),
    *_required(Number, "slot instance_id"),
    sqlite_with_rowid=False,
)

# What guards still need to know of the instances that clean-up has deleted.
deleted_runs = Table(
    "deleted_runs",
    metadata,
    *_required(Number, "job_id day", key=True),
    *_required(Words(Kind), "kind", key=True),
    sqlite_with_rowid=False,
)

event_keys = Table(
    "event_keys",
    metadata,
    *_required(Text, "event key", key=True),
    *_required(Number, "job_id", key=True),
    *_required(Number, "instance_id at"),
    sqlite_with_rowid=False,
)

audit = _numbered(
    "audit",
    *_required(Number, "at"),
    *_required(Text, "requested_by action command summary"),
    *_optional(Text, "note"),
    *_required(Boolean, "refused undone"),
    *_optional(Words(Role), "role"),
    *_optional(Number, "undoes"),
)

audit_targets = Table(
    "audit_targets",
    metadata,
    *_required(Number, "audit_id job_id instance_id", key=True),  # instance 0 is the job itself
    sqlite_with_rowid=False,
)
_index("audit_by_instance", audit_targets.c.instance_id)
_index("audit_by_job", audit_targets.c.job_id)

journal = Table(
    "journal",
    metadata,
    *_required(Number, "audit_id instance_id job_id hold_id", key=True),
    *_optional(Json, "before after"),
)
_index("journal_by_instance", journal.c.instance_id, journal.c.audit_id)

batches = _numbered(
    "batches",
    *_optional(Text, "name"),
    *_optional(Number, "job_id parallel open_day"),
    *_required(Boolean, "reverse stopped changed storing with_relatives"),
    *_required(Text, "requested_by command"),
    *_required(Number, "created_at"),
)
BATCH_CHANGED = batches.c.changed == true()
_index("batches_by_name", batches.c.name, unique=True)
_index("batches_changed", batches.c.id, where=BATCH_CHANGED)

decisions = _numbered(
    "decisions",
    *_required(Text, "action requested_by"),
    *_required(Number, "audit_id decided_at total done"),
    *_optional(Number, "batch_id ended_at"),
    *_required(Json, "options"),
    *_optional(Json, "passed_over"),
)
_index("decisions_by_end", decisions.c.ended_at)

# It is large and never changes, so it is kept out of the row that each slice rewrites.
reaches = Table("reaches", metadata, *_required(Number, "decision_id", key=True), *_required(Json, "reach"))

slices = Table(
    "slices",
    metadata,
    *_required(Number, "decision_id number", key=True),
    *_required(Words(Step), "step"),
    *_required(Text, "items"),
)

tasks = _numbered(
    "tasks",
    *_required(Text, "name requested_by"),
    *_required(Number, "job_id"),
    *_required(Json, "spec"),
    *_optional(Text, "cron"),
    *_optional(Number, "next_at plan_at"),
)
_index("tasks_by_name", tasks.c.name, unique=True)

planned = _numbered(
    "planned",
    *_required(Text, "name cycle requested_by"),
    *_required(Words(PlannedStatus), "status"),
    *_required(Number, "job_id at"),
    *_required(Json, "spec"),
    *_optional(Text, "task error"),
    *_optional(Number, "backfill_id"),
)
_index("planned_by_status", planned.c.status, planned.c.at)

holds = _numbered(
    "holds",
    *_required(Text, "name filter requested_by"),
    *_required(Json, "projects"),
    *_required(Number, "starts_at created_at deploy_id"),
    *_optional(Number, "ends_at"),
    *_required(Boolean, "lifted"),
)

notifications = _numbered(
    "notifications",
    *_required(Number, "job_id"),
    *_required(Json, "rule"),
    *_required(Text, "requested_by"),
)

alerts = _numbered(
    "alerts",
    *_required(Text, "rule subject channel"),
    *_required(Words(Event, Promise), "event"),
    *_required(Words(Delivery), "state"),
    *_required(Number, "repeat raised_at attempts summary failures"),
    *_required(Boolean, "deferred"),
    *_optional(Number, "instance_id run due_at sent_at text_id"),
    *_optional(Text, "error series signature outage shared_key"),
    *_optional(Json, "reached"),
)
_index(
    "alerts_raised_once",
    alerts.c.subject,
    alerts.c.rule,
    alerts.c.event,
    alerts.c.channel,
    alerts.c.repeat,
    unique=True,
)
_index("alerts_due", alerts.c.due_at)
_index("alerts_by_instance", alerts.c.instance_id)
_index("alerts_by_series", alerts.c.series, alerts.c.id)
_index("alerts_by_message", alerts.c.shared_key, where=alerts.c.shared_key.is_not(None))
_index("alerts_by_state", alerts.c.state)
_index("alerts_by_sending", alerts.c.sent_at)

alert_texts = _numbered("alert_texts", *_required(Text, "text"))

users = Table(
    "users",
    metadata,
    *_required(Text, "name", key=True),
    *_required(Words(Role), "role"),
    *_required(Text, "public_key"),
    *_required(Json, "projects"),
    *_required(Boolean, "has_keyless_line"),
)

file_watches = Table(
    "file_watches",
    metadata,
    *_required(Number, "job_id", key=True),
    *_required(Number, "revision settling held_back"),
    *_optional(Text, "error"),
)

found_files = _numbered(
    "found_files",
    *_required(Number, "job_id"),
    *_required(LargeBinary, "packed"),
    *_optional(Number, "not_before"),
)

handled_files = Table(
    "handled_files",
    metadata,
    *_required(Number, "job_id", key=True),
    *_required(LargeBinary, "key", key=True),
    *_required(Json, "file"),  # its name and its version
    *_optional(Number, "gone_at"),
    sqlite_with_rowid=False,
)

preferences = Table("preferences", metadata, *_required(Text, "name", key=True), *_required(Json, "choices"))

exports = _numbered(
    "exports",
    *_required(Number, "at row_count"),
    *_required(Text, "requested_by path filter format"),
)

remote_tries = Table(
    "remote_tries",
    metadata,
    *_required(Number, "try_id", key=True),
    *_required(Text, "token"),
    *_required(Json, "launch"),
    *_required(Number, "beats lease"),
    *_optional(Text, "worker"),
    *_optional(Number, "claimed_at"),
    *_optional(Json, "result"),
)
_index("remote_tries_by_token", remote_tries.c.token, unique=True)

log_chunks = Table(
    "log_chunks",
    metadata,
    *_required(Number, "try_id ends_at", key=True),  # the offset just past the chunk
    *_required(LargeBinary, "data"),
)

standbys = Table(
    "standbys",
    metadata,
    *_required(Text, "location", key=True),
    *_required(Number, "pid", key=True),
    *_required(Number, "heartbeat_at"),
    *_required(Json, "lacks"),
)

workers = Table(
    "workers",
    metadata,
    *_required(Text, "name", key=True),
    *_required(Text, "resource_group"),
    *_required(Number, "heartbeat_at"),
)
