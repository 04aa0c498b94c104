"""The keys by which a filter finds a data set, however a job file spells its name."""

import posixpath
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from batchdeck.model.locations import without_password
from batchdeck.model.placeholders import PLACEHOLDER
from batchdeck.model.records import record

READ_KEY = "read_key"
WRITE_KEY = "write_key"

_VARYING_PART = re.compile(r"\$\{[^}]*\}|\$\[[^\]]*\]|\$\w+")


def key_of(name: str) -> str:
    """Return `in/a.csv` for `./In//a.csv`."""
    if "/" in name and "://" not in name:
        name = posixpath.normpath(name)
    return name.casefold()


def endings_of(table: str) -> set[str]:
    """Return the keys `sales.leads` and `leads`."""
    parts = table.split(".")
    return {key_of(".".join(parts[start:])) for start in range(len(parts))}


@record
class Spelling:
    """What the names in one job's file depend on."""

    params: Mapping[str, str]
    workdir: str = "."
    home: str | None = None

    def table_keys(self, table: str, connection: str) -> set[str]:
        """Return `sales.leads` and `leads`, each also behind the connection's name."""
        keys = set()
        for name in self._readings(table):
            for ending in endings_of(name):
                keys |= {ending, key_of(f"{connection}.{ending}")}
        return keys

    def file_keys(self, path: str) -> set[str]:
        """Return the path as it is written, from the home, and from the root."""
        names = self._readings(without_password(path))
        for name in [name for name in names if "://" not in name]:
            full = posixpath.normpath(posixpath.join(self.home or "", self.workdir, name))
            names.add(full)
            if self.home:
                names.add(full.removeprefix(f"{self.home}/"))
        return set(map(key_of, names))

    def declared_keys(self, name: str) -> set[str]:
        """Return the keys of one of `inputs` or `outputs`. Without a slash, it may be a table or a file."""
        if "/" in name:
            return self.file_keys(name)
        names = self._readings(name)
        names |= {posixpath.join(self.workdir, reading) for reading in names}
        return set(map(key_of, names))

    def _readings(self, name: str) -> set[str]:
        """Return the name as it is written, and with the job's parameters filled in."""
        return {name, PLACEHOLDER.sub(lambda found: self.params.get(found[1], found[0]), name)}


def may_deliver(written_key: str, awaited_key: str) -> bool:
    """Say whether writing the one may end a wait for the other. Each may be a folder, or vary by date."""
    pattern = _VARYING_PART.sub("*", written_key)
    if not pattern.strip("*/"):
        return False
    for name, glob in ((awaited_key, pattern), (pattern, awaited_key)):
        if fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}/*"):
            return True
    return False
