"""Deploying, taking a deploy back, and listing past deploys."""

import gc
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.diff_text import print_diffs
from batchdeck.cli.indicator import until_output, working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import Cell, listing, one_more, print_json, properties, say, warn
from batchdeck.cli.plans import carry_through, change, finish
from batchdeck.cli.schemas import refresh_schemas
from batchdeck.model.diffs import MOST_LINES
from batchdeck.model.errors import InvalidInput
from batchdeck.model.times import stamp
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.queries.deploy_history import DeployRow, list_deploys, show_deploy

app = typer.Typer()
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@app.command()
def deploy(
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Start the new jobs on this date.")
    ] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Restore the deploy before.")] = False,
    revert: Annotated[
        int | None, typer.Option(metavar="ID", help="Take back that one deploy, and keep later ones.")
    ] = None,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Deploy even with no job files, which removes every job.")
    ] = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Validate the files and store them. It shows what changes, and stores all or nothing."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # all jobs stay loaded, so there is little garbage
    if revert is not None:
        if rollback or since or allow_empty:
            raise InvalidInput("--revert goes with none of --rollback, --since and --allow-empty.")
        _revert(revert, yes, plan_only, note)
        return
    if rollback and since:
        raise InvalidInput("--since has no meaning with --rollback.")
    if rollback:
        with working("Reading the earlier deploy"):
            request = Deploy.rollback(invocation.context)
    else:
        if not plan_only:
            refresh_schemas()
        with working("Checking the job files"):
            request = Deploy.of_files(invocation.context, since, allow_empty=allow_empty)
    for warning in request.project.warnings:
        warn(warning)
    change(request, yes, plan_only, note)


def _revert(deploy_id: int, yes: bool, plan_only: bool, note: str | None) -> None:
    from batchdeck.operations.changes.reverts import RevertDeploy  # it brings in all of `rerun`

    with working("Reading the deploy"):
        request = RevertDeploy.of(invocation.context, deploy_id)
    done = carry_through(request, yes, plan_only, note)
    rerun = request.rerun(invocation.context) if done.changes else None
    command = rerun.command() if rerun else None
    if command and not invocation.as_json:
        say("To rerun what ran on it:")
        say((f"  {command}", "bold"), wrap=False)
    finish(done, rerun=command)


@app.command()
@until_output("Reading the deploys")
def deploys(
    deploy_id: Annotated[int | None, typer.Argument(metavar="ID", help="Show its diff.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not cut a long diff.")] = False,
    limit: o.Limit = 200,
) -> None:
    """List past deploys, newest first, or show what one of them changed."""
    if deploy_id is not None:
        _show(deploy_id, None if full else MOST_LINES)
        return
    if full:
        raise InvalidInput("--full is for the diff of one deploy; give its ID.")

    def cells(row: DeployRow) -> list[Cell]:
        summary = row.changed
        if row.deploy.note:
            summary += f' "{row.deploy.note}"'
        return [str(row.id), stamp(row.deploy.at, row.zone), row.deploy.requested_by, summary]

    rows = list_deploys(invocation.context, one_more(limit))
    listing(
        rows, limit, ("id", "time", "user", "jobs and note"), cells, "Nothing is deployed yet.", wrap=True
    )


def _show(deploy_id: int, most_lines: int | None) -> None:
    found = show_deploy(invocation.context, deploy_id, most_lines)
    if invocation.as_json:
        print_json(found.to_json())
        return
    row = found.row
    say((f"Deploy {row.id}", "bold"), f" by {row.deploy.requested_by} at {stamp(row.deploy.at, row.zone)}")
    properties([("note", row.deploy.note), ("changed", row.changed)])
    print_diffs(found.diffs, "--full shows the whole diff.")
