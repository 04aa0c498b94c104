import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.sync import program as sync

PEOPLE = {"connection": "dw", "table": "people"}


@pytest.fixture
def run(spec):
    return lambda origin, to, mode="append", **params: sync.run(
        spec({"from": origin, "to": to, "mode": mode}, params)
    )


@pytest.fixture
def load(run, tmp_path):
    def load(content, mode="append", to=PEOPLE, **options):
        (tmp_path / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        run({"csv": "in.csv", **options}, to, mode)

    return load


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('\ufeffid,full_name\r\n1,"Zoë, Jr"\r\n\r\n2,\r\n', {}),
        ("ID;Full Name;;\n1;Zoë, Jr;;\n;;;\n2;;;\n  \n", {}),
        ("\nfull_name\tid\rZoë, Jr\t1\r\t2", {}),
        ('id, full_name\n1, "Zoë, Jr"\n2, \n', {}),
        ("Staff, March 2026\n\nid;full_name\n1;Zoë, Jr\n2;\n", {}),
        ('ID,\nExported:,today\n,\nid,full_name\n1,"Zoë, Jr"\n2,\n', {}),
        ('Staff, March\nid,full_name\n1,"Zoë, Jr"\n2,\n', {}),
        (',Staff,\n,,\n,id,full_name\n,1,"Zoë, Jr"\n,2,\n', {}),
        ("sep=~\nid~full_name\n1~Zoë, Jr\n2~\n", {}),
        (
            "Staff list\nid:full_name\n1:Zoë, Jr\n2:\n".encode("cp1252"),
            {"skip_rows": 1, "delimiter": ":", "encoding": "cp1252"},
        ),
        (
            "id\tfull_name\r\n1\tZoë, Jr\r\n2\t\r\n".encode("utf-16"),
            {"encoding": "utf-16", "delimiter": "\t"},
        ),
    ],
)
def test_csv_files_load_as_spreadsheets_save_them(sqlite, load, content, options):
    sqlite("create table people (id integer, full_name string)")
    load(content, **options)
    assert sqlite("select * from people") == [(1, "Zoë, Jr"), (2, None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,name\n1,"two\nlines"\n\n2,b,c\n', "in.csv:5: the header has 2 columns and this row has 3"),
        ('id,name\n1,a\n2,"open\n3,c\n', "in.csv:3: unexpected end of data"),
        (b"id,name\n" + b"1,a\n" * 5000 + b"2,Zo\xeb\n", "in.csv:5002: this is not utf-8 text"),
        ("id,,name\n", "in.csv:1: column 2 has no name"),
        ("id,nme\n", 'no column "nme".* did you mean "name"'),
        ("id,ID\n", "would both go into"),
        ('id,pay\n1,1.5\n2,"1,5"\n', 'in.csv:3: pay is "1,5", not a number'),
        ("id\n1_000\n", "in.csv:2: .* not a whole number"),
        ("\n\n", "no header"),
        ("id,name\n1,a\nid,name\n2,b\n", "in.csv:3: the header is repeated"),
        ("id,nme\n1,a\nid,name\n2,b\n", 'no column "nme"'),
        ("nme\nann\nname\nbob\n", 'no column "nme"'),
        ("id,nam\n1,Ann\nid,name,pay\n3,Cy,1\n", 'no column "nam"'),
        ("id;nam\n1;Ann\nid,name,pay\n3,Cy,1\n", 'no column "nam"'),
        ("1,Ann,\nid,name,pay\n3,Cy,1\n", 'no column "1"'),
        ("1,,\nid,name,pay\n3,Cy,1\n", 'no column "1"'),
        (",Ann,\nid,name,pay\n3,Cy,1\n", "column 1 has no name|no column"),
        ("name\nAnn\nid,name\n3,Cy\n", "in.csv:3: the header has 1 column"),
        ("Ann\nname\nBob\n", 'no column "Ann"'),
        ('\ufeffname\nAnn\n\ufeff"name"\nBob\n', "in.csv:3: the header is repeated"),
        ("id,name\n1,a\nName, ID\n", "in.csv:3: the header is repeated"),
        (",id,name\n0,1,a\n", "in.csv:2: column 1 has no name"),
        ("1,a\nid,name\n2,b\n", 'no column "1"'),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused_by_line_and_cause(sqlite, load, content, message):
    sqlite("create table people (id integer, name text, pay decimal(9, 2))")
    with pytest.raises(BatchdeckError, match=message):
        load(content)


@pytest.mark.parametrize("bad_row", ["7,2026-03-01", "x,2026-03-01", "9999,01/02/2026"])
def test_a_bad_row_is_named_and_nothing_changes(any_dw, load, bad_row):
    any_dw("create table people (id integer primary key, born date)")
    load("id,born\n1,\n")
    with pytest.raises(BatchdeckError, match=r"in\.csv:1502: "):
        load("id,born\n" + "".join(f"{n},2026-03-01\n" for n in range(1500)) + bad_row, "replace")
    assert any_dw("select * from people") == [(1, None)]


def test_modes_before_and_spliced_names(dw, run, tmp_path, capsys):
    (tmp_path / "2026-03.csv").write_text("order,5%\na,b\n")
    before = """create table if not exists t_${n} ("order" text, "5%" text);
                insert into t_${n} values (:month, null)"""
    origin, to = {"csv": "${month}.csv"}, {"connection": "dw", "table": "T_${n}", "before": before}
    run(origin, to, n="1", month="2026-03")
    assert dw("select * from t_1") == [("2026-03", None), ("a", "b")]
    run(origin, to, "replace", n="1", month="2026-03")
    assert dw("select * from t_1") == [("a", "b")]
    assert "Read 1 row from 2026-03.csv and wrote 1 row to T_1" in capsys.readouterr().out


def test_a_table_can_be_replaced_by_a_query_on_itself(dw, load, run):
    dw("create table people (id integer)")
    load("id\n" + "\n".join(map(str, range(2500))))
    run(
        {"connection": "dw", "query": "select id + 1 as id from people where id >= :n"},
        PEOPLE,
        "replace",
        n="500",
    )
    assert dw("select count(*), min(id) from people") == [(2000, 501)]


def test_values_travel_between_databases(postgres, sqlite, run):
    postgres("create schema raw; create table raw.t (n numeric, d date, j jsonb, b bytea)")
    sqlite("create table t (n text, d date, j text, b blob)")
    query = """select 1.10 n, date '2026-03-01' d, '{"a": 1}'::jsonb j, '\\x00ff'::bytea b where '%' = :p"""
    run({"connection": "pg", "query": query}, {"connection": "lite", "table": "t"}, p="%")
    assert sqlite("select * from t") == [("1.10", "2026-03-01", '{"a": 1}', b"\0\xff")]
    run({"connection": "lite", "query": "select * from t"}, {"connection": "pg", "table": "raw.t"})
    assert postgres("select n::text, j, b from raw.t") == [("1.10", {"a": 1}, b"\0\xff")]


def test_a_csv_target_keeps_text_from_becoming_a_formula(dw, run, tmp_path):
    query = "select '=1+1' as a, -5 as b, '-1.5' as c, '+49 30 1' as d, null as e, '-f()' as f"
    run({"connection": "dw", "query": query}, {"csv": "out/x.csv", "formulas": "escape"}, "replace")
    assert (tmp_path / "out/x.csv").read_text() == "a,b,c,d,e,f\n'=1+1,-5,-1.5,+49 30 1,,'-f()\n"


def test_appending_to_a_csv_file_is_all_or_nothing(load, tmp_path):
    out, to = tmp_path / "out.csv", {"csv": "out.csv"}
    out.write_text("ID;Name\n1;a")
    load("id,name\n2,b\n", to=to)
    for bad in ("id,name\n" + "3,c\n" * 1500 + "4\n", "name,id\nc,3\n"):
        with pytest.raises(BatchdeckError):
            load(bad, to=to)
    assert out.read_text() == "ID;Name\n1;a\n2;b\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_what_is_missing_or_unsafe_is_named(dw, load, run):
    with pytest.raises(BatchdeckError, match=r"Cannot read .*gone\.csv"):
        run({"csv": "gone.csv"}, PEOPLE)
    with pytest.raises(BatchdeckError, match="has no table people"):
        load("id\n1\n")
    with pytest.raises(BatchdeckError, match="out of the folder"):
        run({"csv": "in.csv"}, {"csv": "out/${name}.csv"}, name="../in")


def test_term_ends_the_source_query_and_leaves_no_file(postgres, launch, until, tmp_path):
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
    origin = {"connection": "dw", "query": "select pg_sleep(600)"}
    node = launch("sync", {"from": origin, "to": {"csv": "out.csv"}, "mode": "replace"})
    until(lambda: postgres(sleeping))
    node.terminate()
    assert node.wait(20) == 143
    until(lambda: not postgres(sleeping))
    assert not list(tmp_path.glob("*out.csv*"))


def test_the_log_counts_the_rows_that_the_table_took(sqlite, load, capsys):
    sqlite("create table people (id integer unique on conflict ignore)")
    load("id\n1\n1\n")
    assert "Read 2 rows from in.csv and wrote 1 row to people" in capsys.readouterr().out


def test_rows_are_not_appended_under_an_empty_first_column(load, tmp_path):
    (tmp_path / "out.csv").write_text(",id\n,1\n")
    with pytest.raises(BatchdeckError, match="first column has no name"):
        load("id\n2\n", to={"csv": "out.csv"})
