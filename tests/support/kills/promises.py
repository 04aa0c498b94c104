"""What must be true once a round has settled, by its trace, its store and its files."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from batchdeck.store.tables import metadata
from support.kills.workload import FOLLOWS, LOCKED, ROWS, SECRET


class Try(NamedTuple):
    id: int
    job: str
    instance: int
    run: int
    node: str
    number: int
    executor: str
    exit_code: int | None
    reason: str | None


class Evidence:
    def __init__(self, stage):
        self.stage = stage
        rows = stage.ask(
            "select t.id, j.name, t.instance_id, t.run, t.node, t.number, t.executor, t.exit_code, t.reason "
            "from tries t join instances i on i.id = t.instance_id join jobs j on j.id = i.job_id "
            "order by t.id"
        )
        self.tries = {row[0]: Try(*row) for row in rows}
        lines = (stage.folder / "trace").read_text().splitlines()
        stamps = [line.split() for line in lines if not line.startswith("#")]
        self.stamps = [(word, self.tries[int(key)]) for word, key in stamps]


def broken_promises(stage):
    evidence = Evidence(stage)
    return [sentence for check in _CHECKS for sentence in check(evidence)]


def _no_try_starts_twice(evidence):
    for (word, attempt), times in Counter(evidence.stamps).items():
        if word == "start" and times > 1:
            yield f"started twice: {attempt}"


def _nothing_overlaps(evidence):
    """The stamps of one try of a node stand together, and so do those of one holder of the lock."""
    turns = defaultdict(list)
    for word, attempt in evidence.stamps:
        if word == "beside":
            yield f"started beside a process of an earlier try: {attempt}"
        turns[f"{attempt.node} of instance {attempt.instance}"].append(attempt.id)
        if attempt.job in LOCKED:
            turns["the lock"].append((attempt.instance, attempt.run))
    for what, owners in turns.items():
        for owner, times in Counter(owner for owner, _ in groupby(owners)).items():
            if times > 1:
                yield f"overlapped in {what}: {owner}"


def _nodes_keep_their_order(evidence):
    ended = set()
    for word, attempt in evidence.stamps:
        if word == "end":
            ended.add((attempt.instance, attempt.node))
        elif attempt.node in FOLLOWS and (attempt.instance, FOLLOWS[attempt.node]) not in ended:
            yield f"started before the node that it follows had ended: {attempt}"


def _successes_ran_to_their_end(evidence):
    ended = {attempt for word, attempt in evidence.stamps if word == "end"}
    last_tries = {(attempt.instance, attempt.node): attempt for attempt in evidence.tries.values()}
    for attempt in evidence.tries.values():
        if _has_succeeded(attempt) and attempt not in ended and attempt.node != "load":
            yield f"succeeded without reaching its end: {attempt}"
    for instance, node, status in evidence.stage.ask("select instance_id, name, status from nodes"):
        last = last_tries.get((instance, node))
        is_real = node in ("item", "call") or (last and _has_succeeded(last))  # those two have no tries
        if status != "success" or not is_real:
            yield f"{node} of instance {instance} is {status} after {last}"
    items = Counter(instance for instance, node in last_tries if node.startswith("item["))
    for instance, node in last_tries:
        if node == "total" and items[instance] != 3:
            yield f"instance {instance} ran {items[instance]} of its 3 items"


def _only_killed_tries_fail(evidence):
    """A stall costs no try, and neither does the death of an engine. That of a worker does."""
    for attempt in evidence.tries.values():
        is_meant_to = (attempt.job, attempt.number, attempt.exit_code) == ("flaky", 1, 3)
        went_with_worker = (attempt.executor, attempt.reason) == ("celery", "lost")
        was_killed = attempt.id in evidence.stage.killed_tries or went_with_worker
        if not (_has_succeeded(attempt) or is_meant_to or was_killed):
            yield f"failed though it was not killed: {attempt}"


def _loads_are_whole(evidence):
    """A try that was killed after its commit has loaded its rows too."""
    with closing(sqlite3.connect(evidence.stage.workload.warehouse)) as db:
        loaded = dict(db.execute("select instance, count(*) from loaded group by instance"))
    tries = Counter(attempt.instance for attempt in evidence.tries.values() if attempt.node == "load")
    for instance, times in tries.items():
        if loaded.get(instance) not in range(ROWS, times * ROWS + 1, ROWS):
            yield f"instance {instance} loaded {loaded.get(instance)} rows in {times} tries"


def _each_file_has_one_instance(evidence):
    causes = [cause for (cause,) in evidence.stage.ask("select cast(triggered_by as text) from instances")]
    for names in evidence.stage.workload.dropped.values():
        for name in names:
            made = sum(name in cause for cause in causes if cause)
            if made != 1:
                yield f"the file {name} has {made} instances"


def _each_call_has_one_child(evidence):
    calls = evidence.stage.ask(
        "select p.id, p.run, count(c.id) from instances p join jobs j on j.id = p.job_id "
        "left join instances c on c.parent_id = p.id where j.name = 'parent' group by p.id, p.run"
    )
    for parent, runs, children in calls:
        if not 1 <= children <= runs:
            yield f"instance {parent} has {children} subjobs from {runs} runs"


def _set_ups_are_torn_down(evidence):
    standing = {}
    for word, attempt in evidence.stamps:
        if (word, attempt.node) == ("start", "create"):
            if attempt.instance in standing:
                yield f"set up again before its teardown: {attempt}"
            standing[attempt.instance] = attempt
        elif (word, attempt.node) == ("end", "drop"):
            standing.pop(attempt.instance, None)
    for attempt in standing.values():
        yield f"never torn down: {attempt}"


def _files_hold_no_secret_and_no_crash(evidence):
    for file in evidence.stage.folder.rglob("*"):
        if file.is_file() and file.name != "secrets.env":
            content = file.read_bytes()
            if SECRET.encode() in content:
                yield f"the secret is in {file}"
            if file.suffix == ".log" and b"Traceback" in content:
                yield f"a crash is in {file}"


def _the_server_holds_no_secret(evidence):
    if evidence.stage.postgres:
        for table in metadata.tables:
            content = str(evidence.stage.ask(f"select * from {table}"))
            if SECRET in content:
                yield f"the secret is in the table {table}"


def _has_succeeded(attempt):
    return attempt.exit_code == 0 and attempt.reason is None


_CHECKS = (
    _no_try_starts_twice,
    _nothing_overlaps,
    _nodes_keep_their_order,
    _successes_ran_to_their_end,
    _only_killed_tries_fail,
    _loads_are_whole,
    _each_file_has_one_instance,
    _each_call_has_one_child,
    _set_ups_are_torn_down,
    _files_hold_no_secret_and_no_crash,
    _the_server_holds_no_secret,
)
