"""Arguments and options that several commands share."""

from collections.abc import Sequence
from typing import Annotated

import typer

from batchdeck.model.parts import split_names


def several(values: Sequence[str] | None) -> tuple[str, ...]:
    """Return the items of an option that may be repeated, or hold a list with commas."""
    return tuple(item for value in values or () for item in split_names(value))


def group(name: str, help_text: str, parent: typer.Typer) -> typer.Typer:
    child = typer.Typer(help=help_text, no_args_is_help=True)
    parent.add_typer(child, name=name)
    return child


_REF = "An instance id, JOB@2026-03-01T02:00, JOB@2026-03-01 or JOB@last."

Job = Annotated[str, typer.Argument(metavar="JOB")]
Jobs = Annotated[list[str] | None, typer.Argument(metavar="JOB")]
Ref = Annotated[str, typer.Argument(metavar="REF", help=_REF)]
Refs = Annotated[list[str] | None, typer.Argument(metavar="REF", help=_REF)]
Filter = Annotated[
    list[str] | None, typer.Argument(metavar="FILTER", help="Such as: status:failed time:-24h")
]
JobFilter = Annotated[
    list[str] | None, typer.Argument(metavar="FILTER", help="Such as: state:paused tag:finance")
]
PlannedFilter = Annotated[
    list[str] | None, typer.Argument(metavar="FILTER", help="Such as: is:mine project:shop")
]
Node = Annotated[
    str | None,
    typer.Option("--node", metavar="NODE", help="A node, an item or a dbt model; as the argument."),
]
Where = Annotated[str | None, typer.Option("--where", metavar="FILTER", help="Act on all that match.")]
All = Annotated[bool, typer.Option("--all", help="Include dry runs and instances that are not yet due.")]
Limit = Annotated[
    int, typer.Option("--limit", min=0, max=1 << 40, metavar="N", help="Rows to show; 0 for all.")
]
Yes = Annotated[bool, typer.Option("-y", "--yes", help="Apply without asking.")]
NeedlessYes = Annotated[bool, typer.Option("-y", "--yes", help="Changes nothing: this command never asks.")]
PlanOnly = Annotated[bool, typer.Option("--dry-run", help="Show the plan only.")]
Note = Annotated[str | None, typer.Option("-m", "--note", metavar="TEXT", help="A note for the audit.")]
Biz = Annotated[str | None, typer.Option("--biz", metavar="FROM[..TO]", help="Business dates.")]
Slots = Annotated[str | None, typer.Option("--slots", metavar="FROM[..TO]", help="Scheduled dates or times.")]
Params = Annotated[
    list[str] | None, typer.Option("--param", metavar="K=V", help="Replace a declared parameter.")
]
Depth = Annotated[
    int | None, typer.Option("--depth", min=1, metavar="N", help="Follow so many links at most.")
]
OnlyJobs = Annotated[
    list[str] | None, typer.Option("--jobs", metavar="A,B", help="Add only these related jobs.")
]
PassVetoes = Annotated[
    bool, typer.Option("--force", help="Pass a freeze or a `rerun:` guard, those of subjobs too.")
]
ResumeSql = Annotated[
    bool, typer.Option("--resume", help="Start a `commit: each` SQL node at its failed statement.")
]
