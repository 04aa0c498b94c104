"""Assembling the dashboard and the engine that it embeds."""

import logging
import sys
from functools import cached_property
from typing import TYPE_CHECKING

from batchdeck.cli.invocation import invocation
from batchdeck.home.paths import ENGINE_LOG
from batchdeck.model.endings import Ending
from batchdeck.model.errors import InvalidInput
from batchdeck.operations.context import Context

if TYPE_CHECKING:
    from batchdeck.engine.hosting import Host


class _LateHost:
    """The engine, imported when it first starts. That is after the first frame, or never."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @cached_property
    def _host(self) -> "Host":
        from batchdeck.engine.hosting import Host

        return Host(self._context.transactions, "dashboard")

    def start(self) -> bool:
        return self._host.start()

    def run(self) -> Ending:
        return self._host.run()

    def stop(self) -> None:
        self._host.stop()

    def wake(self) -> None:
        self._host.wake()

    def hand_over(self) -> None:
        self._host.hand_over()


def check_terminal() -> None:
    if invocation.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        if invocation.gate_user:
            raise InvalidInput("The dashboard needs a terminal; connect with `ssh -t`.")
        raise InvalidInput("The dashboard needs a terminal; see `batchdeck --help` for the commands.")


def open_dashboard(context: Context, *, temporary: bool = False, ask_before_overdue: bool = True) -> None:
    check_terminal()
    from batchdeck.tui.main import run_dashboard

    log = logging.getLogger("batchdeck")
    log.addHandler(logging.FileHandler(context.home.state / ENGINE_LOG, delay=True))
    log.propagate = False
    run_dashboard(
        context,
        engine=None if context.at_gate else _LateHost(context),
        ascii_only=invocation.ascii_only,
        temporary=temporary,
        ask_before_overdue=ask_before_overdue,
    )
