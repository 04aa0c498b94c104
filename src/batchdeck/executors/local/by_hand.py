"""An interactive shell in the surroundings of a try, which the engine knows nothing of."""

import os
import shlex
import shutil
from pathlib import Path

from batchdeck.executors.local.commands import prepare
from batchdeck.executors.local.processes import TRY_KEY, TRY_MARK
from batchdeck.home.paths import Home
from batchdeck.model.nodes import Launch
from batchdeck.model.records import record

COMMAND_VARIABLE = "BATCHDECK_COMMAND"
_OF_THE_TERMINAL = ("TERM", "TERMINFO", "COLORTERM")
_PROMPT = r"$BATCHDECK_JOB $BATCHDECK_NODE \$ "  # the shell fills these in, so a name is never run


@record
class InteractiveShell:
    argv: list[str]
    env: dict[str, str]
    workdir: Path


def prepare_shell(home: Home, launch: Launch, folder: Path) -> InteractiveShell:
    """Return the shell. The files of a try, its outputs among them, go into `folder`, which no one reads."""
    command = prepare(home, launch, str(folder / "try"))
    Path(command.env["BATCHDECK_OUTPUT"]).touch()
    script = folder / "command"
    # Batchdeck's own programs report their parts to descriptor 7.
    script.write_bytes(os.fsencode(f"#!/bin/sh\nexec {shlex.join(command.argv)} </dev/null 7>/dev/null\n"))
    script.chmod(0o700)
    terminal = {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
    own = {COMMAND_VARIABLE: str(script), "PS1": _PROMPT, "HISTFILE": str(folder / "history")}
    of_the_try = {name: value for name, value in command.env.items() if name not in (TRY_KEY, TRY_MARK)}
    return InteractiveShell(_bare_shell(), terminal | of_the_try | own, command.workdir)


def _bare_shell() -> list[str]:
    """Return a shell that reads no start-up file, which might set what the try did not have."""
    bash = shutil.which("bash")
    if bash:
        return [bash, "--norc", "-i"]
    return ["/bin/sh", "-i"]
