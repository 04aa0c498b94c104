"""Changes to backfills, planned backfills and tasks."""

from dataclasses import replace
from functools import partial

from batchdeck.model.instances import UNFINISHED
from batchdeck.model.people import Role
from batchdeck.operations.changes.planned import (
    DismissPlanned,
    PausePlanned,
    PlannedRequest,
    RerunPlanned,
    ResumePlanned,
)
from batchdeck.operations.queries.backfills import BackfillRow
from batchdeck.operations.queries.planned import PlannedRow
from batchdeck.operations.queries.tasks import TaskRow
from batchdeck.tui.actions.action import Action, only
from batchdeck.tui.dialogs import backfills as dialogs
from batchdeck.tui.dialogs.plans import verb_of


def _on_planned(kind: type[PlannedRequest], key: str) -> Action:
    verb = verb_of(kind)
    return Action(
        kind.action,
        f"{verb.capitalize()} the planned backfill",
        tuple(key),
        kind.role,
        run=partial(dialogs.change_planned, kind),
        target_of=only(PlannedRow),
        many=True,
        objection=lambda row: kind(()).objection(row.firing),
        rank=1,
        short=verb,
    )


def _has_ended(row: BackfillRow) -> str | None:
    if any(row.counts[status] for status in UNFINISHED):
        return None
    return "nothing in it is left to stop"


def _comes_from_task(row: PlannedRow) -> str | None:
    if row.firing.task:
        return f"it already comes from the task {row.firing.task}"
    return None


ON_BACKFILLS = (
    Action(
        "backfill stop",
        "Stop the backfill",
        ("x",),
        Role.OPERATOR,
        run=dialogs.stop_backfills,
        target_of=only(BackfillRow),
        many=True,
        objection=_has_ended,
        rank=1,
        short="stop",
    ),
    _on_planned(PausePlanned, "p"),
    _on_planned(ResumePlanned, "p"),
    replace(_on_planned(RerunPlanned, "r"), run=dialogs.rerun_planned),
    _on_planned(DismissPlanned, "x"),
    Action(
        "backfill planned save",
        "Save the planned backfill as a task",
        ("s",),
        Role.OPERATOR,
        run=dialogs.save_as_task,
        target_of=only(PlannedRow),
        objection=_comes_from_task,
        rank=2,
        short="save",
    ),
    Action(
        "backfill task run",
        "Run the task now",
        ("r",),
        Role.OPERATOR,
        run=dialogs.run_task,
        target_of=only(TaskRow),
        rank=1,
        short="run",
    ),
    Action(
        "backfill task remove",
        "Remove the task",
        ("x",),
        Role.OPERATOR,
        run=dialogs.remove_tasks,
        target_of=only(TaskRow),
        many=True,
        rank=2,
        short="remove",
    ),
)
