from tui.scenes import SALES, WAITING


def names(user):
    return [getattr(row.subject, "job", row.subject).name for row in user.deck.page.pane.table.rows]


def tone_of(user, name):
    lines = user.deck.screen.canvases[2].lines
    return next(span.tone for line in lines for span in line if span.text == name)


async def test_it_opens_one_level_each_way_and_folds_hourly_instances(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*SALES, "v")
        assert names(user) == ["web_clicks (8)", "load_orders", "fx_rates", "daily_sales", "revenue_report"]
        assert "╭╌╌ ✓ web_clicks (8)" in user.screen and "├── ✗ load_orders" in user.screen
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
