"""Outputs, placeholders and shells: how a node's own text is read."""

import pytest

from batchdeck.model.date_mentions import date_mentions
from batchdeck.model.errors import InvalidInput
from batchdeck.model.outputs import Inputs, Output, leading_outputs, parse_outputs
from batchdeck.model.placeholders import fill, fill_sql
from batchdeck.model.references import line_at, outputs_read_by_shell, outputs_read_by_template
from batchdeck.model.shells import parse_shell, shell_from_setting


def test_outputs_are_lines_or_run_to_a_word_of_choice():
    text = "rows=1204\r\n\nquery=a=b \ntables<<END\norders\n\n END\nEND\nrows=1204\nempty=\n"
    assert parse_outputs(text) == {"rows": "1204", "query": "a=b ", "tables": "orders\n\n END", "empty": ""}


def test_a_key_may_hold_spaces_and_punctuation():
    outputs = parse_outputs("row count=5\n sales/eu (net) =6\nall of it << E==\na<<b\nE==\nshift=1<<2")
    assert outputs == {"row count": "5", "sales/eu (net)": "6", "all of it": "a<<b", "shift": "1<<2"}
    assert Output(None, "a", "row count", "5").variable == "OUT_a_row_count"
    assert leading_outputs(["row count=5\r", "b<<END", "c=1"]) == {"row count": "5"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a=1\nstray", 'line 2: "stray" is not key=value'),
        ("a=1\n\na=2", "line 3: a was already given another value"),
        ("a=1\nb<<END\nmore", "line 2: this value never ends"),
        ("=1", '"=1" is not key=value'),
        ("a*=1", "a key can neither end in"),
        ("a=\0", "line 1: a holds a NUL"),
    ],
)
def test_an_output_that_would_not_arrive_whole_is_refused_with_its_line(text, words):
    with pytest.raises(InvalidInput, match=words):
        parse_outputs(text)


def test_in_the_name_of_an_output_all_but_ascii_letters_and_digits_become_underscores():
    assert Output("Día-1", "load.A", "Rows", "5").variable == "OUT_D_a_1_load_A_Rows"
    dashed, plain = Output(None, "load-a", "rows", "1"), Output(None, "load_a", "rows", "1")
    assert '"rows" of node load-a and "rows" of node load_a' in Inputs([dashed, plain]).clash
    assert Inputs([dashed, Output("up", "load_a", "rows", "1")]).clash is None


def test_a_script_reads_the_outputs_that_it_names_without_a_backslash():
    script = "echo $OUT_a_x\necho ${OUT_b_y:-0} \\$OUT_c_z\necho ${#OUT_d_w}"
    found = [
        (read.name, line_at(script, read.offset), read.has_fallback) for read in outputs_read_by_shell(script)
    ]
    assert found == [("OUT_a_x", 1, False), ("OUT_b_y", 2, True), ("OUT_d_w", 3, False)]


def test_a_template_reads_outputs_as_placeholders_and_as_sql_parameters():
    text = "\nselect ${OUT_a_x}, ${day},\n:OUT_b_y, 1::OUT_type"
    found = [(read.name, line_at(text, read.offset)) for read in outputs_read_by_template(text)]
    assert found == [("OUT_a_x", 2), ("OUT_b_y", 3)]


def test_a_placeholder_takes_its_value_and_an_unknown_one_gets_a_suggestion():
    assert fill("${day}/${ day }/$${day}", {"day": "mon"}, str.upper) == "MON/MON/$${day}"
    with pytest.raises(InvalidInput, match='did you mean "Day"'):
        fill("${days}", {"Day": "mon", "zone": "x"})


def test_only_a_plain_word_is_spliced_into_sql():
    assert fill_sql("select * from t_${part}", {"part": "Az_09"}) == "select * from t_Az_09"
    with pytest.raises(InvalidInput, match="write :part without quotes"):
        fill_sql("select ${part}", {"part": "2026-03"})


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("at $bizdate", [("$bizdate", 3, "$bizdate", "bizdate")]),
        ("at $YYYYMMDD", [("$YYYYMMDD", 3, "${yyyymmdd}", "YYYYMMDD")]),
        ("at ${dd-1}", [("${dd-1}", 3, "${dd-1}", "dd")]),
        ("at ${YYYY-MM}", [("${YYYY-MM}", 3, "${yyyy-mm}", None)]),
        ("at $[yyyy-mm]", [("$[yyyy-mm]", 3, "$[yyyy-mm]", None)]),
        ("$dd $yyz ${HOME} \\$bizdate", []),
    ],
)
def test_a_date_expression_is_noticed_where_nothing_would_evaluate_it(text, mentions):
    found = [(date.text, date.offset, date.expression, date.variable) for date in date_mentions(text)]
    assert found == mentions


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        (None, "bash -euo pipefail"),
        ("/usr/bin/bash", "/usr/bin/bash -euo pipefail"),
        ("env LANG=C bash", "env LANG=C bash -euo pipefail"),
        ("/bin/sh", "/bin/sh -e"),
        ("bash -e", "bash -e"),
        ("/bin/sh +e", "/bin/sh +e"),
        ("fish -N", "fish -N"),
    ],
)
def test_a_shell_gets_strict_flags_unless_it_has_its_own(setting, command):
    assert shell_from_setting(setting).command == command


@pytest.mark.parametrize(
    ("command", "pipefail", "nounset", "errexit_is_chosen"),
    [
        ("bash -euo pipefail", True, True, True),
        ("bash -o nounset -o errexit", False, True, True),
        ("bash -uo pipefail +u +o pipefail +e", False, False, True),
        ("bash --norc --verbose -x pipefail", False, False, False),
        ("env -u NAME bash --norc -Eo pipefail", True, False, False),
    ],
)
def test_the_last_flag_after_the_shells_name_decides_an_option(command, pipefail, nounset, errexit_is_chosen):
    shell = parse_shell(command)
    found = (shell.has_pipefail, shell.refuses_unset_variables, shell.says_what_a_failing_line_does)
    assert found == (pipefail, nounset, errexit_is_chosen)


def test_a_condition_runs_in_its_nodes_shell_without_stopping_at_a_failure():
    assert parse_shell("bash -eu").for_conditions().command == "bash -eu +exv"
    assert parse_shell("csh -f -e").for_conditions().command == "csh -f"


@pytest.mark.parametrize(
    ("command", "spelling"),
    [("bash -euo pipefail", "bash"), ("sh -x", "sh -x"), ("'/mön sh' -e", "\"'/mön sh'\"")],
)
def test_a_shell_is_spelled_as_briefly_as_a_job_file_allows(command, spelling):
    assert parse_shell(command).shortest_spelling() == spelling
