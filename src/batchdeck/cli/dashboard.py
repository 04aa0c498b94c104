"""Assembling the dashboard and the engine that it embeds."""

import logging
import sys

from batchdeck.cli.invocation import invocation
from batchdeck.model.errors import InvalidInput
from batchdeck.operations.context import Context


def check_terminal() -> None:
    if invocation.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        if invocation.gate_user:
            raise InvalidInput("The dashboard needs a terminal; connect with `ssh -t`.")
        raise InvalidInput("The dashboard needs a terminal; see `batchdeck --help` for the commands.")


def open_dashboard(context: Context, *, temporary: bool = False, ask_before_overdue: bool = True) -> None:
    check_terminal()
    from batchdeck.engine.hosting import ENGINE_LOG, Host
    from batchdeck.tui.main import run_dashboard

    log = logging.getLogger("batchdeck")
    log.addHandler(logging.FileHandler(context.home.state / ENGINE_LOG, delay=True))
    log.propagate = False
    run_dashboard(
        context,
        engine=None if context.at_gate else Host(context.transactions, "dashboard"),
        ascii_only=invocation.ascii_only,
        temporary=temporary,
        ask_before_overdue=ask_before_overdue,
    )
