"""A run takes its file away and fails later. The next file of that name is no correction."""

import os

import pytest

from batchdeck.engine import file_departures
from batchdeck.model.arrivals import Listing
from batchdeck.operations.changes.instances import Retry, Stop
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.why import why
from support.world import refs

pytestmark = pytest.mark.sqlite_only
LOAD = "{name: load, run: sleep 1m}"
REPORT = "{name: report, after: load, run: work}"
FIRST = refs(1)
FORCED = "--force  # only if no node that it runs reads the file, which is now a newer one"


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


def test_the_rerun_of_what_is_left_is_advised_and_accepted(world):
    take_and_fail(world, nodes(LOAD, REPORT))
    assert ran(world) == ["2 load", "2 report"]
    world.restart()
    assert "fired again" not in why(world.context, "1").headline
    assert advice(world)[0].split()[1] == "rerun"
    assert "--force" not in advice(world)[0]
    assert "has changed" not in " ".join(world.act(Rerun(FIRST)).notes)
    assert ran(world)[2:] == ["1 report"]
    assert world.statuses() == ["success", "success"]


def test_that_rerun_leaves_a_file_that_has_yet_to_fire_to_a_new_instance(world):
    take_and_fail(world, nodes(LOAD, REPORT))
    world.act(Rerun(FIRST))
    assert ran(world) == ["1 report", "2 load", "2 report"]


@pytest.mark.parametrize("choice", [{"start": "first"}, {"start": "load"}, {"only": ("load",)}])
def test_a_rerun_that_would_read_the_next_file_is_refused(world, choice):
    take_and_fail(world, nodes(LOAD, REPORT))
    ran(world)
    [refusal] = world.plan(Rerun(FIRST, **choice)).refused
    assert "its file has fired again as instance 2" in refusal.reason


@pytest.mark.parametrize("delay", ["42s", "5m"])
def test_its_retries_go_on(world, delay):
    retried = f"{{name: report, after: load, run: work, retries: 1, retry_delay: {delay}}}"
    take_and_fail(world, nodes(LOAD, retried))
    assert sorted(ran(world, "10m")) == ["1 report", "2 load", "2 report"]
    assert world.statuses() == ["success", "success"]


def test_a_halted_run_is_retried(world):
    take_and_fail(world, nodes(LOAD, "{name: report, after: load, run: work, on_failure: suspend}"))
    ran(world)
    assert advice(world)[0].split()[1] == "retry"
    world.act(Retry(FIRST))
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
    assert world.plan(Rerun(FIRST, start="first")).refused
    world.act(Rerun(refs(rerun_id)))
    assert [one.split()[1] for one in ran(world)] == ["load", "report", "report"]


def test_a_node_beside_the_one_that_took_the_file_may_read_it(world):
    take_and_fail(world, nodes(LOAD, "{name: tell, after: load, run: work}", "{name: report, run: work}"))
    ran(world)
    assert world.plan(Rerun(FIRST)).refused


def test_a_file_that_went_after_the_success_may_have_been_corrected(world):
    start_loading(world, nodes(LOAD, REPORT))
    world.run_for("1m")
    remove(world)
    deliver_again(world)
    ran(world)
    assert world.plan(Rerun(FIRST)).refused
    assert advice(world)[0].split()[1] == "ack"
    assert advice(world)[-1].endswith(FORCED)
    world.act(Rerun(FIRST, force=True))
    assert ran(world)[2:] == ["1 report"]


def test_a_look_that_fails_is_no_evidence(world, monkeypatch):
    monkeypatch.setattr(file_departures, "find_file", lambda *_: Listing(error="no route"))
    take_and_fail(world, nodes(LOAD, REPORT))
    ran(world)
    assert advice(world)[-1].endswith(FORCED)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_look_that_hangs_does_not_cost_the_success(world, monkeypatch, is_stopped):
    monkeypatch.setattr(file_departures.FileDepartures, "_look", lambda *_: None)
    start_loading(world, nodes(LOAD, REPORT))
    [load] = world.executor.started
    world.run_for(f"{(load.ends_at - world.now) // 1000 + 1}s")
    assert world.ran("{0.node}") == ["load"]
    if is_stopped:
        world.act(Stop(FIRST))
    world.run_for("5s")
    assert world.nodes(1)["load"] == "success"


def test_a_parent_goes_on_once_the_subjob_that_took_the_file_is_repaired(world):
    world.job("child", nodes(LOAD, REPORT))
    take_and_fail(world, nodes("{name: call, job: child}", "{name: tell, after: call, run: work}"))
    ran(world)
    world.act(Rerun(refs(2)))
    ran(world)
    world.act(Rerun(FIRST))
    assert ran(world)[3:] == ["2 report", "1 tell"]


def test_the_forced_rerun_that_is_advised_heeds_a_wait_that_was_added_since(world):
    start_loading(world, nodes(LOAD, REPORT))
    world.run_for("1m")
    deliver_again(world)
    ran(world)
    world.job("x", 'trigger: {file: "drop/*.csv"}', "wait_for: {path: flag}", nodes(LOAD, REPORT))
    world.deploy()
    assert "--wait-for-files --force" in advice(world)[-1]
