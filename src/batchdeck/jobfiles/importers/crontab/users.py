"""Tells a system crontab, whose lines name a user, from a user's own."""

import pwd
import shutil
from collections.abc import Iterator
from pathlib import Path

from batchdeck.jobfiles.importers.crontab.lines import USER_NAME, Entry, parse_line
from batchdeck.jobfiles.importers.crontab.programs import is_well_known
from batchdeck.model.errors import InvalidInput

USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SPOOL_FOLDERS = ("cron/crontabs", "spool/cron")


def spool_user(file: Path) -> str | None:
    """Return whose crontab a file in cron's spool is. It has that user's name."""
    folder = file.absolute().parent
    if any(folder.match(spool) for spool in SPOOL_FOLDERS):
        return file.name
    return None


def is_system_crontab(file: Path, lines: list[str]) -> bool:
    """Say whether the lines name a user, and refuse a file that leaves it in doubt."""
    if file.absolute().match("etc/crontab") or file.absolute().parent.name == "cron.d":
        return True
    if spool_user(file):
        return False
    entries = 0
    users: dict[int, str] = {}
    for number, words, search_path in _commands(lines):
        entries += 1
        if _may_start_with_user(words, search_path):
            users[number] = words[0]
    if not users:
        return False
    if len(users) == entries and "root" in users.values():
        return True
    number = min(users)
    raise InvalidInput(
        f'{file}:{number}: "{users[number]}" may be a user or a program. Pass --system if the lines name '
        "a user after the time, as in /etc/crontab, or --no-system if they do not."
    )


def _commands(lines: list[str]) -> Iterator[tuple[int, list[str], str]]:
    """Yield each entry's line number, the words after its time, and where its programs may lie."""
    search_path = USUAL_PATH
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            continue
        try:
            parsed = parse_line(line, system=False)
        except InvalidInput:
            continue
        if isinstance(parsed, Entry):
            yield number, parsed.command.split(), search_path
        elif parsed.name == "PATH":
            search_path = f"{parsed.value}:{USUAL_PATH}"


def _may_start_with_user(words: list[str], search_path: str) -> bool:
    if len(words) < 2:
        return False
    first, second = words[:2]
    if not USER_NAME.fullmatch(first) or is_well_known(first) or second[0] in "-<>|&;#":
        return False
    is_program = shutil.which(first, path=search_path) is not None
    if _is_account(first):
        # Some accounts have the name of a program, as git and mysql do.
        return not is_program or _may_start_command(second, search_path)
    # The file may come from a machine with other accounts.
    return not is_program and _may_start_command(second, search_path)


def _may_start_command(word: str, search_path: str) -> bool:
    if word.startswith(("/", "./", "~", "$", "(")) or is_well_known(word):
        return True
    return shutil.which(word, path=search_path) is not None


def _is_account(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return False
    return True
