"""Opening the dashboard, and leaving the engine in good hands however it closes."""

import asyncio
import gc
import os
import signal

from rich.console import Console

from batchdeck.home.signals import handling
from batchdeck.locales import locale_is_utf8
from batchdeck.operations.context import Context
from batchdeck.tui.app import Dashboard
from batchdeck.tui.embedding import EmbeddedEngine
from batchdeck.tui.terminal import HangUpProofDriver, let_go_of_terminal

_SECONDS_BETWEEN_CHECKS = 0.5
_OBJECTS_BETWEEN_COLLECTIONS = 10_000  # with Python's 700, each refresh of a large home brings on a full one


def run_dashboard(
    context: Context,
    *,
    engine: EmbeddedEngine | None,
    ascii_only: bool = False,
    temporary: bool = False,
    ask_before_overdue: bool = True,
) -> None:
    unicode_text = locale_is_utf8()
    dashboard = Dashboard(
        context,
        engine=engine,
        plain=ascii_only or not unicode_text,
        unicode_text=unicode_text,
        colour_system=Console(force_terminal=True).color_system or "standard",
        temporary=temporary,
        ask_before_overdue=ask_before_overdue,
        driver_class=HangUpProofDriver,
    )
    gc.freeze()  # what was imported never dies; without this, collections pause the keys
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    # A second signal must not cut the hand-over short, so these stay in place until that is done.
    received: set[int] = set()
    with handling((signal.SIGHUP, signal.SIGTERM), lambda number, _frame: received.add(number)):
        try:
            asyncio.run(_run(dashboard, received))
        finally:
            if dashboard.engine_host:
                dashboard.engine_host.close()
    if dashboard.fatal:
        raise dashboard.fatal


async def _run(dashboard: Dashboard, received: set[int]) -> None:
    """Run the dashboard until it is closed, a signal is received or the terminal goes away."""
    had_terminal = os.isatty(0)

    async def watch() -> None:
        while not received and os.isatty(0) == had_terminal:
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
        if received == {signal.SIGTERM} and dashboard.engine_host:
            dashboard.engine_host.keeps_scheduling = False
        dashboard.exit()

    watcher = asyncio.create_task(watch())
    try:
        await dashboard.run_async()
    finally:
        watcher.cancel()
        if had_terminal and not os.isatty(0):
            let_go_of_terminal()
