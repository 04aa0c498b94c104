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
from batchdeck.model.times import HOUR, MINUTE, Period, at_wall_clock, local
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
STEPS = _EARLIER_NIGHTS + 3
_WATCHER, _HOURLY = "watch_incoming", "web_clicks"


def zone_at_hour(hour: int, now: int) -> str:
    """Return the zone whose clocks are in this hour now, so that a demo's incident is always fresh."""
    ahead = (hour - local(now, "UTC").hour + 11) % 24 - 11
    return f"Etc/GMT{-ahead:+}" if ahead else "UTC"


def build_demo(home: Home, advance: Callable[[], None]) -> None:
    """Fill an empty home. `advance` is called after each of the STEPS."""
    now = time.time_ns() // 1_000_000
    zone = zone_at_hour(3, now)
    _copy_files(home, zone)
    # The demo's jobs call the programs that are installed beside this interpreter.
    search_path = [os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable)]
    os.environ["PATH"] = os.pathsep.join(search_path)

    shop = _Shop(home, zone, now)
    shop.set_up()
    advance()
    for night in range(_EARLIER_NIGHTS):
        shop.play_earlier_night(night)
        advance()
    shop.play_backfill()
    advance()
    shop.play_tonight()
    advance()
    shop.context.close()


def _copy_files(home: Home, zone: str) -> None:
    shutil.copytree(
        shipped("sample_data"),
        home.root,
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    settings = home.settings_file.read_text()
    home.settings_file.write_text(settings.replace("timezone: UTC", f"timezone: {zone}"))
    home.prepare()
    home.demo_mark.touch()


class _Shop:
    """The demo's story, acted out by an operator on a replayed clock."""

    def __init__(self, home: Home, zone: str, now: int) -> None:
        self._zone = zone
        self._now = now
        self._today = local(now, zone).date()
        self._days = [self._today - timedelta(days) for days in range(_EARLIER_NIGHTS, -1, -1)]
        self._midnights = [at_wall_clock(day, 0, zone) for day in self._days]
        self._replay = Replay(self._midnights[0] - 10 * HOUR)
        self.context = Context.open(home, clock=self._replay.now)
        self._project = Deploy.of_files(self.context).project

    def set_up(self) -> None:
        # The quick jobs start later than the others, which keeps their history short.
        project = self._project
        no_baselines = replace(project.settings, baselines=())
        hourly_alone = replace(project, jobs={_HOURLY: project.jobs[_HOURLY]}, settings=no_baselines)
        self._do(Deploy(hourly_alone, self._days[-2]))
        jobs = {name: file for name, file in project.jobs.items() if name != _WATCHER}
        self._do(Deploy(replace(project, jobs=jobs), self._days[0]))
        self._do(RunJob("create_tables"))

    def play_earlier_night(self, night: int) -> None:
        self._deliver(orders=f"archive/orders-{night + 1}.csv", stock="archive/stock.csv")
        self._run_until(self._midnights[night] + 8 * HOUR + 10 * MINUTE)
        self._do(Confirm(Targets(("publish_prices@last",))), "prices look right")

    def play_backfill(self) -> None:
        older_rates = BackfillSpec("fx_rates", Period(biz="-9d..-5d"), name="older-rates")
        self._do(StartBackfill(older_rates), "for the audit")
        self._run_until(self._midnights[-1])

    def play_tonight(self) -> None:
        self._deliver(orders="incoming/orders.csv", stock="incoming/stock.csv")
        before_this_minute = self._now - self._now % MINUTE - 1000
        self._run_until(max(before_this_minute, self._midnights[-1] + 3 * HOUR))
        self._replay.jump_to(before_this_minute)
        self._do(Deploy(self._project, None))
        (self.context.home.root / "incoming/customers.csv").touch()  # so that a run starts as the demo opens
        self._replay.jump_to(self._now)
        refresh = BackfillSpec("daily_sales", Period(biz="-4d..-2d"), name="restate-sales", downstream=True)
        self._do(PlanBackfill(refresh, f"{self._today}T22:00"), "after the evening's rate update")

    def _do(self, request: Request, note: str | None = None) -> None:
        plans.apply(self.context, plans.plan(self.context, request), note)

    def _run_until(self, moment: int) -> None:
        self._replay.run_until(self.context.transactions, moment)

    def _deliver(self, *, orders: str, stock: str) -> None:
        incoming = self.context.home.root / "incoming"
        shutil.copyfile(shipped("sample_data") / orders, incoming / "orders.csv")
        shutil.copyfile(shipped("sample_data") / stock, incoming / "stock.csv")


def end_all_work(home: Home) -> None:
    """End the demo's processes, so that a temporary one leaves nothing running."""
    if home.markers.is_dir():
        LocalExecutor(home, Waker()).destroy_unfinished()
