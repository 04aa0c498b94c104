"""How soon an event starts its node, and what a watched folder costs."""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing

from bench import STAMP, medians, report, scratch, timed, wait_for

EMITS = 15
FILES = 100_000


def one_emit(home, number):
    """Return the seconds to the node's start: from the command's launch, and from its transaction's start."""
    time.sleep(0.3 + number / EMITS * 0.2)  # an idle engine, at each phase of its polling
    launched_at = time.time()
    [change] = json.loads(home("emit", "ready", "--key", number, "--json"))["changes"]
    wait_for(lambda: len(home.stamps()) > number)
    started_at = home.stamps()[-1]
    with closing(sqlite3.connect(home.path / ".batchdeck/batchdeck.db")) as db:
        [created_at] = db.execute("SELECT created_at FROM instances WHERE id = ?", [change["id"]]).fetchone()
    return started_at - launched_at, started_at - created_at / 1000


def load_libraries():
    subprocess.run(
        [sys.executable, "-c", "import gc, os; gc.disable(); import sqlalchemy, typer; os._exit(0)"]
    )


def from_emit_to_start():
    with scratch() as home:
        home.job("load", trigger={"event": "ready"}, run=STAMP)
        home("deploy", "-y")
        with home.serving():
            rounds = [(*one_emit(home, number), timed(load_libraries)) for number in range(EMITS)]
    from_launch, from_store, floor = map(statistics.median, zip(*rounds, strict=True))
    report("From storing an emit to its node's start", f"{from_store * 1000:.0f} ms", target="300 ms")
    report(
        "From launching `emit` to its node's start",
        f"{from_launch * 1000:.0f} ms",
        f"Python loading SQLAlchemy and Typer: {floor * 1000:.0f} ms",
        from_launch / floor,
        "300 ms",
    )


def list_with_sizes_and_times(folder):
    with os.scandir(folder) as entries:
        statuses = ((entry.name, entry.stat()) for entry in entries)
        return {name: (status.st_size, status.st_mtime_ns) for name, status in statuses}


def watched_folder():
    from batchdeck.engine.file_triggers import FileTriggers
    from batchdeck.engine.spawning import at_once
    from batchdeck.home.paths import Home
    from batchdeck.operations.context import Context

    with scratch() as home:
        folder = home.path / "drop"
        folder.mkdir()
        for number in range(FILES):
            (folder / f"orders-{number:06}.csv").touch()
        home.job("load", trigger={"file": "drop/*.csv"}, run=STAMP)
        home("deploy", "-y")
        with closing(Context.open(Home(home.path))) as context:
            with context.reading() as tx:
                triggers = FileTriggers(
                    context.transactions, tx.state.epoch, at_once, lambda: None, once=False
                )
                triggers.refresh(tx)

            def look():
                triggers.look_again(triggers.next_at)

            look()  # the first one stores what the deploy found
            work, floor = medians(
                lambda: timed(look), lambda: timed(lambda: list_with_sizes_and_times(folder)), rounds=9
            )
    report(
        f"A look at {FILES:,} handled files",
        f"{work * 1000:.0f} ms",
        f"listing their sizes and times: {floor * 1000:.0f} ms",
        work / floor,
        "≤ 1 ×",
    )


def main():
    watched_folder()
    from_emit_to_start()


if __name__ == "__main__":
    main()
