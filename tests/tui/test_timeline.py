"""View 8, on a night in which three jobs wanted two places."""

import pytest

from support.world import World


@pytest.fixture
def night(tmp_path):
    world = World(tmp_path / "night")
    world.settings("resource_groups: {default: {slots: 2}}")
    world.daily("load", "run: sleep 1h", "priority: 9")
    world.daily("crawl", "run: sleep 30m", "priority: 8")
    world.daily("prices", "run: sleep 10m")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    yield world
    world.close()


async def test_the_holders_of_a_moment_are_named_listed_and_acted_on(sit_down, night):
    async with sit_down(night.context, (80, 24)) as user:
        await user.press("8", "@", *"soon", "enter")
        assert "is not a date" in user.screen
        await user.press("ctrl+u", *"02:35", "enter")
        assert "default 2/2  load, prices" in user.screen
        await user.press("P")
        assert "HOLDERS AT 02:35" in user.screen and "crawl" not in user.screen
        await user.press("j", "r")
        assert "batchdeck rerun" in user.screen and "prices" in user.screen
        await user.press("escape", "escape")
        assert "crawl" in user.screen and "prices" in user.cursor


async def test_zoom_pan_sort_and_filter(sit_down, night):
    async with sit_down(night.context, (80, 24)) as user:
        await user.press("8")
        assert "02:00 to 03:02" in user.screen and "8Timeline" in user.screen
        await user.press("-", "<", "<", "<")
        assert "Nothing ran or waited" in user.screen
        await user.press("@", *"1971-01-01", "enter", "-", "<")
        assert "1971-01-01 00:00 to" in user.screen
        await user.press("0", "o", "l", "G")
        assert "prices" in user.cursor
        await user.click("╷02:30")
        assert "Places at Mon 02:" in user.screen
        await user.filter("crawl")
        assert "crawl" in user.cursor and "✓ load" not in user.screen


async def test_a_long_list_is_walked_to_its_ends(sit_down, tmp_path):
    world = World(tmp_path / "busy")
    world.daily("tick", "run: sleep 30s", cron="* 2-3 * * *")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    async with sit_down(world.context, (120, 24)) as user:
        await user.press("8", *["ctrl+d"] * 24)
        assert "03:59" in user.cursor
        await user.press("g")
        assert "02:00" in user.cursor
        await user.press("G", "*")
        assert "03:59" in user.cursor and "120 marked" in user.screen
        await user.press("@", *"03:00..", "enter")
        assert "60 marked" in user.screen
    world.close()
