"""Job files that need not be parsed and validated again. Every check of a job still runs on them."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from batchdeck.home.paths import Home
from batchdeck.jobfiles.defaults import Defaults
from batchdeck.model.definitions import JobFile
from batchdeck.nodes.contents import scripts_of
from batchdeck.parsing.documents import Document, Unreadable, parse_document, read_text


class UnchangedDocument(Document):
    """A valid file whose job is known. It is parsed only if a check asks how something is written."""

    def __init__(self, file: JobFile, defaults: Defaults) -> None:
        self.path, self.text, self.problems = file.path, file.text, []
        self.file = file
        self._defaults = defaults

    @cached_property
    def _parsed(self) -> Document:
        document = parse_document(self.text, self.path)
        self._defaults.fill_in(document)
        return document

    @property
    def lenders(self) -> dict[tuple[str | int, ...], Document]:  # type: ignore[override]
        return self._parsed.lenders

    @property
    def data(self) -> Any:
        return self._parsed.data


def basis_of(settings: Document, defaults: Defaults, zone: str) -> str:
    """Return a digest of what decides a job besides its own file and scripts."""
    documents = [(document.path, document.text) for document in (settings, *defaults.files)]
    return hashlib.sha256(json.dumps([zone, documents]).encode()).hexdigest()


def unchanged_among(home: Home, known: Mapping[str, JobFile]) -> dict[Path, JobFile]:
    """Return those that still have their text, as have their scripts."""
    unchanged = {}
    for path, file in known.items():
        location = home.root / path
        scripts = scripts_of(file.job)
        if _has_text(location, file.text) and all(
            _has_text(home.resolve(script.path), script.text) for script in scripts
        ):
            unchanged[location] = file
    return unchanged


def _has_text(file: Path, text: str) -> bool:
    try:
        return read_text(file) == text
    except Unreadable:
        return False
