"""The outbox of alerts, and the rules that `notify add` made."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, func, select

from batchdeck.model.alerts import Alert, AlertRule, Delivery
from batchdeck.store.rows import chunks, insert_all, insert_one, select_as, update_by_id, values_of
from batchdeck.store.tables import alerts, instances, jobs, notifications

_ALERTS = select_as(Alert, alerts)


@dataclass(frozen=True)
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


def due(db: Connection, now: int, *, backing_off_too: bool = False) -> list[Alert]:
    """Return the alerts that are to be sent, oldest first."""
    is_due = alerts.c.due_at <= now
    if backing_off_too:
        is_due |= alerts.c.due_at.is_not(None) & (alerts.c.attempts > 0)
    return _fetch(db, is_due)[::-1]


def sent_since(db: Connection, channel: str, since: int) -> list[Alert]:
    return _fetch(db, alerts.c.sent_at > since, alerts.c.channel == channel)


def about(db: Connection, instance_id: int) -> list[Alert]:
    return _fetch(db, alerts.c.instance_id == instance_id)


def alerted(db: Connection, ids: Sequence[int], since: int, until: int) -> set[int]:
    query = select(alerts.c.instance_id).where(
        alerts.c.raised_at.between(since, until), alerts.c.state != Delivery.DROPPED
    )
    return {key for part in chunks(ids) for key in db.scalars(query.where(alerts.c.instance_id.in_(part)))}


def newest(db: Connection, projects: Sequence[str], most: int | None) -> list[Alert]:
    if not projects:
        return _fetch(db, most=most)
    inside = select(instances.c.id).where(
        instances.c.id == alerts.c.instance_id, instances.c.job_id == jobs.c.id, jobs.c.project.in_(projects)
    )
    return _fetch(db, inside.exists(), most=most)


def count_undelivered(db: Connection, now: int) -> int:
    return int(
        db.scalar(select(func.count()).where(alerts.c.due_at.is_not(None), alerts.c.raised_at <= now)) or 0
    )


class AlertChanges(TypedDict, total=False):
    state: Delivery
    due_at: int | None
    deferred: bool
    attempts: int
    sent_at: int
    error: str | None


def update(db: Connection, changed: Sequence[Alert], **changes: Unpack[AlertChanges]) -> None:
    if changed:
        db.execute(update_by_id(alerts), [{"key": alert.id, **changes} for alert in changed])
