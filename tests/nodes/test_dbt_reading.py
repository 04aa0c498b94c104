"""The dbt node without dbt: its arguments, and what it makes of a recorded run.

The recording is of dbt 1.11, cut down to the fields that are read. Its project is `dbt_project` with a
package, a versioned model, a source, an exposure and a test with a model's name. Two models and the
on-run-end hook fail. `selections.json` has what `dbt ls` said of some selections there.
"""

import json
import shutil
from itertools import takewhile
from pathlib import Path

import pytest

from batchdeck.model.errors import InvalidInput
from batchdeck.model.part_assignments import Assignment
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.dbt.arguments import COMMANDS, Invocation
from batchdeck.nodes.dbt.events import cause_in
from batchdeck.nodes.dbt.forecast import forecast
from batchdeck.nodes.dbt.manifest import Manifest
from batchdeck.nodes.dbt.schema import Dbt
from batchdeck.nodes.dbt.selection import exact_selection
from batchdeck.parsing.documents import read_document
from support.dbt import Try, copy_project
from support.shell import wait_for

RECORDING = Path(__file__).with_name("dbt_recording")
EVENTS = (RECORDING / "events.jsonl").read_text().splitlines(keepends=True)
STAND_IN = """#!/bin/sh
for word; do case $word in --target-path=*) target=${word#*=};; esac; done
cp ../manifest.json "$target"
"""
WHOLE_RUN = 'cat ../events.jsonl; cp ../run_results.json "$target"; exit 1'
HOOK = "shop-on-run-end-0"
UNFORESEEN = {"select": "state:modified"}


@pytest.fixture
def home(tmp_path):
    shutil.copytree(RECORDING, tmp_path, dirs_exist_ok=True)
    copy_project(tmp_path / "shop")
    return tmp_path


@pytest.fixture
def replay(home):
    """Starts a try whose dbt is this shell text."""

    def start(script, config=None, events=EVENTS, name="dbt", **more):
        (home / "events.jsonl").write_text("".join(events))
        (home / name).write_text(STAND_IN + script)
        (home / name).chmod(0o755)
        return Try(home, {"bin": f"./{name}", **(config or {})}, **more)

    return start


@pytest.fixture
def invocation(home):
    def of(params=None, given=(), types=None, **keys):
        config = Dbt.model_validate({"project": "shop", "bin": "sh", **keys}).model_dump()
        spec = Spec(home, config, params or {}, [], [], None, given=list(given), param_types=types or {})
        return Invocation.of(spec)

    return of


def about(unique_id, name=""):
    return [line for line in EVENTS if f'"unique_id": "{unique_id}"' in line and name in line]


def test_each_part_has_its_name_status_error_relations_and_lines(replay):
    ended = replay(WHOLE_RUN).end()

    listed = [part["key"] for part in takewhile(lambda part: part["status"] == "waiting", ended.reports)]
    assert ended.has_whole_list and set(listed) == ended.parts.keys() - {HOOK}
    assert listed.index("raw_orders") < listed.index("orders") < listed.index("revenue")
    succeeded = """raw_orders raw_customers orders refunds fx.refunds prices.v1 prices.v2 revenue
        test.shop.revenue revenue.adds_up unique_orders_id no_free_orders"""
    assert ended.statuses == {
        **dict.fromkeys(succeeded.split(), "success"),
        **dict.fromkeys(["customers", "inventory", HOOK], "failed"),
        **dict.fromkeys(["customer_history", "orders_have_customers"], "upstream_failed"),
    }
    parts = ended.parts
    assert parts["customers"]["error"] == 'Binder Error: Referenced column "nope" not found in FROM clause!'
    assert parts["no_free_orders"]["error"] == "warning: Got 1 result, configured to warn if != 0"
    orders = parts["orders"]
    assert 0 < orders["ended_at"] - orders["started_at"] < 10_000
    assert (orders["after"], orders["reads"]) == (["raw_orders"], ["main.raw_orders"])
    assert orders["writes"] == ["main.orders"]
    assert len(orders["checks"]) == 4
    assert parts["inventory"]["reads"] == ["information_schema.tables"]
    assert parts["fx.refunds"]["writes"] == ["main.fx_refunds"]
    assert ended.log.count('Referenced column "nope"') == 1
    assert '[customers]│   Binder Error: Referenced column "nope"' in ended.log
    assert ended.last_line.startswith("Error: inventory: Catalog Error:")
    assert ended.last_line.endswith("(and 2 more)")


def test_a_test_is_waited_for_until_it_is_known_not_to_run(replay):
    unselected = about("test.shop.no_free_orders")
    events = [line for line in EVENTS if line not in unselected]
    ended = replay("cat ../events.jsonl; exit 2", UNFORESEEN, events).end()

    *earlier, last = [report for report in ended.reports if report["key"] == "orders"]
    assert all("no_free_orders" in report["checks"] for report in earlier)
    assert last["status"] == "success"
    assert sorted(last["checks"]) == ["orders_have_customers", "test.shop.revenue", "unique_orders_id"]


def test_a_forecast_is_not_believed_against_dbts_count(replay):
    events = EVENTS[: EVENTS.index(about("model.shop.inventory")[0])]
    ended = replay("cat ../events.jsonl; kill -9 $$", {"select": "orders"}, events).end()

    assert (ended.has_whole_list, ended.statuses) == (False, {"fx.refunds": "success"})
    assert (ended.exit_code, ended.last_line) == (1, "Error: dbt was killed by signal 9.")


def test_a_microbatch_model_ends_after_its_last_batch_with_the_error_of_the_first(replay):
    (start,), (finish,) = about("model.fx.refunds", "NodeStart"), about("model.fx.refunds", "NodeFinished")
    exception = json.loads(start.replace("NodeStart", "GenericExceptionOnRun"))
    exception["data"]["exc"] = "Exception on worker thread. Runtime Error\n  Disk full"
    partial = finish.replace('"success"', '"partial success"')
    batches = [start, finish, start, json.dumps(exception) + "\n", partial]
    events = [*EVENTS[: EVENTS.index(start)], start, *batches, partial]
    ended = replay("cat ../events.jsonl; exit 1", UNFORESEEN, events).end()

    assert [report["status"] for report in ended.reports] == ["running", "failed"]
    assert ended.last_line == "Error: fx.refunds: Disk full"


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("echo '{\"info\": 1}'; echo \"Error: Path 'x' does not exist.\" >&2; exit 2", "Path 'x' does not"),
        ("exit 3", "dbt exited with 3."),
        ("exit 0", "wrote no run_results.json"),
    ],
)
def test_a_program_that_tells_of_no_run_fails(replay, script, error):
    ended = replay(script).end()
    assert ended.exit_code == 1
    assert error in ended.last_line


def test_two_tries_at_once_keep_their_artifacts_apart(replay, home):
    first = replay("touch ../begun; while [ ! -e ../go ]; do sleep 0.02; done", name="slow")
    wait_for((home / "begun").exists)
    second = replay(WHOLE_RUN).end()
    (home / "go").touch()

    assert second.statuses["orders"] == "success"
    assert "wrote no run_results.json" in first.end().last_line
    assert (home / "shop/target/run_results.json").exists()


@pytest.mark.parametrize("case", json.loads((RECORDING / "selections.json").read_text()), ids=str)
def test_the_forecast_agrees_with_dbt(home, case):
    manifest = Manifest.read(home / "manifest.json")
    for command in ("run", "test", "seed"):
        asked = Invocation(
            "", home / "shop", command, case["select"].split(), case["exclude"].split(), "", None
        )
        assert set(forecast(asked, manifest)) == set(case["listed"]) & set(
            manifest.of_types(COMMANDS[command])
        )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            'Database Error in model a (a.sql)\n  relation "b" does not exist\n  LINE 3',
            'relation "b" does not exist',
        ),
        (
            "Database Error\n  002003: SQL compilation error:\n  No object B.\n  more",
            "002003: SQL compilation error: No object B.",
        ),
        ("Runtime Error\n  Database Error\n    Connection refused\n", "Connection refused"),
        ("\n\nactual differs from expected:\n\n@@,id\n+++,1", "actual differs from expected"),
        ("\x1b[31mRuntime Error\x1b[0m", "Runtime Error"),
    ],
)
def test_the_cause_is_what_the_database_said(message, cause):
    assert cause_in(message) == cause


def test_vars_keep_the_types_that_they_were_written_or_declared_with(invocation, tmp_path):
    file = tmp_path / "vars.yaml"
    file.write_text(
        """{a: 5, b: "5", c: true, d: 'true', e: 010, f: 1.5, g: null, h: 2026-03-01, i: [1, {j: "${n}"}],
            k: "${text}", l: "${on}", m: "n${n}", o: "{{ target.name }}"}"""
    )
    filled = invocation(
        {"n": "7", "text": "7", "on": "false"},
        types={"n": "int", "on": "bool"},
        vars=read_document(file, "vars.yaml").data,
    )
    assert filled.vars == json.dumps(
        {"a": 5, "b": "5", "c": True, "d": "true", "e": "010", "f": 1.5, "g": None, "h": "2026-03-01"}
        | {"i": [1, {"j": 7}], "k": "7", "l": False, "m": "n7", "o": "{{ target.name }}"}
    )


@pytest.mark.parametrize(
    ("keys", "value", "error"),
    [
        ({"vars": {"v": "${x}"}}, "{{ 1 + 1 }}", "would run as Jinja"),
        ({"vars": {"v": "{${x}"}}, "% if %}", "would run as Jinja"),
        ({"vars": {"v": "${x}"}}, "x" * 140_000, "over 128 KB"),
        ({"select": "tag:${x}"}, "a orders+", "must be one name"),
        ({"select": "${x}"}, " ", "matches nothing"),
        ({"target": "${x}"}, "", "is empty"),
        ({"command": "${x}"}, "clean", "not a choice"),
        ({"bin": "${x}"}, "true", "cannot choose the program"),
        ({"bin": "no-such-dbt"}, "", "no-such-dbt was not found"),
        ({"project": "${x}"}, "../shop", "would lead out"),
        ({"project": "${x}"}, "stall", "There is no dbt_project.yml in"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_passed_on_is_refused(invocation, keys, value, error):
    with pytest.raises(InvalidInput, match=error):
        invocation({"x": value}, given=["x"], **keys)


def test_the_users_own_state_goes_on_working_in_a_later_try(invocation, home, monkeypatch):
    monkeypatch.setenv("DBT_STATE", "prod")
    exact_selection(["model.shop.a"], invocation(), home / "state")

    results = json.loads((home / "state/run_results.json").read_text())["results"]
    assert [result["unique_id"] for result in results] == ["model.shop.a"]
    assert (home / "state/manifest.json").readlink() == home / "shop/prod/manifest.json"


def listing(*unique_ids):
    info = {"name": "PrintEvent", "level": "info", "ts": "2026-03-02T00:00:00"}
    messages = (json.dumps({"unique_id": unique_id}) for unique_id in unique_ids)
    return [json.dumps({"info": info | {"msg": message}, "data": {}}) + "\n" for message in messages]


@pytest.mark.parametrize(
    ("wanted", "only_wanted", "error"),
    [
        ({"old": "test.shop.old"}, False, None),
        ({"old": "model.shop.old"}, False, None),
        ({"old": "model.shop.old"}, True, "rerun without --only"),
        (
            {"old": "model.shop.old", HOOK: f"operation.shop.{HOOK}"},
            False,
            "--from first to build everything",
        ),
    ],
)
def test_a_later_try_with_nothing_to_run_fails_if_work_would_be_lost(replay, wanted, only_wanted, error):
    parts = Assignment({"raw_orders": "seed.shop.raw_orders"}, wanted, only_wanted)
    events = listing("seed.shop.raw_orders")
    ended = replay("cat ../events.jsonl", events=events, parts=parts).end()

    assert ended.exit_code == bool(error)
    assert (error or "old is no longer a part of the selection") in ended.last_line


def test_an_error_names_the_new_model_that_only_left_out(replay, home):
    (home / "listing.jsonl").write_text("".join(listing("model.shop.customers", "seed.shop.raw_customers")))
    script = 'if [ "$1" = ls ]; then cat ../listing.jsonl; else cat ../events.jsonl; exit 1; fi'
    parts = Assignment(wanted={"customers": "model.shop.customers"}, only_wanted=True)
    ended = replay(script, events=about("model.shop.customers"), parts=parts).end()

    assert "the new raw_customers, which --only left out" in ended.parts["customers"]["error"]


def test_a_deploy_says_what_is_wrong_or_missing(shell):
    shell.job("missing", "nodes: [{name: build, dbt: {project: stall, bin: no-such-dbt}}]")
    shell.job("typo", "nodes: [{name: build, dbt: {project: shop, vars: {day: '${dya}'}}}]")
    warned = shell("check")
    shell.job("command", "nodes: [{name: build, dbt: {project: shop, command: clean}}]")
    shell.job("jinja", "params: {x: a}", "nodes: [{name: b, dbt: {project: p, vars: {v: '{{ ${x} }}'}}}]")
    refused = shell("check", status=2)

    for words in (
        "stall has no dbt_project.yml",
        "no-such-dbt is not on this machine",
        '"clean" is not a choice',
        "${dya} is not a parameter",
        "a parameter among Jinja",
    ):
        assert words in warned.stdout + warned.stderr + refused.stderr
