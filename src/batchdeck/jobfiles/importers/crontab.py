"""A crontab as job files, one for each line, that behave as the lines did under cron."""

import os
import pwd
import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from tzlocal import get_localzone_name

from batchdeck.jobfiles.fields import parse_zone
from batchdeck.jobfiles.importers.crontab_lines import Entry, Variable, parse_line
from batchdeck.jobfiles.importers.drafting import Names, job_yaml
from batchdeck.jobfiles.importers.result import Imported
from batchdeck.model.errors import InvalidInput

BOURNE_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"}
COLUMN_HEADING = re.compile(r"m\s+h\s+dom\s+mon\s+dow|[*\s]+user-name")
LOOKS_SECRET = re.compile(r"PASS|SECRET|TOKEN|(^|_)KEY$", re.IGNORECASE)
# A job is named after its program, which these commands only prepare for or start.
PRELUDES = {"cd", "test", "[", ".", "source", "export", "sleep", "command", "umask", "true", "false"}
LAUNCHERS = re.compile(
    r"(ba|z)?sh|python[\d.]*|perl|php|ruby|node|env|exec|(io)?nice|nohup|timeout|flock|sudo"
)
ADVICE = {
    "MAILTO": "Batchdeck keeps output in logs and mails none. For alerts, see `batchdeck notify add`.",
    "CRON_TZ": "the jobs below take this zone, as under cronie. Debian's cron ignores it: if that ran "
    "this file, correct their `timezone`.",
    "RANDOM_DELAY": "jobs start on time, with no random delay.",
}


def convert(path: Path, *, system: bool, taken: Collection[str]) -> Imported:
    conversion = _Conversion(path.name, system, Names(taken))
    for number, line in enumerate(_read(path).split("\n"), 1):
        conversion.take(number, line.lstrip())
    if not conversion.jobs and not conversion.notes:
        conversion.notes.append(f"{path.name} has no scheduled lines.")
    steps = [
        "Read the new files in jobs/, then run `batchdeck deploy`. The jobs arrive stopped.",
        "Try a job with `batchdeck run JOB --wait`. This really runs its command.",
        "Keep an engine running with `batchdeck serve`, as the user whose commands these are.",
        f"Comment the imported lines out {f'of {path}' if system else 'with `crontab -e`'}, "
        "so that nothing runs twice.",
        f"Start the jobs: batchdeck job start {' '.join(conversion.jobs)}",
    ]
    files = {f"jobs/{name}.yaml": job_yaml(job) for name, job in conversion.jobs.items()}
    return Imported(files, conversion.notes, steps if files else [])


class _Conversion:
    def __init__(self, source: str, system: bool, names: Names) -> None:
        self.jobs: dict[str, dict[str, Any]] = {}
        self.notes: list[str] = []
        self._source, self._system, self._names = source, system, names
        self._user = _current_user()
        self._zone = _machine_zone()
        self._variables = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
        self._comments: list[str] = []

    def take(self, number: int, line: str) -> None:
        if line.startswith("#"):
            self._remember(line.strip("# \t"))
            return
        try:
            parsed = parse_line(line, system=self._system) if line else None
            note = self._add_job(parsed) if isinstance(parsed, Entry) else parsed and self._assign(parsed)
        except InvalidInput as error:
            note = f"not imported: {error}"
        if note:
            self.notes.append(f"{self._source}:{number}: {note}")
        self._comments = []

    def _remember(self, comment: str) -> None:
        """Comments right above a line describe it, unless they are the stock header or a disabled line."""
        with suppress(InvalidInput):
            if COLUMN_HEADING.match(comment) or parse_line(comment, system=False):
                self._comments = []
                return
        if re.search(r"\w", comment):
            self._comments.append(comment)

    def _assign(self, variable: Variable) -> str | None:
        name, value = variable.name, variable.value
        if not re.fullmatch(r"(?!BATCHDECK_)[A-Za-z_][A-Za-z0-9_]*", name):
            raise InvalidInput(f"a job cannot have a variable named {name}.")
        if name == "CRON_TZ":
            self._zone = parse_zone(value) if value else _machine_zone()
        self._variables[name] = value
        if value and name in ADVICE:
            return f"{name}: {ADVICE[name]}"
        if value and LOOKS_SECRET.search(name):
            return f"{name} was copied into `env`. If it is secret, move it to secrets.env and `secrets`."
        return None

    def _add_job(self, entry: Entry) -> str | None:
        name = self._names.claim(_program_of(entry.command), "cron_job")
        shell = self._variables["SHELL"].strip() or "/bin/sh"
        is_bourne = PurePosixPath(shell).name in BOURNE_SHELLS
        command = entry.command if is_bourne else "exec " + shlex.join([shell, "-c", entry.command])
        self.jobs[name] = {
            "name": name,
            "description": " ".join(self._comments) or None,
            "owner": entry.user,
            "schedule": {"cron": entry.cron, "timezone": self._zone, "catchup": "none"},
            "autostart": False,
            "overlap": "allow",
            "workdir": self._variables.get("HOME", "").strip() or "~",
            "env": self._variables | {"LOGNAME": entry.user or self._user},
            "shell": shell if is_bourne and shell != "/bin/sh" else None,
            "run": f"set +e\n{_feed(entry.stdin)}{command}",
        }
        if entry.user not in (None, self._user):
            return (
                f"cron ran {name} as {entry.user}, but it will run as the engine's user, in that user's "
                f"home folder. Import it into a home whose engine runs as {entry.user}."
            )
        return None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def _feed(stdin: str) -> str:
    """Shell lines that make `stdin` the input of all that follows."""
    marker = "END"
    while marker in stdin:
        marker += "_"
    return stdin and f"exec <<'{marker}'\n{stdin}{marker}\n"


def _program_of(command: str) -> str:
    for step in re.split(r"&&|\|\||;", command):
        words = [word.strip("(){}'\"") for word in re.sub(r"\d*[<>|].*", "", step).split()]
        programs = [PurePosixPath(word) for word in words if re.fullmatch(r"[^-\d][^=]*", word)]
        if programs and words[0] not in PRELUDES:
            for program in programs:
                if not LAUNCHERS.fullmatch(program.name) and program.suffix != ".lock":
                    return program.stem
    return ""


def _current_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container's user may have no name
        return str(os.getuid())


def _machine_zone() -> str | None:
    """Cron follows the machine's clock, whichever zone the settings name."""
    with suppress(LookupError, ValueError, InvalidInput):
        return parse_zone(get_localzone_name() or "UTC")
    return None
