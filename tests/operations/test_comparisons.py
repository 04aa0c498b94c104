"""What changed since a job last worked."""

import os
from dataclasses import replace

import pytest

from batchdeck.model.people import Role
from batchdeck.model.waits import Look, Size
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.nodes import SucceedNode
from batchdeck.operations.changes.people import AddUser
from batchdeck.operations.changes.rerun_params import ParamsChoice
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.queries.comparisons.comparing import diff
from batchdeck.operations.queries.comparisons.wording import opening, sections
from batchdeck.operations.queries.deploy_history import show_deploy
from batchdeck.operations.queries.why import why
from batchdeck.store import state
from batchdeck.store.people import User
from support.shell import gate_words, schedule
from support.world import refs

sqlite_only = pytest.mark.sqlite_only


def compared(world, ref, context=None):
    return diff(context or world.context, ref)[1]


def summary(world, ref, context=None):
    return [line for changes in why(context or world.context, ref).changes for line in changes.lines]


def deploy(world, note):
    world.do(Deploy.of_files(world.context, None), note)


@sqlite_only
@pytest.mark.parametrize("later_command", ["exit 1", "exit 2"])
def test_a_change_that_no_file_shows_is_named(world, later_command):
    world.daily("x", "run: exit 1")
    of_files = Deploy.of_files(world.context)
    file = of_files.project.jobs["x"]
    as_of_old = replace(
        file.job, nodes=(replace(file.job.nodes[0], shell="/bin/sh -e", config={"run": "true"}),)
    )
    project = replace(of_files.project, jobs={"x": replace(file, job=as_of_old)}, basis="another release")
    world.do(Deploy(project))
    world.run_until("2026-03-02T12:00")
    world.daily("x", f"run: {later_command}")
    world.deploy()
    world.run_until("2026-03-03T12:00")

    assert "Deployed shell: /bin/sh -e -> bash -euo pipefail" in summary(world, "x@last")
    for found in compared(world, "x@last").to_json(), show_deploy(world.context, 2, None).to_json():
        lines = found["diffs"][-1]["diff"].splitlines()
        assert {"-shell: /bin/sh -e", "+shell: bash -euo pipefail"} <= set(lines)
        assert ("-config.run: true" in lines) == (later_command == "exit 1")


def test_every_kind_of_change_shows_and_the_likeliest_cause_leads(world):
    rest = ["depends_on: up", "wait_for: {path: 'in/${yyyymmdd}.csv'}"]
    world.daily("up", "run: output rows=1000; output steady=1; output batch=41")
    world.daily(
        "x", *rest, "params: {rate: '0.19', dt: $bizdate}", "run: sleep 1m; echo read 17 rows at 02:00"
    )
    world.looks["in/20260301.csv"] = Look("one", changed_at=0, size=Size(5000, 1))
    world.looks["in/20260302.csv"] = Look("other", changed_at=0, size=Size(0, 1))
    world.deploy()
    world.run_until("2026-03-02T12:00")
    assert "no earlier success" in opening(compared(world, "x@2026-03-02"))

    world.daily("up", "run: output rows=0; output steady=1; output batch=42")
    command = "run: sleep 9m; echo read 0 rows at 02:09; echo nothing to divide by; exit 1"
    world.daily("x", *rest, "params: {rate: '0.02', dt: $bizdate}", command)
    deploy(world, "lower rate")
    world.run_until("2026-03-03T12:00")

    assert summary(world, "x@last") == [
        'Deploy 2 by ada: "lower rate"',
        "Parameter rate: 0.19 -> 0.02",
        "File in/20260302.csv: 5,000 bytes -> 0 bytes",
        "Output up.main.rows: 1000 -> 0",
        "Duration of main: 1m -> 9m",
    ]
    found = compared(world, "x@last").to_json()
    assert found["deploys"][0]["revert"] == "batchdeck deploy --revert 2"
    assert "+params: {rate: '0.02'" in found["diffs"][0]["diff"]
    assert [output["name"] for output in found["outputs"]] == ["up.main.rows", "up.main.batch"]
    assert found["new_log_lines"][0]["lines"] == ["nothing to divide by"]

    # The run keeps what it was given, whatever becomes of its upstream.
    world.daily("up", "run: output rows=7")
    world.deploy()
    world.act(Rerun(refs("up@2026-03-02", "up@2026-03-03")))
    assert compared(world, "x@last").to_json()["outputs"] == found["outputs"]

    # An earlier run of the same slot counts, with its own durations.
    world.act(Rerun(refs("x@2026-03-02"), params=ParamsChoice.LATEST))
    world.run_for("5m")
    rerun = compared(world, "x@2026-03-02")
    assert rerun.success.name == "x@2026-03-02T02:00 run 1"
    assert "Duration of main: 1m -> 5m so far" in summary(world, "x@2026-03-02")
    assert rerun.file.after.words == "not there at present"

    with world.transactions.write() as tx:
        state.update(tx.db, tx.state, upgraded_at=tx.now)
    assert compared(world, "x@last").outputs is None


@sqlite_only
def test_only_a_real_success_counts(world):
    nodes = "nodes: [{name: a, run: echo hi, on_failure: suspend}]"
    world.daily("x", nodes, cron="0 2 * * 1,3,4,5")
    world.deploy()
    world.run_until("2026-03-03T12:00")  # a success, and then a dry run
    world.act(RunTest("x", biz="yesterday"))
    world.executor.failing.add("x")
    world.run_until("2026-03-04T12:00")
    world.act(Succeed(refs("x@last")))
    world.run_until("2026-03-05T12:00")
    world.act(SucceedNode(refs("x@last"), ("a",)))
    world.act(Rerun(refs("x@2026-03-03")))
    world.run_until("2026-03-06T12:00")
    assert compared(world, "x@last").success.name == "x@2026-03-02T02:00"
    assert summary(world, "x@last") == []

    world.home.log_of(1).unlink()
    assert [new.log_is_gone for new in compared(world, "x@last").logs] == [True]


@sqlite_only
def test_a_later_success_is_used_only_for_want_of_an_earlier_one(world):
    world.daily("x", "run: exit 1")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.daily("x", "run: work")
    world.deploy()
    world.run_until("2026-03-03T12:00")
    comparison = compared(world, "x@2026-03-02")
    assert comparison.success_is_later and comparison.diffs and not comparison.deploys
    assert summary(world, "x@2026-03-02") == []


@sqlite_only
def test_renames_and_projects_hide_and_invent_nothing(world):
    world.daily("pay", "project: payroll", "run: output total=100")
    world.daily("up", "project: sales", "run: output rows=5")
    world.daily("x", "project: sales", "depends_on: [up, pay]", "run: echo fine")
    world.deploy()
    world.do(AddUser(User("kim", Role.OPERATOR, ["sales"], "key")))
    world.run_until("2026-03-02T12:00")
    for name in ("up", "x"):
        (world.home.root / "jobs" / f"{name}.yaml").unlink()
    world.daily("pay", "project: payroll", "run: output total=999")
    world.daily("source", "renamed_from: up", "project: sales", "run: output rows=5")
    world.daily(
        "y", "renamed_from: x", "project: sales", "depends_on: [source, pay]", "run: echo new; exit 1"
    )
    world.deploy()
    assert compared(world, "y@2026-03-03").outputs == []  # it still waits
    world.run_until("2026-03-03T12:00")

    assert [change.name for change in compared(world, "y@last").outputs] == ["pay.main.total"]
    kim = world.as_user("kim")
    assert "999" not in str(compared(world, "y@last", kim).to_json())
    world.act(RunTest("y", biz="yesterday"))
    [test] = world.rows("kind:test")
    assert compared(world, test.id).logs and not compared(world, test.id, kim).logs


@sqlite_only
def test_a_parent_shows_what_changed_in_its_subjob(world):
    world.job("child", "run: echo ok")
    world.daily("top", "params: {dt: $bizdate}", "nodes: [{name: call, job: child}]")
    world.daily("report", "depends_on: top")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.act(RunJob("child"))
    world.job("child", "run: echo broken; exit 1")
    deploy(world, "tidy up")
    world.run_until("2026-03-03T12:00")
    assert summary(world, "report@last") == ['Subjob child: Deploy 2 by ada: "tidy up"']
    assert "child: Definition" in [section.title for section in sections(compared(world, "top@last"), None)]


@sqlite_only
def test_a_reverted_deploy_is_not_offered_again_and_a_renamed_node_keeps_its_lines(world):
    world.daily("x", "run: echo started")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.daily("x", "nodes: [{name: load, run: echo started; echo broken; exit 1}]")
    world.deploy()
    world.run_until("2026-03-03T12:00")
    world.do(RevertDeploy.of(world.context, 2))
    comparison = compared(world, "x@last")
    assert [(deploy.taken_back_by, deploy.revert_command) for deploy in comparison.deploys] == [(3, None)]
    assert comparison.logs[0].lines == ["broken"]
    assert summary(world, "x@2026-03-04") == []


@sqlite_only
def test_a_renamed_job_keeps_the_lines_that_have_its_old_name(world):
    world.daily("ods_sales", "run: echo delete from ods_sales; echo ods_sales is done")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    (world.home.root / "jobs" / "ods_sales.yaml").unlink()
    run = "run: echo delete from ods_sales; echo daily_ods_sales is done; echo broken; exit 1"
    world.daily("daily_ods_sales", "renamed_from: ods_sales", run)
    world.deploy()
    world.run_until("2026-03-03T12:00")
    assert compared(world, "daily_ods_sales@last").logs[0].lines == ["broken"]


@sqlite_only
def test_a_changed_connection_names_its_deploy(world):
    world.settings("connections: {db: 'sqlite:///old.db'}")
    world.daily("x", "nodes: [{name: a, sql: {query: select 1, connection: db}}]")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.settings("connections: {db: 'sqlite:///new.db'}")
    world.deploy()
    assert summary(world, "x@2026-03-03") == ["Deploy 2 by ada, which changed the connection db"]


@sqlite_only
def test_a_script_that_was_edited_with_no_deploy(shell):
    shell.write("secrets.env", "TOKEN=hunter2-long\n", mode=0o600)
    shell.write("bin/load", "#!/bin/sh\necho loaded  # hunter2-long\n", mode=0o755)
    shell.write("bin/keys.sh", "PASSWORD=old-word\n")
    shell.write("in/a.csv", "1,2\n")
    command = 'run: cd bin && . ./keys.sh && date +%N > made.sql && "./load"'
    shell.job("x", "wait_for: {path: in, settle: 0s}", schedule(), command)
    shell.play()
    shell.write("bin/load", "#!/bin/sh\necho no such table; exit 1  # hunter2-long\n", mode=0o755)
    shell.write("bin/keys.sh", "PASSWORD=new-word\n")
    shell.write("in/a.csv", "")
    shell("rerun", "x@last", "-y")
    shell.drain()

    said = shell("diff", "x@last").stdout
    assert "+echo no such table; exit 1" in said and "bin/keys.sh  was edited" in said
    assert "in: 4 bytes" in said and "in: 0 bytes at present" in said
    assert not any(text in said for text in ("hunter2", "new-word", "made.sql"))
    assert "bin/load was edited, with no deploy." in shell("why", "x@last").stdout

    key = shell.write("kim.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==")
    line = shell("user", "add", "kim", "--role", "admin", "--key", key, "-y").stdout
    at_gate = shell(*gate_words(line), env={"SSH_ORIGINAL_COMMAND": "diff x@last"}).stdout
    assert "bin/load" in at_gate and "+echo" not in at_gate

    unused, used = (shell.path / ".batchdeck/scripts").iterdir()
    os.utime(unused, (0, 0))
    shell("cleanup", "-y")
    assert used.exists() and not unused.exists()


@sqlite_only
def test_new_log_lines_are_masked_as_an_error_is(world):
    world.daily("x", "run: echo hello")
    world.deploy()
    world.run_for("3h")
    world.daily("x", "run: echo using token=hunter2; exit 1")
    world.deploy()
    world.run_for("24h")
    [new] = compared(world, "x@last").logs
    assert "using token=***" in new.lines
