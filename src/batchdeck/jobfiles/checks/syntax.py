"""Syntax errors, as the node's own shell or interpreter sees them, and programs that are missing."""

import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from batchdeck.jobfiles.checks.subject import Subject
from batchdeck.jobfiles.problems import Problem
from batchdeck.model.definitions import Node, NodeType
from batchdeck.model.references import shell_scripts
from batchdeck.model.shells import parse_shell

_PATIENCE_SECONDS = 30
# One command of plain words cannot be wrong, which saves a large home most of its shell processes.
_PLAIN_COMMAND = re.compile(
    r"(?!(if|then|el|fi|for|do|while|until|case|esac|in|select|function|coproc))[\w ./=:,@%+-]+"
)
_SHELL_COMPLAINT = re.compile(r"(?:line |: )(\d+):? (.*)")
_COMPILE_STDIN = """\
import sys
try:
    compile(getattr(sys.stdin, "buffer", sys.stdin).read(), "code", "exec")
except SyntaxError as error:
    print("%d %s" % (error.lineno or 1, error.msg))
"""


class _Flaw(NamedTuple):
    line: int
    cause: str


def syntax_errors(subject: Subject) -> Iterator[Problem]:
    for node in subject.job.nodes:
        yield from _shell_errors(subject, node)
        if node.type == NodeType.PYTHON:
            yield from _python_errors(subject, node)


def program_warnings(subject: Subject) -> Iterator[Problem]:
    """Only warn of a missing program, since a worker on another host may have it."""
    reported = set()
    for node in subject.job.nodes:
        for keys, message in _doubts_about_programs(subject, node):
            if message not in reported:
                reported.add(message)
                yield subject.problem(node, keys, f"warning: {message}", 0)


def _doubts_about_programs(subject: Subject, node: Node) -> Iterator[tuple[list[str], str]]:
    if node.shell:
        shell = parse_shell(node.shell)
        if not _find_shell(subject, shell.words[0]):
            yield ["shell"], f"the shell {shell.words[0]} is not on this machine; install it, or set `shell`."
        if shell.posix_program and not shell.says_what_a_failing_line_does:
            advice = "add -e to its flags, or +e if that is meant."
            yield ["shell"], f"`{shell.command}` goes on after a failing line; {advice}"
    if node.type == NodeType.PYTHON and not _find_interpreter(subject, node):
        name = node.config["interpreter"]
        yield ["python"], f"the interpreter {name} is not on this machine; install it, or set `interpreter`."


def _shell_errors(subject: Subject, node: Node) -> Iterator[Problem]:
    for key, script in shell_scripts(node).items():
        if _PLAIN_COMMAND.fullmatch(script.strip()):
            continue
        name = parse_shell(node.shell).posix_program
        program = name and _find_shell(subject, name)
        if program and (flaw := _ask_shell(program, script)):
            yield subject.problem(node, [key], f"{key}: {name} cannot read this: {flaw.cause}.", flaw.line)


@lru_cache(maxsize=4096)
def _ask_shell(program: str, script: str) -> _Flaw | None:
    """Any complaint counts: bash exits 0 for a wrong [[ ]], and for a here-document that never ends."""
    command = [program, "-n"]
    if os.path.basename(program) == "bash" and "extglob" in script:
        command += ["-O", "extglob"]  # the script's own `shopt` is not run
    complaint = _ask(command, script, {"LC_ALL": "C"}).stderr.partition("\n")[0]
    if not complaint:
        return None
    if found := _SHELL_COMPLAINT.search(complaint):
        last_line = script.rstrip("\n").count("\n") + 1
        return _Flaw(min(int(found[1]), last_line), found[2].removeprefix("warning: "))
    return _Flaw(1, complaint)


def _python_errors(subject: Subject, node: Node) -> Iterator[Problem]:
    code, file = node.config["code"], node.config["file"]
    if _compiles_here(code):
        return
    # The node's interpreter may be of another version than Batchdeck's, so it has the last word.
    interpreter = _find_interpreter(subject, node)
    if not interpreter:
        return
    verdict = _ask([interpreter, "-c", _COMPILE_STDIN], code, dict(os.environ)).stdout
    line, _, cause = verdict.strip().partition(" ")
    if not line.isdigit():
        return
    message = f"Python cannot read this: {cause}."
    if file:
        yield Problem(file, int(line), message)
    else:
        yield subject.problem(node, ["python", "code"], message, int(line))


def _compiles_here(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "code", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def _ask(command: list[str], text: str, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        input=text,
        env=env,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_PATIENCE_SECONDS,
    )


def _find_shell(subject: Subject, name: str) -> str | None:
    if "/" in name:
        name = str(subject.surroundings.home.resolve(subject.job.workdir) / name)
    return shutil.which(name, path=subject.job.env.get("PATH"))


def _find_interpreter(subject: Subject, node: Node) -> str | None:
    name: str = node.config["interpreter"]
    if "/" in name:
        name = str(subject.surroundings.home.resolve(name))
    return shutil.which(name, path=subject.job.env.get("PATH"))
