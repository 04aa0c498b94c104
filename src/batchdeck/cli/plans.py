"""Showing a plan, asking, and applying it."""

import sys
import time
from collections import Counter
from pathlib import Path

import typer
from rich.text import Text

from batchdeck.cli.diff_text import print_diffs
from batchdeck.cli.indicator import working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, say, status, table, warn
from batchdeck.model.decisions import Decision, Preparation
from batchdeck.model.diffs import MOST_LINES, Excerpt
from batchdeck.model.errors import InterruptedTooLate, InvalidInput
from batchdeck.model.silence import SILENT_ENGINE
from batchdeck.model.text import count, one_line
from batchdeck.operations import plans
from batchdeck.operations.request import Change, Plan, Refusal, Request

_SHOWN = 40
_QUIET_SECONDS = 0.5
_PROGRESS_SECONDS = 3
NO_ENGINE = "No engine is running: this takes effect when one starts (`batchdeck serve`)."


class _Progress:
    """Says now and then how far the large request is that this command waits for."""

    def __init__(self) -> None:
        self._next_at: float | None = None
        self._ending = "; an engine finishes that even if this command is ended."

    def __call__(self, stage: Decision | Preparation) -> None:
        now = time.monotonic()
        if self._next_at is None:
            self._next_at = now + _QUIET_SECONDS
        if now < self._next_at:
            return
        self._next_at = now + _PROGRESS_SECONDS
        if isinstance(stage, Preparation):
            say(f"{stage.words}; nothing has changed yet.", stderr=True)
        else:
            say(stage.words + self._ending, stderr=True)
            self._ending = "."


def warn_of_engine(done: Plan) -> None:
    warn(SILENT_ENGINE if done.engine_silent else NO_ENGINE)


def change(request: Request, yes: bool, plan_only: bool, note: str | None) -> Plan:
    """Carry the request through. Exit with 1 if anything was refused, and with 2 if no one could be asked."""
    done = carry_through(request, yes, plan_only, note)
    finish(done)
    return done


def report(plan: Plan) -> None:
    """Show a plan that no one is asked about, be it applied or a dry run, and exit as `change` does."""
    if not invocation.as_json:
        _show(plan, whole=not plan.applied)
        _show_outcome(plan, plan)
    if plan.applied and plan.lacks_engine:
        warn_of_engine(plan)
    finish(plan)


def carry_through(request: Request, yes: bool, plan_only: bool, note: str | None) -> Plan:
    """Plan, show, ask and apply. Return what was done, or with `plan_only` what would be."""
    with working("Planning"):
        shown = plans.plan(invocation.context, request, _Progress(), plan_only=plan_only)
    asks = bool(shown.changes) and not (yes or plan_only)
    if not invocation.as_json or (asks and sys.stdin.isatty()):
        _show(shown, whole=plan_only)
    if plan_only:
        return shown
    if asks:
        _ask_to_apply(shown)
    try:
        with working("Applying"):
            done = plans.apply(invocation.context, shown, note, _Progress())
    except InterruptedTooLate as interruption:
        warn(str(interruption))
        raise
    if not invocation.as_json:
        _show_outcome(shown, done)
    if done.applied and done.lacks_engine:
        warn_of_engine(done)
    return done


def _ask_to_apply(shown: Plan) -> None:
    """Return only if the user agrees."""
    if not sys.stdin.isatty():
        if invocation.as_json:
            print_json(shown.to_json())
        raise InvalidInput("Nothing was changed: there is no terminal to ask on. Add -y to apply this plan.")
    if not typer.confirm("Apply?", err=True):
        warn("Nothing was changed.")
        finish(shown)
        raise typer.Exit(1)


def _show_outcome(shown: Plan, done: Plan) -> None:
    _show_refusals(done.refused[len(shown.refused) :])
    for note in done.notes:
        if note not in shown.notes:
            say(note)
    if done.applied:
        say((f"Applied {count(len(done.changes), 'change')}.", "green"))


def ask_before_replacing(file: Path, expected: str, yes: bool) -> None:
    """Return only if the user agrees to lose a file that is not what this command writes."""
    if yes:
        return
    finding = f"{file} exists, and is not {expected}"
    if not sys.stdin.isatty():
        raise InvalidInput(f"{finding}, so nothing was changed. Name another file, or add -y to replace it.")
    if not typer.confirm(f"{one_line(finding)}. Replace it?", err=True):
        warn("Nothing was changed.")
        raise typer.Exit(1)


def finish(plan: Plan, **more: object) -> None:
    """Print the JSON document, with these further fields, and exit with 1 if anything was refused."""
    if invocation.as_json:
        _show_refusals(plan.refused)
        print_json(plan.to_json(MOST_LINES if plan.applied else None) | more)
    if plan.refused:
        raise typer.Exit(1)


def _show(plan: Plan, *, whole: bool) -> None:
    most = None if whole else _SHOWN
    if plan.changes:
        _show_changes(plan, most)
        print_diffs(Excerpt.of(plan.diffs, None if whole else MOST_LINES), "--dry-run shows the whole diff.")
    elif not plan.refused:
        say("Nothing to change.")
    for effect in plan.effects:
        say(f"{effect.text}.")
    for note in plan.notes:
        say(note)
    if not invocation.as_json:
        refusals = plan.refused[:most]
        _show_refusals(refusals)
        if len(refusals) < len(plan.refused):
            warn(f"And {len(plan.refused) - len(refusals):,} more were refused; --dry-run lists them all.")


def _show_changes(plan: Plan, most: int | None) -> None:
    say((f"{plan.request.action.capitalize()}: {count(len(plan.changes), 'change')}", "bold"))
    listed = plan.changes[:most]
    rows = [(change.name, _movement(change), change.detail) for change in listed]
    table(None, rows, indent="  ", wrap=True, ditto=True)
    rest = Counter(map(_counted_as, plan.changes[len(listed) :]))
    if rest:
        largest = [f"{number:,} {name}" for name, number in rest.most_common(5)]
        if len(rest) > len(largest):
            largest.append("...")
        say(f"  and {rest.total():,} more ({', '.join(largest)}); --dry-run lists them all.")


def _counted_as(change: Change) -> str:
    """Return the job's name for a change to an instance, and the outcome for any other."""
    if change.job and change.slot:
        return change.job.name
    return str(change.after)


def _movement(change: Change) -> Text:
    after = status(str(change.after))
    if change.before in (None, change.after):
        return after
    arrow = " -> " if invocation.ascii_only else " → "
    return Text.assemble(one_line(str(change.before)), arrow, after)


def _show_refusals(refusals: list[Refusal]) -> None:
    for refusal in refusals:
        reason = refusal.reason
        if not reason.endswith("?"):
            reason = reason.rstrip(".") + "."
        say(("Refused ", "bold red"), f"{refusal.name}: {reason}", stderr=True)
