"""View 6: each promise, its forecast, and its critical path on a timeline."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from batchdeck.model.filters import WORD, Vocabulary
from batchdeck.model.legs import Leg
from batchdeck.model.promises import Promise
from batchdeck.model.text import elsewhere, first_few
from batchdeck.model.times import format_duration, near
from batchdeck.operations.queries.baselines import BaselineRow, baselines
from batchdeck.operations.queries.listing import rows_by_id
from batchdeck.tui.frame.dates import Dated
from batchdeck.tui.frame.list_pane import ListPane
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.frame.timelines import Scale, status_of
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted, guide, remarks
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, Span, fit, gap, styled, width_of
from batchdeck.tui.statuses import badge, duration, glyph, look_of

_TIMES = 14  # cells for a leg's start and end


def _slack(row: BaselineRow) -> Line:
    if row.slack is None:
        return []
    if row.is_blocked and row.slack > 0:
        return styled(f"{format_duration(row.slack)} left", "warn")
    if row.is_blocked:
        return styled("none", "warn")
    if row.slack < 0:
        return styled(f"{format_duration(-row.slack)} late", "bad")
    if row.slack < row.baseline.margin:
        return styled(format_duration(row.slack), "warn")
    return styled(format_duration(row.slack), "good")


def _margin(row: BaselineRow) -> str:
    return duration(row.baseline.margin or None)


class CriticalPath:
    """From the start of the critical path to its end or the deadline, whichever is later."""

    def __init__(self, row: BaselineRow, now: int) -> None:
        self._row, self._now = row, now
        self._names = max(width_of(styled(leg.step.job)) for leg in row.critical_path) + 3

    def _sizes(self, width: int) -> tuple[int, Scale]:
        """Return the width of the names, and the scale of the bars."""
        names = min(max(self._names, 14), width // 3)
        return names, Scale(self._row.window, max(width - names - _TIMES, 4), self._now, self._row.zone)

    def axis(self, width: int) -> Line:
        names, scale = self._sizes(width)
        return [*fit(styled("critical path", "faint"), names), *scale.axis([self._row.deadline])]

    def leg(self, leg: Leg, width: int) -> Line:
        names, scale = self._sizes(width)
        name = fit([glyph(status_of(leg)), gap(), Span(leg.step.job)], names - 1)
        return [*name, gap(), *scale.path(self._row, [leg]), gap(2), *scale.times_of(leg)]


def baseline_aside(row: BaselineRow) -> Aside:
    baseline = row.baseline
    lines = []
    if row.reason:
        tone = look_of(row.state.value).tone
        if row.state == Promise.MET:  # then a reason casts doubt on it
            tone = "warn"
        reason = styled(row.reason, tone)
        if row.is_blocked:
            reason.append(Span("; the prediction assumes a repair now", "quiet"))
        lines.append(reason)
    texts = [f"promises {first_few(baseline.jobs)}"]
    if baseline.priority is not None:
        texts.append(f"priority {baseline.priority}")
    if baseline.to:
        texts.append(f"tells {first_few(baseline.to)}")
    lines.append(remarks([*texts, elsewhere(row.hidden_legs, "step")]))
    return Aside(dotted(styled(baseline.name, "bold"), badge(row.state.value)), lines)


class BaselinesPane(ListPane[BaselineRow], Dated):
    name = "baselines"
    vocabulary: ClassVar[Vocabulary] = {"name": (), "job": (), "state": tuple(Promise)}
    empty = "No baseline promises anything yet.\nAdd one under `baselines` in batchdeck.yaml, and deploy."
    opens_rows = True
    keeps_gone_rows = False

    def columns(self) -> Sequence[Column]:
        def when(row: BaselineRow, moment: int | None) -> str:
            if moment:
                return near(moment, self.services.pulse.now, row.zone)
            return "unknown"

        return (
            Column("baseline", lambda row: row.baseline.name, "bold", lambda row: row.baseline.name),
            Column("state", lambda row: badge(row.state), order=lambda row: row.state),
            Column("deadline", lambda row: when(row, row.deadline), order=lambda row: row.deadline),
            Column(
                "predicted",
                lambda row: when(row, row.predicted_at),
                "quiet",
                lambda row: row.predicted_at or 0,
            ),
            Column("slack", _slack, order=lambda row: row.slack or 0),
            Column("margin", _margin, "quiet"),
            Column("why", lambda row: row.reason, "quiet", needs=100, most=200),
        )

    def items(self) -> Sequence[BaselineRow]:
        return baselines(self.context, str(self.day))

    def key_of(self, item: BaselineRow) -> Hashable:
        return item.baseline.name

    def fields(self, item: BaselineRow) -> Mapping[str, Any]:
        name = item.baseline.name
        return {WORD: name, "name": name, "job": item.baseline.jobs, "state": item.state}

    def inside(self, item: BaselineRow) -> list[Row]:
        path = item.critical_path
        if not path:
            return []
        name, timeline = item.baseline.name, CriticalPath(item, self.services.pulse.now)
        ids = [leg.step.instance.id for leg in path if leg.step.instance]
        found = {row.id: row for row in rows_by_id(self.context, ids)}
        rows = [Row((name,), item, name, prefix=styled("│ ", "edge"), line=timeline.axis)]
        for leg in path:
            subject: object = item
            if leg.step.instance:
                subject = found.get(leg.step.instance.id, item)
            key = name, leg.step.job, leg.step.slot
            rows.append(
                Row(key, subject, name, prefix=guide(last=leg is path[-1]), line=partial(timeline.leg, leg))
            )
        return rows

    def do_problems(self) -> None:
        self.bar.toggle("state:breached,at_risk")

    def summary(self, width: int) -> Line:
        return self.date_picker()

    def describe(self, subject: Any, width: int, height: int) -> Aside:
        if not isinstance(subject, BaselineRow):
            return super().describe(subject, width, height)
        return baseline_aside(subject)


TABS = {"Baselines": BaselinesPane}
