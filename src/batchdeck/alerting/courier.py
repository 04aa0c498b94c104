"""Raising the alerts that time brings about, and delivering the outbox. All beside the engine's loop."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from batchdeck.alerting.messages import digest_for, message_for
from batchdeck.delivery import deliver
from batchdeck.diagnosis.forecasts import baseline_alerts
from batchdeck.model.alerts import DIGEST_ABOVE, DIGEST_WINDOW, Alert, AlertRule, Delivery, Event, back_off
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.settings import Address
from batchdeck.model.times import SECOND
from batchdeck.scheduling.alerts import all_rules, still_holds, timed_alerts
from batchdeck.store import alerts, instances
from batchdeck.store.transactions import Transactions, Tx

_GATHER = SECOND  # a storm shows itself within this time, before its first alerts go out one by one
_ROUND_SECONDS = 0.5

log = logging.getLogger("batchdeck")


class Courier:
    def __init__(self, transactions: Transactions, *, once: bool = False) -> None:
        """With `once`, no alert is attempted twice."""
        self._transactions, self._once = transactions, once
        self._attempted: set[int] = set()
        self._senders: dict[str, threading.Thread] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="batchdeck-alerts", daemon=True)
        self._watch_again_at = 0.0

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        self._closed.set()

    def flush(self) -> None:
        """Attempts all that is left, without waiting for a storm to pass or for a back-off."""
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
        with self._transactions.read() as tx:
            fresh = alerts.not_yet_raised(tx.db, [*timed_alerts(tx), *baseline_alerts(tx)])
        if fresh:
            with self._transactions.write() as tx:
                alerts.add_once(tx.db, fresh)

    def send_due(self, *, hurry: bool = False) -> None:
        """Each channel has a thread of its own, so a dead one holds up no other."""
        idle = {channel for channel, sender in self._senders.items() if not sender.is_alive()}
        busy = self._senders.keys() - idle
        with self._transactions.read() as tx:
            due = [a for a in alerts.due(tx.db, tx.now, backing_off_too=hurry) if a.id not in self._attempted]
        for channel in {alert.channel for alert in due} - busy:
            own = [alert for alert in due if alert.channel == channel]
            self._senders[channel] = threading.Thread(target=self._serve, args=[own, hurry], daemon=True)
            self._senders[channel].start()

    def _run(self) -> None:
        while not self._closed.wait(_ROUND_SECONDS):
            try:
                if (began := time.monotonic()) >= self._watch_again_at:
                    self.watch()
                    self._watch_again_at = began + max(1, 100 * (time.monotonic() - began))
                self.send_due()
            except StoreUnavailable:
                pass  # the engine reports it
            except Exception:
                log.exception("Alerts could not be worked out.")
                self._closed.wait(10)

    def _serve(self, due: Sequence[Alert], hurry: bool) -> None:
        try:
            for name in dict.fromkeys(alert.rule for alert in due):
                for parcel in self._parcels([alert for alert in due if alert.rule == name], hurry):
                    self._send(parcel)
        except StoreUnavailable:
            pass  # they stay in the outbox

    def _parcels(self, due: list[Alert], hurry: bool) -> list[list[Alert]]:
        """The messages to send now for one rule and channel; a digest has several alerts."""
        with self._transactions.read() as tx:
            rule, now = _rule_of(tx, due[0]), tx.now
            ended = [alert for alert in due if alert.deferred and _has_ended(tx, rule, alert)]
            quiet_until = rule.earliest_send(now, tx.settings.timezone) if rule else now
            recent = [
                a
                for a in alerts.sent_since(tx.db, due[0].channel, now - DIGEST_WINDOW)
                if a.rule == due[0].rule
            ]
        due = [alert for alert in due if alert not in ended]
        if ended or quiet_until > now:
            with self._transactions.write() as tx:
                alerts.update(tx.db, ended, state=Delivery.DROPPED, due_at=None)
                if quiet_until > now:
                    alerts.update(tx.db, due, due_at=quiet_until, deferred=True)
        if not due or quiet_until > now:
            return []
        oldest, newest = (now - pick(alert.raised_at for alert in due) for pick in (min, max))
        if len(due) + len(recent) <= DIGEST_ABOVE:
            return [[alert] for alert in due] if hurry or not 0 <= oldest < _GATHER else []
        storm_goes_on = 0 <= newest < 2 * _GATHER and oldest < DIGEST_WINDOW // 4
        just_digested = any(alert.state == Delivery.DIGESTED for alert in recent)
        return [due] if hurry or not (storm_goes_on or just_digested) else []

    def _send(self, parcel: list[Alert]) -> None:
        if self._once:
            self._attempted |= {alert.id for alert in parcel}
        first = parcel[0]
        try:
            with self._transactions.read() as tx:
                address = tx.settings.channels.get(first.channel)
                message = (
                    digest_for(tx, parcel) if len(parcel) > 1 else message_for(tx, first, _rule_of(tx, first))
                )
            failure = deliver(self._transactions.home, address or Address(), *message)
        except StoreUnavailable:
            raise
        except Exception as error:  # a channel's plug-in may raise anything
            log.exception("An alert could not be sent.")
            address, failure = Address(), f"internal error: {type(error).__name__}"
        with self._transactions.write() as tx:
            attempts = max(alert.attempts for alert in parcel) + 1
            if address is None:
                alerts.update(
                    tx.db, parcel, state=Delivery.DROPPED, due_at=None, error="its channel was removed"
                )
            elif failure:
                alerts.update(
                    tx.db, parcel, attempts=attempts, due_at=tx.now + back_off(attempts), error=failure
                )
            else:
                state = Delivery.DIGESTED if len(parcel) > 1 else Delivery.SENT
                alerts.update(
                    tx.db, parcel, state=state, attempts=attempts, due_at=None, sent_at=tx.now, error=None
                )
                alerts.add_once(tx.db, _repeats(tx, parcel))


def _rule_of(tx: Tx, alert: Alert) -> AlertRule | None:
    return (
        next((rule for rule in all_rules(tx) if rule.name == alert.rule), None) if alert.instance_id else None
    )


def _has_ended(tx: Tx, rule: AlertRule | None, alert: Alert) -> bool:
    instance = instances.find(tx.db, alert.instance_id or 0)
    if not rule or not instance:
        return True
    if alert.event in (Event.SUCCESS, Event.RECOVERED):
        return False
    return (
        instance.run.number != alert.run or instance.acked or not still_holds(tx, rule, alert.event, instance)
    )


def _repeats(tx: Tx, sent: Sequence[Alert]) -> list[Alert]:
    rule = _rule_of(tx, sent[0])
    if rule is None:
        return []
    at = tx.now + rule.repeat_every
    return [
        replace(
            alert, repeat=alert.repeat + 1, raised_at=at, due_at=at, deferred=True, attempts=0, error=None
        )
        for alert in sent
        if alert.repeat < rule.repeat_times and alert.event not in (Event.SUCCESS, Event.RECOVERED)
    ]
