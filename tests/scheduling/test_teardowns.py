"""`teardown_of`, `run_if`, `stop --force` and `max_runtime`."""

import pytest

from batchdeck.operations.changes import nodes
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.instances import Continue, Pause, Retry, Stop, Succeed
from batchdeck.operations.changes.job_states import FreezeJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.remedies import remedies
from batchdeck.operations.queries.triage import incidents
from batchdeck.parsing.problems import InvalidFiles
from batchdeck.store import alerts, instances
from support.world import refs

pytestmark = pytest.mark.sqlite_only

ALERTS = 'channels: {ops: "json://127.0.0.1:1"}\nalerts: [{name: all, on: failed, to: ops}]'


def pipeline(create="", work="", drop=""):
    return f"""
    nodes:
      - {{name: create, run: sleep 1m; output id=c7, {create}}}
      - {{name: work, after: create, run: sleep 10m, {work}}}
      - {{name: drop, after: work, teardown_of: create, run: sleep 5m, {drop}}}
      - {{name: publish, after: drop, run: x}}
      - {{name: tell, after: [work, drop], run_if: failure, run: x}}"""


def started(world, *parts, failing=(), minutes=0):
    world.job("j", *parts)
    world.deploy()
    world.executor.failing = {f"j.{name}" for name in failing}
    key = world.act(RunJob("j")).changes[0].id
    world.run_for(f"{minutes}m")
    return key


def rest(world):
    """Let an hour pass, and return the nodes that have started since the last call."""
    world.run_for("1h")
    ran = " ".join(world.ran("{0.node}"))
    world.executor.started.clear()
    return ran


def advice(world, key):
    with world.transactions.read() as tx:
        return [remedy.command() for remedy in remedies(tx, instances.get(tx.db, key))]


def alerted(world, key):
    with world.transactions.read() as tx:
        return sorted(alert.run for alert in alerts.about(tx.db, key))


@pytest.mark.parametrize(
    ("text", "failing", "ran", "status"),
    [
        (pipeline(), [], "create work drop publish", "success"),
        (pipeline(), ["work"], "create work drop tell", "failed"),
        (pipeline(), ["create"], "create drop tell", "failed"),
        (pipeline(create="timeout: 5s"), [], "create drop tell", "failed"),
        (pipeline(create='when: "false"'), [], "create", "success"),
        (
            pipeline(work="on_failure: abort", drop="retries: 1"),
            ["work", "drop"],
            "create work drop drop tell",
            "failed",
        ),
        (pipeline(work="on_failure: ignore"), ["work"], "create work drop publish tell", "failure_ignored"),
        (pipeline(), ["drop"], "create work drop tell", "failed"),
    ],
)
def test_a_teardown_follows_a_started_set_up_and_hides_no_failure(world, text, failing, ran, status):
    key = started(world, text, failing=failing)
    assert (rest(world), world.state(key)) == (ran, status)


def test_a_teardown_without_after_waits_for_all_that_follows_and_for_those_within(world):
    text = """
    nodes:
      - {name: drop, teardown_of: cluster, run: x}
      - {name: untable, teardown_of: table, run: x}
      - {name: cluster, run: x}
      - {name: table, after: cluster, run: x}
      - {name: quick, after: table, run: exit 1}
      - {name: slow, after: table, run: sleep 5m}
      - {name: sweep, after: quick, run_if: always, run: x}
      - {name: past, after: sweep, run: x}"""
    key = started(world, text, minutes=4)
    assert world.nodes(key)["untable"] == "waiting"
    assert (rest(world), world.state(key)) == ("cluster table quick slow sweep untable drop", "failed")


def test_a_lost_set_up_is_torn_down(world):
    started(world, pipeline())
    world.executor.reboot()
    world.restart()
    assert rest(world) == "create drop tell"


def test_a_stop_runs_the_teardown_under_a_hold_and_only_force_ends_it(world):
    key = started(world, pipeline(), minutes=2)
    world.act(AddHold("works", "j", until="+4h"))
    world.act(Pause(refs(key)))
    assert world.act(Stop(refs(key))).changes[0].detail == "ends work; still runs the teardown drop"
    world.restart()
    world.run_for("1m")
    assert world.row(key).why == "will end after the teardown drop; at drop"
    assert world.executor.started[-1].launch.params["OUT_create_id"] == "c7"
    assert "--force" in world.plan(Stop(refs(key))).refused[0].reason
    assert "--force  # if the teardown hangs" in advice(world, key)[0]
    world.act(Stop(refs(key), force=True))
    world.run_for("1s")
    assert "--only drop" in " ".join(advice(world, key))
    assert "gives up the teardown drop" in world.plan(Succeed(refs(key))).changes[0].detail
    assert world.row(key).why == "an operator stopped it; gave up the teardown drop"
    assert rest(world) == "create work drop"

    world.run_for("4h")
    world.act(Rerun(refs(key), only=("drop",)))
    assert (rest(world), world.state(key)) == ("drop", "canceled:stopped")
    assert world.row(key).why == "an operator stopped it"


def test_a_teardown_that_fails_after_a_stop_fails_the_parent_too_and_alerts(world):
    world.settings(ALERTS)
    world.job("child", pipeline(drop="retries: 1"))
    key = started(world, "nodes: [{name: call, job: child}]", minutes=2)
    world.executor.failing = {"child.drop"}
    world.act(Stop(refs(key)))
    assert rest(world) == "create work drop drop"
    assert (world.state(key), world.row(key).why) == ("failed", "call: its subjob's teardown failed")
    assert alerted(world, key) == [1]


@pytest.mark.parametrize(
    ("on_failure", "request_for"),
    [
        ("fail", Succeed),
        ("fail", lambda target: Rerun(target, skip=("call",))),
        ("fail", lambda target: Rerun(target, only=("last",))),
        ("suspend", Succeed),
        ("suspend", Continue),
        ("suspend", lambda target: nodes.SucceedNode(target, ("call",))),
    ],
)
def test_a_plan_says_that_it_gives_up_the_teardown_of_a_subjob(world, on_failure, request_for):
    world.job("child", pipeline(drop="on_failure: fail"))
    call = f"{{name: call, job: child, on_failure: {on_failure}}}"
    key = started(world, f"nodes: [{call}, {{name: last, after: call, run: x}}]")
    world.executor.failing = {"child.drop"}
    rest(world)
    [change] = world.plan(request_for(refs(key))).changes
    assert "gives up the teardown drop of child, so what was set up may stay" in change.detail


def test_a_forced_parent_shows_the_teardown_that_it_gave_up_far_below(world):
    world.job("child", pipeline())
    world.job("middle", "nodes: [{name: call, job: child}]")
    key = started(world, "nodes: [{name: call, job: middle}]", minutes=2)
    world.executor.failing = {"child.drop"}
    world.act(Stop(refs(key)))
    rest(world)
    assert "gives up the teardown drop of child" in world.act(Succeed(refs(key))).changes[0].detail
    assert world.row(key).why == "gave up the teardown drop of child of middle"


@pytest.mark.parametrize("callee", ["child", "middle"])
def test_a_parents_rerun_says_what_its_subjob_repeats(world, callee):
    world.job("child", pipeline())
    world.job("middle", "nodes: [{name: call, job: child}]")
    key = started(world, f"nodes: [{{name: call, job: {callee}}}]")
    world.executor.failing = {"child.work"}
    rest(world)
    world.executor.failing = set()
    [child] = world.rows("job:child", everything=True)
    own = world.plan(Rerun(refs(child.id))).changes[0].detail
    assert "repeats the set-up create and the teardown drop" in own
    assert f"the subjob of call is rerun ({own})" in world.plan(Rerun(refs(key))).changes[0].detail

    world.act(Rerun(refs(child.id)))
    assert rest(world) == "create work drop publish"
    assert "has ended, and does not run again" in world.act(Rerun(refs(key))).changes[0].detail
    assert rest(world) == ""


def test_a_subjob_may_be_a_teardown(world):
    world.job("down", "run: sleep 5m")
    text = "nodes: [{name: up, run: sleep 5m}, {name: down, teardown_of: up, job: down}]"
    key = started(world, text, minutes=1)
    world.act(AddHold("works", "job:j,down", until="+4h"))
    world.act(Stop(refs(key)))
    world.run_for("1m")
    assert "only --force" in world.plan(Stop(refs(key + 1))).refused[0].reason
    assert (rest(world), world.state(key), world.state(key + 1)) == ("up main", "canceled:stopped", "success")


def test_a_suspended_node_keeps_its_set_up_until_a_person_decides(world):
    key = started(world, pipeline(work="on_failure: suspend"), failing=["work"])
    assert rest(world) == "create work"
    world.act(Retry(refs(key)))
    assert rest(world) == "work"
    assert "teardown" in world.plan(nodes.SkipNode(refs(key), ("drop",))).refused[0].reason
    world.do(Succeed(refs(key)))
    world.act(Undo())
    assert (rest(world), world.state(key)) == ("", "abnormal")
    world.act(Succeed(refs(key)))
    assert "has started since" in world.plan(Undo()).refused[0].reason
    assert (rest(world), world.state(key)) == ("drop", "forced_success")


def test_a_rerun_repeats_the_pair_only_around_what_runs(world):
    world.settings(ALERTS)
    maybe = '\n      - {name: maybe, after: create, when: "false", run: x}'
    key = started(
        world, pipeline().replace("after: work,", "after: [work, maybe],") + maybe, failing=["work"]
    )
    rest(world)
    world.executor.failing = {"j.drop"}
    detail = world.act(Rerun(refs(key))).changes[0].detail
    assert "repeats the set-up create and the teardown drop" in detail
    assert rest(world) == "create work maybe drop tell"
    assert alerted(world, key) == [1, 2]

    world.executor.failing = set()
    assert "repeats" not in world.act(Rerun(refs(key))).changes[0].detail
    assert (rest(world), world.state(key)) == ("drop publish", "success")
    assert "repeats" in world.act(Rerun(refs(key), only=("work",))).changes[0].detail
    assert rest(world) == "create work drop"


def test_a_rerun_of_the_teardown_alone_mends_nothing_else(world):
    key = started(world, pipeline(), failing=["work", "drop"])
    rest(world)
    world.executor.failing = set()
    world.act(Rerun(refs(key), only=("drop",)))
    assert (rest(world), world.state(key)) == ("drop", "failed")


def after_failures(world, text, failing):
    """Return an instance whose first run has ended, now that these nodes are mended."""
    key = started(world, text, failing=failing)
    rest(world)
    world.executor.failing = set()
    return key


def test_skipping_a_set_up_skips_its_teardown_and_nothing_else(world):
    key = after_failures(world, pipeline(), ["work"])
    assert "without the teardown drop" in world.plan(Rerun(refs(key), skip=("drop",))).refused[0].reason
    detail = world.act(Rerun(refs(key), skip=("create",))).changes[0].detail
    assert detail == "runs work, publish; tell only after a failure; skips create, drop"
    assert (rest(world), world.state(key)) == ("work publish", "success")

    world.do(Rerun(refs(key)))
    world.act(nodes.SkipNode(refs(key), ("create",)))
    assert (rest(world), world.state(key)) == ("work publish", "success")


def test_a_skip_spares_no_teardown_that_a_deploy_then_gives_another_set_up(world):
    def deploy_with_teardown_of(set_up):
        drop = f"{{name: drop, teardown_of: {set_up}, run: x}}"
        world.daily("j", f"nodes: [{{name: a, run: x}}, {{name: b, run: x}}, {drop}]")
        return world.deploy()

    deploy_with_teardown_of("a")
    world.settle()
    world.act(nodes.SkipNode(refs("j@today"), ("a",)))
    assert not deploy_with_teardown_of("b").effects
    world.run_for("2h")
    assert (rest(world), world.state("j@today")) == ("b drop", "success")


@pytest.mark.parametrize(
    ("create", "skip", "failing", "ran"),
    [
        ('when: "false"', (), [], "drop pre create"),
        ("", (), ["j.pre"], "drop pre tell"),
        ("", ("create",), [], "pre work drop publish"),
    ],
)
def test_a_teardown_stays_owed_in_a_rerun_whose_set_up_does_not_start(world, create, skip, failing, ran):
    pre = "nodes:\n      - {name: pre, run: x}"
    key = after_failures(world, pipeline("after: pre").replace("nodes:", pre), ["work", "drop"])
    world.job("j", pipeline(f"after: pre, {create}").replace("nodes:", pre))
    world.deploy()
    world.executor.failing = set(failing)
    detail = world.act(Rerun(refs(key), start="first", skip=skip)).changes[0].detail
    assert ("first tears down" in detail) == (not skip)
    world.run_for("1h")
    drop = next(process for process in world.executor.started if process.node == "drop")
    assert drop.launch.params["OUT_create_id"] == "c7"
    assert rest(world) == ran


def ids_given_to(world, node):
    tries = [process for process in world.executor.started if process.node == node]
    return [process.launch.params.get("OUT_create_id") for process in tries]


def test_a_rerun_tears_down_before_it_sets_up_again(world):
    key = after_failures(world, pipeline(), ["work", "drop"])
    world.job("j", pipeline().replace("c7", "c8"))
    world.deploy()
    world.executor.failing = {"j.drop"}
    detail = world.act(Rerun(refs(key))).changes[0].detail
    assert detail.startswith(
        "first tears down what the last run set up, with drop, and sets up again only if that succeeds; runs "
    )
    assert (rest(world), world.state(key)) == ("drop tell", "failed")

    world.executor.failing = set()
    world.act(Rerun(refs(key)))
    for _ in range(8):
        world.run_for("3m")
        world.restart()
    assert ids_given_to(world, "drop") == ["c7", "c8"]
    assert (rest(world), world.state(key)) == ("drop create work drop publish", "success")


def test_a_stop_lets_the_first_teardown_end_and_then_nothing_is_owed(world):
    key = after_failures(world, pipeline(), ["work", "drop"])
    world.act(Rerun(refs(key)))
    world.act(Stop(refs(key)))
    assert (rest(world), world.state(key)) == ("drop", "canceled:stopped")
    world.act(Rerun(refs(key)))
    assert (rest(world), world.state(key)) == ("create work drop publish", "success")


def test_skipping_an_owed_teardown_gives_up_only_the_earlier_set_up(world):
    key = after_failures(world, pipeline(), ["work", "drop"])
    assert "does not run drop first" in world.act(Rerun(refs(key), skip=("drop",))).changes[0].detail
    assert (rest(world), world.state(key)) == ("create work drop publish", "success")


def test_an_ignored_teardown_runs_first_and_keeps_nothing_back(world):
    key = started(world, pipeline(drop="on_failure: ignore"), failing=["work", "drop"])
    rest(world)
    world.executor.failing = {"j.drop"}
    assert "only if" not in world.act(Rerun(refs(key))).changes[0].detail
    assert (rest(world), world.state(key)) == ("drop create work drop publish tell", "failure_ignored")


def test_a_suspended_first_teardown_waits_for_a_retry(world):
    key = started(world, pipeline(drop="on_failure: suspend"), failing=["work", "drop"])
    rest(world)
    world.act(Stop(refs(key)))
    world.act(Rerun(refs(key)))
    assert (rest(world), world.state(key)) == ("drop", "abnormal")
    world.executor.failing = set()
    world.act(Retry(refs(key)))
    assert (rest(world), world.state(key)) == ("drop create work drop publish", "success")


@pytest.mark.parametrize(
    ("failing", "ran"),
    [
        (["down", "unnet"], "down unnet"),
        (["work", "down", "unnet"], "down unnet net up work down unnet"),
    ],
)
def test_owed_teardowns_run_from_the_inside_out(world, failing, ran):
    text = """
    nodes:
      - {name: net, run: x}
      - {name: up, after: net, run: x}
      - {name: work, after: up, run: x}
      - {name: unnet, teardown_of: net, run: x}
      - {name: down, teardown_of: up, run: sleep 1m}"""
    key = after_failures(world, text, failing)
    world.act(Rerun(refs(key)))
    assert (rest(world), world.state(key)) == (ran, "success")


def test_a_first_teardown_runs_only_the_items_that_it_owes(world):
    text = """
    nodes:
      - {name: up, run: x}
      - {name: work, after: up, run: x}
      - {name: down, teardown_of: up, for_each: [a, b], parallel: 1, run: x}"""
    key = after_failures(world, text, ["work", "down[b]"])
    world.act(Rerun(refs(key)))
    assert (rest(world), world.state(key)) == ("down[b] up work down[a] down[b]", "success")


def test_an_owed_teardown_outlasts_only_and_the_renaming_of_its_set_up(world):
    key = after_failures(world, pipeline(), ["drop"])
    assert "may stay" in world.plan(Rerun(refs(key), skip=("drop",))).changes[0].detail
    world.job("j", pipeline().replace("create", "up"))
    world.deploy()
    assert "drop, which is still owed" in world.act(Rerun(refs(key), only=("publish",))).changes[0].detail
    assert world.executor.started[0].launch.params["OUT_up_id"] == "c7"
    assert (rest(world), world.state(key)) == ("drop publish", "success")


def test_a_parent_neither_ignores_nor_retries_over_its_subjobs_failed_teardown(world):
    world.job("child", pipeline())
    text = "nodes: [{name: call, job: child, on_failure: ignore, retries: 1}, {name: b, after: call, run: x}]"
    key = started(world, text)
    world.executor.failing = {"child.work", "child.drop"}
    assert (rest(world), world.state(key)) == ("create work drop tell", "failed")
    assert "still owes a teardown" in world.plan(Rerun(refs(key), start="first")).refused[0].reason
    world.executor.failing = set()
    assert "call is rerun (first tears down" in world.act(Rerun(refs(key))).changes[0].detail
    assert (rest(world), world.state(key)) == ("drop create work drop publish b", "success")


def test_the_stop_of_a_parent_names_the_teardowns_of_its_subjobs(world):
    world.job("child", pipeline())
    key = started(world, "nodes: [{name: call, job: child}]", minutes=2)
    assert world.act(Stop(refs(key))).notes == ["This still runs the teardown drop of child."]
    world.run_for("1m")
    assert "--force" in advice(world, key)[0]
    assert "gives up the teardown drop of child" in world.act(Stop(refs(key), force=True)).notes[0]
    world.run_for("1m")
    assert world.row(key).why == "an operator stopped it; gave up the teardown drop of child"
    world.act(Succeed(refs(key)))
    assert "gave up the teardown drop of child" in world.row(key).why


def test_a_frozen_teardown_of_a_stopped_run_is_in_triage(world):
    world.job("down", "run: x")
    text = "nodes: [{name: up, run: sleep 5m}, {name: down, teardown_of: up, job: down}]"
    key = started(world, text, minutes=1)
    world.act(FreezeJobs(JobTargets(("down",))))
    world.act(Stop(refs(key)))
    world.run_for("1m")
    with world.transactions.read() as tx:
        assert [incident.cause.id for incident in incidents(tx)] == [key + 1]


def test_a_deploy_warns_of_a_node_that_the_teardown_does_not_wait_for(world):
    world.job("j", pipeline() + "\n      - {name: beside, after: create, run: x}")
    [warning] = Deploy.of_files(world.context, None).project.warnings
    assert "j.yaml:5" in str(warning) and "drop does not wait for beside" in str(warning)


def test_for_each_nodes_between_and_as_the_pair(world):
    text = """
    nodes:
      - {name: up, for_each: [a, b], run: x}
      - {name: load, after: up, for_each: [a, b], parallel: 1, run: sleep 10m}
      - {name: down, teardown_of: up, for_each: [a, b], parallel: 1, run: sleep 1m}
      - {name: tell, after: load, run_if: failure, run: x}"""
    key = started(world, text, failing=["load[b]"])
    assert rest(world) == "up[a] up[b] load[a] load[b] tell down[a] down[b]"
    world.act(Rerun(refs(key)))
    world.run_for("1m")
    world.act(Stop(refs(key)))
    assert (rest(world), world.state(key)) == ("up[a] up[b] load[b] down[a] down[b]", "canceled:stopped")


def test_max_runtime_fails_a_run_with_its_subjobs_and_counts_anew_for_the_next(world):
    world.job("child", "run: sleep 10m")
    text = pipeline(work="retries: 3").replace("run: sleep 10m", "job: child")
    key = started(world, "max_runtime: 5m", text, minutes=4)
    world.restart()
    world.run_for("2m")
    assert (
        world.row(key).why
        == "ran past its max_runtime of 5m at work; will end after the teardown drop; at drop"
    )
    assert (rest(world), world.state(key)) == ("create main drop", "failed:max_runtime")
    assert world.state(key + 1) == "canceled:stopped"

    world.act(Rerun(refs(key)))
    world.act(Pause(refs(key)))
    world.run_for("4m")
    assert world.state(key) == "paused"
    assert (rest(world), world.state(key)) == ("create drop", "failed:max_runtime")


def test_max_runtime_spares_work_that_was_done_in_time(world):
    text = pipeline().replace("- {name: publish, after: drop, run: x}", "")
    key = started(world, "max_runtime: 12m", text)
    assert (rest(world), world.state(key)) == ("create work drop", "success")

    key = started(world, "max_runtime: 12m", "run: sleep 5m")
    world.sleep_until("2026-03-02T09:00")
    assert (rest(world), world.state(key)) == ("main", "success")


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("teardown_of: b", "cannot tear down itself"),
        ("teardown_of: aa", 'unknown node "aa"'),
        ("teardown_of: a, run_if: failure", "remove `run_if`"),
        ("run_if: failure", "add `after`"),
        ("run_if: alwys", "always"),
    ],
)
def test_a_wrong_use_names_its_line(world, node, message):
    world.job("j", f"nodes:\n  - {{name: a, run: x}}\n  - {{name: b, run: x, {node}}}")
    with pytest.raises(InvalidFiles, match=f"j.yaml:3: .*{message}"):
        world.deploy()


@pytest.mark.parametrize("keys", ["", "for_each: [a, b]"])
def test_a_set_up_that_is_stopped_before_any_process_owes_no_teardown(world, monkeypatch, keys):
    monkeypatch.setattr(world.executor, "start", lambda attempt, launch: None)
    world.job("j", pipeline(create=keys))
    world.deploy()
    key = world.do(RunJob("j")).changes[0].id
    world.step()
    world.do(Stop(refs(key)))
    assert (rest(world), world.nodes(key)["drop"]) == ("", "skipped")
    assert world.row(key).instance.status == "canceled"


def test_a_set_up_whose_items_all_wait_for_a_place_owes_no_teardown(world):
    world.settings("resource_groups: {default: {slots: 1}}")
    nodes = """
    nodes:
      - {name: busy, run: sleep 10m}
      - {name: create, for_each: [a, b], run: x}
      - {name: drop, teardown_of: create, run: x}"""
    key = started(world, nodes, minutes=1)
    assert "teardown" not in world.act(Stop(refs(key))).changes[0].detail
    assert (rest(world), world.nodes(key)["drop"]) == ("busy", "skipped")
