"""What can be found wrong with a job that has a file trigger."""

import re
from collections.abc import Iterator

from batchdeck.jobfiles.checks.passwords import unlisted_secret
from batchdeck.model.definitions import Job, Node
from batchdeck.model.locations import FILE_VARIABLE, is_url
from batchdeck.model.triggers import FileTrigger
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.contents import datasets_of, shell_scripts
from batchdeck.nodes.registry import handler_of
from batchdeck.parsing.problems import Problem
from batchdeck.waits.globs import is_matched

_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|<>()"'])+"""
_WRITTEN = re.compile(
    rf">>?[ \t]*({_WORD})"
    rf"|\b(?:touch|tee|cp|mv|sed[ \t]+-i\S*)(?:[ \t]+{_WORD})*?[ \t]+({_WORD})[ \t]*(?:$|[;&|)])",
    re.MULTILINE,
)
_ITS_FILE = re.compile(rf"\$\{{{FILE_VARIABLE}\}}|\${FILE_VARIABLE}\b")
_VARYING = re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


def trigger_errors(subject: Subject) -> Iterator[Problem]:
    trigger = subject.job.trigger
    if not isinstance(trigger, FileTrigger) or not is_url(trigger.file):
        return
    for message in unlisted_secret(subject, trigger.file):
        yield subject.document.problem(["trigger", "file"], message)
    for node in subject.job.nodes:
        handler = handler_of(node.type)
        if any(path.startswith(f"${{{FILE_VARIABLE}}}") for path in handler.paths(node.config)):
            message = (
                f"{FILE_VARIABLE} is a URL here, and this node takes only local files; download it first."
            )
            yield subject.problem(node, [handler.key], message, 0)


def trigger_warnings(subject: Subject) -> Iterator[Problem]:
    """Warn of a job that writes the files which trigger it, and so may run without end."""
    trigger = subject.job.trigger
    if not isinstance(trigger, FileTrigger):
        return
    home = str(subject.surroundings.home.root)
    watched = _from_home(trigger.file, home)
    a_watched_file = re.sub(r"\*+|\?", "x", watched)
    for node in subject.job.nodes:
        for folder, written in _written_by(subject.job, node):
            path = _ITS_FILE.sub(lambda _: a_watched_file, written)
            if path.endswith("/"):
                path += a_watched_file.rpartition("/")[2]
            if path.startswith("$"):  # it could be anywhere
                continue
            if is_matched(watched, _from_home(_VARYING.sub("x", path), _from_home(folder, home))):
                yield subject.document.problem(
                    ["trigger"],
                    f"warning: {node.name} writes {written}, which this trigger watches, so each run may "
                    "start another. Write it elsewhere, or narrow the glob.",
                )
                break


def _from_home(path: str, folder: str) -> str:
    if is_url(path) or path.startswith(("/", "~")):
        return path
    return f"{folder}/{path}"


def _written_by(job: Job, node: Node) -> Iterator[tuple[str, str]]:
    """Yield each path that the node is seen to write, after the folder from which it starts."""
    yield from ((job.workdir, name) for name in node.outputs)
    yield from ((".", name) for name, connection in datasets_of(node).targets if not connection)
    for script in shell_scripts(node).values():
        for redirected, last_argument in _WRITTEN.findall(_COMMENT.sub("", script)):
            yield job.workdir, re.sub("[\"']", "", redirected or last_argument)
