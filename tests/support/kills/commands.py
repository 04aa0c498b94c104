"""Commands that are killed or stalled in the middle of their change, which must be all or nothing."""

import os
import signal
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import Engine, Pool, event

from batchdeck.store import prepared
from support.kills.blows import stall_seconds
from support.kills.family import state_of
from support.kills.stage import Broken, pause, until
from support.kills.workload import LISTENERS, REDEPLOYED

_INSTANCES = "instances i join jobs j on j.id = i.job_id"


class Change(NamedTuple):
    words: list
    measure: str  # a query for a number, which the whole change raises by `size`
    size: int
    steps: int  # about how many statements and commits it takes, from its first write


def interrupt(stage, kind, number, dice):
    """Run commands of this kind until one has got the signal. One may end before its moment has come."""
    share = dice.random()
    while not (yield from _attempt(stage, kind, number, dice, share)):
        share *= 0.7


def _attempt(stage, kind, number, dice, share):
    name = stage.new_name()
    change = yield from CHANGES[kind](stage, name, dice)
    before = stage.number(change.measure)
    log = stage.folder / f"{name}.log"
    step = 1 + int(share * change.steps)
    words = [*change.words, "-y", "-m", name]
    pid = stage.family.start(stage.home, words, log, first=partial(_signal_itself, number, step))
    exits = stage.family.exits
    yield from until(lambda: pid in exits or state_of(pid) == "T", f"the end of {words}")
    was_hit = exits.get(pid) in (None, -signal.SIGKILL)
    stage.note(f"{number.name if was_hit else 'spared'} {kind} {name} at step {step}")
    if pid not in exits:
        yield from pause(stall_seconds(dice))
        stage.family.send(pid, signal.SIGCONT)
        yield from until(lambda: pid in exits, f"the end of {words}")
    yield from until(lambda: not stage.ask("select 1 from decisions where ended_at is null"), "the slices")

    entries = stage.number(f"select count(*) from audit where note = '{name}' and not refused")
    made = stage.number(change.measure) - before
    allowed = [(1, change.size)]
    if exits[pid] and (was_hit or "try again" in log.read_text().lower()):
        allowed.append((0, 0))
    stage.note(f"{name} exited {exits[pid]} and made {made} of {change.size}")
    if (entries, made) not in allowed:
        raise Broken(
            f"not all or nothing: {words} exited {exits[pid]}, with {entries} audit entries "
            f"and {made} of {change.size} changes. {log.read_text()}"
        )
    return was_hit


def _signal_itself(number, step):
    """Have this process get the signal at that step of its change. From outside, it would be luck."""
    taken = 0

    def advance(*_):
        nonlocal taken
        if taken:
            taken += 1
            if taken == step + 1:
                os.kill(os.getpid(), number)

    def count(*, is_write):
        nonlocal taken
        if is_write and not taken:
            taken = 1
        advance()

    def after_statement(_db, _cursor, statement, *_):
        count(is_write=statement.lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE")))

    def run_prepared(run, db, statement, values):
        rows = run(db, statement, values)
        if db.dialect.name == "sqlite":  # there it has gone past SQLAlchemy's events
            count(is_write=statement.is_dml)
        return rows

    prepared.read = partial(run_prepared, prepared.read)
    prepared.write = partial(run_prepared, prepared.write)
    event.listen(Engine, "after_cursor_execute", after_statement)
    event.listen(Engine, "commit", advance)
    event.listen(Pool, "checkin", advance)


def _deploy(stage, name, dice):
    stage.workload.write_jobs(name)
    yield
    current = "jobs j join versions v on v.job_id = j.id and v.version = j.version"
    return Change(
        ["deploy"], f"select count(*) from {current} where v.text like '%{name}%'", len(REDEPLOYED), 80
    )


def _backfill(stage, name, dice):
    job, size = dice.choice([("history", 3), ("bulk", 3), ("bulk", 110)])  # the last is stored in slices
    last = date(2020, 1, 1) + timedelta(size - 1)
    yield
    words = ["backfill", "start", job, "--slots", f"{date(2020, 1, 1)}..{last}", "--name", name]
    made = f"select count(*) from instances i join batches b on b.id = i.backfill_id where b.name = '{name}'"
    return Change(words, made, size, 20)


def _rerun(stage, name, dice):
    ended = f"select i.id from {_INSTANCES} where status in ('success', 'failed') and kind = 'triggered'"
    rows = yield from until(lambda: stage.ask(f"{ended} and j.name not in ('query', 'copy')")[1:], "two runs")
    ids = [str(key) for (key,) in dice.sample(rows, min(len(rows), 3))]
    runs = f"select sum(run) from instances where id in ({', '.join(ids)})"
    return Change(["rerun", *ids, "--from", "first"], runs, len(ids), 30)


def _emit(stage, name, dice):
    yield
    made = f"select count(*) from instances where cast(triggered_by as text) like '%\"{name}\"%'"
    return Change(["emit", "ready", "--key", name], made, len(LISTENERS), 25)


def _undo(stage, name, dice):
    parked = f"from {_INSTANCES} where j.name = 'unconfirmed' and kind = 'backfill'"
    waiting = [key for (key,) in stage.ask(f"select i.id {parked} and status = 'waiting'")]
    if waiting:
        yield from stage.command("freeze", *waiting, "-y")
    entry = stage.number("select max(id) from audit where action = 'freeze'")
    size = stage.number(f"select count(*) {parked}")
    return Change(["undo", entry], f"select count(*) {parked} and status = 'waiting'", size, 35)


CHANGES = {"deploy": _deploy, "backfill": _backfill, "rerun": _rerun, "emit": _emit, "undo": _undo}
