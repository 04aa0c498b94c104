"""A load removes no more than it was asked to, and is all or nothing."""

import os

import psycopg
import pytest

from batchdeck.model.errors import BatchdeckError

NO_ROWS = {"connection": "dw", "query": "select 1 as id where 1 = 0"}
ONE_ROW = {"connection": "dw", "query": "select 2 as id"}


def with_before(before):
    return {"connection": "dw", "table": "t", "before": before}


def fill(dw):
    dw("create table t (id integer primary key)")
    dw("insert into t values (1)")


@pytest.mark.parametrize(("mode", "before"), [("replace", None), ("append", "delete from t where id = 1")])
def test_an_empty_source_removes_nothing_unless_allowed(any_dw, run_sync, mode, before):
    fill(any_dw)
    with pytest.raises(BatchdeckError, match="allow_empty: true"):
        run_sync(NO_ROWS, with_before(before), mode)
    assert any_dw("select id from t") == [(1,)]
    run_sync(NO_ROWS, with_before(before), mode, allow_empty="true")
    assert any_dw("select id from t") == []


def test_an_empty_source_may_be_appended(any_dw, run_sync):
    fill(any_dw)
    run_sync(NO_ROWS, with_before("delete from t where id = 9"))
    assert any_dw("select id from t") == [(1,)]


def test_an_empty_source_does_not_replace_a_file_unless_allowed(sqlite, run_sync, tmp_path):
    (tmp_path / "out.csv").write_text("id\n1\n")
    with pytest.raises(BatchdeckError, match="allow_empty: true"):
        run_sync(NO_ROWS, {"csv": "out.csv"}, "replace")
    assert (tmp_path / "out.csv").read_text() == "id\n1\n"
    run_sync(NO_ROWS, {"csv": "out.csv"}, "replace", allow_empty="true")
    assert (tmp_path / "out.csv").read_text() == "id\n"


@pytest.mark.parametrize("action", ["cascade", "set null"])
def test_a_replace_never_reaches_into_child_tables(server, run_sync, action):
    fill(server)
    server(f"create table child (parent integer, foreign key (parent) references t (id) on delete {action})")
    server("insert into child values (1), (null)")
    with pytest.raises(BatchdeckError, match=r"rows of \w+\.child"):
        run_sync(ONE_ROW, mode="replace")
    assert server("select count(*), max(parent) from child") == [(2, 1)]
    run_sync(ONE_ROW, with_before("delete from child where parent = 1"), "replace")
    assert server("select id from t") == [(2,)]


def test_a_replace_through_a_view_does_not_either(server, run_sync):
    fill(server)
    server("create view inner_view as select * from t as aliased")
    server("create view v as select * from inner_view")
    server("create table child (id int, foreign key (id) references t (id) on delete cascade)")
    server("insert into child values (1)")
    with pytest.raises(BatchdeckError, match="child"):
        run_sync(ONE_ROW, {"connection": "dw", "table": "v"}, "replace")
    server("delete from child")
    run_sync(ONE_ROW, {"connection": "dw", "table": "v"}, "replace")
    assert server("select id from t") == [(2,)]


@pytest.mark.parametrize(
    ("database", "setup", "before"),
    [
        ("mariadb", "create procedure p() delete from t", "call p()"),
        ("postgres", "create procedure p() language sql as 'delete from t'", "call p()"),
        ("postgres", "select 1", "do $$ begin delete from t; end $$"),
        ("postgres", "select 1", "merge into t using (select 1) as s on true when matched then delete"),
    ],
)
def test_an_empty_source_removes_nothing_indirectly(request, run_sync, tmp_path, database, setup, before):
    dw = request.getfixturevalue(database)
    fill(dw)
    dw(setup)
    (tmp_path / "in.csv").write_text("id\n")
    with pytest.raises(BatchdeckError, match="allow_empty: true"):
        run_sync(to=with_before(before))
    assert dw("select id from t") == [(1,)]


def test_children_keep_their_rows_on_sqlite(sqlite, run_sync):
    fill(sqlite)
    sqlite("create table child (parent integer references t on delete cascade)")
    sqlite("insert into child values (1)")
    run_sync(ONE_ROW, mode="replace")
    assert sqlite("select * from child") == [(1,)]


def test_a_table_that_refers_to_itself_can_be_replaced(server, run_sync):
    server(
        "create table t (id int primary key, up int, foreign key (up) references t (id) on delete cascade)"
    )
    server("insert into t values (1, 1)")
    run_sync(ONE_ROW, mode="replace")
    assert server("select id from t") == [(2,)]


def test_two_replaces_at_once_leave_one_set_of_rows(postgres, launch, until):
    postgres("create table t (id integer)")
    with psycopg.connect(postgres.url.replace("+psycopg", "")) as other:
        other.execute("insert into t values (1)")
        node = launch("sync", {"from": ONE_ROW, "to": with_before(None), "mode": "replace"})
        until(lambda: postgres("select 1 from pg_locks where not granted"))
    assert node.wait(20) == 0
    assert postgres("select id from t") == [(2,)]


def test_one_server_under_two_names_does_not_wait_for_itself(server, connections, launch):
    connections(other=server.url.replace("127.0.0.1", "localhost"))
    server("create table t (id integer)")
    server("insert into t values " + ", ".join(f"({number})" for number in range(2500)))
    before = "truncate t" if "postgres" in server.url else None
    source = {"connection": "other", "query": "select id + 1 as id from t for update"}
    node = launch("sync", {"from": source, "to": with_before(before), "mode": "replace"})
    assert node.wait(30) == 0
    assert server("select count(*), min(id) from t") == [(2500, 1)]


def test_one_file_under_two_names_does_not_wait_for_itself(sqlite, connections, launch, tmp_path):
    fill(sqlite)
    os.link(tmp_path / "dw.db", tmp_path / "link.db")
    connections(other="sqlite:///link.db")
    source = {"connection": "other", "query": "select id + 1 as id from t"}
    assert launch("sync", {"from": source, "to": with_before(None), "mode": "replace"}).wait(30) == 0
    assert sqlite("select id from t") == [(2,)]
