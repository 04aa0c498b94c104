"""Builds a home of 5,000 jobs, 50,000 waiting instances and a million stored ones: large_home.py DIR [DAYS].

The jobs form 50 chains of 100, whose first job has failed on each of the last ten days. The engine
makes and judges those instances. The days before are copied into the tables by SQL, and 1,990 of them
make ten million instances. Most are successes. Some failed, and were rerun, forced or acknowledged.
"""

import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

from bench import Home

CHAINS, LENGTH, BROKEN_DAYS, GOOD_DAYS = 50, 100, 10, 190
DAY = 86_400_000


def build(path, days=GOOD_DAYS):
    home = build_open_work(path)
    add_history(home, int(days))
    return home


def build_open_work(path):
    home = Home(path)
    home.settings(retention={"instances": "2100d", "audit": "2100d"})
    earlier = datetime.now(UTC) - timedelta(hours=2)
    for chain in range(CHAINS):
        for place in range(LENGTH):
            home.job(
                f"chain{chain:02}_step{place:02}",
                project=f"project{chain % 5}",
                workflow=f"chain{chain:02}",
                schedule=f"{chain} {earlier.hour} * * *",
                depends_on=[f"chain{chain:02}_step{place - 1:02}"] * (place > 0),
                run="true" if place else "echo the source is down; exit 1",
            )
    home("deploy", "-y", "--since", earlier.date() - timedelta(BROKEN_DAYS - 1))
    home.drain()
    return home


def add_history(home, days):
    with closing(sqlite3.connect(home.path / ".batchdeck" / "batchdeck.db")) as db:
        db.executescript("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -2000000")
        [(first_day, last_id)] = db.execute("select min(day), max(id) from instances")
        _add_successes(db, first_day, days)
        _add_failures(db, last_id)
        _add_details(db, last_id, since_day=first_day - GOOD_DAYS)
        _add_alerts_and_audit(db)
        db.execute("pragma journal_mode = wal")


def _add_successes(db, first_day, days):
    columns = [row[1] for row in db.execute("pragma table_info(instances)") if row[1] != "id"]
    db.execute(
        "create temp table one_day as select * from instances where day = ? order by slot", [first_day]
    )
    moved = f"slot - :back * {DAY}"
    started = f"{moved} + (job_id - 1) % {LENGTH} * 60000"
    changed = {
        "slot": moved,
        "day": "day - :back",
        "created_at": moved,
        "started_at": started,
        "ended_at": f"{started} + 50000 + (job_id + :back) % 10 * 1000",
        "status": "'success'",
    }
    changed |= dict.fromkeys(
        ("waiting_for", "look_at", "awaited_job", "awaited_slot", "error", "signature"), "null"
    )
    copy = ", ".join(changed.get(column, f'"{column}"') for column in columns)
    for back in range(days, 0, -1):
        db.execute(f"insert into instances ({', '.join(columns)}) select {copy} from one_day", {"back": back})


def _add_failures(db, last_id):
    """One instance in 211 failed. At a chain's end it was acknowledged, and elsewhere rerun or forced.

    A tenth of them had the error of today's failures.
    """
    db.executescript(f"""
        create temp table failures as
            with recursive picked (id) as (
                select {last_id} + 211
                union all select id + 211 from picked where id + 211 <= (select max(id) from instances)
            ),
            today as (select error, signature from instances where status = 'failed' limit 1)
            select id, job_id, started_at, ended_at,
                case when job_id % {LENGTH} = 0 then 'ack' when id % 7 = 0 then 'succeed' else 'rerun' end
                    as remedy,
                iif(id % 10 = 0, today.error, 'no luck with table ' || char(97 + id % 26)) as error,
                iif(id % 10 = 0, today.signature, printf('%012x', id % 26)) as signature
            from picked cross join instances using (id) cross join today;
        update instances set status = 'failed', acked = 1, error = f.error, signature = f.signature
            from failures f where instances.id = f.id and remedy = 'ack';
        update instances set status = 'forced_success'
            where id in (select id from failures where remedy = 'succeed');
        update instances set run = 2, started_at = started_at + 600000, ended_at = ended_at + 600000
            where id in (select id from failures where remedy = 'rerun');
        insert into runs (instance_id, run, status, version, started_at, ended_at, error, signature)
            select id, 1, 'failed', 1, started_at, ended_at, error, signature
            from failures where remedy = 'rerun';
    """)


def _add_details(db, last_id, since_day):
    """Every failure has its try. So have the successes since that day, with their nodes, events and needs."""
    [(first_id,)] = db.execute(
        f"select min(id) from instances where id > {last_id} and day >= {since_day}",
    )
    recent = f"from instances where id >= {first_id}"
    succeeded = f"{recent} and +status = 'success'"
    db.executescript(f"""
        insert into tries (instance_id, run, number, started_at, ended_at, exit_code, error, signature, node,
                           resource_group, executor, origin, repair, gave_up_place)
            select *, 'main', 'default', 'local', '', 0, 0 from (
                select id, 1, 1, started_at, ended_at, 1, error, signature from failures
                union all select id, run, 1, started_at, ended_at, 0, null, null {succeeded}
            );
        insert into nodes (instance_id, status, exit_code, started_at, ended_at, name, tries, failures,
                           ignored, runs_first, has_all_parts, passed, skips_failure)
            select *, 'main', 1, 0, 0, 0, 0, 0, 0 from (
                select id, 'failed', 1, started_at, ended_at from failures where remedy != 'rerun'
                union all select id, 'success', 0, started_at, ended_at {succeeded}
            );
        insert into events (instance_id, run, at, status)
            select id, 1, ended_at, 'failed' from failures
            union all select id, run, ended_at, status {recent};
        insert into needs select id, job_id - 1, day, slot, slot, 'same_cycle', 'wait', '', 0
            {recent} and (job_id - 1) % {LENGTH} > 0;
    """)


def _add_alerts_and_audit(db):
    """Each failure raised an alert, and someone dealt with it five minutes later."""
    [(last_entry,)] = db.execute("select max(id) from audit")
    db.executescript(f"""
        insert into alerts (rule, subject, channel, event, state, repeat, raised_at, attempts, summary,
                            failures, deferred, instance_id, run, sent_at, series, signature)
            select 'failures', id || ':1', 'ops', 'failed', 'sent', 0, ended_at, 1, 0,
                0, 0, id, 1, ended_at, 'job ' || job_id, signature
            from failures;
        insert into audit (id, at, requested_by, action, command, summary, refused, undone)
            select {last_entry} + rowid, ended_at + 300000, 'ada', remedy,
                'batchdeck ' || remedy || ' ' || id, id, 0, 0
            from failures;
        insert into audit_targets (audit_id, job_id, instance_id)
            select {last_entry} + rowid, job_id, id from failures;
    """)


if __name__ == "__main__":
    build(*sys.argv[1:])
