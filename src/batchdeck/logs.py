"""Reading a log of any size by offset, wherever it is kept."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

HEADER_MARK = "#│ "  # opens each line of the preamble that the engine writes
LONGEST_LINE = 16 << 10  # a longer one is read as several
KEPT_WHOLE = 3 << 20
_BLOCK = 64 << 10


class Log(Protocol):
    def size(self) -> int: ...
    def read(self, offset: int, length: int) -> bytes: ...


@dataclass(frozen=True)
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


class Line(NamedTuple):
    offset: int
    end: int
    text: str  # not yet safe for a terminal


def _split(data: bytes, offset: int) -> list[Line]:
    return [
        Line(offset + found.start(), offset + found.end(), found[0].decode(errors="replace").rstrip("\r\n"))
        for found in re.finditer(rb"[^\n]{1,%d}[\x80-\xbf]{0,3}\n?|\n" % LONGEST_LINE, data)
    ]


def lines_from(log: Log, offset: int) -> Iterator[Line]:
    while data := log.read(offset, _BLOCK):
        lines = _split(data, offset)
        if len(data) == _BLOCK:
            lines.pop()  # it may go on in the next block
        yield from lines
        offset = lines[-1].end


def lines_before(log: Log, end: int) -> Iterator[Line]:
    """Newest first."""
    while end > 0:
        start = max(end - _BLOCK, 0)
        lines = _split(log.read(start, end - start), start)[1 if start else 0 :]
        if not lines:
            return
        yield from reversed(lines)
        end = lines[0].offset


def last_lines(log: Log, most: int) -> list[str]:
    """The end of what the node itself wrote, oldest first."""
    found: list[str] = []
    for line in lines_before(log, log.size()):
        if line.text.startswith(HEADER_MARK) or len(found) == most or log.size() - line.end > 4 * _BLOCK:
            break
        if line.text.strip():
            found.append(line.text[:500])
    return found[::-1]


def search(log: Log, text: str, offset: int, *, backwards: bool = False) -> int | None:
    """The start of the nearest line that holds the text, ignoring case: from the offset on, or before it."""
    needle, step = text.casefold(), 64 * _BLOCK
    size = log.size()
    for start in range(offset - step, -step, -step) if backwards else range(offset, size, step):
        first = max(start, 0)
        length = min(start + step + LONGEST_LINE, offset if backwards else size) - first
        data = log.read(first, length)
        if needle in data.decode(errors="replace").casefold():
            hits = [line for line in _split(data, first) if needle in line.text.casefold()]
            if hits:
                return next(lines_before(log, hits[-1 if backwards else 0].end)).offset
    return None


def head_and_tail(log: Log) -> bytes | None:
    """What retention keeps of a long log; None if it is short enough."""
    size, part = log.size(), KEPT_WHOLE // 3
    if size <= KEPT_WHOLE:
        return None
    gap = f"\n[{size - 2 * part:,} bytes were removed here, as retention.full_logs asks]\n"
    return log.read(0, part) + gap.encode() + log.read(size - part, part)
