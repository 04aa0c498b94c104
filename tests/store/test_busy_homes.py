"""Homes that each format's release stored in the middle of their work. `support.stored_homes` tells how."""

import json
import sqlite3
from contextlib import closing

import pytest

from batchdeck.store import schema, tables
from batchdeck.store.database import Store
from support.servers import webhook
from support.shell import Shell, wait_for
from support.stored_homes import SECRET, folder_of
from support.stored_homes.opening import lay_out, start_wrappers, write_secrets

REVISIONS = [f"{number:04}" for number in range(1, int(tables.REVISION) + 1)]
DEPENDS_ON_THE_CLOCK = ("seconds", "time_spent")
REPAIRS = (
    "confirm approved@2026-03-01",
    "unfreeze frozen@2026-03-01 --run",
    "job resume resting",
    "resume paused@2026-03-01",
    "retry --where status:abnormal",
    "rerun broken@2026-03-01",
)
LEFT_TO_RUN = [
    "approved.main 2026-02-28",
    "awaiting.main 2026-02-28",
    "blocked.main 2026-02-28",
    "broken.main 2026-02-28",
    "child.first 2026-02-28",
    "child.second 2026-02-28",
    "frozen.main 2026-02-28",
    "lenient.main 2026-02-10",
    "monthly.main 2026-02-02",
    "monthly.main 2026-02-03",
    "parent.last 2026-02-28",
    "paused.second 2026-02-28",
    "resting.main 2026-02-28",
    "suspended.first 2026-02-28",
    "suspended.second 2026-02-28",
]
RUNNING = ["monthly.main 2026-02-01", "paused.first 2026-02-28", "slow.main 2026-02-28"]


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def shell(tmp_path, bare_database, hook):
    with closing(Shell(tmp_path / "my home", bare_database)) as made:
        write_secrets(made, hook)
        yield made


def as_far_as_known(answer, earlier):
    """Return the answer without the keys that an earlier release's lacks, or that change by themselves."""
    if isinstance(answer, dict) and isinstance(earlier, dict):
        keys = [key for key in earlier if key in answer and key not in DEPENDS_ON_THE_CLOCK]
        return {key: as_far_as_known(answer[key], earlier[key]) for key in keys}
    if isinstance(answer, list) and isinstance(earlier, list) and len(answer) == len(earlier):
        return list(map(as_far_as_known, answer, earlier))
    return answer


def stored_answers(revision):
    return json.loads((folder_of(revision) / "answers.json").read_text())


def do(shell, *commands):
    for command in commands:
        shell(*command.split(), "-y")


def wait_until_all_has_ended(shell):
    try:
        wait_for(lambda: set(shell.statuses()) <= {"success", "failed"})
    except AssertionError:
        pytest.fail(shell("instances", "!status:success").stdout)


def test_a_home_of_the_first_release_opens_whole_and_goes_on(shell, hook):
    lay_out(shell, "0001")
    start_wrappers(shell, "0001")
    for question, earlier in stored_answers("0001").items():
        answer = shell.json(*question.split())
        assert as_far_as_known(answer, earlier) == as_far_as_known(earlier, earlier), question
    assert "token ***" in shell("logs", "load@2026-03-01", "get", "--run", 1).stdout

    shell.write("arrived")
    shell.serve()
    wait_for(lambda: hook.messages)
    assert shell.statuses("job:slow") == ["running"]
    shell.write("go")
    shell.write("mended")
    # The stored versions keep their shell, so `lenient` gets by with a failing pipe and an unset variable.
    do(shell, *REPAIRS, "rerun load@2026-03-02 --from first")
    wait_until_all_has_ended(shell)

    assert sorted(shell.read()) == sorted([*RUNNING, *LEFT_TO_RUN, "load.get 2026-03-01"])
    assert [row["job"] for row in shell.json("instances", "status:failed")] == ["slow"]
    adopted = shell.node("slow@2026-03-01")
    assert (adopted["exit_code"], adopted["tries"], adopted["outputs"]) == (3, 1, {"rows": "9"})
    assert shell("logs", "slow@2026-03-01").stdout.endswith("before\nafter\n")
    assert SECRET not in shell("logs", "load@2026-03-02").stdout
    assert len(hook.messages) == 1


@pytest.mark.parametrize("bare_database", ["sqlite"], indirect=True)
def test_a_home_of_the_second_format_opens_whole_and_goes_on(shell):
    lay_out(shell, "0002")
    start_wrappers(shell, "0002")
    assert shell.json("audit", "--limit", 0) == stored_answers("0002")["audit --limit 0"]
    assert shell.statuses("job:new_name") == ["success"]
    assert shell.statuses("kind:triggered") == ["success"] * 3
    [priority] = [entry for entry in shell.json("audit") if entry["action"] == "priority"]
    do(shell, f"undo {priority['id']}")
    assert shell.json("show", "blocked@2026-03-01")["priority"] == 5

    shell.write("go")
    shell.write("mended")
    do(shell, *REPAIRS, "hold lift works", "rerun tables@2026-03-01")
    do(shell, "release awaiting@2026-03-01 --ignore-files")
    do(shell, "emit delivered --key first", "emit delivered --key second")
    shell.serve()
    wait_until_all_has_ended(shell)

    assert [row["job"] for row in shell.json("instances", "status:failed")] == ["slow"]
    added = [line.split()[0] for line in shell.read() if line not in (*RUNNING, *LEFT_TO_RUN)]
    assert sorted(added) == [
        "follower.main",
        "held.main",
        "locked_out.main",
        "locker.main",
        "on_event.main",
        "tables.down",
        "tables.each[refunds]",
        "tables.up",
    ]
    assert len(shell.read()) == len(RUNNING) + len(LEFT_TO_RUN) + len(added)


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_backup_of_each_format_restores(shell, revision):
    do(shell, f"restore {folder_of(revision) / 'backup.zip'}")
    earlier = stored_answers(revision)
    restoring, *entries = shell.json("audit", "--limit", 0)
    assert restoring["action"] == "restore"
    assert [row["id"] for row in entries] == [row["id"] for row in earlier["audit --limit 0"]]
    assert len(shell.json("instances", "--all", "--limit", 0)) == len(earlier["instances --all --limit 0"])
    assert shell.node("slow@2026-03-01")["reason"] == "lost"
    assert "before" in shell("logs", "slow@2026-03-01").stdout


def layout_of(file):
    """Return a line for each column and index of a SQLite store."""
    columns = """
        SELECT owner.name, field.name, field.type, field."notnull", field.pk
        FROM sqlite_master AS owner, pragma_table_info(owner.name) AS field WHERE owner.type = 'table'
    """
    indexes = "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    with closing(sqlite3.connect(file)) as db:
        return set(db.execute(columns)) | {"".join(sql.split()) for (sql,) in db.execute(indexes)}


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_stored_home_has_the_format_that_its_migration_makes(tmp_path, revision):
    with closing(sqlite3.connect(tmp_path / "stored.db")) as db:
        db.executescript((folder_of(revision) / "store.sql").read_text())
    with closing(Store(tmp_path / "migrated.db")) as store, store.transaction(writing=True) as db:
        schema.migrate(db, revision)
    assert layout_of(tmp_path / "stored.db") == layout_of(tmp_path / "migrated.db"), (
        f"Migration {revision} and its stored home disagree. If that format is not released yet, run "
        "`make stored-home`. Otherwise take the change back, and make it in a new migration."
    )
