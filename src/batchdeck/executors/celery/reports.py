"""What a worker and its watchdog both tell the store: logs, and what is left when the worker ends."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from batchdeck.executors.base import Running
from batchdeck.executors.celery.folder import WorkerFolder
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.waker import Waker
from batchdeck.logs import FileLog
from batchdeck.model.nodes import NodeReason, Result, Try
from batchdeck.store import nodes, remote
from batchdeck.store.database import Store

_CHUNK = 256 << 10
_MOST_PER_REPORT = 16 * _CHUNK  # of all logs together, so that they never crowd out a heartbeat


def files_to_ship(executor: LocalExecutor, attempt: Try) -> dict[int, Path]:
    """Return the try's log, and its reports if it makes any, by their keys in the store."""
    paths = {attempt.id: executor.log_path(attempt)}
    if attempt.reported_to is not None:
        paths[remote.progress_key(attempt.id)] = executor.progress_of(attempt).path
    return paths


def ship_logs(db: Connection, paths: Mapping[int, Path]) -> set[int]:
    """Send a bounded part of what `files_to_ship` names. Return the tries whose files are all stored now."""
    shipped = remote.log_sizes(db, list(paths))
    unsent = {key: max(FileLog(path).size() - shipped[key], 0) for key, path in paths.items()}
    chunks = []
    unfinished = set()
    room = _MOST_PER_REPORT
    for position, key in enumerate(sorted(unsent, key=unsent.__getitem__)):
        share = room // (len(unsent) - position)  # what the short logs leave goes to the long ones
        data = FileLog(paths[key]).read(shipped[key], min(unsent[key], share))
        room -= len(data)
        for offset in range(0, len(data), _CHUNK):
            chunks.append((key, shipped[key] + offset, data[offset : offset + _CHUNK]))
        if unsent[key] > share:
            unfinished.add(key)
    remote.append_logs(db, chunks)
    try_ids = [key for key in paths if key > 0]  # the other keys are those of their reports
    return {try_id for try_id in try_ids if unfinished.isdisjoint([try_id, remote.progress_key(try_id)])}


def with_stop(result: Result, stop: NodeReason | None) -> Result:
    """Return the result of a try that its worker signaled for this reason or, with None, never signaled."""
    if stop is None:
        return replace(result, unsignaled=True)
    if result.reason == NodeReason.WHEN:
        return result
    return replace(result, reason=stop)


def wind_up(store: Store, folder: WorkerFolder) -> None:
    """Report the tries of a worker that runs none any more, strike it off the list, and remove its folder."""
    waker = Waker()
    try:
        executor = LocalExecutor(folder.home, waker, folder.path)
        while not _report_remains(store, folder, executor):
            pass  # each call sends a part of the logs
    finally:
        waker.close()
    shutil.rmtree(folder.path, ignore_errors=True)  # the keeper may be touching a file in it


def _report_remains(store: Store, folder: WorkerFolder, executor: LocalExecutor) -> bool:
    """Make one report, and say whether it was the last."""
    with store.write_apart() as db:
        remote.end_transaction_of(db, folder.worker)
        remote.lock_worker(db, folder.worker)
        paths: dict[int, Path] = {}
        results = {}
        for attempt in nodes.tries_by_id(db, remote.claimed_by(db, folder.worker)):
            result = _result_of(attempt, folder, executor)
            if result:
                results[attempt.id] = result
                paths |= files_to_ship(executor, attempt)
        remote.give_back(db, folder.worker, started=list(results))
        whole = ship_logs(db, paths)
        remote.conclude(db, folder.worker, {try_id: results[try_id] for try_id in whole})
        remote.retire_worker(db, folder.worker)
    return whole == results.keys()


def _result_of(stored: Try, folder: WorkerFolder, executor: LocalExecutor) -> Result | None:
    """Return how the try ended, or None if it is certain that it never started."""
    attempt = replace(stored, origin=executor.origin, signaled_at=None)
    found = executor.poll(attempt)
    while isinstance(found, Running):
        executor.destroy(attempt.id)
        executor.refresh([attempt.id])
        time.sleep(0.05)
        found = executor.poll(attempt)
    if found is None:
        return None
    return with_stop(found, folder.stop_of(attempt.id))
