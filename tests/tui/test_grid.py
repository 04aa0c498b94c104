"""The grid: what its cells show, and what a key on one acts on."""

import pytest
from tui.test_people import admit

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period, local
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.emits import Emit
from batchdeck.operations.changes.engine import PauseEngine
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.triage import triage
from support.world import refs

NARROW = (80, 24)


def cells(user, name, last):
    """Return the last glyphs of a row, at 80 columns."""
    lines = user.screen.splitlines()
    end = next(line for line in lines if "  OK" in line).index("   OK")
    row = next(line for line in lines if f" {name} " in line[:26] and line.startswith("│"))
    return row[end - 2 * last : end : 2]


def reruns(world):
    return sorted(row.ref for row in world.rows() if row.instance.run.number > 1)


async def test_each_kind_of_result_has_its_own_glyph(world, sit_down):
    world.daily("load", "run: sleep 2m\nretries: 1\nretry_delay: 10m")
    world.daily("apex", "depends_on: load", "run: sleep 1m")
    world.deploy()
    world.run_until("2026-03-03T01:00")
    world.executor.failing = {"load"}
    world.run_until("2026-03-03T02:05")
    world.executor.failing = {"load@2026-03-04", "load@2026-03-06"}
    world.run_until("2026-03-04T12:00")
    world.act(Succeed(refs("load@2026-03-04")))
    world.act(Rerun(refs("load@2026-03-02")))
    world.run_for("1h")
    world.daily("load", "run: sleep 20m")
    world.deploy()
    world.run_until("2026-03-07T01:00")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]")
        assert cells(user, "load", 7) == "·✓↻⊕◔✗◦"
        assert cells(user, "apex", 7) == "·≠✓✓✓…◦"
        assert user.screen.index(" load ") < user.screen.index(" apex ")
        assert "40%" in user.cursor
        await user.press("left", "left")
        await user.sees("Thu 03-05 biz 03-04", "Succeeded in 20m", "slow: usually 8m")
        await user.press("enter")
        assert cells(user, "main", 5) == "↻✗✓✗·"


@pytest.mark.sqlite_only
async def test_n_goes_round_the_problems_and_into_folded_workflows(shop, sit_down):
    async with sit_down(shop.context, NARROW) as user:
        await user.press("3", "]", "O")
        assert "▸ load_orders" not in user.screen and "problems" in user.screen
        visited = []
        for key in "nnnnnnN":
            await user.press(key)
            visited.append(user.deck.selection().looked_at.job.name)
        assert visited == [
            *("load_orders", "sync_customers", "daily_sales", "stock_levels", "publish_prices"),
            *("load_orders", "publish_prices"),
        ]
        await user.press("!")
        assert "5 of 9" in user.screen and "fx_rates" not in user.screen


@pytest.mark.sqlite_only
async def test_keys_typed_ahead_act_on_the_cell_that_they_lead_to(shop, sit_down):
    async with sit_down(shop.context, NARROW) as user:
        await user.hit("3", "]", "n", "left", "left", "r")
        await user.sees("Rerun", "load_orders@2026-03-03")


@pytest.mark.sqlite_only
async def test_a_block_spans_jobs_and_dates_and_leaves_out_what_is_not_due(world, sit_down):
    for name in ("a", "b", "c"):
        world.job(name, 'schedule: "0 2,20 * * *"')
    world.deploy()
    world.run_until("2026-03-04T12:00")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "V", "j", "left")
        await user.sees("4 cells in the block")
        await user.press("r")
        await user.sees("6 changes")
        await user.press("y")
        assert "cells" not in user.screen
    slots = ("03T02:00", "03T20:00", "04T02:00")
    assert reruns(world) == [f"{name}@2026-03-{slot}" for name in "ab" for slot in slots]


async def test_a_date_opens_into_hours_and_minutes_and_a_key_takes_its_trouble(world, sit_down):
    world.job("clicks", 'schedule: "*/20 * * * *"')
    world.deploy()
    world.run_until("2026-03-02T01:10")
    world.executor.failing = {"clicks"}
    world.run_until("2026-03-02T01:30")
    world.executor.failing = set()
    world.run_until("2026-03-02T02:50")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]")
        await user.sees("keys take the 1 failed, Space all 8")
        await user.press(" ", "r")
        await user.sees("8 changes")
        await user.press("escape", "escape", "enter")
        await user.sees("HOURS Mon 03-02", "✓ ✗ ✓ ◦", "Mon 03-02 01:00")
        await user.press("enter")
        await user.sees("MINUTES", "Mon 03-02 01:20")
        await user.press("escape", "escape", "r", "y")
        await user.sees("SLOT DATES")
    assert reruns(world) == ["clicks@2026-03-02T01:20"]


async def test_a_job_opens_into_nodes_and_items_which_take_keys(world, sit_down):
    load = "name: load, for_each: [eu, us], on_failure: suspend, run: work"
    world.daily("x", f"nodes: [{{name: join, after: load, run: work}}, {{{load}}}]")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.executor.failing = {"x.load[us]"}
    world.run_until("2026-03-03T12:00")
    world.executor.failing = set()
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "enter", "j", "enter", "j", "j")
        assert [cells(user, name, 2) for name in ("x", "[eu]", "[us]", "join")] == ["✓!", "✓✓", "✓✗", "✓…"]
        await user.press("r")
        await user.sees("node load[us]")
        await user.press("y")
    world.settle()
    assert world.state("x@2026-03-03") == "success"


@pytest.mark.sqlite_only
async def test_an_empty_cell_takes_a_backfill_but_never_stops_the_job(shop, sit_down):
    async with sit_down(shop.context, NARROW) as user:
        await user.press("3", "]", "<", "<", "<", "x")
        assert "does nothing here" in user.told
        await user.sees("Thu 02-12", "Nothing ran here")
        await user.press("b")
        await user.sees("Backfill", "--slots 2026-02-12..2026-02-12")
        await user.press("escape", "V", "left", "left", "b")
        await user.sees("Backfill", "--slots 2026-02-10..2026-02-12")


@pytest.mark.sqlite_only
async def test_a_new_date_comes_into_view_and_the_cursor_stays(world, sit_down):
    world.daily("b")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]")
        world.daily("a")
        world.deploy()
        world.run_until("2026-03-03T12:00")
        await user.until(lambda: cells(user, "b", 2) == "✓✓")
        await user.settle()
        assert user.deck.selection().current.ref == "b@2026-03-02T02:00"


@pytest.mark.sqlite_only
async def test_a_click_chooses_a_cell_and_an_arrow_folds(shop, sit_down):
    async with sit_down(shop.context, NARROW) as user:
        await user.press("3", "]", "/", *"load_", "enter", "k")
        await user.click("▾ ingest")
        assert "▸ load_orders" not in user.screen and "1 problem" in user.screen
        await user.press("o")
        await user.click("✗")
        await user.sees("amount is empty")


async def test_triggered_and_manual_runs_count_but_not_tests_or_other_projects(world, sit_down):
    world.job("arrivals", "project: sales\ntrigger: {event: parcel}")
    world.job("by_hand", "project: sales")
    world.daily("payroll", "project: finance\nrun: exit 1")
    world.deploy()
    world.run_until("2026-03-02T09:00")
    for request in (Emit("parcel"), Emit("parcel"), RunJob("by_hand"), RunTest("by_hand", biz="yesterday")):
        world.act(request)
    async with sit_down(admit(world, "viewer", ["sales"]), NARROW) as user:
        await user.press("3", "]", "n")
        assert "no problem" in user.told and "payroll" not in user.screen
        await user.press("j")
        assert user.deck.selection().current.instance.kind == "manual"
        await user.press("k", "enter", "enter", "enter")
        await user.sees("/ id:", "triggered")


@pytest.mark.sqlite_only
async def test_a_key_on_a_workflow_takes_what_its_cell_shows(world, sit_down):
    world.job("by_hand")
    world.job("hello", 'schedule: "0 * * * *"')
    world.deploy()
    world.executor.failing = {"by_hand"}
    world.act(RunJob("by_hand"))
    world.run_until("2026-03-03T02:30")
    world.act(RunJob("by_hand"))
    world.settle()
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "O")
        assert cells(user, "default", 2) == "✗✗"
        await user.sees("keys take the 1 failed, Space all 4")
        await user.press("r", "y")
        assert [row.job.name for row in world.rows() if row.instance.run.number > 1] == ["by_hand"]


@pytest.mark.sqlite_only
async def test_folded_workflows_show_canceled_work_and_take_marks(world, sit_down):
    for name, workflow in (("a", "one"), ("b", "one"), ("c", "two")):
        world.daily(name, f"workflow: {workflow}")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.act(Stop(refs("c@2026-03-03")))
    world.run_until("2026-03-03T12:00")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "O")
        assert [cells(user, name, 3) for name in ("one", "two")] == ["·✓✓", "·✓⊘"]
        await user.sees("⊘ 1")
        await user.press(" ")
        await user.sees("2 cells marked", "✓[✓]")
        await user.press(" ", "left", "V", "j", "r", "y")
        assert reruns(world) == [f"{name}@2026-03-02T02:00" for name in "abc"]
        await user.press("O", "*", "/", *"is:canceled", "enter")
        await user.sees("1 of 3", " 0%")
        assert "marked" not in user.screen


async def test_a_success_that_needed_a_rerun_or_a_backfill_looks_retried(world, sit_down):
    world.daily("flaky", "nodes: [{name: a, run: work}, {name: b, after: a, run: work}]")
    world.daily("steady")
    world.deploy()
    world.executor.failing = {"flaky.b"}
    world.run_until("2026-03-03T12:00")
    world.executor.failing = set()
    world.run_until("2026-03-04T12:00")
    world.act(Rerun(refs("flaky@2026-03-02", "flaky@2026-03-04")))
    world.act(StartBackfill(BackfillSpec("flaky", period=Period(slots="2026-03-03"))))
    world.run_for("1h")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "/", *"is:retried", "enter", "o")
        assert [cells(user, name, 3) for name in ("flaky", "a", "b")] == ["↻↻✓", "✓✓✓", "↻✓✓"]
        assert "33%" in user.cursor and "steady" not in user.screen
    assert sorted(row.instance.slot_date.day for row in world.rows("is:retried")) == [2, 3]


async def test_a_node_looks_retried_if_its_subjob_or_an_item_had_failed(world, sit_down):
    world.job("scoring")
    world.job("checks")
    world.daily(
        "flaky",
        "nodes:",
        "  - {name: score, job: scoring}",
        "  - {name: check, job: checks}",
        "  - {name: fit, for_each: [eu, us], run: work}",
        "  - {name: fit2, for_each: [eu, us], run: work}",
    )
    world.deploy()
    world.executor.failing = {"scoring", "flaky.fit[us]"}
    world.run_until("2026-03-03T12:00")
    world.executor.failing = set()
    world.run_until("2026-03-04T12:00")
    world.act(Rerun(refs("flaky@2026-03-02", "flaky@2026-03-04")))
    world.act(Rerun(refs("flaky@2026-03-03"), start="first"))
    world.run_for("1h")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "/", *"job:flaky", "enter", "o")
        rows = [cells(user, name, 3) for name in ("score", "check", "fit", "fit2")]
        assert rows == ["↻↻✓", "✓✓✓", "↻↻✓", "✓✓✓"]


async def test_a_backfill_of_an_empty_slot_shows_while_it_waits(world, sit_down):
    world.daily("load")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    world.do(StartBackfill(BackfillSpec("load", period=Period(slots="2026-02-28..2026-03-02"))))
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]")
        assert cells(user, "load", 4) == "·……✓"


@pytest.mark.sqlite_only
async def test_b_on_an_hour_backfills_that_hour(world, sit_down):
    world.job("clicks", 'schedule: "*/20 * * * *"')
    world.deploy()
    world.run_until("2026-03-02T02:50")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "enter", "left", "b", "y")
    slots = [row.instance.slot for row in world.rows() if row.instance.kind == "backfill"]
    assert sorted(f"{local(slot, 'UTC'):%H:%M}" for slot in slots) == ["01:00", "01:20", "01:40"]


@pytest.mark.sqlite_only
async def test_the_strip_names_the_business_date_and_another_zone(world, sit_down):
    world.job("far", 'schedule: {cron: "0 2 * * *", timezone: Asia/Tokyo}')
    world.deploy()
    world.run_until("2026-03-02T20:00")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]")
        await user.press("right")
        await user.sees("scheduled for business date 2026-03-02", "started today 02:00 JST")


@pytest.mark.sqlite_only
async def test_is_retried_keeps_the_jobs_that_instances_lists(world, sit_down):
    world.daily("hopeless", "run: exit 1\nretries: 1")
    world.daily("steady")
    world.deploy()
    world.run_until("2026-03-02T12:00")
    assert [row.job.name for row in world.rows("is:retried")] == ["hopeless"]
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "/", *"is:retried", "enter")
        await user.sees("1 of 2", "hopeless")


@pytest.mark.sqlite_only
async def test_is_takes_several_values_and_can_be_negated(world, sit_down):
    world.daily("hopeless", "run: exit 1")
    world.daily("stopped")
    world.daily("steady")
    world.deploy()
    world.run_until("2026-03-02T01:00")
    world.act(Stop(refs("stopped@2026-03-02")))
    world.run_until("2026-03-02T12:00")
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "/", *"is:problem,canceled", "enter")
        await user.sees("2 of 3", "hopeless", "stopped")
        await user.press("/", *"!is:problem", "enter")
        await user.sees("1 of 3", "stopped")


@pytest.mark.sqlite_only
async def test_its_filter_is_offered_for_a_hold(world, sit_down):
    world.daily("load", "tags: [crm]")
    world.daily("other")
    world.deploy()
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "/", *"tag:crm", "enter", "H")
        await user.sees("Matches 1 job: load.")


@pytest.mark.sqlite_only
@pytest.mark.parametrize("is_paused", [False, True])
async def test_canceled_work_is_a_problem_while_it_blocks_something(world, sit_down, is_paused):
    world.daily("alone")
    world.daily("needed")
    world.daily("report", "depends_on: needed")
    world.deploy()
    world.run_until("2026-03-02T01:00")
    world.act(Stop(refs("alone@2026-03-02", "needed@2026-03-02")))
    world.run_until("2026-03-02T12:00")
    if is_paused:
        world.act(PauseEngine())
        world.run_for("1m")
    assert [row.job.name for row in world.rows("is:problem")] == ["needed"]
    assert [incident.cause.job.name for incident in triage(world.context)] == ["needed"]
    async with sit_down(world.context, NARROW) as user:
        await user.press("3", "]", "n", "n")
        assert "needed" in user.cursor
        await user.press("!")
        await user.sees("1 of 3")
        await user.press("!", "/", *"alone", "enter", "n")
        assert "is:canceled lists it" in user.told


@pytest.mark.sqlite_only
async def test_a_narrow_grid_numbers_its_days_and_brackets_its_marks(shop, sit_down):
    async with sit_down(shop.context, NARROW) as user:
        await user.press("3", "]", "n", "left", "V", "left", "left", "V")
        dates = next(line for line in user.screen.splitlines() if "SLOT DATES" in line)
        assert "Feb " in dates and "27  1   3   5 Mar" in dates
        assert "[✓ ✓ ✓]✗" in user.cursor
        assert user.cursor.index("✗") == dates.index("5 Mar")


async def test_usually_is_the_jobs_usual_time_and_no_average_of_a_date(world, sit_down):
    for length in ("2m", "3m", "50m"):
        world.job("adhoc", f"run: sleep {length}")
        world.deploy()
        world.act(RunJob("adhoc"))
        world.run_for("1h")
    async with sit_down(world.context) as user:
        await user.press("3", "]")
        await user.click("▸")
        rows = [line for line in user.screen.splitlines() if "100%" in line]
        assert len(rows) == 2  # the job and its node
        assert all(" 3m " in row for row in rows)
