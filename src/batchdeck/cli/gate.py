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
from batchdeck.model.people import Actor, Role

LOOKING = (
    *("status", "jobs", "job show", "job tree", "slots", "history", "lineage", "deploys"),
    *("instances", "show", "logs", "grep", "why", "diff", "timeline"),
    *("triage", "tree", "workflows", "audit", "export", "exports", "report", "schema", "alerts", "baselines"),
    *("backfill list", "backfill show", "backfill task list", "backfill planned list", "notify list"),
    "hold list",
)
CHANGING = (
    *("run", "test", "rerun", "stop", "retry", "continue", "succeed", "confirm", "pause", "resume", "freeze"),
    *("unfreeze", "release", "expedite", "priority", "move", "ack", "engine pause", "engine resume"),
    "abandon",
    "undo",
    "emit",
    *("hold add", "hold lift"),
    *(f"node {verb}" for verb in ("retry", "succeed", "skip", "pause", "resume")),
    *(f"job {verb}" for verb in ("start", "pause", "resume", "stop", "freeze", "unfreeze")),
    *("backfill start", "backfill stop", "backfill task add", "backfill task run", "backfill task remove"),
    *(f"backfill planned {verb}" for verb in ("pause", "resume", "rerun", "dismiss", "save")),
    *("notify add", "notify remove", "notify test", "notify resend", "notify dismiss"),
)
OPEN = frozenset((*LOOKING, *CHANGING))
_LONGEST = 100_000
_HELP = (["help"], ["--help"], ["-h"])
_DASHBOARD: tuple[list[str], ...] = ([], ["--ascii"])


def pass_through(name: str, key_id: str | None) -> None:
    invocation.gate_user = name
    invocation.gate_key_id = key_id
    context = invocation.context
    line = os.environ.get("SSH_ORIGINAL_COMMAND", "")
    shown = line[:500].encode(errors="replace").decode()
    with context.auditing_refusal("gate", shown):
        actor = context.actor()
        words = _allowed_words(line, actor)
    if words not in _HELP:
        dispatch(words, completion=False)
    elif actor.role == Role.EMITTER:
        say("You have one command, `emit`; see `emit --help`.")
    else:
        say(
            "With `ssh -t` and no command, you get the dashboard. Commands (each has --help): "
            f"{', '.join(sorted(OPEN))}."
        )


def _allowed_words(line: str, actor: Actor) -> list[str]:
    try:
        typed = shlex.split(line[:_LONGEST])
    except ValueError as error:
        raise InvalidInput(f"The command cannot be read: {error}.") from None
    if len(line) > _LONGEST:
        raise InvalidInput("The command is too long; select with --where.")
    if typed[:1] == ["batchdeck"]:
        del typed[0]
    words, home, invocation.as_json = split_globals(typed)
    if home:
        raise Forbidden("--home is not available through the gate.")
    if actor.role == Role.EMITTER and words[:1] != ["emit"] and words not in _HELP:
        raise Forbidden(f"{actor.name} has the emitter role, which may only `emit`.")
    if not _is_open_command(words) and words not in (*_DASHBOARD, *_HELP):
        raise Forbidden(
            f'"{" ".join(words[:2])[:60]}" is not available through the gate; `help` lists what is.'
        )
    return words


def _is_open_command(words: list[str]) -> bool:
    # Word by word, so that a quoted "job show" does not pass for two words.
    names = (command.split() for command in OPEN)
    return any(words[: len(name)] == name for name in names)
