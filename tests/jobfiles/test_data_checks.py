import textwrap

import pytest

from batchdeck.home.paths import Home
from batchdeck.jobfiles.project import load_project
from batchdeck.parsing.problems import InvalidFiles

SETTINGS = "connections: {dw: 'sqlite:///dw.db', maria: 'mariadb://127.0.0.1/dw', hidden: {secret: URL}}"


@pytest.fixture
def check(tmp_path):
    """Returns the warnings for a job with one node, whose first line is line 4."""

    def warnings(node):
        (tmp_path / "jobs").mkdir()
        (tmp_path / "batchdeck.yaml").write_text(SETTINGS)
        body = textwrap.indent(textwrap.dedent(node).strip(), "    ")
        (tmp_path / "jobs/a.yaml").write_text(f"params: {{dt: x}}\nnodes:\n  - name: n\n{body}\n")
        return load_project(Home(tmp_path), "UTC", 0).warnings

    return warnings


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (
            "sql:\n  connection: dw\n  query: |\n    select 1;\n    delete from t_${dt} where day = ':dt'",
            r"jobs/a.yaml:8: :dt is inside quotes.* write :dt without the quotes",
        ),
        ("sql: {connection: hidden, file: load.sql}", r"load.sql:2: :OUT_a_b is inside quotes"),
        (
            "sync:\n  from: {csv: a}\n"
            "  to: {connection: dw, table: t, before: \"select '%:dt%'\"}\n  mode: append",
            r"jobs/a.yaml:6: :dt is inside quotes.* join it",
        ),
    ],
)
def test_a_parameter_in_quotes_is_refused(check, tmp_path, node, message):
    (tmp_path / "load.sql").write_text("-- ':dt'\nselect date ':OUT_a_b'")
    with pytest.raises(InvalidFiles, match=f"(?m)^{message}"):
        check(node)


@pytest.mark.parametrize(
    "node",
    [
        "sql: {connection: dw, query: \"select :dt, '12:30', ':other', 'a::dt', ':' || 'dt'\"}",
        "sql: {connection: maria, query: 'truncate t; insert into t values (:dt)', commit: each}",
        "sync: {from: {csv: a}, to: {csv: b, formulas: keep}, mode: append}",
    ],
)
def test_a_sound_node_gets_no_warning(check, node):
    assert check(node) == ()


@pytest.mark.parametrize(
    ("node", "advice"),
    [
        ("sql: {connection: dw, query: \"select 'up to :dt'\"}", ":dt is inside quotes"),
        ("sync: {from: {csv: a}, to: {csv: b}, mode: append}", "`formulas: keep`"),
        ("sql: {connection: maria, query: 'truncate t; insert into t values (:dt)'}", "`commit: each`"),
        (
            "sync: {from: {csv: a}, to: {connection: maria, table: t, before: truncate t}, mode: append}",
            "`mode: replace`",
        ),
    ],
)
def test_what_may_fail_gets_a_warning(check, node, advice):
    [warning] = check(node)
    assert warning.startswith("jobs/a.yaml:4: warning: ")
    assert advice in warning


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("null_as: null", "connection: dw, table: t", 'in quotes, as in null_as: "null"'),
        ("decimal: comma", "connection: dw, table: t", "the decimal mark"),
        ("date_format: '%d/%m'", "connection: dw, table: t", "year, month and day"),
        ("date_format: mm/mm/yyyy", "connection: dw, table: t", "year, month and day"),
        ("decimal: ','", "csv: b", "decimal has no meaning"),
        (
            "skip_rows: 1",
            "connection: dw, table: t, formulas: keep",
            "formulas has no meaning beside connection",
        ),
    ],
)
def test_a_wrong_option_is_refused(check, source, target, message):
    with pytest.raises(InvalidFiles, match=f"jobs/a.yaml:4: .*{message}"):
        check(f"sync: {{from: {{csv: a, {source}}}, to: {{{target}}}, mode: append}}")
