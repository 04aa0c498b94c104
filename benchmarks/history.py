"""Ten million stored instances, beside the same open work with no history: history.py [WITH WITHOUT].

Without the two homes it builds them, which takes some minutes and 4 GB. Times are the processor's.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import large_home
from bench import BATCHDECK, Home, medians, report
from dashboard import opened

DAYS = 1990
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
)
COMMANDS = (
    ("instances",),
    *(("instances", text) for text in FILTERS),
    ("status",),
    ("why", "chain07_step50@last"),
    ("triage",),
    ("report",),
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


def compare(long, short):
    def row(work, measured, floor):
        report(
            work,
            f"{measured * 1000:,.0f} ms",
            f"no history, {floor * 1000:,.0f} ms",
            measured / floor,
            TARGET,
        )

    for words in COMMANDS:
        costs = medians(partial(cost_of, long, words), partial(cost_of, short, words), rounds=3)
        row(f"`{' '.join(words)}`", *costs)
    floors = costs_of_tabs(short)
    for work, measured in costs_of_tabs(long).items():
        row(work, measured, floors[work])


def main(*paths):
    if paths:
        compare(*map(Home, paths))
        return
    with tempfile.TemporaryDirectory(prefix="batchdeck-history-") as folder:
        short = large_home.build_open_work(Path(folder, "short"))
        long = Home(shutil.copytree(short.path, Path(folder, "long")))
        large_home.add_history(long, DAYS)
        compare(long, short)


if __name__ == "__main__":
    main(*sys.argv[1:])
