"""What the shell is offered on Tab."""

import shlex

import pytest

_JOBS = ["load", "报告"]
_REFS = ["load@last", "报告@last"]


def complete(shell, line):
    place = len(shlex.split(line + "_")) - 1
    done = shell(env={"_BATCHDECK_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(place)})
    assert not done.stderr
    return done.stdout.split()


@pytest.fixture
def deployed(shell):
    for name in _JOBS:
        shell.write(f"jobs/{name}.yaml", "run: 'true'\n")
    shell("deploy", "-y")
    return shell


def test_jobs_come_from_the_home_that_the_line_names(deployed, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    (other / "jobs").mkdir()
    assert complete(deployed, "batchdeck run ") == _JOBS
    assert complete(deployed, f"batchdeck --json --home {shlex.quote(str(deployed.path))} run 报") == ["报告"]
    assert complete(deployed, f"batchdeck --home = {shlex.quote(str(deployed.path))} run ") == _JOBS
    assert complete(deployed, f"batchdeck --home {shlex.quote(str(other))} run ") == []


@pytest.mark.sqlite_only
def test_each_place_on_the_line_gets_its_kind_of_word(deployed):
    expected = {
        "rer": ["rerun"],
        "job st": ["start", "stop"],
        "job pause load ": _JOBS,
        "backfill task add ": [],
        "backfill task add nightly ": _JOBS,
        "rerun load@last -y ": _REFS,
        "why load@": ["load@last"],
        "node skip ": _REFS,
        "logs --try 2 ": _REFS,
        "logs load@last ": [],
        "rerun --do": ["--downstream"],
        "rerun --from ": ["failed", "first"],
        "export --format j": ["jsonl"],
        "schema ": ["job", "defaults", "settings"],
        "run -m ": [],
        "rerun --biz -3d lo": ["load"],
        "status --j": ["--json"],
        # Bash hands over these signs as words of their own.
        "rerun load @": ["@last"],
        "rerun load @ la": ["@last"],
        "export --format = j": ["jsonl"],
        "run --param a = b lo": ["load"],
        "rerun --where job : lo": [],
    }
    assert {line: complete(deployed, f"batchdeck {line}") for line in expected} == expected


def test_a_tab_makes_no_store(shell):
    shell.write("jobs/load.yaml", "run: 'true'\n")
    before = sorted(shell.path.rglob("*"))
    assert complete(shell, "batchdeck run ") == []
    assert sorted(shell.path.rglob("*")) == before
