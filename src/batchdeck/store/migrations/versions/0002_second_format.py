"""The second format."""

import shlex
from itertools import pairwise
from typing import Any

import sqlalchemy as sa
from alembic import op

from batchdeck.model.datasets import READ_KEY, WRITE_KEY, Spelling

revision = "0002"
down_revision = "0001"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_SETTLE = 10_000


def upgrade() -> None:
    op.add_column("state", sa.Column("upgraded_at", Number))
    _shut_out_the_first_release()
    _generalise_waits()
    _spell_out_definitions()
    _spell_out_launches()
    _extend_the_outbox()
    _remember_renames()
    _mark_rolled_back_versions()
    _describe_deploys()
    _list_jobs_of_deploys()
    _add_facets()
    _index_retries()
    _index_long_tries()
    _hold_guards()
    _mark_single_freezes()
    _mark_pauses_before_freezes()
    _name_nodes_in_needs()
    _index_ranges()
    _queue_by_node()
    _form_lock_lines()
    _tie_lines_to_keys()
    _stage_deploys()
    _store_decisions()
    _index_first_runs_in_line()
    _allow_failover()
    _widen_reruns()
    _store_holds()
    _keep_subjobs_within_the_share()
    _let_waiting_reruns_restart()
    _keep_a_journal()
    _store_errors()
    _store_run_inputs()
    _store_triggers()
    _remember_event_keys()
    _remember_deleted_runs()
    _follow_sources()
    _learn_facets()
    _watch_files()
    _index_what_is_rare()
    op.add_column("remote_tries", sa.Column("lease", Number, nullable=False, server_default="300000"))


def _shut_out_the_first_release() -> None:
    """Rename a column that each transaction of 0.1.0 reads first.

    That release checks the format only as it starts, so a dashboard that was left open could still
    write, or take the engine.
    """
    op.alter_column("state", "cleaned_at", new_column_name="cleaned_up_at")


def _store_triggers() -> None:
    op.add_column("instances", sa.Column("triggered_by", sa.JSON()))
    op.add_column("instances", sa.Column("gave_way", sa.Boolean(), nullable=False, server_default=sa.false()))
    waits = sa.text("kind = 'triggered' AND run = 1 AND status = 'waiting'")
    op.create_index(
        "events_in_order", "instances", ["job_id", "id"], sqlite_where=waits, postgresql_where=waits
    )


def _follow_sources() -> None:
    op.create_table(
        "trigger_marks",
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("source_id", Number, primary_key=True, autoincrement=False),
        sa.Column("slot", Number, nullable=False),
        sa.Column("instance_id", Number, nullable=False),
        sqlite_with_rowid=False,
    )
    op.add_column("instances", sa.Column("repeats", Number))
    op.add_column(
        "nodes", sa.Column("skipped_undone", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    asked = sa.text("kind IN ('manual', 'subjob', 'triggered')")
    op.create_index(
        "instances_on_demand", "instances", ["job_id", "id"], sqlite_where=asked, postgresql_where=asked
    )


def _learn_facets() -> None:
    op.create_table(
        "learnt_facets",
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("node", sa.Text(), primary_key=True),
        sa.Column("part", sa.Text(), primary_key=True),
        sa.Column("facet", sa.Text(), primary_key=True),
        sa.Column("value", sa.Text(), primary_key=True),
        sqlite_with_rowid=False,
    )


def _remember_event_keys() -> None:
    op.create_table(
        "event_keys",
        sa.Column("event", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("instance_id", Number, nullable=False),
        sa.Column("at", Number, nullable=False),
        sqlite_with_rowid=False,
    )


def _remember_deleted_runs() -> None:
    op.create_table(
        "deleted_runs",
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("day", Number, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text(), primary_key=True),
        sqlite_with_rowid=False,
    )


def _watch_files() -> None:
    op.create_table(
        "file_watches",
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        *(sa.Column(name, Number, nullable=False) for name in ("revision", "settling", "held_back")),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "found_files",
        sa.Column("id", Number, primary_key=True),
        sa.Column("job_id", Number, nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.Column("not_before", Number),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "handled_files",
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("file", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("gone_at", Number),
        sqlite_with_rowid=False,
    )


def _generalise_waits() -> None:
    renamed = {"file_seen": "wait_arrived", "file_since": "wait_since"}
    for old, new in renamed.items():
        op.alter_column("instances", old, new_column_name=new)
    op.add_column(
        "instances", sa.Column("ignore_wait", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("instances", sa.Column("waits_seen", sa.JSON()))
    op.add_column("instances", sa.Column("wait_findings", sa.JSON()))
    _keep_errors_of_looks()


def _keep_errors_of_looks() -> None:
    """A finding is now stored by the key of its target. The empty key stands for the job's one file."""
    db = op.get_bind()
    instances = sa.table("instances", sa.column("file_error"), sa.column("wait_findings", sa.JSON))
    errors = sa.select(instances.c.file_error).distinct().where(instances.c.file_error != "")
    for error in db.scalars(errors).all():
        findings = {"": f"cannot be checked: {error}"}
        db.execute(instances.update().where(instances.c.file_error == error).values(wait_findings=findings))
    op.drop_column("instances", "file_error")


def _keep_a_journal() -> None:
    op.add_column("audit", sa.Column("undone", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("audit", sa.Column("role", sa.Text()))
    op.add_column("audit", sa.Column("undoes", Number))
    op.create_table(
        "journal",
        sa.Column("audit_id", Number, primary_key=True, autoincrement=False),
        sa.Column("instance_id", Number, primary_key=True, autoincrement=False),
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("hold_id", Number, primary_key=True, autoincrement=False),
        sa.Column("before", sa.JSON(none_as_null=True)),
        sa.Column("after", sa.JSON(none_as_null=True)),
    )
    op.create_index("journal_by_instance", "journal", ["instance_id", "audit_id"])


def _widen_reruns() -> None:
    op.add_column(
        "batches", sa.Column("with_relatives", sa.Boolean(), nullable=False, server_default=sa.false())
    )


def _name_nodes_in_needs() -> None:
    """Add the node and the answer to the key of `needs`. SQLite changes a key only by copying the table."""
    numbers, words = ["instance_id", "upstream_id", "day", "first", "last"], ["link", "on_failure"]
    op.create_table(
        "needs_with_nodes",
        *(sa.Column(name, Number, nullable=False, autoincrement=False) for name in numbers),
        *(sa.Column(name, sa.Text(), nullable=False) for name in (*words, "node")),
        sa.Column("answer_id", Number, nullable=False, autoincrement=False),
        sa.PrimaryKeyConstraint(*numbers, *words, "node", "answer_id"),
        sqlite_with_rowid=False,
    )
    op.execute(f"INSERT INTO needs_with_nodes SELECT {', '.join(numbers + words)}, '', 0 FROM needs")
    op.drop_table("needs")
    op.rename_table("needs_with_nodes", "needs")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER INDEX needs_with_nodes_pkey RENAME TO needs_pkey")
    op.create_index("needs_by_upstream", "needs", ["upstream_id", "day", "answer_id", "last"])


def _queue_by_node() -> None:
    op.add_column("instances", sa.Column("queued_in", sa.Text()))
    op.drop_index("instances_queued", "instances")
    is_queued = sa.column("queued") == sa.true()
    order: list[Any] = ["expedited", "repair", sa.literal_column("priority DESC"), "slot"]
    for name, columns, where in (
        ("instances_queued", ["resource_group", *order], is_queued & sa.column("queued_in").is_(None)),
        ("instances_queued_by_node", order, is_queued & sa.column("queued_in").is_not(None)),
    ):
        op.create_index(name, "instances", columns, sqlite_where=where, postgresql_where=where)


def _form_lock_lines() -> None:
    op.add_column("instances", sa.Column("lock_line", sa.Text()))
    op.add_column("instances", sa.Column("lock_since", Number))
    op.add_column("instances", sa.Column("overtaken", Number))
    op.add_column(
        "instances", sa.Column("goes_first", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    in_line = sa.text("lock_line IS NOT NULL")
    order = ("goes_first DESC", "expedited DESC", "repair", "priority DESC", "slot", "id")
    for name, keys in (("lock_lines", order), ("lock_lines_by_age", ("lock_since", "id"))):
        columns: list[Any] = [sa.literal_column(key) if " " in key else key for key in keys]
        op.create_index(name, "instances", columns, sqlite_where=in_line, postgresql_where=in_line)


def _index_ranges() -> None:
    is_range = sa.text("first < last")
    columns = ["upstream_id", "day", "answer_id", "last"]
    op.create_index("ranges_by_upstream", "needs", columns, sqlite_where=is_range, postgresql_where=is_range)


def _extend_the_outbox() -> None:
    for name in ("summary", "failures"):
        op.add_column("alerts", sa.Column(name, Number, nullable=False, server_default="0"))
    for name in ("series", "signature", "outage", "shared_key"):
        op.add_column("alerts", sa.Column(name, sa.Text()))
    op.add_column("alerts", sa.Column("reached", sa.JSON(none_as_null=True)))
    op.create_index("alerts_by_series", "alerts", ["series", "id"])
    shared = sa.text("shared_key IS NOT NULL")
    op.create_index(
        "alerts_by_message", "alerts", ["shared_key"], sqlite_where=shared, postgresql_where=shared
    )
    op.create_index("alerts_by_state", "alerts", ["state"])
    op.add_column("alerts", sa.Column("text_id", Number))
    op.create_table(
        "alert_texts",
        sa.Column("id", Number, primary_key=True),
        sa.Column("text", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )


def _remember_renames() -> None:
    op.create_table(
        "renames",
        sa.Column("deploy_id", Number, primary_key=True, autoincrement=False),
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("old_name", sa.Text(), nullable=False),
        sa.Column("by_rollback", sa.Boolean(), nullable=False),
    )
    op.add_column("versions", sa.Column("renamed_from", sa.Text()))
    op.add_column("versions", sa.Column("inherited", sa.JSON()))
    op.add_column(
        "deploys", sa.Column("had_settings_file", sa.Boolean(), nullable=False, server_default=sa.false())
    )


def _mark_rolled_back_versions() -> None:
    """Format 0001 shows a rollback only in that it does not point to the deploy just before it."""
    op.add_column("versions", sa.Column("rolled_back_by", Number))
    db = op.get_bind()
    deploys = sa.table("deploys", sa.column("id"), sa.column("previous_id"), sa.column("versions", sa.JSON))
    mark = sa.text(
        "UPDATE versions SET rolled_back_by = :rollback "
        "WHERE job_id = (SELECT id FROM jobs WHERE name = :name) "
        "AND deploy_id > :restored AND deploy_id < :rollback AND rolled_back_by IS NULL"
    )
    for before, deploy in pairwise(db.execute(sa.select(deploys).order_by(deploys.c.id)).all()):
        if deploy.previous_id == before.id:
            continue
        for name, version in before.versions.items():
            if deploy.versions.get(name) != version:
                db.execute(mark, {"name": name, "rollback": deploy.id, "restored": before.previous_id})


def _describe_deploys() -> None:
    """Format 0001 kept a deploy's note only in its audit entry, which was written at the same moment."""
    op.add_column("deploys", sa.Column("note", sa.Text()))
    op.add_column("deploys", sa.Column("reverts", Number))
    for name in ("is_rollback", "changed_settings"):
        op.add_column("deploys", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    db = op.get_bind()
    notes: dict[int, list[str | None]] = {}
    entries = sa.text("SELECT at, note FROM audit WHERE action = 'deploy' AND NOT refused ORDER BY id")
    for at, note in db.execute(entries):
        notes.setdefault(at, []).append(note)
    deploys = sa.table(
        "deploys", *map(sa.column, ("id", "at", "previous_id")), sa.column("settings", sa.JSON)
    )
    describe = sa.text(
        "UPDATE deploys SET note = :note, is_rollback = :is_rollback, changed_settings = :changed_settings "
        "WHERE id = :id"
    )
    id_before = settings_before = None
    for deploy in db.execute(sa.select(deploys).order_by(deploys.c.id)).all():
        of_that_moment = notes.get(deploy.at) or [None]
        values = {
            "id": deploy.id,
            "note": of_that_moment.pop(0),
            "is_rollback": deploy.previous_id != id_before,
            "changed_settings": deploy.settings != settings_before,
        }
        db.execute(describe, values)
        id_before, settings_before = deploy.id, deploy.settings


def _list_jobs_of_deploys() -> None:
    """In format 0001 a job never changed its name, so names tell which versions a deploy replaced."""
    deploy_jobs = op.create_table(
        "deploy_jobs",
        sa.Column("deploy_id", Number, primary_key=True, autoincrement=False),
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        sa.Column("old_version", Number),
        sa.Column("new_version", Number),
        sqlite_with_rowid=False,
    )
    op.create_index("deploys_of_a_job", "deploy_jobs", ["job_id", "deploy_id"])
    db = op.get_bind()
    job_ids = {job.name: job.id for job in db.execute(sa.text("SELECT id, name FROM jobs"))}
    deploys = sa.table("deploys", sa.column("id"), sa.column("versions", sa.JSON))
    before: dict[str, int] = {}
    for deploy_id, after in db.execute(sa.select(deploys).order_by(deploys.c.id)).all():
        rows = [
            {
                "deploy_id": deploy_id,
                "job_id": job_ids[name],
                "old_version": before.get(name),
                "new_version": after.get(name),
            }
            for name in before | after
            if before.get(name) != after.get(name)
        ]
        if rows:
            db.execute(deploy_jobs.insert(), rows)
        before = after


def _with_flags(shell: str) -> str:
    """Format 0001 stored only the program, and always ran it with -e."""
    return shlex.join([shell, "-e"])


def _add_new_keys_of_sync(config: dict[str, Any]) -> None:
    """Without these, the same file would give another definition, and so a new version."""
    config["from"] |= {"null_as": [], "decimal": None, "date_format": None}
    config["to"] |= {"null_as": None, "formulas": None}
    config["allow_empty"] = False


def _spell_out_definitions() -> None:
    db = op.get_bind()
    versions = sa.table(
        "versions", sa.column("job_id"), sa.column("version"), sa.column("definition", sa.JSON)
    )
    for job_id, version in db.execute(sa.select(versions.c.job_id, versions.c.version)).all():
        this_one = (versions.c.job_id == job_id) & (versions.c.version == version)
        definition: Any = db.scalar(sa.select(versions.c.definition).where(this_one))
        for node in definition["nodes"]:
            node["retry_on"] = []
            uses_a_shell = node["type"] == "shell" or node["when"]
            node["shell"] = _with_flags(node["shell"]) if uses_a_shell else ""
            if node["type"] == "sync":
                _add_new_keys_of_sync(node["config"])
        if definition["wait_for"]:
            definition["wait_for"]["settle"] = _SETTLE
        db.execute(versions.update().where(this_one).values(definition=definition))


def _spell_out_launches() -> None:
    """Tries that are on offer to workers carry their shell too."""
    db = op.get_bind()
    offers = sa.table("remote_tries", sa.column("try_id"), sa.column("launch", sa.JSON))
    for try_id, launch in db.execute(sa.select(offers)).all():
        launch["shell"] = _with_flags(launch["shell"])
        db.execute(offers.update().where(offers.c.try_id == try_id).values(launch=launch))


def _hold_guards() -> None:
    op.add_column("instances", sa.Column("forced", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("nodes", sa.Column("earlier_child_id", Number))
    op.add_column("nodes", sa.Column("parts", sa.JSON(none_as_null=True)))
    op.add_column("tries", sa.Column("reported_to", Number))
    op.add_column("nodes", sa.Column("details", sa.JSON(none_as_null=True)))
    op.add_column(
        "nodes", sa.Column("has_all_parts", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("nodes", sa.Column("passed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("nodes", sa.Column("made_from", sa.Text()))
    op.add_column("nodes", sa.Column("runs_first", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column(
        "jobs", sa.Column("stopped_while_frozen", sa.Boolean(), nullable=False, server_default=sa.false())
    )


def _latest_entries(target: str, actions: list[str]) -> dict[int, Any]:
    """Return the latest audit entry of these actions for each value of a column of its targets."""
    audit = sa.table("audit", *map(sa.column, ("id", "action", "refused", "note", "requested_by", "at")))
    targets = sa.table("audit_targets", sa.column("audit_id"), sa.column(target))
    query = (
        sa.select(targets.c[target], audit)
        .join_from(targets, audit, audit.c.id == targets.c.audit_id)
        .where(audit.c.action.in_(actions), audit.c.refused == sa.false())
        .order_by(audit.c.id)
    )
    return {row[0]: row for row in op.get_bind().execute(query)}


def _mark_single_freezes() -> None:
    """Mark what is frozen though its job is not, and what the audit still shows as frozen singly."""
    op.add_column("instances", sa.Column("own_freeze", sa.JSON(none_as_null=True)))
    db = op.get_bind()
    names = ("id", "job_id", "status", "reason", "created_at")
    instances = sa.table("instances", *map(sa.column, names), sa.column("own_freeze", sa.JSON))
    of_frozen_jobs = sa.text("SELECT id FROM jobs WHERE 'frozen' IN (state, state_before_removal)")
    frozen_jobs = set(db.scalars(of_frozen_jobs))
    entries = _latest_entries("instance_id", ["freeze", "unfreeze"])
    is_frozen = instances.c.status == "frozen"
    may_come_back = instances.c.reason == "job_stopped"  # with its job's file
    for instance in db.execute(sa.select(instances).where(is_frozen | may_come_back)).all():
        entry = entries.get(instance.id)
        if entry and entry.action == "freeze":
            freeze = {"note": entry.note, "by": entry.requested_by, "at": entry.at}
        elif instance.status == "frozen" and instance.job_id not in frozen_jobs:
            freeze = {"note": None, "by": "batchdeck", "at": instance.created_at}
        else:
            continue
        db.execute(instances.update().where(instances.c.id == instance.id).values(own_freeze=freeze))


def _mark_pauses_before_freezes() -> None:
    op.add_column(
        "jobs", sa.Column("paused_before_freeze", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    jobs = sa.table("jobs", sa.column("id"), sa.column("paused_before_freeze", sa.Boolean))
    actions = ["job pause", "job resume", "job unfreeze", "job stop", "job start"]
    for job_id, entry in _latest_entries("job_id", actions).items():
        if entry.action == "job pause":
            op.execute(jobs.update().where(jobs.c.id == job_id).values(paused_before_freeze=True))


def _tie_lines_to_keys() -> None:
    """The lines that format 0001 printed for authorized_keys name a person, but not their key."""
    op.add_column(
        "users", sa.Column("has_keyless_line", sa.Boolean(), nullable=False, server_default=sa.true())
    )


def _allow_failover() -> None:
    op.add_column("tries", sa.Column("heard_at", Number))
    op.add_column("tries", sa.Column("stranded_on", sa.Text()))
    op.add_column(
        "tries", sa.Column("gave_up_place", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    is_stranded = sa.text("stranded_on IS NOT NULL")
    op.create_index(
        "tries_stranded", "tries", ["stranded_on"], sqlite_where=is_stranded, postgresql_where=is_stranded
    )
    op.create_table(
        "standbys",
        sa.Column("location", sa.Text(), primary_key=True),
        sa.Column("pid", Number, primary_key=True, autoincrement=False),
        sa.Column("heartbeat_at", Number, nullable=False),
        sa.Column("lacks", sa.JSON(none_as_null=True), nullable=False),
    )


def _store_errors() -> None:
    for table in ("instances", "runs", "nodes", "tries"):
        op.add_column(table, sa.Column("error", sa.Text()))
        op.add_column(table, sa.Column("signature", sa.Text()))
    has_one = sa.text("signature IS NOT NULL")
    for table, then_by in (("instances", []), ("runs", ["instance_id"]), ("tries", [])):
        columns = ["signature", *then_by]
        op.create_index(
            f"{table}_by_signature", table, columns, sqlite_where=has_one, postgresql_where=has_one
        )


def _store_run_inputs() -> None:
    op.create_table(
        "run_inputs",
        *(sa.Column(name, Number, primary_key=True, autoincrement=False) for name in ("instance_id", "run")),
        *(sa.Column(name, sa.JSON(none_as_null=True)) for name in ("outputs", "size")),
    )


def _keep_subjobs_within_the_share() -> None:
    op.add_column("instances", sa.Column("in_share", sa.Boolean(), nullable=False, server_default=sa.false()))


def _let_waiting_reruns_restart() -> None:
    op.add_column(
        "instances", sa.Column("may_restart", sa.Boolean(), nullable=False, server_default=sa.false())
    )


def _store_holds() -> None:
    op.create_table(
        "pinned_runs",
        *(
            sa.Column(name, Number, primary_key=True, autoincrement=False)
            for name in ("hold_id", "instance_id", "run")
        ),
    )
    op.add_column("instances", sa.Column("spared", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("instances", sa.Column("acked_until", Number))
    op.create_table(
        "holds",
        sa.Column("id", Number, primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("name", "filter", "requested_by")),
        sa.Column("projects", sa.JSON(none_as_null=True), nullable=False),
        *(sa.Column(name, Number, nullable=False) for name in ("starts_at", "created_at", "deploy_id")),
        sa.Column("ends_at", Number),
        sa.Column("lifted", sa.Boolean(), nullable=False),
        sqlite_autoincrement=True,
    )


def _store_decisions() -> None:
    op.add_column("batches", sa.Column("storing", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "decisions",
        sa.Column("id", Number, primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("action", "requested_by")),
        *(sa.Column(name, Number, nullable=False) for name in ("audit_id", "decided_at", "total", "done")),
        *(sa.Column(name, Number) for name in ("batch_id", "ended_at")),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("passed_over", sa.JSON(none_as_null=True)),
        sqlite_autoincrement=True,
    )
    op.create_index("decisions_by_end", "decisions", ["ended_at"])
    op.create_table(
        "reaches",
        sa.Column("decision_id", Number, primary_key=True, autoincrement=False),
        sa.Column("reach", sa.JSON(none_as_null=True), nullable=False),
    )
    op.create_table(
        "slices",
        sa.Column("decision_id", Number, primary_key=True, autoincrement=False),
        sa.Column("number", Number, primary_key=True, autoincrement=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("items", sa.Text(), nullable=False),
    )


def _stage_deploys() -> None:
    def required(kind: Any, names: str) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False) for name in names.split()]

    op.add_column("state", sa.Column("staging", sa.Text()))
    op.create_table(
        "staged_jobs",
        sa.Column("id", Number, primary_key=True, autoincrement=False),
        *required(sa.Text(), "name project workflow owner creator zone state"),
        *required(sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), "folded_name"),
        *required(Number, "version priority first_slot at"),
        *required(sa.JSON(none_as_null=True), "eras stops"),
        *required(
            sa.Boolean(), "stopped_while_frozen paused_before_freeze removes restores reschedules revises"
        ),
        *(sa.Column(name, sa.Text()) for name in ("state_before_removal", "cycle", "state_seen")),
        *(sa.Column(name, Number) for name in ("generated_to", "generate_at")),
    )
    op.create_table(
        "rollouts",
        sa.Column("job_id", Number, primary_key=True, autoincrement=False),
        *required(Number, "at reached"),
        sa.Column("revived_to", Number),
        *required(sa.Boolean(), "removes restores reschedules revises is_open"),
    )


def _index_first_runs_in_line() -> None:
    in_line = sa.text("kind = 'scheduled' AND run = 1 AND waiting_for IN ('overlap', 'lock', 'resources')")
    columns = ["job_id", "waiting_for", "slot"]
    op.create_index(
        "first_runs_in_line", "instances", columns, sqlite_where=in_line, postgresql_where=in_line
    )


def _index_what_is_rare() -> None:
    is_slow = "ended_at - started_at > usual * 2 AND ended_at - started_at > usual + 60000"
    is_off_slot = "started_at < slot OR ended_at - slot > 86400000"
    indexes: list[tuple[str, str, str, Any]] = [
        ("instances_unscheduled", "instances", "kind slot", sa.text("kind != 'scheduled'")),
        ("instances_by_requester", "instances", "requested_by slot", sa.text("requested_by IS NOT NULL")),
        ("instances_moved", "instances", "resource_group job_id", sa.column("own_group") == sa.true()),
        ("instances_dry", "instances", "slot id status", sa.column("dry_run") == sa.true()),
        ("instances_slow", "instances", "slot", sa.text(is_slow)),
        ("instances_off_slot", "instances", "ended_at started_at", sa.text(is_off_slot)),
        ("failures_by_time", "events", "at", sa.text("status IN ('failed', 'abnormal')")),
    ]
    for name, table, columns, where in indexes:
        op.create_index(name, table, columns.split(), sqlite_where=where, postgresql_where=where)
    op.create_index("runs_by_end", "runs", ["ended_at"])


def _index_long_tries() -> None:
    is_long = sa.text("ended_at - started_at > 86400000")
    op.create_index(
        "tries_over_a_day", "tries", ["started_at"], sqlite_where=is_long, postgresql_where=is_long
    )


def _index_retries() -> None:
    for table, condition in (("tries", sa.text("number > 1")), ("nodes", sa.text("tries > 1"))):
        op.create_index(
            f"{table}_retried", table, ["instance_id"], sqlite_where=condition, postgresql_where=condition
        )


def _new_facets(definition: dict[str, Any]) -> set[tuple[str, str]]:
    found = {
        ("window_upstream", link["job"]) for link in definition["depends_on"] if link["match"] == "window"
    }
    for node in definition["nodes"]:
        config = node["config"]
        if node["type"] == "subjob":
            found.add(("subjob", config["job"]))
        elif node["type"] == "sql":
            found.add(("connection", config["connection"]))
        elif node["type"] == "sync":
            ends = (config["from"], config["to"])
            found |= {("connection", end["connection"]) for end in ends if end.get("connection")}
    return found


def _dataset_keys(definition: dict[str, Any], facet: str, names: list[str]) -> set[str]:
    """Return the keys of what a version reads, or writes. Its tables count for each connection so used."""
    declaring, end_of_sync = {"reads": ("inputs", "from"), "writes": ("outputs", "to")}[facet]
    nodes = definition["nodes"]
    ends = [node["config"] for node in nodes if node["type"] == "sql"]
    ends += [node["config"][end_of_sync] for node in nodes if node["type"] == "sync"]
    declared = {name for node in nodes for name in node[declaring]}
    files = {end["csv"] for end in ends if end.get("csv")}
    connections = {end["connection"] for end in ends if end.get("connection")}

    spelling = Spelling(definition["params"], definition["workdir"])
    keys = {key for name in declared for key in spelling.declared_keys(name)}
    keys |= {key for path in files for key in spelling.file_keys(path)}
    for table in set(names) - files:
        keys |= {key for connection in connections for key in spelling.table_keys(table, connection)}
    if facet == "reads" and definition["wait_for"]:
        keys |= Spelling(definition["params"]).file_keys(definition["wait_for"]["path"])
    return keys


def _add_facets() -> None:
    db = op.get_bind()
    versions = sa.table(
        "versions", sa.column("job_id"), sa.column("version"), sa.column("definition", sa.JSON)
    )
    facets = sa.table("facets", *map(sa.column, ("facet", "value", "job_id", "version")))
    datasets: dict[tuple[str, int, int], list[str]] = {}
    for row in db.execute(sa.select(facets).where(facets.c.facet.in_(["reads", "writes"]))):
        datasets.setdefault((row.facet, row.job_id, row.version), []).append(row.value)
    rows = []
    for job_id, version, definition in db.execute(sa.select(versions)):
        found = _new_facets(definition)
        for facet, kind in (("reads", READ_KEY), ("writes", WRITE_KEY)):
            names = datasets.get((facet, job_id, version), [])
            found |= {(kind, key) for key in _dataset_keys(definition, facet, names)}
        rows += [
            {"facet": facet, "value": value, "job_id": job_id, "version": version} for facet, value in found
        ]
    if rows:
        db.execute(facets.insert(), rows)
