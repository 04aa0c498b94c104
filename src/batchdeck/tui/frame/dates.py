"""For a pane that shows one date at a time."""

from datetime import date
from typing import Any

from batchdeck.model.times import ONE_DAY, local
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.kit.spans import Line, Span


class Dated(Pane[Any]):
    """The date counts from today, so a dashboard that is left open moves on at midnight."""

    days_from_today = 0

    @property
    def day(self) -> date:
        return (
            local(self.services.pulse.now, self.services.pulse.zone).date() + self.days_from_today * ONE_DAY
        )

    def date_picker(self, label: str = "") -> Line:
        day = [Span(f" {label}".rstrip(), "quiet"), Span(f" {self.day:%a %Y-%m-%d} ", "bold")]
        return [Span("‹", "key", self.do_earlier), *day, Span("›", "key", self.do_later)]

    def do_earlier(self) -> None:
        self._shift(-1)

    def do_later(self) -> None:
        self._shift(1)

    def _shift(self, days: int) -> None:
        self.days_from_today += days
        self.clear_marks()
        self.come_back()
