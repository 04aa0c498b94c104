"""The files of one try in the folder of markers."""

import os
import re
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

from batchdeck.executors.local.wrapper import RESCUE_PREFIX
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Launch
from batchdeck.model.part_reports import is_message
from batchdeck.model.records import record
from batchdeck.nodes.base.handler import ProgramHandler
from batchdeck.nodes.registry import handler_of

_SUFFIXES = ("out", "script", "progress", "declined", "overdue", "values", "marker")
_OUTPUT = "BATCHDECK_OUTPUT"
_PLAIN_WRITE = re.compile(rf"""(>\s*"?\$\{{?|\bopen\(\s*os\.environ\[["']){_OUTPUT}\b""")


class Marks(NamedTuple):
    """What a wrapper has written to its marker so far."""

    pid: str = ""
    ending: str = ""  # an exit code, or why there is none


@record
class TryFiles:
    base: str  # their path, without a suffix

    @property
    def marker(self) -> str:
        return f"{self.base}.marker"

    @property
    def outputs(self) -> str:
        return f"{self.base}.out"

    @property
    def progress(self) -> Path:
        return Path(f"{self.base}.progress")

    @property
    def overdue(self) -> Path:
        """Return the file that says it was signaled for its timeout. Being empty, it fits a full disk."""
        return Path(f"{self.base}.overdue")

    def marks(self) -> Marks:
        return Marks(*read_text(self.marker).split()[:2])

    def committed(self) -> list[str]:
        """Return what the try noted as done, for the next try to pass over."""
        lines = read_text(str(self.progress)).splitlines()
        return [digest for line in lines if not is_message(line) for digest in line.split()]

    def prepare(self, launch: Launch) -> None:
        """Make the files that the wrapper is to hold open.

        An open file outlasts a move of the home, but it cannot be replaced or mounted in a container. So
        the outputs are among them only where that is no loss.
        """
        is_own_program = isinstance(handler_of(NodeType(launch.type)), ProgramHandler)
        if is_own_program or launch.secrets or launch.other_secrets or _only_writes_outputs(launch):
            Path(self.outputs).touch()
        if is_own_program:
            self.progress.touch()

    def take_back(self, key: str, log: Path) -> None:
        """Put in place what a wrapper left in the temporary folder when it found its marker gone."""
        rescued = Path(RESCUE_PREFIX + key)
        if not _is_own_folder(rescued) or not TryFiles(str(rescued / "try")).marks().ending:
            return
        targets = {"log": str(log)}
        targets |= {suffix: f"{self.base}.{suffix}" for suffix in ("out", "progress", "marker")}
        for suffix, target in targets.items():  # the marker goes last, as it says that the rest is whole
            source = rescued / f"try.{suffix}"
            if source.exists():
                Path(target).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target)
        shutil.rmtree(rescued)

    def remove(self) -> None:
        for suffix in _SUFFIXES:
            remove(f"{self.base}.{suffix}")


def _only_writes_outputs(launch: Launch) -> bool:
    """Say whether the node's own text names its output file, and each time only to write to it."""
    text = "\n".join(map(str, [launch.when, *launch.config.values()]))
    return _OUTPUT in text and text.count(_OUTPUT) == len(_PLAIN_WRITE.findall(text))


def _is_own_folder(path: Path) -> bool:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:  # a node made a folder of its output file
        shutil.rmtree(path, ignore_errors=True)


def read_text(path: str) -> str:
    """Return the file's text, which is empty if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""
