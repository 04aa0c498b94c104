"""What is amiss with the home itself: it would hold up all work, or keep people from hearing of a failure."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from batchdeck.home.secrets import url_of
from batchdeck.home.secrets_file import read_secrets_file
from batchdeck.model.alerts import Alert
from batchdeck.model.backfills import GONE_WRONG
from batchdeck.model.coverage import WAYS, Way, tells_of_failure, ways_of
from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.silence import SILENT_ENGINE
from batchdeck.model.text import count, first_few, one_line
from batchdeck.model.triggers import MOST_WAITING, FileTrigger
from batchdeck.model.words import Word
from batchdeck.operations.changes.given_up import DismissAlerts, ResendAlerts
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.planned import commands_to_settle
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets, visible_planned
from batchdeck.operations.queries.backlogs import full_jobs, ways_to_drain
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.floods import floods
from batchdeck.operations.queries.rows import row_of
from batchdeck.operations.queries.stalls import stall
from batchdeck.scheduling.alerts import job_ids_under
from batchdeck.scheduling.presence import engine_is_running, standbys_of
from batchdeck.store import alerts, decisions, file_watches, jobs
from batchdeck.store.filters import job_conditions
from batchdeck.store.transactions import Tx
from batchdeck.waits.passwords import without_secrets

_MOST_FLAWS = 3  # `check` lists them all
_MOST_FLOODS = 3
_MOST_PLANNED = 3


class TroubleKind(Word):
    GIVEN_UP = "alerts_given_up"
    SECRETS = "secrets"
    NO_RULE = "no_rule"
    CHANNEL = "channel"
    STANDBY = "standby"
    STORING = "storing"
    STALL = "stall"
    FLOOD = "log_fills_disk"
    BACKLOG = "trigger_backlog"
    UNLISTED = "trigger_cannot_list"
    PLANNED = "planned_backfill"


@record
class Trouble:
    kind: TroubleKind
    message: str
    commands: Sequence[str] = ()  # each would clear it

    @property
    def is_about_given_up_alerts(self) -> bool:
        return self.kind == TroubleKind.GIVEN_UP

    def to_json(self) -> dict[str, Any]:
        return {"code": self.kind, "message": self.message, "commands": list(self.commands)}


def troubles(context: Context, *, brief: bool = False) -> list[Trouble]:
    """Return stalls, floods, backlogs, the alerts given up, what standbys lack, and flaws of secrets.env.

    With `brief`, all planned backfills are one trouble, so that they crowd no other off a screen.
    """
    with context.reading() as tx:
        found = [*_stalls(tx), *_floods(tx), *_backlogs(tx), *_given_up(tx)]
        found += _unlisted_folders(tx)
        found += _planned_gone_wrong(tx, brief=brief)
        found += _being_stored(tx)
        sees_whole_home = not tx.actor.projects
        if sees_whole_home:
            found += _unready_standbys(tx)
    if sees_whole_home:
        flaws = read_secrets_file(context.home).flaws
        found += [Trouble(TroubleKind.SECRETS, str(flaw)) for flaw in flaws[:_MOST_FLAWS]]
    return found


def engine_troubles(context: Context) -> list[Trouble]:
    """Return what `status` and the header say of the engine in their own words."""
    state = pulse(context)
    found = []
    if state.is_unheard:
        found.append(Trouble(TroubleKind.STALL, f"The engine is silent: {state.unheard_words}"))
    elif state.silent:
        found.append(Trouble(TroubleKind.STALL, SILENT_ENGINE))
    if state.trouble:
        found.append(Trouble(TroubleKind.STALL, state.trouble))
    return found


def _stalls(tx: Tx) -> Iterator[Trouble]:
    message = stall(tx)
    if message:
        yield Trouble(TroubleKind.STALL, message)


def _floods(tx: Tx) -> Iterator[Trouble]:
    for flood in floods(tx)[:_MOST_FLOODS]:
        name = row_of(tx, flood.instance).name
        commands = []
        if not tx.actor.at_gate:
            commands.append(shlex.join(["truncate", "-s", "0", str(flood.path)]))
        if not flood.attempt.ended_at:
            commands.append(Stop(Targets.of([flood.instance.id])).command())
        message = f"The log of {name}, node {flood.attempt.node}, is filling the disk: {flood.figures}."
        yield Trouble(TroubleKind.FLOOD, message, commands)


def _backlogs(tx: Tx) -> Iterator[Trouble]:
    for job in full_jobs(tx):
        message = f"{job.name} takes no more events: {MOST_WAITING:,} triggered instances wait."
        yield Trouble(TroubleKind.BACKLOG, message, ways_to_drain(tx, job))


def _unlisted_folders(tx: Tx) -> Iterator[Trouble]:
    for watch in file_watches.all_watches(tx.db):
        if not watch.error:
            continue
        job = tx.job(watch.job_id)
        trigger = tx.definition(job).trigger
        if isinstance(trigger, FileTrigger) and job.takes_events and tx.actor.sees(job.project):
            glob = without_secrets(tx.home, trigger.file, trigger.file)
            yield Trouble(TroubleKind.UNLISTED, f"{job.name} cannot list {glob}: {watch.error}.")


def _planned_gone_wrong(tx: Tx, *, brief: bool) -> Iterator[Trouble]:
    """Yield the planned backfills whose slots have no instance that could be a problem."""
    firings = visible_planned(tx, GONE_WRONG)
    if brief and len(firings) > 1:
        message = f"{len(firings):,} planned backfills failed or are partial; see Planned, under Backfills."
        yield Trouble(TroubleKind.PLANNED, message)
        return
    for firing in firings[:_MOST_PLANNED]:
        message = f"{firing.mishap}. {one_line(firing.cause)}"
        yield Trouble(TroubleKind.PLANNED, message, commands_to_settle(firing))
    others = firings[_MOST_PLANNED:]
    if others:
        message = f"The same goes for {count(len(others), 'earlier planned backfill')}."
        yield Trouble(TroubleKind.PLANNED, message, ["batchdeck backfill planned list status:failed,partial"])


def _unready_standbys(tx: Tx) -> Iterator[Trouble]:
    for standby in standbys_of(tx):
        if standby.lacks:
            message = f"The standby at {standby.location} lacks {first_few(standby.lacks)}."
            yield Trouble(TroubleKind.STANDBY, message)


def _being_stored(tx: Tx) -> Iterator[Trouble]:
    """Yield a trouble while lists show only a part of what a large request does."""
    decision = decisions.find_open(tx.db)
    if decision is None:
        return
    message = decision.words
    if not tx.actor.sees_commands_of(decision.requested_by):
        message = "A large request is being stored"
    if engine_is_running(tx):
        yield Trouble(TroubleKind.STORING, f"{message}; its instances start once all of it is.")
    else:
        yield Trouble(TroubleKind.STORING, f"{message}; the next engine finishes that.", ["batchdeck serve"])


def _given_up(tx: Tx) -> Iterator[Trouble]:
    by_channel: dict[str, list[Alert]] = {}
    for alert in alerts.given_up(tx.db, tx.actor.projects):
        by_channel.setdefault(alert.channel, []).append(alert)
    for channel, its_alerts in by_channel.items():
        newest = its_alerts[0]
        whom = channel
        if all(alert.reached for alert in its_alerts):
            whom = f"some recipients of {channel}"
        message = f"Given up: {count(len(its_alerts), 'alert')} to {whom}. {one_line(newest.error or '')}"
        commands = [DismissAlerts((channel,)).command()]
        if channel in tx.settings.channels:
            commands.insert(0, ResendAlerts((channel,)).command())
        yield Trouble(TroubleKind.GIVEN_UP, message, commands)


def gaps_in_rules(context: Context) -> list[Trouble]:
    """Return a trouble if there are jobs of whose failure no rule would tell anyone."""
    with context.reading() as tx:
        present = [job for job in jobs.matching(tx.db, *job_conditions((), tx.actor)) if not job.removed]
        told = {way: _job_ids_told_of(tx, way) for way in WAYS}
        untold = [job.name for job in present if _is_untold(tx, job, told)]
    if not untold:
        return []
    which = f" of {first_few(untold)}" if len(untold) < len(present) else ""
    message = f"No rule would tell anyone of a failure{which}; add one to `alerts`, or with `notify add`."
    return [Trouble(TroubleKind.NO_RULE, message)]


def _job_ids_told_of(tx: Tx, way: Way) -> set[int]:
    told = {
        job_id
        for job_id, rules in tx.notifications().items()
        if any(tells_of_failure(rule, way) for rule in rules)
    }
    for rule in tx.settings.alerts:
        if tells_of_failure(rule, way):
            told |= job_ids_under(tx, rule)
    return told


def _is_untold(tx: Tx, job: JobRecord, told: Mapping[Way, set[int]]) -> bool:
    unheard = {way for way in WAYS if job.id not in told[way]}
    if len(unheard) in (0, len(WAYS)):  # most jobs, whose definitions are then left unread
        return bool(unheard)
    return not unheard.isdisjoint(ways_of(tx.definition(job)))


def failing_channels(context: Context) -> list[Trouble]:
    """Return a trouble for each channel whose alerts are being retried, or whose secret is not set."""
    with context.reading() as tx:
        unsent = alerts.unsent(tx.db, tx.actor.projects)
        errors = {alert.channel: alert.error or "" for alert in reversed(unsent) if alert.attempts}
        # A running engine may have the secret in its own environment.
        if not tx.actor.projects and not engine_is_running(tx):
            errors |= _unusable_secrets(tx)
    return [
        Trouble(TroubleKind.CHANNEL, f"Alerts do not get through to {channel}. {one_line(error)}")
        for channel, error in errors.items()
    ]


def _unusable_secrets(tx: Tx) -> dict[str, str]:
    errors = {}
    for channel, address in tx.settings.channels.items():
        try:
            url_of(tx.home, address)
        except InvalidInput as error:
            errors[channel] = str(error)
    return errors
