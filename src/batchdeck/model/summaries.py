"""A job that keeps failing in the same way is news once. Then come summaries, and the recovery.

A summary is the alert of the latest failure. While it is held, each further failure takes its place and
its count. So all that is known is in the outbox, and a summary falls due whatever the job does next.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from batchdeck.model.alerts import Alert, Delivery, Event
from batchdeck.model.times import HOUR, MINUTE

_REPEAT_WITHIN = HOUR
_INTERVALS = (5 * MINUTE, 10 * MINUTE, 20 * MINUTE, 40 * MINUTE, HOUR)  # the last goes on


class Series:
    """What one rule has told one channel of one job, since its last recovery."""

    def __init__(self, newest_first: Sequence[Alert]) -> None:
        since_recovery = list(takewhile(lambda alert: alert.event == Event.FAILED, newest_first))
        self._latest = {alert.signature: alert for alert in reversed(since_recovery)}
        self.has_repeats = any(alert.summary for alert in since_recovery)
        self.changed: dict[int, Alert] = {}  # by id; the caller stores them

    def add_failure(self, alert: Alert, signature: str) -> None:
        """Leave a new error to be sent at once, and hold a repeat for the next summary."""
        alert = replace(alert, signature=signature)
        before = self._latest.get(signature)
        if before and _is_repeat(alert, before):
            alert = self._hold(alert, before)
            self.has_repeats = True
        self._latest[signature] = alert
        self.changed[alert.id] = alert

    def add_recovery(self, alert: Alert) -> None:
        """End the series. The recovery tells of the failures that are still held."""
        held = [failure for failure in self._latest.values() if failure.is_held]
        for failure in held:
            self._count(failure)
        self.changed[alert.id] = replace(alert, signature="", failures=sum(each.failures for each in held))
        self._latest = {}
        self.has_repeats = False

    def _hold(self, alert: Alert, before: Alert) -> Alert:
        if before.is_held:
            self._count(before)
            return replace(alert, summary=before.summary, failures=before.failures + 1, due_at=before.due_at)
        interval = _INTERVALS[min(before.summary, len(_INTERVALS) - 1)]
        told_at = before.sent_at or before.raised_at
        return replace(alert, summary=before.summary + 1, failures=1, due_at=told_at + interval)

    def _count(self, held: Alert) -> None:
        self.changed[held.id] = replace(held, state=Delivery.COUNTED, due_at=None)


def _is_repeat(alert: Alert, before: Alert) -> bool:
    """Say whether it follows within the hour on one that was told, or will be."""
    was_lost = before.state in (Delivery.DROPPED, Delivery.GIVEN_UP) and not before.sent_at
    return not was_lost and 0 <= alert.raised_at - before.raised_at < _REPEAT_WITHIN
