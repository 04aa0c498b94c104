"""With a real engine, cost follows the work. These tests count; `benchmarks/` takes the times."""

import json
import sqlite3
from contextlib import closing
from itertools import pairwise

from support.servers import webhook
from support.shell import is_alive, schedule, until_file, wait_for


def number_in_store(shell, query):
    with closing(sqlite3.connect(shell.path / ".batchdeck/batchdeck.db")) as db:
        return db.execute(query).fetchone()[0]


def wait_for_looks(server, looks):
    wanted = server.requests + looks
    wait_for(lambda: server.requests >= wanted)


def test_file_waits_write_nothing_until_a_file_comes(shell):
    with webhook() as server:
        server.status = 404
        # Looks at a folder leave no trace, so those at a URL tell how many rounds have passed.
        paths = {"witness": f"http://127.0.0.1:{server.server_port}/x", "early": "a.csv", "late": "b.csv"}
        for name, path in paths.items():
            wait = f"wait_for: {{path: '{path}', every: 0.05s, settle: 0s}}"
            shell.job(name, schedule(), wait, f"run: echo {name} >> trace")
        shell.deploy()
        shell.start()
        wait_for(lambda: number_in_store(shell, "select count(wait_since) from instances") == len(paths))
        wait_for(lambda: number_in_store(shell, "select cleaned_up_at from state"))
        wait_for_looks(server, 5)

        revision = number_in_store(shell, "select revision from state")
        wait_for_looks(server, 15)
        assert number_in_store(shell, "select revision from state") == revision

        shell.write("a.csv", "1")
        assert wait_for(shell.read) == ["early"]


def test_the_logs_of_a_chain_grow_in_line_with_its_length(shell):
    length = 60
    nodes = [{"name": f"n{number}", "run": 'echo rows=7 >> "$BATCHDECK_OUTPUT"'} for number in range(length)]
    for earlier, later in pairwise(nodes):
        later["after"] = earlier["name"]
    nodes[-1]["run"] = "echo $OUT_n0_rows > trace"
    shell.job("chain", schedule(), f"nodes: {json.dumps(nodes)}")
    shell.play()

    logs = [log for log in (shell.path / ".batchdeck/logs").rglob("*") if log.is_file()]
    line_counts = sorted(len(log.read_text().splitlines()) for log in logs)
    assert len(line_counts) == length
    assert line_counts[-1] <= line_counts[length // 2] + 1, "later logs add only the output that they name"
    assert shell.read() == ["7"], "the last node still gets the first one's output"


def test_triage_and_why_name_the_root_of_a_canceled_chain(shell):
    shell.job("j0", schedule(), "run: exit 1")
    for number in range(1, 30):
        needs = f"depends_on: [{{job: j{number - 1}, on_failure: cancel}}]"
        shell.job(f"j{number}", schedule(), needs, "run: echo ran >> trace")
    shell.play()

    [incident] = shell.json("triage")
    assert (incident["cause"]["job"], incident["blocked"]) == ("j0", 29)
    explanation = shell.json("why", "j29@last")
    assert explanation["instance"]["status"] == "canceled"
    assert [cause["job"] for cause in explanation["root_causes"]] == ["j0"]
    assert shell.read() == []


def test_stopping_some_nodes_leaves_their_neighbours_alive(shell):
    size = 4
    for name in ("stopped", "kept"):
        # Each node has a child in a session of its own, which only a search of all processes finds.
        child = f"(setsid sh -c 'echo $$ >> {name}.pids; exec sleep 600' &)"
        command = f"{child}; echo $$ >> {name}.pids; {until_file('go')}"
        nodes = [{"name": f"n{number}", "run": command} for number in range(size)]
        shell.job(name, schedule(), f"nodes: {json.dumps(nodes)}")
    shell.deploy()
    shell.start()
    wait_for(lambda: len(shell.read("stopped.pids")) == len(shell.read("kept.pids")) == 2 * size)

    shell("stop", "stopped@last", "-y")
    wait_for(lambda: shell.statuses("job:stopped") == ["canceled"])
    assert not any(map(is_alive, shell.read("stopped.pids")))
    assert all(map(is_alive, shell.read("kept.pids")))

    shell.write("go")
    wait_for(lambda: shell.statuses("job:kept") == ["success"])
