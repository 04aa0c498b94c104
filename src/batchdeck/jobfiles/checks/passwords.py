"""Passwords in the URLs of a trigger and of waits."""

from collections.abc import Iterator

from batchdeck.model.definitions import Job
from batchdeck.model.locations import secret_in, with_passwords_masked
from batchdeck.nodes.base.subject import Subject
from batchdeck.parsing.problems import Problem

_WRITTEN_OUT = (
    "warning: this password is stored, and goes into backups; "
    "write ${NAME} in its place, and list NAME in `secrets`."
)
_IN_QUERY_OF_PATH = (
    "warning: the credential in this query is stored, and goes into backups; "
    "wait with `http`, whose URL may hold a ${SECRET}."
)


def unlisted_secret(subject: Subject, url: str) -> Iterator[str]:
    name = secret_in(url)
    if name and name not in subject.job.secrets:
        yield f"${{{name}}} is not a secret of this job; add it to `secrets`."


def password_warnings(subject: Subject) -> Iterator[Problem]:
    for keys, url in _urls(subject.job):
        masked = with_passwords_masked(url)
        if masked == url:
            continue
        if "path" in keys and ":***@" not in masked:  # a path takes a secret only as its password
            yield subject.document.problem(keys, _IN_QUERY_OF_PATH)
        else:
            yield subject.document.problem(keys, _WRITTEN_OUT)


def _urls(job: Job) -> Iterator[tuple[list[str | int], str]]:
    for position, wait in enumerate(job.wait_for):
        if "path" in wait.config:
            yield ["wait_for", position, "path"], wait.config["path"]
        if "http" in wait.config:
            yield ["wait_for", position, "http"], wait.config["http"]["url"]
