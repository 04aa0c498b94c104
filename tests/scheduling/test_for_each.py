"""A for-each node runs once for each item, and each item is a node like any other."""

import json
from dataclasses import replace

import pytest

from batchdeck.model.errors import InvalidInput
from batchdeck.model.item_lists import items_of
from batchdeck.model.parts import part_name, split_names
from batchdeck.operations.changes.instances import Continue, Stop
from batchdeck.operations.changes.nodes import PauseNode, ResumeNode, RetryNode, SkipNode, SucceedNode
from batchdeck.operations.changes.reruns import ParamsChoice, Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.queries import details
from batchdeck.store import nodes
from support.world import refs

X = "x@2026-03-02"
sqlite_only = pytest.mark.sqlite_only


def pipeline(world, listing, load="run: output rows=1", *, failing=()):
    """Deploy list → load → join, and run to its slot. `world.listing` is what `list` writes, if anything."""
    world.listing = listing
    usual_outcome = world.executor.outcome

    def outcome(process, command):
        result = usual_outcome(process, command)
        if process.node == "list" and world.listing is not None:
            return replace(result, outputs={"tables": world.listing})
        return result

    world.executor.outcome = outcome
    fail(world, *failing)
    world.daily(
        "x",
        f"""
        nodes:
          - {{name: list, run: work}}
          - {{name: load, after: list, for_each: "${{OUT_list_tables}}", {load}}}
          - {{name: join, after: load, run: work $OUT_load_rows}}""",
    )
    world.deploy()
    world.run_until("2026-03-02T02:00")


def fail(world, *items):
    world.executor.failing = {f"x.load[{item}]" for item in items}


def ran(world):
    """Return the nodes that have started since the last call."""
    names = world.ran("{0.node}")
    world.executor.started.clear()
    return names


def last_params(world):
    return world.executor.started[-1].launch.params


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("a\r\n\r\nb c \r\n", ["a", "b c "]),
        ("", []),
        ('\ufeff["a", "b"]', ["a", "b"]),
        ("\ufeffa\nb", ["a", "b"]),
        (" [ ] ", []),
        (
            '["a\\nb", "", null, 1.10 , true, {"k": [1, "]"]}]',
            ["a\nb", "", "1.10", "true", '{"k": [1, "]"]}'],
        ),
        ('{"k": 1}\n{"k": 2}', ['{"k": 1}', '{"k": 2}']),
    ],
)
def test_a_list_is_a_json_array_or_one_item_a_line(text, items):
    assert items_of("OUT_a_b", {"OUT_a_b": text}) == items


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('["a", "b"', "is no JSON array"),
        ("[2024] a.csv\nb.csv", "a list of lines cannot begin with"),
        ("[" * 100_000, "is no JSON array"),
        ('{\n"a": 1\n}', "is a JSON object"),
        ("a\nb\na", '"a" is repeated, as items 1 and 3'),
        ('[1, "1"]', '"1" is repeated'),
        ('["\\u0000"]', "item 1 holds a NUL"),
        ('["\\ud800"]', "half a character"),
        (json.dumps(list(range(10_001))), "10,001 items, and the most is 10,000"),
    ],
    ids=range(9),
)
def test_a_wrong_list_is_refused(text, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        items_of("OUT_a_b", {"OUT_a_b": text})


def test_any_item_has_a_name_of_its_own_that_fits_in_a_list():
    plain = ["", "a, b", "x[0]", "../a/b", 'it\'s "é" 表', " a "]
    awkward = ["a]", "a[", "][", "a\nb", "a\tb", "\x1b[2J", "x" * 5000, "x" * 5001]
    names = [part_name("load", item) for item in plain + awkward]
    assert names[: len(plain)] == [f"load[{item}]" for item in plain]
    assert len(set(names)) == len(names) and all(name.isprintable() and len(name) < 110 for name in names)
    assert split_names(",".join(names)) == names


@sqlite_only
@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("parallel: 2", "`parallel` limits the items of `for_each`"),
        ("for_each: a b", "for_each: write a list"),
        ("for_each: [a, a]", '"a" is repeated'),
        ("for_each: [{a: 1}]", "item 1 is a list or a map"),
        ("for_each: '${nope}'", "nope is neither a parameter nor an output"),
        ("for_each: '${OUT_list_tables}'", "which load does not follow"),
    ],
)
def test_a_wrong_key_is_refused_at_its_line(world, keys, complaint):
    world.daily("x", "nodes:", "- {name: list, run: work}", f"- {{name: load, run: work, {keys}}}")
    with pytest.raises(InvalidInput, match=f"x.yaml:4: .*{complaint}"):
        world.deploy()


@sqlite_only
def test_items_start_in_order_within_parallel_and_outlast_the_engine(world):
    pipeline(world, "d\nc\nb\na", "parallel: 2, retries: 1, run: sleep 1m; output rows=1", failing="c")
    assert ran(world) == ["list", "load[d]", "load[c]"]
    assert world.row(X).why.endswith("load: 0 of 4 items succeeded")
    fail(world)
    world.restart()
    world.run_for("10m")
    assert [launch.params.get("item") for launch in (p.launch for p in world.executor.started)][:2] == [
        "b",
        "a",
    ]
    assert last_params(world)["OUT_load_rows"] == '["1", "1", "1", "1"]'
    assert ran(world) == ["load[b]", "load[a]", "load[c]", "join"]
    assert list(world.nodes(X)) == ["list", "load", "load[d]", "load[c]", "load[b]", "load[a]", "join"]
    assert world.state(X) == "success"


@sqlite_only
def test_a_rerun_runs_the_items_that_it_is_told_to(world):
    pipeline(world, "a\nb\nc", "parallel: 1, run: output rows=1", failing="ab")
    assert ran(world) == ["list", "load[a]", "load[b]", "load[c]"]
    assert (world.nodes(X)["load"], world.nodes(X)["join"]) == ("failed", "upstream_failed")
    assert world.row(X).why == "load[a]: exit 1, load[b]: exit 1"
    assert details.show(world.context, X).nodes[1].note == "2 of 3 items failed, 1 succeeded"
    fail(world)

    done = world.act(Rerun(refs(X), only=("load[a]",)))
    assert done.changes[0].detail == "only load[a]; load[b] will not have succeeded"
    assert ran(world) == ["load[a]"] and world.state(X) == "failed"
    assert world.nodes(X)["join"] == "upstream_failed"
    [change] = world.plan(Rerun(refs(X), start="load[c]")).changes
    assert change.detail == "runs load, join; of load only load[b], load[c]"
    done = world.act(Rerun(refs(X)))
    assert done.changes[0].detail == "runs load, join; of load only load[b]"
    assert ran(world) == ["load[b]", "join"] and world.state(X) == "success"

    world.act(Rerun(refs(X), only=("load[c]",)))
    assert ran(world) == ["load[c]"] and world.state(X) == "success"
    world.act(Rerun(refs(X), only=("load",)))
    assert ran(world) == ["load[a]", "load[b]", "load[c]"]
    world.act(Rerun(refs(X), skip=("load[b]",)))
    assert last_params(world)["OUT_load_rows"] == '["1", "1", "1"]'  # that of its earlier success
    assert ran(world) == ["list", "load[a]", "load[c]", "join"]
    [refusal] = world.plan(Rerun(refs(X), only=("load[z]",))).refused
    assert 'its last run had no node "load[z]"' in refusal.reason


def test_a_new_list_keeps_what_succeeded_and_drops_what_is_gone(world):
    pipeline(world, "a\nb\nc", failing="b")
    world.listing = "d\nc"
    world.act(Rerun(refs(X), only=("list",)))
    ran(world)
    [change] = world.act(Rerun(refs(X))).changes
    assert change.detail == "runs load, join; of load only load[d]; drops load[a], load[b], no longer listed"
    assert ran(world) == ["load[d]", "join"]
    with world.context.reading() as tx:
        stored = {state.name for state in nodes.states(tx.db, world.row(X).id)}
        assert {state.name for state in nodes.outputs_of(tx.db, world.row(X).id)} == {"list", "load"}
    assert (len(world.rows("node:load[d]")), len(world.rows("node:load[b]"))) == (1, 0)
    assert stored == world.nodes(X).keys() == {"list", "load", "load[d]", "load[c]", "join"}


@sqlite_only
def test_only_an_item_runs_that_item_whatever_has_become_of_the_list(world):
    pipeline(world, "a\nb\nc", failing="c")
    world.listing = "a\nb\nd"
    world.act(Rerun(refs(X), only=("list",)))
    ran(world)
    [change] = world.act(Rerun(refs(X), only=("load[c]",))).changes
    assert change.detail == "only load[c]; load keeps its earlier list, without load[d]; skips join"
    assert ran(world) == ["load[c]"] and world.state(X) == "failed"
    world.do(Rerun(refs(X), only=("list", "load[a]")))
    world.restart()
    world.run_for("1m")
    assert ran(world) == ["list", "load[a]"] and world.state(X) == "failed"
    world.act(Rerun(refs(X)))
    assert ran(world) == ["load[d]", "join"] and world.state(X) == "success"


@sqlite_only
def test_a_rerun_repeats_the_items_whose_outputs_were_too_large_together(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("batchdeck.model.for_each._MOST_MEGABYTES_GATHERED", 0)
        pipeline(world, "a\nb")
    assert ran(world) == ["list", "load[a]", "load[b]"] and world.state(X) == "failed"
    world.act(Rerun(refs(X)))
    assert ran(world) == ["load[a]", "load[b]", "join"] and world.state(X) == "success"


@sqlite_only
def test_a_rerun_after_a_deploy_and_its_undo(world):
    pipeline(world, "a\nb", failing="b")
    before = world.nodes(X)
    world.do(Rerun(refs(X), start="list"))
    world.act(Undo())
    assert world.nodes(X) == before
    world.daily("x", "nodes: [{name: list, run: a}, {name: load, run: a}, {name: join, run: a}]")
    world.deploy()
    assert world.act(Rerun(refs(X))).changes[0].detail == "from first: its nodes have changed"
    assert world.nodes(X) == {"list": "success", "load": "success", "join": "success"}


@sqlite_only
@pytest.mark.parametrize(
    ("policy", "state", "load", "last_item", "join"),
    [
        ("fail", "failed", "failed", "success", "upstream_failed"),
        ("ignore", "failure_ignored", "failed", "success", "success"),
        ("abort", "failed", "failed", "canceled", "upstream_failed"),
        ("suspend", "abnormal", "running", "waiting", "waiting"),
    ],
)
def test_on_failure_applies_to_each_item(world, policy, state, load, last_item, join):
    pipeline(world, "a\nb", f"parallel: 1, on_failure: {policy}, run: output rows=1", failing="a")
    found = world.nodes(X)
    assert (world.state(X), found["load"], found["load[b]"], found["join"]) == (state, load, last_item, join)


@sqlite_only
def test_node_commands_take_an_item_or_all_that_they_fit(world):
    pipeline(world, "a\nb\nc\nd", "parallel: 2, on_failure: suspend, run: sleep 1m", failing="ab")
    world.act(PauseNode(refs(X), ("load",)))
    world.act(SkipNode(refs(X), ("load[d]",)))
    world.run_for("2m")
    world.act(SucceedNode(refs(X), ("load[a]",)))
    ran(world)
    world.act(RetryNode(refs(X), ("load",)))
    world.run_for("2m")
    world.act(Continue(refs(X)))
    assert world.plan(RetryNode(refs(X), ("load",))).refused
    world.act(ResumeNode(refs(X), ("load",)))
    world.run_for("2m")
    assert ran(world) == ["load[b]", "load[c]", "join"] and world.state(X) == "failure_ignored"


@sqlite_only
def test_a_stop_ends_a_node_whose_item_is_suspended(world):
    pipeline(world, "a\nb", "parallel: 1, on_failure: suspend, run: work", failing="a")
    world.act(Stop(refs(X)))
    assert world.state(X) == "canceled:stopped"
    assert not {"running", "waiting"} & set(world.nodes(X).values())


@sqlite_only
def test_an_empty_list_goes_on_and_a_missing_one_fails(world):
    pipeline(world, None)
    assert world.row(X).why == "load: for_each: OUT_list_tables was not written, so there is no list."
    assert details.show(world.context, X).nodes[1].note.endswith("there is no list; bad list")
    world.listing = "[]"
    world.act(Rerun(refs(X), start="list"))
    assert world.state(X) == "success" and last_params(world)["OUT_load_rows"] == "[]"


@sqlite_only
def test_a_written_list_reads_the_outputs_of_an_empty_one_as_any_node_does(world):
    world.daily(
        "x",
        """
        nodes:
          - {name: a, for_each: [], run: output k=v}
          - {name: b, after: a, for_each: ["got ${OUT_a_k}"], run: work}""",
    )
    world.deploy()
    world.run_for("3h")
    assert world.state(X) == "success" and last_params(world)["item"] == "got []"


@sqlite_only
def test_items_pass_through_for_each_after_for_each_and_other_jobs(world):
    world.daily(
        "x",
        """
        params: {ds: "${yyyymmdd}"}
        nodes:
          - {name: a, for_each: ["${ds}"], run: output k=v}
          - {name: b, after: a, for_each: "${OUT_a_k}", run: output k=w}
          - {name: never, for_each: [1, 2], when: "false", run: work}
          - {name: nor, after: never, run: work}""",
    )
    world.daily("y", "depends_on: x", "nodes: [{name: c, for_each: '${OUT_x_b_k}', job: child}]")
    world.job("child", "run: work $item")
    world.deploy()
    world.run_for("3h")
    items = [(process.node, process.launch.params["item"]) for process in world.executor.started]
    assert [pair for pair in items if "never" not in pair[0]] == [
        ("a[20260301]", "20260301"),
        ("b[v]", "v"),
        ("main", "w"),
    ]
    assert (world.nodes(X)["never"], world.nodes(X)["nor"]) == ("skipped", "skipped")
    assert details.show(world.context, "y@2026-03-02").inputs == {"OUT_x_a_k": '["v"]', "OUT_x_b_k": '["w"]'}


@sqlite_only
def test_a_subjob_item_goes_on_with_its_own_child(world):
    world.daily("x", "nodes: [{name: each, for_each: [a, b], job: child, outputs: 'dw.${item}'}]")
    world.job("child", "rerun: if_failed", "run: work")
    world.deploy()
    assert world.rows("writes:dw.b", everything=True) and not world.rows("writes:dw.c", everything=True)
    usual_outcome = world.executor.outcome
    world.executor.outcome = lambda process, _: usual_outcome(
        process, "exit 1" * (process.launch.params["item"] == "b")
    )
    world.run_for("3h")
    assert world.nodes(X) == {"each": "failed", "each[a]": "success", "each[b]": "failed"}
    world.executor.outcome = usual_outcome
    world.act(Rerun(refs(X)))
    assert [process.launch.params["item"] for process in world.executor.started] == ["a", "b", "b"]
    assert world.state(X) == "success"


@sqlite_only
def test_a_long_list_is_stored_as_one_row_and_not_given_to_each_item(world):
    pipeline(world, json.dumps(list(range(10_000))), "parallel: 2, run: sleep 1m")
    with world.context.reading() as tx:
        assert len(nodes.states(tx.db, world.row(X).id)) == 4
    assert last_params(world) == {"item": "1"}


@sqlite_only
def test_a_rerun_repeats_every_item_of_a_set_up_and_of_its_teardown(world):
    world.daily(
        "x",
        """
        nodes:
          - {name: up, for_each: [a, b], run: work}
          - {name: load, after: up, for_each: [a, b], run: work}
          - {name: down, after: load, teardown_of: up, for_each: [a, b], run: work}""",
    )
    fail(world, "b")
    world.deploy()
    world.run_for("3h")
    assert ran(world) == ["up[a]", "up[b]", "load[a]", "load[b]", "down[a]", "down[b]"]
    world.act(Rerun(refs(X)))
    assert ran(world) == ["up[a]", "up[b]", "load[b]", "down[a]", "down[b]"]


@pytest.mark.parametrize(
    ("source", "only", "words"),
    [
        ("src", (), "runs load; repeats load[a], whose inputs have changed"),
        ("src", ("load[b]",), "only load[b]; repeats load[a], whose inputs have changed"),
        (
            "up",
            ("load[b]",),
            "only load[b]; repeats load[a], whose inputs have changed; "
            "stays stale, as it keeps older results",
        ),
        (None, ("src", "load[b]"), "only src, load[b]; the other items of load too if their inputs change"),
    ],
)
@sqlite_only
def test_items_that_were_made_from_other_outputs_run_again(world, source, only, words):
    def deploy(up, src):
        world.daily("up", f"run: output v={up}")
        world.daily(
            "x",
            f"""
            depends_on: up
            nodes:
              - {{name: src, run: output v={src}}}
              - {{name: load, after: src, for_each: [a, b], run: work}}""",
        )
        world.deploy()

    deploy(1, 1)
    fail(world, "b")
    world.run_for("3h")
    [change] = world.plan(Rerun(refs(X))).changes
    assert change.detail == "runs load; of load only load[b]"
    fail(world)
    if source == "up":
        deploy(2, 1)
        world.act(Rerun(refs("up@2026-03-02")))
    else:
        deploy(1, 2)
    if source == "src":
        world.act(Rerun(refs(X), only=("src",)))
    ran(world)
    assert world.act(Rerun(refs(X), only=only)).changes[0].detail == words
    assert ran(world)[-2:] == ["load[a]", "load[b]"] and world.state(X) == "success"


@sqlite_only
def test_items_that_were_made_from_other_parameters_run_again(world):
    def deploy(value):
        world.daily("x", f"params: {{v: {value}}}", "nodes: [{name: load, for_each: [a, b], run: work}]")
        world.deploy()

    deploy("one")
    fail(world, "b")
    world.run_for("3h")
    ran(world)
    deploy("two")
    assert "of load only load[b]" in world.plan(Rerun(refs(X))).changes[0].detail
    [change] = world.act(Rerun(refs(X), params=ParamsChoice.LATEST)).changes
    assert "repeats load[a], whose inputs have changed" in change.detail
    assert ran(world) == ["load[a]", "load[b]"]
