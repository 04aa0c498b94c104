"""Baselines as people see them."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from batchdeck.diagnosis.forecasts import Outlook, may_see, outlook, zone_of
from batchdeck.diagnosis.names import job_as_seen
from batchdeck.diagnosis.steps import pause_in_the_way, trouble_of
from batchdeck.model.legs import Leg
from batchdeck.model.promises import Promise
from batchdeck.model.records import record
from batchdeck.model.settings import Baseline
from batchdeck.model.timelines import Window
from batchdeck.model.times import iso, iso_or_none, local, parse_date
from batchdeck.operations.context import Context
from batchdeck.store.transactions import Tx


@record
class BaselineRow:
    baseline: Baseline
    day: date
    zone: str
    state: Promise
    deadline: int
    predicted_at: int | None
    critical_path: Sequence[Leg]  # first to last
    hidden_legs: int  # in other projects
    reason: str
    is_blocked: bool = False  # the prediction then assumes a repair at this moment

    @property
    def slack(self) -> int | None:
        """Return the time between the predicted finish and the deadline."""
        return None if self.predicted_at is None else self.deadline - self.predicted_at

    @property
    def window(self) -> Window:
        """Return the time that holds the critical path and the deadline."""
        moments = [self.deadline, *(moment for leg in self.critical_path for moment in (leg.start, leg.end))]
        return Window(min(moments), max(moments))

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.baseline.name,
            "date": self.day.isoformat(),
            "state": self.state,
            "deadline": iso(self.deadline, self.zone),
            "predicted_at": iso_or_none(self.predicted_at, self.zone),
            "margin_seconds": self.baseline.margin / 1000,
            "slack_seconds": None if self.slack is None else self.slack / 1000,
            "critical_path": [leg.step.job for leg in self.critical_path],
            "reason": self.reason,
        }


def baselines(context: Context, day: str | None = None) -> list[BaselineRow]:
    """Return how each baseline stands on a date as it was typed, by default today."""
    with context.reading() as tx:
        return baseline_rows(tx, day)


def baseline_rows(tx: Tx, day: str | None = None) -> list[BaselineRow]:
    rows = []
    for baseline in tx.settings.baselines:
        if may_see(tx, baseline):
            today = local(tx.now, zone_of(tx, baseline)).date()
            chosen = parse_date(day, today) if day else today
            rows.append(_row(tx, outlook(tx, baseline, chosen)))
    return rows


def _row(tx: Tx, found: Outlook) -> BaselineRow:
    forecast = found.forecast
    path = forecast.critical_path if forecast else []
    seen = [leg for leg in path if tx.actor.sees(tx.job(leg.step.job).project)]
    return BaselineRow(
        baseline=found.baseline,
        day=found.day,
        zone=found.zone,
        state=found.state,
        deadline=found.deadline,
        predicted_at=forecast.predicted_at if forecast else None,
        critical_path=seen,
        hidden_legs=len(path) - len(seen),
        reason=_reason(tx, found),
        is_blocked=bool(forecast and any(step.next_try_at is None for step in forecast.problems)),
    )


def _reason(tx: Tx, found: Outlook) -> str:
    forecast = found.forecast
    if forecast is None:
        return "nothing is scheduled on this date"
    if forecast.problems:
        step = forecast.problems[0]
        return f"{job_as_seen(tx, step.job)} is {trouble_of(step)}"
    if found.dry_job:
        return f"{found.dry_job} does no work on this date, because of `dry_run: true`"
    if found.paused:
        return f"{job_as_seen(tx, found.paused.job)} {pause_in_the_way(tx, found.paused)}"
    delaying = [leg.hold for leg in forecast.critical_path if leg.hold]
    if found.is_in_danger and delaying:
        return f"delayed by the hold {delaying[0].name}"
    if found.state == Promise.AT_RISK:
        return "predicted inside its margin, or later"
    if found.stale_job:
        return f"{found.stale_job} is stale: its upstream has changed"
    if not forecast.predicted_at:
        return "some jobs have no history"
    return ""
