"""Failures that stay in triage, though a success stands above them or in their place."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.why import why
from support.world import refs


def last(world, job):
    return max(world.rows(f"job:{job}", everything=True), key=lambda row: row.id)


def causes(world):
    return [incident.cause.id for incident in triage(world.context)]


def run(world, request):
    done = world.act(request)
    world.run_for("10m")
    return done


def rerun(world, instance_id, **options):
    return run(world, Rerun(refs(str(instance_id)), **options))


def fail_a_rerun_of_the_child(world, call):
    world.job("child", "run: sleep 1m")
    world.job("middle", "nodes: [{name: inner, job: child}]")
    world.job("parent", f"nodes: [{call}]")
    world.deploy()
    run(world, RunJob("parent"))
    assert not causes(world)
    world.executor.failing.add("child.main")
    child = last(world, "child").id
    rerun(world, child)
    assert last(world, "parent").instance.successful
    assert causes(world) == [child]
    world.executor.failing.clear()
    return child


@pytest.mark.parametrize("call", ["job: child", "job: middle", "job: child, for_each: [a, b]"])
@pytest.mark.parametrize("repaired", ["child", "parent"])
def test_a_failed_rerun_of_a_subjob_is_a_problem_until_it_is_repaired(world, call, repaired):
    fail_a_rerun_of_the_child(world, f"{{name: sub, {call}}}")
    rerun(world, last(world, repaired).id)
    assert not any(incident.cause.job.name == "child" for incident in triage(world.context))


def test_so_is_one_whose_first_failure_its_parent_ignored(world):
    world.executor.failing.add("child.main")
    fail_a_rerun_of_the_child(
        world, "{name: sub, job: child, on_failure: ignore, retries: 1, retry_delay: 1s}"
    )


def test_it_stays_one_when_the_parent_is_mended_without_it(world):
    world.job("child", "run: sleep 1m")
    world.job("parent", "nodes: [{name: sub, job: child}, {name: z, after: sub, run: sleep 1m}]")
    world.deploy()
    world.executor.failing.add("parent.z")
    run(world, RunJob("parent"))
    world.executor.failing = {"child.main"}
    child = last(world, "child").id
    rerun(world, child)
    rerun(world, last(world, "parent").id)
    assert last(world, "parent").instance.successful
    assert causes(world) == [child]


DAILY = 'schedule: "0 1 * * *"'
PAIR = "nodes: [{name: up, run: echo}, {name: w, after: up, run: ls}, {name: down, teardown_of: up, run: ls}]"
BACKFILL = StartBackfill(BackfillSpec("p", Period(biz="2026-03-01")))


def fail_a_slot(world, *failing):
    world.deploy()
    world.executor.failing.update(failing)
    world.run_for("2h")
    world.executor.failing.clear()
    [failed] = causes(world)
    return failed


def remarks(plan):
    return [note for note in plan.notes if "still owes" in note]


@pytest.mark.parametrize("failing", [("p.down",), ("p.w", "p.down")])
def test_an_owed_teardown_outlasts_a_backfill_of_its_slot(world, failing):
    world.job("p", DAILY, PAIR)
    failed = fail_a_slot(world, *failing)
    [remark] = remarks(run(world, BACKFILL))
    assert f"instance {failed} of p, which still owes the teardown down" in remark
    [backfill] = world.rows("kind:backfill")
    assert backfill.instance.standing and backfill.instance.successful
    assert causes(world) == [failed]
    assert "still owes the teardown down" in why(world.context, failed).headline
    assert remarks(world.plan(Rerun(refs(str(backfill.id))))) == [remark]
    assert remarks(world.plan(RunJob("p", biz="2026-03-01"))) == [remark]

    advised = why(world.context, failed).causes[0].remedies[0].request
    assert advised.only == ("down",)
    assert not remarks(run(world, advised))
    assert not causes(world)
    assert world.rows("kind:backfill")[0].instance.standing
    assert not remarks(world.plan(BACKFILL))


@pytest.mark.parametrize("failing", [("child.down",), ("child.w", "child.down")])
def test_so_does_that_of_a_subjob(world, failing):
    world.job("child", PAIR)
    world.job("p", DAILY, "nodes: [{name: sub, job: child}]")
    failed = fail_a_slot(world, *failing)
    child = last(world, "child").id
    [remark] = remarks(run(world, BACKFILL))
    assert "down of child" in remark
    assert causes(world) == [failed]
    advised = why(world.context, failed).causes[0].remedies[0].request
    assert advised == Rerun(refs(str(child)), only=("down",))
    run(world, advised)
    assert not causes(world)


def test_a_backfill_settles_a_failure_that_was_torn_down(world):
    world.job("p", DAILY, PAIR)
    fail_a_slot(world, "p.w")
    assert not remarks(run(world, BACKFILL))
    assert not causes(world)
