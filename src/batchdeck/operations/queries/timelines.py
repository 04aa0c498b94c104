"""What ran when: the use of the groups, the baselines, and a bar for each instance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from batchdeck.diagnosis.names import name_of
from batchdeck.diagnosis.predictions import Prediction
from batchdeck.model.instances import BlockerKind, Instance
from batchdeck.model.records import record
from batchdeck.model.settings import ResourceGroup
from batchdeck.model.timelines import (
    LONGEST_STRETCH,
    Doing,
    Effort,
    GroupUse,
    Order,
    Phase,
    RunBar,
    Window,
    effort_of,
    last_stretch,
    levels_of,
    phases_under_way,
)
from batchdeck.model.times import DAY, MINUTE, ONE_DAY, YEARS, iso_or_none, local
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches, viewpoint, visible
from batchdeck.operations.queries.baselines import BaselineRow, baseline_rows
from batchdeck.operations.queries.rows import InstanceRow, rows_of, with_predictions
from batchdeck.store import instances, timelines
from batchdeck.store.filters import instance_conditions, without_index
from batchdeck.store.history import Event, RunRecord
from batchdeck.store.timelines import Ran
from batchdeck.store.transactions import Tx

MOST_WAITING = 2000  # listed behind those that ran
_QUEUEING = (BlockerKind.RESOURCES, BlockerKind.LOCK)


@record
class Question:
    window: Window | None = None  # None: the last stretch of work
    filter: str = ""
    order: Order = Order.START
    holding_at: int | None = None  # only the instances that held a place at this moment
    most_waiting: int | None = MOST_WAITING


@record
class Timeline:
    window: Window
    now: int
    zone: str
    groups: Sequence[GroupUse]  # those that were used
    baselines: Sequence[BaselineRow]
    ids: Sequence[int]  # of the instances, in order; `bars` has the rest
    has_more: bool  # whether more were waiting than are listed

    @property
    def critical_ids(self) -> set[int]:
        legs = (leg for baseline in self.baselines for leg in baseline.critical_path)
        return {leg.step.instance.id for leg in legs if leg.step.instance}


@record
class Bar:
    row: InstanceRow
    runs: Sequence[RunBar]  # the present one is last

    def latest_run_in(self, window: Window) -> tuple[RunBar, Effort] | None:
        """Return the run by which the instance is sorted, if one was under way in the window."""
        for run in reversed(self.runs):
            if run.started_at is not None:
                under_way = Window(run.started_at, run.ended_at or self.row.now)
                if window.overlaps(*under_way):
                    return run, effort_of(under_way, run.phases)
        return None

    def to_json(self, zone: str) -> dict[str, Any]:
        usual, prediction = self.row.instance.run.usual, self.row.prediction or Prediction()
        return self.row.to_json() | {
            "usual_seconds": None if usual is None else usual / 1000,
            "predicted_start": iso_or_none(prediction.starts_at, zone),
            "runs": [_run_json(run, zone) for run in self.runs],
        }


def _run_json(run: RunBar, zone: str) -> dict[str, Any]:
    return {
        "run": run.number,
        "status": run.status,
        "started_at": iso_or_none(run.started_at, zone),
        "ended_at": iso_or_none(run.ended_at, zone),
        "phases": [
            {"doing": phase.doing, **period_json(phase.start, phase.end, zone)} for phase in run.phases
        ],
    }


def period_json(start: int, end: int, zone: str) -> dict[str, Any]:
    return {"from": iso_or_none(start, zone), "to": iso_or_none(end, zone)}


def timeline(context: Context, question: Question) -> Timeline:
    with context.reading() as tx:
        window = question.window or _last_stretch(tx)
        if question.holding_at is not None and not window.holds(question.holding_at):
            window = window.centred_on(question.holding_at)
        ids, has_more = _ids_in_order(tx, question, window)
        groups, baselines = _use_of_groups(tx, window), list(_baselines_in(tx, window))
        return Timeline(window, tx.now, tx.settings.timezone, groups, baselines, ids, has_more)


def _last_stretch(tx: Tx) -> Window:
    in_reach = instance_conditions((), viewpoint(tx))
    work = timelines.latest_work(tx.db, in_reach, LONGEST_STRETCH, tx.now)
    return last_stretch(work, tx.now, tx.settings.timezone)


def _ids_in_order(tx: Tx, question: Question, window: Window) -> tuple[list[int], bool]:
    """Return those that ran and then those that only waited, and whether more of these were left out."""
    [matching] = filter_branches(tx, question.filter, everything=True)
    wanted = without_index(matching)  # the window leads, or a project's whole history would be read
    ran = timelines.runs_during(tx.db, wanted, window, tx.now)
    ran.sort(key=lambda run: (run.start, run.instance_id))
    ids = [run.instance_id for run in ran]
    if question.order != Order.START:
        ids = _furthest_first(tx, ran, question.order)
    if question.holding_at is not None:
        holding = {holder.instance_id for holder in timelines.holders(tx.db, question.holding_at, tx.now)}
        return [key for key in dict.fromkeys(ids) if key in holding], False
    waiting = timelines.waiting_during(tx.db, wanted, window, tx.now, question.most_waiting)
    return list(dict.fromkeys([*ids, *waiting])), len(waiting) == question.most_waiting


def _furthest_first(tx: Tx, by_start: Sequence[Ran], order: Order) -> list[int]:
    """Return the instances by the length or the lateness of the latest run of each."""
    latest = {run.instance_id: run for run in by_start}
    tries = timelines.tries_of(tx.db, list(latest), tx.now)

    def measure(instance_id: int) -> int:
        run = latest[instance_id]
        under_way = Window(run.start, run.end)
        effort = effort_of(under_way, phases_under_way(under_way, tries[instance_id]))
        return effort.ran if order == Order.LENGTH else effort.over(run.usual)

    return sorted(latest, key=measure, reverse=True)


def _sizes(tx: Tx, window: Window) -> Mapping[str, list[tuple[int, int]]]:
    """Return by group how many places it had from which moment on. A deploy may have changed that."""
    sizes = defaultdict(list)
    for since, settings in timelines.settings_during(tx.db, window):
        for name, group in settings.resource_groups.items():
            sizes[name].append((since, group.places))
    return defaultdict(lambda: [(window.first, ResourceGroup().places)], sizes)


def _use_of_groups(tx: Tx, window: Window) -> list[GroupUse]:
    held, sizes = timelines.places_held(tx.db, window, tx.now), _sizes(tx, window)
    in_order = dict.fromkeys([*tx.settings.resource_groups, *sorted(held)])
    groups = (GroupUse(name, levels_of(held[name], sizes[name], window)) for name in in_order if name in held)
    return [group for group in groups if group.levels]


def _baselines_in(tx: Tx, window: Window) -> Iterator[BaselineRow]:
    """Yield each baseline on each date on which its critical path or its deadline reaches the window."""
    if not tx.settings.baselines:
        return
    zone = tx.settings.timezone
    longest = max(baseline.by for baseline in tx.settings.baselines) * MINUTE
    day = local(window.first - longest // DAY * DAY, zone).date()
    day = max(day, date(YEARS.start, 1, 1))
    while day <= local(min(window.last, tx.now + DAY), zone).date():
        for row in baseline_rows(tx, day.isoformat()):
            if row.critical_path and window.overlaps(*row.window):
                yield row
        day += ONE_DAY


def bars(context: Context, ids: Sequence[int]) -> dict[int, Bar]:
    """Return the bars of these instances, in that order. Each has a forecast, so ask only for those shown."""
    with context.reading() as tx:
        found = visible(tx, instances.by_ids(tx.db, ids))
        rows = {row.id: row for row in with_predictions(tx, rows_of(tx, found))}
        earlier = timelines.earlier_runs_of(tx.db, ids)
        events, tries = timelines.events_of(tx.db, ids), timelines.tries_of(tx.db, ids, tx.now)

    def run_bar(row: InstanceRow, run: RunRecord) -> RunBar:
        phases = _phases_of_waiting(row.instance, run, events[row.id, run.run], row.now)
        if run.started_at is not None:
            phases += phases_under_way(Window(run.started_at, run.ended_at or row.now), tries[row.id])
        return RunBar(run.run, run.status, run.started_at, run.ended_at, phases)

    def bar(row: InstanceRow) -> Bar:
        return Bar(row, [run_bar(row, run) for run in (*earlier[row.id], RunRecord.of(row.instance))])

    return {key: bar(rows[key]) for key in ids if key in rows}


def _phases_of_waiting(instance: Instance, run: RunRecord, events: Sequence[Event], now: int) -> list[Phase]:
    """Return what a run waited for, from when it was due until it started."""
    due = instance.created_at
    if run.run > 1 and events:
        due = events[0].at
    if not instance.run.ignore_time:
        due = max(due, instance.slot)
    until = run.started_at or run.ended_at or now
    turns = [Phase(Doing.WAITING, due, until)]
    for event in events:
        doing = Doing.QUEUED if event.waiting_for in _QUEUEING else Doing.WAITING
        if doing != turns[-1].doing and event.at < until:
            at = max(event.at, due)
            turns[-1:] = turns[-1]._replace(end=at), Phase(doing, at, until)
    return [phase for phase in turns if phase.end > phase.start]


@record
class Holding:
    """One running node."""

    instance_id: int
    job: str
    instance: str  # its name
    node: str
    since: int


@record
class GroupHolders:
    """Who held the places of a group at one moment."""

    name: str
    places: int
    seen: Sequence[Holding] = ()  # the oldest first
    hidden: int = 0  # in other projects

    @property
    def used(self) -> int:
        return len(self.seen) + self.hidden

    def to_json(self, zone: str) -> dict[str, Any]:
        holders = [
            {"id": one.instance_id, "job": one.job, "node": one.node, "since": iso_or_none(one.since, zone)}
            for one in self.seen
        ]
        return {
            "name": self.name,
            "slots": self.places,
            "used": self.used,
            "holders": holders,
            "in_other_projects": self.hidden,
        }


def holders_at(context: Context, moment: int) -> list[GroupHolders]:
    """Return the groups that were in use at that moment, the fullest first."""
    with context.reading() as tx:
        holders = timelines.holders(tx.db, moment, tx.now)
        ids = dict.fromkeys(holder.instance_id for holder in holders)
        seen = {instance.id: instance for instance in visible(tx, instances.by_ids(tx.db, ids))}
        sizes = _sizes(tx, Window(moment, moment))
        holdings: dict[str, list[Holding]] = {holder.group: [] for holder in holders}
        for group, key, node, since in holders:
            if key in seen:
                job = tx.job(seen[key].job_id).name
                holdings[group].append(Holding(key, job, name_of(tx, seen[key]), node, since))
    used = Counter(holder.group for holder in holders)
    groups = [
        GroupHolders(name, sizes[name][-1][1], shown, used[name] - len(shown))
        for name, shown in holdings.items()
    ]
    return sorted(groups, key=lambda group: (-group.used / max(group.places, 1), group.name))
