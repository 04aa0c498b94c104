import json

import pytest

from batchdeck.home.paths import FileKind, Home
from batchdeck.home.secrets import read_secrets
from batchdeck.jobfiles.json_schemas import json_schema
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput
from batchdeck.model.settings import Settings
from support.files import problems

DAILY = 'schedule: "0 2 * * *"\nrun: x\n'


def test_scalars_stay_as_typed(load):
    job = load(a="run: x\nparams: {a: 23:59, b: 007, c: 2.50, d: off, e: null, f: , g: 1e3}").jobs["a"].job
    assert list(job.params.values()) == ["23:59", "007", "2.50", "off", "null", "", "1e3"]


def test_a_file_as_people_save_it_is_the_same_job(load):
    clean = """
        schedule: {cron: '0 2 * * MON', timezone: Asia/Tokyo}
        overlap: skip
        tags: [x]
        nodes:
          - {name: a, run: "1\\n2\\n", retries: 2}
          - {name: b, run: y, retries: 2, after: [a]}"""
    messy = """\ufeff# a job
        ---
        schedule:
          cron: 0  2 * * MON   # Mondays
          timezone: asia/tokyo

        overlap: SKIP
        tags: x
        depends_on:
        nodes:
          - &first
            name: a
            retries: 2
            run: |
              1
              2
          - <<: *first
            name: b
            run: y
            after: a
        """.replace("\n        ", "\r\n")
    assert load(a=messy.encode()).jobs["a"].job == load(a=clean).jobs["a"].job


def test_definitions_and_settings_survive_json(load, tmp_path):
    (tmp_path / "q.sql").write_bytes(b"\xef\xbb\xbfselect 1;\r\n")
    project = load(
        settings="""
            connections: {dw: {secret: DW}}
            calendars: {work: {weekdays: [Mon, tuesday], except: 2026-12-25}}
            channels: {hook: "json://127.0.0.1/"}
            alerts: {name: all, on: [failed, overrun], after: 1h, to: hook, quiet: 23:00-07:00}
            baselines: {name: early, jobs: a, by: "30:00"}""",
        a=(
            "schedule: {cron: '@daily', calendar: work}\nwait_for: in/x\nnodes: {name: q, sql: "
            "{connection: dw, file: q.sql}}"
        ),
    )
    job = project.jobs["a"].job
    assert job.nodes[0].config["query"] == "select 1;\n"
    assert Job.from_json(json.loads(json.dumps(job.to_json()))) == job
    assert Settings.from_json(json.loads(json.dumps(project.settings.to_json()))) == project.settings


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("run: x\nretrys: 2", 2, 'did you mean "retries"'),
        ("run: x\nowner: a\nowner: b", 3, "duplicate"),
        ("run: x\nschedule: */5 * * * *", 2, 'write "*/5 * * * *"'),
        ("run: x\nschedule: @daily", 2, 'write "@daily"'),
        ("run: x\nschedule:\n  cron: '@daily'\n  timezone: Europe/Berlim", 4, "Europe/Berlin"),
        ("run: x\nresource_group: spark", 2, 'unknown resource group "spark"'),
        ("run: x\nparams:\n  dt: ${date}", 3, "not a date expression"),
        ("run: x\nparams:\n  my-key: 1", 3, "environment variable"),
        ("run: x\ntimeout: soon", 2, "not a duration"),
        ("run: x\npriority: 10", 2, "from 0 to 9"),
        ("run: [x]", 1, "one value"),
        ("run: x\n---\nrun: y", 3, "second document"),
        ("nodes:\n\t- name: a", 2, "tabs"),
        ("", 1, "nothing to run"),
        ("- run: x", 1, "keys with values"),
        (DAILY + "depends_on:\n  - nobody", 4, 'unknown job "nobody"'),
        ("nodes:\n- {name: one, run: x}\n- name: b\n  run: x\n  after: [ome]", 5, 'did you mean "one"'),
        ("nodes:\n- {name: a, run: x}\n- {name: a, run: x}", 3, "two nodes"),
        ("nodes:\n- {name: a, run: x, after: b}\n- {name: b, run: x, after: a}", 2, "a -> b -> a"),
        ("nodes:\n- {name: a, run: x, noop: true}", 2, "exclude each other"),
        ("nodes:\n- {name: a, python: {file: gone.py}}", 2, "no such file"),
        ("nodes:\n- {name: a, sql: {connection: dw, query: x}}", 2, 'unknown connection "dw"'),
        ("nodes:\n- {name: a, sync: {from: {csv: a}, to: {csv: b}}}", 2, '"mode" is missing'),
        ("nodes:\n- {name: a, job: a}", 1, "a -> a"),
        (b"run: x\nowner: caf\xe9", 2, "UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, text, line, words):
    [problem] = problems(load, a=text)
    assert problem.startswith(f"jobs/a.yaml:{line}: ") and words in problem


@pytest.mark.parametrize("name", ["2024", "007", "false"])
def test_a_name_in_quotes_is_the_jobs_name(load, name):
    assert list(load(a=f'name: "{name}"\nrun: x').jobs) == [name]


def test_all_problems_of_all_files_come_together(load):
    found = problems(load, settings="timezone: Mars", a="run: x\nfoo: 1\noverlap: never", b="name: a\nrun: x")
    assert [problem.split(": ")[0] for problem in found] == [
        "batchdeck.yaml:1",
        "jobs/a.yaml:2",
        "jobs/a.yaml:3",
        "jobs/b.yaml:1",
    ]


def test_jobs_may_form_a_circle_only_if_their_slots_do_not(load):
    assert "a -> b -> a" in problems(load, a=DAILY + "depends_on: b", b=DAILY + "depends_on: a")[0]
    assert load(b=DAILY + "depends_on: {job: a, offset: 1}").jobs
    hourly = 'schedule: "0 * * * *"\nrun: x\ndepends_on: {job: a, offset: 1, match: latest}'
    assert "slots form a cycle" in problems(load, b=hourly)[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("run: x\n#" + "x" * (8 << 20), "8 MB"),
        ("run: " + "[" * 100_000, "50 levels"),
        ("nodes: [" + "x," * 5001 + "]", "5,000 nodes"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)),
            "1,000,000 values",
        ),
    ],
    ids=["size", "depth", "nodes", "aliases"],
)
def test_limits(load, text, words):
    [problem] = problems(load, a=text)
    assert words in problem


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("connections: {dw: 'postgresql://me:s3#cret@db/dw'}", "holds a password"),
        ("database: 'postgresql://db/dw?password=s3cret'", "holds a password"),
        ("celery: {broker: 'redis://:s3cret@host/0'}", "holds a password"),
        ("celery: {broker: 'redis://host/0', lease: 1s}", "2s or more"),
        ("resource_groups: {far: {executor: celery}}", "needs a broker"),
        ("channels: {x: 'pigeon://loft'}", "cannot send"),
        ("alerts: {name: x, on: failed, to: pager}", 'unknown channel "pager"'),
        ("channels: {x: 'json://127.0.0.1'}\nalerts: {name: x, on: exploded, to: x}", "not a choice"),
        ("channels: {x: 'json://127.0.0.1'}\nalerts: {name: x, on: unfinished, to: x}", "`by`"),
        ("baselines: {name: x, jobs: a, by: '48:00'}", "47:59"),
    ],
)
def test_mistakes_in_the_settings(load, settings, words):
    [problem] = problems(load, settings=settings, a=DAILY)
    assert words in problem and "cret" not in problem.replace("secret", "")


def test_secrets_must_be_private(load, tmp_path):
    (tmp_path / "secrets.env").write_text("A=1")
    (tmp_path / "secrets.env").chmod(0o644)
    assert "chmod 600" in problems(load, a=DAILY)[0]


def test_warnings(load):
    warnings = load(
        either='schedule: "0 2 1 * MON"\nrun: x',
        daily=DAILY + "depends_on: {job: either, match: day}",
        weekly='schedule: "@weekly"\nrun: x\ndepends_on: {job: daily, offset: 1}',
        plain='schedule: "@weekly"\nrun: x\ndepends_on: [daily, either]',
    ).warnings
    assert [("only dry runs" in one, "either one" in one, "match: window" in one) for one in warnings] == [
        (True, False, False),
        (False, True, False),
        (False, False, True),
    ]


@pytest.mark.parametrize("key", ["instances", "full_logs", "audit"])
@pytest.mark.parametrize(("period", "fix"), [("7", "7d"), ("6m", "180d"), ("6 M", "360s"), ("1.5", "1.5d")])
def test_an_unclear_retention_is_refused(load, key, period, fix):
    [problem] = problems(load, settings=f"timezone: UTC\nretention: {{{key}: {period}}}")
    assert problem.startswith("batchdeck.yaml:2: ") and fix in problem


@pytest.mark.parametrize(
    ("period", "advice"),
    [
        ("43200m", "write 30d."),
        ("20001m", "write 1200060s."),
        ("120m", "write 3600d for months, or 2h for minutes."),
    ],
)
def test_the_advice_on_a_retention_in_minutes_can_be_typed(load, period, advice):
    [problem] = problems(load, settings=f"retention: {{instances: {period}}}")
    assert problem.endswith(advice)


@pytest.mark.parametrize(("period", "seconds"), [("7d", 604_800), ("1h30m", 5400), ("90s", 90)])
def test_a_clear_retention_is_taken(load, period, seconds):
    assert load(settings=f"retention: {{instances: {period}}}").settings.retention.instances == seconds * 1000


def test_a_repeated_secret_is_reported_and_holds_up_no_other(load, tmp_path):
    (tmp_path / "secrets.env").write_text("A=1\nB=2\n\nexport A=3\n")
    (tmp_path / "secrets.env").chmod(0o600)
    assert problems(load, a="run: x") == ["secrets.env:4: A is already set on line 1; keep one."]
    assert read_secrets(Home(tmp_path), ["B"]) == {"B": "2"}
    with pytest.raises(InvalidInput, match=r"secrets\.env:4"):
        read_secrets(Home(tmp_path), ["A"])


def test_the_schema_names_every_key_and_its_short_forms():
    schema = json_schema(FileKind.JOB)
    assert schema["additionalProperties"] is False
    assert {"schedule", "depends_on", "nodes", "run", "wait_for"} <= schema["properties"].keys()
    assert "string" in json.dumps(schema["properties"]["schedule"])
