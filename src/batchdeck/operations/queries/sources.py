"""The texts that a job is made of: its own file, and the scripts that its nodes name."""

from dataclasses import dataclass

from batchdeck.model.definitions import JobFile
from batchdeck.nodes.contents import scripts_of


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    language: str  # as Pygments names it


def sources_of(file: JobFile) -> list[Source]:
    """Return the job's file and then each of its scripts once, as they were deployed."""
    by_path = {file.path: Source(file.path, file.text, "yaml")}
    for script in scripts_of(file.job):
        by_path[script.path] = Source(script.path, script.text, script.language)
    return list(by_path.values())
