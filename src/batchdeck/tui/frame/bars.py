"""The lines above and below the panel: the header, notices and the footer."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.text import first_few
from batchdeck.model.times import SECOND, format_duration, local
from batchdeck.tui.actions.action import Offer, key_name
from batchdeck.tui.kit.figures import hint
from batchdeck.tui.kit.spans import Line, Span, clickable, gap, joined, spread, styled, tinted, width_of

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


def header(deck: "Dashboard", width: int) -> Line:
    pulse = deck.pulse
    engine, alarming = _engine(deck)
    used, slots = sum(group.used for group in pulse.groups), sum(group.places for group in pulse.groups)
    workers = len({name for group in pulse.groups for name in group.workers})
    who = f"{pulse.actor.name} ({pulse.actor.role})" if deck.context.at_gate else ""
    name = [Span(" batchdeck", "title"), Span(" · ", "faint"), Span(deck.context.home.root.name, "bold")]
    clock = styled(f"{local(pulse.now, pulse.zone):%H:%M:%S %Z} ")
    extras = [
        styled(who, "quiet") if who else [],
        [Span("places ", "quiet"), Span(f"{used}/{slots}", "warn" if used >= slots else "")],
        [Span("workers ", "quiet"), Span(workers)] if workers else [],
    ]
    while extras and min(width_of(name), 22) + width_of(joined([engine, *extras, clock], "   ")) >= width:
        extras.pop()
    line = spread(name, joined([engine, *extras, clock], "   "), width)
    return tinted(line, "alarm") if alarming else line


def _engine(deck: "Dashboard") -> tuple[Line, bool]:
    pulse, host = deck.pulse, deck.host
    if deck.monitor.outage:
        return styled("✗ no database", "bold"), True
    if not pulse.running:
        if host and (host.starting or host.holds or not deck.has_opened):
            return styled("○ engine: starting", "quiet"), False
        offer = styled("✗ no engine" + (" · S starts one" if host and pulse.deployed else ""), "bold")
        return clickable(offer, partial(deck.page.perform, "start_engine")), True
    # In whole seconds of the clock, so that both change in one redraw.
    age = pulse.now // SECOND - (pulse.heartbeat_at or pulse.now) // SECOND
    ago = format_duration(age * SECOND) if age > 0 else "0s"
    mode = "here" if host and host.holds else pulse.mode
    if pulse.silent:
        return styled(f"✗ engine: {mode}, silent for {ago}", "bold"), True
    return [Span("● ", "good"), Span("engine: ", "quiet"), Span(mode), Span(f", {ago} ago", "quiet")], False


def notices(deck: "Dashboard", width: int) -> list[Line]:
    pulse, monitor = deck.pulse, deck.monitor
    paused = [group.name for group in pulse.groups if group.paused]
    idle = [group.name for group in pulse.groups if group.uses_workers and not group.workers]
    whole = len(paused) == len(pulse.groups)
    found: list[tuple[object, str | None, str | None]] = [
        (monitor.outage, monitor.outage, None),
        (pulse.trouble, pulse.trouble, None),
        (
            paused,
            f"{'The engine' if whole else f'Group {first_few(paused)}'} is paused: no new try starts.",
            None,
        ),
        (idle, f"Group {first_few(idle)} has no worker; start one with `batchdeck worker`.", None),
        (not pulse.deployed, "Nothing is deployed yet.", "deploy"),
        (pulse.deployed and monitor.files_differ, "Job files differ from what is deployed.", "deploy"),
    ]
    lines = [spread(styled(f" ↻ {words()}", "busy"), [], width) for words in deck.chores.values()]
    for _, text, action in (one for one in found if one[0]):
        offered = action and not deck.context.at_gate
        way_out = hint("D", "review and deploy ", partial(deck.page.perform, "deploy")) if offered else []
        lines.append(tinted(spread(styled(f" ▲ {text}"), way_out, width), "notice"))
    return lines[:3]


def footer(offers: Sequence[Offer], width: int) -> Line:
    """As many as fit, by their rank; those of rank 0 always do."""

    def one(offer: Offer) -> Line:
        action = offer.action
        key = action.keys[0]
        line = hint(key if len(key_name(key)) == 1 else key_name(key).lower(), action.label, offer.perform)
        return tinted(line, "off") if offer.reason else line

    ranked = sorted(offers, key=lambda offer: offer.action.rank or 0)
    right = [*joined(one(offer) for offer in ranked if not offer.action.rank), gap()]
    left: list[Line] = []
    for line in (one(offer) for offer in ranked if offer.action.rank):
        if width_of(joined([*left, line, right])) >= width:
            break
        left.append(line)
    return spread([gap(), *joined(left)], right, width)
