"""What MariaDB would half apply, hide or leave running."""

import pytest

from batchdeck.model.errors import BatchdeckError

ONE_ROW = {"connection": "dw", "query": "select 2 as id"}
TABLE = {"connection": "dw", "table": "t"}


@pytest.fixture
def dw(mariadb):
    mariadb("create table t (id integer)")
    mariadb("insert into t values (1)")
    return mariadb


def test_a_procedure_that_fails_after_a_select_fails(dw, run_sql, run_sync):
    dw("create procedure p() begin delete from t; select 2 as id; select * from missing; end")
    with pytest.raises(BatchdeckError, match=r"query:1 failed: .*missing"):
        run_sql("call p()")
    with pytest.raises(BatchdeckError, match="missing"):
        run_sync({"connection": "dw", "query": "call p()"})
    assert dw("select id from t") == [(1,)]


def test_a_procedure_with_several_results_commits_but_is_no_source(dw, run_sql, run_sync):
    dw("create procedure p() begin select 1 as id; select 2 as id; insert into t values (2); end")
    run_sql("call p(); insert into t values (3)")
    assert dw("select id from t") == [(1,), (2,), (3,)]
    with pytest.raises(BatchdeckError, match="more than one set of rows"):
        run_sync({"connection": "dw", "query": "call p()"})


@pytest.mark.parametrize("wrapper", ["{}", "begin; {}; commit"])
@pytest.mark.parametrize(
    "statement",
    [
        "create table u (n int)",
        "truncate t",
        "lock tables t write",
        "analyze table t",
        "set autocommit = 1",
        "/*!40000 alter table t disable keys */",
        "set statement max_statement_time = 9 for drop table t",
        "call commits()",
        "execute immediate 'truncate t'",
        "begin not atomic commit; end",
    ],
)
def test_nothing_commits_half_of_a_script(dw, run_sql, wrapper, statement):
    dw("create procedure commits() create table u (n int)")
    with pytest.raises(BatchdeckError, match="`commit: each`"):
        run_sql(wrapper.format(f"insert into t values (2); {statement}"))
    assert dw("select id from t") == [(1,)]


def test_ddl_runs_alone_or_with_commit_each_and_temporary_tables_anywhere(dw, run_sql):
    run_sql("create table u (id int)")
    run_sql("truncate u; insert into u values (:n)", "each", n="5")
    run_sql("create temporary table x select * from u; insert into t select * from x; drop temporary table x")
    assert dw("select id from t") == [(1,), (5,)]
    with pytest.raises(BatchdeckError, match="between BEGIN and COMMIT"):
        run_sql("begin; delete from t; drop table u; commit", "each")


def test_work_that_is_never_committed_is_no_success(dw, run_sql):
    with pytest.raises(BatchdeckError, match="no COMMIT"):
        run_sql("set autocommit = 0; delete from t", "each")
    assert dw("select id from t") == [(1,)]


@pytest.mark.parametrize(
    ("before", "advice"),
    [
        ("truncate t", "DELETE FROM.*mode: replace"),
        ("delete from t; create table u (n int)", "earlier `sql` node"),
        ("delete from t; execute immediate 'truncate t'", "`commit: each`"),
    ],
)
def test_nothing_in_before_commits(dw, run_sync, before, advice):
    with pytest.raises(BatchdeckError, match=advice):
        run_sync(ONE_ROW, TABLE | {"before": before})
    assert dw("select id from t") == [(1,)]


def test_before_may_call_a_procedure(dw, run_sync):
    dw("create procedure p() delete from t")
    run_sync(ONE_ROW, TABLE | {"before": "call p()"})
    assert dw("select id from t") == [(2,)]


def test_a_table_that_cannot_roll_back_is_named(dw, run_sql, run_sync, capsys):
    dw("alter table t engine = MyISAM")
    with pytest.raises(BatchdeckError, match="ENGINE = InnoDB"):
        run_sync(ONE_ROW, mode="replace")
    with pytest.raises(BatchdeckError):
        run_sql("insert into t values (2); oops")
    assert "couldn't be rolled back" in capsys.readouterr().out


def test_executable_comments_are_sent(dw, run_sql):
    run_sql("""/*M!999999\\- enable the sandbox mode */
        /*!40101 SET @n = 5 */;
        insert into t values (@n /*!40101 + 1 */) /*M!100100 , (7) */;""")
    assert dw("select id from t") == [(1,), (6,), (7,)]


def test_a_url_needs_no_driver_name(dw, connections, run_sql):
    connections(dw=dw.url.replace("mysql+pymysql", "mariadb"))
    run_sql("insert into t select :n where '5%' like '%'", n="2")
    assert dw("select id from t") == [(1,), (2,)]


SLOW = "select count(*) as id from seq_1_to_100000000000 where seq % 7 = 9"


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("sql", {"connection": "dw", "query": f"delete from t; {SLOW}"}),
        ("sync", {"from": {"connection": "dw", "query": SLOW}, "to": {"csv": "out.csv"}, "mode": "append"}),
        ("sync", {"from": ONE_ROW, "to": TABLE | {"before": f"delete from t; {SLOW}"}, "mode": "append"}),
    ],
)
def test_a_stop_ends_the_query_on_the_server(dw, launch, until, kind, config):
    running = (
        "select 1 from information_schema.processlist where info like '%seq_1%' and id <> connection_id()"
    )
    node = launch(kind, config)
    until(lambda: dw(running))
    node.terminate()
    assert node.communicate()[0].endswith("Stopped.\n")
    assert not dw(running)
    assert dw("select id from t") == [(1,)]


def test_a_failed_load_does_not_read_the_rest_of_its_source(dw, launch):
    source = {"connection": "dw", "query": "select '=1' as v from seq_1_to_100000000000"}
    node = launch("sync", {"from": source, "to": {"csv": "out.csv"}, "mode": "append"})
    [line] = node.communicate(timeout=30)[0].splitlines()
    assert line.startswith("Row 1 of")
