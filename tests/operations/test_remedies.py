import pytest

from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.instances import Freeze, Stop, Unfreeze
from batchdeck.operations.changes.job_states import PauseJobs, StopJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import why
from support.world import refs

PAY = "pay@2026-03-02T02:00"
FILE = "wait_for: {path: /in/x, timeout: 30m}"


def advice(world, ref=PAY):
    """The commands for its only root cause, each of which must be accepted."""
    [cause] = why.why(world.context, ref).causes
    for remedy in cause.remedies:
        plan = world.plan(remedy.request)
        assert plan.changes and not plan.refused, remedy.command()
    return [command.removeprefix("batchdeck ") for command in cause.commands]


def test_a_payment_that_never_ran_is_not_forced_past_its_failed_upstream(world):
    world.daily("check", "run: exit 1")
    world.daily("pay", "depends_on: check", "rerun: never")
    world.deploy()
    world.run_for("3h")
    world.act(Stop(refs(PAY)))
    assert advice(world) == [f"rerun {PAY}", f"succeed {PAY}"]
    world.act(why.why(world.context, PAY).causes[0].remedies[0].request)
    assert (world.state(PAY), world.ran()) == ("waiting:upstream", ["check"])


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["run: exit 1"], ["rerun {}", "succeed {}"]),
        (["run: exit 1", "rerun: never"], ["rerun {} --force", "succeed {}"]),
        (["confirm: true"], ["confirm {}"]),
        (["wait_for: /in/x"], ["rerun {} --force  # or deliver /in/x"]),
        ([FILE, "rerun: never"], ["rerun {}", "rerun {} --ignore-files  # runs without the file"]),
        (["nodes: {name: a, run: exit 1, on_failure: suspend}"], ["retry {}", "continue {}", "succeed {}"]),
    ],
)
def test_each_trouble_has_its_commands(world, parts, expected):
    world.daily("pay", *parts)
    world.deploy()
    world.run_for("3h")
    assert advice(world) == [command.format(PAY) for command in expected]


def test_a_paused_engine_and_job_are_resumed(world):
    world.daily("pay")
    world.deploy()
    world.act(PauseJobs(JobTargets(("pay",))))
    world.act(PauseEngine())
    world.run_for("3h")
    assert advice(world) == ["engine resume", "job resume pay"]


@pytest.mark.parametrize(("hour", "backfill"), [(1, ["backfill start up --slots 2026-03-02"]), (10, [])])
def test_a_stopped_upstream_is_backfilled_only_once_its_slot_has_passed(world, hour, backfill):
    world.daily("up", cron=f"0 {hour} * * *")
    world.daily("pay", "depends_on: up")
    world.deploy()
    world.act(StopJobs(JobTargets(("up",))))
    world.run_for("3h")
    assert advice(world) == [
        "job start up",
        *backfill,
        f"rerun {PAY} --force",
        f"rerun {PAY}",
        f"succeed {PAY}",
    ]


def test_a_stale_result_is_rerun_or_acknowledged(world):
    world.daily("up")
    world.daily("pay", "depends_on: up", "rerun: if_failed")
    world.deploy()
    world.run_for("3h")
    world.act(Rerun(refs("up@last")))
    assert advice(world) == [f"rerun {PAY} --force", f"ack {PAY}"]
    world.act(Ack(refs(PAY)))
    assert not why.why(world.context, PAY).causes


def test_the_advice_for_a_paused_group_leaves_other_pauses_alone(world):
    world.settings("resource_groups: {other: 1}")
    world.daily("pay")
    world.deploy()
    for group in ("default", "other"):
        world.act(PauseEngine(group))
    world.run_for("3h")
    assert world.row(PAY).why == "the engine is paused for group default"
    assert advice(world) == ["engine resume --group default"]
    assert "resumes default, other" in world.plan(ResumeEngine()).changes[0].detail


def test_unfreezing_does_not_promise_a_start_that_another_blocker_prevents(world):
    world.daily("pay", "confirm: true")
    world.deploy()
    world.act(Freeze(refs(PAY)))
    world.run_for("3h")
    [change] = world.act(Unfreeze(refs(PAY), run=True)).changes
    assert change.detail == "it is due; waits for an operator to confirm it"
    assert world.state(PAY) == "waiting:confirm"


def test_a_payment_that_has_run_is_not_forced_past_an_upstream_that_has_since_failed(world):
    world.daily("check")
    world.daily("pay", "depends_on: check", "rerun: never", "run: exit 1")
    world.deploy()
    world.run_for("3h")
    world.executor.failing = {"check"}
    world.act(Rerun(refs("check@last")))
    assert advice(world) == [
        "rerun check@2026-03-02T02:00  # its upstream must succeed first",
        f"succeed {PAY}",
    ]
    [effect] = world.plan(Rerun(refs(PAY), force=True)).effects
    assert effect.text == "Starts without 1 instance: check@2026-03-02T02:00"


def test_the_rerun_of_a_stale_result_leaves_out_a_guarded_job_below_it(world):
    world.daily("up")
    world.daily("mid", "depends_on: up")
    world.daily("pay", "depends_on: mid", "rerun: never")
    world.deploy()
    world.run_for("3h")
    world.act(Rerun(refs("up@last")))
    assert advice(world, "mid@last")[0].endswith(f"--downstream --except {world.row(PAY).id}")
