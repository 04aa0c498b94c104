import random
import runpy
import threading
from pathlib import Path

import pytest

from batchdeck import tui
from batchdeck.model.errors import StoreUnavailable
from batchdeck.tui import monitor
from batchdeck.tui.actions.catalog import ACTIONS
from batchdeck.tui.kit.spans import width_of
from batchdeck.tui.statuses import PLAIN

ROOT = Path(__file__).resolve().parents[2]
KEYS = [key for action in ACTIONS for key in action.keys if key not in ("ctrl+c", "T")]
KEYS += ["escape", "enter", "y", "tab", "j", " "] * 5 + ["backspace", "m", "[", '"', "漢", "alt+j", "f5"]


@pytest.mark.parametrize("seed", range(3))
async def test_random_keys_break_nothing(shop, sit_down, seed, monkeypatch):
    chance = random.Random(seed)
    async with sit_down(shop.context, (80, 24)) as user:
        deck = user.deck
        with monkeypatch.context() as patch:
            patch.setattr(deck, "exit", lambda: None)
            for step in range(250):
                await user.hit(*chance.choices(KEYS, k=4))
                if chance.random() < 0.5:
                    await user.settle()
                if step % 25 == 0:
                    shop.run_for("3m")
                    await user.pilot.resize_terminal(chance.randint(12, 200), chance.randint(4, 50))
                assert not deck.failures.bugs, deck.failures.bugs[0]
        assert deck.is_running


async def test_a_lost_database_is_said_and_outlived(shop, sit_down, monkeypatch):
    def gone(*_, **__):
        raise StoreUnavailable("The store cannot be used.")

    async with sit_down(shop.context) as user:
        with monkeypatch.context() as patch:
            patch.setattr(shop.transactions.store, "transaction", gone)
            await user.sees("no database", "The store cannot be used.", "load_orders")
            await user.press("r", "y", "escape", "R")
        await user.until(lambda: "cannot be used" not in user.screen)
        await user.press("l")
        assert "amount is empty" in user.screen


async def test_keys_work_while_every_query_hangs(shop, sit_down, monkeypatch):
    released, read = threading.Event(), shop.transactions.store.read
    async with sit_down(shop.context) as user:
        monkeypatch.setattr(shop.transactions.store, "read", lambda: released.wait(60) and read())
        try:
            await user.hit("R", "j", "enter")
            assert "publish_prices" in user.cursor
            await user.hit("3", "?")
            await user.sees("Command palette")
        finally:
            released.set()


async def test_hostile_text_stays_text_and_columns_stay_aligned(shop, sit_down):
    shop.daily("危险", 'description: "[/] [red]x \\e]2;TITLE\\a\\u202e"\nowner: "[@click=app.quit]漢\\e[2J"')
    shop.deploy()
    async with sit_down(shop.context, (140, 30)) as user:
        await user.press("3", "G", "k")
        await user.sees("[/] [red]x �", "[@click=app.quit]漢")
        assert {width_of(line) for line in user.deck.screen.canvases[2].lines} == {140}
        assert user.screen.replace("\n", "").isprintable()


def test_every_glyph_has_a_plain_character():
    sources = "".join(file.read_text(encoding="utf-8") for file in Path(tui.__file__).parent.rglob("*.py"))
    assert {letter for letter in sources if not letter.isascii()} <= PLAIN.keys()


def test_the_key_page_is_current():
    tool = runpy.run_path(ROOT / "docs" / "tools" / "keys.py")
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run `make docs`"


async def test_a_database_that_keeps_silent_is_not_shown_as_healthy(shop, sit_down, monkeypatch):
    answers, take_pulse = threading.Event(), monitor.pulse

    def slow_pulse(context):
        answers.wait()
        return take_pulse(context)

    async with sit_down(shop.context) as user:
        monkeypatch.setattr(monitor, "pulse", slow_pulse)
        await user.sees("no database", "does not answer")
        answers.set()
        await user.sees("engine: serve")
