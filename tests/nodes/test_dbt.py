"""The dbt node with real dbt and DuckDB. Each run takes seconds, so each test asks several things."""

import os
import signal

import psutil
import pytest

from batchdeck.model.part_assignments import Assignment
from support.dbt import Try, copy_project, dbt_program
from support.shell import wait_for

NOISY_SETTINGS = {
    "DBT_QUIET": "true",
    "DBT_LOG_LEVEL": "none",
    "DBT_LOG_FORMAT": "text",
    "DBT_WRITE_JSON": "false",
    "DBT_TARGET_PATH": "elsewhere",
    "DBT_PROJECT_DIR": "/nowhere",
}


@pytest.fixture
def project(tmp_path):
    return copy_project(tmp_path / "shop")


@pytest.fixture
def start(tmp_path, project):
    program = dbt_program()
    return lambda config=None, **more: Try(tmp_path, {"bin": program, **(config or {})}, **more)


def test_vars_stay_data_and_a_failing_hook_fails_the_node_whatever_the_settings(start, project):
    hard = 'it\'s "--full-refresh": 😀\u2028}}'
    (project / "models/customers.sql").write_text(
        "{{ log('got ' ~ tojson([var('text'), var('limit'), var('tiny')]), info=true) }} select 1 as id"
    )
    ended = start(
        {"select": "customers tag:nigthly", "exclude": "test_type:singular"}
        | {"vars": {"text": "${text}", "limit": "${limit}", "tiny": "0.0000001"}},
        params={"text": hard, "limit": "5"},
        param_types={"limit": "int"},
        env=NOISY_SETTINGS | {"BREAK": "hook"},
    ).end()

    (hook,) = (key for key in ended.parts if "on-run-end" in key)
    assert ended.statuses == {
        "customers": "success",
        hook: "failed",
        "selector tag:nigthly": "skipped",
    }
    assert "...." not in ended.log
    assert ended.parts[hook]["needs_others"] and ended.parts[hook]["is_in_every_try"]
    assert r"""got ["it's \"--full-refresh\": \ud83d\ude00\u2028}}", 5, 1e-07]""" in ended.log
    assert ended.exit_code == 1
    assert ended.last_line.startswith("Error: ") and "no_such_column" in ended.last_line
    assert (project / "elsewhere/manifest.json").exists()


def test_reruns_after_a_stop_and_a_failure_run_exactly_what_is_left(start, project):
    orders = project / "models/orders.sql"
    sound = orders.read_text()
    orders.write_text("select sum(hash(range)) from range(1000000000000), {{ ref('stg_orders') }}")
    stopped = start({"select": "+orders"})
    log = project / "logs/dbt.log"
    wait_for(lambda: log.exists() and "range(1000000000000)" in log.read_text())
    program = psutil.Process(stopped.process.pid)
    for process in [*program.children(recursive=True), program]:  # as the engine does
        os.kill(process.pid, signal.SIGTERM)
    stopped.end()

    assert (stopped.exit_code, stopped.last_line) == (143, "Stopped.")
    assert "CANCEL query" in stopped.log
    assert stopped.has_whole_list
    left = [key for key, status in stopped.statuses.items() if status != "success"]
    assert {"orders", "unique_orders_id", "no_free_orders"} <= set(left)
    assert stopped.statuses["raw_orders"] == "success"

    # `orders` is also a folder. It has gained a test, and many parts have gone.
    orders.write_text(sound)
    (project / "tests/added.sql").write_text("select * from {{ ref('orders') }}")
    gone = {f"gone_{number}": f"model.shop.gone_{number}" for number in range(5000)}
    done = stopped.selectors(*stopped.statuses.keys() - left)
    rerun = start({"select": "+orders"}, parts=Assignment(done, stopped.selectors(*left) | gone)).end()

    assert "Unable to do partial parsing" not in rerun.log
    assert {key for key, part in rerun.parts.items() if part.get("is_gone")} == gone.keys()
    assert {report["key"] for report in rerun.reports if report.get("is_afresh")} == {*left, "added"}
    assert (rerun.statuses["orders"], rerun.statuses["added"]) == ("success", "failed")
    assert "added" in rerun.parts["orders"]["checks"]
    assert "1 test passed with a warning: no_free_orders" in rerun.log


def test_after_dbt_has_died_in_a_hook_a_try_repeats_only_the_hooks_and_a_test(start, project):
    with (project / "dbt_project.yml").open("a") as file:
        file.write("""  - "select sum(hash(range)) from range({{ env_var('ROWS', '1') }})"
""")
    config = {"select": "+orders", "exclude": "orders_have_customers"}
    died = start(config, env={"ROWS": "1000000000000"})
    log = project / "logs/dbt.log"
    wait_for(lambda: log.exists() and "range(1000000000000)" in log.read_text())
    for process in psutil.Process(died.process.pid).children():
        process.kill()
    assert died.end().last_line == "Error: dbt was killed by signal 9."
    assert set(died.statuses.values()) == {"success"}

    parts = Assignment(done=died.selectors(*died.statuses))
    for env, exit_code in (({"BREAK": "hook"}, 1), ({}, 0)):
        again = start(config, env=env, parts=parts).end()
        (repeated,) = (report for report in again.reports if report.get("is_afresh"))
        assert repeated["selector"].startswith("test.")
        assert again.exit_code == exit_code
    assert "2 of 2 OK hook" in again.log

    alone = start(
        {"select": "raw_customers"}, parts=Assignment({"raw_customers": "seed.shop.raw_customers"})
    ).end()
    assert alone.statuses == {"shop-on-run-end-0": "failed", "shop-on-run-end-1": "failed"}
    assert alone.exit_code == 1 and "--from first" in alone.last_line


def test_what_fail_fast_never_reached_is_upstream_failed(start, project):
    (project / "models/customers.sql").write_text("select nope from {{ ref('raw_customers') }}")
    ended = start({"select": "+customer_history"}, env={"DBT_FAIL_FAST": "true"}).end()

    assert ended.statuses == {
        "raw_customers": "success",
        "customers": "failed",
        "customer_history": "upstream_failed",
        "orders_have_customers": "upstream_failed",
    }
    assert ended.last_line.startswith('Error: customers: Binder Error: Referenced column "nope"')


@pytest.mark.parametrize(
    ("file", "text", "config", "cause"),
    [
        ("profiles.yml", "other: {}", {}, "Could not find profile named 'shop'"),
        ("models/orders.sql", "select {{ 1 + }}", {}, "models/orders.sql: unexpected 'end of print"),
        ("unused", "", {"select": "--full-refresh"}, "The selection matches nothing"),
    ],
)
def test_a_run_that_builds_nothing_fails_with_the_cause(start, project, file, text, config, cause):
    (project / file).write_text(text)
    ended = start(config).end()

    assert (ended.exit_code, ended.parts) == (1, {})
    assert ended.last_line.startswith(f"Error: {cause}")
