"""Nothing is applied that the person has not seen, and keys reach only what they were meant for."""

import threading
from contextlib import contextmanager

import pytest
from rich.segment import Segment
from textual import events
from tui.scenes import RUNNING, SUCCEEDED

from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.audit import audit_trail
from batchdeck.tui.kit.forms import Question
from batchdeck.tui.kit.plain_characters import PlainCharacters
from batchdeck.tui.kit.spans import clip, styled, text_of
from batchdeck.tui.statuses import PLAIN
from support.world import refs

TOO_EARLY = "before the plan was on screen"


def last_entry(shop):
    return audit_trail(shop.context, most=1)[0].entry


@pytest.fixture
def slow_store(shop, monkeypatch):
    """Inside the block, no query ends."""

    @contextmanager
    def held_up():
        released, read = threading.Event(), shop.transactions.store.read
        with monkeypatch.context() as patch:
            patch.setattr(shop.transactions.store, "read", lambda: released.wait(60) and read())
            try:
                yield
            finally:
                released.set()

    return held_up


async def alt(user, letter):
    user.deck.post_message(events.Key(f"alt+{letter}", letter))
    await user.settle()


async def test_space_presses_no_button(shop, sit_down):
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        await user.press("r", " ")
        assert "Space presses no button" in user.screen
    assert last_entry(shop) == before


async def test_space_beside_a_tree_leads_into_it(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(*SUCCEEDED, "r", "d", " ")
        assert "Now in the list" in user.screen and "--leave-out" not in user.screen
        await user.press("j", " ")
        assert "[ ]" in user.cursor


@pytest.mark.parametrize("confirm", ["y", "enter"])
@pytest.mark.parametrize(("seen", "ahead"), [([], ["r"]), (["r"], ["d"]), ([], ["2", "r"]), ([], ["E"])])
async def test_a_key_typed_ahead_of_a_plan_does_not_apply_it(shop, sit_down, seen, ahead, confirm):
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        await user.press(*seen)
        await user.hit(*ahead, confirm)
        await user.settle()
        assert TOO_EARLY in user.screen and last_entry(shop) == before
        await user.press(confirm)
    assert last_entry(shop) != before


async def test_a_plan_is_seen_only_once_the_terminal_has_answered(shop, sit_down):
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        user.deck.post_message(events.CursorPosition(0, 0))  # so this terminal is one that answers
        await user.hit("r")
        await user.until(lambda: user.deck._receipts._awaited)
        await user.hit("y")
        assert TOO_EARLY in user.screen and last_entry(shop) == before
        user.deck.post_message(events.CursorPosition(0, 0))
        await user.press("y")
    assert last_entry(shop).action == "rerun"


async def test_a_note_typed_while_the_files_are_read_is_kept_and_deploys_nothing(shop, sit_down, slow_store):
    shop.daily("refunds")
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        with slow_store():
            await user.hit("D", *"one", "m", *"fixed yesterday", "enter", "y")
            await user.sees("reading the files", "fixed yesterday")
        await user.settle()
        assert TOO_EARLY in user.screen and last_entry(shop) == before
        await user.press("y")
    assert (last_entry(shop).action, last_entry(shop).note) == ("deploy", "fixed yesterday")


async def test_keys_typed_before_the_editor_opens_reach_nothing(shop, sit_down, slow_store):
    async with sit_down(shop.context) as user:
        with slow_store():
            await user.hit("e", "3", "r", "y", "escape")
        await user.settle()
        assert user.deck.screen is user.deck.home_page and user.deck.view_name == "Instances"


async def test_keys_behind_one_that_waits_for_rows_wait_too(shop, sit_down, slow_store):
    async with sit_down(shop.context) as user:
        with slow_store():
            await user.hit("2", "r", "m", *"3 D/q", "enter")
        await user.settle()
        await user.press("y")
    assert (last_entry(shop).action, last_entry(shop).note) == ("rerun", "3 D/q")


async def test_esc_drops_keys_whose_rows_never_come(shop, sit_down, slow_store):
    async with sit_down(shop.context) as user:
        with slow_store():
            await user.hit("3", "p", "escape", "?")
            await user.sees("Command palette")


async def test_a_question_waits_until_a_note_is_done_with(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("r", "m")
        user.deck.interrupt(Question("Start the engine?", lambda _: [], []))
        await user.press(*"yes")
        assert "Start the engine?" not in user.screen
        await user.press("enter", "escape")
        assert "Start the engine?" in user.screen


@pytest.mark.parametrize(
    "keys", [["2", "r", "y", "1", "2"], ["2", "1", "r", "y", "2"], ["r", "y", "2"]], ids="".join
)
async def test_triage_comes_back_on_the_worst_problem_that_is_left(shop, sit_down, keys):
    async with sit_down(shop.context) as user:
        await user.press(*keys[:-1])
        await user.hit(keys[-1], "A")
        await user.sees("Acknowledge")
        assert "load_orders" not in user.screen


async def test_the_rows_from_before_are_marked_until_the_new_ones_come(shop, sit_down, slow_store):
    async with sit_down(shop.context) as user:
        await user.press("2", "1")
        with slow_store():
            await user.hit("2")
            await user.sees("Root causes", "load_orders", "Loading…")
        await user.settle()
        assert "Loading…" not in user.screen


async def test_a_filtered_list_comes_back_without_the_row_that_left_it(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.filter("status:failed")
        await user.press("r", "y")
        assert "load_orders" in user.cursor
        await user.press("3", "1")
        assert "daily_sales" in user.cursor and "load_orders" not in user.screen


@pytest.mark.parametrize("keys", [["2"], ["/", *"status:failed", "enter"]], ids="".join)
async def test_a_row_that_leaves_the_list_loses_its_mark(shop, sit_down, keys):
    async with sit_down(shop.context) as user:
        await user.press(*keys, " ", " ")
        assert "2 marked" in user.screen
        shop.act(Succeed(refs("load_orders@last")))
        await user.sees("1 marked")


async def test_alt_with_a_letter_edits_a_field_and_never_leaves_it(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("r", "m", *"bad file", "ctrl+a")
        await alt(user, "d")
        await alt(user, "u")
        await user.press(*"new", "enter", "y")
    assert last_entry(shop).note == "new file" and "--" not in last_entry(shop).command


@pytest.mark.parametrize("keys", [["/"], [":"], ["f"], ["l", "/"]], ids="".join)
async def test_alt_stays_in_every_kind_of_field(shop, sit_down, keys):
    async with sit_down(shop.context) as user:
        await user.press(*keys)
        layer = user.deck.screen
        await alt(user, "r")
        assert user.deck.screen is layer and layer.is_typing


async def test_alt_outside_a_field_is_esc_and_the_letter(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("r")
        await alt(user, "j")
        assert "publish_prices" in user.cursor


async def test_esc_on_a_message_closes_only_that(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.filter("status:failed")
        await user.press("x")
        assert user.told
        await user.press("escape")
        assert not user.told and "/ status:failed" in user.screen
        await user.press("escape")
        assert "/ status:failed" not in user.screen


async def test_a_plan_that_was_replaced_unasked_takes_a_moment_to_count(shop, sit_down, monkeypatch):
    monkeypatch.setattr("batchdeck.tui.dialogs.plans._SECONDS_TO_NOTICE", 600)
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        await user.press("r")
        dialog = user.deck.screen
        dialog._force.on = True  # as a look-up might fill a field
        dialog.changed_unasked()
        await user.sees("--force", "1 change")
        await user.hit("y")
        assert TOO_EARLY in user.screen
    assert last_entry(shop) == before


async def test_the_note_of_a_pause_is_on_the_row_and_in_the_plan_to_resume(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("3", "p", "m", *"do not resume", "enter", "y")
        assert "do not resume" in user.cursor
        await user.press("p")
        assert "job resume" in user.screen and "do not resume" in user.screen


@pytest.mark.parametrize("refused", [["r"], ["z"], ["a", "r"]], ids="".join)
async def test_keys_behind_a_refused_one_are_dropped_until_a_pause(shop, sit_down, clock, refused):
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        await user.press(*(["2"] if refused == ["z"] else RUNNING), *refused)
        layer = user.deck.screen
        for key in ["m", *"up m A", "enter", "y"]:
            clock.seconds += 0.5
            await user.press(key)
            assert user.deck.screen is layer
        assert "were dropped" in user.told and last_entry(shop) == before
        clock.seconds += 1
        await user.press("q" if "a" in refused else "?")
        assert user.deck.screen is not layer


async def test_esc_ends_the_dropping_of_keys(shop, sit_down, clock):
    async with sit_down(shop.context) as user:
        await user.press(*RUNNING, "r", "escape", "3")
        assert user.deck.view_name == "Jobs"


@pytest.mark.parametrize("keys", [["r", "y"], ["r", "enter"], [":", *"rerun", "enter"]], ids="".join)
async def test_a_held_key_does_not_apply_a_plan_that_appears_meanwhile(shop, sit_down, clock, keys):
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        await user.hit(*keys)
        await user.settle()
        for seconds in (0.66, 0.03, 0.03):
            clock.seconds += seconds
            await user.press(keys[-1])
        assert "held since" in user.screen and last_entry(shop) == before
        clock.seconds += 1
        await user.press(keys[-1])
    assert last_entry(shop).action == "rerun"


async def test_y_behind_keys_that_were_meant_for_the_page_is_dropped(shop, sit_down, clock):
    before = last_entry(shop)
    async with sit_down(shop.context) as user:
        await user.press("r", "m", "escape", "2", "r", "y")
        assert "Not applied" in user.screen and last_entry(shop) == before
        clock.seconds += 1
        await user.press("y")
    assert last_entry(shop).action == "rerun"


async def test_esc_cancels_a_dialog_after_its_command_and_note_were_copied(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("r", "m", *"bad file", "enter", "c")
        assert user.told.endswith(" -m 'bad file'") and "-m 'bad file'" in user.screen
        await user.press("escape")
        assert user.deck.screen is user.deck.home_page


async def test_a_plan_that_does_not_fit_is_not_applied(shop, sit_down):
    before = last_entry(shop)
    async with sit_down(shop.context, size=(80, 12)) as user:
        await user.press("r", "y")
        assert "too small" in user.screen and last_entry(shop) == before
        await user.pilot.resize_terminal(80, 24)
        await user.sees("1 change")
        await user.settle()
        await user.press("y")
    assert last_entry(shop).action == "rerun"


async def test_a_mistyped_filter_leaves_no_rows_to_act_on(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press(" ")
        await user.filter("colour:red")
        await user.press("r")
        assert "load_orders" not in user.screen and "does nothing here" in user.told
        await user.filter("")
        assert "load_orders" in user.screen and "1 marked" in user.screen


async def test_a_deploy_of_broken_files_offers_no_y(shop, sit_down):
    shop.daily("refunds", "colour: red")
    async with sit_down(shop.context) as user:
        await user.hit("D", "y")
        await user.settle()
        assert "colour" in user.screen and "y Deploy" not in user.screen and "then y" not in user.screen


async def test_force_is_the_same_key_in_succeed(shop, sit_down):
    async with sit_down(shop.context) as user:
        await user.press("s", "F")
        assert "--force" in user.screen


async def test_a_narrow_row_starts_with_the_note_of_the_pause(shop, sit_down):
    shop.do(PauseJobs(JobTargets(("revenue_report",))), "do not resume")
    async with sit_down(shop.context, size=(80, 24)) as user:
        await user.filter("job:revenue_report biz:yesterday")
        assert '"do not resume"' in user.cursor


def test_in_plain_characters_cut_text_differs_from_the_glyph_of_waiting():
    cut = text_of(clip(styled("… waiting for exit 3"), 19))
    [plain] = PlainCharacters(PLAIN, unicode_text=True).apply([Segment(cut)], None)
    assert plain.text == ". waiting for exit~"
