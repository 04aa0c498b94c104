"""Writes docs/reference/commands.md, and the outline for completion, from the commands themselves."""

import json
import re
from pathlib import Path

from typer.core import TyperGroup

from batchdeck.cli.commands import load_all
from batchdeck.cli.completion import OUTLINE
from batchdeck.cli.help_pages import (
    arguments_of,
    meaning,
    options_of,
    placeholder,
    spelled,
    summary,
    with_value,
)

PAGE = Path(__file__).parents[1] / "reference" / "commands.md"

# Described once at the top, and only named under each command.
SHARED = ("--yes", "--dry-run", "--note", "--where", "--limit")

HEAD = """\
# Commands

<!-- Written by docs/tools/commands.py; run `make docs` instead of editing. -->

`batchdeck` alone opens the dashboard. `--home DIR` and `--json` may stand anywhere on the line, and `-h`
explains any command. See also [operations](operations.md), [filters, REFs and dates](filters.md), and
[JSON and exit statuses](json.md).

After `batchdeck --install-completion`, Tab completes commands, options, choices, jobs and `JOB@last`.
"""


def leaves(group, path=()):
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from leaves(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def row(option):
    cells = f"`{spelled(option)}`", meaning(option)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table(options):
    return "\n".join(["| Option | Meaning |", "|---|---|", *map(row, options)]) if options else ""


def section(name, command):
    arguments = [placeholder(one) for one in arguments_of(command)]
    options = options_of(command)
    shared = ", ".join(f"`{one.opts[0]}`" for one in options if one.opts[-1] in SHARED)
    return [
        f"## {name}",
        f"`{' '.join(['batchdeck', name, *arguments])}`",
        " ".join(command.help.split()) + f" Takes {shared}." * bool(shared),
        table([one for one in options if one.opts[-1] not in SHARED]),
    ]


def render():
    root = load_all()
    commands = dict(leaves(root))
    options = {one.opts[-1]: one for command in commands.values() for one in command.params}
    parts = [
        HEAD.strip(),
        table(root.params),
        "Many commands take these:",
        table([options[name] for name in SHARED]),
        *(part for name, command in commands.items() for part in section(name, command)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def outline(command):
    arguments = " ".join(placeholder(one) for one in arguments_of(command))
    options = {
        with_value(name, option): option.help or "" for option in options_of(command) for name in option.opts
    }
    return {
        "summary": summary(command),
        "arguments": re.sub(r"[][]", "", arguments).split(),
        "options": options,
        "commands": outlines_in(command),
    }


def outlines_in(command):
    if not isinstance(command, TyperGroup):
        return {}
    return {name: outline(inner) for name, inner in command.commands.items()}


def render_outline():
    return json.dumps(outlines_in(load_all()), indent=1) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
    OUTLINE.write_text(render_outline(), encoding="utf-8")
