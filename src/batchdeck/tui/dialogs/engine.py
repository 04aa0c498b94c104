"""Starting the embedded engine, looking at it, and leaving it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.text import count
from batchdeck.model.times import near
from batchdeck.operations.queries.engine import overdue
from batchdeck.operations.request import Request
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.kit.fields import Choice
from batchdeck.tui.kit.figures import facts, progress
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.spans import Line, Span, gap, styled, wrapped

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_EVERY_GROUP = "every group"
_MOST_JOBS_NAMED = 8
_ENDINGS = {
    "stopped": "The engine was stopped. Running nodes go on; S starts it again.",
    "yielded": "A `batchdeck serve` has taken over the engine.",
    "fenced": "An engine on another host has taken over.",
    "taken": "Another engine is already running.",
}


class Question(FormDialog):
    def __init__(
        self,
        deck: "Dashboard",
        heading: str,
        text: Callable[[int], Sequence[Line]],
        answers: Sequence[Button],
    ) -> None:
        super().__init__(deck, heading, [], answers, "narrow")
        self._text = text
        if not answers:
            self.buttons[-1].label = "Close"

    def _push(self, button: Button) -> None:
        self.close()
        button.press()

    def below(self, width: int, height: int) -> list[Line]:
        return [*(part for line in self._text(width) for part in wrapped(line, width)), []]


def offer_engine(deck: "Dashboard", *, ask: bool = True) -> None:
    """Starts it, unless that would set off work that the person has not seen."""
    if not (host := deck.host) or host.holds or host.starting:
        return

    def ended(why: str) -> None:
        if why in _ENDINGS:
            deck.attempt(partial(deck.say, _ENDINGS[why], warning=why == "stopped"))

    def decide(behind: Counter[str]) -> None:
        host.starting = False
        start = partial(host.start, ended, deck.report)
        if behind or (ask and deck.pulse.was_stopped):
            text = partial(_overdue, behind, deck.pulse.was_stopped)
            deck.open(Question(deck, "Start the engine?", text, [Button("y", "Start", start)]))
        else:
            start()

    def failed(error: Exception) -> None:
        host.starting = False
        deck.report(error)

    host.starting = True
    deck.background.run(lambda: overdue(deck.context) if ask else Counter(), decide, failed)


def _overdue(behind: Counter[str], was_stopped: bool, width: int) -> list[Line]:
    lines = [styled("Someone ended the last engine with `batchdeck engine stop`.")] if was_stopped else []
    if behind:
        lines += [
            [Span(f"{behind.total():,} overdue", "warn bold"), Span(" would run as soon as it starts:")],
            [],
        ]
        lines += [
            [Span(f"{number:>7,}  ", "warn"), Span(job)]
            for job, number in behind.most_common(_MOST_JOBS_NAMED)
        ]
    if (others := len(behind) - _MOST_JOBS_NAMED) > 0:
        lines.append([gap(9), Span(f"and {count(others, 'more job')}", "quiet")])
    return [*lines, [], styled("You can also look around first, and start it later with S.", "quiet")]


def quit_dashboard(deck: "Dashboard") -> None:
    if not (deck.host and deck.host.holds and deck.keeps_scheduling):
        deck.exit()
        return

    def stop_too() -> None:
        deck.keeps_scheduling = False
        deck.exit()

    text = [
        styled("This dashboard runs the engine. Leave a `batchdeck serve` to keep jobs starting?"),
        [],
        styled("Running nodes go on either way.", "quiet"),
    ]
    answers = [Button("y", "Keep scheduling", deck.exit), Button("n", "Stop the engine", stop_too)]
    deck.open(Question(deck, "Quit", lambda _: text, answers))


def show_engine(deck: "Dashboard") -> None:
    def text(width: int) -> list[Line]:
        pulse = deck.pulse
        who = (
            styled(f"{pulse.mode} on {pulse.host}, pid {pulse.pid}")
            if pulse.running
            else styled("none", "bad")
        )
        beat = near(pulse.heartbeat_at, pulse.now, pulse.zone) if pulse.heartbeat_at else None
        pairs: list[tuple[str, object]] = [("Engine", who), ("Heartbeat", beat), ("Trouble", pulse.trouble)]
        for group in pulse.groups:
            bar = progress({"running": group.used, "waiting": max(group.places - group.used, 0)}, 16)
            use = Span(f"  {group.used}/{group.places} places, {group.executor}")
            pairs.append(
                (f"Group {group.name}", [*bar, use, Span("  paused" if group.paused else "", "warn")])
            )
            if group.uses_workers:
                pairs.append(("  workers", ", ".join(group.workers) or styled("none", "bad")))
        return facts(pairs, width)

    deck.open(Question(deck, "Engine", text, []))


def by_group(verb: str, kind: Callable[[str | None], Request], deck: "Dashboard") -> None:
    group = Choice("Group", "g", [_EVERY_GROUP, *(one.name for one in deck.pulse.groups)])
    deck.open(
        PlanDialog(
            deck,
            verb,
            "the engine",
            lambda: kind(None if group.value == _EVERY_GROUP else group.value),
            [group],
        )
    )
