"""A small shop at 03:12 on the night of an incident, on a fake clock."""

from contextlib import contextmanager
from copy import deepcopy

from batchdeck.home.locks import ENGINE_LOCK, holding
from batchdeck.model.alerts import Event
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Confirm
from batchdeck.operations.changes.alerts import AddNotification
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.planned import PlanBackfill
from batchdeck.operations.changes.tasks import AddTask
from batchdeck.operations.exports import record_export
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.listing import Query
from batchdeck.store import state
from support.world import World, refs

NOW = "2026-03-05T03:12:40"
SETTINGS = """
    resource_groups: {default: {slots: 8}}
    channels: {oncall: {secret: ONCALL_URL}}
    alerts: [{name: sales-failures, where: "project:sales", on: [failed], to: [oncall]}]
    baselines: [{name: morning-report, jobs: [revenue_report], by: "04:00", margin: 30m}]
"""
LOAD_ORDERS = """
    description: Loads yesterday's orders
    runbook: https://wiki.example.com/orders
    params: {dt: "${yyyy-mm-dd}"}
    nodes:
      - {name: extract, run: "echo 1204 rows; output rows=1204; sleep 41s", outputs: [raw.orders]}
      - name: validate  # the incident
        after: [extract]
        run: "echo checking orders.csv; echo ValueError: orders.csv line 88: amount is empty; sleep 8s"
        retries: 2
        retry_delay: 5s
      - {name: load, run: sleep 2m, after: [validate], outputs: [dw.orders]}
"""
STOCK_LEVELS = """
    nodes:
      - {name: count, run: "echo stock.csv has no rows; sleep 12s", on_failure: suspend}
      - {name: publish, run: sleep 3s, after: [count]}
"""


def _node(name, seconds, reads, writes):
    return f"nodes: [{{name: {name}, run: sleep {seconds}s, inputs: [{reads}], outputs: [{writes}]}}]"


def build_shop(path):
    world = World(path, "2026-03-01T23:30")
    world.settings(SETTINGS)

    def job(name, cron, workflow, *parts):
        world.daily(name, f"project: sales\nowner: data-eng\nworkflow: {workflow}", *parts, cron=cron)

    job("fx_rates", "0 1 * * *", "ingest", _node("fetch", 2, "", "dw.rates"))
    job("load_orders", "0 2 * * *", "ingest", LOAD_ORDERS)
    job("web_clicks", "5 */3 * * *", "ingest", "run: sleep 20s")
    job("sync_customers", "30 2 * * *", "ingest", "run: echo copying customers; sleep 9m")
    job("stock_levels", "15 2 * * *", "warehouse", STOCK_LEVELS)
    sales = _node("sum", 250, "dw.orders, dw.rates", "dw.sales")
    needs = "depends_on: [load_orders, fx_rates, {job: web_clicks, offset: 1}]"
    job("daily_sales", "20 2 * * *", "warehouse", needs, sales)
    report = _node("render", 600, "dw.sales", "report.pdf")
    job("revenue_report", "0 3 * * *", "reporting", "depends_on: [daily_sales, fx_rates]", report)
    job("publish_prices", "10 1 * * *", "reporting", "depends_on: [fx_rates]\nconfirm: true\nrun: sleep 4s")
    job("週次まとめ", "0 3 * * MON", "reporting", "depends_on: [revenue_report]\nrun: sleep 30s")
    world.deploy()

    for day in (2, 3, 4):
        world.run_until(f"2026-03-0{day}T08:00")
        world.do(Confirm(refs("publish_prices@last")), "prices look right")
    world.run_for("1h")
    world.executor.failing = {"daily_sales@2026-02-26"}
    older = BackfillSpec(
        "fx_rates", Period(biz="2026-02-22..2026-02-27"), name="older-rates", jobs=("daily_sales",)
    )
    world.act(StartBackfill(older))
    world.do(AddTask("weekly-restate", BackfillSpec("daily_sales", last=7), "0 22 * * SUN"))
    world.do(
        PlanBackfill(BackfillSpec("daily_sales", Period(biz="-3d..-1d"), name="restate"), "2026-03-05T22:00")
    )
    world.do(AddNotification(JobTargets(("revenue_report",)), (Event.SUCCESS,), ("oncall",)))
    record_export(world.context, Query("status:failed"), "csv", "/srv/exports/failed.csv", 12)

    world.run_until("2026-03-04T23:00")
    job("sync_customers", "30 2 * * *", "ingest", "run: echo copying customers; sleep 55m")
    world.deploy()
    world.executor.failing |= {"load_orders.validate", "stock_levels.count"}
    world.run_until(NOW)
    return world


def reopen_shop(built, path):
    world = World(path, NOW)
    world.settings(SETTINGS)
    world.executor.failing = set(built.executor.failing)
    world.executor.processes = deepcopy(built.executor.processes)
    return world


@contextmanager
def serving(world):
    with holding(world.home.state / ENGINE_LOCK):
        with world.transactions.write() as tx:
            state.update(tx.db, tx.state, mode="serve", host="etl-1", pid=4242, heartbeat_at=tx.now)
        yield
