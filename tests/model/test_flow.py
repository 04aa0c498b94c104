"""How the nodes of a run follow each other, and which results a rerun takes over."""

import pytest

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.flow import Flow
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, Result
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.reruns import Choice, kept_nodes


def node(name, after="", **keys):
    return Node(name, NodeType.SHELL, after=tuple(after), **keys)


def flow_of(*nodes):
    return Flow(NodeGraph(nodes), [])


def play(flow, name, result, start=100, end=200):
    flow.start(name, start)
    flow.finish(name, result, end, may_retry=True)
    return flow.states[name]


def test_a_join_is_ready_only_after_its_last_parent():
    flow = flow_of(node("a"), node("b"), node("c"), node("d", "abc"))
    for name, ready in [("a", "bc"), ("b", "c"), ("c", "d"), ("d", "")]:
        assert flow.outcome() == "running"
        play(flow, name, Result(0))
        assert "".join(flow.ready) == ready
    assert flow.outcome() == "success"


def test_a_retry_is_due_its_delay_after_the_try_really_ended():
    flow = flow_of(node("a", retries=1, retry_delay=50))
    state = play(flow, "a", Result(3, ended_at=170))
    assert (state.status, state.exit_code, state.ended_at, flow.next_due) == ("retrying", 3, 170, 220)
    flow.wake_retries(219)
    assert not flow.ready
    flow.wake_retries(220)
    assert (list(flow.ready), flow.next_due) == (["a"], None)


def test_a_new_try_keeps_the_first_start_and_forgets_how_the_last_ended():
    flow = flow_of(node("a", retries=1))
    play(flow, "a", Result(143, NodeReason.TIMEOUT))
    flow.start("a", 300)
    assert flow.states["a"] == NodeState("a", NodeStatus.RUNNING, tries=2, failures=1, started_at=100)


def test_committed_statements_are_remembered_until_the_node_succeeds():
    flow = flow_of(node("a", retries=5))
    assert play(flow, "a", Result(1, committed=["first"])).committed == ["first"]
    assert play(flow, "a", Result(reason=NodeReason.LOST)).committed == ["first"]
    assert play(flow, "a", Result(0, committed=["first", "second"])).committed is None


@pytest.mark.parametrize(("resume", "committed"), [(True, ["first"]), (False, None)])
def test_an_operators_retry_passes_over_committed_statements_only_if_it_resumes(resume, committed):
    flow = flow_of(node("a", on_failure=OnNodeFailure.SUSPEND))
    play(flow, "a", Result(1, committed=["first"]))
    flow.retry("a", resume=resume)
    assert (list(flow.ready), flow.states["a"].committed) == (["a"], committed)


def test_an_abort_outranks_a_suspension_and_ends_all_retries():
    flow = flow_of(
        node("a", on_failure=OnNodeFailure.ABORT),
        node("b", on_failure=OnNodeFailure.SUSPEND),
        node("c", retries=1),
        node("d", retries=1),
        node("e", "a"),
    )
    flow.start("d", 100)
    for name in "bca":
        play(flow, name, Result(1))
    flow.finish("d", Result(1), 200, may_retry=True)
    assert [flow.states[name].status for name in "cde"] == ["canceled", "failed", "upstream_failed"]
    assert (flow.outcome(), flow.states["c"].reason, flow.states["c"].due_at) == ("failed", "aborted", None)


def test_an_ignored_failure_does_not_hide_another():
    flow = flow_of(node("a", on_failure=OnNodeFailure.IGNORE), node("b", "a"))
    play(flow, "a", Result(1))
    play(flow, "b", Result(1))
    assert flow.outcome() == "failed"


def after_a_failure(policy=OnNodeFailure.FAIL):
    """In a -> b -> c, b has failed with a statement committed. Beside them, d has succeeded."""
    flow = flow_of(node("a"), node("b", "a", on_failure=policy), node("c", "b"), node("d"))
    play(flow, "a", Result(0))
    play(flow, "d", Result(0))
    play(flow, "b", Result(1, committed=["first"]))
    return flow


def next_run(flow, choice, *, has_ended=True, from_first=None):
    states = list(flow.states.values())
    kept, words = kept_nodes(choice, flow.graph, states, has_ended=has_ended, from_first=from_first)
    return Flow(flow.graph, kept), words


@pytest.mark.parametrize(
    ("choice", "statuses", "words"),
    [
        (Choice(), "success waiting waiting success", "runs b, c"),
        (Choice("a"), "waiting waiting waiting success", "runs a, b, c"),
        (Choice("d", skip=("c", "gone")), "success waiting skipped waiting", "runs b, d; skips c"),
        (Choice("first", skip=("d",)), "waiting waiting waiting skipped", "from first; skips d"),
        (Choice(only=("c",)), "success skipped waiting success", "only c; skips b"),
        (Choice(only=("b", "d")), "success waiting skipped waiting", "only b, d; skips c"),
        (
            Choice(only=("d",)),
            "success failed upstream_failed waiting",
            "only d; b, c will not have succeeded",
        ),
    ],
)
def test_a_rerun_begins_with_the_results_that_its_options_keep(choice, statuses, words):
    flow, said_in_plan = next_run(after_a_failure(), choice)
    assert ([state.status for state in flow.states.values()], said_in_plan) == (statuses.split(), words)


@pytest.mark.parametrize("policy", [OnNodeFailure.SUSPEND, OnNodeFailure.ABORT])
def test_a_failure_elsewhere_lets_the_only_node_run_and_then_fails_the_instance_again(policy):
    flow, _ = next_run(after_a_failure(policy), Choice(only=("d",)))
    assert (list(flow.ready), flow.outcome(), flow.aborted) == (["d"], "running", False)
    play(flow, "d", Result(0))
    assert flow.outcome() == "failed"


def test_a_node_that_an_operator_skips_stays_skipped_from_first_and_spreads_no_skip():
    flow, _ = next_run(after_a_failure(), Choice(skip=("a",)), from_first="it is stale")
    assert (sorted(flow.ready), flow.states["a"].reason) == (["b", "d"], "operator")


def test_forcing_a_run_that_has_not_begun_keeps_the_results_that_it_took_over():
    waiting, _ = next_run(after_a_failure(), Choice())
    flow, _ = next_run(waiting, Choice(skip=("b",)), has_ended=False)
    assert list(flow.ready) == ["c"]


@pytest.mark.parametrize(
    ("choice", "from_first", "committed"),
    [
        (Choice(resume=True), None, ["first"]),
        (Choice(only=("b",), resume=True), None, ["first"]),
        (Choice(), None, None),
        (Choice("first", resume=True), None, None),
        (Choice(resume=True), "it is stale", None),
    ],
)
def test_a_rerun_resumes_only_if_asked_and_never_from_first(choice, from_first, committed):
    flow, words = next_run(after_a_failure(), choice, from_first=from_first)
    assert flow.states["b"] == NodeState("b", committed=committed)
    assert ("resumes at the failed statement" in words) == bool(committed)
