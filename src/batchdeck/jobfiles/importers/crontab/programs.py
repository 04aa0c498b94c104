"""Finds the program that a command line is about, to name its job after."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Launcher:
    """A program that starts another."""

    valued: str = ""  # its options that take the next word
    operands: int = 0  # how many words stand between its options and the other program
    command: str = ""  # its options that take a whole command line
    code: str = ""  # its options that take source code, so that there is no other program


SHELL = Launcher(valued="-o", command="-c -lc -ec -ic -xc")
LAUNCHERS = {
    **dict.fromkeys(["sh", "bash", "dash", "ksh", "zsh"], SHELL),
    **dict.fromkeys(["exec", "nohup", "time", "setsid", "chronic", "cronic", "run-one"], Launcher()),
    **dict.fromkeys(["setlock", "with-lock-ex", "chrt", "taskset", "setuidgid"], Launcher(operands=1)),
    **dict.fromkeys(["perl", "ruby", "node", "Rscript"], Launcher(valued="-I", code="-e")),
    "flock": Launcher(
        valued="-w --wait --timeout -E --conflict-exit-code", operands=1, command="-c --command"
    ),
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
OPENING_KEYWORDS = {"then", "else", "do", "{", "!"}
CONDITION_KEYWORDS = {"if", "elif", "while", "until", "for", "case"}
# These only prepare for the work, or decide whether to do it.
PRELUDES = {
    *("cd", "pushd", "test", "[", "[[", ".", "source", "export", "set", "umask", "ulimit", "command"),
    *("true", "false", ":", "exit", "fi", "done", "esac", "}", "sleep", "which", "pgrep", "pidof"),
    *("mountpoint", "lockfile", "lockfile-create", "dotlockfile"),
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
    return word in {*OPENING_KEYWORDS, *CONDITION_KEYWORDS, *PRELUDES, *CHORES} or bool(_launcher(word))


def _programs_in(command: str) -> Iterator[str]:
    for words in _simple_commands(command):
        yield from _programs_started_by(words)


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each command in a line, without its redirections and substitutions."""
    command = re.sub(r"\$\(\(.*?\)\)|\$\([^()]*\)|`[^`]*`", "_", command)
    command = re.sub(r"\d*(?:&>|[<>]+&?)\s*[^\s;&|()'\"]*", " ", command)
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # a quote is never closed
        tokens = command.split()
    words: list[str] = []
    for token in tokens:
        if token.strip("();|&"):
            words.append(token)
        else:
            yield words
            words = []
    yield words


def _programs_started_by(words: list[str]) -> Iterator[str]:
    while words and (words[0] in OPENING_KEYWORDS or re.match(r"\w+=", words[0])):
        words = words[1:]
    if not words or words[0] in CONDITION_KEYWORDS:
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
        if arguments and word in launcher.command.split():
            yield from _programs_in(arguments[0])
            return
        if arguments and word == "-m" and name.startswith("python"):
            yield arguments[0]
            return
        if word in launcher.code.split():
            break
        if word in launcher.valued.split():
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
