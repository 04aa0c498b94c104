"""Job files that need not be parsed and validated again. Every check of a job still runs on them."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from batchdeck.jobfiles.defaults import Defaults
from batchdeck.jobfiles.source_files import SourceFiles
from batchdeck.model.definitions import JobFile
from batchdeck.nodes.contents import scripts_of
from batchdeck.parsing.documents import Document, Unreadable, parse_document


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


def is_unchanged(sources: SourceFiles, file: Path, known: JobFile) -> bool:
    """Say whether the file still has the known text, as have its scripts."""
    try:
        if sources.text(file) != known.text:
            return False
        return all(sources.script(script.path) == script.text for script in scripts_of(known.job))
    except Unreadable:
        return False
