"""The large demo's two weeks, acted out by its people on a scripted clock."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta

from batchdeck.cli.demo_home import zone_at_hour
from batchdeck.cli.large_demo.files import write_home, write_job
from batchdeck.cli.large_demo.script import Conditions, WarehouseScript
from batchdeck.cli.large_demo.warehouse import GROSS_AMOUNTS, all_jobs
from batchdeck.engine.acting import Stage
from batchdeck.home.paths import Home
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import ONE_DAY, at_wall_clock, local, parse_time_of_day
from batchdeck.operations import plans
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.context import Context
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.request import Request

DAYS = 15  # two weeks, and this morning
FEWEST_DAYS = 4  # that hold every incident
MARK = "large"  # the text of the home's demo mark
_HOUR_OF_OPENING = 7
_DAYS_OF_EVENTS = 3
_VAULT_IS_DOWN = "could not connect to vault.internal:8200"


def build_large_demo(
    home: Home, advance: Callable[[], None] = lambda: None, *, days: int = DAYS, now: int | None = None
) -> None:
    """Fill an empty home, and call `advance` after each of the days.

    With fewer days, down to FEWEST_DAYS, the history is shorter and the open incidents are the same.
    """
    story = _Story(home, days, now or time.time_ns() // 1_000_000)
    try:
        story.play(advance)
    finally:
        story.context.close()


class _Story:
    def __init__(self, home: Home, days: int, now: int) -> None:
        self._home = home
        self._now = now
        self._zone = zone_at_hour(_HOUR_OF_OPENING, now)
        self._today = local(now, self._zone).date()
        self._first_day = self._day = self._today - timedelta(days - 1)
        self._jobs = all_jobs(events_since=self._today - timedelta(_DAYS_OF_EVENTS))
        self._conditions = Conditions(errors={})
        script = WarehouseScript(self._conditions, self._zone, self._today)
        self._stage = Stage(home, script, start=self._moment("00:00") - 1, last_end=now)

        write_home(home, self._zone, self._today)
        for name, job in self._jobs.items():
            write_job(home, name, job)
        home.prepare()
        home.demo_mark.write_text(MARK)
        self.context = Context.open(home, clock=self._stage.now)

    def play(self, advance: Callable[[], None]) -> None:
        episodes = {
            self._days_ago(12): self._a_source_is_late,
            self._days_ago(6): self._a_slow_night,
            self._days_ago(2): self._a_report_is_waved_through,
            max(self._days_ago(9), self._first_day): self._an_earlier_outage,
            self._days_ago(1): self._yesterday,
            self._today: self._this_morning,
        }
        self._deploy("omar", "Move the warehouse to Batchdeck")
        while self._day <= self._today:
            if self._day in episodes:
                episodes[self._day]()
            self._run_until("23:59")
            self._day += ONE_DAY
            advance()

    def _a_source_is_late(self) -> None:
        self._conditions.errors["ods_orders"] = "the replica of shopdb is 3 hours behind"
        self._run_until("03:40")
        self._conditions.errors.clear()
        self._do("mara", Rerun(self._instance_of("ods_orders")), "the replica has caught up")

    def _a_slow_night(self) -> None:
        self._conditions.slowness = 2.6
        self._run_until("09:00")
        self._conditions.slowness = 1

    def _a_report_is_waved_through(self) -> None:
        self._conditions.errors["ads_catalog_forecast"] = "check failed: 3 items have no price"
        self._run_until("07:25")
        self._conditions.errors.clear()
        self._do("omar", Succeed(self._instance_of("ads_catalog_forecast")), "those three are samples")

    def _an_earlier_outage(self) -> None:
        self._the_vault_goes_down()
        self._run_until("07:50")
        self._conditions.errors.clear()
        self._do("li", Rerun(Targets(where="status:failed tag:push")), "renewed the vault's token")

    def _yesterday(self) -> None:
        self._run_until("09:55")
        self._do("li", PauseJobs(JobTargets(("events",))), "moving the collector")

        self._run_until("11:10")  # this leaves the report's push stale
        self._do("ines", Rerun(self._instance_of("ads_customers_trend")), "with the merged accounts")

        self._run_until("16:20")
        amounts = self._jobs["dwd_payments"]["nodes"][-1]
        amounts["sql"]["query"] = GROSS_AMOUNTS.replace("amount", "net_amount")
        write_job(self._home, "dwd_payments", self._jobs["dwd_payments"])
        self._deploy("ines", "Report net amounts")

        self._run_until("17:45")
        self._jobs["ods_carts"]["nodes"][0]["retries"] = 1
        write_job(self._home, "ods_carts", self._jobs["ods_carts"])
        self._deploy("mara", "Retry the copy of carts")

        self._run_until("23:55")
        self._do("li", ResumeJobs(JobTargets(("events",))), "the collector has moved")

    def _this_morning(self) -> None:
        self._run_until("03:58")
        supply = Targets(where="workflow:supply status:waiting cycle:day time:today", everything=True)
        self._do(self.context.name, Stop(supply), "clearing my test runs")

        self._conditions.errors["push_items"] = "duplicate key: already pushed"
        (self._home.root / "pushed" / f"push_items-{self._today - ONE_DAY}").touch()
        self._the_vault_goes_down()

    def _the_vault_goes_down(self) -> None:
        self._run_until("05:59")
        pushes = [name for name, job in self._jobs.items() if job["resource_group"] == "push"]
        self._conditions.errors |= dict.fromkeys(pushes, _VAULT_IS_DOWN)

    def _days_ago(self, days: int) -> date:
        return self._today - timedelta(days)

    def _moment(self, time_of_day: str) -> int:
        return at_wall_clock(self._day, parse_time_of_day(time_of_day), self._zone)

    def _instance_of(self, job: str) -> Targets:
        return Targets((f"{job}@{self._day}",))

    def _run_until(self, time_of_day: str) -> None:
        self._stage.run_until(self.context.transactions, min(self._moment(time_of_day), self._now))

    def _deploy(self, person: str, note: str) -> None:
        self._do(person, Deploy.of_files(self.context), note)

    def _do(self, person: str, request: Request, note: str) -> None:
        context = replace(self.context, name=person)
        done = plans.apply(context, plans.plan(context, request), note)
        if not done.applied:
            raise BatchdeckError(f"The demo cannot be built, as `{request.command()}` was refused.")
