"""Filtering and paging the lists that only grow: the audit and the alerts."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    and_,
    case,
    func,
    literal,
    or_,
    select,
    true,
    tuple_,
    type_coerce,
)

from batchdeck.model.alerts import Alert, Delivery
from batchdeck.model.filters import WORD, Term, span
from batchdeck.model.paging import Position, Stretch
from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.model.times import earliest, latest
from batchdeck.store import tables
from batchdeck.store.alerts import within
from batchdeck.store.audit import Entry, seen_by
from batchdeck.store.filters import Condition, Viewpoint
from batchdeck.store.rows import select_as
from batchdeck.store.tables import instances, jobs

_entry, _alert = tables.audit.c, tables.alerts.c
_NEWEST_FOR_COMPLETION = 2000
_ALERT_JOB = (
    select(jobs.c.name)
    .where(instances.c.id == _alert.instance_id, jobs.c.id == instances.c.job_id)
    .correlate(tables.alerts)
    .scalar_subquery()
)
_ALERT_STATE = case(  # as `AlertRow.state` has it
    (_alert.state != Delivery.PENDING, type_coerce(_alert.state, Text)),
    (_alert.attempts > 0, "retrying"),
    (_alert.summary > 0, "held"),
    (_alert.deferred, "deferred"),
    else_=Delivery.PENDING.value,
)


@record
class Ledger:
    """The rows of one list that a person may see."""

    rows: Select[*tuple[Any, ...]]
    fields: Mapping[str, ColumnElement[Any]]  # to sort and filter by; `id` and `time` are always among them
    texts: Iterable[ColumnElement[Any]]  # in which a bare word is looked for
    traits: Mapping[str, Condition]  # the values of `is:`

    def stretch(
        self, db: Connection, wanted: Condition, stretch: Stretch
    ) -> list[tuple[Position, tuple[Any, ...]]]:
        """Return the columns of each row in the stretch, with its position."""
        value, key = self.fields[stretch.sort], self.fields["id"]
        order = [key] if value is key else [value, key]
        query = self.rows.add_columns(value.label("sorted_by")).where(wanted)
        if stretch.start:
            here, start = tuple_(*order), tuple_(*map(literal, stretch.start[-len(order) :]))
            query = query.where(here <= start if stretch.descending else here >= start)
        if stretch.descending:
            order = [column.desc() for column in order]
        found = db.execute(query.order_by(*order).limit(stretch.most))
        return [((row[-1], row.id), tuple(row[:-1])) for row in found]

    def count(self, db: Connection, wanted: Condition, most: int) -> int:
        counted = self.rows.with_only_columns(self.fields["id"]).where(wanted).limit(most)
        return db.scalar(select(func.count()).select_from(counted.subquery())) or 0

    def recent_values(self, db: Connection, key: str) -> list[str]:
        newest = self.rows.with_only_columns(self.fields["id"], self.fields[key].label("value")).order_by(
            self.fields["id"].desc()
        )
        values = select(newest.limit(_NEWEST_FOR_COMPLETION).subquery().c.value).distinct()
        return sorted(filter(None, db.scalars(values)))

    def condition(self, terms: Iterable[Term], view: Viewpoint) -> Condition:
        conditions = []
        for term in terms:
            holds = or_(*(self._has(term.key, value, view) for value in term.values))
            conditions.append(~holds if term.negated else holds)
        return and_(true(), *conditions)

    def _has(self, key: str, value: str, view: Viewpoint) -> Condition:
        if key == WORD:
            return or_(*(func.coalesce(text, "").icontains(value, autoescape=True) for text in self.texts))
        if key == "is":
            return self.traits[value]
        if key == "time":
            return _is_in_period(self.fields[key], value, view)
        return func.coalesce(self.fields[key], "") == value


def _is_in_period(moment: ColumnElement[int], period: str, view: Viewpoint) -> Condition:
    first, last = span("time", period, view.zone, view.now)
    bounds = []
    if first is not None:
        bounds.append(moment >= earliest(first, view.zone))
    if last is not None:
        bounds.append(moment <= latest(last, view.zone))
    return and_(*bounds)


def audit_of(actor: Actor) -> Ledger:
    is_mine = _entry.requested_by == actor.name
    # A search must not give away a command line that is not shown.
    is_shown = is_mine if actor.projects else true()
    if actor.at_gate:
        is_shown &= _entry.action != "user add"
    command = case((is_shown, _entry.command), else_=_entry.action)
    return Ledger(
        select_as(Entry, tables.audit).where(seen_by(actor)),
        {"id": _entry.id, "time": _entry.at, "by": _entry.requested_by, "action": _entry.action},
        (_entry.requested_by, command, _entry.summary, _entry.note),
        {"mine": is_mine, "refused": _entry.refused == true(), "undone": _entry.undone == true()},
    )


def alerts_of(actor: Actor) -> Ledger:
    fields: dict[str, ColumnElement[Any]] = {
        "id": _alert.id,
        "time": _alert.raised_at,
        "job": _ALERT_JOB,
        "rule": _alert.rule,
        "channel": _alert.channel,
        "event": type_coerce(_alert.event, Text),
        "state": _ALERT_STATE,
    }
    rows = select_as(Alert, tables.alerts).where(*within(actor.projects))
    about = func.coalesce(_ALERT_JOB, _alert.subject)
    texts = (about, _alert.rule, _alert.channel, fields["event"], _ALERT_STATE)
    return Ledger(rows, fields, texts, {})
