"""Runs a command and hides secret values in what it writes: `python -I -S masker.py CMD ARG...`.

$BATCHDECK_MASK is a JSON object from each value to the name of its secret. Every try that has secrets
starts this file, so it imports a few quick modules of the standard library and nothing of Batchdeck's.
"""

import contextlib
import fcntl
import json
import os
import select
import signal
import sys
from collections.abc import Iterable

STARS = b"***"
SECRET_IN_OUTPUT = "\0secret\0"  # ends an output file where a secret began; its name and a NUL follow
LARGEST_OUTPUT = 64 << 10
CHUNK = 1 << 16
SHORTEST_LINE = 8  # shorter lines of a multi-line value, such as "}", give nothing away


class Masker:
    """Masks a stream piece by piece, holding back only an end that could be the start of a value."""

    def __init__(self, values: Iterable[str]) -> None:
        whole = set(values)
        # Programs indent and rejoin the lines of a key, so each line is hidden by itself too.
        lines = {line.strip() for value in whole for line in value.splitlines()}
        hidden = whole | {line for line in lines if len(line) >= SHORTEST_LINE}
        self._values = [_encode(value) for value in hidden if value]
        self._held = b""
        self._starred = 0  # how many held bytes the last stars already stand for

    def feed(self, piece: bytes, *, last: bool = False) -> bytes:
        data = self._held + piece
        cut = len(data) if last else self._undecided_from(data)
        masked, done = [], self._starred
        for start, end in self._matches(data):
            if start >= cut:
                break
            if start >= done:
                masked += [data[done:start], STARS]
            done = max(done, end)
        masked.append(data[done:cut])
        self._held, self._starred = data[cut:], max(done - cut, 0)
        return b"".join(masked)

    def first_match(self, data: bytes) -> int | None:
        return min((start for value in self._values if (start := data.find(value)) >= 0), default=None)

    def _matches(self, data: bytes) -> list[tuple[int, int]]:
        spans = []
        for value in self._values:
            start = -1
            while (start := data.find(value, start + 1)) >= 0:
                spans.append((start, start + len(value)))
        return sorted(spans)

    def _undecided_from(self, data: bytes) -> int:
        earliest = len(data)
        for value in self._values:
            start = max(len(data) - len(value), -1)
            while (start := data.find(value[:1], start + 1, earliest)) >= 0:
                if value.startswith(data[start:]):
                    earliest = start
        return earliest


def mask(text: str, values: Iterable[str]) -> str:
    """`text` with each of `values` replaced by three stars."""
    return Masker(values).feed(_encode(text), last=True).decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _log(data: bytes) -> None:
    with contextlib.suppress(OSError):  # a full disk must not take the command down
        while data:
            data = data[os.write(1, data) :]


def _spawn(command: list[str], environment: dict[str, str]) -> tuple[int, int]:
    """The command's process id, and the pipe that carries its stdout and stderr."""
    pipe, inlet = os.pipe()
    redirections = [(os.POSIX_SPAWN_DUP2, inlet, 1), (os.POSIX_SPAWN_DUP2, inlet, 2)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    pid = os.posix_spawnp(
        command[0], command, environment, file_actions=redirections, setsigdef=ignored_by_python
    )
    os.close(inlet)
    return pid, pipe


def _relay_until_exit(pid: int, pipe: int, masker: Masker) -> int:
    alarm, bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    watched = [pipe, alarm]
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        for ready in select.select(watched, [], [])[0]:
            piece = os.read(ready, CHUNK)
            if not piece:
                watched.remove(ready)
            elif ready == pipe:
                _log(masker.feed(piece))
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _relay_the_rest(pipe: int, masker: Masker) -> None:
    """Drains the pipe. If background processes still hold it, a fork stays behind to serve them."""
    os.set_blocking(pipe, False)
    try:
        # One read of the pipe's capacity takes all that the command wrote, however busy others are.
        _log(masker.feed(os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))))
        _log(masker.feed(piece := os.read(pipe, CHUNK)))
        still_held = bool(piece)
    except BlockingIOError:
        still_held = True
    if not still_held:
        _log(masker.feed(b"", last=True))
    elif os.fork() == 0:
        os.close(0)
        os.set_blocking(pipe, True)
        while piece := os.read(pipe, CHUNK):
            _log(masker.feed(piece))
        _log(masker.feed(b"", last=True))
        os._exit(0)


def _private_file() -> str:
    """An empty file in a folder of its own: once that is gone, late writers cannot bring it back."""
    parent = os.environ.get("TMPDIR", "")
    parent = os.path.abspath(parent) if os.access(parent, os.W_OK) else "/tmp"
    folder = os.path.join(parent, f"batchdeck-{os.urandom(8).hex()}")
    os.mkdir(folder, 0o700)
    path = os.path.join(folder, "output")
    os.close(os.open(path, os.O_CREAT, 0o600))
    return path


def _up_to_first_secret(data: bytes, names: dict[str, str]) -> bytes:
    """Stars would pass a changed value on, so the file is cut and marked, which fails the try."""
    starts = {}
    for value, name in names.items():
        if (start := Masker([value]).first_match(data)) is not None:
            starts[start] = name
    if not starts:
        return data
    return data[: min(starts)] + _encode(f"{SECRET_IN_OUTPUT}{starts[min(starts)]}\0")


def _publish(private: str, public: str, names: dict[str, str]) -> None:
    with contextlib.suppress(FileNotFoundError), open(private, "rb") as raw:
        os.unlink(private)
        if os.fstat(raw.fileno()).st_size > LARGEST_OUTPUT:
            data = bytes(LARGEST_OUTPUT + 1)  # only its size matters now
        else:
            data = _up_to_first_secret(raw.read(), names)
        if data:
            with open(public, "ab") as file:
                file.write(data)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(private))


def _inherited_environment() -> dict[str, str]:
    """Not os.environ, to which Python adds LC_CTYPE when it starts in the C locale."""
    with open("/proc/self/environ", "rb") as block:
        entries = os.fsdecode(block.read()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def main(command: list[str]) -> int:
    # A handler, because an ignored signal would stay ignored in the command.
    stops: list[int] = []
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda number, _: stops.append(number))
    environment = _inherited_environment()
    values = json.loads(environment.pop("BATCHDECK_MASK", "{}"))
    if public := environment.get("BATCHDECK_OUTPUT"):
        environment["BATCHDECK_OUTPUT"] = _private_file()
    masker = Masker(values)
    try:
        if stops:
            return 128 + stops[0]
        try:
            pid, pipe = _spawn(command, environment)
        except OSError as error:
            _log(masker.feed(_encode(f"Cannot run {command[0]}: {error.strerror}.\n"), last=True))
            return 127 if isinstance(error, FileNotFoundError) else 126
        code = _relay_until_exit(pid, pipe, masker)
        _relay_the_rest(pipe, masker)
        return code
    finally:
        if public:
            _publish(environment["BATCHDECK_OUTPUT"], public, values)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
