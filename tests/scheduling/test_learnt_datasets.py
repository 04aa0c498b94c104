"""Lineage, filters and holds know the data sets that the parts of a node have reported."""

import json

import pytest

from batchdeck.model.part_reports import PartReport
from batchdeck.nodes.base.handler import NodeHandler
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.jobs import matching_jobs
from batchdeck.operations.queries.lineage import lineage
from support.builder import building, go_to
from support.world import refs

SHOP = "nodes: [{name: build, run: build}]"
MODELS = {
    "orders": {"reads": ["raw.Orders"], "writes": ["main.orders"]},
    "people": {"reads": ["raw.people"], "writes": ["main.people"]},
    "report": {"reads": ["main.orders"], "writes": ["marts.report"]},
}


@pytest.fixture
def builder(world):
    for executor in building(world):
        executor.parts = dict(MODELS)
        world.daily("shop", "params: {which: all}", SHOP)
        world.deploy()
        yield executor


def run_night(world, day):
    world.sleep_until(f"2026-03-0{day}T02:00")
    world.settle()
    go_to(world, "02:10")


def written(world):
    return names(lineage(world.context, "shop").writes)


def names(found):
    return [one.name for one in found]


def matching(world, text):
    return names(matching_jobs(world.context, text))


def test_they_join_those_of_other_jobs_part_by_part(world, builder):
    world.daily("load", "nodes: [{name: a, noop: true, outputs: raw.orders}]")
    world.daily("mail", "nodes: [{name: a, noop: true, inputs: orders, outputs: letters}]")
    world.deploy()
    assert lineage(world.context, "shop").is_incomplete
    run_night(world, 2)

    shop = lineage(world.context, "shop")
    assert [(one.name, one.writers) for one in shop.reads] == [("raw.Orders", ["load"]), ("raw.people", [])]
    assert not shop.is_incomplete
    orders = lineage(world.context, "orders")
    assert (orders.itself.parts, orders.itself.readers) == (["build[orders]"], ["mail", "shop"])
    assert (names(orders.reads), names(orders.writes)) == (["raw.Orders"], ["letters", "marts.report"])
    assert matching(world, "reads:orders") == ["mail", "shop"]
    assert matching(world, "writes:marts") == matching(world, "uses:RAW.people") == ["shop"]
    assert matching(world, "reads:report") == []
    assert {row.job.name for row in world.rows("writes:report")} == {"shop"}


def test_they_follow_ordinary_runs_and_last_as_long_as_the_node(world, builder):
    run_night(world, 2)
    world.daily("shop", "owner: ana", SHOP)
    world.deploy()
    assert written(world) == ["main.orders", "main.people", "marts.report"]

    builder.parts = {"orders": MODELS["orders"], "stock": {"writes": ["main.stock"]}}
    run_night(world, 3)
    assert written(world) == ["main.orders", "main.stock"]

    builder.parts = MODELS
    world.act(Rerun(refs("shop@2026-03-02"), only=("build[orders]",)))
    go_to(world, "02:20")
    assert written(world) == ["main.orders", "main.stock"]

    world.daily("shop", "nodes: [{name: build, noop: true}]")
    world.deploy()
    assert written(world) == matching(world, "writes:stock") == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("kind", "added"), [(RunTest, []), (RunJob, ["scratch.orders"])])
def test_a_test_teaches_nothing_and_given_parameters_only_add(world, builder, kind, added):
    run_night(world, 2)
    builder.parts = {"orders": {"writes": ["scratch.orders"]}}
    world.act(kind("shop", params={"which": "orders"}, biz="2026-03-01"))
    go_to(world, "02:20")
    assert written(world) == ["main.orders", "main.people", "marts.report", *added]


def test_a_hold_covers_a_job_from_when_they_are_known_and_through_a_deploy(world, builder):
    plan = world.act(AddHold("work", where="reads:raw", until="lifted"))
    assert any("in shop is not known for sure until it has run" in note for note in plan.notes)
    run_night(world, 2)
    assert world.state("shop@2026-03-02") == "success"
    run_night(world, 3)
    assert world.state("shop@2026-03-03") == "waiting:hold"

    world.daily("shop", "owner: ana", SHOP)
    assert not world.deploy().to_json()["effects"]
    world.settle()
    assert world.state("shop@2026-03-03") == "waiting:hold"


def write_manifest(world, text=None, folder="target"):
    models = {
        f"model.shop.{name}": {
            "unique_id": f"model.shop.{name}",
            "name": name,
            "schema": "main",
            "tags": [name],
        }
        for name in ("orders", "people")
    }
    models["model.shop.people"]["depends_on"] = {"nodes": ["model.shop.orders"]}
    path = world.home.root / "shop" / folder / "manifest.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text or json.dumps({"metadata": {"project_name": "shop"}, "nodes": models}))


@pytest.mark.sqlite_only
def test_the_manifest_is_sought_where_the_project_keeps_it(world):
    write_manifest(world, folder="build")
    (world.home.root / "shop/dbt_project.yml").write_text("target-path: build")
    world.daily("shop", "nodes: [{name: build, dbt: {project: shop, select: 'tag:people'}}]")
    world.deploy()
    assert names(lineage(world.context, "shop").writes) == ["main.people"]


def test_a_manifest_at_the_deploy_lets_a_hold_cover_the_first_run_as_planned(world):
    world.daily("shop", "run: work")
    world.deploy()
    world.act(AddHold("work", where="writes:people", until="lifted"))
    write_manifest(world)
    world.daily("shop", "nodes: [{name: build, dbt: {project: shop, select: 'tag:people'}}]")
    request = Deploy.of_files(world.context)
    assert "The hold work now also matches 1 job: shop." in world.plan(request).notes
    write_manifest(world, "{}")
    world.do(request)
    run_night(world, 2)

    assert world.state("shop@2026-03-02") == "waiting:hold"
    shop = lineage(world.context, "shop")
    assert (names(shop.reads), names(shop.writes), shop.is_incomplete) == (
        ["main.orders"],
        ["main.people"],
        True,
    )

    write_manifest(world)
    world.daily("shop", "nodes: [{name: build, dbt: {project: shop, select: 'tag:orders'}}]")
    assert "The hold work no longer matches 1 job: shop." in world.deploy().notes
    assert written(world) == ["main.orders"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("select", "text"),
    [("tag:people", '{"metadata'), ("tag:people", "[]"), ("state:modified", None), ("tag:${which}", None)],
)
def test_a_manifest_that_cannot_tell_teaches_nothing(world, select, text):
    write_manifest(world, text)
    world.daily(
        "shop", "params: {which: people}", f"nodes: [{{name: b, dbt: {{project: shop, select: '{select}'}}}}]"
    )
    world.deploy()
    assert written(world) == []


@pytest.mark.sqlite_only
def test_what_a_run_tells_replaces_for_good_what_a_deploy_expected(world, builder, monkeypatch):
    monkeypatch.setattr(NodeHandler, "expected_parts", lambda *_: [PartReport("old", writes=("dev.old",))])
    world.daily("shop", "owner: ana", SHOP)
    world.deploy()
    assert written(world) == ["dev.old"]
    run_night(world, 2)
    world.daily("shop", "owner: ben", SHOP)
    world.deploy()
    assert written(world) == ["main.orders", "main.people", "marts.report"]
    assert not lineage(world.context, "shop").is_incomplete
