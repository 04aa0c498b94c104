"""Backfills, backfill tasks and planned backfills."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated

import typer
from rich.text import Text

from batchdeck.cli import options as o
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import Cell, cut, glyph, listing, one_more, print_json, say, status, table
from batchdeck.cli.plans import change
from batchdeck.model.backfills import BackfillSpec, dates_in_words
from batchdeck.model.params import parse_params
from batchdeck.model.times import Period, stamp
from batchdeck.model.words import by_word
from batchdeck.operations.changes import backfills, planned, tasks
from batchdeck.operations.queries import backfills as backfill_queries
from batchdeck.operations.queries import planned as planned_queries
from batchdeck.operations.queries import tasks as task_queries
from batchdeck.operations.request import Request

app = typer.Typer()
backfill = o.group("backfill", "Run jobs for past dates, now or on a plan.", app)
task = o.group("task", "Saved backfill requests.", backfill)
plans = o.group("planned", "Single future firings.", backfill)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Names = Annotated[list[str], typer.Argument(metavar="NAME")]
PlannedNames = Annotated[list[str], typer.Argument(metavar="ID|NAME")]
Downstream = Annotated[bool, typer.Option("--downstream", help="Add the jobs that depend on it.")]
IgnoreUpstream = Annotated[
    bool, typer.Option("--ignore-upstream", help="Wait for nothing outside the backfill.")
]
IgnoreFiles = Annotated[bool, typer.Option("--ignore-files", "--ignore-waits", help="Pass over `wait_for`.")]
Missing = Annotated[
    bool, typer.Option("--missing", help="Only slots within retention that have not succeeded.")
]
Parallel = Annotated[int | None, typer.Option(min=1, max=100_000, metavar="N", help="Dates at once.")]
Reverse = Annotated[bool, typer.Option("--reverse", help="Newest date first.")]


def _spec(context: typer.Context, *, name: str | None = None, last: int | None = None) -> BackfillSpec:
    """Read the options that `backfill start` and `backfill task add` share."""
    typed = context.params
    has_period = typed["biz"] is not None or typed["slots"] is not None or not last
    return BackfillSpec(
        job=typed["job"],
        period=Period(typed["biz"], typed["slots"]) if has_period else None,
        last=last,
        name=name,
        params=parse_params(typed["params"] or ()),
        downstream=typed["downstream"],
        depth=typed["depth"],
        jobs=o.several(typed["jobs"]),
        ignore_upstream=typed["ignore_upstream"],
        ignore_files=typed["ignore_files"],
        missing=typed["missing"],
        parallel=typed["parallel"],
        reverse=typed["reverse"],
        force=typed["force"],
    )


@backfill.command()
def start(
    context: typer.Context,
    job: o.Job,
    biz: o.Biz = None,
    slots: o.Slots = None,
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the job's, with a number.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Plan it for this time instead.")] = None,
    params: o.Params = None,
    downstream: Downstream = False,
    depth: o.Depth = None,
    jobs: o.OnlyJobs = None,
    ignore_upstream: IgnoreUpstream = False,
    ignore_files: IgnoreFiles = False,
    missing: Missing = False,
    parallel: Parallel = None,
    reverse: Reverse = False,
    force: o.PassVetoes = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Make an instance for each slot of a period. By default the dates run one after another."""
    spec = _spec(context, name=name)
    request = planned.PlanBackfill(spec, at) if at else backfills.StartBackfill(spec)
    change(request, yes, plan_only, note)


@backfill.command("list")
@until_output("Reading the backfills")
def list_backfills(limit: o.Limit = 200) -> None:
    """List backfills, newest first."""

    def cells(row: backfill_queries.BackfillRow) -> list[Cell]:
        dates = f"{row.dates[0]}..{row.dates[-1]}" if row.dates else ""
        done = f"{row.done}/{row.counts.total()}"
        if row.batch.storing:  # its size and its period are not all there yet
            done = f"{row.stored_percent}% stored"
            dates = ""
        return [
            str(row.batch.id),
            row.name,
            status(row.status),
            done,
            dates,
            row.job.name,
        ]

    rows = backfill_queries.list_backfills(invocation.context, one_more(limit))
    listing(
        rows,
        limit,
        ("id", "name", "status", "done", "business dates", "job"),
        cells,
        "There are no backfills.",
    )


@backfill.command()
@until_output("Reading the backfill")
def show(name: Name, limit: o.Limit = 200) -> None:
    """Show a backfill's progress by date and job."""
    row = backfill_queries.show_backfill(invocation.context, name)
    if invocation.as_json:
        print_json(row.to_json(whole=True))
        return
    progress = f"{row.done:,} of {row.counts.total():,} have succeeded"
    if row.batch.storing:
        progress = f"{row.stored_percent}% is stored so far, and none starts before all is"
    say((row.name, "bold"), "  ", status(row.status), f": {progress}")
    if row.refusal:  # its own command would read as the remedy, and repeat what has run
        say((row.refusal, "yellow"))
        remedy = backfill_queries.remedy_for(invocation.context, row)
        if remedy:
            say(f"  $ {remedy}", wrap=False)
    else:
        say((row.batch.command, "dim"), wrap=False)
    by_date: dict[str, list[Text]] = {}
    for (day, job), statuses in sorted(row.grid.items()):
        by_date.setdefault(str(day), []).append(Text.assemble(job, " ", _summary(by_word(statuses))))
    lines = [(day, Text(", ").join(cells)) for day, cells in by_date.items()]
    table(("biz date", "jobs"), cut(lines, limit), wrap=True)


def _summary(statuses: Counter[str]) -> Text:
    if statuses.total() == 1:
        return status(next(iter(statuses)))
    return Text(" ").join(
        Text.assemble(glyph(word), f" {number} {word}") for word, number in statuses.items()
    )


@backfill.command()
def stop(names: Names, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None) -> None:
    """Cancel all that is unfinished in backfills."""
    change(backfills.StopBackfills(tuple(names)), yes, plan_only, note)


@task.command()
def add(
    context: typer.Context,
    name: Name,
    job: o.Job,
    biz: o.Biz = None,
    slots: o.Slots = None,
    last: Annotated[
        int | None, typer.Option(min=1, max=10_000, metavar="N", help="The N dates before it fires.")
    ] = None,
    cron: Annotated[str | None, typer.Option(metavar="EXPR", help="Daily, weekly or monthly.")] = None,
    params: o.Params = None,
    downstream: Downstream = False,
    depth: o.Depth = None,
    jobs: o.OnlyJobs = None,
    ignore_upstream: IgnoreUpstream = False,
    ignore_files: IgnoreFiles = False,
    missing: Missing = False,
    parallel: Parallel = None,
    reverse: Reverse = False,
    force: o.PassVetoes = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Save a backfill request, to be fired by its cron expression or by hand."""
    change(tasks.AddTask(name, _spec(context, last=last), cron), yes, plan_only, note)


@task.command("list")
def list_tasks(limit: o.Limit = 200) -> None:
    """List backfill tasks."""

    def cells(row: task_queries.TaskRow) -> list[Cell]:
        fires = "by hand"
        if row.fires_at:
            fires = f"{row.task.cron}, next {stamp(row.fires_at, row.job.zone)}"
        return [row.task.name, row.job.name, dates_in_words(row.task.spec), fires]

    listing(
        task_queries.list_tasks(invocation.context),
        limit,
        ("name", "job", "dates", "fires"),
        cells,
        "There are no tasks.",
    )


@task.command("run")
def run_task(name: Name, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None) -> None:
    """Fire a task now."""
    change(tasks.RunTask(name), yes, plan_only, note)


@task.command()
def remove(names: Names, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None) -> None:
    """Remove tasks, with their planned backfills that have not been submitted."""
    change(tasks.RemoveTasks(tuple(names)), yes, plan_only, note)


@plans.command("list")
@until_output("Reading the planned backfills")
def list_planned(terms: o.PlannedFilter = None, limit: o.Limit = 200) -> None:
    """List planned backfills. Filter by name, id, project:, by:, is:mine, cycle:, status: and time:."""

    def cells(row: planned_queries.PlannedRow) -> list[Cell]:
        firing = row.firing
        facts = [
            f"dates {dates_in_words(firing.spec)}",
            firing.cycle,
            f"by {firing.requested_by}",
            f"project {row.job.project}",
        ]
        if row.memo:
            facts.insert(0, row.memo.words)
        if firing.task:
            facts.append(f"task {firing.task}")
        if row.backfill:
            facts.append(f"backfill {row.backfill}")
        if firing.error:
            facts.append(firing.error)
        when = stamp(firing.at, row.job.zone)
        return [str(firing.id), firing.name, status(firing.status.value), when, "; ".join(facts)]

    rows = planned_queries.list_planned(invocation.context, " ".join(terms or ()))
    listing(
        rows,
        limit,
        ("id", "name", "status", "time", "details"),
        cells,
        "No planned backfill matches.",
        wrap=True,
    )


def _add_planned_command(name: str, request: Callable[[tuple[int, ...]], Request], help_text: str) -> None:
    @plans.command(name, help=help_text)
    def command(
        names: PlannedNames,
        yes: o.Yes = False,
        plan_only: o.PlanOnly = False,
        note: o.Note = None,
    ) -> None:
        change(request(planned_queries.planned_ids(invocation.context, names)), yes, plan_only, note)


_add_planned_command("pause", planned.PausePlanned, "Keep pending ones from starting.")
_add_planned_command(
    "resume", planned.ResumePlanned, "Release paused ones; one whose time has passed is submitted at once."
)
_add_planned_command("dismiss", planned.DismissPlanned, "Take failed or partial ones out of `triage`.")


@plans.command()
def rerun(
    names: PlannedNames,
    force: o.PassVetoes = False,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Submit failed ones again."""
    ids = planned_queries.planned_ids(invocation.context, names)
    change(planned.RerunPlanned(ids, force), yes, plan_only, note)


@plans.command()
def save(
    key: Annotated[str, typer.Argument(metavar="ID")],
    name: Name,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Keep a one-time planned backfill as a task."""
    [planned_id] = planned_queries.planned_ids(invocation.context, [key])
    change(tasks.SavePlanned(planned_id, name), yes, plan_only, note)
