"""Finds the program that a command line is about, to name its job after."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from batchdeck.jobfiles.checks.shell_tree import parts_of
from batchdeck.jobfiles.importers.shell_syntax import SUBSTITUTIONS, ancestors_of, words_of

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Launcher:
    """A program that starts another."""

    valued: str = ""  # its options that take the next word
    operands: int = 0  # how many words stand between its options and the other program
    command: str = ""  # its options that take a whole command line
    code: str = ""  # its options that take source code, so that there is no other program

    def option_in(self, word: str) -> str:
        """Return the option that a word ends in: the `-E` of `-nE`, but not that of `-wE`."""
        takes_word = f"{self.valued} {self.command} {self.code}".split()
        if word in takes_word or not re.fullmatch("-[A-Za-z]+", word):
            return word
        *earlier, last = [f"-{letter}" for letter in word[1:]]
        if any(option in takes_word for option in earlier):
            return word
        return last


SHELL = Launcher(valued="-o", command="-c")
LAUNCHERS = {
    **dict.fromkeys(["sh", "bash", "dash", "ksh", "zsh"], SHELL),
    **dict.fromkeys(["exec", "nohup", "time", "setsid", "chronic", "cronic", "run-one", "solo"], Launcher()),
    **dict.fromkeys(["setlock", "with-lock-ex", "chrt", "taskset", "setuidgid"], Launcher(operands=1)),
    **dict.fromkeys(["perl", "ruby", "node", "Rscript"], Launcher(valued="-I", code="-e")),
    "flock": Launcher(
        valued="-w --wait --timeout -E --conflict-exit-code", operands=1, command="-c --command"
    ),
    **dict.fromkeys(["bundle", "poetry", "pipenv", "uv"], Launcher(operands=1)),  # after `exec` or `run`
    "dotlockfile": Launcher(valued="-r -i", operands=1),
    "lckdo": Launcher(valued="-W -E", operands=1),
    "lockf": Launcher(valued="-t", operands=1),
    "lockrun": Launcher(valued="-L --lockfile -T --maxtime"),
    "timeout": Launcher(valued="-s --signal -k --kill-after", operands=1),
    "nice": Launcher(valued="-n"),
    "ionice": Launcher(valued="-c -n"),
    "stdbuf": Launcher(valued="-i -o -e"),
    "env": Launcher(valued="-u -C"),
    "sudo": Launcher(valued="-u --user -g"),
    "su": Launcher(valued="-s", operands=1, command="-c"),
    "runuser": Launcher(valued="-u", command="-c"),
    "systemd-cat": Launcher(valued="-t -p"),
    "python": Launcher(valued="-W -X", code="-c"),
    "php": Launcher(valued="-c -d", code="-r"),
    "java": Launcher(valued="-cp -classpath"),
}
KEYWORDS = {"if", "while", "until", "for", "case"}
# These only prepare for the work, or decide whether to do it.
PRELUDES = {
    *("cd", "pushd", "test", "[", "[[", ".", "source", "export", "set", "umask", "ulimit", "command"),
    *("true", "false", ":", "exit", "sleep", "which", "pgrep", "pidof"),
    *("mountpoint", "lockfile", "lockfile-create"),
}
# These name a job only if it runs nothing else.
CHORES = {"echo", "printf", "date", "mkdir", "touch", "logger", "cat", *LAUNCHERS}


def program_of(command: str) -> str:
    """Return the name of the command's main program, or nothing if it has none."""
    programs = list(_programs_in(command))
    main_programs = [program for program in programs if program not in CHORES]
    return next(iter(main_programs + programs), "")


def is_well_known(word: str) -> bool:
    """Say whether a word starts a command on most machines, whatever this one has installed."""
    return word in {*KEYWORDS, *PRELUDES, *CHORES} or bool(_launcher(word))


def _programs_in(command: str) -> Iterator[str]:
    for part in parts_of(command):
        if part.type == "command" and not any(map(_only_serves_other_command, ancestors_of(part))):
            yield from _programs_started_by(words_of(part))


def _only_serves_other_command(part: "Node") -> bool:
    """Say whether a part is a substitution, or the condition of an `if` or a loop."""
    if part.type in SUBSTITUTIONS:
        return True
    return part.parent is not None and part in part.parent.children_by_field_name("condition")


def _programs_started_by(words: list[str]) -> Iterator[str]:
    while words and re.match(r"\w+=", words[0]):
        words = words[1:]
    if not words:
        return
    program = PurePosixPath(words[0])
    if words[0] in PRELUDES or program.name in PRELUDES:
        return
    launcher = _launcher(program.name)
    if launcher:
        yield from _launched(launcher, program.name, words[1:])
    else:
        yield program.stem


def _launched(launcher: Launcher, name: str, arguments: list[str]) -> Iterator[str]:
    operands = launcher.operands
    while arguments:
        word, *arguments = arguments
        option = launcher.option_in(word)
        if arguments and option in launcher.command.split():
            yield from _programs_in(arguments[0])
            return
        if arguments and option == "-m" and name.startswith("python"):
            yield arguments[0]
            return
        if option in launcher.code.split():
            break
        if option in launcher.valued.split():
            arguments = arguments[1:]
        elif word.startswith("-"):
            continue
        elif operands:
            operands -= 1
        else:
            yield from _programs_started_by([word, *arguments])
            return
    yield name


def _launcher(name: str) -> Launcher | None:
    return LAUNCHERS.get(name.rstrip("0123456789."))  # python3.11 is python
