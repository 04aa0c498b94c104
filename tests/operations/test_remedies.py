from dataclasses import replace

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Ack, Release
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.freezes import Freeze, Unfreeze
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, StartJobs, StopJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import triage, why
from support import advice as law
from support.world import refs

pytestmark = pytest.mark.sqlite_only

PAY = "pay@2026-03-02T02:00"
FILE = "wait_for: {path: /in/x, timeout: 30m}"


def advice(world, ref=PAY):
    """The commands for its only root cause, each of which must obey the law for advice."""
    law.check(world, ref)
    [cause] = why.why(world.context, ref).causes
    return [command.removeprefix("batchdeck ") for command in cause.commands]


def test_a_payment_that_never_ran_is_not_forced_past_its_failed_upstream(world):
    world.daily("check", "run: exit 1")
    world.daily("pay", "depends_on: check", "rerun: never")
    world.deploy()
    world.run_for("3h")
    world.act(Stop(refs(PAY)))
    assert advice(world) == [
        "rerun check@2026-03-02T02:00  # its upstream must succeed first",
        f"rerun {PAY}",
        f"succeed {PAY}",
    ]
    world.act(why.why(world.context, PAY).causes[0].remedies[1].request)
    assert (world.state(PAY), world.ran()) == ("waiting:upstream", ["check"])


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["run: exit 1"], ["rerun {}", "succeed {}"]),
        (["run: exit 1", "rerun: never"], ["rerun {} --force", "succeed {}"]),
        (["confirm: true"], ["confirm {}"]),
        (["wait_for: /in/x"], ["release {} --ignore-files  # or deliver /in/x"]),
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


@pytest.mark.parametrize(
    ("hour", "repair"), [(1, "backfill start up --slots 2026-03-02T01:00"), (10, "job start up")]
)
def test_a_stopped_upstream_is_started_or_backfilled_or_done_without(world, hour, repair):
    world.daily("up", cron=f"0 {hour} * * *")
    world.daily("pay", "depends_on: up")
    world.deploy()
    world.act(StopJobs(JobTargets(("up",))))
    world.run_for("3h")
    assert advice(world) == [repair, f"release {PAY} --from up  # runs without that", f"succeed {PAY}"]
    world.act(Release(refs(PAY), ("up",)))
    assert world.state(PAY) == "success"


def test_only_the_stopped_slots_of_an_upstream_are_released(world):
    world.daily("up", cron="0 1,5 * * *")
    world.daily("pay", "depends_on: up")
    world.deploy()
    world.act(StopJobs(JobTargets(("up",))))
    world.run_for("3h")
    world.act(StartJobs(JobTargets(("up",))))
    assert advice(world)[1] == f"release {PAY} --from up@2026-03-02T01:00  # runs without that"
    world.act(Release(refs(PAY), ("up@2026-03-02T01:00",)))
    assert world.row(PAY).why == "needs up (waiting)"


def test_going_on_without_a_file_still_waits_for_the_upstream(world):
    world.daily("up", cron="0 5 * * *")
    world.daily("pay", "depends_on: up", "wait_for: /in/x")
    world.deploy()
    world.run_for("3h")
    world.act(Release(refs(PAY), ignore_files=True))
    assert world.state(PAY) == "waiting:upstream"
    world.run_for("3h")
    assert world.ran() == ["up", "pay"]


@pytest.mark.parametrize("cron", ["5 * * * *", "5-59/10 0-22 * * *"])
def test_upstream_slots_that_are_still_to_come_are_a_time_and_no_cause(world, cron):
    last = "23:05" if cron == "5 * * * *" else "22:55"
    world.daily("up", cron=cron)
    world.daily("pay", "depends_on: up")
    assert world.deploy().notes == [
        f"pay is due at 02:00, but cannot start before {last}: it needs that slot of up."
    ]
    world.run_for("3h")
    explanation = why.why(world.context, PAY)
    assert (
        explanation.earliest_start
        == f"It cannot start before {last}, when the last slot that it needs is due."
    )
    assert explanation.to_json()["not_before"] == f"2026-03-02T{last}:00+00:00"
    assert [code for code, _ in explanation.blockers] == ["upstream"]
    assert advice(world) == []


def test_a_failure_is_the_only_cause_among_slots_to_come(world):
    world.daily("up", cron="5 * * * *")
    world.daily("pay", "depends_on: up")
    world.deploy()
    world.executor.failing = {"up"}
    world.run_for("30m")
    assert advice(world) == ["rerun up@2026-03-02T00:05", "succeed up@2026-03-02T00:05"]


def test_nothing_is_advised_for_an_instance_that_is_not_due(world):
    world.daily("pay", "wait_for: /in/x")
    world.deploy()
    assert advice(world) == []
    assert not why.why(world.context, PAY).earliest_start


def test_with_no_engine_a_file_that_is_there_is_not_blamed(world):
    world.daily("pay", "wait_for: here.csv")
    world.daily("other", "wait_for: missing.csv")
    world.daily("remote", "wait_for: 'http://127.0.0.1:1/x'")
    world.deploy()
    (world.home.root / "here.csv").write_text("1")
    world.sleep_until("2026-03-02T03:00")
    world.do(PauseEngine())
    world.do(ResumeEngine())
    assert [incident.cause.job.name for incident in triage.triage(world.context)] == ["other"]
    explanation = why.why(world.context, PAY)
    assert explanation.headline == "no engine is running to look at its file here.csv"
    assert explanation.row.to_json()["waiting_for"] == "file"
    assert explanation.blockers == [("file", "waits for the file here.csv")]
    assert advice(world) == []


def test_a_stale_result_is_rerun_or_acknowledged(world):
    world.daily("up")
    world.daily("pay", "depends_on: up", "rerun: if_failed")
    world.deploy()
    world.run_for("3h")
    world.act(Rerun(refs("up@last")))
    assert advice(world) == [f"rerun {PAY} --force", f"ack {PAY}"]
    world.act(Ack(refs(PAY)))
    assert not why.why(world.context, PAY).causes


def test_a_stale_result_whose_rerun_waits_is_not_forced(world):
    world.daily("up")
    world.daily("pay", "depends_on: up", "nodes: [{name: a, run: work}, {name: b, after: a, run: work}]")
    world.deploy()
    world.run_for("3h")
    world.act(Rerun(refs("up@last")))
    world.act(PauseEngine())
    world.act(Rerun(refs(PAY), only=("b",)))
    assert world.row(PAY).instance.run.stale
    assert advice(world) == ["engine resume"]


def test_the_rest_of_a_guarded_backfill_is_not_forced_past_an_upstream_outside_it(world):
    world.daily("check")
    world.daily("pay", "depends_on: check", "rerun: if_failed")
    world.deploy()
    world.act(PauseJobs(JobTargets(("pay",))))
    world.run_until("2026-03-03T03:00")
    world.act(PauseEngine())
    world.act(ResumeJobs(JobTargets(("pay",))))
    world.act(StartBackfill(BackfillSpec("pay", Period(slots="2026-03-02..2026-03-03"))))
    world.act(ResumeEngine())
    world.run_for("1h")
    [guarded] = world.rows("kind:backfill status:canceled", everything=True)
    assert "--parallel 1 --force" in advice(world, guarded.id)[1]

    world.act(PauseEngine())
    world.act(Rerun(refs("check@2026-03-03T02:00")))
    assert not any("--where" in command for command in advice(world, guarded.id))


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


def stop_job(world, name):
    world.act(StopJobs(JobTargets((name,))))


def test_no_release_is_advised_while_another_upstream_would_cancel_it_anyway(world):
    world.daily("gone")
    world.daily("check")
    world.daily("pay", "depends_on: [gone, {job: check, on_failure: cancel}]")
    world.deploy()
    stop_job(world, "gone")
    world.act(Freeze(refs("check@2026-03-02T02:00")))
    law.check(world, PAY)
    commands = [command for cause in why.why(world.context, PAY).causes for command in cause.commands]
    assert commands == ["batchdeck unfreeze check@2026-03-02T02:00", "batchdeck job start gone"]


def test_a_release_is_refused_if_the_needs_that_it_comes_back_with_would_cancel_it(world):
    world.daily("gone")
    world.daily("check", "run: exit 1")
    world.daily("pay", "depends_on: gone")
    world.deploy()
    stop_job(world, "gone")
    world.run_for("3h")
    world.daily("pay", "depends_on: [gone, {job: check, on_failure: cancel}]")
    world.deploy()
    assert not any(command.startswith("release") for command in advice(world))
    assert "would cancel it again" in str(world.plan(Release(refs(PAY), ("gone",))).refused)


def test_needed_slots_that_lie_apart_get_a_backfill_each_and_one_release(world):
    world.daily("gone")
    world.daily("pay", "depends_on: gone")
    world.deploy()
    stop_job(world, "gone")
    world.run_until("2026-03-04T03:00")
    world.daily("pay", "depends_on: [{job: gone, offset: 2}]")
    world.deploy()
    ref = "pay@2026-03-04T02:00"
    assert advice(world, ref)[:3] == [
        "backfill start gone --slots 2026-03-02T02:00",
        "backfill start gone --slots 2026-03-04T02:00",
        f"release {ref} --from gone  # runs without that",
    ]
    world.act(Release(refs(ref), ("gone",)))
    assert world.state(ref) == "success"


def test_a_backfill_that_waits_is_the_cause_and_is_not_advised_again(world):
    world.daily("load", "autostart: false", "confirm: true")
    world.daily("pay", "depends_on: load")
    world.deploy()
    world.run_for("3h")
    backfill = why.why(world.context, PAY).causes[0].remedies[0].request
    [made] = world.act(backfill).changes
    world.run_for("1m")
    assert advice(world) == [f"confirm {made.id}"]
    assert not world.plan(replace(backfill, spec=replace(backfill.spec, missing=True))).changes


def test_resuming_does_not_give_up_the_slot_that_is_needed(world):
    world.job("load", 'schedule: {cron: "0 2 * * *", catchup: none}', "run: 'true'")
    world.daily("pay", "depends_on: load")
    world.deploy()
    world.act(PauseJobs(JobTargets(("load",))))
    world.run_for("3h")
    assert advice(world) == ["job resume load --catchup all  # its own `catchup` would give up this slot"]
    world.act(why.why(world.context, PAY).causes[0].remedies[0].request)
    world.run_for("1m")
    assert world.ran() == ["load", "pay"]


def test_nothing_is_advised_for_a_slot_that_a_backfill_has_done(world):
    world.daily("pay", "rerun: never")
    world.deploy()
    world.act(PauseJobs(JobTargets(("pay",))))
    world.run_for("3h")
    scheduled = why.why(world.context, PAY).row.id
    world.act(StartBackfill(BackfillSpec("pay", Period(slots="2026-03-02"))))
    world.run_for("1m")
    world.act(ResumeJobs(JobTargets(("pay",))))
    world.run_for("1m")
    assert (advice(world, scheduled), world.ran()) == ([], ["pay"])


def test_a_job_is_started_with_its_stopped_upstream(world):
    world.daily("fetch", "autostart: false")
    world.daily("load", "autostart: false", "depends_on: fetch")
    world.daily("pay", "depends_on: load")
    world.deploy()
    assert advice(world)[0] == "job start load --with-upstream"


def test_a_frozen_job_is_thawed_before_an_instance_is_forced(world):
    world.daily("pay")
    world.deploy()
    world.act(FreezeJobs(JobTargets(("pay",))))
    assert advice(world)[0] == "job unfreeze pay"


def test_the_repair_of_stale_results_begins_at_the_top(world):
    world.daily("fetch")
    world.daily("load", "depends_on: fetch")
    world.daily("pay", "depends_on: load")
    world.deploy()
    world.run_for("3h")
    world.act(Rerun(refs("fetch@2026-03-02T02:00")))
    world.run_for("1m")
    assert advice(world)[0] == "rerun load@2026-03-02T02:00 --downstream"


def test_a_remedy_that_two_causes_share_is_given_once(world):
    world.daily("check", "run: exit 1")
    world.daily("load", "autostart: false")
    world.daily("pay", "depends_on: [check, load]")
    world.deploy()
    world.run_for("3h")
    commands = [command for cause in why.why(world.context, PAY).causes for command in cause.commands]
    assert sum(command.startswith("batchdeck rerun check") for command in commands) == 1


def test_a_slot_that_will_be_missed_is_not_called_ready(world):
    world.job("pay", 'schedule: {cron: "0 2 * * *", catchup: none}', "run: 'true'")
    world.deploy()
    world.sleep_until("2026-03-02T03:00")
    assert why.why(world.context, PAY).headline == "overdue; will be missed"


def test_a_backfill_brings_back_what_needed_a_slot_of_an_old_schedule(world):
    world.daily("load", "autostart: false", cron="0 5 * * *")
    world.daily("pay", "depends_on: load")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.daily("load", "autostart: false", cron="0 4 * * *")
    world.deploy()
    world.run_until("2026-03-02T06:00")
    assert world.state(PAY) == "canceled:upstream_stopped"
    world.act(why.why(world.context, PAY).causes[0].remedies[0].request)
    world.run_for("1m")
    assert world.ran() == ["load", "pay"]


def test_a_forced_stop_ends_the_teardown_of_a_run_that_took_too_long_which_still_fails(world):
    nodes = "nodes: [{name: up, run: sleep 1h}, {name: down, teardown_of: up, run: sleep 9h}]"
    world.daily("pay", "max_runtime: 15m", nodes)
    world.deploy()
    world.run_for("3h")
    assert advice(world) == [f"stop {PAY} --force  # if the teardown hangs; what was set up may stay"]
    world.act(Stop(refs(PAY), force=True))
    assert world.row(PAY).instance.status == "failed"
