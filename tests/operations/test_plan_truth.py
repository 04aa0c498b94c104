"""Plans say what happens, and what they leave out. Each request here is also held to the law for plans."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.policies import Catchup
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.instances import Continue, Stop, Succeed
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, StopJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.nodes import SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.changes.upkeep import CleanUp
from batchdeck.operations.finding import JobTargets, Targets
from support.plan_law import apply_and_check, effects_by_job
from support.world import refs

WORKFLOW = Targets(where="workflow:w biz:2026-03-01")
TODAY = Period(slots="2026-03-02")


def runs_of(world, request):
    """Apply it, and return the jobs that then run."""
    world.executor.started.clear()
    assert not apply_and_check(world, request).refused
    world.run_for("1h")
    return world.ran()


@pytest.fixture
def pair(world):
    world.daily("up", "workflow: w", "run: sleep 5m")
    world.daily("down", "workflow: w", "depends_on: up")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    return world


@pytest.fixture
def crowded(pair):
    """The slot of `up` also has a backfill, which stands, and a test."""
    pair.act(StartBackfill(BackfillSpec("up", TODAY)))
    pair.act(RunTest("up", biz="2026-03-01"))
    pair.run_for("1h")
    return pair


def test_a_superseded_instance_is_rerun_with_its_downstream(crowded):
    [scheduled] = crowded.rows("job:up kind:scheduled")
    request = Rerun(refs(scheduled.id), downstream=True)
    assert [effect.verb for effect in crowded.plan(request).effects] == ["supersedes"]
    assert runs_of(crowded, request) == ["up", "down"]
    assert not crowded.rows("is:stale")


def test_a_backfilled_downstream_waits_for_the_rerun_and_not_for_its_own_upstream(pair):
    scheduled = pair.row("up@last").id
    pair.act(StartBackfill(BackfillSpec("up", TODAY, downstream=True)))
    pair.run_for("1h")
    pair.act(Rerun(refs(scheduled), downstream=True, parallel=4))
    assert (pair.state(scheduled), pair.state("down@last")) == ("running", "waiting:upstream")
    pair.run_for("1h")
    assert pair.state("down@last") == "success"


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (WORKFLOW.where, ["up", "down"]),
        ("job:up", ["up"]),
        ("job:up !kind:manual", ["up"]),
        ("job:up kind:scheduled,test", ["up", "up"]),
        ("backfill:up-1", ["up"]),
    ],
)
def test_a_bulk_rerun_takes_each_slot_once_unless_it_asks_for_more(crowded, where, expected):
    assert runs_of(crowded, Rerun(Targets(where=where))) == expected


def test_a_bulk_rerun_says_what_it_leaves_out(crowded):
    notes = " ".join(crowded.plan(Rerun(WORKFLOW)).notes)
    assert "Leaves out 1 superseded instance" in notes and "Leaves out 1 test instance" in notes


def test_a_bulk_rerun_takes_a_manual_run_but_leaves_its_subjob_to_it(world):
    world.job("child")
    world.job("parent", "nodes: [{name: call, job: child}]")
    world.deploy()
    world.act(RunJob("parent"))
    assert runs_of(world, Rerun(Targets(where="status:success"))) == ["child"]


@pytest.mark.parametrize("request_", [Stop(WORKFLOW), Freeze(WORKFLOW), Succeed(WORKFLOW, force=True)])
def test_a_workflows_action_goes_by_its_row(crowded, request_):
    crowded.daily("late", "workflow: w", cron="0 23 * * *")
    crowded.deploy()
    crowded.act(RunTest("up", biz="2026-03-01"))
    done = apply_and_check(crowded, request_)
    assert [change.job.name for change in done.changes] == ["late"] and not done.refused
    notes = " ".join(done.notes)
    assert "Leaves out 2 finished instances" in notes and "Leaves out 2 test instances" in notes


@pytest.mark.parametrize("engine_ran", [True, False])
def test_giving_up_slots_names_what_that_blocks(world, engine_ran):
    world.daily("up", cron="5 */6 * * *")
    world.daily("down", "depends_on: up", cron="0 0 * * *")
    world.daily("end", "depends_on: down", cron="0 0 * * *")
    world.deploy()
    world.act(PauseJobs(JobTargets(("up",))))
    (world.run_until if engine_ran else world.sleep_until)("2026-03-04T07:00")
    assert effects_by_job(world, ResumeJobs(JobTargets(("up",)), Catchup.LATEST)) == {
        "blocks": ["down", "end"]
    }
    world.run_for("1h")
    assert world.state("down@2026-03-03") == "waiting:upstream"


def test_a_stop_names_what_it_cancels_and_what_that_releases(world):
    world.daily("up", "run: sleep 1h")
    world.daily("strict", "depends_on: [{job: up, on_failure: cancel}]")
    world.daily("tolerant", "depends_on: [{job: strict, on_failure: continue}]")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    said = effects_by_job(world, Stop(refs("up@last")))
    assert said == {"releases": ["tolerant"], "blocks": ["strict"], "cancels": ["strict"]}
    world.run_for("1m")
    assert (world.state("strict@last"), world.state("tolerant@last")) == (
        "canceled:upstream_failed",
        "success",
    )


def test_a_rerun_releases_only_what_waits_for_nothing_else(world):
    world.daily("one", "run: exit 1")
    world.daily("two", "run: exit 1")
    world.daily("needs_one", "depends_on: one")
    world.daily("needs_both", "depends_on: [one, two]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert effects_by_job(world, Rerun(refs("one@last"))) == {"on success, releases": ["needs_one"]}


@pytest.mark.parametrize("request_", [Continue(refs("up@last")), SucceedNode(refs("up@last"), ("load",))])
def test_a_decision_that_ends_a_run_names_what_it_releases(world, request_):
    world.daily(
        "up", "nodes: [{name: load, run: exit 1, on_failure: suspend}, {name: end, noop: true, after: load}]"
    )
    world.daily("down", "depends_on: up")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert effects_by_job(world, request_) == {"releases": ["down"]}


def test_the_rest_of_a_forced_rerun_still_waits_for_a_member_that_is_rerun_again(pair):
    pair.executor.failing = {"up"}
    pair.act(Rerun(Targets(where="workflow:w"), force=True))
    pair.run_for("1h")
    pair.executor.failing = set()
    assert effects_by_job(pair, Rerun(refs("up@last"))) == {"on success, releases": ["down"]}
    pair.settle()
    assert pair.state("down@last") == "waiting:upstream"
    pair.run_for("1h")
    assert pair.state("down@last") == "success"


def test_parallel_is_said_as_max_active_allows_it(pair):
    period = Period(slots="2026-02-20..2026-03-02")
    notes = pair.act(StartBackfill(BackfillSpec("up", period, parallel=8))).notes
    assert "5 dates at once" in notes[0] and "max_active, which allows 5 of up" in notes[2]
    assert len(pair.rows("status:running")) == 5
    pair.run_for("1h")
    assert "5 at a time" in pair.plan(Rerun(refs("up"), period, parallel=8)).notes[0]


def test_a_periods_rerun_names_the_dates_that_have_no_instance(pair):
    pair.settings("retention: {instances: 2d}")
    pair.deploy()
    pair.run_until("2026-03-14T03:00")
    pair.do(CleanUp())
    notes = " ".join(pair.plan(Rerun(refs("up"), Period(biz="2026-02-28..2026-03-06"))).notes)
    assert "removed the instances of up for business dates 2026-03-01..2026-03-03," in notes
    assert "up never ran for business date 2026-02-28," in notes


def test_a_backfill_names_the_upstream_dates_that_never_ran(pair):
    period = Period(biz="2026-02-26..2026-03-01")
    notes = " ".join(pair.plan(StartBackfill(BackfillSpec("down", period))).notes)
    assert "up never ran for business dates 2026-02-26..2026-02-28," in notes
    assert "never ran" not in " ".join(
        pair.plan(StartBackfill(BackfillSpec("up", period, downstream=True))).notes
    )


@pytest.mark.sqlite_only
def test_a_pause_that_comes_back_blocks_nothing_behind_a_backfill(world):
    world.daily("up", "confirm: true")
    world.daily("down", "depends_on: [up]")
    world.deploy()
    world.act(PauseJobs(JobTargets(("up",))))
    started = world.act(StartBackfill(BackfillSpec("up", Period(slots="2026-02-27"), downstream=True)))
    frozen = world.act(FreezeJobs(JobTargets(("up",))))
    undone = apply_and_check(world, Undo(frozen.audit_id))
    blocked = {key for effect in undone.effects if effect.verb == "blocks" for key in effect.ids}
    assert blocked.isdisjoint(change.id for change in started.changes)


@pytest.mark.sqlite_only
def test_undoing_a_success_that_waits_for_a_node_blocks_the_dependants_again(world):
    world.daily(
        "up", "nodes: [{name: a, run: exit 1, on_failure: suspend}, {name: b, run: sleep 9h, after: []}]"
    )
    world.daily("down", "depends_on: [up]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    succeeded = world.act(Succeed(refs("up@today")))
    assert effects_by_job(world, Undo(succeeded.audit_id)) == {"blocks": ["down"]}


@pytest.mark.sqlite_only
def test_undoing_the_rerun_of_a_stopped_event_releases_no_later_event(world):
    world.daily("source")
    world.job("follower", "trigger: {after: [source]}", "confirm: true")
    world.deploy()
    world.run_until("2026-03-03T03:00")
    first, _ = (row.instance.id for row in world.rows("job:follower", everything=True))
    world.act(Stop(refs(first)))
    rerun = world.do(Rerun(refs(first), upstream=True))
    assert len(rerun.changes) == 2
    assert "releases" not in effects_by_job(world, Undo(rerun.audit_id))


@pytest.mark.sqlite_only
def test_a_deploy_releases_nothing_that_its_upstream_canceled_before_a_clean_up(world):
    needs_up = "depends_on: [{job: up, on_failure: cancel}]"
    world.settings("retention: {instances: 2d}")
    world.daily("up")
    world.daily("down", needs_up, "depends_on_past: true", "confirm: true")
    world.daily("last", "depends_on: [down]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(StopJobs(JobTargets(("up",))))
    world.run_until("2026-03-06T03:00")
    world.act(CleanUp())
    world.daily("down", needs_up, "confirm: true")
    assert "releases" not in effects_by_job(world, Deploy.of_files(world.context, None))
    world.settle()
    assert world.state("down@2026-03-03") == "canceled:upstream_stopped"


@pytest.mark.sqlite_only
@pytest.mark.parametrize("other", ["confirm: true", "nodes: [{name: a, run: exit 1, on_failure: suspend}]"])
def test_a_stopped_subjob_aborts_a_parent_whose_other_subjob_ends_at_once(world, other):
    world.job("busy", "run: sleep 9h")
    world.job("idle", other)
    world.daily("parent", "nodes: [{name: a, job: busy, on_failure: abort}, {name: b, job: idle, after: []}]")
    world.daily("report", "depends_on: [parent]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert effects_by_job(world, Stop(refs("busy@last")))["blocks"] == ["report"]
    world.run_for("1m")
    assert world.statuses("job:parent")[0] == "failed"


@pytest.mark.sqlite_only
def test_a_stop_names_the_other_subjobs_that_the_abort_of_its_parent_stops(world):
    for name in ("busy", "inner", "spared"):
        world.job(name, "run: sleep 9h")
    world.job("outer", "nodes: [{name: a, job: inner}]")
    world.daily(
        "parent",
        """
        nodes:
          - {name: a, job: busy, on_failure: abort}
          - {name: b, job: outer, after: []}
          - {name: c, run: work, after: []}
          - {name: d, job: spared, after: c, run_if: always}""",
    )
    world.daily("report", "depends_on: [parent]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert effects_by_job(world, Stop(refs("busy@last"))) == {
        "fails a node of": ["parent"],
        "also stops": ["outer", "inner"],
        "blocks": ["report"],
    }
    world.run_for("1m")
    assert [world.state(f"{name}@last") for name in ("outer", "inner")] == ["canceled:stopped"] * 2
    assert world.state("spared@last") == "running"
    world.run_for("9h")
    assert world.state("parent@2026-03-02") == "failed"
