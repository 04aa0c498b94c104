"""Failures that stay in triage, though a success stands above them or in their place."""

import pytest

from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.triage import triage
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
