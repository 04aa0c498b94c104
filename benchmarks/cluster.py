"""PostgreSQL beside SQLite, and workers beside bare Celery. Needs Debian's postgresql and redis-server."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench import STAMP, medians, nodes, report, scratch, wait_for
from celery import Celery
from engine import node_graph

TASKS, AT_ONCE = 600, 8
PREFETCHED = 4 * AT_ONCE  # what a bare worker holds by default
bare = Celery("cluster", broker=os.environ.get("BENCH_BROKER"))


@bare.task(name="stamp", ignore_result=True)
def stamp(folder):
    subprocess.run(STAMP, shell=True, cwd=folder, check=True)


@contextmanager
def _server(command_for, **account):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command_for(port), stdout=quiet, stderr=quiet, cwd="/tmp", **account) as process:
        try:
            time.sleep(2)
            yield port
        finally:
            process.send_signal(2)


@contextmanager
def postgres():
    """With its default, durable settings."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    account = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        data = f"{folder}/data"
        subprocess.run(
            [programs / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8"],
            check=True,
            capture_output=True,
            cwd="/tmp",
            **account,
        )
        with _server(
            lambda port: [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-k", "", "-p", str(port)],
            **account,
        ) as port:
            yield f"postgresql+psycopg://postgres@127.0.0.1:{port}/postgres"


def through_celery(home, broker, slots):
    home.settings(celery={"broker": broker}, resource_groups={"far": {"slots": slots, "executor": "celery"}})
    home.job("far", resource_group="far", nodes=nodes(TASKS, chained=False))
    home("deploy", "-y")
    bare.conf.broker_url = broker
    command = [
        sys.executable,
        "-m",
        "celery",
        "-q",
        "-A",
        "cluster.bare",
        "worker",
        "-c",
        str(AT_ONCE),
        "-l",
        "CRITICAL",
    ]

    def ours():
        home("run", "far")
        return home.gap(TASKS)

    def theirs():
        for _ in range(TASKS):
            stamp.delay(str(home.path))
        return home.gap(TASKS)

    with ExitStack() as stack:
        env = os.environ | {"BENCH_BROKER": broker, "C_FORCE_ROOT": "1"}
        worker = stack.enter_context(
            subprocess.Popen(command, cwd=Path(__file__).parent, env=env, stderr=subprocess.DEVNULL)
        )
        stack.callback(worker.terminate)
        stack.enter_context(home.serving())
        stack.enter_context(home.running("worker", "--group", "far", "--concurrency", str(AT_ONCE)))
        wait_for(lambda: "1 worker" in home("status"))
        time.sleep(3)
        return medians(ours, theirs, rounds=3)


def main():
    def redis(port):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    with postgres() as database, _server(redis) as port, scratch() as local, scratch(database) as shared:
        on_sqlite, on_postgres = (node_graph(home, 100, chained=True)[0] for home in (local, shared))
        report(
            "The node chain on PostgreSQL",
            f"{on_postgres * 1000:.2f} ms",
            f"SQLite {on_sqlite * 1000:.2f} ms",
            on_postgres / on_sqlite,
            "≤ 3 ×",
        )
        for slots in (PREFETCHED, AT_ONCE):
            ours, theirs = through_celery(shared, f"redis://127.0.0.1:{port}/0", slots)
            work = f"{TASKS} nodes on a worker, {AT_ONCE} at once, in a group of {slots} places"
            report(
                work, f"{1 / ours:.0f}/s", f"bare Celery {1 / theirs:.0f}/s", ours / theirs, "≤ 3 × the time"
            )


if __name__ == "__main__":
    main()
