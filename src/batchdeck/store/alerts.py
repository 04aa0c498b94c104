"""The outbox of alerts, and the rules that `notify add` made."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, false, func, select

from batchdeck.model.alerts import Alert, AlertRule, Delivery, Event
from batchdeck.model.instances import Status
from batchdeck.model.records import record
from batchdeck.store import recording
from batchdeck.store.rows import chunks, insert_all, insert_one, select_as, update_by_id, values_of
from batchdeck.store.tables import alert_texts, alerts, instances, jobs, notifications

_ALERTS = select_as(Alert, alerts)
_SERIES_READ = 200  # enough for an hour of a job that fails each minute
# It may be waiting for the next message about its outage.
_IS_GATHERING = alerts.c.outage.is_not(None) & (alerts.c.attempts == 0) & (alerts.c.deferred == false())


@record
class Notification:
    id: int
    job_id: int
    rule: AlertRule
    requested_by: str


def add_notification(db: Connection, job_id: int, rule: AlertRule, requested_by: str) -> int:
    return insert_one(
        db, notifications, {"job_id": job_id, "rule": asdict(rule), "requested_by": requested_by}
    )


def all_notifications(db: Connection) -> list[Notification]:
    return [
        Notification(key, job_id, replace(AlertRule.from_json(rule), name=f"notify-{key}"), requested_by)
        for key, job_id, rule, requested_by in db.execute(
            select_as(Notification, notifications).order_by(notifications.c.id)
        )
    ]


def remove_notification(db: Connection, notification_id: int) -> None:
    db.execute(notifications.delete().where(notifications.c.id == notification_id))


def not_yet_raised(db: Connection, fresh: Sequence[Alert]) -> list[Alert]:
    identity = (alerts.c.subject, alerts.c.rule, alerts.c.event, alerts.c.channel, alerts.c.repeat)
    known = {
        tuple(row)
        for part in chunks(list({alert.subject for alert in fresh}))
        for row in db.execute(select(*identity).where(alerts.c.subject.in_(part)))
    }
    unique = {tuple(getattr(alert, column.name) for column in identity): alert for alert in fresh}
    return [alert for key, alert in unique.items() if key not in known]


def add_once(db: Connection, fresh: Sequence[Alert]) -> None:
    insert_all(db, alerts, [values_of(alert) for alert in not_yet_raised(db, fresh)])


def _fetch(db: Connection, *conditions: ColumnElement[bool], most: int | None = None) -> list[Alert]:
    """Return the matching alerts, newest first."""
    query = _ALERTS.where(*conditions)
    if most:
        query = query.order_by(alerts.c.id.desc()).limit(most)
    rows = db.execute(query)
    return sorted((Alert(*row) for row in rows), key=lambda alert: -alert.id)


def due(db: Connection, now: int, *, hurry: bool = False) -> list[Alert]:
    """Return the alerts that are to be sent, oldest first. A `hurry` leaves summaries and reminders be."""
    is_due = alerts.c.due_at <= now
    if hurry:
        is_ordinary = (alerts.c.deferred == false()) & (alerts.c.summary == 0)
        is_due |= alerts.c.due_at.is_not(None) & (is_ordinary | (alerts.c.attempts > 0))
    return _fetch(db, is_due)[::-1]


def by_ids(db: Connection, ids: Sequence[int]) -> list[Alert]:
    """Return those that exist, oldest first."""
    return [alert for part in chunks(sorted(ids)) for alert in _fetch(db, alerts.c.id.in_(part))[::-1]]


def compared_in_series_of(db: Connection, alert: Alert) -> list[Alert]:
    """Return the latest alerts of its series, rule and channel that have a signature, newest first."""
    return _fetch(db, _in_series_of(alert), alerts.c.signature.is_not(None), most=_SERIES_READ)


def told_in_series_before(db: Connection, alert: Alert) -> list[Alert]:
    """Return the latest earlier alerts of its series, rule and channel that were sent, newest first."""
    was_told = alerts.c.sent_at.is_not(None) & (alerts.c.id < alert.id)
    return _fetch(db, _in_series_of(alert), was_told, most=_SERIES_READ)


def failing_in_series_of(db: Connection, alert: Alert) -> list[int]:
    """Return the ids of the instances whose failures its series has had so far, and that are still failed."""
    query = select(instances.c.id).where(
        _in_series_of(alert),
        alerts.c.event == Event.FAILED,
        alerts.c.id <= alert.id,
        instances.c.id == alerts.c.instance_id,
        instances.c.status.in_([Status.FAILED, Status.ABNORMAL]),
    )
    return list(db.scalars(query.distinct()))


def failing_in_outage_of(db: Connection, alert: Alert, *, since: int) -> list[int]:
    """Return the ids of the instances that its outage has failed, and that are still failed."""
    query = select(instances.c.id).where(
        alerts.c.raised_at > since,
        alerts.c.channel == alert.channel,
        alerts.c.outage == alert.outage,
        alerts.c.event == Event.FAILED,
        instances.c.id == alerts.c.instance_id,
        instances.c.status.in_([Status.FAILED, Status.ABNORMAL]),
    )
    return list(db.scalars(query.distinct()))


def _in_series_of(alert: Alert) -> ColumnElement[bool]:
    same_way = (alerts.c.rule == alert.rule) & (alerts.c.channel == alert.channel)
    return (alerts.c.series == alert.series) & same_way


def last_in_series(db: Connection, series: str) -> Alert | None:
    return next(iter(_fetch(db, alerts.c.series == series, most=1)), None)


def failed_since_recovery(db: Connection, series: str) -> set[int]:
    """Return the instances whose failures were raised after the last recovery of the series."""
    recovered = select(func.max(alerts.c.id)).where(
        alerts.c.series == series, alerts.c.event == Event.RECOVERED
    )
    query = select(alerts.c.instance_id).where(
        alerts.c.series == series, alerts.c.event == Event.FAILED, alerts.c.id > (db.scalar(recovered) or 0)
    )
    return set(db.scalars(query))


def gathering_before(db: Connection, recovery: Alert) -> Alert | None:
    """Return the latest earlier failure of its series that may be waiting for others of its outage."""
    is_unsent_failure = (alerts.c.event == Event.FAILED) & alerts.c.due_at.is_not(None)
    is_earlier = _in_series_of(recovery) & (alerts.c.id < recovery.id)
    return next(iter(_fetch(db, is_earlier, is_unsent_failure, _IS_GATHERING, most=1)), None)


def has_told_failure_after(db: Connection, recovery: Alert) -> bool:
    is_told_failure = (alerts.c.event == Event.FAILED) & alerts.c.sent_at.is_not(None)
    return bool(_fetch(db, _in_series_of(recovery), alerts.c.id > recovery.id, is_told_failure, most=1))


def has_recovery_since(db: Connection, series: str, since: int) -> bool:
    is_recovery = (alerts.c.series == series) & (alerts.c.event == Event.RECOVERED)
    return bool(_fetch(db, is_recovery, alerts.c.raised_at > since, most=1))


def told_of_same_outage(db: Connection, alert: Alert, *, since: int) -> list[Alert]:
    """Return what its channel was sent of its outage and event, without reminders."""
    is_alike = (alerts.c.outage == alert.outage) & (alerts.c.event == alert.event) & (alerts.c.repeat == 0)
    return _fetch(db, alerts.c.sent_at > since, alerts.c.channel == alert.channel, is_alike)


def sharing_key(db: Connection, key: str) -> list[Alert]:
    return _fetch(db, alerts.c.shared_key == key)


def sent_since(db: Connection, channel: str, since: int) -> list[Alert]:
    return _fetch(db, alerts.c.sent_at > since, alerts.c.channel == channel)


def about(db: Connection, instance_id: int) -> list[Alert]:
    return _fetch(db, alerts.c.instance_id == instance_id)


def alerted(db: Connection, ids: Sequence[int], since: int, until: int) -> set[int]:
    query = select(alerts.c.instance_id).where(
        alerts.c.raised_at.between(since, until), alerts.c.state != Delivery.DROPPED
    )
    return {key for part in chunks(ids) for key in db.scalars(query.where(alerts.c.instance_id.in_(part)))}


def within(projects: Sequence[str]) -> list[ColumnElement[bool]]:
    if not projects:
        return []
    inside = select(instances.c.id).where(
        instances.c.id == alerts.c.instance_id, instances.c.job_id == jobs.c.id, jobs.c.project.in_(projects)
    )
    return [inside.exists()]


def newest(db: Connection, projects: Sequence[str], most: int | None) -> list[Alert]:
    return _fetch(db, *within(projects), most=most)


def on_each_channel(db: Connection, alert_id: int, projects: Sequence[str]) -> list[Alert]:
    """Return the alert, and then those that its event raised for the other channels of its rule."""
    found = _fetch(db, alerts.c.id == alert_id, *within(projects))
    if not found:
        return []
    alike = [alerts.c[name] == getattr(found[0], name) for name in ("subject", "rule", "event", "repeat")]
    return found + _fetch(db, alerts.c.id != alert_id, *alike, *within(projects))[::-1]


def add_text(db: Connection, text: str) -> int:
    return insert_one(db, alert_texts, {"text": text})


def text_sent(db: Connection, alert: Alert) -> str | None:
    text: str | None = db.scalar(select(alert_texts.c.text).where(alert_texts.c.id == alert.text_id))
    return text


def given_up(db: Connection, projects: Sequence[str]) -> list[Alert]:
    return _fetch(db, alerts.c.state == Delivery.GIVEN_UP, *within(projects))


def unsent(db: Connection, projects: Sequence[str] = ()) -> list[Alert]:
    """Return the alerts that are still to be sent or tried again, newest first."""
    return _fetch(db, alerts.c.due_at.is_not(None), *within(projects))


def count_undelivered(db: Connection, now: int) -> int:
    is_summary = (alerts.c.summary > 0) & (alerts.c.attempts == 0)
    is_held = (is_summary | _IS_GATHERING) & (alerts.c.due_at > now)
    query = select(func.count()).where(alerts.c.due_at.is_not(None), alerts.c.raised_at <= now, ~is_held)
    return int(db.scalar(query) or 0)


class AlertChanges(TypedDict, total=False):
    instance_id: int | None
    run: int | None
    state: Delivery
    due_at: int | None
    deferred: bool
    attempts: int
    error: str | None


def update(db: Connection, changed: Sequence[Alert], **changes: Unpack[AlertChanges]) -> None:
    if changed:
        recording.keep(db, alerts, (alert.instance_id for alert in changed if alert.instance_id))
        db.execute(update_by_id(alerts), [{"key": alert.id, **changes} for alert in changed])


def remind_again(db: Connection, due_at_by_id: Mapping[int, int]) -> None:
    """Make these reminders due as they once were, unless they have been sent."""
    if rows := [
        {"key": key, "due_at": due_at, "state": Delivery.PENDING} for key, due_at in due_at_by_id.items()
    ]:
        db.execute(update_by_id(alerts).where(alerts.c.sent_at.is_(None)), rows)


def save(db: Connection, changed: Sequence[Alert]) -> None:
    """Write these alerts as they are now."""
    if changed:
        db.execute(update_by_id(alerts), [{"key": alert.id, **values_of(alert)} for alert in changed])


def delete(db: Connection, unwanted: Sequence[Alert]) -> None:
    for part in chunks([alert.id for alert in unwanted]):
        db.execute(alerts.delete().where(alerts.c.id.in_(part)))
