"""One line of a crontab, read as Debian's cron reads it."""

import re
from dataclasses import dataclass

from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput

ASSIGNMENT = re.compile(r"""(?P<quote>["']?)(?P<name>[^\s="']+)(?P=quote)[ \t]*=[ \t]*(?P<value>.*)""")
USER_NAME = re.compile(r"[^\W\d][\w.@-]*")
BLANKS = re.compile(r"[ \t]+")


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
    """Parse a line that is neither blank nor a comment. A system crontab names a user before the command."""
    if "\0" in line:
        raise InvalidInput("it holds a NUL character, so this is not a text file.")
    assignment = ASSIGNMENT.fullmatch(line)
    if assignment:
        return Variable(assignment["name"], _unquoted(assignment["value"].rstrip()))
    cron, rest = _split_off_time(line)
    user = None
    if system:
        user, rest = _split_off_user(rest)
    command, stdin = _split_at_percent(rest)
    return Entry(cron, user, command, stdin)


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return value


def _split_off_time(line: str) -> tuple[str, str]:
    time_fields = 5
    if line.startswith("@"):
        time_fields = 1
    *fields, rest = BLANKS.split(line, maxsplit=time_fields)
    if len(fields) < time_fields or not rest.strip():
        raise InvalidInput("it is neither NAME=value nor a time and a command.")
    cron = " ".join(fields)
    if cron.lower() == "@reboot":
        raise InvalidInput("@reboot is not a time. Leave it in cron, or make it a systemd unit.")
    cron = re.sub(r"(?<![@\w])([A-Za-z]{3})[A-Za-z]+", r"\1", cron)  # cron reads "sunday" as "sun"
    parse_cron(cron)
    return cron, rest


def _split_off_user(text: str) -> tuple[str, str]:
    user, *rest = BLANKS.split(text, maxsplit=1)
    if not USER_NAME.fullmatch(user) or not "".join(rest).strip():
        raise InvalidInput("a user and a command must follow its time. If none has a user, pass --no-system.")
    return user, rest[0]


def _split_at_percent(text: str) -> tuple[str, str]:
    """Return the command, which the first bare % ends, and its input, where each further % is a new line."""
    end = len(text)
    for found in re.finditer(r"\\.|%", text):
        if found[0] == "%":
            end = found.start()
            break
    command = re.sub(r"\\([%\\])", r"\1", text[:end])
    trimmed = command.rstrip(" \t")
    if not trimmed.endswith("\\"):  # an escaped blank is part of the last word
        command = trimmed
    if not command.strip():
        raise InvalidInput(r"its command is empty. A bare % ends the command; write \% for a percent sign.")
    stdin = re.sub(r"(?<!\\)%", "\n", text[end + 1 :]).replace("\\%", "%")
    if stdin and not stdin.endswith("\n"):
        stdin += "\n"
    return command, stdin
