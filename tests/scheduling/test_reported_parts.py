"""A node whose one try reports parts. Here a `run` node stands in for a type that does."""

import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import MINUTE
from batchdeck.operations.changes.instances import Continue, Retry, Stop
from batchdeck.operations.changes.nodes import RetryNode, SkipNode, SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.queries import details, why
from batchdeck.operations.queries.comparisons.log_lines import new_log_lines
from batchdeck.operations.queries.comparisons.sides import Side
from support.builder import PARTS, building, go_to
from support.world import refs

REF = "shop@2026-03-02"


@pytest.fixture
def builder(world):
    yield from building(world)


def deploy(world, keys="", command="build"):
    world.daily(
        "shop", f"nodes: [{{name: build, run: {command}, {keys}}}, {{name: end, noop: true, after: build}}]"
    )
    world.deploy()


def run(world, keys="", until="02:10"):
    deploy(world, keys)
    world.sleep_until("2026-03-02T02:00")
    world.settle()
    go_to(world, until)


def parts(world):
    return {name[6:-1]: str(status) for name, status in world.nodes(REF).items() if "[" in name}


def rerun(world, **choice):
    """Return what the plan said, once the run has ended."""
    done = world.act(Rerun(refs(REF), **choice))
    go_to(world, "02:30")
    return done.changes[0].detail


def test_parts_show_while_the_try_runs(world, builder):
    run(world, until="02:01")
    assert parts(world) == dict.fromkeys(PARTS, "waiting") | {"raw": "success", "orders": "running"}
    assert "build[orders]" in world.row(REF).why
    assert "1 of 5 parts succeeded" in world.row(REF).why
    go_to(world, "02:05")
    assert world.state(REF) == "success"
    assert world.ran("{0.node}") == ["build"]


@pytest.mark.sqlite_only
class TestEndings:
    def test_no_report_is_lost_without_an_engine(self, world, builder):
        run(world, until="02:01")
        world.sleep_until("2026-03-02T03:00")
        world.settle()
        states = [row.state for row in details.show(world.context, REF).nodes if row.item]
        assert [(state.status, state.ended_at - state.started_at) for state in states] == [
            ("success", MINUTE)
        ] * 5

    @pytest.mark.parametrize("exit_code", [0, 1])
    def test_a_failed_part_fails_its_node_and_counts_once(self, world, builder, exit_code):
        builder.broken, builder.exit_code = {"orders"}, exit_code
        run(world)
        assert world.nodes(REF)["end"] == "upstream_failed"
        assert parts(world)["report"] == "upstream_failed"
        row = world.row(REF)
        assert row.instance.error == "no column in orders"
        assert row.why.startswith("build[orders]") and "failed too" not in row.why
        [cause] = why.why(world.context, REF).causes
        assert (cause.node, list(cause.log_tail)) == ("build[orders]", ["orders in try 1"])

    def test_a_part_without_an_end_fails_its_node(self, world, builder):
        builder.silent = {"people"}
        run(world)
        assert world.state(REF) == "failed"
        assert world.row(REF).instance.error == "No success was reported for build[people]."
        assert parts(world)["people"] == "canceled"

    @pytest.mark.parametrize("how", ["stop", "timeout", "lost"])
    def test_a_try_that_is_cut_short_leaves_no_part_open(self, world, builder, how):
        run(world, "timeout: 2m" if how == "timeout" else "", until="02:01")
        if how == "stop":
            world.act(Stop(refs(REF)))
        elif how == "lost":
            builder.reboot()
        go_to(world, "02:04")
        assert world.row(REF).instance.finished
        assert set(parts(world).values()) == {"success", "canceled"}
        builder.each_takes = 0
        rerun(world)
        assert "raw" not in builder.built[1]
        assert world.state(REF) == "success"

    def test_a_failed_part_does_not_abort_or_suspend_before_its_try_ends(self, world, builder):
        builder.broken = {"raw"}
        run(world, "on_failure: abort", until="02:01")
        assert (world.state(REF), parts(world)["raw"]) == ("running", "failed")
        go_to(world, "02:03")
        assert (world.state(REF), parts(world)["people"]) == ("failed", "success")

    def test_an_ignored_failure_covers_the_parts(self, world, builder):
        builder.broken = {"orders"}
        run(world, "on_failure: ignore")
        assert (world.state(REF), world.nodes(REF)["end"]) == ("failure_ignored", "success")

    def test_a_long_list_is_recorded_over_many_passes_before_the_result(self, world, builder):
        builder.parts, builder.each_takes = {f"p{number}": {} for number in range(600)}, 0
        deploy(world)
        world.sleep_until("2026-03-02T02:00")
        while not parts(world):
            world.step()
        assert len(parts(world)) < 600 and world.state(REF) == "running"
        world.settle()
        assert list(parts(world).values()) == ["success"] * 600


@pytest.mark.sqlite_only
class TestRunningAgain:
    def test_an_automatic_retry_wants_what_did_not_succeed(self, world, builder):
        builder.broken = {"orders"}
        run(world, "retries: 1, retry_delay: 1m", until="02:03")
        builder.broken = set()
        go_to(world, "02:10")
        assert builder.started[1].launch.parts.wanted == {
            key: f"id.{key}" for key in ("orders", "unique", "report")
        }
        assert world.state(REF) == "success"

    def test_a_list_that_may_lack_parts_is_not_taken_for_all(self, world, builder):
        builder.announces = False
        run(world, until="02:01")
        world.act(Stop(refs(REF)))
        go_to(world, "02:02")
        assert "listed all" in str(world.plan(Rerun(refs(REF), only=("build[raw]",))).refused)
        assert "the parts that it had not reached" in rerun(world)
        assert builder.built[1] == ["orders", "unique", "people", "report"]

    @pytest.mark.parametrize(("exit_code", "state"), [(0, "success"), (2, "failed")])
    def test_after_a_failure_that_no_part_explains_a_try_only_finishes(
        self, world, builder, exit_code, state
    ):
        builder.exit_code = 2
        run(world, "retries: 1, retry_delay: 1s")
        builder.exit_code = exit_code
        assert "of build only its hooks, plus any new parts" in rerun(world)
        assert builder.built[:3] == [list(PARTS), [], []]
        assert world.state(REF) == state

    @pytest.mark.parametrize(
        ("choice", "built", "words"),
        [
            ({}, ["people"], "of build only build[people]"),
            ({"start": "first"}, list(PARTS), "from first"),
            ({"start": "build"}, list(PARTS), "runs build, end"),
            ({"start": "build[orders]"}, list(PARTS)[1:], "plus all that now follows build[orders]"),
            ({"start": "first", "skip": ("build[report]",)}, list(PARTS)[:-1], "skips build[report]"),
            ({"only": ("build[people]",)}, ["people"], "only build[people]"),
        ],
    )
    def test_a_rerun_runs_what_its_plan_says(self, world, builder, choice, built, words):
        builder.broken = {"people"}
        run(world)
        builder.broken = set()
        assert words in rerun(world, **choice)
        assert builder.built[1:] == [built]
        assert world.state(REF) == "success"

    def test_only_one_part_brings_its_checks_and_leaves_another_failure_standing(self, world, builder):
        builder.broken = {"people"}
        run(world, "retries: 1, retry_delay: 1s")
        builder.broken = set()
        assert "build[people] will not have succeeded" in rerun(world, only=("build[orders]",))
        assert builder.built[2:] == [["orders", "unique"]]
        assert (world.state(REF), world.row(REF).instance.error) == ("failed", "no column in people")

    def test_skipping_all_that_is_left_starts_no_try(self, world, builder):
        builder.broken = {"people"}
        run(world)
        assert "no part of build" in rerun(world, skip=("build[people]",))
        assert (world.state(REF), len(builder.built)) == ("success", 1)
        assert world.row(REF).why == "skipped build[people]"
        assert "0ms" not in " ".join(world.plan(Rerun(refs(REF))).notes)

    @pytest.mark.parametrize(
        ("is_harmless", "retries", "words"),
        [(True, 1, "a harmless part may run again"), (False, 0, "--skip it, or repeat every part")],
    )
    def test_a_part_that_cannot_run_alone_brings_back_no_other(
        self, world, builder, is_harmless, retries, words
    ):
        builder.parts |= {"hook": {"needs_others": True}, "unique": {"is_harmless": is_harmless}}
        builder.broken = {"hook"}
        run(world, "retries: 1, retry_delay: 1s")
        assert builder.built[1:] == [["hook"]] * retries
        assert words in rerun(world)
        assert builder.built[-1] == ["hook"]

    def test_no_plain_rerun_is_advised_for_a_part_that_has_nothing_to_run_with(self, world, builder):
        builder.parts["hook"] = {"needs_others": True}
        builder.broken = {"hook"}
        run(world)
        advised = why.why(world.context, REF).causes[0].commands
        assert [command.partition("T02:00")[2] for command in advised] == [
            " --from first",
            " --skip 'build[hook]'  # goes on without build[hook]",
            "",
        ]

    def test_a_part_that_is_in_every_try_counts_in_a_rerun_of_only_another(self, world, builder):
        builder.parts["hook"] = {"needs_others": True, "is_in_every_try": True}
        builder.broken = {"hook"}
        run(world)
        builder.broken = set()
        assert "build[hook]" in rerun(world, only=("build[people]",))
        assert (builder.built[-1], world.state(REF)) == (["people", "hook"], "success")

    def test_a_part_that_cannot_run_alone_is_not_dropped_with_a_skipped_one(self, world, builder):
        builder.parts["hook"] = {"needs_others": True}
        builder.broken = {"people", "hook"}
        run(world)
        assert "build[hook] cannot run alone" in rerun(world, skip=("build[people]",))
        assert world.row(REF).instance.error == "no column in hook"

    def test_from_a_part_runs_what_follows_it_now_and_a_retry_does_not_repeat_that(self, world, builder):
        def report():
            return [row.state for row in details.show(world.context, REF).nodes if row.item == "report"]

        run(world, "retries: 1, retry_delay: 1s")
        before = report()
        builder.parts |= {"people": {"after": ["orders"]}, "report": {}}
        builder.broken = {"unique"}
        assert (
            "of build only build[orders] (if still selected), plus all that now follows build[orders] "
            "(at the last try also build[unique], build[report])"
        ) in rerun(world, start="build[orders]")
        assert builder.built[1:] == [["orders", "unique", "people"], ["unique"]]
        assert [(state.status, state.ended_at) for state in report()] == [("success", before[0].ended_at)]
        tries = {row.item: row.state.tries for row in details.show(world.context, REF).nodes}
        assert (tries["people"], tries["unique"]) == (1, 2)

    def test_from_a_part_outlasts_a_try_that_did_not_find_out_what_follows(self, world, builder):
        run(world)
        builder.parts, builder.announces, builder.exit_code = {}, False, 2
        world.act(Rerun(refs(REF), start="build[orders]"))
        go_to(world, "02:12")
        builder.parts = PARTS | {"people": {"after": ["orders"]}, "report": {}}
        builder.announces, builder.exit_code = True, 0
        rerun(world)
        assert (world.state(REF), builder.built[-1]) == ("success", ["orders", "unique", "people"])

    def test_a_part_that_has_gone_makes_way_for_a_new_one(self, world, builder):
        builder.broken = {"people"}
        run(world)
        builder.parts["persons"] = builder.parts.pop("people")
        assert "of build only build[people] (if still selected), plus any new parts" in rerun(world)
        assert (world.state(REF), builder.built[1]) == ("success", ["persons"])
        assert parts(world) == dict.fromkeys(builder.parts, "success")

    def test_a_new_check_of_a_chosen_part_counts_and_is_retried(self, world, builder):
        run(world, "retries: 1, retry_delay: 1s")
        builder.parts |= {"people": {"checks": ["adults"]}, "adults": {"after": ["people"]}, "other": {}}
        builder.broken = {"adults"}
        rerun(world, only=("build[people]",))
        assert (world.state(REF), builder.built[1:]) == ("failed", [["people", "adults"], ["adults"]])

    def test_from_a_part_of_a_success_runs_only_that_and_what_follows(self, world, builder):
        run(world)
        assert "from first" not in rerun(world, start="build[orders]")
        assert builder.built[1] == ["orders", "unique", "report"]
        assert (world.state(REF), world.nodes(REF)["end"]) == ("success", "success")

    def test_diff_knows_the_lines_of_the_parts_that_a_success_kept(self, world, builder):
        builder.broken = {"people"}
        run(world)
        builder.broken = set()
        rerun(world)
        world.sleep_until("2026-03-03T02:00")
        world.settle()
        go_to(world, "02:10")
        with world.context.reading() as tx:
            old, new = (Side.present(tx, world.row(ref).instance) for ref in (REF, "shop@2026-03-03"))
            assert new_log_lines(old, new, 5) == ([], 0)

    def test_a_changed_node_keeps_no_part(self, world, builder):
        builder.broken = {"people"}
        run(world)
        deploy(world, command="build elsewhere")
        assert "build has changed" in str(world.plan(Rerun(refs(REF), only=("build[people]",))).refused)
        assert "all of build, as it has changed" in rerun(world)
        assert builder.built[1] == list(PARTS)

    def test_a_rerun_of_a_success_drops_the_parts_that_have_gone(self, world, builder):
        run(world)
        del builder.parts["people"]
        rerun(world)
        assert parts(world) == dict.fromkeys(builder.parts, "success")

    def test_undo_brings_back_the_parts(self, world, builder):
        builder.broken = {"orders"}
        run(world)
        before = parts(world)
        world.do(Rerun(refs(REF)))
        world.act(Undo())
        assert (world.state(REF), parts(world)) == ("failed", before)

    def test_the_log_of_a_kept_part_is_that_of_the_try_that_ran_it(self, world, builder):
        builder.broken = {"people"}
        run(world)
        rerun(world)
        logs = details.logs_of(world.context, REF)
        texts = [entry.log.read(0, 99) for key in ("raw", "people") for entry in logs.chosen(f"build[{key}]")]
        assert texts == [b"raw in try 1\n", b"people in try 2\n"]

    @pytest.mark.parametrize(
        ("request_", "state", "tries"),
        [
            (Retry(refs(REF)), "success", 2),
            (RetryNode(refs(REF), ("build",)), "success", 2),
            (SucceedNode(refs(REF), ("build",)), "success", 1),
            (Continue(refs(REF)), "failure_ignored", 1),
        ],
    )
    def test_a_suspended_node_is_dealt_with_as_a_whole(self, world, builder, request_, state, tries):
        builder.broken = {"people"}
        run(world, "on_failure: suspend")
        assert world.state(REF) == "abnormal"
        for action in (RetryNode, SucceedNode, SkipNode):
            assert "runs within build" in str(world.plan(action(refs(REF), ("build[people]",))).refused)
        builder.broken = set()
        world.act(request_)
        go_to(world, "02:20")
        assert world.state(REF) == state
        assert builder.built[1:] == [["people"]] * (tries - 1)

    def test_for_each_is_refused(self, world, builder):
        with pytest.raises(BatchdeckError, match="has parts of its own"):
            deploy(world, "for_each: [a, b]")
