"""Lists of waits and their kinds, on the fake clock. The world does the looking."""

import threading

import pytest

from batchdeck.engine.passes import Engine
from batchdeck.engine.scopes import WholeHome
from batchdeck.engine.waiting import Waits
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.waits import Look, waits_from_json, waits_to_json
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.rerun_params import ParamsChoice
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries import lineage, why
from support.shell import wait_for

pytestmark = pytest.mark.sqlite_only

DW = "connections: {dw: 'sqlite:///dw.db'}"
THREE = """
params: {ds: "${yyyy-mm-dd}"}
wait_for:
  - in/${ds}.csv
  - {sql: {connection: dw, query: "select 1 from loads where day = :ds"}, every: 10m, timeout: 3h}
  - {http: "http://127.0.0.1/ready/${ds}", every: 1m, timeout: 1h}
"""
FILE = "in/2026-03-01.csv"
QUERY = '"select 1 from loads where day = :ds" on dw with ds=2026-03-01'
URL = "http://127.0.0.1/ready/2026-03-01"
LAST = Targets(("a@last",))


def messages(world):
    return [message for _, message in why.why(world.context, "a@last").blockers]


@pytest.fixture
def waiting(world):
    world.settings(DW)
    world.daily("a", THREE)
    world.deploy()
    world.looks = {QUERY: Look(finding="returned no row"), URL: Look(finding="answered 404 Not Found")}
    world.run_until("2026-03-02T02:00")
    return world


def test_all_must_arrive_and_each_stays_arrived(waiting):
    world = waiting
    assert messages(world) == [
        f"waits for the file {FILE}",
        f"waits for the query {QUERY}, which returned no row",
        f"waits for the URL {URL}, which answered 404 Not Found",
    ]
    assert [dataset.name for dataset in lineage.lineage(world.context, "a").reads] == ["loads"]

    world.files |= {URL, QUERY}
    world.run_for("5m")
    assert len(messages(world)) == 2  # the query keeps to its own `every`
    world.files.discard(URL)
    world.restart()
    world.run_for("2h")  # past the timeout of what has arrived
    assert messages(world) == [f"waits for the file {FILE}"]

    world.files = {FILE}
    world.run_for("5m")
    assert world.ran() == ["a"]


def test_the_first_timeout_fails_it_and_a_rerun_asks_only_for_what_is_new(waiting):
    world = waiting
    world.files = {FILE, QUERY}
    world.run_for("61m")
    headline = why.why(world.context, "a@last").headline
    assert f"its URL was not ready in time: {URL}, which answered 404 Not Found" in headline

    world.files = {URL}
    world.do(Rerun(LAST))
    world.run_for("5m")
    assert world.ran() == ["a"]

    world.daily("a", THREE.replace("${yyyy-mm-dd}", "*"))
    world.deploy()
    world.do(Rerun(LAST, params=ParamsChoice.LATEST))
    world.run_for("5m")
    assert messages(world)[::2] == [
        "waits for the file in/[*].csv",
        "waits for the URL http://127.0.0.1/ready/%2A",
    ]


def test_a_query_does_not_time_out_while_the_writer_of_its_table_is_held(world):
    world.settings(DW)
    world.daily("a", "wait_for: {sql: {connection: dw, query: select 1 from loads}, timeout: 1h}")
    loading = "nodes: [{name: main, sql: {connection: dw, query: insert into loads values (1)}}]"
    world.job("load", 'schedule: "0 2 * * *"', loading)
    world.deploy()
    world.do(AddHold("upgrade", "load", "lifted"))
    world.run_until("2026-03-02T06:00")
    assert world.state("a@last") == "waiting:file"


def test_a_deploy_keeps_what_has_arrived(waiting):
    world = waiting
    world.files = {URL, QUERY}
    world.run_for("11m")
    world.files = set()
    world.daily("a", THREE.replace("in/${ds}.csv", "{run: ./ready.sh}"))
    world.deploy()
    world.run_for("1m")
    assert messages(world) == ["waits for the command ./ready.sh"]


def test_a_rerun_asks_a_command_again_if_its_env_has_changed(world):
    world.daily("a", "env: {FILE: old}", "wait_for: {run: ./ready.sh}")
    world.deploy()
    world.files = {"./ready.sh"}
    world.run_until("2026-03-02T02:05")
    assert world.ran() == ["a"]
    world.files = set()
    world.daily("a", "env: {FILE: new}", "wait_for: {run: ./ready.sh}")
    world.deploy()
    world.do(Rerun(LAST))
    world.run_for("1m")
    assert messages(world) == ["waits for the command ./ready.sh"]


def test_a_query_is_asked_again_if_its_connection_leads_elsewhere(waiting):
    world = waiting
    world.files = {FILE, QUERY}
    world.run_for("11m")
    world.settings(DW.replace("dw.db", "other.db"))
    world.deploy()
    world.files = {URL}
    world.run_for("2m")
    assert messages(world) == [f"waits for the query {QUERY}, which returned no row"]
    world.files = {QUERY}
    world.run_for("11m")
    assert world.ran() == ["a"]


def test_a_query_does_not_time_out_before_it_has_had_its_turn(world):
    world.settings(DW)
    world.daily("a", "wait_for: {sql: {connection: dw, query: select 1}, timeout: 5s}")
    world.deploy()
    in_line, its_turn = threading.Event(), threading.Event()

    def look(target, settings, pending):
        pending.is_queued = True
        in_line.set()
        its_turn.wait()
        return Look(contents=True)

    waits = Waits(look, lambda: None)
    world.engine = Engine(world.transactions, 0, lambda kind: world.executor, waits, WholeHome())
    world.run_until("2026-03-02T02:00")
    wait_for(in_line.is_set)
    world.run_for("2m")
    assert messages(world) == ['waits for the query "select 1" on dw, which is queued behind other waits']
    its_turn.set()
    wait_for(lambda: world.settle() or world.ran() == ["a"])


@pytest.mark.parametrize(
    ("wait", "message"),
    [
        ("{sql: {connection: wd, query: select 1}}", 'unknown connection "wd"'),
        ("{sql: {connection: dw, query: 'select :day'}}", '"day" is neither a parameter'),
        ("{sql: {connection: dw, query: delete from t}}", "a wait only reads"),
        ("{sql: {connection: dw, query: select 1; select 2}}", "a wait asks one query"),
        ("{http: 'http://127.0.0.1/${day}'}", "is not a parameter of this job"),
        ("{run: 'true', path: a.csv}", "path and run are two waits"),
        ("{run: 'true', settle: 1s}", "only a path can settle"),
        ("{run: 'if true'}", "syntax error"),
        ("{every: 1s}", "say what to wait for"),
        ("in/${day}.csv", "is not a date expression or a parameter"),
    ],
)
def test_a_mistake_is_refused_at_its_line(world, wait, message):
    world.settings(DW)
    (world.home.root / "jobs/a.yaml").write_text(f"run: 'true'\nwait_for:\n  - a.csv\n  - {wait}\n")
    with pytest.raises(BatchdeckError, match=f"a.yaml:4: .*{message}"):
        world.deploy()


def test_one_wait_is_stored_flat_and_by_itself():
    stored = {"path": "in/orders.csv", "every": 30_000, "settle": 10_000, "timeout": None}
    assert waits_from_json(stored)[0].config == {"path": "in/orders.csv"}
    for data in (None, stored, [stored, stored]):
        assert waits_to_json(waits_from_json(data)) == data
