"""Remembering which stored versions are exactly what this release makes of their files.

The home keeps the basis of its last deploy, and a digest of each such version. A digest covers the text and
the definition, so it stays true whatever happens to the store. Without the list, every file is parsed.
"""

import hashlib
import os
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import batchdeck
from batchdeck.home.paths import Home, drafting
from batchdeck.model.settings import Project, Validated
from batchdeck.operations.context import Context
from batchdeck.store import jobs
from batchdeck.store.jobs import StoredFile
from batchdeck.store.transactions import Tx


def recall(tx: Tx) -> Validated:
    try:
        basis, *digests = _list_in(tx.home).read_text().split()
    except (OSError, ValueError):
        return Validated()
    listed, release = set(digests), _release()
    known = [stored for stored in jobs.latest_files(tx.db) if _digest(release, stored) in listed]
    return Validated(basis, {stored.path: tx.file_of(stored) for stored in known})


def remember(context: Context, project: Project) -> None:
    """List the versions that equal the files of a project which was just read."""
    release = _release()
    by_path = {file.path: file for file in project.jobs.values()}
    with context.reading() as tx:
        same = [
            stored for stored in jobs.latest_files(tx.db) if by_path.get(stored.path) == tx.file_of(stored)
        ]
    with suppress(OSError), drafting(_list_in(context.home)) as draft:  # it only saves time
        draft.write_text("\n".join([project.basis, *(_digest(release, stored) for stored in same)]))


def _list_in(home: Home) -> Path:
    return home.state / "validated"


def _digest(release: str, stored: StoredFile) -> str:
    parts = [release, *map(str, stored)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _release() -> str:
    """Return a text that changes with Python, with Batchdeck's source, and when any package is installed."""
    package = Path(batchdeck.__file__).parent
    paths = [*sorted(map(str, package.rglob("*.py"))), sysconfig.get_path("purelib")]
    times = [os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)]
    return hashlib.sha256(f"{sys.version} {package} {times}".encode()).hexdigest()
