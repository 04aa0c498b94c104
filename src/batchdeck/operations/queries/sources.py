"""The texts that a job is made of: its own file, and the scripts that its nodes name."""

from dataclasses import dataclass

from batchdeck.model.definitions import JobFile


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    language: str  # as Pygments names it


def sources_of(file: JobFile) -> list[Source]:
    """Return the job's file and then each of its scripts once, as they were deployed."""
    by_path = {file.path: Source(file.path, file.text, "yaml")}
    for node in file.job.nodes:
        path = node.config.get("file")
        if path:
            text = node.config.get("query") or node.config.get("code") or ""
            by_path[path] = Source(path, text, node.type)
    return list(by_path.values())
