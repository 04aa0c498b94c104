"""Where one try's dbt writes, apart from any other dbt in the same project."""

import fcntl
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from batchdeck.model.records import record
from batchdeck.nodes.dbt.arguments import PROJECT_FILE, setting

_PARSE_CACHE = "partial_parse.msgpack"


@record
class Folders:
    shared: Path  # the project's target folder
    artifacts: Path  # what stands in for it while dbt runs
    state: Path  # for what a rerun tells dbt
    lock: int  # a descriptor; whoever inherits it keeps other tries out of these folders


@contextmanager
def own_folders(project: Path) -> Iterator[Folders]:
    """Lend folders that no other try uses, then move the artifacts to where a bare dbt leaves them.

    The folders are numbered and used again, so the next try clears what a killed one has left.
    """
    shared = target_folder(project)
    parent = shared / "batchdeck"
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        with (parent / f"{number}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            own = parent / str(number)
            with suppress(FileNotFoundError):
                shutil.rmtree(own)
            folders = Folders(shared, own / "target", own / "state", lock.fileno())
            folders.artifacts.mkdir(parents=True)
            with suppress(FileNotFoundError):  # dbt checks for itself whether the copy is of any use
                shutil.copyfile(shared / _PARSE_CACHE, folders.artifacts / _PARSE_CACHE)
            try:
                yield folders
            finally:
                _move_files(folders.artifacts, shared)
                shutil.rmtree(own, ignore_errors=True)
            return


def target_folder(project: Path) -> Path:
    """Return where a bare dbt leaves the project's artifacts."""
    return project / (setting("TARGET_PATH") or _written_target_path(project / PROJECT_FILE) or "target")


def _written_target_path(project_file: Path) -> str | None:
    if not project_file.is_file():
        return None
    text = project_file.read_bytes()
    if b"target-path" in text:
        import yaml

        with suppress(yaml.YAMLError, KeyError, TypeError):  # dbt will say what is wrong with the file
            written = yaml.load(text, yaml.CBaseLoader)["target-path"]
            if isinstance(written, str) and written and "{" not in written:
                return written
    return None


def _move_files(source: Path, destination: Path) -> None:
    """Move each file in one step, so that no reader finds half of it."""
    try:
        for folder, _, names in os.walk(source):
            place = destination / os.path.relpath(folder, source)
            place.mkdir(exist_ok=True)
            for name in names:
                os.replace(os.path.join(folder, name), place / name)
    except OSError as error:  # what was built is built all the same
        print(f"Warning: dbt's artifacts were not all moved to {destination}: {error.strerror}")
