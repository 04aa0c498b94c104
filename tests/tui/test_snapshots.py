"""How each screen and dialog looks. `pytest tests/tui --snapshot-update` accepts a change."""

import threading

import pytest
from tui.scenes import SCENES
from tui.user import User

from batchdeck.tui.app import Dashboard
from support.world import World

MAIN = ("instances", "triage", "log", "why", "tree", "rerun")


def playing(keys):
    async def play(pilot):
        user = User(pilot.app)
        await user.settle()
        await user.press(*keys)
        assert not pilot.app.bugs

    return play


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, shop, scene):
    if scene == "deploy":
        shop.daily("fx_rates", "project: sales", cron="30 1 * * *")
        shop.daily("refunds")
    assert snap_compare(Dashboard(shop.context), terminal_size=(80, 24), run_before=playing(SCENES[scene]))


@pytest.mark.parametrize("scene", MAIN)
def test_wide_and_light(snap_compare, shop, scene):
    deck = Dashboard(shop.context)
    deck.wear("batchdeck-light")
    assert snap_compare(deck, terminal_size=(140, 36), run_before=playing(SCENES[scene]))


class IdleEngine:
    def __init__(self):
        self._stopped = threading.Event()
        self.stop = self.hand_over = self._stopped.set

    def start(self):
        return True

    def run(self):
        self._stopped.wait()
        return "closed"


@pytest.mark.parametrize("keys", [[], ["y", "q"]], ids=["overdue", "quit"])
def test_engine_questions(snap_compare, tmp_path, keys):
    world = World(tmp_path / "shop")
    world.daily("load_orders")
    world.job("web_clicks", 'schedule: "5 * * * *"')
    world.deploy()
    world.sleep_until("2026-03-02T11:00")
    deck = Dashboard(world.context, engine=IdleEngine())
    assert snap_compare(deck, run_before=playing(keys))
    deck.host.close(hand_over=False)
    world.close()


def test_plain_characters_and_no_colour(snap_compare, shop, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert snap_compare(Dashboard(shop.context, plain=True), run_before=playing(SCENES["instances"]))
