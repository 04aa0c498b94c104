"""An owed teardown runs for just what was set up, whatever has changed since."""

from dataclasses import replace

import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.reruns import ParamsChoice, Rerun
from batchdeck.operations.queries.why import why
from support.world import refs

from .test_teardowns import after_failures, ids_given_to, pipeline, rest, started

pytestmark = pytest.mark.sqlite_only

FROM_OUTPUT = '"${OUT_list_all}"'
ANEW = "list up[a] up[c] work down[a] down[c]"


def items(for_each=FROM_OUTPUT, down="down"):
    return f"""
    nodes:
      - {{name: list, run: x}}
      - {{name: up, after: list, for_each: {for_each}, parallel: 1, run: x}}
      - {{name: work, after: up, run: sleep 10m}}
      - {{name: {down}, teardown_of: up, for_each: {for_each}, parallel: 1, run: x}}"""


@pytest.fixture
def listed(world):
    """The items that `list` writes."""
    listed = ["a", "b"]
    usual_outcome = world.executor.outcome

    def outcome(process, command):
        result = usual_outcome(process, command)
        return replace(result, outputs={"all": "\n".join(listed)}) if process.node == "list" else result

    world.executor.outcome = outcome
    return listed


def redeploy(world, text, job="j"):
    world.job(job, text)
    world.deploy()


def rerun(world, key, **options):
    return world.act(Rerun(refs(key), **options)).changes[0].detail


def refusal(world, key, **options):
    return world.plan(Rerun(refs(key), **options)).refused[0].reason


def test_it_runs_before_its_list_is_made_anew(world, listed):
    key = after_failures(world, items(), ["work", "down[b]"])
    listed[1] = "c"
    assert rerun(world, key, only=("list",)).startswith("first tears down what the last run set up")
    assert rest(world) == "down[b] list"
    rerun(world, key)
    assert (rest(world), world.state(key)) == (ANEW.removeprefix("list "), "success")


@pytest.mark.parametrize("options", [{"only": ("list",)}, {"start": "list"}, {"start": "first"}])
def test_its_inputs_outlast_another_failure(world, listed, options):
    key = after_failures(world, items(), ["work", "down[b]"])
    listed[1] = "c"
    world.executor.failing = {"j.down[b]"}
    rerun(world, key, **options)
    assert (rest(world), world.state(key)) == ("down[b]", "failed")
    world.executor.failing = set()
    rerun(world, key)
    assert world.executor.started[0].launch.params["OUT_list_all"] == "a\nb"
    assert (rest(world), world.state(key)) == (f"down[b] {ANEW}", "success")


@pytest.mark.parametrize("name", ["down", "drop"])
def test_it_keeps_its_items_through_a_deploy(world, name):
    key = after_failures(world, items("[a, b]"), ["work", "down[b]"])
    redeploy(world, items("[a, c]", name))
    rerun(world, key, start="first")
    assert (rest(world), world.state(key)) == (f"down[b] {ANEW}".replace("down", name), "success")


def test_only_it_runs_an_item_that_has_left_the_list(world):
    key = after_failures(world, items("[a, b]"), ["down[b]"])
    redeploy(world, items("[a]"))
    assert rerun(world, key, only=("down",)) == "only down; of down only down[b]"
    assert (rest(world), world.state(key)) == ("down[b]", "success")


@pytest.mark.parametrize(("name", "ran"), [("down", ""), ("down[a]", "down[b]")])
def test_skipping_it_or_an_item_says_what_may_stay(world, name, ran):
    key = after_failures(world, items("[a, b]"), ["down[a]", "down[b]"])
    assert f"without {name}, what was set up may stay" in rerun(world, key, skip=(name,))
    assert (rest(world), world.state(key)) == (ran, "success")


def test_one_that_never_started_has_the_list_of_the_last_set_up(world):
    key = after_failures(world, items("[a, b]"), ["work", "down[b]"])
    redeploy(world, items("[a, c]"))
    rerun(world, key)
    world.act(Stop(refs(key), force=True))
    assert rest(world) == "down[b] up[a] up[c] work"
    redeploy(world, items("[z]"))
    rerun(world, key, only=("down",))
    assert rest(world) == "down[a] down[c]"


def test_it_is_followed_by_its_set_up_when_it_is_renamed(world):
    key = after_failures(world, pipeline(), ["work", "drop"])
    redeploy(world, pipeline().replace("drop", "remove").replace("c7", "c8"))
    rerun(world, key)
    world.run_for("1h")
    assert ids_given_to(world, "remove") == ["c7", "c8"]


def test_a_deploy_does_not_take_it_from_a_rerun_that_waits(world):
    key = after_failures(world, pipeline(), ["work", "drop"])
    world.do(Rerun(refs(key)))
    with pytest.raises(BatchdeckError, match="waits to run the teardown drop"):
        redeploy(world, pipeline().replace("drop", "remove"))
    world.do(Stop(refs(key)))
    world.deploy()
    rerun(world, key)
    assert rest(world) == "remove create work remove publish"
    assert world.state(key) == "success"


def test_a_rerun_is_refused_when_it_is_gone(world):
    key = after_failures(world, pipeline(), ["work", "drop"])
    redeploy(world, "nodes: [{name: create, run: x}]")
    assert refusal(world, key).endswith("tear down by hand and add --skip drop")
    assert "gives up the teardown drop" in rerun(world, key, skip=("drop",))
    assert (rest(world), world.state(key)) == ("create", "success")


def test_a_parent_does_not_go_on_with_a_subjob_whose_teardown_is_gone(world):
    world.job("child", pipeline())
    key = started(world, "nodes: [{name: call, job: child}]")
    world.executor.failing = {"child.work", "child.drop"}
    rest(world)
    redeploy(world, "nodes: [{name: create, run: x}]", job="child")
    assert "its job no longer has" in refusal(world, key)


def test_it_gets_no_other_parameters_than_its_set_up_had(world):
    text = pipeline() + "\n    params: {name: one}"
    key = after_failures(world, text, ["work", "drop"])
    redeploy(world, text.replace("one", "two"))
    assert "--only drop --params original first" in refusal(world, key, params=ParamsChoice.LATEST)
    rerun(world, key, only=("drop",), params=ParamsChoice.ORIGINAL)
    rest(world)
    rerun(world, key, params=ParamsChoice.LATEST)
    assert rest(world) == "create work drop publish"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"only": ("up[a]",)}, "all of up, as a set-up and its teardown are repeated in full"),
        ({"skip": ("down[a]",)}, "does not run down[a] first, so what the last run set up may stay"),
    ],
)
def test_a_plan_says_what_naming_an_item_of_a_pair_does(world, options, words):
    key = after_failures(world, items("[a, b]"), ["work", "down[a]", "down[b]"])
    detail = rerun(world, key, **options)
    assert words in detail and "skips down" not in detail
    assert "down[b] up[a] up[b]" in rest(world)


def test_a_stopping_run_says_what_it_waits_for(world):
    key = started(world, "run: sleep 10m", minutes=1)
    world.do(Stop(refs(key)))
    row = world.row(key)
    assert (row.status_word, row.why) == ("stopping", "will end once its nodes have stopped")


def test_a_hold_that_outlasts_max_runtime_is_named_before_and_after(world):
    key = started(world, "max_runtime: 30m", pipeline(), minutes=0)
    assert not any("max_runtime" in note for note in world.plan(AddHold("db", "job:j", "+5m")).notes)
    assert "may fail j@" in world.act(AddHold("db", "job:j", "+45m")).notes[-1]
    rest(world)
    assert world.row(key).why == "ran past its max_runtime of 30m, with the hold db on it"


def test_no_rerun_of_a_teardown_is_advised_while_its_upstream_would_cancel_it(world):
    world.daily("up")
    world.daily(
        "j",
        "depends_on: [{job: up, on_failure: cancel}]",
        """
        nodes:
          - {name: create, run: x}
          - {name: work, after: create, run: exit 1}
          - {name: drop, teardown_of: create, run: exit 1}""",
    )
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert "--only drop" in " ".join(why(world.context, "j@today").causes[0].commands)
    world.executor.failing = {"up"}
    world.act(Rerun(refs("up@today")))
    commands = why(world.context, "j@today").causes[0].commands
    assert [command.partition("@")[0] for command in commands] == [
        "batchdeck rerun up",
        "batchdeck succeed j",
    ]
