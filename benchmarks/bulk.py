"""Large operations, and how cost grows with the work: bulk.py [LARGE_HOME]."""

import json
import sys
import time
from datetime import UTC, datetime, timedelta

import large_requests
from bench import STAMP, Home, days_ago, medians, nodes, peak_memory, report, scratch, timed, wait_for


def _chain_of_jobs(home, size, last, **keys):
    for n in range(size):
        schedule = {"cron": "0 2 * * *", "end": last}
        home.job(f"j{n}", schedule=schedule, depends_on=[f"j{n - 1}"] * (n > 0), **keys)


def backfill():
    with scratch() as home:
        _chain_of_jobs(home, 50, days_ago(1), run=STAMP)
        home.job("live", schedule="* * * * *", run='echo "$BATCHDECK_SCHEDULED_AT $(date +%s.%N)" >> live')
        home("deploy", "-y")
        period = f"{days_ago(365)}..{days_ago(1)}"
        with home.serving():
            took = timed(lambda: home("backfill", "start", "j0", "--slots", period, "--downstream", "-y"))
            wait_for(lambda: time.sleep(2) or len(home.stamps()) == 50 * 365)
        stamps, tenth = home.stamps(), 5 * 365
        first, last = ((part[-1] - part[0]) / tenth for part in (stamps[:tenth], stamps[-tenth:]))
        starts = (line.split() for line in (home.path / "live").read_text().splitlines())
        late = max(float(began) - datetime.fromisoformat(slot).timestamp() for slot, began in starts)
        report("Planning and storing a year's backfill of 50 chained jobs", f"{took:.1f} s", target="< 5 s")
        report(
            "Its last tenth, per instance",
            f"{last * 1000:.2f} ms",
            f"first tenth {first * 1000:.2f} ms",
            last / first,
            "flat",
        )
        report("The latest start of a live job meanwhile", f"{late * 1000:.0f} ms", target="on time")


def same_minute(size=4000):
    with scratch() as home:
        home.settings(slots=16)
        due = (datetime.now(UTC) + timedelta(seconds=90)).replace(second=0, microsecond=0)
        for n in range(size):
            home.job(f"j{n}", schedule=f"{due.minute} {due.hour} * * *", run=STAMP)
        home("deploy", "-y")
        with home.dashboard():
            wait_for(lambda: time.sleep(1) or len(home.stamps()) >= size)
            wait_for(lambda: json.loads(home("status", "--json"))["counts"] == {"success": size})
        stamps = home.stamps()
        measured = f"{len(stamps):,} ran, the last {stamps[-1] - due.timestamp():.0f} s after its slot"
        report(f"{size:,} jobs due in the same minute, dashboard open", measured, target="all run")


def growth():
    hops = {}
    for size in (500, 5000):
        with scratch() as home:
            home.job("long", nodes=nodes(size, chained=True))
            home("deploy", "-y")
            home("run", "long")
            _, memory = peak_memory(home, "serve", "--until-idle")
            hops[size] = home.gap(size), memory
    (few, less), (many, more) = hops.values()
    report(
        "A chain of 5,000 nodes, per hop",
        f"{many * 1000:.2f} ms, {more:.0f} MB",
        f"of 500: {few * 1000:.2f} ms, {less:.0f} MB",
        many / few,
        "flat",
    )
    deploys = {}
    for size in (5000, 50_000):
        with scratch() as home:
            for n in range(size):
                home.job(f"j{n}", schedule="0 2 * * *", depends_on=[f"j{n - 1}"] * (n % 10 > 0), run="true")
            deploys[size] = peak_memory(home, "deploy", "-y")
    (few, less), (many, more) = deploys.values()
    report(
        "Deploying 50,000 jobs",
        f"{many:.1f} s, {more:.0f} MB",
        f"5,000: {few:.1f} s, {less:.0f} MB",
        many / few,
        "≤ 10 ×",
    )


def one_changed_job(home):
    file = min((home.path / "jobs").glob("chain*.yaml"))

    def edit_and_deploy():
        file.write_text(json.dumps(json.loads(file.read_text()) | {"owner": f"owner{time.time_ns()}"}))
        return timed(lambda: home("deploy", "-y"))

    [took] = medians(edit_and_deploy, rounds=7)
    report("Deploying one changed job of 5,000", f"{took:.2f} s", target="1.5 s")


def export(home):
    target = home.path / "export.csv"
    _, less = peak_memory(home, "export", "time:-20d", "-o", target)
    took, more = peak_memory(home, "export", "-o", target)
    target.unlink()
    report(
        "Exporting a million instances",
        f"{took:.0f} s, {more:.0f} MB",
        f"100,000: {less:.0f} MB",
        more / less,
        "constant memory",
    )


def main(large=None):
    large_requests.main()
    backfill()
    same_minute()
    growth()
    if large:
        one_changed_job(Home(large))
        export(Home(large))


if __name__ == "__main__":
    main(*sys.argv[1:])
