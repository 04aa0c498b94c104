"""A home that is driven through the real command, with real processes."""

import atexit
import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

import psutil

from support.forking import TIMEOUT_SECONDS, Forker

COMMAND = [sys.executable, "-m", "batchdeck"]
# These start nodes or hold locks, so what /proc says of their process matters.
_STARTING_AFRESH = {"serve", "worker", "test", "demo"}
PAST = datetime.now(UTC).date() - timedelta(days=10)


def past(days=0):
    return str(PAST + timedelta(days))


def schedule(days=1):
    """A daily schedule that has so many slots, all of them past, when deployed since `past()`."""
    return f'schedule: {{cron: "0 2 * * *", end: {past(days - 1)}}}'


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        asked_at = time.monotonic()
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, "the condition never came true"
        # A condition that runs a command must leave the cores to what it waits for.
        cost = time.monotonic() - asked_at
        time.sleep(min(0.02 + 2 * cost, 0.4))


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until_file(name):
    """Shell text that keeps a node running until the test makes this file."""
    return f"while [ ! -e {name} ]; do sleep 0.02; done"


def gate_words(authorized_keys_line):
    """What OpenSSH runs for this line, from `gate` on."""
    words = shlex.split(re.search(r'command="(.*)" ssh-', authorized_keys_line)[1])
    return words[words.index("gate") :]


def _usual_environment():
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("BATCHDECK", "COLUMNS"))
    }
    return inherited | {"TZ": "UTC", "LC_ALL": "C.UTF-8"}


def _may_be_a_fork(command):
    # An engine that is only waited for has ended before a test can look at its process.
    return "--until-idle" in command or _STARTING_AFRESH.isdisjoint(command)


@cache
def _forker():
    forker = Forker(_usual_environment())
    atexit.register(forker.close)
    return forker


class Shell:
    def __init__(self, path, database=None):
        self.path = path
        self.started = []
        self.env = _usual_environment() | {"BATCHDECK_HOME": str(path)}
        self.env |= {"BATCHDECK_DATABASE": database} if database else {}
        (path / "jobs").mkdir(parents=True, exist_ok=True)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        marker = f"{self.path}/.batchdeck/"
        for process in psutil.process_iter(["environ"]):  # nodes outlive their engine, by design
            if (process.info["environ"] or {}).get("BATCHDECK_TRY_MARK", "").startswith(marker):
                with suppress(psutil.Error):
                    process.kill()

    def write(self, name, text="", mode=None):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        if mode:
            file.chmod(mode)
        return file

    def job(self, name, *parts):
        self.write(f"jobs/{name}.yaml", "\n".join(map(textwrap.dedent, parts)) + "\n")

    def read(self, name="trace"):
        file = self.path / name
        return file.read_text(encoding="utf-8").splitlines() if file.exists() else []

    def __call__(self, *words, status=0, env=None, **options):
        done = self._run([*COMMAND, *map(str, words)], self.env | (env or {}), options)
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, self._explain(done)
        assert status in (None, done.returncode), self._explain(done)
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def deploy(self):
        self("deploy", "-y", "--since", past())

    def drain(self):
        self("serve", "--until-idle")

    def play(self):
        self.deploy()
        self.drain()

    def start(self, *words, **options):
        with (self.path / "engines.log").open("a") as log:
            command = [*COMMAND, *map(str, words or ["serve"])]
            process = subprocess.Popen(
                command, cwd=self.path, env=self.env, stdout=log, stderr=log, **options
            )
        self.started.append(process)
        return process

    def serve(self, *words):
        process = self.start("serve", *words)
        wait_for(lambda: (self.json("status", status=None)["engine"] or {}).get("pid") == process.pid)
        return process

    def statuses(self, text=""):
        return [one["status"] for one in self.json("instances", text, "--limit", 0)]

    def node(self, ref, place=0):
        return self.json("show", ref)["nodes"][place]

    def _run(self, command, env, options):
        if not options and _may_be_a_fork(command) and _forker().can_run(env):
            return _forker().run(command, self.path, env)
        return subprocess.run(
            command,
            cwd=self.path,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            **options,
        )

    def _explain(self, done):
        return "\n".join([str(done.args[3:]), done.stdout, done.stderr, *self.read(".batchdeck/crash.log")])
