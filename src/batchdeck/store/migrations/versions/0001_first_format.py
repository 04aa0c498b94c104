"""The first format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _where(condition: str) -> dict[str, Any]:
    """Spelled as queries spell it, or SQLite would not use the index."""
    return {
        "sqlite_where": sa.text(condition.format(true="1", false="0")),
        "postgresql_where": sa.text(condition.format(true="true", false="false")),
    }


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", Number, nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("repeat", Number, nullable=False),
        sa.Column("raised_at", Number, nullable=False),
        sa.Column("attempts", Number, nullable=False),
        sa.Column("deferred", sa.Boolean(), nullable=False),
        sa.Column("instance_id", Number),
        sa.Column("run", Number),
        sa.Column("due_at", Number),
        sa.Column("sent_at", Number),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("alerts_by_instance", "alerts", ["instance_id"])
    op.create_index("alerts_by_sending", "alerts", ["sent_at"])
    op.create_index("alerts_due", "alerts", ["due_at"])
    op.create_index(
        "alerts_raised_once", "alerts", ["subject", "rule", "event", "channel", "repeat"], unique=True
    )
    op.create_table(
        "audit",
        sa.Column("id", Number, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("refused", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit_targets",
        sa.Column("audit_id", Number, nullable=False),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("instance_id", Number, nullable=False),
        sa.PrimaryKeyConstraint("audit_id", "job_id", "instance_id"),
        sqlite_with_rowid=False,
    )
    op.create_index("audit_by_instance", "audit_targets", ["instance_id"])
    op.create_index("audit_by_job", "audit_targets", ["job_id"])
    op.create_table(
        "batches",
        sa.Column("id", Number, nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("job_id", Number),
        sa.Column("parallel", Number),
        sa.Column("open_day", Number),
        sa.Column("reverse", sa.Boolean(), nullable=False),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("changed", sa.Boolean(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("created_at", Number, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("batches_by_name", "batches", ["name"], unique=True)
    op.create_index("batches_changed", "batches", ["id"], **_where("changed = {true}"))
    op.create_table(
        "deploys",
        sa.Column("id", Number, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("previous_id", Number),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        sa.Column("id", Number, nullable=False),
        sa.Column("instance_id", Number, nullable=False),
        sa.Column("run", Number, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("waiting_for", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("events_by_instance", "events", ["instance_id"])
    op.create_table(
        "exports",
        sa.Column("id", Number, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("row_count", Number, nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("filter", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "facets",
        sa.Column("facet", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("version", Number, nullable=False),
        sa.PrimaryKeyConstraint("facet", "value", "job_id", "version"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "instances",
        sa.Column("id", Number, nullable=False),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("slot", Number, nullable=False),
        sa.Column("day", Number, nullable=False),
        sa.Column("version", Number, nullable=False),
        sa.Column("priority", Number, nullable=False),
        sa.Column("run", Number, nullable=False),
        sa.Column("rank", Number, nullable=False),
        sa.Column("created_at", Number, nullable=False),
        sa.Column("flow_revision", Number, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("resource_group", sa.Text(), nullable=False),
        sa.Column("waiting_for", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("ending", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("requested_by", sa.Text()),
        sa.Column("private_to", sa.Text()),
        sa.Column("file_error", sa.Text()),
        sa.Column("started_at", Number),
        sa.Column("ended_at", Number),
        sa.Column("usual", Number),
        sa.Column("look_at", Number),
        sa.Column("file_since", Number),
        sa.Column("backfill_id", Number),
        sa.Column("batch_id", Number),
        sa.Column("parent_id", Number),
        sa.Column("awaited_job", Number),
        sa.Column("awaited_slot", Number),
        sa.Column("off_day", sa.Boolean(), nullable=False),
        sa.Column("dry_run", sa.Boolean(), nullable=False),
        sa.Column("standing", sa.Boolean(), nullable=False),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("acked", sa.Boolean(), nullable=False),
        sa.Column("queued", sa.Boolean(), nullable=False),
        sa.Column("repair", sa.Boolean(), nullable=False),
        sa.Column("seen_due", sa.Boolean(), nullable=False),
        sa.Column("expedited", sa.Boolean(), nullable=False),
        sa.Column("has_turn", sa.Boolean(), nullable=False),
        sa.Column("own_priority", sa.Boolean(), nullable=False),
        sa.Column("own_group", sa.Boolean(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("file_seen", sa.Boolean(), nullable=False),
        sa.Column("ignore_time", sa.Boolean(), nullable=False),
        sa.Column("ignore_upstream", sa.Boolean(), nullable=False),
        sa.Column("params", sa.JSON()),
        sa.Column("overrides", sa.JSON()),
        sa.Column("released", sa.JSON()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "instances_by_backfill", "instances", ["backfill_id", "day"], **_where("backfill_id IS NOT NULL")
    )
    op.create_index(
        "instances_by_batch",
        "instances",
        ["batch_id", "status", "waiting_for", "rank"],
        **_where("batch_id IS NOT NULL"),
    )
    op.create_index("instances_by_job", "instances", ["job_id", "slot"])
    op.create_index("instances_by_parent", "instances", ["parent_id"], **_where("parent_id IS NOT NULL"))
    op.create_index("instances_by_rank", "instances", ["batch_id", "rank"], **_where("batch_id IS NOT NULL"))
    op.create_index("instances_by_slot", "instances", ["slot", "id"])
    op.create_index("instances_by_status", "instances", ["status", "slot"])
    op.create_index(
        "instances_open",
        "instances",
        ["job_id", "status", "waiting_for", "slot"],
        **_where("ended_at IS NULL"),
    )
    op.create_index(
        "instances_queued",
        "instances",
        ["resource_group", "expedited", "repair", sa.literal_column("priority DESC"), "slot"],
        **_where("queued = {true}"),
    )
    op.create_index(
        "instances_succeeded",
        "instances",
        ["job_id", "slot", "started_at", "ended_at"],
        **_where("status = 'success' AND dry_run = {false}"),
    )
    op.create_index(
        "instances_to_look_at",
        "instances",
        ["repair", "look_at", sa.literal_column("priority DESC"), "slot"],
        **_where("look_at IS NOT NULL"),
    )
    op.create_index(
        "instances_unsettled", "instances", ["slot", "id"], **_where("status != 'success' OR stale = {true}")
    )
    op.create_index(
        "one_scheduled_instance_a_slot",
        "instances",
        ["slot", "job_id"],
        unique=True,
        **_where("kind = 'scheduled'"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", Number, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("creator", sa.Text(), nullable=False),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column(
            "folded_name", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("state_before_removal", sa.Text()),
        sa.Column("cycle", sa.Text()),
        sa.Column("version", Number, nullable=False),
        sa.Column("priority", Number, nullable=False),
        sa.Column("first_slot", Number, nullable=False),
        sa.Column("generated_to", Number, nullable=False),
        sa.Column("generate_at", Number),
        sa.Column("eras", sa.JSON(), nullable=False),
        sa.Column("stops", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_by_name", "jobs", ["name"], unique=True)
    op.create_index("jobs_to_generate", "jobs", ["generate_at"])
    op.create_table(
        "log_chunks",
        sa.Column("try_id", Number, nullable=False),
        sa.Column("ends_at", Number, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("try_id", "ends_at"),
    )
    op.create_table(
        "needs",
        sa.Column("instance_id", Number, nullable=False),
        sa.Column("upstream_id", Number, nullable=False),
        sa.Column("day", Number, nullable=False),
        sa.Column("first", Number, nullable=False),
        sa.Column("last", Number, nullable=False),
        sa.Column("link", sa.Text(), nullable=False),
        sa.Column("on_failure", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("instance_id", "upstream_id", "day", "first", "last", "link", "on_failure"),
        sqlite_with_rowid=False,
    )
    op.create_index("needs_by_upstream", "needs", ["upstream_id", "day", "last"])
    op.create_table(
        "nodes",
        sa.Column("instance_id", Number, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("tries", Number, nullable=False),
        sa.Column("failures", Number, nullable=False),
        sa.Column("ignored", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("exit_code", Number),
        sa.Column("started_at", Number),
        sa.Column("ended_at", Number),
        sa.Column("due_at", Number),
        sa.Column("child_id", Number),
        sa.Column("outputs", sa.JSON()),
        sa.Column("committed", sa.JSON()),
        sa.PrimaryKeyConstraint("instance_id", "name"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "notifications",
        sa.Column("id", Number, nullable=False),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("rule", sa.JSON(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "planned",
        sa.Column("id", Number, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cycle", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("task", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("backfill_id", Number),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("planned_by_status", "planned", ["status", "at"])
    op.create_table(
        "preferences",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "remote_tries",
        sa.Column("try_id", Number, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("launch", sa.JSON(), nullable=False),
        sa.Column("beats", Number, nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("claimed_at", Number),
        sa.Column("result", sa.JSON()),
        sa.PrimaryKeyConstraint("try_id"),
    )
    op.create_index("remote_tries_by_token", "remote_tries", ["token"], unique=True)
    op.create_table(
        "runs",
        sa.Column("instance_id", Number, nullable=False),
        sa.Column("run", Number, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("version", Number, nullable=False),
        sa.Column("started_at", Number),
        sa.Column("ended_at", Number),
        sa.Column("params", sa.JSON()),
        sa.PrimaryKeyConstraint("instance_id", "run"),
    )
    op.create_table(
        "state",
        sa.Column("id", Number, nullable=False),
        sa.Column("revision", Number, nullable=False),
        sa.Column("catalog_revision", Number, nullable=False),
        sa.Column("epoch", Number, nullable=False),
        sa.Column("stop_requested", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.JSON(), nullable=False),
        sa.Column("identity", sa.Text()),
        sa.Column("host", sa.Text()),
        sa.Column("mode", sa.Text()),
        sa.Column("trouble", sa.Text()),
        sa.Column("pid", Number),
        sa.Column("heartbeat_at", Number),
        sa.Column("cleaned_at", Number),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", Number, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("cron", sa.Text()),
        sa.Column("next_at", Number),
        sa.Column("plan_at", Number),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("tasks_by_name", "tasks", ["name"], unique=True)
    op.create_table(
        "tries",
        sa.Column("id", Number, nullable=False),
        sa.Column("instance_id", Number, nullable=False),
        sa.Column("run", Number, nullable=False),
        sa.Column("number", Number, nullable=False),
        sa.Column("started_at", Number, nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("resource_group", sa.Text(), nullable=False),
        sa.Column("executor", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("repair", sa.Boolean(), nullable=False),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("timeout", Number),
        sa.Column("signaled_at", Number),
        sa.Column("ended_at", Number),
        sa.Column("exit_code", Number),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("tries_by_end", "tries", ["ended_at"])
    op.create_index("tries_by_instance", "tries", ["instance_id"])
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("public_key", sa.Text(), nullable=False),
        sa.Column("projects", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "versions",
        sa.Column("job_id", Number, nullable=False),
        sa.Column("version", Number, nullable=False),
        sa.Column("deploy_id", Number, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "version"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("resource_group", sa.Text(), nullable=False),
        sa.Column("heartbeat_at", Number, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.execute(
        "INSERT INTO state (id, revision, catalog_revision, epoch, stop_requested, paused) "
        "VALUES (1, 0, 0, 0, false, '[]')"
    )
