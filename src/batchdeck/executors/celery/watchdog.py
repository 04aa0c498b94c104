"""A worker's watchdog, a process of its own.

The worker writes a byte to it after each heartbeat. When those stop, it kills the worker's tries
before the engine may call them lost, so a retry never runs beside its old self. When the worker
has gone, it also reports what became of them.
"""

import os
import select
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

from batchdeck.executors.celery.executor import LEASE_SECONDS
from batchdeck.executors.celery.worker import ship_logs
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.waker import Waker
from batchdeck.home.paths import Home
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.nodes import NodeReason, Result, Try
from batchdeck.scheduling.opening import open_home
from batchdeck.store import nodes, remote


def watch(home: Home, worker: str) -> None:
    """Kill the worker's tries whenever it falls silent, and report them once it has gone."""
    scratch = home.state / "workers" / worker
    executor = LocalExecutor(home, Waker(), scratch)
    while True:
        heard = select.select([sys.stdin], [], [], LEASE_SECONDS)[0]
        if heard and os.read(sys.stdin.fileno(), 4096):
            continue
        executor.abandon()
        if heard:  # the end of the pipe
            break
    _report(home, worker, executor)
    shutil.rmtree(scratch)


def _report(home: Home, worker: str, executor: LocalExecutor) -> None:
    with open_home(home).write(announce=False) as tx:
        claimed = nodes.tries_by_id(tx.db, remote.claimed_by(tx.db, worker))
        paths = {stored.id: executor.log_path(stored) for stored in claimed}
        while ship_logs(tx, paths) != paths.keys():
            pass  # each call sends a part
        remote.conclude(tx.db, {stored.id: _result_of(executor, stored) for stored in claimed})
        remote.retire_worker(tx.db, worker)


def _result_of(executor: LocalExecutor, stored: Try) -> Result:
    found = executor.poll(replace(stored, origin=executor.origin))
    if isinstance(found, Result):
        return found
    return Result(reason=NodeReason.LOST)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals all; this must end last
    try:
        watch(Home(Path(sys.argv[1])), sys.argv[2])
    except StoreUnavailable as error:
        sys.exit(str(error))
