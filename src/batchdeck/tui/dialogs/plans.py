"""The dialog behind every change: its fields, its plan, its command line, and a note."""

from collections.abc import Callable, Sequence
from functools import partial

from batchdeck.model.diffs import Excerpt
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.silence import SILENT_ENGINE
from batchdeck.model.text import count, first_few
from batchdeck.operations import plans
from batchdeck.operations.request import Change, Plan, Request, noted_command
from batchdeck.tui.diff_lines import MOST_DIFF_LINES, diff_lines
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.fields import Entry, Field
from batchdeck.tui.kit.figures import dotted, hint, rule, shell
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, Span, all_wrapped, clip, fit, gap, styled, width_of, wrapped
from batchdeck.tui.services import ChangeServices
from batchdeck.tui.statuses import badge

_PAUSE_IN_TYPING = 0.05
_SECONDS_TO_NOTICE = 0.7  # that a plan was replaced, though no key asked for that
_MOST_LISTED = 500
_SHORT_LIST = 4


def open_plan(
    services: ChangeServices,
    verb: str,
    what: str,
    build: Callable[[], Request],
    fields: Sequence[Field] = (),
    *,
    button: str = "",
) -> None:
    """Open the dialog of a change. `build` makes its request from the fields, whenever one changes."""
    services.open(PlanDialog(services, verb, what, build, fields, button=button))


def verb_of(kind: type[Request]) -> str:
    """Return the last word of a request's command, such as "pause" for `job pause`."""
    return kind.action.split()[-1]


class PlanDialog(FormDialog):
    nothing = "Nothing would change."

    def __init__(
        self,
        services: ChangeServices,
        verb: str,
        what: str,
        build: Callable[[], Request],
        fields: Sequence[Field] = (),
        start_engine: Callable[[], object] | None = None,  # once it is applied
        button: str = "",  # if the verb alone would not say what happens
    ) -> None:
        self._note = Entry("Note", "m", "for the audit", wide=True)
        self._apply_button = Button("y", button or verb, self._apply, enabled=False, needs_sight=True)
        copy_button = Button("c", "Copy command", lambda: services.copy(self._noted_command()))
        super().__init__(f"{verb} {what}", [*fields, self._note], [self._apply_button, copy_button])
        self.services = services
        self._verb, self._build, self._start_engine = verb, build, start_engine
        self._lane = Lane(services.background)
        self._request: Request | None = None
        self._plan: Plan | None = None
        self._diffs = Excerpt()
        self._command = ""
        self._problem = ""  # why there is no plan
        self._lines: list[Line] = []
        self._written_for: int | None = None  # the width of those lines
        self._top = 0
        self._seconds_to_notice = 0.0
        self.sight.withdraw()

    def on_mount(self) -> None:
        self.changed()

    def changed(self) -> None:
        try:
            request = self._build()
        except BatchdeckError as error:
            self._request = None
            self._lane.drop()
            self._failed(error)
            return
        if request == self._request:
            return
        if request.risky and not self.has_class("risky"):
            self._look_risky()
        delay = _PAUSE_IN_TYPING if self._request else 0
        self._request = request
        self._apply_button.enabled = False
        self._seconds_to_notice = 0
        self.sight.withdraw()
        self._lane.ask(partial(self._plan_and_command, request), self._show, self._failed, delay)

    def changed_unasked(self) -> None:
        """React to a field that a look-up has filled. A key meant for the old plan must miss the new one."""
        could_apply = self._apply_button.enabled
        self.changed()
        if could_apply:
            self._seconds_to_notice = _SECONDS_TO_NOTICE

    def _look_risky(self) -> None:
        self.add_class("risky")
        self._apply_button.tone = "danger"
        self.default_button = self.cancel_button
        if self.current is self._apply_button:
            self.current = self.cancel_button

    def activity(self) -> str | None:
        """Return what is being done towards a plan, if anything."""
        if self._lane.waiting:
            return "working it out…"
        return None

    def _plan_and_command(self, request: Request) -> tuple[Plan, Excerpt, str]:
        plan = plans.plan(self.services.context, request)
        return plan, Excerpt.of(plan.diffs, MOST_DIFF_LINES), request.command()

    def _noted_command(self) -> str:
        if self._request is None or not self._command:
            return ""
        return noted_command(self._request, self._command, self._note.text)

    def _show(self, planned: tuple[Plan, Excerpt, str]) -> None:
        self._plan, self._diffs, self._command = planned
        self._problem = ""
        self._written_for = None
        self._top = 0
        self._apply_button.enabled = bool(self._plan.changes)
        self.sight.offer(self._seconds_to_notice)

    def _failed(self, error: Exception) -> None:
        self._plan = None
        self._command = self._request.command() if self._request else ""
        self._problem = self.services.error_text(error)
        self._written_for = None
        self._apply_button.enabled = False
        self.sight.offer()

    def _apply(self) -> None:
        if not self._plan:
            return
        self.close()
        apply = partial(plans.apply, self.services.context, self._plan, self._note.text or None)
        description = f"{self._verb}: {count(len(self._plan.changes), 'change')}…"
        after_change = self.services.begin_change()
        self.services.chores.run(lambda: description, apply, partial(self._applied, after_change))

    def _applied(self, after_change: Callable[[Plan], None], done: Plan) -> None:
        self._tell_outcome(done)
        after_change(done)
        if self._start_engine:
            self._start_engine()

    def _tell_outcome(self, done: Plan) -> None:
        if done.applied:
            sentences = [f"{self._verb}: {first_few([change.name for change in done.changes])}."]
        else:
            sentences = ["Nothing changed."]
        sentences += [f"Refused {refusal.name}: {refusal.reason}" for refusal in done.refused[-2:]]
        if len(done.refused) > 2:
            sentences.append(f"{len(done.refused):,} were refused in all.")
        waits = done.applied and self._lacks_engine(done)
        if waits and done.engine_silent:
            sentences.append(SILENT_ENGINE)
        elif waits:
            sentences.append("No engine is running, so nothing starts yet.")
        self.services.say("\n".join(sentences), warning=bool(done.refused) or waits)

    def _lacks_engine(self, plan: Plan) -> bool:
        return plan.lacks_engine and not self._start_engine

    def scroll_by(self, lines: int) -> None:
        self._top += lines

    def below(self, width: int, height: int) -> list[Line]:
        if self._written_for != width:
            self._lines = all_wrapped(self._write(width), width, 2)
            self._written_for = width
        room = max(height - 1, 1)
        self._top = clamp(self._top, 0, len(self._lines) - room)
        hidden = len(self._lines) - self._top - room
        more = hint("PgDn", f"{hidden:,} more") if hidden > 0 else []
        return [rule(width, self._caption(), more), *self._lines[self._top : self._top + room]]

    def _caption(self) -> Line:
        parts = [styled("Plan", "bold")]
        activity = self.activity()
        if activity:
            return [*parts[0], Span(f"  {activity}", "faint")]
        if self._plan:
            if self._plan.changes:
                parts.append(styled(count(len(self._plan.changes), "change"), "good"))
            if self._plan.refused:
                parts.append(styled(f"{len(self._plan.refused):,} refused", "bad"))
        return dotted(*parts)

    def _write(self, width: int) -> list[Line]:
        """Return the plan, or what keeps there from being one."""
        plan = self._plan
        if plan is None:
            return [styled(text, "bad") for text in self._problem.splitlines()[:_MOST_LISTED]]
        changes, refused, notes = _change_lines(plan, width), _refusal_lines(plan), self._note_lines(plan)
        if not changes and not refused:
            return [styled(self.nothing, "warn"), *notes]
        diffs = diff_lines(self._diffs, width, f"`{self._command} --dry-run` shows the whole diff.")
        if len(changes) + len(refused) <= _SHORT_LIST:
            return [*changes, *refused, *notes, *diffs]
        # A long list must not push what it means out of sight.
        return [*notes, *refused[:2], *changes, *refused[2:], *diffs]

    def _note_lines(self, plan: Plan) -> list[Line]:
        lines = [[Span("· ", "faint"), Span(note)] for note in plan.notes]
        lines += [[Span("→ ", "warn"), Span(effect.text)] for effect in plan.effects]
        if plan.changes and self._lacks_engine(plan):
            warning = "No engine is running; this is stored, and waits for one."
            if plan.engine_silent:
                warning = SILENT_ENGINE
            lines.append(styled(f"▲ {warning}", "warn"))
        return lines

    def foot(self, width: int) -> list[Line]:
        command: list[Line] = [[]]
        if self._command:
            shortened = clip(shell(self._noted_command()[: 4 * width]), 2 * width - 12)
            command = wrapped(shortened, width, 2)[:2]
        return [rule(width), *command, *super().foot(width)]


def _change_lines(plan: Plan, width: int) -> list[Line]:
    changes = plan.changes[:_MOST_LISTED]
    names = [styled(change.name, "bold") for change in changes]
    moves = [_move(change) for change in changes]
    name_width = min(max(map(width_of, names), default=0), width // 2)
    move_width = max(map(width_of, moves), default=0)
    lines = []
    for change, name, move in zip(changes, names, moves, strict=True):
        detail = Span(f"  {change.detail}".rstrip(), "quiet")
        lines.append([*fit(name, name_width), gap(2), *fit(move, move_width), detail])
    return _with_remainder(lines, len(plan.changes))


def _move(change: Change) -> Line:
    if change.before in (None, change.after):
        return badge(str(change.after))
    return [*badge(str(change.before)), Span(" ─→ ", "faint"), *badge(str(change.after))]


def _refusal_lines(plan: Plan) -> list[Line]:
    lines = [
        [Span("✗ ", "bad"), Span(refusal.name, "bold"), Span(f"  {refusal.reason}", "bad")]
        for refusal in plan.refused[:_MOST_LISTED]
    ]
    return _with_remainder(lines, len(plan.refused))


def _with_remainder(lines: list[Line], total: int) -> list[Line]:
    if total > len(lines):
        return [*lines, styled(f"and {total - len(lines):,} more", "quiet")]
    return lines
