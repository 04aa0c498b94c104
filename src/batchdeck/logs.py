"""Reading a log of any size by offset, wherever it is kept."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from batchdeck.model.records import record

HEADER_MARK = "#│ "  # opens each line of the preamble that the engine writes
LONGEST_LINE = 16 << 10  # a longer one is read as several
KEPT_WHOLE = 3 << 20
_BLOCK = 64 << 10
_TAIL = 4 * _BLOCK
_SEARCHED_AT_ONCE = 64 * _BLOCK
# A line that is cut keeps the rest of its last UTF-8 character.
_LINE = re.compile(rb"[^\n]{1,%d}[\x80-\xbf]{0,3}\n?|\n" % LONGEST_LINE)
_PREAMBLE = re.compile(rb"(?:%s.*\n)+" % HEADER_MARK.encode())


class Log(Protocol):
    def size(self) -> int: ...
    def read(self, offset: int, length: int) -> bytes: ...


@record
class FileLog:
    """A file that is gone reads as empty."""

    path: Path

    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0

    def read(self, offset: int, length: int) -> bytes:
        try:
            with self.path.open("rb", buffering=0) as file:
                return os.pread(file.fileno(), length, offset)
        except FileNotFoundError:
            return b""


class TaggedLines:
    """The lines of a log that open with a tag, without it. The log is read when they are first asked for."""

    def __init__(self, log: Log, tag: str) -> None:
        self._log = log
        self._pattern = re.compile(b"^%s(.*\n)" % re.escape(tag.encode()), re.MULTILINE)

    def size(self) -> int:
        return len(self._data)

    def read(self, offset: int, length: int) -> bytes:
        return self._data[offset : offset + length]

    @cached_property
    def _data(self) -> bytes:
        lines = []
        offset = 0
        while block := whole_lines_at(self._log, offset, _SEARCHED_AT_ONCE):
            lines += self._pattern.findall(block)
            offset += len(block)
        return b"".join(lines)


def whole_lines_at(log: Log, offset: int, length: int) -> bytes:
    """Return the finished lines within so many bytes from the offset. For a longer line it reads on."""
    while True:
        data = log.read(offset, length)
        if b"\n" in data or len(data) < length:
            return data[: data.rfind(b"\n") + 1]
        length *= 2


class Line(NamedTuple):
    offset: int
    end: int
    text: str  # not yet safe for a terminal


def _split(data: bytes, offset: int) -> list[Line]:
    lines = []
    for match in _LINE.finditer(data):
        text = match[0].decode(errors="replace").rstrip("\r\n")
        lines.append(Line(offset + match.start(), offset + match.end(), text))
    return lines


def lines_from(log: Log, offset: int) -> Iterator[Line]:
    while data := log.read(offset, _BLOCK):
        lines = _split(data, offset)
        if len(data) == _BLOCK:
            lines.pop()  # it may go on in the next block
        yield from lines
        offset = lines[-1].end


def lines_before(log: Log, end: int) -> Iterator[Line]:
    """Yield the lines before the offset, newest first."""
    while end > 0:
        start = max(end - _BLOCK, 0)
        lines = _split(log.read(start, end - start), start)
        if start > 0:
            lines = lines[1:]  # the first may have begun in the block before
        if not lines:
            return
        yield from reversed(lines)
        end = lines[0].offset


def end_of_preamble(log: Log) -> int:
    """Return the offset at which the node's own output begins."""
    end = 0
    is_cut = False
    for line in lines_from(log, 0):
        if not is_cut and not line.text.startswith(HEADER_MARK):
            break
        end = line.end
        is_cut = line.end - line.offset >= LONGEST_LINE and log.read(end - 1, 1) != b"\n"
    return end


def last_lines(log: Log, most: int, masked: Callable[[str], str] = str) -> list[str]:
    """Return the end of what the node itself wrote, oldest first. A line is `masked` before it is cut."""
    found: list[str] = []
    for line in lines_before(log, log.size()):
        if line.text.startswith(HEADER_MARK) or len(found) >= most or log.size() - line.end > _TAIL:
            break
        pieces = masked(line.text).splitlines()  # a progress bar has many, between carriage returns
        found += [piece[:500] for piece in reversed(pieces) if piece.strip()]
    return found[:most][::-1]


def tail_of(log: Log) -> str:
    """Return the end of what the node itself wrote, as far as one bounded read reaches."""
    start = max(log.size() - _TAIL, 0)
    data = log.read(start, _TAIL)
    if start:
        data = data.partition(b"\n")[2] or data  # its first line began earlier
    preamble = _PREAMBLE.match(data)
    if preamble:
        data = data[preamble.end() :]
    return data.decode(errors="replace")


def search(log: Log, text: str, offset: int, *, backwards: bool = False) -> int | None:
    """Return the start of the nearest line with the text, in any case: from the offset on, or before it."""
    needle = text.casefold()
    if backwards:
        end = offset
        starts = range(offset - _SEARCHED_AT_ONCE, -_SEARCHED_AT_ONCE, -_SEARCHED_AT_ONCE)
    else:
        end = log.size()
        starts = range(offset, end, _SEARCHED_AT_ONCE)
    for start in starts:
        first = max(start, 0)
        last = min(start + _SEARCHED_AT_ONCE + LONGEST_LINE, end)  # the overlap keeps a match in one piece
        hits = _lines_with(needle, log.read(first, last - first), first)
        if hits:
            nearest = hits[-1] if backwards else hits[0]
            return next(lines_before(log, nearest.end)).offset
    return None


def _lines_with(needle: str, data: bytes, offset: int) -> list[Line]:
    if needle not in data.decode(errors="replace").casefold():  # far quicker than splitting
        return []
    return [line for line in _split(data, offset) if needle in line.text.casefold()]


def head_and_tail(log: Log, remark: str = "as retention.full_logs asks") -> bytes | None:
    """Return what is kept of a long log, or None if it is short enough."""
    size = log.size()
    part = KEPT_WHOLE // 3
    if size <= KEPT_WHOLE:
        return None
    gap = f"\n[{size - 2 * part:,} bytes were removed here, {remark}]\n"
    return log.read(0, part) + gap.encode() + log.read(size - part, part)
