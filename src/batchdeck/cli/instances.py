"""The operations on instances and their nodes."""

from collections.abc import Callable
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.plans import change
from batchdeck.model.errors import InvalidInput
from batchdeck.operations.changes import adjustments, freezes, instances, nodes, stranded
from batchdeck.operations.finding import Targets
from batchdeck.operations.request import Request

app = typer.Typer()
node = o.group("node", "Retry, succeed, skip, pause or resume a node.", app)

_PASS_FREEZE = "Go on although the job is frozen."


def _targets(refs: list[str] | None, where: str | None, everything: bool) -> Targets:
    return Targets(tuple(refs or ()), where, everything)


def _add_command(name: str, request: Callable[[Targets], Request], help_text: str) -> None:
    @app.command(name, help=help_text)
    def command(
        refs: o.Refs = None,
        where: o.Where = None,
        everything: o.All = False,
        yes: o.Yes = False,
        plan_only: o.PlanOnly = False,
        note: o.Note = None,
    ) -> None:
        change(request(_targets(refs, where, everything)), yes, plan_only, note)


def _add_with_switch(
    name: str, request: Callable[[Targets, bool], Request], switch: str, effect: str, help_text: str
) -> None:
    @app.command(name, help=help_text)
    def command(
        refs: o.Refs = None,
        switched_on: Annotated[bool, typer.Option(switch, help=effect)] = False,
        where: o.Where = None,
        everything: o.All = False,
        yes: o.Yes = False,
        plan_only: o.PlanOnly = False,
        note: o.Note = None,
    ) -> None:
        change(request(_targets(refs, where, everything), switched_on), yes, plan_only, note)


def _add_releasing_node(name: str, request: type[nodes.ReleasingNode], help_text: str) -> None:
    @node.command(name, help=help_text)
    def command(
        words: Annotated[list[str], typer.Argument(metavar="[REF]... NODE")],
        force: Annotated[bool, typer.Option("--force", help=_PASS_FREEZE)] = False,
        where: o.Where = None,
        everything: o.All = False,
        yes: o.Yes = False,
        plan_only: o.PlanOnly = False,
        note: o.Note = None,
    ) -> None:
        targets = _targets(words[:-1], where, everything)
        change(request(targets, o.several(words[-1:]), force), yes, plan_only, note)


def _add_with_value(
    parent: typer.Typer, name: str, value: str, request: Callable[[Targets, str], Request], help_text: str
) -> None:
    @parent.command(name, help=help_text)
    def command(
        words: Annotated[list[str], typer.Argument(metavar=f"[REF]... {value}")],
        where: o.Where = None,
        everything: o.All = False,
        yes: o.Yes = False,
        plan_only: o.PlanOnly = False,
        note: o.Note = None,
    ) -> None:
        change(request(_targets(words[:-1], where, everything), words[-1]), yes, plan_only, note)


def _set_priority(targets: Targets, number: str) -> Request:
    if number not in list("0123456789"):
        raise InvalidInput(f'"{number}" is not a priority; end the line with a number from 0 to 9.')
    return adjustments.SetPriority(targets, int(number))


def _on_nodes(request: Callable[[Targets, tuple[str, ...]], Request]) -> Callable[[Targets, str], Request]:
    return lambda targets, names: request(targets, o.several([names]))


_add_with_switch(
    "stop", instances.Stop, "--force", "End teardowns too.", "Cancel instances, and end their processes."
)
_add_command("abandon", stranded.Abandon, "Give up tries that are stranded on a host that is down.")
_add_with_switch("continue", instances.Continue, "--force", _PASS_FREEZE, "Go on past suspended nodes.")
_add_with_switch(
    "succeed", instances.Succeed, "--force", "Waiting and frozen ones too.", "Force instances to succeed."
)
_add_command("confirm", adjustments.Confirm, "Confirm a run of a job that has `confirm: true`.")
_add_command("pause", instances.Pause, "Let running nodes finish, and start no new one.")
_add_with_switch("resume", instances.Resume, "--force", _PASS_FREEZE, "Go on after a pause.")
_add_command("freeze", freezes.Freeze, "Keep waiting instances, or future slots, from running.")
_add_command("expedite", adjustments.Expedite, "Put instances first in the queue for resources.")
_add_with_value(app, "priority", "N", _set_priority, "Set the priority of these instances only, from 0 to 9.")
_add_with_value(
    app, "move", "GROUP", adjustments.Move, "Move these instances only to another resource group."
)
_add_releasing_node("succeed", nodes.SucceedNode, "Force a suspended node to succeed.")
_add_releasing_node("skip", nodes.SkipNode, "Skip a waiting or paused node; its descendants run.")
_add_with_value(
    node, "pause", "NODE", _on_nodes(nodes.PauseNode), "Pause a waiting node, and so its descendants."
)
_add_releasing_node("resume", nodes.ResumeNode, "Let a paused node run.")


@app.command()
def ack(
    refs: o.Refs = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Only for so long, such as 2h.")
    ] = None,
    where: o.Where = None,
    everything: o.All = False,
    yes: o.NeedlessYes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Mark problems as seen, until their next run."""
    change(adjustments.Ack(_targets(refs, where, everything), duration), True, plan_only, note)


@app.command()
def retry(
    refs: o.Refs = None,
    resume: o.ResumeSql = False,
    force: o.PassVetoes = False,
    where: o.Where = None,
    everything: o.All = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Run suspended nodes again."""
    change(instances.Retry(_targets(refs, where, everything), resume, force), yes, plan_only, note)


@app.command()
def unfreeze(
    refs: o.Refs = None,
    run: Annotated[bool, typer.Option("--run", help="Let one that is due start.")] = False,
    force: o.PassVetoes = False,
    where: o.Where = None,
    everything: o.All = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Thaw frozen instances."""
    change(freezes.Unfreeze(_targets(refs, where, everything), run, force), yes, plan_only, note)


@node.command("retry")
def retry_node(
    words: Annotated[list[str], typer.Argument(metavar="[REF]... NODE")],
    resume: o.ResumeSql = False,
    force: o.PassVetoes = False,
    where: o.Where = None,
    everything: o.All = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Run a suspended node again."""
    targets = _targets(words[:-1], where, everything)
    change(nodes.RetryNode(targets, o.several(words[-1:]), resume, force), yes, plan_only, note)


@app.command()
def release(
    refs: o.Refs = None,
    sources: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="REF...", help="The upstream to go without. Default: all."),
    ] = None,
    ignore_files: Annotated[
        bool,
        typer.Option(
            "--ignore-files",
            "--ignore-waits",
            help="Go on without its `wait_for`. Its dependencies then stay, except those in --from.",
        ),
    ] = False,
    where: o.Where = None,
    everything: o.All = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Remove dependencies, for this run only."""
    request = adjustments.Release(_targets(refs, where, everything), o.several(sources), ignore_files)
    change(request, yes, plan_only, note)
