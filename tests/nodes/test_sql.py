import re
import sys

import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.sql import program as sql
from support.postgres import free_port


@pytest.fixture
def run(spec, tmp_path):
    """Runs a try, which resumes where the one before it left off."""

    def run(query, commit="all", **params):
        progress = tmp_path / "progress"
        committed = progress.read_text().split() if progress.exists() else []
        progress.unlink(missing_ok=True)
        sql.run(spec({"connection": "dw", "query": query, "commit": commit}, params, committed=committed))

    return run


def test_values_are_bound_and_the_log_shows_each_statement(dw, run, capsys):
    value = "x'); drop table t; -- %s"
    run(
        "create table t (v text); insert into t values (:v), ('5% :v ?'); insert into t values ('%s')",
        v=value,
    )
    assert dw("select v from t") == [(value,), ("5% :v ?",), ("%s",)]
    assert re.search(r"values \(:v\), .*\n-- 2 rows in [\d.]+ s", capsys.readouterr().out)


@pytest.mark.parametrize("wrapper", ["{}", "begin; {}; commit"])
def test_a_failure_undoes_everything(dw, run, wrapper):
    with pytest.raises(BatchdeckError, match=r"query:2 failed: .*missing"):
        run(wrapper.format("create table t (n int);\ninsert into missing values (1)"))
    run(wrapper.format("create table t (n int); insert into t values (1)"))
    assert dw("select n from t") == [(1,)]


def test_a_commit_inside_the_one_transaction_is_refused(sqlite, run):
    with pytest.raises(BatchdeckError, match="commit: each"):
        run("create table t (n int); commit; select 1")


def test_a_resume_starts_at_the_failed_statement(dw, run):
    script = "create table t (n int); insert into t values (1); vacuum; insert into later select * from t"
    for _ in range(2):
        with pytest.raises(BatchdeckError, match="later"):
            run(script, "each")
    dw("create table later (n int)")
    run("-- a new comment\n" + script, "each")
    assert dw("select n from later") == [(1,)]


@pytest.mark.parametrize(("change", "value"), [("text", "1"), ("int", "2")])
def test_a_resume_is_refused_after_a_committed_statement_changed(sqlite, run, tmp_path, change, value):
    with pytest.raises(BatchdeckError):
        run("create table t (n int); insert into t values (:n); oops", "each", n="1")
    with pytest.raises(BatchdeckError, match="Cannot resume"):
        run(f"create table t (n {change}); insert into t values (:n); delete from t", "each", n=value)
    assert sqlite("select n from t") == [(1,)]
    assert len((tmp_path / "progress").read_text().split()) == 2


def test_a_resume_repeats_the_scripts_own_unfinished_transaction(dw, run):
    script = "create table t (n int); begin; insert into t values (1); delete from later; commit"
    with pytest.raises(BatchdeckError):
        run(script, "each")
    dw("create table later (n int)")
    run(script, "each")
    assert dw("select n from t") == [(1,)]


def test_a_resume_sets_up_the_session_again(postgres, run):
    with pytest.raises(BatchdeckError):
        run("create schema raw; set search_path = raw; oops", "each")
    run("create schema raw; set search_path = raw; create table t as select :n::int as n", "each", n="7")
    assert postgres("select n from raw.t") == [(7,)]


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgresql://user:hunter2@127.0.0.1:{port}/db", "Check that the server is running"),
        ("sqlite:///no/such/folder.db", "Check that the folder"),
        ("nosuch://user:hunter2@127.0.0.1/db", "SQLAlchemy does not know"),
        ("hunter2", "is not a database URL"),
    ],
)
def test_a_bad_connection_says_what_to_do(connections, run, url, advice):
    connections(dw=url.format(port=free_port()))
    with pytest.raises(BatchdeckError, match=advice) as error:
        run("select 1")
    assert "hunter2" not in str(error.value)


def test_a_missing_driver_says_what_to_install(connections, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    connections(dw="postgresql://127.0.0.1/db")
    with pytest.raises(BatchdeckError, match=r"batchdeck\[postgres\]"):
        run("select 1")


def test_the_program_fails_with_a_sentence(sqlite, launch):
    node = launch("sql", {"connection": "dw", "query": "select * from missing"})
    assert node.communicate()[0].endswith("query:1 failed: no such table: missing\n")
    assert node.returncode == 1


def test_term_ends_the_query_on_the_server(postgres, launch, until):
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
    node = launch("sql", {"connection": "dw", "query": "select pg_sleep(600)"})
    until(lambda: postgres(sleeping))
    node.terminate()
    assert node.communicate()[0].endswith("Stopped.\n")
    until(lambda: not postgres(sleeping))


def test_term_interrupts_sqlite(sqlite, launch):
    endless = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"
    node = launch("sql", {"connection": "dw", "query": f"create table t (n int); {endless}"})
    assert any(endless in line for line in node.stdout)
    node.terminate()
    assert node.wait(20) == 143
    assert sqlite("select name from sqlite_master") == []
