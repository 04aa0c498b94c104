"""How long live work waits while a large deploy is stored: deploys.py [JOBS]."""

import sys
import time
from itertools import pairwise

from bench import STAMP, days_ago, report, scratch, timed, wait_for

_PAUSE = 0.05  # of each live run, so that the chain outlasts a deploy
_NOOP = [{"name": "join", "noop": True}]


def _add_live_work(home):
    """Each hop makes an instance, which is judged, queued and started as any other is."""
    home.settings(resource_groups={"default": {"slots": 8}, "live": {"slots": 1}})
    home.job("tick", resource_group="live", run=f"{STAMP}; sleep {_PAUSE}")
    hops = [{"name": f"t{n}", "job": "tick", "after": [f"t{n - 1}"] * (n > 0)} for n in range(2000)]
    home.job("bystander", nodes=hops)


def _write_jobs(home, size, cron, *, prefix="j", **keys):
    """They form chains of ten. None is due within the hour, so the engine has only the deploy to do."""
    for n in range(size):
        upstream = [f"{prefix}{n - 1}"] * (n % 10 > 0)
        home.job(f"{prefix}{n}", schedule=cron, depends_on=upstream, nodes=_NOOP, **keys)


def _ten_times_a_day(minute):
    hours = sorted((time.gmtime().tm_hour + ahead) % 24 for ahead in range(2, 22, 2))
    return f"{minute} {','.join(map(str, hours))} * * *"


def _measure(home, work, *options, target="≤ 250 ms"):
    home("run", "bystander")
    wait_for(lambda: len(home.stamps()) > 3)
    took = timed(lambda: home("deploy", "-y", *options))
    time.sleep(2)
    longest = max(later - earlier for earlier, later in pairwise(home.stamps())) - _PAUSE
    home("stop", "bystander@last", "-y")
    time.sleep(1)
    (home.path / "stamps").unlink()
    report(work, f"{took:.1f} s; a live start waited {longest * 1000:.0f} ms at most", target=target)


def main(size=5000):
    size = int(size)
    with scratch() as home:
        _add_live_work(home)
        home("deploy", "-y")
        with home.serving():
            _write_jobs(home, size, _ten_times_a_day(0))
            _measure(home, f"Deploying {size:,} new jobs, with {10 * size:,} instances")
            _write_jobs(home, size, _ten_times_a_day(0), owner="ada")
            _measure(home, "Editing them all")
            _write_jobs(home, size, _ten_times_a_day(30), owner="ada")
            _measure(home, "Rescheduling them all")
            _measure(home, "Rolling that back", "--rollback")
            _write_jobs(home, size, _ten_times_a_day(0), owner="ada")
            _write_jobs(home, 1, _ten_times_a_day(0), owner="grace")
            _measure(home, "Editing one of them")
            for file in (home.path / "jobs").glob("j*.yaml"):
                file.unlink()
            _measure(home, "Removing them all")
            _write_jobs(home, size // 100, "0 2 * * *", prefix="past")
            _measure(home, f"Deploying {size // 100} daily jobs since a year ago", "--since", days_ago(365))


if __name__ == "__main__":
    main(*sys.argv[1:])
