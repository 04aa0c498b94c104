import json

import pytest

from batchdeck.jobfiles.importers import dataarts
from batchdeck.jobfiles.importers.dataarts.quartz import five_fields, zone_of
from batchdeck.jobfiles.importers.existing import Existing
from batchdeck.model.errors import InvalidInput

from .dataarts_exports import job, node, pairs, write_export

HOURLY = {"expression": "0 0 * * * ?"}
WEEKLY = {"expression": "0 0 2 ? * 2"}


def needs(*names, **settings):
    return {"dependJobs": {"jobs": list(names), **settings}}


def test_settings_and_dependencies(convert_export, load, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/raw.yaml").write_text("run: mine")
    cron = needs("raw", dependPeriod="PRE_PERIOD", dependFailPolicy="IGNORE")
    cron |= {"startTime": "2025-01-01T00:00:00+08", "dependPrePeriod": "true"}
    first = node("a", failPolicy="FAIL_CHILD")
    second = node("b c", "Shell", {"statement": "true"}, preNodeName=["a"], retryTimes="2")
    basics = {"owner": "ann", "tags": ["finance"], "priority": "0", "instanceTimeout": 90}
    mart = job("mart", first, second, cron=cron, basicConfig=basics, directory="/dw/daily")
    imported = convert_export(job("raw", emptyRunningJob="1"), mart)
    loaded = load(imported)
    mart = loaded["mart"]
    assert loaded["raw_2"].dry_run
    assert (mart.workflow, mart.owner, mart.tags, mart.priority) == ("dw_daily", "ann", ("finance",), 8)
    assert (mart.zone, mart.schedule.start, mart.autostart) == ("Etc/GMT-8", 1735660800000, False)
    assert [(d.job, d.offset, d.on_failure) for d in mart.depends_on] == [("raw_2", 1, "continue")]
    assert mart.depends_on_past
    a, b = mart.nodes
    assert (a.on_failure, b.on_failure, b.name, b.after) == ("fail", "abort", "b_c", ("a",))
    assert (b.retries, b.retry_delay, b.retry_on, b.timeout) == (2, 120_000, ("error",), 3_600_000)
    assert any("notify add mart --on overrun --after 90m" in note for note in imported.notes)


@pytest.mark.parametrize(
    ("own", "upstream", "match"),
    [
        ({}, {}, "day"),
        ({}, WEEKLY, "day"),
        (HOURLY, {}, "day"),
        (WEEKLY, HOURLY, "day"),
        (HOURLY, HOURLY, "auto"),
    ],
)
def test_dependencies_keep_the_vendors_rule(convert_export, load, tmp_path, own, upstream, match):
    up, down = job("up", cron=upstream), job("down", cron=own | needs("up"))
    assert load(convert_export(up, down))["down"].depends_on[0].match == match
    load(convert_export(up), tmp_path)
    assert load(convert_export(down), tmp_path)["down"].depends_on[0].match == match


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        (needs(sameWorkSpaceJobs=[{"jobName": "up", "dependOnLastPeriod": False}]), ("day", 0)),
        (needs(sameWorkSpaceJobs=["up"]), ("day", 0)),
        (needs("up", sameWorkSpaceJobs=[{"jobName": "up", "dependOnLastPeriod": True}]), ("latest", 0)),
        (
            needs(
                dependPeriod="PRE_PERIOD", sameWorkSpaceJobs={"jobName": "up", "dependOnLastNPeriodValue": 3}
            ),
            ("day", 3),
        ),
    ],
)
def test_jobs_of_the_same_workspace(convert_export, load, cron, expected):
    down = load(convert_export(job("up"), job("down", cron=cron)))["down"]
    assert [(d.job, d.match, d.offset) for d in down.depends_on] == [("up", *expected)]
    assert len(down.nodes) == 1


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ({"concurrent": 1}, ("queue", 1)),
        ({"concurrent": "8"}, ("allow", 8)),
        ({"isSkipSelfDepJob": "true"}, ("skip", 5)),
    ],
)
def test_concurrency(convert_export, load, cron, expected):
    loaded = load(convert_export(job("j", cron=cron)))["j"]
    assert (loaded.overlap, loaded.max_active) == expected


def test_cosmetic_fields_and_options_that_are_off_stop_nothing(convert_export, load):
    cron = {"calendarScheduling": "false", "monitorObsPath": False, "scanDuration": 0, "intervalType": "days"}
    basics = {"agency": "", "encrypt": False, "instanceTimeout": 0, "taskPriority": 0}
    only = node("n", properties={"emptyRunningJob": "0", "taskWorkGroupId": "-1"}, location={"x": 1})
    imported = convert_export(job("j", only, cron=cron, basicConfig=basics, version="3", maskedParams=[]))
    assert [n.type for n in load(imported)["j"].nodes] == ["noop"]
    assert imported.notes == [
        "These fields do not change what runs, and were left out: intervalType, location, version."
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": {"calendarScheduling": "true"}}, "calendarScheduling"),
        (
            {"cron": {"monitorObsPath": True, "obsPath": "obs://in/a.csv", "scanInterval": 5}},
            "obs://in/a.csv",
        ),
        (
            {"cron": needs(otherWorkSpaceJobs=[{"jobName": "up", "workSpace": "hr"}])},
            "another workspace (hr)",
        ),
        ({"cron": needs(sameWorkSpaceJobs=[{"jobName": "up", "dependType": "ANY"}])}, "dependType"),
        ({"cron": needs("absent")}, "absent, which is not here"),
        ({"cron": needs("manual")}, "Give both jobs a schedule"),
        ({"cron": needs("j")}, "cycle"),
        ({"cron": needs("up") | {"expression": "0 0 2 L-3 * ?"}}, "l-3"),
        ({"cron": {"expression": "*/5 * * * * ?"}}, "once a minute"),
        ({"cron": {"expressionTimeZone": "Mars"}}, "Mars"),
        ({"cron": {"startTime": "2026-02-01", "endTime": "2026-01-01"}}, "before"),
        ({"cron": {"concurrent": "many"}}, "concurrent"),
        ({"cron": {"enabled": False}}, "schedule.cron.enabled"),
        ({"schedule": {"type": "LUNAR"}}, "LUNAR"),
        ({"basicConfig": {"executeUser": "ann"}}, "basicConfig.executeUser"),
        ({"params": pairs(a="1") + pairs(a="2")}, "a is given twice"),
        ({"params": [{"name": "pw", "value": "***", "value_is_sensitive": True}]}, "hides the value of pw"),
        ({"taskWorkGroupId": "7", "emptyRunningJob": "1"}, "taskWorkGroupId"),
    ],
)
def test_a_job_that_cannot_be_carried_over_fails_and_says_why(convert_export, load, fields, cause):
    imported = convert_export(job("up"), job("manual", schedule={}), job("j", **fields))
    loaded = load(imported)["j"]
    barrier, work = loaded.nodes
    assert (work.after, barrier.on_failure, loaded.dry_run) == ((barrier.name,), "fail", False)
    assert cause in barrier.config["run"]
    assert any(note.startswith("j: it will fail") and cause in note for note in imported.notes)


def test_a_barred_job_runs_nothing(shell):
    work = node("n", "Shell", {"statement": "echo ran > trace"}, failPolicy="IGNORE")
    shell("import", "dataarts", write_export(shell.path, job("j", work, cron={"monitorObsPath": True})), "-y")
    shell("deploy", "-y")
    shell("run", "j", "--wait", status=1)
    assert shell.read() == []
    [instance] = shell.json("instances", "kind:manual")
    assert "monitorObsPath" in shell("logs", instance["id"]).stdout


def test_a_bad_job_is_reported_and_the_rest_imported(convert_export, load):
    imported = convert_export(
        "{oops",
        '{"name": "a", "name": "b"}',
        job("stream", processType="REAL_TIME"),
        job("circle", node("a", preNodeName=["a"])),
        job("odd", nodes=["a"]),
        job("good"),
    )
    assert list(load(imported)) == ["good"]
    places = [note.split(":")[0] for note in imported.notes]
    assert places == ["jobs/0.job", "jobs/1.job", "stream", "circle", "odd"]


def test_a_second_import_adds_only_new_jobs(convert_export, load, tmp_path):
    load(convert_export(job("up")), tmp_path)
    imported = convert_export(job("up"), job("down", cron=needs("up")))
    assert list(imported.files) == ["jobs/down.yaml"]
    assert load(imported, tmp_path)["down"].depends_on[0].job == "up"
    changed = convert_export(job("up", cron=HOURLY))
    assert list(changed.files) == ["jobs/up_2.yaml"]
    assert "up: if the job up does the same work, keep only one, or it runs twice." in changed.notes


def test_a_file_that_names_no_origin_is_known_by_its_name_and_nodes(convert_export, tmp_path):
    (tmp_path / "jobs").mkdir(exist_ok=True)
    (tmp_path / "jobs/ord.yaml").write_text("run: other work")
    (tmp_path / "jobs/ord_2.yaml").write_text("nodes: [{name: load_it, noop: true}]")
    again = convert_export(job("ord", node("load it")))
    assert (again.files, again.notes) == ({}, ["ord: already imported as jobs/ord_2.yaml."])
    assert list(convert_export(job("ord", node("other"))).files) == ["jobs/ord_3.yaml"]


def test_names_never_choose_where_a_file_goes(convert_export):
    climbing = job("../../etc/x", node("/../y", "Shell", {"scriptName": "s"}))
    imported = convert_export(climbing, job(".."), s="true")
    assert set(imported.files) == {"jobs/etc_x.yaml", "scripts/etc_x/y.sh", "jobs/job.yaml"}


def test_a_single_job_file_a_folder_and_a_damaged_zip(tmp_path):
    (tmp_path / "a.job").write_text(json.dumps(job("订单")), encoding="utf-8-sig")
    for path in (tmp_path / "a.job", tmp_path):
        assert list(dataarts.convert(path, Existing(), hosts={}, buckets={}).files) == ["jobs/订单.yaml"]
    (tmp_path / "a.zip").write_text("PK")
    with pytest.raises(InvalidInput, match="cannot be unzipped"):
        dataarts.convert(tmp_path / "a.zip", Existing(), hosts={}, buckets={})


@pytest.mark.parametrize(
    ("quartz", "cron"),
    [
        ("0 30 2 ? * 1,7", "30 2 * * SUN,SAT"),
        ("00 0/15 8-18 ? * 2-6 *", "*/15 8-18 * * MON-FRI"),
        ("0 5/20 0-23/2 L * ?", "5-59/20 0-23/2 L * *"),
        ("0 0 0 ? * 2#1", "0 0 * * MON#1"),
        ("0 0 0 ? * 6L", "0 0 * * FRIL"),
        ("0 0 22-2 * * ?", "0 22,23,0,1,2 * * *"),
        ("0 0 21-4/2 ? * 7-2", "0 21,23,1,3 * * SAT,SUN,MON"),
        ("0 0 2 ? * FRI-MON", "0 2 * * FRI,SAT,SUN,MON"),
    ],
)
def test_quartz_cron(quartz, cron):
    assert five_fields(quartz, []) == cron


def test_zones():
    zones = map(zone_of, ["GMT+8", "GMT-10", "GMT+08:00", "GMT+0", "GMT+0530", "Asia/Shanghai"])
    assert list(zones) == ["Etc/GMT-8", "Etc/GMT+10", "Etc/GMT-8", "UTC", "Asia/Kolkata", "Asia/Shanghai"]
