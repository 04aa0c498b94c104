"""Building the demo: its history comes from running its jobs, on a clock that jumps from slot to slot."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from batchdeck.engine.replay import Replay
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.waker import Waker
from batchdeck.home.paths import Home, shipped
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import MINUTE, Period, at_wall_clock, local
from batchdeck.operations import plans
from batchdeck.operations.changes.adjustments import Confirm
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.planned import PlanBackfill
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets
from batchdeck.operations.request import Request

_EARLIER_NIGHTS = 3
STEPS = _EARLIER_NIGHTS + 2
_ALWAYS_RUNNING, _HOURLY = "watch_incoming", "web_clicks"


def _zone_at_three(now: int) -> str:
    """The zone in which it is between 03:00 and 04:00, so the incident is fresh at any time of day."""
    ahead = (3 - local(now, "UTC").hour + 11) % 24 - 11
    return f"Etc/GMT{-ahead:+}" if ahead else "UTC"


def build_demo(home: Home, advance: Callable[[], None]) -> None:
    source, now = shipped("sample_data"), time.time_ns() // 1_000_000
    shutil.copytree(
        source,
        home.root,
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    zone = _zone_at_three(now)
    home.settings_file.write_text(
        home.settings_file.read_text().replace("timezone: UTC", f"timezone: {zone}")
    )
    home.prepare()
    home.demo_mark.touch()
    os.environ["PATH"] = os.pathsep.join(
        [os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable)]
    )

    today = local(now, zone).date()
    midnights = [at_wall_clock(today - timedelta(days), 0, zone) for days in range(_EARLIER_NIGHTS, -1, -1)]
    replay = Replay(midnights[0] - 600 * MINUTE)
    context = Context.open(home, clock=replay.now)

    def do(request: Request, note: str | None = None) -> None:
        plans.apply(context, plans.plan(context, request), note)

    def deliver(**files: str) -> None:
        for name, origin in files.items():
            shutil.copyfile(source / origin, home.root / "incoming" / f"{name}.csv")

    whole = Deploy.of_files(context)

    def deploy(*without: str, since: int | None = None) -> None:
        jobs = {name: file for name, file in whole.project.jobs.items() if name not in without}
        do(Deploy(replace(whole.project, jobs=jobs), local(since, zone).date() if since else None))

    # The quick jobs start later than the others, which keeps their history short.
    first = replace(
        whole.project,
        jobs={_HOURLY: whole.project.jobs[_HOURLY]},
        settings=replace(whole.project.settings, baselines=()),
    )
    do(Deploy(first, local(midnights[-2], zone).date()))
    deploy(_ALWAYS_RUNNING, since=midnights[0])
    do(RunJob("create_tables"))
    for night, midnight in enumerate(midnights[:-1], 1):
        deliver(orders=f"archive/orders-{night}.csv", stock="archive/stock.csv")
        replay.run_until(context.transactions, midnight + 490 * MINUTE)
        do(Confirm(Targets(("publish_prices@last",))), "prices look right")
        advance()
    do(StartBackfill(BackfillSpec("fx_rates", Period(biz="-9d..-5d"), name="older-rates")), "for the audit")
    replay.run_until(context.transactions, midnights[-1])
    advance()
    deliver(orders="incoming/orders.csv", stock="incoming/stock.csv")
    last_minute = now - now % MINUTE
    replay.run_until(context.transactions, max(last_minute - 1000, midnights[-1] + 180 * MINUTE))
    replay.jump_to(last_minute - 1000)
    deploy()
    replay.jump_to(now)
    refresh = BackfillSpec("daily_sales", Period(biz="-4d..-2d"), name="restate-sales", downstream=True)
    do(PlanBackfill(refresh, f"{today}T22:00"), "after the evening's rate update")
    advance()
    context.close()


def end_all_work(home: Home) -> None:
    """The temporary demo leaves nothing running."""
    if home.markers.is_dir():
        LocalExecutor(home, Waker()).abandon()
