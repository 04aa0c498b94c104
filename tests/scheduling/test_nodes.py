import pytest

from batchdeck.operations.changes import nodes
from batchdeck.operations.changes.instances import Continue, Pause, Resume, Stop, Succeed
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.queries import details
from batchdeck.operations.queries.listing import nodes_by_instance
from support.world import refs

BRANCHES = """
    nodes:
      - {name: bad, run: sleep 1m; exit 3, on_failure: %s}
      - {name: child, run: x, after: bad}
      - {name: other, run: sleep 5m}
      - {name: later, run: x, after: other}"""
LINE = "nodes: [{name: a, run: sleep 1m}, {name: b, run: x, after: a}, {name: c, run: x, after: b}]"


def started(world, text, **others):
    for name, other in others.items():
        world.job(name, other)
    world.job("j", text)
    world.deploy()
    return world.act(RunJob("j")).changes[0].id


@pytest.mark.parametrize(
    ("policy", "status", "rest"),
    [
        ("fail", "failed", ["upstream_failed", "success", "success"]),
        ("abort", "failed", ["upstream_failed", "canceled", "canceled"]),
        ("ignore", "failure_ignored", ["success", "success", "success"]),
        ("suspend", "abnormal", ["waiting", "success", "waiting"]),
    ],
)
def test_failure_policies(world, policy, status, rest):
    key = started(world, BRANCHES % policy)
    world.run_for("1h")
    assert (world.state(key), list(world.nodes(key).values())) == (status, ["failed", *rest])


def test_a_timeout_is_retried_after_its_delay(world):
    key = started(world, "run: sleep 1h\ntimeout: 1m\nretries: 2\nretry_delay: 10m")
    world.run_for("5m")
    assert world.nodes(key) == {"main": "retrying"}
    world.run_for("1h")
    first = world.executor.started[0].started_at
    assert [(process.started_at - first) // 60_000 for process in world.executor.started] == [0, 11, 22]
    assert (world.state(key), world.row(key).why) == ("failed", "main: timed out")


def test_when_skips_a_node_and_those_that_have_no_other_parent(world):
    key = started(
        world,
        """
        nodes:
          - {name: gate, run: x, when: "false"}
          - {name: only_gate, noop: true, after: gate}
          - {name: free, run: x}
          - {name: both, run: x, after: [only_gate, free]}""",
    )
    assert list(world.nodes(key).values()) == ["skipped", "skipped", "success", "success"]
    assert world.state(key) == "success"


def test_a_skipped_node_keeps_the_order_of_its_neighbours(world):
    key = started(world, LINE)
    world.act(nodes.SkipNode(refs(key), ("b",)))
    assert world.ran("{0.node}") == ["a"]
    world.run_for("1m")
    assert (world.ran("{0.node}"), world.state(key)) == (["a", "c"], "success")


@pytest.mark.parametrize(("halt", "release"), [(Pause, Resume), (nodes.PauseNode, nodes.ResumeNode)])
def test_pausing_lets_running_nodes_finish(world, halt, release):
    key = started(world, LINE)
    arguments = (refs(key),) if halt is Pause else (refs(key), ("b",))
    world.act(halt(*arguments))
    world.run_for("1h")
    assert world.ran("{0.node}") == ["a"] and world.nodes(key)["a"] == "success"
    world.act(release(*arguments))
    assert world.state(key) == "success"


def test_continue_goes_on_to_a_join(world):
    key = started(
        world, "nodes: [{name: a, run: exit 1, on_failure: suspend}, {name: b, noop: true, after: a}]"
    )
    world.act(Continue(refs(key)))
    assert world.state(key) == "failure_ignored"


def test_a_forced_success_waits_for_running_nodes(world):
    key = started(world, BRANCHES % "suspend")
    world.run_for("2m")
    world.act(Succeed(refs(key)))
    assert world.state(key) == "abnormal"
    world.run_for("1h")
    assert (world.state(key), world.ran("{0.node}")) == ("forced_success", ["bad", "other"])


def test_a_reboot_loses_a_try_and_its_policy_retries_it(world):
    key = started(world, "run: sleep 1h\nretries: 1")
    world.executor.reboot()
    world.restart()
    world.run_for("2h")
    assert [one.attempt.reason for one in details.logs_of(world.context, key).tries] == ["lost", None]


def test_a_subjob_gets_the_slot_and_parameters_and_holds_no_slot(world):
    world.settings("resource_groups: {default: 1}")
    key = started(
        world,
        "params: {v: mine}\nnodes: [{name: s, job: child}, {name: z, run: x, after: s}]",
        child="params: {v: own}",
    )
    assert (world.ran("{0.job} {0.launch.params[v]}"), world.state(key)) == (
        ["child mine", "j mine"],
        "success",
    )
    assert len({row.instance.slot for row in world.rows()}) == 1


def test_a_failed_subjob_is_retried_as_a_new_run_of_its_child(world):
    key = started(world, "nodes: {name: s, job: child, retries: 1}", child="run: exit 1")
    world.run_for("1h")
    [child] = world.rows("kind:subjob")
    assert (world.state(key), child.instance.status, child.instance.run.number) == ("failed", "failed", 2)


@pytest.mark.parametrize(("ending", "status"), [("stop", "canceled:stopped"), ("timeout", "failed")])
def test_a_stop_or_a_timeout_reaches_the_subjob(world, ending, status):
    key = started(world, "nodes: {name: s, job: child, timeout: 10m}", child="run: sleep 1d")
    if ending == "stop":
        world.act(Stop(refs(key)))
    world.run_for("1h")
    assert (world.state(key), world.statuses("kind:subjob")) == (status, ["canceled"])


@pytest.mark.parametrize(
    ("retry_on", "retried"),
    [("[]", "code other slow"), ("[75, timeout]", "code slow"), ("error", "code other"), ("75", "code")],
)
def test_only_the_named_failures_are_retried(world, retry_on, retried):
    commands = {"code": "exit 75", "other": "exit 1", "slow": "sleep 2m"}
    keys = f"retries: 1, timeout: 1m, retry_on: {retry_on}"
    started(
        world,
        "nodes:\n" + "".join(f"- {{name: {name}, run: {run}, {keys}}}\n" for name, run in commands.items()),
    )
    world.run_for("10m")
    assert sorted(world.ran("{0.node}")[3:]) == retried.split()


def test_a_retry_that_another_suspended_node_holds_back_is_told_of(world):
    failing = "run: sleep 1m; exit 1, on_failure: suspend"
    key = started(world, f"nodes: [{{name: a, {failing}}}, {{name: b, {failing}}}]")
    world.run_for("2m")
    both = world.plan(nodes.RetryNode(refs(key), ("a", "b")))
    assert [change.detail for change in both.changes] == ["", ""]
    retry = nodes.RetryNode(refs(key), ("a",))
    assert world.plan(retry).changes[0].detail == "starts after you deal with b"
    world.act(retry)
    assert world.row(key).why == "b: exit 1; a will start after you deal with b"
    [rows] = nodes_by_instance(world.context, [world.row(key).id]).values()
    assert rows[0].note == "starts after you deal with b"
    [going_on] = world.act(Continue(refs(key))).changes
    assert going_on.detail == "goes on past b, and lets a try again; at best it ends failure_ignored"
    world.run_for("2m")
    assert (world.state(key), world.row(key).why) == ("abnormal", "a: exit 1")
