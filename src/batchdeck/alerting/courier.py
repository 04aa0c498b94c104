"""Raising the alerts that time brings about, and delivering the outbox. All beside the engine's loop."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from batchdeck.alerting.deferred import review
from batchdeck.alerting.messages import digest_for, message_for, outage_message_for, rule_of
from batchdeck.alerting.outages import gather_outages
from batchdeck.alerting.summaries import hold_repeats
from batchdeck.delivery import deliver
from batchdeck.diagnosis.forecasts import baseline_alerts
from batchdeck.model.alerts import (
    DIGEST_WINDOW,
    GOOD_NEWS,
    Alert,
    Delivery,
    Event,
    after_attempt,
    parcels_of,
)
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.messages import Message, Receipt
from batchdeck.model.times import MINUTE
from batchdeck.scheduling.alerts import overdue_failures, timed_alerts
from batchdeck.scheduling.copies import drop_unsent_alerts, is_paused_as_copy
from batchdeck.scheduling.hold_alerts import hold_alerts
from batchdeck.store import alerts
from batchdeck.store.transactions import Transactions, Tx

_ROUND_SECONDS = 0.5
_REVIEW_EVERY = MINUTE  # of an alert that waits for a rerun, or for an `ack --for` to end
_WATCH_SHARE = 100  # watching takes at most one part in so many of the time

log = logging.getLogger("batchdeck")


@dataclass(frozen=True)
class _Parcel:
    """The alerts that go in one message."""

    alerts: list[Alert]
    is_digest: bool = False

    @property
    def is_outage(self) -> bool:
        return len(self.alerts) > 1 and not self.is_digest


class Courier:
    """Raises the alerts that time brings about, and sends the outbox, on threads of its own."""

    def __init__(self, transactions: Transactions, *, once: bool = False) -> None:
        """Prepare to deliver. With `once`, no alert is attempted twice."""
        self._transactions = transactions
        self._once = once
        self._attempted: set[int] = set()
        self._senders: dict[str, threading.Thread] = {}  # by channel
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="batchdeck-alerts", daemon=True)
        self._watch_again_at = 0.0

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        self._closed.set()

    def flush(self) -> None:
        """Attempt all that is left, without waiting for a storm to pass or for a back-off."""
        self.close()
        if self._thread.ident is not None:
            self._thread.join()
        self.join()
        self.watch()
        self.send_due(hurry=True)
        self.join()

    def join(self) -> None:
        for sender in self._senders.values():
            sender.join()

    def watch(self) -> None:
        """Raise the alerts that time alone has brought about."""
        with self._transactions.read() as tx:
            called_for = [*timed_alerts(tx), *overdue_failures(tx), *baseline_alerts(tx), *hold_alerts(tx)]
            fresh = alerts.not_yet_raised(tx.db, called_for)
        if fresh:
            with self._transactions.write() as tx:
                alerts.add_once(tx.db, fresh)

    def send_due(self, *, hurry: bool = False) -> None:
        """Start to send what is due. Each channel has its own thread, so a dead one holds up no other."""
        # Senders are checked before the outbox is read, or one that ends in between would be repeated.
        busy = {channel for channel, sender in self._senders.items() if sender.is_alive()}
        with self._transactions.read() as tx:
            due = alerts.due(tx.db, tx.now, hurry=hurry)
            is_left_to_original = bool(due) and is_paused_as_copy(tx)
        if is_left_to_original:  # time brings about the same alerts there
            with self._transactions.write() as tx:
                drop_unsent_alerts(tx)
            return
        ready = [alert for alert in due if alert.channel not in busy and alert.id not in self._attempted]
        for its_alerts in _grouped(ready, lambda alert: alert.channel):
            sender = threading.Thread(target=self._send_to_channel, args=[its_alerts, hurry], daemon=True)
            self._senders[its_alerts[0].channel] = sender
            sender.start()

    def _run(self) -> None:
        while not self._closed.wait(_ROUND_SECONDS):
            try:
                self._watch_if_due()
                self.send_due()
            except StoreUnavailable:
                pass  # the engine reports it
            except Exception:
                log.exception("Alerts could not be worked out.")
                self._closed.wait(10)

    def _watch_if_due(self) -> None:
        began = time.monotonic()
        if began < self._watch_again_at:
            return
        self.watch()
        took = time.monotonic() - began
        self._watch_again_at = began + max(1, _WATCH_SHARE * took)

    def _send_to_channel(self, due: Sequence[Alert], hurry: bool) -> None:
        try:
            wanted = [alert for its_alerts in _by_rule(due) for alert in self._wanted_now(its_alerts)]
            gathered = gather_outages(self._transactions, wanted, hurry=hurry)
            parcels = [_Parcel(its_alerts) for its_alerts in gathered.outages]
            for its_alerts in _by_rule(gathered.others):
                parcels += self._parcels(its_alerts, hurry)
            for parcel in sorted(parcels, key=_place_in_line):
                self._send(parcel)
        except StoreUnavailable:
            pass  # they stay in the outbox

    def _wanted_now(self, due: list[Alert]) -> list[Alert]:
        """Return those of one rule's alerts that may go now.

        On the way, drop the deferred alerts whose trouble has ended, put off those of which that is not
        known yet, defer the rest in quiet hours, and hold the repeats.
        """
        first = due[0]
        with self._transactions.read() as tx:
            now = tx.now
            rule = rule_of(tx, first)
            found = review(tx, rule, due)
            send_at = rule.earliest_send(now, tx.settings.timezone) if rule else now
        is_quiet = send_at > now
        if found.ended or found.undecided or found.moved or is_quiet:
            with self._transactions.write() as tx:
                alerts.update(tx.db, found.ended, state=Delivery.DROPPED, due_at=None)
                alerts.update(tx.db, found.undecided, due_at=now + _REVIEW_EVERY)
                for alert in found.moved:
                    alerts.update(tx.db, [alert], instance_id=alert.instance_id, run=alert.run)
                if is_quiet:
                    alerts.update(tx.db, found.wanted, due_at=send_at, deferred=True)
        if is_quiet:
            return []
        return hold_repeats(self._transactions, rule, found.wanted)

    def _parcels(self, due: list[Alert], hurry: bool) -> list[_Parcel]:
        """Return the messages to send now for one rule's alerts that belong to no outage."""
        first = due[0]
        with self._transactions.read() as tx:
            now = tx.now
            sent = alerts.sent_since(tx.db, first.channel, now - DIGEST_WINDOW)
        recent = [alert for alert in sent if alert.rule == first.rule and not alert.shared_key]
        # A retry goes only to those who lack it, so it cannot share a digest with what they all lack.
        return [
            _Parcel(together, is_digest=len(together) > 1)
            for its_alerts in _grouped(due, lambda alert: alert.recipients_reached)
            for together in parcels_of(its_alerts, recent, now, hurry=hurry)
        ]

    def _send(self, parcel: _Parcel) -> None:
        """Deliver one message, and only then record it, so that a crash repeats it rather than loses it."""
        if self._once:
            self._attempted |= {alert.id for alert in parcel.alerts}
        receipt = self._deliver(parcel)
        with self._transactions.write() as tx:
            if receipt is None:
                gone = "The channel was removed."
                alerts.update(tx.db, parcel.alerts, state=Delivery.GIVEN_UP, due_at=None, error=gone)
            else:
                _record(tx, parcel, receipt)

    def _deliver(self, parcel: _Parcel) -> Receipt | None:
        """Return what came of it, or None if its channel is no longer in the settings."""
        first = parcel.alerts[0]
        try:
            with self._transactions.read() as tx:
                address = tx.settings.channels.get(first.channel)
                if address is None:
                    return None
                message = _message_of(tx, parcel)
            return deliver(self._transactions.home, address, message, first.recipients_reached)
        except StoreUnavailable:
            raise
        except Exception as error:  # a channel's plug-in may raise anything
            log.exception("An alert could not be sent.")
            return Receipt(f"internal error: {type(error).__name__}", first.recipients_reached)


def _grouped(due: Iterable[Alert], key: Callable[[Alert], Hashable]) -> list[list[Alert]]:
    groups: dict[Hashable, list[Alert]] = {}
    for alert in due:
        groups.setdefault(key(alert), []).append(alert)
    return list(groups.values())


def _by_rule(due: Iterable[Alert]) -> list[list[Alert]]:
    return _grouped(due, lambda alert: alert.rule)


def _place_in_line(parcel: _Parcel) -> int:
    """Order messages as their events came. A shared recovery goes after every failure that it ends."""
    ids = [alert.id for alert in parcel.alerts]
    if parcel.is_outage and parcel.alerts[0].event == Event.RECOVERED:
        return max(ids)
    return min(ids)


def _message_of(tx: Tx, parcel: _Parcel) -> Message:
    if parcel.is_digest:
        return digest_for(tx, parcel.alerts)
    if parcel.is_outage:
        return outage_message_for(tx, parcel.alerts)
    [alert] = parcel.alerts
    return message_for(tx, alert, rule_of(tx, alert))


def _record(tx: Tx, parcel: _Parcel, receipt: Receipt) -> None:
    current = alerts.by_ids(tx.db, [alert.id for alert in parcel.alerts])
    if parcel.is_outage and (receipt.reached or not receipt.failure):
        current = [replace(alert, shared_key=parcel.alerts[0].own_key) for alert in current]
    if receipt.failure:  # an `ack` in the meantime has ended the attempts
        current = [alert for alert in current if alert.state == Delivery.PENDING]
    attempted = [after_attempt(alert, receipt, tx.now, in_digest=parcel.is_digest) for alert in current]
    if receipt.text and any(alert.sent_at for alert in attempted):
        text_id = alerts.add_text(tx.db, tx.store.storable(receipt.text))
        attempted = [replace(alert, text_id=text_id) for alert in attempted]
    alerts.save(tx.db, attempted)
    heard = [alert for alert in attempted if alert.sent_at]
    for its_alerts in _by_rule(heard):
        alerts.add_once(tx.db, _reminders(tx, its_alerts))


def _reminders(tx: Tx, sent: Sequence[Alert]) -> list[Alert]:
    """Return the next reminder of each alert whose rule asks for one more. A summary is one itself."""
    rule = rule_of(tx, sent[0])
    if rule is None:
        return []
    due_at = tx.now + rule.repeat_every
    return [
        replace(
            alert,
            repeat=alert.repeat + 1,
            raised_at=due_at,
            state=Delivery.PENDING,
            due_at=due_at,
            deferred=True,
            attempts=0,
            sent_at=None,
            error=None,
            reached=None,
            series=None,
            failures=0,
            shared_key=None,
            text_id=None,
        )
        for alert in sent
        if alert.repeat < rule.repeat_times and alert.event not in GOOD_NEWS and not alert.summary
    ]
