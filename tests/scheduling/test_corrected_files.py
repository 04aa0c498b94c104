"""A file fails to load and is corrected. It is then loaded once and in full, whatever comes first."""

import os

import pytest

from batchdeck.operations.changes.instances import Continue, Retry, Stop
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.nodes import RetryNode, SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.queries.group_commands import commands_for
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.triage_groups import grouped
from batchdeck.operations.queries.why import why
from support.world import refs

sqlite_only = pytest.mark.sqlite_only
LOAD = "nodes: [{name: load, run: work}]"
CHECK_AND_LOAD = "nodes: [{name: check, run: work}, {name: load, after: check, run: work}]"
SUSPENDING = "nodes: [{name: load, run: work, on_failure: suspend}, {name: tell, after: load, run: work}]"
CALL = "nodes: [{name: call, job: child}]"
FIRST = refs(1)
FIRED_AGAIN = "its file has fired again as instance 2"


def put(world, text, name="a.csv"):
    path = world.home.root / "drop" / name
    path.write_text(text)
    os.utime(path, ns=(world.now * 1_000_000,) * 2)


def fail_on(world, *parts, every="30s", names=("a.csv",)):
    (world.home.root / "drop").mkdir()
    world.job("x", f'trigger: {{file: "drop/*.csv", every: {every}}}', *parts)
    world.deploy()
    world.executor.failing = {"x.load", "child.load"}
    for name in names:
        put(world, "bad", name)
    world.run_for("1m")
    world.executor.failing.clear()
    world.executor.started.clear()


def ran(world, within="3m"):
    world.run_for(within)
    return world.ran("{0.instance_id} {0.node}")


def notes(plan):
    return " ".join(plan.notes)


def advice(world, ref="1"):
    return [command.split("  #")[0].split()[1] for command in why(world.context, ref).causes[0].commands]


def test_once_it_has_fired_again_a_rerun_needs_force(world):
    fail_on(world, LOAD)
    put(world, "corrected")
    assert ran(world) == ["2 load"]

    [refusal] = world.plan(Rerun(FIRST)).refused
    assert refusal.reason == f"{FIRED_AGAIN}, so this could load it twice; --force overrides that"
    assert why(world.context, "1").headline.startswith(FIRED_AGAIN)
    assert advice(world) == ["ack", "succeed"]
    [incident] = triage(world.context)
    assert incident.cause.why.startswith(FIRED_AGAIN)

    forced = world.act(Rerun(FIRST, force=True))
    assert "--force passes instance 2, which loads a file of the same name." in forced.notes
    assert ran(world) == ["2 load", "1 load"]


@sqlite_only
def test_triage_sets_apart_those_whose_files_have_fired_again(world):
    names = ["a.csv", "b.csv", "c.csv", "d.csv"]
    fail_on(world, "run: echo no such column; exit 1", names=names)
    world.job("x", 'trigger: {file: "drop/*.csv"}')
    world.deploy()
    for name in names[:2]:
        put(world, "corrected", name)
    world.run_for("1m")
    groups = grouped(triage(world.context))
    commands = {
        command.split()[1]: group
        for command, group in zip(commands_for(world.context, groups), groups, strict=True)
    }
    assert {member.cause.id for member in commands["rerun"].members} == {3, 4}
    assert {member.cause.id for member in commands["ack"].members} == {1, 2}
    assert commands["ack"].why == "their files have fired again; no such column"


@sqlite_only
@pytest.mark.parametrize("every", ["2s", "30s"])
@pytest.mark.parametrize(("guard", "force"), [("always", False), ("never", True)])
def test_a_rerun_that_comes_first_stands_for_the_new_contents(world, every, guard, force):
    fail_on(world, LOAD, f"rerun: {guard}", every=every)
    put(world, "corrected")
    assert "has changed" not in notes(world.do(Rerun(FIRST, force=force)))
    assert ran(world) == ["1 load"]
    world.restart()
    assert ran(world) == ["1 load"]


@sqlite_only
def test_a_file_fires_after_all_if_the_rerun_that_it_was_left_to_is_withdrawn(world):
    fail_on(world, LOAD)
    world.job("x", 'trigger: {file: "drop/*.csv"}', LOAD, "confirm: true")
    world.deploy()
    rerun = world.act(Rerun(FIRST))
    put(world, "corrected")
    world.run_for("3m")
    assert world.statuses() == ["waiting"]
    world.act(Undo(rerun.audit_id))
    world.run_for("1m")
    assert world.statuses() == ["failed", "waiting"]


@sqlite_only
@pytest.mark.parametrize("choice", [{}, {"only": ("check",)}, {"start": "first", "skip": ("check",)}])
def test_a_rerun_of_some_nodes_leaves_the_new_contents_to_a_new_instance(world, choice):
    fail_on(world, CHECK_AND_LOAD)
    put(world, "corrected")
    assert "has changed, this rerun fails without starting" in notes(world.act(Rerun(FIRST, **choice)))
    assert world.state(1) == "failed:file_changed"
    assert ran(world) == ["2 check", "2 load"]
    assert advice(world)[:2] == ["ack", "succeed"]


@sqlite_only
def test_until_they_fire_the_advice_is_a_rerun_from_first(world):
    fail_on(world, CHECK_AND_LOAD)
    put(world, "corrected")
    world.act(Rerun(FIRST))
    assert "--from first" in why(world.context, "1").causes[0].commands[0]
    world.act(Rerun(FIRST, start="first"))
    assert ran(world) == ["1 check", "1 load"]


@sqlite_only
@pytest.mark.parametrize("is_gone", [False, True])
def test_a_rerun_keeps_its_nodes_if_the_file_is_the_same_or_gone(world, is_gone):
    fail_on(world, CHECK_AND_LOAD)
    if is_gone:
        (world.home.root / "drop" / "a.csv").unlink()
    world.act(Rerun(FIRST))
    assert ran(world) == ["1 load"]


@sqlite_only
def test_a_rerun_of_some_nodes_does_not_start_if_its_file_fired_while_it_waited(world):
    fail_on(world, CHECK_AND_LOAD, "lock: db")
    world.job("holder", "lock: db", "run: sleep 2m")
    world.deploy()
    world.act(RunJob("holder"))
    world.act(Rerun(FIRST))
    put(world, "corrected")
    assert ran(world, "5m") == ["2 main", "3 check", "3 load"]
    assert world.state(1) == "failed:file_changed"


@sqlite_only
def test_a_forced_rerun_of_some_nodes_does_not_swallow_the_new_contents(world):
    fail_on(world, CHECK_AND_LOAD)
    put(world, "corrected")
    assert "this rerun runs on the new contents" in notes(world.act(Rerun(FIRST, force=True)))
    assert ran(world) == ["1 load", "2 check", "2 load"]


@sqlite_only
def test_a_halted_run_does_not_go_on_once_its_file_has_fired_again(world):
    fail_on(world, SUSPENDING)
    put(world, "corrected")
    assert ran(world) == ["2 load", "2 tell"]
    for request in Retry(FIRST), RetryNode(FIRST, ("load",)), Continue(FIRST), SucceedNode(FIRST, ("load",)):
        [refusal] = world.plan(request).refused
        assert FIRED_AGAIN in refusal.reason
    assert advice(world) == ["stop", "succeed"]
    world.act(Retry(FIRST, force=True))
    assert ran(world)[2:] == ["1 load", "1 tell"]


@sqlite_only
def test_the_advice_for_a_halted_run_frees_the_lock_that_its_heir_needs(world):
    fail_on(world, SUSPENDING, "lock: ledger")
    put(world, "corrected")
    assert ran(world) == []
    assert advice(world, "2") == ["stop", "succeed"]
    world.act(Stop(FIRST))
    assert ran(world) == ["2 load", "2 tell"]


@sqlite_only
def test_a_retry_runs_on_the_same_contents(world):
    fail_on(world, SUSPENDING)
    world.act(Retry(FIRST))
    assert ran(world) == ["1 load", "1 tell"]


@sqlite_only
def test_a_retry_that_comes_first_leaves_new_contents_alone(world):
    fail_on(world, SUSPENDING)
    put(world, "corrected")
    world.act(Retry(FIRST))
    assert why(world.context, "1").headline == "load: not retried: its file has changed since the run began"
    assert advice(world) == ["stop"]
    assert ran(world) == ["2 load", "2 tell"]


@sqlite_only
@pytest.mark.parametrize("every", ["2s", "55s"])
def test_an_automatic_retry_leaves_new_contents_alone(world, every):
    fail_on(world, "nodes: [{name: load, run: work, retries: 3, retry_delay: 90s}]", every=every)
    put(world, "corrected")
    assert ran(world, "10m") == ["2 load"]
    assert world.statuses() == ["failed", "success"]


@sqlite_only
def test_undo_needs_force_to_ask_for_a_rerun_again(world):
    fail_on(world, LOAD)
    withdrawn = world.do(Undo(world.do(Rerun(FIRST)).audit_id))
    put(world, "corrected")
    assert ran(world) == ["2 load"]
    [refusal] = world.plan(Undo(withdrawn.audit_id)).refused
    assert FIRED_AGAIN in refusal.reason
    world.act(Undo(withdrawn.audit_id, force=True))
    assert ran(world) == ["2 load", "1 load"]


@sqlite_only
@pytest.mark.parametrize(
    ("child", "rerun_id", "expected"),
    [
        (LOAD, 1, ["2 load"]),
        (LOAD, 2, ["4 load"]),
        (CHECK_AND_LOAD, 1, ["4 check", "4 load"]),
    ],
)
def test_the_same_holds_if_a_subjob_loads_it(world, child, rerun_id, expected):
    world.job("child", child)
    fail_on(world, CALL)
    put(world, "corrected")
    world.act(Rerun(refs(rerun_id)))
    assert ran(world) == expected
    if expected != ["2 load"]:
        assert all(world.plan(Rerun(refs(key))).refused for key in (1, 2))


@sqlite_only
def test_a_teardown_is_rerun_whatever_became_of_the_file(world):
    pair = "nodes: [{name: up, run: work}, {name: load, teardown_of: up, run: work}]"
    fail_on(world, pair)
    put(world, "corrected")
    assert ran(world) == ["2 up", "2 load"]
    world.act(Rerun(FIRST, only=("load",)))
    assert ran(world)[2:] == ["1 load"]
