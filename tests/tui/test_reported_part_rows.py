"""The rows of reported parts, such as dbt's models, in the grid and in the graph of a job's nodes."""

import pytest

from support.builder import building, go_to

pytestmark = pytest.mark.sqlite_only
NARROW = (80, 24)


@pytest.fixture
def built(world):
    for builder in building(world):
        builder.parts = {
            "orders": {},
            "orders.adds_up": {},
            "customers": {},
            "customer_history": {"after": ["customers"]},
        }
        builder.broken = {"customers"}
        world.daily("shop", "nodes: [{name: build, run: build}, {name: end, noop: true, after: build}]")
        world.deploy()
        world.sleep_until("2026-03-02T02:00")
        world.settle()
        go_to(world, "02:10")
        yield world


async def test_the_graph_lists_them_beneath_their_node(built, sit_down):
    async with sit_down(built.context, NARROW) as user:
        await user.press("d", "]", "]")
        await user.sees("├── ✓ [orders]", "├── ✗ [customers]", "╰── · [customer_history]", "upstream failed")


async def test_the_grid_has_room_for_their_names_and_reruns_from_one(built, sit_down):
    async with sit_down(built.context, NARROW) as user:
        await user.press("3", "]", "o", "j", "o")
        await user.sees("[customer_history]", "[orders.adds_up]")
        assert user.screen.index("[orders]") < user.screen.index("[orders.adds_up]")
        await user.press("j", "j")
        assert "[customers]" in user.cursor and "✗" in user.cursor
        await user.sees("no column in customers")
        await user.press("r")
        await user.sees("--from 'build[customers]'")
