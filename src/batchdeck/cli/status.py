"""`status`."""

import typer

from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, properties, say
from batchdeck.model.text import count
from batchdeck.model.times import format_duration
from batchdeck.operations.queries.engine import GroupUse, pulse
from batchdeck.operations.queries.listing import Query, counts

app = typer.Typer()


@app.command()
def status() -> None:
    """Show the engine, counts by status and places in use. Exits 1 if no engine runs."""
    state = pulse(invocation.context)
    by_status = dict(counts(invocation.context, Query(), None).most_common())
    age = format_duration(state.now - state.heartbeat_at) if state.heartbeat_at else None
    if invocation.as_json:
        print_json(state.to_json() | {"counts": by_status})
    else:
        if state.running:
            say(
                (
                    "The engine is silent" if state.silent else "The engine is running",
                    "bold red" if state.silent else "green",
                ),
                f": {state.mode} on {state.host}, pid {state.pid}.",
            )
        else:
            say(("No engine is running", "bold red"), "; start one with `batchdeck serve`.")
        properties(
            [
                ("heartbeat", age and f"{age} ago"),
                ("trouble", state.trouble),
                (
                    "paused",
                    "yes; see `engine resume`" if all(group.paused for group in state.groups) else "",
                ),
                (
                    "instances",
                    ", ".join(f"{number:,} {word}" for word, number in by_status.items()) or "none due",
                ),
                *((f"group {group.name}", _use_of(group)) for group in state.groups),
            ]
        )
    raise typer.Exit(0 if state.running and not state.silent else 1)


def _use_of(group: GroupUse) -> str:
    said = f"{group.used}/{group.places} places in use" + (", paused" if group.paused else "")
    if not group.uses_workers:
        return said
    if not group.workers:
        return f"{said}; no worker, so its tries wait (`batchdeck worker --group {group.name}`)"
    return f"{said}; {count(len(group.workers), 'worker')}: {', '.join(group.workers)}"
