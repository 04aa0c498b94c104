"""Ten million stored instances, beside the same open work with no history: history.py [WITH WITHOUT].

Without the two homes it builds them, which takes some minutes and 4 GB. Times are the processor's, and
medians of three: the dashboard's work at the end of each minute falls into one tab or another.

The floor has the same 500 failed and 49,500 waiting instances, and nothing else. So it has no alert, no
retry and hardly an audit entry to draw, and no usual time to forecast with. A third home adds a month of
history to it, which fills every page. It is no target, but shows how much of a miss grows with history.
All three have the day's work done first, so that they stay alike as they age.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import large_home
from bench import BATCHDECK, Home, medians, report
from dashboard import opened

DAYS, MONTH = 1990, 30
ROUNDS = 3
TARGET = "≤ 1.5 ×"
FILTERS = (
    "is:problem",
    "is:slow",
    "is:mine",
    "is:retried",
    "status:failed",
    "kind:backfill",
    "project:project1",
    "job:chain07_step03 status:success",
    "biz:yesterday",
    "ran:-1h",
    "error:timeout",
    "group:heavy",
    "version:7",
    "project:project1 is:problem",
)
COMMANDS = (
    ("instances",),
    *(("instances", text) for text in FILTERS),
    ("status",),
    ("why", "chain07_step50@last"),
    ("triage",),
    ("report",),
    ("timeline",),
    ("timeline", "project:project1"),
    ("audit",),
    ("alerts",),
)
TABS_BY_VIEW = {"1": 5, "2": 1, "3": 2, "4": 1, "5": 3, "6": 1, "7": 6, "8": 1}


def cost_of(home, words):
    process = subprocess.Popen(
        [BATCHDECK, *words], env=home.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    with process.stdout as output:
        said = output.read()
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0 or b"No engine is running" in said, said
    return used.ru_utime + used.ru_stime


def costs_of_tabs(home):
    """Return what the dashboard uses until it is at rest: as it opens, and then in each tab."""
    with home.serving(), opened(home) as (terminal, _):
        terminal.settle()
        costs = {"The dashboard, as it opens": terminal.processor_seconds()}
        for view, tabs in TABS_BY_VIEW.items():
            for tab, key in enumerate(view + "]" * (tabs - 1), 1):
                before = terminal.processor_seconds()
                terminal.type(key)
                terminal.settle()
                costs[f"View {view}, tab {tab}"] = terminal.processor_seconds() - before
    return costs


def row(work, measured, floor, of_a_month):
    beside = f"no history, {floor * 1000:,.0f} ms; a month's, {of_a_month * 1000:,.0f} ms"
    report(work, f"{measured * 1000:,.0f} ms", beside, measured / floor, TARGET)


def compare(*homes):
    for home in homes:
        home.drain()
    for words in COMMANDS:
        costs = medians(*(partial(cost_of, home, words) for home in homes), rounds=ROUNDS)
        row(f"`{' '.join(words)}`", *costs)
    rounds = [[costs_of_tabs(home) for home in homes] for _ in range(ROUNDS)]
    by_home = list(zip(*rounds, strict=True))
    for work in rounds[0][0]:
        row(work, *(statistics.median(costs[work] for costs in runs) for runs in by_home))


def with_history(short, path, days):
    home = Home(shutil.copytree(short.path, path))
    large_home.add_history(home, days)
    home("engine", "resume", "-y")  # a copy comes up paused
    return home


def main(*paths):
    with tempfile.TemporaryDirectory(prefix="batchdeck-history-") as folder:
        if paths:
            long, short = map(Home, paths)
        else:
            short = large_home.build_open_work(Path(folder, "short"))
            long = with_history(short, Path(folder, "long"), DAYS)
        compare(long, short, with_history(short, Path(folder, "month"), MONTH))


if __name__ == "__main__":
    main(*sys.argv[1:])
