"""Copies of the scripts that commands called, by digest. They stay on the host that ran them."""

import os
from contextlib import suppress
from pathlib import Path

from batchdeck.home.paths import Home, drafting
from batchdeck.model.times import SECOND


def _folder(home: Home) -> Path:
    return home.state / "scripts"


def renew(home: Home, digest: str) -> bool:
    """Mark a copy as still in use, and say whether there is one."""
    try:
        os.utime(_folder(home) / digest)
    except FileNotFoundError:
        return False
    return True


def keep(home: Home, digest: str, text: str) -> None:
    _folder(home).mkdir(mode=0o700, exist_ok=True)
    with drafting(_folder(home) / digest) as draft:
        draft.write_bytes(text.encode())


def read(home: Home, digest: str) -> str | None:
    try:
        return (_folder(home) / digest).read_bytes().decode(errors="replace")
    except FileNotFoundError:
        return None


def delete_unused(home: Home, since: int) -> None:
    """Delete the copies of scripts that no try has called since that moment."""
    for copy in _folder(home).glob("*"):
        with suppress(FileNotFoundError):  # a draft has just got its name
            if copy.stat().st_mtime * SECOND < since:
                copy.unlink()
