"""The note of a pause or a freeze shows on its row, and in the plan that undoes it."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.text import LOOKS
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.freezes import Freeze, Unfreeze
from batchdeck.operations.changes.instances import Pause, Resume, Succeed
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, UnfreezeJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.nodes import PauseNode, ResumeNode
from batchdeck.operations.changes.planned import PausePlanned, PlanBackfill, ResumePlanned
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.plans import apply, plan
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.operations.queries.planned import list_planned
from batchdeck.operations.queries.workflows import workflows
from support.world import refs

pytestmark = pytest.mark.sqlite_only

NOTE = "do not resume"
LOAD = JobTargets(("load",))
SLOT = "load@2026-03-02T02:00"
WORKFLOW = Targets(where="workflow:sales biz:2026-03-01")


@pytest.fixture
def home(world):
    world.settings("resource_groups: {default: {slots: 2}, other: {slots: 1}}")
    nodes = "nodes: [{name: read, run: sleep 5m}, {name: write, run: sleep 1s, after: [read]}]"
    world.daily("load", "workflow: sales", nodes, cron="0 2 * * *")
    world.deploy()
    return world


def notes_of(home, request):
    return "\n".join(plan(home.context, request).notes)


@pytest.mark.parametrize(
    ("halt", "undo"),
    [
        (PauseJobs(LOAD), ResumeJobs(LOAD)),
        (FreezeJobs(LOAD), Unfreeze(refs(SLOT))),
        (Freeze(refs(SLOT)), Unfreeze(refs(SLOT))),
        (Freeze(refs(SLOT)), Succeed(refs(SLOT), force=True)),
        (Freeze(WORKFLOW), Unfreeze(WORKFLOW)),
        (PauseEngine(), ResumeEngine()),
        (PauseEngine(), ResumeEngine("default")),
        (PauseEngine("default"), ResumeEngine()),
    ],
    ids=lambda request: request.action,
)
def test_a_note_is_on_the_row_and_in_the_plan_that_undoes_it(home, halt, undo):
    home.do(halt, NOTE)
    home.run_until("2026-03-02T02:01")
    row = home.row(SLOT)
    assert NOTE in row.why and row.to_json()["memo"]["note"] == NOTE
    assert NOTE in notes_of(home, undo)
    home.do(undo)
    assert home.row(SLOT).memo is None


@pytest.mark.parametrize(
    ("halt", "undo"),
    [
        (Pause(refs(SLOT)), Resume(refs(SLOT))),
        (PauseNode(refs(SLOT), ("write",)), ResumeNode(refs(SLOT), ("write",))),
    ],
    ids=lambda request: request.action,
)
def test_so_is_the_note_on_what_was_running(home, halt, undo):
    home.run_until("2026-03-02T02:01")
    home.do(halt, NOTE)
    home.run_for("10m")
    assert NOTE in home.row(SLOT).why and NOTE in notes_of(home, undo)


def test_a_jobs_note_outlasts_a_freeze_on_top_but_not_the_way_back(home):
    home.do(PauseJobs(LOAD), NOTE)
    home.do(FreezeJobs(LOAD))
    assert job_rows(home.context, ["load"])[0].to_json()["memo"]["note"] == NOTE
    assert NOTE in notes_of(home, UnfreezeJobs(LOAD))
    home.do(UnfreezeJobs(LOAD))
    assert job_rows(home.context, ["load"])[0].memo.note == NOTE
    home.do(ResumeJobs(LOAD))
    home.do(PauseJobs(LOAD))
    assert job_rows(home.context, ["load"])[0].memo is None


def test_a_due_instance_that_stays_frozen_keeps_its_jobs_note(home):
    home.do(FreezeJobs(LOAD), NOTE)
    home.run_until("2026-03-02T02:01")
    assert NOTE in notes_of(home, UnfreezeJobs(LOAD))
    home.do(UnfreezeJobs(LOAD))
    assert NOTE in home.row(SLOT).why


def test_an_old_freeze_lends_no_note_to_a_new_one(home):
    home.do(Freeze(refs(SLOT)), NOTE)
    home.run_for("1m")
    home.do(Unfreeze(refs(SLOT)))
    home.do(FreezeJobs(LOAD))
    assert home.row(SLOT).why == "held by an operator"


def test_a_workflow_shows_the_notes_on_its_instances(home):
    home.do(Freeze(WORKFLOW), NOTE)
    assert [memo.note for memo in workflows(home.context, "2026-03-01")[0].memos] == [NOTE]


@pytest.mark.postgres_too
def test_the_engine_keeps_a_note_for_each_pause(home):
    home.do(PauseEngine("other"), "disk swap")
    home.do(PauseEngine(), NOTE)
    assert [memo.note for memo in pulse(home.context).memos] == [NOTE, "disk swap"]
    assert "disk swap" not in notes_of(home, ResumeEngine("default"))
    home.do(ResumeEngine())
    assert not pulse(home.context).memos


def test_a_planned_backfill_has_its_own_note(home):
    for name in ("first", "second"):
        home.do(PlanBackfill(BackfillSpec("load", Period(biz="-3d..-2d"), name=name), "2026-03-05T22:00"))
    home.do(PausePlanned((1,)), NOTE)
    home.do(PausePlanned((2,)))
    assert {row.firing.id for row in list_planned(home.context) if row.memo} == {1}
    assert NOTE in notes_of(home, ResumePlanned((1,)))


def test_no_two_statuses_look_alike():
    assert len({look.glyph for look in LOOKS.values()}) == len(LOOKS)
    assert len({look.plain_glyph for look in LOOKS.values()}) == len(LOOKS)


@pytest.mark.parametrize(
    ("halt", "undo"),
    [
        (PauseJobs(LOAD), ResumeJobs(LOAD)),
        (FreezeJobs(LOAD), UnfreezeJobs(LOAD)),
        (Freeze(refs(SLOT)), Unfreeze(refs(SLOT))),
        (PauseEngine(), ResumeEngine()),
    ],
    ids=lambda request: request.action,
)
def test_a_plan_does_not_end_a_newer_pause_than_it_quoted(home, halt, undo):
    home.do(halt, "lunch")
    shown = plan(home.context, undo)
    home.do(undo)
    home.do(halt, NOTE)
    done = apply(home.context, shown)
    assert not done.applied and "changed after the plan was shown" in done.refused[0].reason


@pytest.mark.parametrize(
    ("halt", "run"),
    [
        (PauseJobs(LOAD), Rerun(refs(SLOT))),
        (PauseJobs(LOAD), RunJob("load")),
        (PauseJobs(LOAD), RunTest("load", biz="2026-03-01")),
        (PauseJobs(LOAD), StartBackfill(BackfillSpec("load", period=Period(biz="2026-02-20..2026-02-22")))),
        (FreezeJobs(LOAD), RunTest("load", biz="2026-03-01", force=True)),
        (FreezeJobs(LOAD), RunJob("parent", force=True)),
    ],
    ids=lambda request: request.action,
)
def test_a_plan_that_runs_a_held_job_quotes_the_note_once(home, halt, run):
    home.daily("parent", "nodes: [{name: child, job: load}]")
    home.deploy()
    home.run_until("2026-03-02T02:10")
    home.do(halt, NOTE)
    notes = notes_of(home, run)
    assert notes.count(NOTE) == 1 and "left a note on load" in notes
