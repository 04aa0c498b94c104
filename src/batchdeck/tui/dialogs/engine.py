"""Starting the embedded engine, looking at it, and leaving it."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from batchdeck.model.endings import Ending
from batchdeck.model.text import count
from batchdeck.model.times import near
from batchdeck.operations.changes.engine import StopEngine
from batchdeck.operations.queries.engine import Pulse, overdue
from batchdeck.operations.request import Request
from batchdeck.tui.dialogs.plans import open_plan
from batchdeck.tui.kit.fields import Choice
from batchdeck.tui.kit.figures import facts
from batchdeck.tui.kit.forms import Button, Question
from batchdeck.tui.kit.spans import Line, Span, gap, styled
from batchdeck.tui.kit.wait_dialog import WaitDialog
from batchdeck.tui.services import ChangeServices, DialogServices, EngineServices
from batchdeck.tui.statuses import progress

_EVERY_GROUP = "every group"
_MOST_JOBS_NAMED = 8
_ENDINGS = {
    Ending.STOPPED: "The engine was stopped. Running nodes go on; S starts it again.",
    Ending.YIELDED: "A `batchdeck serve` has taken over the engine.",
    Ending.FENCED: "An engine on another host has taken over.",
    Ending.TAKEN: "Another engine is already running.",
}


def start_engine(services: EngineServices) -> None:
    """Start the embedded engine, as a key asked, after a question if one is needed."""
    find_overdue = partial(overdue, services.context)
    decide = partial(_start_or_ask, services)
    services.open(WaitDialog("Start the engine", services.background, find_overdue, decide))


def offer_engine(services: EngineServices, *, ask: bool = True) -> None:
    """Start the embedded engine unasked. Ask first if that would set off work that no one has seen."""
    host, background = services.engine_host, services.background
    if not host or host.is_active:
        return
    if not ask:
        _start(services)
        return

    def decide(behind: Counter[str]) -> None:
        host.starting = False
        _start_or_ask(services, behind)

    def failed(error: Exception) -> None:
        host.starting = False
        background.report(error)

    host.starting = True
    background.run(partial(overdue, services.context), decide, failed)


def _start_or_ask(services: EngineServices, behind: Counter[str]) -> None:
    was_stopped = services.pulse.was_stopped
    if not behind and not was_stopped:
        _start(services)
        return
    text = _reasons_to_ask(behind, was_stopped)
    start = Button("y", "Start", partial(_start, services), needs_sight=True)
    services.interrupt(Question("Start the engine?", lambda _: text, [start]))


def _start(services: EngineServices) -> None:
    host, background = services.engine_host, services.background

    def ended(why: Ending) -> None:
        if why in _ENDINGS:
            background.attempt(partial(services.say, _ENDINGS[why], warning=why == Ending.STOPPED))

    if host and not host.is_active:
        host.start(ended, background.report)


def _reasons_to_ask(behind: Counter[str], was_stopped: bool) -> list[Line]:
    lines = []
    if was_stopped:
        lines.append(styled("Someone ended the last engine with `batchdeck engine stop`."))
    if behind:
        total = Span(f"{behind.total():,} overdue", "warn bold")
        lines += [[total, Span(" would run as soon as it starts:")], []]
    for job, number in behind.most_common(_MOST_JOBS_NAMED):
        lines.append([Span(f"{number:>7,}  ", "warn"), Span(job)])
    if len(behind) > _MOST_JOBS_NAMED:
        lines.append([gap(9), Span(f"and {count(len(behind) - _MOST_JOBS_NAMED, 'more job')}", "quiet")])
    return [*lines, [], styled("You can also look around first, and start it later with S.", "quiet")]


def quit_dashboard(services: EngineServices) -> None:
    """Quit. If the engine runs here, first ask whether scheduling should go on."""
    host = services.engine_host
    if not (host and host.holds and host.keeps_scheduling):
        services.exit()
        return

    def stop_too() -> None:
        host.keeps_scheduling = False
        services.exit()

    text = [
        styled("This dashboard runs the engine. Leave a `batchdeck serve` to keep jobs starting?"),
        [],
        styled("Running nodes go on either way.", "quiet"),
    ]
    answers = [Button("y", "Keep scheduling", services.exit), Button("n", "Stop the engine", stop_too)]
    services.open(Question("Quit", lambda _: text, answers))


def show_engine(services: DialogServices) -> None:
    services.open(Question("Engine", lambda width: facts(_engine_facts(services.pulse), width), []))


def _engine_facts(pulse: Pulse) -> list[tuple[str, object]]:
    nobody = styled("none", "bad")
    pairs: list[tuple[str, object]] = []
    if pulse.is_absent:
        pairs.append(("Engine", nobody))
    else:
        pairs.append(("Engine", pulse.engine_words))
    if pulse.heartbeat_at:
        pairs.append(("Heartbeat", near(pulse.heartbeat_at, pulse.now, pulse.zone)))
    pairs += [("Standby", f"{standby.location}, pid {standby.pid}") for standby in pulse.standbys]
    pairs.append(("Trouble", pulse.trouble))
    pairs.append(("Pause note", pulse.pause_notes))
    for group in pulse.groups:
        use = progress({"running": group.used, "waiting": max(group.places - group.used, 0)}, 16)
        use.append(Span(f"  {group.used}/{group.places} places, {group.executor}"))
        if group.paused:
            use.append(Span("  paused", "warn"))
        pairs.append((f"Group {group.name}", use))
        if group.uses_workers:
            pairs.append(("  workers", ", ".join(group.workers) or nobody))
    return pairs


def change_groups(verb: str, kind: Callable[[str | None], Request], services: ChangeServices) -> None:
    """Open the dialog of a request that takes one resource group, or None for them all."""
    choice = Choice("Group", "g", [_EVERY_GROUP, *(group.name for group in services.pulse.groups)])

    def build() -> Request:
        if choice.value == _EVERY_GROUP:
            return kind(None)
        return kind(choice.value)

    open_plan(services, verb, "the engine", build, [choice])


def stop_engine(services: ChangeServices) -> None:
    open_plan(services, "Stop", "the engine", StopEngine)
