"""The real command in a real terminal: a private tmux server."""

import os
import shlex
import shutil
import signal
import subprocess
import uuid

import psutil
import pytest

from support.shell import COMMAND, Shell, is_alive, schedule, until_file, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("tmux") and not os.environ.get("CI"), reason="needs tmux")


class Terminal:
    def __init__(self, shell):
        self.shell = shell
        self._name = f"batchdeck-test-{uuid.uuid4().hex}"

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self._name, *words]
        env = self.shell.env | {"SHELL": "/bin/sh"}  # the account's own may be nologin, or fish
        return subprocess.run(command, env=env, capture_output=True, encoding="utf-8").stdout

    def open(self, *settings, before=""):
        command = shlex.join(["env", *settings, *COMMAND])
        self.tmux(
            "new-session", "-d", "-x", "100", "-y", "30", "-c", self.shell.path, f"{before}exec {command}"
        )
        return int(self.tmux("display-message", "-p", "#{pane_pid}"))

    def sees(self, text):
        return wait_for(lambda: text in (screen := self.tmux("capture-pane", "-p")) and screen)

    def press(self, key):
        self.tmux("send-keys", key)

    def agree(self):
        """Answer the dialog with y, which counts only after the terminal has confirmed that it shows it.

        The dashboard asks for that right behind the dialog's frame, so a later frame proves that it has.
        """
        self.press("Left")
        self.sees("› esc Cancel")
        self.press("y")

    def engine(self):
        return (self.shell.json("status", status=None)["engine"] or {}).get("mode")

    def start_engine(self, *settings, **options):
        pid = self.open(*settings, **options)
        self.sees("2 overdue")
        self.agree()
        self.sees("engine: here")
        return pid


@pytest.fixture
def terminal(tmp_path):
    shell = Shell(tmp_path / "home")
    shell.job("first", schedule(), f"run: echo first >> trace; {until_file('go')}")
    shell.job("second", schedule(), "depends_on: [first]", "run: echo second >> trace")
    shell.deploy()
    made = Terminal(shell)
    yield made
    if pid := made.tmux("display-message", "-p", "#{pane_pid}"):
        os.kill(int(pid), 9)  # a hang-up would leave a `serve`
    made.tmux("kill-server")
    shell("engine", "stop", "-y", status=None)
    shell.close()


@pytest.mark.parametrize("before", ["", "trap '' HUP; "], ids=["signal", "ignored signal"])
def test_a_hang_up_leaves_a_serve_that_goes_on(terminal, before):
    pid = terminal.start_engine(before=before)
    wait_for(terminal.shell.read)
    terminal.tmux("kill-server")
    wait_for(lambda: not is_alive(pid) and terminal.engine() == "serve")
    terminal.shell.write("go")
    assert wait_for(lambda: terminal.shell.read()[1:]) == ["second"]


@pytest.mark.parametrize(("answer", "left"), [("Enter", "serve"), ("n", None)])
def test_quitting_asks_whether_to_keep_scheduling(terminal, answer, left):
    pid = terminal.start_engine()
    terminal.press("q")
    terminal.sees("Keep scheduling")
    terminal.press(answer)
    assert wait_for(lambda: not is_alive(pid) and terminal.engine() == left)


def test_it_yields_to_a_serve_and_offers_an_engine_when_that_ends(terminal):
    terminal.start_engine()
    terminal.shell.serve()
    terminal.sees("engine: serve")
    terminal.shell("engine", "stop", "-y")
    terminal.sees("no engine")
    terminal.press("S")
    terminal.sees("batchdeck engine stop")
    terminal.agree()
    assert terminal.sees("engine: here")


def test_copying_reaches_tmux_and_editing_leads_to_a_review(terminal):
    terminal.start_engine("VISUAL=", "EDITOR=sh -c 'echo owner: kim >> \"$0\"'")
    terminal.sees("second")
    terminal.press("y")
    assert wait_for(lambda: terminal.tmux("show-buffer")).endswith("T02:00")
    terminal.press("e")
    assert "owner" in terminal.sees("changed")


def test_a_plain_locale_and_no_color_send_neither_glyphs_nor_colours(terminal):
    terminal.open("-u", "LC_ALL", "-u", "LC_CTYPE", "LANG=C", "NO_COLOR=1")
    assert terminal.sees("2 overdue").isascii()
    assert "38;" not in terminal.tmux("capture-pane", "-p", "-e")


def test_esc_and_a_digit_in_one_burst_both_count_and_alt_edits_a_note(terminal):
    terminal.start_engine()
    terminal.tmux("send-keys", "3", "p", "m", "one two three", "C-a", "M-d", "M-d", "M-1", "Enter")
    terminal.sees("-m three")
    terminal.tmux("send-keys", "Escape", "2", "r", "y")
    assert "job pause" not in terminal.sees("No open problems")
    assert "paused" not in str(terminal.shell.json("jobs"))


@pytest.mark.parametrize("suspending", ["read key", "kill -STOP 0"], ids=["Ctrl-Z", "as nano does it"])
def test_suspending_the_editor_does_not_suspend_the_engine(terminal, suspending):
    script = f'#!/bin/sh\necho editing\n{suspending}\necho resumed\nread key\necho owner: kim >> "$1"\n'
    editor = terminal.shell.write("editor", script, mode=0o755)
    terminal.start_engine("VISUAL=", f"EDITOR={editor}")
    terminal.sees("second")
    terminal.press("e")
    terminal.sees("editing")
    if suspending == "read key":
        terminal.press("C-z")
        terminal.press("Enter")
    terminal.sees("resumed")
    terminal.shell.write("go")
    wait_for(lambda: terminal.shell.read() == ["first", "second"])
    terminal.press("Enter")
    assert "owner" in terminal.sees("changed")


def test_a_second_dashboard_takes_the_engine_when_the_first_dies(terminal):
    first = terminal.start_engine()
    terminal.open()
    terminal.sees("engine: dashboard")
    os.kill(first, 9)
    terminal.sees("engine: here")
    terminal.shell.write("go")
    assert wait_for(lambda: terminal.shell.read()[1:]) == ["second"]


def open_shell(terminal):
    pid = terminal.start_engine()
    wait_for(terminal.shell.read)
    terminal.tmux("send-keys", "/", "job:first status:running", "Enter", "$")
    terminal.sees("goes back to the dashboard")
    terminal.tmux("send-keys", "echo $$ >pid; echo a=1 >$BATCHDECK_OUTPUT; echo in-$BATCHDECK_JOB", "Enter")
    terminal.sees("in-first")
    return pid, int((terminal.shell.path / "pid").read_text())


def test_scheduling_goes_on_through_a_nodes_shell_and_its_signals(terminal):
    _, shell_pid = open_shell(terminal)
    for key in ("C-z", "C-c"):
        terminal.tmux("send-keys", f"sh -c 'echo for-$0; exec cat' {key}", "Enter")
        terminal.sees(f"for-{key}")
        terminal.press(key)
    terminal.shell.write("go")
    wait_for(lambda: terminal.shell.read() == ["first", "second"])
    assert is_alive(shell_pid)  # the end of the try did not take it along
    assert not terminal.shell.json("show", "first@last")["outputs"]
    terminal.tmux("send-keys", "kill -9 %1; exit", "Enter", "C-d")
    assert terminal.sees("engine: here")


def test_a_hang_up_in_a_nodes_shell_ends_it_and_leaves_a_serve(terminal):
    pid, shell_pid = open_shell(terminal)
    terminal.tmux("send-keys", "sh -c 'echo is-$0; exec tail -f /dev/null' busy", "Enter")
    terminal.sees("is-busy")
    terminal.tmux("kill-server")
    wait_for(lambda: not is_alive(pid) and not is_alive(shell_pid) and terminal.engine() == "serve")
    terminal.shell.write("go")
    assert wait_for(lambda: terminal.shell.read()[1:]) == ["second"]


def test_a_hang_up_that_reaches_another_thread_ends_a_nodes_shell_too(terminal):
    pid, shell_pid = open_shell(terminal)
    oldest_other = min(thread.id for thread in psutil.Process(pid).threads() if thread.id != pid)
    os.kill(oldest_other, signal.SIGHUP)  # Linux offers it to that thread first
    wait_for(lambda: not is_alive(pid) and not is_alive(shell_pid) and terminal.engine() == "serve")


def test_an_enter_typed_during_the_start_counts_but_applies_no_plan(terminal):
    terminal.shell.serve()
    terminal.open(before=f"{until_file('typed')}; ")
    terminal.tmux("send-keys", "3", "/", "second", "Enter", "p", "Enter", "y")
    terminal.sees("3/second\np\ny")  # the terminal's own echo
    terminal.shell.write("typed")
    terminal.sees("before the plan was on screen")
    terminal.sees("job pause second")
    assert "paused" not in str(terminal.shell.json("jobs"))
