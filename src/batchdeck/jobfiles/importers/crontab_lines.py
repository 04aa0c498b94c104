"""One line of a crontab, read as Debian's cron reads it."""

import re
from dataclasses import dataclass

from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput

ASSIGNMENT = re.compile(r"""(?P<quote>["']?)(?P<name>[^\s="']+)(?P=quote)[ \t]*=[ \t]*(?P<value>.*)""")


@dataclass(frozen=True)
class Variable:
    name: str
    value: str


@dataclass(frozen=True)
class Entry:
    cron: str
    user: str | None
    command: str
    stdin: str


def parse_line(line: str, *, system: bool) -> Variable | Entry:
    """`line` is neither blank nor a comment. A system crontab names a user before the command."""
    if "\0" in line:
        raise InvalidInput("it holds a NUL character, so this is not a text file.")
    if found := ASSIGNMENT.fullmatch(line):
        value = found["value"].rstrip()
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        return Variable(found["name"], value[1:-1] if quoted else value)
    time_fields = 1 if line.startswith("@") else 5
    *fields, rest = re.split(r"[ \t]+", line, maxsplit=time_fields + system)
    if len(fields) < time_fields + system or not rest.strip():
        expected = "a time, a user and a command" if system else "a time and a command"
        raise InvalidInput(f"it is neither NAME=value nor {expected}.")
    return Entry(_schedule(fields[:time_fields]), fields[-1] if system else None, *_split_at_percent(rest))


def _schedule(fields: list[str]) -> str:
    cron = " ".join(fields)
    if cron.lower() == "@reboot":
        raise InvalidInput("@reboot is not a time. Leave it in cron, or make it a systemd unit.")
    cron = re.sub(r"(?<![@\w])([A-Za-z]{3})[A-Za-z]+", r"\1", cron)  # cron reads "sunday" as "sun"
    parse_cron(cron)
    return cron


def _split_at_percent(text: str) -> tuple[str, str]:
    """The first bare % ends the command. The rest is its input, where each further % is a new line."""
    end = next((found.start() for found in re.finditer(r"\\.|%", text) if found[0] == "%"), len(text))
    command = re.sub(r"\\([%\\])", r"\1", text[:end])
    stdin = re.sub(r"\\%|%", lambda found: "\n" if found[0] == "%" else "%", text[end + 1 :])
    if not command.rstrip(" \t").endswith("\\"):
        command = command.rstrip(" \t")
    if not command.strip():
        raise InvalidInput(r"its command is empty. A bare % ends the command; write \% for a percent sign.")
    return command, stdin if not stdin or stdin.endswith("\n") else stdin + "\n"
