import pytest

from batchdeck.model.errors import InvalidInput
from batchdeck.model.placeholders import names_in
from batchdeck.nodes.database.scripts.statements import split


def statements(script, backend="postgresql", **params):
    return split(script, params, backend=backend, source="load.sql")


@pytest.mark.parametrize(
    ("backend", "statement"),
    [
        ("postgresql", "select 'a;b', \"c;d\", E'\\';' /* ; */, 1"),
        ("postgresql", "do $$ begin perform 1; end $$"),
        ("postgresql", "create function f() returns int as $body$ select 1; $body$ language sql"),
        ("postgresql", "create function f() returns int begin atomic select case when a then 1 end; end"),
        ("postgresql", "create rule r as on insert to t do (select 1; select 2)"),
        ("postgresql", "select '12:30', x::int, tags[1:n], tags[:n], 7 % 2, $${a}$$"),
        ("sqlite", "create trigger t after insert on a begin update b set x = new.begin; delete from c; end"),
        ("sqlite", "select [a;b], 'c:\\'"),
        ("mysql", "create procedure p() begin if a then select 1; end if; end"),
        ("mysql", "begin not atomic declare n int; select 1; end"),
        ("mysql", "create procedure if not exists p() if (a) then if b then do 1; end if; do 2; end if"),
        ("mysql", "create function f() returns text return if(a, repeat('x', 2), 'y')"),
        ("mysql", "create procedure p() again: loop begin do 1; end; leave again; end loop again"),
        ("mysql", "create procedure p() select case when a then 1 end for update"),
        ("mysql", "if not exists (select a, b from t) then drop table if exists u; end if"),
        ("mysql", "while a do repeat do 1; until b end repeat; end while"),
        ("mysql", "for n in 1..3 do do 1; end for"),
        ("mysql", "case a when 1 then do 1; else do 2; end case"),
        ("mysql", "/*!40101 SET NAMES utf8mb4 */"),
        ("mysql", "/*!50003 CREATE*/ /*!50003 TRIGGER t before insert on a for each row begin do 1; end */"),
        ("mysql", "select '/*!' /* /*! */, 1 /*M!100100 , 2 */"),
        ("postgresql", "create table event as select 1 as begin"),
        ("some_other_database", "select ';'"),
    ],
)
def test_a_statement_survives_whole(backend, statement):
    first, second = statements(f"\ufeff-- one; two\r\n{statement};;\nselect 2 -- end\n; -- nothing", backend)
    assert (first.text, first.values, first.place) == (statement, (), "load.sql:2")
    assert second.text == "select 2"


def test_parameters_are_found_outside_strings_and_comments_only():
    [call] = statements("call f(:date, 'on :date', :n::int, array[:n]) -- :other", date="d", n="1")
    assert call.pieces == ("call f(", ", 'on :date', ", "::int, array[", "]) -- :other")
    assert call.values == ("d", "1", "1")


def test_only_a_plain_word_is_spliced():
    assert statements("select * from t_${a}_${b}", a="1", b="x")[0].text == "select * from t_1_x"
    with pytest.raises(InvalidInput, match="write :a without quotes"):
        statements("select * from t_${a}", a="1; drop table t")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("select 1;\nselect :dtt", 'load.sql:2: "dtt" is neither .* did you mean "dt"'),
        ("select 1;\nselect\n':dt'", "load.sql:3: :dt is inside quotes.* without the quotes"),
        ("select 1 where a like '%:dt%'", "load.sql:1: :dt is inside quotes.* join it"),
        ("select 1;\nselect\n'oops;\n\n", "load.sql:3: a quote or comment is never closed"),
    ],
)
def test_mistakes_name_their_line(script, message):
    with pytest.raises(InvalidInput, match=message):
        statements(script, dt="1")


def test_names_in():
    assert names_in("${a}/${OUT_x_y} ${yyyy-mm-dd} $b $${c}$$") == {"a", "OUT_x_y", "yyyy-mm-dd"}
