"""The gate lets through a list of commands and nothing else. A new command is closed until it is named here.

Each of them still checks the person's role and projects. None takes a file, except `export -o`,
which the operation itself refuses to anyone without a shell.
"""

import os
import shlex

from batchdeck.cli.invocation import invocation
from batchdeck.cli.main import dispatch, split_globals
from batchdeck.cli.output import say
from batchdeck.model.errors import Forbidden, InvalidInput

LOOKING = (
    *(
        "status",
        "jobs",
        "job show",
        "job tree",
        "slots",
        "history",
        "lineage",
        "instances",
        "show",
        "logs",
        "why",
    ),
    *("triage", "tree", "workflows", "audit", "export", "exports", "report", "schema", "alerts", "baselines"),
    *("backfill list", "backfill show", "backfill task list", "backfill planned list", "notify list"),
)
CHANGING = (
    *("run", "test", "rerun", "stop", "retry", "continue", "succeed", "confirm", "pause", "resume", "freeze"),
    *("unfreeze", "release", "expedite", "priority", "move", "ack", "engine pause", "engine resume"),
    *(f"node {verb}" for verb in ("retry", "succeed", "skip", "pause", "resume")),
    *(f"job {verb}" for verb in ("start", "pause", "resume", "stop", "freeze", "unfreeze")),
    *("backfill start", "backfill stop", "backfill task add", "backfill task run", "backfill task remove"),
    *(f"backfill planned {verb}" for verb in ("pause", "resume", "rerun", "save")),
    *("notify add", "notify remove", "notify test"),
)
OPEN = frozenset((*LOOKING, *CHANGING))
_LONGEST = 100_000


def pass_through(name: str) -> None:
    invocation.gate_user = name
    context, line = invocation.context, os.environ.get("SSH_ORIGINAL_COMMAND", "")
    shown = line[:500].encode(errors="replace").decode()
    with context.auditing_refusal("gate", shown):
        context.actor()
        words = _allowed_words(line)
    if words in (["help"], ["--help"], ["-h"]):
        say(
            "With `ssh -t` and no command, you get the dashboard. Commands (each has --help): "
            f"{', '.join(sorted(OPEN))}."
        )
    else:
        dispatch(words, completion=False)


def _allowed_words(line: str) -> list[str]:
    try:
        typed = shlex.split(line[:_LONGEST])
    except ValueError as error:
        raise InvalidInput(f"The command cannot be read: {error}.") from None
    if len(line) > _LONGEST:
        raise InvalidInput("The command is too long; select with --where.")
    words, home, invocation.as_json = split_globals(typed[typed[:1] == ["batchdeck"] :])
    if home:
        raise Forbidden("--home is not available through the gate.")
    is_command = any(
        " ".join(words[:length]) in OPEN and " " not in "".join(words[:length]) for length in (1, 2, 3)
    )
    if not is_command and words not in ([], ["--ascii"], ["help"], ["--help"], ["-h"]):
        raise Forbidden(
            f'"{" ".join(words[:2])[:60]}" is not available through the gate; `help` lists what is.'
        )
    return words
