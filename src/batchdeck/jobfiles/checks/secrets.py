"""Secrets that a job names, and that this machine does not have."""

from collections.abc import Iterator

from batchdeck.nodes.base.subject import Subject
from batchdeck.parsing.problems import Problem


def secret_warnings(subject: Subject) -> Iterator[Problem]:
    for secret in subject.job.secrets:
        if not subject.surroundings.has_secret(secret):
            yield subject.document.problem(["secrets"], not_set(secret))
    for index, node in enumerate(subject.job.nodes):
        for secret in node.secrets:
            if not subject.surroundings.has_secret(secret):
                yield subject.document.problem(["nodes", index, "secrets"], not_set(secret))


def not_set(secret: str) -> str:
    return f"warning: the secret {secret} is not in secrets.env; the engine's environment must have it."
