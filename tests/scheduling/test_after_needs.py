"""A triggered instance needs the sources that made it, and plans, `why` and reruns see that."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Release
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs, StartJobs, StopJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.nodes import PauseNode, ResumeNode, SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import trees
from batchdeck.operations.queries.comparisons.sides import Side
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.why import why
from support.plan_law import apply_and_check
from support.world import refs

HOLDS_UP_LATER = "once its subjob starts, holds up"
FIRES = "This fires the trigger of x."
FIRES_ON_SUCCESS = "On success, this fires the trigger of x."
HOLDS = "This holds the trigger of x until there is a real success."
X = JobTargets(("x",))
sqlite_only = pytest.mark.sqlite_only


@pytest.fixture
def home(world):
    world.job("a", "run: sleep 1m; output n=7")
    world.job("x", "trigger: {after: a}", "run: sleep 1m")
    world.deploy()
    return world


def act(world, request):
    done = world.act(request)
    world.run_for("10m")
    return done


def found(world, job):
    return sorted((row.instance for row in world.rows(f"job:{job}", everything=True)), key=lambda one: one.id)


def ids(world, job):
    return [instance.id for instance in found(world, job)]


def effects(plan):
    return {effect.verb: list(effect.ids) for effect in plan.effects}


def again(key, **options):
    return Rerun(refs(str(key)), start="first", **options)


@pytest.mark.parametrize("is_scheduled", [True, False])
def test_a_source_that_fails_again_blocks_its_reader_and_those_behind_it(home, is_scheduled):
    home.act(PauseJobs(X))
    if is_scheduled:
        home.daily("a", "run: sleep 1m")
        home.deploy()
        home.run_until("2026-03-02T03:00")
    else:
        act(home, RunJob("a"))
    act(home, RunJob("a"))
    waiting = ids(home, "x")
    [source] = found(home, "x")[0].triggered_by["after"]

    assert effects(home.act(again(source))) == {"holds up": waiting}
    assert effects(home.plan(Stop(refs(str(source))))) == {"blocks": waiting}
    home.act(Stop(refs(str(source))))
    act(home, ResumeJobs(X))
    assert [home.state(key) for key in waiting] == ["waiting:upstream", "waiting:turn"]
    assert trees.affected_ids(home.context, source) == set(waiting)
    assert [row.id for row in home.rows("is:problem")] == [source]
    assert effects(home.plan(again(source))) == {"on success, releases": waiting}
    assert effects(home.plan(Stop(refs(str(waiting[0]))))) == {"releases": waiting[1:]}
    assert effects(act(home, Succeed(refs(str(source))))) == {"releases": waiting}
    assert [home.state(key) for key in waiting] == ["success", "success"]


@sqlite_only
@pytest.mark.parametrize("trigger", ["trigger: {after: b}", ""])
def test_it_keeps_its_sources_whatever_a_deploy_says(home, trigger):
    home.act(PauseJobs(X))
    act(home, RunJob("a"))
    home.job("b")
    home.job("x", trigger, "run: sleep 1m")
    home.deploy()
    act(home, ResumeJobs(X))
    [x] = ids(home, "x")
    assert "OUT_a_main_n" in repr(home.executor.started[-1].launch)
    home.act(again(ids(home, "a")[0], downstream=True))
    assert home.state(x) == "waiting:upstream"
    home.run_for("10m")
    assert home.ran() == ["a", "x", "a", "x"]
    assert "OUT_a_main_n" in repr(home.executor.started[-1].launch)


def test_a_rerun_keeps_its_order_through_a_triggered_instance_that_is_left_out(home):
    home.job("y", "trigger: {after: x}")
    home.deploy()
    act(home, RunJob("a"))
    [a], [x], [y] = ids(home, "a"), ids(home, "x"), ids(home, "y")
    for _ in range(2):
        home.act(again(a, downstream=True, leave_out=(str(x),)))
        assert home.state(y) == "waiting:upstream"
        assert y in trees.affected_ids(home.context, a)
        home.run_for("10m")
        assert home.state(y) == "success"


@sqlite_only
def test_a_held_event_frees_those_behind_it_when_released_but_not_when_a_node_is_paused(home):
    home.job("x", "trigger: {after: a}", "nodes: [{name: load, run: work}]")
    home.deploy()
    home.act(PauseJobs(X))
    act(home, RunJob("a"))
    act(home, RunJob("a"))
    home.act(again(ids(home, "a")[0]))
    first = refs(str(ids(home, "x")[0]))
    assert effects(apply_and_check(home, PauseNode(first, ("load",)))) == {}
    home.act(ResumeNode(first, ("load",)))
    assert effects(apply_and_check(home, Release(first))) == {"releases": ids(home, "x")[1:]}


@sqlite_only
def test_undoing_a_rerun_leaves_it_its_sources(home):
    act(home, RunJob("a"))
    [a], [x] = ids(home, "a"), ids(home, "x")
    home.act(Undo(home.do(again(a, downstream=True)).audit_id))
    assert effects(home.plan(again(a))) == {"makes stale": [x]}


@pytest.mark.parametrize("called", ["a", "middle"])
def test_a_parent_s_rerun_is_a_rerun_of_its_subjob(home, called):
    home.job("middle", "nodes: [{name: call, job: a}]")
    home.job("p", f"nodes: [{{name: call, job: {called}}}]")
    home.deploy()
    assert FIRES_ON_SUCCESS in act(home, RunJob("p")).notes
    [p], [x] = ids(home, "p"), ids(home, "x")
    for tree in (trees.instance_tree(home.context, p), trees.job_tree(home.context, "p")):
        assert [entry["job"] for entry in trees.flattened(tree.downstream)] == ["x"]

    done = act(home, again(p))
    assert FIRES_ON_SUCCESS not in done.notes
    assert effects(done) == {"makes stale": [x]}
    assert [instance.run.stale for instance in found(home, "x")] == [True]

    home.act(again(p, downstream=True))
    assert home.state(x) == "waiting:upstream"
    home.run_for("10m")
    assert home.ran() == ["a", "x", "a", "a", "x"]
    assert [instance.run.stale for instance in found(home, "x")] == [False]


@pytest.mark.parametrize("start", ["failed", "first"])
def test_the_trigger_waits_for_every_subjob_of_one_parent(home, start):
    home.job("a", "params: {item: ''}", "nodes: [{name: load, for_each: ['${item}'], run: work}]")
    home.job("p", "nodes: [{name: call, for_each: [eu, us], job: a}]")
    home.deploy()
    home.executor.failing.add("a.load[eu]")
    act(home, RunJob("p"))
    assert [instance.status for instance in found(home, "a")] == ["failed", "success"]
    assert not found(home, "x")

    home.executor.failing.clear()
    assert FIRES_ON_SUCCESS in act(home, Rerun(refs(str(ids(home, "p")[0])), start=start)).notes
    assert len(found(home, "x")) == 1


def run_a_slot_of_a_parent(home, nodes="{name: call, job: a}"):
    """Returns the request that backfills that slot."""
    home.job("middle", "nodes: [{name: call, job: a}]")
    home.daily("p", f"nodes: [{nodes}]")
    home.deploy()
    home.run_until("2026-03-02T03:00")
    return StartBackfill(BackfillSpec("p", Period(biz="2026-03-01")))


def stale(world):
    return [instance.run.stale for instance in found(world, "x")]


@pytest.mark.parametrize("called", ["a", "middle"])
def test_a_parent_s_backfill_makes_the_readers_of_its_subjob_stale(home, called):
    backfill = run_a_slot_of_a_parent(home, f"{{name: call, job: {called}}}")
    p, [x] = ids(home, "p")[0], ids(home, "x")
    for request in (backfill, backfill, again(p)):
        done = act(home, request)
        assert effects(done)["makes stale"] == [x]
        assert FIRES_ON_SUCCESS not in done.notes
        assert stale(home) == [True]
        act(home, again(x))
        assert stale(home) == [False]

    act(home, backfill)
    home.executor.started.clear()
    act(home, again(p, downstream=True))
    assert (home.ran(), stale(home)) == (["a", "x"], [False])


@sqlite_only
def test_a_backfill_repeats_each_of_two_calls(home):
    backfill = run_a_slot_of_a_parent(home, "{name: one, job: a}, {name: two, job: a, after: one}")
    assert effects(act(home, backfill)) == {"makes stale": ids(home, "x")}
    assert stale(home) == [True, True]


@sqlite_only
@pytest.mark.parametrize("start", ["failed", "first"])
@pytest.mark.parametrize("called", ["a", "middle"])
def test_a_parent_s_backfill_does_not_repair_a_failed_subjob_for_the_trigger(home, called, start):
    home.executor.failing.add("a")
    backfill = run_a_slot_of_a_parent(home, f"{{name: call, job: {called}}}")
    home.executor.failing.clear()
    assert FIRES_ON_SUCCESS not in act(home, backfill).notes
    assert not found(home, "x")
    assert FIRES_ON_SUCCESS in act(home, Rerun(refs(str(ids(home, "p")[0])), start=start)).notes
    assert stale(home) == [False]


@sqlite_only
def test_a_backfilled_subjob_that_is_yet_to_be_consumed_counts_and_its_repeat_is_read(home):
    home.job("b")
    home.job("x", "trigger: {after: [a, b]}")
    act(home, run_a_slot_of_a_parent(home))
    act(home, RunJob("b"))
    assert effects(act(home, again(ids(home, "a")[-1])))["makes stale"][0] == ids(home, "x")[0]
    assert stale(home) == [True]


@sqlite_only
def test_a_waiting_reader_needs_the_subjob_of_a_backfill(home):
    home.act(PauseJobs(X))
    backfill = run_a_slot_of_a_parent(home)
    [x] = ids(home, "x")
    home.executor.failing.add("a")
    assert effects(act(home, backfill)) == {HOLDS_UP_LATER: [x]}
    act(home, ResumeJobs(X))
    assert home.state(x) == "waiting:upstream"


def run_through_a_parent(home, called="a"):
    home.job("middle", "nodes: [{name: call, job: a}]")
    home.job("p", f"nodes: [{{name: call, job: {called}}}]")
    home.deploy()
    act(home, RunJob("p"))
    return ids(home, "p")[0]


@sqlite_only
@pytest.mark.parametrize("called", ["a", "middle"])
def test_a_parent_s_plans_name_the_instance_that_waits_to_read_its_subjob(home, called):
    home.act(PauseJobs(X))
    p = run_through_a_parent(home, called)
    [x] = ids(home, "x")
    assert effects(home.act(again(p))) == {HOLDS_UP_LATER: [x]}
    assert effects(act(home, Stop(refs(str(p)))))["blocks"] == [x]
    act(home, ResumeJobs(X))
    assert home.state(x) == "waiting:upstream"
    assert effects(home.plan(again(p))) == {"on success, releases": [x]}
    assert effects(act(home, Rerun(refs(str(p))))) == {"on success, releases": [x]}
    assert home.state(x) == "success"


@sqlite_only
def test_a_parent_s_rerun_holds_up_the_reader_of_its_subjob_and_the_events_behind_it(home):
    home.act(PauseJobs(X))
    p = run_through_a_parent(home)
    act(home, RunJob("p"))
    assert effects(apply_and_check(home, again(p))) == {HOLDS_UP_LATER: ids(home, "x")}


@sqlite_only
@pytest.mark.parametrize("job", ["a", "p"])
def test_a_forced_event_that_waits_within_its_rerun_holds_up_later_events(home, job):
    home.job("p", "nodes: [{name: call, job: a}]")
    home.deploy()
    home.act(PauseJobs(X))
    act(home, RunJob(job))
    act(home, RunJob(job))
    first, second = ids(home, "x")
    source = ids(home, job)[0]
    rerun = Rerun(refs(str(source), str(first)), start="first", force=True)
    assert effects(apply_and_check(home, rerun)) == {"holds up": [second]}


@sqlite_only
@pytest.mark.parametrize("called", ["a", "middle"])
def test_triage_names_the_trigger_that_a_failed_subjob_holds(home, called):
    home.executor.failing.add("a")
    p = run_through_a_parent(home, called)
    [incident] = triage(home.context)
    assert incident.cause.id == p
    assert "holds the trigger of x" in incident.cause.why


def test_a_failed_subjob_blocks_its_reader_even_if_something_else_holds_that_too(home):
    home.act(PauseJobs(X))
    p = run_through_a_parent(home)
    home.executor.failing.add("a")
    act(home, again(p))
    blocked = {incident.cause.id: incident.blocked for incident in triage(home.context)}
    assert blocked == {ids(home, "a")[-1]: 1, p: 0}


@sqlite_only
def test_a_pause_says_that_it_holds_no_rerun(home):
    act(home, RunJob("a"))
    [change] = home.act(PauseJobs(X)).changes
    assert "but no rerun" in change.detail
    act(home, again(ids(home, "x")[0]))
    assert home.ran() == ["a", "x", "x"]


@sqlite_only
def test_a_parent_s_rerun_fires_only_if_it_repairs_the_newest_subjob(home):
    home.job("p", "nodes: [{name: call, job: a}]")
    home.deploy()
    home.executor.failing.add("a")
    act(home, RunJob("p"))
    act(home, RunJob("p"))
    home.executor.failing.clear()
    older, newer = ids(home, "p")
    assert FIRES_ON_SUCCESS not in act(home, again(older)).notes
    assert not found(home, "x")
    assert FIRES_ON_SUCCESS in act(home, again(newer)).notes
    assert len(found(home, "x")) == 1


@sqlite_only
def test_a_plan_names_the_firing_that_a_stopped_subjob_lets_go(home):
    home.job("b", "confirm: false")
    home.job("p", "nodes: [{name: call, job: a}]")
    home.job("x", "trigger: {after: [a, b]}")
    home.deploy()
    act(home, RunJob("a"))
    home.job("a", "confirm: true")
    home.deploy()
    act(home, RunJob("p"))
    act(home, RunJob("b"))
    assert FIRES in home.do(Stop(refs(str(ids(home, "p")[0])))).notes
    assert len(found(home, "x")) == 1


@sqlite_only
def test_a_plan_names_the_firing_that_a_subjob_s_parent_causes(home):
    home.job("c", "nodes: [{name: one, run: sleep 1m}, {name: two, after: one, noop: true}]")
    home.job("a", "nodes: [{name: call, job: c}]")
    home.deploy()
    home.act(RunJob("a"))
    child = refs(str(ids(home, "c")[0]))
    act(home, PauseNode(child, ("two",)))
    done = act(home, ResumeNode(child, ("two",)))
    assert FIRES in done.notes
    assert len(found(home, "x")) == 1


@sqlite_only
@pytest.mark.parametrize("way", ["skip", "node succeed"])
def test_a_run_that_was_forced_past_a_failed_node_is_no_real_success(home, way):
    home.job(
        "a", "nodes: [{name: one, run: exit 1, on_failure: suspend}, {name: two, after: one, run: sleep 1m}]"
    )
    home.deploy()
    act(home, RunJob("a"))
    [a] = ids(home, "a")
    if way == "skip":
        home.act(Stop(refs(str(a))))
        done = act(home, Rerun(refs(str(a)), skip=("one",)))
    else:
        done = act(home, SucceedNode(refs(str(a)), ("one",)))
    assert HOLDS in done.notes
    assert home.state(a) == "success"
    assert "holds the trigger of x" in why(home.context, a).headline
    assert not found(home, "x")
    with home.context.reading() as tx:
        assert not Side.present(tx, found(home, "a")[0]).really_succeeded

    home.job("a", "nodes: [{name: one, run: sleep 1m}, {name: two, run: sleep 1m}]")
    home.deploy()
    assert FIRES_ON_SUCCESS in act(home, again(a)).notes
    assert len(found(home, "x")) == 1


@sqlite_only
def test_two_queued_runs_promise_one_firing(home):
    assert not any("shares" in note for note in home.do(RunJob("a")).notes)
    assert any(note.startswith("It shares that one firing with a") for note in act(home, RunJob("a")).notes)
    assert len(found(home, "x")) == 1


@sqlite_only
def test_a_deploy_s_plan_copes_with_versions_and_subjobs_that_are_not_stored_yet(home):
    home.daily("p", "confirm: true")
    home.deploy()
    home.run_until("2026-03-02T01:00")
    home.sleep_until("2026-03-03T12:00")
    home.job("middle", "nodes: [{name: call, job: a}]")
    home.job("p", "schedule: {cron: '0 2 * * *', catchup: none}", "nodes: [{name: call, job: middle}]")
    assert home.deploy().applied


@sqlite_only
def test_an_empty_list_of_sources_is_refused(world):
    world.job("x", "trigger: {after: []}")
    with pytest.raises(BatchdeckError, match=r"x\.yaml:1.*after: the list is empty; name at least one"):
        world.deploy()


@sqlite_only
def test_a_plan_knows_that_a_run_stopped_before_it_starts_outdates_no_earlier_date(home):
    home.job("b", "confirm: false")
    home.job("x", "trigger: {after: [a, b]}")
    home.deploy()
    act(home, RunJob("a"))
    home.act(RunJob("a", biz="-1d"))
    home.run_for("10s")
    act(home, Stop(refs(str(ids(home, "a")[-1]))))
    act(home, RunJob("b"))
    home.run_for("1d")
    home.job("a", "confirm: true")
    home.deploy()
    act(home, RunJob("a"))
    assert FIRES not in home.do(Stop(refs(str(ids(home, "a")[-1])))).notes
    assert not found(home, "x")


def fail_the_first_of_two_subjobs(home):
    home.job("a", "params: {item: ''}", "nodes: [{name: load, for_each: ['${item}'], run: work}]")
    calls = "{name: eu, job: a, params: {item: eu}}, {name: us, job: a, params: {item: us}}"
    home.job("p", f"nodes: [{calls}]")
    home.deploy()
    home.executor.failing.add("a.load[eu]")
    act(home, RunJob("p"))
    home.executor.failing.clear()
    return refs(str(ids(home, "p")[0]))


@sqlite_only
@pytest.mark.parametrize("start", ["first", "eu"])
def test_a_failed_subjob_holds_the_trigger_while_its_parent_s_rerun_waits(home, start):
    p = fail_the_first_of_two_subjobs(home)
    home.do(Rerun(p, start=start))
    home.do(StopJobs(X))
    assert FIRES not in home.do(StartJobs(X)).notes
    assert not found(home, "x")
    home.run_for("1m")
    assert len(found(home, "x")) == 1


@sqlite_only
def test_a_skipped_subjob_goes_on_holding_the_trigger(home):
    p = fail_the_first_of_two_subjobs(home)
    assert FIRES_ON_SUCCESS not in act(home, Rerun(p, skip=("eu",))).notes
    assert not found(home, "x")


@sqlite_only
def test_the_trigger_fires_when_the_parent_succeeds_without_its_failed_subjob(home):
    home.job("a", "params: {item: ''}", "nodes: [{name: load, for_each: ['${item}'], run: work}]")
    home.job("p", "nodes: [{name: call, for_each: [eu, us], job: a}]")
    home.deploy()
    home.executor.failing.add("a.load[eu]")
    act(home, RunJob("p"))
    home.job("p", "nodes: [{name: call, for_each: [us], job: a}]")
    home.deploy()
    assert FIRES_ON_SUCCESS in act(home, Rerun(refs(str(ids(home, "p")[0])), start="call")).notes
    assert len(found(home, "x")) == 1
