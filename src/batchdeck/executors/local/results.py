"""Reading what an ended try left behind, and telling its log what went wrong."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from batchdeck.logs import HEADER_MARK, FileLog
from batchdeck.model.errors import InvalidInput
from batchdeck.model.outputs import FILE_SUFFIX, leading_outputs, parse_outputs
from batchdeck.nodes.masker import LARGEST_OUTPUT, SECRET_IN_OUTPUT

_BROKEN_PIPE = 128 + signal.SIGPIPE
_END = 2000  # bytes of the log; the engine's pass waits while they are read
_TOP = 64 << 10
# A pattern that could start at every letter of a long word would take the square of its length.
_ARRIVED_AS_FILE = re.compile(rf"^{HEADER_MARK}(\w+){FILE_SUFFIX}=.*\.values/", re.MULTILINE)
_UNSET_VARIABLE = re.compile(r"(?<!\S)(\S+): (?:unbound variable|parameter not set)$")


def read_outputs(path: str) -> dict[str, str]:
    """Return the values in a try's output file. InvalidInput is a sentence for the log."""
    if not os.path.lexists(path):
        return {}
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise InvalidInput("$BATCHDECK_OUTPUT must stay a file; append key=value lines to it.")
    if os.path.getsize(path) > LARGEST_OUTPUT:
        raise InvalidInput("$BATCHDECK_OUTPUT is larger than 1 MB; write large results to a file instead.")
    try:
        text = Path(path).read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"$BATCHDECK_OUTPUT line {line}: this is not UTF-8 text.") from None
    _refuse_secrets(text)
    return parse_outputs(text)


def outputs_so_far(path: str) -> dict[str, str]:
    """Return what can be trusted of a failed try's outputs, as a teardown may need them.

    If the file is flawed, those are its first whole `key=value` lines.
    """
    with suppress(InvalidInput):
        return read_outputs(path)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return {}
    with open(path, "rb") as file:
        *whole_lines, _ = file.read(LARGEST_OUTPUT).decode("utf-8-sig", errors="replace").split("\n")
    return leading_outputs(whole_lines)


def _refuse_secrets(text: str) -> None:
    """Refuse a value that holds a secret. Outputs are stored and secrets never are, so it would be cut."""
    before, found, after = text.partition(SECRET_IN_OUTPUT)
    if not found:
        return
    name = after.partition("\0")[0]
    lines = before.split("\n")
    key, equals, _ = lines[-1].partition("=")
    subject = key if equals else "it"
    raise InvalidInput(
        f"$BATCHDECK_OUTPUT line {len(lines)}: {subject} holds the value of the secret {name}, so it cannot "
        "be stored and passed on. If that value is no secret, move it from `secrets` to `env`."
    )


def advice_after(exit_code: int, log: Path) -> str | None:
    """Say how to mend the two failures that come from a strict shell rather than from the work."""
    if exit_code == _BROKEN_PIPE:
        return (
            "Exit 141: a command in a pipe was cut off, as `head` or `grep -q` stopped reading. "
            "Use `sed -n 1,10p` or `grep WORD >/dev/null`, which read to the end."
        )
    written = FileLog(log)
    end = written.read(max(written.size() - _END, 0), _END).decode(errors="replace")
    for line in end.strip().splitlines()[-3:]:
        unset = _UNSET_VARIABLE.search(line)
        if unset:
            name = unset[1].removeprefix("$")
            if name in _too_large_in(log):
                return f"{name} is too large for a variable. Read it from the file ${name}{FILE_SUFFIX}."
            return (
                f"{name} is not set. Check its spelling, give it a value in `params` or `env` or as an "
                f"output, or write ${{{name}:-}} where it may be empty."
            )
    return None


def _too_large_in(log: Path) -> list[str]:
    """Return the values that arrived as files, by the top of the log."""
    return _ARRIVED_AS_FILE.findall(FileLog(log).read(0, _TOP).decode(errors="replace"))


def add_to_log(log: Path, sentence: str) -> None:
    """End the log with the sentence, once, however often the result is read."""
    line = f"{sentence}\n".encode()
    written = FileLog(log)
    tail = written.read(max(written.size() - len(line), 0), len(line))
    if tail == line:
        return
    if tail and not tail.endswith(b"\n"):
        line = b"\n" + line
    with suppress(OSError), log.open("ab") as file:  # a full disk must not hold back the result
        file.write(line)
