"""`depends_on` with a reported part: `raw` ends at 02:01, `orders` at 02:02 and its check at 02:03."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.nodes import NodeReason, Result
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.freezes import Freeze, Unfreeze
from batchdeck.operations.changes.instances import Continue, Retry, Succeed
from batchdeck.operations.changes.nodes import RetryNode, SucceedNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.history import history_of
from batchdeck.operations.queries.remedies import remedies
from batchdeck.operations.queries.triage import triage
from support.builder import building, go_to
from support.world import refs

SHOP, MAIL = "shop@2026-03-02", "mail@2026-03-02"
FAILS = "fails for want of a part"


@pytest.fixture
def builder(world):
    yield from building(world)


def run(world, keys="", part="orders", until="02:10"):
    world.daily("shop", f"nodes: [{{name: build, run: build, {keys}}}]")
    world.daily("mail", f'depends_on: {{job: shop, node: "build[{part}]"}}', "nodes: [{name: a, noop: true}]")
    world.deploy()
    world.sleep_until("2026-03-02T02:00")
    world.settle()
    go_to(world, until)


def effects(plan):
    return {effect.verb for effect in plan.effects}


def problems(world):
    return [(incident.cause.job.name, incident.blocked) for incident in triage(world.context)]


def test_it_starts_once_the_checks_have_passed_whatever_else_fails(world, builder):
    builder.broken = {"people"}
    run(world, until="02:02")
    assert world.state(MAIL) == "waiting:upstream"
    assert "its test build[unique] is running" in world.row(MAIL).why
    go_to(world, "02:03")
    assert (world.state(SHOP), world.state(MAIL)) == ("running", "success")
    go_to(world, "02:10")
    assert problems(world) == [("shop", 0)]
    assert not world.row(MAIL).instance.run.stale


def test_a_failed_check_blocks_it_until_a_rerun_passes_that(world, builder):
    builder.broken = {"unique"}
    run(world)
    assert "its test build[unique] is failed" in world.row(MAIL).why
    assert problems(world) == [("shop", 1)]
    builder.broken = set()
    assert "on success, releases" in effects(world.act(Rerun(refs(SHOP))))
    go_to(world, "02:12")
    assert (builder.built[-1], world.state(MAIL)) == (["unique"], "success")


@pytest.mark.sqlite_only
def test_a_check_that_is_passed_over_after_another_failure_blocks_it(world, builder):
    builder.parts["unique"] = {"after": ["orders", "raw"]}
    builder.parts["orders"] = {"checks": ["unique"]}
    builder.broken = {"raw"}
    run(world)
    assert "its test build[unique] is upstream_failed" in world.row(MAIL).why


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("announces", "starts"), [(True, "02:02"), (False, "02:05")])
def test_a_check_that_is_not_selected_counts_until_the_list_is_whole(world, builder, announces, starts):
    builder.announces = announces
    builder.parts["orders"] = {"checks": ["elsewhere"]}
    run(world, until="02:01" if announces else "02:04")
    assert world.state(MAIL) == "waiting:upstream"
    go_to(world, starts)
    assert world.state(MAIL) == "success"


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("choice", "is_stale"),
    [
        ({}, False),
        ({"only": ("build[unique]", "build[people]")}, False),
        ({"start": "build[orders]"}, True),
        ({"start": "first"}, True),
    ],
)
def test_only_a_rerun_that_rebuilds_the_part_makes_it_stale(world, builder, choice, is_stale):
    builder.broken = {"people"}
    run(world)
    builder.broken = set()
    plan = world.act(Rerun(refs(SHOP), **choice))
    go_to(world, "02:20")
    assert world.state(SHOP) == "success"
    assert world.row(MAIL).instance.run.stale == is_stale == ("makes stale" in effects(plan))


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("start", "effect", "is_stale"),
    [("report", "may make stale", False), ("raw", "may make stale", True), ("orders", "makes stale", True)],
)
def test_a_rerun_of_a_success_from_a_part_makes_stale_only_what_follows(
    world, builder, start, effect, is_stale
):
    run(world)
    assert effects(world.act(Rerun(refs(SHOP), start=f"build[{start}]"))) == {effect}
    go_to(world, "02:20")
    assert world.row(MAIL).instance.run.stale == is_stale


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("keys", "change"),
    [
        ("", Rerun(refs(SHOP))),
        ("on_failure: suspend", Retry(refs(SHOP))),
        ("on_failure: suspend", RetryNode(refs(SHOP), ("build",))),
    ],
)
def test_a_try_that_only_finishes_may_repeat_a_part_that_was_read(world, builder, keys, change):
    builder.exit_code = 2
    run(world, keys)
    assert effects(world.plan(change)) == {"may make stale"}


@pytest.mark.sqlite_only
def test_a_rerun_with_downstream_waits_for_the_checks_again(world, builder):
    run(world)
    world.act(Rerun(refs(SHOP), start="first", downstream=True))
    go_to(world, "02:12")
    assert world.state(MAIL).startswith("waiting")
    go_to(world, "02:20")
    assert (world.state(MAIL), world.row(MAIL).instance.run.stale) == ("success", False)


def test_a_part_that_the_run_lacks_fails_it_with_the_cause(world, builder):
    run(world, part="order", until="02:01")
    assert 'build has no such part; did you mean "build[orders]"?' in world.row(MAIL).why
    go_to(world, "02:10")
    assert (world.state(SHOP), world.state(MAIL)) == ("success", "failed:part_not_passed")
    assert "ended without passing build[order]: build has no such part" in world.row(MAIL).why
    assert problems(world) == [("mail", 0)]
    assert FAILS in effects(world.plan(Rerun(refs(MAIL))))

    with world.context.reading() as tx:
        rebuild, do_without, _ = (remedy.request for remedy in remedies(tx, world.row(MAIL).instance))
    assert FAILS not in effects(world.plan(do_without))
    builder.parts["order"] = {}
    world.act(rebuild)
    world.act(Rerun(refs(MAIL)))
    go_to(world, "02:20")
    assert world.state(MAIL) == "success"


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("keys", "change", "effect", "state"),
    [
        ("", Succeed(refs(SHOP)), "releases", "success"),
        ("on_failure: suspend", SucceedNode(refs(SHOP), ("build",)), "releases", "success"),
        ("on_failure: suspend", Continue(refs(SHOP)), FAILS, "failed:part_not_passed"),
        ("", Rerun(refs(SHOP), skip=("build[unique]",)), FAILS, "failed:part_not_passed"),
        ("", Rerun(refs(SHOP), start="build[raw]", skip=("build[unique]",)), FAILS, "failed:part_not_passed"),
        ("", Rerun(refs(SHOP), start="first", skip=("build[unique]",)), FAILS, "failed:part_not_passed"),
    ],
)
def test_only_a_forced_success_gets_it_past_a_failed_check(world, builder, keys, change, effect, state):
    builder.broken = {"unique"}
    run(world, keys)
    assert effects(world.act(change)) == {effect}
    go_to(world, "02:20")
    assert world.state(MAIL) == state


@pytest.mark.sqlite_only
def test_a_rerun_does_not_promise_to_release_what_needs_no_part_of_it(world, builder):
    builder.broken = {"people"}
    run(world, part="inlined")
    assert "no such part; a model that is ephemeral" in world.row(MAIL).why
    assert effects(world.plan(Rerun(refs(SHOP)))) == {"may fail for want of a part"}
    assert effects(world.plan(Rerun(refs(SHOP), only=("build[people]",)))) == {FAILS}


@pytest.mark.sqlite_only
def test_the_advice_for_a_skipped_check_runs_only_that(world, builder):
    builder.broken = {"unique"}
    run(world)
    world.act(Rerun(refs(SHOP), skip=("build[unique]",)))
    go_to(world, "02:12")
    builder.broken = set()
    with world.context.reading() as tx:
        advice, *_ = remedies(tx, world.row(MAIL).instance)
    world.act(advice.request)
    world.act(Rerun(refs(MAIL)))
    go_to(world, "02:20")
    assert (builder.built[1:], world.state(MAIL)) == ([["unique"]], "success")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("part", "is_stale"), [("people", True), ("report", False)])
def test_staleness_goes_by_what_follows_a_part_now(world, builder, part, is_stale):
    run(world, part=part)
    builder.parts |= {"people": {"after": ["orders"]}, "report": {}}
    assert effects(world.act(Rerun(refs(SHOP), start="build[orders]"))) == {"may make stale"}
    go_to(world, "02:20")
    assert (world.state(SHOP), world.row(MAIL).instance.run.stale) == ("success", is_stale)


def test_a_member_of_a_backfill_that_lacks_its_part_is_a_problem_until_another_has_its_slot(world, builder):
    run(world, part="order")
    world.act(Succeed(refs(MAIL)))
    backfill = StartBackfill(BackfillSpec("mail", Period(slots="2026-03-02")))
    world.act(backfill)
    go_to(world, "02:20")
    assert problems(world) == [("mail", 0)]
    builder.parts["order"] = {}
    world.act(Rerun(refs(SHOP)))
    world.act(backfill)
    go_to(world, "02:30")
    assert problems(world) == []


@pytest.mark.sqlite_only
def test_an_unfreeze_foresees_that_the_part_is_lacking(world, builder):
    run(world, part="order", until="02:01")
    world.act(Freeze(refs(MAIL)))
    go_to(world, "02:10")
    assert FAILS in effects(world.act(Unfreeze(refs(MAIL), run=True)))
    assert world.state(MAIL) == "failed:part_not_passed"


@pytest.mark.sqlite_only
def test_a_node_that_its_when_declines_lets_it_go_on(world, builder):
    builder.parts = {"people": {}}
    run(world, until="02:00")
    (process,) = builder.processes.values()
    process.result = Result(reason=NodeReason.WHEN)
    go_to(world, "02:02")
    assert (world.nodes(SHOP)["build"], world.state(MAIL)) == ("skipped", "success")


@pytest.mark.sqlite_only
def test_a_dry_run_lets_it_go_on(world, builder):
    run(world)
    world.daily("shop", "dry_run: true", "nodes: [{name: build, run: build}]")
    world.deploy()
    world.run_until("2026-03-03T02:01")
    assert world.state("mail@2026-03-03") == "success"


@pytest.mark.sqlite_only
def test_the_history_of_a_part_counts_its_own_tries(world, builder):
    builder.broken = {"people"}
    run(world, "retries: 1, retry_delay: 1m")
    (people,) = history_of(world.context, "shop", "build[people]").runs
    (orders,) = history_of(world.context, "shop", "build[orders]").runs
    assert (people.tries, people.error) == (2, "no column in people")
    assert (orders.tries, orders.status, orders.took) == (1, "success", 60_000)
