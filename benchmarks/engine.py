"""The engine and the command line beside their floors: engine.py [LARGE_HOME]."""

import sys
import time

import psutil
from bench import STAMP, Home, days_ago, medians, nodes, report, scratch


def node_graph(home, size, *, chained, **keys):
    name = f"graph_{time.time_ns()}"
    home.job(name, nodes=nodes(size, chained=chained), **keys)
    home("deploy", "-y")

    def run():
        home("run", name)
        if not home.has_engine():
            home.drain()
        return home.gap(size)

    return medians(run, lambda: home.make(size, chained=chained))


def secret_chain(home):
    secrets = home.path / "secrets.env"
    secrets.touch(mode=0o600)
    secrets.write_text("KEY=a-value-to-hide\n")
    try:
        return node_graph(home, 100, chained=True, secrets="KEY")
    finally:
        secrets.unlink()


def job_chain(home, size=100):
    def run():
        stem, schedule = f"link_{time.time_ns()}", {"cron": "0 2 * * *", "end": days_ago(2)}
        for n in range(size):
            home.job(f"{stem}_{n}", schedule=schedule, depends_on=[f"{stem}_{n - 1}"] * (n > 0), run=STAMP)
        home("deploy", "-y", "--since", days_ago(2))
        home.drain()
        return home.gap(size)

    return medians(run, lambda: home.make(size, chained=True), rounds=3)


def embedded_chain(home):
    with home.dashboard():
        return node_graph(home, 100, chained=True)


def idle(home, seconds=20):
    with home.serving() as engine:
        process = psutil.Process(engine.pid)
        time.sleep(4)
        before = sum(process.cpu_times()[:2])
        time.sleep(seconds)
        return (sum(process.cpu_times()[:2]) - before) / seconds * 100, process.memory_full_info().pss / 2**20


def measure(home, small=None):
    """Returns its figures; given those of the small home, it reports against them instead of the floors."""
    figures = {}
    for work, probe, floor_name, target in (
        ("A chain of 100 nodes, per hop", lambda: node_graph(home, 100, chained=True), "`make`", 7),
        ("A chain of 100 jobs, per hop", lambda: job_chain(home), "`make`", 10),
        ("The node chain with `secrets`", lambda: secret_chain(home), "`make`", 20),
        ("The node chain in an open dashboard", lambda: embedded_chain(home), "`make`", 25),
        (
            "200 independent nodes, 8 at once, per node",
            lambda: node_graph(home, 200, chained=False),
            "`make`",
            6,
        ),
    ):
        figures[work], floor = probe()
        if small:
            work, floor, floor_name, target = f"{work}, large home", small[work], "small home", 1.5
        took = figures[work.removesuffix(", large home")]
        report(
            work,
            f"{took * 1000:.2f} ms",
            f"{floor_name} {floor * 1000:.2f} ms",
            took / floor,
            f"≤ {target} ×",
        )
    cpu, memory = idle(home)
    report(
        "Idle engine" + ", large home" * bool(small),
        f"{memory:.0f} MB, {cpu:.2f}% CPU",
        target="≤ 80 MB, ≤ 0.5%",
    )
    return figures


def main(large=None):
    with scratch() as home:
        small = measure(home)
    if large:
        measure(Home(large), small)


if __name__ == "__main__":
    main(*sys.argv[1:])
