import json
import subprocess
import zipfile

import pytest

from batchdeck.jobfiles.importers import dataarts
from batchdeck.jobfiles.importers.dataarts.dates import translate_date
from batchdeck.jobfiles.importers.dataarts.schedules import five_fields, zone_of
from batchdeck.model.errors import InvalidInput
from batchdeck.model.expressions import check_expressions

YESTERDAY = '#{Job.getYesterday("yyyy-MM-dd")}'


def pairs(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def node(name, kind="Dummy", properties=None, **fields):
    return {"name": name, "type": kind, "preNodeName": {}, "properties": pairs(**properties or {}), **fields}


def job(name, *nodes, cron=None, **fields):
    schedule = {
        "type": "CRON",
        "cron": {"expression": "0 0 2 * * ?", "expressionTimeZone": "GMT+8", **(cron or {})},
    }
    return {"name": name, "nodes": list(nodes) or [node("n")], "schedule": schedule, **fields}


@pytest.fixture
def convert(tmp_path):
    def convert(*jobs, taken=(), **scripts):
        with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
            for number, fields in enumerate(jobs):
                archive.writestr(
                    f"jobs/{number}.job", fields if isinstance(fields, str) else json.dumps(fields)
                )
            for name, content in scripts.items():
                archive.writestr(f"scripts/{name}.script", json.dumps({"name": name, "content": content}))
        return dataarts.convert(tmp_path / "export.zip", taken=taken)

    return convert


def test_settings_and_dependencies(convert, load):
    cron = {
        "startTime": "2025-01-01T00:00:00+08",
        "dependPrePeriod": "true",
        "dependJobs": {"jobs": ["raw"], "dependPeriod": "PRE_PERIOD", "dependFailPolicy": "IGNORE"},
    }
    second = node("b c", preNodeName=["a"], retryTimes="2", retryInterval=120, maxExecutionTime="60")
    basics = {"owner": "ann", "tags": ["finance"], "priority": "0"}
    mart = job(
        "mart",
        node("a", failPolicy="FAIL_CHILD"),
        second,
        cron=cron,
        basicConfig=basics,
        directory="/dw/daily",
    )
    loaded = load(convert(job("raw", emptyRunningJob="1"), mart, taken=["raw"]))
    mart = loaded["mart"]
    assert loaded["raw_2"].dry_run
    assert (mart.workflow, mart.owner, mart.tags, mart.priority) == ("dw_daily", "ann", ("finance",), 8)
    assert (mart.zone, mart.schedule.start, mart.autostart) == ("Etc/GMT-8", 1735660800000, False)
    assert [(d.job, d.offset, d.on_failure) for d in mart.depends_on] == [("raw_2", 1, "continue")]
    assert mart.depends_on_past
    a, b = mart.nodes
    assert (a.on_failure, b.on_failure, b.name, b.after) == ("fail", "abort", "b_c", ("a",))
    assert (b.retries, b.retry_delay, b.timeout) == (2, 120_000, 3_600_000)


def test_sql_values_are_bound_rather_than_pasted(convert, load):
    properties = {"scriptName": "s", "connectionName": "dw", "scriptArgs": "day=${dt}\nlimit=5"}
    script = "select * from t_${area} where d = '${day}' and t > '${day} 08:00' limit ${limit} -- it's ${x}"
    imported = convert(
        job("j", node("n", "DWSSQL", properties), params=pairs(dt=YESTERDAY, area="$eu")), s=script
    )
    loaded = load(imported)["j"]
    assert loaded.params == {"dt": "${yyyy-mm-dd}", "area": "$$eu", "text": "${yyyy-mm-dd} 08:00"}
    assert (
        loaded.nodes[0].config["query"]
        == "select * from t_${area} where d = :dt and t > :text limit 5 -- it's x\n"
    )
    assert any("connections" in step and "dw" in step for step in imported.steps)


def test_a_shell_script_gets_its_arguments_and_parameters(convert, load, tmp_path):
    shell = node("n", "Shell", {"scriptName": "s", "arguments": f"'a b;' x${{my-p}} {YESTERDAY}"})
    script = "# it's\r\nprintf '%s|' \"$@\" '<${my-p}>'\r\ncat <<E\r\n'${my-p}'\r\nE"
    imported = convert(job("j", shell, params=pairs(**{"my-p": "1"})), s=script)
    loaded = load(imported, home=tmp_path)["j"]
    assert loaded.params == {"my_p": "1", "date": "${yyyy-mm-dd}"}
    command = imported.files["jobs/j.yaml"].split("run: ")[1].splitlines()[0]
    environment = {"my_p": "$P Q", "date": "D"}
    output = subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment, text=True)
    assert output == "a b;|x$P Q|D|<$P Q>|'$P Q'\n"


def test_python_and_rest_nodes(convert, load):
    python = node("p", "Python", {"scriptName": "s", "arguments": "--day ${dt}"})
    request = {
        "url": "http://127.0.0.1/${dt}",
        "method": "post",
        "headers": "A: b=c",
        "body": "{}",
        "agent": "x",
    }
    imported = convert(job("j", python, node("r", "RestClient", request), params=pairs(dt="1")), s="print(1)")
    p, r = load(imported)["j"].nodes
    assert list(p.config["args"]) == ["--day", "${dt}"]
    assert (r.config["method"], r.config["headers"], r.config["body"]) == ("POST", {"A": "b=c"}, "{}")
    assert imported.notes == ["j: node r: these properties were left out: agent."]


@pytest.mark.parametrize(
    ("kind", "properties", "fields", "cause"),
    [
        ("CDMJob", {}, {}, "CDMJob"),
        ("Dummy", {}, {"conditions": [{"expression": "#{a == 'b'}"}]}, "branch condition"),
        ("Dummy", {}, {"preNodeName": ["gone"]}, "gone"),
        ("Shell", {"scriptName": "absent"}, {}, "not in the export"),
        ("Shell", {"scriptName": "s", "arguments": "#{Job.name}"}, {}, "Job.name"),
        ("Shell", {"scriptName": "s", "arguments": "${now}"}, {}, "DateUtil.now"),
        ("Shell", {"scriptName": "s", "arguments": "${loop}"}, {}, "loop"),
        ("Python", {"scriptName": "s"}, {}, "pasted into the code"),
    ],
)
def test_a_node_that_cannot_be_carried_over_fails_and_says_why(
    convert, load, kind, properties, fields, cause
):
    params = pairs(dt="1", now="#{DateUtil.now()}", loop="${loop}")
    imported = convert(
        job("j", node("n", kind, properties, failPolicy="IGNORE", **fields), params=params), s="${dt}"
    )
    [loaded] = load(imported)["j"].nodes
    assert (loaded.type, loaded.on_failure) == ("shell", "fail")
    assert cause in imported.files["jobs/j.yaml"] and "exit 1" in imported.files["jobs/j.yaml"]
    assert "node n will fail" in imported.notes[-1]


def test_a_bad_job_is_reported_and_the_rest_imported(convert, load):
    imported = convert(
        "{oops",
        job("stream", processType="REAL_TIME"),
        job("circle", node("a", preNodeName=["a"])),
        job("odd", nodes=["a"]),
        job("event", schedule={"type": "EVENT"}),
        job("seconds", cron={"expression": "*/5 * * * * ?"}),
    )
    assert {name: loaded.schedule for name, loaded in load(imported).items()} == {
        "event": None,
        "seconds": None,
    }
    assert [note.split(":")[0] for note in imported.notes] == [
        "jobs/0.job",
        "stream",
        "circle",
        "odd",
        "event",
        "seconds",
    ]


def test_names_never_choose_where_a_file_goes(convert):
    imported = convert(job("../../etc/x", node("/../y", "Shell", {"scriptName": "s"})), job(".."), s="true")
    assert set(imported.files) == {"jobs/etc_x.yaml", "scripts/etc_x/y.sh", "jobs/job.yaml"}


def test_a_single_job_file_and_a_damaged_zip(tmp_path):
    (tmp_path / "a.job").write_text(json.dumps(job("订单")), encoding="utf-8-sig")
    assert list(dataarts.convert(tmp_path / "a.job", taken=()).files) == ["jobs/订单.yaml"]
    (tmp_path / "a.zip").write_text("PK")
    with pytest.raises(InvalidInput, match="cannot be unzipped"):
        dataarts.convert(tmp_path / "a.zip", taken=())


@pytest.mark.parametrize(
    ("quartz", "cron"),
    [
        ("0 30 2 ? * 1,7", "30 2 * * SUN,SAT"),
        ("00 0/15 8-18 ? * 2-6 *", "*/15 8-18 * * MON-FRI"),
        ("0 5/20 0-23/2 L * ?", "5-59/20 0-23/2 L * *"),
        ("0 0 0 ? * 2#1", "0 0 * * MON#1"),
        ("0 0 0 ? * 6L", "0 0 * * FRIL"),
    ],
)
def test_quartz_cron(quartz, cron):
    assert five_fields(quartz, []) == cron


def test_zones():
    zones = map(zone_of, ["GMT+8", "GMT-10", "GMT+08:00", "GMT+0", "GMT+0530", "Asia/Shanghai"])
    assert list(zones) == ["Etc/GMT-8", "Etc/GMT+10", "Etc/GMT-8", "UTC", "Asia/Kolkata", "Asia/Shanghai"]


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
    assert translate_date(java) == ours
    check_expressions(ours)


@pytest.mark.parametrize("java", ['Job.getPlanTime("MMM")', 'DateUtil.format(DateUtil.now(),"yyyy")'])
def test_unknown_date_expressions(java):
    with pytest.raises(InvalidInput):
        translate_date(java)
