"""Finds and reads crontabs."""

import re
from pathlib import Path

from batchdeck.model.errors import InvalidInput

NAME_THAT_CRON_READS = re.compile(r"[A-Za-z0-9_-]+")
SUFFIXES_OF_COPIES = {".cron", ".crontab", ".tab", ".txt"}
SCRIPT_FOLDERS = {"cron.hourly", "cron.daily", "cron.weekly", "cron.monthly", "cron.yearly"}


def crontabs_at(path: Path, notes: list[str]) -> list[Path]:
    """Return the file itself, or the crontabs in the folder, with a note on all else that it holds."""
    if not path.is_dir():
        return [path]
    if path.absolute().name in SCRIPT_FOLDERS:
        raise InvalidInput(f"{path} holds scripts, not crontabs. Import /etc/crontab, which runs them.")
    try:
        files = sorted(path.iterdir())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    crontabs = []
    for file in files:
        if _is_crontab(file):
            crontabs.append(file)
        elif not file.name.startswith("."):
            notes.append(f"{file.name}: left out, as cron would ignore it. To import it, name it by itself.")
    if not files:
        notes.append(f"{path} is empty.")
    return crontabs


def read_lines(file: Path) -> list[str]:
    """Return the lines of a crontab, without their indentation."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{file}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    return [line.lstrip() for line in text.split("\n")]


def _is_crontab(file: Path) -> bool:
    name = file.name
    if file.suffix in SUFFIXES_OF_COPIES and file.absolute().parent.name != "cron.d":
        name = file.stem
    return file.is_file() and bool(NAME_THAT_CRON_READS.fullmatch(name))
