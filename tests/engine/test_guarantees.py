"""Real engines, real processes, and `kill -9`."""

import json
import random
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import psutil
import pytest

from support.shell import is_alive, past, schedule, until_file, wait_for

A = f"a@{past()}"


def parked(shell, before="", after="", *keys):
    """Starts a node that runs until the file `go` appears. Returns the engine and the node's pid."""
    shell.job(
        "a", schedule(), f"run: |\n  {before}\n  echo $$ >> trace\n  {until_file('go')}\n  {after}", *keys
    )
    shell.deploy()
    engine = shell.start()
    return engine, int(wait_for(shell.read)[0])


def kill(process):
    process.kill()
    process.wait()


@pytest.mark.parametrize("masked", [False, True], ids=["plain", "masked"])
def test_each_node_runs_exactly_once_however_often_the_engine_is_killed(shell, masked):
    size, dice = 240 if masked else 600, random.Random(1)
    nodes = [
        {
            "name": f"n{n}",
            "run": 'echo "${KEY:-}"; echo $BATCHDECK_NODE >> trace',
            "after": [f"n{n - 4}"] * (n > 3),
        }
        for n in range(size)
    ]
    shell.write("secrets.env", "KEY=tangerine-42\n", 0o600)
    shell.job("a", schedule(), f"nodes: {json.dumps(nodes)}", "secrets: KEY" * masked)
    shell.deploy()
    kills, engines = 0, [shell.start(), shell.start()]
    while (seen := len(shell.read())) < size - 30:
        goal = seen + dice.randrange(5, 20)
        wait_for(lambda goal=goal: len(shell.read()) >= goal)
        with closing(sqlite3.connect(shell.path / ".batchdeck/batchdeck.db")) as db:
            [(pid,)] = db.execute("select pid from state")
        for engine in [one for one in engines if one.pid == pid]:
            kill(engine)
            engines[engines.index(engine)] = shell.start()
            kills += 1
    for engine in engines:
        kill(engine)
    shell.drain()
    assert kills >= 3
    assert Counter(shell.read()) == {node["name"]: 1 for node in nodes}
    assert {(node["status"], node["tries"]) for node in shell.json("show", A)["nodes"]} == {("success", 1)}
    assert not [
        file
        for file in (shell.path / ".batchdeck").rglob("*")
        if file.is_file() and b"tangerine" in file.read_bytes()
    ]


def test_the_next_engine_adopts_a_node_with_its_whole_log_and_exit_code(shell):
    shell.write("secrets.env", "KEY=tangerine-42\n", 0o600)
    engine, pid = parked(shell, "echo early", "echo late $KEY; exit 9", "secrets: KEY")
    kill(engine)
    shell.write("go")
    wait_for(lambda: not is_alive(pid))
    shell.drain()
    assert shell.node(A)["exit_code"] == 9
    assert shell("logs", A, "main").stdout.endswith("early\nlate ***\n")


def test_term_ends_the_engine_and_leaves_the_node_to_a_standby(shell):
    engine, pid = parked(shell)
    standby = shell.start()
    wait_for(lambda: "standing by" in "".join(shell.read("engines.log")))
    engine.terminate()
    assert engine.wait() == 0 and is_alive(pid)
    shell.write("go")
    wait_for(lambda: shell.statuses() == ["success"])
    shell("engine", "stop", "-y")
    assert standby.wait() == 0
    shell("status", status=1)


@pytest.mark.parametrize(
    ("keys", "status", "reason"), [("timeout: 1s", "failed", "timeout"), ("", "canceled", "stopped")]
)
def test_a_timeout_or_stop_that_fell_due_with_no_engine_applies_later(shell, keys, status, reason):
    engine, pid = parked(shell, "trap 'exit 0' TERM", "", keys)
    kill(engine)
    if not keys:
        assert "No engine is running" in shell("stop", A, "-y").stderr
    shell.drain()
    assert (shell.statuses(), shell.node(A)["reason"], is_alive(pid)) == ([status], reason, False)


def test_a_stop_reaches_other_sessions_and_kills_what_ignores_term(shell):
    deaf = f"(setsid sh -c 'trap \"\" TERM; echo $$ > stray; {until_file('never')}' &)"
    parked(shell, deaf)
    [stray] = wait_for(lambda: shell.read("stray"))
    shell("stop", A, "-y")
    assert shell.json("show", A)["stopping"]
    wait_for(lambda: shell.statuses() == ["canceled"])
    assert not is_alive(stray)


@pytest.mark.parametrize("deleted", ["nothing", "run/*.marker", "run/*"])
def test_a_try_whose_processes_vanished_is_lost_and_never_started_again(shell, deleted):
    engine, pid = parked(shell)
    kill(engine)
    for process in (psutil.Process(pid).parent(), psutil.Process(pid)):
        process.kill()
    for file in (shell.path / ".batchdeck").glob(deleted):
        file.unlink()
    shell.drain()
    assert (shell.node(A)["reason"], len(shell.read())) == ("lost", 1)


def test_a_command_that_outlives_its_wrapper_is_not_retried_beside_itself(shell):
    _, pid = parked(shell, "", "echo end >> trace", "retries: 1", "retry_delay: 0")
    wrapper = psutil.Process(pid).parent()
    wrapper.kill()
    wait_for(lambda: not is_alive(wrapper.pid))
    assert shell.statuses() == ["running"]
    shell.write("go")
    wait_for(lambda: shell.statuses() == ["success"])
    assert [line == "end" for line in shell.read()] == [False, True, False, True]


def test_what_a_node_leaves_in_the_background_does_not_keep_it_running(shell):
    shell.job("a", schedule(), f"run: ({until_file('never')}) & echo $! > trace")
    shell.play()
    assert shell.statuses() == ["success"] and is_alive(shell.read()[0])


def test_deleted_locks_and_logs_do_no_harm(shell):
    engine, _ = parked(shell)
    for file in [*(shell.path / ".batchdeck").rglob("*.lock"), *(shell.path / ".batchdeck").rglob("*.log")]:
        file.unlink()
    second = shell.start()
    wait_for(lambda: engine.poll() is not None or "standing by" in "".join(shell.read("engines.log")))
    shell.write("go")
    wait_for(lambda: shell.statuses() == ["success"])
    assert (len(shell.read()), shell("logs", A).stdout, second.poll()) == (1, "", None)


def test_a_hang_up_does_not_end_serve(shell):
    engine, _ = parked(shell)
    engine.send_signal(signal.SIGHUP)
    shell.write("go")
    wait_for(lambda: shell.statuses() == ["success"])
    assert engine.poll() is None


def test_twenty_writers_at_once_all_get_through(shell):
    shell.job("a", "run: echo x >> trace", "max_active: 20")
    shell.deploy()
    shell.serve()
    writers = [shell.start("run", "a") for _ in range(20)]
    assert [writer.wait() for writer in writers] == [0] * 20
    wait_for(lambda: shell.statuses() == ["success"] * 20)
    assert len(shell.read()) == 20


def test_a_node_that_floods_its_log_or_forks_is_just_a_node(shell):
    shell.job(
        "a",
        schedule(),
        "shell: /bin/sh",
        "run: yes flood | head -c 50000000; for n in $(seq 100); do true & done; wait; echo the end; exit 2",
    )
    shell.play()
    assert shell.json("why", A)["root_causes"][0]["log_tail"][-1].endswith("the end")
