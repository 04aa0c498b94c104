"""The audit trail holds the command that would do the same thing again."""

import shlex

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.planned import PlanBackfill
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.tasks import AddTask
from batchdeck.operations.changes.upkeep import CleanUp
from batchdeck.operations.queries.audit import audit_trail
from batchdeck.operations.queries.backfills import show_backfill
from support.world import at, refs


@pytest.fixture
def pair(world):
    world.daily("a", "params: {v: x}")
    world.daily("b", "depends_on: a")
    world.deploy()
    world.run_for("3h")
    return world


def newest_entry(world, about=None):
    return max((row.entry for row in audit_trail(world.context, about)), key=lambda entry: entry.id)


def test_a_rerun_is_audited_with_its_force_and_its_exceptions(pair):
    pair.do(Rerun(refs("a@last"), downstream=True, leave_out=("b@last",), force=True), note="late data")
    entry = newest_entry(pair, "a@last")
    assert entry.command == "batchdeck rerun a@last --downstream --except b@last --force"
    assert (entry.requested_by, entry.at, entry.note) == ("ada", pair.now, "late data")


def test_a_backfill_is_audited_with_every_option(pair):
    switches = ["downstream", "ignore_upstream", "ignore_files", "missing", "reverse", "force"]
    spec = BackfillSpec(
        "a",
        Period(biz="2026-02-20..2026-02-21"),
        params={"v": "two words"},
        depth=1,
        parallel=2,
        jobs=("a", "b"),
        **dict.fromkeys(switches, True),
    )
    pair.do(StartBackfill(spec))
    command = newest_entry(pair).command
    assert command.startswith("batchdeck backfill start a --biz 2026-02-20..2026-02-21 ")
    assert {"--" + switch.replace("_", "-") for switch in switches} <= set(shlex.split(command))
    for option in ("--param 'v=two words'", "--depth 1", "--parallel 2", "--jobs a,b"):
        assert f" {option} " in command + " "


def test_a_backfill_remembers_who_asked_and_the_dates_that_were_meant(pair):
    pair.do(StartBackfill(BackfillSpec("a", Period(biz="-4d..-3d"), name="fix")))
    batch = show_backfill(pair.context, "fix").batch
    assert batch.command == "batchdeck backfill start a --biz 2026-02-26..2026-02-27"
    assert (batch.requested_by, batch.created_at) == ("ada", pair.now)
    assert len(pair.rows("by:ada name:fix kind:backfill")) == 2


def test_a_planned_backfill_is_audited_at_its_time_in_the_name_of_whoever_planned_it(pair):
    pair.act(PlanBackfill(BackfillSpec("a", Period(biz="-4d..-3d"), name="later"), "2026-03-02T05:00"))
    pair.run_for("3h")
    entry = newest_entry(pair, "a")
    assert (entry.action, entry.requested_by, entry.at) == ("backfill submit", "ada", at("2026-03-02T05:00"))
    assert entry.command == "batchdeck backfill start a --biz 2026-02-26..2026-02-27"
    assert entry.summary.endswith(": 2 instances") and not entry.refused
    assert len(pair.rows("backfill:later by:ada")) == 2


def test_a_task_is_audited_with_its_number_of_dates(pair):
    pair.do(AddTask("redo", BackfillSpec("a", last=2)))
    assert newest_entry(pair).command == "batchdeck backfill task add redo a --last 2"


@pytest.mark.parametrize(("later", "kept"), [("47h", True), ("49h", False)])
def test_an_entry_is_kept_for_the_audit_trails_own_retention(pair, later, kept):
    pair.settings("retention: {instances: 1d, audit: 2d}")
    pair.deploy()
    pair.do(Rerun(refs("a@last")))
    pair.run_for(later)
    pair.do(CleanUp())
    assert ("rerun" in [row.entry.action for row in audit_trail(pair.context)]) == kept
