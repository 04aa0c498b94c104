"""The terminal itself: its character set, its clipboard, its keys, and its going away."""

import codecs
import os
import select
import subprocess
from contextlib import suppress
from time import monotonic
from typing import Any, TextIO, cast

from textual.drivers.linux_driver import LinuxDriver

from batchdeck.home.suspending import suspension
from batchdeck.model.errors import BatchdeckError
from batchdeck.tui.kit.key_parser import ESC, KeyParser

_SECONDS_BETWEEN_TICKS = 0.1
_SECONDS_BETWEEN_IDLE_TICKS = 0.5  # then they only notice that the app ends
_SECONDS_BEFORE_IDLE = 5
_SECONDS_WITHIN_A_KEY = 0.01  # the bytes of one key are no further apart than this


def copy_through_tmux(text: str) -> None:
    """Hand the text to tmux, which drops OSC 52 from programs unless it is set up otherwise."""
    if not os.environ.get("TMUX"):
        return
    command = ["tmux", "load-buffer", "-w", "-"]
    try:
        subprocess.run(
            command, input=text.encode(errors="replace"), capture_output=True, timeout=5, check=True
        )
    except subprocess.SubprocessError as error:
        raise BatchdeckError(f"tmux did not take the copied text: {error}") from error


def let_go_of_terminal() -> None:
    """Send all output nowhere, so that what is still written after a hang-up does not fail."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


class _ForgivingOutput:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

    def fileno(self) -> int:
        return self._file.fileno()


class HangUpProofDriver(LinuxDriver):
    """Textual's own threads die with the terminal, and the app then waits for them for ever."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        suspension.install()  # Textual has just put its own handlers in place
        self._file = cast(Any, _ForgivingOutput(cast(TextIO, self._file)))

    def run_input_thread(self) -> None:
        with suppress(OSError, EOFError):
            self._read_keys()

    def _read_keys(self) -> None:
        """Do as Textual's own loop does, which cannot be given another parser."""
        parser = KeyParser()
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        for message in parser.feed_typed_ahead(decoder.decode(self._read(0))):
            self.process_message(message)
        last_read_at = monotonic()
        while not self.exit_event.is_set():
            is_idle = monotonic() - last_read_at > _SECONDS_BEFORE_IDLE
            seconds = _SECONDS_BETWEEN_IDLE_TICKS if is_idle else _SECONDS_BETWEEN_TICKS
            text = decoder.decode(self._read(seconds))
            if text.endswith(ESC):
                text += decoder.decode(self._read(_SECONDS_WITHIN_A_KEY))
            if text:
                last_read_at = monotonic()
                for message in parser.feed(text):
                    self.process_message(message)
            for message in parser.tick():
                self.process_message(message)
        self._read(_SECONDS_WITHIN_A_KEY)  # a late answer of the terminal must not reach the shell

    def _read(self, seconds: float) -> bytes:
        """Return what the terminal sends within this time."""
        readable, _, _ = select.select([self.fileno], [], [], seconds)
        if not readable:
            return b""
        data = os.read(self.fileno, 4096)
        if not data:
            raise EOFError("The terminal has gone.")
        return data
