"""Asks deploy's own checks about a draft, so that one bad line or node does not stop the whole deploy."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from batchdeck.home.paths import Home
from batchdeck.jobfiles.checks.review import errors_in
from batchdeck.jobfiles.importers.drafts import JobDraft
from batchdeck.jobfiles.job_schema import JobSpec
from batchdeck.jobfiles.settings_schema import SettingsSpec
from batchdeck.nodes.base.subject import Subject, Surroundings
from batchdeck.parsing.documents import Document
from batchdeck.parsing.fields import Known, validate


def complaints_about(draft: JobDraft, scripts: Mapping[str, str]) -> str:
    """Return why deploy would refuse the job, or nothing. What it names in the home is taken to exist."""
    text = draft.yaml()
    document = Document(draft.path, text, yaml.load(text, yaml.CBaseLoader))
    spec = validate(JobSpec, document, Known(read_script=scripts.__getitem__))
    if spec:
        job = spec.build(draft.name, "UTC", {})
        surroundings = Surroundings(Home(Path.cwd()), SettingsSpec().build("UTC"), {job.name: job})
        document.problems += errors_in(Subject(job, document, surroundings))
    return " ".join(dict.fromkeys(problem.message for problem in document.problems))
