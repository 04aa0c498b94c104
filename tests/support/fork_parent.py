"""The process that `Forker` starts. It warms up, and then forks for each line of its input."""

import atexit
import json
import os
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from batchdeck.cli.main import main
from support.forking import TIMEOUT_SECONDS, import_ahead
from support.statements import sharing_statements
from support.world import World


def _rehearse():
    """Play a short night, so that every fork finds the usual statements compiled and the schemas built."""
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        world.daily("first")
        world.daily("second", "depends_on: first")
        world.deploy()
        world.run_for("3h")
        world.rows()
        world.nodes("second@last")


def _fork_for_each_request():
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            _become_command(**json.loads(line))
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _become_command(command, cwd, env, stdout, stderr):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(stdout, os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(os.open(stderr, os.O_WRONLY | os.O_CREAT), 2)
    os.chdir(cwd)
    os.environ.update(env)
    sys.orig_argv = command
    sys.argv = command[2:]
    signal.alarm(TIMEOUT_SECONDS)
    status = 0
    try:
        main()
    except SystemExit as leaving:
        status = leaving.code or 0
    atexit.register(_leave_quickly, status)  # Python first waits for the command's threads
    sys.exit(status)


def _leave_quickly(status):
    """Skip the freeing of all modules, which takes a fork longer than most commands do."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    with sharing_statements():
        _rehearse()
        import_ahead("batchdeck.engine", "batchdeck.executors.local")
        _fork_for_each_request()
