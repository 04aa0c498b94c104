"""Stopping 300 nodes beside 300 others, and how long live work waits meanwhile: stopping.py."""

import json
import time
from itertools import pairwise

from bench import nodes, report, scratch, wait_for

SIZE = 300


def sleepers(name):
    return [{"name": f"n{number}", "run": f"echo >> {name}; exec sleep 300"} for number in range(SIZE)]


def started(home, name):
    file = home.path / name
    return file.exists() and len(file.read_text()) == SIZE


def stop(home, name):
    """Return the moment at which the stop was accepted, and the one at which its last node had ended."""
    home("stop", f"{name}@last", "-y")
    accepted_at = time.time()
    wait_for(lambda: len(list(home.path.glob(".batchdeck/run/*.marker"))) <= SIZE * (name == "first") + 2)
    ended_at = time.time()
    wait_for(lambda: json.loads(home("show", f"{name}@last", "--json"))["status"] == "canceled")
    return accepted_at, ended_at


def main():
    with scratch() as home:
        home.settings(slots=2 * SIZE + 1)
        for name in ("first", "second"):
            home.job(name, nodes=sleepers(name))
        home.job("live", nodes=nodes(2000, chained=True))
        home("deploy", "-y")
        with home.serving():
            for name in ("first", "second"):
                home("run", name)
            wait_for(lambda: started(home, "first") and started(home, "second"))
            home("run", "live")
            wait_for(home.stamps)
            asked_at = time.time()
            accepted_at, ended_at = stop(home, "first")
            stamps = [stamp for stamp in home.stamps() if stamp > asked_at]
            home("stop", "live@last", "-y")
            stop(home, "second")
    longest_wait = max(later - earlier for earlier, later in pairwise(stamps))
    report(f"Stop {SIZE} nodes beside {SIZE} others", f"{ended_at - accepted_at:.2f} s", target="≤ 2 s")
    report("The longest wait of live work meanwhile", f"{longest_wait * 1000:.0f} ms")


if __name__ == "__main__":
    main()
