"""A command's `--help`, in the manual's words. Typer's own shows Python types and the limits of integers."""

from functools import partial
from typing import Any

from typer.core import TyperArgument, TyperGroup


def arguments_of(command: Any) -> list[Any]:
    return [parameter for parameter in command.params if isinstance(parameter, TyperArgument)]


def options_of(command: Any) -> list[Any]:
    arguments = arguments_of(command)
    return [parameter for parameter in command.params if parameter not in arguments and not parameter.hidden]


def placeholder(argument: Any) -> str:
    """Return how a line of usage shows it, such as `JOB` or `[REF...]`."""
    word: str = argument.metavar or argument.name.upper()
    if " " in word:  # it spells out several arguments itself
        return word
    word = word.strip("[].")
    if argument.nargs == -1:
        word += "..."
    return word if argument.required else f"[{word}]"


def with_value(names: str, option: Any) -> str:
    return names if option.is_flag else f"{names} {option.metavar}"


def spelled(option: Any) -> str:
    """Return it as in `-m, --note TEXT`."""
    return with_value(", ".join(option.opts), option)


def meaning(option: Any) -> str:
    sentences = [option.help] if option.help else []
    if option.required:
        sentences.append("Required.")
    if option.default and not option.is_flag:
        sentences.append(f"Default: {option.default}.")
    return " ".join(sentences)


def summary(command: Any) -> str:
    return str(command.get_short_help_str(200))


def take_over_help(command: Any) -> None:
    command.collect_usage_pieces = partial(_usage, command)
    command.format_help = partial(_write_help, command)


def _usage(command: Any, _context: Any) -> list[str]:
    if isinstance(command, TyperGroup):
        return ["COMMAND"]
    return ["[OPTIONS]", *map(placeholder, arguments_of(command))]


def _write_help(command: Any, context: Any, formatter: Any) -> None:
    sections = {
        "Arguments": [(placeholder(one), one.help) for one in arguments_of(command) if one.help],
        "Options": [(spelled(option), meaning(option)) for option in options_of(command)],
    }
    if isinstance(command, TyperGroup):
        sections["Commands"] = [(name, summary(inner)) for name, inner in command.commands.items()]
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
