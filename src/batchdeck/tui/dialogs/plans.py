"""The dialog behind every change: its fields, its plan, its command line, and a note."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.text import count, first_few
from batchdeck.operations import plans
from batchdeck.operations.request import Change, Plan, Request
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.fields import Entry, Field
from batchdeck.tui.kit.figures import badge, hint, rule, shell
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.spans import Line, Span, clip, fit, gap, joined, styled, width_of, wrapped

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_PAUSE_IN_TYPING = 0.05
_MOST_LISTED = 500


class PlanDialog(FormDialog):
    nothing = "Nothing would change."

    def __init__(
        self,
        deck: "Dashboard",
        verb: str,
        what: str,
        build: Callable[[], Request],
        fields: Sequence[Field] = (),
        start_engine: Callable[[], object] | None = None,  # once it is applied
    ) -> None:
        self._verb, self._build, self._start_engine = verb, build, start_engine
        self._note = Entry("Note", "m", "for the audit", wide=True)
        self._apply_button = Button("y", verb, self._apply)
        buttons = [self._apply_button, Button("c", "Copy command", lambda: deck.copy(self._command))]
        super().__init__(deck, f"{verb} {what}", [*fields, self._note], buttons)
        self._lane = Lane(deck.background)
        self._request: Request | None = None
        self._plan: Plan | None = None
        self._command = ""
        self._problem: str | None = None
        self._written: tuple[int, list[Line]] = 0, []
        self._top = 0

    def on_mount(self) -> None:
        self.changed()
        if self._request and self._request.risky:
            self.add_class("risky")
            self._apply_button.tone = "danger"
            self.spot = self.resting = self.buttons[-1]

    def changed(self) -> None:
        try:
            request = self._build()
        except BatchdeckError as error:
            self._request = None
            self._lane.drop()
            self._failed(error)
            return
        if request != self._request:
            delay = _PAUSE_IN_TYPING if self._request else 0
            self._request, self._apply_button.enabled = request, False
            self._lane.ask(partial(self._plan_of, request), self._show, self._failed, delay)

    def _plan_of(self, request: Request) -> tuple[Plan, str]:
        return plans.plan(self.deck.context, request), request.command()

    def _show(self, planned: tuple[Plan, str]) -> None:
        self._plan, self._command = planned
        self._problem, self._written, self._top = None, (0, []), 0
        self._apply_button.enabled = bool(self._plan.changes)

    def _failed(self, error: Exception) -> None:
        self._plan, self._problem, self._written = None, self.deck.error_text(error), (0, [])
        self._command = self._request.command() if self._request else ""
        self._apply_button.enabled = False

    def _apply(self) -> None:
        if self._plan:
            self.close()
            apply = partial(plans.apply, self.deck.context, self._plan, self._note.text or None)
            self.deck.chore(
                f"{self._verb}: {count(len(self._plan.changes), 'change')}…", apply, self._applied
            )

    def _applied(self, done: Plan) -> None:
        deck = self.deck
        if deck.host:
            deck.host.wake()
        words = [
            f"{self._verb}: {first_few([change.name for change in done.changes])}."
            if done.applied
            else "Nothing changed."
        ]
        words += [f"Refused {one.name}: {one.reason}" for one in done.refused[-2:]]
        if len(done.refused) > 2:
            words.append(f"{len(done.refused):,} were refused in all.")
        if (
            idle := done.applied
            and done.request.needs_engine
            and not done.engine_running
            and not self._start_engine
        ):
            words.append("No engine is running, so nothing starts yet.")
        deck.say("\n".join(words), warning=bool(done.refused or idle))
        if done.applied:
            deck.page.pane.clear_marks()
        deck.refresh_now()
        if self._start_engine:
            self._start_engine()

    def scroll_by(self, lines: int) -> None:
        self._top += lines

    def below(self, width: int, height: int) -> list[Line]:
        if self._written[0] != width:
            self._written = width, self._write(width)
        lines, room = self._written[1], max(height - 1, 1)
        self._top = max(min(self._top, len(lines) - room), 0)
        more = len(lines) - self._top - room
        return [
            rule(width, self._caption(), hint("PgDn", f"{more:,} more") if more > 0 else []),
            *lines[self._top :][:room],
        ]

    def _caption(self) -> Line:
        parts = [styled("Plan", "bold")]
        if self._lane.waiting:
            parts.append(styled("working it out…", "faint"))
        elif plan := self._plan:
            if plan.changes:
                parts.append(styled(count(len(plan.changes), "change"), "good"))
            if plan.refused:
                parts.append(styled(f"{len(plan.refused):,} refused", "bad"))
        return joined(parts, " · ")

    def _write(self, width: int) -> list[Line]:
        if self._problem or not (plan := self._plan):
            problems = (self._problem or "").splitlines()[:_MOST_LISTED]
            return [line for text in problems for line in wrapped(styled(text, "bad"), width, 2)]
        changes = _listed(_changes(plan.changes[:_MOST_LISTED], width), len(plan.changes))
        refused = [
            [Span("✗ ", "bad"), Span(one.name, "bold"), Span(f"  {one.reason}", "bad")]
            for one in plan.refused[:_MOST_LISTED]
        ]
        refused = _listed(refused, len(plan.refused))
        remarks = [[Span("· ", "faint"), Span(note)] for note in plan.notes]
        remarks += [[Span("→ ", "warn"), Span(effect.text)] for effect in plan.effects]
        if plan.changes and plan.request.needs_engine and not plan.engine_running and not self._start_engine:
            remarks.append(styled("▲ No engine is running; this is stored, and waits for one.", "warn"))
        if not changes:
            lines = [styled(self.nothing, "warn"), *refused, *remarks]
        elif len(changes) + len(refused) <= 4:
            lines = [*changes, *refused, *remarks]
        else:  # a long list must not push what it means out of sight
            lines = [*remarks, *refused[:2], *changes, *refused[2:]]
        return [part for line in lines for part in wrapped(line, width, 2)]

    def foot(self, width: int) -> list[Line]:
        command = wrapped(clip(shell(self._command[: 4 * width]), 2 * width - 12), width, 2)
        return [rule(width), *(command[:2] if self._command else [[]]), *super().foot(width)]


def _listed(lines: list[Line], total: int) -> list[Line]:
    return lines + ([styled(f"and {total - len(lines):,} more", "quiet")] if total > len(lines) else [])


def _changes(changes: Sequence[Change], width: int) -> list[Line]:
    def move(change: Change) -> Line:
        if change.before in (None, change.after):
            return badge(str(change.after))
        return [*badge(str(change.before)), Span(" → ", "faint"), *badge(str(change.after))]

    names = [styled(change.name, "bold") for change in changes]
    moves = [move(change) for change in changes]
    first, second = (max(map(width_of, column), default=0) for column in (names, moves))
    return [
        [
            *fit(name, min(first, width // 2)),
            gap(2),
            *fit(moved, second),
            Span(f"  {change.detail}".rstrip(), "quiet"),
        ]
        for change, name, moved in zip(changes, names, moves, strict=True)
    ]
