"""The several names of one local file: from the home, from the root, or through a link to its folder."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.model.locations import is_url, located
from batchdeck.model.triggers import TriggeredBy
from batchdeck.waits.globs import split_local


def speller(home: Home, pattern: str) -> Callable[[str], str]:
    """Return a function that spells a file's name as this glob would, be that from the home or the root."""
    if is_url(pattern):
        return str
    folder, _ = split_local(pattern)
    root = str(home.root)
    top = os.path.join(located(folder, root), "")

    def spell(name: str) -> str:
        path = located(name, root)
        if path.startswith(top):
            return folder + path.removeprefix(top)
        return name

    return spell


def speller_through_links(home: Home, pattern: str) -> Callable[[str], str]:
    """Return a `speller` that also follows links. It asks the file system, so it may hang."""
    if is_url(pattern):
        return str
    spell_plainly = speller(home, pattern)
    folder, _ = split_local(pattern)
    top = Path(located(folder, str(home.root)))

    @cache
    def spell_folder(written: str) -> str | None:
        path = Path(located(written, str(home.root)))
        if is_url(written) or path.is_relative_to(top):
            return None
        real_top = os.path.realpath(top)
        for above in (*reversed(path.parents), path):  # a link further down is part of the name
            real = Path(os.path.realpath(above))
            if real.is_relative_to(real_top):
                below = real.relative_to(real_top) / path.relative_to(above)
                return folder + "".join(f"{part}/" for part in below.parts)
        return None

    def spell(name: str) -> str:
        written, last = os.path.split(name)
        respelled = spell_folder(written)
        if respelled is None:
            return spell_plainly(name)
        return respelled + last

    return spell


def cause_maker(home: Home) -> Callable[[str], TriggeredBy]:
    """Return a function that gives what an instance keeps of its file. It asks the file system."""

    @cache
    def real_folder(written: str) -> Path:
        real = Path(os.path.realpath(home.root / written))
        root = os.path.realpath(home.root)
        if real.is_relative_to(root):
            return real.relative_to(root)  # which holds when the home is moved
        return real

    def cause_of(name: str) -> TriggeredBy:
        cause: TriggeredBy = {"file": name}
        if not is_url(name):
            written, last = os.path.split(name)
            real_name = str(real_folder(written) / last)
            if real_name != name:
                cause["real_file"] = real_name
        return cause

    return cause_of
