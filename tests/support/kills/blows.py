"""Finding a process of some kind, and killing it or stalling it."""

import signal
import time
from contextlib import suppress

import psutil

from support.kills.family import state_of, variable_of
from support.kills.stage import pause, until
from support.kills.workload import JOB_FOR

GUARDS = ("worker", "watchdog", "keeper")
_LONG_STALL_SECONDS = 6  # longer than PostgreSQL lets a transaction stand still
_PROGRAM_CPU_SECONDS = 0.6  # about what a try of `sql` or `sync` takes


def stall_seconds(dice):
    if dice.random() < 0.05:
        return _LONG_STALL_SECONDS
    return dice.uniform(0.05, 1.5)


def deal(stage, kind, number, dice):
    """Send the signal to one process of this kind. Then continue it, or restart it if it is a service."""
    victim = None
    while victim is None:
        yield  # for a new list of processes, as the last choice may have ended
        pid = dice.choice((yield from until(lambda: _candidates(stage, kind), f"a process of kind {kind}")))
        yield from _let_it_work(stage, kind, pid, dice)
        if pid in _candidates(stage, kind):
            its_try = variable_of(pid, "BATCHDECK_TRY_MARK").rpartition("/")[2]
            victim = stage.family.send(pid, number)
    stage.note(f"{number.name} {kind} {pid} {its_try}")
    if its_try and number == signal.SIGKILL:
        stage.killed_tries.add(int(its_try))
    service = stage.running.pop(pid, None) if number == signal.SIGKILL else None
    if kind == "failover":
        yield from until(lambda: stage.engine() not in (None, pid), "the other home to take over")
    if service:
        yield from until(lambda: pid in stage.family.exits, "a killed process to end")
        stage.start(service)
    if number == signal.SIGSTOP:
        yield from pause(stall_seconds(dice))
        with suppress(psutil.NoSuchProcess):
            victim.resume()
        stage.note(f"SIGCONT {kind} {pid}")


def _candidates(stage, kind):
    if kind in ("engine", "dashboard", "failover"):
        return list(filter(None, [stage.engine()]))
    if kind == "standby":
        engine = stage.engine()
        return [pid for pid in stage.serving("serve") if engine not in (None, pid)]
    if kind in GUARDS:
        return _guards_to_spare(stage).get(kind) or []
    found = [pid for pid in stage.family.of_kind(kind) if state_of(pid) != "T"]
    if not found and kind in JOB_FOR:
        stage.top_up([JOB_FOR[kind]], most=1)
    return found


def _guards_to_spare(stage):
    """Return the worker and its guards by kind, unless only one kind is left: nothing is promised then."""
    for worker in stage.serving("worker"):
        name = f"-{worker}-"
        if not any(stage.home.glob(f".batchdeck/workers/*{name}*/keeper.lock")):
            continue  # a worker refuses to begin if its first watchdog ends
        members = stage.family.members
        guards = {
            "worker": [worker],
            "watchdog": [one.pid for one in members if one.kind == "watchdog" and name in one.words[-2]],
            "keeper": [pid for pid in stage.family.of_kind("keeper") if name in variable_of(pid, "PULSE")],
        }
        awake = [pids for pids in guards.values() if any(state_of(pid) in ("R", "S") for pid in pids)]
        if len(awake) > 1:
            return guards
    return {}


def _let_it_work(stage, kind, pid, dice):
    """Wait for a telling moment. The machine may be busy, so a program's progress is its CPU time."""
    if kind in ("sql", "sync"):
        goal = dice.uniform(0.2, 1) * _PROGRAM_CPU_SECONDS
        yield from until(lambda: _has_used(pid, goal), "a program to get on")
    elif pid in stage.running:
        yield from pause(dice.uniform(0.2, 1))
        deadline = time.monotonic() + 1
        yield from until(lambda: state_of(pid) == "R" or time.monotonic() > deadline, "it to be at work")


def _has_used(pid, seconds):
    try:
        return sum(psutil.Process(pid).cpu_times()[:2]) >= seconds
    except psutil.NoSuchProcess:
        return True
