"""Looking at jobs, and changing their state."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer
from rich.text import Text

from batchdeck.cli import options as o
from batchdeck.cli.details import print_code
from batchdeck.cli.graphs import print_nodes
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import (
    Cell,
    console,
    glyph,
    heading,
    listing,
    one_more,
    print_json,
    properties,
    say,
    status,
    table,
    warn_of_cut,
)
from batchdeck.cli.plans import change
from batchdeck.cli.trees import print_tree
from batchdeck.model.definitions import Job, Node
from batchdeck.model.errors import InvalidInput
from batchdeck.model.params import ParamRule
from batchdeck.model.policies import Catchup
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import count, elsewhere, first_few, non_empty
from batchdeck.model.times import Period, format_duration, near, stamp
from batchdeck.model.words import parse_word
from batchdeck.operations.changes import job_states
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import jobs as job_queries
from batchdeck.operations.queries import lineage as lineage_queries
from batchdeck.operations.queries import trees
from batchdeck.operations.queries.history import History, history_of
from batchdeck.operations.queries.jobs import JobRow, SlotRow
from batchdeck.operations.queries.lineage import Dataset, Lineage
from batchdeck.operations.request import Request

app = typer.Typer()
job = o.group("job", "Show, start, pause, freeze or stop jobs.", app)
_BAR = 24


@app.command()
@until_output("Reading the jobs")
def jobs(terms: o.JobFilter = None, limit: o.Limit = 200) -> None:
    """List jobs, with their next slot and last five results."""
    context = invocation.context
    matching = job_queries.matching_jobs(context, " ".join(terms or ()))
    names = [record.name for record in matching[: one_more(limit)]]
    now = context.now()

    def cells(row: JobRow) -> list[Cell]:
        results = Text().join(glyph(past.instance.status.value) for past in reversed(row.recent))
        next_at = near(row.next_at, now, row.job.zone) if row.next_at else ""
        remark = "its file is gone" if row.job.removed else row.starts
        if row.memo:
            remark = f"{row.memo.words}; {remark}"
        return [row.job.name, status(row.job.state.value), results, next_at, remark]

    nothing = "No job matches." if terms else "No job is deployed; run `batchdeck deploy`."
    listing(
        job_queries.job_rows(context, names),
        limit,
        ("job", "state", "last", "next", "schedule"),
        cells,
        nothing,
    )


@job.command("show")
@until_output("Reading the job")
def show_job(
    name: o.Job, version: Annotated[int | None, typer.Option(metavar="N", help="Default: the latest.")] = None
) -> None:
    """Show a job's definition, versions and code."""
    found = job_queries.show_job(invocation.context, name, version)
    if invocation.as_json:
        print_json(found.to_json())
        return
    record, definition = found.row.job, found.file.job
    description = f": {definition.description}" if definition.description else ""
    say((record.name, "bold"), " is ", status(record.state.value), description)
    _print_properties(found.row, definition)
    _print_graph(definition)
    _print_params(definition)
    heading("Versions")
    versions = []
    for deployed in found.versions:
        versions.append((str(deployed.version), stamp(deployed.at, record.zone), deployed.requested_by))
    table(None, versions, indent="  ")
    print_code(found.file)


def _print_properties(row: JobRow, definition: Job) -> None:
    record, trigger = row.job, row.trigger
    properties(
        [
            ("note", row.memo.words if row.memo else None),
            ("schedule", row.schedule),
            ("trigger", trigger.words if trigger else None),
            ("waits for", trigger.waits_for if trigger else None),
            ("backlog", trigger.backlog if trigger else None),
            ("time zone", record.zone),
            ("next slot", stamp(row.next_at, record.zone) if row.next_at else None),
            ("belongs to", f"project {record.project}, workflow {record.workflow}"),
            ("owner", record.owner),
            ("creator", record.creator),
            ("depends on", ", ".join(dependency.target for dependency in definition.depends_on)),
            ("lock", ", ".join(definition.lock)),
            ("nodes", first_few([node.name for node in definition.nodes], 12)),
            ("node groups", ", ".join(definition.resource_groups[1:])),
            ("teardowns", first_few(list(map(_teardown_in_words, definition.graph.teardowns)), 12)),
            ("max runtime", format_duration(definition.max_runtime) if definition.max_runtime else None),
        ]
    )


def _teardown_in_words(teardown: Node) -> str:
    return f"{teardown.name} (of {', '.join(teardown.teardown_of)})"


def _print_graph(definition: Job) -> None:
    """Draw the nodes, if that says more than the list of their names."""
    if console().is_terminal and any(node.after for node in definition.nodes):
        heading("Nodes")
        print_nodes(definition.graph, {node.name: (node.name, node.type.value) for node in definition.nodes})


def _print_params(definition: Job) -> None:
    if not definition.params:
        return
    heading("Parameters")
    rows = []
    for name, default in definition.params.items():
        rule = definition.param_rules.get(name, ParamRule())
        rows.append((name, rule.in_words(), f"default {default}" if default else ""))
    table(None, rows, indent="  ")


@job.command("tree")
@until_output("Following the links")
def job_tree(
    name: o.Job,
    up: Annotated[int | None, typer.Option(min=0, metavar="N", help="Levels upstream. Default: all.")] = None,
    down: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Levels downstream. Default: all.")
    ] = None,
) -> None:
    """Show a job's upstream and downstream jobs."""
    print_tree(trees.job_tree(invocation.context, name, up, down))


def _add_command(name: str, request: Callable[[JobTargets], Request], help_text: str) -> None:
    @job.command(name, help=help_text)
    def command(
        names: o.Jobs = None,
        where: o.Where = None,
        yes: o.Yes = False,
        plan_only: o.PlanOnly = False,
        note: o.Note = None,
    ) -> None:
        change(request(JobTargets(tuple(names or ()), where)), yes, plan_only, note)


@job.command("start")
def start(
    names: o.Jobs = None,
    with_upstream: Annotated[
        bool, typer.Option("--with-upstream", help="Also all that they depend on.")
    ] = False,
    where: o.Where = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Schedule stopped jobs from now on."""
    change(job_states.StartJobs(JobTargets(tuple(names or ()), where), with_upstream), yes, plan_only, note)


@job.command("resume")
def resume(
    names: o.Jobs = None,
    catchup: Annotated[
        str | None, typer.Option(metavar="all|latest|none", help="Default: the job's own.")
    ] = None,
    where: o.Where = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Let paused jobs run again."""
    policy = parse_word(catchup, Catchup, "--catchup") if catchup is not None else None
    change(job_states.ResumeJobs(JobTargets(tuple(names or ()), where), policy), yes, plan_only, note)


_add_command("pause", job_states.PauseJobs, "Keep jobs' scheduled instances from starting.")
_add_command("stop", job_states.StopJobs, "Make no more instances of jobs.")
_add_command("freeze", job_states.FreezeJobs, "Freeze jobs' waiting instances, and each new one.")
_add_command("unfreeze", job_states.UnfreezeJobs, "Thaw the instances that are not yet due.")


@app.command()
@until_output("Working out the slots")
def slots(name: o.Job, biz: o.Biz = None, period: o.Slots = None, limit: o.Limit = 200) -> None:
    """List a job's slots, with their parameters and what they need. It creates nothing."""

    def cells(row: SlotRow) -> list[Cell]:
        needs = non_empty(
            *(slot_ref(upstream, at) for upstream, at in row.upstream), elsewhere(row.hidden, "slot")
        )
        remarks = ["dry run"] if row.dry_run else []
        remarks += [f"{key}={value}" for key, value in row.params.items()]
        if needs:
            remarks.append(f"needs {first_few(needs, 4)}")
        time = slot_ref(row.job, row.slot.at).partition("@")[2]
        return [time, str(row.slot.biz_date), "; ".join(remarks)]

    rows = job_queries.slots_of(invocation.context, name, Period(biz, period), one_more(limit))
    listing(
        rows,
        limit,
        ("slot", "biz date", "parameters and needs"),
        cells,
        "It has no slot in that period.",
        wrap=True,
    )


@app.command()
@until_output("Reading the history")
def history(
    name: o.Job,
    node: Annotated[str | None, typer.Argument(metavar="NODE")] = None,
    named: o.Node = None,
    limit: o.Limit = 200,
) -> None:
    """Show durations and results over time."""
    if node and named:
        raise InvalidInput("Name one node, either after the job or with --node.")
    found = history_of(invocation.context, name, node or named, limit)
    if found.has_more:
        warn_of_cut(limit)
    if invocation.as_json:
        print_json(found.to_json())
        return
    _print_runs(found)
    if found.median is None or found.p95 is None:
        say("No run has succeeded yet.")
    else:
        say(
            f"{count(len(found.runs), 'run')}; of the successful ones, "
            f"median {format_duration(found.median)}, p95 {format_duration(found.p95)}."
        )


def _print_runs(found: History) -> None:
    longest = max((run.took or 0 for run in found.runs), default=0) or 1
    block = "#" if invocation.ascii_only else "█"
    heads = ["slot", "status", "took", ""]
    if found.node:
        heads.insert(3, "tries")
    rows = []
    for run in found.runs:
        took = "" if run.took is None else format_duration(run.took)
        slot = stamp(run.instance.slot, found.job.zone_at(run.instance.slot))
        row: list[Cell] = [slot, status(run.status), took]
        if found.node:
            row.append(str(run.tries or ""))
        bar = block * round(_BAR * (run.took or 0) / longest)
        rows.append([*row, run.error or bar])
    table(heads, rows, wrap=True)


@app.command()
@until_output("Following the data")
def lineage(
    name: Annotated[str, typer.Argument(metavar="JOB|DATASET")],
) -> None:
    """Show who writes and reads what."""
    found = lineage_queries.lineage(invocation.context, name)
    if invocation.as_json:
        print_json(found.to_json())
        return
    say((found.name, "bold"), " is a job" if found.is_job else " is a data set")
    if found.itself:
        properties(
            [
                ("written by", _writers_of(found.itself) or "no job"),
                ("read by", ", ".join(found.itself.readers) or "no job"),
            ]
        )
    sources = [(dataset.name, _about_source(dataset)) for dataset in found.reads]
    _print_datasets("Reads" if found.is_job else "Made from", sources)
    products = [(dataset.name, _about_product(dataset, found)) for dataset in found.writes]
    _print_datasets("Writes" if found.is_job else "Feeds", products)
    if found.is_incomplete:
        say("What its dbt node reads and writes is not known for sure until that has run once.")


def _writers_of(dataset: Dataset) -> str:
    return " as ".join(non_empty(", ".join(dataset.writers), ", ".join(dataset.parts)))


def _about_source(dataset: Dataset) -> str:
    if not dataset.writers:
        return ""
    return f"written by {_writers_of(dataset)}"


def _about_product(dataset: Dataset, found: Lineage) -> str:
    remarks = []
    if found.is_job and dataset.made_from:
        remarks.append(f"from {first_few(dataset.made_from)}")
    readers = dataset.readers_besides(found.name)
    if readers:
        remarks.append(f"read by {', '.join(readers)}")
    return "; ".join(remarks)


def _print_datasets(title: str, rows: Sequence[tuple[str, str]]) -> None:
    heading(title)
    table(None, rows or [("nothing known", "")], indent="  ", wrap=True)
