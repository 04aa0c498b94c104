"""What becomes of an alert whose time has come after a wait, in which its trouble may have ended."""

from dataclasses import dataclass, field, replace

from batchdeck.model.alerts import GOOD_NEWS, Alert, AlertRule, Event
from batchdeck.model.instances import STOPPED_ON_PURPOSE, Instance, Kind, Status
from batchdeck.scheduling.alerts import failed_firing, still_holds
from batchdeck.scheduling.hold_alerts import ending_hold
from batchdeck.store import alerts, instances, stranded
from batchdeck.store.transactions import Tx


@dataclass
class Review:
    wanted: list[Alert] = field(default_factory=list)
    ended: list[Alert] = field(default_factory=list)
    undecided: list[Alert] = field(default_factory=list)  # someone is seeing to it, and may not succeed
    moved: list[Alert] = field(default_factory=list)  # the wanted ones that now tell of a later run


def review(tx: Tx, rule: AlertRule | None, due: list[Alert]) -> Review:
    """Sort the due alerts of one rule. If that was renamed or removed, they are still owed."""
    found = Review()
    for alert in due:
        if not _has_waited(alert):
            found.wanted.append(alert)
        elif alert.instance_id is not None:
            _add_about_instance(tx, found, rule, alert)
        elif _has_ended_without_instance(tx, alert):
            found.ended.append(alert)
        else:
            found.wanted.append(alert)
    return found


def _has_waited(alert: Alert) -> bool:
    """Say whether so much time may have passed since it was raised that its trouble could be over."""
    return alert.deferred or alert.event == Event.HOLD_ENDING or _is_one_held_request(alert)


def _is_one_held_request(alert: Alert) -> bool:
    """Say whether it is a summary of a single request to confirm, which is void once that is done."""
    return alert.event == Event.CONFIRM and alert.is_held and alert.failures == 1


def _has_ended_without_instance(tx: Tx, alert: Alert) -> bool:
    if alert.event == Event.TAKEOVER:  # it is told once, however late, and again while it leaves work
        return alert.repeat > 0 and not stranded.open_tries(tx.db)
    if alert.event == Event.HOLD_ENDING:
        return alert.repeat > 0 or ending_hold(tx, alert) is None
    return failed_firing(tx, alert) is None


def _add_about_instance(tx: Tx, found: Review, rule: AlertRule | None, alert: Alert) -> None:
    instance = instances.find(tx.db, alert.instance_id or 0)
    if instance is None:
        found.ended.append(alert)
        return
    if alert.event in GOOD_NEWS or (alert.failures and not _is_one_held_request(alert)):
        found.wanted.append(alert)
        return
    if alert.event == Event.FAILED:
        instance = _in_its_place(tx, instance)
    is_acked_for_good = instance.acked and instance.acked_until is None
    if is_acked_for_good or _has_newer_alert(tx, rule, alert, instance):
        found.ended.append(alert)
    elif _is_being_repaired(alert, instance):
        found.undecided.append(alert)
    elif not _goes_on(tx, rule, alert, instance):
        found.ended.append(alert)
    elif instance.is_acked(tx.now):
        found.undecided.append(alert)
    elif (alert.instance_id, alert.run) == (instance.id, instance.run.number):
        found.wanted.append(alert)
    else:  # so the later run counts as told, and raises no alert of its own
        moved = replace(alert, instance_id=instance.id, run=instance.run.number)
        found.moved.append(moved)
        found.wanted.append(moved)


def _in_its_place(tx: Tx, instance: Instance) -> Instance:
    """Return the instance of a backfill that has superseded it, or else itself."""
    if instance.kind != Kind.SCHEDULED or instance.standing:
        return instance
    standing = instances.answers(tx.db, instance.job_id, instance.slot, instance.slot, None)
    return standing.get(instance.slot, instance)


def _has_newer_alert(tx: Tx, rule: AlertRule | None, alert: Alert, instance: Instance) -> bool:
    """Say whether the same has been raised again. If its rule is gone, any rule may have done that."""
    return any(
        (other.event, other.channel, other.repeat) == (alert.event, alert.channel, 0)
        for other in alerts.about(tx.db, instance.id)
        if other.id > alert.id and (rule is None or other.rule == alert.rule)
    )


def _is_being_repaired(alert: Alert, instance: Instance) -> bool:
    has_come_to_rest = instance.finished or instance.status == Status.ABNORMAL
    return alert.event in (Event.FAILED, Event.CANCELED) and not has_come_to_rest


def _goes_on(tx: Tx, rule: AlertRule | None, alert: Alert, instance: Instance) -> bool:
    if alert.event != Event.FAILED and instance.run.number != alert.run:
        return False
    if alert.event == Event.FAILED and instance.status == Status.CANCELED:
        return instance.reason not in STOPPED_ON_PURPOSE  # a repair that a guard canceled mends nothing
    if rule is None and alert.event in (Event.OVERRUN, Event.UNFINISHED):
        return not instance.finished  # the rule's limit had passed when it was raised
    return still_holds(tx, rule or AlertRule(alert.rule, on=(), to=()), alert.event, instance)
