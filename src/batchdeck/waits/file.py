"""Waiting for a file. Only "not found" means that it is missing; every other error is raised."""

import glob
import hashlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from batchdeck.model.errors import InvalidInput
from batchdeck.model.expressions import is_date_expression
from batchdeck.model.locations import is_url, secret_in, with_passwords_masked
from batchdeck.model.placeholders import value_of
from batchdeck.model.waits import Look, Size
from batchdeck.waits.base import Config, WaitKind
from batchdeck.waits.remote import connected, has_buckets, is_one_address, remote_info, require_bucket

EMPTY_FOLDER = "is an empty folder"

_CHANGES_WITH_THE_FILE = re.compile("size|mtime|modif|etag|updated|created|md5", re.IGNORECASE)
_WILDCARD = re.compile(r"\[.*\]|[*?]", re.DOTALL)
_NAME_OR_DOLLAR_SIGN = re.compile(r"\$\$|\$\{([^\W\d]\w*)\}")
_FILE_CLOCK_TICK = 0.02  # seconds


class FileWait(WaitKind):
    key = "path"
    noun = "file"
    settles = True

    def describe(self, config: Config, values: Mapping[str, str]) -> str:
        return with_passwords_masked(config["path"])

    def names_read(self, config: Config, values: Mapping[str, str]) -> set[str]:
        return set()  # a target's path is already filled in

    def is_local(self, config: Config) -> bool:
        return not is_url(config["path"])


def params_in(path: str) -> set[str]:
    """Return each `${name}` of a path that is no date expression."""
    found = _NAME_OR_DOLLAR_SIGN.finditer(path)
    return {mention[1] for mention in found if mention[1] and not is_date_expression(mention[0])}


def with_params(path: str, values: Mapping[str, str]) -> str:
    """Return the path with its parameters filled in. No value becomes a wildcard or a date expression."""
    names = params_in(path)

    def fill(mention: re.Match[str]) -> str:
        if mention[1] not in names:
            return mention[0]
        if mention[1] == secret_in(path) and mention[1] not in values:
            return f"${mention[0]}"  # a secret is read only for the look, so it must pass as text
        value = value_of(mention[1], values)
        if ".." in value.split("/"):
            raise InvalidInput(f'{mention[0]} is "{value}", which would lead out of the folder.')
        if path.lower().startswith(("http://", "https://")):
            return quote(value, safe="", errors="surrogateescape")
        return glob.escape(value).replace("$", "$$")

    return _NAME_OR_DOLLAR_SIGN.sub(fill, path)


class _Entry(NamedTuple):
    name: str
    version: str  # differs once the entry has changed
    is_data: bool  # a file, and not a hidden one inside a folder, such as .gitkeep or a partial upload
    size: int
    changed_at: int | None = None


def look_at_path(root: Path, path: str) -> Look:
    """Look at a file, a folder, a glob or an fsspec URL. A relative path starts from `root`."""
    if is_url(path):
        with connected(path) as (filesystem, inner):
            entries = sorted(_remote_entries(filesystem, inner))
    else:
        entries = sorted(_local_entries(root, os.path.expanduser(path)))
    if not entries:
        return Look()
    if not any(entry.is_data for entry in entries):
        return Look(finding=EMPTY_FOLDER)
    times = [entry.changed_at for entry in entries if entry.changed_at is not None]
    sizes = {entry.name: entry.size for entry in entries if entry.is_data}  # a glob may find a file twice
    return Look(hash(tuple(entries)), max(times, default=None), size=Size(sum(sizes.values()), len(sizes)))


def _folder_before_wildcards(pattern: str) -> str:
    return os.path.dirname(re.split(r"[*?\[]", pattern)[0])


def _is_hidden(path: str) -> bool:
    return os.path.basename(path.rstrip("/")).startswith(".")


def _local_entries(root: Path, pattern: str) -> list[_Entry]:
    entries = list(_local_tree(os.path.join(root, pattern)))
    if entries or not glob.has_magic(pattern) or not _may_match(root, pattern):
        return entries
    matches = glob.iglob(pattern, root_dir=root, recursive=True)
    return [entry for match in matches for entry in _local_tree(os.path.join(root, match))]


def _may_match(root: Path, pattern: str) -> bool:
    """Say whether the first folder with a wildcard has the plain parts of the name that is sought there.

    Unlike `glob`, this raises an error for a folder that it may not read.
    """
    folder = _folder_before_wildcards(pattern)
    sought = pattern.removeprefix(folder).lstrip("/").partition("/")[0]
    try:
        names = _names_in(os.path.join(root, folder))
    except FileNotFoundError:
        return False
    return all(part in names for part in _WILDCARD.split(sought))


def _names_in(folder: str) -> str:
    """Return the names in a folder as one text. Thousands of waits may ask for the same at once."""
    changed_at = os.stat(folder).st_mtime
    if abs(time.time() - changed_at) < _FILE_CLOCK_TICK:  # a further change might get the same time
        return "/".join(os.listdir(folder))
    return _recent_names_in(folder, changed_at, second=int(time.monotonic()))


@lru_cache(maxsize=16)
def _recent_names_in(folder: str, changed_at: float, second: int) -> str:
    """Keep a listing for a second at most, as a mounted object store never changes a folder's time."""
    return "/".join(os.listdir(folder))


def _local_tree(path: str, *, is_hidden: bool = False, follow: bool = True) -> Iterator[_Entry]:
    """Yield the path and all below it. Links to folders are followed only at the top, so none can loop."""
    try:
        status = os.stat(path)
        is_folder = os.path.isdir(path)
        names = []
        if is_folder and (follow or not os.path.islink(path)):
            names = os.listdir(path)
    except FileNotFoundError:
        return
    version = f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"
    is_data = not is_folder and not is_hidden
    yield _Entry(path, version, is_data, status.st_size, status.st_mtime_ns // 1_000_000)
    for name in names:
        child = os.path.join(path, name)
        yield from _local_tree(child, is_hidden=is_hidden or _is_hidden(name), follow=False)


def _remote_entries(filesystem: Any, pattern: str) -> list[_Entry]:
    info = remote_info(filesystem, pattern)
    if info:
        return list(_remote_tree(filesystem, info))
    if has_buckets(filesystem):
        require_bucket(filesystem, pattern.partition("/")[0])
    if not glob.has_magic(pattern) or is_one_address(filesystem, pattern):
        return []
    try:
        filesystem.ls(_folder_before_wildcards(pattern))  # fsspec's glob swallows errors
    except FileNotFoundError:
        return []
    matches = filesystem.glob(pattern)
    infos = [remote_info(filesystem, match) for match in matches]
    return [entry for info in infos if info for entry in _remote_tree(filesystem, info)]


def _remote_tree(filesystem: Any, info: Mapping[str, Any], *, is_hidden: bool = False) -> Iterator[_Entry]:
    name, is_folder = info["name"], info["type"] == "directory"
    changing_keys = sorted(filter(_CHANGES_WITH_THE_FILE.search, info))
    version = str([(key, str(info[key])) for key in changing_keys])
    size = info.get("size")
    if not is_folder and size is None:  # a server that streams it, so only the content tells
        with filesystem.open(name, block_size=0) as file:
            version += hashlib.file_digest(file, "sha256").hexdigest()
            size = file.tell()
    yield _Entry(name, version, not is_folder and not is_hidden, size or 0)
    if not is_folder:
        return
    for child in filesystem.ls(name, detail=True):
        is_its_own_marker = child["name"].rstrip("/") == name.rstrip("/")  # an object store's "folder/"
        if not is_its_own_marker:
            yield from _remote_tree(filesystem, child, is_hidden=is_hidden or _is_hidden(child["name"]))
