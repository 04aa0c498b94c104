"""What a deploy refuses, what its plan says, and what a removal or a rollback leaves behind."""

import shutil

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import InvalidInput
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Move, SetPriority
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, StopJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.nodes import SkipNode
from batchdeck.operations.changes.rerun_params import ParamsChoice
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.store import backfills
from support.plan_law import effects_by_job
from support.world import refs

pytestmark = pytest.mark.sqlite_only

TWO_NODES = "nodes: [{name: load, run: load}, {name: mail, after: load, run: mail}]"


def effects(plan):
    return {effect.verb: list(effect.ids) for effect in plan.effects}


def texts(plan):
    return "\n".join([*(effect.text for effect in plan.effects), *plan.notes])


def file_of(world, name):
    return world.home.root / "jobs" / f"{name}.yaml"


def roll_back(world):
    return world.do(Deploy.rollback(world.context))


@pytest.mark.parametrize(
    ("gate", "verb"),
    [("depends_on: broken", "releases"), ("confirm: true", "lets start"), ("wait_for: flag", "lets start")],
)
def test_the_plan_names_the_waiting_instance_that_it_lets_start(world, gate, verb):
    world.daily("broken", "run: exit 1")
    world.daily("j", gate)
    world.deploy()
    world.run_until("2026-03-02T02:01")
    world.daily("j", gate, "owner: kim")
    assert not world.deploy().effects
    world.daily("j")
    assert effects(world.deploy())[verb][0] == world.row("j@today").id
    world.settle()
    assert world.state("j@today") == "success"


@pytest.mark.parametrize(("overlap", "room"), [("allow", 2), ("queue", 1)])
def test_the_plan_lets_start_only_as_many_as_may_run_at_once(world, overlap, room):
    parts = ["run: sleep 1h", f"overlap: {overlap}", "max_active: 2"]
    world.daily("j", *parts, "confirm: true")
    world.deploy()
    world.run_until("2026-03-05T03:00")
    due = [row.id for row in world.rows("status:waiting")][:4]
    world.daily("j", *parts)
    assert effects(world.deploy()) == {"lets start": due[:room], "puts in line": due[room:]}
    world.settle()
    assert [row.id for row in world.rows("status:running")] == due[:room]


def test_the_plan_lets_start_only_as_many_dates_as_a_backfills_parallel_allows(world):
    parts = ["run: sleep 1h", "overlap: allow", "max_active: 4"]
    world.daily("j", *parts, "confirm: true")
    world.deploy()
    world.act(StartBackfill(BackfillSpec("j", Period(slots="2026-02-21..2026-02-24"), parallel=2)))
    members = [row.id for row in world.rows("kind:backfill")]
    world.daily("j", *parts)
    assert effects(world.deploy()) == {"lets start": members[:2]}
    world.settle()
    assert [row.id for row in world.rows("status:running")] == members[:2]


@pytest.mark.sqlite_only
def test_the_plan_puts_nothing_in_line_that_a_guard_cancels_once_its_slot_has_run(world):
    parts = ["run: sleep 1h", "rerun: never"]
    world.daily("j", *parts, "confirm: true")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    scheduled = world.row("j@today").id
    [member] = world.act(StartBackfill(BackfillSpec("j", Period(slots="2026-03-02")))).changes
    world.daily("j", *parts)
    assert effects(world.deploy()) == {"lets start": [scheduled]}
    world.run_for("2h")
    assert world.state(str(member.id)) == "canceled:guarded"


def test_a_date_that_a_deploy_frees_keeps_its_turn_until_an_engine_starts_it(world):
    world.job("holder", "run: sleep 9h", "lock: door")
    world.daily("j", "run: sleep 1h", "lock: door")
    world.deploy()
    world.act(RunJob("holder"))
    world.act(StartBackfill(BackfillSpec("j", Period(slots="2026-02-21..2026-02-22"), parallel=1)))
    members = [str(row.id) for row in world.rows("kind:backfill")]
    world.daily("j", "run: sleep 1h")
    world.deploy()
    first = world.row(members[0]).instance
    with world.transactions.read() as tx:
        assert backfills.busy_ranks(tx.db, first.backfill_id) == {first.run.rank}
    world.settle()
    assert [world.state(member) for member in members] == ["running", "waiting:turn"]


def test_a_higher_max_active_lets_start_only_as_many_as_it_has_room_for(world):
    parts = ["run: sleep 9d", "overlap: allow"]
    world.daily("j", *parts, "max_active: 1")
    world.deploy()
    world.run_until("2026-03-05T03:00")
    world.daily("j", *parts, "max_active: 2")
    assert effects(world.deploy()) == {"lets start": [world.row("j@2026-03-03T02:00").id]}
    world.settle()
    assert len(world.rows("status:running")) == 2
    assert world.state("j@2026-03-03T02:00") == "running"


@pytest.mark.parametrize(("priority", "verb"), [(1, "puts in line"), (9, "lets start")])
def test_what_the_plan_lets_go_competes_for_a_lock_with_other_jobs(world, priority, verb):
    parts = ["lock: ledger", "run: sleep 1h"]
    world.daily("rival", "lock: ledger", "run: sleep 1h", "priority: 5")
    world.daily("j", *parts, "confirm: true", "priority: 3")
    world.deploy()
    world.sleep_until("2026-03-02T02:01")
    world.daily("j", *parts, f"priority: {priority}")
    assert effects(world.deploy()) == {verb: [world.row("j@today").id]}
    world.settle()
    assert (world.state("j@today") == "running") == (verb == "lets start")


@pytest.mark.parametrize("is_removed", [False, True])
def test_the_plan_names_the_unchanged_job_that_gets_a_lock_instead(world, is_removed):
    world.daily("rival", "lock: ledger", "run: sleep 1h", "priority: 5")
    world.daily("j", "lock: ledger", "priority: 9")
    world.deploy()
    world.sleep_until("2026-03-02T02:01")
    world.daily("j", "lock: ledger", "priority: 9", "confirm: true")
    if is_removed:
        file_of(world, "j").unlink()
    assert effects(world.deploy())["lets start"] == [world.row("rival@today").id]
    world.settle()
    assert world.state("rival@today") == "running"


def test_the_plan_blocks_a_canceled_instance_that_is_about_to_come_back_to_new_needs(world):
    world.daily("up", "run: exit 1")
    world.daily("broken", "run: exit 1")
    world.daily("j", "depends_on: [{job: up, on_failure: cancel}]")
    world.deploy()
    world.run_for("3h")
    world.do(Rerun(refs("up@today")))
    world.daily("j", "depends_on: broken")
    assert effects(world.deploy()) == {"blocks": [world.row("j@today").id]}
    world.settle()
    assert world.state("j@today") == "waiting:upstream"


def test_a_rollback_names_what_it_lets_start(world):
    world.daily("j")
    world.deploy()
    world.daily("j", "confirm: true")
    world.deploy()
    world.run_for("3h")
    assert effects(roll_back(world)) == {"lets start": [world.row("j@today").id]}


@pytest.mark.parametrize(("upstream", "verb"), [("broken", "blocks"), ("new", "holds up")])
def test_the_plan_names_what_a_new_dependency_holds(world, upstream, verb):
    world.daily("broken", "run: exit 1")
    world.daily("j", "confirm: true")
    world.deploy()
    world.run_until("2026-03-02T02:00")
    world.daily("new", cron="0 5 * * *")
    world.daily("j", f"depends_on: {upstream}")
    assert effects(world.deploy()) == {verb: [world.row("j@today").id]}


@pytest.mark.parametrize(
    ("choice", "schedule", "nodes", "lost"),
    [
        (SkipNode(refs("j@today"), ("mail",)), "0 5 * * *", TWO_NODES, "(node mail skipped)"),
        (
            SkipNode(refs("j@today"), ("mail",)),
            "0 2 * * *",
            TWO_NODES.replace("mail", "post"),
            "(node mail skipped)",
        ),
        (SkipNode(refs("j@today"), ("mail",)), "0 2 * * *", f"{TWO_NODES}\nowner: kim", None),
        (SetPriority(refs("j@today"), 9), "0 5 * * *", TWO_NODES, "(priority 9)"),
        (Freeze(refs("j@2026-03-09")), "{cron: 0 2 * * *, end: 2026-03-05}", TWO_NODES, "(frozen)"),
        (Freeze(refs("j@2026-03-09")), "0 5 * * *", TWO_NODES, None),
    ],
)
def test_the_plan_names_the_choices_that_it_drops_and_no_others(world, choice, schedule, nodes, lost):
    world.daily("j", TWO_NODES)
    world.deploy()
    [chosen] = world.act(choice).changes
    world.job("j", f"schedule: {schedule}", nodes)
    done = world.deploy()
    assert effects(done) == ({"drops choices": [chosen.id]} if lost else {})
    assert (lost or "") in texts(done)


def test_the_plan_names_a_move_to_a_group_that_it_removes(world):
    world.settings("resource_groups: {spare: {slots: 1}}")
    world.daily("j")
    world.deploy()
    world.act(Move(refs("j@today"), "spare"))
    world.settings("")
    assert "(moved to spare)" in texts(world.deploy())


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda folder: (folder / "j.yaml").unlink()])
def test_the_last_job_goes_only_on_purpose(world, lose):
    world.daily("j")
    world.deploy()
    lose(world.home.root / "jobs")
    with pytest.raises(InvalidInput, match=r"would remove 1 job.*--allow-empty"):
        world.deploy()
    [change] = world.do(Deploy.of_files(world.context, allow_empty=True)).changes
    assert change.after == "removed"


@pytest.mark.postgres_too
def test_a_vanished_settings_file_is_refused_and_an_empty_one_is_not(world):
    world.daily("j")
    world.deploy()
    world.home.settings_file.unlink()
    with pytest.raises(InvalidInput, match=r"batchdeck\.yaml is gone"):
        world.deploy()
    world.home.settings_file.touch()
    assert not world.deploy().changes


def test_a_home_that_never_had_a_settings_file_needs_none(world):
    world.home.settings_file.unlink()
    world.daily("j")
    world.deploy()
    world.daily("j", "owner: kim")
    assert world.deploy().applied


@pytest.mark.parametrize("by_rollback", [False, True])
def test_a_job_that_is_put_back_has_its_waiting_and_frozen_slots_again(world, by_rollback):
    world.daily("broken", "run: exit 1")
    world.daily("j", "depends_on: broken", TWO_NODES)
    world.deploy()
    world.run_for("3h")
    world.act(SkipNode(refs("j@tomorrow"), ("mail",)))
    world.act(Freeze(refs("j@2026-03-09")))
    text = file_of(world, "j").read_text()
    file_of(world, "j").unlink()
    assert "(node mail skipped)" in texts(world.deploy())
    world.run_for("1h")
    assert set(world.statuses("job:j", everything=True)) == {"canceled"}
    file_of(world, "j").write_text(text)
    done = roll_back(world) if by_rollback else world.deploy()
    world.settle()
    assert done.changes[0].detail == "it is active again, with 2 waiting slots and 1 frozen slot"
    states = [world.state(ref) for ref in ("j@today", "j@tomorrow", "j@2026-03-09")]
    assert (states, world.nodes("j@tomorrow")["mail"]) == (
        ["waiting:upstream", "waiting:time", "frozen"],
        "skipped",
    )


def test_a_job_that_is_put_back_with_a_new_schedule_keeps_its_frozen_date(world):
    world.daily("j")
    world.daily("other")
    world.deploy()
    world.act(Freeze(refs("j@today")))
    file_of(world, "j").unlink()
    world.deploy()
    world.daily("j", cron="0 5 * * *")
    assert not world.deploy().effects
    world.run_for("6h")
    assert (world.statuses("job:j"), world.ran()) == (["frozen"], ["other"])


def test_putting_a_job_back_does_not_undo_an_operators_stop(world):
    world.daily("j")
    world.daily("other")
    world.deploy()
    world.act(PauseJobs(JobTargets(("j",))))
    world.run_for("3h")
    world.act(StopJobs(JobTargets(("j",))))
    file_of(world, "j").unlink()
    world.deploy()
    world.daily("j")
    world.deploy()
    assert world.state("j@today") == "canceled:job_stopped"


def deploy_rate(world, rate, *parts):
    world.daily("j", f"params: {{rate: {rate}, region: north}}", *parts)
    return world.deploy()


@pytest.mark.parametrize(("choice", "rate"), [(ParamsChoice.AUTO, "good"), (ParamsChoice.ORIGINAL, "bad")])
def test_a_rerun_of_a_rolled_back_version_takes_the_restored_parameters_and_keeps_given_ones(
    world, choice, rate
):
    deploy_rate(world, "good")
    deploy_rate(world, "bad")
    [run] = world.act(RunJob("j", {"region": "south"})).changes
    roll_back(world)
    [change] = world.act(Rerun(refs(run.id), params=choice)).changes
    assert f"rate={rate} (" in change.detail
    assert world.executor.started[-1].launch.params == {"rate": rate, "region": "south"}


def test_a_rerun_of_an_earlier_version_keeps_its_parameters_after_a_rollback(world):
    deploy_rate(world, "old")
    world.run_for("3h")
    deploy_rate(world, "good")
    deploy_rate(world, "bad")
    roll_back(world)
    world.act(Rerun(refs("j@today")))
    assert world.ran("{0.launch.params[rate]}") == ["old", "old"]


@pytest.mark.postgres_too
def test_a_rerun_that_waits_during_the_rollback_takes_the_restored_parameters(world):
    deploy_rate(world, "good")
    deploy_rate(world, "bad")
    world.run_for("3h")
    world.do(Rerun(refs("j@today")))
    roll_back(world)
    world.settle()
    assert world.ran("{0.launch.params[rate]}") == ["bad", "good"]


@pytest.mark.parametrize(
    ("rate", "more", "said"), [("bad", "", True), ("bad", "owner: kim", True), ("mended", "", False)]
)
@pytest.mark.postgres_too
def test_a_deploy_says_when_it_brings_back_what_was_rolled_back(world, rate, more, said):
    deploy_rate(world, "good")
    deploy_rate(world, "bad")
    roll_back(world)
    note = "This brings back what ada rolled back at 2026-03-02 00:00: j v2."
    assert (note in deploy_rate(world, rate, more).notes) == said


@pytest.mark.parametrize("request_", [RunJob("j"), RunTest("j", biz="yesterday")])
def test_run_and_test_warn_of_edits_that_are_not_deployed(world, request_):
    def warnings():
        return [note for note in world.plan(request_).notes if "as deployed" in note]

    script = world.home.root / "work.py"
    script.write_text("print(1)\n")
    nodes = "nodes: [{name: own, python: {file: work.py}}, {name: call, job: child}]"
    world.job("j", nodes)
    world.job("child")
    world.deploy()
    world.job("j", "# Only a comment is new.", nodes)
    assert warnings() == []
    script.write_text("print(2)\n")
    world.job("child", "run: [broken")
    assert [note.split(",")[0] for note in warnings()] == [
        "jobs/j.yaml",
        "jobs/child.yaml differs from what is deployed",
    ]
    file_of(world, "j").unlink()
    assert warnings()[0].startswith("jobs/j.yaml is gone")


def test_a_frozen_jobs_new_slots_block_their_dependants(world):
    world.daily("load", cron="0 2 * * MON")
    world.daily("report", "depends_on: load", cron="0 5 * * *")
    world.deploy()
    world.run_until("2026-03-02T06:00")
    world.act(FreezeJobs(JobTargets(("load",))))
    world.daily("load")
    assert effects_by_job(world, Deploy.of_files(world.context, None))["blocks"] == ["report"]


def test_the_plan_names_a_job_that_a_baseline_comes_to_lift(world):
    world.settings('baselines: [{name: morning, jobs: [report], by: "07:00", priority: 8}]')
    world.daily("load", "priority: 2")
    world.daily("report")
    world.deploy()
    world.daily("report", "depends_on: load")
    assert "Through a baseline, this changes the priority of load from 2 to 8." in world.deploy().notes
