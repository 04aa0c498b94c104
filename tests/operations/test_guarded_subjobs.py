"""No guarded child runs twice, whatever has become of its node or of its parent."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.remedies import remedies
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


def fail_the_second_item(world, called="pay"):
    world.job("pay", "rerun: if_failed", "run: sleep 10m")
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
    assert "the `rerun: if_failed` of pay fails w[a]" in world.act(Rerun(refs(TOP))).changes[0].detail
    world.run_for("1h")
    assert (paid(world), world.state(TOP)) == (["a", "b", "b"], "failed")
    assert not world.do(Rerun(refs(TOP))).applied
    world.act(advice(world, TOP)[0])
    world.run_for("1h")
    assert (paid(world), world.state(TOP)) == (["a", "b", "b"], "success")


def test_force_repeats_such_an_item_and_says_so(world):
    fail_the_second_item(world)
    items_within_a_set_up(world, "pay", made="v=2")
    assert "the `rerun: if_failed` of pay" in world.act(Rerun(refs(TOP), force=True)).changes[0].detail
    world.run_for("1h")
    assert (sorted(paid(world)), world.state(TOP)) == (["a", "a", "b", "b"], "success")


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
