"""No guarded child runs twice, whatever has become of its node or of its parent."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.freezes import Unfreeze
from batchdeck.operations.changes.job_states import FreezeJobs, UnfreezeJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.rerun_params import ParamsChoice
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.remedies import remedies
from batchdeck.operations.queries.triage import incidents
from batchdeck.operations.queries.why import why
from batchdeck.scheduling.cleanup import clean_up
from support.world import refs

pytestmark = pytest.mark.sqlite_only

TOP = "top@2026-03-02"


def paid(world):
    return [run.launch.params.get("item") for run in world.executor.started if run.job == "pay"]


def advice(world, ref):
    instance = world.row(ref).instance
    with world.transactions.read() as tx:
        return [remedy.request for remedy in remedies(tx, instance)]


def items_within_a_set_up(world, called, made="v=1", listed="[a, b]"):
    world.daily(
        "top",
        f"""
        nodes:
          - {{name: up, run: output {made}}}
          - {{name: w, after: up, for_each: {listed}, job: {called}}}
          - {{name: down, teardown_of: up, run: work}}
        """,
    )
    world.deploy()


def fail_the_second_item(world, called="pay", guard="if_failed"):
    world.job("pay", f"rerun: {guard}", "run: sleep 10m")
    world.job("middle", "nodes: [{name: call, job: pay}]")
    items_within_a_set_up(world, called)
    world.run_until("2026-03-02T02:05")
    world.executor.failing = {"pay"}
    world.run_until("2026-03-02T03:00")
    world.executor.failing = set()
    assert (paid(world), world.state(TOP)) == (["a", "b"], "failed")


@pytest.mark.parametrize("called", ["pay", "middle"])
def test_an_item_whose_inputs_change_does_not_repeat_its_guarded_child(world, called):
    fail_the_second_item(world, called)
    items_within_a_set_up(world, called, made="v=2")
    detail = world.act(Rerun(refs(TOP))).changes[0].detail
    assert "the `rerun: if_failed` of pay keeps w[a]" in detail
    assert "other items" not in detail
    world.run_for("1h")
    assert (paid(world), world.state(TOP)) == (["a", "b", "b"], "success")


@pytest.mark.parametrize("force", [False, True])
def test_nor_does_one_whose_new_inputs_the_plan_knows(world, force):
    world.job("pay", "rerun: if_failed", "run: sleep 10m")
    items = "nodes: [{name: w, for_each: [a, b], job: pay}]"
    world.daily("top", "params: {v: '1'}", items)
    world.deploy()
    world.run_until("2026-03-02T02:05")
    world.executor.failing = {"pay"}
    world.run_until("2026-03-02T03:00")
    world.executor.failing = set()
    world.daily("top", "params: {v: '2'}", items)
    world.deploy()
    detail = world.act(Rerun(refs(TOP), params=ParamsChoice.LATEST, force=force)).changes[0].detail
    assert ("keeps w[a]" in detail, "repeats w[a]" in detail) == (True, False)
    world.run_for("1h")
    assert (sorted(paid(world)), world.state(TOP)) == (["a", "b", "b"], "success")


@pytest.mark.parametrize("called", ["pay", "middle"])
@pytest.mark.parametrize("only", [(), ("w[b]",)])
def test_force_repeats_the_failed_item_with_its_set_up_and_spares_the_paid_one(world, called, only):
    fail_the_second_item(world, called, guard="never")
    items_within_a_set_up(world, called, made="v=2")
    detail = world.act(Rerun(refs(TOP), only=only, force=True)).changes[0].detail
    assert "of pay keeps w[a]" in detail
    assert "--force runs the guarded subjob of w[b] again" in detail
    world.run_for("1h")
    assert (paid(world), world.state(TOP)) == (["a", "b", "b"], "success")


def test_why_says_what_its_force_repeats(world):
    fail_the_second_item(world, guard="never")
    commands = why(world.context, TOP).causes[0].commands
    assert commands[0].endswith("--force  # runs the guarded subjob of w[b] again")


@pytest.mark.parametrize(
    ("choice", "named"), [({"only": ("w[a]", "w[b]")}, "w[a], w[b]"), ({"start": "first"}, "w")]
)
def test_force_repeats_a_paid_item_that_was_asked_for_and_says_so(world, choice, named):
    fail_the_second_item(world, guard="never")
    detail = world.act(Rerun(refs(TOP), force=True, **choice)).changes[0].detail
    assert f"--force runs the guarded subjob of {named} again" in detail
    assert "keeps" not in detail
    world.run_for("1h")
    assert (sorted(paid(world)), world.state(TOP)) == (["a", "a", "b", "b"], "success")


@pytest.mark.parametrize("guard", ["never", "if_failed"])
def test_after_a_change_of_nodes_why_first_advises_to_skip_the_paid_item(world, guard):
    fail_the_second_item(world, guard=guard)
    world.daily("top", "nodes: [{name: new, run: work}, {name: w, for_each: [a, b], job: pay}]")
    world.deploy()
    sparing = advice(world, TOP)[0]
    assert (sparing.skip, sparing.force) == (("w[a]",), guard == "never")
    world.act(sparing)
    world.run_for("1h")
    assert (paid(world), world.state(TOP)) == (["a", "b", "b"], "success")


@pytest.mark.parametrize("call", ["{name: w, job: pay}", "{name: w, for_each: [a], job: pay}"])
def test_or_the_whole_node_that_has_paid(world, call):
    world.job("pay", "rerun: never")
    world.daily("top", f"nodes: [{call}, {{name: z, after: w, run: work}}]")
    world.deploy()
    world.executor.failing = {"top.z"}
    world.run_until("2026-03-02T03:00")
    world.executor.failing = set()
    world.daily("top", f"nodes: [{call}, {{name: z, after: w, run: work}}, {{name: new, run: work}}]")
    world.deploy()
    sparing, forcing, _ = advice(world, TOP)
    assert (sparing.skip, sparing.force, forcing.force) == (("w",), False, True)
    world.act(sparing)
    world.run_for("1h")
    assert (len(paid(world)), world.state(TOP)) == (1, "success")


def test_a_new_item_is_no_repeat_of_one_that_was_dropped(world):
    fail_the_second_item(world)
    items_within_a_set_up(world, "pay", listed="[b, c]")
    world.act(Rerun(refs(TOP)))
    world.run_for("1h")
    assert (sorted(paid(world)), world.state(TOP)) == (["a", "b", "b", "c"], "success")


@pytest.mark.parametrize(
    "afresh",
    [Rerun(refs(TOP), start="first"), StartBackfill(BackfillSpec("top", Period(slots="2026-03-02")))],
    ids=["rerun", "backfill"],
)
def test_a_later_childs_failure_does_not_lift_the_guard_of_an_earlier_one(world, afresh):
    fail_the_second_item(world)
    assert "its subjob pay has succeeded" in world.do(afresh).refused[0].reason


def pay_then_fail(world, name):
    world.daily("top", f"nodes: [{{name: {name}, job: pay}}, {{name: z, run: work}}]")
    return world.deploy()


def test_a_deploy_that_renames_a_node_does_not_let_a_waiting_rerun_repeat_its_child(world):
    world.job("pay", "rerun: never")
    pay_then_fail(world, "w")
    world.executor.failing = {"top.z"}
    world.run_until("2026-03-02T03:00")
    world.do(Rerun(refs(TOP)))
    assert any("guard will cancel" in note for note in pay_then_fail(world, "w2").notes)
    world.settle()
    assert (len(paid(world)), world.state(TOP)) == (1, "canceled:guarded")


def in_triage(world):
    with world.transactions.read() as tx:
        return [incident.cause.instance.id for incident in incidents(tx)]


@pytest.mark.postgres_too
def test_a_manual_runs_canceled_rerun_stays_in_triage_and_is_advised_to_skip(world):
    world.job("pay", "rerun: never")
    world.job("top", "nodes: [{name: w, job: pay}, {name: z, run: work}]")
    world.deploy()
    world.executor.failing = {"top.z"}
    world.act(RunJob("top"))
    world.run_for("1h")
    world.executor.failing = set()
    world.do(Rerun(refs("1")))
    world.job("top", "nodes: [{name: w2, job: pay}, {name: z, run: work}]")
    world.deploy()
    world.settle()
    assert (world.state("1"), in_triage(world)) == ("canceled:guarded", [1])
    skipping, forcing, _ = advice(world, "1")
    assert (skipping.skip, skipping.force, forcing.force) == (("w2",), False, True)
    world.act(skipping)
    world.run_for("1h")
    assert (len(paid(world)), world.state("1"), in_triage(world)) == (1, "success", [])


def test_so_does_that_of_a_child_whose_parent_has_succeeded(world):
    world.job("pay")
    world.job("top", "nodes: [{name: w, job: pay}]")
    world.deploy()
    world.act(RunJob("top"))
    world.run_for("1h")
    world.do(Rerun(refs("2")))
    world.job("pay", "rerun: never")
    world.deploy()
    world.settle()
    assert (world.state("2"), in_triage(world)) == ("canceled:guarded", [2])


@pytest.mark.parametrize("called, child", [("pay", "2"), ("middle", "3")])
def test_a_parents_freeze_catches_a_childs_rerun_that_is_waiting(world, called, child):
    world.job("pay")
    world.job("middle", "nodes: [{name: call, job: pay}]")
    world.job("top", f"nodes: [{{name: w, job: {called}}}]")
    world.deploy()
    world.act(RunJob("top"))
    world.run_for("1h")
    world.do(Rerun(refs(child)))
    assert "keeps 1 rerun of its subjobs" in world.act(FreezeJobs(JobTargets(("top",)))).changes[0].detail
    world.run_for("1h")
    assert (len(paid(world)), world.state(child), in_triage(world)) == (1, "frozen", [int(child)])
    thaw = Unfreeze(refs(child), run=True)
    assert "its parent top is frozen" in world.do(thaw).refused[0].reason
    world.act(UnfreezeJobs(JobTargets(("top",))))
    world.act(thaw)
    world.run_for("1h")
    assert (len(paid(world)), world.state(child)) == (2, "success")


def test_but_not_the_retry_of_a_parent_that_is_under_way(world):
    world.job("pay", "run: sleep 10m")
    world.job("top", "nodes: [{name: w, job: pay, retries: 1}]")
    world.deploy()
    world.executor.failing = {"pay"}
    world.act(RunJob("top"))
    world.act(FreezeJobs(JobTargets(("top",))))
    world.run_for("1h")
    assert (len(paid(world)), world.state("1")) == (2, "failed")


def test_a_guard_that_comes_while_the_parent_reruns_cancels_its_new_child(world):
    world.job("pay")
    world.daily("top", "nodes: [{name: a, run: sleep 10m}, {name: w, after: a, job: pay}]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(Rerun(refs(TOP)))
    world.job("pay", "rerun: never")
    world.deploy()
    world.run_for("1h")
    assert (len(paid(world)), world.state(TOP)) == (1, "failed")
    assert "pay had already run for this date" in world.row(TOP).instance.error


def backfill(job, slots, force=False):
    return StartBackfill(BackfillSpec(job, Period(slots=slots), force=force))


@pytest.mark.parametrize("first", ["pay", "top"])
@pytest.mark.postgres_too
def test_clean_up_frees_no_date_of_a_guarded_job(world, first):
    world.settings("retention: {instances: 1d}")
    world.daily("pay", "rerun: never", "autostart: false")
    for parent in ("top", "other"):
        world.daily(parent, "autostart: false", "nodes: [{name: call, job: pay}]")
    world.deploy()
    world.act(backfill(first, "2026-02-10..2026-02-21"))
    world.run_for("2d")
    clean_up(world.transactions, lambda *_: False)
    assert len(world.rows("job:pay", everything=True)) == 10
    for job in ("pay", "top", "other"):
        assert "rerun: never" in world.do(backfill(job, "2026-02-10")).refused[0].reason
    world.act(backfill("other", "2026-02-09"))
    world.act(backfill("other", "2026-02-10", force=True))
    assert len(paid(world)) == 14


def test_run_does_not_repeat_a_child_that_clean_up_has_deleted(world):
    world.settings("retention: {instances: 1d}")
    world.job("pay", "rerun: if_failed")
    world.daily("top", "nodes: [{name: call, job: pay}]")
    world.deploy()
    world.run_for("13d")
    clean_up(world.transactions, lambda *_: False)
    assert len(world.rows("job:pay", everything=True)) == 10
    assert "for that date" in world.do(RunJob("pay", biz="2026-03-01")).refused[0].reason
