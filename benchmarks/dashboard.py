"""The dashboard beside an empty Textual app, on a real terminal of 160×48.

dashboard.py [LARGE_HOME [PART...]] runs all of `PARTS`, or those that it names.
`keys` and `idle` may be followed by the numbers of some views, as in `keys:27`.
Each time runs from the start of the process, or from a key, until the bytes of the answer arrive.
Idle and processor times count all the threads of the process, and suffer less from a busy machine.
"""

import fcntl
import json
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from contextlib import ExitStack, contextmanager

from bench import BATCHDECK, Home, days_ago, medians, report, scratch
from screen import Screen

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    presses = 0

    def compose(self):
        yield Static("chain")

    def on_key(self):
        self.presses += 1
        self.query_one(Static).update(f"▌{self.presses}", layout=False)

Empty().run()
"""
VIEWS = "12345678"
ROWS = 50  # at least, in each view; as many as the large home has workflows
END_OF_FRAME = "\x1b[0m"  # the cursor's mark will not do: it is not sent again when the rows scroll under it
LOG_LINE = b"2026-03-01 02:00:00 INFO copied another batch of 5,000 rows from the source to the warehouse\n"


def ms(seconds):
    return f"{seconds * 1000:,.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


def processor_seconds(pid):
    """Return what all the threads of the process have used, those that have ended too."""
    return time.clock_gettime(~pid << 3 | 2)  # how Linux numbers the clock of a process


class Terminal:
    def __init__(self, descriptor, pid):
        self._descriptor, self._pid = descriptor, pid
        self._screen = Screen(160, 48)

    def _read(self):
        data = os.read(self._descriptor, 1 << 16)
        self._read_at = time.perf_counter()
        self._screen.feed(data)
        return data

    def until(self, text, seconds=60):
        """Return when the text was sent, or was completed on the screen."""
        was_shown = text in self._screen
        seen, deadline = b"", time.monotonic() + seconds
        while text.encode() not in seen and (was_shown or text not in self._screen):
            if not self.has_more(max(deadline - time.monotonic(), 0)):
                raise TimeoutError(f"{text} never showed")
            seen += self._read()
        return self._read_at

    def processor_seconds(self):
        return processor_seconds(self._pid)

    def settle(self):
        """Wait until the process has been nearly idle for a second."""
        while True:
            before = self.processor_seconds()
            self.rest(1)
            if self.processor_seconds() - before < 0.03:
                return

    def has_more(self, seconds):
        return bool(select.select([self._descriptor], [], [], seconds)[0])

    def rest(self, seconds):
        """Return how many bytes came meanwhile."""
        received, deadline = 0, time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self.has_more(left):
                received += len(self._read())
        return received

    def type(self, keys, pause=0.5):
        os.write(self._descriptor, keys.encode())
        return self.rest(pause)

    def answer(self, keys, text):
        began = time.perf_counter()
        os.write(self._descriptor, keys.encode())
        return self.until(text) - began


@contextmanager
def opened(home, *, empty=False):
    """Yields the terminal, once rows show, and how long that took."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
    command = [sys.executable, "-c", EMPTY_APP] if empty else [BATCHDECK]
    env = home.env | {"LC_ALL": "C.UTF-8", "COLUMNS": "160", "LINES": "48"}
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=home.path, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        terminal = Terminal(ours, process.pid)
        yield terminal, terminal.until("chain") - began
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def first_frame(home, *, empty=False):
    with opened(home, empty=empty) as (_, took):
        return took


def cursor_key(home, *, empty=False):
    with opened(home, empty=empty) as (terminal, _):
        terminal.type("g", 3)
        times = []
        for _ in range(80):  # well past the foot of the screen, so that most of them scroll
            times.append(terminal.answer("j", END_OF_FRAME))
            terminal.rest(0.04)
        return statistics.median(times)


def filtering(home):
    """From the last letter of part of a name to the rows of that job."""
    with opened(home) as (terminal, _):
        terminal.type("g", 3)
        times = []
        for step in range(1, 8):
            terminal.type(f"/\x15n00_step1{step}x")
            times.append(terminal.answer("\x7f", f"chain00_step1{step}"))
            terminal.type("\r")
        return statistics.median(times)


def palette(home):
    """From `:`, some letters of a name and Enter, typed at once, to that job's details."""
    with opened(home) as (terminal, _):
        terminal.type("g", 3)
        times = []
        for step in range(1, 8):
            times.append(terminal.answer(f":ch00st1{step}\r", "Overlap"))
            terminal.type("q")
        return statistics.median(times)


def grid(home):
    """Seconds until the grid is filled, and the bytes that a cursor key sends, with the strip's."""
    with opened(home) as (terminal, _):
        terminal.type("3")
        terminal.settle()
        filling = terminal.answer("]", "▃")
        terminal.settle()
        sent = [terminal.type(key) for key in ["j"] * 20 + ["\x1b[D"] * 20]
        return filling, statistics.median(sent)


def timeline(home):
    """Seconds until the timeline is filled, and the bytes that either of its cursors sends for a key."""
    with opened(home) as (terminal, _):
        terminal.settle()
        filling = terminal.answer("8", "BY START")
        terminal.settle()
        sent = [terminal.type(key) for key in ["j"] * 20 + ["\x1b[C"] * 20]
        return filling, statistics.median(sent)


def cost_of_keys(terminal):
    """The processor's seconds from one cursor key to the next, and its bytes, in the worse of two cases.

    Also the most bytes that any of the keys sent.
    """
    seconds, sizes, most = [], [], 0
    for keys, counted in (("jjkk" * 5, 20), ("j" * (ROWS - 1), 12)):  # on the spot, and then scrolling
        used, sent = [], []
        for key in keys:
            before = terminal.processor_seconds()
            terminal.type(key, 0)
            terminal.has_more(0.2)
            sent.append(terminal.rest(0.04))
            used.append(terminal.processor_seconds() - before)
        seconds.append(statistics.median(used[-counted:]))
        sizes.append(statistics.median(sent[-counted:]))
        most = max(most, *sent)
    assert all(sizes), "the keys moved nothing"
    return max(seconds), max(sizes), most


@contextmanager
def rows_in_each_view(home):
    """Add baselines for the while, and backfills, which also fill the audit."""
    first_jobs = [f"chain{chain:02}_step00" for chain in range(ROWS)]
    known = len(json.loads(home("backfill", "list", "--json")))
    for job in first_jobs[known:]:
        home("backfill", "start", job, "--biz", days_ago(300), "-y")
    file = home.path / "batchdeck.yaml"
    before = file.read_text()
    promised = first_jobs[: ROWS // 3 + 1]  # with its critical path, each has three rows
    baselines = [{"name": f"by_{job}", "jobs": [job], "by": "06:00"} for job in promised]
    file.write_text(json.dumps(json.loads(before) | {"baselines": baselines}))
    try:
        home("deploy", "-y")
        home.drain()  # so that the dashboard starts its own engine without asking
        yield
    finally:
        file.write_text(before)
        home("deploy", "-y")


def report_idle(home, views=VIEWS):
    """A dashboard in each view, all for the same minute. The engine, which one may hold, is added to each."""
    with home.serving() as engine, ExitStack() as stack:
        terminals = [stack.enter_context(opened(home))[0] for _ in views]

        def rest(seconds):
            for _ in range(seconds):
                for terminal in terminals:
                    terminal.rest(1 / len(terminals))

        def used():
            return [processor_seconds(engine.pid), *(terminal.processor_seconds() for terminal in terminals)]

        for key, terminal in zip(views, terminals, strict=True):
            terminal.type(key)
            terminal.settle()
        rest(5)
        before, began = used(), time.monotonic()
        rest(60)  # what only time alters is worked out once a minute
        took = time.monotonic() - began
        engines, *shares = ((after - earlier) / took for earlier, after in zip(before, used(), strict=True))
    for key, share in zip(views, shares, strict=True):
        measured = f"{share + engines:.2%} of a core"
        report(f"Idle in view {key}, large home", measured, f"the engine alone, {engines:.2%}", target="≤ 1%")


def report_keys(home, views=VIEWS):
    with rows_in_each_view(home), opened(home) as (terminal, _), opened(home, empty=True) as (empty_app, _):
        for key in views:
            terminal.type(key + "g")
            terminal.settle()
            if key == "2":  # all its causes are in one group
                terminal.type("\r")
                terminal.settle()
            floor, _, _ = cost_of_keys(empty_app)
            used, sent, most = cost_of_keys(terminal)
            work, empty = f"A cursor key in view {key}", f"an empty Textual app, {ms(floor)}"
            report(f"{work}, processor time", ms(used), empty, used / floor, "≤ 3 ×")
            report(f"{work}, sent", f"{sent:,.0f} bytes", f"at most {most:,}", target="≤ 2 KB")


def report_first_frame(home):
    """In processor time, which a busy machine alters less."""

    def used(*, empty):
        with opened(home, empty=empty) as (terminal, _):
            return terminal.processor_seconds()

    took, floor = medians(lambda: used(empty=False), lambda: used(empty=True))
    empty = f"an empty Textual app, {ms(floor)}"
    report("The first filled frame, processor time, large home", ms(took), empty, took / floor, "≤ 3 ×")


def report_pictures(home):
    report("Opening a job from the palette, large home", ms(palette(home)))
    for picture in (grid, timeline):
        filling, sent = picture(home)
        report(f"The {picture.__name__} filled, large home", ms(filling), target="≤ 300 ms")
        report(f"A cursor key in the {picture.__name__}", f"{sent:,.0f} bytes", target="≤ 2 KB")


def huge_log():
    with scratch() as home:
        home.job("chain", run="true")
        home("deploy", "-y")
        home("run", "chain", "--wait")
        [log] = home.path.glob(".batchdeck/logs/*/*.log")
        with log.open("ab") as file:
            block = LOG_LINE * ((1 << 20) // len(LOG_LINE) + 1)
            for _ in range(1024):
                file.write(block)
            file.write(b"the-very-end\n")
        with opened(home) as (terminal, _):
            terminal.rest(2)
            times = []
            for _ in range(5):
                times.append(terminal.answer("l", "the-very-end"))
                terminal.type("q")
            return statistics.median(times)


def huge_graph():
    """Seconds to open the graph of a job with 5,000 nodes, and for a cursor key in it."""
    middle = [{"name": f"t{n}", "run": "true", "after": ["first"]} for n in range(4998)]
    last = {"name": "last", "run": "true", "after": [node["name"] for node in middle]}
    with scratch() as home:
        home.job("chain", schedule="0 2 * * *", nodes=[{"name": "first", "run": "true"}, *middle, last])
        home("deploy", "-y")
        home("engine", "pause", "-y")
        home("run", "chain")
        with opened(home) as (terminal, _):
            terminal.type("d]", 3)
            opening = terminal.answer("]", "t10")
            times = []
            for _ in range(80):
                terminal.rest(0.04)
                times.append(terminal.answer("j", END_OF_FRAME))
            return opening, statistics.median(times)


def fill_small(home):
    for step in range(20):
        needs = [f"chain00_step{step - 1:02}"] * (step > 0)
        home.job(f"chain00_step{step:02}", schedule="0 */4 * * *", depends_on=needs, run="true")
    home("deploy", "-y", "--since", days_ago(2))
    home.drain()


def measure(home):
    """Seconds for the first frame, a cursor key and a filter, and for the first two in the empty app."""
    frame, empty_frame = medians(lambda: first_frame(home), lambda: first_frame(home, empty=True))
    return (frame, cursor_key(home), filtering(home)), (empty_frame, cursor_key(home, empty=True))


def report_answers(large_home=None):
    works = ("Dashboard's first filled frame", "A cursor key", "A filter")
    with scratch() as home:
        fill_small(home)
        small, floors = measure(home)
    for work, took, floor in zip(works, small, floors, strict=False):
        report(work, ms(took), f"an empty Textual app, {ms(floor)}", took / floor, "≤ 3 ×")
    report(works[2], ms(small[2]), target="≤ 150 ms")
    if large_home:
        large, _ = measure(large_home)
        for work, took, floor in zip(works, large, small, strict=True):
            report(f"{work}, large home", ms(took), f"the small home, {ms(floor)}", took / floor, "≤ 1.5 ×")


def report_huge(_large_home=None):
    report("Opening a 1 GB log", ms(huge_log()), target="≤ 200 ms")
    for work, took in zip(("Opening", "A cursor key in"), huge_graph(), strict=True):
        report(f"{work} a graph of 5,000 nodes", ms(took))


PARTS = {
    "answers": report_answers,
    "huge": report_huge,
    "frame": report_first_frame,
    "idle": report_idle,
    "pictures": report_pictures,
    "keys": report_keys,  # last, as its backfills stay
}


def main(large_home_path=None, *parts):
    if not large_home_path:
        report_answers()
        report_huge()
        return
    home = Home(large_home_path)
    home.drain()
    for part in parts or PARTS:
        name, *views = part.split(":")
        PARTS[name](home, *views)


if __name__ == "__main__":
    main(*sys.argv[1:])
