"""The lines above and below the panel: the header, notices and the footer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from batchdeck.model.text import first_few
from batchdeck.model.times import DAY, SECOND, format_duration, local
from batchdeck.operations.context import Context
from batchdeck.operations.queries.engine import Pulse
from batchdeck.tui.embedding import EngineHost
from batchdeck.tui.kit.chores import Chores
from batchdeck.tui.kit.figures import hint, key_name
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, joined, spread, styled, tinted, width_of
from batchdeck.tui.monitor import Monitor

if TYPE_CHECKING:
    from batchdeck.operations.queries.troubles import Trouble

_MOST_NOTICES = 3
_NAME_KEPT = 22  # cells of the home's name that the header's other parts never push out


class StatusSources(Protocol):
    """What the header and the notices tell of."""

    context: Context
    monitor: Monitor
    chores: Chores
    engine_host: EngineHost | None
    has_opened: bool

    def perform(self, name: str) -> None: ...


class StatusBars:
    def __init__(self, sources: StatusSources) -> None:
        self._sources = sources

    def header(self, width: int) -> Line:
        pulse = self._sources.monitor.pulse
        home = self._sources.context.home.root.name
        name = [Span(" batchdeck", "title"), Span(" · ", "faint"), Span(home, "bold")]
        clock = styled(f"{local(pulse.now, pulse.zone):%H:%M:%S %Z} ")
        engine, alarming = self._engine_state()
        extras = self._extras(pulse)
        room = width - min(width_of(name), _NAME_KEPT)
        while extras and width_of(joined([engine, *extras, clock], "   ")) >= room:
            extras.pop()
        line = spread(name, joined([engine, *extras, clock], "   "), width)
        return tinted(line, "alarm") if alarming else line

    def _extras(self, pulse: Pulse) -> list[Line]:
        """Return the parts of the header that may be left out, the most important first."""
        used = sum(group.used for group in pulse.groups)
        places = sum(group.places for group in pulse.groups)
        workers = {name for group in pulse.groups for name in group.workers}
        extras = []
        if self._sources.context.at_gate:
            extras.append(styled(f"{pulse.actor.name} ({pulse.actor.role})", "quiet"))
        if pulse.standbys:
            extras.append(_standbys(pulse))
        extras.append([Span("places ", "quiet"), Span(f"{used}/{places}", "warn" if used >= places else "")])
        if workers:
            extras.append([Span("workers ", "quiet"), Span(len(workers))])
        return extras

    def _engine_state(self) -> tuple[Line, bool]:
        """Return how the engine is, and whether that is alarming."""
        monitor, host = self._sources.monitor, self._sources.engine_host
        pulse = monitor.pulse
        if monitor.outage:
            return styled("✗ no database", "bold"), True
        if pulse.is_absent:
            if host and (host.is_active or not self._sources.has_opened):
                return styled("○ engine: starting", "quiet"), False
            text = "✗ no engine"
            if host and pulse.deployed:
                text += " · S starts one"
            return clickable(styled(text, "bold"), partial(self._sources.perform, "start_engine")), True
        mode = "here" if host and host.holds else pulse.mode
        ago = _heartbeat_age(pulse)
        if pulse.is_unheard:
            return styled(f"✗ engine: on {pulse.host}, silent for {ago}", "bold"), True
        if pulse.silent:
            return styled(f"✗ engine: {mode}, silent for {ago}", "bold"), True
        return [
            Span("● ", "good"),
            Span("engine: ", "quiet"),
            Span(mode),
            Span(f", {ago} ago", "quiet"),
        ], False

    def notices(self, width: int) -> list[Line]:
        """Return a line for each long chore, and for each thing that is amiss."""
        sources = self._sources
        lines = [fit(styled(f" ↻ {text}", "busy"), width) for text in sources.chores.under_way()]
        lines += [_notice(text, [], width) for text in _troubles(sources.monitor)]
        on_hold = _holds_in_words(sources.monitor.pulse)
        if on_hold:
            lines.append(_notice(on_hold, hint("H", "holds ", partial(sources.perform, "hold list")), width))
        undeployed = _undeployed(sources.monitor)
        if undeployed:
            way_out = hint("D", "review and deploy ", partial(sources.perform, "deploy"))
            lines.append(_notice(undeployed, [] if sources.context.at_gate else way_out, width))
        for trouble in sources.monitor.troubles:
            lines.append(_notice(trouble.message, self._way_out_of(trouble), width))
        return lines[:_MOST_NOTICES]

    def _way_out_of(self, trouble: "Trouble") -> Line:
        if not trouble.is_about_given_up_alerts:
            return []
        return hint("O", "resend or dismiss ", partial(self._sources.perform, "given_up"))


def _standbys(pulse: Pulse) -> Line:
    is_unready = any(standby.lacks for standby in pulse.standbys)
    return [Span("standbys ", "quiet"), Span(len(pulse.standbys), "warn" if is_unready else "")]


def _heartbeat_age(pulse: Pulse) -> str:
    # In whole seconds of the clock, so that both change in one redraw.
    seconds = pulse.now // SECOND - (pulse.heartbeat_at or pulse.now) // SECOND
    if seconds > 0:
        return format_duration(seconds * SECOND)
    return "0s"


def _troubles(monitor: Monitor) -> list[str]:
    groups = monitor.pulse.groups
    troubles = [text for text in (monitor.outage, monitor.pulse.trouble) if text]
    paused = [group.name for group in groups if group.paused]
    meaning = monitor.pulse.pause_notes or "no new try starts."
    if paused and len(paused) == len(groups):
        troubles.append(f"The engine is paused: {meaning}")
    elif paused:
        troubles.append(f"Group {first_few(paused)} is paused: {meaning}")
    idle = [group.name for group in groups if group.uses_workers and not group.workers]
    if idle:
        troubles.append(f"Group {first_few(idle)} has no worker; start one with `batchdeck worker`.")
    return troubles


def _holds_in_words(pulse: Pulse) -> str:
    """Name the active holds, and those that begin within a day."""
    near = [hold for hold in pulse.holds if hold.starts_at <= pulse.now + DAY]
    if not near:
        return ""
    return "On hold: " + first_few(
        [f"{hold.name} {hold.period_in_words(pulse.now, pulse.zone)}" for hold in near], 2
    )


def _undeployed(monitor: Monitor) -> str | None:
    if not monitor.pulse.deployed:
        return "Nothing is deployed yet."
    if monitor.files_differ:
        return "Job files differ from what is deployed."
    return None


def _notice(text: str, way_out: Line, width: int) -> Line:
    return tinted(spread(styled(f" ▲ {text}"), way_out, width), "notice")


class FooterHint(NamedTuple):
    rank: int  # 0 is at the right
    key: str
    label: str
    dimmed: bool

    def draw(self, use_key: Callable[[str], None]) -> Line:
        key = key_name(self.key)
        if len(key) > 1:
            key = key.lower()
        line = hint(key, self.label, partial(use_key, self.key))
        return tinted(line, "off") if self.dimmed else line


def footer(hints: Sequence[FooterHint], width: int, use_key: Callable[[str], None]) -> Line:
    """Return as many hints as fit, by their rank. Those of rank 0 always do."""
    ranked = sorted(hints, key=lambda entry: entry.rank)
    right = [*joined(entry.draw(use_key) for entry in ranked if entry.rank == 0), gap()]
    left: list[Line] = []
    room = width - width_of(right)
    for line in (entry.draw(use_key) for entry in ranked if entry.rank > 0):
        room -= width_of(line) + len("  ")
        if room <= 0:
            break
        left.append(line)
    return spread([gap(), *joined(left)], right, width)
