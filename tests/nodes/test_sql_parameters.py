"""Parameters compare on SQLite as they do on PostgreSQL."""

import pytest

from batchdeck.model.errors import BatchdeckError

PARAMS = {
    "least": "100",
    "n": "3",
    "dt": "20260301",
    "code": "007",
    "flag": "true",
    "none": "",
    "day": "2026-03-02",
}


@pytest.fixture
def matching(run_sql):
    def ids(dw, condition):
        dw("create table t (id int, qty int, price real, s text, day date, ok boolean)")
        dw("""insert into t values (1, 1, 50, '007', '2026-03-01', true),
            (2, 3, 50, '20260301T09', '2026-03-02', false), (3, null, 9, '7', '2026-03-03', false)""")
        dw("create view totals as select id, qty * price as total, substr(s, 1, 8) as prefix from t")
        dw("create table copied as select * from totals")
        dw("create table found (id int)")
        run_sql(f"insert into found select id from t where {condition}", **PARAMS)
        return [number for (number,) in dw("select id from found order by id")]

    return ids


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("qty * price < :least", [1]),
        (":least <= (qty * price)", [2]),
        ("qty * price between :n and :least", [1]),
        (":least between qty * price and 1000", [1]),
        ("qty + 0 in (:n, :least)", [2]),
        ("(id + 1, 0) = (:n, 0)", [2]),
        (":n > 5", []),
        ("coalesce(qty, :n) < 5", [1, 2, 3]),
        ("case qty + 0 when :n then true else false end", [2]),
        ("case when id = 1 then :least else price end < 99", [2, 3]),
        ("(select max(qty) from t) > :least", []),
        ("id in (select id from t group by id having sum(price * qty) > :least)", [2]),
        ("id in (select id from (select id, qty * price as s from t) as inner_t where s < :least)", [1]),
        ("id in (select id from totals where total < :least)", [1]),
        ("id in (select id from copied where total < :least or prefix = :dt)", [1, 2]),
        ("substr(s, 1, 8) = :dt", [2]),
        ("s = :code", [1]),
        ("replace(s, 'x', '') = :code", [1]),
        ("s || '' < :least", [1]),
        ("day > :day", [3]),
        ("ok = :flag", [1]),
        (":flag and id = 1", [1]),
    ],
)
def test_a_parameter_takes_the_type_of_what_it_is_compared_with(dw, matching, condition, expected):
    assert matching(dw, condition) == expected


@pytest.mark.parametrize(
    "condition",
    [
        "qty * price < :day",
        "qty < :none",
        "id <> :none",
        "id not in (:day)",
        "id in (select id from totals where total <> :day)",
        "qty * :day > 0",
        "id in (select id from totals where total < :day)",
    ],
)
def test_text_is_refused_where_a_number_is_needed(dw, matching, condition):
    with pytest.raises(BatchdeckError, match=r"query:1 failed: .*(used as a number|invalid input syntax)"):
        matching(dw, condition)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (":none = '' or qty > :none", [1, 2, 3]),
        ("qty > coalesce(nullif(:none, ''), 1)", [2]),
        ("json_extract(json_object('a', qty), '$.a') < :n", [1]),
        ("json_object('a', qty) ->> 'a' < :n", [1]),
        ("json_extract(json_object('a', s), '$.a') = :code", [1]),
        ("strftime('%Y%m%d', day) = :dt", [1]),
        ("julianday(day) - julianday('2026-03-01') < :n", [1, 2, 3]),
        ("cast(s as integer) = :code", [1, 3]),
        ("iif(ok, :least, price) > 99", [1]),
        ("qty * price < (select :least)", [1]),
        ("qty + 0 in (select :n union select :least)", [2]),
        ("qty * price < +:least", [1]),
        ("200 < +:n", []),
        ("id in (with p as (select :least as m) select id from t, p where qty * price < m)", [1]),
        ("id in (with p(m) as (values (:least)) select id from t, p where qty * price < m)", [1]),
        ("qty * price < (select k from (select m as k from (select :least as m)))", [1]),
        ("id in (with p as (select :code as c) select id from t, p where s = c)", [1]),
        ("id in (with p as (select :day as d) select id from t, p where day > d)", [3]),
        ("max(qty, :n) = 3", [1, 2]),
    ],
)
def test_sqlites_own_functions_and_idioms(sqlite, matching, condition, expected):
    assert matching(sqlite, condition) == expected


def test_a_named_parameter_of_unclear_type_needs_a_cast(sqlite, matching):
    with pytest.raises(BatchdeckError, match=r"cast\(:least as numeric\)"):
        matching(sqlite, "id in (with p as (select :least as m) select id from totals, p where total < m)")


def test_a_stored_parameter_stays_text(sqlite, run_sql):
    sqlite("create table t (a, b text, n int)")
    run_sql(
        "replace into t select :code, '', 1 where 1 + 1 < :code; update t set b = :code, a = :code", **PARAMS
    )
    assert sqlite("select a, b from t") == [("007", "007")]


def test_a_syntax_error_is_worded_by_sqlite(sqlite, run_sql):
    with pytest.raises(BatchdeckError, match="syntax error"):
        run_sql("select from where 1 < :n", **PARAMS)


def test_a_savepoint_that_is_never_released_is_no_success(sqlite, run_sql):
    with pytest.raises(BatchdeckError, match="query:2: this transaction has no COMMIT"):
        run_sql("create table t (n int);\nsavepoint a; insert into t values (1)", "each")
