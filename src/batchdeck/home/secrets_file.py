"""Reading secrets.env, and adding to it. A line that is wrong spoils its own name, and no other."""

import codecs
import io
import os
import re
from collections.abc import Mapping
from dataclasses import field
from typing import NamedTuple

from batchdeck.home.paths import Home
from batchdeck.model.records import mutable_record

SECRETS_FILE = "secrets.env"

_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?(\w+)\s*=(.*)")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class Flaw(NamedTuple):
    """Something wrong with the file. It never quotes a line, which may be a secret."""

    line: int
    message: str

    def __str__(self) -> str:
        return f"{SECRETS_FILE}:{self.line}: {self.message}"


@mutable_record
class SecretsFile:
    values: dict[str, str] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)
    spoiled: dict[str, Flaw] = field(default_factory=dict)  # the names that must not be used
    texts: list[str] = field(default_factory=list)  # all that may be a secret, on spoiled lines too
    _first_lines: dict[str, int] = field(default_factory=dict)

    def add(self, name: str, value: str, line: int) -> None:
        self.texts.append(value)
        first_line = self._first_lines.setdefault(name, line)
        if first_line != line:
            flaw = Flaw(line, f"{name} is already set on line {first_line}; keep one.")
            self.flaws.append(flaw)
            if self.values[name] != value:
                self.spoiled.setdefault(name, flaw)
        self.values[name] = value

    def reject(self, text: str, flaw: Flaw) -> None:
        self.flaws.append(flaw)
        assignment = _ASSIGNMENT.match(text)
        if assignment:
            self.spoiled.setdefault(assignment[1], flaw)
            self.texts.append(assignment[2].strip().strip("\"'"))


def read_secrets_file(home: Home) -> SecretsFile:
    """Return what the file holds and what is wrong with it. This never raises."""
    file = home.root / SECRETS_FILE
    try:
        mode = file.stat().st_mode
        data = file.read_bytes()
    except FileNotFoundError:
        return SecretsFile()
    except OSError as error:
        return SecretsFile(flaws=[Flaw(1, f"it cannot be read: {error.strerror}.")])
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return SecretsFile(flaws=[Flaw(1, "it is not UTF-8 text; save it as UTF-8.")])
    found = _parse(data.decode("utf-8-sig", errors="surrogateescape"))
    if mode & 0o077:
        flaw = Flaw(1, f"others can read or write it; run `chmod 600 {SECRETS_FILE}`.")
        found.flaws.insert(0, flaw)
        found.spoiled |= dict.fromkeys(found.values, flaw)
    return found


def add_secrets(home: Home, values: Mapping[str, str]) -> None:
    """Append to the file. A new one is made so that only its owner can read it."""
    descriptor = os.open(home.root / SECRETS_FILE, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
    with open(descriptor, "r+b") as file:
        present = file.read()
        if present and not present.endswith(b"\n"):
            file.write(b"\n")
        for name, value in values.items():
            escaped = value.replace("\\", "\\\\").replace("'", "\\'")
            file.write(f"{name}='{escaped}'\n".encode())


def _parse(text: str) -> SecretsFile:
    lines = io.StringIO(text, newline=None).readlines()
    found = SecretsFile()
    start = 0
    while start < len(lines):
        start = _parse_until_flaw(lines, start, found)
    return found


def _parse_until_flaw(lines: list[str], start: int, found: SecretsFile) -> int:
    """Read on from this index, and return the index after the first bad line.

    The parser must begin afresh there, since a quote that is not closed swallows the good lines below it.
    """
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO("".join(lines[start:]))):
        text = binding.original.string  # it begins with the blank lines above it
        blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
        line = start + binding.original.line + blank_lines
        if binding.error or (binding.key and binding.value is None):
            message = "this line cannot be read; write NAME=value, and close its quotes."
        elif _NOT_TEXT.search(f"{binding.key}{binding.value}"):
            message = "this line is not UTF-8 text; save the file as UTF-8."
        else:
            if binding.key:
                found.add(binding.key, binding.value or "", line)
            continue
        found.reject(lines[line - 1], Flaw(line, message))
        return line
    return len(lines)
