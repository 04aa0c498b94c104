import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

from support.shell import COMMAND, past, schedule

A = f"a@{past()}"


@pytest.fixture
def failed(shell):
    shell.job("a", schedule(3), "owner: '[/]'", r"run: printf '\033]2;x\007[bold]plain\n'; exit 1")
    shell.job("报告", schedule(3), "depends_on: a", "run: 'true'")
    shell.play()
    return shell


def test_with_no_home_nothing_is_created(shell, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "batchdeck init" in shell("--home", tmp_path / "empty", "jobs", status=2).stderr
    assert not list((tmp_path / "empty").iterdir())


def test_check_and_deploy_refresh_the_schemas_of_another_version(shell, tmp_path):
    home = tmp_path / "new"
    shell("init", home)
    job, settings = home / ".schemas" / "job.json", home / ".schemas" / "settings.json"
    present = job.read_text()
    settings.unlink()
    for command in ("check",), ("deploy", "--yes"):
        job.write_text("{}")
        assert "Updated the schemas" in shell("--home", home, *command).stderr
        assert job.read_text() == present
    assert "schemas" not in shell("--home", home, "check").stderr
    assert not settings.exists()


def test_init_makes_a_home_that_is_found_from_below_and_keeps_its_state_private(shell, tmp_path):
    shell("init", tmp_path / "new")
    shell("init", tmp_path / "new", status=1)
    env = {name: value for name, value in shell.env.items() if name != "BATCHDECK_HOME"}
    subprocess.run(
        [*COMMAND, "deploy", "-y"], cwd=tmp_path / "new/jobs", env=env, check=True, capture_output=True
    )
    state = tmp_path / "new/.batchdeck"
    assert (state.stat().st_mode & 0o777, (state / ".gitignore").read_text()) == (0o700, "*\n")


def test_exit_statuses_and_asking(failed):
    assert not failed.json("succeed", A, status=2)["applied"]
    assert "it is failed" in failed("pause", A, "-y", status=1).stderr
    failed("show", "a@03/01/2026", status=2)
    failed("show", 999, status=1)
    assert len(failed.json("succeed", A, "nobody@last", "-y", "-m", "--json", status=1)["changes"]) == 1
    assert failed.json("audit", A)[0]["note"] == "--json"
    assert "--limit 0" in failed("instances", "--limit", 2).stderr


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", "forced_success"), (b"\n", "failed")])
def test_a_terminal_is_asked(failed, answer, status):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    subprocess.run([*COMMAND, "succeed", A], env=failed.env, stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert failed.json("show", A)["status"] == status


def test_every_way_of_looking_gives_json_and_plain_text_within_80_columns(failed):
    looks = [
        "instances",
        "jobs",
        "triage",
        "audit",
        "alerts",
        "baselines",
        "exports",
        "backfill list",
        "notify list",
    ]
    looks += [f"{verb} {A}" for verb in ("show", "why", "tree")] + [
        f"{verb} a" for verb in ("history", "lineage", "job tree", "job show")
    ]
    for look in (
        *looks,
        f"workflows --biz {past(-1)}",
        f"slots 报告 --slots {past()}",
        f"tree {A} --group-by owner",
    ):
        assert isinstance(failed.json(*look.split()), (list, dict))
        text = failed(*look.split(), env={"COLUMNS": "80"}).stdout
        assert "\x1b" not in text and max(map(len, text.splitlines())) <= 80, text
    assert failed("logs", A, "main").stdout.endswith("\n[bold]plain\n")


@pytest.mark.parametrize("command", ["jobs", "instances", "backfill planned list"])
def test_the_filter_in_a_help_page_works(failed, command):
    [example] = re.findall(r"Such as: (.*)", failed(*command.split(), "--help").stdout)
    failed(*command.split(), *example.split())


def test_a_narrow_plan_says_a_long_detail_once(shell):
    name = "a_job_whose_name_leaves_little_room"
    shell.job(name, schedule(3), "run: 'true'")
    shell.play()
    plan = shell("rerun", "--where", "status:success", "--dry-run", env={"COLUMNS": "80"}).stdout
    assert plan.count("succeeded") == 1
    assert plan.count("as above") == plan.count(f"  {name}@") - 1 > 0


def test_lists_may_follow_an_option(shell):
    shell.job(
        "a", schedule(), "nodes:", *(f"- {{name: {name}, run: echo {name} >> trace}}" for name in "xyz")
    )
    shell.play()
    assert shell.json("rerun", "--only", "x", "z", A, "--dry-run")["changes"][0]["detail"] == "only x, z"


@pytest.mark.sqlite_only
def test_a_repeated_option_drops_nothing(failed):
    def reached(*filters):
        words = [word for text in filters for word in ("--where", text)]
        return failed.json("rerun", *words, "--dry-run", "-m", "x", "--note=x", status=None)["changes"]

    assert reached("job:a", "status:failed") == reached("job:a status:failed") != []
    assert reached("job:报告", "status:failed") == []
    refusals = {
        "backfill start a --biz 2026-01-01 --biz=2026-01-05": "--biz takes one value",
        f"ack {A} -m one --note two": "--note takes one value",
        "stop --where= --where status:waiting -y": "One --where is empty",
        "--home one jobs --home two": "--home takes one value",
        "backfill task add t a --last 1 --last 2": "--last takes one value",
        "jobs --json=1": "--json takes no value",
    }
    for line, refusal in refusals.items():
        assert refusal in failed(*line.split(), status=2).stderr


def test_the_help_of_an_argument_names_no_python_type(shell):
    assert "  [REF...]  An instance id" in shell("rerun", "--help").stdout
    page = shell("backfill", "task", "add", "--help").stdout
    assert page.startswith("Usage: batchdeck backfill task add [OPTIONS] NAME JOB\n")
    assert "<" not in page


def test_import_writes_stopped_jobs_and_overwrites_nothing(shell):
    shell.write("tab", "# backup\n0 3 * * * true\n")
    shell("import", "crontab", "tab", "-y")
    [first] = (shell.path / "jobs").rglob("*.yaml")
    first.write_text(edited := first.read_text() + "# mine\n")
    shell("import", "crontab", "tab", "-y", status=None)
    shell.deploy()
    assert first.read_text() == edited and {job["state"] for job in shell.json("jobs")} == {"stopped"}


def test_the_demo_from_a_wheel_opens_on_an_incident_that_can_be_solved(shell, tmp_path, pytestconfig):
    source = tmp_path / "source"
    shutil.copytree(
        pytestconfig.rootpath, source, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__")
    )
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"],
        cwd=source,
        check=True,
        capture_output=True,
    )
    [wheel] = (source / "dist").iterdir()
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    assert list((tmp_path / "site/batchdeck/styles").glob("*.tcss"))
    demo = tmp_path / "demo"
    shell.env |= {
        "PYTHONPATH": str(tmp_path / "site"),
        "BATCHDECK_HOME": str(demo),
        "BATCHDECK_DATABASE": "postgresql://127.0.0.1:1/x",
    }
    shell("demo", demo, "--no-ui")
    worst = shell.json("triage")[0]
    assert (worst["cause"]["job"], worst["baselines_at_risk"]) == ("load_orders", ["morning-report"])
    orders = demo / "incoming/orders.csv"
    orders.write_text(orders.read_text().replace(",,", ",57.69,"))
    shell("job", "stop", "watch_incoming", "-y")
    shell("rerun", "load_orders@last", "-y")
    shell.drain()
    assert worst["cause"]["biz_date"] in (demo / "reports/revenue.md").read_text()


def test_show_prints_an_empty_script(shell):
    shell.job("a", schedule(3), "nodes: {name: main, python: {file: empty.py}}")
    shell.write("empty.py")
    shell.play()
    assert shell("show", A).stdout.rstrip().endswith("empty.py")
    assert shell("job", "show", "a").stdout.rstrip().endswith("empty.py")
