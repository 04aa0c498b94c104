"""Baselines as people see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from batchdeck.diagnosis.forecasts import Outlook, current_outlooks, outlook
from batchdeck.model.forecast import Leg, Promise
from batchdeck.model.instances import Instance
from batchdeck.model.settings import Baseline
from batchdeck.model.times import iso, iso_or_none, local, parse_date
from batchdeck.operations.context import Context
from batchdeck.store.transactions import Tx

_MOST_DATES = 31


@dataclass(frozen=True)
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
        """Between the predicted finish and the deadline."""
        return None if self.predicted_at is None else self.deadline - self.predicted_at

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


def may_see(tx: Tx, baseline: Baseline) -> bool:
    return all(tx.actor.sees(tx.job(name).project) for name in baseline.jobs)


def baselines(context: Context, day: str | None = None) -> list[BaselineRow]:
    """For a date as typed; by default, today."""
    with context.reading() as tx:
        return baseline_rows(tx, day)


def baseline_rows(tx: Tx, day: str | None = None) -> list[BaselineRow]:
    rows = []
    for baseline in tx.settings.baselines:
        if may_see(tx, baseline):
            today = local(tx.now, tx.job(baseline.jobs[0]).zone).date()
            rows.append(_row(tx, outlook(tx, baseline, parse_date(day, today) if day else today)))
    return rows


def _row(tx: Tx, found: Outlook) -> BaselineRow:
    forecast = found.forecast
    path = forecast.critical_path if forecast else []
    seen = [leg for leg in path if tx.actor.sees(tx.job(leg.step.job).project)]
    predicted_at = forecast.predicted_at if forecast else None
    reason = (
        "nothing is scheduled on this date"
        if not forecast
        else ("some jobs have no history" if not predicted_at else "")
    )
    if forecast and forecast.problems:
        step = forecast.problems[0]
        trouble = (
            "stopped" if not step.instance else (step.instance.waiting_for or step.instance.status).value
        )
        trouble = {"running": "slow", "confirm": "unconfirmed", "file": "waiting for a file"}.get(
            trouble, trouble
        )
        reason = (
            f"{step.job if tx.actor.sees(tx.job(step.job).project) else 'a job in another project'} "
            f"is {trouble}"
        )
    elif found.state == Promise.AT_RISK:
        reason = "predicted inside its margin, or later"
    return BaselineRow(
        found.baseline,
        found.day,
        found.zone,
        found.state,
        found.deadline,
        predicted_at,
        seen,
        len(path) - len(seen),
        reason,
        bool(forecast and forecast.problems),
    )


def baselines_at_risk(tx: Tx, causes: Sequence[Instance]) -> dict[int, list[str]]:
    """By instance, the baselines that wait for it and are at risk or breached."""
    found: dict[int, list[str]] = {}
    for one in current_outlooks(tx, sorted({cause.slot_date for cause in causes})[-_MOST_DATES:]):
        if one.state in (Promise.AT_RISK, Promise.BREACHED) and may_see(tx, one.baseline):
            for key in one.instance_ids:
                found[key] = list(dict.fromkeys([*found.get(key, []), one.baseline.name]))
    return found
