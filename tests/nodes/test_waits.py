"""Looks at real databases, servers and commands."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from batchdeck.executors.looks.interruptions import PendingLook
from batchdeck.executors.looks.looker import Looker
from batchdeck.home.paths import Home
from batchdeck.model import waits
from batchdeck.model.definitions import Job
from batchdeck.model.params import ParamRule, ParamType
from batchdeck.model.settings import Address, Settings
from batchdeck.model.waits import Wait
from batchdeck.waits.targets import Target
from support.servers import webhook
from support.shell import is_alive, schedule, wait_for

ARRIVED = "arrived"
HANGS = "setsid sleep 600 & echo $! >> pids; timeout 600 sleep 600 & echo $! >> pids; wait"


@pytest.fixture
def ask(tmp_path):
    looker = Looker(Home(tmp_path))

    def ask(config, url="", values=None, **of_the_job):
        target = Target(Job("a", (), **of_the_job), Wait(config, every=1), config, values or {})
        look = looker.look(target, Settings(connections={"dw": Address(url)}), PendingLook())
        return ARRIVED if look.contents else look.finding

    yield ask
    looker.close()


def query(text):
    return {"sql": {"connection": "dw", "query": text, "file": None}}


def command(text):
    return {"run": text, "shell": "bash -eu"}


def request(url):
    return {"http": {"url": url, "method": "GET", "headers": {}, "body": None, "expect": []}}


def test_a_query_arrives_with_a_true_value_and_cannot_write(ask, any_dw, tmp_path):
    url = any_dw.url
    assert ask(query("select 1"), "sqlite:///new.db") == "has no database file yet"
    assert not (tmp_path / "new.db").exists()
    any_dw("create table loads (day text)")
    any_dw("insert into loads values ('it''s')")
    by_day = query("select 1 from loads where day = :ds")
    assert ask(by_day, url, {"ds": "it's"}) == ARRIVED
    assert ask(by_day, url, {"ds": "' or ''='"}) == "returned no row"
    assert ask(query("select count(*) - 1 from loads"), url) == "returned 0"
    assert ask(query("select null"), url) == "returned NULL"
    numbers = {"few": "9", "many": "10"}
    rules = dict.fromkeys(numbers, ParamRule(ParamType.INT))
    assert ask(query("select :few < :many"), url, numbers, param_rules=rules) == ARRIVED
    assert ask(query("select :few > :many"), url, numbers, param_rules=rules) in (
        "returned 0",
        "returned false",
    )
    assert ask(query("select 1 from missing"), url).startswith("cannot be checked: ")

    writing = "with one as (select 1) delete from loads"
    assert ask(query(writing), url).startswith("cannot be checked: ")
    assert any_dw("select count(*) from loads") == [(1,)]
    any_dw("drop table loads")  # no lock is left


def test_a_value_that_means_nothing_has_not_arrived(ask, any_dw):
    nothing = ["'false'", "'0.0'", "'0  '", "' '", "'[]'", "'{}'", "'null'"]
    something = ["'0.01'", "'10'", "'[0]'", "'no rows'", "-1"]
    if any_dw.url.startswith("postgres"):
        nothing += ["array[]::int[]", "'[]'::jsonb", "'null'::json", "0::money", "interval '0'", "b'0'"]
        something += ["array[0]", "1::money", "interval '1s'", "time '00:00'"]
    elif not any_dw.url.startswith("sqlite"):
        nothing += ["b'0'"]
    any_dw("create table t (id integer)")
    values = nothing + something
    assert [value for value in values if ask(query(f"select {value}"), any_dw.url) == ARRIVED] == something


def test_a_query_that_hangs_is_ended_on_the_server(ask, server, monkeypatch):
    sleep, running = "sleep(600)", "information_schema.processlist where info"
    if server.url.startswith("postgres"):
        sleep, running = "pg_sleep(600)", "pg_stat_activity where state = 'active' and query"
    assert ask(query("select 1"), server.url) == ARRIVED
    monkeypatch.setattr(waits, "_LEAST_TIME_FOR_A_LOOK", 500)
    assert ask(query(f"select {sleep}"), server.url) == "does not answer within 0.5s"
    wait_for(lambda: not server(f"select 1 from {running} like 'select {sleep}%'"))


def test_answers_and_errors_show_no_secret(ask, tmp_path):
    (tmp_path / "secrets.env").write_text("TOKEN=hunter2\n")
    (tmp_path / "secrets.env").chmod(0o600)
    talks = command('echo first; echo "$ds $TOKEN" >&2; exit 3')
    assert ask(talks, values={"ds": "$(id)"}, secrets=("TOKEN",)) == "exited with 3: $(id) ***"
    assert ask(command("./missing.sh")).startswith("cannot be checked: ")
    assert ask(command("sleep 600 & echo $! > pid")) == ARRIVED
    wait_for(lambda: not is_alive((tmp_path / "pid").read_text()))
    assert "needs a driver that is missing" in ask(query("select 1"), "mssql+pymssql://127.0.0.1/dw")
    with webhook() as server:
        ready = request(f"http://127.0.0.1:{server.server_port}/${{TOKEN}}")
        assert ask(ready, secrets=("TOKEN",)) == ARRIVED
        server.status = 404
        assert ask(ready, secrets=("TOKEN",)) == "answered 404 Not Found"
        ready["http"]["expect"] = [200, 410]
        assert ask(ready, secrets=("TOKEN",)) == "answered 404 Not Found, not 200 or 410"
    assert ask(ready, secrets=("TOKEN",)).startswith("cannot be checked: cannot connect")


def test_what_hangs_delays_no_other_look_and_is_ended(ask, tmp_path, monkeypatch):
    assert ask(command("true")) == ARRIVED
    with webhook() as server, ThreadPoolExecutor() as threads:
        server.answers = threading.Event()
        monkeypatch.setattr(waits, "_LEAST_TIME_FOR_A_LOOK", 2000)
        hanging = [command(HANGS), request(f"http://127.0.0.1:{server.server_port}/")]
        answers = threads.map(ask, hanging)
        wait_for(lambda: server.requests)
        monkeypatch.undo()
        assert ask(command("true")) == ARRIVED
        assert set(answers) == {"does not answer within 2s"}
    wait_for(lambda: not any(map(is_alive, (tmp_path / "pids").read_text().split())))


def test_an_engine_asks_once_until_idle_and_leaves_nothing_when_it_is_killed(shell):
    shell.write("ready.sh", 'echo "$BATCHDECK_JOB $ds" >> asked; echo not yet; exit 1')
    shell.job("a", schedule(), "params: {ds: x}", "wait_for: {run: sh ready.sh, every: 10ms}", "run: 'true'")
    shell.play()
    assert "waits for the command sh ready.sh, which exited with 1: not yet" in shell("why", "a@last").stdout
    assert shell.read("asked") == ["a x"]

    shell.write("ready.sh", HANGS)
    engine = shell.start()
    wait_for(lambda: len(shell.read("pids")) == 2)
    engine.kill()
    wait_for(lambda: not any(map(is_alive, shell.read("pids"))))


def test_a_stop_ends_the_look_that_is_under_way(shell):
    shell.write("ready.sh", HANGS)
    shell.job("a", schedule(), "wait_for: {run: sh ready.sh, every: 10m}", "run: 'true'")
    shell.deploy()
    shell.start()
    wait_for(lambda: len(shell.read("pids")) == 2)
    shell("stop", "a@last", "-y")
    wait_for(lambda: not any(map(is_alive, shell.read("pids"))))
