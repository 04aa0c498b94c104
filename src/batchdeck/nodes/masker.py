"""Runs a command and hides secret values in what it writes. `start_masker.py` starts it.

$BATCHDECK_MASK holds those values. Every try that has secrets waits for this module to load, so it
imports next to nothing: `json`, `re`, `signal` and `typing` would each double that time.
"""

import fcntl
import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Iterable
else:
    import _signal as signal  # the same functions, without the enums

STARS = b"***"
SECRET_IN_OUTPUT = "\0secret\0"  # ends an output file where a secret began; its name and a NUL follow
LARGEST_OUTPUT = 1 << 20
CHUNK = 1 << 16
SHORTEST_LINE = 8  # shorter lines of a multi-line value, such as "}", give nothing away
# Such as the colours that `grep` puts around a match. One may be cut off by the end of a piece.
ESCAPE = rb"\x1b(?:\[[0-?]{0,40}[@-~]|\(B|(?P<unfinished>\[[0-?]{0,40}|\(|)\Z)"


class Masker:
    """Masks a stream piece by piece, holding back only an end that could be the start of a value."""

    def __init__(self, values: "Iterable[str]") -> None:
        whole = set(values)
        # Programs indent and rejoin the lines of a key, so each line is hidden by itself too.
        lines = {line.strip() for value in whole for line in value.splitlines()}
        hidden = whole | {line for line in lines if len(line) >= SHORTEST_LINE}
        self._values = [_encode(value) for value in hidden if value]
        self._held = b""
        self._starred = 0  # how many held bytes the last stars already stand for

    def feed(self, piece: bytes, *, last: bool = False) -> bytes:
        """Return, masked, as much of the stream as can be decided with this piece."""
        data = self._held + piece
        matches = self._matches(data)
        undecided = self._undecided_from(data)
        if b"\x1b" in data:  # a value may have colours inside it
            plain, places = _without_escapes(data)
            matches += [(places[start], places[end - 1] + 1) for start, end in self._matches(plain)]
            undecided = min(undecided, places[self._undecided_from(plain)])
        cut = len(data) if last else undecided
        masked = []
        done = self._starred
        for start, end in sorted(matches):
            if start >= cut:
                break
            if start >= done:  # or it overlaps the last match, and shares its stars
                masked += [data[done:start], STARS]
            done = max(done, end)
        masked.append(data[done:cut])
        self._held = data[cut:]
        self._starred = max(done - cut, 0)
        return b"".join(masked)

    def first_match(self, data: bytes) -> int | None:
        """Return where the first hidden value starts."""
        starts = [data.find(value) for value in self._values]
        return min((start for start in starts if start >= 0), default=None)

    def _matches(self, data: bytes) -> list[tuple[int, int]]:
        """Return the start and end of every hidden value, with those that overlap."""
        spans = []
        for value in self._values:
            start = data.find(value)
            while start >= 0:
                spans.append((start, start + len(value)))
                start = data.find(value, start + 1)
        return spans

    def _undecided_from(self, data: bytes) -> int:
        """Return where the longest end of the data starts that more data could make a hidden value."""
        earliest = len(data)
        for value in self._values:
            first_byte = value[:1]
            start = data.find(first_byte, max(len(data) - len(value) + 1, 0), earliest)
            while start >= 0:
                if value.startswith(data[start:]):
                    earliest = start
                    break
                start = data.find(first_byte, start + 1, earliest)
        return earliest


def mask(text: str, values: "Iterable[str]") -> str:
    """Return the text with each of `values` replaced by three stars."""
    return Masker(values).feed(_encode(text), last=True).decode(errors="surrogateescape")


def pack(names: dict[str, str]) -> str:
    """Return $BATCHDECK_MASK: for each value to hide, a line with the name of its secret and the value."""
    entries = (f"{name}={value}" for value, name in names.items())
    return "\n".join(entry.encode("unicode_escape").decode() for entry in entries)


def unpack(packed: str) -> dict[str, str]:
    """Return what `pack` was given."""
    names = {}
    for line in packed.splitlines():
        name, _, value = line.encode().decode("unicode_escape").partition("=")
        names[value] = name
    return names


def _without_escapes(data: bytes) -> tuple[bytes, list[int]]:
    """Return the plain text, and the place in the data of each of its bytes and of its end."""
    import re

    places: list[int] = []
    position = 0
    end = len(data)
    for escape in re.finditer(ESCAPE, data):
        places += range(position, escape.start())
        position = escape.end()
        if escape["unfinished"] is not None:
            end = escape.start()
    places += range(position, len(data))
    return re.sub(ESCAPE, b"", data), [*places, end]


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _log(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(1, data) :]
        except OSError:  # a full disk must not take the command down
            return


def _spawn(command: list[str], environment: dict[str, str]) -> tuple[int, int]:
    """Start the command. Return its process id, and the pipe that carries its stdout and stderr."""
    pipe, inlet = os.pipe()
    redirections = [(os.POSIX_SPAWN_DUP2, inlet, 1), (os.POSIX_SPAWN_DUP2, inlet, 2)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    pid = os.posix_spawnp(
        command[0], command, environment, file_actions=redirections, setsigdef=ignored_by_python
    )
    os.close(inlet)
    return pid, pipe


def _relay_until_exit(pid: int, pipe: int, masker: Masker) -> int:
    """Log what the command writes until it ends, and return its exit code as a shell would."""
    # A background process may keep the pipe open, so the command's end must wake `select` too.
    wakeup, wakeup_inlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup_inlet, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    watched = [pipe, wakeup]
    while True:
        ended_pid, status = os.waitpid(pid, os.WNOHANG)
        if ended_pid:
            return _exit_code(status)
        readable, _, _ = select.select(watched, [], [])
        for descriptor in readable:
            piece = os.read(descriptor, CHUNK)
            if not piece:
                watched.remove(descriptor)
            elif descriptor == pipe:
                _log(masker.feed(piece))


def _exit_code(wait_status: int) -> int:
    if os.WIFSIGNALED(wait_status):
        return 128 + os.WTERMSIG(wait_status)
    return os.WEXITSTATUS(wait_status)


def _relay_the_rest(pipe: int, masker: Masker) -> None:
    """Drain the pipe. If background processes still hold it, a fork stays behind to serve them."""
    os.set_blocking(pipe, False)
    try:
        # One read of the pipe's capacity takes all that the command wrote, however busy others are.
        capacity = fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)
        _log(masker.feed(os.read(pipe, capacity)))
        piece = os.read(pipe, CHUNK)
        _log(masker.feed(piece))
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


def _private_file() -> int:
    """Make an empty file for the command's outputs. It has no name, so it goes when this process does.

    Its descriptor is a high one: should a late writer's path come to mean another process, it finds nothing.
    """
    first = os.memfd_create("batchdeck-output")
    highest = min(os.sysconf("SC_OPEN_MAX"), 1000) - 1
    descriptor: int = fcntl.fcntl(first, fcntl.F_DUPFD_CLOEXEC, highest)
    os.close(first)
    return descriptor


def _up_to_first_secret(data: bytes, names: dict[str, str]) -> bytes:
    """Return the outputs, cut and marked where a secret begins.

    The mark fails the try. Stars would pass a changed value on.
    """
    starts = {}
    for value, name in names.items():
        start = Masker([value]).first_match(data)
        if start is not None:
            starts[start] = name
    if not starts:
        return data
    first = min(starts)
    return data[:first] + _encode(f"{SECRET_IN_OUTPUT}{starts[first]}\0")


def _publish(private: int, public: str, names: dict[str, str]) -> None:
    """Copy the command's outputs to the file that the engine reads, leaving every secret behind."""
    data = os.pread(private, LARGEST_OUTPUT + 1, 0)
    if len(data) > LARGEST_OUTPUT:
        data = bytes(len(data))  # only its size matters now
    data = _up_to_first_secret(data, names)
    if data:
        with open(public, "ab") as file:
            file.write(data)


def _inherited_environment() -> dict[str, str]:
    """Return the environment as it was given. In the C locale, Python adds LC_CTYPE to os.environ."""
    with open("/proc/self/environ", "rb") as block:
        entries = os.fsdecode(block.read()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def _run(command: list[str], environment: dict[str, str], masker: Masker) -> int:
    try:
        pid, pipe = _spawn(command, environment)
    except OSError as error:
        _log(masker.feed(_encode(f"Cannot run {command[0]}: {error.strerror}.\n"), last=True))
        return 127 if isinstance(error, FileNotFoundError) else 126
    code = _relay_until_exit(pid, pipe, masker)
    _relay_the_rest(pipe, masker)
    return code


def main(command: list[str]) -> int:
    # A handler, because an ignored signal would stay ignored in the command.
    stops: list[int] = []
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda number, _: stops.append(number))
    environment = _inherited_environment()
    names = unpack(environment.pop("BATCHDECK_MASK", ""))
    public_output = environment.get("BATCHDECK_OUTPUT")
    private_output = _private_file()
    if public_output:
        environment["BATCHDECK_OUTPUT"] = f"{os.path.realpath('/proc/self')}/fd/{private_output}"
    masker = Masker(names)
    try:
        if stops:
            return 128 + stops[0]
        return _run(command, environment, masker)
    finally:
        if public_output:
            _publish(private_output, public_output, names)


if __name__ == "__main__":
    # A wrapper of 0.1.0 runs this file itself. It takes the exit code 0 for a success, and 1 for a skip.
    _log(b"Batchdeck was upgraded while this node was starting, so it has not run. Rerun it.\n")
    os._exit(os.EX_TEMPFAIL)
