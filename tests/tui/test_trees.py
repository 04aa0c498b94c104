import pytest
from tui.scenes import SALES, SUCCEEDED, WAITING

from batchdeck.tui.kit.spans import text_of
from batchdeck.tui.statuses import tally, worst


def names(user):
    return [getattr(row.subject, "job", row.subject).name for row in user.deck.page.pane.table.rows]


def tone_of(user, name):
    lines = user.deck.screen.canvases[2].lines
    return next(span.tone for line in lines for span in line if span.text == name)


async def test_it_opens_one_level_each_way_and_folds_hourly_instances(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*SALES, "v")
        assert names(user) == ["web_clicks (8)", "load_orders", "fx_rates", "daily_sales", "revenue_report"]
        assert "╭┄┄ ✓ web_clicks (8)" in user.screen and "├── ✗ load_orders" in user.screen
        assert (tone_of(user, "load_orders"), tone_of(user, "revenue_report")) == ("up", "down")
        await user.press("g", "r")
        assert "Rerun 8 instances" in user.screen


async def test_only_a_row_that_leads_on_has_an_arrow(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*SALES, "v")
        assert "  ├── ✓ fx_rates" in user.screen and "▸ ╰── … revenue_report" in user.screen


async def test_a_repeated_instance_is_opened_once(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*WAITING, "v", "+")
        assert names(user).count("fx_rates") == 2 and user.screen.count("fx_rates (again)") == 1


async def test_analysis_search_centring_and_reset(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*WAITING, "v", "<")
        assert names(user) == ["load_orders", "daily_sales", "revenue_report"]
        await user.press("g", "v", ">")
        assert names(user) == ["load_orders", "daily_sales", "revenue_report", "週次まとめ"]
        await user.press("0")
        await user.filter("load")
        assert names(user) == ["load_orders", "daily_sales", "revenue_report"]


async def test_grouping_by_status(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*WAITING, "v", "o", "j", "enter")
        assert names(user)[:4] == ["daily_sales", "waiting", "fx_rates", "success"]


async def test_the_tree_of_a_job_and_its_lineage(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("3", "v")
        assert names(user) == ["web_clicks", "load_orders", "fx_rates", "daily_sales", "revenue_report"]
        await user.press("[")
        assert names(user)[-3:] == ["daily_sales", "dw.sales", "revenue_report"]


async def test_a_success_shows_what_read_its_result(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*SUCCEEDED, "v", ">")
        assert names(user)[:3] == ["load_orders", "daily_sales", "revenue_report"]
        assert "what read its result" in user.screen
        await user.press("q")
        await user.filter("job:fx_rates biz:yesterday")
        await user.press("v", ">")
        assert "daily_sales" not in names(user)  # it still waits


@pytest.mark.sqlite_only
async def test_names_get_room_before_the_reason(world, sit_down):
    name = "dwd_orders_by_region_and_day"
    world.daily(name, "run: work")
    world.daily("report", f"depends_on: {name}", "run: work")
    world.executor.failing = {name}
    world.deploy()
    world.run_until("2026-03-02T03:00")
    async with sit_down(world.context, size=(80, 24)) as user:
        await user.press("v", "j", "v")
        assert f"╭── ✗ {name}" in user.screen


async def test_a_search_in_the_rerun_dialog_hides_rows_and_keeps_their_ticks(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*SUCCEEDED, "r", "d")
        tree = user.deck.screen._tree
        everything = tree.leaves()
        await user.press("/", *"DAILY_y", "backspace")  # that "y" applies nothing
        assert len(tree.rows()) == 1 and "daily_sales" in user.cursor
        spans = [span for canvas in user.deck.screen.canvases for line in canvas.lines for span in line]
        assert [span.tone for span in spans if span.text == "daily_"] == ["found"]  # even under the cursor
        assert f"1 of {len(everything)}; {len(everything) - 1} more ticked" in user.screen
        await user.press("enter", "*", "escape")
        assert len(tree.rows()) > 1 and len(tree.flipped) == 1
        assert user.deck.screen._rerun().leave_out == tuple(map(str, tree.flipped))


def test_a_fold_with_a_stopping_instance_does_not_pass_for_a_success():
    counts = {"success": 23, "stopping": 1}
    assert worst(counts) == "stopping"
    assert text_of(tally(counts, words=True)).startswith("⊘ 1 stopping")


def test_a_fold_of_skipped_items_does_not_look_as_if_they_waited():
    assert worst({"skipped": 30}) == "skipped"
