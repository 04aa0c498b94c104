"""The shell that runs a node's `run` and `when`: a program with its flags."""

import json
import re
import shlex
from functools import cached_property, lru_cache

from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record

DEFAULT_SHELL = "bash -euo pipefail"
_POSIX_SHELLS = ("sh", "bash", "dash", "ash", "ksh", "mksh", "zsh")


@record
class Shell:
    words: tuple[str, ...]

    @property
    def command(self) -> str:
        return shlex.join(self.words)

    @cached_property
    def posix_program(self) -> str | None:
        """Return the word that names a shell of the sh family. It may follow a wrapper such as `env`."""
        for word in self.words:
            if _base_name(word) in _POSIX_SHELLS:
                return word
        return None

    @property
    def flags(self) -> tuple[str, ...]:
        program = self.posix_program or self.words[0]
        return self.words[self.words.index(program) + 1 :]

    @property
    def has_pipefail(self) -> bool:
        return self._setting("pipefail") is True

    @property
    def refuses_unset_variables(self) -> bool:
        return self._setting("nounset", "u") is True

    @cached_property
    def says_what_a_failing_line_does(self) -> bool:
        return self._setting("errexit", "e") is not None

    def for_conditions(self) -> "Shell":
        """Return the shell that asks a `when`.

        Only the last command of a condition decides, so an earlier exit 1 must not end it.
        Tracing is off, since any text on stderr counts as a crash.
        """
        if self.posix_program:
            return Shell((*self.words, "+exv"))
        return Shell(tuple(word for word in self.words if word != "-e"))

    def shortest_spelling(self) -> str:
        """Return what a job file must say after `shell:` to get this shell."""
        spelling = shlex.quote(self.words[0])
        if shell_from_setting(spelling) != self:
            spelling = self.command
        if "'" in spelling:  # YAML would take these quotes for its own
            return json.dumps(spelling, ensure_ascii=False)
        return spelling

    def _setting(self, name: str, letter: str | None = None) -> bool | None:
        """Return whether the flags turn this option on or off, or None if they do not mention it."""
        setting = None
        for flag, following in zip(self.flags, (*self.flags[1:], ""), strict=False):
            if not re.fullmatch(r"[-+][A-Za-z]+", flag):
                continue
            by_name = "o" in flag and following == name
            by_letter = letter is not None and letter in flag
            if by_name or by_letter:
                setting = flag.startswith("-")
        return setting


@lru_cache(maxsize=256)
def parse_shell(command: str) -> Shell:
    """Split a complete command, as a version stores it."""
    try:
        words = shlex.split(command)
    except ValueError:
        raise InvalidInput("a quote is not closed; write it like `bash -euo pipefail`.") from None
    if not words:
        raise InvalidInput("this is empty; write it like `bash -euo pipefail`.")
    return Shell(tuple(words))


def shell_from_setting(setting: str | None) -> Shell:
    """Return the shell that `shell:` asks for. One that is named without flags stops at a failure."""
    shell = parse_shell(setting or DEFAULT_SHELL)
    if shell.flags:
        return shell
    if _base_name(shell.words[-1]) == "bash":
        return Shell((*shell.words, *parse_shell(DEFAULT_SHELL).flags))
    return Shell((*shell.words, "-e"))


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]
