"""Running the command in a fork that has its imports done, as they take most of a command's time."""

import gc
import json
import pkgutil
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path

TIMEOUT_SECONDS = 120
_TESTS = Path(__file__).parents[1]
_READ_LATER = ("BATCHDECK_", "PYTEST_", "SSH_ORIGINAL_COMMAND")
_PACKAGES = ("batchdeck.cli", "batchdeck.operations", "batchdeck.jobfiles")
_LIBRARIES = ("psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite")


class Forker:
    """The parent of the forks. It starts when it is first needed, and runs one command at a time."""

    def __init__(self, env):
        self._env = _read_at_start(env)
        self._lock = threading.Lock()
        self._parent = None

    def can_run(self, env):
        """Say whether it is free, and has started as a process with this environment would."""
        return not self._lock.locked() and _read_at_start(env) == self._env

    def run(self, command, cwd, env):
        """Do as `subprocess.run` does with no input, for a command that begins `python -m batchdeck`."""
        with self._lock, tempfile.TemporaryDirectory() as folder:
            stdout = Path(folder, "stdout")
            stderr = Path(folder, "stderr")
            request = {"command": command, "cwd": cwd, "env": env, "stdout": stdout, "stderr": stderr}
            status = self._ask(json.dumps(request, default=str))
            return subprocess.CompletedProcess(command, status, stdout.read_text(), stderr.read_text())

    def close(self):
        if self._parent:
            self._parent.communicate()
            self._parent = None

    def _ask(self, request):
        if self._parent is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = [sys.executable, "-m", "support.fork_parent"]
            self._parent = subprocess.Popen(command, cwd=_TESTS, env=self._env, text=True, **pipes)
        print(request, file=self._parent.stdin, flush=True)
        return int(self._parent.stdout.readline())


def _read_at_start(env):
    """Return the variables that Python or an import may read, such as the locale."""
    return {name: value for name, value in env.items() if not name.startswith(_READ_LATER)}


def import_ahead(*more_packages):
    for library in _LIBRARIES:
        import_module(library)
    for package in (*_PACKAGES, *more_packages):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
    gc.freeze()
