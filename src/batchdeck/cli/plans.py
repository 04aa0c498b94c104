"""Showing a plan, asking, and applying it."""

import sys
from collections import Counter
from pathlib import Path

import typer
from rich.text import Text

from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, say, status, table, warn
from batchdeck.model.errors import InvalidInput
from batchdeck.model.text import count, one_line
from batchdeck.operations import plans
from batchdeck.operations.request import Change, Plan, Refusal, Request

_SHOWN = 40
NO_ENGINE = "No engine is running: this takes effect when one starts (`batchdeck serve`)."


def change(request: Request, yes: bool, plan_only: bool, note: str | None) -> Plan:
    """Exits with 1 if anything was refused, and with 2 if no one could be asked."""
    done = carry_through(request, yes, plan_only, note)
    finish(done)
    return done


def carry_through(request: Request, yes: bool, plan_only: bool, note: str | None) -> Plan:
    shown = plans.plan(invocation.context, request)
    asks = bool(shown.changes) and not (yes or plan_only)
    if not invocation.as_json or (asks and sys.stdin.isatty()):
        _show(shown, whole=plan_only)
    if plan_only:
        return shown
    if asks and not sys.stdin.isatty():
        if invocation.as_json:
            print_json(shown.to_json())
        raise InvalidInput("Nothing was changed: there is no terminal to ask on. Add -y to apply this plan.")
    if asks and not typer.confirm("Apply?", err=True):
        warn("Nothing was changed.")
        finish(shown)
        raise typer.Exit(1)
    done = plans.apply(invocation.context, shown, note)
    if not invocation.as_json:
        _show_refusals(done.refused[len(shown.refused) :])
        for later in done.notes:
            if later not in shown.notes:
                say(later)
        if done.applied:
            say((f"Applied {count(len(done.changes), 'change')}.", "green"))
    if done.applied and request.needs_engine and not done.engine_running:
        warn(NO_ENGINE)
    return done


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
    if invocation.as_json:
        _show_refusals(plan.refused)
        print_json(plan.to_json() | more)
    if plan.refused:
        raise typer.Exit(1)


def _show(plan: Plan, *, whole: bool) -> None:
    if plan.changes:
        say((f"{plan.request.action.capitalize()}: {count(len(plan.changes), 'change')}", "bold"))
        shown = plan.changes if whole else plan.changes[:_SHOWN]
        table(None, [(one.name, _movement(one), one.detail) for one in shown], indent="  ", wrap=True)
        if rest := Counter(
            one.job.name if one.job and one.slot else one.after for one in plan.changes[len(shown) :]
        ):
            most = ", ".join(f"{number:,} {name}" for name, number in rest.most_common(5))
            say(
                f"  and {rest.total():,} more ({most}{', ...' if len(rest) > 5 else ''}); "
                "--dry-run lists them all."
            )
    elif not plan.refused:
        say("Nothing to change.")
    for line in (*(f"{effect.text}." for effect in plan.effects), *plan.notes):
        say(line)
    if not invocation.as_json:
        _show_refusals(plan.refused if whole else plan.refused[:_SHOWN])
        if not whole and len(plan.refused) > _SHOWN:
            warn(f"And {len(plan.refused) - _SHOWN:,} more were refused; --dry-run lists them all.")


def _movement(one: Change) -> Text:
    if one.before in (None, one.after):
        return status(str(one.after))
    return Text.assemble(
        one_line(str(one.before)), " -> " if invocation.ascii_only else " → ", status(str(one.after))
    )


def _show_refusals(refusals: list[Refusal]) -> None:
    for refusal in refusals:
        say(
            ("Refused ", "bold red"),
            f"{refusal.name}: {refusal.reason.rstrip('.')}",
            "." if refusal.reason[-1] != "?" else "",
            stderr=True,
        )
