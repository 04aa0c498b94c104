"""Work that runs in the background never fails unnoticed."""

import pytest
from tui.scenes import SUCCEEDED, WAITING

from batchdeck.model.errors import BatchdeckError
from batchdeck.tui.terminal import copy_through_tmux

TROUBLE = "The disk is on fire."


def failing_with(error):
    def fail(*_, **__):
        raise error

    return fail


def logged(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "batchdeck"]


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("monitor.Diagnoses.triage", ["R"]),
        ("monitor.FileWatch.differ", ["R"]),
        ("monitor.Diagnoses.why_in_brief", ["j", "j"]),
        ("views.instances.listing.jobs.values_of_column", ["/", *"job:"]),
        ("views.instances.listing.counts", ["/", *"sales"]),
        ("dialogs.params.job_rows", ["t"]),
        ("dialogs.reruns._ticks", [*SUCCEEDED, "r", "d"]),
    ],
)
async def test_a_query_that_nobody_asked_for_logs_its_failure_once(
    shop, sit_down, monkeypatch, caplog, query, keys
):
    async with sit_down(shop.context) as user:
        monkeypatch.setattr(f"batchdeck.tui.{query}", failing_with(BatchdeckError(TROUBLE)))
        await user.press(*keys)
        await user.until(lambda: logged(caplog))
        assert not user.told
    assert logged(caplog) == [f"Background work of the dashboard failed: {TROUBLE}"]


@pytest.mark.parametrize(
    ("query", "keys"),
    [("dialogs.instances.awaited_by", [*WAITING, "U"]), ("dialogs.backfills.job_tree", ["b"])],
)
async def test_a_dialog_says_why_its_tree_is_missing(shop, sit_down, monkeypatch, query, keys):
    monkeypatch.setattr(f"batchdeck.tui.{query}", failing_with(BatchdeckError(TROUBLE)))
    async with sit_down(shop.context) as user:
        await user.press(*keys)
        await user.until(lambda: TROUBLE in user.told)


async def test_a_bug_in_the_background_is_logged_with_its_traceback(shop, sit_down, monkeypatch, caplog):
    bug = KeyError("oops")
    async with sit_down(shop.context) as user:
        with monkeypatch.context() as patch:
            patch.setattr("batchdeck.tui.monitor.Diagnoses.triage", failing_with(bug))
            await user.press("R", "R")
        assert user.deck.failures.bugs.pop() is bug
    assert [record.exc_info[1] for record in caplog.records] == [bug]


async def test_a_mistyped_filter_is_shown_and_not_logged(shop, sit_down, caplog):
    async with sit_down(shop.context) as user:
        await user.press("/", *"colour:red", "enter")
        await user.sees("is not a filter key")
    assert not logged(caplog)


def test_a_copy_that_tmux_refuses_is_an_error(tmp_path, monkeypatch):
    tmux = tmp_path / "tmux"
    tmux.write_text("#!/bin/sh\nexit 1\n")
    tmux.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TMUX", str(tmp_path / "socket"))
    with pytest.raises(BatchdeckError, match="tmux did not take"):
        copy_through_tmux("text")
