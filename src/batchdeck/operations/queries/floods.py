"""Finding the logs that fill the disk."""

import shutil
from contextlib import suppress
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import Try
from batchdeck.model.records import record
from batchdeck.model.times import HOUR, MINUTE, SECOND
from batchdeck.operations.finding import visible
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx

_MEGABYTE = 1 << 20
_LITTLE_ROOM = 1024 * _MEGABYTE  # with less, the logs of ended tries are looked at too
_LARGE_SHARE = 0.1  # of the free space
_NEWEST_FOLDERS = 2


@record
class Flood:
    attempt: Try
    instance: Instance
    path: Path
    size: int
    free: int

    @property
    def figures(self) -> str:
        return f"it has {self.size // _MEGABYTE:,} MB, and {self.free // _MEGABYTE:,} MB are free"


def floods(tx: Tx) -> list[Flood]:
    """Return the logs that are filling the disk or have filled it, the largest first."""
    if not tx.home.logs.is_dir():
        return []
    free = shutil.disk_usage(tx.home.logs).free
    suspects = nodes.open_tries(tx.db)
    if free < _LITTLE_ROOM:
        larger_than_room = nodes.tries_by_id(tx.db, _recent_logs_over(tx.home, max(free, _MEGABYTE)))
        suspects += [attempt for attempt in larger_than_room if attempt.ended_at]
    found = []
    for attempt in suspects:
        path = tx.home.log_of(attempt.id)
        size, written_at = _size_and_time(path)
        if _is_flood(size, free, age=tx.now - attempt.started_at, quiet_for=tx.now - written_at):
            for instance in visible(tx, instances.by_ids(tx.db, [attempt.instance_id])):
                found.append(Flood(attempt, instance, path, size, free))
    return sorted(found, key=lambda flood: -flood.size)


def _is_flood(size: int, free: int, *, age: int, quiet_for: int) -> bool:
    """Say whether a log is large for the room that is left, or at its pace takes that within an hour."""
    if size < _MEGABYTE:
        return False
    if size >= free * _LARGE_SHARE:
        return True
    pace = size / max(age, 5 * SECOND)  # a first burst says little
    return quiet_for < MINUTE and pace * HOUR >= free


def _recent_logs_over(home: Home, least_size: int) -> list[int]:
    """Return the ids of the recent tries whose logs have at least this size."""
    folders = [folder for folder in home.logs.iterdir() if folder.name.isdigit()]
    folders.sort(key=lambda folder: int(folder.name))
    return [
        int(file.stem)
        for folder in folders[-_NEWEST_FOLDERS:]
        for file in folder.glob("*.log")
        if file.stem.isdigit() and _size_and_time(file)[0] >= least_size
    ]


def _size_and_time(log: Path) -> tuple[int, int]:
    with suppress(FileNotFoundError):  # it runs on a worker, has not begun, or was just cleaned up
        found = log.stat()
        return found.st_size, found.st_mtime_ns // 1_000_000
    return 0, 0
