"""Times the sync node beside a bare executemany loop: `python benchmarks/sync.py [ROWS]`.

Both run as fresh processes and load SQLite. The node should take at most twice as long as the loop, in
memory that does not grow with the rows.
"""

import csv
import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

ROUNDS = 3
TABLE = "create table orders (id integer, customer text, amount real, day date, note text)"
LOOP = """
import csv, itertools, sqlite3
{rows}
target = sqlite3.connect("target.db")
while batch := list(itertools.islice(rows, 1000)):
    target.executemany("insert into orders values (?, ?, ?, ?, ?)", batch)
target.commit()
"""
SOURCES = {
    "CSV to table": ({"csv": "orders.csv"}, 'next(rows := csv.reader(open("orders.csv", newline="")))'),
    "query to table": (
        {"connection": "source", "query": "select * from orders"},
        'rows = sqlite3.connect("source.db").execute("select * from orders")',
    ),
}
CONNECTIONS = {"source": "sqlite:///source.db", "target": "sqlite:///target.db"}


def orders(count):
    for n in range(count):
        note = None if n % 10 else "gift, wrapped"
        yield n, f"customer {n % 5000}", n % 99991 / 100, f"2026-03-{n % 28 + 1:02}", note


def create(file, rows=()):
    Path(file).unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(TABLE)
        database.executemany("insert into orders values (?, ?, ?, ?, ?)", rows)


def measure(arguments, count):
    """Seconds and peak megabytes of one load."""
    create("target.db")
    environment = os.environ | {"BATCHDECK_CONNECTIONS": json.dumps(CONNECTIONS)}
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    started = time.perf_counter()
    pid = os.posix_spawn(sys.executable, [sys.executable, *arguments], environment, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - started
    with closing(sqlite3.connect("target.db")) as target:
        assert status == 0 and target.execute("select count(*) from orders").fetchone() == (count,)
    return seconds, usage.ru_maxrss / 1024


def compare(count):
    create("source.db", orders(count))
    with open("orders.csv", "w", newline="") as file:
        file.write("id,customer,amount,day,note\r\n")
        csv.writer(file).writerows(orders(count))
    for name, (origin, rows) in SOURCES.items():
        config = {"from": origin, "to": {"connection": "target", "table": "orders"}, "mode": "append"}
        Path("spec.json").write_text(json.dumps({"home": os.getcwd(), "config": config}))
        programs = (["-c", LOOP.format(rows=rows)], ["-m", "batchdeck.nodes", "sync", "spec.json"])
        rounds = [[measure(program, count) for program in programs] for _ in range(ROUNDS)]
        (loop, _), (node, megabytes) = map(min, zip(*rounds, strict=True))
        print(
            f"{name:<15}{count:>10,} rows   loop {loop:5.2f} s   sync {node:5.2f} s   "
            f"{node / loop:4.2f} ×   {megabytes:3.0f} MB"
        )


if __name__ == "__main__":
    total = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare(total // 10)  # to show that memory stays the same; start-up dominates its time
        compare(total)
