"""Running the command in a fork that has its imports done, as they take most of a command's time."""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path

TIMEOUT_SECONDS = 120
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
            self._parent = subprocess.Popen(
                [sys.executable, "-P", __file__], env=self._env, text=True, **pipes
            )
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


def _fork_for_each_request():
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            _become_command(**json.loads(line))
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _become_command(command, cwd, env, stdout, stderr):
    from batchdeck.cli.main import main

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(stdout, os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(os.open(stderr, os.O_WRONLY | os.O_CREAT), 2)
    os.chdir(cwd)
    os.environ.update(env)
    sys.orig_argv = command
    sys.argv = command[2:]
    signal.alarm(TIMEOUT_SECONDS)
    main()
    sys.exit()


if __name__ == "__main__":
    import_ahead("batchdeck.engine", "batchdeck.executors.local")
    _fork_for_each_request()
