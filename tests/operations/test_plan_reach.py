"""Plans reach through parents and canceled instances, and name every limit. Each is held to the law too."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Confirm
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.job_states import FreezeJobs
from batchdeck.operations.changes.planned import PlanBackfill
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from support.plan_law import effects_by_job
from support.world import refs

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(params=["child", "middle"])
def family(world, request):
    """The child waits for a confirmation, one or two levels below `parent`."""
    world.job("child", "confirm: true")
    world.job("middle", "nodes: [{name: call, job: child}]")
    world.daily("parent", f"nodes: [{{name: call, job: {request.param}}}]")
    world.daily("cancels", "depends_on: {job: parent, on_failure: cancel}")
    world.daily("goes_on", "depends_on: {job: parent, on_failure: continue}")
    world.daily("waits", "depends_on: parent")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    return world


def test_stopping_a_child_reaches_the_parents_dependants(family):
    said = effects_by_job(family, Stop(refs("child@last")))
    assert said["releases"] == ["goes_on"] and said["cancels"] == ["cancels"]
    assert sorted(said["blocks"]) == ["cancels", "waits"]
    family.run_for("1h")
    assert family.ran() == ["goes_on"]


@pytest.mark.parametrize(
    ("request_", "verb"),
    [
        (Succeed(refs("child@last"), force=True), "releases"),
        (Confirm(refs("child@last")), "on success, releases"),
        (Freeze(refs("child@last")), "blocks"),
        (FreezeJobs(JobTargets(("child",))), "blocks"),
    ],
)
def test_other_actions_on_a_child_reach_them_too(family, request_, verb):
    said = effects_by_job(family, request_)
    assert list(said) == [verb] and sorted(said[verb]) == ["cancels", "goes_on", "waits"]


@pytest.mark.parametrize("request_", [Rerun(refs("a@last")), Succeed(refs("a@last"))])
def test_what_comes_back_makes_its_readers_stale(world, request_):
    world.daily("a", "run: exit 1")
    world.daily("b", "depends_on: {job: a, on_failure: cancel}")
    world.daily("c", "depends_on: {job: b, on_failure: cancel}")
    world.daily("d", "depends_on: {job: c, on_failure: continue}")
    world.daily("e", "depends_on: d")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.daily("a")
    world.deploy()
    assert effects_by_job(world, request_)["makes stale"] == ["d", "e"]
    world.run_for("1h")
    assert sorted(row.job.name for row in world.rows("is:stale")) == ["d", "e"]


@pytest.mark.parametrize(
    "request_", [Rerun(refs("a@2026-03-03")), StartBackfill(BackfillSpec("a", Period(slots="2026-03-03")))]
)
def test_a_failed_past_is_waited_for_first(world, request_):
    world.daily("a", "run: exit 1", "depends_on_past: true")
    world.deploy()
    world.run_until("2026-03-03T03:00")
    world.act(Stop(refs("a@2026-03-03")))
    said = {effect.verb: effect.ids for effect in world.plan(request_).effects}
    assert said["first waits for"] == [world.row("a@2026-03-02").id]


def test_depends_on_past_limits_parallel(world):
    world.daily("a", "depends_on_past: true")
    world.deploy()
    world.run_until("2026-03-05T03:00")
    period = Period(slots="2026-03-02..2026-03-05")
    backfill = " ".join(world.plan(StartBackfill(BackfillSpec("a", period, parallel=4))).notes)
    rerun = " ".join(world.plan(Rerun(refs("a"), period, parallel=4)).notes)
    assert "1 date at once" in backfill and "does not lift depends_on_past" in backfill
    assert "one at a time" in rerun and "does not lift depends_on_past" in rerun


@pytest.mark.parametrize(("dates", "has_gaps"), [("2026-02-20..2026-02-25", True), ("2026-03-08", False)])
def test_a_planned_backfill_has_the_notes_of_an_immediate_one(world, dates, has_gaps):
    world.daily("a")
    world.daily("b", "depends_on: a", "max_active: 2")
    world.deploy()
    request = PlanBackfill(BackfillSpec("b", Period(biz=dates), parallel=8), "2026-03-10T22:00")
    notes = " ".join(world.plan(request).notes)
    assert "allows 2 of b at once" in notes
    assert ("The upstream job a never ran" in notes) == has_gaps


def test_a_rerun_that_leaves_a_failure_standing_promises_nothing(world):
    world.daily("a", 'nodes: [{name: x, run: "exit 1"}, {name: y, run: "true"}]')
    world.daily("b", "depends_on: a")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert world.plan(Rerun(refs("a@last"), skip=("x",))).changes[0].detail == "runs no node; skips x"
    assert effects_by_job(world, Rerun(refs("a@last"), only=("y",))) == {}


def test_a_canceled_successor_behind_missed_slots_passes_a_block_on(world):
    world.daily("feed")
    world.job(
        "sum",
        'schedule: {cron: "0 2 * * *", catchup: none}',
        "depends_on: {job: feed, on_failure: cancel}",
        "depends_on_past: true",
        "confirm: true",
    )
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.sleep_until("2026-03-03T12:00")
    world.executor.failing.add("feed@2026-03-04")
    world.run_until("2026-03-04T03:00")
    assert world.state("sum@2026-03-03T02:00") == "canceled:missed"
    assert effects_by_job(world, Freeze(refs("sum@2026-03-02T02:00")))["blocks"] == ["sum", "sum"]


def test_overlap_skip_spares_what_was_forced(world):
    world.daily("feed", "run: exit 1", cron="0 * * * *")
    world.daily("sum", "depends_on: feed", "overlap: skip", "run: sleep 1m", cron="0 * * * *")
    world.deploy()
    world.run_until("2026-03-02T04:10")
    world.act(Rerun(refs(*(f"sum@2026-03-02T0{hour}:00" for hour in range(1, 5))), force=True))
    world.run_for("10m")
    assert world.ran().count("sum") == 4


def test_what_is_about_to_come_back_is_reached_by_the_needs_of_its_latest_version(world):
    world.daily("old", "run: exit 1")
    world.daily("new", "confirm: true")
    world.daily("b", "depends_on: {job: old, on_failure: cancel}")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.daily("b", "depends_on: new")
    world.deploy()
    world.do(Succeed(refs("old@today")))
    assert effects_by_job(world, Confirm(refs("new@today"))) == {"on success, releases": ["b"]}


@pytest.mark.parametrize(("was", "will_be", "said"), [("true", "false", ["b"]), ("false", "true", None)])
def test_a_deploy_names_what_it_blocks_unless_that_will_be_a_dry_run(world, was, will_be, said):
    world.daily("a", "run: exit 1")
    world.daily("b", f"dry_run: {was}", cron="0 5 * * *")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.daily("b", f"dry_run: {will_be}", "depends_on: a", cron="0 5 * * *")
    assert effects_by_job(world, Deploy.of_files(world.context)).get("blocks") == said


def test_undoing_a_forced_event_names_only_the_events_behind_it_as_released(world):
    world.daily("source", cron="0 1,2 * * *")
    world.job("reader", "trigger: {after: source}", "confirm: true")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.do(Rerun(refs("source@2026-03-02T01:00"), downstream=True, force=True))
    assert effects_by_job(world, Undo()) == {"releases": ["reader"]}


def test_freezing_singly_what_is_frozen_with_its_job_blocks_nothing_new(world):
    world.daily("a")
    world.daily("b", "depends_on: a")
    world.deploy()
    world.settle()
    world.act(FreezeJobs(JobTargets(("a",))))
    assert effects_by_job(world, Freeze(refs("a@today"))) == {}
