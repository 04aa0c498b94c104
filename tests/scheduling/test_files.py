"""When an awaited file counts as having arrived."""

from batchdeck.model.waits import Look
from batchdeck.operations.queries import why


def waiting(world, keys=""):
    world.daily("a", f"wait_for: {{path: f, {keys}}}")
    world.deploy()
    world.run_until("2026-03-02T01:59:59")


def message(world):
    return why.why(world.context, "a@last").headline


def test_a_fresh_local_file_counts_once_it_has_settled(world):
    waiting(world)
    world.looks["f"] = Look("47 rows", changed_at=world.now)
    world.run_for("9s")
    assert message(world) == "waits for the file f, which is still changing"
    world.looks["f"] = Look("200 rows", changed_at=world.now)
    world.run_for("10s")
    assert world.ran() == []
    world.run_for("1s")
    assert world.ran() == ["a"]


def test_an_old_local_file_counts_at_once(world):
    waiting(world)
    world.looks["f"] = Look("rows", changed_at=world.now - 9000)
    world.run_for("1s")
    assert world.ran() == ["a"]


def test_a_remote_file_or_one_from_the_future_needs_two_equal_looks(world):
    world.daily("b", "wait_for: future")
    waiting(world)
    world.looks = {"f": Look("rows"), "future": Look("rows", changed_at=world.now + 3_600_000)}
    world.run_for("10s")
    assert world.ran() == []
    world.run_for("1s")
    assert sorted(world.ran()) == ["a", "b"]


def test_a_file_that_is_there_at_the_deadline_gets_its_time_to_settle(world):
    world.daily("b", "wait_for: {path: growing, timeout: 1s}")
    waiting(world, "timeout: 1s")
    for size in range(40):
        world.looks = {"f": Look("whole"), "growing": Look(size)}
        world.run_for("1s")
    assert (world.state("a@last"), world.state("b@last")) == ("success", "failed:file_timeout")
    assert world.row("b@last").why.endswith("growing, which is still changing")


def test_an_error_shows_until_it_has_gone(world):
    waiting(world)
    world.looks["f"] = Look(finding="cannot be checked: refused")
    world.run_for("1m")
    assert message(world) == "waits for the file f, which cannot be checked: refused"
    del world.looks["f"]
    world.run_for("1m")
    assert message(world) == "waits for the file f"
