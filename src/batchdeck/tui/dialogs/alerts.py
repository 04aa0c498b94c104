"""Adding, removing and trying notifications."""

from collections.abc import Sequence
from functools import partial

from batchdeck.model.alerts import Event
from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes.alerts import AddNotification, RemoveNotifications
from batchdeck.operations.channels import try_channel
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.alerts import RuleRow, channel_names
from batchdeck.tui.dialogs.plans import PlanDialog, open_plan
from batchdeck.tui.kit.fields import Entry
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import styled
from batchdeck.tui.kit.tick_tree import Tick, TickTree
from batchdeck.tui.services import ChangeServices, DialogServices
from batchdeck.tui.subjects import job_names


class NotificationDialog(PlanDialog):
    def __init__(self, services: ChangeServices, jobs: tuple[str, ...]) -> None:
        self._jobs = jobs
        self._channels: list[str] | None = None  # None until they are known
        self._to = Entry("To", "t", "channels", wide=True, suggestions=lambda: self._channels or ())
        self._by = Entry("By", "b", "07:00, if unfinished")
        self._after = Entry("After", "a", "2h, for overrun")
        self._repeat = Entry("Repeat", "r", "never")
        self._every = Entry("Every", "v", "30m")
        self._quiet = Entry("Quiet", "u", "hours, such as 23:00-07:00", wide=True)
        self._events = TickTree("Events", "e", ticked=False)
        self._events.roots = [Tick(event, styled(event)) for event in Event]
        self._events.flipped = {Event.FAILED}
        fields = [self._to, self._by, self._after, self._repeat, self._every, self._quiet, self._events]
        super().__init__(services, "Notify", f"about {first_few(jobs)}", self._rule, fields)
        services.background.run(partial(channel_names, services.context), self._offer)

    def room_for_tree(self, left: int) -> int:
        return left - 3

    def _offer(self, channels: list[str]) -> None:
        self._channels = channels
        self._to.placeholder = ", ".join(channels)
        if channels and not self._to.text:
            self._to.buffer.replace(channels[0])
        self.changed_unasked()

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


def add_rule(services: ChangeServices, jobs: Sequence[JobRecord]) -> None:
    services.open(NotificationDialog(services, job_names(jobs)))


def remove_rules(services: ChangeServices, rows: Sequence[RuleRow]) -> None:
    names = tuple(str(row.id or row.rule.name) for row in rows)
    open_plan(services, "Remove", count(len(names), "notification"), lambda: RemoveNotifications(names))


def choose_channel_to_try(services: DialogServices, row: RuleRow) -> None:
    items = [Item(channel, partial(_send_test, services, channel)) for channel in row.rule.to]
    services.open(Menu("Send a test message to", items))


def _send_test(services: DialogServices, channel: str) -> None:
    def tell(failure: str | None) -> None:
        if failure:
            services.say(f"Not delivered to {channel}: {failure}", warning=True)
        else:
            services.say(f"Delivered to {channel}.")

    send = partial(try_channel, services.context, channel)
    services.chores.run(lambda: f"Sending a test message to {channel}…", send, tell)
