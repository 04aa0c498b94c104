"""The files that a deploy reads: the settings, those under jobs/, and scripts."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from batchdeck.home.paths import SETTINGS_FILE, Home
from batchdeck.parsing.documents import Document, Map, decoded, read_bytes, read_document


class SourceFiles:
    """Lists and reads them once, so that an edit made meanwhile is not in the fingerprint either."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._root = os.path.join(home.root, "")
        self._contents: dict[Path, bytes] = {}

    @cached_property
    def job_files(self) -> list[Path]:
        return self.home.job_files()

    @cached_property
    def defaults_files(self) -> list[Path]:
        return self.home.defaults_files()

    @cached_property
    def has_settings_file(self) -> bool:
        return self.home.settings_file.exists()

    @cached_property
    def settings(self) -> Document:
        if not self.has_settings_file:
            return Document(SETTINGS_FILE, data=Map())
        return self.document(self.home.settings_file)

    def path_of(self, file: Path) -> str:
        """Return the path that messages and versions give: from the home, if the file lies in it."""
        return str(file).removeprefix(self._root)

    def document(self, file: Path) -> Document:
        return read_document(file, self.path_of(file), self.text)

    def text(self, file: Path) -> str:
        """Return the file's text, or raise Unreadable."""
        return decoded(self._bytes(file))

    def script(self, path: str) -> str:
        return self.text(self.home.resolve(path))

    def fingerprint(self, scripts: Iterable[str]) -> str:
        files = [*self.job_files, *self.defaults_files, *map(self.home.resolve, scripts)]
        if self.has_settings_file:
            files.append(self.home.settings_file)
        return self.home.fingerprint_of({file: self._bytes(file) for file in files})

    def _bytes(self, file: Path) -> bytes:
        content = self._contents.get(file)
        if content is None:
            content = self._contents[file] = read_bytes(file)
        return content
