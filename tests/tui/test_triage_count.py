"""The number on Triage's tab keeps up, even where a ranking is too costly to repeat at once."""

import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.operations.changes.adjustments import Ack
from support.world import refs

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def two_failures(world, monkeypatch):
    monkeypatch.setattr("batchdeck.tui.monitor._SELDOM", 10**9)
    world.daily("load", "run: exit 1")
    world.daily("mail", "run: exit 2")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    return world


async def test_the_tab_counts_what_the_list_shows(two_failures, sit_down):
    async with sit_down(two_failures.context) as user:
        await user.press("2")
        await user.sees("Triage(2)")
        two_failures.act(Ack(refs("mail@last")))
        await user.sees("Triage(1)")


async def test_in_another_view_it_follows_by_the_next_minute_even_after_a_failure(
    two_failures, sit_down, monkeypatch
):
    def fail():
        raise BatchdeckError("The database is away.")

    async with sit_down(two_failures.context) as user:
        two_failures.act(Ack(refs("mail@last")))
        with monkeypatch.context() as patch:
            patch.setattr(user.deck.diagnoses, "triage", fail)
            await user.refresh()
            await user.refresh()  # now it knows the revision, too
        await user.sees("Triage(2)")
        two_failures.sleep_until("2026-03-02T02:31:01")
        await user.sees("Triage(1)")
