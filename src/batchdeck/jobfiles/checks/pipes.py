"""Conditions that `pipefail` turns false.

In `if seq 1000000 | grep -q 5`, grep leaves at the first match. That cuts seq off, the pipe counts as
failed, and the else branch runs, but only once the data is large.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from batchdeck.jobfiles.checks.shell_tree import parts_of, text_of
from batchdeck.model.definitions import Node
from batchdeck.model.shells import parse_shell
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.contents import shell_scripts
from batchdeck.parsing.problems import Problem
from batchdeck.waits.registry import node_of

if TYPE_CHECKING:
    from tree_sitter import Node as Part

_MAY_LEAVE_EARLY = re.compile(r"\|[\s\S]*(grep|head|sed|awk)")
_GREP_LEAVES_EARLY = re.compile(r"-[a-dg-zA-Z]*[qlm]\w*|--(quiet|silent|max-count.*|files-with-matches)")
_SETS_PIPEFAIL = re.compile(r"set\b.*\s([-+])[a-zA-Z]*o\s+pipefail")
_RUN_ANOTHER_PROGRAM = ("command", "env", "sudo", "nice", "timeout", "stdbuf")
_HEAD_READS_TO_THE_END = re.compile(r"(?:-[nc] ?|--lines=|--bytes=)-\d")
_SED_QUITS = re.compile(r"""(?:^['"]?|[;{/\d])\s*[qQ]\s*(?:[;}]|['"]?$)""")
_WRITER_MAY_FAIL = re.compile(rb"\|\|\s*(?:true|:)\s*;?\s*[})]\s*\|$")
_NOT_STATEMENTS = ("comment", "file_redirect", "heredoc_redirect", "herestring_redirect")
# These have the status of their last statement.
_GROUPS = (
    "list",
    "pipeline",
    "redirected_statement",
    "negated_command",
    "subshell",
    "compound_statement",
    "variable_assignment",
    "string",
    "command_substitution",
    "heredoc_redirect",
)


def pipe_errors(subject: Subject) -> Iterator[Problem]:
    for node in subject.job.nodes:
        yield from _in_scripts(subject, node, condition_key="when")
    for wait in filter(None, map(node_of, subject.job.wait_for)):
        yield from _in_scripts(subject, wait, condition_key="run")


def _in_scripts(subject: Subject, node: Node, condition_key: str) -> Iterator[Problem]:
    """Check a node's scripts. The one at `condition_key` is a condition as a whole."""
    for key, script in shell_scripts(node).items():
        shell = parse_shell(node.shell)
        if not shell.posix_program or not _MAY_LEAVE_EARLY.search(script):
            continue
        for reader in _cut_conditions(script, pipefail=shell.has_pipefail, is_condition=key == condition_key):
            yield subject.problem(node, [key], f"{key}: {_explain(reader)}", reader.start_point.row + 1)


def _cut_conditions(script: str, *, pipefail: bool, is_condition: bool) -> Iterator["Part"]:
    """Yield the commands that leave a pipe early, where the status of that pipe decides something."""
    parts = list(parts_of(script))
    commands = [part for part in parts if part.type == "command"]
    settings = [command for command in commands if _SETS_PIPEFAIL.match(text_of(command))]
    pipe_ends = {part.end_byte for part in parts if part.type in ("|", "|&")}
    for command in filter(_leaves_early, commands):
        cuts_a_writer_off = _reads_a_pipe(command, script.encode(), pipe_ends)
        fails_the_pipe = cuts_a_writer_off and _has_pipefail(command, settings, pipefail)
        if fails_the_pipe and _StatusTests(commands, is_condition).looks_at(command):
            yield command


def _reads_a_pipe(command: "Part", script: bytes, pipe_ends: set[int]) -> bool:
    """Say whether it follows a `|`, other than after a writer whose failure is waved through."""
    before = script[: command.start_byte].rstrip(b" \t\n\\{(")
    return len(before) in pipe_ends and not _WRITER_MAY_FAIL.search(before)


def _has_pipefail(command: "Part", settings: list["Part"], at_start: bool) -> bool:
    pipefail = at_start
    for setting in settings:
        subshell = setting.parent
        while subshell and subshell.type not in ("subshell", "command_substitution"):
            subshell = subshell.parent
        has_ended = subshell is not None and subshell.end_byte <= command.start_byte
        found = _SETS_PIPEFAIL.match(text_of(setting))
        if found and setting.start_byte < command.start_byte and not has_ended:
            pipefail = found[1] == "-"
    return pipefail


def _words(command: "Part") -> list[str]:
    words = [command.child_by_field_name("name"), *command.children_by_field_name("argument")]
    texts = [text_of(word) for word in words]
    while len(texts) > 1 and texts[0] in _RUN_ANOTHER_PROGRAM:
        del texts[0]
        while len(texts) > 1 and re.match(r"-|\d|\w+=", texts[0]):  # its own options
            del texts[0]
    return [texts[0].rpartition("/")[2], *texts[1:]]


def _leaves_early(command: "Part") -> bool:
    program, *arguments = _words(command)
    if program.endswith("grep"):
        return any(map(_GREP_LEAVES_EARLY.fullmatch, arguments))
    if program == "sed":
        return any(map(_SED_QUITS.search, arguments))
    if program.endswith("awk"):
        before_the_end = re.split(r"\bEND\b", " ".join(arguments))[0]
        return re.search(r"\bexit\b", before_the_end) is not None
    return program == "head" and not _HEAD_READS_TO_THE_END.search(" ".join(arguments))


def _explain(reader: "Part") -> str:
    program, *arguments = _words(reader)
    if program == "head":
        fix = "use `sed -n 1,10p`, with the lines that you want"
    elif not program.endswith("grep"):
        fix = "use a form that does not quit"
    else:
        fix = f"write `{' '.join([program, *_without_early_options(arguments)])} >/dev/null`"
    return (
        f"`{text_of(reader)}` stops reading early, and under pipefail that can make this condition false "
        f"when it is true; {fix}, which reads to the end."
    )


def _without_early_options(arguments: list[str]) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        if not _GREP_LEAVES_EARLY.fullmatch(argument):
            yield argument
            continue
        if argument == "--max-count" or argument.endswith("m"):
            next(remaining, None)  # the count
        other_flags = re.sub(r"[ql]|m\d*", "", argument)
        if not argument.startswith("--") and other_flags != "-":
            yield other_flags


class _StatusTests:
    """Follows a command's exit status outwards, to see whether anything branches on it."""

    def __init__(self, commands: list["Part"], script_is_condition: bool) -> None:
        self._commands = commands
        self._script_is_condition = script_is_condition
        self._functions_followed: set[str] = set()

    def looks_at(self, part: "Part") -> bool:
        parent = part.parent
        if parent is None:
            return self._script_is_condition
        following = part.next_sibling
        if following and following.type in ("&&", "||"):
            return not (following.type == "||" and text_of(following.next_sibling) in ("true", ":"))
        if "$?" in text_of(part.next_named_sibling).partition("\n")[0]:
            return True
        if parent.type == "function_definition":
            return self._looks_at_calls_of(text_of(parent.child_by_field_name("name")))
        if parent.type in ("if_statement", "elif_clause", "while_statement"):
            return _comes_before_the_body(part)
        passes_it_on = parent.type == "pipeline" or _is_last_statement(part)
        return passes_it_on and parent.type in (*_GROUPS, "program") and self.looks_at(parent)

    def _looks_at_calls_of(self, function: str) -> bool:
        if function in self._functions_followed:
            return False
        self._functions_followed.add(function)
        return any(self.looks_at(call) for call in self._commands if _words(call)[0] == function)


def _later_siblings(part: "Part") -> Iterator["Part"]:
    following = part.next_sibling
    while following:
        yield following
        following = following.next_sibling


def _comes_before_the_body(part: "Part") -> bool:
    return any(later.type in ("then", "do_group") for later in _later_siblings(part))


def _is_last_statement(part: "Part") -> bool:
    later = (other.type for other in _later_siblings(part) if other.is_named)
    return all(kind in _NOT_STATEMENTS or kind.startswith("heredoc") for kind in later)
