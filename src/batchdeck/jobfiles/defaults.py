"""Filling in what a job's file leaves out, from the defaults of its folders and of the settings.

This works on data that has not been validated, so a job is then checked as if it had written it all.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from batchdeck.jobfiles.source_files import SourceFiles
from batchdeck.model.inheritance import Inherited
from batchdeck.model.policies import RerunPolicy
from batchdeck.parsing.documents import Blank, Document, Map, is_absent, is_null

NOT_FOR_DEFAULTS = ("name", "renamed_from", "description", "run", "nodes")
_MERGED_KEYS = ("params", "env")
_NEEDS_NO_QUOTES = re.compile(r"[\w./][\w./@ +-]*(?<! )")

Keys = tuple[str, ...]  # the way to a value, like ("owner",) or ("params", "day")


@dataclass(frozen=True)
class _Default:
    keys: Keys
    value: Any
    document: Document
    line: int

    @cached_property
    def record(self) -> Inherited:
        return Inherited(".".join(self.keys), _as_yaml(self.value), self.document.path, self.line)


@dataclass
class _Layers:
    """All the defaults that hold in one folder."""

    paths: list[str] = field(default_factory=list)
    values: dict[Keys, _Default] = field(default_factory=dict)

    def below(self, document: Document) -> "_Layers":
        """Return these with a nearer document on top."""
        if not isinstance(document.data, Map):
            return _Layers([*self.paths, document.path], self.values)
        values = {default.keys: default for default in self.left_by(document.data)}
        values |= {default.keys: default for default in _defaults_in(document)}
        return _Layers([*self.paths, document.path], values)

    def left_by(self, nearer: Map) -> list[_Default]:
        """Return the defaults that a nearer file neither replaces nor resets."""
        return [default for default in self.values.values() if not _overrides(nearer, default.keys)]


class Defaults:
    """The defaults of a home. Each file is read once, however many jobs lie below it."""

    def __init__(self, sources: SourceFiles) -> None:
        self.files: list[Document] = []
        self._in_settings = _section_of(sources.settings)
        self._of_settings = _Layers().below(self._in_settings)
        self._file_in: dict[str, Document] = {}
        self._layers_in: dict[str, _Layers] = {}
        for file in sources.defaults_files:
            self._add(sources.document(file))

    @property
    def documents(self) -> list[Document]:
        return [self._in_settings, *self.files]

    def _add(self, document: Document) -> None:
        self.files.append(document)
        first = self._file_in.setdefault(os.path.dirname(document.path), document)
        if first is not document:
            message = f"this folder has its defaults in {first.path} already; move these keys there."
            document.problems.append(document.problem([], message))

    def _layers(self, folder: str) -> _Layers:
        above = os.path.dirname(folder)
        if above == folder:
            return self._of_settings
        if folder not in self._layers_in:
            layers = self._layers(above)
            if folder in self._file_in:
                layers = layers.below(self._file_in[folder])
            self._layers_in[folder] = layers
        return self._layers_in[folder]

    def paths_above(self, path: str) -> list[str]:
        """Return the paths of the files that the job with this file inherits from."""
        return self._layers(os.path.dirname(path)).paths

    def origins_for(self, path: str) -> set[str]:
        """Return those of its `paths_above` that give any value."""
        return {default.document.path for default in self._layers(os.path.dirname(path)).values.values()}

    def fill_in(self, job: Document) -> tuple[Inherited, ...]:
        """Add to a job's document what it inherits, and return what that is."""
        layers = self._layers(os.path.dirname(job.path))
        if not layers.values or not isinstance(job.data, Map):
            return ()
        defaults = layers.left_by(job.data)
        rerun = next((default.value for default in defaults if default.keys == ("rerun",)), None)
        is_guarded = _is_guard(rerun or job.data.get("rerun"))
        records = []
        for default in defaults:
            if default.keys == ("retries",) and is_guarded:
                records.append(default.record.kept_out())
            else:
                job.borrow(default.keys, default.value, default.document)
                records.append(default.record)
        return tuple(records)


def _section_of(settings: Document) -> Document:
    """Return the settings' `defaults` as a document of its own."""
    section = Document(settings.path, settings.text)
    if isinstance(settings.data, Map):
        section.data = settings.data.get("defaults", Map())
    if isinstance(section.data, Blank):
        section.data = Map()
    return section


def _defaults_in(document: Document) -> Iterator[_Default]:
    for key, value in document.data.items():
        if key in NOT_FOR_DEFAULTS or isinstance(value, Blank):
            continue
        if key in _MERGED_KEYS and isinstance(value, Map):
            for name, entry in value.items():
                yield _Default((key, name), entry, document, value.lines[name])
        else:
            yield _Default((key,), value, document, document.data.lines[key])


def _overrides(nearer: Map, keys: Keys) -> bool:
    if len(keys) == 1:
        return keys[0] in nearer and not is_absent(nearer[keys[0]])
    section, name = keys
    written = nearer.get(section, Map())
    if not isinstance(written, Map) and not is_absent(written):
        return True  # `null` drops them all, and anything else is a mistake that validation reports
    # Both keys set variables, so a nearer `env` must also win over a parameter of the same name.
    return name in _names_in(nearer.get(key) for key in _MERGED_KEYS)


def _names_in(sections: Iterable[object]) -> set[str]:
    return {name for section in sections if isinstance(section, Map) for name in section}


def _is_guard(rerun: object) -> bool:
    if not isinstance(rerun, str) or isinstance(rerun, Blank):
        return False
    return rerun.strip().lower() != RerunPolicy.ALWAYS.value


def _as_yaml(value: Any) -> str:
    if isinstance(value, dict):
        entries = [f"{_as_yaml(key)}: {_as_yaml(entry)}" for key, entry in value.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    if is_null(value) or _NEEDS_NO_QUOTES.fullmatch(value):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
