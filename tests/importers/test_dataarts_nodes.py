import datetime
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
import sqlalchemy

from batchdeck.jobfiles.importers.dataarts.dates import translate_expression
from batchdeck.model.errors import InvalidInput
from batchdeck.model.expressions import check_expressions, evaluate
from batchdeck.model.placeholders import fill_sql

from .dataarts_exports import YESTERDAY, job, node, pairs, write_export


def sql_node(kind="DWSSQL", **properties):
    return node("n", kind, {"scriptName": "s", "connectionName": "dw", **properties})


def run_shell(loaded, home, **variables):
    command = ["bash", "-euo", "pipefail", "-c", loaded.nodes[0].config["run"]]
    env = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("arguments", ["dt=", "dt=2000-01-01", "dt=${dt}"])
def test_a_job_parameter_outranks_a_script_argument(convert_export, load, arguments):
    purge = job("j", sql_node(scriptArgs=arguments), params=pairs(dt="2026-03-01"))
    loaded = load(convert_export(purge, s="delete from t where day >= '${dt}'"))["j"]
    assert loaded.params == {"dt": "2026-03-01"}
    assert loaded.nodes[0].config["query"] == "delete from t where day >= :dt\n"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("select '${day}', ${limit} from t_${area} -- it's ${x}", "select :dt, 5 from t_${area} -- it's x"),
        (
            "select 1 where a like'${dt}'and b = '${dlf.dt}'::date",
            "select 1 where a like :dt and b = :dt::date",
        ),
        ("select DATE '${dt}', timestamp'${dt} 08:00'", "select date(:dt), cast(:text as timestamp)"),
        ("select date '${yyyymmdd}', interval '${limit}' day", "select date '${date}', interval '5' day"),
        ("select '$[yyyy-mm-dd]', '$[0]', '${area}%'", "select :date, '$[0]', '${area}%'"),
        ("select * from ${table} where a in ('${list}')", "select * from dw.sales where a in ('a','b')"),
        ("create view v as select '${area}'", "create view v as select '${area}'"),
        ("create table v as select '${dt}'", "create table v as select :dt"),
        ("do $$ begin perform '${area}'; end $$", "do $$ begin perform '${area}'; end $$"),
        ("select E'${area}', numeric '${area}'", "select E'${area}', numeric '${area}'"),
    ],
)
def test_each_value_takes_the_form_that_its_place_in_sql_allows(convert_export, load, script, expected):
    params = pairs(dt=YESTERDAY, area="eu", table="dw.sales", list="a','b")
    imported = convert_export(job("j", sql_node(scriptArgs="day=${dt}\nlimit=5"), params=params), s=script)
    assert load(imported)["j"].nodes[0].config["query"] == expected + "\n"


def test_typed_literals_run_on_postgresql(shell, postgres_for_stores):
    url = postgres_for_stores.new_database()
    script = """
        create table t as select date '${dt}' + 1 as day,
            timestamp '${dt} 08:00' + interval '${n} hour' as at;
        insert into t select date'${dt}', '${dt}'::date + interval '${n}' day
            where '${dt}' < date '2030-01-01';
    """
    export = write_export(shell.path, job("j", sql_node(), params=pairs(dt="2026-03-01", n="2")), s=script)
    shell.write("batchdeck.yaml", f"connections: {{dw: '{url}'}}")
    shell("import", "dataarts", export, "-y")
    shell("deploy", "-y")
    shell("run", "j", "--wait")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        rows = connection.exec_driver_sql("select day::text, at::text from t order by 1").all()
    assert rows == [("2026-03-01", "2026-03-03 00:00:00"), ("2026-03-02", "2026-03-01 10:00:00")]


def test_values_run_on_postgresql_where_it_cannot_type_or_match_a_bound_one(shell, postgres_for_stores):
    url = postgres_for_stores.new_database()
    script = """
        create table t as select concat(lower('A'), '${dt}') as v where '${area}' is not null;
        insert into t select format('%s', '${area}') || (json_build_object('d', '${dt}') ->> 'd');
        insert into t select (timestamp with time zone '${dt} 08:00+08' at time zone 'UTC')::text;
    """
    grouping = """
        insert into t select s || '${area}' from (select 'g' as s) x group by s || '${area}';
        insert into t select distinct s || '${dt}' from (select 'h' as s) x order by s || '${dt}';
    """
    nodes = [sql_node(), sql_node(scriptName="g") | {"name": "g", "preNodeName": ["n"]}]
    params = pairs(dt="${yyyy-mm-dd}", area="eu")
    export = write_export(shell.path, job("j", *nodes, params=params), s=script, g=grouping)
    shell.write("batchdeck.yaml", f"connections: {{dw: '{url}'}}")
    shell("import", "dataarts", export, "-y")
    shell("deploy", "-y")
    shell("test", "j", "--biz", "2026-03-01", "--wait")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        values = connection.exec_driver_sql("select v from t order by 1").scalars().all()
    assert values == ["2026-03-01 00:00:00", "a2026-03-01", "eu2026-03-01", "geu", "h2026-03-01"]


@pytest.mark.parametrize("date", ["${yyyy-mm-dd}", "$[yyyy-mm-dd hh24:mi:ss-14-23/24]", "$[yyyy/mm-20]"])
def test_a_date_that_cannot_be_bound_is_spliced_field_by_field(convert_export, load, date):
    imported = convert_export(
        job("j", sql_node(), params=pairs(dt=date)), s="create view v as select '${dt}'"
    )
    loaded = load(imported)["j"]
    moment = {"slot": 1_700_000_000_000, "day": datetime.date(2023, 11, 14), "zone": "UTC"}
    values = {name: evaluate(value, **moment) for name, value in loaded.params.items()}
    assert fill_sql(loaded.nodes[0].config["query"], values) == f"create view v as select '{values['dt']}'\n"


def test_a_dli_node_needs_no_connection_in_the_export(convert_export):
    dli = node("n", "DLISQL", {"scriptName": "s", "database": "sales"})
    imported = convert_export(job("j", dli), s={"content": "select 1", "queueName": "default"})
    assert "Add these to `connections` in batchdeck.yaml: dli_sales." in imported.steps


def test_a_changed_parameter_is_never_ignored(shell):
    script = "create table if not exists t (at text); insert into t values ('${dt} 08:00')"
    export = write_export(shell.path, job("j", sql_node(), params=pairs(dt="2026-03-01")), s=script)
    shell.write("batchdeck.yaml", "connections: {dw: 'sqlite:///dw.db'}")
    shell("import", "dataarts", export, "-y")
    shell("deploy", "-y")
    shell("run", "j", "--wait")
    shell("run", "j", "--wait", "--param", "dt=2026-04-01", status=1)
    shell("run", "j", "--wait", "--param", "dt=2026-05-01", "--param", "text=2026-05-01 08:00")
    with closing(sqlite3.connect(shell.path / "dw.db")) as database:
        assert database.execute("select at from t").fetchall() == [
            ("2026-03-01 08:00",),
            ("2026-05-01 08:00",),
        ]


@pytest.mark.parametrize(
    ("kind", "script", "commit"),
    [
        ("DWSSQL", "truncate t; select 1", "all"),
        ("DWSSQL", "vacuum t", "each"),
        ("RDS SQL", "truncate t", "each"),
    ],
)
def test_a_script_is_one_transaction_where_it_can_be(convert_export, load, kind, script, commit):
    [loaded] = load(convert_export(job("j", sql_node(kind)), s=script))["j"].nodes
    assert loaded.config["commit"] == commit


def test_each_database_has_its_own_connection(convert_export, tmp_path):
    (tmp_path / "batchdeck.yaml").write_text("connections: {dw: 'postgresql://127.0.0.1/sales'}")
    jobs = [job(name, sql_node(database=name)) for name in ("sales", "staff")]
    imported = convert_export(*jobs, s="select 1")
    assert "connection: dw\n" in imported.files["jobs/sales.yaml"]
    assert "connection: dw_staff\n" in imported.files["jobs/staff.yaml"]
    assert "Add these to `connections` in batchdeck.yaml: dw_staff." in imported.steps


@pytest.mark.parametrize(
    ("choice", "query"), [("STATEMENT", "select 'own'\n"), ("SCRIPT", "select 'script'\n")]
)
def test_statement_or_script_says_which_runs(convert_export, load, choice, query):
    both = sql_node(statementOrScript=choice, sql="select 'own'")
    assert load(convert_export(job("j", both), s="select 'script'"))["j"].nodes[0].config["query"] == query


@pytest.mark.parametrize("dry", [sql_node(emptyRunningJob="1"), node("n", "CDMJob", emptyRunningJob=True)])
def test_a_dry_node_does_nothing(convert_export, load, dry):
    assert load(convert_export(job("j", dry), s="delete from t"))["j"].nodes[0].type == "noop"


def test_simple_variables_keep_their_meaning(convert_export, load):
    same = pairs(a="${yyyymmdd-7*2}", b="x$[hh24-1/24]", c="$[add_months(yyyymm,-1)]")
    params = same + pairs(d="${yyyyMMdd}/${a}", e="$bizdate $[0]", PATH="/data")
    assert load(convert_export(job("j", params=params)))["j"].params == {
        **{pair["name"]: pair["value"] for pair in same},
        "d": "${yyyymmdd}/${yyyymmdd-7*2}",
        "e": "$$bizdate $$[0]",
        "_PATH": "/data",
    }


def test_a_shell_script_gets_its_arguments_and_parameters(convert_export, load, tmp_path):
    shell = node("n", "Shell", {"scriptName": "s", "arguments": f"'a b;' x${{my-p}} {YESTERDAY}"})
    script = (
        "# it's\r\ndate=own; dd=2\r\nprintf '%s|' \"$@\" '<${my-p}>' ${date} ${dd} $[dd*2] ${yyyymmdd}\r\n"
        "cat <<E\r\n'${my-p}'\r\nE"
    )
    loaded = load(convert_export(job("j", shell, params=pairs(**{"my-p": "1"})), s=script), tmp_path)["j"]
    assert loaded.params == {"my_p": "1", "date_2": "${yyyy-mm-dd}", "date_3": "${yyyymmdd}"}
    output = run_shell(loaded, tmp_path, my_p="$P Q", date_2="D", date_3="E").stdout
    assert output == "a b;|x$P Q|D|<$P Q>|own|2|4|E|'$P Q'\n"


@pytest.mark.parametrize("opening", ["#!/bin/bash", ". /dev/null"])
def test_a_shell_script_fails_on_a_variable_that_nothing_sets(convert_export, load, tmp_path, opening):
    script = opening + "\nfor d in a; do echo rm -r ${HOME}/${area}/${d}; done"
    loaded = load(convert_export(job("j", node("n", "Shell", {"scriptName": "s"})), s=script), tmp_path)["j"]
    done = run_shell(loaded, tmp_path, HOME="h")
    assert (bool(done.returncode), done.stdout) == (True, "")
    assert "area: is not set" in done.stderr
    assert run_shell(loaded, tmp_path, HOME="h", area="eu").stdout == "rm -r h/eu/a\n"


@pytest.fixture
def run_script(convert_export, load, tmp_path):
    """Imports a Shell node of a job whose `dt` is 2026-03-01, and runs it."""

    def run_script(script):
        shell = node("n", "Shell", {"scriptName": "s"})
        loaded = load(convert_export(job("j", shell, params=pairs(dt="2026-03-01")), s=script), tmp_path)["j"]
        return run_shell(loaded, tmp_path, dt="2026-03-01")

    return run_script


@pytest.mark.parametrize(
    "script",
    [
        """q="$(echo "where d='${dt}'")"; echo "$q" """,
        """echo "$(echo '${dt}')" "`echo '${dt}'`" """,
        """n="$(echo d | sed 's/d/${dt}/')"; echo "$n" """,
        """echo "$(echo 'a "b')"; echo 'é' '${dt}'""",
        """echo $'a\\t${dt}\\tb' "${none:-'${dt}'}" ${none:-'${dt}'} '\\${dt}'""",
        "cat <<-E | cat\n\t'${dt}' `echo a` '${dt}'\n\tE\necho '${dt}'",
        "cat <<E\nit's $(echo '${dt}')\n  '${dt}'\nE",
        "dt='${dt}'; m=${dt:5:2}; echo $((10#${m})) '${dt}' ${#dt}",
        "if true; then d=${dt}; else d=x; fi; echo ${d} ${d:0:4} $((${#d} + 1)); cat <<E\n${d%-*}\nE",
        "echo a b | while read -r dd mm; do echo ${dd}${mm}; done; for ((i=0; i<2; i++)); do echo ${i}; done",
        "f() { echo ${late}; }; late=1; f; trap 'echo ${late}' EXIT; a=(1 2); echo ${a[1]} \\${x}",
        """v=a2026-03-01; echo "${v%'${dt}'}" "${v/a/'${dt}'}" """,
        "cat <<E\n  $(echo $(echo a)) ('${dt}', '${dt}')\nE",
        "cat <<E\n\\copy t from '/in/${dt}.csv'\nE",
        "case ${dt} in '${dt}') echo same;; esac; [[ ${dt} == '${dt}' ]] && echo same",
    ],
)
def test_a_script_prints_what_it_would_with_the_value_pasted_in(run_script, script):
    pasted = subprocess.check_output(["bash", "-c", script.replace("${dt}", "2026-03-01")], text=True)
    done = run_script(script)
    assert (done.stdout, done.stderr) == (pasted, "")


@pytest.mark.parametrize(
    "script",
    [
        "ws=${ws}; echo data/$ws",
        'export ws=${ws}; echo "data/${ws}"',
        'echo "data/${ws}"; ws=done',
        'if false; then ws=x; fi; echo "data/${ws}"',
        'false && ws=x; echo "data/$(echo ${ws})"',
        "ws=x true; (echo data/${ws}) | cat; echo went on",
        'echo "data/${ws:0:4}"',
        'echo "data/${ws//-/}"; ws=done',
        ". /dev/null; cat <<-E\n\tdata/${ws}\n\tE\necho went on",
    ],
)
def test_a_variable_that_the_export_lacks_is_never_empty(run_script, script):
    done = run_script(script)
    assert done.returncode != 0
    assert done.stdout == ""
    assert "ws: is not set" in done.stderr


def test_a_script_may_copy_a_simple_variable_under_its_own_name(convert_export):
    imported = convert_export(job("j", node("n", "Shell", {"scriptName": "s"})), s="yyyymmdd=${yyyymmdd}")
    assert imported.files["scripts/j/n.sh"] == "yyyymmdd=${date}\n"


@pytest.mark.parametrize(
    ("shebang", "output"),
    [("#!/bin/bash -e", ""), ("#!/usr/bin/env -S bash -eu -o pipefail", ""), ("#! /bin/sh -", "went on\n")],
)
def test_the_flags_of_a_shebang_hold(run_script, shebang, output):
    done = run_script(f"{shebang}\nfalse\necho went on")
    assert (done.stdout, done.stderr) == (output, "")


def test_a_script_may_copy_a_parameter_from_its_arguments(convert_export, load, tmp_path):
    shell = node("n", "Shell", {"scriptName": "s", "arguments": "${dt}"})
    imported = convert_export(job("j", shell, params=pairs(dt="1")), s='dt="$1"\necho -d dt=${dt}')
    assert run_shell(load(imported, tmp_path)["j"], tmp_path, dt="7").stdout == "-d dt=7\n"


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        ("Shell", 'echo "$1|${dt}"\nexit 3'),
        ("Python", "import os, sys\nprint(sys.argv[1], os.environ['dt'], sep='|')\nsys.exit(3)"),
    ],
)
def test_a_script_runs_on_its_host(convert_export, load, tmp_path, kind, script):
    remote = node("n", kind, {"scriptName": "s", "connectionName": "etl", "arguments": "'a b'"})
    imported = convert_export(job("j", remote, params=pairs(dt="1")), s=script, hosts={"etl": "ann@etl"})
    ssh = tmp_path / "bin/ssh"  # a stand-in, which like ssh passes on no variable and no folder
    ssh.parent.mkdir()
    ssh.write_text('#!/bin/sh\nshift 3; echo "$1"; cd /; exec env -i PATH="$PATH" "$2"\n')
    ssh.chmod(0o755)
    search_path = f"{ssh.parent}:{os.environ['PATH']}"
    done = run_shell(load(imported, tmp_path)["j"], tmp_path, PATH=search_path, dt="it's $x")
    assert (done.returncode, done.stdout) == (3, "ann@etl\na b|it's $x\n")


def test_a_job_is_imported_again_with_its_host(shell):
    remote = node("n", "Shell", {"scriptName": "s", "connectionName": "etl"})
    export = write_export(shell.path, job("j", remote), s="echo ran > trace")
    assert "--host etl=local" in shell("import", "dataarts", export, "-y").stdout
    shell("deploy", "-y")
    shell("run", "j", "--wait", status=1)
    assert shell.read() == []
    (shell.path / "jobs/j.yaml").unlink()
    shell("import", "dataarts", export, "--host", "etl", "-y", status=2)
    shell("import", "dataarts", export, "--host", "etl=local", "-y")
    shell("deploy", "-y")
    shell("run", "j", "--wait")
    assert shell.read() == ["ran"]


def test_python_and_rest_nodes(convert_export, load):
    python = node("p", "Python", {"scriptName": "s", "arguments": "--day ${dt}", "pythonVersion": "Python 3"})
    request = {"url": "${base}/${dt}", "method": "post", "headers": "A: b=c", "body": '{"ids": ${ids}}'}
    request |= {"agentName": "relay", "securityAuthentication": "NONE"}
    params = pairs(dt="1", base="http://127.0.0.1:1/v1", ids="[1,2]")
    script = "price = 1\nprint(f'${price}')"
    p, r = load(convert_export(job("j", python, node("r", "RestClient", request), params=params), s=script))[
        "j"
    ].nodes
    assert list(p.config["args"]) == ["--day", "${dt}"]
    assert (r.config["url"], r.config["method"]) == ("http://127.0.0.1:1/v1/${dt}", "POST")
    assert (r.config["headers"], r.config["body"]) == ({"A": "b=c"}, '{"ids": [1,2]}')


@pytest.mark.parametrize(
    ("failing", "script", "cause"),
    [
        (node("n", "CDMJob"), "x", "CDMJob"),
        (node("n", conditions=[{"expression": "#{a == 'b'}"}]), "x", "branch condition"),
        (node("n", preNodeName=["gone"]), "x", "gone"),
        (node("n", skipOnHolidays=False), "x", "skipOnHolidays"),
        (node("n", retryTimes=99999), "x", "99999"),
        (node("n", "Shell", {"scriptName": "absent"}), "x", "not in the export"),
        (node("n", "Shell", {"scriptName": "s"}), {"content": "x", "connectionName": "etl"}, "--host etl="),
        (node("n", "Shell", {"scriptName": "s", "interactiveInput": "y"}), "x", "interactiveInput"),
        (node("n", "Shell", {"scriptName": "s", "arguments": "#{Job.name}"}), "x", "Job.name"),
        (node("n", "Shell", {"scriptName": "s", "arguments": "${now}"}), "x", "DateUtil.now"),
        (node("n", "Shell", {"scriptName": "s", "arguments": "${loop}"}), "x", "${loop} has no value"),
        (node("n", "Shell", {"scriptName": "s", "arguments": "${blank} 1"}), "x", "blank or has spaces"),
        (node("n", "Shell", {"scriptName": "s", "arguments": "$(date)"}), "x", "shell syntax"),
        (node("n", "Shell", {"scriptName": "s", "arguments": "$instance_id"}), "x", "only DataArts has"),
        (node("n", "Shell", {"scriptName": "s"}), "dt=2\necho ${dt}", "its script sets dt"),
        (node("n", "Shell", {"scriptName": "s"}), "rm '${area}'", "${area} has no value"),
        (node("n", "Shell", {"scriptName": "s"}), "for dt in 1; do echo ${dt}; done", "its script sets dt"),
        (node("n", "Shell", {"scriptName": "s"}), "rm data/${ws-day}", "${ws-day} has no value"),
        (node("n", "Shell", {"scriptName": "s"}), "rm data/${日期}", "${日期} has no value"),
        (node("n", "Shell", {"scriptName": "s"}), "echo \\${dt}", "after a backslash"),
        (node("n", "Shell", {"scriptName": "s"}), "cat <<'E'\n${dt}\nE", "quoted here-document"),
        (node("n", "Shell", {"scriptName": "s"}), "cat <<E\n`echo '${dt}'`\nE", "cannot follow"),
        (node("n", "Shell", {"scriptName": "s"}), "cat <<E\n  $(echo '${dt}')\nE", "cannot follow"),
        (node("n", "Shell", {"scriptName": "s"}), "#!/usr/bin/env perl\n1", "#!/usr/bin/env perl"),
        (
            node("n", "RESTAPI", {"url": "http://127.0.0.1", "securityAuthentication": "IAM"}),
            "x",
            "securityA",
        ),
        (node("n", "Python", {"scriptName": "s"}), "'${dt}'", "pasted into the code"),
        (node("n", "Python", {"scriptName": "s"}), "'$[yyyymmdd]'", "pasted into the code"),
        (node("n", "Python", {"scriptName": "s"}), "print 1", "Python cannot read this"),
        (node("n", "RESTAPI", {"url": "http://127.0.0.1", "authMode": "IAM"}), "x", "authMode"),
        (node("n", "RESTAPI", {"url": "http://127.0.0.1/${yyyy/mm}"}), "x", "date with slashes"),
        (sql_node(scriptArgs="day="), "delete from t where d >= '${day}'", "${day} has no value"),
        (sql_node(scriptArgs="blank=1"), "delete from t where d >= '${blank}'", "hides its script argument"),
        (sql_node(), "alter table t drop partition (d='${yyyy-mm-dd-1}')", "no value can be bound"),
        (sql_node(), "select '${yyyymmddhh24}'", "${yyyymmddhh24} asks for a time"),
        (sql_node(), "select '$[yyyyMMddHHmm]'", "not a date expression"),
        (sql_node(sql="select 2"), "select 1", "statementOrScript"),
        (sql_node(scriptVersion="2"), {"content": "select 1", "version": 3}, "version 2"),
        (sql_node(), {"content": "select 1", "configuration": {"a": "b"}}, "configuration"),
    ],
)
def test_a_node_that_cannot_be_carried_over_fails_and_says_why(
    convert_export, load, tmp_path, failing, script, cause
):
    params = pairs(dt="1", now="#{DateUtil.now()}", loop="${loop}", blank="")
    imported = convert_export(job("j", failing | {"failPolicy": "IGNORE"}, params=params), s=script)
    loaded = load(imported)["j"]
    assert [(n.type, n.on_failure) for n in loaded.nodes] == [("shell", "fail")]
    done = run_shell(loaded, tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr
    assert any("node n will fail" in note and cause in note for note in imported.notes)


@pytest.mark.parametrize(
    ("java", "ours"),
    [
        ('Job.getYesterday("yyyy-MM-dd")', "${yyyy-mm-dd}"),
        ('Job.getYesterday("dd HH:mm")', "$[dd hh24:mi-1]"),
        ('Job.getPlanTime("yyyyMMddHH")', "$[yyyymmddhh24]"),
        ("Job.getPlanTime(\"yyyy年MM'T'HH\")", "$[yyyy]年$[mm]T$[hh24]"),
        ('DateUtil.format(DateUtil.addDays(Job.planTime,-7),"yyyyMMdd")', "$[yyyymmdd-7]"),
        ('DateUtil.format(DateUtil.addHours(DateUtil.addDays(Job.planTime, 1), -2), "HH")', "$[hh24+1-2/24]"),
        ('DateUtil.format(DateUtil.addMonths(Job.planTime,-1),"yyyyMM")', "$[add_months(yyyymm,-1)]"),
    ],
)
def test_date_expressions(java, ours):
    assert translate_expression(java) == ours
    check_expressions(ours)


@pytest.mark.parametrize("java", ['Job.getPlanTime("MMM")', 'DateUtil.format(DateUtil.now(),"yyyy")'])
def test_unknown_date_expressions(java):
    with pytest.raises(InvalidInput):
        translate_expression(java)
