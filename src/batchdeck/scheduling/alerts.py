"""Raising alerts into the outbox, in the transaction that gives cause for them."""

from collections.abc import Iterable, Iterator, Sequence

from batchdeck.model.alerts import Alert, AlertRule, Delivery, Event
from batchdeck.model.filters import parse_filter
from batchdeck.model.forecast import Promise
from batchdeck.model.instances import SUCCESSFUL, BlockerKind, Instance, Kind, Status
from batchdeck.model.people import Actor
from batchdeck.model.times import ONE_DAY, at_wall_clock
from batchdeck.store import alerts, history, instances, listing
from batchdeck.store.filters import Viewpoint, instance_conditions
from batchdeck.store.transactions import Tx

TIMED = (Event.SLOW, Event.OVERRUN, Event.UNFINISHED)
_BROKEN = (Status.FAILED, Status.ABNORMAL)


def all_rules(tx: Tx) -> list[AlertRule]:
    return [*tx.settings.alerts, *(rule for rules in tx.notifications().values() for rule in rules)]


def _rules_of_job(tx: Tx, job_id: int) -> tuple[AlertRule, ...]:
    """Return the settings' rules and the job's own, before any `where` is applied."""
    return (*tx.settings.alerts, *tx.notifications().get(job_id, ()))


def rules_for(tx: Tx, instance: Instance, event: Event | None = None) -> list[AlertRule]:
    """Return the rules that cover the instance: all of them, or those for one event."""
    return [
        rule
        for rule in _rules_of_job(tx, instance.job_id)
        if (not event or event in rule.on) and _covers(tx, rule, instance)
    ]


def _covers(tx: Tx, rule: AlertRule, instance: Instance) -> bool:
    if not rule.where:
        return True
    view = Viewpoint(Actor(""), tx.settings.timezone, tx.now)
    return listing.satisfies(tx.db, instance.id, instance_conditions(parse_filter(rule.where), view))


def drafts(
    tx: Tx, rule: AlertRule, event: Event | Promise, subject: str, instance: Instance | None
) -> Iterator[Alert]:
    """Yield an alert for each of the rule's channels, not yet stored."""
    due_at = rule.earliest_send(tx.now, tx.settings.timezone)
    for channel in rule.to:
        yield Alert(
            id=0,
            rule=rule.name,
            event=event,
            subject=subject,
            channel=channel,
            repeat=0,
            instance_id=instance.id if instance else None,
            run=instance.run.number if instance else None,
            raised_at=tx.now,
            state=Delivery.PENDING,
            due_at=due_at,
            deferred=due_at > tx.now,
        )


def _about(tx: Tx, rule: AlertRule, event: Event, instance: Instance) -> Iterator[Alert]:
    subject = f"{instance.id}/{instance.run.number}"
    if event == Event.FAILED:  # a run can be suspended more than once
        subject += f"/{instance.status}/{tx.now}"
    return drafts(tx, rule, event, subject, instance)


def after_move(tx: Tx, moved: Sequence[Instance]) -> None:
    """Raise the alerts that the new statuses of these instances call for."""
    if not tx.settings.alerts and not tx.notifications():
        return
    raised: list[Alert] = []
    for instance in moved:
        if instance.kind != Kind.SCHEDULED or instance.dry_run:
            continue
        for event in _events(tx, instance):
            for rule in rules_for(tx, instance, event):
                raised += _about(tx, rule, event, instance)
    alerts.add_once(tx.db, raised)


def _events(tx: Tx, instance: Instance) -> Iterator[Event]:
    """Yield the events that its new status means. A rerun's failure counts only if it holds up due work."""
    first_run = instance.run.number == 1
    if instance.status in _BROKEN and (first_run or listing.holds_up_due_work(tx.db, instance.id, tx.now)):
        yield Event.FAILED
    elif instance.status in (Status.SUCCESS, Status.FAILURE_IGNORED):
        if first_run:
            yield Event.SUCCESS
        if _was_broken(tx, instance):
            yield Event.RECOVERED
    elif first_run and instance.status == Status.CANCELED:
        yield Event.CANCELED
    elif first_run and instance.waiting_for == BlockerKind.CONFIRM:
        yield Event.CONFIRM


def _was_broken(tx: Tx, instance: Instance) -> bool:
    """Say whether it has failed since its last success. For a first run, the slot before counts too."""
    for event in reversed(history.events_of(tx.db, instance.id)[:-1]):
        if event.status in (*_BROKEN, *SUCCESSFUL):
            return event.status in _BROKEN
    if instance.run.number != 1:
        return False
    before = instances.last_not_given_up(tx.db, instance.job_id, instance.slot)
    return before is not None and before.status in _BROKEN


def timed_alerts(tx: Tx) -> list[Alert]:
    """Return the alerts that time alone brings about. Some may have been raised before."""
    wanted = {event for rule in all_rules(tx) for event in rule.on if event in TIMED}
    if not wanted:
        return []
    statuses = [Status.RUNNING, Status.PAUSED, Status.ABNORMAL]
    if Event.UNFINISHED in wanted:
        statuses += [Status.WAITING, Status.FROZEN]
    raised: list[Alert] = []
    for instance in instances.due_first_runs(tx.db, statuses, tx.now):
        for rule in _rules_of_job(tx, instance.job_id):
            for event in rule.on:
                if event in TIMED and still_holds(tx, rule, event, instance) and _covers(tx, rule, instance):
                    raised += _about(tx, rule, event, instance)
    return raised


def still_holds(tx: Tx, rule: AlertRule, event: Event | Promise, instance: Instance) -> bool:
    """Say whether the trouble that an event names goes on. Good news has no end."""
    match event:
        case Event.FAILED:
            return instance.status in _BROKEN and instance.standing
        case Event.CANCELED:
            return instance.status == Status.CANCELED and instance.standing
        case Event.CONFIRM:
            return instance.waiting_for == BlockerKind.CONFIRM
        case Event.SLOW:
            return instance.status == Status.RUNNING and instance.is_slow(tx.now)
        case Event.OVERRUN:
            return not instance.finished and (instance.took(tx.now) or 0) > (rule.after or 0)
        case Event.UNFINISHED:
            return not instance.finished and tx.now >= deadline_of(tx, instance, rule.by or 0)
    return True


def deadline_of(tx: Tx, instance: Instance, by: int) -> int:
    """Return the first time that the clock shows `by`, from the slot on."""
    zone = tx.zone_of(instance)
    days = (instance.slot_date, instance.slot_date + ONE_DAY, instance.slot_date + 2 * ONE_DAY)
    moments = (at_wall_clock(day, by, zone) for day in days)
    return next(moment for moment in moments if moment >= instance.slot)


def end_repeats(tx: Tx, acked: Iterable[Instance]) -> None:
    """Drop the reminders that are still to be sent about these instances."""
    reminders: list[Alert] = []
    for instance in acked:
        reminders += [alert for alert in alerts.about(tx.db, instance.id) if alert.repeat and alert.due_at]
    alerts.update(tx.db, reminders, state=Delivery.DROPPED, due_at=None)
