import os
import pty
import sys
import threading

from batchdeck.cli import indicator
from batchdeck.cli.indicator import until_output, working
from batchdeck.cli.output import write

ERASE = b"\r\x1b[K"


def test_long_work_shows_on_a_terminal_and_leaves_no_trace(monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(terminal, "w") as stderr, open(screen, "rb", buffering=0):
        monkeypatch.setattr(sys, "stderr", stderr)
        seen = b""
        with working("Exporting") as work:
            work.done, work.total = 1000, 5000
            while b"Exporting: 1,000 of 5,000" not in seen:
                seen += os.read(screen, 1000)
        print("end", file=stderr, flush=True)
        while b"end" not in seen:
            seen += os.read(screen, 1000)
    assert ERASE + b"end" in seen


def test_a_command_shows_its_work_until_its_first_output(monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(indicator, "_QUIET_SECONDS", 0)
    with open(terminal, "w") as stream, open(screen, "rb", buffering=0):
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(sys, "stdout", stream)
        seen = b""
        others = set(threading.enumerate())
        with until_output("Searching"):
            [drawing] = set(threading.enumerate()) - others
            while b"Searching" not in seen:
                seen += os.read(screen, 1000)
            write("row")
            drawing.join()
            write("end")
        while b"end" not in seen:
            seen += os.read(screen, 1000)
    assert seen.endswith(ERASE + b"rowend")


def test_nothing_shows_in_a_pipe(capsys, monkeypatch):
    monkeypatch.setattr(indicator, "_QUIET_SECONDS", 0)
    with working("Exporting"):
        pass
    assert capsys.readouterr().err == ""
