"""Walks down a crontab, and gives each entry what the lines above it have set."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from batchdeck.jobfiles.importers.crontab.files import read_lines
from batchdeck.jobfiles.importers.crontab.lines import Entry, Variable, parse_line
from batchdeck.jobfiles.importers.crontab.users import is_system_crontab, spool_user, unknown_first_words
from batchdeck.model.errors import InvalidInput

DEFAULT_VARIABLES = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
COLUMN_HEADING = re.compile(r"m\s+h\s+dom\s+mon\s+dow|[*\s]+user-name")
ADVICE = {
    "MAILTO": "Batchdeck keeps output in logs and mails none. For alerts, see `batchdeck notify add`.",
    "CRON_TZ": "the jobs below take this zone, as under cronie. Debian's cron ignores it: if that ran "
    "this file, correct their `timezone`.",
    "RANDOM_DELAY": "jobs start on time, with no random delay.",
}


@dataclass(frozen=True)
class Task:
    """An entry in its setting."""

    file: Path
    line: int
    entry: Entry
    variables: dict[str, str]
    description: str
    unknown_word: str | None  # its first word, if that is taken for a program but may be a user

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.line}"


def read_tasks(file: Path, system: bool | None, notes: list[str]) -> list[Task]:
    """Return a crontab's tasks, and note the lines that give none. Unless told, tell its format by itself."""
    lines = read_lines(file)
    unknown_words: dict[int, str] = {}
    if system is None:
        system = is_system_crontab(file, lines)
        if system:
            notes.append(f"{file.name}: read as a system crontab, whose lines name a user.")
        elif not spool_user(file):
            unknown_words = unknown_first_words(lines)
    tasks = []
    variables = dict(DEFAULT_VARIABLES)
    for number, line in enumerate(lines, 1):
        if not line or line.startswith("#"):
            continue
        try:
            parsed = parse_line(line, system=system)
        except InvalidInput as error:
            notes.append(f"{file.name}:{number}: not imported: {error}")
            continue
        if isinstance(parsed, Variable):
            variables[parsed.name] = parsed.value
            notes += [f"{file.name}:{number}: {advice}" for advice in _advice_on(parsed)]
        else:
            entry = replace(parsed, user=parsed.user or spool_user(file))
            description = _description(lines[: number - 1])
            tasks.append(Task(file, number, entry, dict(variables), description, unknown_words.get(number)))
    if not tasks:
        notes.append(f"{file.name} has no scheduled lines.")
    return tasks


def _advice_on(variable: Variable) -> list[str]:
    name = variable.name
    if variable.value and name in ADVICE:
        return [f"{name}: {ADVICE[name]}"]
    return []


def _description(lines_above: list[str]) -> str:
    """Join the comments right above an entry, up to the stock heading or a disabled line."""
    comments: list[str] = []
    for line in reversed(lines_above):
        comment = line.replace("\0", "").strip("# \t")
        if not line.startswith("#") or COLUMN_HEADING.match(comment) or _is_disabled_line(comment):
            break
        if re.search(r"\w", comment):
            comments.insert(0, comment)
    return " ".join(comments)


def _is_disabled_line(comment: str) -> bool:
    with suppress(InvalidInput):
        parse_line(comment, system=False)
        return True
    return False
