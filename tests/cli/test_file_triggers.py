"""What the nodes of a job with a file trigger are given."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from support.shell import Shell

TRIGGER = 'trigger: {file: "*.csv", settle: 1s}'


def test_any_name_reaches_each_kind_of_node_and_a_rerun_in_a_moved_home(shell):
    shell.write("batchdeck.yaml", "timezone: UTC\nconnections: {dw: 'sqlite:///dw.db'}")
    shell.write("work/trace")
    with closing(sqlite3.connect(shell.path / "dw.db")) as db:
        db.executescript("create table rows (n text); create table files (path text)")
    shell.job(
        "x",
        TRIGGER,
        """
        workdir: work
        nodes:
          - {name: read, run: 'tail -n 1 "$BATCHDECK_FILE" >> trace'}
          - name: load
            after: read
            sync: {from: {csv: "${BATCHDECK_FILE}"}, to: {connection: dw, table: rows}, mode: append}
          - {name: call, after: load, job: child, params: {given: "${BATCHDECK_FILE}"}}
        """,
    )
    shell.job(
        "child",
        "params: {given: none}",
        "nodes:",
        "- {name: a, sql: {connection: dw, query: 'insert into files values (:given), (:BATCHDECK_FILE)'}}",
    )
    shell.job("bytes", 'trigger: {file: "*.bin", settle: 0s}', 'run: cat "$BATCHDECK_FILE" > copy')
    shell.job(
        "query",
        'trigger: {file: "*.bin", settle: 0s}',
        "nodes:",
        "- {name: a, sql: {connection: dw, query: 'select :BATCHDECK_FILE'}}",
    )
    shell.deploy()
    name = "-rf [a]* '$(x)\n${y}.csv"
    shell.write(name, "n\n7\n")
    shell.write(os.fsdecode(b"\xff.bin"), "8")
    shell.drain()
    assert set(shell.statuses("job:x,bytes")) == {"success"}
    assert "If it names a file, rename that." in shell("logs", "query@last").stdout
    with closing(sqlite3.connect(shell.path / "dw.db")) as db:
        assert db.execute("select * from rows").fetchall() == [("7",)]
        assert db.execute("select * from files").fetchall() == [(str(shell.path / name),)] * 2
    assert (shell.path / "copy").read_text() == "8"
    assert "\ufffd.bin" in shell("show", "bytes@last").stdout

    moved = Shell(shell.path.rename(shell.path.with_name("moved")))
    moved("rerun", "x@last", "--only", "read", "-y")
    moved.drain()
    assert (moved.path / "work/trace").read_text() == "7\n7\n"


def test_a_manual_run_has_no_file(shell):
    shell.job("x", TRIGGER, 'run: echo "${BATCHDECK_FILE-unset}" > trace')
    shell.deploy()
    shell("run", "x", "--wait")
    assert (shell.path / "trace").read_text() == "unset\n"


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("drop/", "a folder never fires"),
        ("in/${ds}.csv", "no dates"),
        ("zip://*::s3://a/b.zip", "chained"),
        ("nope://x/*", "no file system for nope"),
        ("drop/*.{csv,txt}", "no {a,b}"),
        ("ftp://ada:${PW}@127.0.0.1:1/*", "add it to `secrets`"),
        ("ftp://127.0.0.1:1/${PW}/*", "Only a URL's password"),
    ],
)
def test_a_glob_that_could_never_fire_is_refused(shell, glob, cause):
    shell.job("x", f'trigger: {{file: "{glob}"}}', "run: 'true'")
    assert cause in shell("check", status=2).stderr


def test_a_sync_of_a_remote_file_is_refused(shell):
    node = "- {name: a, sync: {from: {csv: '${BATCHDECK_FILE}'}, to: {csv: b.csv}, mode: append}}"
    shell.job("x", 'trigger: {file: "memory://in/*.csv"}', "nodes:", node)
    assert "takes only local files" in shell("check", status=2).stderr


@pytest.mark.parametrize("password", ["hunter22", "hunter22/x", "hunter22@x", "$HUNTER"])
def test_a_password_that_is_written_in_a_glob_is_refused(shell, password):
    shell.job("x", f'trigger: {{file: "ftp://ada:{password}@127.0.0.1:1/*.csv"}}', "run: 'true'")
    refused = shell("deploy", "-y", status=2)
    assert "this URL holds a password" in refused.stderr
    assert "hunter" not in (refused.stdout + refused.stderr).lower()


def test_a_credential_in_the_query_of_a_glob_is_refused(shell):
    shell.job("x", 'trigger: {file: "http://127.0.0.1:1/*.csv?a=1&token=hunter22"}', "run: 'true'")
    refused = shell("check", status=2)
    assert "query holds a credential" in refused.stderr
    assert "hunter" not in refused.stdout + refused.stderr


def test_a_password_that_is_written_in_a_wait_is_warned_of_and_never_shown(shell):
    url = "http://ada:hunter22@127.0.0.1:1/in"
    waits = [
        f"{url}/a.csv",
        "ftp://ada@example.com:hunter22@127.0.0.1:1/a.csv",
        "ftp://ada:hunter22/x@127.0.0.1:1/a.csv",
        "http://127.0.0.1:1/a.csv?token=hunter22",
        {"http": url},
        {"http": "http://ada:hunter22#x@127.0.0.1:1/in"},
        {"run": f"false {url}"},
    ]
    shell.job("x", f"wait_for: {json.dumps(waits)}", "run: 'true'")
    checked = shell("check")
    assert (checked.stdout + checked.stderr).count("this password is stored") == 1  # all on one line
    assert "the credential in this query is stored" in checked.stdout + checked.stderr
    said = shell("deploy", "-y").stdout + shell("run", "x").stdout
    shell.drain()
    for command in ("show 1", "why 1", "job show x", "lineage x", "instances", "triage", "deploys 1"):
        for form in ([], ["--json"]):
            answer = shell(*command.split(), *form, status=None)
            said += answer.stdout + answer.stderr
    assert "ada:***@" in said
    assert "hunter22" not in said


def test_advice_on_a_job_file_quotes_no_password(shell):
    shell.job("x", "wait_for: {path: ftp://ada:hunter22@127.0.0.1:1/${yyyy}.csv}", "run: 'true'")
    assert 'write "ftp://ada:***@' in shell("check", status=2).stderr
