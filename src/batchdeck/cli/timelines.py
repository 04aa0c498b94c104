"""`timeline`."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer
from rich.text import Text

from batchdeck.cli import options as o
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import TONES, console, cut, heading, print_json, say, table
from batchdeck.locales import locale_is_utf8
from batchdeck.model.errors import InvalidInput
from batchdeck.model.text import elsewhere
from batchdeck.model.timelines import GroupUse, Order, moment_named, window_named
from batchdeck.model.times import SECOND, format_duration, iso, iso_or_none
from batchdeck.operations.queries import timelines
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.timelines import Bar, GroupHolders, Question, Timeline, period_json

app = typer.Typer()
_STYLES = TONES | {
    "bold": "bold",
    "faint": "dim",
    "edge": "dim",
    "up": "magenta",
    "down": "blue",
    "pill": "reverse",
}


@app.command()
@until_output("Reading the timeline")
def timeline(
    terms: o.Filter = None,
    period: Annotated[
        str | None,
        typer.Option(
            metavar="FROM[..TO]", help="Such as 22:00..06:00, -6h or yesterday. Default: the last work."
        ),
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only what held a place then, such as at 02:10.")
    ] = None,
    sort: Annotated[str, typer.Option(metavar="|".join(Order))] = Order.START.value,
    plain: Annotated[bool, typer.Option("--ascii", help="Draw with plain characters.")] = False,
    limit: o.Limit = 200,
) -> None:
    """Draw what ran when, how full the resource groups were, and what is forecast."""
    invocation.ascii_only |= plain
    context = invocation.context
    present = pulse(context)
    if sort not in [order.value for order in Order]:
        raise InvalidInput(f"--sort is one of {', '.join(Order)}.")
    window = None if period is None else window_named(period, present.zone, present.now)
    moment = None if at is None else moment_named(at, present.zone, present.now)
    if window and moment is not None and not window.holds(moment):
        raise InvalidInput(f"--at {at} is {iso(moment, present.zone)}, which is outside --period {period}.")
    most_waiting = max(limit + 1, timelines.MOST_WAITING) if limit else None
    found = timelines.timeline(
        context, Question(window, " ".join(terms or ()), Order(sort), moment, most_waiting)
    )
    bars = list(timelines.bars(context, cut(found.ids, limit)).values())
    holders = None if moment is None else timelines.holders_at(context, moment)
    if invocation.as_json:
        print_json(_document(found, bars, holders))
        return
    _draw(found, bars, moment)
    if moment is not None:
        _print_holders(holders or [], moment, found.zone)


def _document(found: Timeline, bars: Sequence[Bar], holders: Sequence[GroupHolders] | None) -> dict[str, Any]:
    zone, critical_ids = found.zone, found.critical_ids
    return {
        **period_json(*found.window, zone),
        "now": iso_or_none(found.now, zone),
        "groups": [_group_json(group, zone) for group in found.groups],
        "baselines": [baseline.to_json() for baseline in found.baselines],
        "instances": [bar.to_json(zone) | {"critical": bar.row.id in critical_ids} for bar in bars],
        "places": None if holders is None else [group.to_json(zone) for group in holders],
    }


def _group_json(group: GroupUse, zone: str) -> dict[str, Any]:
    return {
        "name": group.name,
        "full": [period_json(start, end, zone) for start, end in group.full],
        "use": [
            {**period_json(level.start, level.end, zone), "used": level.used, "slots": level.places}
            for level in group.levels
        ],
    }


def _draw(found: Timeline, bars: Sequence[Bar], moment: int | None) -> None:
    # The drawing is the dashboard's, which is slow to import, and which JSON and --help do without.
    from batchdeck.tui.frame.timelines import Picture, legend
    from batchdeck.tui.kit.plain_characters import PlainCharacters
    from batchdeck.tui.statuses import PLAIN

    picture = Picture(found, console().width)
    lines = [*map(picture.group, found.groups), picture.axis("", moment)]
    if moment is None:
        lines += map(picture.baseline, found.baselines)
    lines += map(picture.instance, bars)
    if bars:
        lines += [[], legend(console().width)]
    plain = PlainCharacters(PLAIN, unicode_text=locale_is_utf8())
    say((picture.period(), "bold"))
    for line in lines:
        text = Text()
        for span in line:
            style = " ".join(_STYLES[tone] for tone in span.tone.split())
            text.append(plain.of(span.text) if invocation.ascii_only else span.text, style)
        text.rstrip()
        say(text, wrap=False)
    if not bars:
        say("No such instance ran or waited then.")


def _held_for(length: int) -> str:
    return "just started" if length < SECOND else f"for {format_duration(length)}"


def _print_holders(groups: Sequence[GroupHolders], moment: int, zone: str) -> None:
    for group in groups:
        heading(f"{group.name}: {group.used} of {group.places} places at {iso(moment, zone)}")
        rows = [(one.instance, one.node, _held_for(moment - one.since)) for one in group.seen]
        table(None, rows, indent="  ")
        if group.hidden:
            say(f"  {elsewhere(group.hidden, 'node')}")
