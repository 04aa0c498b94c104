"""A value arrives as it was, or the node names its row, its column and the cause."""

import csv
import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.database.values.dates import parse_date_format

EVERY = ("sqlite", "postgres", "mariadb")
SERVERS = ("postgres", "mariadb")
SQLITE, POSTGRES, MARIADB = ((name,) for name in EVERY)
COMMA = {"decimal": ","}
DAY_FIRST = {"date_format": "%d/%m/%Y"}


def on_databases(cases):
    return [(name, *case) for names, *case in cases for name in names]


def create(request, database, declared):
    dw = request.getfixturevalue(database)
    if database == "postgres":
        dw("create type pair as (day date, n numeric(4, 1), note text)")
        dw("create domain day as date; create domain cents as numeric(9, 2); create domain price as cents")
    dw(f"create table t (id integer, v {declared})")
    return dw


def source_with(cell, kind, tmp_path):
    if kind == "query":
        return {"connection": "dw", "query": f"select 1 as id, '{cell}' as v"}
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "v"), (1, cell)])
    return {"csv": "in.csv"}


LOADS = [
    (EVERY, "integer", "1001.0", {}, 1001),
    (EVERY, "integer", " +1,234,567 ", {}, 1234567),
    (EVERY, "integer", "1,234", {"decimal": "."}, 1234),
    (EVERY, "integer", "1.234", COMMA, 1234),
    (EVERY, "integer", "n/a", {"null_as": ["-", "n/a"]}, None),
    (EVERY, "integer", "", {"null_as": "n/a"}, None),
    (EVERY, "integer", " ", {}, None),
    (EVERY, "bigint", "9007199254740993", {}, 9007199254740993),
    (EVERY, "decimal(9, 2)", "1,234.50", {}, 1234.5),
    (EVERY, "decimal(9, 2)", "1\u202f234,50", COMMA, 1234.5),
    (EVERY, "decimal(9, 2)", "−8.25", {}, -8.25),
    (EVERY, "decimal(9, 2)", "１２．５０", {}, 12.5),
    (EVERY, "decimal(9, 2)", "(8.2500)", {}, -8.25),
    (EVERY, "decimal(9, 2)", "1,5", COMMA, 1.5),
    (EVERY, "double precision", "1.2E-7", {}, 0.00000012),
    (EVERY, "double precision", "0.30000000000000004", {}, 0.1 + 0.2),
    (EVERY, "boolean", "Yes", {}, True),
    (EVERY, "boolean", "FALSE", {}, False),
    (EVERY, "text", " 007 ", {}, " 007 "),
    (EVERY, "text", "", {"null_as": "NULL"}, ""),
    *((EVERY, "date", day, {}, date(2026, 3, 1)) for day in ("2026/03/01", "1 Mar 2026", "2026年3月1日")),
    (EVERY, "date", "Sunday, March 1st, 2026", {}, date(2026, 3, 1)),
    (EVERY, "date", "2026-03-01 00:00:00", {}, date(2026, 3, 1)),
    (EVERY, "date", "01/03/2026", DAY_FIRST, date(2026, 3, 1)),
    (EVERY, "date", "3/1/2026", {"date_format": "MM/DD/YYYY"}, date(2026, 3, 1)),
    (EVERY, "date", "2026-03-01", DAY_FIRST, date(2026, 3, 1)),
    (EVERY, "timestamp", "01/03/2026 8:30 PM", DAY_FIRST, datetime(2026, 3, 1, 20, 30)),
    (EVERY, "timestamp", "01-Mar-2026 12:05 am", {}, datetime(2026, 3, 1, 0, 5)),
    (SQLITE, "timestamp", "2026-03-01T08:30+09:00", {}, "2026-03-01T08:30+09:00"),
    (SQLITE, "date", "infinity", {}, "infinity"),
    (SQLITE, "blob", "\\x00ff", {}, b"\0\xff"),
    (SQLITE, "string", "12", {}, 12),
    (POSTGRES, "timestamptz", "2026-03-01 09:30+09:00", {}, datetime(2026, 3, 1, 0, 30, tzinfo=UTC)),
    (POSTGRES, "day", "1 Mar 2026", {}, date(2026, 3, 1)),
    (POSTGRES, "money", "1,5", COMMA, "$1.50"),
    (POSTGRES, "money", "-$1,234.50", {}, "-$1,234.50"),
    (POSTGRES, "time", "8:30 pm", {}, time(20, 30)),
    (POSTGRES, "real", "0.1", {}, 0.1),
    (POSTGRES, "numeric(5, 2)[]", "{{1.5,NULL},{2, 3}}", {}, [[Decimal("1.5"), None], [2, 3]]),
    (POSTGRES, "integer[]", "[0:1]={1,2}", {}, [1, 2]),
    (POSTGRES, "time", "083000", {}, time(8, 30)),
    (POSTGRES, "time", "0830", {}, time(8, 30)),
    (POSTGRES, "money", "$1,234", {}, "$1,234.00"),
    (POSTGRES, "bytea", "\\000\\377", {}, b"\0\xff"),
    (POSTGRES, "interval day", "2 days", {}, timedelta(days=2)),
    (POSTGRES, "pair", '(1 Mar 2026,,"a ""b"", \\\\")', {}, '(2026-03-01,,"a ""b"", \\\\")'),
    (POSTGRES, "text[]", '{a b, "c,\\"}" ,NULL,"NULL",""}', {}, ["a b", 'c,"}', None, "NULL", ""]),
    (POSTGRES, "timestamptz", "2026-03-01 08:30 Europe/Berlin", {}, datetime(2026, 3, 1, 7, 30, tzinfo=UTC)),
    (EVERY, "date", "01112026", {"date_format": "%d%m%Y"}, date(2026, 11, 1)),
    (MARIADB, "time", "26:00", {}, timedelta(hours=26)),
    (MARIADB, "bit(1)", "true", {}, b"\1"),
    (MARIADB, "blob", "\\x00ff", {}, b"\0\xff"),
    (MARIADB, "integer auto_increment key", "0", {}, 0),
]


@pytest.mark.parametrize(("database", "declared", "cell", "options", "expected"), on_databases(LOADS))
def test_a_clear_spelling_loads(request, run_sync, tmp_path, database, declared, cell, options, expected):
    dw = create(request, database, declared)
    run_sync(source_with(cell, "csv", tmp_path) | options)
    if database == "sqlite" and isinstance(expected, date):
        expected = str(expected)
    assert dw("select v from t") == [(expected,)]


FAILS = [
    (EVERY, "bigint", "89014103211118510720", "outside the column's range"),
    (EVERY, "bigint", "1.23457E+15", "may have dropped"),
    (EVERY, "integer", "12.7", "not a whole number"),
    (EVERY, "integer", "1.000", "from.decimal"),
    (EVERY, "integer", "maybe", "null_as"),
    (EVERY, "boolean", "maybe", "null_as"),
    (EVERY, "boolean", "12.7", "not (true or false|a whole number)"),
    (EVERY, "double precision", "89014103211118510720", "would round"),
    (EVERY, "double precision", "1e999", "would round"),
    (EVERY, "decimal(9, 2)", "1,5", "from.decimal"),
    (EVERY, "decimal(9, 2)", "1,234", "from.decimal"),
    (EVERY, "decimal(9, 2)", "1.234,50", "from.decimal"),
    (EVERY, "decimal(9, 2)", "n/a", "null_as"),
    (EVERY, "date", "01/02/2026", 'date_format to "%d/%m/%Y" or "%m/%d/%Y"'),
    (EVERY, "date", "13.02.26", "date_format"),
    (EVERY, "date", "2026-02-30", "not a date"),
    (EVERY, "timestamp", "now", "not a date"),
    (SERVERS, "decimal(9, 2)", "1.239", "would round"),
    (SERVERS, "decimal(3, 2)", "12", "too large"),
    (SERVERS, "float(24)", "16777217", "would round"),
    (SERVERS, "varchar(3)", "abc  ", "too many"),
    (SERVERS, "date", "2026-03-01 08:30", "time of day"),
    (SERVERS, "timestamp", "2026-03-01 08:30+09:00", "time zone"),
    (SERVERS, "timestamp(0)", "2026-03-01 08:30:00.5", "0 decimals"),
    (SERVERS, "timestamp(6)", "2026-03-01 08:30:00.1234567", "microsecond"),
    (SERVERS, "time", "08:30+09:00", "time zone"),
    (SERVERS, "time", "830", "not a time"),
    (SQLITE, "numeric", "89014103211118510720", "would round"),
    (SQLITE, "real", "NaN", "cannot store"),
    (SQLITE, "string", "007", "Declare it as TEXT"),
    (POSTGRES, "money", "1,5", "from.decimal"),
    (POSTGRES, "money", "1.005", "would round"),
    (POSTGRES, "day", "01/02/2026", "date_format"),
    (POSTGRES, "price", "1.005", "would round"),
    (POSTGRES, "date[]", "{01/02/2026}", "date_format"),
    (POSTGRES, "daterange", "[01/02/2026,)", "date_format"),
    (POSTGRES, "interval", "90", "no unit"),
    (POSTGRES, "uuid", "nope", "invalid input syntax"),
    (MARIADB, "enum('a', 'b')", "1", "not among"),
    (POSTGRES, "interval day", "1 day 02:00", "keeps whole"),
    (POSTGRES, "interval(0)", "00:00:01.7", "keeps whole"),
    (POSTGRES, "interval year", "14 months", "keeps whole"),
    (POSTGRES, "interval year", "soon", "not an interval"),
    (POSTGRES, "interval(0)[]", "{00:00:01.7}", "keeps whole"),
    (POSTGRES, "pair", "(01/02/2026,1.2,a)", "date_format"),
    (POSTGRES, "pair[]", '{"(2026-01-02,1.26,a)"}', "would round"),
    (POSTGRES, "datemultirange", "{[01/02/2026,03/04/2026)}", "date_format"),
    (POSTGRES, "integer[]", "[1.5]", "not a whole number"),
    (POSTGRES, "oid", "-1", "range"),
    (POSTGRES, "name", "é" * 32, "64 bytes"),
    (POSTGRES, "timestamptz", "2026-10-25 02:30 Europe/Berlin", "skip or show twice"),
    (POSTGRES, "timestamptz", "2026-03-01 08:30 IST", "abbreviation"),
    (MARIADB, "bit(8)", "00000101", "binary or decimal"),
    (MARIADB, "tinytext", "é" * 127 + "  ", "256 bytes"),
    (MARIADB, "year", "26", "range"),
    (MARIADB, "double(5, 2)", "1.005", "would round"),
]


@pytest.mark.parametrize("kind", ["csv", "query"])
@pytest.mark.parametrize(("database", "declared", "cell", "cause"), on_databases(FAILS))
def test_a_value_that_would_change_fails(request, run_sync, tmp_path, kind, database, declared, cell, cause):
    dw = create(request, database, declared)
    dw("insert into t (id) values (7)")
    with pytest.raises(BatchdeckError, match=rf'^(in\.csv:2|Row 1 of the query on "dw"): v .*{cause}'):
        run_sync(source_with(cell, kind, tmp_path), mode="replace")
    assert dw("select id from t") == [(7,)]


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        ("12.7", "integer"),
        ("12.7::float8", "integer"),
        ("89014103211118510720", "bigint"),
        ("1 / 3.0", "double precision"),
        ("date '2026-03-01'", "integer"),
        ("''", "integer"),
    ],
)
def test_a_typed_value_that_would_change_fails(postgres, any_dw, connections, run_sync, value, declared):
    connections(dw=any_dw.url)
    any_dw(f"create table t (v {declared})")
    with pytest.raises(BatchdeckError, match=r"Row 1 of .*: v is "):
        run_sync({"connection": "pg", "query": f"select {value} as v"})


def test_mariadb_does_not_turn_null_into_now_or_cut_text_in_a_lax_mode(mariadb, connections, run_sync):
    connections(dw=mariadb.url + "?sql_mode=NO_ENGINE_SUBSTITUTION")
    mariadb("create table t (stamp timestamp not null default '2000-01-01', note tinytext)")
    with pytest.raises(BatchdeckError, match="stamp is NULL"):
        run_sync({"connection": "dw", "query": "select null as stamp"})
    with pytest.raises(BatchdeckError, match=r"Row 1 .*note is a long value, which has 300 bytes"):
        run_sync({"connection": "dw", "query": "select repeat('x', 300) as note"})


WRITTEN = [
    (EVERY, "0.00000012", "0.00000012"),
    (EVERY, "-1.2e-7", "-0.00000012"),
    (POSTGRES, "'infinity'::date", "infinity"),
    (POSTGRES, "'-infinity'::timestamptz", "-infinity"),
    (POSTGRES, "'-infinity'::float8", "-Infinity"),
    (POSTGRES, "'0044-03-15 BC'::date", "0044-03-15 BC"),
    (POSTGRES, "'24:00'::time", "24:00:00"),
    (POSTGRES, "'-26 hours'::interval", "-26:00:00"),
    (POSTGRES, "int4range(1, 5)", "[1,5)"),
    (POSTGRES, "array[0.00000012]", "[0.00000012]"),
    (MARIADB, "cast('26:00' as time)", "26:00:00"),
    (MARIADB, "cast('-00:30:00.5' as time(1))", "-00:30:00.5"),
]


@pytest.mark.parametrize(("database", "value", "expected"), on_databases(WRITTEN))
def test_a_value_is_written_as_its_database_shows_it(request, run_sync, tmp_path, database, value, expected):
    dw = create(request, database, "text")
    query = {"connection": "dw", "query": f"select {value} as v"}
    run_sync(query, {"csv": "out.csv"})
    run_sync(query)
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [["v"], [expected]]
    assert dw("select v from t") == [(expected,)]


@pytest.mark.parametrize("through_csv", [False, True])
def test_postgresqls_own_types_are_copied_exactly(postgres, run_sync, through_csv):
    values = """'infinity'::date a, '-infinity'::timestamp b, 'NaN'::numeric c, 0.1::real d, '-1.5'::money e,
        '1 mon -2 days'::interval f, '{"a": [1.10]}'::jsonb g, '\\x5c00'::bytea h, true i,
        gen_random_uuid() j,
        tstzrange(now(), null) k, now() l, '24:00'::time m, '08:30+09'::timetz n, 1e300::float8 o, B'101' p,
        0.1234567890123456789012345678901234567890 q, 'a'::char(3) r, '10.0.0.0/8'::inet z"""
    values += """, array[1, null] u, array['a,b', null] v, array[current_date] w, array[1.50] x,
        '{}'::int[] y,
        array[[true], [false]] aa, array[1.5::money] ab, array['\\x5c'::bytea] ac, array[int4range(1, 2)] ad,
        '{[1,2),[5,)}'::int4multirange ae, 'empty'::daterange af, array['NaN', 1e300]::float8[] ag"""
    if not through_csv:
        values += """, array['{"a": 1.10}', '[1]', 'null', null]::jsonb[] ah"""
    postgres(f"create table s as select {values}; create table t (like s)")
    query = {"connection": "dw", "query": "select * from s"}
    if through_csv:
        run_sync(query, {"csv": "in.csv"})
        run_sync()
    else:
        run_sync(query)
    assert postgres("select t::text from t") == postgres("select s::text from s")


@pytest.mark.parametrize("through_csv", [False, True])
def test_mariadbs_own_types_are_copied_exactly(mariadb, run_sync, through_csv):
    mariadb("""create table s (a time(3), b bit(9), c date, d datetime(6), e set('x', 'y'), f json, g year,
        h bigint unsigned, i varbinary(4), j boolean, k float, l decimal(65, 30), m char(2))""")
    mariadb("""insert into s values ('-838:59:59.5', 257, '0000-00-00', now(6), 'x,y', '[1]', 2026,
        18446744073709551615, x'00ff', 5, 0.1, 1e-30, '😀')""")
    mariadb("create table t like s")
    query = {"connection": "dw", "query": "select * from s"}
    if through_csv:
        run_sync(query, {"csv": "in.csv"})
        run_sync()
    else:
        run_sync(query)
    assert mariadb("select * from t") == mariadb("select * from s")


@pytest.mark.parametrize("columns", ["a", "a, b"])
def test_text_survives_a_trip_through_csv(any_dw, run_sync, columns):
    any_dw("create table s (a text, b text)")
    any_dw("create table t (a text, b text)")
    any_dw("insert into s values ('@ann', '-5%'), ('', ''), (null, null), (' ', ''), ('x\r\n\"y', '=1')")
    query = {"connection": "dw", "query": f"select {columns} from s"}
    run_sync(query, {"csv": "in.csv", "formulas": "keep", "null_as": "\\N"})
    run_sync({"csv": "in.csv", "null_as": "\\N"})
    assert any_dw(f"select {columns} from t") == any_dw(f"select {columns} from s")


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (
            "select 1 as id, '@ann' as who",
            {},
            'Row 1 of the query on "dw": who is "@ann", which a spreadsheet',
        ),
        ('select 1 as "=x"', {}, 'The header: =x is "=x"'),
        ("select 'NULL' as v", {"null_as": "NULL"}, 'v is "NULL", which would be read back as NULL'),
        ("select 'a¥' as v", {"encoding": "shift_jis"}, 'shift_jis cannot hold "¥"'),
        ("select '李' as v", {"encoding": "cp1252"}, 'v is "李", but cp1252 cannot hold'),
    ],
)
def test_a_cell_that_cannot_be_written_as_it_is_fails(sqlite, run_sync, tmp_path, query, options, message):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(BatchdeckError, match=re.escape(message)):
        run_sync({"connection": "dw", "query": query}, {"csv": "out.csv", **options}, "replace")
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("columns", ["a", "a, b"])
def test_a_row_of_nulls_or_spaces_survives_a_trip_through_csv(sqlite, run_sync, columns):
    sqlite("create table s as select null as a, null as b union all select ' ', null")
    sqlite("create table t (a text, b integer)")
    run_sync({"connection": "dw", "query": f"select {columns} from s"}, {"csv": "in.csv"})
    run_sync()
    assert sqlite("select * from t") == [(None, None), (" ", None)]


@pytest.mark.parametrize(
    ("value", "declared", "expected"),
    [
        ("B'00000101'", "integer", 5),
        ("B'00000101'", "bit(8)", b"\5"),
        ("'-1234.5'::money", "decimal(9, 2)", Decimal("-1234.50")),
        ("array[1.10, 2]", "json", "[1.10, 2]"),
        ("""array['{"a": 1}'::jsonb]""", "json", '[{"a": 1}]'),
    ],
)
def test_a_postgresql_value_keeps_its_meaning(postgres, mariadb, run_sync, value, declared, expected):
    mariadb(f"create table t (v {declared})")
    run_sync({"connection": "pg", "query": f"select {value} as v"})
    assert mariadb("select v from t") == [(expected,)]


@pytest.mark.parametrize("value", ["-interval '1 day 2 hours'", "interval '-1 2:00'"])
def test_an_interval_is_the_same_in_any_style(postgres, connections, run_sync, value):
    connections(pg=postgres.url + "?options=-cintervalstyle%3Dsql_standard")
    postgres("create table t (v interval)")
    run_sync({"connection": "pg", "query": f"select {value} as v"})
    assert postgres("select v from t") == [(timedelta(hours=-26),)]


@pytest.mark.parametrize("cell", ["2026-03-29 02:30:00", "2026-10-25 02:30:00"])
def test_a_time_that_the_sessions_clocks_skip_or_repeat_fails(postgres, run_sync, tmp_path, cell):
    postgres("create table t (id integer, v timestamptz)")
    target = {"connection": "dw", "table": "t", "before": "set local timezone = 'Europe/Berlin'"}
    with pytest.raises(BatchdeckError, match="Europe/Berlin skip or show twice"):
        run_sync(source_with(cell, "csv", tmp_path), target)
    run_sync(source_with("2026-10-25 03:30:00", "csv", tmp_path), target)
    assert postgres("select v from t") == [(datetime(2026, 10, 25, 2, 30, tzinfo=UTC),)]


@pytest.mark.parametrize(
    ("database", "declared", "before", "seconds"),
    [
        ("mariadb", "timestamp null", "set time_zone = '+09:00'", "unix_timestamp(v)"),
        ("postgres", "timestamptz", "set local timezone = 'Asia/Tokyo'", "extract(epoch from v)"),
    ],
)
def test_a_mariadb_timestamp_stays_the_same_moment(
    request, mariadb, connections, run_sync, database, declared, before, seconds
):
    mariadb("create table s (v timestamp)")
    mariadb("insert into s values (from_unixtime(1772353800))")
    dw = create(request, database, declared)
    connections(tokyo=mariadb.url + "?init_command=set time_zone='%2B09:00'")
    source = {"connection": "tokyo", "query": "select v from s"}
    with pytest.raises(BatchdeckError, match=r"source's time zone \+09:00"):
        run_sync(source)
    run_sync(source, {"connection": "dw", "table": "t", "before": before})
    assert dw(f"select {seconds} from t") == [(1772353800,)]


@pytest.mark.parametrize(
    ("date_format", "cause"),
    [("%d/%m/%Y %H:%M %p", "%I with %p"), ("%d/%m/%Y %I:%M", "%I with %p"), ("%d/%m/%Y %Z", "leave out %Z")],
)
def test_a_date_format_that_would_guess_is_refused(date_format, cause):
    with pytest.raises(BatchdeckError, match=cause):
        parse_date_format(date_format)


def test_numbers_with_nothing_between_them_need_all_their_digits(sqlite, run_sync, tmp_path):
    sqlite("create table t (id integer, v date)")
    with pytest.raises(BatchdeckError, match=r"not a date in from\.date_format"):
        run_sync(source_with("1112026", "csv", tmp_path) | {"date_format": "%d%m%Y"})
