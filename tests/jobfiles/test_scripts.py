"""What a deploy refuses in a node's own text, and what `check` warns of."""

import json

import pytest

from support.files import problems


def job(run, **more):
    return json.dumps({"run": run, **more})


def nodes(*listed, **more):
    return json.dumps({"nodes": listed, **more})


@pytest.mark.parametrize(
    ("setting", "shell"),
    [
        (None, "bash -euo pipefail"),
        ("bash", "bash -euo pipefail"),
        ("/usr/bin/env bash", "/usr/bin/env bash -euo pipefail"),
        ("/bin/sh", "/bin/sh -e"),
        ("/bin/sh +e", "/bin/sh +e"),
        ("bash -e", "bash -e"),
    ],
)
def test_a_shell_without_flags_stops_at_a_failure(load, setting, shell):
    project = load(a=job("x", shell=setting) if setting else job("x"))
    assert (project.jobs["a"].job.nodes[0].shell, project.warnings) == (shell, ())


@pytest.mark.parametrize(
    ("text", "line_to_write"),
    [
        ('rm -rf "data/$bizdate"', 'params: {bizdate: "$bizdate"}'),
        ("echo ${cyctime:0:8}", 'params: {cyctime: "$cyctime"}'),
        ("echo ${yyyy-mm-dd}", 'params: {dt: "${yyyy-mm-dd}"}'),
        ("yyyy=1; echo ${yyyy-mm-dd}", 'params: {dt: "${yyyy-mm-dd}"}'),
        ("echo ${YYYY-MM-DD}", 'params: {dt: "${yyyy-mm-dd}"}'),
        ("echo $[yyyymmdd-1]", 'params: {dt: "$[yyyymmdd-1]"}'),
        ("echo $yyyymmdd", 'params: {dt: "${yyyymmdd}"}'),
        ("hive -e 'select ${yyyymmdd}'", 'params: {dt: "${yyyymmdd}"}'),
        ("load --bizdate=$bizdate", 'params: {bizdate: "$bizdate"}'),
        ("load bizdate=$bizdate", 'params: {bizdate: "$bizdate"}'),
        (". ./env.sh; echo ${yyyymmdd-1}", 'params: {dt: "${yyyymmdd-1}"}'),
        (". ./env.sh; echo ${bizdate:-}", 'params: {bizdate: "$bizdate"}'),
        ("# bizdate=1\necho $bizdate", 'params: {bizdate: "$bizdate"}'),
    ],
)
@pytest.mark.parametrize("key", ["run", "when"])
def test_a_date_in_a_script_is_refused_with_the_line_to_write(load, key, text, line_to_write):
    [problem] = problems(load, a=nodes({"name": "n", "run": "x", key: text}))
    assert line_to_write in problem


@pytest.mark.parametrize(
    "text",
    [
        job("echo $bizdate", params={"bizdate": "$bizdate"}),
        job("echo $bizdate", env={"bizdate": "1"}),
        job("bizdate=$(date +%F); echo $bizdate"),
        job("export bizdate=1; echo $bizdate"),
        job("for mm in 1 2; do echo ${mm}; done"),
        job("while read -r a cyctime; do echo $cyctime; done < list"),
        job(". ./dates.sh; echo $bizdate"),
        job("export $(cat .env); echo $OUT_DIR"),
        job("jq --arg bizdate 1 '.d=$bizdate' f"),
        job("sed 's/${bizdate}/1/' f"),
        job("perl -e 'my ($mi,$hh)=localtime; print \"${hh}:${mi}\"'"),
        job("php -r '$bizdate = 1; echo $bizdate;'"),
        job("echo fine # not ${yyyymmdd}"),
        job(r"echo \$bizdate $bizdates ${HOME} $[1+2]"),
    ],
)
def test_a_name_that_the_job_or_its_script_defines_is_no_date(load, text):
    assert load(a=text).warnings == ()


def test_a_subjob_may_read_its_callers_parameters(load):
    caller = nodes({"name": "n", "job": "child"}, params={"bizdate": "$bizdate"})
    assert load(caller=caller, child=job("echo $bizdate")).warnings == ()


@pytest.mark.parametrize(
    "node",
    [
        {"python": {"code": "pass", "args": ["$bizdate"]}},
        {"http": "http://127.0.0.1/$[yyyymmdd]"},
        {"sql": {"connection": "dw", "query": "delete from t where day > '$bizdate'"}},
    ],
)
def test_a_date_is_refused_in_the_other_types_too(load, node):
    settings = "connections: {dw: 'sqlite:///dw.db'}"
    [problem] = problems(load, settings=settings, a=nodes({"name": "n", **node}))
    assert "is a date only in `params`" in problem


@pytest.mark.parametrize(
    "script",
    [
        "if seq 1000000 | grep -q 5; then a; fi",
        "if a; then b; elif ! seq 9 |\n /bin/grep -sq 5; then c; fi",
        "while seq 9 2>&1 | grep --quiet 5 >/dev/null; do a; done",
        "until seq 9 | head -1; do a; done",
        "seq 9 | grep -q 5 && a",
        "a && seq 9 2>/dev/null | LC_ALL=C grep -m1 5 || b",
        "if first=$(seq 9 | head -1); then a; fi",
        "if seq 9 | head -1 | wc -l; then a; fi",
        "has() { seq 9 | grep -q 5; }\nif has; then a; fi",
        "set +e\nseq 9 | grep -q 5\nif [ $? -eq 0 ]; then a; fi",
        "has() { seq 9 | grep -q 5\nreturn $?; }; if has; then a; fi",
        "x=$(set +o pipefail; ls | head -1)\nif seq 9 | grep -q 5; then a; fi",
        "if seq 9 | timeout 5 grep -q 5; then a; fi",
        "if seq 9 | { grep -q 5; }; then a; fi",
        "if seq 9 | awk '/5/{exit}'; then a; fi",
        "if seq 9 | sed 1q; then a; fi",
        "if (seq 9 | egrep -qi 5); then a; fi",
    ],
)
def test_a_pipe_that_is_cut_short_is_refused_in_a_condition(load, script):
    [problem] = problems(load, a=job(script))
    assert "stops reading early" in problem
    assert load(a=job(script, shell="/bin/sh")).jobs
    assert load(a=job(f"set +o pipefail\n{script}")).jobs


def test_a_when_is_a_condition_and_the_fix_is_shown(load):
    [problem] = problems(load, a=nodes({"name": "n", "run": "x", "when": "ls | grep -iq 'a b'"}))
    assert "write `grep -i 'a b' >/dev/null`" in problem


@pytest.mark.parametrize(
    "script",
    [
        "if grep -q 5 file; then a | b; fi",
        "if seq 9 | grep 5 >/dev/null; then a; fi",
        "if a; then seq 9 | head -1; fi",
        'if [ "$(seq 9 | head -1)" = 1 ]; then a; fi',
        "seq 9 | head -1 || true",
        "if cat f | head -n -1 > g; then a; fi",
        "if { yes || true; } | grep -q y; then a; fi",
        "if seq 9 | awk '/5/{n++} END {exit !n}'; then a; fi",
        "if seq 9 | sed 's/a/q/'; then a; fi",
        "if head -1 file | grep x; then a; fi",
        "echo 'if a | grep -q b; then'",
    ],
)
def test_other_pipes_are_left_alone(load, script):
    assert load(a=job(script)).jobs


@pytest.mark.parametrize(
    "script", ["if true; then a", "echo 'open", "a; fi", "done", "[[ a b ]]", "cat <<END\nrm x\n END", "a |"]
)
def test_a_shell_syntax_error_is_refused(load, script):
    [problem] = problems(load, a=job(script))
    assert "bash cannot read this" in problem


def test_syntax_is_that_of_the_nodes_own_shell_and_nothing_runs(load, tmp_path):
    assert load(a=job(f"touch {tmp_path}/ran; a=(1 2); shopt -s extglob\nls !(x)")).jobs
    assert not (tmp_path / "ran").exists()


def test_an_error_in_a_block_is_placed_on_its_own_line(load, tmp_path):
    (tmp_path / "broken.py").write_text("import os\nprint(1\n")
    text = """\
        nodes:
          - name: a
            run: |
              echo one
              echo $bizdate
          - name: b
            python: |
              import os
              def f(:
          - name: c
            python: {file: broken.py}
        """
    places = [problem.split(": ")[0] for problem in problems(load, a=text)]
    assert places == ["broken.py:2", "jobs/a.yaml:5", "jobs/a.yaml:9"]


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"run": "echo $OUT_frist_rows"}, 'did you mean "OUT_first_rows"'),
        ({"run": "echo ${OUT_nobody_rows:-0}"}, "no node before this one"),
        ({"run": "x", "when": "test $OUT_beside_rows = 1"}, "add it to `after`"),
        ({"run": "echo $OUT_up_other_rows"}, "no node before this one"),
        ({"python": "import os; os.environ['OUT_nobody_rows']"}, "no node before this one"),
        ({"http": "http://127.0.0.1/${OUT_nobody_rows}"}, "no node before this one"),
        ({"http": "http://127.0.0.1/${ OUT_nobody_rows }"}, "no node before this one"),
    ],
)
def test_an_output_of_no_such_node_is_refused(load, node, cause):
    def files(last):
        listed = ({"name": "first", "run": "x"}, {"name": "beside", "run": "x"})
        down = nodes(*listed, {"name": "n", "after": "first", **last}, schedule="@daily", depends_on="up")
        return {"up": job("x", schedule="@daily"), "a": down}

    [problem] = problems(load, **files(node))
    assert cause in problem
    good = "OUT_FILE=x; echo $OUT_first_rows $OUT_up_main_rows $OUT_FILE ${OUT_DIR:-.}"
    assert load(**files({"run": good})).warnings == ()


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (job("x", env={"DAY": "${yyyymmdd}"}), "move it to `params`"),
        (job("x", env={"PATH": "/opt/bin:$PATH:/usr/bin"}), "gets the text $PATH as written"),
        (job("x", params={"day": "$(date +%F)"}), "$( stays as written"),
        (job("x", params={"dt": "1"}, wait_for="in/$dt.csv"), "$dt stays as written"),
        (job("x", workdir="d/${yyyymmdd}"), "a date in `workdir`"),
        (job("x", shell="no-such-shell"), "the shell no-such-shell is not on this machine"),
        (job("x", shell="bash -x"), "goes on after a failing line"),
        (nodes({"name": "n", "python": {"code": "pass", "interpreter": "no-python"}}), "no-python is not on"),
        (nodes({"name": "n", "python": {"code": "pass", "args": "${typo}"}}), "${typo} is not a parameter"),
        (nodes({"name": "n", "python": {"code": "pass", "args": "$${typo}"}}), "${typo} is not a parameter"),
        (nodes({"name": "n", "python": {"code": "pass", "args": "${BATCHDECK_JOB}"}}), "the environment"),
        (nodes({"name": "n", "python": {"code": "pass", "args": "$dt"}}, params={"dt": "1"}), "write ${dt}"),
        (nodes({"name": "n", "python": "open('${yyyymmdd}.csv')"}), "is a date only in `params`"),
    ],
)
def test_what_is_probably_not_meant_gets_a_warning(load, text, warning):
    [given] = load(a=text).warnings
    assert warning in given


def test_strict_makes_a_warning_an_error(shell):
    shell.job("a", "env: {DAY: $bizdate}", "run: x")
    assert "jobs/a.yaml:1: warning" in shell("check").stderr
    assert shell.json("check", "--strict", status=2)["valid"] is False


@pytest.mark.parametrize("early", ["-m 1", "--max-count 1", "-m1", "--max-count=1", "-q"])
def test_the_fix_for_a_grep_drops_the_count_with_its_option(load, early):
    [problem] = problems(load, a=job("x", when=f"seq 9 | grep {early} -e 5"))
    assert "write `grep -e 5 >/dev/null`" in problem


@pytest.mark.parametrize(
    ("wait", "finding"),
    [
        ({"run": "seq 1000000 | grep -q 5"}, "stops reading early"),
        ({"run": "test -f in_${yyyymmdd}.csv"}, "is a date only in `params`"),
        ({"http": "http://127.0.0.1/$[yyyymmdd]"}, "is a date only in `params`"),
        ({"sql": {"connection": "db", "query": "select '$[yyyymmdd]'"}}, "is a date only in `params`"),
    ],
)
def test_a_wait_that_would_never_arrive_is_refused(load, wait, finding):
    text = f"run: x\nwait_for:\n  - drop/${{yyyymmdd}}\n  - {json.dumps(wait)}"
    [problem] = problems(load, settings="connections: {db: 'sqlite:///db'}", a=text)
    assert problem.startswith("jobs/a.yaml:4:")
    assert finding in problem


@pytest.mark.parametrize(
    ("value", "finding"), [("$[yyyymmdd]", "move it to `params`"), ("$item", "as written")]
)
def test_the_env_of_a_node_is_judged_as_that_of_its_job_is(load, value, finding):
    [warning] = load(a=nodes({"name": "n", "run": "x", "for_each": ["a"], "env": {"D": value}})).warnings
    assert finding in warning
