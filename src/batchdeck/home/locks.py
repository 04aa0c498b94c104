"""File locks. The kernel frees them when their holder dies, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ENGINE_LOCK = "engine.lock"
STANDBY_LOCK = "standby.lock"


def _open(path: Path | str) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


@contextmanager
def holding(path: Path, *, shared: bool = False) -> Iterator[None]:
    descriptor = _open(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def try_lock(path: Path | str, *, shared: bool = False) -> int | None:
    """Return a locked descriptor, which the caller closes, or None if the lock is busy."""
    descriptor = _open(path)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_held(path: Path, *, by_sharers: bool = False) -> bool:
    """Say whether a process holds the lock.

    It probes with a shared lock where it can, so that two probes do not see each other.
    """
    if not path.exists():
        return False
    descriptor = try_lock(path, shared=not by_sharers)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None
