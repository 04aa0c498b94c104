"""`serve`, `worker` and `engine`."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.main import split_globals
from batchdeck.cli.output import print_json, say, warn
from batchdeck.cli.plans import carry_through, change, finish
from batchdeck.engine.hosting import Host
from batchdeck.engine.serving import Server, open_after_older_release
from batchdeck.engine.standby import check_store_is_shared
from batchdeck.home.foothold import HomeMoved
from batchdeck.model.endings import SECONDS_TO_END, Ending
from batchdeck.model.errors import BatchdeckError, InvalidInput, StoreUnavailable
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes import engine as engine_changes
from batchdeck.operations.context import Context
from batchdeck.operations.queries.engine import stop_is_pending
from batchdeck.operations.queries.open_tries import left_to_drain, left_unreported

app = typer.Typer()
engine = o.group("engine", "Pause, resume or stop the engine.", app)
Group = Annotated[str | None, typer.Option("--group", metavar="G", help="Only this resource group.")]

log = logging.getLogger("batchdeck")


def _log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


@app.command()
def serve(
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Exit when nothing runs or can start.")
    ] = False,
    metrics: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics.")
    ] = None,
    heartbeat_url: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="BATCHDECK_HEARTBEAT_URL", help="Ping it while all is well."),
    ] = None,
    takeover: Annotated[bool, typer.Option("--takeover", help="Move the engine to this host.")] = False,
    standby: Annotated[
        bool, typer.Option("--standby", help="Take over when another host's engine ends or falls silent.")
    ] = False,
) -> None:
    """Run the engine, or stand by while another does. TERM ends it and leaves nodes running."""
    if standby and until_idle:
        raise InvalidInput("--standby waits for as long as it takes, so it does not go with --until-idle.")
    _log_to_stderr()
    open_home = Context.open if until_idle else open_after_older_release
    context = invocation.context = open_home(invocation.home, joining=takeover or standby)
    if standby:
        check_store_is_shared(context.transactions)
    host = Host(context.transactions, "serve", until_idle=until_idle, takeover=takeover)
    server = Server(context, host, until_idle=until_idle, standby=standby)
    _end_on_signals(server)
    start_watchers = _watchers(context, host, metrics, heartbeat_url)
    if not server.take_engine(at_once=takeover):
        _warn_of_unreported_tries(context)
        return
    for start in start_watchers:
        start()
    try:
        outcome = server.run()
    except HomeMoved as moved:
        if moved.new_root is None:
            raise
        _follow_home(moved.new_root)
    has_warned = _warn_of_unreported_tries(context)
    if outcome in (Ending.CLOSED, Ending.STOPPED) and not has_warned:
        log.info("The engine has ended; running nodes go on, and the next engine adopts them.")
    if invocation.as_json:
        print_json({"ended": outcome})


def _warn_of_unreported_tries(context: Context) -> bool:
    """Say what to do about the tries that this `serve` leaves stranded, and return whether there are any."""
    if context.transactions.store.is_sqlite:
        return False
    try:
        left = left_unreported(context)
    except StoreUnavailable as error:
        log.warning("%s If another host takes over, run `batchdeck serve --standby` here.", error)
        return False
    if left:
        log.warning(
            "This leaves %s stranded here, which an engine on another host cannot adopt. "
            "Run `batchdeck serve --standby` in this home, or no result is recorded.",
            count(left, "try"),
        )
    return left > 0


def _follow_home(root: Path) -> NoReturn:
    """Become the same command in the place that the home was moved to."""
    log.info("The home has been moved to %s; following it.", root)
    words, _, as_json = split_globals(sys.argv[1:])
    if as_json:
        words.append("--json")
    os.execv(sys.executable, [sys.executable, "-P", "-m", "batchdeck", "--home", str(root), *words])


def _watchers(
    context: Context, host: Host, metrics: str | None, heartbeat_url: str | None
) -> list[Callable[[], None]]:
    """Check these options now, and return what starts them once this process is the engine."""
    if not metrics and not heartbeat_url:
        return []
    from batchdeck.cli import watching

    starts: list[Callable[[], None]] = []
    if metrics:
        starts.append(partial(watching.serve_metrics, context, *watching.parse_address(metrics)))
    if heartbeat_url:
        watching.check_url(heartbeat_url)
        starts.append(partial(watching.start_pinging, context, host, heartbeat_url))
    return starts


def _end_at_once() -> NoReturn:
    """End the process while its engine still waits for the store."""
    try:
        log.info("The engine has ended without waiting for the store; running nodes go on.")
        if invocation.as_json:
            print_json({"ended": Ending.CLOSED})
            sys.stdout.flush()
    finally:
        os._exit(0)


def _end_on_signals(server: Server) -> None:
    def end(*_: object) -> None:
        server.stop()
        deadline = threading.Timer(SECONDS_TO_END, _end_at_once)
        deadline.daemon = True
        deadline.start()

    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGINT, end)
    signal.signal(signal.SIGHUP, lambda *_: None)  # a dropped connection never stops scheduling


@app.command()
def worker(
    group: Annotated[
        str, typer.Option("--group", metavar="G", help="A resource group with `executor: celery`.")
    ],
    concurrency: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: the group's places.")
    ] = None,
) -> None:
    """Run the tries of a resource group, as a Celery worker. TERM lets the running ones finish."""
    from batchdeck.executors.celery.worker import Worker

    celery_worker = Worker(Context.open(invocation.home, joining=True).transactions, group, concurrency)
    _log_to_stderr()
    log.info("Worker %s takes the tries of group %s.", celery_worker.name, group)
    celery_worker.run()


@engine.command()
def pause(
    group: Group = None,
    drain: Annotated[bool, typer.Option("--drain", help="Return when no try runs.")] = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Let no new try start."""
    done = carry_through(engine_changes.PauseEngine(group), yes, plan_only, note)
    if drain and not plan_only:
        _wait_until_drained(group)
    finish(done)


def _wait_until_drained(group: str | None) -> None:
    last_reported = 0
    while True:
        left = left_to_drain(invocation.context, group)
        running = left.awaited
        if not running and left.unheard:
            raise BatchdeckError(
                f"It is paused, but {count(len(left.unheard), 'try')} may still run, stranded: "
                f"{first_few(left.unheard)}. Run `batchdeck serve --standby` there, or `batchdeck abandon` "
                "if that host is down, and drain again."
            )
        if not running:
            say("No try is running.")
            return
        tries = count(running, "try")
        if not left.engine_running:
            raise BatchdeckError(
                f"It is paused, but no engine runs to see {tries} end; run `batchdeck serve`."
            )
        if running != last_reported:
            warn(f"Waiting for {tries}.")
            last_reported = running
        time.sleep(0.2)


@engine.command()
def resume(
    group: Group = None, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None
) -> None:
    """Let tries start again."""
    change(engine_changes.ResumeEngine(group), yes, plan_only, note)


@engine.command()
def stop(yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None) -> None:
    """End the running engine. Nodes go on."""
    done = carry_through(engine_changes.StopEngine(), yes, plan_only, note)
    deadline = time.monotonic() + 10
    with working("Waiting for the engine to end"):
        while done.applied and stop_is_pending(invocation.context):
            if time.monotonic() > deadline:
                raise BatchdeckError(
                    "The engine was asked to stop, but has not ended yet; see `batchdeck status`."
                )
            time.sleep(0.05)
    finish(done)
