"""Listing the files that a trigger's glob matches. Unlike `glob`, this tells of a folder it cannot read."""

import errno
import glob
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import Any

from batchdeck.home.paths import Home
from batchdeck.model.arrivals import Listing, Version, has_same_contents
from batchdeck.model.credentials import without_credentials
from batchdeck.model.locations import is_url, without_password
from batchdeck.model.waits import cause_of
from batchdeck.waits.globs import ANY_DEPTH, NameTest, is_matched, name_test, split_at_wildcard, split_local
from batchdeck.waits.passwords import with_secrets, without_secrets
from batchdeck.waits.remote import connected, has_buckets, is_one_address, remote_info, require_bucket

_MANY_NAMES = 10_000
_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "modify", "Last-Modified", "created")


def list_files(home: Home, pattern: str) -> Listing:
    """Return the files by their names: as the glob spells them, but with no password."""
    with _listing(home, pattern, is_local=not is_url(pattern)) as listing:
        if listing.is_local:
            _list_local(listing, home, pattern)
        else:
            with connected(with_secrets(home, pattern)) as (filesystem, inner):
                _list_remote(listing, pattern, filesystem, inner)
    return listing


def find_file(home: Home, pattern: str, name: str, known: Version | None) -> Listing:
    """Return a listing that has the file if it is there. A URL must be within the glob."""
    with _listing(home, pattern, is_local=not is_url(name)) as listing:
        if listing.is_local:
            folder, last = os.path.split(name)
            with suppress(FileNotFoundError, NotADirectoryError):
                top = os.path.join(home.root, folder, "")
                _LocalWalk(listing, top, name.removesuffix(last)).add_names("", {last: name})
        else:
            with connected(with_secrets(home, pattern)) as (filesystem, inner):
                if is_one_address(filesystem, inner):
                    _list_remote(listing, pattern, filesystem, inner)
                else:
                    _remote_walk(listing, pattern, filesystem, inner).add_one(name, known)
    return listing


@contextmanager
def _listing(home: Home, pattern: str, *, is_local: bool) -> Iterator[Listing]:
    listing = Listing(is_local=is_local)
    try:
        yield listing
    except Exception as error:  # each file system has errors of its own
        listing.error = str(error) or type(error).__name__
    if listing.error:
        listing.error = cause_of(without_secrets(home, pattern, listing.error))


def _list_local(listing: Listing, home: Home, pattern: str) -> None:
    folder, parts = split_local(pattern)
    top = os.path.join(home.root, folder)
    _LocalWalk(listing, top, folder).start(parts)
    if not glob.has_magic(pattern) and os.path.isdir(top + parts[0]):
        listing.error = f"it is a folder, which never fires; write {pattern}/* to watch the files in it"


def is_within(pattern: str, url: str) -> bool:
    """Say whether the glob of a trigger could have found this URL."""
    glob_url = without_password(pattern)
    return url == without_credentials(glob_url) or (is_url(pattern) and is_matched(glob_url, url))


class _Walk(ABC):
    """Goes down from the last folder before a glob's wildcards. A folder `below` it is empty or ends in /."""

    def __init__(self, listing: Listing, top: str, name_of_top: str) -> None:
        self._listing = listing
        self._top = top
        self._name_of_top = name_of_top

    def start(self, parts: list[str]) -> None:
        if parts[-1] == ANY_DEPTH:
            parts = [*parts, "*"]
        try:
            self._walk("", parts)
        except FileNotFoundError:
            self._miss_top()

    def _walk(self, below: str, parts: list[str]) -> None:
        part, *rest = parts
        if not rest:
            self._add_files(below, name_test(part))
            return
        if part == ANY_DEPTH:
            self._walk(below, rest)
            rest = parts
        for name in self._folders(below, name_test(part), at_any_depth=part == ANY_DEPTH):
            try:
                self._walk(f"{below}{name}/", rest)
            except OSError as error:
                self._note(error)

    def _note(self, error: OSError) -> None:
        """Let the rest be listed. What was deleted a moment ago is no error, nor is a link to nowhere."""
        if not isinstance(error, FileNotFoundError) and error.errno != errno.ELOOP:
            self._listing.error = self._listing.error or str(error)

    def _miss_top(self) -> None:
        self._listing.error = f"the folder {self._name_of_top} does not exist"

    @abstractmethod
    def _add_files(self, below: str, wanted: NameTest) -> None: ...

    @abstractmethod
    def _folders(self, below: str, wanted: NameTest, *, at_any_depth: bool) -> list[str]: ...


def _matching(names: str, wanted: NameTest, prefix: str) -> dict[str, str]:
    """Return the wanted names, each with its name in the listing. They come joined by /, as a cache's key.

    They are sorted, since files are often named in the order of their making, in which `stat` is faster.
    """
    return {name: prefix + name for name in sorted(names.split("/")) if name and wanted(name)}


# A large folder mostly has the names that it had at the last look.
_matching_among_many = lru_cache(maxsize=4)(_matching)


class _LocalWalk(_Walk):
    def __init__(self, listing: Listing, top: str, name_of_top: str) -> None:
        super().__init__(listing, top, name_of_top)
        self._trees = [Path(os.path.realpath(top))]  # and where the links lead that `**` has followed

    def _add_files(self, below: str, wanted: NameTest) -> None:
        names = os.listdir(self._top + below)
        matching = _matching_among_many if len(names) >= _MANY_NAMES else _matching
        self.add_names(below, matching("/".join(names), wanted, self._name_of_top + below))

    def add_names(self, below: str, names: Mapping[str, str]) -> None:
        """Add the files that have these names in their folder, each under its name in the listing."""
        files = self._listing.files
        folder = os.open(self._top + below, os.O_RDONLY | os.O_DIRECTORY)  # spares each `stat` the whole path
        try:
            status = os.fstat(folder)
            place = f"{status.st_dev}:{status.st_ino}"
            for name, listed_as in names.items():
                try:
                    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                    placed = status.st_ctime_ns
                    if not S_ISREG(status.st_mode):  # it may be a link to a file
                        status = os.stat(name, dir_fd=folder)
                        if not S_ISREG(status.st_mode):
                            continue
                        placed = max(placed, status.st_ctime_ns)
                    files[listed_as] = (status.st_size, status.st_mtime_ns, placed, "", status.st_ino, place)
                except OSError as error:
                    self._note(error)
        finally:
            os.close(folder)

    def _folders(self, below: str, wanted: NameTest, *, at_any_depth: bool) -> list[str]:
        with os.scandir(self._top + below) as entries:
            matching = [entry for entry in entries if wanted(entry.name)]
        names = [entry.name for entry in matching if entry.is_dir(follow_symlinks=False)]
        links = sorted(entry.path for entry in matching if entry.is_symlink() and os.path.isdir(entry.path))
        return names + [os.path.basename(link) for link in links if not at_any_depth or self._enter(link)]

    def _enter(self, link: str) -> bool:
        """Let `**` follow a link only to files that it finds in no other way, so that none fires twice."""
        target = Path(os.path.realpath(link))
        if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in self._trees):
            return False
        self._trees.append(target)
        return True


def _list_remote(listing: Listing, url: str, filesystem: Any, inner: str) -> None:
    if not is_one_address(filesystem, inner):
        _remote_walk(listing, url, filesystem, inner).start(split_at_wildcard(inner)[1])
        return
    info = remote_info(filesystem, inner)  # its server need have no index page
    if info:
        listing.files[without_credentials(without_password(url))] = _version_of(info)


def _remote_walk(listing: Listing, url: str, filesystem: Any, inner: str) -> "_RemoteWalk":
    folder, parts = split_at_wildcard(inner)
    name_of_top = without_password(url).rsplit("/", len(parts))[0] + "/"
    return _RemoteWalk(listing, folder, name_of_top, filesystem)


class _RemoteWalk(_Walk):
    def __init__(self, listing: Listing, top: str, name_of_top: str, filesystem: Any) -> None:
        super().__init__(listing, top, name_of_top)
        self._filesystem = filesystem

    def add_one(self, name: str, known: Version | None) -> None:
        """List its folder only if it seems changed, since a server may describe one file in other terms."""
        path = name.removeprefix(self._name_of_top)
        info = remote_info(self._filesystem, self._top + path)
        if info and known and has_same_contents(known, _version_of(info)):
            self._listing.files[name] = known
        elif info:
            last = path.rpartition("/")[2]
            self._add_files(path.removesuffix(last), last.__eq__)

    def _miss_top(self) -> None:
        if has_buckets(self._filesystem):  # there, a folder goes with its last file
            require_bucket(self._filesystem, self._top.partition("/")[0])
        else:
            super()._miss_top()

    def _entries(self, below: str, wanted: NameTest) -> dict[str, Mapping[str, Any]]:
        folder = self._top + below
        entries = {}
        for info in self._filesystem.ls(folder, detail=True):
            path = info["name"].rstrip("/")
            name = path.rpartition("/")[2]
            is_its_own_marker = path == folder.rstrip("/")  # an object store's "folder/"
            if wanted(name) and not is_its_own_marker:
                entries[name] = info
        return entries

    def _add_files(self, below: str, wanted: NameTest) -> None:
        for name, listed in self._entries(below, wanted).items():
            info: Mapping[str, Any] | None = listed
            is_only_named = listed["type"] == "file" and listed.get("size") is None  # as on an index page
            if is_only_named or listed["type"] == "link":
                info = remote_info(self._filesystem, listed["name"])
            if info and info["type"] == "file":
                self._listing.files[self._name_of_top + below + name] = _version_of(info)

    def _folders(self, below: str, wanted: NameTest, *, at_any_depth: bool) -> list[str]:
        return [name for name, info in self._entries(below, wanted).items() if info["type"] == "directory"]


def _version_of(info: Mapping[str, Any]) -> Version:
    """Take only what each release of a library gives alike, or an upgrade would fire every file."""
    time = next((info[key] for key in _TIME_KEYS if info.get(key)), "")
    tag = str(info.get("ETag") or info.get("etag") or "")
    modified = _nanoseconds(time)
    if not modified:
        tag += str(time)  # it still changes with the file
    return (int(info.get("size") or 0), modified, 0, tag, 0, "")


def _nanoseconds(time: object) -> int:
    if isinstance(time, str):
        with suppress(ValueError):
            time = datetime.fromisoformat(re.sub(r"^(\d{8})(?=\d{6})", r"\1T", time))  # FTP writes no T
    if isinstance(time, datetime):
        time = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    if isinstance(time, int | float):
        return round(time * 1_000_000) * 1000
    return 0
