"""A shell for typing many commands: each is a process of its own, forked with the imports already done."""

import multiprocessing
import os
import sys
from subprocess import CompletedProcess
from tempfile import NamedTemporaryFile

from batchdeck.cli.commands import MODULES
from batchdeck.cli.main import main
from support.shell import Shell

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([f"batchdeck.cli.{name}" for name in MODULES])


def _run(words, folder, env, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, file in enumerate((os.devnull, out, err)):
        os.dup2(os.open(file, os.O_RDWR), descriptor)
    sys.argv = ["batchdeck", *words]
    main()


class Terminal(Shell):
    """Finds its home from the current folder, as a reader's shell does."""

    def __init__(self, path):
        super().__init__(path)
        del self.env["BATCHDECK_HOME"]

    def __call__(self, *words, status=0, env=None):
        words = [str(word) for word in words]
        with (
            NamedTemporaryFile("r", encoding="utf-8") as out,
            NamedTemporaryFile("r", encoding="utf-8") as err,
        ):
            arguments = words, self.path, self.env | (env or {}), out.name, err.name
            process = _processes.Process(target=_run, args=arguments)
            process.start()
            process.join(120)
            process.kill()
            done = CompletedProcess(words, process.exitcode, out.read(), err.read())
        assert status in (None, done.returncode), done
        return done
