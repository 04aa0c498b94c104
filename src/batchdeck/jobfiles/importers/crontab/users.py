"""Tells a system crontab, whose lines name a user, from a user's own."""

import pwd
import shutil
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from batchdeck.jobfiles.importers.crontab.lines import USER_NAME, Entry, parse_line
from batchdeck.jobfiles.importers.crontab.programs import is_well_known
from batchdeck.model.errors import InvalidInput

USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SPOOL_FOLDERS = ("cron/crontabs", "spool/cron")
# These are programs, but as a second word they are as likely a subcommand, as in `docker exec`.
SUBCOMMANDS = {"exec", "sync", "test", "export", "install", "dump", "restore", "login", "wait", "top", "set"}


class FirstWord(Enum):
    """What the word after an entry's time seems to be."""

    ACCOUNT = auto()  # a user of this machine
    LIKELY_USER = auto()  # unknown here, and a command follows it
    UNKNOWN = auto()  # unknown here, and so is the next word
    COMMAND = auto()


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
    first_words = {}
    kinds = {}
    for number, words, search_path in _commands(lines):
        first_words[number] = words[0]
        kinds[number] = _kind_of_first(words, search_path)
    has_command = FirstWord.COMMAND in kinds.values()
    if not has_command and "root" in first_words.values():
        return True
    doubtful = {FirstWord.ACCOUNT}
    if not has_command:  # one line without a user shows that unknown words are programs
        doubtful.add(FirstWord.LIKELY_USER)
    doubtful_lines = [number for number, kind in kinds.items() if kind in doubtful]
    if not doubtful_lines:
        return False
    number = doubtful_lines[0]
    raise InvalidInput(
        f'{file}:{number}: "{first_words[number]}" may be a user or a program. Pass --system if the lines '
        "name a user after the time, as in /etc/crontab, or --no-system if they do not."
    )


def unknown_first_words(lines: list[str]) -> dict[int, str]:
    """Return, by line number, each first word that may be a user or a program of another machine."""
    return {
        number: words[0]
        for number, words, search_path in _commands(lines)
        if _kind_of_first(words, search_path) in (FirstWord.LIKELY_USER, FirstWord.UNKNOWN)
    }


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


def _kind_of_first(words: list[str], search_path: str) -> FirstWord:
    if len(words) < 2:
        return FirstWord.COMMAND
    first, second = words[:2]
    if not USER_NAME.fullmatch(first) or is_well_known(first) or second[0] in "-<>|&;#":
        return FirstWord.COMMAND
    is_program = shutil.which(first, path=search_path) is not None
    command_follows = second not in SUBCOMMANDS and _may_start_command(second, search_path)
    # Some accounts have the name of a program, as git and mysql do.
    if _is_account(first) and (command_follows or not is_program):
        return FirstWord.ACCOUNT
    if is_program:
        return FirstWord.COMMAND
    if command_follows:
        return FirstWord.LIKELY_USER
    return FirstWord.UNKNOWN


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
