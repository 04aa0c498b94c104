"""Raising alerts into the outbox, in the transaction that gives cause for them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from batchdeck.model.alerts import UPS_AND_DOWNS, Alert, AlertRule, Delivery, Event
from batchdeck.model.backfills import GONE_WRONG, Planned
from batchdeck.model.filters import JOB_KEYS, WORD, parse_filter
from batchdeck.model.instances import SUCCESSFUL, BlockerKind, Instance, Kind, Status
from batchdeck.model.people import Actor
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.promises import Promise
from batchdeck.model.times import ONE_DAY, SECOND, at_wall_clock
from batchdeck.scheduling.families import ancestors_of
from batchdeck.scheduling.teardowns import has_failed_teardown
from batchdeck.store import alerts, backfills, history, instances, jobs, listing, nodes, triggers
from batchdeck.store.filters import Viewpoint, instance_conditions, job_conditions
from batchdeck.store.transactions import Tx

TIMED = (Event.SLOW, Event.OVERRUN, Event.UNFINISHED)
_BROKEN = (Status.FAILED, Status.ABNORMAL)
_GRACE = 5 * SECOND  # in which `run --wait` takes back the alerts about what it has shown
_FIRING = "planned backfill "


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


def job_ids_under(tx: Tx, rule: AlertRule) -> set[int]:
    """Return the jobs that a rule's `where` lets through, for at least some of their instances."""
    terms = [term for term in parse_filter(rule.where) if term.key in (WORD, *JOB_KEYS)]
    return set(jobs.ids_matching(tx.db, *job_conditions(terms, Actor(""))))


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


def once_per_channel(drafted: Iterable[Alert]) -> list[Alert]:
    """Return the first alert for each channel, preferring one that quiet hours do not defer."""
    by_channel: dict[str, Alert] = {}
    for alert in drafted:
        earlier = by_channel.get(alert.channel)
        if earlier is None or (earlier.deferred and not alert.deferred):
            by_channel[alert.channel] = alert
    return list(by_channel.values())


def _about(tx: Tx, rule: AlertRule, event: Event, instance: Instance) -> Iterator[Alert]:
    subject = f"{instance.id}/{instance.run.number}"
    if event == Event.FAILED:  # a run can be suspended more than once
        subject += f"/{instance.status}/{tx.now}"
    series = series_of(instance)
    if event not in UPS_AND_DOWNS:
        series += f"/{event}"
    for alert in drafts(tx, rule, event, subject, instance):
        yield replace(alert, series=series)


def series_of(instance: Instance) -> str:
    """Return the name that the failures and recoveries of its job and kind share."""
    return f"{instance.job_id}/{instance.kind}"


def after_move(tx: Tx, moved: Sequence[Instance]) -> None:
    """Raise the alerts that the new statuses of these instances call for."""
    if not tx.settings.alerts and not tx.notifications():
        return
    raised: list[Alert] = []
    for instance in moved:
        if _may_be_news(instance):
            raised += _alerts_for(tx, instance)
    alerts.add_once(tx.db, raised)
    raise_withheld_recoveries(tx, list(filter(_was_closed_by_a_person, moved)))


def _was_closed_by_a_person(instance: Instance) -> bool:
    is_stopped_rerun = instance.status == Status.CANCELED and instance.run.number > 1
    return is_stopped_rerun or instance.status == Status.FORCED_SUCCESS


def raise_withheld_recoveries(tx: Tx, closed: Sequence[Instance]) -> None:
    """Raise the recovery of an event that succeeded while these, its job's last failures, were open."""
    events = {series_of(instance): instance for instance in closed if instance.kind == Kind.TRIGGERED}
    for series, event in events.items():
        if triggers.has_open_failure(tx.db, event.job_id, tx.now):
            continue
        failed = instances.by_ids(tx.db, alerts.failed_since_recovery(tx.db, series))
        mended = [other for other in failed if other.status in (Status.SUCCESS, Status.FAILURE_IGNORED)]
        if mended:
            latest = max(mended, key=lambda other: other.run.ended_at or 0)
            raised = _alerts_for(tx, latest)
            alerts.add_once(tx.db, [alert for alert in raised if alert.event == Event.RECOVERED])


def _may_be_news(instance: Instance) -> bool:
    has_come_to_rest = instance.finished or instance.status == Status.ABNORMAL
    return not instance.dry_run and (has_come_to_rest or instance.waiting_for == BlockerKind.CONFIRM)


def _alerts_for(tx: Tx, instance: Instance) -> list[Alert]:
    ancestors = ancestors_of(tx, instance)
    origin = ancestors[-1] if ancestors else instance
    if not _is_unattended(tx, origin) and not _has_left_something_up(tx, instance, origin):
        return []
    raised: list[Alert] = []
    for event in _events(tx, instance, origin):
        for rule in _rules_to_tell(tx, event, instance, ancestors):
            raised += _about(tx, rule, event, instance)
    if origin.kind == Kind.MANUAL:
        return [replace(alert, due_at=max(alert.due_at or 0, tx.now + _GRACE)) for alert in raised]
    return raised


def _has_left_something_up(tx: Tx, instance: Instance, origin: Instance) -> bool:
    """Say whether its teardown has failed. That is news in a backfill or a rerun too, but not in a test."""
    return instance.status in _BROKEN and origin.kind != Kind.TEST and has_failed_teardown(tx, instance)


def _is_unattended(tx: Tx, origin: Instance) -> bool:
    """Say whether no one can be assumed to watch it. People watch their own tests and backfills."""
    if origin.backfill_id:
        return backfills.was_planned(tx.db, origin.backfill_id)
    return origin.kind in (Kind.SCHEDULED, Kind.TRIGGERED, Kind.MANUAL)


def _rules_to_tell(
    tx: Tx, event: Event, instance: Instance, ancestors: Sequence[Instance]
) -> list[AlertRule]:
    """Return the rules that hear of the event. A subjob's trouble is also that of the runs above it."""
    own = _rules_that_hear(tx, event, instance)
    if instance.finished:  # the rules of those that fail in turn hear of it then
        failing = _failing_with(tx, instance, ancestors)
        later = [rule for ancestor in failing for rule in _rules_that_hear(tx, event, ancestor)]
        return [rule for rule in own if rule not in later]
    above = [rule for ancestor in ancestors for rule in _rules_that_hear(tx, event, ancestor)]
    return list(dict.fromkeys([*own, *above]))


def _failing_with(tx: Tx, instance: Instance, ancestors: Sequence[Instance]) -> Iterator[Instance]:
    """Yield the runs above a subjob that its failure reaches: those below the first that ignores it."""
    child = instance
    for parent in ancestors:
        if _ignores_failure_of(tx, parent, child):
            return
        yield parent
        child = parent


def _ignores_failure_of(tx: Tx, parent: Instance, child: Instance) -> bool:
    callers = {state.name for state in nodes.states(tx.db, parent.id) if state.child_id == child.id}
    graph = tx.graph_of(parent)
    return any(node.name in callers and node.on_failure == OnNodeFailure.IGNORE for node in graph.nodes)


def _rules_that_hear(tx: Tx, event: Event, instance: Instance) -> list[AlertRule]:
    """Return the rules for the event. A recovery also ends the summaries of a rule for failures alone."""
    rules = rules_for(tx, instance, event)
    if event == Event.RECOVERED:
        rules += [rule for rule in rules_for(tx, instance, Event.FAILED) if rule not in rules]
    return rules


def _events(tx: Tx, instance: Instance, origin: Instance) -> Iterator[Event]:
    """Yield the events that its new status means. A rerun's failure counts only if it holds up due work.

    `origin` is the instance itself, or the topmost run above a subjob.
    """
    is_stuck_subjob = instance.kind == Kind.SUBJOB and not instance.finished
    is_first = _counts_as_first_run(tx, origin)
    is_automatic = is_first and instance.kind in (Kind.SCHEDULED, Kind.TRIGGERED)
    is_news = is_first or is_stuck_subjob or _has_left_something_up(tx, instance, origin)
    if instance.status in _BROKEN:
        if is_news or listing.holds_up_due_work(tx.db, origin.id, tx.now):
            yield Event.FAILED
    elif instance.status in (Status.SUCCESS, Status.FAILURE_IGNORED):
        if is_automatic:
            yield Event.SUCCESS
        if _has_recovered(tx, instance):
            yield Event.RECOVERED
    elif instance.status == Status.CANCELED and instance.is_automatic:  # not each time that it is given up
        yield Event.CANCELED
    elif instance.waiting_for == BlockerKind.CONFIRM and is_news and not _has_asked_before(tx, instance):
        yield Event.CONFIRM


def _has_asked_before(tx: Tx, instance: Instance) -> bool:
    """Say whether one that was brought back had waited to be confirmed in an earlier run."""
    if instance.run.number == 1 or instance.kind == Kind.SUBJOB:
        return False
    earlier = (past for past in history.events_of(tx.db, instance.id) if past.run < instance.run.number)
    return any(past.waiting_for == BlockerKind.CONFIRM for past in earlier)


def _counts_as_first_run(tx: Tx, instance: Instance) -> bool:
    """Say whether it is a first run, or the rerun of a slot or an event that had never started."""
    return instance.run.number == 1 or history.is_first_execution(tx.db, instance)


def _has_recovered(tx: Tx, instance: Instance) -> bool:
    """Say whether its success ends a failure. Off the schedule, only one that was alerted counts."""
    if instance.kind == Kind.SCHEDULED:
        return _was_broken(tx, instance)
    if instance.kind == Kind.TRIGGERED:  # its job has recovered once every failed event has
        was_broken = any(event.status in _BROKEN for event in _since_last_success(tx, instance))
        return was_broken and not triggers.has_open_failure(tx.db, instance.job_id, tx.now)
    if instance.kind == Kind.BACKFILL:  # one date's success says nothing of the others
        earlier = next(iter(alerts.about(tx.db, instance.id)), None)
    else:
        earlier = alerts.last_in_series(tx.db, series_of(instance))
    return earlier is not None and earlier.event == Event.FAILED


def after_failed_firing(tx: Tx, firing: Planned) -> None:
    """Raise a failure for a planned backfill that lacks all its instances, or some of them."""
    raised: list[Alert] = []
    for rule in _rules_of_job(tx, firing.job_id):
        if Event.FAILED in rule.on and firing.job_id in job_ids_under(tx, rule):
            raised += drafts(tx, rule, Event.FAILED, f"{_FIRING}{firing.id}/{tx.now}", None)
    alerts.add_once(tx.db, raised)


def failed_firing(tx: Tx, alert: Alert) -> Planned | None:
    """Return the planned backfill that an alert of `after_failed_firing` is about, until it is dealt with."""
    planned_id, _, _ = alert.subject.removeprefix(_FIRING).partition("/")
    firing = backfills.find_planned(tx.db, int(planned_id))
    if firing and firing.status in GONE_WRONG:
        return firing
    return None


def _since_last_success(tx: Tx, instance: Instance) -> Iterator[history.Event]:
    """Yield the events before its present one, newest first, as far back as an earlier success."""
    earlier = reversed(history.events_of(tx.db, instance.id)[:-1])
    return takewhile(lambda event: event.status not in SUCCESSFUL, earlier)


def _was_broken(tx: Tx, instance: Instance) -> bool:
    """Say whether it has failed since its last success. For a first run, the slot before counts too."""
    for event in reversed(history.events_of(tx.db, instance.id)[:-1]):
        if event.status in (*_BROKEN, *SUCCESSFUL):
            return event.status in _BROKEN
    if not _counts_as_first_run(tx, instance):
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
    unscheduled = instances.first_runs_under_way(tx.db, (Kind.TRIGGERED, Kind.MANUAL, Kind.BACKFILL))
    unattended = [instance for instance in unscheduled if _is_unattended(tx, instance)]
    scheduled = instances.due_first_runs(tx.db, statuses, tx.now)
    brought_back = history.due_first_executions(tx.db, statuses, tx.now)
    raised: list[Alert] = []
    for instance in (*scheduled, *brought_back, *unattended):
        for rule in _rules_of_job(tx, instance.job_id):
            for event in rule.on:
                if event in TIMED and _is_timed_news(tx, rule, event, instance):
                    raised += _about(tx, rule, event, instance)
    return raised


def _is_timed_news(tx: Tx, rule: AlertRule, event: Event, instance: Instance) -> bool:
    if not still_holds(tx, rule, event, instance) or not _covers(tx, rule, instance):
        return False
    if event != Event.UNFINISHED or instance.run.number == 1:
        return True
    # Whoever brings a slot back after its deadline knows that it is late.
    events = history.events_of(tx.db, instance.id)
    back_at = next((past.at for past in events if past.run == instance.run.number), tx.now)
    return back_at < deadline_of(tx, instance, rule.by or 0)


def overdue_failures(tx: Tx) -> list[Alert]:
    """Return the alerts for reruns that failed unheard, and have since come to hold up something due."""
    if not any(Event.FAILED in rule.on for rule in all_rules(tx)):
        return []
    raised: list[Alert] = []
    for rerun in listing.reruns_holding_up_due_work(tx.db, _BROKEN, tx.now):
        for instance in _with_failed_subjobs(tx, rerun):
            told = {
                alert.rule
                for alert in alerts.about(tx.db, instance.id)
                if alert.event == Event.FAILED and alert.run == instance.run.number
            }
            raised += [alert for alert in _alerts_for(tx, instance) if alert.rule not in told]
    return raised


def _with_failed_subjobs(tx: Tx, instance: Instance) -> Iterator[Instance]:
    yield instance
    child_ids = [state.child_id for state in nodes.states(tx.db, instance.id) if state.child_id]
    for child in instances.by_ids(tx.db, child_ids):
        if child.status == Status.FAILED:
            yield from _with_failed_subjobs(tx, child)


def still_holds(tx: Tx, rule: AlertRule, event: Event | Promise, instance: Instance) -> bool:
    """Say whether the trouble that an event names goes on. Good news has no end."""
    match event:
        case Event.FAILED:
            is_superseded = instance.kind == Kind.SCHEDULED and not instance.standing
            return instance.status in _BROKEN and not is_superseded
        case Event.CANCELED:
            still_counts = instance.standing or instance.kind == Kind.TRIGGERED
            return instance.status == Status.CANCELED and still_counts
        case Event.CONFIRM:
            return instance.waiting_for == BlockerKind.CONFIRM
        case Event.SLOW:
            return instance.status == Status.RUNNING and instance.is_slow(tx.now)
        case Event.OVERRUN:
            return not instance.finished and (instance.took(tx.now) or 0) > (rule.after or 0)
        case Event.UNFINISHED:
            is_open = instance.kind == Kind.SCHEDULED and not instance.finished
            return is_open and tx.now >= deadline_of(tx, instance, rule.by or 0)
    return True


def deadline_of(tx: Tx, instance: Instance, by: int) -> int:
    """Return the first time that the clock shows `by`, from the slot on."""
    zone = tx.zone_of(instance)
    days = (instance.slot_date, instance.slot_date + ONE_DAY, instance.slot_date + 2 * ONE_DAY)
    moments = (at_wall_clock(day, by, zone) for day in days)
    return next(moment for moment in moments if moment >= instance.slot)


def end_repeats(tx: Tx, acked: Iterable[Instance]) -> None:
    """Drop the reminders that are still to be sent about these instances, and give up their retries."""
    unsent = [alert for instance in acked for alert in alerts.about(tx.db, instance.id) if alert.due_at]
    reminders = [alert for alert in unsent if alert.repeat]
    retries = [alert for alert in unsent if alert.attempts and not alert.repeat]
    alerts.update(tx.db, reminders, state=Delivery.DROPPED, due_at=None)
    alerts.update(tx.db, retries, state=Delivery.GIVEN_UP, due_at=None)


def postpone_repeats(tx: Tx, acked: Iterable[Instance], until: int) -> None:
    """Put off the reminders about these instances that would be sent before that moment."""
    unsent = [alert for instance in acked for alert in alerts.about(tx.db, instance.id) if alert.repeat]
    alerts.update(tx.db, [alert for alert in unsent if alert.due_at and alert.due_at < until], due_at=until)


def unsent_about_ending(tx: Tx, instance: Instance) -> list[Alert]:
    """Return the fresh alerts about how a run ended, or its subjobs."""
    fresh = [alert for alert in alerts.about(tx.db, instance.id) if alert.series and alert.signature is None]
    found = [alert for alert in fresh if alert.event in UPS_AND_DOWNS]
    for child in instances.children(tx.db, instance.id):
        found += unsent_about_ending(tx, child)
    return found
