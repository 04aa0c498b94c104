"""The graphs of a job's nodes and of a workflow's jobs."""

import pytest

from batchdeck.model.graph_drawing import PLAIN_STROKES
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.tui.statuses import PLAIN
from support.world import refs

pytestmark = pytest.mark.sqlite_only
NODES = ["d", "]", "]"]


def run_nodes(world, after, failing=(), extra=""):
    nodes = [f"{{name: {name}, after: {list(sources)}, run: work}}" for name, sources in after.items()]
    world.daily("x", f"nodes: [{', '.join(nodes)}{extra}]")
    world.executor.failing = {f"x.{name}" for name in failing}
    world.deploy()
    world.run_until("2026-03-02T03:00")


def test_the_dashboard_draws_in_the_ascii_that_is_tested():
    assert {stroke: PLAIN.get(stroke) for stroke in PLAIN_STROKES} == PLAIN_STROKES


async def test_a_diamond_has_one_row_a_node_and_shows_the_paths_through_the_cursor(world, sit_down):
    after = {"prepare": [], "europe": ["prepare"], "asia": ["prepare"], "merge": ["europe", "asia"]}
    run_nodes(world, after, failing=["asia"])
    async with sit_down(world.context, size=(80, 24)) as user:
        await user.press(*NODES, "j")
        await user.sees("●─╮ ↑ ✓ prepare", "● │   ✓ europe", "│ ●   ✗ asia", "●─╯ ↓ · merge", "4 nodes")
        await user.filter("asia")
        assert "asia" in user.cursor and "prepare" in user.screen and "europe" not in user.screen


async def test_a_node_that_a_rerun_kept_has_no_bar_on_its_scale(world, sit_down):
    run_nodes(world, {"first": [], "second": ["first"]}, failing=["second"])
    world.executor.failing = set()
    world.act(Rerun(refs("x@last")))
    world.run_for("1h")
    async with sit_down(world.context, size=(80, 24)) as user:
        await user.press(*NODES)
        assert "kept" in user.cursor and "■" not in user.cursor
        await user.press("j")
        assert "■" in user.cursor and "kept" not in user.cursor


async def test_lines_pass_the_items_of_a_node_which_fold(world, sit_down):
    items = ", {name: load, after: a, for_each: [p, q], run: work}, {name: z, after: [a, load], run: work}"
    run_nodes(world, {"a": []}, failing=["z"], extra=items)
    async with sit_down(world.context, size=(80, 24)) as user:
        await user.press(*NODES, "j")
        await user.sees("│ │   ├── ✓ [p]", "│ │   ╰── ✓ [q]", "●─╯ ↓ ✗ z")
        await user.press("enter")
        assert "[p]" not in user.screen
        await user.filter("[q")
        assert "[q]" in user.screen and "[p]" not in user.screen


async def test_links_with_no_room_are_counted_and_named(world, sit_down):
    firsts = [f"a{number}" for number in range(14)]
    run_nodes(world, dict.fromkeys(firsts, ()) | {f"b{number}": firsts for number in range(6)}, ["b5"])
    async with sit_down(world.context, size=(80, 24)) as user:
        await user.press(*NODES, "G")
        await user.sees("Folded: also after a")
        assert "+8" in user.cursor and "links folded" in user.screen
        await user.press("g", *"j" * 13)
        await user.sees("Folded: also before b")
        assert "→4" in user.cursor


async def test_a_workflow_shows_its_trigger_links(world, sit_down):
    world.daily("a", "workflow: w", "run: work")
    world.daily("b", "workflow: w", "depends_on: a", "run: work")
    world.job("c", "workflow: w", "trigger: {after: [a, b]}", "run: work")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    async with sit_down(world.context, size=(80, 24)) as user:
        await user.press("4", "v")
        await user.sees("●─╮     ✓ a", "● ║   ↓ ✓ b", "╰═┴═○ ↓ ✓ c", "══ trigger")
        await user.sees("TOOK", "TIME today 02:00 to 02:", "a ● follows the ● right above")
