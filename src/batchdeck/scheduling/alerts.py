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


def rules_for(tx: Tx, instance: Instance, event: Event | None = None) -> list[AlertRule]:
    candidates = (*tx.settings.alerts, *tx.notifications().get(instance.job_id, ()))
    return [rule for rule in candidates if (not event or event in rule.on) and _covers(tx, rule, instance)]


def _covers(tx: Tx, rule: AlertRule, instance: Instance) -> bool:
    if not rule.where:
        return True
    view = Viewpoint(Actor(""), tx.settings.timezone, tx.now)
    return listing.satisfies(tx.db, instance.id, instance_conditions(parse_filter(rule.where), view))


def drafts(
    tx: Tx, rule: AlertRule, event: Event | Promise, subject: str, instance: Instance | None
) -> Iterator[Alert]:
    due_at = rule.earliest_send(tx.now, tx.settings.timezone)
    about: tuple[int | None, int | None] = (instance.id, instance.run.number) if instance else (None, None)
    for channel in rule.to:
        yield Alert(
            0,
            rule.name,
            event,
            subject,
            channel,
            0,
            *about,
            tx.now,
            Delivery.PENDING,
            due_at,
            due_at > tx.now,
        )


def _about(tx: Tx, rule: AlertRule, event: Event, instance: Instance) -> Iterator[Alert]:
    subject = f"{instance.id}/{instance.run.number}"
    if event == Event.FAILED:  # a run can be suspended more than once
        subject += f"/{instance.status}/{tx.now}"
    return drafts(tx, rule, event, subject, instance)


def after_move(tx: Tx, moved: Sequence[Instance]) -> None:
    if not tx.settings.alerts and not tx.notifications():
        return
    raised = [
        alert
        for one in moved
        if one.kind == Kind.SCHEDULED and not one.dry_run
        for event in _events(tx, one)
        for rule in rules_for(tx, one, event)
        for alert in _about(tx, rule, event, one)
    ]
    alerts.add_once(tx.db, raised)


def _events(tx: Tx, instance: Instance) -> Iterator[Event]:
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
    """Since its last success; for a first run, the slot before counts too."""
    for event in reversed(history.events_of(tx.db, instance.id)[:-1]):
        if event.status in (*_BROKEN, *SUCCESSFUL):
            return event.status in _BROKEN
    before = (
        instances.last_not_given_up(tx.db, instance.job_id, instance.slot)
        if instance.run.number == 1
        else None
    )
    return before is not None and before.status in _BROKEN


def timed_alerts(tx: Tx) -> list[Alert]:
    """Those that time alone brings about. Some may have been raised before."""
    wanted = {event for rule in all_rules(tx) for event in rule.on if event in TIMED}
    if not wanted:
        return []
    statuses = [Status.RUNNING, Status.PAUSED, Status.ABNORMAL]
    if Event.UNFINISHED in wanted:
        statuses += [Status.WAITING, Status.FROZEN]
    return [
        alert
        for one in instances.due_first_runs(tx.db, statuses, tx.now)
        for rule in (*tx.settings.alerts, *tx.notifications().get(one.job_id, ()))
        for event in rule.on
        if event in TIMED and still_holds(tx, rule, event, one) and _covers(tx, rule, one)
        for alert in _about(tx, rule, event, one)
    ]


def still_holds(tx: Tx, rule: AlertRule, event: Event | Promise, instance: Instance) -> bool:
    """Whether the trouble that an event names goes on. Good news has no end."""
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
    """The first time that the clock shows `by`, from the slot on."""
    zone = tx.job(instance.job_id).zone
    days = (instance.slot_date, instance.slot_date + ONE_DAY, instance.slot_date + 2 * ONE_DAY)
    return next(at for day in days if (at := at_wall_clock(day, by, zone)) >= instance.slot)


def end_repeats(tx: Tx, acked: Iterable[Instance]) -> None:
    waiting = [
        alert for one in acked for alert in alerts.about(tx.db, one.id) if alert.repeat and alert.due_at
    ]
    alerts.update(tx.db, waiting, state=Delivery.DROPPED, due_at=None)
