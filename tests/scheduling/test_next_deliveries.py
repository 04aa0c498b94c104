"""A run takes its file away and fails later. Only a person can tell the next delivery from a correction."""

import os

import pytest

from batchdeck.operations.changes.instances import Retry
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.why import why
from support.world import refs

pytestmark = pytest.mark.sqlite_only
LOAD = "{name: load, run: sleep 1m}"
REPORT = "{name: report, after: load, run: work}"
FIRST = refs(1)
FORCED = "--force  # finishes this delivery, but loads the newer file twice if a node left to run reads it"


def nodes(*each):
    return f"nodes: [{', '.join(each)}]"


def put(world, text):
    path = world.home.root / "drop" / "a.csv"
    path.write_text(text)
    os.utime(path, ns=(world.now * 1_000_000,) * 2)


def remove(world):
    (world.home.root / "drop" / "a.csv").unlink()


def start_loading(world, *parts):
    (world.home.root / "drop").mkdir()
    world.job("x", 'trigger: {file: "drop/*.csv", every: 5s}', *parts)
    world.deploy()
    world.executor.failing = {"x.report", "child.report"}
    put(world, "first")
    world.run_for("40s")


def deliver_again(world):
    world.run_for("1m")
    world.executor.failing.clear()
    world.executor.started.clear()
    put(world, "the second")


def take_and_fail(world, *parts):
    start_loading(world, *parts)
    remove(world)
    deliver_again(world)


def ran(world, within="3m"):
    world.run_for(within)
    return world.ran("{0.instance_id} {0.node}")


def advice(world):
    return why(world.context, "1").causes[0].commands


def test_what_is_left_runs_only_with_force_which_why_offers(world):
    take_and_fail(world, nodes(LOAD, REPORT))
    assert ran(world) == ["2 load", "2 report"]
    assert "its file has fired again as instance 2" in world.plan(Rerun(FIRST)).refused[0].reason
    assert "fired again as instance 2" in why(world.context, "1").headline
    assert advice(world)[-1].endswith(FORCED)
    world.act(Rerun(FIRST, force=True))
    assert ran(world)[2:] == ["1 report"]
    assert world.statuses() == ["success", "success"]


def test_why_offers_that_before_the_next_file_has_fired_too(world):
    take_and_fail(world, nodes(LOAD, REPORT))
    world.act(Rerun(FIRST))
    assert (world.state(1), len(world.statuses())) == ("failed:file_changed", 1)
    assert advice(world)[-1].endswith(FORCED)
    world.act(Rerun(FIRST, force=True))
    assert ran(world) == ["1 report", "2 load", "2 report"]


@pytest.mark.parametrize("delay", ["42s", "5m"])
def test_it_gets_no_retry_by_itself(world, delay):
    retried = f"{{name: report, after: load, run: work, retries: 1, retry_delay: {delay}}}"
    take_and_fail(world, nodes(LOAD, retried))
    assert ran(world, "10m") == ["2 load", "2 report"]
    assert world.statuses() == ["failed", "success"]
    assert advice(world)[-1].endswith(FORCED)


def test_a_halted_run_is_retried_with_force(world):
    take_and_fail(world, nodes(LOAD, "{name: report, after: load, run: work, on_failure: suspend}"))
    ran(world)
    assert world.plan(Retry(FIRST)).refused
    assert advice(world)[-1] == f"batchdeck retry 1 {FORCED}"
    world.act(Retry(FIRST, force=True))
    assert ran(world)[2:] == ["1 report"]


@pytest.mark.parametrize(
    ("parent", "child", "rerun_id"),
    [
        (nodes("{name: load, job: child}", REPORT), nodes(LOAD), 1),
        (nodes(LOAD, "{name: call, after: load, job: child}"), nodes("{name: report, run: work}"), 1),
        (nodes("{name: call, job: child}"), nodes(LOAD, REPORT), 1),
        (nodes("{name: call, job: child}"), nodes(LOAD, REPORT), 2),
    ],
)
def test_the_same_holds_across_a_subjob(world, parent, child, rerun_id):
    world.job("child", child)
    take_and_fail(world, parent)
    ran(world)
    assert world.plan(Rerun(refs(rerun_id))).refused
    assert advice(world)[-1].endswith(FORCED)
    world.act(Rerun(refs(rerun_id), force=True))
    assert [one.split()[1] for one in ran(world)] == ["load", "report", "report"]


def test_the_rerun_of_the_child_that_took_the_file_is_refused(world):
    world.job("child", nodes(LOAD))
    take_and_fail(world, nodes("{name: load, job: child}", REPORT))
    ran(world)
    assert "its file has fired again" in world.plan(Rerun(refs(2))).refused[0].reason


def test_the_forced_rerun_that_is_advised_heeds_a_wait_that_was_added_since(world):
    start_loading(world, nodes(LOAD, REPORT))
    world.run_for("1m")
    deliver_again(world)
    ran(world)
    world.job("x", 'trigger: {file: "drop/*.csv"}', "wait_for: {path: flag}", nodes(LOAD, REPORT))
    world.deploy()
    assert "--wait-for-files --force" in advice(world)[-1]


def test_nor_does_it_load_again_after_a_deploy_has_added_a_node(world):
    take_and_fail(world, nodes(LOAD, REPORT))
    ran(world)
    tell = "{name: tell, after: report, run: work}"
    world.job("x", 'trigger: {file: "drop/*.csv"}', nodes(LOAD, REPORT, tell))
    world.deploy()
    assert advice(world)[-1].endswith(f"--only report,tell {FORCED}")
    world.act(Rerun(FIRST, only=("report", "tell"), force=True))
    assert ran(world)[2:] == ["1 report", "1 tell"]
    assert world.state(1) == "success"


def test_no_force_is_offered_if_only_a_teardown_has_succeeded(world):
    take_and_fail(world, nodes("{name: report, run: work}", "{name: tidy, teardown_of: report, run: work}"))
    ran(world)
    assert [command.split()[1] for command in advice(world)] == ["ack", "succeed"]
