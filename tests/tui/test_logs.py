import pytest
from textual import events
from tui.scenes import RUNNING, WAITING

from batchdeck.operations.queries.details import logs_of
from batchdeck.tui.kit.spans import text_of, width_of
from batchdeck.tui.pages.log_window import read_window


def log_of(shop, ref):
    return logs_of(shop.context, ref).tries[-1].log


@pytest.fixture
def failed_log(shop):
    return log_of(shop, "load_orders@last")


@pytest.mark.sqlite_only
@pytest.mark.parametrize("callee", ["scoring", "middle"])
async def test_it_opens_at_the_try_that_failed_in_a_subjob(world, sit_down, callee):
    world.job("scoring", "nodes: [{name: fit, run: exit 3}, {name: down, teardown_of: fit, run: work}]")
    world.job("middle", "nodes: [{name: call, job: scoring}]")
    world.daily("sales", f"nodes: [{{name: agg, run: work}}, {{name: score, after: agg, job: {callee}}}]")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    async with sit_down(world.context) as user:
        await user.press("l")
        await user.sees("scoring: fit · exit 3")
        await user.press("[")
        await user.sees("agg · success")
        await user.press("]", "r")
        await user.sees("rerun sales@")


async def test_it_opens_at_the_end_scrolls_and_searches_both_ways(shop, sit_down, failed_log):
    failed_log.path.write_text("".join(f"row {n}{' needle' * (n % 40_000 == 7)};\n" for n in range(100_000)))
    async with sit_down(shop.context) as user:
        await user.press("l")
        assert "row 99999;" in user.screen
        await user.press(*["pageup"] * 10)
        assert "row 99700;" in user.screen
        await user.press("G", "/", *"NEEDLE", "enter")
        assert "row 80007 needle" in user.screen
        await user.press("N")
        assert "row 40007 needle" in user.screen
        await user.press("n", "n")
        assert "row 7 needle" in user.screen
        await user.press("/", *"haystack", "enter")
        assert "is not in this log" in user.told


async def test_pasted_text_is_picked_out_at_once(shop, sit_down, failed_log):
    failed_log.path.write_text("a needle in the hay\n")
    async with sit_down(shop.context) as user:
        await user.press("l", "/")
        user.deck.post_message(events.Paste("needle"))
        await user.hit()
        await user.settle()
        spans = [span for canvas in user.deck.screen.canvases for line in canvas.lines for span in line]
        assert [span.text for span in spans if span.tone == "found"] == ["needle"]


async def test_it_follows_until_someone_scrolls_up(shop, sit_down):
    path = log_of(shop, "sync_customers@last").path
    path.write_text("earlier\n" * 100)
    async with sit_down(shop.context) as user:
        await user.press(*RUNNING, "l")
        path.write_text("earlier\n" * 100 + "later\n")
        await user.sees("later", "following")
        await user.press("k", "R")
        assert "later" not in user.screen and "following" not in user.screen


async def test_it_switches_between_tries_and_nodes(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("l", "[")
        assert "run 1, try 2" in user.screen
        await user.press("o", "g", "enter")
        assert "1204 rows" in user.screen


async def test_an_instance_that_has_not_run_says_why(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*WAITING, "l")
        assert "It is waiting: needs daily_sales" in user.screen


async def test_a_log_keeps_only_its_text_and_colours(shop, sit_down, failed_log):
    failed_log.path.write_bytes(
        b"[/] [bold] \x1b]2;TITLE\x07\x1b[2J\x1b[31mred\x1b[0m \xff\x00\x9b\n10%\r99%\n"
    )
    async with sit_down(shop.context) as user:
        await user.press("l")
        assert "[/] [bold] red ���" in user.screen and "99%" in user.screen
        assert "TITLE" not in user.screen and "10%" not in user.screen
        [red] = [span for line in user.deck.screen.canvases[2].lines for span in line if span.text == "red"]
        assert user.deck.tones[red.tone].color.number == 1


def test_wrapping_loses_nothing_and_halves_no_wide_character(failed_log):
    text = "a" + "漢字é" * 3000
    failed_log.path.write_text(text, encoding="utf-8")
    lines = read_window(failed_log, 0, 10_000, 31).lines
    assert "".join(map(text_of, lines)) == text
    assert max(map(width_of, lines)) == 31
