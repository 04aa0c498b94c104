"""Every node gets the outputs of all before it, and no log lists them all."""

import json

from batchdeck.executors.local.commands import preamble
from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.flow import Flow
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Result
from batchdeck.model.policies import OnNodeFailure


def run_nodes(world, parents_by_name, command=""):
    """Return the launch of each node. Each passes on its own name."""
    nodes = [
        {"name": name, "after": parents, "run": f"output by={name}; {command * bool(parents)}"}
        for name, parents in parents_by_name.items()
    ]
    world.daily("x", "params: {who: ada}", f"nodes: {json.dumps(nodes)}")
    world.deploy()
    world.run_for("3h")
    return {process.node: process.launch for process in world.executor.started}


def test_a_node_gets_the_outputs_of_its_ancestors_and_of_no_other(world):
    parents = {"a": [], "b": ["a"], "c": ["b"], "d": ["b"], "e": ["c"], "f": ["d", "e"], "g": ["a"]}
    launches = run_nodes(world, parents)
    got = {
        name: "".join(sorted(value for key, value in launch.params.items() if key != "who"))
        for name, launch in launches.items()
    }
    assert got == {"a": "", "b": "a", "c": "ab", "d": "ab", "e": "abc", "f": "abcde", "g": "a"}


def test_a_log_lists_the_named_and_the_nearest_outputs(world):
    chain = {f"n{place}": [f"n{place - 1}"] * (place > 0) for place in range(51)}
    last = run_nodes(world, chain, "use $OUT_n0_by")["n50"]
    assert len(last.params) == 51
    text = preamble(last, "base")
    assert "who=ada" in text
    assert [place for place in range(50) if f"OUT_n{place}_by=n{place}\n" in text] == [0, *range(30, 50)]
    assert "and 29 earlier outputs" in text


def test_later_nodes_get_what_a_retried_ancestor_wrote_last():
    first = Node("a", NodeType.SHELL, {}, on_failure=OnNodeFailure.IGNORE)
    second = Node("b", NodeType.SHELL, {}, after=("a",))
    third = Node("c", NodeType.SHELL, {}, after=("b",))
    flow = Flow(NodeGraph((first, second, third)), [])
    flow.finish("a", Result(1, outputs={"rows": "1"}), 0, may_retry=False)
    assert flow.inputs_of("b", []).variables == {"OUT_a_rows": "1"}
    flow.retry("a", resume=False)
    flow.finish("a", Result(0, outputs={"rows": "2"}), 0, may_retry=False)
    assert flow.inputs_of("c", []).variables == {"OUT_a_rows": "2"}
