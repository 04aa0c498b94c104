"""Notification rules, alerts and baselines."""

from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import Cell, cut, listing, one_more, print_json, properties, say, status
from batchdeck.cli.plans import change
from batchdeck.model.alerts import Event, rule_in_words
from batchdeck.model.errors import InvalidInput
from batchdeck.model.text import count, elsewhere, non_empty
from batchdeck.model.times import format_duration, stamp
from batchdeck.operations.changes import alerts as alerting
from batchdeck.operations.changes.given_up import DismissAlerts, ResendAlerts
from batchdeck.operations.channels import try_channel
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import alerts as alert_queries
from batchdeck.operations.queries import baselines as baseline_queries

app = typer.Typer()
notify = o.group("notify", "Manage notification rules, test channels, and resend alerts.", app)
GivenUp = Annotated[list[str] | None, typer.Argument(metavar="CHANNEL|ID", help="Default: all.")]


@notify.command()
def add(
    on: Annotated[list[str], typer.Option(metavar="EVENTS", help=", ".join(Event))],
    to: Annotated[list[str], typer.Option(metavar="CHANNELS", help="Channels from the settings.")],
    names: o.Jobs = None,
    by: Annotated[str | None, typer.Option(metavar="HH:MM", help="For `unfinished`.")] = None,
    after: Annotated[str | None, typer.Option(metavar="DURATION", help="For `overrun`.")] = None,
    repeat: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Reminders until `ack`.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Between reminders. Default: 30m.")
    ] = None,
    quiet: Annotated[str | None, typer.Option(metavar="HH:MM-HH:MM", help="Hours that defer alerts.")] = None,
    where: o.Where = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Add a rule to jobs."""
    targets = JobTargets(tuple(names or ()), where)
    events = alerting.parse_events(o.several(on))
    request = alerting.AddNotification(targets, events, o.several(to), by, after, repeat, every, quiet)
    change(request, yes, plan_only, note)


@notify.command("list")
def list_rules(limit: o.Limit = 200) -> None:
    """List the rules, those of the settings too."""

    def cells(row: alert_queries.RuleRow) -> list[Cell]:
        return [str(row.id or ""), row.rule.name, row.scope, rule_in_words(row.rule)]

    listing(
        alert_queries.list_rules(invocation.context),
        limit,
        ("id", "name", "for", "rule"),
        cells,
        "There are no rules.",
        wrap=True,
    )


@notify.command()
def remove(
    names: Annotated[list[str], typer.Argument(metavar="ID|JOB")],
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Remove rules that `notify add` made."""
    change(alerting.RemoveNotifications(tuple(names)), yes, plan_only, note)


@notify.command()
@until_output("Sending")
def test(
    channels: Annotated[list[str] | None, typer.Argument(metavar="CHANNEL", help="Default: all.")] = None,
    to: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
    yes: o.NeedlessYes = False,
) -> None:
    """Send a test message, and say whether it was delivered."""
    names = o.several([*(channels or ()), *(to or ())]) or alert_queries.channel_names(invocation.context)
    if not names:
        raise InvalidInput("There are no channels; add one to `channels` in batchdeck.yaml and deploy.")
    failures = {name: try_channel(invocation.context, name) for name in names}
    for name, failure in failures.items():
        if failure:
            say(f"{name}: ", (f"not delivered. {failure}", "red"), stderr=True)
        else:
            say(f"{name}: ", ("delivered.", "green"))
    if invocation.as_json:
        print_json(
            [
                {"channel": name, "delivered": not failure, "error": failure}
                for name, failure in failures.items()
            ]
        )
    raise typer.Exit(any(failures.values()))


@notify.command()
def resend(
    names: GivenUp = None, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None
) -> None:
    """Try again to deliver the alerts that were given up."""
    change(ResendAlerts(tuple(names or ())), yes, plan_only, note)


@notify.command()
def dismiss(
    names: GivenUp = None, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None
) -> None:
    """Clear the alerts that were given up from `triage` and `status`."""
    change(DismissAlerts(tuple(names or ())), yes, plan_only, note)


@app.command()
@until_output("Reading the alerts")
def alerts(
    alert_id: Annotated[
        int | None, typer.Argument(metavar="ID", min=1, max=10**18, help="Show its text, for each channel.")
    ] = None,
    limit: o.Limit = 200,
) -> None:
    """List alerts with their delivery state, newest first, or show the text of one."""
    if alert_id is not None:
        _print_texts(alert_id)
        return

    def cells(row: alert_queries.AlertRow) -> list[Cell]:
        alert = row.alert
        about = f"{row.about} {alert.event}, rule {alert.rule}"
        if alert.repeat:
            about += f", reminder {alert.repeat}"
        if alert.failures:
            about += f", tells of {count(alert.failures, 'more failure')}"
        if alert.error:
            about += f": {alert.error}"
        return [str(alert.id), stamp(alert.raised_at, row.zone), status(row.state), alert.channel, about]

    rows = alert_queries.list_alerts(invocation.context, one_more(limit))
    headings = ("id", "time", "delivery", "channel", "about")
    listing(rows, limit, headings, cells, "There are no alerts.", wrap=True)


def _print_texts(alert_id: int) -> None:
    from batchdeck.alerting.texts import texts_of

    messages = texts_of(invocation.context, alert_id)
    if invocation.as_json:
        print_json([message.to_json() for message in messages])
        return
    for message in messages:
        alert = message.row.alert
        say((f"Alert {alert.id} to {alert.channel}", "bold"), ": ", status(message.row.state))
        say(message.remark)
        if alert.error:
            say((alert.error, "red"))
        for line in message.text.splitlines():
            say(f"  {line}")


@app.command()
@until_output("Forecasting")
def baselines(
    day: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="The slots' date. Default: today.")
    ] = None,
    limit: o.Limit = 200,
) -> None:
    """Predict whether each baseline will be met, and show its critical path."""
    rows = cut(baseline_queries.baselines(invocation.context, day), limit)
    if invocation.as_json:
        print_json([row.to_json() for row in rows])
        return
    if not rows:
        say("There are no baselines; add them to batchdeck.yaml.")
    for row in rows:
        _print_baseline(row)


def _print_baseline(row: baseline_queries.BaselineRow) -> None:
    reason = f": {row.reason}" if row.reason else ""
    say((row.baseline.name, "bold"), " is ", status(row.state.value), reason)
    path = non_empty(elsewhere(row.hidden_legs, "job"), *(leg.step.job for leg in row.critical_path))
    properties(
        [
            ("deadline", f"{stamp(row.deadline, row.zone)}, margin {format_duration(row.baseline.margin)}"),
            ("finish", _predicted_finish(row)),
            ("critical path", " -> ".join(path)),
        ]
    )


def _predicted_finish(row: baseline_queries.BaselineRow) -> str:
    if not row.predicted_at or row.slack is None:
        return ""
    side = "early" if row.slack >= 0 else "late"
    text = f"{stamp(row.predicted_at, row.zone)}, {format_duration(abs(row.slack))} {side}"
    if row.is_blocked:
        text += ", if that is repaired now"
    return text
