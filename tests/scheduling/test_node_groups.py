"""A node's own `resource_group`, `env` and `secrets`."""

import pytest

from batchdeck.operations.changes.engine import PauseEngine
from batchdeck.operations.changes.nodes import SkipNode
from batchdeck.operations.queries.why import why
from batchdeck.parsing.problems import InvalidFiles
from batchdeck.store import nodes
from support.world import refs

GROUPS = "resource_groups: {default: 1, db: 1}"
LOAD = "{name: load, resource_group: db, run: sleep 10m}"


def places_in_use(world):
    with world.transactions.read() as tx:
        return nodes.places_in_use(tx.db)


def test_a_node_takes_its_place_in_its_own_group(world):
    world.settings(GROUPS)
    world.daily("hog", "run: sleep 1h", cron="55 1 * * *")
    world.daily("low", "priority: 1", f"nodes: [{LOAD}, {{name: tell, after: load, run: work}}]")
    world.daily(
        "high", "priority: 9", "nodes: [{name: load, resource_group: db, for_each: [a], run: sleep 10m}]"
    )
    world.daily("middle", "resource_group: db", "run: sleep 10m")
    world.deploy()
    world.run_until("2026-03-02T02:05")
    assert places_in_use(world) == {"default": 1, "db": 1}
    assert "no free place in group db (1), held by high@" in world.row("low@last").why
    world.run_until("2026-03-02T02:40")
    assert "no free place in group default" in world.row("low@last").why
    assert why(world.context, "low@last").causes[0].commands[0].startswith("batchdeck expedite")
    world.run_until("2026-03-02T03:00")
    assert world.ran() == ["hog", "high", "middle", "low", "low"]


@pytest.mark.sqlite_only
def test_a_node_waits_for_its_paused_group_and_outlives_its_removal(world):
    world.settings(GROUPS)
    world.daily("x", f"nodes: [{LOAD}, {{name: other, run: work}}]")
    world.deploy()
    world.act(PauseEngine("db"))
    world.run_until("2026-03-02T02:05")
    assert world.ran("{0.node}") == ["other"]
    assert "paused for group db" in world.row("x@last").why
    world.settings("")
    world.daily("x")
    world.deploy()
    world.settle()
    assert places_in_use(world) == {"default": 1}


@pytest.mark.sqlite_only
def test_env_and_secrets_reach_only_their_node(world):
    own = "{name: own, run: work, env: {A: mine}, secrets: KEY}"
    world.daily(
        "x", "env: {A: a, B: b}", "secrets: ALL", f"nodes: [{own}, {{name: next, after: own, run: work}}]"
    )
    world.deploy()
    world.run_until("2026-03-02T02:05")
    given = [(process.launch.env, process.launch.secrets) for process in world.executor.started]
    assert given == [({"A": "mine", "B": "b"}, ("ALL", "KEY")), ({"A": "a", "B": "b"}, ("ALL",))]
    world.job("y", "nodes: [{name: n, job: x, secrets: KEY}]")
    with pytest.raises(InvalidFiles, match="starts no process, so secrets has no effect"):
        world.deploy()


@pytest.mark.sqlite_only
def test_the_env_of_a_node_wins_over_the_params_and_secrets_of_its_job(world):
    own = "{name: own, run: work, env: {limit: none, KEY: plain}}"
    world.daily("x", "params: {limit: {type: int, default: 3}}", "secrets: KEY", f"nodes: [{own}]")
    world.deploy()
    world.run_until("2026-03-02T02:05")
    launch = world.executor.started[0].launch
    assert (launch.params, launch.param_types) == ({"limit": "none"}, {})
    assert (launch.env["KEY"], launch.secrets, launch.other_secrets) == ("plain", (), ["KEY"])


@pytest.mark.sqlite_only
def test_an_instance_leaves_the_queue_of_a_first_node_that_is_skipped(world):
    world.settings("resource_groups: {default: 1, side: 1}")
    world.daily("j", "nodes: [{name: a, run: x, resource_group: side}, {name: b, after: a, run: x}]")
    world.deploy()
    world.act(PauseEngine("side"))
    world.run_until("2026-03-02T03:00")
    assert world.state("j@today") == "waiting:resources"
    world.act(SkipNode(refs("j@today"), ("a",)))
    assert world.state("j@today") == "success"
