"""`depends_on` one node of another job."""

from functools import partial

import pytest

from batchdeck.diagnosis.causes import held_back_by
from batchdeck.operations.changes.instances import Continue, Stop, Succeed
from batchdeck.operations.changes.nodes import SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.parsing.problems import InvalidFiles
from support.plan_law import apply_and_check, effects_by_job
from support.world import refs

INGEST = """
nodes:
  - {name: open, run: output id=7}
  - {name: orders, after: open, run: sleep 10m; output rows=3}
  - {name: side, run: output luck=1}
  - {name: late, after: orders, run: sleep 1h}
"""
ON_ORDERS = "depends_on: {job: ingest, node: orders, on_failure: cancel}"


def stale_jobs(world):
    return [row.job.name for row in world.rows("is:stale")]


def test_it_starts_once_the_node_has_succeeded_whatever_becomes_of_the_rest(world):
    world.daily("ingest", INGEST)
    world.daily("early", ON_ORDERS)
    world.daily("unsure", "depends_on: {job: ingest, node: orders}", "confirm: true")
    world.daily("whole", "depends_on: [ingest, {job: ingest, node: orders}]")
    world.executor.failing.add("ingest.late")
    world.deploy()
    world.run_until("2026-03-02T02:05")
    assert "awaits node orders" in world.row("early@last").why
    world.run_until("2026-03-02T02:15")
    assert (world.state("ingest@last"), world.state("early@last")) == ("running", "success")
    given = next(process.launch.params for process in world.executor.started if process.job == "early")
    assert given == {"OUT_ingest_open_id": "7", "OUT_ingest_orders_rows": "3"}

    world.run_until("2026-03-02T04:00")
    with world.transactions.read() as tx:
        held = held_back_by(tx, [world.row("ingest@last").instance])
    assert [instance.id for instance in held] == [world.row("whole@last").instance.id]
    assert [row.job.name for row in world.rows("is:problem")].count("ingest") == 1


@pytest.mark.sqlite_only
def test_only_a_rerun_that_repeats_the_node_makes_it_stale(world):
    world.daily("ingest", INGEST)
    world.daily("early", ON_ORDERS)
    world.deploy()
    world.run_until("2026-03-02T04:00")
    assert stale_jobs(world) == []
    for only, stale in (("late", []), ("orders", ["early"])):
        done = apply_and_check(world, Rerun(refs("ingest@last"), only=(only,)))
        assert any("stale" in effect.verb for effect in done.effects) == bool(stale)
        world.run_for("2h")
        assert stale_jobs(world) == stale


@pytest.mark.sqlite_only
def test_nodes_that_fail_decline_or_never_run(world):
    nodes = """
    nodes:
      - {name: declined, when: "false", run: work}
      - {name: ignored, run: exit 1, on_failure: ignore}
      - {name: broken, run: exit 1}
      - {name: load, for_each: [orders, users], parallel: 1, run: sleep 10m}
    """
    world.daily("ingest", nodes)
    world.daily("weekly", "nodes: [{name: orders, run: work}]", cron="0 2 * * FRI")
    needed = {"declined": "declined", "ignored": "ignored", "broken": "broken", "item": "load[orders]"}
    for name, node in (needed | {"items": "load"}).items():
        world.daily(name, f"depends_on: {{job: ingest, node: '{node}', on_failure: cancel}}")
    world.daily("off_day", "depends_on: {job: weekly, node: orders, match: day}")
    world.deploy()
    world.run_until("2026-03-02T02:15")
    assert {"declined", "ignored", "item", "off_day"} == set(world.ran()) - {"ingest"}
    world.run_until("2026-03-02T03:00")
    assert (world.state("items@last"), world.state("broken@last")) == ("success", "canceled:upstream_failed")

    world.daily("item", "depends_on: {job: ingest, node: declined}", "run: echo $OUT_ingest_load_rows")
    world.daily("items", "depends_on: {job: ingest, node: 'ignored[a]'}")
    with pytest.raises(InvalidFiles, match=r"(?s)does not wait for.*has no `for_each`"):
        world.deploy()
    world.daily("ingest", nodes.replace("name: broken", "name: broke"))
    with pytest.raises(InvalidFiles, match=r'broken.yaml:2.*ingest has no node "broken".*broke'):
        world.deploy()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("when", ["true", "false"])
@pytest.mark.parametrize("repeated", ["open", "orders"])
def test_repeating_a_node_whose_outputs_it_gets_makes_it_stale(world, repeated, when):
    world.daily("ingest", INGEST.replace("name: orders,", f"name: orders, when: '{when}',"))
    world.daily("early", ON_ORDERS)
    world.deploy()
    world.run_until("2026-03-02T04:00")
    done = world.act(Rerun(refs("ingest@last"), only=(repeated,)))
    assert [effect.verb for effect in done.effects] == ["makes stale"]
    world.run_for("2h")
    assert stale_jobs(world) == ["early"]


@pytest.mark.sqlite_only
def test_continuing_past_the_node_releases_it_at_once(world):
    world.daily("ingest", INGEST.replace("name: orders,", "name: orders, on_failure: suspend,"))
    world.daily("early", ON_ORDERS)
    world.executor.failing.add("ingest.orders")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert [effect.verb for effect in world.act(Continue(refs("ingest@last"))).effects] == ["releases"]
    world.run_for("2h")
    assert world.state("early@last") == "success"
    world.act(Rerun(refs("ingest@last"), only=("orders", "late")))
    world.run_for("20m")
    assert [effect.verb for effect in world.act(Continue(refs("ingest@last"))).effects] == ["makes stale"]
    assert stale_jobs(world) == ["early"]


@pytest.mark.sqlite_only
def test_an_item_that_a_written_list_cannot_give_is_refused(world):
    world.daily("up", "nodes: [{name: load, for_each: [orders, users], run: work}]")
    world.daily("down", "depends_on: {job: up, node: 'load[order]'}")
    with pytest.raises(InvalidFiles, match=r'down.yaml:2.*up has no item "load\[order\]".*load\[orders\]'):
        world.deploy()
    world.daily("up", "params: {table: a}", "nodes: [{name: load, for_each: [b, '${table}'], run: work}]")
    world.deploy()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("ending", [Stop, partial(Succeed, force=True)], ids=["stop", "succeed"])
def test_a_plan_follows_a_subjob_to_the_node_that_passes_with_it(world, ending):
    world.job("child", "wait_for: never.csv")
    world.daily(
        "ingest",
        "nodes: [{name: orders, job: child, on_failure: ignore}, {name: late, after: orders, run: sleep 1h}]",
    )
    world.daily("early", ON_ORDERS)
    world.deploy()

    def end_the_subjob():
        [child] = world.rows("kind:subjob status:waiting", everything=True)
        said = effects_by_job(world, ending(refs(child.id)))
        world.run_for("2h")
        return said

    world.run_until("2026-03-02T02:10")
    assert end_the_subjob()["releases"] == ["early"]
    world.act(Rerun(refs("ingest@last")))
    assert end_the_subjob()["makes stale"] == ["early"]
    assert stale_jobs(world) == ["early"]


@pytest.mark.sqlite_only
def test_forcing_the_last_item_of_the_node_says_that_it_makes_its_reader_stale(world):
    world.daily("ingest", "nodes: [{name: orders, for_each: [a], run: exit 1, on_failure: suspend}]")
    world.daily("early", ON_ORDERS)
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(Rerun(refs("early@last"), force=True))
    said = effects_by_job(world, SucceedNode(refs("ingest@last"), ("orders[a]",)))
    assert said == {"makes stale": ["early"]}
