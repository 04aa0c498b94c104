"""Adding, removing and trying notifications."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.alerts import Event
from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes.alerts import AddNotification, RemoveNotifications
from batchdeck.operations.channels import try_channel
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.alerts import RuleRow, channel_names
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.kit.fields import Entry
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import styled
from batchdeck.tui.kit.tick_tree import Tick, TickTree

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


class NotificationDialog(PlanDialog):
    def __init__(self, deck: "Dashboard", jobs: tuple[str, ...]) -> None:
        self._jobs = jobs
        self._channels: list[str] | None = None
        self._to = Entry("To", "t", "channels", wide=True, suggestions=lambda: self._channels or ())
        self._by, self._after = (
            Entry("By", "b", "07:00, if unfinished"),
            Entry("After", "a", "2h, for overrun"),
        )
        self._repeat, self._every = Entry("Repeat", "r", "never"), Entry("Every", "v", "30m")
        self._quiet = Entry("Quiet", "u", "hours, such as 23:00-07:00", wide=True)
        self._events = TickTree("Events", "e", ticked=False)
        self._events.roots = [Tick(event, styled(event)) for event in Event]
        self._events.flipped = {Event.FAILED}
        fields = [self._to, self._by, self._after, self._repeat, self._every, self._quiet, self._events]
        super().__init__(deck, "Notify", f"about {first_few(jobs)}", self._rule, fields)
        deck.background.run(partial(channel_names, deck.context), self._offer)

    def room_for_tree(self, left: int) -> int:
        return left - 3

    def _offer(self, channels: list[str]) -> None:
        self._channels = channels
        self._to.placeholder = ", ".join(channels)
        if channels and not self._to.text:
            self._to.buffer.replace(channels[0])
        self.changed()

    def _rule(self) -> AddNotification:
        if self._channels == []:
            raise InvalidInput(
                "There is no channel yet; add one under `channels` in the settings, and deploy."
            )
        return AddNotification(
            JobTargets(self._jobs),
            tuple(event for event in Event if self._events.is_ticked(event)),
            self._to.words,
            self._by.text or None,
            self._after.text or None,
            self._repeat.number,
            self._every.text or None,
            self._quiet.text or None,
        )


def add_rule(deck: "Dashboard", jobs: Sequence[JobRecord]) -> None:
    deck.open(NotificationDialog(deck, tuple(dict.fromkeys(job.name for job in jobs))))


def remove_rules(deck: "Dashboard", rows: Sequence[RuleRow]) -> None:
    names = tuple(str(row.id or row.rule.name) for row in rows)
    deck.open(
        PlanDialog(deck, "Remove", count(len(names), "notification"), lambda: RemoveNotifications(names))
    )


def choose_channel_to_try(deck: "Dashboard", row: RuleRow) -> None:
    def attempt(name: str) -> None:
        def tell(failure: str | None) -> None:
            deck.say(
                f"Not delivered to {name}: {failure}" if failure else f"Delivered to {name}.",
                warning=bool(failure),
            )

        deck.chore(f"Sending a test message to {name}…", partial(try_channel, deck.context, name), tell)

    deck.open(
        Menu(deck, "Send a test message to", [Item(name, partial(attempt, name)) for name in row.rule.to])
    )
