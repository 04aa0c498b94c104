from typing import ClassVar

import pytest

from batchdeck.jobfiles import wait_schema
from batchdeck.model.waits import Wait
from batchdeck.operations.queries import why
from batchdeck.waits import registry
from batchdeck.waits.base import WaitKind


class FlagWait(WaitKind):
    noun = "flag"
    verb = "raise"
    keys: ClassVar = {"flag": "The name of a flag."}

    def look(self, home, config):
        raise AssertionError("the world does the looking")


@pytest.fixture
def flags(monkeypatch):
    kind = FlagWait()
    monkeypatch.setattr(registry, "WAIT_KINDS", (*registry.WAIT_KINDS, kind))
    monkeypatch.setitem(wait_schema._SECTIONS, kind, wait_schema._section_for(kind))


def test_a_registered_kind_is_read_awaited_and_put_into_words(world, flags):
    world.daily("early", 'wait_for: {flag: "ready-${yyyymmdd}", timeout: 1h}')
    world.daily("late", "wait_for: {flag: never, timeout: 1h}")
    world.deploy()
    world.run_until("2026-03-02T02:10")
    assert "waits for the flag ready-20260301" in str(why.why(world.context, "early@last"))

    world.files.add("ready-20260301")
    world.run_for("1h")
    assert world.ran() == ["early"]
    assert "its flag did not arrive in time: never" in str(why.why(world.context, "late@last"))


def test_a_wait_is_stored_flat():
    stored = {"path": "in/orders.csv", "every": 30_000, "settle": 10_000, "timeout": None}
    assert Wait.from_json(stored).config == {"path": "in/orders.csv"}
    assert Wait.from_json(stored).to_json() == stored
