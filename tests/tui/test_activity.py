from dataclasses import replace

import pytest

from batchdeck.alerting.texts import texts_of
from batchdeck.model.errors import NotFound
from batchdeck.model.paging import Stretch
from batchdeck.model.people import Role
from batchdeck.operations.changes.people import AddUser, User
from batchdeck.operations.queries.ledgers import ALERTS, AUDIT
from batchdeck.store import alerts, audit
from support.paging import run_and_deliver, tell
from support.servers import webhook


def fill_audit(world, entries):
    with world.transactions.write() as tx:
        for number in range(entries):
            entry = audit.Entry(0, tx.now, f"p{number % 3}", "stop", "stop x", f"<{number}>", None, False)
            audit.add(tx.db, entry)


@pytest.mark.parametrize("database", [None])
async def test_the_audit_reaches_and_searches_its_oldest_entry(world, sit_down):
    fill_audit(world, 2100)
    async with sit_down(world.context) as user:
        await user.press("7", "G")
        assert "<0>" in user.cursor
        await user.press(*["pageup"] * 5)
        pane = user.deck.page.pane
        assert f"<{5 * (pane.height - 1)}>" in user.cursor
        assert len(pane.table.rows) <= 4 * pane.height
        await user.press("g")
        assert "<2099>" in user.cursor
        await user.filter("<7> by:p1 !is:refused time:-1h")
        await user.sees("<7>", "1 of 2,100")


@pytest.mark.sqlite_only
async def test_the_alerts_reach_and_open_their_oldest(world, sit_down):
    with webhook() as hook:
        world.daily("load", "run: exit 1")
        tell(world, hook.url)
        world.run_for("2h")
        run_and_deliver(world, 120)
    [row] = ALERTS.stretch(world.context, "", Stretch(5)).values()
    with world.transactions.write() as tx:
        alerts.add_once(tx.db, [replace(row.alert, id=0, rule=f"<{number}>") for number in range(2100)])
    async with sit_down(world.context) as user:
        await user.press("7", "]")
        assert "<2099>" in user.cursor
        await user.press("G", "k")
        assert "<0>" in user.cursor
        await user.press("j", "enter")
        await user.sees("to hook", "Sent ", "Root cause")
        await user.press("escape")
        await user.filter("<7>")
        await user.sees("<7>", "1 of 2,101")


def test_a_sorted_audit_is_paged_without_gaps(world):
    fill_audit(world, 6)
    first = AUDIT.stretch(world.context, "", Stretch(4, "by", descending=False))
    rest = AUDIT.stretch(world.context, "", Stretch(4, "by", descending=False, start=list(first)[-1]))
    assert [row.entry.summary for row in (first | rest).values()] == [
        "<0>",
        "<3>",
        "<1>",
        "<4>",
        "<2>",
        "<5>",
    ]
    assert AUDIT.count(world.context, "%") == 0


async def test_enter_shows_an_alert_as_it_was_sent(world, sit_down):
    with webhook() as hook:
        world.daily("load", "run: exit 1")
        tell(world, hook.url)
        world.run_for("2h")
        run_and_deliver(world, 120)
    found = ALERTS.stretch(world.context, "loa job:load state:sent event:failed", Stretch(5, "state"))
    [(_, alert_id)] = found
    assert ALERTS.count(world.context, "sent hook failed") == 1
    [message] = texts_of(world.context, alert_id)
    assert message.is_as_sent
    async with sit_down(world.context) as user:
        await user.press("7", "]", "enter")
        await user.sees("to hook", "Sent ", message.text.splitlines()[0], "Root cause")
        assert "would read" not in user.screen


def test_someone_limited_to_projects_reads_only_the_titles_of_theirs(world):
    with webhook() as hook:
        world.daily("load", "project: sales\nrun: exit 1")
        world.daily("pay", "project: finance\nrun: exit 2")
        tell(world, hook.url)
        world.run_for("2h")
        run_and_deliver(world, 120)
    world.do(AddUser(User("kim", Role.VIEWER, ["sales"], "ssh-ed25519 AAAA")))
    kim = world.as_user("kim")
    [(_, own)] = ALERTS.stretch(kim, "", Stretch(5))
    [(_, other)] = ALERTS.stretch(world.context, "job:pay", Stretch(5))
    [message] = texts_of(kim, own)
    assert message.text == f"{message.row.about} failed."
    with pytest.raises(NotFound):
        texts_of(kim, other)
