"""Which module holds each command. Only the one in use is imported, which keeps start-up short."""

import gc
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption
from typer.main import get_command, get_group

from batchdeck.cli.completion import Outline, offers, outlines, split_home
from batchdeck.cli.conversions import skip_needless_conversions
from batchdeck.cli.help_pages import take_over_help
from batchdeck.cli.main import given_twice
from batchdeck.model.errors import InvalidInput

MODULES = {
    "homes": ("init", "check", "schema", "import", "cleanup", "backup", "restore"),
    "deploys": ("deploy", "deploys"),
    "demo": ("demo",),
    "engine": ("serve", "worker", "engine"),
    "status": ("status",),
    "jobs": ("jobs", "job", "slots", "history", "lineage"),
    "runs": ("run", "test"),
    "emits": ("emit",),
    "trials": ("try",),
    "listing": ("instances",),
    "details": ("show", "why"),
    "comparisons": ("diff",),
    "logs": ("logs",),
    "grep": ("grep",),
    "timelines": ("timeline",),
    "overviews": ("triage", "tree", "workflows", "audit", "export", "exports", "report"),
    "instances": (
        *("stop", "retry", "continue", "succeed", "confirm", "pause", "resume", "freeze", "unfreeze"),
        *("release", "expedite", "priority", "move", "ack", "abandon", "node"),
    ),
    "reruns": ("rerun",),
    "undo": ("undo",),
    "backfills": ("backfill",),
    "holds": ("hold",),
    "alerts": ("notify", "alerts", "baselines"),
    "people": ("user", "gate"),
}

_HELP = """A batch scheduler whose operations centre lives in the terminal.

With no command, it opens the dashboard. --home DIR and --json go anywhere on the line.
"""


_SECTIONS = {
    "Look": ("status", "listing", "details", "comparisons", "logs", "grep", "timelines", "overviews"),
    "Act on instances": ("runs", "emits", "reruns", "instances", "undo", "backfills", "holds"),
    "Jobs and alerts": ("jobs", "alerts"),
    "Set up and run": ("demo", "homes", "trials", "deploys", "engine", "people"),
}


class _StandIn(TyperCommand):
    """Serves for the list of commands and for completion, so that neither imports the real command."""

    def __init__(self, name: str, outline: Outline) -> None:
        super().__init__(name, help=outline["summary"], add_help_option=False)
        self._outline = outline

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        from typer._click.shell_completion import CompletionItem

        found = offers(self._outline, ctx.args, incomplete)
        return [CompletionItem(word, help=meaning) for word, meaning in found]


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, outline in outlines().items():
            self.add_command(_StandIn(name, outline))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        skip_needless_conversions(self, ctx)
        if ctx.resilient_parsing:  # a line to complete comes from the shell, with --home and --json in it
            with suppress(InvalidInput):
                args, _ = split_home(args)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name = args[0]
        for module, names in MODULES.items():
            if name in names and not ctx.resilient_parsing:
                self.commands[name] = _commands_in(module)[name]
                for command in _with_subcommands(self.commands[name]):
                    skip_needless_conversions(command, ctx)
                    _heed_repeats(command)
                    take_over_help(command)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, modules in _SECTIONS.items():
            names = [name for module in modules for name in MODULES[module]]
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].help) for name in names])


def build(*, completion: bool = True) -> Any:
    """Return the root command."""
    app = typer.Typer(
        cls=_Commands,
        help=_HELP,
        add_completion=completion,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(invoke_without_command=True)(_root)
    return get_command(app)


def load_all() -> Any:
    """Return the root command with every real command in it, for the manual."""
    root = build()
    root.commands = {name: one for module in MODULES for name, one in _commands_in(module).items()}
    return root


def _commands_in(module: str) -> dict[str, Any]:
    holder = typer.Typer(rich_markup_mode=None)
    holder.add_typer(import_module(f"batchdeck.cli.{module}").app)
    return dict(get_group(holder).commands)


def _with_subcommands(command: Any) -> Iterator[Any]:
    yield command
    if isinstance(command, TyperGroup):
        for inner in command.commands.values():
            yield from _with_subcommands(inner)


def _heed_repeats(command: Any) -> None:
    """Make each option of one value see all that it was given, where Typer would keep only the last."""
    for option in command.params:
        if isinstance(option, TyperOption) and not (option.is_flag or option.multiple):
            _collect_values(option)


def _collect_values(option: Any) -> None:
    consume = option.consume_value

    def add_to_parser(parser: Any, context: Any) -> None:
        parser.add_option(option, option.opts, option.name, action="append")

    def consume_value(context: Any, given: dict[str, Any]) -> Any:
        values = given.get(option.name)
        if values:
            return consume(context, {option.name: _one_value(option.opts[-1], values)})
        return consume(context, {})

    option.add_to_parser = add_to_parser
    option.consume_value = consume_value


def _one_value(option: str, values: list[str]) -> str:
    first, *others = dict.fromkeys(values)
    if not others:
        return first
    if option != "--where":
        raise given_twice(option)
    if not all(map(str.strip, values)):  # as from an unset variable; the rest would match too much
        raise InvalidInput("One --where is empty; give it a filter, or leave it out.")
    return " ".join([first, *others])


def _root(
    context: typer.Context,
    plain: bool = typer.Option(False, "--ascii", help="Draw with plain characters."),
    version: bool = typer.Option(False, "--version", help="Print the version."),
) -> None:
    from batchdeck.cli.invocation import invocation

    invocation.ascii_only |= plain
    if version:
        from importlib.metadata import version as installed

        print(f"batchdeck {installed('batchdeck')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from batchdeck.cli.dashboard import open_dashboard

        open_dashboard(invocation.context)
    else:  # the command is imported by now; the dashboard has more to import, and does this itself
        gc.freeze()
        gc.enable()
