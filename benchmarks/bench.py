"""What the benchmarks share: a scratch home driven through the installed command, and one way to report."""

import fcntl
import json
import os
import pty
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from batchdeck.model.settings import INHERITED_VARIABLES

BATCHDECK = str(Path(sys.executable).with_name("batchdeck"))
STAMP = "date +%s.%N >> stamps"
TODAY = datetime.now(UTC).date()


def days_ago(days):
    return str(TODAY - timedelta(days))


def report(work, measured, floor="", ratio=None, target=""):
    print(f"| {work} | {measured} | {floor} | {f'{ratio:.2f} ×' if ratio else ''} | {target} |", flush=True)


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(*probes, rounds=5):
    """Interleaved, so that a noisy moment hits the work and its floor alike."""
    results = [[probe() for probe in probes] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


class Home:
    def __init__(self, path, database=None):
        self.path = Path(path)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("BATCHDECK")}
        self.env |= {"BATCHDECK_HOME": str(path), "TERM": "xterm-256color"}
        self.env |= {"BATCHDECK_DATABASE": database} if database else {}
        (self.path / "jobs").mkdir(parents=True, exist_ok=True)
        if not (self.path / "batchdeck.yaml").exists():
            self.settings()

    def settings(self, slots=8, **more):
        values = {"timezone": "UTC", "resource_groups": {"default": {"slots": slots}}} | more
        (self.path / "batchdeck.yaml").write_text(json.dumps(values))

    def job(self, name, **keys):
        (self.path / "jobs" / f"{name}.yaml").write_text(json.dumps(keys))

    def __call__(self, *words):
        done = subprocess.run(
            [BATCHDECK, *map(str, words)], cwd=self.path, env=self.env, capture_output=True, text=True
        )
        if done.returncode and words[0] != "status":
            raise RuntimeError(done.stderr)
        return done.stdout

    def drain(self):
        self("serve", "--until-idle")

    @contextmanager
    def running(self, *words):
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            [BATCHDECK, *words], cwd=self.path, env=self.env, stdout=quiet, stderr=quiet
        )
        try:
            yield process
        finally:
            process.terminate()
            process.wait()

    @contextmanager
    def serving(self):
        with self.running("serve") as process:
            wait_for(self.has_engine)
            yield process

    @contextmanager
    def dashboard(self):
        """On a terminal of 160×48 whose output is read and dropped."""
        terminal, tty = pty.openpty()
        fcntl.ioctl(tty, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
        process = subprocess.Popen(
            [BATCHDECK], cwd=self.path, env=self.env, stdin=tty, stdout=tty, stderr=tty
        )

        def discard():
            with suppress(OSError):
                while os.read(terminal, 1 << 16):
                    pass

        threading.Thread(target=discard, daemon=True).start()
        try:
            wait_for(self.has_engine, 60)
            time.sleep(2)
            yield process
        finally:
            process.kill()
            process.wait()
            os.close(tty)

    def has_engine(self):
        return json.loads(self("status", "--json"))["running"]

    def stamps(self):
        file = self.path / "stamps"
        return sorted(map(float, file.read_text().split())) if file.exists() else []

    def gap(self, count):
        """Waits for so many stamps, and returns the mean time between them."""
        wait_for(lambda: len(self.stamps()) >= count)
        stamps = self.stamps()
        assert len(stamps) == count, f"{len(stamps)} nodes ran in place of {count}"
        (self.path / "stamps").unlink()
        return (stamps[-1] - stamps[0]) / (count - 1)

    def make(self, count, *, chained):
        rules = [f"t{n}: {f't{n - 1}' if chained and n else ''}\n\t@{STAMP}\n" for n in range(count)]
        (self.path / "Makefile").write_text(
            f"all: {' '.join(f't{n}' for n in range(count))}\n{''.join(rules)}"
        )
        as_for_a_node = {name: self.env[name] for name in INHERITED_VARIABLES if name in self.env}
        subprocess.run(["make", "-s", "-j8"], cwd=self.path, check=True, env=as_for_a_node)
        return self.gap(count)


@contextmanager
def scratch(database=None):
    with tempfile.TemporaryDirectory(prefix="batchdeck-bench-") as folder:
        yield Home(folder, database)


def nodes(count, *, chained):
    return [
        {"name": f"t{n}", "run": STAMP, "after": [f"t{n - 1}"] * (chained and n > 0)} for n in range(count)
    ]


def peak_memory(home, *words):
    """The command's time in seconds, and its peak resident memory in MB."""
    began, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    process = subprocess.Popen(
        [BATCHDECK, *map(str, words)], cwd=home.path, env=home.env, stdout=quiet, stderr=quiet
    )
    while process.poll() is None:  # `wait4` would count this process's own memory, from before the exec
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1])
        time.sleep(0.05)
    assert process.returncode == 0, words
    return time.perf_counter() - began, peak / 1024
