"""Syntax errors, as the node's own shell sees them, and shells that are missing or lax."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from batchdeck.model.definitions import Node
from batchdeck.model.shells import parse_shell
from batchdeck.nodes.base.programs import find_program, run_with_input
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.contents import shell_scripts
from batchdeck.parsing.problems import Problem
from batchdeck.waits.registry import nodes_and_waits

# One command of plain words cannot be wrong, which saves a large home most of its shell processes.
_PLAIN_COMMAND = re.compile(
    r"(?!(if|then|el|fi|for|do|while|until|case|esac|in|select|function|coproc))[\w ./=:,@%+-]+"
)
_SHELL_COMPLAINT = re.compile(r"(?:line |: )(\d+):? (.*)")


class _Flaw(NamedTuple):
    line: int
    cause: str


def syntax_errors(subject: Subject) -> Iterator[Problem]:
    for node in nodes_and_waits(subject.job):
        yield from _shell_errors(subject, node)


def shell_warnings(subject: Subject) -> Iterator[Problem]:
    """Only warn of a missing shell, since a worker on another host may have it."""
    reported = set()
    for node in nodes_and_waits(subject.job):
        for keys, message in _doubts_about_shell(subject, node):
            if message not in reported:
                reported.add(message)
                yield subject.problem(node, keys, f"warning: {message}", 0)


def _doubts_about_shell(subject: Subject, node: Node) -> Iterator[tuple[list[str], str]]:
    if node.shell:
        shell = parse_shell(node.shell)
        if not _find_shell(subject, shell.words[0]):
            yield ["shell"], f"the shell {shell.words[0]} is not on this machine; install it, or set `shell`."
        if shell.posix_program and not shell.says_what_a_failing_line_does:
            advice = "add -e to its flags, or +e if that is meant."
            yield ["shell"], f"`{shell.command}` goes on after a failing line; {advice}"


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
    """Return the shell's first complaint about the script.

    Any complaint counts: bash exits 0 for a wrong [[ ]], and for a here-document that never ends.
    """
    command = [program, "-n"]
    if os.path.basename(program) == "bash" and "extglob" in script:
        command += ["-O", "extglob"]  # the script's own `shopt` is not run
    complaint = run_with_input(command, script, {"LC_ALL": "C"}).stderr.partition("\n")[0]
    if not complaint:
        return None
    if found := _SHELL_COMPLAINT.search(complaint):
        last_line = script.rstrip("\n").count("\n") + 1
        return _Flaw(min(int(found[1]), last_line), found[2].removeprefix("warning: "))
    return _Flaw(1, complaint)


def _find_shell(subject: Subject, name: str) -> str | None:
    if "/" in name:
        name = str(subject.surroundings.home.resolve(subject.job.workdir) / name)
    return find_program(subject, name)
