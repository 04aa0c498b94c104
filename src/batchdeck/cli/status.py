"""`status`."""

from collections.abc import Mapping

import typer

from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, properties, say
from batchdeck.cli.troubles import print_troubles
from batchdeck.model.instances import Status
from batchdeck.model.text import count
from batchdeck.model.times import format_duration
from batchdeck.operations.queries.engine import GroupUse, Pulse, pulse
from batchdeck.operations.queries.listing import counts_of_all_due
from batchdeck.operations.queries.troubles import failing_channels, gaps_in_rules, troubles

app = typer.Typer()


@app.command()
@until_output("Counting")
def status() -> None:
    """Show the engine, counts by status and places in use. Exits 1 if no engine runs."""
    state = pulse(invocation.context)
    by_status = dict(counts_of_all_due(invocation.context).most_common())
    amiss = [
        *troubles(invocation.context),
        *failing_channels(invocation.context),
        *gaps_in_rules(invocation.context),
    ]
    if invocation.as_json:
        print_json(
            state.to_json() | {"counts": by_status, "warnings": [trouble.to_json() for trouble in amiss]}
        )
    else:
        _print_headline(state)
        _print_properties(state, by_status)
        print_troubles(amiss)
    if not state.running or state.silent:
        raise typer.Exit(1)


def _print_headline(state: Pulse) -> None:
    where = f": {state.engine_words}."
    if state.is_unheard:
        say(("The engine is silent", "bold red"), f": {state.unheard_words}")
    elif not state.running and state.elsewhere:
        advice = f"; the last was on {state.elsewhere}. Start one here with `batchdeck serve --takeover`."
        say(("No engine is running", "bold red"), advice)
    elif not state.running:
        say(("No engine is running", "bold red"), "; start one with `batchdeck serve`.")
    elif state.silent:
        say(("The engine is silent", "bold red"), where)
    else:
        say(("The engine is running", "green"), where)


def _print_properties(state: Pulse, by_status: Mapping[Status, int]) -> None:
    pairs = []
    if state.heartbeat_at:
        pairs.append(("heartbeat", f"{format_duration(state.now - state.heartbeat_at)} ago"))
    pairs += [("standby", f"{standby.location}, pid {standby.pid}") for standby in state.standbys]
    if state.trouble:
        pairs.append(("trouble", state.trouble))
    if all(group.paused for group in state.groups):
        pairs.append(("paused", "yes; see `engine resume`"))
    if state.memos:
        pairs.append(("pause note", state.pause_notes))
    pairs += [("hold", f"{hold.name}, {hold.period_in_words(state.now, state.zone)}") for hold in state.holds]
    numbers = ", ".join(f"{number:,} {word}" for word, number in by_status.items())
    pairs.append(("instances", numbers or "none due"))
    pairs += [(f"group {group.name}", _use_of(group)) for group in state.groups]
    properties(pairs)


def _use_of(group: GroupUse) -> str:
    use = f"{group.used}/{group.places} places in use"
    if group.paused:
        use += ", paused"
    if not group.uses_workers:
        return use
    if not group.workers:
        return f"{use}; no worker, so its tries wait (`batchdeck worker --group {group.name}`)"
    return f"{use}; {count(len(group.workers), 'worker')}: {', '.join(group.workers)}"
