"""From the document of a job's file to the job, with the settings and defaults of its home."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from batchdeck.jobfiles.defaults import Defaults
from batchdeck.jobfiles.defaults_schema import DefaultsSpec
from batchdeck.jobfiles.job_schema import JobSpec
from batchdeck.jobfiles.links import node_cycles
from batchdeck.jobfiles.settings_schema import SettingsSpec
from batchdeck.jobfiles.source_files import SourceFiles
from batchdeck.jobfiles.unchanged import UnchangedDocument
from batchdeck.jobfiles.unchecked import written_nodes
from batchdeck.model.definitions import JobFile
from batchdeck.parsing.documents import Document
from batchdeck.parsing.fields import Known, validate


class JobBuilder:
    """What is wrong with a job, the settings or the defaults is added to the problems of its document."""

    def __init__(
        self,
        sources: SourceFiles,
        defaults: Defaults,
        default_zone: str,
        names: dict[str, Collection[str]],  # of the things that a file may refer to, by kind
    ) -> None:
        self._known = Known(names=names, read_script=sources.script)
        spec = validate(SettingsSpec, sources.settings, self._known) or SettingsSpec()
        self.settings = spec.build(default_zone)
        self._calendars = {name: calendar.build(name) for name, calendar in spec.calendars.items()}
        self._defaults = defaults
        self._invalid_defaults = set()
        for document in defaults.documents:
            if validate(DefaultsSpec, document, self._known) is None:
                self._invalid_defaults.add(document.path)

    def build(self, name: str, document: Document) -> JobFile | None:
        if isinstance(document, UnchangedDocument):
            return document.file
        if not self._invalid_defaults.isdisjoint(self._defaults.paths_above(document.path)):
            # What it would inherit is unknown, so only its own values can be judged.
            self._validate(document, values_only=True)
            return None
        inherited = self._defaults.fill_in(document)
        spec = self._validate(document)
        if spec is None:
            return None
        inherited_keys = {value.key for value in inherited}
        job = spec.build(name, self.settings.timezone, self._calendars, inherited_keys)
        return JobFile(job, document.path, document.text, spec.renamed_from, inherited)

    def _validate(self, document: Document, *, values_only: bool = False) -> JobSpec | None:
        if _is_misnamed_defaults(document):
            message = "the job has nothing to run; if this file holds defaults, name it _defaults.yaml."
            document.problems.append(document.problem([], message))
            return None
        nodes = written_nodes(document)
        document.problems += node_cycles(document, nodes)
        self._known.names["node"] = nodes
        return validate(JobSpec, document, self._known, values_only=values_only)


def _is_misnamed_defaults(document: Document) -> bool:
    if not isinstance(document.data, dict) or document.data.keys() & {"run", "nodes"}:
        return False
    return bool(get_close_matches(Path(document.path).stem.lower(), ["_defaults"], cutoff=0.8))
