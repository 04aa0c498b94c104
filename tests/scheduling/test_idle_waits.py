"""A wait in which nothing changes costs looks, and nothing else."""

import threading

import pytest

from batchdeck.engine.checks import Check, CheckPool
from batchdeck.engine.rounds import WaitId
from batchdeck.engine.spawning import in_background
from batchdeck.model.times import MINUTE, SECOND
from batchdeck.model.waits import Look
from batchdeck.operations.changes.instances import Stop
from support.world import refs


def revision(world):
    with world.context.reading() as tx:
        return tx.state.revision


def record_looks(world):
    looked_at = []
    look = world.look
    world.look = lambda target, *rest: looked_at.append(target.words) or look(target, *rest)
    world.restart()
    return looked_at


def start_waiting(world, wait):
    world.daily("x", f"wait_for: {wait}")
    world.deploy()
    world.run_until("2026-03-02T02:01")
    assert world.state("x@last") == "waiting:file"


def test_looks_go_on_without_a_write_until_the_file_arrives(world):
    looked_at = record_looks(world)
    world.looks["in"] = Look(finding="is an empty folder")
    start_waiting(world, "{path: in, timeout: 5h}")
    looked_at.clear()
    before = revision(world)
    world.run_for("10m")
    assert (len(looked_at), revision(world)) == (20, before)
    world.files.add("in")
    world.run_for("30s")
    world.run_for("10s")  # to settle
    assert world.state("x@last") == "success"


@pytest.mark.sqlite_only
def test_looks_and_settling_go_on_after_the_clock_steps_back(world):
    start_waiting(world, "in")
    world.run_for("20m")
    world.files.add("in")
    world.run_for("31s")
    assert world.state("x@last") == "waiting:file"
    world.now -= 10 * MINUTE
    world.run_for("1m")
    assert world.state("x@last") == "success"


def test_looks_end_with_the_wait(world):
    looked_at = record_looks(world)
    start_waiting(world, "in.csv")
    world.act(Stop(refs("x@last")))
    looked_at.clear()
    world.run_for("10m")
    assert looked_at == []


def test_looks_follow_a_deploy(world):
    looked_at = record_looks(world)
    start_waiting(world, "old.csv")
    world.daily("x", "wait_for: new.csv")
    world.deploy()
    looked_at.clear()
    world.run_for("2m")
    assert set(looked_at) == {"new.csv"}


def test_a_look_that_hangs_does_not_keep_the_rest_of_its_sweep_waiting():
    mount_is_back = threading.Event()
    answered = threading.Event()

    def look(target, pending):
        if target == "on a dead mount":
            mount_is_back.wait()
        return Look(target)

    pool = CheckPool(look, answered.set, in_background)
    targets = enumerate(["on a dead mount", "healthy"])
    pool.sweep([Check(key, WaitId(key, 0), 1, target, 0, False, None) for key, target in targets])
    try:
        pool.break_up_stuck_sweeps(2 * SECOND)
        assert answered.wait(30)
        assert [check.target for check in pool.take_news()] == ["healthy"]
    finally:
        mount_is_back.set()
